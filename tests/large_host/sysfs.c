/* The CPUs, caches and NUMA node in sysfs. */
#include <stdio.h>
#include <sys/stat.h>

#include "core/basics/number.h"
#include "core/basics/util.h"
#include "files.h"
#include "host.h"
#include "mounts.h"

#define NODE_DIRECTORY "/sys/devices/system/node"
#define MAX_CACHES 8
#define FIRST_SHARED_LEVEL 3

/* Consecutive CPUs, in both of the kernel's forms. */
struct range {
    char list[sizeof "4294967295-4294967295"];
    char map[CACHEBUDGET_MAX_CPUS / 32 * sizeof "00000000"];
};

static const char *const cache_files[] = {
    "level",
    "type",
    "size",
    "coherency_line_size",
    "number_of_sets",
    "ways_of_associativity",
    "physical_line_partition",
};

/* The real machine's caches, so that sysfs agrees with CPUID and blocked code keeps its speed. */
struct caches {
    unsigned count;
    char *texts[MAX_CACHES][COUNT_OF(cache_files)]; /* NULL for a file that the kernel lacks */
};

static void read_caches(struct caches *caches) {
    for (caches->count = 0; caches->count < MAX_CACHES; caches->count++) {
        AUTO_FREE char *directory = text_of(CPU_DIRECTORY "/cpu0/cache/index%u", caches->count);

        if (access(directory, F_OK) < 0)
            return;
        for (size_t file = 0; file < COUNT_OF(cache_files); file++)
            caches->texts[caches->count][file] = read_text(directory, cache_files[file]);
    }
}

static void format_range(const struct host *host, unsigned first, unsigned count,
                         struct range *range) {
    uint32_t words[CACHEBUDGET_MAX_CPUS / 32] = {0};
    char *end = range->map;

    if (count == 1)
        sprintf(range->list, "%u", first);
    else
        sprintf(range->list, "%u-%u", first, first + count - 1);

    for (unsigned cpu = first; cpu < first + count; cpu++)
        words[cpu / 32] |= 1U << (cpu % 32);
    for (unsigned word = (host->cpus + 31) / 32; word-- > 0;)
        end += sprintf(end, word ? "%08x," : "%08x", words[word]);
}

static void put_range(const char *directory, const char *map_name, const char *list_name,
                      const struct range *range) {
    put_text(directory, map_name, range->map);
    put_text(directory, list_name, range->list);
}

static void put_topology(const char *cpu, unsigned core_id, const struct range *core,
                         const struct range *all) {
    AUTO_FREE char *directory = make_directory("%s/topology", cpu);

    put_number(directory, "core_id", core_id);
    put_number(directory, "physical_package_id", 0);
    put_range(directory, "thread_siblings", "thread_siblings_list", core);
    put_range(directory, "core_cpus", "core_cpus_list", core);
    put_range(directory, "core_siblings", "core_siblings_list", all);
    put_range(directory, "package_cpus", "package_cpus_list", all);
}

static void put_caches(const char *cpu, unsigned core_id, const struct range *core,
                       const struct range *all, const struct caches *caches) {
    AUTO_FREE char *parent = make_directory("%s/cache", cpu);

    for (unsigned index = 0; index < caches->count; index++) {
        AUTO_FREE char *directory = make_directory("%s/index%u", parent, index);
        char *const *texts = caches->texts[index];
        bool shared = number_at_start(texts[0]) >= FIRST_SHARED_LEVEL;

        for (size_t file = 0; file < COUNT_OF(cache_files); file++)
            if (texts[file])
                put_text(directory, cache_files[file], texts[file]);
        put_number(directory, "id", shared ? 0 : core_id);
        put_range(directory, "shared_cpu_map", "shared_cpu_list", shared ? all : core);
    }
}

static void cover_cpus(const struct host *host, const struct range *all) {
    static struct caches caches;
    bool smt = host->threads_per_core > 1;

    read_caches(&caches);
    cover_with_empty_directory(CPU_DIRECTORY);
    put_text(CPU_DIRECTORY, "online", all->list);
    put_text(CPU_DIRECTORY, "possible", all->list);
    put_text(CPU_DIRECTORY, "present", all->list);
    put_text(CPU_DIRECTORY, "offline", "");
    put_text(CPU_DIRECTORY, "isolated", "");
    put_number(CPU_DIRECTORY, "kernel_max", CACHEBUDGET_MAX_CPUS - 1);

    AUTO_FREE char *smt_directory = make_directory(CPU_DIRECTORY "/smt");
    put_number(smt_directory, "active", smt);
    put_text(smt_directory, "control", smt ? "on" : "notsupported");

    for (unsigned cpu = 0; cpu < host->cpus; cpu++) {
        AUTO_FREE char *directory = make_directory(CPU_DIRECTORY "/cpu%u", cpu);
        unsigned core_id = cpu / host->threads_per_core;
        struct range core;

        format_range(host, core_id * host->threads_per_core, host->threads_per_core, &core);
        put_number(directory, "online", 1);
        put_topology(directory, core_id, &core, all);
        put_caches(directory, core_id, &core, all, &caches);
    }
}

static void cover_nodes(const struct host *host, const struct range *all) {
    static const char *const lists[] = {"online", "possible", "has_cpu", "has_memory",
                                        "has_normal_memory"};
    AUTO_FREE char *memory = read_text(NODE_DIRECTORY, "node0/meminfo");

    cover_with_empty_directory(NODE_DIRECTORY);
    for (size_t list = 0; list < COUNT_OF(lists); list++)
        put_text(NODE_DIRECTORY, lists[list], "0");

    AUTO_FREE char *node = make_directory(NODE_DIRECTORY "/node0");
    put_range(node, "cpumap", "cpulist", all);
    put_text(node, "distance", "10");
    if (memory)
        put_text(node, "meminfo", memory);
    for (unsigned cpu = 0; cpu < host->cpus; cpu++) {
        AUTO_FREE char *name = text_of("cpu%u", cpu);
        AUTO_FREE char *directory = text_of(CPU_DIRECTORY "/%s", name);

        put_link(node, "cpu", name);
        put_link(directory, "node", "node0");
    }
}

void cover_sysfs(const struct host *host) {
    mode_t users_umask = umask(022); /* the command may change to another user */
    struct range all;

    format_range(host, 0, host->cpus, &all);
    cover_cpus(host, &all);
    if (access(NODE_DIRECTORY, F_OK) == 0) /* only a kernel with NUMA has it */
        cover_nodes(host, &all);
    umask(users_umask);
}
