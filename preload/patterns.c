#include "preload/patterns.h"

#include <fnmatch.h>
#include <limits.h>

#include "core/basics/util.h"

/* Every loaded file meets every row, and nearly all differ before the first wildcard. */
static bool may_match(const char *pattern, const char *text) {
    while (*text && *pattern == *text)
        pattern++, text++;
    return strchr("*?[\\, ", *pattern);
}

static bool matches(const char *patterns, const char *name, const char *path) {
    char pattern[NAME_MAX + 1];

    for (const char *list = patterns; list && *list;) {
        size_t length = strcspn(list, ", ");
        const char *text = memchr(list, '/', length) ? path : name;

        if (length > 0 && length < sizeof pattern && may_match(list, text)) {
            *(char *)mempcpy(pattern, list, length) = '\0';
            if (fnmatch(pattern, text, 0) == 0)
                return true;
        }
        list += length + (list[length] != '\0');
    }
    return false;
}

bool text_matches(const char *patterns, const char *text) {
    return matches(patterns, text, text);
}

bool object_matches(const char *patterns, const struct object *object) {
    return matches(patterns, object->name, object->path);
}
