#include "kubernetes/plugin/directory.h"

#include <fcntl.h>
#include <fts.h>
#include <limits.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "core/basics/path.h"
#include "core/basics/util.h"
#include "service/log.h"
#include "service/unix_socket.h"

#define SOCKET_FILE "socket"

static int copy_file(const char *from, const char *to) {
    AUTO_CLOSE int in = open(from, O_RDONLY | O_CLOEXEC);
    AUTO_CLOSE int out = in < 0 ? -1 : open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0755);
    ssize_t count = -1;

    while (out >= 0 && (count = sendfile(out, in, NULL, GIB)) > 0)
        continue;
    return count < 0 ? -errno : 0;
}

static int copy_link(const char *from, const char *to) {
    char target[PATH_MAX] = "";

    return readlink(from, target, sizeof target - 1) < 0 || symlink(target, to) < 0 ? -errno : 0;
}

/* In one step, and as a new file: running programs have the old one mapped. */
static int replace(const FTSENT *entry, const char *to) {
    AUTO_FREE char *temporary = NULL;

    if (asprintf(&temporary, "%s.new", to) < 0)
        return -ENOMEM;
    unlink(temporary);
    int r = (entry->fts_info == FTS_F ? copy_file : copy_link)(entry->fts_path, temporary);
    return r == 0 && rename(temporary, to) < 0 ? -errno : r;
}

/* One that the daemon's user made could be changed by that user. */
static int make_own_directory(const char *path) {
    struct stat status;

    if ((mkdir(path, 0755) < 0 && errno != EEXIST) || lstat(path, &status) < 0)
        return -errno;
    return S_ISDIR(status.st_mode) && status.st_uid == geteuid() ? 0 : -EEXIST;
}

static int copy_tree(const char *directory, const char *source) {
    FTS *walk = fts_open((char *[]){(char *)source, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    int r = walk ? 0 : -errno;

    for (const FTSENT *entry; r == 0 && (entry = fts_read(walk));) {
        /* The slash lets the directory itself be a link. */
        const char *name = entry->fts_level ? entry->fts_path + strlen(source) : "/";
        char to[PATH_MAX];
        if (PATH_JOIN(to, directory, name) < 0)
            r = -ENAMETOOLONG;
        else if (entry->fts_info == FTS_D)
            r = make_own_directory(to);
        else if (entry->fts_errno)
            r = -entry->fts_errno;
        else if (entry->fts_info != FTS_DP)
            r = replace(entry, to);
    }
    if (walk)
        fts_close(walk);
    return r;
}

int directory_install(const char *directory, const char *source) {
    umask(022);
    int r = copy_tree(directory, source);

    /* The daemon's group may add the socket, and the sticky bit keeps it from touching the rest. */
    if (r == 0 && chmod(directory, 01775) < 0)
        r = -errno;
    if (r < 0) {
        log_error("cannot copy %s to %s: %s", source, directory, strerror(-r));
        return r;
    }
    /* For that reason the daemon could not remove a dead socket of another user. */
    char path[PATH_MAX];
    if (PATH_JOIN(path, directory, SOCKET_FILE) == 0 && unix_socket_ping(path) == -ECONNREFUSED)
        unlink(path);
    return 0;
}

bool directory_is_installed(const char *directory) {
    char path[PATH_MAX];
    return PATH_JOIN(path, directory, PRELOAD_FILE) == 0 && access(path, R_OK) == 0;
}

bool directory_has_daemon(const char *directory) {
    char path[PATH_MAX];
    return PATH_JOIN(path, directory, SOCKET_FILE) == 0 && unix_socket_ping(path) == 0;
}
