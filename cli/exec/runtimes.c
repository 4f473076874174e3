#include "cli/exec/runtimes.h"

#include <strings.h>

#include "cli/output.h"

bool has_own_variable(const struct runtime *runtime) {
    return runtime->variable && strcmp(runtime->variable, OPENMP) != 0;
}

uint64_t runtime_bits(const char *name) {
    for (unsigned i = 0; runtimes[i].name; i++)
        if (runtimes[i].variable && strcasecmp(name, runtimes[i].name) == 0)
            return UINT64_C(1) << i;
    return strcasecmp(name, "all") == 0 ? ALL_RUNTIMES : 0;
}

char *runtime_names(void) {
    struct text_stream built;
    FILE *stream = text_stream_open(&built);
    unsigned count = 0;

    for (const struct runtime *runtime = runtimes; runtime->name; runtime++)
        if (has_own_variable(runtime))
            fprintf(stream, "%s%s", count++ ? ", " : "", runtime->name);
    return text_stream_close(&built);
}
