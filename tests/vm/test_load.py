"""threads_now under real quotas and weights, with the daemon in its sandbox and with none."""

import json
from pathlib import Path

import pytest

from guest import MAX_WAIT, eventually, run
from harness import Lines

pytestmark = pytest.mark.boots("v2", "v1")


def test_workers_split_a_quota(cgroups):
    group = cgroups.make(quota=5)
    first, second = (cgroups.start(group, "compute") for _ in range(2))
    cgroups.start(group, "wait")
    cgroups.expect([first, second], [3, 2])
    second.stop()
    cgroups.expect([first], [5])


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
