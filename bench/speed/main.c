/* Usage: speed BUILD [CAPTURE...]. $ONLY may name one part. */
#include <err.h>
#include <sched.h>
#include <stdio.h>

#include "bench/speed/bench.h"
#include "core/basics/process.h"
#include "daemon/capacity.h"

static struct cpuset allowed;

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double percentile(double *samples, size_t count, unsigned percent) {
    qsort(samples, count, sizeof *samples, ascending);
    return samples[count * percent / 100];
}

static void set_affinity(const struct cpuset *cpus) {
    struct cpuset mask;

    cpuset_to_mask(cpus, &mask, sizeof mask);
    if (sched_setaffinity(0, sizeof mask, (cpu_set_t *)&mask) < 0)
        err(EXIT_FAILURE, "sched_setaffinity");
}

void pin(unsigned nth) {
    struct cpuset one = {0};
    unsigned cpu = cpuset_next(&allowed, 0);

    for (; nth > 0 && cpu + 1 < cpuset_end(&allowed); nth--)
        cpu = cpuset_next(&allowed, cpu + 1);
    cpuset_add(&one, cpu);
    set_affinity(&one);
}

unsigned capture_cpus(const char *root) {
    CLEANUP(tree_release) struct tree tree = {.root = root};
    struct online online;

    probe_online(&tree, &online);
    return cpuset_count(&online.cpus);
}

const char *capture_name(const char *root) {
    return basename(root);
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(const struct setup *);
    } parts[] = {{"read", bench_read},
                 {"open", bench_open},
                 {"probe", bench_probe},
                 {"wake", bench_wake},
                 {"scale", bench_scale}};
    const char *only = getenv("ONLY");

    if (argc < 2 || process_affinity(&(struct tree){0}, 0, &allowed) < 0)
        errx(EXIT_FAILURE, "usage: speed BUILD [CAPTURE...]");
    raise_descriptor_limit();
    setlinebuf(stdout);
    report_header();
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        set_affinity(&allowed);
        if (!only || !*only || strcmp(only, parts[i].name) == 0)
            parts[i].run(&(struct setup){argv[1], argv + 2});
    }

    char path[PATH_MAX];
    struct stat library;
    snprintf(path, sizeof path, "%s/tests/bench/stripped.so", argv[1]);
    if (stat(path, &library) < 0)
        err(EXIT_FAILURE, "%s", path);
    report_under("stripped `libcachebudget.so`", (double)library.st_size / KIB, " KiB", 64);
    return EXIT_SUCCESS;
}
