/*
 * os.cpu_count() and os.sysconf() share one import of sysconf(), and psutil needs the truth from
 * the second. So we wrap the functions themselves, as a sitecustomize module could, and they answer
 * by the module that asks. PYTHON_CPU_COUNT would not do: it is new in 3.13, -I ignores it, and it
 * makes os.process_cpu_count() blind to a later affinity.
 */
#include "preload/patterns.h"
#include "preload/preload.h"
#include "preload/runtimes/python_api.h"
#include "preload/runtimes/runtimes.h"

/* These pass on a library's question, and joblib does so through loky. */
#define GO_BETWEENS "multiprocessing.*,joblib.*,loky.*"
#define FRAMES_SEARCHED 3

/* The words from a PyModuleDef's name to its methods, and the most that come before the name. */
#define NAME_TO_METHODS 3
#define NAME_WORD_MAX 7

#define NEW_IN_3_13 "PyLong_AsInt"
#define LOKY_CORES "physical_cores_cache"

struct python {
    const struct runtime *runtime;
    struct object object;
    struct python_api api;
    bool user_has_count;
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
    return value == python_none(api) ? NULL : value;
}

struct frame {
    void *frame, *globals;
    const char *module;
};

static struct frame frame_at(const struct python_api *api, void *frame) {
    void *globals = frame ? borrow_attribute(api, frame, "f_globals") : NULL;
    void *name = globals ? api->PyDict_GetItemString(globals, "__name__") : NULL;
    const char *module = name ? api->PyUnicode_AsUTF8(name) : NULL;

    if (!module)
        api->PyErr_Clear();
    return (struct frame){frame, globals, module ?: ""};
}

static struct frame caller_of(const struct python_api *api) {
    return frame_at(api, api->PyEval_GetFrame());
}

static const struct runtime *runtime_of(struct frame frame) {
    for (const struct runtime *runtime = runtimes; runtime->name; runtime++)
        if (text_matches(runtime->modules, frame.module))
            return runtime;
    return NULL;
}

static bool is_for_live_pool(const struct python_api *api, struct frame frame) {
    for (unsigned i = 1; i < FRAMES_SEARCHED && text_matches(GO_BETWEENS, frame.module); i++)
        frame = frame_at(api, borrow_attribute(api, frame.frame, "f_back"));
    return runtime_of(frame) && runtime_of(frame)->is_live;
}

static long lower(const struct python *python, long own) {
    if (!python->user_has_count)
        return runtime_lower(python->runtime, own);
    runtime_leave_alone(python->runtime, REASON_USER_SET, python->runtime->variable, own);
    return own;
}

/* -1 for a result that is no number. An exception that it stands for stays. */
static long result_of(const struct python_api *api, const struct call *call) {
    void *result = call->result.pointer;
    return result && result != python_none(api) ? api->PyLong_AsLong(result) : -1;
}

static void set_result(const struct python_api *api, struct call *call, long number) {
    api->Py_DecRef(call->result.pointer);
    call->result.pointer = api->PyLong_FromLong(number);
}

/*
 * Where it sees no limit below os.cpu_count(), loky gives LightGBM all the host's cores. It keeps
 * their number in a variable; None makes it count them again.
 */
static void tell_loky(const struct python_api *api, struct frame loky, bool is_lowered) {
    unsigned count = is_lowered ? runtime_cores(runtime_of(loky)) : 0;
    void *cores = count ? api->PyLong_FromLong(count) : NULL;

    api->PyDict_SetItemString(loky.globals, LOKY_CORES, cores ?: python_none(api));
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
    long own = result_of(api, call), count = lower(python, own);

    if (count == own || own != sysconf(_SC_NPROCESSORS_ONLN)) /* else the program has set one */
        return;
    struct frame caller = caller_of(api);
    bool is_lowered = !is_for_live_pool(api, caller);
    if (runtime_of(caller) && api->PyDict_GetItemString(caller.globals, LOKY_CORES))
        tell_loky(api, caller, is_lowered);
    if (is_lowered)
        set_result(api, call, count);
}

/* Within `os`, only process_cpu_count() asks, and only for the length. */
static void after_get_affinity(struct call *call) {
    const struct python *python = call->hook->context;
    const struct python_api *api = &python->api;
    void *cpus = call->result.pointer;

    if (!cpus || strcmp(caller_of(api).module, "os") != 0)
        return;
    long count = lower(python, api->PySet_Size(cpus));
    while (api->PySet_Size(cpus) > count)
        api->Py_DecRef(api->PySet_Pop(cpus));
}

/* numexpr asks os.sysconf() for nothing else. */
static void after_sysconf(struct call *call) {
    const struct python_api *api = &((const struct python *)call->hook->context)->api;
    long own = result_of(api, call);
    const struct runtime *runtime = own > 1 ? runtime_of(caller_of(api)) : NULL;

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
    static const struct {
        const char *name;
        void (*after)(struct call *call);
    } wrappers[] = {
        {"cpu_count", after_cpu_count},
        {"sched_getaffinity", after_get_affinity},
        {"sysconf", after_sysconf},
    };
    struct python *python = call->hook->context;
    const struct object *object = &python->object;
    void *definition = call->result.pointer;

    if (definition && !object_holds(object, definition)) /* before 3.9 it is the module */
        definition = python->api.PyModule_GetDef(definition);

    struct method *method = definition ? methods_of(object, definition) : NULL;
    for (; method && method->name; method++)
        for (size_t i = 0; i < COUNT_OF(wrappers); i++)
            if (strcmp(method->name, wrappers[i].name) == 0)
                hook_slot(object, &method->function,
                          (struct hook){.after = wrappers[i].after, .context = python});
}

void python_attach(const struct runtime *runtime, const struct object *object) {
    struct builtin *const *builtins = object_symbol(object, "PyImport_Inittab");
    struct python found = {runtime, .object = *object}, *python;

    if (!builtins || !python_api_find(object, &found.api) || !(python = malloc(sizeof *python)))
        return;
    *python = found;
    python->user_has_count = user_value(runtime->variable) && object_symbol(object, NEW_IN_3_13);
    for (struct builtin *builtin = *builtins; builtin->name; builtin++)
        if (strcmp(builtin->name, "posix") == 0)
            hook_slot(object, &builtin->init,
                      (struct hook){.after = after_init_posix, .context = python});
}
