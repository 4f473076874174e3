/*
 * `simulation [SEEDS [TEXT]]` runs each scenario whose name has the text with that many seeds, and
 * prints a Markdown table. It fails on a wrong share, or on one that does not hold still in time.
 */
#include <err.h>
#include <stdio.h>

#include "core/basics/util.h"
#include "tests/load/scenarios.h"
#include "tests/support/random.h"

#define SETTLING_MS 1000

struct summary {
    unsigned phases, failures, slowest_ms, late_changes;
    double settle_ms, waiting, idle;
};

static void add_trial(struct summary *summary, const struct scenario *scenario, unsigned seed) {
    AUTO_FREE struct trial *trial = calloc(1, sizeof *trial);
    if (!trial)
        err(EXIT_FAILURE, "calloc");

    trial->world.seed = seed;
    trial->world.visibility = scenario->visibility;
    trial->world.settling_ms = scenario->settling_ms ? scenario->settling_ms : SETTLING_MS;
    trial->world.scheduler.is_nohz_full = scenario->is_nohz_full;
    /* The kernel's timers tend to fire together, but need not. */
    trial->world.scheduler.stagger_ms =
        seed % 2 ? 0 : random_in(&(uint64_t){seed}, 1, REMOTE_TICK_MS);
    scenario->run(trial);
    world_release(&trial->world);
    if (trial->wrong_shares) {
        warnx("%s, seed %u: %s", scenario->name, seed, trial->complaint);
        summary->failures++;
    }
    for (unsigned phase = 0; phase < trial->phases; phase++) {
        const struct outcome *outcome = &trial->outcomes[phase];
        if (outcome->late_changes > scenario->late_changes) {
            warnx("%s, seed %u: on %u CPUs, phase %u settled in %u ms, then changed %u times",
                  scenario->name, seed, trial->world.scheduler.cpus, phase + 1, outcome->settle_ms,
                  outcome->late_changes);
            summary->failures++;
        }
        summary->phases++;
        summary->slowest_ms = MAX(summary->slowest_ms, outcome->settle_ms);
        summary->late_changes = MAX(summary->late_changes, outcome->late_changes);
        summary->settle_ms += outcome->settle_ms;
        summary->waiting += outcome->waiting;
        summary->idle += outcome->idle;
    }
}

int main(int argc, char **argv) {
    unsigned seeds = argc > 1 ? (unsigned)strtoul(argv[1], NULL, 10) : 10, failures = 0;

    if (!seeds)
        errx(2, "usage: simulation [SEEDS [TEXT]]");
    puts("| scenario | settles in, mean | at worst | later changes | threads waiting | left idle "
         "| misses |\n| --- | ---: | ---: | ---: | ---: | ---: | ---: |");
    for (const struct scenario *scenario = SCENARIOS; scenario->name; scenario++) {
        struct summary sum = {0};
        if (argc > 2 && !strstr(scenario->name, argv[2]))
            continue;
        for (unsigned seed = 1; seed <= seeds; seed++)
            add_trial(&sum, scenario, seed);
        printf("| %s | %.2f s | %.2f s | %u | %.1f%% | %.1f%% | %u of %u |\n", scenario->name,
               sum.settle_ms / 1e3 / sum.phases, sum.slowest_ms / 1e3, sum.late_changes,
               100 * sum.waiting / sum.phases, 100 * sum.idle / sum.phases, sum.failures,
               sum.phases);
        fflush(stdout);
        failures += sum.failures;
    }
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
