"""`cachebudget ps` on real processes, and the switches for a rollout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness import BUILD, Lines, Root, cli, cli_json, eventually
from run_harness import (ASK, COUNTED, HELPERS, ONE_CPU_JOB, RUN, Group, LargeGroup, answers,
                         ask_again, await_count, needs_two_cpus, on_large_host)

LOCKSTEP = BUILD / "tests/vm/programs/lockstep"
WORKER = [sys.executable, "-uc", "import sys\nfor line in sys.stdin: exec(line); print()"]
PRODUCT = "import numpy; numpy.ones((300, 300)) @ numpy.ones((300, 300))"
COUNT_CPUS = "import os; os.cpu_count()"


def process_of(pid, *options):
    [process] = cli_json("ps", "--pid", pid, *options)["processes"]
    return process


def pools_of(pid, *options):
    return {pool.pop("name"): pool for pool in process_of(pid, *options)["pools"]}


def counts(pool):
    return pool["state"], pool["own"], pool["threads"], pool["budget"]


def do(worker, code):
    worker.process.stdin.write(f"{code}\n".encode())
    return worker.line()


def await_pool(worker, expected):
    eventually(lambda: do(worker, PRODUCT) == "" and
               counts(pools_of(worker.pid)["openblas"]) == expected)
    return pools_of(worker.pid)["openblas"]


@pytest.fixture
def start():
    """Starts programs with no daemon."""
    def start(*command, **variables):
        settings = [f"{name}={value}" for name, value in variables.items()]
        programs.append(Lines(["env", "CACHEBUDGET_SOCKET=/nonexistent", *settings, *command]))
        return programs[-1]

    programs = []
    yield start
    for program in programs:
        program.stop()


@needs_two_cpus
def test_a_live_pool_and_a_count_at_start(daemon):
    group = LargeGroup(daemon, quota=1)
    worker = group.start(*RUN, "--ignore-load", *WORKER)
    first = await_pool(worker, ("live", 24, 1, 1))
    assert "--ignore-load" in first["reason"]
    group.limit(2)
    assert await_pool(worker, ("live", 24, 2, 2))["changes"] == first["changes"] + 1

    do(worker, COUNT_CPUS)
    assert counts(pools_of(worker.pid)["python"])[:2] == ("start", 24)
    process = process_of(worker.pid)
    assert process["command"].startswith(f"{sys.executable} -uc import sys\\x0a")
    assert process["pid"] in [each["pid"] for each in cli_json("ps")["processes"]]
    assert "openblas: live, threads 2, own 24, budget 2" in cli("explain", "--pid",
                                                                worker.pid).stdout


@needs_two_cpus
@pytest.mark.parametrize("options, variables, expected, reason", [
    (["--follow=lockstep"], {}, ("live", 2, 1, 1), "follows the limits"),
    ([], {}, ("start", 2, 1, 1), "lockstep keeps its teams, as --follow does not name it"),
    (["--follow=lockstep", "--fixed"], {}, ("start", 2, 1, 1), "--fixed"),
    ([], {"OMP_NUM_THREADS": 3}, ("alone", 3, 3, 2), "OMP_NUM_THREADS is set"),
    (["--dry-run"], {}, ("alone", 2, 2, 1), "dry run; otherwise from the start"),
    (["--follow=lockstep"], {"CACHEBUDGET_DRY_RUN": 1}, ("alone", 2, 2, 1), "otherwise live"),
])
def test_the_record_has_the_team_that_really_runs(start, options, variables, expected, reason):
    program = start("taskset", "-c", "0,1", *RUN, *options, LOCKSTEP, **ONE_CPU_JOB, **variables)
    team = json.loads(program.line())["team"]
    [pool] = process_of(program.pid)["pools"]
    assert counts(pool) == expected and pool["threads"] == team and reason in pool["reason"]


@needs_two_cpus
def test_a_team_that_starts_with_one_thread_has_the_budget_of_its_start(start, scratch):
    """A file that may ask for the count keeps named code from growing."""
    other = scratch / "other.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-fopenmp", "-xc", "-", "-o", other], check=True,
                   input=b"int omp_get_max_threads(); int get() { return omp_get_max_threads(); }")
    program = start(*RUN, "--follow=lockstep", LOCKSTEP, LD_PRELOAD=other, **ONE_CPU_JOB)
    program.line()
    assert counts(pools_of(program.pid)["openmp"])[2:] == (1, 1)


@needs_two_cpus
def test_a_dry_run_changes_no_answer_of_libc():
    assert answers(*RUN, "--dry-run", ASK, **COUNTED, **ONE_CPU_JOB) == answers(ASK)


@needs_two_cpus
def test_a_dry_run_follows_the_budget_and_is_no_follower(daemon):
    group = LargeGroup(daemon, quota=1)
    worker = group.start(*RUN, "--dry-run", *WORKER)
    await_pool(worker, ("alone", 24, 24, 1))
    group.limit(2)
    assert await_pool(worker, ("alone", 24, 24, 2))["changes"] == 0
    assert do(worker, "import threadpoolctl as t; print(t.threadpool_info()[0]['num_threads'])"
              ) == "24"
    # A follower maps a second segment, of shares.
    assert Path(f"/proc/{worker.pid}/maps").read_text().count("memfd:cachebudget") == 1


@needs_two_cpus
def test_a_pool_that_keeps_its_count_shows_the_smaller_budget(start):
    program = start("taskset", "-c", "0,1", *RUN, LOCKSTEP)
    program.line()
    subprocess.run(["taskset", "-apc", "0", str(program.pid)], check=True, capture_output=True)
    pool = pools_of(program.pid)["openmp"]
    assert counts(pool) == ("start", 2, 2, 2) and pool["reason"].endswith("the budget is now 1")


@needs_two_cpus
def test_a_forked_child_has_a_record_of_its_own_and_closing_all_files_loses_none(start):
    worker = start(*RUN, *WORKER, **ONE_CPU_JOB)
    child = int(do(worker, "import os; r, w = os.pipe(); pid = os.fork(); pid or (os.cpu_count(), "
                           "os.closerange(w, 9999), os.read(r, 1), os._exit(0)); print(pid)"))
    assert eventually(lambda: pools_of(child)).keys() == {"python"}
    assert pools_of(worker.pid) == {}


@needs_two_cpus
def test_the_record_names_only_settings_that_count(start):
    worker = start(*RUN, *WORKER, **ONE_CPU_JOB, PYTHON_CPU_COUNT=64)
    told = int(do(worker, "import os; print(os.cpu_count(), end='')"))
    do(worker, "import ctypes; getenv = ctypes.CDLL(None).getenv; getenv(b'RAYON_NUM_THREADS'); "
               "os.environ['RAYON_NUM_THREADS'] = '16'; getenv(b'RAYON_NUM_THREADS')")
    assert {name: pool["threads"] for name, pool in pools_of(worker.pid).items()} == {
        "python": told, "rayon": 1}


def test_a_process_with_no_pool_is_listed_only_by_its_pid(start):
    for preload, text in (False, "not under run"), (True, "no runtime"):
        program = start(*RUN * preload, ASK)
        program.line()
        assert (process_of(program.pid)["preload"], pools_of(program.pid)) == (preload, {})
        assert text in cli("ps", "--pid", program.pid).stdout
        assert program.pid not in [each["pid"] for each in cli_json("ps")["processes"]]


def test_a_renamed_preload_under_musl(start, scratch):
    preload = shutil.copy(BUILD / "libcachebudget-preload.so", scratch / "cachebudget.so")
    program = start(HELPERS / "ask-musl", LD_PRELOAD=preload, **COUNTED, **ONE_CPU_JOB)
    program.line()
    os.unlink(preload)
    assert pools_of(program.pid)["--count"]["threads"] == 1


@pytest.mark.parametrize("command, variables, remedy", [
    ([LOCKSTEP], {}, "start it with `cachebudget run'"),
    ([HELPERS / "crowd-static"], {}, "start it with `cachebudget exec'"),
    ([HELPERS / "crowd-static"], {"CACHEBUDGET_THREADS": 1}, "it was given a count"),
    ([HELPERS / "crowd"], {}, "no runtime that run knows"),
    ([*RUN, HELPERS / "crowd"], {"CACHEBUDGET_DISABLE": 0}, "does not reach those threads"),
    ([*RUN, HELPERS / "crowd"], {"CACHEBUDGET_DISABLE": " "}, "does not reach those threads"),
    ([*RUN, LOCKSTEP], {}, "unset OMP_NUM_THREADS"),
    ([*RUN, LOCKSTEP], {"CACHEBUDGET_DISABLE": 1}, "without CACHEBUDGET_DISABLE"),
])
def test_a_crowded_process_gets_the_remedy_that_fits(start, command, variables, remedy):
    cpu = min(os.sched_getaffinity(0))
    program = start("taskset", "-c", cpu, "nice", *command, OMP_NUM_THREADS=6, **variables)
    [process] = eventually(lambda: [each for each in cli_json("ps")["processes"]
                                    if each["pid"] == program.pid and each["remedy"]])
    assert process["runnable"] >= 3 and process["budget"] == 1 and remedy in process["remedy"]


def under_yama():
    """What to put before a command, for it to find Yama on."""
    on_large_host(1)  # which skips without user namespaces
    return ["unshare", "-rm", "sh", "-ec", "cd /proc/sys; mount -t tmpfs none kernel; "
            'mkdir kernel/yama; echo 1 >kernel/yama/ptrace_scope; exec "$@"', "sh"]


def by_map_alone(scratch, pid):
    root = Root(scratch / "copy").machine().mount_cgroup2()
    root.place(pid, "/")
    root.write(f"proc/{pid}/maps", Path(f"/proc/{pid}/maps").read_text())
    return pools_of(pid, "--root", root)


@needs_two_cpus
def test_under_yama_the_map_holds_the_record(daemon, scratch):
    group = Group(daemon, quota=1)
    program = group.start(*under_yama(), *RUN, ASK, **COUNTED)
    program.line()
    descriptors = None
    for quota in [1, 2] * 25:  # more changes than may be mirrored at once
        group.limit(quota)
        await_count(program, quota)
        descriptors = descriptors or os.listdir(f"/proc/{program.pid}/fd")
    eventually(lambda: ask_again(program) and
               by_map_alone(scratch, program.pid) == pools_of(program.pid))
    assert pools_of(program.pid)["--count"]["changes"] >= 49
    assert Path(f"/proc/{program.pid}/maps").read_text().count("cachebudget-pool") == 1
    assert eventually(lambda: os.listdir(f"/proc/{program.pid}/fd") == descriptors)


def test_the_mirror_knows_that_a_sandbox_has_closed(start, scratch):
    worker = start(*under_yama(), *RUN, *WORKER)
    do(worker, f"{PRODUCT}; import ctypes; ctypes.CDLL(None).prctl(38, 1, 0, 0, 0)")
    pool = by_map_alone(scratch, worker.pid)["openblas"]
    assert pool["state"] == "start" and "sandboxes itself" in pool["reason"]


@pytest.mark.parametrize("forbidden, mirrored", [("prctl", True), ("no-memfd", False)])
def test_a_filter_that_forbids_the_mirror_kills_nothing(daemon, scratch, forbidden, mirrored):
    program = Group(daemon, quota=1).start(*under_yama(), HELPERS / "sandboxed", forbidden, *RUN,
                                           ASK, **COUNTED)
    program.line()
    assert pools_of(program.pid).keys() == {"--count"}
    assert bool(by_map_alone(scratch, program.pid)) == mirrored


@pytest.mark.parametrize("arguments, status, text", [
    ("--cpus=0", 2, "no --cpus"), ("extra", 2, "Too many"), ("--pid=4194305", 1, "No such process"),
    ("--cgroup=/no/such", 1, "no such cgroup")])
def test_wrong_usage(arguments, status, text):
    assert text in cli("ps", arguments, status=status).stderr
