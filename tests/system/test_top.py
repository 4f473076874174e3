"""`cachebudget top`, and the counters of `list --prometheus`."""

import fcntl
import json
import os
import pty
import select
import signal
import struct
import subprocess
import termios
import time

import pytest
from prometheus_client.parser import text_string_to_metric_families

import cgroup_v1
from harness import CLI, MAX_WAIT, cli, cli_json, eventually

UID = "0f1e2d3c-4b5a-6978-8796-a5b4c3d2e1f0"
POD = f"/kubepods.slice/kubepods-burstable-pod{UID.replace('-', '_')}.slice"
A, B, C, D = (digit * 64 for digit in "abcd")


def counters(root, name, used=0, periods=0, throttled=0, waited=None):
    """Times are in seconds."""
    root.write(f"sys/fs/cgroup{name}/cpu.stat",
               f"usage_usec {round(used * 1e6)}\nuser_usec 1\nsystem_usec 2\nnr_periods {periods}\n"
               f"nr_throttled {throttled}\nthrottled_usec {throttled * 250000}")
    if waited is not None:
        pressure(root, f"sys/fs/cgroup{name}", waited)


def pressure(root, directory, waited):
    root.write(f"{directory}/cpu.pressure",
               f"some avg10=1.00 avg60=2.00 avg300=3.00 total={round(waited * 1e6)}\n"
               "full avg10=0.00 avg60=0.00 avg300=0.00 total=9")


def threads(root, file, first, states):
    root.write(file, "\n".join(str(first + i) for i in range(len(states))))
    for number, state in enumerate(states, first):
        root.write(f"proc/{number}/task/{number}/stat", f"{number} (a) R (b) {state} 1 2 3")


def is_waiting(process):
    with open(f"/proc/{process.pid}/stat") as stat:
        return stat.read().split(maxsplit=3)[1:3] == ["(cachebudget)", "S"]


def sample(root, change, *arguments):
    """The output, with `change` made between the two readings, and the longest they were apart."""
    start = time.monotonic()
    with subprocess.Popen([CLI, "top", "--root", root.path, *arguments], text=True,
                          stdout=subprocess.PIPE) as process:
        eventually(lambda: is_waiting(process))
        process.send_signal(signal.SIGSTOP)
        change()
        process.send_signal(signal.SIGCONT)
        text = process.communicate(timeout=MAX_WAIT)[0]
    assert process.returncode == 0
    return text, time.monotonic() - start


def by_cgroup(output):
    return {row["cgroup"]: row for row in output["cgroups"]}


def test_rates_of_the_last_second_worst_first(root):
    root.cgroup("/s/hurt", quota=4)
    root.cgroup("/s/hurt-once", quota=2)
    root.cgroup("/busy", cpus="0-2")
    for name in "/s", "/s/hurt", "/s/hurt-once", "/busy", "/waits", "/remade":
        counters(root, name, used=50, periods=1000, throttled=900, waited=7)
    threads(root, "sys/fs/cgroup/s/hurt/cgroup.threads", 100, "RRS")
    threads(root, "sys/fs/cgroup/s/hurt/below/cgroup.threads", 200, "RD")

    def change():
        counters(root, "/s", used=54, periods=1000, throttled=900, waited=100)
        counters(root, "/s/hurt", used=54, periods=1020, throttled=919, waited=7)
        counters(root, "/busy", used=53, periods=1000, throttled=900, waited=7)
        counters(root, "/waits", used=50.1, periods=1000, throttled=900, waited=7.5)
        counters(root, "/remade", waited=0)

    text, elapsed = sample(root, change, "--json")
    rows = by_cgroup(json.loads(text))
    assert list(rows)[:5] == ["/s/hurt", "/waits", "/s", "/busy", "/s/hurt-once"]
    assert 4 / elapsed <= rows["/s/hurt"].pop("used") <= 4
    assert rows["/s/hurt"] == dict(
        cgroup="/s/hurt", name="/s/hurt", threads=4, quota=4, guessed=False, throttled=0.95,
        pressure=0, runnable=3, existing_threads=5, follows=None)
    assert 0.5 / elapsed <= rows["/waits"]["pressure"] <= 0.5 and rows["/s"]["pressure"] == 1
    assert (rows["/s/hurt-once"]["used"], rows["/s/hurt-once"]["throttled"]) == (0, 0)
    assert rows["/busy"]["threads"] == 3 and rows["/s/hurt/below"]["threads"] == 4
    for name in "/remade", "/s/hurt/below":
        assert [rows[name][key] for key in ("used", "throttled", "pressure")] == [None] * 3


@pytest.mark.parametrize("cpu, cpuacct", [(cgroup_v1.CPU, cgroup_v1.CPU),
                                          ("sys/fs/cgroup/cpu", "sys/fs/cgroup/cpuacct")])
def test_v1_into_a_pipe(root, cpu, cpuacct):
    cgroup_v1.mount(root)
    mounts = (root.path / "proc/self/mountinfo").read_text()
    root.write("proc/self/mountinfo", mounts.replace(cgroup_v1.CPU, cpu))
    cgroup_v1.cpuset(root, "/pinned", "1")
    root.write(f"{cpu}/a.service/cpu.cfs_quota_us", 200000)
    root.write(f"{cpu}/a.service/cpu.cfs_period_us", 100000)
    threads(root, f"{cpu}/a.service/tasks", 100, "RRRS")

    def write(step):
        root.write(f"{cpu}/a.service/cpu.stat",
                   f"nr_periods {10 * step}\nnr_throttled {4 * step}\nthrottled_time {step}")
        root.write(f"{cpuacct}/a.service/cpuacct.usage", step * 2 * 10**9)
        pressure(root, "sys/fs/cgroup/unified/a.service", 100 * step)

    write(1)
    text, elapsed = sample(root, lambda: write(2))
    heading, worst, _, pinned = map(str.split, text.splitlines())
    assert heading == "throttled pressure used budget runnable follows name (cgroup)".split()
    assert 2 / elapsed - 0.01 <= float(worst.pop(2)) <= 2
    assert worst == "40% 100% 2 3 - a.service (/a.service)".split()
    assert pinned == "- - - 1 - - /pinned".split()


def test_names(root):
    root.write(f"var/log/pods/shop_web-0_{UID}/x", "")
    root.write(f"var/log/containers/web-0_shop_side-car-{A}.log", "")
    root.write(f"var/lib/docker/containers/{C}/config.v2.json", '{"ID": 1, "Name": "/db"}')
    root.write("var/lib/containers/storage/overlay-containers/containers.json",
               json.dumps([{"id": "no names"}, {"id": D, "names": ["cache\x1b[2J"]}]))
    names = {
        POD: "shop/web-0",
        f"{POD}/cri-containerd-{A}.scope": "shop/web-0/side-car",
        f"{POD}/cri-containerd-{A}.scope/container": "shop/web-0/side-car/container",
        f"{POD}/crio-{B}.scope": "shop/web-0/bbbbbbbbbbbb",
        f"/kubepods/burstable/pod{UID}/{A}": "shop/web-0/side-car",
        f"/kubepods/pod{'e' * 32}": f"pod {'e' * 32}",
        f"/system.slice/docker-{C}.scope": "db",
        f"/docker/{B}": "container bbbbbbbbbbbb",
        f"/machine.slice/libpod-{D}.scope": "cache\\x1b[2J",
        f"/machine.slice/libpod-conmon-{D}.scope": f"libpod-conmon-{D}.scope",
        "/system.slice/podman.service/child": "podman.service/child",
        "/plain/\n": "/plain/\\x0a",
    }
    for cgroup in names:
        root.cgroup(cgroup)
    rows = by_cgroup(cli_json("top", "--root", root))
    assert {cgroup: rows[cgroup]["name"] for cgroup in names} == names


def test_a_follower_shows_in_its_cgroup_and_the_ancestors(root):
    for name, pids in {"/a/load": "1", "/library": "2\n3", "/static": "4", "/plain": "2\n9",
                       "/empty": "", "/other-namespace": "0"}.items():
        root.write(f"sys/fs/cgroup{name}/cgroup.procs", pids)
    for pid, file in (2, "/libc.so"), (3, "/libcachebudget.so.0"), (4, "/memfd:cachebudget"):
        root.write(f"proc/{pid}/maps", f"1000-2000 r--p 0 00:01 5 {file}")
    with open(root.path / "sys/fs/cgroup/a/load/cgroup.procs") as procs:
        fcntl.lockf(procs, fcntl.LOCK_SH, 1)
        rows = cli_json("top", "--root", root)["cgroups"]
    assert {row["cgroup"]: row["follows"] for row in rows} == {
        "/": True, "/a": True, "/a/load": True, "/library": True, "/static": True, "/plain": False,
        "/empty": False, "/other-namespace": None}


def test_odd_counters_are_blank(root):
    texts = ["", "usage_usec", "usage_usec -1\nnr_periods x", f"usage_usec {10**30}", "\0\0"]
    for number, text in enumerate(texts):
        root.write(f"sys/fs/cgroup/{number}/cpu.stat", text)
    root.write("sys/fs/cgroup/no-controller/cpu.stat", "usage_usec 5")
    root.write("sys/fs/cgroup/hidden/cgroup.threads", "0\n0")
    root.write("sys/fs/cgroup/hidden/empty/cgroup.threads", "")
    rows = by_cgroup(cli_json("top", "--root", root))
    assert (rows["/hidden"]["existing_threads"], rows["/hidden"]["runnable"]) == (2, None)
    assert rows.pop("/no-controller")["throttled"] == 0
    assert {(row["used"], row["throttled"]) for row in rows.values()} == {(None, None)}


class Screen:
    """`top` on a terminal of its own."""

    def __init__(self, root):
        self.master, self.terminal = pty.openpty()
        self.resize(7)
        self.modes = termios.tcgetattr(self.terminal)
        self.process = subprocess.Popen(
            ["env", "--default-signal=INT",  # a background job inherits it as ignored
             "setsid", "--ctty", CLI, "top", "--root", root.path, "--interval=1"],
            stdin=self.terminal, stdout=self.terminal, env={"TERM": "xterm"})
        self.pending = b""

    def resize(self, lines):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", lines, 80, 0, 0))

    def frame(self):
        while b"\x1b[J" not in self.pending:
            assert select.select([self.master], [], [], MAX_WAIT)[0]
            self.pending += os.read(self.master, 4096)
        frame, self.pending = self.pending.split(b"\x1b[J", 1)
        return frame.decode().splitlines()


@pytest.fixture
def screen(root):
    for number in range(10):
        counters(root, f"/{number}")
    screen = Screen(root)
    yield screen
    screen.process.kill()
    screen.process.wait()
    os.close(screen.master)
    os.close(screen.terminal)


def test_a_terminal_is_refreshed_within_its_size_until_q(root, screen):
    assert len(frame := screen.frame()) == 6 and "11 cgroups, 0 throttled" in frame[0]
    screen.resize(9)
    counters(root, "/7", periods=2, throttled=1)
    counters(root, "/" + "é" * 40 + "new")
    eventually(lambda: "50%" in (frame := screen.frame())[3] and "/7" in frame[3])
    eventually(lambda: len(frame := screen.frame()) == 8 and "12 cgroups" in frame[0])
    screen.resize(20)
    eventually(lambda: any(f"  ...{'é' * 11}new" in line for line in screen.frame()))
    os.write(screen.master, b"q")
    assert screen.process.wait(MAX_WAIT) == 0
    assert termios.tcgetattr(screen.terminal) == screen.modes


def test_an_interrupt_leaves_the_terminal_as_it_was(screen):
    eventually(lambda: termios.tcgetattr(screen.terminal) != screen.modes)
    os.write(screen.master, b"\x03")
    assert screen.process.wait(MAX_WAIT) == -signal.SIGINT
    assert termios.tcgetattr(screen.terminal) == screen.modes


def test_metrics_have_the_counters(root):
    root.cgroup("/a", quota=2)
    counters(root, "/a", used=12.5, periods=100, throttled=95, waited=3.25)
    threads(root, "sys/fs/cgroup/a/below/cgroup.threads", 100, "RSR")
    families = list(text_string_to_metric_families(
        cli("list", "--root", root, "--prometheus").stdout))
    assert {sample.name: sample.value for family in families for sample in family.samples
            if family.type == "counter" or family.name.endswith("g_threads")
            or "runnable" in family.name} == {
        "cachebudget_used_seconds_total": 12.5, "cachebudget_periods_total": 100,
        "cachebudget_throttled_periods_total": 95, "cachebudget_throttled_seconds_total": 23.75,
        "cachebudget_pressure_seconds_total": 3.25, "cachebudget_existing_threads": 3,
        "cachebudget_runnable_threads": 2}


@pytest.mark.parametrize("arguments", ["top --interval=0", "--cgroup=/ top", "top /"])
def test_wrong_usage(arguments):
    cli(*arguments.split(), status=2)
