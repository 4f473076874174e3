#include "kubernetes/plugin/directory.h"

#include <sys/stat.h>
#include <sys/xattr.h>

#include "core/basics/path.h"
#include "core/basics/util.h"
#include "kubernetes/plugin/files.h"
#include "service/log.h"
#include "service/unix_socket.h"

#define SOCKET_FILE "socket"

/* Every container may use files of this SELinux label. The daemon's socket inherits it. */
#define SHARED_LABEL "system_u:object_r:container_file_t:s0"

int directory_install(const char *directory, const char *source) {
    umask(022);
    mkdir(directory, 0755);
    bool has_selinux = getxattr(directory, "security.selinux", NULL, 0) > 0;
    int r = files_copy_tree(directory, source, has_selinux ? SHARED_LABEL : NULL);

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
