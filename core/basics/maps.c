#include "core/basics/maps.h"

#include "core/basics/util.h"

#define DELETED " (deleted)"

bool mapping_next(const char **text, struct mapping *mapping) {
    while (**text) {
        const char *line = *text, *end = strchrnul(line, '\n');
        const char *path = memchr(line, '/', (size_t)(end - line));
        char *rest;

        *text = end + (*end == '\n');
        if (!path)
            continue;
        mapping->start = strtoull(line, &rest, 16);
        if (*rest != '-')
            continue;
        mapping->end = strtoull(rest + 1, &rest, 16);
        mapping->is_writable = starts_with(rest, " rw");
        if (end - path > (long)strlen(DELETED) && starts_with(end - strlen(DELETED), DELETED))
            end -= strlen(DELETED);

        size_t length = MIN((size_t)(end - path), sizeof mapping->path - 1);
        *(char *)mempcpy(mapping->path, end - length, length) = '\0';
        const char *slash = strrchr(mapping->path, '/');
        mapping->name = slash ? slash + 1 : mapping->path;
        return true;
    }
    return false;
}
