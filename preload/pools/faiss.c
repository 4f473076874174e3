/*
 * FAISS shares its work out with `omp for`, or divides it by the size that it reads inside the
 * team. Its one table with a row for each thread, in range searches, may have empty rows. So a team
 * may be smaller than the count, except in check_openmp(), which tests just that.
 */
#include "core/basics/number.h"
#include "preload/hooks/hook.h"
#include "preload/pools/adapters.h"
#include "preload/pools/teams.h"
#include "preload/preload.h"

/* The releases whose source says so. */
#define NEW_IN_1_7_3 "_ZTVN5faiss13IndexFastScanE"
#define LAST_MINOR_VERSION 11

#define GET_VERSION "_ZN5faiss11get_versionB5cxx11Ev"
#define OLD_GET_VERSION "_ZN5faiss11get_versionEv"
#define CHECK_OPENMP "_ZN5faiss12check_openmpEv"

static struct pool pool = {.name = "faiss", .is_on_openmp = true, .has_equal_blocks = true};

/* libstdc++'s std::string holds a short text within itself. Its old one has only the pointer. */
struct short_string {
    const char *start;
    size_t length;
    char text[16];
};

static bool is_known(const char *version) {
    return starts_with(version, "1.") && number_at_start(version + 2) <= LAST_MINOR_VERSION;
}

static bool is_known_release(const struct object *object) {
    struct short_string (*get_version)(void) = object_function(object, GET_VERSION);

    if (get_version) {
        struct short_string version = get_version();
        return version.length < sizeof version.text && is_known(version.text);
    }
    if ((get_version = object_function(object, OLD_GET_VERSION))) /* libc++'s name for it, too */
        return object_needs(object, "libstdc++") && is_known(get_version().start);
    return object_symbol(object, NEW_IN_1_7_3);
}

static bool before_check(struct call *call) {
    (void)call;
    __atomic_fetch_add(&pool.whole_team_needs, 1, __ATOMIC_RELAXED);
    return true;
}

static void after_check(struct call *call) {
    (void)call;
    __atomic_fetch_sub(&pool.whole_team_needs, 1, __ATOMIC_RELAXED);
}

void faiss_attach(const struct runtime *runtime, const struct object *object) {
    (void)runtime;
    hook_function(object, CHECK_OPENMP, (struct hook){before_check, .after = after_check});
    setters_attach(object);
    openmp_attach(object, &pool, is_known_release(object));
}
