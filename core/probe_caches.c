/* Cache instances. The lowest CPU that lists one describes it for all the CPUs that share it. */
#include <string.h>
#include <strings.h>

#include "core/number.h"
#include "core/probe_steps.h"
#include "core/util.h"

#define NO_CPU UINT16_MAX

struct cpu_notes {
    uint16_t next_thread;   /* the next CPU of the same core, or NO_CPU */
    uint64_t known_indexes; /* under which earlier CPUs listed the caches that this one shares */
};

struct cache_scan {
    struct probe *probe;
    struct cpu_notes *notes;
    unsigned cpu;
    struct folder folder; /* the CPU's cache directory */
};

static uint64_t index_bit(unsigned index) {
    return index < 64 ? UINT64_C(1) << index : 0;
}

static struct cachebudget_cache *slot(const struct probe *probe, unsigned cpu, unsigned level,
                                      unsigned type) {
    return type == CACHEBUDGET_CACHE_INSTRUCTION ? &probe->instruction[cpu].levels[level]
                                                 : &probe->machine.cpus[cpu].caches[level];
}

static uint8_t read_type(const struct folder *folder, const char *index) {
    const char *text = folder_read(folder, index, "type") < 0 ? "" : skip_space(folder->tree->text);

    if (strncasecmp(text, "instruction", strlen("instruction")) == 0)
        return CACHEBUDGET_CACHE_INSTRUCTION;
    return strncasecmp(text, "data", strlen("data")) == 0 ? CACHEBUDGET_CACHE_DATA
                                                          : CACHEBUDGET_CACHE_UNIFIED;
}

static uint16_t read_small_number(const struct folder *folder, const char *index, const char *name,
                                  uint16_t otherwise) {
    uint64_t value = 0;
    folder_read_number(folder, index, name, &value);
    return value > 0 && value <= UINT16_MAX ? (uint16_t)value : otherwise;
}

static void read_geometry(const struct folder *folder, const char *index, unsigned level,
                          struct cachebudget_cache *cache) {
    if (folder_read(folder, index, "size") < 0 ||
        size_parse(folder->tree->text, &cache->size) < 0) {
        cache->size = guessed_cache_size(level);
        cache->origin = CACHEBUDGET_ORIGIN_NO_SIZE;
    }
    cache->line = read_small_number(folder, index, "coherency_line_size", DEFAULT_LINE);
    cache->ways = read_small_number(folder, index, "ways_of_associativity", 0);
}

static void read_sharers(const struct cache_scan *scan, const char *index, unsigned level,
                         unsigned type, struct cpuset *sharers) {
    const struct cachebudget_cpu *cpus = scan->probe->machine.cpus;
    struct cpuset mapped;

    *sharers = (struct cpuset){0};
    folder_read_cpus(&scan->folder, index, "shared_cpu_list", "shared_cpu_map", sharers);
    cpuset_intersect(sharers, scan->probe->online);
    cpuset_add(sharers, scan->cpu);

    /*
     * Some kernels leave thread siblings out of the list. From L2 up they always share. Below it
     * they may not, and for an instruction cache the map tells.
     */
    if (level >= L2) {
        CPUSET_FOREACH (cpu, sharers)
            for (unsigned thread = cpus[cpu].core; thread != NO_CPU;
                 thread = scan->notes[thread].next_thread)
                cpuset_add(sharers, thread);
    } else if (type == CACHEBUDGET_CACHE_INSTRUCTION &&
               folder_read_cpus(&scan->folder, index, NULL, "shared_cpu_map", &mapped) == 0) {
        cpuset_intersect(&mapped, scan->probe->online);
        CPUSET_FOREACH (cpu, &mapped)
            if (cpus[cpu].core == cpus[scan->cpu].core)
                cpuset_add(sharers, cpu);
    }
}

/* Returns whether the index holds a cache that was known already. */
static bool read_index(struct cache_scan *scan, unsigned number) {
    const struct probe *probe = scan->probe;
    struct numbered_name index = numbered_name("index", number, "");
    struct cachebudget_cache cache = {.type = read_type(&scan->folder, index.text)};
    struct cpuset sharers;

    if (cache.type == CACHEBUDGET_CACHE_INSTRUCTION && !probe->instruction)
        return false;
    unsigned level = read_small_number(&scan->folder, index.text, "level", 0) - 1U;
    if (level >= CACHEBUDGET_LEVELS)
        return false;
    if (slot(probe, scan->cpu, level, cache.type)->size)
        return true;

    read_geometry(&scan->folder, index.text, level, &cache);
    read_sharers(scan, index.text, level, cache.type, &sharers);

    cache.instance = NO_CPU;
    CPUSET_FOREACH (cpu, &sharers) {
        if (slot(probe, cpu, level, cache.type)->size)
            continue;
        cache.instance = MIN(cache.instance, (uint16_t)cpu);
        *slot(probe, cpu, level, cache.type) = cache;
        scan->notes[cpu].known_indexes |= index_bit(number);
    }
    return false;
}

/*
 * A shared cache nearly always has the same index on each of its CPUs, so those indexes are put
 * off. They are read after all if a known cache turns up elsewhere, which shows another order.
 */
static void read_cpu(struct cache_scan *scan) {
    uint64_t put_off = scan->notes[scan->cpu].known_indexes;
    struct cpuset indexes;
    bool reordered = false;

    folder_list(&scan->folder, "index", &indexes);
    CPUSET_FOREACH (index, &indexes)
        if (!(put_off & index_bit(index)))
            reordered |= read_index(scan, index);
    if (!reordered)
        return;
    CPUSET_FOREACH (index, &indexes)
        if (put_off & index_bit(index))
            read_index(scan, index);
}

int probe_caches(struct probe *probe) {
    AUTO_FREE struct cpu_notes *notes = calloc(probe->machine.cpu_count, sizeof *notes);
    if (!notes)
        return -ENOMEM;

    CPUSET_FOREACH (cpu, probe->online) {
        struct cpu_notes *first = &notes[probe->machine.cpus[cpu].core];
        notes[cpu].next_thread = first == &notes[cpu] ? NO_CPU : first->next_thread;
        if (first != &notes[cpu])
            first->next_thread = (uint16_t)cpu;
    }

    CPUSET_FOREACH (cpu, probe->online) {
        struct cache_scan scan = {.probe = probe, .notes = notes, .cpu = cpu};
        if (folder_open_in(&probe->cpus, numbered_name("cpu", cpu, "/cache").text, &scan.folder))
            continue;
        read_cpu(&scan);
        folder_close(&scan.folder);
    }
    return 0;
}
