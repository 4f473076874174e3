#include "preload/patterns.h"

#include <fnmatch.h>
#include <limits.h>

#include "core/basics/util.h"

static bool is_end(char letter) {
    return !letter || letter == ',' || letter == ' ';
}

static bool matches_one(const char *start, const char *end, const char *name, const char *path) {
    char pattern[NAME_MAX + 1];

    if (end == start || end - start >= (long)sizeof pattern)
        return false;
    *(char *)mempcpy(pattern, start, (size_t)(end - start)) = '\0';
    return fnmatch(pattern, strchr(pattern, '/') ? path : name, 0) == 0;
}

/* Every loaded file meets every row, and nearly all differ from it before the first wildcard. */
static bool matches(const char *patterns, const char *name, const char *path) {
    for (const char *start = patterns, *end; start && *start; start = end + (*end != '\0')) {
        const char *rest = name;

        for (end = start; !is_end(*end) && *end == *rest; end++)
            rest++;
        bool may_match = is_end(*end) || *end == '*' || *end == '?' || *end == '[' || *end == '\\';
        for (; !is_end(*end); end++)
            may_match |= *end == '/';
        if (may_match && matches_one(start, end, name, path))
            return true;
    }
    return false;
}

bool text_matches(const char *patterns, const char *text) {
    return matches(patterns, text, text);
}

bool object_matches(const char *patterns, const struct object *object) {
    return matches(patterns, object->name, object->path);
}
