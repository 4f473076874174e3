#include "kubernetes/plugin/files.h"

#include <fcntl.h>
#include <fts.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "core/basics/path.h"
#include "core/basics/util.h"

/* Running programs have the old file mapped, so a new one takes its place. */
struct draft {
    char path[PATH_MAX];
};

static int draft_start(struct draft *draft, const char *path) {
    if (snprintf(draft->path, sizeof draft->path, "%s.new", path) >= PATH_MAX)
        return -ENAMETOOLONG;
    unlink(draft->path);
    return 0;
}

static int draft_open(struct draft *draft, const char *path, mode_t mode) {
    int r = draft_start(draft, path);
    int fd = r < 0 ? r : open(draft->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);

    return fd == -1 ? -errno : fd;
}

/* A policy that refuses the label, such as Bottlerocket's, shares files by rules of its own. */
static void set_label(const char *path, const char *label) {
    if (label)
        lsetxattr(path, "security.selinux", label, strlen(label) + 1, 0);
}

static int draft_finish(const struct draft *draft, const char *path, const char *label) {
    set_label(draft->path, label);
    return rename(draft->path, path) < 0 ? -errno : 0;
}

static int make_directory(const char *path, const char *label) {
    int r = files_make_own_directory(path);

    if (r == 0)
        set_label(path, label);
    return r;
}

static int copy_file(const char *path, const char *source, const char *label) {
    struct draft draft;
    AUTO_CLOSE int in = open(source, O_RDONLY | O_CLOEXEC);
    AUTO_CLOSE int out = in < 0 ? -errno : draft_open(&draft, path, 0755);
    ssize_t count;

    if (out < 0)
        return out;
    while ((count = sendfile(out, in, NULL, GIB)) > 0)
        continue;
    return count < 0 || fsync(out) < 0 ? -errno : draft_finish(&draft, path, label);
}

static int copy_link(const char *path, const char *source, const char *label) {
    char target[PATH_MAX] = "";
    struct draft draft;

    int r = draft_start(&draft, path);
    if (r == 0 &&
        (readlink(source, target, sizeof target - 1) < 0 || symlink(target, draft.path) < 0))
        r = -errno;
    return r < 0 ? r : draft_finish(&draft, path, label);
}

int files_copy_program(const char *path, const char *source) {
    return copy_file(path, source, NULL);
}

int files_write(const char *path, const void *bytes, size_t size) {
    struct draft draft;
    AUTO_CLOSE int out = draft_open(&draft, path, 0644);

    if (out < 0)
        return out;
    errno = ENOSPC; /* for a short write */
    return write(out, bytes, size) != (ssize_t)size || fsync(out) < 0
               ? -errno
               : draft_finish(&draft, path, NULL);
}

int files_make_own_directory(const char *path) {
    struct stat status;

    if ((mkdir(path, 0755) < 0 && errno != EEXIST) || lstat(path, &status) < 0)
        return -errno;
    return S_ISDIR(status.st_mode) && status.st_uid == geteuid() ? 0 : -EEXIST;
}

static FTS *walk_tree(const char *top) {
    return fts_open((char *[]){(char *)top, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL);
}

int files_copy_tree(const char *directory, const char *source, const char *label) {
    FTS *walk = walk_tree(source);
    int r = walk ? 0 : -errno;

    for (const FTSENT *entry; r == 0 && (entry = fts_read(walk));) {
        /* The slash lets the directory itself be a link. */
        const char *name = entry->fts_level ? entry->fts_path + strlen(source) : "/";
        char to[PATH_MAX];
        if (PATH_JOIN(to, directory, name) < 0)
            r = -ENAMETOOLONG;
        else if (entry->fts_info == FTS_D)
            r = make_directory(to, label);
        else if (entry->fts_errno)
            r = -entry->fts_errno;
        else if (entry->fts_info != FTS_DP)
            r = (entry->fts_info == FTS_F ? copy_file : copy_link)(to, entry->fts_path, label);
    }
    if (walk)
        fts_close(walk);
    return r;
}

void files_remove_tree(const char *directory) {
    FTS *walk = walk_tree(directory);

    for (const FTSENT *entry; walk && (entry = fts_read(walk));)
        if (entry->fts_info != FTS_D)
            remove(entry->fts_path);
    if (walk)
        fts_close(walk);
}
