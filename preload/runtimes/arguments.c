#include <fcntl.h>

#include "core/basics/tree.h"
#include "core/basics/util.h"
#include "preload/patterns.h"
#include "preload/runtimes/count.h"
#include "preload/sandbox.h"

/* A class path may take megabytes, so only the start of each argument is kept. */
bool has_argument(const char *patterns) {
    if (sandbox_is_closed())
        return false;

    DEFER_CANCEL;
    AUTO_CLOSE int fd = tree_open(&(struct tree){0}, "/proc/self/cmdline", 0);
    char chunk[1024], argument[128];
    size_t length = 0;

    for (ssize_t got; fd >= 0 && (got = read(fd, chunk, sizeof chunk)) > 0;)
        for (ssize_t i = 0; i < got; i++) {
            argument[length] = chunk[i];
            if (!chunk[i] && text_matches(patterns, argument))
                return true;
            length = chunk[i] ? MIN(length + 1, sizeof argument - 1) : 0;
        }
    return false;
}
