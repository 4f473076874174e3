cachebudget(1)

# NAME

cachebudget - how many threads to run, and how much of each cache a thread may plan on

# SYNOPSIS

*cachebudget* [_COMMAND_] [_OPTION_...]

# DESCRIPTION

*cachebudget* turns a process's cpuset, CPU quota and affinity, and the machine's
caches, into a thread count and a budget in bytes for each cache level. Budgets are
fair shares, not reservations. With no command it runs *show*.

It asks *cachebudgetd*(8), as programs that link the library do. If no daemon
answers, or with *--root*, *--config*, *--pid* or *--cgroup*, it reads sysfs, the
cgroups and the configuration by itself, with the caller's own rights. It then
misses a limit that is hidden from the caller, such as a quota above a container's
cgroup.

# COMMON OPTIONS

These may come before the command or after it.

*--json*
	Print JSON, on one line. Sizes are in bytes, and a set of CPUs is an array of
	their numbers. Later releases may add keys.

*--pid* _N_
	Answer for that process, not for the caller.

*--cgroup* _PATH_
	Answer for a whole cgroup, which has no affinity. _PATH_ is its name, such as
	/system.slice, or its directory.

*--cpus* _LIST_
	Answer for these online CPUs, such as 0-3,8, under the same quota, whether or
	not the process may use them.

*--ignore-affinity*
	Do not narrow the CPUs to the main thread's affinity.

*--config* _FILE_
	Read _FILE_ in place of /etc/cachebudget.conf.

*--root* _DIR_
	Read _DIR_/sys, _DIR_/proc and _DIR_/etc/cachebudget.conf in place of the real
	ones. The caller's cgroup, mounts and affinity come from _DIR_/proc/self.

*--help*, *--usage*, *--version*
	Print that, and exit. After a command, *--help* lists its own options.

# COMMANDS

## show

Prints the budget, where it came from and what is guessed. Its JSON has these keys.

*source*
	*daemon*; *local* if no daemon was asked or reached; *stale* if the daemon was
	lost, in which case its last quota and configuration still hold.

*generation*
	Starts at 1, and counts the changes that this run has seen.

*cpus*, *cores*
	The online CPUs that the cpuset and the affinity allow, and the number of
	physical cores that they touch.

*quota*
	The smallest quota of the cgroup and its ancestors, in CPUs, or null.

*threads*
	The smaller of the number of CPUs and the quota rounded down, and at least 1.
	It is the allowance of all the cgroup's processes together.

*threads_ceil*, *group_threads*
	The same with the quota rounded up, and before the affinity narrowed the CPUs.

*local*, *last*
	The size of the largest cache that a core has alone (L2, else L1d), and of the
	last level. Each is the smallest over the CPUs, or a cautious figure where the
	cache is guessed.

*fill*
	The percentage of a share that a tile should fill: 70 unless configured.

*guesses*
	Any of *sizes* (sysfs gives no size for some cache), *cpus* (it does not say
	which CPUs are online) and *limits* (the cgroup could not be read in full).

*l1d*, *l2*, *l3*, *l4*
	Null for an absent level, or an object about the instances that the CPUs touch:

	- *budget*: what to size a tile by, *fill* percent of *per_cpu*.
	- *per_cpu*: a thread's share when every CPU of the machine is busy.
	- *per_core*: its share with one thread a core.
	- *total*: the share of all *threads* together.
	- *instances*, *reach*: how many there are, and their sizes added up.
	- *size*, *ways*, *line*: the smallest size, the fewest ways at that size (0 if
	  unknown), and the largest line.
	- *guessed*: whether some instance's size is a guess.

## watch

Prints the budget on one line, at once and after each change, until it is stopped
or its *--pid* or *--cgroup* is gone. The JSON is that of *show*.

## exec

*cachebudget exec* [_OPTION_...] [*--*] _COMMAND_ [_ARGUMENT_...]

Sets the variables under *ENVIRONMENT* and replaces itself with _COMMAND_. Options end
at _COMMAND_. The values are those of that moment: they do not follow later changes.

A variable that you have set, even to nothing, keeps its value. OMP_PROC_BIND and
OMP_PLACES, which pin the main thread, and OPENBLAS_L2_SIZE, which can change
results, are never set.

*--share* _N_
	Give the command one of _N_ equal parts of the threads, rounded down and at
	least 1. A run inside that command divides that part again.

*--for* _RUNTIME_[,_RUNTIME_...]
	Also set these runtimes' own variables to the thread count. The four marked
	with + outrank OMP_NUM_THREADS, so if you have set that they take your count.
	GOMAXPROCS turns off Go's own tracking of the quota.

```
blis +      BLIS_NUM_THREADS            numba       NUMBA_NUM_THREADS
cargo       CARGO_BUILD_JOBS            numexpr +   NUMEXPR_NUM_THREADS
cmake       CMAKE_BUILD_PARALLEL_LEVEL  openblas +  OPENBLAS_NUM_THREADS
dotnet      DOTNET_PROCESSOR_COUNT      polars      POLARS_MAX_THREADS
go          GOMAXPROCS                  python      PYTHON_CPU_COUNT
joblib      LOKY_MAX_CPU_COUNT          rayon       RAYON_NUM_THREADS
julia       JULIA_NUM_THREADS           tokio       TOKIO_WORKER_THREADS
mkl +       MKL_NUM_THREADS
```

## env

Takes the options of *exec*, and prints what that would set as quoted *export* lines
for a POSIX shell, or as a JSON object of strings:

	eval "$(cachebudget env)"

A later *env* in that shell counts as a run inside it: it brings the values up to
date, unless the first had *--share*. Unset CACHEBUDGET_SHARE to start over.

## explain

Says where each number of *show* comes from: the cgroups and the affinity that narrow
the CPUs, the file that sets the quota, the lines of the configuration, the CPUs
outside the set that share its caches, what is guessed and why, and the arithmetic.
It says so if the daemon's answer is not what the files visible to the caller give.

It also points out waste: a set of CPUs that splits cores, straddles more L3s than
it needs, or mixes kinds of core. Try another set with *--cpus*. The JSON has the keys
of *show*, and these.

*cpuset_cgroup*, *quota_cgroup*
	The cgroup's name, which with cgroup v1 may differ between the two; or null.

*cpuset_files*
	The *file* of each cgroup that narrows the CPUs, outermost first, and the *cpus*
	that it leaves.

*narrowed_by_affinity*, *quota_file*
	Whether the affinity narrows them further; the file with the smallest quota, or
	null.

*config*
	For each of *fill*, *l1d*, *l2*, *l3* and *l4*, the *file* and *line* that set it, or
	null.

*caches*
	For each instance that the set touches: *level*, *size*, its CPUs *inside* and
	*outside* the set, the set's *portion* in bytes, and the size's *origin*. That is
	*reported*, *configured*, or one of the guesses *no_size* and *not_listed*.

*limits_guessed_because*
	A sentence, or null.

*daemon_differs*
	Any of *cpus*, *quota* and *config*. No file is named for those.

*waste*
	Those that apply of *split_cores* (their CPUs *inside* and *outside* the set),
	*straddled_l3s* (how many are *touched* and *needed*, and the CPUs that the set
	*fits_in*) and *mixed_kinds* (the set's CPUs of each kind, fastest first).

## list

Prints a row for each cgroup that sets a quota or has other CPUs than its parent,
with the budget that *show --cgroup* gives it. One that only inherits a limit is left
out. A ~ marks a guess. It asks no daemon. The JSON has an array *cgroups*, whose
objects have *cgroup*, *sets_cpuset*, *sets_quota* and the keys of *show*.

*--prometheus*
	Print these gauges, labelled by *cgroup*, and the last two also by *level*.

```
cachebudget_threads, cachebudget_cpus, cachebudget_cores
cachebudget_quota_cpus          absent with no quota
cachebudget_guessed             1 if there are guesses
cachebudget_cache_budget_bytes  a level's budget
cachebudget_cache_share_bytes   a level's total
```

Here and in *explain*, a byte of a name that is not printable UTF-8 is written \\xNN.
A backslash that would read as such an escape becomes \\x5c, so no two cgroups get the
same name; systemd's \\x2d stays as it is. JSON has the exact name, unless that is not
UTF-8 or has such a backslash.

## capture

*cachebudget capture* [_OPTION_...] _DIR_

Saves the files behind the answers into _DIR_, which must be new or empty, so that
*--root* _DIR_ gives the same answers on any machine. With *--pid* or *--cgroup*, the
replay's caller takes that one's place.

It holds the sysfs and cgroup files that were read, the affinity, the cgroup's own
mounts, the words of /proc/cpuinfo that tell the architecture, and the settings that
applied, without comments. Names of cgroups, mount points and groups, which may hold
that of a host or a user, become name1, name2 and so on. It warns if the replay gives
another budget, as when the daemon sees a limit that the caller cannot.

*--keep-names*
	Keep those names.

## measure

Times dependent loads over working sets from 4 KiB to at most 192 MiB, for five seconds
on one CPU; *--cpus* chooses which. It plots the curve, sets its steps beside the
reported sizes, and prints the *[cache]* lines that would correct a wrong or guessed
size. Under *--root*, only the reported sizes come from there. Each level gets a
verdict.

*agrees*, *differs*
	The larger size is, or is not, less than 1.3 times the smaller.

*found*
	The size was a guess, or the level was not listed.

*crowded*
	The cache held less than its size, which other work can explain: by any amount
	if it is shared between cores, and by up to half if it is one core's L2.

*noisy*
	The step did not show alike in two of four runs, it fits two sizes, or another
	thread was using the core's caches. The size is marked with ~.

*no_step*
	The curve has no step for this level.

The JSON has *cpu*, *config* (those lines, or an empty string), *curve* (a *size* and the
*ns* of a load for each point), and *l1d* to *l4*: null, or *verdict*, *reported*, *guessed*,
*measured* and *ns*. The exit status is 0 whatever the verdicts.

## topology

Sums up the layers of the usable CPUs in one line, then draws the whole machine as a
tree in which identical siblings are folded. A branch lists its CPUs where they differ
from its parent's. Its JSON has these keys.

*online*
	The online CPUs.

*cores*, *dies*, *packages*, *numa_nodes*, *kinds*
	Arrays of sets of CPUs. The fastest kind of core is first.

*caches*
	An object for each instance, with *level*, *type* (*data*, *instruction* or
	*unified*), *size*, *line*, *ways*, *cpus* and *guessed*.

*cpus*, *summary*
	The usable CPUs, which the keys below are about, and their layers in one line.

*layers*
	Outermost first, each with a *type*, a *count*, and a *ratio*: the most under one
	parent. A layer with one child a parent is merged with its neighbour.

*equivalent*
	For each of *package*, *die*, *node*, *llc*, *l3*, *l2*, *l1*, *core* and *thread*:
	the layer that stands for it, *machine*, or null for a cache that is not listed.

*uniform*, *last_level_cache*
	Whether the ratios multiply to the number of CPUs, and the first known of *l3*,
	*l2*, *l1* and *package*.

*--svg* prints a picture instead: packages, data caches and cores, with the process's
CPUs and its share of each cache marked. It has its own ground, for light and dark
pages alike.

## place

Chooses a CPU for each worker. It filters the usable CPUs by kind, node and subset,
orders the places that are left, and takes the first ones. The guide placement.md has
the rules.

*--workers* _N_
	Up to 8192; places are used again once all are taken. The default is one for each
	place, but no more than *threads*.

*--policy* *scatter*|*compact*
	Workers as far apart as can be (the default), or as close together.

*--smt*
	A place is a CPU, not a core.

*--permute* _P_, *--offset* _K_
	As in KMP_AFFINITY: move the order _P_ layers towards the other policy, and start
	at place _K_.

*--granularity* _LAYER_
	What a worker's mask covers, within the filters: *package*, *die*, *node*, *llc*,
	*l3*, *l2*, *l1*, *core* (the default) or *thread*.

*--kind* *any*|*fast*|*slow*
	The fastest kind among the usable CPUs, or the others. With one kind, all.

*--node* *current*|_LIST_
	Only these NUMA nodes, such as 0,2-3. *current* is the one that the command runs on.
	With *--root*, *--pid* or *--cgroup*, or when it runs outside *--cpus*, that is
	the node of the first usable CPU.

*--subset* _SPEC_
	Part of the machine, in the syntax of KMP_HW_SUBSET, such as 1s,4c@2,1t.

*--format* *taskset*|*omp*|*vllm*|*vllm-nodes*
	Print only a value: all masks together for *taskset -c*; each worker's mask for
	OMP_PLACES; or the workers' CPUs for VLLM_CPU_OMP_THREADS_BIND, as one rank or as
	a rank for each node.

The JSON has an array *workers* of objects with these keys.

*cpu*, *cpus*
	The worker's place, and its mask.

*node*, *kind*
	That CPU's NUMA node, and its kind of core, 0 being the machine's fastest.

*l1d*, *l2*, *l3*
	The group's portion of the worker's cache, divided among the workers on it. *l3*
	is null if there is none.

*peers*
	The indexes of the workers on its L3, else on its L2, itself included.

## tile

*cachebudget tile* *attention*|*gemm*|*histogram* [_OPTION_...]

Prints tile sizes for a kernel's shape. The guide tiling.md has the rules. Each _N_
is at least 1, and defaults are in brackets. A shape that contradicts itself or
overflows is wrong usage.

*--l1d-budget*, *--l2-budget*, *--l3-budget* _SIZE_[:_WAYS_]
	Plan on all of _SIZE_, in bytes or with K, M or G, in place of that level of the
	machine. An L3 of 0 is none. Only *gemm* reads the ways, and it takes the sizes
	of L2 and L3 for *local* and *last*.

## tile attention

*--head-dim* _N_
	Elements of one head [128].

*--kv-bytes*, *--query-bytes*, *--logit-bytes*, *--output-bytes* _N_
	Bytes of an element of each [2, 4, 4, 4].

*--query-heads* _N_, *--kv-alignment* _N_
	The query rows of one iteration [8], and the step of the key/value tile [32].

*--queries* _N_
	Query rows in all, if that is known.

*--single-pass*
	Each key is used once, so keys and values need not stay in the cache.

*--budget* _SIZE_
	The same as *--l2-budget*, the only level that it reads.

The JSON has *query_tile* and *kv_tile* in rows, *single_pass*, a thread's
*scratch_bytes*, the *bytes* that the tiles keep in L2, and *l2_budget*.

## tile gemm

*--m*, *--n*, *--k* _N_
	A is m × k, and B is k × n [4096 each].

*--element-bytes* _N_
	Bytes of an element [8].

*--mr* _N_, *--nr* _N_
	The rows and columns of the register tile [8, 4].

*--order*
	Also list the blocks of C as they are visited, if there are at most 65536.

The JSON has *kc*, *mc*, *nc*, *row_blocks*, *column_blocks*, *traversal* (*linear*,
*fractal-u* or *hilbert*) and, with *--order*, *order*: pairs of row and column.
*l1d*, *l2* and *l3* (or null) give the *bytes* that stay in the level, the *share*
that was divided, and whether that was done *by_ways*.

## tile histogram

*--rows* _N_, *--columns* _N_
	The size of the data [1000000, 100].

*--bins* _N_, *--max-bins* _N_
	The most bins that a column has [256].

*--min-bins* _N_, *--total-bins* _N_
	Where columns differ: the fewest that one has, and the sum over all.

*--float-bytes* _N_
	Bytes of each of a bin's two sums [8].

*--row-bytes* _N_
	For the CPU: bytes of a row's gradients, with its index if it has one [8].

*--sparse*
	For a device: some values are missing.

*--device* _INDEX_
	Plan for that one of *devices*, not for the CPU.

*--compute-units* _N_, *--global-cache* _SIZE_, *--fast-memory* _SIZE_, *--max-work-group* _N_
	Replace what the device reports. Fast memory is a unit's local memory unless you
	give its L1 here. Without *--device* these describe one, and need no OpenCL; the
	last two then default to 0 and 1024.

For the CPU, the JSON has *strategy* (*rows* or *passes*), the histogram's *bytes*,
whether it *fits* the *budget*, *passes*, *pass_columns*, *block_rows* and
*strip_columns*. For a device it has *strategy* (*atomics*, *buffers* or
*local-memory*), *bytes*, *blocks*, *block_rows*, *work_group*, *buffers*, and the
figures that were used as *device*.

## devices

Lists the OpenCL devices. It loads libOpenCL.so.1 when it runs; with no loader, driver
or device it says which is missing, and exits with 0. The JSON has *devices*, each with
*index*, *name*, *platform*, *type* (*gpu*, *cpu*, *accelerator* or *other*),
*compute_units*, *global_cache*, *local_memory* and *max_work_group*; and *reason*,
which is null unless there are none.

# ENVIRONMENT

*CACHEBUDGET_SOCKET*
	The daemon's socket, in place of /run/cachebudget/socket.

*exec* and *env* set these:

*OMP_NUM_THREADS*, *CACHEBUDGET_THREADS*
	The thread count. OpenMP, OpenBLAS and PyTorch read the first.

*CACHEBUDGET_L1D_BUDGET*, *CACHEBUDGET_L2_BUDGET*, *CACHEBUDGET_L3_BUDGET*, *CACHEBUDGET_L4_BUDGET*
	Each level's *budget* in bytes, or 0 if the level is absent.

*CACHEBUDGET_LOCAL*, *CACHEBUDGET_LAST*
	*local* and *last*, in bytes.

*CACHEBUDGET_SHARE*
	Among how many processes the threads are divided, over all nested runs.

*CACHEBUDGET_SET*
	A record of the values that were set, by which a nested run tells them from yours.

# EXIT STATUS

0 on success, 1 on a failure and 2 for wrong usage, with a message on standard error.
*exec* exits as its command does, or with 126 if that cannot be run and 127 if it is
not found.

# SEE ALSO

*cachebudgetd*(8), *cachebudget.conf*(5), *libcachebudget*(3), *libcachebudget-plan*(3)
