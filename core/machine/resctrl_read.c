/* Reads resctrl's files. Where code and data have separate masks, only the data's count. */
#include <fcntl.h>

#include "core/basics/number.h"
#include "core/basics/path.h"
#include "core/basics/process.h"
#include "core/basics/util.h"
#include "core/machine/resctrl.h"
#include "core/machine/sysfs.h"

struct reader {
    struct tree *tree;
    const struct machine *machine;
    struct resctrl *resctrl;
    uint32_t (*domains)[RESCTRL_LEVELS]; /* by CPU: the ids of its L2 and L3 */
    bool knows_domains[RESCTRL_LEVELS];
};

static int read_file(struct tree *tree, const char *directory, const char *name) {
    char path[sizeof RESCTRL "/" + NAME_MAX];
    int r = PATH_JOIN(path, RESCTRL, directory);
    return r < 0 ? r : tree_read_in(tree, path, name, TREE_TABLE);
}

static uint32_t read_all_ways(struct tree *tree, unsigned level) {
    if (read_file(tree, numbered_name("info/L", level + 1, "").text, "cbm_mask") < 0 &&
        read_file(tree, numbered_name("info/L", level + 1, "DATA").text, "cbm_mask") < 0)
        return 0;
    return (uint32_t)strtoul(tree->text, NULL, 16);
}

static void read_cache_id(struct tree *tree, unsigned cpu, unsigned level, uint64_t *id) {
    CLEANUP(folder_close) struct folder folder;
    struct cpuset indexes;
    uint64_t found;

    folder_open(tree, SYSFS_CPU, &folder);
    CLEANUP(folder_close) struct folder caches;
    folder_open_in(&folder, numbered_name("cpu", cpu, "/cache").text, &caches);
    folder_list(&caches, "index", &indexes);
    CPUSET_FOREACH (number, &indexes) {
        struct numbered_name index = numbered_name("index", number, "");
        if (folder_read_number(&caches, index.text, "level", &found) == 0 && found == level + 1 &&
            folder_read_number(&caches, index.text, "id", id) == 0)
            return;
    }
}

/* A domain goes by its cache's id. Instances that have none are counted from 0. */
static void read_domains(struct reader *reader, unsigned level) {
    unsigned instances = 0;

    reader->knows_domains[level - L2] = true;
    for (unsigned cpu = 0; cpu < reader->machine->cpu_count; cpu++) {
        const struct cachebudget_cache *cache = &reader->machine->cpus[cpu].caches[level];
        uint64_t id = reader->domains[cache->instance][level - L2];
        if (cache->size && cache->instance == cpu) {
            id = instances++;
            read_cache_id(reader->tree, cpu, level, &id);
        }
        reader->domains[cpu][level - L2] = (uint32_t)id;
    }
}

/* A line is such as `L3:0=7ff;1=00f`. */
static void parse_schemata(struct reader *reader, char *text, unsigned level,
                           struct resctrl_group *group) {
    uint32_t all_ways = reader->resctrl->all_ways[level - L2];
    char *at = strstr(text, numbered_name("L", level + 1, ":").text);

    if (!at)
        at = strstr(text, numbered_name("L", level + 1, "DATA:").text);
    for (at = at ? strchr(at, ':') : NULL; at && (*at == ':' || *at == ';');) {
        unsigned long domain = strtoul(at + 1, &at, 10);
        uint32_t mask = *at == '=' ? (uint32_t)strtoul(at + 1, &at, 16) & all_ways : all_ways;
        if (mask == all_ways)
            continue;
        if (!reader->knows_domains[level - L2])
            read_domains(reader, level);
        for (unsigned cpu = 0; cpu < reader->machine->cpu_count; cpu++)
            if (reader->domains[cpu][level - L2] == domain)
                group->masks[cpu][level - L2] = mask;
    }
}

static bool read_group(void *context, const char *name) {
    struct reader *reader = context;
    struct tree *tree = reader->tree;

    /* A pseudo-locked region lists the CPUs of its cache, but holds none of them. */
    if ((read_file(tree, name, "mode") == 0 && starts_with(tree->text, "pseudo")) ||
        read_file(tree, name, "schemata") < 0)
        return false;

    AUTO_FREE char *schemata = strdup(tree->text);
    struct resctrl_group *group =
        schemata ? calloc(1, sizeof *group + reader->machine->cpu_count * sizeof *group->masks)
                 : NULL;
    if (!group) {
        tree->ran_out = true;
        return true;
    }
    group->next = reader->resctrl->groups;
    reader->resctrl->groups = group;
    stpcpy(group->name.text, name);
    for (unsigned level = L2; level <= L3; level++)
        parse_schemata(reader, schemata, level, group);

    if (*name && read_file(tree, name, "cpus_list") == 0)
        cpuset_parse_list(tree->text, &group->cpus);
    else if (*name && read_file(tree, name, "cpus") == 0)
        cpuset_parse_map(tree->text, &group->cpus);
    return false;
}

void resctrl_read(struct tree *tree, const struct machine *machine, struct resctrl *resctrl) {
    struct stat status;

    resctrl_release(resctrl);
    if (tree_stat_directory(tree, RESCTRL "/info", &status) < 0)
        return;
    resctrl->cpu_count = machine->cpu_count;
    for (unsigned level = L2; level <= L3; level++)
        resctrl->all_ways[level - L2] = read_all_ways(tree, level);

    uint32_t domains[machine->cpu_count][RESCTRL_LEVELS];
    memset(domains, 0, sizeof domains);
    AUTO_CLOSE int directory = tree_open(tree, RESCTRL, O_DIRECTORY);
    struct reader reader = {tree, machine, resctrl, .domains = domains};
    read_group(&reader, "");
    directory_find(directory, read_group, &reader);
}

static bool lists_task(struct tree *tree, const char *group, pid_t pid) {
    return read_file(tree, group, "tasks") >= 0 && number_list_has(tree->text, (uint64_t)pid);
}

void resctrl_read_task(struct tree *tree, const struct resctrl *resctrl, pid_t pid,
                       struct resctrl_name *name) {
    *name->text = '\0';
    if (!resctrl->groups)
        return;

    /* Before Linux 5.6 only the groups' own lists tell. */
    bool is_named = process_read(tree, pid, RESCTRL_TASK_FILE, TREE_VALUE) == 0 &&
                    starts_with(tree->text, "res:");
    if (is_named)
        *strchrnul(tree->text, '\n') = '\0';
    for (const struct resctrl_group *group = resctrl->groups; group; group = group->next)
        if (*group->name.text &&
            (is_named ? strcmp(tree->text + strlen("res:"), group->name.text) == 0
                      : lists_task(tree, group->name.text, pid ? pid : getpid())))
            *name = group->name;
}
