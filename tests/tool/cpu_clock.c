/*
 * Preloaded, this makes up the CPU clocks of processes, as --root makes up the other counters. One
 * that has a file $ROOT/proc/PID/computes keeps four CPUs busy, and any other sleeps.
 */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *time) {
    char path[PATH_MAX];

    if (syscall(SYS_clock_gettime, clock, time) < 0)
        return -1;
    if (clock >= 0)
        return 0;
    snprintf(path, sizeof path, "%s/proc/%d/computes", getenv("ROOT"), ~(clock >> 3));
    syscall(SYS_clock_gettime, CLOCK_MONOTONIC_COARSE, time);
    long long ns = access(path, F_OK) == 0 ? 4 * (time->tv_sec * 1000000000LL + time->tv_nsec) : 0;
    *time = (struct timespec){(time_t)(ns / 1000000000), (long)(ns % 1000000000)};
    return 0;
}
