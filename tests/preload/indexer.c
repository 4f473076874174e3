/*
 * Ordinary code that a false count would break: it indexes a table by CPU number, and asks again
 * once it is pinned. Prints both counts.
 */
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

int main(void) {
    long first = sysconf(_SC_NPROCESSORS_ONLN);
    int cpu = sched_getcpu();
    cpu_set_t one;

    CPU_ZERO(&one);
    CPU_SET((size_t)cpu, &one);
    if (cpu >= first || sched_setaffinity(0, sizeof one, &one) < 0)
        return 1;
    printf("[%ld, %ld]\n", first, sysconf(_SC_NPROCESSORS_ONLN));
    return 0;
}
