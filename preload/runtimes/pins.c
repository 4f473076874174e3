#include "preload/runtimes/pins.h"

#include "preload/hooks/hook.h"

static int succeed(void) {
    return 0;
}

static bool before_set_affinity(struct call *call) {
    struct cpuset rest;

    cpuset_from_mask(&rest, call->arguments[2].pointer, (size_t)call->arguments[1].wide);
    bool has_cpus = !cpuset_is_empty(&rest);
    cpuset_subtract(&rest, call->hook->context);
    if (has_cpus && cpuset_is_empty(&rest))
        call->target = succeed;
    return false;
}

void pins_drop_within(const struct object *object, struct cpuset *cpus) {
    struct hook hook = {.before = before_set_affinity, .context = cpus};

    hook_function(object, "sched_setaffinity", hook);
    hook_function(object, "pthread_setaffinity_np", hook);
}
