#include "mounts.h"

#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>

#include "core/basics/util.h"
#include "files.h"
#include "host.h"

static void write_setting(const char *path, const char *text) {
    AUTO_CLOSE int file = open(path, O_WRONLY | O_CLOEXEC);

    if (file < 0 || write(file, text, strlen(text)) < 0)
        err(EXIT_UNSUPPORTED, "cannot set up a user namespace: %s", path);
}

/* The user keeps the same ids. The capabilities that come with the namespace end at exec. */
static void enter_user_namespace(void) {
    AUTO_FREE char *user = text_of("%u %u 1", geteuid(), geteuid());
    AUTO_FREE char *group = text_of("%u %u 1", getegid(), getegid());

    if (unshare(CLONE_NEWUSER | CLONE_NEWNS) < 0)
        err(EXIT_UNSUPPORTED, "needs root, or a kernel that allows user namespaces");
    write_setting("/proc/self/setgroups", "deny");
    write_setting("/proc/self/uid_map", user);
    write_setting("/proc/self/gid_map", group);
}

void enter_private_mounts(void) {
    if (unshare(CLONE_NEWNS) < 0)
        enter_user_namespace();
    if (mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0)
        err(EXIT_UNSUPPORTED, "cannot make the mounts private");
}

void cover_with_empty_directory(const char *directory) {
    if (mount("large-host", directory, "tmpfs", 0, "mode=755,nr_inodes=0") < 0)
        err(EXIT_UNSUPPORTED, "cannot mount over %s", directory);
}

void cover_with_file(const char *path, const char *replacement) {
    if (mount(replacement, path, NULL, MS_BIND, NULL) < 0)
        err(EXIT_UNSUPPORTED, "cannot mount over %s", path);
}
