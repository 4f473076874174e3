#include "tests/support/built_machine.h"

#include "core/util.h"

static uint16_t first_of(unsigned cpu, unsigned size) {
    return (uint16_t)(cpu / size * size);
}

static struct cachebudget_cache cache(uint64_t size, uint16_t instance, uint8_t type) {
    return (struct cachebudget_cache){size, instance, 64, 8, type, CACHEBUDGET_ORIGIN_REPORTED};
}

struct machine built_machine(struct shape shape) {
    unsigned core = shape.threads_a_core, l3 = core * shape.cores_an_l3;
    unsigned package = l3 * shape.l3s_a_package;
    struct machine machine = {.cautious_local = 128 * KIB, .cautious_last = 2 * MIB};

    if (machine_resize(&machine, package * shape.packages) < 0)
        abort();
    for (unsigned cpu = 0; cpu < machine.cpu_count; cpu++)
        machine.cpus[cpu] = (struct cachebudget_cpu){
            .online = 1,
            .core = first_of(cpu, core),
            .die = first_of(cpu, package),
            .package = first_of(cpu, package),
            .node = (uint16_t)(cpu / package),
            .caches = {cache(32 * KIB, first_of(cpu, core), CACHEBUDGET_CACHE_DATA),
                       cache(MIB, first_of(cpu, core), CACHEBUDGET_CACHE_UNIFIED),
                       cache(16 * MIB, first_of(cpu, l3), CACHEBUDGET_CACHE_UNIFIED)},
        };
    return machine;
}

struct cachebudget_snapshot built_snapshot(struct shape shape) {
    struct cachebudget_snapshot snapshot = {.policy.fill = DEFAULT_FILL,
                                            .machine = built_machine(shape)};

    cpuset_fill(&snapshot.limits.cpus);
    snapshot_compute(&snapshot);
    return snapshot;
}
