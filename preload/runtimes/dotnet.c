/* .NET's server collector pins the thread of each heap, unless the process has a memory limit. */
#include "preload/affinity.h"
#include "preload/preload.h"
#include "preload/runtimes/pins.h"
#include "preload/runtimes/runtimes.h"

void dotnet_attach(const struct runtime *runtime, const struct object *object) {
    static struct cpuset first;
    struct cpuset own;

    affinity_read(&own);
    unsigned count = (unsigned)runtime_lower(runtime, cpuset_count(&own));
    if (count == cpuset_count(&own) || user_value("DOTNET_GCHeapAffinitizeMask") ||
        user_value("DOTNET_GCHeapAffinitizeRanges"))
        return;
    CPUSET_FOREACH (cpu, &own)
        if (cpuset_count(&first) < count)
            cpuset_add(&first, cpu);
    pins_drop_within(object, &first);
}
