/*
 * Usage: openmp_masks LIBRARY THREADS
 * Runs a parallel region on that OpenMP runtime, and prints each thread's CPUs on a line. The
 * runtime is loaded by name, so that no other one is there to pin a thread.
 */
#include <dlfcn.h>
#include <err.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

static int (*thread_number)(void);

static void *symbol(void *runtime, const char *name) {
    void *address = runtime ? dlsym(runtime, name) : NULL;

    if (!address)
        errx(EXIT_FAILURE, "%s", dlerror());
    return address;
}

static void record_mask(void *masks) {
    if (sched_getaffinity(0, sizeof(cpu_set_t), (cpu_set_t *)masks + thread_number()) < 0)
        err(EXIT_FAILURE, "sched_getaffinity");
}

int main(int argc, char **argv) {
    static cpu_set_t masks[64];
    unsigned long threads = argc == 3 ? strtoul(argv[2], NULL, 10) : 0;

    if (threads < 1 || threads > sizeof masks / sizeof *masks)
        errx(2, "usage: openmp_masks LIBRARY THREADS");
    void *runtime = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);
    void (*parallel)(void (*)(void *), void *, unsigned, unsigned) =
        symbol(runtime, "GOMP_parallel");
    thread_number = symbol(runtime, "omp_get_thread_num");
    parallel(record_mask, masks, (unsigned)threads, 0);

    for (unsigned thread = 0; thread < threads; thread++) {
        for (unsigned cpu = 0; cpu < CPU_SETSIZE; cpu++)
            if (CPU_ISSET(cpu, &masks[thread]))
                printf(" %u", cpu);
        putchar('\n');
    }
    return EXIT_SUCCESS;
}
