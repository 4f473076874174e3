#include "cli/remedy.h"

#include "cli/output.h"
#include "core/basics/maps.h"
#include "core/basics/process.h"
#include "preload/catalogue.h"
#include "preload/patterns.h"

/* The end of the header of Go's ELF note, which lies near the start of a program. */
#define GO_NOTE "\4\0\0\0Go\0\0"
#define PROGRAM_HEAD_SIZE (16 * KIB)

/* Linux limits an environment to less. */
#define ENVIRONMENT_SIZE_MAX (8 * MIB)

/* Whether the file's first `most` bytes hold these, which may include zeros. */
static bool file_holds(struct tree *tree, pid_t pid, const char *name, size_t most,
                       const char *bytes, size_t length) {
    AUTO_CLOSE int fd = process_open(tree, pid, name);
    AUTO_FREE char *content = or_fail(malloc(1 + most));
    size_t size = 1;

    content[0] = '\0'; /* as before every other variable */
    for (ssize_t got; (got = read(fd, content + size, 1 + most - size)) > 0;)
        size += (size_t)got;
    return memmem(content, size, bytes, length);
}

#define ENVIRONMENT_HOLDS(tree, pid, text)                                                         \
    file_holds(tree, pid, "environ", ENVIRONMENT_SIZE_MAX, "\0" text, sizeof(text))

static bool is_switched_off(struct tree *tree, pid_t pid) {
    return ENVIRONMENT_HOLDS(tree, pid, "CACHEBUDGET_DISABLE=") &&
           !ENVIRONMENT_HOLDS(tree, pid, "CACHEBUDGET_DISABLE=\0") &&
           !ENVIRONMENT_HOLDS(tree, pid, "CACHEBUDGET_DISABLE=0\0");
}

struct files {
    bool has_loader, has_runtime;
};

static struct files read_files(struct tree *tree, pid_t pid) {
    const char *text = process_read(tree, pid, "maps", TREE_TABLE) == 0 ? tree->text : "";
    struct files files = {0};

    for (struct mapping mapping; mapping_next(&text, &mapping);) {
        const struct object file = {.path = mapping.path, .name = mapping.name};
        files.has_loader |= text_matches("ld-*.so*,ld64.so*,libc.so*", file.name);
        for (const struct runtime *runtime = runtimes; runtime->name; runtime++)
            files.has_runtime |= object_matches(runtime->files ?: runtime->usual_files, &file);
    }
    return files;
}

static char *remedy_for_pool(const struct pool_entry *pool) {
    if (pool_would_shrink(pool))
        return format_text("start it without the dry run");
    if (pool->status.reason == REASON_USER_SET)
        return format_text("unset %s, or lower it", printable(pool->detail).text);
    if (pool->status.reason == REASON_NOT_NAMED)
        return format_text("%sname %s with --follow, if it works with smaller teams",
                           pool_exceeds_budget(pool) ? "restart it, or " : "",
                           printable(pool->detail).text);
    if (pool_state(pool) == POOL_START)
        return format_text("restart it, as %s has its count from a larger budget",
                           printable(pool->name).text);
    return format_text("lower the count of %s yourself", printable(pool->name).text);
}

static char *remedy_under_preload(struct tree *tree, const struct process *process) {
    const struct process_pools *pools = &process->pools;

    if (is_switched_off(tree, process->pid))
        return format_text("start it without CACHEBUDGET_DISABLE");
    if (pools->is_hidden)
        return format_text("it has the preload; only root on the host can read its pools");
    for (const struct pool_entry *pool = pools->pools; pool < pools->pools + pools->count; pool++)
        if (pool_exceeds_budget(pool) || pool_would_shrink(pool))
            return remedy_for_pool(pool);
    if (process->runnable <= process->threads_ceil)
        return format_text("it has the preload, and keeps within its budget");

    /* Such code may ask for a larger team than OpenMP's count. */
    for (const struct pool_entry *pool = pools->pools; pool < pools->pools + pools->count; pool++)
        if (pool->status.reason == REASON_NOT_NAMED)
            return remedy_for_pool(pool);
    return format_text("the preload does not reach those threads, so lower their number yourself");
}

char *remedy_for(struct tree *tree, const struct process *process) {
    struct files files = read_files(tree, process->pid);
    bool is_go =
        file_holds(tree, process->pid, "exe", PROGRAM_HEAD_SIZE, GO_NOTE, sizeof GO_NOTE - 1);

    if (is_go && !ENVIRONMENT_HOLDS(tree, process->pid, "GOMAXPROCS="))
        return format_text("start it with `cachebudget exec --for go'");
    if (is_go)
        return format_text("lower its GOMAXPROCS");
    if (process->pools.has_preload)
        return remedy_under_preload(tree, process);
    if (!files.has_loader && !ENVIRONMENT_HOLDS(tree, process->pid, "CACHEBUDGET_THREADS="))
        return format_text("start it with `cachebudget exec', as it is static");
    if (!files.has_loader)
        return format_text("it was given a count, so restart it or lower its threads yourself");
    if (files.has_runtime)
        return format_text("start it with `cachebudget run'");
    return format_text("it has no runtime that run knows, so lower its threads yourself");
}
