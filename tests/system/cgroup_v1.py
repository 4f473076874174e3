"""cgroup v1 in a made-up root."""

CPUSET, CPU = "sys/fs/cgroup/cpuset", "sys/fs/cgroup/cpu,cpuacct"


def mount(root):
    """As systemd's hybrid layout has it: v2 is mounted too, with no controller."""
    root.write("proc/self/mountinfo", "\n".join([
        "29 24 0:25 / /sys/fs/cgroup ro - tmpfs tmpfs ro",
        "30 29 0:26 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw",
        f"31 29 0:27 / /{CPUSET} rw - cgroup cgroup rw,cpuset",
        f"32 29 0:28 / /{CPU} rw - cgroup cgroup rw,cpu,cpuacct"]))
    root.write("sys/fs/cgroup/unified/cgroup.controllers", "")
    cpuset(root, "", "0-7")
    quota(root, "", None)


def cpuset(root, name, cpus):
    for file in "cpuset.cpus", "cpuset.effective_cpus":
        root.write(f"{CPUSET}{name}/{file}", cpus)


def quota(root, name, cpus):
    root.write(f"{CPU}{name}/cpu.cfs_quota_us", round(cpus * 50000) if cpus else -1)
    root.write(f"{CPU}{name}/cpu.cfs_period_us", 50000)
