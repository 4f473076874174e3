/*
 * Runs a command as if the machine had more CPUs, while it runs on those that there are. A
 * container with a small quota on a large host is in the same position: it counts many and gets
 * few.
 *
 * What stays real: sched_getcpu(), CPUID, /proc/stat, /proc/PID/status and any quota. So the
 * cpuinfo library, which on x86 takes a core's threads from CPUID, does not see --smt. A thread
 * that sets its affinity is told that it worked, and reads back the same mask as before.
 */
#include <err.h>
#include <getopt.h>

#include "core/basics/number.h"
#include "core/basics/util.h"
#include "host.h"

#define EXIT_CANNOT_EXECUTE 126
#define EXIT_NOT_FOUND 127

static _Noreturn void usage(void) {
    errx(EXIT_TOOL_FAILED,
         "usage: large-host [--smt] [--cpus LIST] N COMMAND...\n"
         "  --smt        two threads a core, with adjacent numbers\n"
         "  --cpus LIST  the affinity, such as 4-7; otherwise all N CPUs\n"
         "The exit status is %d where the kernel does not allow this.",
         EXIT_UNSUPPORTED);
}

static unsigned parse_count(const char *text, unsigned threads_per_core) {
    uint64_t count;

    if (number_parse(text, &count) < 0 || count < 1 || count > CACHEBUDGET_MAX_CPUS)
        errx(EXIT_TOOL_FAILED, "%s is not a number from 1 to %d", text, CACHEBUDGET_MAX_CPUS);
    if (count % threads_per_core)
        errx(EXIT_TOOL_FAILED, "--smt needs an even number of CPUs");
    return (unsigned)count;
}

static void parse_affinity(const char *list, struct host *host) {
    if (!list) {
        for (unsigned cpu = 0; cpu < host->cpus; cpu++)
            cpuset_add(&host->affinity, cpu);
    } else if (cpuset_parse_list(list, &host->affinity) < 0 || cpuset_is_empty(&host->affinity) ||
               cpuset_end(&host->affinity) > host->cpus) {
        errx(EXIT_TOOL_FAILED, "--cpus %s is not a list of CPUs below %u", list, host->cpus);
    }
}

/* Returns the command. Options may stand before N or after it. */
static char **parse_arguments(int argc, char **argv, struct host *host) {
    static const struct option options[] = {
        {"smt", no_argument, NULL, 's'}, {"cpus", required_argument, NULL, 'c'}, {0}};
    const char *count = NULL, *affinity = NULL;

    for (;;) {
        int option = getopt_long(argc, argv, "+", options, NULL);

        if (option == 's')
            host->threads_per_core = 2;
        else if (option == 'c')
            affinity = optarg;
        else if (option != -1 || optind == argc)
            usage();
        else if (!count)
            count = argv[optind++];
        else
            break;
    }
    host->cpus = parse_count(count, host->threads_per_core);
    parse_affinity(affinity, host);
    return argv + optind;
}

int main(int argc, char **argv) {
    struct host host = {.threads_per_core = 1};
    char **command = parse_arguments(argc, argv, &host);

    enter_private_mounts();
    cover_sysfs(&host);
    cover_cpuinfo(&host);
    cover_cpusets(&host);
    answer_affinity_calls(&host);
    execvp(command[0], command);
    err(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE, "%s", command[0]);
}
