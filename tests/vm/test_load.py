"""threads_now under real quotas and weights, with the daemon in its sandbox and with none."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from guest import MAX_WAIT, PROGRAMS, eventually, run, unique
from harness import Lines

pytestmark = pytest.mark.boots("v2", "v1")


class Cgroups:
    """Cgroups made by hand, which is quicker than a unit for each, and the programs in them."""

    def __init__(self, unified):
        self.unified = unified
        self.top = Path("/sys/fs/cgroup" if unified else "/sys/fs/cgroup/cpu,cpuacct")
        self.control = self.top / "cgroup.subtree_control"
        self.had_cpu = not unified or "cpu" in self.control.read_text().split()
        self.made, self.programs = [], []
        self.env = dict(os.environ)

    def make(self, parent=None, weight=100, quota=None):
        parent = parent or self.top
        cgroup = parent / unique("load")
        if self.unified:
            (parent / "cgroup.subtree_control").write_text("+cpu")
        cgroup.mkdir()
        self.made.append(cgroup)
        if self.unified:
            (cgroup / "cpu.weight").write_text(str(weight))
        else:
            (cgroup / "cpu.shares").write_text(str(weight * 1024 // 100))
        if quota:
            name = "cpu.max" if self.unified else "cpu.cfs_quota_us"
            (cgroup / name).write_text(str(quota * 100000))
        return cgroup

    def start(self, cgroup, *arguments, cpus=None):
        return self.start_command(cgroup, [PROGRAMS / "follower", *arguments], cpus)

    def start_command(self, cgroup, command, cpus=None):
        def enter():
            (cgroup / "cgroup.procs").write_text("0")
            os.sched_setaffinity(0, cpus or range(8))
            os.setuid(65534)

        program = Lines(command, preexec_fn=enter, env=self.env)
        program.last = {}
        self.programs.append(program)
        return program

    def expect(self, followers, shares):
        """Waits until the followers have these shares at one time, in any order."""
        def seen():
            for follower in followers:
                while line := follower.line(0.05):
                    follower.last = json.loads(line)
            return [follower.last.get("threads_now", 0) for follower in followers]

        try:
            eventually(lambda: sorted(seen()) == sorted(shares))
        except AssertionError:
            pytest.fail(f"expected {shares}, but last saw {seen()}")
        source = "local" if "CACHEBUDGET_SOCKET" in self.env else "daemon"
        eventually(lambda: seen() and all(each.last["source"] == source for each in followers))

    def close(self):
        for program in self.programs:
            program.stop()
        for cgroup in reversed(self.made):
            cgroup.rmdir()
        if not self.had_cpu:  # systemd must find it as it left it
            subprocess.run(["tee", self.control], input=b"-cpu", capture_output=True)


@pytest.fixture(params=["daemon", "local"])
def cgroups(request, boot, clients):
    cgroups = Cgroups(unified=boot == "v2")
    if request.param == "local":
        cgroups.env["CACHEBUDGET_SOCKET"] = "/nonexistent"
    yield cgroups
    cgroups.close()


def test_workers_split_a_quota(cgroups):
    group = cgroups.make(quota=5)
    first, second = (cgroups.start(group, "compute") for _ in range(2))
    cgroups.start(group, "wait")
    cgroups.expect([first, second], [3, 2])
    second.stop()
    cgroups.expect([first], [5])


@pytest.mark.boots("v2")
def test_pools_under_run_shrink_when_a_quota_makes_them_wait(cgroups):
    group = cgroups.make(quota=2)
    command = ["cachebudget", "run", "--follow", "lockstep", "--", PROGRAMS / "lockstep"]
    first = cgroups.start_command(group, command)
    first.until(team=2)
    second = cgroups.start_command(group, command)
    for pool in first, second:
        pool.until(MAX_WAIT, team=1)
    second.stop()
    while first.line(0.05):
        continue
    first.until(MAX_WAIT, team=2)


def test_a_sibling_under_the_same_quota(cgroups):
    pod = cgroups.make(quota=4)
    follower = cgroups.start(cgroups.make(pod), "compute")
    sibling = cgroups.start(cgroups.make(pod), "busy", 1)
    cgroups.expect([follower], [3])
    sibling.stop()
    cgroups.expect([follower], [4])


def test_a_group_keeps_what_its_weight_entitles_it_to(cgroups):
    """The neighbour fills all four CPUs first, so none is ever idle."""
    parent = cgroups.make()
    neighbour = cgroups.start(cgroups.make(parent, weight=100), "busy", 4, cpus=range(4))
    follower = cgroups.start(cgroups.make(parent, weight=300), "wait", cpus=range(4))
    cgroups.expect([follower], [3])
    neighbour.stop()
    cgroups.expect([follower], [4])


@pytest.mark.boots("v2")
def test_a_file_mounted_over_proc_stat_is_not_believed(tmp_path):
    """As lxcfs mounts one. This one is a live copy, so only its file system gives it away."""
    copy = tmp_path / "stat"
    copy.write_text(Path("/proc/stat").read_text())
    explain = "CACHEBUDGET_SOCKET=/nonexistent cachebudget explain --follow-load --json"
    copier = Lines(["python3", "-IS", "-c", "import sys, time\nprint(flush=True)\n"
                    "while not time.sleep(0.05): "
                    "open(sys.argv[1], 'r+').write(open('/proc/stat').read())", copy])
    try:
        copier.line(MAX_WAIT)
        eventually(lambda: json.loads(run("sh", "-c", explain))["load"]["cause"] != "unknown")
        budget = json.loads(run("unshare", "--mount", "sh", "-c",
                                f"mount --bind {copy} /proc/stat && {explain}"))
    finally:
        copier.stop()
    assert (budget["load"]["cause"], budget["threads_now"]) == ("unknown", 8)
