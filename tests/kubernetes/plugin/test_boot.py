"""The boot plugin, which the runtime starts before any pod."""

import shutil
import socket
import subprocess

import pytest

from harness import BUILD, MAX_WAIT
from runtime import OUR_MOUNT, PRELOAD, SHARED, nri, pod


class Node:
    """With the boot plugin installed, for a dry run in `ml`."""

    def __init__(self, scratch, plugin):
        self.plugin, self.process = plugin, None
        self.nri, self.pod_logs = scratch / "opt-nri", scratch / "pod-logs"
        self.program = self.nri / "plugins/98-cachebudget"
        self.pod_logs.mkdir()
        assert self.install().stderr == ""

    def install(self, program=BUILD / "cachebudget-boot"):
        result = self.plugin.install(SHARED, "--boot", self.nri, "--pod-logs", self.pod_logs,
                                     "--boot-program", program, "--dry-run=a,\nml")
        assert result.returncode == 0
        return result

    def boot(self, runtime, synchronize=True):
        shutil.rmtree(self.plugin.directory)
        ours, theirs = socket.socketpair()
        with theirs:
            self.process = subprocess.Popen([self.program], pass_fds=[theirs.fileno()],
                                            env={"NRI_PLUGIN_SOCKET": str(theirs.fileno())})
        (runtime.connect if synchronize else runtime.accept)(connection=ours)

    def files(self):
        return [path for path in self.nri.rglob("*") if not path.is_dir()]


@pytest.fixture
def node(scratch, plugin):
    node = Node(scratch, plugin)
    yield node
    if node.process:
        node.process.kill()
        node.process.wait()


def test_it_restores_the_files_and_answers_until_the_plugin_does(node, plugin, runtime):
    assert list(node.program.parent.iterdir()) == [node.program]
    node.boot(runtime)
    assert (plugin.directory / "bin/cachebudget").read_bytes() == (
        SHARED / "bin/cachebudget").read_bytes()
    added = runtime.create(pod("ml"))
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
    assert node.process.wait(MAX_WAIT) == 0 and node.program.exists()
    for each in first:
        each.close()


@pytest.mark.parametrize("fault", ["removed", "cut short", "no settings"])
def test_once_our_pod_is_gone_it_registers_adds_nothing_and_removes_itself(node, runtime, fault):
    settings = node.nri / "cachebudget/settings"
    {"removed": node.pod_logs.rmdir, "no settings": settings.unlink,
     "cut short": lambda: settings.write_bytes(settings.read_bytes()[:-1])}[fault]()
    node.boot(runtime)
    assert runtime.create(pod("ml", inject="preload")) == nri.Adjustment()
    assert node.process.wait(MAX_WAIT) == 0
    assert not node.files() and not node.plugin.directory.exists()


def test_it_stops_when_our_pod_is_deleted_before_it_ever_ran(node, runtime):
    node.boot(runtime, synchronize=False)  # as containerd 1.7 does not
    node.pod_logs.rmdir()
    assert runtime.create(pod("ml")) == nri.Adjustment()
    assert node.process.wait(MAX_WAIT) == 0


def test_a_program_that_cannot_run_is_not_left_for_the_runtime(node):
    assert "cannot install the boot plugin" in node.install(shutil.which("false")).stderr
    assert not node.files()


def test_a_node_whose_opt_is_not_writable_does_without(node):
    node.nri = node.program / "below a file"
    assert "after a reboot" in node.install().stderr
