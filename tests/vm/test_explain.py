"""`explain` and `list` on real cgroups."""

import json

import pytest

from guest import run, set_property, unique, unit_property


@pytest.mark.boots("v2", "v1")
def test_both_name_the_slice_that_sets_a_limit_and_not_its_child(clients, boot):
    parent = unique("limited") + ".slice"
    client = clients.service(f"Slice={parent}", "CPUWeight=50")
    client.sees(threads=8)
    set_property(parent, "CPUQuota=200%", "AllowedCPUs=1-4")
    client.sees(quota=2, cpus=[1, 2, 3, 4] if boot == "v2" else list(range(8)))

    pid = unit_property(client.unit, "MainPID")
    explanation = json.loads(run("cachebudget", "explain", "--json", "--pid", pid))
    if boot == "v2":
        assert explanation["quota_file"] == f"/sys/fs/cgroup/{parent}/cpu.max"
        assert explanation["cpuset_files"] == [
            dict(file=f"/sys/fs/cgroup/{parent}/cpuset.cpus", cpus=[1, 2, 3, 4])]
        assert explanation["waste"]
    else:
        assert explanation["quota_file"].endswith(f"/{parent}/cpu.cfs_quota_us")

    rows = json.loads(run("cachebudget", "list", "--json"))["cgroups"]
    assert [(row["cgroup"], row["threads"], row["sets_cpuset"]) for row in rows
            if row["cgroup"].startswith(f"/{parent}")] == [(f"/{parent}", 2, boot == "v2")]
