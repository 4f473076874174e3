#include <stdarg.h>
#include <stdio.h>

#include "core/basics/util.h"
#include "preload/preload.h"
#include "preload/sandbox.h"

/* A sandbox may allow no call but the write. */
static pid_t own_pid(void) {
    static pid_t last;

    if (!sandbox_is_closed())
        __atomic_store_n(&last, getpid(), __ATOMIC_RELAXED);
    return __atomic_load_n(&last, __ATOMIC_RELAXED);
}

void log_line(const char *format, ...) {
    KEEP_ERRNO;
    char message[400], line[448];
    va_list arguments;

    if (!log_is_on())
        return;
    DEFER_CANCEL;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    /* printable() may allocate through libc. */
    for (char *c = message; *c; c++)
        if (*c < ' ' || *c > '~')
            *c = '?';

    /* One write, so that the lines of several processes do not mix. */
    snprintf(line, sizeof line, "cachebudget[%d]: %s\n", own_pid(), message);
    (void)!write(STDERR_FILENO, line, strlen(line));
}
