"""threads_now of real processes under a made-up load, with a daemon and with none."""

import json
import os
import signal
import subprocess
import threading
import time

import pytest

from harness import BUILD, MAX_WAIT, Daemon, Lines, Root, cli, cli_json, eventually

HELPERS = BUILD / "tests/tool"
CPUS = sorted(os.sched_getaffinity(0))


class Machine:
    """Four CPUs. Only the test says which are busy and who computes, whatever the host does."""

    def __init__(self, scratch, source):
        self.root = Root(scratch / "root").machine(1, 1, 4, 1)
        self.root.write("proc/version", "")  # followers with no cgroup find each other here
        self.daemon, self.source = Daemon(self.root, scratch), source
        self.env = {**self.daemon.env, "ROOT": str(self.root),
                    "LD_PRELOAD": str(HELPERS / "cpu_clock.so")}
        self.latest, self.busy_cpus = {}, 0
        self.closing, self.clock = threading.Event(), threading.Thread(target=self.tick)
        self.clock.start()

    def tick(self):
        """Idle time runs far ahead of the clock, so that a late write is not taken for work."""
        ticks, idle = 0, [0] * 4
        while not self.closing.wait(0.005):
            ticks += 1
            idle = [was + 1000 * (cpu >= self.busy_cpus) for cpu, was in enumerate(idle)]
            self.root.write("proc/stat", "cpu  0\n" + "\n".join(
                f"cpu{cpu} {ticks} 0 0 {idle[cpu]} 0 0 0 0" for cpu in range(4)))

    def start(self, *arguments):
        self.daemon.clients.append(Lines([HELPERS / "follower", *arguments], env=self.env))
        return self.daemon.clients[-1].pid

    def compute(self, *pids):
        for pid in pids:
            self.root.write(f"proc/{pid}/computes", "")
        self.busy_cpus = 4

    def read(self):
        for program in self.daemon.clients:
            while line := program.line(0.01):
                budget = json.loads(line)
                self.latest[budget["pid"]] = budget["source"], budget["threads_now"]
        return self.latest

    def expect(self, shares, hold=0.0):
        """Waits until these processes have had these shares for `hold` seconds."""
        expected = {pid: (self.source, share) for pid, share in shares.items()}
        since = start = time.monotonic()
        while (differs := not expected.items() <= self.read().items()) or (
                time.monotonic() < since + hold):
            assert time.monotonic() < start + MAX_WAIT, f"expected {expected}, not {self.latest}"
            if differs:
                since = time.monotonic()


@pytest.fixture(params=["daemon", "local"])
def machine(request, scratch):
    machine = Machine(scratch, request.param)
    try:
        if request.param == "daemon":
            machine.daemon.start(env=machine.env)
        yield machine
    finally:
        machine.closing.set()
        machine.clock.join()
        machine.daemon.close()


def test_its_own_threads_do_not_count_against_it_even_with_two_handles(machine):
    follower = machine.start("serial", "twice")
    machine.busy_cpus = 4
    machine.expect({follower: 1})
    machine.compute(follower)
    machine.expect({follower: 4}, hold=1)


def test_workers_split_the_cpus_and_give_them_back(machine):
    first, second = machine.start("wait"), machine.start("wait")
    machine.compute(first, second)
    machine.expect({first: 2, second: 2}, hold=0.7)
    machine.root.remove(f"proc/{second}/computes")
    machine.expect({first: 4}, hold=0.7)
    machine.compute(second)
    machine.expect({first: 2, second: 2})
    machine.daemon.clients.pop().stop()
    machine.expect({first: 4}, hold=0.7)


def test_forked_workers_follow_and_their_waiting_parent_takes_nothing(machine):
    parent = machine.start("fork")
    eventually(lambda: len(machine.read()) == 3)
    first, second = machine.latest.keys() - {parent}
    machine.compute(first, second)
    machine.expect({first: 2, second: 2})
    os.kill(second, signal.SIGKILL)
    machine.expect({first: 4}, hold=0.7)


@pytest.mark.parametrize("mode", ["serial", "wait", "poll"])
def test_a_busy_loop_counts(machine, mode):
    follower = machine.start(mode)
    for machine.busy_cpus in 1, 0:
        machine.expect({follower: 4 - machine.busy_cpus}, hold=0.3)


@pytest.mark.parametrize("others, share, reason", [
    (0, 1, "may run 1; other work in the cgroup uses the rest"),
    (1, 2, "may run 4, shared with 1 that is computing; no other work"),
], ids=["other work", "a follower"])
def test_the_tool_gives_the_number_and_its_reason(machine, others, share, reason):
    machine.compute(*(machine.start("wait") for _ in range(others)))
    explain = "explain", ("--ignore-affinity" if machine.source == "daemon" else
                          f"--root={machine.root}")
    plain = cli_json(*explain, env=machine.env)
    assert (plain["threads_now"], plain["load"]) == (plain["threads"], None)

    load = dict(cause="none" if others else "group", allowance=4 if others else 1,
                other_followers=others,
                sampled_by="daemon" if machine.source == "daemon" else "process")
    eventually(lambda: cli_json(*explain, "--follow-load", env=machine.env).items() >=
               dict(threads_now=share, load=load).items())
    eventually(lambda: reason in cli(*explain, "--follow-load", env=machine.env).stdout)


@pytest.mark.parametrize("machine", ["daemon"], indirect=True)
def test_a_follower_outlives_the_daemon_and_finds_the_next(machine):
    follower = machine.start("wait")
    machine.expect({follower: 4})
    machine.daemon.stop(signal.SIGKILL)
    machine.source, machine.busy_cpus = "stale", 1
    machine.expect({follower: 3})
    machine.daemon.start(env=machine.env)
    machine.source, machine.busy_cpus = "daemon", 2
    machine.expect({follower: 2})


@pytest.mark.parametrize("cpus, settings", [
    (CPUS[:1], dict(OMP_PROC_BIND="true")),
    (CPUS[:1], dict(OMP_PLACES="cores")),
    (CPUS[:1], {}),
    (CPUS, dict(OMP_PLACES=f"{{{CPUS[0]}}}")),
    (CPUS, dict(OMP_PROC_BIND="master", OMP_PLACES="threads")),
])
def test_the_openmp_example_runs_one_thread_on_one_cpu(cpus, settings):
    output = subprocess.check_output([BUILD / "examples/openmp_resize", "1"], text=True,
                                     env={"CACHEBUDGET_SOCKET": "/nonexistent", **settings},
                                     preexec_fn=lambda: os.sched_setaffinity(0, cpus))
    assert output == "batch 1: 78498 primes, threads 1\n"


@pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")
def test_the_bound_openmp_example_follows_the_quota(root, daemon):
    root.cgroup("/job", quota=2)
    job = daemon.start().client("/job", "env", "OMP_PROC_BIND=true", "OMP_WAIT_POLICY=passive",
                                BUILD / "examples/openmp_resize", 1000000)
    for threads in 2, 1, 2:
        root.cgroup("/job", quota=threads)
        eventually(lambda: job.line().endswith(f": 78498 primes, threads {threads}"))
