libcachebudget(3)

# NAME

libcachebudget - live thread counts and CPU cache budgets

# SYNOPSIS

```
#include <cachebudget.h>

int cachebudget_open(struct cachebudget_client **client, unsigned flags);
void cachebudget_close(struct cachebudget_client *client);

int cachebudget_get(struct cachebudget_client *client,
                    struct cachebudget *budget, size_t size);
int cachebudget_read(const struct cachebudget_client *client,
                     struct cachebudget *budget, size_t size);
int cachebudget_cpus(struct cachebudget_client *client,
                     void *mask, size_t mask_size);
int cachebudget_for_cpus(struct cachebudget_client *client,
                         const void *mask, size_t mask_size,
                         struct cachebudget *budget, size_t size);

int cachebudget_wait(struct cachebudget_client *client,
                     uint64_t generation, int timeout_ms);
int cachebudget_wake(struct cachebudget_client *client);
int cachebudget_fd(struct cachebudget_client *client);
int cachebudget_dispatch(struct cachebudget_client *client);

const char *cachebudget_fallback_reason(
    const struct cachebudget_client *client);
const char *cachebudget_source_name(uint32_t source);
```

Build with *pkg-config --cflags --libs cachebudget*.

# DESCRIPTION

The library tells a process how many threads to run and how many bytes of each cache
a thread may plan on, and keeps that true while its cpuset, quota and affinity and
the online CPUs change. It needs only libc, starts no thread, prints nothing and
never exits. Threads may share a handle, and a child may go on using it after
*fork*(2). No call changes _errno_.

The header describes each field of *struct cachebudget*. Most callers want _threads_
for a pool and _l2.budget_ for a tile. Pass *sizeof \*budget* as _size_: later
releases only append fields, and those that the library does not know are set to 0.
A _mask_ is a *cpu_set_t*, or one from *CPU_ALLOC*(3), with its size in bytes.

## Opening

*cachebudget_open*() waits at most 100 ms for *cachebudgetd*(8), and works without
it. The main thread's affinity narrows the CPUs unless _flags_ is
*CACHEBUDGET_IGNORE_AFFINITY*, which is for runtimes that pin that thread.

With *CACHEBUDGET_FOLLOW_LOAD* in _flags_, _threads_now_ is the number of threads that
the process can keep running beside all other work, from 1 to _threads_. It settles
within a second, and each change moves the generation. On such a handle
*cachebudget_get*() makes system calls up to 20 times a second. With no daemon it
samples /proc and its cgroups itself ten times a second, also while waiting, and
*cachebudget_fd*() then becomes readable as often. Without the flag, or where the
kernel's counters are missing or virtual, _threads_now_ equals _threads_.

*cachebudget_close*() frees the handle, which no other thread may be using.

## Reading

*cachebudget_get*() copies the current budget; call it before each batch of work. It
never waits for the daemon or another thread, and makes system calls only after a
change and once a second.

*cachebudget_read*() copies the handle's last budget without looking for a newer
one. It alone is safe in a signal handler.

*cachebudget_cpus*() writes the CPUs that the process may run on.
*cachebudget_for_cpus*() computes the budget that the online CPUs of _mask_ would
have under the current quota.

## Following changes

A budget's _generation_ counts the changes that its handle has seen.
*cachebudget_wait*() sleeps until that differs from _generation_, and then returns
in every waiting thread. A negative _timeout_ms_ never ends. It is the only call
that is a cancellation point.

*cachebudget_wake*() ends every wait that is in progress with *-ECANCELED* or, if there
is none, the next one. Use it to stop a waiting thread before closing the handle.

For an event loop, poll the descriptor from *cachebudget_fd*(), and call
*cachebudget_dispatch*() when it is readable. That returns 1 if the generation moved
since the last dispatch, else 0. The handle owns the descriptor, whose number stays
while daemons come and go. A child must call *cachebudget_fd*() again before it
polls.

## Sources

A budget's _source_, which *cachebudget_source_name*() spells out, is one of:

*CACHEBUDGET_SOURCE_DAEMON*
	Live from the daemon.

*CACHEBUDGET_SOURCE_LOCAL*
	No daemon was reached. The library reads sysfs and the limits that the process
	can see, with no configuration.

*CACHEBUDGET_SOURCE_STALE*
	The daemon was lost. As above, but with the daemon's configuration, and with its
	last quota if that is the smaller.

The library keeps trying to reach the daemon. Until it does,
*cachebudget_fallback_reason*() says why not, in a static string; then it returns
NULL.

## Snapshots

A snapshot is an unchanging copy of a budget, its CPUs and the machine behind it. It
is what *libcachebudget-plan*(3) plans from.

*cachebudget_snapshot_take*(_client_, &_snapshot_), *cachebudget_snapshot_free*(_snapshot_)
	Make one, and free it along with what the calls below returned.

*cachebudget_snapshot_get*(_snapshot_, &_budget_, _size_), *cachebudget_snapshot_cpus*(_snapshot_, _mask_, _mask_size_)
	Copy its budget and its CPUs.

*cachebudget_snapshot_get_cpu*(_snapshot_, _number_, &_cpu_, _size_)
	Copy the core, die, package, node, kind and caches of an online CPU; *-ENOENT* for
	any other number.

*cachebudget_snapshot_budget*(_snapshot_), *cachebudget_snapshot_cpu*(_snapshot_, _number_)
	The same in place, or NULL. Fields that the library does not know read as 0.

*cachebudget_snapshot_select*(_snapshot_, _mask_, _mask_size_)
	Turn it into a snapshot for other CPUs.

## Resources

A handle keeps one descriptor, one more if it follows the load, two more once it has waited,
and four more for *cachebudget_fd*(). Its segment takes at most 2 MiB of address space, which
*mlockall*(2) counts. Any call but *cachebudget_read*() needs 16 KiB of stack, and 16 bytes more
for each CPU of the machine. A handle whose call was left by an exception or by *longjmp*(3)
must not be used again.

# RETURN VALUE

Calls that return *int* give 0 or more on success. On failure they give a negative
errno and leave their outputs alone.

*-EINVAL*
	A NULL argument, an unknown flag, or a _mask_ with no online CPU.

*-ERANGE*
	A CPU does not fit in _mask_.

*-ETIMEDOUT*, *-EINTR*
	*cachebudget_wait*() ran out of time, or a signal interrupted its sleep.

*-ECANCELED*
	*cachebudget_wake*() ended the wait.

*-EMFILE*, *-ENFILE*
	*cachebudget_fd*() lacks descriptors.

*-ENOMEM*
	Memory ran out.

# ENVIRONMENT

*CACHEBUDGET_SOCKET*
	The daemon's socket, in place of /run/cachebudget/socket. Set-uid programs
	ignore it.

*CACHEBUDGET_MAX_THREADS*
	A cap on _threads_, _threads_ceil_ and _threads_now_, read when a handle is opened.
	Ignored unless it is a whole number from 1 up, and by set-uid programs.

# EXAMPLE

```
struct cachebudget_client *client;
struct cachebudget budget;

if (cachebudget_open(&client, 0) < 0)
    return -1;
while (more_work()) {
    cachebudget_get(client, &budget, sizeof budget);
    run_batch(budget.threads, budget.l2.budget);
}
cachebudget_close(client);
```

# SEE ALSO

*cachebudget*(1), *libcachebudget-plan*(3), *cachebudget.conf*(5), *cachebudgetd*(8)
