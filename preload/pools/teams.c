/*
 * OpenMP code that no other adapter knows keeps its first count: it may have divided its work by
 * the count that it asked for. A user who knows better names it in CACHEBUDGET_FOLLOW. Its teams
 * may then be smaller than it asked for, as OMP_DYNAMIC allows, and are never larger.
 */
#include "preload/pools/teams.h"

#include "preload/budget.h"
#include "preload/hooks/hook.h"
#include "preload/load/spin.h"
#include "preload/patterns.h"
#include "preload/pools/adapters.h"
#include "preload/pools/openmp.h"
#include "preload/pools/setters.h"

#define OPT_IN "CACHEBUDGET_FOLLOW"

/* A smaller team may take this long, beside one that shares the blocks evenly. */
#define UNEVEN_PERCENT 125

/* For this long after a team, smaller ones are not what the record shows. */
#define LARGEST_TEAM_MS 1000

bool starts_gnu_team(const char *name) {
    return starts_with(name, "GOMP_parallel") && strcmp(name, "GOMP_parallel_end") != 0;
}

bool starts_llvm_team(const char *name) {
    return strcmp(name, "__kmpc_fork_call") == 0;
}

bool openmp_starts_teams(const struct object *object) {
    for (struct import import = {0}; object_next_import(object, &import);)
        if (starts_gnu_team(import.name) || starts_llvm_team(import.name))
            return true;
    return false;
}

struct teams {
    struct teams *next;
    const void *start; /* the runtime's function */
    struct pool *pool;
    struct openmp openmp;
    int (*thread_number)(void *location);
    void (*push_num_threads)(void *location, int thread_number, int count);
};

/* Code from Clang gives a num_threads clause in a call of its own, just before the team starts. */
static __thread int pushed_count;

static struct pool named_pool = {.name = "openmp", .part = PART_SECOND, .is_on_openmp = true};

/* Whether code that keeps its teams can ask for the count, and may size a named file's buffers. */
static bool others_ask;

/* Named code sees the count that OpenMP would have had, so that its teams can grow back to it. */
static int without_start_count(int count) {
    return __atomic_load_n(&others_ask, __ATOMIC_RELAXED) ? count
                                                          : pool_unlowered(&named_pool, count);
}

static void after_get_max_threads(struct call *call) {
    call->result.number = without_start_count(call->result.number);
}

/* Seven threads take as long for eight blocks as four do, and longer than eight on seven CPUs. */
static bool divides_badly(const struct pool *pool, unsigned blocks, unsigned threads) {
    return pool->has_equal_blocks && threads && threads < blocks &&
           (blocks + threads - 1) / threads * threads * 100 > blocks * UNEVEN_PERCENT;
}

/* Code asks for fewer threads where it has little work. */
static bool is_largest_of_late(struct pool *pool, int own) {
    uint32_t now_ms = coarse_ms(),
             last_ms = __atomic_load_n(&pool->largest_team_ms, __ATOMIC_RELAXED);
    uint32_t largest = __atomic_load_n(&pool->largest_team, __ATOMIC_RELAXED);

    if ((uint32_t)own < largest && now_ms - last_ms < LARGEST_TEAM_MS)
        return false;
    if ((uint32_t)own != largest || now_ms != last_ms) {
        __atomic_store_n(&pool->largest_team, (uint32_t)own, __ATOMIC_RELAXED);
        __atomic_store_n(&pool->largest_team_ms, now_ms, __ATOMIC_RELAXED);
    }
    return true;
}

static int count_for(const struct teams *teams, int own, int most, unsigned allowed) {
    const struct openmp *openmp = &teams->openmp;

    if (divides_badly(teams->pool, (unsigned)own, allowed) ||
        (teams->pool->has_equal_blocks && allowed > (unsigned)own)) {
        if (own == openmp->get_max_threads())
            openmp_note_whole_team();
        allowed = (unsigned)own;
    }
    return count_within(most, openmp_steady(openmp, own, allowed));
}

/* Returns 0 to leave the team as it is. */
static int capped(const struct teams *teams, int asked) {
    struct pool *pool = teams->pool;
    int own = asked ? asked : teams->openmp.get_max_threads(), count = own;
    int most = !asked && pool == &named_pool ? without_start_count(own) : own;
    bool needs_whole = __atomic_load_n(&pool->whole_team_needs, __ATOMIC_RELAXED);
    unsigned allowed = 0;

    spin_follow_load(&teams->openmp);
    if (most > 1 && !needs_whole && !pools_keep_own_counts()) {
        count = count_for(teams, own, most, allowed = threads_now());
        setters_note_work();
    }
    if (is_largest_of_late(pool, own))
        pool_record(pool, own, count, allowed, needs_whole ? REASON_THREADS_WAIT : budget_mode());
    return count != own && !preload_is_dry_run() ? count : 0;
}

static bool before_gnu_team(struct call *call) {
    int count = capped(call->hook->context, call->arguments[2].number);

    if (count)
        call->arguments[2].number = count;
    return false;
}

static bool before_push(struct call *call) {
    pushed_count = call->arguments[2].number;
    return false;
}

/* A false `if` clause uses up the pushed count without starting a team. */
static bool before_serial_region(struct call *call) {
    (void)call;
    pushed_count = 0;
    return false;
}

static bool before_llvm_team(struct call *call) {
    const struct teams *teams = call->hook->context;
    void *location = call->arguments[0].pointer;
    int count = capped(teams, pushed_count);

    pushed_count = 0;
    if (count)
        teams->push_num_threads(location, teams->thread_number(location), count);
    return false;
}

static bool hook_llvm_clauses(const struct object *object, const struct teams *teams) {
    hook_function(object, "__kmpc_serialized_parallel",
                  (struct hook){.before = before_serial_region});
    return teams->thread_number && teams->push_num_threads &&
           (!object_imports(object, "__kmpc_push_num_threads") ||
            hook_function(object, "__kmpc_push_num_threads", (struct hook){.before = before_push}));
}

/* Files share these, and so their hooks, of which torch.compile's kernels would use up all. */
static struct teams *teams_for(struct pool *pool, const void *start) {
    static struct teams *first;
    struct teams *next = __atomic_load_n(&first, __ATOMIC_ACQUIRE);
    struct object runtime;

    for (struct teams *known = next; known; known = known->next)
        if (known->pool == pool && known->start == start)
            return known;
    AUTO_FREE struct teams *teams = calloc(1, sizeof *teams);
    if (!teams || !openmp_with(start, &teams->openmp) || !object_at(start, &runtime))
        return NULL;
    teams->next = next;
    teams->start = start;
    teams->pool = pool;
    teams->thread_number = object_symbol(&runtime, "__kmpc_global_thread_num");
    teams->push_num_threads = object_symbol(&runtime, "__kmpc_push_num_threads");
    /* Pairs with the load above. One that loses a race is used, but not shared. */
    __atomic_compare_exchange_n(&first, &next, teams, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED);
    return TAKE(teams);
}

static bool cap_team(const struct object *object, const struct import *import, struct pool *pool) {
    struct teams *teams = teams_for(pool, import_target(object, import));
    bool is_gnu = starts_gnu_team(import->name);

    return teams && (is_gnu || hook_llvm_clauses(object, teams)) &&
           hook_import(
               object, import,
               (struct hook){is_gnu ? before_gnu_team : before_llvm_team, .context = teams});
}

static bool before_whole_team(struct call *call) {
    (void)call;
    openmp_note_whole_team();
    return false;
}

void openmp_watch_teams(const struct object *object) {
    for (struct import import = {0}; object_next_import(object, &import);)
        if (starts_gnu_team(import.name))
            hook_import(object, &import, (struct hook){.before = before_whole_team});
}

void openmp_cap_teams(const struct object *object, struct pool *pool) {
    for (struct import import = {0}; object_next_import(object, &import);)
        if (starts_gnu_team(import.name) || starts_llvm_team(import.name))
            pool_found(pool, object, cap_team(object, &import, pool));
}

/* Fortran has its own names for it, with a suffix. */
static void watch_getter(const struct object *object, bool follows) {
    struct hook hook = {.after = after_get_max_threads};

    for (struct import import = {0}; object_next_import(object, &import);)
        if (starts_with(import.name, "omp_get_max_threads") &&
            !(follows && hook_import(object, &import, hook)))
            __atomic_store_n(&others_ask, true, __ATOMIC_RELAXED);
}

void openmp_attach(const struct object *object, struct pool *pool, bool suits_any_team) {
    bool is_named = object_matches(user_value(OPT_IN), object);
    bool follows = is_named && !object_matches(NEEDS_WHOLE_TEAMS, object);
    bool is_linked = openmp_is_linked(object);

    if (follows || is_linked)
        watch_getter(object, follows);
    if (follows || suits_any_team) {
        openmp_cap_teams(object, follows ? &named_pool : pool);
        return;
    }
    pytorch_attach_extension(object);
    if (is_linked && openmp_starts_teams(object))
        pool_leave_whole(pool ?: &named_pool, object,
                         pool                                        ? REASON_UNKNOWN_RELEASE
                         : object_matches(NEEDS_WHOLE_TEAMS, object) ? REASON_NEEDS_WHOLE_TEAMS
                                                                     : REASON_NOT_NAMED);
}
