"""What `ps`, `top`, `explain` and the metrics make of a record, which any process may forge."""

import random
import struct

import pytest
from prometheus_client.parser import text_string_to_metric_families

from harness import cli, cli_json
from records import PRELOAD_MAP, add_process, entry

LIVE = entry("pytorch", "live", "gives_way", 32, 1, 1)
KEPT = entry("lightgbm", "start", "unknown_release", 32, 4, 4, b"lib_lightgbm.so")
WITHIN = entry("java", "start", "counts_once", 32, 2, 2)
SCRIPT = entry("python", "start", "script", 32, 4, 4)
DRY = entry("openblas", "live", "follows", 32, 32, 2, dry_run=True)
CGROUPS = {"/live": [LIVE, SCRIPT], "/kept": [KEPT], "/partly": [LIVE, KEPT], "/start": [WITHIN],
           "/dry": [DRY], "/idle": []}


@pytest.fixture
def fleet(root):
    """Each cgroup has a quota of 2, and a process with 8 runnable threads."""
    for number, (name, entries) in enumerate(CGROUPS.items(), 1):
        root.cgroup(name, quota=2)
        root.write(f"sys/fs/cgroup{name}/cpu.stat", "nr_periods 10\nnr_throttled 9")
        add_process(root, 100 * number, name, *entries, runnable=8)
    return root


def test_top_says_who_follows(fleet):
    rows = map(str.split, cli("top", "--root", fleet).stdout.splitlines()[1:])
    assert {row[6]: row[5] for row in rows} == {
        "/": "partly", "/live": "yes", "/kept": "no", "/partly": "partly", "/start": "start",
        "/dry": "no", "/idle": "no"}
    assert {row["cgroup"] for row in cli_json("top", "--root", fleet)["cgroups"]
            if row["follows"]} == {"/live", "/start"}


@pytest.mark.parametrize("cgroup, remedy", [
    ("/kept", "restart it"), ("/dry", "without the dry run"), ("/idle", "does not reach")])
def test_explain_and_ps_advise_nothing_that_is_done(fleet, cgroup, remedy):
    subject = "--root", fleet, "--cgroup", cgroup
    [process] = cli_json("ps", *subject)["processes"]
    explanation = cli_json("explain", *subject)
    advice = explanation["waste"]["throttled"]["remedy"]
    assert remedy in process["remedy"] and advice.endswith(process["remedy"])
    assert "cachebudget run" not in advice + cli("explain", *subject).stdout
    assert [each["pools"] for each in explanation["processes"]] == [process["pools"]] * bool(
        process["pools"])


@pytest.mark.parametrize("environment, remedy", [(b"A=GOMAXPROCS=1", "exec --for go"),
                                                 (b"GOMAXPROCS=8", "lower its GOMAXPROCS")])
def test_go_needs_exec_even_with_the_preload(fleet, environment, remedy):
    note = struct.pack("3I4s", 4, 83, 4, b"Go")
    (fleet.path / "proc/600/exe").write_bytes(bytes(4000) + note)
    (fleet.path / "proc/600/environ").write_bytes(environment + b"\0")
    assert remedy in cli_json("ps", "--root", fleet, "--pid", 600)["processes"][0]["remedy"]


def test_metrics(fleet):
    add_process(fleet, 900, "/partly/below", LIVE)
    fleet.cgroup("/unreadable", quota=1)
    fleet.write("sys/fs/cgroup/unreadable/cgroup.procs", 0)
    families = text_string_to_metric_families(cli("list", "--root", fleet, "--prometheus").stdout)
    values = {(sample.name.removeprefix("cachebudget_"), *sample.labels.values()): sample.value
              for family in families for sample in family.samples}
    expected = {
        ("threads_now", "/live"): 1, ("threads_now", "/kept"): 2,
        ("threads_now", "/unreadable"): None, ("pools", "/unreadable", "live"): None,
        ("pools", "/partly", "live"): 2, ("pools", "/partly", "start"): 1,
        ("pools", "/partly", "alone"): 0, ("pools", "/dry", "alone"): 1,
        ("pool_threads", "/kept", "start"): 4, ("pool_own_threads", "/kept", "start"): 32,
        ("dry_run_threads", "/dry"): 32, ("dry_run_budget_threads", "/dry"): 2,
        ("dry_run_threads", "/kept"): None, ("preloaded_processes", "/partly"): 2}
    assert {key: values.get(key) for key in expected} == expected


def test_a_confined_reader_leaves_other_profiles_alone(fleet):
    for pid, profile in ("self", "pod (enforce)"), (100, "pod (enforce)"), (200, "unconfined"):
        fleet.write(f"proc/{pid}/attr/current", profile)
    metrics = cli("list", "--root", fleet, "--prometheus").stdout
    assert '_pools{cgroup="/live"' in metrics and '_pools{cgroup="/kept"' not in metrics


def test_the_table_names_the_unit(root):
    add_process(root, 7, "/system.slice/train.service", LIVE)
    assert [line.split(None, 8) for line in cli("ps", "--root", root).stdout.splitlines()] == [
        "pid command where runtime own threads budget state reason".split(),
        [*"7 program7 train.service pytorch 32 1 1 live".split(), "gives way to other work"]]
    assert cli_json("ps", "--root", root, "--cgroup", "/system.slice")["processes"]
    root.cgroup("/system")
    assert not cli_json("ps", "--root", root, "--cgroup", "/system")["processes"]


def test_a_forged_record_stays_text(root):
    add_process(root, 7, "/", entry(b"\x1b[2J\xff" * 4, "alone", "user_set", detail=b'\n"' * 32),
                entry("state", 200, "follows", 1, 1), entry("reason", "start", 200, 1, 1))
    root.write("proc/7/comm", "\x1b]0;\n")
    lines = cli("ps", "--root", root).stdout.splitlines()
    assert len(lines) == 3 and all(map(str.isprintable, lines))
    forged, unknown = cli_json("ps", "--root", root)["processes"][0]["pools"]
    assert forged["name"] == r"\x1b[2J\xff" * 3 and "does not know" in unknown["reason"]


def test_random_records_and_maps(root):
    generator = random.Random(20)
    for pid in range(1, 200):
        mirror = f"3000-4000 ---p 0 00:01 6 /memfd:cachebudget-pool:{generator.randbytes(97).hex()}"
        maps = [PRELOAD_MAP, mirror, mirror[:generator.randrange(len(mirror))],
                "2000-1000 rw-p 0 0 0 /cachebudget.so",
                "0-ffffffffffffffff rw /" + "cachebudget.so" * 99]
        entries = [bytes(generator.choice([0, 1, 2, generator.randrange(256)]) for _ in range(96))
                   for _ in range(32)]
        add_process(root, pid, "/", *entries, maps="\n".join(generator.sample(maps, 2)),
                    address=generator.choice([0x2000, 0x2000, 0x2bff, 2**63, 2**64 - 1]))
    assert all(map(str.isprintable, cli("ps", "--root", root).stdout.splitlines()))
    processes = cli_json("ps", "--root", root)["processes"]
    assert 20 < max(len(process["pools"]) for process in processes) <= 32


def test_a_record_that_cannot_be_read_is_not_taken_for_none(root):
    add_process(root, 7, "/a", LIVE)
    root.remove("proc/7/mem")
    assert "cannot read the pools of 1 process" in cli("ps", "--root", root).stderr
    assert cli_json("top", "--root", root)["cgroups"][0]["follows"] is None


@pytest.mark.parametrize("scope, capabilities, is_read", [
    (0, "0", True), (1, "0", False), (2, "80000", True), (3, "80000", False)])
def test_memory_is_not_touched_where_yama_would_log_that(root, scope, capabilities, is_read):
    add_process(root, 7, "/", LIVE)
    root.write("proc/sys/kernel/yama/ptrace_scope", scope)
    root.write("proc/self/status", f"Name:\tps\nCapEff:\t{capabilities}")
    root.write("proc/7/status", "Name:\ta\nNoNewPrivs:\t0\nSeccomp:\t0")
    result = cli("ps", "--root", root)
    assert ("pytorch" in result.stdout, result.stderr) == (is_read, "")
