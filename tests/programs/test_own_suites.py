"""Parts of psutil's and CPython's own test suites end the same under `run` as bare."""

import json
import sys

import pytest

from reach_host import HOST_CPUS, QUOTA, pretended_host
from reach_programs import SOURCES
from run_harness import RUN, needs_two_cpus


def only(*patterns):
    return [argument for pattern in patterns for argument in ("-k", pattern)]


# Left out are the tests that compare two readings of a clock or a counter, and so fail at random.
PSUTIL = [
    *(f"psutil.tests.test_{name}" for name in ("linux", "system", "process", "contracts")),
    *only("TestSystemCPUCount", "TestSystemCPUFrequency.test_emulate", "test_cpu_count",
          "test_cpu_steal_decrease", "TestProcessAgainstStatus.test_cpu",
          "*.TestProcess.test_cpu_affinity", "TestProcess.test_cpu_affinity_errs",
          "TestProcess.test_cpu_num", "TestProcess.test_cpu_percent_numcpus_none",
          "TestCpuAPIs.test_cpu_freq", "TestCpuAPIs.test_cpu_percent",
          "TestCpuAPIs.test_cpu_times_percent", "TestCpuAPIs.test_per_cpu_percent",
          "*.test_per_cpu_times", "test_per_cpu_times_percent", "TestSystemAPITypes.test_cpu"),
]

CPYTHON = {
    "os": ["test.test_os", "test.test_posix"],
    "subprocess": ["test.test_subprocess",
                   *only("*.ProcessTestCase.*env*", "*.RunFuncTestCase.*env",
                         "*.POSIXProcessTestCase.*_fds*", "*.POSIXProcessTestCase.*preexec*")],
    "futures": ["test.test_concurrent_futures",
                *only("test_default_workers", "*ForkProcessPoolExecutorTest.test_map",
                      "*ThreadPoolExecutorTest.test_map", "test_submit", "*.test_initializer")],
    "multiprocessing": ["test.test_multiprocessing_fork",
                        *only("test_cpu_count", "*.WithProcessesTestPool.test_map",
                              "*.WithProcessesTestPool.test_make_pool",
                              "*.WithProcessesTestProcess.test_process")],
}


def results(host, start, selection, *prefix, **variables):
    file = host.directory / "outcomes.json"
    start(*prefix, sys.executable, "-s", SOURCES / "outcomes.py", file, *selection, **variables)
    return json.loads(file.read_text())


def assert_same_outcomes(bare, lowered):
    outcomes = list(bare["outcomes"].values())
    assert outcomes.count("passed") > outcomes.count("failed"), "the suite is broken here"
    assert lowered["outcomes"] == bare["outcomes"]


@pytest.mark.parametrize("selection", [PSUTIL, *CPYTHON.values()], ids=["psutil", *CPYTHON])
def test_on_a_large_host(selection):
    """The daemon's root does not list the suite's children, so a job's share lowers them."""
    with pretended_host() as host:
        bare, lowered = (results(host, start, selection, SLURM_CPUS_PER_TASK=QUOTA)
                         for start in (host.bare, host.run))
    assert (bare["cpu_count"], lowered["cpu_count"]) == (HOST_CPUS, QUOTA)
    assert_same_outcomes(bare, lowered)


@needs_two_cpus
def test_psutil_on_the_real_machine():
    """Some of its tests fail on any pretended host, as /proc/stat and affinity calls disagree."""
    with pretended_host(quota=1) as host:
        bare, lowered = (results(host, host.output, PSUTIL, *prefix) for prefix in ([], RUN))
    assert_same_outcomes(bare, lowered)
