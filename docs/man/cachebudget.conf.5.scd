cachebudget.conf(5)

# NAME

cachebudget.conf - configuration of cachebudgetd and cachebudget

# SYNOPSIS

/etc/cachebudget.conf

# DESCRIPTION

The file is optional. *cachebudgetd*(8) reads it at start and on *SIGHUP*, and
*cachebudget*(1) when it works out a budget by itself. *libcachebudget*(3) never
reads it: programs get these settings from the daemon.

Any mistake rejects the whole file, with its name, the line and the cause. To check
a file before reloading, run *cachebudgetd --check --config* _FILE_.

# SECTIONS

## [budget]

*fill* = _PERCENT_
	How much of its share of a cache a thread should plan to fill: a whole number
	from 1 to 100, with or without *%*. The default is 70.

*max_threads* = _COUNT_
	The most threads that any group is told to run, from 1 to 8192. It only lowers
	what the CPUs and the quota allow. By default there is no cap. A process can
	lower its own count further with *CACHEBUDGET_MAX_THREADS*.

## [cache]

*l1d*, *l2*, *l3*, *l4* = _SIZE_
	The size of every instance of that level, for a machine whose firmware reports
	none or a wrong one. *cachebudget measure* suggests these lines. An L3 or L4
	that sysfs does not list is taken to be shared by a package. A size that is set
	here is not capped in a guest.

*l1d_cpus*, *l2_cpus*, *l3_cpus*, *l4_cpus* = _COUNT_
	How many CPUs share an instance of that level, from 1 to 8192, in place of what
	sysfs says. Every hardware thread counts. Whole cores fill the instances in the
	order of their numbers, and an instance spans packages only if a package has
	fewer CPUs. It does not add a level that has no size.

A _SIZE_ is a number and a unit, from 1K to 1024G, such as 48K or 1.25 MiB. *K*,
*KB* and *KiB* all mean 1,024 bytes, and likewise for *M* and *G*; *B* means bytes.
A number with no unit is refused, and so is one like 1.024K, whose point could be a
thousands separator.

## [group NAME]

There may be any number of these. _NAME_ is only a label.

*cgroup* = _PATH_
	Required. The section applies to this cgroup and all below it. Write the path
	as the host's /proc/_PID_/cgroup does, without /sys/fs/cgroup. It need not
	exist, and there are no wildcards.

*fill* = _PERCENT_, *max_threads* = _COUNT_
	Each replaces the one of *[budget]*, whether it is lower or higher.

Where several sections match, only the one with the longest path applies. With
cgroup v1, a section matches a process's cpuset or its cpu cgroup. Two sections may
not have the same path.

# SYNTAX

- A line is a [section], _key_ = _value_, a comment or empty.
- Sections, keys and units may be in any letter case. Paths may not.
- *#* or *;* starts a comment, also after a value. Within a path it does so only
  after a space.
- A value may be in single or double quotes, which a path with " #" or " ;" needs.
  There are no escapes, so the backslashes in systemd's names are written as they are.
- Indentation, a byte order mark, CRLF line endings and a path's trailing slash make
  no difference.
- An unknown section or key is an error, and so is a key set again to another value.
- A line may have 8,192 bytes, and the file 20,000 lines. That needs an inih that takes
  its settings at run time, as Debian's does. With another, a line over 198 bytes and a quoted
  " ;" are errors.

# EXAMPLE

```
[budget]
fill = 70

[cache]
l2 = 2M
l2_cpus = 4

[group inference]
cgroup = /system.slice/vllm.service
fill = 50
max_threads = 16
```

# SEE ALSO

*cachebudget*(1), *cachebudgetd*(8)
