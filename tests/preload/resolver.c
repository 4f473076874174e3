/* A library whose IFUNC resolver calls the functions of libc that the preload replaces. */
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

static long seen[7];

static void print_seen(void) {
    for (size_t i = 0; i < sizeof seen / sizeof *seen; i++)
        fprintf(stderr, "%ld\n", seen[i]);
}

static int stop(struct dl_phdr_info *info, size_t size, void *data) {
    (void)info, (void)size, (void)data;
    return 7;
}

__attribute__((used)) static void (*resolve(void))(void) {
    seen[0] = sysconf(_SC_PAGESIZE);
    seen[1] = sysconf(_SC_CLK_TCK);
    seen[2] = sysconf(_SC_LEVEL2_CACHE_SIZE);
    seen[3] = open("/", O_PATH);
    seen[4] = prctl(PR_GET_DUMPABLE);
    seen[5] = dl_iterate_phdr(stop, NULL);
    seen[6] = !getenv("HOME");
    return print_seen;
}

static void dispatched(void) __attribute__((ifunc("resolve")));

__attribute__((constructor)) static void call(void) {
    dispatched();
}
