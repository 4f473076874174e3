"""large-host itself, on which the other tests of reach and the benchmark's figures rest."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from harness import MAX_WAIT, eventually
from run_harness import LARGE_HOST, why_no_large_host


@pytest.fixture(autouse=True)
def supported():
    if why_no_large_host():
        pytest.skip(why_no_large_host())


def output(*arguments):
    """Reads to the end of the pipe, and so times out if the answering process holds it."""
    return subprocess.check_output([LARGE_HOST, *map(str, arguments)], text=True, timeout=MAX_WAIT)


def test_a_mask_may_be_longer_than_a_cpu_set_t():
    code = "import os; print([os.cpu_count(), sorted(os.sched_getaffinity(0))])"
    answer = output("--cpus", "5,1099", 1100, sys.executable, "-c", code)
    assert json.loads(answer) == [1100, [5, 1099]]


def test_siblings_are_adjacent():
    lines = output("--smt", 6, "lscpu", "--parse=CPU,CORE,NODE").splitlines()
    assert [line.split(",")[:2] for line in lines if not line.startswith("#")] == [
        [str(cpu), str(cpu // 2)] for cpu in range(6)]


def test_pinning_leaves_the_real_affinity_alone():
    command = ["grep", "Cpus_allowed_list", "/proc/self/status"]
    assert output(24, "taskset", "-c", "0,23", *command) == subprocess.check_output(
        command, text=True)


def test_the_command_keeps_the_pid_has_no_child_and_leaves_nothing_running(tmp_path):
    def processes():
        return subprocess.run(["grep", "-lsF", tmp_path, *Path("/proc").glob("[0-9]*/cmdline")],
                              stdout=subprocess.PIPE, text=True).stdout.split()

    code = ("import os; print(os.getpid(), open('/proc/thread-self/children').read(), flush=True);"
            "input()")
    with subprocess.Popen([LARGE_HOST, "4", sys.executable, "-c", code, tmp_path], text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as command:
        assert command.stdout.readline().split() == [str(command.pid)]
        assert len(processes()) == 2  # the command and the answering process
        command.communicate("\n", MAX_WAIT)
    eventually(lambda: not processes())
