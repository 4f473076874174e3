/*
 * The file tree that holds /sys and /proc: the real one, or a copy under another root. Every read
 * of either goes through here, so none can block or run on without end.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

#include "core/basics/cpuset.h"

#define TREE_VALUE_MAX ((size_t)64 << 10)
#define TREE_TABLE_MAX ((size_t)16 << 20)
#define TREE_HEAD_SIZE ((size_t)4 << 10)

enum tree_extent {
    TREE_VALUE, /* a file that the kernel hands over at once, up to TREE_VALUE_MAX */
    TREE_TABLE, /* one that comes in pieces, up to TREE_TABLE_MAX */
    TREE_HEAD,  /* only the first TREE_HEAD_SIZE bytes */
};

/* Told of each file that is read, and with a NULL text of each directory that is found. */
typedef void tree_observer(void *context, const char *path, const char *text);

/* Zeroed, it is the real tree. */
struct tree {
    const char *root;
    tree_observer *observer;
    void *observer_context;

    char *text; /* the last file read; the next read overwrites it */
    size_t capacity;

    bool ran_out;       /* a read lacked descriptors or memory, so its absence proves nothing */
    int refusal;        /* of the first input past a limit: -EFBIG, or -ERANGE for a CPU number */
    char *refused_path; /* NULL if memory was short */
};

/* An open directory: reading under it saves the kernel most of each path lookup. */
struct folder {
    struct tree *tree;
    int fd;
    char path[64];
};

void tree_release(struct tree *tree);
void tree_forget_faults(struct tree *tree);

/* Notes that `path` is past a limit, if `error` says so. Returns `error`. */
int tree_check_limit(struct tree *tree, const char *path, int error);

/* Paths are absolute, as if the tree were the real one. This gives the one to hand the kernel. */
int tree_real_path(const struct tree *tree, const char *path, char *real, size_t size);

int tree_open(struct tree *tree, const char *path, int flags);
int tree_read(struct tree *tree, const char *path, enum tree_extent extent);
int tree_read_cpus(struct tree *tree, const char *path, struct cpuset *cpus);
int tree_stat_directory(struct tree *tree, const char *path, struct stat *status);

/* A NULL directory has no files. */
int tree_read_in(struct tree *tree, const char *directory, const char *name,
                 enum tree_extent extent);

/* A folder that failed to open can still be used: everything in it is missing. */
int folder_open(struct tree *tree, const char *path, struct folder *folder);
int folder_open_in(const struct folder *parent, const char *name, struct folder *folder);
void folder_close(struct folder *folder);

bool folder_has_directory(const struct folder *folder, const char *name);

/* These take the file as `directory/name`; `directory` may be empty. */
int folder_read(const struct folder *folder, const char *directory, const char *name);
int folder_read_number(const struct folder *folder, const char *directory, const char *name,
                       uint64_t *value);

/* Reads the list, else the map. Either name may be NULL. A set with no CPU is -ENODATA. */
int folder_read_cpus(const struct folder *folder, const char *directory, const char *list,
                     const char *map, struct cpuset *cpus);

/* Collects the N of every entry named `prefixN`. */
void folder_list(const struct folder *folder, const char *prefix, struct cpuset *numbers);

/* Offers each name in an open directory until one is wanted. A negative `fd` has none. */
typedef bool entry_test(void *context, const char *name);
bool directory_find(int fd, entry_test *is_wanted, void *context);
