#include "service/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

#include "core/basics/text.h"
#include "core/basics/util.h"

#define RATE_LIMIT_NS UINT64_C(10000000000)

static bool to_journal;

void log_init(void) {
    const char *stream = getenv("JOURNAL_STREAM");
    struct stat status;
    char own[48];

    /* A shell in a terminal may have inherited the variable, so it has to name our own stream. */
    if (!stream || fstat(STDERR_FILENO, &status) < 0)
        return;
    snprintf(own, sizeof own, "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    to_journal = strcmp(stream, own) == 0;
}

static void write_entry(int priority, const char *cgroup, const char *message) {
    if (to_journal)
        sd_journal_send("MESSAGE=%s", printable(message).text, "PRIORITY=%d", priority,
                        "SYSLOG_IDENTIFIER=%s", program_invocation_short_name,
                        cgroup ? "CACHEBUDGET_CGROUP=%s" : NULL,
                        printable(cgroup ? cgroup : "").text, NULL);
    else
        fprintf(stderr, "%s: %s%s\n", program_invocation_short_name,
                priority == LOG_WARNING ? "warning: " : "", printable(message).text);
}

void log_entry(int priority, const char *cgroup, const char *format, ...) {
    char message[2048];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    write_entry(priority, cgroup, message);
}

void log_limited(struct rate_limit *limit, const char *cgroup, const char *format, ...) {
    char message[768];
    va_list arguments;

    if (monotonic_ns() < limit->next_ns) {
        limit->skipped++;
        return;
    }
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    if (limit->skipped)
        log_entry(LOG_WARNING, cgroup, "%s (and %u more like it)", message, limit->skipped);
    else
        log_entry(LOG_WARNING, cgroup, "%s", message);
    *limit = (struct rate_limit){.next_ns = monotonic_ns() + RATE_LIMIT_NS};
}
