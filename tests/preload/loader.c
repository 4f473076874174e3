/* Loads runtime.c, and prints the number of CPUs that it counts. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv) {
    if (dlerror())
        return 1;
    long (*online_cpus)(void) = dlsym(dlopen(argv[argc - 1], RTLD_NOW), "online_cpus");
    return !online_cpus || printf("%ld\n", online_cpus()) < 0;
}
