/* Prints each budget from the daemon, under the keys of `cachebudget watch --json`. */
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "cachebudget.h"

static void print_level(const char *key, const struct cachebudget_level *level) {
    printf("\"%s\": {\"budget\": %" PRIu64 ", \"size\": %" PRIu64 ", \"per_cpu\": %" PRIu64
           ", \"per_core\": %" PRIu64 ", \"total\": %" PRIu64 ", \"reach\": %" PRIu64
           ", \"instances\": %u, \"line\": %u, \"ways\": %u, \"guessed\": %s}, ",
           key, level->budget, level->size, level->per_cpu, level->per_core, level->total,
           level->reach, level->instances, level->line, level->ways,
           level->guessed ? "true" : "false");
}

static void print_budget(const struct cachebudget *budget, const cpu_set_t *cpus) {
    const char *separator = "";

    printf("{\"source\": \"%s\", \"threads\": %u, \"cores\": %u, \"quota\": %g, \"last\": %" PRIu64
           ", ",
           cachebudget_source_name(budget->source), budget->threads, budget->cores,
           budget->quota_us ? (double)budget->quota_us / (double)budget->period_us : 0,
           budget->last);
    print_level("l1d", &budget->l1d);
    print_level("l2", &budget->l2);
    print_level("l3", &budget->l3);
    printf("\"cpus\": [");
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, cpus))
            continue;
        printf("%s%zu", separator, cpu);
        separator = ", ";
    }
    puts("]}");
    fflush(stdout);
}

int main(void) {
    struct cachebudget_client *client;
    struct cachebudget budget;
    cpu_set_t cpus;

    if (cachebudget_open(&client, CACHEBUDGET_IGNORE_AFFINITY) < 0)
        return EXIT_FAILURE;
    do {
        cachebudget_get(client, &budget, sizeof budget);
        if (cachebudget_cpus(client, &cpus, sizeof cpus) < 0)
            return EXIT_FAILURE;
        print_budget(&budget, &cpus);
    } while (cachebudget_wait(client, budget.generation, -1) == 0);
    return EXIT_FAILURE;
}
