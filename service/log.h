/* Structured entries in the journal when it holds standard error, else plain lines there. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <syslog.h>

void log_init(void);

/* `cgroup` may be NULL. The message is made printable, so outside text may go into it as it is. */
__attribute__((format(printf, 3, 4))) void log_entry(int priority, const char *cgroup,
                                                     const char *format, ...);

#define log_error(...) log_entry(LOG_ERR, NULL, __VA_ARGS__)
#define log_warning(...) log_entry(LOG_WARNING, NULL, __VA_ARGS__)
#define log_info(...) log_entry(LOG_INFO, NULL, __VA_ARGS__)

/* For what a client can provoke: one entry in ten seconds. */
struct rate_limit {
    uint64_t next_ns;
    unsigned skipped;
};

__attribute__((format(printf, 3, 4))) void log_limited(struct rate_limit *limit, const char *cgroup,
                                                       const char *format, ...);
