// An extension of PyTorch that starts OpenMP teams, as torchaudio does.
#include <ATen/Parallel.h>
#include <atomic>
#include <dlfcn.h>
#include <omp.h>
#include <torch/library.h>

// What PyTorch's own code would get, as the call is not through one of our imports.
static int64_t pytorchs_count() {
    return reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "omp_get_max_threads"))();
}

static std::vector<int64_t> sizes() {
    int64_t before = pytorchs_count(), agreeing = 0;
    std::atomic<int64_t> chunks{0};

    at::parallel_for(0, 120, 1, [&](int64_t, int64_t) { chunks++; });
#pragma omp parallel reduction(+ : agreeing)
    agreeing += omp_get_max_threads() == omp_get_num_threads();
    return {before,   at::get_num_threads(), omp_get_max_threads(), chunks,
            agreeing, pytorchs_count()};
}

// Calls into a library that knows nothing of PyTorch.
static int64_t call(int64_t function) {
    return reinterpret_cast<int (*)()>(function)();
}

TORCH_LIBRARY(teams, library) {
    library.def("sizes", sizes);
    library.def("call", call);
}
