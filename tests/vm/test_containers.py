"""The recipes of docs/containers.md. No container sees more of the host than /run/cachebudget."""

import json
import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from guest import (ALL_CPUS, MAX_WAIT, SOCKET, WATCH, daemon_pid, run, set_property, systemctl,
                   unique)

DIRECTORY = "/run/cachebudget"
CRUN = ["crun", "--systemd-cgroup"]
# The guest's kernel has no modules, so no overlay file system and no bridge.
PODMAN = ["podman", "--storage-driver=vfs"]


@pytest.fixture(scope="module")
def rootfs(tmp_path_factory):
    """The tool and the libraries that it needs."""
    rootfs, tool = tmp_path_factory.mktemp("rootfs"), shutil.which("cachebudget")
    rootfs.chmod(0o755)
    run("cp", "--parents", "--dereference", tool, *re.findall(r"/\S+", run("ldd", tool)), rootfs)
    return rootfs


class Crun:
    """An unprivileged watcher in a container, in a slice of its own that has a quota of 3 CPUs."""

    def __init__(self, clients, rootfs, bundle):
        self.name, self.slice = unique("container"), unique("pod") + ".slice"
        self.clients, self.bundle = clients, bundle
        systemctl("start", self.slice)
        set_property(self.slice, "CPUQuota=300%")

        run("crun", "spec", cwd=bundle)
        self.spec = json.loads((bundle / "config.json").read_text())
        self.spec["root"] = {"path": str(rootfs), "readonly": True}
        self.spec["process"].update(terminal=False, args=WATCH, user={"uid": 65534, "gid": 65534})
        self.spec["linux"]["cgroupsPath"] = f"{self.slice}:crun:{self.name}"
        self.spec["linux"]["resources"] = {"cpu": {"cpus": "0-7"}}

    def start(self, mount=True):
        if mount:
            self.spec["mounts"].append({"source": DIRECTORY, "destination": DIRECTORY,
                                        "type": "bind", "options": ["bind", "ro"]})
        (self.bundle / "config.json").write_text(json.dumps(self.spec))
        self.client = self.clients.start(*CRUN, "run", "--bundle", self.bundle, self.name)
        return self.client

    def update(self, *options):
        run(*CRUN, "update", *options, self.name)

    def stop(self):
        run(*CRUN, "kill", self.name, "KILL")
        self.client.process.wait(MAX_WAIT)


@pytest.fixture
def crun(clients, rootfs, tmp_path):
    container = Crun(clients, rootfs, tmp_path)
    yield container
    container.stop()


@pytest.mark.boots("v2", "v1")
def test_without_the_mount_an_ancestors_quota_is_hidden(crun):
    crun.start(mount=False).sees("local", quota=None, threads=8)


@pytest.mark.boots("v1")
def test_the_controllers_one_by_one_show_the_hosts_cgroups(crun):
    """As kubernetes/cgroup-v1 mounts them."""
    crun.spec["mounts"] += [{"source": f"/sys/fs/cgroup/{name}", "destination": f"/cgroups/{name}",
                             "type": "bind", "options": ["rbind", "ro"]}
                            for name in ("cpu", "cpuacct", "cpuset")]
    crun.spec["linux"]["namespaces"] = [{"type": "mount"}, {"type": "uts"}]
    crun.start(mount=False).sees("local", quota=3)
    metrics = run(*CRUN, "exec", crun.name, "cachebudget", "list", "--prometheus")
    assert f'cachebudget_quota_cpus{{cgroup="/{crun.slice}"}} 3' in metrics
    assert f'cachebudget_used_seconds_total{{cgroup="/{crun.slice}"}}' in metrics


@pytest.mark.boots("v2", "v1")
def test_a_container_sees_an_ancestors_hidden_quota(crun):
    client = crun.start()
    client.sees(quota=3, threads=3, cpus=ALL_CPUS, guesses=[])
    set_property(crun.slice, "CPUQuota=500%")
    client.sees(quota=5, threads=5)


@pytest.mark.boots("v2", "v1")
def test_a_container_sees_crun_update(crun):
    client = crun.start()
    client.sees(threads=3)
    crun.update("--cpuset-cpus=4-7")
    client.sees(cpus=[4, 5, 6, 7], cores=2, threads=3)
    crun.update("--cpu-quota=150000", "--cpu-period=100000")
    client.sees(quota=1.5, threads=1, threads_ceil=2)


@pytest.mark.boots("v2", "v1")
@pytest.mark.parametrize("how", ["stopped", "killed"])
def test_a_hidden_quota_stays_while_the_daemon_is_away(crun, configure, how):
    client = crun.start()
    client.sees(quota=3)

    if how == "stopped":
        systemctl("stop", SOCKET)
    else:
        configure("so that it cannot come back yet")
        os.kill(daemon_pid(), signal.SIGKILL)
    while (budget := client.next())["source"] != "stale":
        assert budget["quota"] == 3
    assert (budget["quota"], budget["threads"]) == (3, 3)

    crun.update("--cpuset-cpus=4-7")
    client.sees("stale", cpus=[4, 5, 6, 7], quota=3)

    configure("")
    systemctl("start", SOCKET)
    assert client.sees()["quota"] == 3
    set_property(crun.slice, "CPUQuota=200%")
    client.sees(quota=2)


def test_a_service_with_a_root_of_its_own(clients, rootfs):
    client = clients.service(f"RootDirectory={rootfs}", "MountAPIVFS=yes", "PrivateNetwork=yes",
                             f"BindReadOnlyPaths=-{DIRECTORY}", f"Wants={SOCKET}",
                             f"After={SOCKET}", "CPUQuota=200%")
    client.sees(threads=2)
    set_property(client.unit, "CPUQuota=400%")
    client.sees(threads=4)


def test_a_sandboxed_service_needs_no_mount(clients):
    clients.service("ProtectSystem=strict", "PrivateNetwork=yes", "PrivateUsers=yes",
                    "ProtectControlGroups=yes", "RestrictAddressFamilies=AF_UNIX",
                    "CPUQuota=200%").sees(threads=2)


@pytest.fixture(scope="module")
def image(rootfs):
    archive = Path(f"{rootfs}.tar")
    run("tar", "-cf", archive, "-C", rootfs, ".")
    run(*PODMAN, "import", archive, "localhost/watcher")
    return "localhost/watcher"


@pytest.mark.parametrize("option", [f"--volume={DIRECTORY}:{DIRECTORY}:ro",
                                    "--device=cachebudget.local/daemon=socket"])
def test_podman(clients, image, option, request):
    name = unique("podman")
    request.addfinalizer(lambda: run(*PODMAN, "rm", "--force", "--time=0", name))
    client = clients.start(*PODMAN, "run", "--name", name, "--network=none", "--user=65534",
                           "--cpus=2", option, image, shutil.which("cachebudget"), *WATCH[1:])
    client.sees(threads=2, cpus=ALL_CPUS, guesses=[])

    pid = run(*PODMAN, "inspect", "--format={{.State.Pid}}", name).strip()
    assert f" {DIRECTORY} ro," in Path(f"/proc/{pid}/mountinfo").read_text()
    run(*PODMAN, "update", "--cpus=3", "--cpuset-cpus=4-7", name)
    client.sees(threads=3, cpus=[4, 5, 6, 7])
