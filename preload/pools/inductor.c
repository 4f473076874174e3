/*
 * torch.compile builds each kernel into a Python module, with the count compiled in. Its loops and
 * reductions share their work out with `omp for`. A thread's number only picks its place in an
 * array of partial results, which starts out neutral, so a team may be smaller.
 *
 * Its templates for matrix products give each thread number a part of the result, and a smaller
 * team would leave parts out. The two kinds import the same functions, so we read the source, which
 * lies beside the module, and accept only the uses of a thread's number that we know.
 */
#include <limits.h>

#include "core/basics/tree.h"
#include "preload/pools/adapters.h"
#include "preload/pools/teams.h"
#include "preload/preload.h"
#include "preload/sandbox.h"
#include "preload/stack.h"

#define HASH_PREFIX 'c' /* of the modules' names */
#define GETS_NUMBER "int tid = omp_get_thread_num();"

static bool is_in_name(char letter) {
    return letter == '_' || (letter >= '0' && letter <= '9') || (letter >= 'a' && letter <= 'z') ||
           (letter >= 'A' && letter <= 'Z');
}

/* The length of the harmless code that starts here, or 0. */
static size_t known_use(const char *code) {
    static const char *const uses[] = {GETS_NUMBER, "_arr[tid]", "for (int tid = 0; tid < ",
                                       "; tid++)"};

    for (size_t i = 0; i < COUNT_OF(uses); i++)
        if (*code == *uses[i] && starts_with(code, uses[i]))
            return strlen(uses[i]);
    return 0;
}

static bool is_unknown_use(const char *code) {
    return starts_with(code, "omp_get_thread_num") || starts_with(code, "omp_get_num_threads") ||
           starts_with(code, "get_thread_num") || starts_with(code, "omp barrier") ||
           (starts_with(code, "tid") && !is_in_name(code[3]));
}

static bool suits_any_team(const char *source) {
    for (const char *code = source; *code; code += MAX(known_use(code), 1))
        if (!known_use(code) && (code == source || !is_in_name(code[-1])) && is_unknown_use(code))
            return false;
    /* These plan how a thread cascades its sum by its part of a whole team's work, and round worse
     * with a larger part. */
    return strstr(source, GETS_NUMBER) && !strstr(source, "_local = cascade_sum_final(") &&
           !strstr(source, "_local = welford_combine(");
}

struct kernel {
    const char *path;
    bool suits_any_team;
};

static void read_source(void *context) {
    struct kernel *kernel = context;
    const char *suffix = strrchr(kernel->path, '.');
    struct tree tree = {0};
    char path[PATH_MAX];
    DEFER_CANCEL;

    if (!suffix || (size_t)(suffix - kernel->path) + sizeof ".cpp" > sizeof path)
        return;
    stpcpy(mempcpy(path, kernel->path, (size_t)(suffix - kernel->path)), ".cpp");
    kernel->suits_any_team = tree_read(&tree, path, TREE_TABLE) >= 0 && suits_any_team(tree.text);
    tree_release(&tree);
}

bool inductor_attach(const struct object *object) {
    static struct pool pool = {.name = "torch.compile",
                               .is_on_openmp = true,
                               .is_per_core = true,
                               .has_equal_blocks = true};
    struct kernel kernel = {.path = object->path};

    if (object->name[0] != HASH_PREFIX || !object_symbol(object, "PyInit_kernel"))
        return false;
    if (!openmp_starts_teams(object))
        return true;
    if (!sandbox_is_closed())
        call_on_own_stack(read_source, &kernel);

    /* Python calls a kernel itself, so a whole team has the program's count, and not PyTorch's. */
    if (kernel.suits_any_team) {
        openmp_cap_teams(object, &pool);
    } else {
        openmp_watch_teams(object);
        pool_leave_whole(&pool, object, REASON_NEEDS_WHOLE_TEAMS);
    }
    return true;
}
