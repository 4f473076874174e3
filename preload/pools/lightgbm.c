/*
 * LightGBM divides its work into blocks by its count, and shares the blocks out with `omp for`. A
 * thread's number only picks a buffer, and all buffers are cleared before and merged after. So a
 * team may be smaller than the count. The count itself must stay, as buffers outlive a call.
 *
 * Before 4.2 it learns its count by starting a team, so a smaller team would make a buffer too
 * small for a later one.
 */
#include "preload/hooks/hook.h"
#include "preload/pools/adapters.h"
#include "preload/pools/reproducible.h"
#include "preload/pools/teams.h"
#include "preload/preload.h"

#define NEW_IN_4_2 "LGBM_SetMaxThreads"

/* Config::Str2Map(), which every call's parameters pass through, in libstdc++'s two ABIs. */
#define PARSE "_ZN8LightGBM6Config7Str2MapB5cxx11EPKc"
#define OLD_PARSE "_ZN8LightGBM6Config7Str2MapEPKc"

#define SPACE " \t\n\r"
#define QUOTES "\"'"

static struct pool pool = {.name = "lightgbm", .is_on_openmp = true, .has_equal_blocks = true};

static bool is_same_unquoted(const char *word, const char *end, const char *setting) {
    for (; word < end; word++)
        if (!strchr(QUOTES, *word) && (!*setting || strncasecmp(word, setting++, 1) != 0))
            return false;
    return !*setting;
}

static bool has_setting(const char *parameters, const char *setting) {
    for (const char *word = parameters, *end; word && *word; word = end + strspn(end, SPACE)) {
        end = word + strcspn(word, SPACE);
        if (is_same_unquoted(word, end, setting))
            return true;
    }
    return false;
}

static bool before_parse(struct call *call) {
    const char *parameters = call->arguments[STRUCT_RESULT_ARGUMENTS].pointer;

    if (has_setting(parameters, "deterministic=true") || has_setting(parameters, "deterministic=+"))
        reproducible_note_request("LightGBM's deterministic");

    /* It has a thread for each GPU, and they wait for each other. */
    if (has_setting(parameters, "device=cuda") || has_setting(parameters, "device_type=cuda"))
        __atomic_store_n(&pool.whole_team_needs, 1, __ATOMIC_RELAXED);
    return false;
}

void lightgbm_attach(const struct runtime *runtime, const struct object *object) {
    struct hook hook = {.before = before_parse};
    bool sees_parameters =
        hook_function(object, PARSE, hook) || hook_function(object, OLD_PARSE, hook);

    (void)runtime;
    setters_attach(object);
    openmp_attach(object, &pool, sees_parameters && object_symbol(object, NEW_IN_4_2));
}
