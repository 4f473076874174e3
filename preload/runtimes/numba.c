/*
 * NUMBA_NUM_THREADS is also the most that set_num_threads() accepts, so lowering it would make
 * programs raise. We lower only the count that Numba sets as it starts a threading layer. It takes
 * the addresses of the layer's functions from the layer's module.
 */
#include "preload/affinity.h"
#include "preload/preload.h"
#include "preload/runtimes/python_api.h"
#include "preload/runtimes/runtimes.h"

struct layer {
    const struct runtime *runtime;
    struct python_api api;
    bool starts_workers; /* all that it can ever use, when it is launched */
    int default_count;   /* from its launch until the count is first set */
};

static bool before_launch(struct call *call) {
    struct layer *layer = call->hook->context;
    int *count = &call->arguments[0].number;

    if (*count != (int)affinity_count()) /* the user's, from a configuration file */
        return false;
    layer->default_count = *count;
    if (!layer->starts_workers)
        *count = (int)runtime_lower(layer->runtime, *count);
    return false;
}

static bool before_set(struct call *call) {
    struct layer *layer = call->hook->context;
    int *count = &call->arguments[0].number;

    if (*count == __atomic_exchange_n(&layer->default_count, 0, __ATOMIC_RELAXED))
        *count = (int)runtime_lower(layer->runtime, *count);
    return false;
}

static bool before_set_attribute(struct call *call) {
    struct layer *layer = call->hook->context;
    const char *name = call->arguments[1].pointer;
    void **value = &call->arguments[2].pointer;
    struct hook hook = {.context = layer};

    hook.before = strcmp(name, "launch_threads") == 0    ? before_launch
                  : strcmp(name, "set_num_threads") == 0 ? before_set
                                                         : NULL;
    void *wrapped =
        hook.before && *value ? hook_wrap(layer->api.PyLong_AsVoidPtr(*value), hook) : NULL;
    if (wrapped)
        *value = layer->api.PyLong_FromVoidPtr(wrapped);
    return false;
}

void numba_attach(const struct runtime *runtime, const struct object *object) {
    AUTO_FREE struct layer *layer = calloc(1, sizeof *layer);
    struct object python;

    if (!layer || !object_at(object_function(object, "PyObject_SetAttrString"), &python) ||
        !python_api_find(&python, &layer->api))
        return;
    layer->runtime = runtime;
    layer->starts_workers = starts_with(object->name, "workqueue");
    hook_function(object, "PyObject_SetAttrString",
                  (struct hook){.before = before_set_attribute, .context = TAKE(layer)});
}
