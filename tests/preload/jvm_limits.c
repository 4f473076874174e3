/* Prints what the preload expects a JVM to see under a made-up root with 8 GiB. */
#include "preload/runtimes/visible.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/basics/util.h"

int main(int argc, char **argv) {
    CLEANUP(tree_release) struct tree tree = {.root = argv[argc - 1]};
    struct jvm_limits limits = jvm_limits_read(&tree, 8 * GIB);

    printf("%u %" PRIu64 "\n", limits.cpus, limits.memory / MIB);
    return 0;
}
