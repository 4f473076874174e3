"""An unprivileged client follows its cgroup's limits."""

from pathlib import Path

import pytest

from guest import ALL_CPUS, set_property, unique, unit_property

CGROUPS = Path("/sys/fs/cgroup")


def main_pid(client):
    return unit_property(client.unit, "MainPID")


@pytest.mark.boots("v2", "v1")
def test_the_boot_has_the_cgroup_version_of_its_name(boot):
    assert (CGROUPS / "cgroup.controllers").exists() == (boot == "v2")
    assert (CGROUPS / "cpuset/cpuset.cpus").exists() == (boot == "v1")


def test_allowed_cpus_and_their_reset(clients):
    """The kernel will not empty a cpuset in use, so a reset works only where systemd can switch
    the controller off: in a slice where no other unit needs it."""
    client = clients.service(f"Slice={unique('own')}.slice")
    whole = client.sees(cpus=ALL_CPUS, cores=4, threads=8, quota=None, guesses=[])
    assert (whole["l2"]["instances"], whole["l3"]["instances"]) == (4, 2)

    set_property(client.unit, "AllowedCPUs=0-2")
    part = client.sees(cpus=[0, 1, 2], cores=2, threads=3)
    assert part["l2"]["total"] == whole["l2"]["size"] * 3 // 2
    assert part["l3"]["total"] == whole["l3"]["size"] * 3 // 4

    set_property(client.unit, "AllowedCPUs=")
    client.sees(cpus=ALL_CPUS, threads=8, l3=whole["l3"])


@pytest.mark.boots("v2", "v1")
def test_a_quota_and_its_reset(clients):
    client = clients.service()
    client.sees(quota=None, threads=8)
    set_property(client.unit, "CPUQuota=250%")
    client.sees(quota=2.5, threads=2, threads_ceil=3, cpus=ALL_CPUS)
    set_property(client.unit, "CPUQuota=")
    client.sees(quota=None, threads=8, guesses=[])


@pytest.mark.boots("v2", "v1")
def test_the_quota_of_a_parent_slice(clients):
    parent = unique("parent") + ".slice"
    client = clients.service(f"Slice={parent}")
    client.sees(threads=8)
    for cpus in 2, 3:
        set_property(parent, f"CPUQuota={cpus}00%")
        client.sees(quota=cpus, threads=cpus)
    set_property(parent, "CPUQuota=")
    client.sees(quota=None, threads=8)


def test_the_cpus_of_a_parent_slice(clients):
    parent = unique("parent") + ".slice"
    client = clients.service(f"Slice={parent}", "AllowedCPUs=2-5")
    client.sees(cpus=[2, 3, 4, 5])
    set_property(parent, "AllowedCPUs=4-7")
    client.sees(cpus=[4, 5], cores=1, group_threads=2)
    set_property(parent, "AllowedCPUs=0-7")
    client.sees(cpus=[2, 3, 4, 5], group_threads=4)


@pytest.mark.boots("v2", "v1")
def test_a_process_that_is_moved_follows_its_new_cgroup(clients, boot):
    client, host = clients.service("CPUQuota=300%"), clients.service("CPUQuota=500%")
    client.sees(threads=3)
    host.sees(threads=5)
    hierarchy = CGROUPS / "cpu" if boot == "v1" else CGROUPS

    (hierarchy / "system.slice" / host.unit / "cgroup.procs").write_text(main_pid(client))
    client.sees(threads=5)
    set_property(host.unit, "CPUQuota=600%")
    client.sees(threads=6)


@pytest.mark.boots("v1")
def test_a_v1_cpuset_beside_a_quota_at_another_path(clients):
    cpuset = CGROUPS / "cpuset" / unique("pinned")
    cpuset.mkdir()
    (cpuset / "cpuset.mems").write_text("0")
    (cpuset / "cpuset.cpus").write_text("4-7")
    client = clients.service("CPUQuota=300%")
    client.sees(cpus=ALL_CPUS, threads=3)

    (cpuset / "cgroup.procs").write_text(main_pid(client))
    client.sees(cpus=[4, 5, 6, 7], threads=3)
    (cpuset / "cpuset.cpus").write_text("2-3")
    client.sees(cpus=[2, 3], quota=3, group_threads=2)
