/*
 * ONNX Runtime starts a thread for each physical core of the host and pins it there, and only newer
 * releases have a variable to say otherwise. It learns the cores from its built-in copy of cpuinfo,
 * which takes them from one file of sysfs. For that caller alone, the file is shorter. A count in
 * the session's options is not affected.
 *
 * The list starts at CPU 0 and has no gap, whatever the process's CPUs are: on arm64 the runtime
 * sizes a vector by its length, and indexes that by CPU number.
 */
#include <fcntl.h>

#include "core/basics/number.h"
#include "core/budget/snapshot.h"
#include "preload/budget.h"
#include "preload/runtimes/pins.h"
#include "preload/runtimes/runtimes.h"

#define PRESENT_CPUS "/sys/devices/system/cpu/present"

/* The CPUs of the list, unless they are just the process's. Filled before any pool starts. */
static struct cpuset listed;

/* The last CPU of the longest such list that has no more than `count` cores. */
static unsigned last_cpu(const struct cachebudget_snapshot *snapshot, unsigned count) {
    unsigned cores = 0, last = 0;

    for (unsigned number = 0; number < snapshot->machine.cpu_count; number++) {
        const struct cachebudget_cpu *cpu = cachebudget_snapshot_cpu(snapshot, number);
        if (cpu && (cores += cpu->core == number) <= count)
            last = number;
    }
    return last;
}

/* Returns a descriptor to read the text from, or -1. */
static int open_text(const char *text) {
    int ends[2];

    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
        return -1;
    AUTO_CLOSE int reader = ends[0];
    AUTO_CLOSE int writer = ends[1];
    return write(writer, text, strlen(text)) == (ssize_t)strlen(text) ? take_fd(&reader) : -1;
}

static void after_open(struct call *call) {
    KEEP_ERRNO;
    DEFER_CANCEL;
    const struct runtime *runtime = call->hook->context;
    char list[16] = "0-";

    /* Only a path that the kernel has accepted is safe to read. */
    if (call->result.number < 0 || strcmp(call->arguments[0].pointer, PRESENT_CPUS) != 0 ||
        !runtime_variable(runtime))
        return;
    struct cachebudget_snapshot *snapshot = budget_snapshot();
    if (!snapshot)
        return;
    number_format(list + strlen(list), last_cpu(snapshot, runtime_count(runtime)));
    struct cpuset own = snapshot->cpus, cpus;
    cachebudget_snapshot_free(snapshot);

    int shorter = open_text(list);
    if (shorter < 0)
        return;
    if (cpuset_parse_list(list, &cpus) == 0 && !cpuset_equal(&cpus, &own))
        listed = cpus;
    close(call->result.number);
    call->result.number = shorter;
}

void onnxruntime_attach(const struct runtime *runtime, const struct object *object) {
    struct hook hook = {.after = after_open, .context = (void *)runtime};

    hook_function(object, "open", hook);
    hook_function(object, "open64", hook);
    pins_drop_within(object, &listed);
}
