libcachebudget-plan(3)

# NAME

libcachebudget-plan - place workers and size tiles from cache budgets

# SYNOPSIS

```
#include <cachebudget-plan.h>

int cachebudget_layers_get(const struct cachebudget_snapshot *snapshot,
        struct cachebudget_layers *layers, size_t size);
const char *cachebudget_layer_name(uint32_t type);
uint32_t cachebudget_layer_from_name(const char *name);

int cachebudget_place(const struct cachebudget_snapshot *snapshot,
        const struct cachebudget_place_options *options, size_t size,
        struct cachebudget_placement **placement,
        struct cachebudget_place_error *error);
void cachebudget_placement_free(struct cachebudget_placement *placement);
unsigned cachebudget_placement_count(
        const struct cachebudget_placement *placement);
int cachebudget_placement_get(
        const struct cachebudget_placement *placement, unsigned index,
        struct cachebudget_worker *worker, size_t size);
const struct cachebudget_worker *cachebudget_placement_worker(
        const struct cachebudget_placement *placement, unsigned worker);
int cachebudget_placement_cpus(
        const struct cachebudget_placement *placement, unsigned worker,
        void *mask, size_t mask_size);
int cachebudget_placement_pin(
        const struct cachebudget_placement *placement, unsigned worker);
```

Compile and link with *pkg-config --cflags --libs cachebudget-plan*.

# DESCRIPTION

The library turns a snapshot from *libcachebudget*(3) into decisions. Apart from
*cachebudget_placement_pin*(), its calls do no I/O and keep no global state, so any
thread may make them. Later releases only append to a struct, so pass its *sizeof* as
_size_. The two that calls take without a size, *cachebudget_block* and
*cachebudget_place_error*, never grow.

Calls that return int give 0 on success. On failure they give a negative errno and
leave their outputs alone.

The calls that size tiles are in *cachebudget-tile*(3).

## Layers

The layers are package, die, NUMA node, L3, L2, core and thread, in the order in which they
nest on the machine. A layer with one child a parent merges with its neighbour, and either name
then means both. The one kept is the first of package, core, thread, node, die, L3 and L2; the
first three never merge with each other.

*cachebudget_layers_get*() describes how the snapshot's CPUs nest. To describe or
plan for other CPUs, call *cachebudget_snapshot_select*() first.

_depth_, _layers_
	The layers that are left after merging, outermost first. Each has a _type_ (a
	*CACHEBUDGET_LAYER_* value), a _count_ of objects, and a _ratio_: the most of
	them under one parent.

_equivalent_
	For each type: itself, the layer that it merged with, or *NONE* for a cache that
	sysfs does not list.

_uniform_
	1 if the ratios multiply to the number of CPUs.

_last_level_cache_
	The first known of *L3*, *L2*, *L1* and *PACKAGE*.

_summary_
	The ratios as one line of UTF-8.

*cachebudget_layer_name*() gives a type's name in a static string, or NULL.
*cachebudget_layer_from_name*() takes any spelling that a subset does, and gives
*NONE* for any other.

## Placement

*cachebudget_place*() makes a placement, which does not depend on the snapshot or the
options afterwards, and which *cachebudget_placement_free*() frees. Options that are
zeroed or NULL scatter a worker for each core, the fastest kind first, up to the budget's
_threads_.

The fields _workers_, _policy_, _smt_, _permute_, _offset_, _granularity_, _kind_ and
_subset_ are the options of *place* in *cachebudget*(1). _nodes_ points to _node_count_
NUMA node ids; *getcpu*(2) gives the current one.

*cachebudget_placement_count*() says how many workers there are, and
*cachebudget_placement_get*() copies one. The placement owns its arrays.
*cachebudget_placement_worker*() points to one instead, or gives NULL past the last;
fields that the library lacks read as 0 there.

_cpu_, _node_, _kind_
	Its place, that CPU's NUMA node, and its kind of core, 0 being the fastest.

_cpus_, _cpu_count_
	Its mask, in ascending order. *cachebudget_placement_cpus*() writes the same into
	a cpu_set_t of _mask_size_ bytes.

_l1d_, _l2_, _l3_
	Its shares in bytes: the group's portion of the cache, divided among the workers on it.
	A tile should take the budget's _fill_ percent of that.
	_l3_ is 0 if there is none.

_peers_, _peer_count_
	The workers on its L3, else on its L2, itself included, in ascending order.

*cachebudget_placement_pin*() sets the calling thread's affinity to a worker's mask.
Pinning the main thread narrows the process's own budget to that mask, unless its
handle was opened with *CACHEBUDGET_IGNORE_AFFINITY*.

# ORDER OF PLACES

The CPUs are filtered by kind, then by node, then by subset. A place is a core, or with _smt_ a
CPU, and has a rank within its parent at each layer. Places sort by their innermost _c_ ranks,
innermost first, and then by the others, outermost first. For compact, _c_ is _permute_; for
scatter, it is _depth_ - 1 - _permute_; _permute_ counts as at most _depth_ - 1. Worker _i_ gets place
_i_ + _offset_, modulo the number of places.

The fastest kind of core comes first. Within a kind, cores outside the L3 come last, and
isolated CPUs come after all others. Where _c_ > 0, every core of every kind is used before any
second thread.

This is the order of LLVM's OpenMP runtime with KMP_AFFINITY, except that libomp places on
threads by default, ignores kinds, sorts siblings by hardware id and not by CPU number, and may
see fewer layers than sysfs shows.

# SUBSETS

A subset has the syntax of libomp's KMP_HW_SUBSET: up to 16 items of the
form [_COUNT_]_LAYER_[@_OFFSET_][:_ATTRIBUTE_], in any order and letter case, joined by a comma, x or &.

_COUNT_, _OFFSET_
	How many to keep (\* or nothing for all), and how many to skip first.

_LAYER_
	*socket* or *package*, *die*, *node* or *numa_domain*, *llc*, *l3*, *l2* (also *tile* or *module*),
	*l1*, *core* or *thread*; or the start of one, such as *s*, *n*, *c* or *t*.

_ATTRIBUTE_
	For the cores of any machine with several kinds: *intel_core* (the fastest kind),
	*intel_atom* (the others), or *eff0*, *eff1* and so on, from the slowest.

An item counts within each object of the nearest outer layer that is a package, a core or named
by another item. After a leading colon only the named layers count. Unlike in libomp, a subset
that cannot be met is an error.

```
1s,4c@2,1t   the first package's third to sixth cores, a thread of each
2c           two cores of each package
:2c          two cores in all
*l3,1c       a core of each L3
2c:intel_core&4c:intel_atom   two fast and four slow cores a package
```

# ERRORS

Whenever *cachebudget_place*() fails it names the cause in _error_->text, unless
_error_ is NULL. The text may quote the subset, whatever bytes that holds.

*EINVAL*
	A NULL argument, an option that is wrong on any machine, more than 8192 workers,
	or a worker past the last. From pinning also: the process may no longer use any
	CPU of the mask.

*ENOENT*
	The snapshot's CPUs cannot satisfy a node, a subset item or the granularity.

*E2BIG*
	A struct sets a field that this release does not know.

*ERANGE*
	A CPU does not fit _mask_size_.

*ENOMEM*
	Out of memory.

# SEE ALSO

*cachebudget*(1), *cachebudget-tile*(3), *libcachebudget*(3), *sched_setaffinity*(2)
