#include "cli/pool_print.h"

#include "cli/output.h"

struct short_text pool_count_text(unsigned count) {
    struct short_text result = {"-"};

    if (count)
        snprintf(result.text, sizeof result.text, "%u", count);
    return result;
}

static json_t *known_json(unsigned count) {
    return count ? json_integer(count) : json_null();
}

json_t *pools_json(const struct process_pools *pools) {
    json_t *array = json_array();

    for (const struct pool_entry *pool = pools->pools; pool < pools->pools + pools->count; pool++)
        json_array_append_new(
            array,
            json_pack("{ss ss so so so sI ss sb}", "name", printable(pool->name).text, "state",
                      pool_state_name(pool_state(pool)), "own", known_json(pool->status.own),
                      "threads", known_json(pool->status.threads), "budget",
                      known_json(pool->status.budget), "changes", (json_int_t)pool->changes,
                      "reason", printable(pool_reason_text(pool).text).text, "dry_run",
                      pool->is_dry_run != 0));
    return array;
}
