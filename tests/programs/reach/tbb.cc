// Prints how many threads oneTBB lets work. An arena's size and the global limit each bound it.
#include <algorithm>
#include <cstdio>

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

int main() {
    tbb::parallel_for(0, 1000, [](int) {});

    auto limit = tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism);
    std::printf("[%d]\n",
                std::min(static_cast<int>(limit), tbb::this_task_arena::max_concurrency()));
}
