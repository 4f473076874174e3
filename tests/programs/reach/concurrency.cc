#include <cstdio>
#include <thread>

int main() {
    std::printf("[%u]\n", std::thread::hardware_concurrency());
}
