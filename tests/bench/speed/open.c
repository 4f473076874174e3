/* The first answer in a fresh process, which times itself. All share one CPU with the daemon. */
#include <err.h>
#include <stdio.h>

#include "tests/bench/speed/bench.h"

#define ROUNDS 201
#define CAPTURE_ROUNDS 51
#define LARGE_MACHINE 256

static double time_fresh(const struct setup *setup, const char *name) {
    char command[PATH_MAX], line[32] = "";

    snprintf(command, sizeof command, "exec '%s/tests/bench/first/%s'", setup->build, name);
    FILE *output = popen(command, "r");
    if (!output || !fgets(line, sizeof line, output) || pclose(output) != 0)
        errx(EXIT_FAILURE, "%s failed", command);
    return strtod(line, NULL);
}

static void take_medians(const struct setup *setup, const char *const *names, double *medians,
                         size_t count, unsigned rounds) {
    double samples[count][rounds];

    for (unsigned round = 0; round < rounds; round++)
        for (size_t i = 0; i < count; i++)
            samples[i][round] = time_fresh(setup, names[i]);
    for (size_t i = 0; i < count; i++)
        medians[i] = percentile(samples[i], rounds, 50);
}

static void on_this_machine(const struct setup *setup) {
    const char *const names[] = {"cachebudget", "cpuinfo", "hwloc"};
    double medians[COUNT_OF(names)];
    struct daemon daemon;

    daemon_start(&daemon, setup, NULL);
    AUTO_CLOSE int resident = raw_connect(daemon.socket);
    take_medians(setup, names, medians, COUNT_OF(names), ROUNDS);
    daemon_stop(&daemon);

    report_faster("open and first `get`", medians[0], "cpuinfo", medians[1], 1.5);
    report_faster("open and first `get`", medians[0], "hwloc", medians[2], 10);
}

static void on_capture(const struct setup *setup, const char *root) {
    const char *const names[] = {"cachebudget", "hwloc"};
    double medians[COUNT_OF(names)];
    struct daemon daemon;
    char measure[128];

    daemon_start(&daemon, setup, root);
    AUTO_CLOSE int resident = raw_connect(daemon.socket);
    setenv("HWLOC_FSROOT", root, true);
    take_medians(setup, names, medians, COUNT_OF(names), CAPTURE_ROUNDS);
    unsetenv("HWLOC_FSROOT");
    daemon_stop(&daemon);

    snprintf(measure, sizeof measure, "the same with the daemon on %s", capture_name(root));
    report_faster(measure, medians[0], "hwloc", medians[1], 100);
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
