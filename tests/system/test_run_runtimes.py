"""Runtimes that count CPUs in their own way, under a quota that they cannot see."""

import errno
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from harness import PROJECT, Root
from run_harness import (ANY_CPU, Group, HELPERS, LargeGroup, ONE_CPU_JOB, RUN, answers,
                         needs_two_cpus, run)

pytestmark = needs_two_cpus


def python(code):
    return [sys.executable, "-c", code]


def jvm(*launcher, options=(), **variables):
    """The processors and the collector that a JVM logs as it starts, and its standard error."""
    result = run(*launcher, "java", "-Xlog:gc,gc+init,os=debug", *options, "-version", **variables)
    count = re.search(r"Initial active processor count set to (\d+)", result.stdout)[1]
    return int(count), re.search(r"\] Using (\w+)\n", result.stdout)[1], result.stderr


def test_a_jvm_sees_a_hidden_quota_rounded_up(daemon):
    group = Group(daemon, quota=0.5)
    assert group.answers(*RUN, "java", PROJECT / "tests/preload/Processors.java") == 1


def test_a_jvm_keeps_its_collector_and_prints_nothing_more():
    _, collector, banner = jvm()
    assert jvm(*RUN, **ONE_CPU_JOB) == (1, collector, banner)
    assert jvm(*RUN, options=["-XX:+UseParallelGC"], **ONE_CPU_JOB) == (1, "Parallel", banner)


def test_a_jvm_with_one_collector_for_any_machine_gets_a_count_of_one(scratch):
    """As from JDK 27, which lacks the flag that keeps the collector."""
    home = Path(shutil.which("java")).resolve().parents[1]
    library = (home / "lib/server/libjvm.so").read_bytes()
    flag = b"AlwaysActAsServerClassMachine\0"
    if flag in library:
        def link_or_copy(source, destination):  # these two find the rest from their own path
            is_launcher = Path(source).name in ("java", "libjli.so")
            (shutil.copy if is_launcher else os.symlink)(source, destination)

        copy = shutil.copytree(home, scratch / "jdk", copy_function=link_or_copy,
                               ignore_dangling_symlinks=True)
        (copy / "lib/server/libjvm.so").unlink()
        (copy / "lib/server/libjvm.so").write_bytes(library.replace(flag, b"X" + flag[1:]))
        home = copy
    assert jvm(*RUN, PATH=home / "bin", **ONE_CPU_JOB)[0] == 1


@pytest.mark.parametrize("count", [1, 3])
def test_a_jvm_keeps_the_users_count(count):
    option = f"-XX:ActiveProcessorCount={count}"
    assert jvm(*RUN, options=[option], **ONE_CPU_JOB) == jvm(options=[option])
    assert jvm(*RUN, JAVA_TOOL_OPTIONS=option, **ONE_CPU_JOB) == jvm(JAVA_TOOL_OPTIONS=option)


def test_a_jvm_that_sees_its_limit_is_left_alone():
    pinned = ["taskset", "-c", "0"]
    count, collector, log = jvm(*pinned, *RUN, CACHEBUDGET_LOG=1)
    assert (count, collector) == jvm(*pinned)[:2] and "java: alone" in log
    assert "java: start" not in log


@pytest.mark.parametrize("own, parent, memory, expected", [
    ("max", "max", "max", "8 8192"),
    (2.5, "max", 1 << 30, "3 1024"),
    ("max", 1, 1 << 40, "8 8192"),
])
def test_a_jvm_is_expected_to_see_its_own_cgroup_only(scratch, own, parent, memory, expected):
    root = Root(scratch).mount_cgroup2()
    root.cgroup("/pod", quota=parent)
    root.cgroup("/pod/app", quota=own)
    root.place("self", "/pod/app")
    root.write("proc/self/status", "Cpus_allowed_list:\t0-7")
    root.write("sys/fs/cgroup/pod/app/memory.max", memory)
    assert run(HELPERS / "jvm_limits", root).stdout == expected + "\n"


# The pool starts with the first file operation.
NODE = ["node", "-e", """
const fs = require('fs'), threads = () => fs.readdirSync('/proc/self/task').length;
const before = threads();
require('crypto').pbkdf2('', '', 1, 1, 'sha1', () => console.log(JSON.stringify(
    {pool: threads() - before, parallelism: require('os').availableParallelism()})));
"""]


def test_node_counts_the_budget_and_keeps_a_pool_that_cannot_deadlock(daemon):
    assert Group(daemon, quota=1).answers(*RUN, *NODE) == {"pool": 4, "parallelism": 1}


def test_nodes_pool_is_never_raised(daemon):
    group = LargeGroup(daemon, quota=5.5)
    assert group.answers(*RUN, *NODE) == {"pool": 4, "parallelism": 6}
    assert group.answers(*RUN, *NODE, UV_THREADPOOL_SIZE=2)["pool"] == 2


LLAMA_VARIABLE = python("""
import ctypes
getenv = ctypes.CDLL(None).getenv
getenv.restype = ctypes.c_char_p
print(int(getenv(b'LLAMA_ARG_THREADS') or 0))
""")


def test_llamas_variable_is_answered_unless_the_user_gives_a_count():
    assert answers(*RUN, *LLAMA_VARIABLE, **ONE_CPU_JOB) == 1
    assert answers(*RUN, *LLAMA_VARIABLE, LLAMA_ARG_THREADS=7, **ONE_CPU_JOB) == 7
    assert answers(*RUN, *LLAMA_VARIABLE, "x" * 5000, "-t", "7", **ONE_CPU_JOB) == 0


def onnx_runtime(library):
    """Prints the list of CPUs that it reads, and how many it is left on once pinned to CPU 0."""
    return python(f"""
import ctypes, json, os
library, text = ctypes.CDLL('{library}'), ctypes.create_string_buffer(4096)
assert library.read_present_cpus(text, 4095) > 0 and library.pin_to(0) == 0
print(json.dumps([text.value.decode().strip(), len(os.sched_getaffinity(0))]))
""")


def test_only_onnx_runtime_reads_a_shorter_list_and_is_not_pinned(daemon, scratch):
    group = Group(daemon, quota=1)
    ours, other = (onnx_runtime(shutil.copy(HELPERS / "runtime.so", scratch / name))
                   for name in ("libonnxruntime.so.1", "libother.so"))
    assert group.answers(*RUN, *ours, **ANY_CPU) == ["0-1", len(os.sched_getaffinity(0))]
    assert group.answers(*RUN, *other) == answers(*other)


def test_onnx_runtime_gets_the_kernels_error_for_a_bad_path(scratch):
    library = shutil.copy(HELPERS / "runtime.so", scratch / "libonnxruntime.so.1")
    code = (f"import ctypes; library = ctypes.CDLL('{library}', use_errno=True); "
            "print([library.open_path(None), ctypes.get_errno()])")
    assert answers(*RUN, *python(code)) == [-1, errno.EFAULT]


def test_onnx_runtimes_list_has_no_cpu_beyond_its_length(daemon, scratch):
    library = shutil.copy(HELPERS / "runtime.so", scratch / "libonnxruntime.so.1")
    group = LargeGroup(daemon, quota="max", affinity="4-7")
    assert group.answers(*RUN, *onnx_runtime(library))[0] == "0-3"


def test_joblib_divides_the_budget_among_its_workers(daemon):
    code = """
import joblib, os
counts = joblib.Parallel(2)(joblib.delayed(os.getenv)('OMP_NUM_THREADS') for _ in range(2))
print([joblib.cpu_count(), joblib.cpu_count(only_physical_cores=True), *map(int, counts)])
"""
    assert LargeGroup(daemon, quota=6).answers(*RUN, *python(code)) == [6, 6, 3, 3]
