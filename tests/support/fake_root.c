#include "tests/support/fake_root.h"

#include <err.h>
#include <ftw.h>
#include <stdarg.h>
#include <stdio.h>

#include "client/client.h"

void fake_root_make(struct fake_root *root) {
    stpcpy(root->path, "/tmp/cachebudget-test-XXXXXX");
    if (!mkdtemp(root->path))
        err(EXIT_FAILURE, "%s", root->path);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static void remove_tree(const char *path) {
    if (nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS) != 0)
        err(EXIT_FAILURE, "%s", path);
}

void fake_root_remove(struct fake_root *root) {
    remove_tree(root->path);
}

#define FORMAT_PATH(real, root, format)                                                            \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        vsnprintf(stpcpy(real, (root)->path), sizeof(real) - sizeof(root)->path, format,           \
                  arguments);                                                                      \
        va_end(arguments);                                                                         \
    } while (0)

static void make_parents(char *path) {
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0755);
        *slash = '/';
    }
}

void fake_write(const struct fake_root *root, const char *text, const char *path, ...) {
    char real[PATH_MAX];

    FORMAT_PATH(real, root, path);
    FILE *file = text ? fopen(real, "w") : NULL;
    if (!file)
        make_parents(real);
    if (!text)
        return;
    if (!file)
        file = fopen(real, "w");
    if (!file || fprintf(file, "%s\n", text) < 0 || fclose(file) != 0)
        err(EXIT_FAILURE, "%s", real);
}

void fake_remove(const struct fake_root *root, const char *path, ...) {
    char real[PATH_MAX];

    FORMAT_PATH(real, root, path);
    remove_tree(real);
}

void fake_cache(const struct fake_root *root, unsigned cpu, unsigned index, const char *level,
                const char *type, const char *size, const char *sharers) {
    const char *const files[][2] = {
        {"level", level},
        {"type", type},
        {"size", size},
        {"shared_cpu_list", sharers},
        {"coherency_line_size", "64"},
        {"ways_of_associativity", "8"},
    };

    for (size_t i = 0; i < COUNT_OF(files); i++)
        fake_write(root, files[i][1], SYSFS_CPU "/cpu%u/cache/index%u/%s", cpu, index, files[i][0]);
}

struct range {
    char text[24];
};

/* The aligned block of `size` CPUs that holds `cpu`. */
static struct range block(unsigned cpu, unsigned size) {
    struct range range;
    snprintf(range.text, sizeof range.text, "%u-%u", cpu / size * size,
             (cpu / size + 1) * size - 1);
    return range;
}

void fake_machine(const struct fake_root *root, struct shape shape) {
    unsigned core = shape.threads_a_core, l3 = core * shape.cores_an_l3;
    unsigned package = l3 * shape.l3s_a_package, count = package * shape.packages;

    fake_write(root, block(0, count).text, SYSFS_CPU "/online");
    fake_write(root, block(0, count).text, SYSFS_CPU "/possible");
    for (unsigned cpu = 0; cpu < count; cpu++) {
        fake_write(root, block(cpu, core).text, SYSFS_CPU "/cpu%u/topology/thread_siblings_list",
                   cpu);
        fake_write(root, block(cpu, package).text, SYSFS_CPU "/cpu%u/topology/core_siblings_list",
                   cpu);
        fake_cache(root, cpu, 0, "1", "Data", "32K", block(cpu, core).text);
        fake_cache(root, cpu, 1, "1", "Instruction", "32K", block(cpu, core).text);
        fake_cache(root, cpu, 2, "2", "Unified", "1024K", block(cpu, core).text);
        fake_cache(root, cpu, 3, "3", "Unified", "16384K", block(cpu, l3).text);
    }
    for (unsigned node = 0; node < shape.packages; node++)
        fake_write(root, block(node * package, package).text,
                   "/sys/devices/system/node/node%u/cpulist", node);
}

void fake_cgroup2(const struct fake_root *root, const char *name) {
    char line[PATH_MAX];

    snprintf(line, sizeof line, "0::%s", name);
    fake_write(root, line, "/proc/self/cgroup");
    fake_write(root, "30 24 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw",
               "/proc/self/mountinfo");
    fake_write(root, "", "/sys/fs/cgroup%s/cgroup.procs", name);
}

struct cachebudget_snapshot *fake_snapshot(const struct fake_root *root, unsigned flags) {
    struct cachebudget_client *client;
    struct cachebudget_snapshot *snapshot;

    if (client_open(&client, &(struct client_options){.flags = flags, .root = root->path}) < 0 ||
        cachebudget_snapshot_take(client, &snapshot) < 0)
        errx(EXIT_FAILURE, "no snapshot of %s", root->path);
    cachebudget_close(client);
    return snapshot;
}

struct cpuset cpus_of(const char *list) {
    struct cpuset cpus;

    if (cpuset_parse_list(list, &cpus) < 0)
        errx(EXIT_FAILURE, "not a CPU list: %s", list);
    return cpus;
}
