/*
 * LLVM's and Intel's workers spin for 200 ms after their work. That outlasts the gaps between a
 * server's requests, so each holds a CPU that another server could compute on. GNU's spin for a few
 * milliseconds, and neither they nor OpenBLAS's can be told otherwise once they run.
 */
#include "preload/load/spin.h"

#include "preload/load/follow.h"

#define DEFAULT_MS 200

/* It still bridges the serial code between two operators or tokens, which 1 ms does not. */
#define SHORT_MS 4

static bool user_set_it;
static __thread bool was_shortened;

/* Before llama.cpp sets the variable to the default. */
__attribute__((constructor)) static void read_variable(void) {
    user_set_it = preload_is_on() && user_value("KMP_BLOCKTIME");
}

void spin_follow_load(const struct openmp *openmp) {
    bool shorten = load_wants_short_spin();

    if ((!shorten && !was_shortened) || user_set_it || !openmp || !openmp->get_blocktime ||
        !openmp->set_blocktime || openmp->in_parallel())
        return;
    if (openmp->get_blocktime() == (shorten ? DEFAULT_MS : SHORT_MS)) {
        openmp->set_blocktime(shorten ? SHORT_MS : DEFAULT_MS);
        was_shortened = shorten;
    }
}
