/* Joins paths without allocating. */
#pragma once

#include <limits.h>
#include <stddef.h>

/*
 * Writes at most `length` bytes of `directory`, then `name`, with a slash between them unless
 * `name` is empty or has its own. `directory` may be `path` itself. -ENAMETOOLONG leaves `path` as
 * it was.
 */
int path_join(char *path, size_t size, const char *directory, size_t length, const char *name);

#define PATH_JOIN(array, directory, name) path_join(array, sizeof(array), directory, PATH_MAX, name)
