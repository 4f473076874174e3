"""The boot plugin, which the runtime starts before any pod."""

import shutil
import socket
import subprocess

import pytest

from harness import MAX_WAIT, eventually
from runtime import DIRECTORY, OUR_MOUNT, PRELOAD, SHARED, nri, pod

PRELOAD_FILE = PRELOAD.removeprefix(f"{DIRECTORY}/")


class Node:
    """With the boot plugin installed, for a dry run in `ml`."""

    def __init__(self, scratch, root, plugin, runtime):
        self.plugin, self.runtime, self.process = plugin, runtime, None
        self.nri, self.pod_logs = scratch / "opt-nri", scratch / "pod-logs"
        self.program = self.nri / "plugins/98-cachebudget"
        self.pod_logs.mkdir()
        root.write("proc/1/mounts", f"a / ext4 rw,noexec 0 0\nb {scratch} ext4 rw 0 0\n"
                                    f"c {self.nri}-2 tmpfs noexec 0 0")
        assert "installed the boot plugin" in self.install()

    def install(self, image=SHARED.parent, **runtime):
        """Runs the pod's plugin once, and returns its log."""
        self.runtime.listen()
        self.plugin.start("--boot", self.nri, "--pod-logs", self.pod_logs, "--image", image,
                          "--dry-run=a,\nml")
        self.runtime.connect(**runtime)
        self.plugin.stop()
        self.runtime.close()
        return self.plugin.log()

    def boot(self, runtime, synchronize=True):
        shutil.rmtree(self.plugin.directory / "lib")
        ours, theirs = socket.socketpair()
        with theirs:
            self.process = subprocess.Popen([self.program], pass_fds=[theirs.fileno()],
                                            env={"NRI_PLUGIN_SOCKET": str(theirs.fileno())})
        (runtime.connect if synchronize else runtime.accept)(connection=ours)

    def files(self):
        return [path for path in self.nri.rglob("*") if not path.is_dir()]


@pytest.fixture
def node(scratch, root, plugin, runtime):
    node = Node(scratch, root, plugin, runtime)
    yield node
    if node.process:
        node.process.kill()
        node.process.wait()


def test_it_restores_the_files_and_answers_until_the_plugin_does(node, plugin, runtime):
    assert list(node.program.parent.iterdir()) == [node.program]
    node.boot(runtime)
    added = eventually(lambda: (each := runtime.create(pod("ml"))).mounts and each)
    assert (plugin.directory / PRELOAD_FILE).read_bytes() == (SHARED / PRELOAD_FILE).read_bytes()
    assert (len(added.mounts), [pair.key for pair in added.env]) == (
        1, ["-LD_PRELOAD", "LD_PRELOAD", "CACHEBUDGET_DRY_RUN"])
    assert runtime.create(pod("kube-system")) == nri.Adjustment()
    with pytest.raises(subprocess.TimeoutExpired):
        node.process.wait(2)

    first = runtime.socket, runtime.input
    runtime.listen()
    plugin.start("--dry-run=ml")
    runtime.connect()
    assert runtime.create(pod("ml"), mounts=[OUR_MOUNT], env=[
        f"LD_PRELOAD={PRELOAD}", "CACHEBUDGET_DRY_RUN=1"]) == nri.Adjustment()
    (runtime.socket, runtime.input), second = first, (runtime.socket, runtime.input)
    assert runtime.create(pod("ml")) == nri.Adjustment()
    assert node.process.wait(MAX_WAIT) == 0 and node.program.exists()
    for each in second:
        each.close()


@pytest.mark.parametrize("fault", ["removed", "cut short", "no settings"])
def test_once_our_pod_is_gone_it_registers_adds_nothing_and_removes_itself(node, runtime, fault):
    settings = node.nri / "cachebudget/settings"
    {"removed": node.pod_logs.rmdir, "no settings": settings.unlink,
     "cut short": lambda: settings.write_bytes(settings.read_bytes()[:-1])}[fault]()
    node.boot(runtime)
    assert runtime.create(pod("ml", inject="preload")) == nri.Adjustment()
    assert node.process.wait(MAX_WAIT) == 0
    assert not node.files() and not (node.plugin.directory / "lib").exists()


def test_it_stops_when_our_pod_is_deleted_before_it_ever_ran(node, runtime):
    node.boot(runtime, synchronize=False)  # as containerd 1.7 does not
    node.pod_logs.rmdir()
    assert runtime.create(pod("ml")) == nri.Adjustment()
    assert node.process.wait(MAX_WAIT) == 0


def test_a_program_that_cannot_run_is_not_left_for_the_runtime(node, tmp_path):
    (tmp_path / "usr/bin").mkdir(parents=True)
    (tmp_path / "shared").mkdir()
    shutil.copy(shutil.which("false"), tmp_path / "usr/bin/cachebudget-boot")
    assert "Exec format error" in node.install(tmp_path) and not node.files()


def test_nor_one_under_the_nodes_noexec(root, node):
    root.write("proc/1/mounts", f"a / ext4 rw 0 0\nb {node.nri} ext4 rw,noexec 0 0")
    assert "may not run programs" in node.install() and not node.files()


@pytest.mark.parametrize("version, is_safe", [("v1.7.13", False), ("1.7.2", False),
                                              ("1.7.24~ds1", True), ("1.30.4", True)])
def test_nor_one_for_a_containerd_that_starts_plugins_wrongly(node, version, is_safe):
    node.install(version=version)
    assert node.program.exists() == is_safe


def test_a_node_whose_opt_is_not_writable_does_without(node):
    node.nri = node.program / "below a file"
    assert "after a reboot" in node.install()
