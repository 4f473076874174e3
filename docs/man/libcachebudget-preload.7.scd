libcachebudget-preload(7)

# NAME

libcachebudget-preload - give unmodified programs their thread budget

# SYNOPSIS

*cachebudget run* _COMMAND_

*LD_PRELOAD=*_LIBDIR_/cachebudget/libcachebudget-preload.so _COMMAND_

# DESCRIPTION

The guide run.md lists the programs that the preload reaches, and *cachebudget*(1) its
variables. This page says how it does so.

It replaces *sysconf*, *get_nprocs*, *getenv*, *open*, *pthread_setaffinity_np* and *CPU_COUNT*, and
passes on every call but those below. It defines *\_\_gmon_start\_\_* to see libraries load.
One file serves glibc from 2.17 and musl, on x86-64 and arm64, and other preloads keep working
before it or after it. It does nothing in a set-uid or set-gid program, or under a libc that
lacks a function that it needs.

It makes no system call until a program asks for a count or a size. The first question waits
for the daemon for at most 100 ms, or 0.5 ms if it is stopped and in the same PID namespace.
Later ones never wait. It keeps one connection, and a second once a pool follows the load. *sysconf* is
safe in allocators, constructors, signal handlers and small threads, and after *fork* and
*vfork*. A program may close or replace any descriptor.

# WHAT LIBC SAYS

*sysconf*(\_SC_NPROCESSORS_ONLN) and *get_nprocs* give _threads_, within a batch job's share.
OpenMP runtimes, MKL, the JVM, jemalloc, tcmalloc, hwloc, libnuma and procps get the true
number. They are known by their file names, so every caller gets it where /proc cannot be
read. The affinity and the number of configured CPUs never change.

For L1d to L4, *sysconf* gives the size and ways of the smallest instance among the process's
CPUs, and the line size where libc has none. It keeps libc's answer for an absent level, and
for an L1d or L2 that is only a guess.

With OMP_PROC_BIND, OMP_PLACES, GOMP_CPU_AFFINITY or KMP_AFFINITY on, OpenMP pins the main
thread, so its affinity does not narrow the budget.

# COUNTS AT START

*JVM*
	The default of -XX:ActiveProcessorCount becomes _threads_ceil_, so your options still win,
	and the collector stays the same. A JVM that lacks the flag is left alone.

*Node*
	libuv gets _threads_ceil_ when it counts its affinity, and at least 4 when it looks up
	UV_THREADPOOL_SIZE.

*llama.cpp*
	Its look-up of LLAMA_ARG_THREADS is answered, unless it has *-t*.

*ONNX Runtime*
	It reads a shorter /sys/devices/system/cpu/present, made of the process's own CPUs. With
	fewer threads than cores, its workers are not pinned.

# LIVE POOLS

OpenMP may be GNU's, LLVM's or Intel's, in several renamed copies as in Python wheels. OpenBLAS
may be built on pthreads or on OpenMP. The limits are these:

- PyTorch stops following once a library is loaded that links to it and starts OpenMP teams
  of its own, as custom operators and the kernels of torch.compile may. *--follow* can name
  that library.
- OpenBLAS on OpenMP follows only while no other thread is inside it with another count.
- A few rare BLAS and LAPACK routines, and any called through *dlsym*, keep the program's count.
- XGBoost needs a Python whose ctypes is linked to a shared libffi.
- A fiber must not call a BLAS or LAPACK matrix routine within 192 bytes of the base of its
  stack, since the hook reads that far for arguments.
- Pools on LLVM's and Intel's OpenMP, which include MKL's and conda-forge's, follow a rising
  quota but stay within the CPUs that they started with.
- A scikit-learn fit grows back only to the count that it began with. XGBoost and
  scikit-learn also read a quota that they can see, and keep to it for a model or a process.
- If a process has grown a pool onto new CPUs, its forked children do not grow theirs.

# SEE ALSO

*cachebudget*(1), *ld.so*(8)
