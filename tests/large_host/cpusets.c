/*
 * What the command reads as its cpuset. hwloc and OpenCV leave out the CPUs that are not in it. The
 * cgroups stay as they are: only the command's view of these files is covered.
 */
#include <err.h>

#include "core/basics/util.h"
#include "files.h"
#include "host.h"
#include "mounts.h"

#define REPLACEMENT ".cpuset"

static void cover_cgroup(const char *cgroup) {
    static const struct {
        const char *mount, *name;
    } files[] = {
        {"/sys/fs/cgroup", "cpuset.cpus.effective"},
        {"/sys/fs/cgroup/cpuset", "cpuset.effective_cpus"},
        {"/sys/fs/cgroup/cpuset", "cpuset.cpus"},
    };

    for (size_t file = 0; file < COUNT_OF(files); file++) {
        AUTO_FREE char *path = text_of("%s%s/%s", files[file].mount, cgroup, files[file].name);

        if (access(path, F_OK) == 0)
            cover_with_file(path, CPU_DIRECTORY "/" REPLACEMENT);
    }
}

void cover_cpusets(const struct host *host) {
    AUTO_FREE char *cgroup = read_text("/proc/self", "cpuset");
    AUTO_FREE char *list = cpuset_format(&host->affinity);

    if (!list)
        err(EXIT_TOOL_FAILED, "cpuset_format");
    put_text(CPU_DIRECTORY, REPLACEMENT, list);

    /* From the command's own cgroup up to the root, which some programs read in its place. */
    for (char *slash; cgroup && (slash = strrchr(cgroup, '/')); *slash = '\0')
        if (slash[1])
            cover_cgroup(cgroup);
    cover_cgroup("");
}
