/* Plain OpenMP code with many barriers. Twice a second it prints its usual size of team. */
#include <dlfcn.h>
#include <omp.h>
#include <stdio.h>

#define THREADS_MAX 64
#define LINE_SECONDS 0.5

static int compute(void) {
    int size = 0;

#pragma omp parallel reduction(+ : size)
    {
        for (int step = 0; step < 10; step++) {
#pragma omp for
            for (int part = 0; part < 120; part++)
                for (volatile int i = 0; i < 1000;)
                    i = i + 1;
        }
        size++;
    }
    return size < THREADS_MAX ? size : THREADS_MAX;
}

int main(void) {
    int (*get_spin)(void) = dlsym(RTLD_DEFAULT, "kmp_get_blocktime"); /* only in LLVM's */

    for (;;) {
        double seconds[THREADS_MAX + 1] = {0};
        int usual = 0;

        for (double start = omp_get_wtime(), now = start; now < start + LINE_SECONDS;) {
            int size = compute();
            double before = now;
            now = omp_get_wtime();
            seconds[size] += now - before;
            usual = seconds[size] > seconds[usual] ? size : usual;
        }
        printf("{\"team\": %d, \"spin_ms\": %d}\n", usual, get_spin ? get_spin() : 0);
        fflush(stdout);
    }
}
