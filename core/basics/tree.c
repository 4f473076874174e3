#include "core/basics/tree.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

#include "core/basics/number.h"
#include "core/basics/path.h"
#include "core/basics/util.h"

/* Without O_NONBLOCK, a FIFO in place of a file would hang the open. */
#define OPEN_FLAGS (O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK)
#define FOLDER_PATH_MAX 192

void tree_forget_faults(struct tree *tree) {
    free(TAKE(tree->refused_path));
    tree->refusal = 0;
    tree->ran_out = false;
}

void tree_release(struct tree *tree) {
    tree_forget_faults(tree);
    free(TAKE(tree->text));
    tree->capacity = 0;
}

int tree_check_limit(struct tree *tree, const char *path, int error) {
    if ((error == -EFBIG || error == -ERANGE) && !tree->refusal) {
        tree->refusal = error;
        tree->refused_path = strdup(path);
    }
    return error;
}

static int note_failure(struct tree *tree, int error) {
    tree->ran_out |= error == EMFILE || error == ENFILE || error == ENOMEM;
    return -error;
}

static void observe(const struct tree *tree, const char *path, const char *text) {
    if (tree->observer)
        tree->observer(tree->observer_context, path, text);
}

int tree_real_path(const struct tree *tree, const char *path, char *real, size_t size) {
    return path_join(real, size, tree->root ? tree->root : "", size, path);
}

static int open_at(struct tree *tree, int directory, const char *path, int flags) {
    int fd = openat(directory, path, OPEN_FLAGS | flags);
    return fd < 0 ? note_failure(tree, errno) : fd;
}

int tree_open(struct tree *tree, const char *path, int flags) {
    char real[PATH_MAX];
    int r = tree_real_path(tree, path, real, sizeof real);
    return r < 0 ? r : open_at(tree, AT_FDCWD, real, flags);
}

static int grow_text(struct tree *tree) {
    size_t capacity = tree->capacity ? tree->capacity * 2 : TREE_HEAD_SIZE;
    char *text = realloc(tree->text, capacity + 1);

    if (!text)
        return note_failure(tree, ENOMEM);
    tree->text = text;
    tree->capacity = capacity;
    return 0;
}

static int read_text(struct tree *tree, int fd, enum tree_extent extent) {
    size_t limit = extent == TREE_TABLE ? TREE_TABLE_MAX : TREE_VALUE_MAX, used = 0;

    for (bool more = true; more;) {
        if (used == tree->capacity && grow_text(tree) < 0)
            return -ENOMEM;
        size_t room = (extent == TREE_HEAD ? TREE_HEAD_SIZE : tree->capacity) - used;
        ssize_t got = read(fd, tree->text + used, room);
        if (got < 0 && errno == EINTR)
            continue;
        if (got < 0)
            return note_failure(tree, errno);
        used += (size_t)got;
        if (used > limit)
            return -EFBIG;

        /* A value comes in whole pages, so a short read is its end: that saves a system call. */
        if (extent == TREE_VALUE)
            more = (size_t)got >= MIN(room, TREE_HEAD_SIZE / 2);
        else
            more = got > 0 && (extent == TREE_TABLE || used < TREE_HEAD_SIZE);
    }
    tree->text[used] = '\0';
    return 0;
}

static int read_and_close(struct tree *tree, int fd, const char *path, enum tree_extent extent) {
    if (fd < 0)
        return fd;
    int r = read_text(tree, fd, extent);
    close(fd);
    if (r == 0)
        observe(tree, path, tree->text);
    return tree_check_limit(tree, path, r);
}

int tree_read(struct tree *tree, const char *path, enum tree_extent extent) {
    return read_and_close(tree, tree_open(tree, path, 0), path, extent);
}

int tree_read_in(struct tree *tree, const char *directory, const char *name,
                 enum tree_extent extent) {
    char path[PATH_MAX];
    int r = directory ? PATH_JOIN(path, directory, name) : -ENOENT;
    return r < 0 ? r : tree_read(tree, path, extent);
}

int tree_read_cpus(struct tree *tree, const char *path, struct cpuset *cpus) {
    int r = tree_read(tree, path, TREE_VALUE);
    if (r < 0)
        return r;
    if (!*skip_space(tree->text))
        return -ENODATA;
    return tree_check_limit(tree, path, cpuset_parse_list(tree->text, cpus));
}

int tree_stat_directory(struct tree *tree, const char *path, struct stat *status) {
    char real[PATH_MAX];
    int r = tree_real_path(tree, path, real, sizeof real);

    if (r < 0)
        return r;
    if (stat(real, status) < 0)
        return note_failure(tree, errno);
    if (!S_ISDIR(status->st_mode))
        return -ENOTDIR;
    observe(tree, path, NULL);
    return 0;
}

static int finish_opening(struct folder *folder, int fd) {
    folder->fd = fd;
    if (fd < 0)
        return fd;
    observe(folder->tree, folder->path, NULL);
    return 0;
}

int folder_open(struct tree *tree, const char *path, struct folder *folder) {
    *folder = (struct folder){.tree = tree};
    int r = PATH_JOIN(folder->path, path, "");
    return finish_opening(folder, r < 0 ? r : tree_open(tree, path, O_DIRECTORY));
}

int folder_open_in(const struct folder *parent, const char *name, struct folder *folder) {
    *folder = (struct folder){.tree = parent->tree};
    int r = parent->fd;
    if (r >= 0)
        r = PATH_JOIN(folder->path, parent->path, name);
    return finish_opening(folder, r < 0 ? r : open_at(parent->tree, parent->fd, name, O_DIRECTORY));
}

void folder_close(struct folder *folder) {
    close_pointee(&folder->fd);
}

bool folder_has_directory(const struct folder *folder, const char *name) {
    char path[FOLDER_PATH_MAX];
    struct stat status;

    if (fstatat(folder->fd, name, &status, 0) < 0 || !S_ISDIR(status.st_mode) ||
        PATH_JOIN(path, folder->path, name) < 0)
        return false;
    observe(folder->tree, path, NULL);
    return true;
}

/* Leaves the file's whole path in `path`. */
static int read_in(const struct folder *folder, const char *directory, const char *name,
                   char path[FOLDER_PATH_MAX]) {
    if (folder->fd < 0)
        return -ENOENT;

    if (path_join(path, FOLDER_PATH_MAX, folder->path, PATH_MAX, directory) < 0 ||
        path_join(path, FOLDER_PATH_MAX, path, PATH_MAX, name) < 0)
        return -ENAMETOOLONG;
    const char *relative = path + strlen(folder->path) + 1;
    return read_and_close(folder->tree, open_at(folder->tree, folder->fd, relative, 0), path,
                          TREE_VALUE);
}

int folder_read(const struct folder *folder, const char *directory, const char *name) {
    char path[FOLDER_PATH_MAX];
    return read_in(folder, directory, name, path);
}

int folder_read_number(const struct folder *folder, const char *directory, const char *name,
                       uint64_t *value) {
    int r = folder_read(folder, directory, name);
    return r < 0 ? r : number_parse(folder->tree->text, value);
}

static int read_set(const struct folder *folder, const char *directory, const char *name,
                    int parse(const char *, struct cpuset *), struct cpuset *cpus) {
    char path[FOLDER_PATH_MAX];
    int r = name ? read_in(folder, directory, name, path) : -ENOENT;

    if (r == 0)
        r = tree_check_limit(folder->tree, path, parse(folder->tree->text, cpus));
    return r == 0 && cpuset_is_empty(cpus) ? -ENODATA : r;
}

int folder_read_cpus(const struct folder *folder, const char *directory, const char *list,
                     const char *map, struct cpuset *cpus) {
    int r = read_set(folder, directory, list, cpuset_parse_list, cpus);
    return r < 0 && map ? read_set(folder, directory, map, cpuset_parse_map, cpus) : r;
}

struct listing {
    const struct folder *folder;
    const char *prefix;
    struct cpuset *numbers;
};

static bool list_entry(void *context, const char *name) {
    const struct listing *listing = context;
    const struct folder *folder = listing->folder;
    char path[FOLDER_PATH_MAX];
    uint64_t number;

    if (!starts_with(name, listing->prefix) ||
        number_parse(name + strlen(listing->prefix), &number) < 0 ||
        PATH_JOIN(path, folder->path, name) < 0)
        return false;
    if (number >= CACHEBUDGET_MAX_CPUS) {
        tree_check_limit(folder->tree, path, -ERANGE);
        return false;
    }
    cpuset_add(listing->numbers, (unsigned)number);
    observe(folder->tree, path, NULL);
    return false;
}

bool directory_find(int fd, entry_test *is_wanted, void *context) {
    /* The kernel's record. readdir() would add three system calls and 32 KiB to each directory. */
    struct __attribute__((may_alias)) entry {
        uint64_t inode, offset;
        uint16_t length;
        uint8_t type;
        char name[];
    };
    _Alignas(uint64_t) char buffer[2048];
    long got;

    while (fd >= 0 && (got = syscall(SYS_getdents64, fd, buffer, sizeof buffer)) > 0)
        for (long at = 0; at < got;) {
            const struct entry *entry = (const void *)(buffer + at);
            if (strcmp(entry->name, ".") != 0 && strcmp(entry->name, "..") != 0 &&
                is_wanted(context, entry->name))
                return true;
            at += entry->length;
        }
    return false;
}

void folder_list(const struct folder *folder, const char *prefix, struct cpuset *numbers) {
    *numbers = (struct cpuset){0};
    directory_find(folder->fd, list_entry, &(struct listing){folder, prefix, numbers});
}
