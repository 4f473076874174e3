#include "kubernetes/plugin/boot.h"

#include <fcntl.h>
#include <libgen.h>
#include <mntent.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>

#include "core/basics/number.h"
#include "core/basics/path.h"
#include "core/basics/process.h"
#include "core/basics/util.h"
#include "core/cgroups/cgroup.h"
#include "kubernetes/plugin/files.h"
#include "service/log.h"

#define SETTINGS BOOT_DIRECTORY "/settings"
#define SEPARATOR "\f" /* which no list may hold, unlike a newline */

/* The runtime takes every program among the plugins for one, so drafts are made elsewhere. */
#define DRAFT BOOT_DIRECTORY "/plugin"

/* Before it, containerd may close a descriptor of its own as it starts a plugin, or deadlock. */
#define CONTAINERD_1_7_SAFE 16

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

static bool is_old_containerd(const char *version) {
    version += *version == 'v';
    return starts_with(version, "1.7.") && number_at_start(version + 4) < CONTAINERD_1_7_SAFE;
}

/* Our own mount of the directory may have lost the flag, so this reads the first process's. */
static bool may_be_noexec(const struct boot_source *source) {
    CLEANUP(tree_release) struct tree tree = {.root = source->root};
    FILE *mounts = process_read(&tree, 1, "mounts", TREE_TABLE) == 0
                       ? fmemopen(tree.text, strlen(tree.text), "r")
                       : NULL;
    struct path plugin = below(source->nri, BOOT_PLUGIN);
    bool is_noexec = true;
    size_t longest = 0;

    for (const struct mntent *mount; mounts && (mount = getmntent(mounts));)
        if (cgroup_name_below(plugin.text, mount->mnt_dir) && strlen(mount->mnt_dir) >= longest) {
            longest = strlen(mount->mnt_dir);
            is_noexec = hasmntopt(mount, "noexec");
        }
    if (mounts)
        fclose(mounts);
    return is_noexec;
}

static int try_program(const char *path) {
    pid_t child;
    int status;

    int r = -posix_spawn(&child, path, NULL, NULL, (char *[]){(char *)path, "--check", NULL}, NULL);
    if (r == 0 && (waitpid(child, &status, 0) < 0 || status != 0))
        r = -ENOEXEC;
    return r;
}

static int put_in_place(const struct boot_source *source) {
    static const char *const directories[] = {"/", BOOT_DIRECTORY, "plugins/"};
    struct path draft = below(source->nri, DRAFT);
    int r = 0;

    for (size_t i = 0; r == 0 && i < COUNT_OF(directories); i++)
        r = files_make_own_directory(below(source->nri, directories[i]).text);
    if (r == 0)
        r = files_copy_program(draft.text, below(source->image, "usr/bin/cachebudget-boot").text);
    if (r == 0)
        r = try_program(draft.text);
    if (r == 0)
        r = files_copy_tree(below(source->nri, BOOT_FILES).text,
                            below(source->image, "shared").text, NULL);
    if (r == 0)
        r = write_settings(source->nri, &source->settings);
    return r == 0 && rename(draft.text, below(source->nri, BOOT_PLUGIN).text) < 0 ? -errno : r;
}

/* An older runtime does not start at all with a plugin that cannot run. */
void boot_install(const struct boot_source *source, const char *runtime_version) {
    const char *obstacle = is_old_containerd(runtime_version) ? "it needs containerd 1.7.16"
                           : may_be_noexec(source) ? "the node may not run programs there"
                                                   : NULL;
    int r = obstacle ? 0 : put_in_place(source);

    if (!obstacle && r == 0) {
        log_info("installed the boot plugin in %s", source->nri);
        return;
    }
    boot_remove(source->nri);
    log_warning("cannot install the boot plugin in %s, so after a reboot pods may start without "
                "cachebudget: %s",
                source->nri, obstacle ?: strerror(-r));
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
