#include "core/budget/segment.h"

#include "core/basics/number.h"
#include "core/basics/util.h"
#include "core/budget/latch.h"

#define HEADER_SIZE 64
#define READ_ATTEMPTS 1000

/* What comes before the CPUs in a copy. */
struct fixed_parts {
    struct cachebudget budget;
    struct cachebudget_segment_limits limits;
    struct cachebudget_segment_policy policy;
    struct cachebudget_segment_machine machine;
};

_Static_assert(sizeof(struct cachebudget_segment_header) <= HEADER_SIZE, "the header fits");
_Static_assert(sizeof(struct fixed_parts) == 336 + 1056 + 56 + 32, "one layout on every ABI");
_Static_assert(sizeof(struct cachebudget_cpu) == 112, "one layout on every ABI");
_Static_assert(HEADER_SIZE + 2 * (sizeof(struct fixed_parts) +
                                  CACHEBUDGET_MAX_CPUS * sizeof(struct cachebudget_cpu)) <=
                   CACHEBUDGET_SEGMENT_MAX_SIZE,
               "every release maps the largest segment");

static size_t copy_size(unsigned cpu_capacity) {
    return sizeof(struct fixed_parts) + cpu_capacity * sizeof(struct cachebudget_cpu);
}

size_t segment_size(unsigned cpu_capacity) {
    return HEADER_SIZE + 2 * copy_size(cpu_capacity);
}

struct cachebudget_segment_header *segment_init(void *memory, unsigned cpu_capacity) {
    struct cachebudget_segment_header *segment = memory;

    *segment = (struct cachebudget_segment_header){
        .magic = CACHEBUDGET_SEGMENT_MAGIC,
        .version = CACHEBUDGET_FORMAT_VERSION,
        .header_size = HEADER_SIZE,
        .copy_size = (uint32_t)copy_size(cpu_capacity),
        .budget_size = sizeof(struct cachebudget),
        .limits_size = sizeof(struct cachebudget_segment_limits),
        .policy_size = sizeof(struct cachebudget_segment_policy),
        .machine_size = sizeof(struct cachebudget_segment_machine),
        .cpu_size = sizeof(struct cachebudget_cpu),
        .cpu_capacity = cpu_capacity,
    };
    return segment;
}

void segment_write(struct cachebudget_segment_header *segment,
                   const struct cachebudget_snapshot *snapshot) {
    const struct machine *machine = &snapshot->machine;
    struct fixed_parts parts = {
        .budget = snapshot->budget,
        .limits = {.quota_us = snapshot->limits.quota.quota_us,
                   .period_us = snapshot->limits.quota.period_us,
                   .guessed = snapshot->limits.guessed},
        .policy = {.fill = snapshot->policy.fill, .max_threads = snapshot->policy.max_threads},
        .machine = {.cpu_count = machine->cpu_count,
                    .cpus_guessed = machine->cpus_guessed,
                    .cautious_local = machine->cautious_local,
                    .cautious_last = machine->cautious_last,
                    .guest = machine->guest},
    };
    memcpy(parts.limits.cpus, snapshot->limits.cpus.words, sizeof parts.limits.cpus);
    memcpy(parts.policy.sizes, snapshot->policy.sizes, sizeof parts.policy.sizes);
    memcpy(parts.policy.sharers, snapshot->policy.sharers, sizeof parts.policy.sharers);

    size_t index = latch_write_begin(&segment->sequence);
    char *copy = (char *)segment + segment->header_size + index * segment->copy_size;
    latch_copy(copy, &parts, sizeof parts);
    latch_copy(copy + sizeof parts, machine->cpus, machine->cpu_count * sizeof *machine->cpus);
    latch_write_end(&segment->sequence);
}

void segment_beat(struct cachebudget_segment_header *segment, uint32_t now_ms) {
    __atomic_store_n(&segment->heartbeat_ms, now_ms, __ATOMIC_RELAXED);
}

uint32_t segment_heartbeat(const struct cachebudget_segment_header *segment) {
    return __atomic_load_n(&segment->heartbeat_ms, __ATOMIC_ACQUIRE);
}

static bool layout_fits(const struct cachebudget_segment_header *layout, size_t size) {
    uint64_t needed = (uint64_t)layout->budget_size + layout->limits_size + layout->policy_size +
                      layout->machine_size + (uint64_t)layout->cpu_size * layout->cpu_capacity;

    return layout->magic == CACHEBUDGET_SEGMENT_MAGIC && layout->version >= OLDEST_FORMAT_VERSION &&
           layout->header_size >= sizeof *layout && layout->cpu_capacity <= CACHEBUDGET_MAX_CPUS &&
           needed <= layout->copy_size &&
           layout->header_size + 2 * (uint64_t)layout->copy_size <= size;
}

/* Takes a struct that another version may have made longer or shorter. Returns what follows it. */
static const char *take_part(void *to, size_t known_size, const char *from, size_t stored_size) {
    size_t common = MIN(known_size, stored_size);

    latch_copy(to, from, common);
    memset((char *)to + common, 0, known_size - common);
    return from + stored_size;
}

/* What this reads may be torn, so it trusts no value beyond keeping within the copy. */
static int take_copy(const char *at, const struct cachebudget_segment_header *layout,
                     struct fixed_parts *parts, struct machine *machine) {
    at = take_part(&parts->budget, sizeof parts->budget, at, layout->budget_size);
    at = take_part(&parts->limits, sizeof parts->limits, at, layout->limits_size);
    at = take_part(&parts->policy, sizeof parts->policy, at, layout->policy_size);
    at = take_part(&parts->machine, sizeof parts->machine, at, layout->machine_size);

    if (parts->machine.cpu_count > layout->cpu_capacity)
        return -EBADMSG;
    if (machine_resize(machine, parts->machine.cpu_count) < 0)
        return -ENOMEM;
    if (layout->cpu_size == sizeof *machine->cpus && machine->cpu_count > 0) {
        latch_copy(machine->cpus, at, machine->cpu_count * sizeof *machine->cpus);
        return 0;
    }
    for (unsigned cpu = 0; cpu < machine->cpu_count; cpu++)
        at = take_part(&machine->cpus[cpu], sizeof *machine->cpus, at, layout->cpu_size);
    return 0;
}

static bool inputs_are_valid(const struct cachebudget_snapshot *snapshot) {
    struct quota quota = snapshot->limits.quota;

    for (unsigned level = 0; level < CACHEBUDGET_LEVELS; level++)
        if (snapshot->policy.sizes[level] > CACHE_SIZE_MAX ||
            snapshot->policy.sharers[level] > CACHEBUDGET_MAX_CPUS)
            return false;
    return snapshot->policy.fill >= 1 && snapshot->policy.fill <= 100 &&
           !quota.quota_us == !quota.period_us && quota.period_us <= PERIOD_MAX_US &&
           machine_is_valid(&snapshot->machine);
}

static bool level_is_in_bounds(const struct cachebudget_level *level, unsigned cpus) {
    return !level->size == !level->instances && !level->size == !level->line &&
           level->instances <= cpus && level->budget <= level->per_cpu &&
           level->per_cpu <= level->per_core && level->per_core <= level->size &&
           level->size <= MIN(level->reach, CACHE_SIZE_MAX) && level->total <= level->reach &&
           level->reach <= level->instances * CACHE_SIZE_MAX;
}

/* Only what callers rely on: a later daemon may have reasons that this reader does not know. */
static bool budget_is_in_bounds(const struct cachebudget_snapshot *snapshot) {
    const struct cachebudget *budget = &snapshot->budget;

    for (unsigned index = 0; index < CACHEBUDGET_LEVELS; index++)
        if (!level_is_in_bounds(budget_level(budget, index), budget->cpus))
            return false;
    return budget->cpus == cpuset_count(&snapshot->cpus) && budget->l1d.size && budget->l2.size &&
           cache_size_is_valid(budget->local) && cache_size_is_valid(budget->last) &&
           budget->fill >= 1 && budget->fill <= 100 && !budget->quota_us == !budget->period_us &&
           budget->cores >= 1 && budget->cores <= budget->cpus && budget->threads >= 1 &&
           budget->threads <= budget->threads_ceil && budget->threads_ceil <= budget->cpus;
}

/* The lower count holds, the budget's or the inputs', and it has to hold for other CPUs too. */
static void keep_caps(struct cachebudget_snapshot *snapshot) {
    struct cachebudget *budget = &snapshot->budget;
    unsigned limit =
        budget_thread_limit(&snapshot->machine, &snapshot->cpus, snapshot->policy.max_threads);

    budget->group_threads = budget->threads = MIN(budget->threads, limit);
    budget->threads_ceil = MIN(budget->threads_ceil, limit);
    if (budget->threads < budget_threads(limit, snapshot->limits.quota))
        snapshot->policy.max_threads = budget->threads;
    if (snapshot->own_max_threads && snapshot->own_max_threads < budget->threads_ceil)
        snapshot_compute(snapshot);
}

static int unpack(const struct fixed_parts *parts, struct cachebudget_snapshot *snapshot) {
    struct cpuset online;

    snapshot->budget = parts->budget;
    snapshot->limits.quota = (struct quota){parts->limits.quota_us, parts->limits.period_us};
    snapshot->limits.guessed = parts->limits.guessed;
    memcpy(snapshot->limits.cpus.words, parts->limits.cpus, sizeof parts->limits.cpus);
    snapshot->policy.fill = parts->policy.fill;
    snapshot->policy.max_threads = parts->policy.max_threads;
    memcpy(snapshot->policy.sizes, parts->policy.sizes, sizeof parts->policy.sizes);
    memcpy(snapshot->policy.sharers, parts->policy.sharers, sizeof parts->policy.sharers);
    snapshot->machine.guest = parts->machine.guest;
    snapshot->machine.cpus_guessed = parts->machine.cpus_guessed;
    snapshot->machine.cautious_local = parts->machine.cautious_local;
    snapshot->machine.cautious_last = parts->machine.cautious_last;
    if (!inputs_are_valid(snapshot))
        return -EBADMSG;

    machine_online(&snapshot->machine, &online);
    limits_usable_cpus(&snapshot->limits, &online, &snapshot->cpus);
    if (!budget_is_in_bounds(snapshot))
        return -EBADMSG;
    keep_caps(snapshot);
    return 0;
}

int segment_read(const void *memory, size_t size, struct cachebudget_snapshot *snapshot,
                 uint32_t *sequence) {
    const struct cachebudget_segment_header *segment = memory;
    struct cachebudget_segment_header layout;
    struct fixed_parts parts;

    /* The sizes are checked and used in a private copy, which no writer can change in between. */
    if (size < sizeof layout)
        return -EBADMSG;
    latch_copy(&layout, segment, sizeof layout);
    if (!layout_fits(&layout, size))
        return -EBADMSG;

    for (unsigned attempt = 0; attempt < READ_ATTEMPTS; attempt++) {
        uint32_t seen = latch_read_begin(&segment->sequence);
        size_t offset = layout.header_size + (size_t)(seen & 1) * layout.copy_size;
        int r = take_copy((const char *)memory + offset, &layout, &parts, &snapshot->machine);
        if (latch_read_retry(&segment->sequence, seen))
            continue;
        *sequence = seen;
        return r < 0 ? r : unpack(&parts, snapshot);
    }
    return -EAGAIN;
}

const char *status_text(uint32_t status) {
    switch (status) {
    case CACHEBUDGET_STATUS_UNKNOWN_PEER:
        return "the daemon cannot see the process's cgroup";
    case CACHEBUDGET_STATUS_TOO_MANY_CONNECTIONS:
        return "the daemon has too many connections";
    case CACHEBUDGET_STATUS_GROUP_FULL:
        return "the daemon has too many connections from this group";
    case CACHEBUDGET_STATUS_TOO_MANY_GROUPS:
        return "the daemon has too many groups";
    case CACHEBUDGET_STATUS_TOO_DEEP:
        return "the cgroup is nested too deeply for the daemon";
    case CACHEBUDGET_STATUS_NO_RESOURCES:
        return "the daemon is short of memory or descriptors";
    default:
        return "the daemon refused the connection";
    }
}
