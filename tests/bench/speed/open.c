/* The first answer in a fresh process, which times itself. All share one CPU with the daemon. */
#include <err.h>
#include <stdio.h>

#include "tests/bench/speed/bench.h"

#define ROUNDS 500
#define CAPTURE_ROUNDS 100
#define LARGE_MACHINE 256

static double time_fresh(const struct setup *setup, const char *name) {
    char command[PATH_MAX], line[32] = "";

    snprintf(command, sizeof command, "exec '%s/tests/bench/first/%s'", setup->build, name);
    FILE *output = popen(command, "r");
    if (!output || !fgets(line, sizeof line, output) || pclose(output) != 0)
        errx(EXIT_FAILURE, "%s failed", command);
    return strtod(line, NULL);
}

/*
 * A program that runs again at once finds its paths through the kernel, and the daemon, still in
 * the caches. One that takes turns with the peers does not. Both happen, so both are measured.
 */
static const struct {
    const char *name;
    unsigned in_a_row;
} orders[] = {{"repeated", 10}, {"in turns", 1}};

static void take_medians(const struct setup *setup, const char *const *names, double *medians,
                         size_t count, unsigned rounds, unsigned in_a_row) {
    double samples[count][rounds];

    for (unsigned first = 0; first < rounds; first += in_a_row)
        for (size_t i = 0; i < count; i++)
            for (unsigned round = first; round < MIN(first + in_a_row, rounds); round++)
                samples[i][round] = time_fresh(setup, names[i]);
    for (size_t i = 0; i < count; i++)
        medians[i] = percentile(samples[i], rounds, 50);
}

static void on_this_machine(const struct setup *setup) {
    const char *const names[] = {"cachebudget", "cpuinfo", "hwloc"};
    double medians[COUNT_OF(names)];
    struct daemon daemon;
    char measure[128];

    daemon_start(&daemon, setup, NULL);
    AUTO_CLOSE int resident = raw_connect(daemon.socket);
    for (size_t i = 0; i < COUNT_OF(orders); i++) {
        take_medians(setup, names, medians, COUNT_OF(names), ROUNDS, orders[i].in_a_row);
        snprintf(measure, sizeof measure, "open and first `get`, %s", orders[i].name);
        report_faster(measure, medians[0], "cpuinfo", medians[1], 1.5);
        report_faster(measure, medians[0], "hwloc", medians[2], 10);
    }
    daemon_stop(&daemon);
}

static void on_capture(const struct setup *setup, const char *root) {
    const char *const names[] = {"cachebudget", "hwloc"};
    double medians[COUNT_OF(names)];
    struct daemon daemon;
    char measure[128];

    daemon_start(&daemon, setup, root);
    AUTO_CLOSE int resident = raw_connect(daemon.socket);
    setenv("HWLOC_FSROOT", root, true);
    for (size_t i = 0; i < COUNT_OF(orders); i++) {
        take_medians(setup, names, medians, COUNT_OF(names), CAPTURE_ROUNDS, orders[i].in_a_row);
        snprintf(measure, sizeof measure, "open and first `get` on %s, %s", capture_name(root),
                 orders[i].name);
        report_faster(measure, medians[0], "hwloc", medians[1], 100);
    }
    unsetenv("HWLOC_FSROOT");
    daemon_stop(&daemon);
}

void bench_open(const struct setup *setup) {
    bool found = false;

    pin(0);
    on_this_machine(setup);
    for (char **root = setup->captures; *root; root++)
        if (capture_cpus(*root) >= LARGE_MACHINE) {
            on_capture(setup, *root);
            found = true;
        }
    if (!found)
        report_skipped("the same on 256 CPUs", "MACHINES has no such capture");
}
