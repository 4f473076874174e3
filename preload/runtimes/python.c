/*
 * os.cpu_count() and os.sysconf() share one import of sysconf(), and psutil needs the truth from
 * the second. So we wrap the two functions themselves, as a sitecustomize module could, and they
 * answer by the module that asks. From 3.13, PYTHON_CPU_COUNT reaches os.process_cpu_count() too.
 */
#include "preload/budget.h"
#include "preload/patterns.h"
#include "preload/runtimes/python_api.h"
#include "preload/runtimes/runtimes.h"

/* A library may ask through multiprocessing, or through joblib and then loky. */
#define FRAMES_SEARCHED 3

/* The words from a PyModuleDef's name to its methods, and the most that come before the name. */
#define NAME_TO_METHODS 3
#define NAME_WORD_MAX 7

#define LOKY_CORES "physical_cores_cache"

struct python {
    const struct runtime *runtime;
    struct object object;
    struct python_api api;
};

/* struct _inittab and PyMethodDef. */
struct builtin {
    const char *name;
    void *init;
};

struct method {
    const char *name;
    void *function;
    int flags;
    const char *doc;
};

/* The running frames keep what this returns alive. */
static void *borrow_attribute(const struct python_api *api, void *object, const char *name) {
    void *value = api->PyObject_GetAttrString(object, name);

    api->Py_DecRef(value);
    if (!value)
        api->PyErr_Clear();
    return value == api->none ? NULL : value;
}

static const struct runtime *runtime_of_module(const struct python_api *api, void *globals) {
    void *name = globals ? api->PyDict_GetItemString(globals, "__name__") : NULL;
    const char *text = name ? api->PyUnicode_AsUTF8(name) : NULL;

    if (!text)
        api->PyErr_Clear();
    for (const struct runtime *runtime = runtimes; text && runtime->name; runtime++)
        if (text_matches(runtime->modules, text))
            return runtime;
    return NULL;
}

struct asker {
    const struct runtime *runtime; /* of the innermost frame, or NULL */
    void *globals;
    bool is_for_live_pool;
};

static struct asker find_asker(const struct python_api *api) {
    struct asker asker = {0};
    void *frame = api->PyEval_GetFrame();

    for (unsigned depth = 0; frame && depth < FRAMES_SEARCHED; depth++) {
        void *globals = borrow_attribute(api, frame, "f_globals");
        const struct runtime *runtime = runtime_of_module(api, globals);

        if (depth == 0)
            asker = (struct asker){runtime, .globals = globals};
        asker.is_for_live_pool |= runtime && runtime->is_live;
        frame = borrow_attribute(api, frame, "f_back");
    }
    return asker;
}

/* -1 for a result that is no number. An exception that it stands for stays. */
static long result_of(const struct python_api *api, const struct call *call) {
    void *result = call->result.pointer;
    return result && result != api->none ? api->PyLong_AsLong(result) : -1;
}

static void set_result(const struct python_api *api, struct call *call, long number) {
    api->Py_DecRef(call->result.pointer);
    call->result.pointer = api->PyLong_FromLong(number);
}

/*
 * Where it sees no limit below os.cpu_count(), loky gives LightGBM all the host's cores. It keeps
 * their number in a variable; None makes it count them again.
 */
static void tell_loky(const struct python_api *api, const struct asker *asker, bool is_lowered) {
    struct cachebudget budget;
    void *cores = NULL;

    if (is_lowered && runtime_count(asker->runtime) && budget_get_once(&budget))
        cores = api->PyLong_FromLong(MIN(runtime_count(asker->runtime), budget.cores));
    api->PyDict_SetItemString(asker->globals, LOKY_CORES, cores ?: api->none);
    api->Py_DecRef(cores);
    api->PyErr_Clear();
}

/*
 * The module of a live pool gets the truth, which becomes the pool's ceiling. llama-cpp-python
 * would halve a lower count, and scikit-learn never grow past it.
 */
static void after_cpu_count(struct call *call) {
    const struct python *python = call->hook->context;
    const struct python_api *api = &python->api;
    long own = result_of(api, call), truth = sysconf(_SC_NPROCESSORS_ONLN);
    long count = runtime_lower(python->runtime, truth);

    if (count == truth || (own != truth && own != count)) /* the second: the program has set one */
        return;
    struct asker asker = find_asker(api);
    if (asker.runtime && api->PyDict_GetItemString(asker.globals, LOKY_CORES))
        tell_loky(api, &asker, !asker.is_for_live_pool);
    set_result(api, call, asker.is_for_live_pool ? truth : count);
}

/* numexpr asks os.sysconf() for nothing else. */
static void after_sysconf(struct call *call) {
    const struct python_api *api = &((const struct python *)call->hook->context)->api;
    long own = result_of(api, call);
    const struct runtime *runtime = own > 1 ? find_asker(api).runtime : NULL;

    if (runtime && runtime->setting && strcmp(runtime->setting, "os.sysconf") == 0)
        set_result(api, call, runtime_lower(runtime, own));
}

/* The object's header has more words in a build without the GIL. */
static struct method *methods_of(const struct object *object, void *const *definition) {
    for (size_t i = 0; i <= NAME_WORD_MAX; i++)
        if (object_holds(object, definition[i]) && strcmp(definition[i], "posix") == 0)
            return object_holds(object, definition[i + NAME_TO_METHODS])
                       ? definition[i + NAME_TO_METHODS]
                       : NULL;
    return NULL;
}

static void after_init_posix(struct call *call) {
    struct python *python = call->hook->context;
    const struct object *object = &python->object;
    void *definition = call->result.pointer;

    if (definition && !object_holds(object, definition)) /* before 3.9 it is the module */
        definition = python->api.PyModule_GetDef(definition);

    struct method *method = definition ? methods_of(object, definition) : NULL;
    for (; method && method->name; method++)
        if (strcmp(method->name, "cpu_count") == 0)
            hook_slot(object, &method->function,
                      (struct hook){.after = after_cpu_count, .context = python});
        else if (strcmp(method->name, "sysconf") == 0)
            hook_slot(object, &method->function,
                      (struct hook){.after = after_sysconf, .context = python});
}

void python_attach(const struct runtime *runtime, const struct object *object) {
    struct builtin *const *builtins = object_symbol(object, "PyImport_Inittab");
    struct python found = {runtime, .object = *object}, *python;

    if (!builtins || !python_api_find(object, &found.api) || !(python = malloc(sizeof *python)))
        return;
    *python = found;
    for (struct builtin *builtin = *builtins; builtin->name; builtin++)
        if (strcmp(builtin->name, "posix") == 0)
            hook_slot(object, &builtin->init,
                      (struct hook){.after = after_init_posix, .context = python});
}
