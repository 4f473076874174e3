#include "preload/affinity.h"

#include <sys/syscall.h>

#include "core/basics/util.h"

void affinity_read(struct cpuset *cpus) {
    KEEP_ERRNO;
    unsigned long mask[CACHEBUDGET_MAX_CPUS / 8 / sizeof(long)];
    long size = syscall(SYS_sched_getaffinity, 0, sizeof mask, mask);

    cpuset_from_mask(cpus, mask, size > 0 ? (size_t)size : 0);
}

unsigned affinity_count(void) {
    struct cpuset cpus;

    affinity_read(&cpus);
    return cpuset_count(&cpus);
}
