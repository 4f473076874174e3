/*
 * HotSpot counts its affinity and its own cgroup's quota. Where the budget is less, this changes
 * the default of -XX:ActiveProcessorCount, so the user's options still win. JAVA_TOOL_OPTIONS would
 * make every JVM print a line, and keep one that lacks the flag from starting.
 */
#include "core/basics/util.h"
#include "preload/preload.h"
#include "preload/runtimes/jvm_flags.h"
#include "preload/runtimes/runtimes.h"
#include "preload/runtimes/visible.h"

/* With less than either, HotSpot picks the serial collector. */
#define SERVER_CPUS 2
#define SERVER_MEMORY (1792 * MIB)

#define OPTION "-XX:ActiveProcessorCount="

static const void *in_library;

static bool sets_count(const char *variable) {
    const char *options = user_value(variable);
    return options && strstr(options, OPTION);
}

static bool user_sets_count(void) {
    return has_argument("*" OPTION "*") || sets_count(JAVA_OPTIONS) ||
           sets_count("JDK_JAVA_OPTIONS") || sets_count("_JAVA_OPTIONS");
}

static struct jvm_limits read_limits(void) {
    CLEANUP(tree_release) struct tree tree = {0};

    return jvm_limits_read(&tree,
                           (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE));
}

/* A JVM that lacks the second flag picks the same collector for any count. */
static void set_count(const struct runtime *runtime, const struct object *library) {
    int *count_flag = jvm_flag(library, "ActiveProcessorCount");
    bool *server_flag = jvm_flag(library, "AlwaysActAsServerClassMachine");

    if (!count_flag || user_sets_count()) {
        runtime_leave_alone(runtime, count_flag ? REASON_USER_SET : REASON_NO_SETTING,
                            runtime->setting, 0);
        return;
    }

    /* The flag would also stop it from following a quota that it can see. */
    struct jvm_limits seen = read_limits();
    if (runtime_count(runtime) >= seen.cpus) {
        runtime_leave_alone(runtime, REASON_SEES_LIMIT, NULL, seen.cpus);
        return;
    }
    long count = runtime_lower(runtime, seen.cpus);
    if (count == seen.cpus) /* a dry run, or no budget */
        return;
    *count_flag = (int)count;
    if (server_flag && count < SERVER_CPUS && seen.memory >= SERVER_MEMORY)
        *server_flag = true;
}

/* It looks for its variable just before it reads its options. Later calls are from Java code. */
static bool before_getenv(struct call *call) {
    KEEP_ERRNO;
    static bool done;
    struct object library;

    if (strcmp(call->arguments[0].pointer, JAVA_OPTIONS) == 0 &&
        !__atomic_exchange_n(&done, true, __ATOMIC_RELAXED) && object_at(in_library, &library))
        set_count(call->hook->context, &library);
    return false;
}

void jvm_attach(const struct runtime *runtime, const struct object *object) {
    in_library = object->dynamic;
    hook_function(object, "getenv", (struct hook){before_getenv, .context = (void *)runtime});
}
