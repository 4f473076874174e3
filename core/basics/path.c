#include "core/basics/path.h"

#include "core/basics/util.h"

int path_join(char *path, size_t size, const char *directory, size_t length, const char *name) {
    size_t used = strnlen(directory, length), slashes = *name && *name != '/';

    if (used + slashes + strlen(name) >= size)
        return -ENAMETOOLONG;
    memmove(path, directory, used);
    path[used] = '/';
    stpcpy(path + used + slashes, name);
    return 0;
}
