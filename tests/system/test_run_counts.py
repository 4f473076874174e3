"""Who is told the budget as a number of CPUs, and who the truth."""

import json
import shutil
import sys

import pytest

from run_harness import (ASK, HELPERS, LargeGroup, ONE_CPU_JOB, RUN, answers, ask_again,
                         await_count, needs_two_cpus, run)

pytestmark = needs_two_cpus

SCRIPTS = [["nproc"], ["getconf", "_NPROCESSORS_ONLN"],
           [sys.executable, "-c", "import os; print(os.cpu_count())"]]


def python(code):
    return [sys.executable, "-c", f"import ctypes, json, os\n{code}"]


def variable(name):
    """Prints it as a runtime finds it, or 0."""
    return python("getenv = ctypes.CDLL(None).getenv\ngetenv.restype = ctypes.c_char_p\n"
                  f"print(int(getenv(b'{name}') or 0))")


def test_unknown_code_gets_the_truth(daemon):
    group = LargeGroup(daemon, quota=4)
    ours, bare = group.answers(*RUN, ASK), group.answers(ASK)
    assert {**ours, "caches": None} == {**bare, "caches": None} and ours["online"] == 24


@pytest.mark.parametrize("name", ["indexer", "getconf", "sort"])
@pytest.mark.parametrize("launcher", [[], ["taskset", "-c", 1]], ids=["free", "pinned"])
def test_a_table_for_each_cpu_holds_under_any_name(scratch, launcher, name):
    program = shutil.copy(HELPERS / "indexer", scratch / name)
    assert answers(*launcher, *RUN, program, **ONE_CPU_JOB) == answers(*launcher, program)


@pytest.mark.parametrize("name, expected", [
    ("libtbb.so.12", 4), ("libtbb-1a2b.so.12", 4), ("libtbbmalloc.so.2", 24), ("libother.so", 24)])
def test_a_library_is_known_by_its_file(daemon, scratch, name, expected):
    library = shutil.copy(HELPERS / "runtime.so", scratch / name)
    code = f"print([ctypes.CDLL('{library}').online_cpus(), ctypes.CDLL(None).get_nprocs()])"
    assert LargeGroup(daemon, quota=4).answers(*RUN, *python(code)) == [expected, 24]


@pytest.mark.parametrize("quota, affinity, variables, expected", [
    (4, None, {}, 4),
    (2.1, None, {}, 3),
    (0.5, None, {}, 2),
    (4, None, {"LOCAL_WORLD_SIZE": 4}, 4),
    (4, None, {"OMPI_COMM_WORLD_LOCAL_SIZE": 8}, 4),
    (8, None, {"SLURM_CPUS_PER_TASK": 6}, 6),
    (8, None, {"SLURM_CPUS_PER_TASK": 6, "SLURM_STEP_TASKS_PER_NODE": 1, "LOCAL_WORLD_SIZE": 3,
               "TORCHELASTIC_RUN_ID": "a"}, 6),
    ("max", "4-9", {}, 6),
    ("max", None, {}, 24),
])
def test_counts_that_scripts_compute_with(daemon, quota, affinity, variables, expected):
    group = LargeGroup(daemon, quota, affinity)
    assert [group.answers(*RUN, *script, **variables) for script in SCRIPTS] == [expected] * 3


def test_a_script_on_one_cpu_gets_no_more_than_the_truth():
    assert [answers("taskset", "-c", 1, *RUN, *script) for script in SCRIPTS] == [1, 2, 2]


def test_a_pinned_rank_counts_for_all_ranks(daemon):
    group = LargeGroup(daemon, quota=8, affinity="0-1")
    assert group.answers(*RUN, *SCRIPTS[2], LOCAL_WORLD_SIZE=4) == 8


def test_python_keeps_the_truth_in_sysconf_and_in_masks(daemon):
    code = ("print([os.cpu_count(), os.sysconf('SC_NPROCESSORS_ONLN'), "
            "len(os.sched_getaffinity(0)), len(os.listdir('/proc/self/fd'))])")
    group = LargeGroup(daemon, quota=4)
    assert group.answers(*RUN, *python(code)) == [4, *group.answers(*python(code))[1:]]


@pytest.mark.parametrize("module, expected", [("llama_cpp.llama", 24), ("other", 4)])
def test_the_module_of_a_live_pool_gets_the_truth(daemon, module, expected):
    """But not the user's code that it calls."""
    code = f"""
from multiprocessing import cpu_count
scope = {{'__name__': '{module}', 'count': cpu_count, 'user': lambda: os.cpu_count()}}
exec('print([count(), user()])', scope)
"""
    assert LargeGroup(daemon, quota=4).answers(*RUN, *python(code)) == [expected, 4]


@pytest.mark.parametrize("command", [
    [HELPERS / "hint"], python("while True: print(os.cpu_count(), flush=True); input()")],
    ids=["c++", "python"])
def test_a_runtimes_count_stays_for_life(daemon, command):
    group = LargeGroup(daemon, quota=4)
    program, witness = group.start(*RUN, *command), group.start(*RUN, "--count=ask", ASK)
    first = json.loads(program.line())
    witness.line()
    group.limit(7)
    await_count(witness, 7)
    assert ask_again(program) == first


@pytest.mark.parametrize("program, options, expected", [
    ("hint", [], 4), ("hint-pinning", [], 24), ("hint-fixed-pinning", [], 24),
    ("hint-pinning", ["--count=hint*"], 4)])
def test_the_hint_is_the_budget_unless_cpu_numbers_matter(daemon, program, options, expected):
    assert LargeGroup(daemon, quota=4.5).answers(*RUN, *options, HELPERS / program) == expected


@pytest.mark.parametrize("plugin", ["hint-lazy.so", "hint-static.so"])
def test_a_plugin_that_uses_cpu_numbers_is_not_given_the_hint(plugin):
    code = ("ctypes.CDLL('libstdc++.so.6', os.RTLD_GLOBAL if 'static' in os.sys.argv[1] else 0)\n"
            "dlopen = ctypes.CDLL(None).dlopen\ndlopen.restype = ctypes.c_void_p\n"
            "ctypes.CDLL('', handle=dlopen(os.sys.argv[1].encode(), os.RTLD_LAZY)).main()")
    command = *python(code), HELPERS / plugin
    assert answers(*RUN, *command, **ONE_CPU_JOB) == answers(*command) > 1


@pytest.mark.parametrize("name, quota, variables, expected", [
    ("RAYON_NUM_THREADS", 4.5, {}, 5),
    ("RAYON_NUM_THREADS", 4, {"LOCAL_WORLD_SIZE": 2}, 2),
    ("RAYON_NUM_THREADS", 4, {"RAYON_NUM_THREADS": 9}, 9),
    ("RAYON_NUM_THREADS", 4, {"RAYON_RS_NUM_CPUS": 9}, 0),
    ("RAYON_NUM_THREADS", "max", {}, 0),
    *((name, 4, {}, 0) for name in ("OMP_NUM_THREADS", "BLIS_NUM_THREADS", "JULIA_NUM_THREADS",
                                    "CMAKE_BUILD_PARALLEL_LEVEL", "UV_THREADPOOL_SIZE")),
])
def test_a_variable_is_answered_only_to_lower_a_default(daemon, name, quota, variables,
                                                        expected):
    assert LargeGroup(daemon, quota).answers(*RUN, *variable(name), **variables) == expected


def test_a_count_above_the_affinity_is_not_given(daemon):
    group = LargeGroup(daemon, quota=8, affinity="0-1")
    assert group.answers(*RUN, *variable("TOKIO_WORKER_THREADS"), OMP_PROC_BIND="true") == 0


def test_a_quota_that_rust_sees_is_not_rounded_up(daemon, scratch):
    group = LargeGroup(daemon, quota=4.5)
    own = scratch / "cgroup"
    own.mkdir()
    (own / "cpu.max").write_text("450000 100000\n")
    (scratch / "mountinfo").write_text(f"30 24 0:26 / {own} rw - cgroup2 cgroup2 rw\n")
    (scratch / "membership").write_text("0::/\n")
    cover = (f'mount --bind {scratch}/mountinfo /proc/$$/mountinfo && '
             f'mount --bind {scratch}/membership /proc/$$/cgroup && exec "$@"')
    assert group.answers("unshare", "-rm", "sh", "-c", cover, "sh", *RUN,
                         *variable("RAYON_NUM_THREADS")) == 4


def test_the_log_names_the_runtime_and_both_counts():
    assert "getconf: " not in run(*RUN, "getconf", "PAGESIZE", CACHEBUDGET_LOG=1).stderr
    log = run(*RUN, HELPERS / "hint", CACHEBUDGET_LOG=1, **ONE_CPU_JOB).stderr
    assert log.count(f"c++: start, threads 1, own {answers(HELPERS / 'hint')}, budget 1") == 1
