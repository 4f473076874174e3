/* The machine that large-host pretends to be: one package, and one NUMA node. */
#pragma once

#include "core/basics/cpuset.h"

/* The exit status where the kernel does not allow the pretence. Automake takes it for a skip. */
#define EXIT_UNSUPPORTED 77
/* For any other failure of the tool's own, as `env` has it. */
#define EXIT_TOOL_FAILED 125

#define CPU_DIRECTORY "/sys/devices/system/cpu"

struct host {
    unsigned cpus;
    unsigned threads_per_core; /* siblings have adjacent numbers */
    struct cpuset affinity;
};

/* Each of these exits with a message if it fails. They are called in this order. */
void enter_private_mounts(void);
void cover_sysfs(const struct host *host);
void cover_cpuinfo(const struct host *host);
void cover_cpusets(const struct host *host);
void answer_affinity_calls(const struct host *host);
