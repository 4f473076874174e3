/* Spins on six threads of its own, which no variable or count changes. */
#include <pthread.h>

static void *spin(void *unused) {
    for (;;)
        __asm__ volatile("");
    return unused;
}

int main(void) {
    for (int i = 1; i < 6; i++)
        pthread_create(&(pthread_t){0}, NULL, spin, NULL);
    spin(NULL);
}
