#include "client/cli/output.h"
#include "client/cli/topology.h"

static json_t *members_json(const struct machine *machine, size_t field) {
    AUTO_FREE json_t **by_id = must(calloc(CACHEBUDGET_MAX_CPUS, sizeof(json_t *)));
    json_t *sets = json_array();

    for (unsigned cpu = 0; cpu < machine->cpu_count; cpu++) {
        if (!machine->cpus[cpu].online)
            continue;
        uint16_t id = *(const uint16_t *)((const char *)&machine->cpus[cpu] + field);
        if (!by_id[id])
            by_id[id] = json_array();
        json_array_append_new(by_id[id], json_integer(cpu));
    }
    for (unsigned id = 0; id < CACHEBUDGET_MAX_CPUS; id++)
        if (by_id[id])
            json_array_append_new(sets, by_id[id]);
    return sets;
}

static json_t *cache_json(const struct cachebudget_cache *cache, unsigned level, json_t *cpus) {
    static const char *const types[] = {
        [CACHEBUDGET_CACHE_DATA] = "data",
        [CACHEBUDGET_CACHE_UNIFIED] = "unified",
        [CACHEBUDGET_CACHE_INSTRUCTION] = "instruction",
    };

    return json_pack("{si ss sI si si so sb}", "level", level + 1, "type", types[cache->type],
                     "size", (json_int_t)cache->size, "line", cache->line, "ways", cache->ways,
                     "cpus", cpus, "guessed", cache_is_guessed(cache));
}

static void add_caches(json_t *caches, const struct topology *topology, unsigned level,
                       bool instruction) {
    const struct machine *machine = &topology->machine;
    AUTO_FREE json_t **sharers = must(calloc(machine->cpu_count, sizeof(json_t *)));

    for (unsigned cpu = 0; cpu < machine->cpu_count; cpu++) {
        const struct cachebudget_cache *cache = instruction
                                                    ? &topology->instruction[cpu].levels[level]
                                                    : &machine->cpus[cpu].caches[level];
        if (!cache->size)
            continue;
        if (cache->instance == cpu) {
            sharers[cpu] = json_array();
            json_array_append_new(caches, must(cache_json(cache, level, sharers[cpu])));
        }
        json_array_append_new(sharers[cache->instance], json_integer(cpu));
    }
}

json_t *topology_json(const struct topology *topology) {
    const struct machine *machine = &topology->machine;
    json_t *caches = json_array();
    struct cpuset online;

    for (unsigned level = 0; level < CACHEBUDGET_LEVELS; level++) {
        add_caches(caches, topology, level, false);
        add_caches(caches, topology, level, true);
    }
    machine_online(machine, &online);
    return json_pack("{so so so so so so so}", "online", cpus_json(&online), "cores",
                     members_json(machine, offsetof(struct cachebudget_cpu, core)), "dies",
                     members_json(machine, offsetof(struct cachebudget_cpu, die)), "packages",
                     members_json(machine, offsetof(struct cachebudget_cpu, package)), "numa_nodes",
                     members_json(machine, offsetof(struct cachebudget_cpu, node)), "kinds",
                     members_json(machine, offsetof(struct cachebudget_cpu, kind)), "caches",
                     caches);
}
