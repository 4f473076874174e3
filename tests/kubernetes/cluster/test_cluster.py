"""The life of an installation, in order: install, upgrade, faults, removal."""

import json
import os
import urllib.error

import pytest
import yaml

from harness import PROJECT
from machine import CPUS, eventually
from pods import DaemonSet, Pod, add_restricted_namespace, container

PRELOAD = "/run/cachebudget/lib/cachebudget/libcachebudget-preload.so"


@pytest.fixture(scope="module")
def early(cluster):
    """A pod from before the installation."""
    for name in "web", "ml":
        add_restricted_namespace(cluster, name)
    pod = Pod(cluster, "web", "early")
    eventually(pod.is_running)
    return pod


@pytest.fixture(scope="module")
def installed(cluster, early):
    daemonset = DaemonSet(cluster)
    daemonset.apply()
    return daemonset


@pytest.fixture(scope="module")
def annotated(cluster, installed):
    """Runs GNU OpenMP, whose idle threads are kept from spinning in the emulator."""
    env = [{"name": "CACHEBUDGET_FOLLOW", "value": "openmp"},
           {"name": "OMP_WAIT_POLICY", "value": "passive"}]
    pod = Pod(cluster, "web", "annotated", container(command=["openmp"], env=env), inject="preload")
    eventually(pod.is_running)
    return pod


@pytest.fixture(scope="module")
def upgraded(machine, installed, annotated, tmp_path_factory):
    """With another image, and the preload in the namespace `ml`."""
    [image] = yaml.safe_load((PROJECT / "kubernetes/kustomization.yaml").read_text())["images"]
    machine.run("ctr", "-n", "k8s.io", "image", "tag", "{newName}:{newTag}".format(**image),
                "localhost/cachebudget:next")
    overlay = tmp_path_factory.mktemp("overlay")
    (overlay / "kustomization.yaml").write_text(json.dumps({
        "resources": [os.path.relpath(PROJECT / "kubernetes", overlay)],
        "images": [{"name": "localhost/cachebudget", "newTag": "next"}],
        "configMapGenerator": [{"name": "cachebudget", "namespace": "cachebudget",
                                "behavior": "merge", "literals": ["PRELOAD=ml"]}]}))
    installed.apply(overlay)
    return installed


@pytest.fixture(scope="module")
def unchanged(cluster, upgraded):
    """A pod with no word of cachebudget in its spec. Its image sets CACHEBUDGET_COUNT."""
    pod = Pod(cluster, "ml", "unchanged")
    eventually(pod.is_running)
    return pod


@pytest.fixture
def start(cluster):
    """Starts pods for one test."""
    pods = []
    yield lambda *arguments, **options: pods.append(Pod(cluster, *arguments, **options)) or pods[-1]
    for pod in pods:
        pod.delete()


def pid_of(machine, cgroup):
    return int(machine.run(f"cat $(find /sys/fs/cgroup{cgroup} -name cgroup.procs)").split()[0])


def cgroup_of(daemonset, **labels):
    return daemonset.sample("threads", **labels).labels["cgroup"]


def test_without_cachebudget_the_program_ignores_its_limit(early):
    assert early.threads() == CPUS


def test_the_namespace_forbids_a_host_path(cluster, early):
    with pytest.raises(urllib.error.HTTPError) as refusal:
        Pod(cluster, "ml", "refused", volumes=[{"name": "v", "hostPath": {"path": "/run"}}])
    assert refusal.value.code == 403 and "hostPath" in refusal.value.read().decode()


def test_a_container_that_started_without_it_is_reported(installed, early):
    assert "needs a restart" in installed.sample("injection_missed", pod="early").labels["reason"]
    assert "container web/early/main runs without cachebudget" in installed.log()
    early.delete()
    eventually(lambda: not installed.samples("threads", pod="early"))


def test_by_default_a_pod_gets_one_read_only_mount(machine, installed, start):
    pod, system = start("web", "plain"), start("kube-system", "system")
    assert (installed.injection(pod), pod.threads()) == ("mount", CPUS)
    budget = pod.served_budget()
    assert (budget["threads"], budget["quota"], budget["guesses"].count("limits")) == (2, 2, 0)

    pid = pid_of(machine, cgroup_of(installed, pod="plain"))
    [mount] = machine.run(f"grep ' /run/cachebudget' /proc/{pid}/mountinfo").splitlines()
    assert " /run/cachebudget ro,nosuid,nodev" in mount
    assert installed.injection(system) == "none"


def test_an_annotation_opts_in(annotated):
    eventually(lambda: annotated.threads() == 2)  # the load may make it 1 for a while


def test_an_openmp_pool_follows_a_resize_after_an_upgrade(machine, upgraded, annotated):
    assert upgraded.pod()["spec"]["containers"][0]["image"] == "localhost/cachebudget:next"
    pid = pid_of(machine, cgroup_of(upgraded, pod="annotated"))
    assert f"{PRELOAD} (deleted)" in machine.run("cat", f"/proc/{pid}/maps")
    assert upgraded.injection(annotated) == "preload"
    annotated.served_budget()
    annotated.resize(1)
    annotated.resize(2)
    assert "3" not in annotated.output()
    annotated.delete()


def test_an_unchanged_pod_follows_a_resize(upgraded, unchanged):
    assert unchanged.threads() == 2
    for cpus in 1, 3:
        unchanged.resize(cpus)
        assert unchanged.served_budget()["quota"] == cpus
        assert upgraded.sample("threads", namespace="ml", pod="unchanged").value == cpus
    assert unchanged.output() == ["2", "1", "3"]
    for counter in "used_seconds_total", "periods_total", "existing_threads":
        assert upgraded.sample(counter, pod="unchanged", container="main").value > 0


def test_any_image_starts(upgraded, start):
    own = [{"name": "LD_PRELOAD", "value": "/own.so"}]
    read_only_run = [{"name": "info", "mountPath": "/run"}]
    pod = start("ml", "images", container("musl", "musl"), container("old", "old-glibc"),
                container("static", "static"), container("own", env=own),
                container("blocked", volumeMounts=read_only_run),
                volumes=[{"name": "info", "downwardAPI": {}}], automountServiceAccountToken=False)
    assert pod.threads("own") == 2
    assert {name: pod.output(name) for name in ("musl", "old", "static", "own", "blocked")} == {
        "musl": ["2"], "old": ["2"], "static": ["3"], "own": ["own-preload", "2"], "blocked": ["3"]}
    assert pod.served_budget("static")["threads"] == 2
    assert "volume" in upgraded.sample("injection_missed", container="blocked").labels["reason"]


def test_an_opt_out_and_a_bad_annotation_add_nothing(upgraded, start):
    for pod in [start("ml", "out", inject="none"), start("ml", "bad", inject="nnoe\n\x1b")]:
        assert (upgraded.injection(pod), pod.output()) == ("none", ["3"])
    assert "annotation" in upgraded.sample("injection_missed", pod="bad").labels["reason"]
    assert not upgraded.samples("injection_missed", pod="out")


def test_pods_start_while_the_daemon_hangs_and_find_the_next_one(machine, upgraded, start):
    daemon = pid_of(machine, cgroup_of(upgraded, namespace="cachebudget", container="daemon"))
    machine.run(f"kill -STOP {daemon}")
    pod = start("ml", "unserved")
    assert (pod.threads(), pod.budget()["source"]) == (2, "local")
    assert upgraded.sample("daemon_up").value == 0

    machine.run(f"kill -KILL {daemon}")
    assert pod.served_budget()["threads"] == 2
    eventually(lambda: upgraded.sample("daemon_up").value == 1)


def test_it_says_when_nri_is_off_and_connects_again(machine, upgraded, unchanged, start):
    def restart_runtime(disable):
        machine.run(f"sed -i 's/^disable = .*/disable = {disable}/' /etc/containerd/config.toml; "
                    "systemctl restart containerd")

    restart_runtime("true")
    missed = start("ml", "missed")
    assert missed.threads() == CPUS
    assert "NRI is off" in upgraded.log()
    assert (upgraded.sample("nri_connected").value, upgraded.is_connected()) == (0, False)

    restart_runtime("false")
    eventually(upgraded.is_connected)
    assert upgraded.sample("injection_missed", pod="missed").value == 1
    assert start("ml", "later").threads() == 2
    assert upgraded.injection(unchanged) == "preload"
    restarts = {each["name"]: each["restartCount"]
                for each in upgraded.pod()["status"]["containerStatuses"]}
    assert restarts["plugin"] == 0


def test_containers_work_after_the_removal(cluster, upgraded, unchanged, start):
    cluster.kubectl("delete", "-k", PROJECT / "kubernetes", "--wait=false", "--ignore-not-found")
    eventually(lambda: not cluster.call(DaemonSet.PODS)["items"])
    unchanged.resize(1)
    assert unchanged.budget()["source"] == "local"
    assert start("ml", "after").output() == ["3"]
