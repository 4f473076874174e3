/* Tells a runtime its count at start. Each call here is for a newly loaded file of a runtime. */
#pragma once

#include "preload/hooks/hook.h"
#include "preload/runtimes/count.h"

/* By the ways that its row names. */
void libc_counts_attach(const struct runtime *runtime, const struct object *object);
void variables_attach(const struct runtime *runtime, const struct object *object);

/* By an adapter of its own. */
void dotnet_attach(const struct runtime *runtime, const struct object *object);
void jvm_attach(const struct runtime *runtime, const struct object *object);
void nginx_attach(const struct runtime *runtime, const struct object *object);
void numba_attach(const struct runtime *runtime, const struct object *object);
void onnxruntime_attach(const struct runtime *runtime, const struct object *object);
void openmp_start_attach(const struct runtime *runtime, const struct object *object);
void python_attach(const struct runtime *runtime, const struct object *object);

/* Whether it imports a function that sets an affinity, or says which CPU a thread is on. */
bool uses_cpu_numbers(const struct object *object);

/* For a file that --count names. */
void libc_counts_opt_in(const struct object *object);

/* For a file whose std::thread::hardware_concurrency() no row answers. */
void libc_counts_guard_hint(const struct object *object);

/* For any file. An interpreter's getenv() gives only what the environment holds. */
void variables_guard_scripts(const struct object *object);
