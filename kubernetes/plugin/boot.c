#include "kubernetes/plugin/boot.h"

#include <fcntl.h>
#include <libgen.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>

#include "core/basics/path.h"
#include "core/basics/util.h"
#include "kubernetes/plugin/files.h"
#include "service/log.h"

#define SETTINGS BOOT_DIRECTORY "/settings"
#define SEPARATOR "\f" /* which no list may hold, unlike a newline */

/* The runtime takes every program among the plugins for one, so drafts are made elsewhere. */
#define DRAFT BOOT_DIRECTORY "/plugin"

struct path {
    char text[PATH_MAX];
};

/* It is empty if it would be too long, and so names no file. */
static struct path below(const char *nri, const char *name) {
    struct path path = {""};

    PATH_JOIN(path.text, nri, name);
    return path;
}

static int write_settings(const char *nri, const union boot_settings *settings) {
    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);

    if (!stream)
        return -ENOMEM;
    for (size_t i = 0; i < COUNT_OF(settings->texts); i++)
        fprintf(stream, "%s" SEPARATOR, settings->texts[i]);
    return fclose(stream) != 0 ? -ENOMEM : files_write(below(nri, SETTINGS).text, text, size);
}

int boot_read_settings(struct tree *tree, const char *nri, union boot_settings *settings) {
    int r = tree_read(tree, below(nri, SETTINGS).text, TREE_TABLE);
    char *rest = r == 0 ? tree->text : NULL;
    union boot_settings found;

    for (size_t i = 0; i < COUNT_OF(found.texts); i++)
        found.texts[i] = strsep(&rest, SEPARATOR);
    if (!rest)
        return r ?: -EINVAL;
    *settings = found;
    return 0;
}

/* An older runtime does not start at all with a plugin that cannot run, as under noexec. */
static int try_program(const char *path) {
    pid_t child;
    int status;

    int r = -posix_spawn(&child, path, NULL, NULL, (char *[]){(char *)path, "--check", NULL}, NULL);
    if (r == 0 && (waitpid(child, &status, 0) < 0 || status != 0))
        r = -ENOEXEC;
    return r;
}

int boot_install(const char *nri, const char *program, const char *files,
                 const union boot_settings *settings) {
    static const char *const directories[] = {"/", BOOT_DIRECTORY, "plugins/"};
    struct path draft = below(nri, DRAFT);
    int r = 0;

    for (size_t i = 0; r == 0 && i < COUNT_OF(directories); i++)
        r = files_make_own_directory(below(nri, directories[i]).text);
    if (r == 0)
        r = files_copy_program(draft.text, program) ?: try_program(draft.text);
    if (r == 0)
        r = files_copy_tree(below(nri, BOOT_FILES).text, files, NULL)
                ?: write_settings(nri, settings);
    if (r == 0 && rename(draft.text, below(nri, BOOT_PLUGIN).text) < 0)
        r = -errno;
    if (r < 0) {
        log_warning("cannot install the boot plugin in %s, so after a reboot pods may start "
                    "without cachebudget: %s",
                    nri, strerror(-r));
        boot_remove(nri);
    }
    return r;
}

void boot_remove(const char *nri) {
    unlink(below(nri, BOOT_PLUGIN).text);
    files_remove_tree(below(nri, BOOT_DIRECTORY).text);
}

/* The lock is on the socket's directory, which no tenant can open. */
static int lock_call(const char *nri_socket, int command, struct flock *lock) {
    struct path path = below(nri_socket, "");
    AUTO_CLOSE int fd = open(dirname(path.text), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    return fd < 0 || fcntl(fd, command, lock) < 0 ? -errno : take_fd(&fd);
}

int boot_announce_successor(const char *nri_socket) {
    return lock_call(nri_socket, F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK});
}

bool boot_has_successor(const char *nri_socket) {
    struct flock lock = {.l_type = F_WRLCK};
    AUTO_CLOSE int fd = lock_call(nri_socket, F_OFD_GETLK, &lock);

    return fd >= 0 && lock.l_type != F_UNLCK;
}
