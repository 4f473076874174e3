"""/metrics, and the alerts and the dashboard that read it."""

import json
import re
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml

from harness import PROJECT, Daemon, eventually
from records import add_process, entry
from runtime import OUR_MOUNT, POST_START, PRELOAD, REMOVE, container, nri, pod

MONITORING = PROJECT / "kubernetes/monitoring"
SLICE = "/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod1_2.slice"
SCOPE = f"{SLICE}/cri-containerd-abc.scope"


def promtool(*arguments, **options):
    result = subprocess.run(["promtool", *arguments], capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.fixture
def busy(root, connected):
    """A throttled container that started without cachebudget."""
    root.cgroup("/busy", quota=2)
    root.write("sys/fs/cgroup/busy/cpu.stat",
               "usage_usec 1500000\nnr_periods 100\nnr_throttled 95\nthrottled_usec 250000")
    root.write("sys/fs/cgroup/busy/cpu.pressure", "some avg10=0 avg60=0 avg300=0 total=500000")
    root.write("sys/fs/cgroup/busy/cgroup.threads", "7\n8")
    root.write("proc/7/task/7/stat", "7 (main) R 1")
    root.write("proc/8/task/8/stat", "8 (main) S 1")
    add_process(root, 7, "/busy", entry("pytorch", "live", "gives_way", 8, 1, 1),
                entry("java", "start", "counts_once", 8, 8, 2, dry_run=True))
    connected.notify(POST_START, pod("ml", "busy"), cgroup="/busy")


def test_a_containers_budget_and_usage(plugin, busy):
    [sample] = plugin.samples("threads")
    assert (sample.labels, sample.value) == (
        {"namespace": "ml", "pod": "busy", "container": "main", "cgroup": "/busy"}, 2)
    expected = {"used_seconds_total": 1.5, "throttled_periods_total": 95, "runnable_threads": 1,
                "threads_now": 1, "dry_run_threads": 8}
    assert {name: plugin.values(name)["busy"] for name in expected} == expected
    assert plugin.values("pools", by="state") == {"live": 1, "start": 0, "alone": 1}
    promtool("check", "metrics", input=plugin.get("/metrics")[1])


@pytest.mark.parametrize("path, cgroup", [
    ("kubepods-burstable-pod1_2.slice:cri-containerd:abc", SCOPE),
    ("kubepods-burstable-pod1_2.slice:cri-containerd:abc", f"{SCOPE}/container"),
    ("/kubepods/burstable/pod1-2/abc", "/kubepods/burstable/pod1-2/abc"),
], ids=["runc", "crun", "cgroupfs"])
def test_the_runtimes_names_for_cgroups(root, plugin, connected, path, cgroup):
    root.cgroup(cgroup, quota=3)
    connected.notify(POST_START, pod(), cgroup=path)
    assert plugin.values("threads") == {"app": 3}


def test_containers_come_and_go(root, plugin, connected):
    for name in "a", "b", "c", "d":
        root.cgroup(f"/{name}")
    for name in "a", "b", "c", "a":
        connected.notify(POST_START, pod(name=name), cgroup=f"/{name}")
    connected.notify(POST_START, pod(name="no-cgroup"))
    newer = pod(name="d")
    connected.call("PostStartContainer",
                   nri.ContainerRequest(pod=newer, container=container(newer, cgroup="/d")))
    assert sorted(sample.labels["pod"] for sample in plugin.samples("threads")) == list("abcd")

    connected.notify(REMOVE, pod(name="a"))
    root.remove("sys/fs/cgroup/b")
    connected.call("RemoveContainer", nri.ContainerRequest(pod=newer, container=container(newer)))
    assert plugin.values("threads") == {"c": 4}

    connected.hang_up()
    connected.connect()
    assert plugin.values("threads") == {}


def test_containers_that_started_without_it_are_reported(root, plugin, runtime):
    has_preload = {"mounts": [OUR_MOUNT], "env": [f"LD_PRELOAD={PRELOAD}"]}
    cases = [(pod("ml", "whole"), has_preload), (pod("ml", "half"), {"mounts": [OUR_MOUNT]}),
             (pod("web", "late"), {}), (pod("kube-system", "system"), {}),
             (pod("ml", "out", inject="none"), {}), (pod("ml", "typo", inject="nnoe"), {}),
             (pod("web", "kata", runtime_handler="kata"), {}),
             (pod("ml", "dry"), {"mounts": [OUR_MOUNT],
                                 "env": [*has_preload["env"], "CACHEBUDGET_DRY_RUN=1"]}),
             (pod("ml", "stopped"), {"state": 4})]
    root.cgroup("/a")
    runtime.listen()
    plugin.start("--preload=ml")
    runtime.connect({"containers": [container(each, cgroup="/a", **has) for each, has in cases]},
                    {"pods": [each for each, _ in cases]})

    assert {s.labels["pod"]: s.labels["injection"] for s in plugin.samples("injection")} == {
        "whole": "preload", "half": "mount", "late": "none", "system": "none", "out": "none",
        "typo": "none", "kata": "none", "dry": "dry-run"}
    assert plugin.values("injection_missed") == dict(half=1, late=1, typo=1, kata=1, dry=1)
    assert re.findall(r"container (\S+) runs without (.*?): (\w+ \w+)", plugin.log()) == [
        ("ml/half/main", "the preload", "it started"),
        ("web/late/main", "cachebudget", "it started"),
        ("ml/typo/main", "cachebudget", "its annotation"),
        ("web/kata/main", "cachebudget", "its runtime"),
        ("ml/dry/main", "the mode that is asked for", "its variables")]


def test_names_stay_text(root, plugin, connected):
    root.cgroup("/a")
    connected.notify(POST_START, pod(name='a"}\\ 1\nb\x1b'), name="c" + "ü" * 200, cgroup="/a")
    assert plugin.values("threads") == {r'a"}\ 1\x0ab\x1b': 4}
    assert "\x1b" not in plugin.log()
    promtool("check", "metrics", input=plugin.get("/metrics")[1])


def test_daemon_up(root, plugin, connected):
    daemon = Daemon(root, plugin.directory)
    root.place(plugin.process.pid, "/")
    assert plugin.values("daemon_up") == {None: 0}
    try:
        daemon.start()
        eventually(lambda: plugin.values("daemon_up") == {None: 1})
        daemon.process.send_signal(signal.SIGSTOP)
        assert plugin.values("daemon_up") == {None: 0}
    finally:
        daemon.close()


def test_a_tenant_with_many_threads_or_cgroups_is_read_in_part(root, plugin, connected):
    root.write("sys/fs/cgroup/threads/cgroup.threads", "\n".join(map(str, range(1, 3001))))
    for thread in range(1, 3001):
        root.write(f"proc/{thread}/task/{thread}/stat", f"{thread} (a) {'SR'[thread > 2000]} 1")
    for child in range(300):
        root.write(f"sys/fs/cgroup/cgroups/{child}/cgroup.threads", 1)
    for name in "threads", "cgroups":
        connected.notify(POST_START, pod(name=name), cgroup=f"/{name}")

    def reads():
        counters = Path(f"/proc/{plugin.process.pid}/io").read_text()
        return int(re.search(r"syscr: (\d+)", counters)[1])

    before = reads()
    assert plugin.values("runnable_threads") == {"threads": pytest.approx(1000, rel=0.01)}
    assert reads() - before < 2000
    assert plugin.values("existing_threads") == {"threads": 3000}


def test_no_scrape_delays_the_readiness_probe(root, plugin, connected):
    """Each scrape waits a second for this daemon, which never answers."""
    mute = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    with mute, ThreadPoolExecutor(10) as pool:
        mute.bind(str(plugin.directory / "socket"))
        mute.listen()
        scrapes = [pool.submit(plugin.get, "/metrics") for _ in range(10)]
        with mute.accept()[0]:
            assert plugin.get("/ready")[0] == 200
            assert not any(scrape.done() for scrape in scrapes)
        mute.close()


def test_the_alerts():
    promtool("check", "rules", MONITORING / "alerts.yaml")
    promtool("test", "rules", PROJECT / "tests/kubernetes/plugin/alerts_test.yaml")


def dashboard_queries():
    panels = json.loads((MONITORING / "dashboard.json").read_text())["panels"]
    return [re.sub(r"\$__rate_interval", "5m", target["expr"])
            for panel in panels for target in panel["targets"]]


def test_the_dashboards_queries_parse(tmp_path):
    rules = [{"record": f"query{i}", "expr": expr} for i, expr in enumerate(dashboard_queries())]
    (tmp_path / "rules").write_text(yaml.dump({"groups": [{"name": "all", "rules": rules}]}))
    promtool("check", "rules", tmp_path / "rules")


@pytest.mark.parametrize("file", ["alerts.yaml", "dashboard.json"])
def test_only_served_metrics_are_used(plugin, busy, file):
    used = set(re.findall(r"cachebudget_\w+", (MONITORING / file).read_text()))
    assert used and used <= set(re.findall(r"^\w+", plugin.get("/metrics")[1], re.MULTILINE))
