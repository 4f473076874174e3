// Prints std::thread::hardware_concurrency(), at the start and for each line of input.
#include <cstdio>
#include <sched.h>
#include <thread>
#include <unistd.h>

int main() {
    char letter;

#ifdef USES_CPU_NUMBERS
    if (sched_getcpu() < 0)
        return 1;
#endif
    do {
        std::printf("%u\n", std::thread::hardware_concurrency());
        std::fflush(nullptr);
    } while (read(0, &letter, 1) == 1);
}
