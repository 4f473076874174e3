/* Makes the calls that the preload treats by their caller. Tests copy it under a runtime's name. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

long online_cpus(void);
long read_present_cpus(char *text, size_t size);
int pin_to(unsigned cpu);
int open_path(const char *path);

long online_cpus(void) {
    return sysconf(_SC_NPROCESSORS_ONLN);
}

long read_present_cpus(char *text, size_t size) {
    int fd = open("/sys/devices/system/cpu/present", O_RDONLY);
    long length = read(fd, text, size);

    close(fd);
    return length;
}

int open_path(const char *path) {
    return open(path, O_RDONLY);
}

int pin_to(unsigned cpu) {
    cpu_set_t mask;

    CPU_ZERO(&mask);
    CPU_SET(cpu, &mask);
    return pthread_setaffinity_np(pthread_self(), sizeof mask, &mask);
}
