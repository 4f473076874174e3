/* /proc/cpuinfo: the first real CPU's entry, once for each pretended CPU. */
#include <err.h>
#include <stdio.h>
#include <sys/stat.h>

#include "core/basics/util.h"
#include "files.h"
#include "host.h"
#include "mounts.h"

#define REPLACEMENT CPU_DIRECTORY "/.cpuinfo"

/* Of these fields, arm64 has only the first. */
static void write_line(FILE *file, const char *line, int length, const struct host *host,
                       unsigned cpu) {
    const struct {
        const char *name;
        unsigned value;
    } fields[] = {
        {"processor\t", cpu},
        {"apicid\t", cpu},
        {"initial apicid\t", cpu},
        {"physical id\t", 0},
        {"core id\t", cpu / host->threads_per_core},
        {"siblings\t", host->cpus},
        {"cpu cores\t", host->cpus / host->threads_per_core},
    };

    for (size_t field = 0; field < COUNT_OF(fields); field++) {
        if (starts_with(line, fields[field].name)) {
            fprintf(file, "%.*s: %u\n", (int)strcspn(line, ":"), line, fields[field].value);
            return;
        }
    }
    fprintf(file, "%.*s\n", length, line);
}

static void write_entry(FILE *file, const char *real, const struct host *host, unsigned cpu) {
    for (const char *line = real; *line && *line != '\n';) {
        const char *end = strchrnul(line, '\n');

        write_line(file, line, (int)(end - line), host, cpu);
        line = *end ? end + 1 : end;
    }
    fputc('\n', file);
}

void cover_cpuinfo(const struct host *host) {
    AUTO_FREE char *real = read_text("/proc", "cpuinfo");

    if (!real)
        err(EXIT_UNSUPPORTED, "cannot read /proc/cpuinfo");
    FILE *file = fopen(REPLACEMENT, "we");
    if (!file)
        err(EXIT_TOOL_FAILED, "cannot write " REPLACEMENT);
    for (unsigned cpu = 0; cpu < host->cpus; cpu++)
        write_entry(file, real, host, cpu);
    if (fclose(file) != 0 || chmod(REPLACEMENT, 0444) < 0)
        err(EXIT_TOOL_FAILED, "cannot write " REPLACEMENT);
    cover_with_file("/proc/cpuinfo", REPLACEMENT);
}
