/* Do planned tiles pay? `tile_sizes [KERNEL]` prints the table of docs/performance.md, or one
 * kernel's rows. */
#include <err.h>
#include <string.h>

#include "bench/tiles/comparison.h"

static const struct {
    const char *name;
    void (*run)(void);
} kernels[] = {
    {"attention", attention_comparisons},
    {"gemm", gemm_comparisons},
    {"histogram", histogram_comparisons},
};

int main(int argc, char **argv) {
    size_t ran = 0;

    for (size_t i = 0; i < COUNT_OF(kernels); i++)
        if (argc == 1 || strcmp(argv[1], kernels[i].name) == 0) {
            if (!ran++)
                comparison_print_header();
            kernels[i].run();
        }
    if (!ran)
        errx(2, "usage: tile_sizes [attention|gemm|histogram]");
    return EXIT_SUCCESS;
}
