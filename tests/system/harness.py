"""Made-up roots, and the real programs running on them."""

import contextlib
import json
import os
import re
import select
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BUILD", PROJECT / "build"))
CLI = BUILD / "cachebudget"
PROGRAMS = BUILD / "tests/system/programs"
CPU = "sys/devices/system/cpu"
KIB, MIB = 1 << 10, 1 << 20
JSON_FROM_DAEMON = '"source": "daemon"'

# How long to wait for what should come at once. It only bounds a failing test.
MAX_WAIT = 20


def cli(*arguments, status=0, **options):
    """Runs the tool, with no daemon unless `env` names one, and checks its exit status."""
    options.setdefault("env", {**os.environ, "CACHEBUDGET_SOCKET": "/nonexistent/socket"})
    result = subprocess.run([CLI, *map(str, arguments)], capture_output=True, text=True,
                            timeout=3 * MAX_WAIT, **options)
    assert result.returncode == status, result.stderr
    return result


def cli_json(*arguments, **options):
    return json.loads(cli(*arguments, "--json", **options).stdout)


def eventually(condition, timeout=MAX_WAIT):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.005)
    return result


def while_asleep(pid, measure):
    """What `measure` gives while no thread of the process runs, and so none has a file open for
    just a moment. A process that has just answered may not have run since."""
    def states():
        return [re.findall(r"^(?:State|\w+_ctxt_switches):\s+(\w+)", status.read_text(), re.M)
                for status in Path(f"/proc/{pid}/task").glob("*/status")]

    def attempt():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # a thread has ended
            before, result = states(), measure()
            return all(state == "S" for state, *_ in before) and states() == before and [result]

    return eventually(attempt)[0]


def cpu_list(cpus):
    return ",".join(map(str, sorted(cpus)))


def cpu_map(cpus):
    mask = sum(1 << cpu for cpu in cpus)
    return ",".join(f"{mask >> shift & 0xffffffff:08x}"
                    for shift in range(max(cpus) // 32 * 32, -1, -32))


class Root:
    """A directory for --root."""

    def __init__(self, path):
        self.path = Path(path)
        self.path.mkdir(parents=True, exist_ok=True)

    def __str__(self):
        return str(self.path)

    def write(self, name, text):
        """Replaces the file in one step, as the kernel's files change."""
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        draft = file.with_name(".draft")
        draft.write_bytes(os.fsencode(f"{text}\n"))
        draft.replace(file)

    def remove(self, name):
        file = self.path / name
        shutil.rmtree(file) if file.is_dir() else file.unlink()

    def write_cpus(self, directory, list_name, map_name, cpus):
        self.write(f"{directory}/{list_name}", cpu_list(cpus))
        self.write(f"{directory}/{map_name}", cpu_map(cpus))

    def cache(self, cpu, index, level, kind, size, cpus):
        directory = f"{CPU}/cpu{cpu}/cache/index{index}"
        for name, value in dict(level=level, type=kind, size=size, coherency_line_size=64,
                                ways_of_associativity=8).items():
            if value is not None:
                self.write(f"{directory}/{name}", value)
        self.write_cpus(directory, "shared_cpu_list", "shared_cpu_map", cpus)

    def machine(self, packages=2, l3s=1, cores=2, threads=2, sizes=("32K", "1024K", "16384K")):
        """A regular machine with a node a package. Siblings are 0-1, 2-3 and so on."""
        l3, package = cores * threads, l3s * cores * threads
        for name in "online", "possible":
            self.write(f"{CPU}/{name}", f"0-{packages * package - 1}")
        for cpu in range(packages * package):
            core, in_l3, in_package = (range(cpu // n * n, (cpu // n + 1) * n)
                                       for n in (threads, l3, package))
            topology = f"{CPU}/cpu{cpu}/topology"
            self.write_cpus(topology, "thread_siblings_list", "thread_siblings", core)
            self.write_cpus(topology, "core_siblings_list", "core_siblings", in_package)
            self.cache(cpu, 0, 1, "Data", sizes[0], core)
            self.cache(cpu, 1, 1, "Instruction", sizes[0], core)
            self.cache(cpu, 2, 2, "Unified", sizes[1], core)
            self.cache(cpu, 3, 3, "Unified", sizes[2], in_l3)
        for node in range(packages):
            self.write_cpus(f"sys/devices/system/node/node{node}", "cpulist", "cpumap",
                            range(node * package, (node + 1) * package))
        return self

    def mount_cgroup2(self):
        self.write("proc/self/mountinfo", "30 24 0:26 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw")
        self.write("sys/fs/cgroup/cgroup.controllers", "cpuset cpu")
        return self

    def cgroup(self, name, cpus=None, quota=None):
        """Makes or changes a v2 cgroup. `quota` is a number of CPUs, or "max"."""
        directory = f"sys/fs/cgroup{name}"
        (self.path / directory).mkdir(parents=True, exist_ok=True)
        if cpus is not None:
            self.write(f"{directory}/cpuset.cpus.effective", cpus)
        if quota is not None:
            microseconds = quota if quota == "max" else round(quota * 100000)
            self.write(f"{directory}/cpu.max", f"{microseconds} 100000")

    def place(self, pid, name):
        """Puts a process, or "self", into a v2 cgroup."""
        self.write(f"proc/{pid}/cgroup", f"0::{name}")


class Lines:
    """A running program that prints lines."""

    def __init__(self, command, **options):
        self.process = subprocess.Popen(list(map(str, command)), stdin=subprocess.PIPE,
                                        stdout=subprocess.PIPE, bufsize=0, **options)
        self.pid = self.process.pid
        self.pending = b""

    def line(self, timeout=MAX_WAIT):
        """The next line, or None if none comes in time."""
        while b"\n" not in self.pending:
            if not select.select([self.process.stdout], [], [], timeout)[0]:
                return None
            chunk = self.process.stdout.read(1 << 16)
            assert chunk, f"the program ended with {self.process.wait()}"
            self.pending += chunk
        line, self.pending = self.pending.split(b"\n", 1)
        return line.decode()

    def until(self, timeout=MAX_WAIT, **expected):
        """Reads JSON lines until one has the expected values, and returns it."""
        deadline, seen = time.monotonic() + timeout, None
        while line := self.line(max(0, deadline - time.monotonic())):
            seen = json.loads(line)
            if expected.items() <= seen.items():
                return seen
        raise AssertionError(f"expected {expected}, but last saw {seen}")

    def stop(self):
        self.process.kill()
        self.process.wait()
        self.process.stdin.close()
        self.process.stdout.close()


class Daemon:
    """cachebudgetd on a root, with a socket and a log in `directory`."""

    def __init__(self, root, directory):
        self.root = root
        self.socket = Path(directory) / "socket"
        self.log_file = Path(directory) / "log"
        self.env = {**os.environ, "CACHEBUDGET_SOCKET": str(self.socket)}
        self.process = None
        self.clients = []

    def command(self, *arguments):
        return [BUILD / "cachebudgetd", "--root", str(self.root), "--socket", self.socket,
                *arguments]

    def start(self, *arguments, env=None, **options):
        """Returns once the daemon has said that it is ready, as it would to systemd."""
        address = self.socket.with_name("notify")
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notify:
            address.unlink(missing_ok=True)
            notify.bind(str(address))
            notify.settimeout(MAX_WAIT)
            with self.log_file.open("ab") as log:
                self.process = subprocess.Popen(
                    self.command(*arguments), stderr=log,
                    env={**os.environ, "NOTIFY_SOCKET": str(address), **(env or {})}, **options)
            while notify.recv(256) != b"READY=1":
                continue
        return self

    def stop(self, how=signal.SIGTERM):
        process, self.process = self.process, None
        process.send_signal(signal.SIGCONT)
        process.send_signal(how)
        status = process.wait(MAX_WAIT)
        assert status == (-how if how == signal.SIGKILL else 0), self.log()

    def log(self):
        return self.log_file.read_text()

    def client(self, cgroup, *command):
        """Starts a program that the daemon finds in `cgroup`."""
        client = Lines(["sh", "-c", 'read go && exec "$@"', "sh", *command], env=self.env)
        self.clients.append(client)
        self.root.place(client.pid, cgroup)
        client.process.stdin.write(b"\n")
        return client

    def output(self, cgroup, *command, until):
        """The output of a command that asks once. It waits only 100 ms for the daemon, so this runs
        it again until the output has the pattern `until`, which the daemon's answer leads to."""
        def attempt():
            process = self.client(cgroup, *command).process
            text = process.communicate(timeout=3 * MAX_WAIT)[0].decode()
            print(text)  # for a failure's report
            assert process.returncode == 0
            return re.search(until, text) and text

        return eventually(attempt)

    def watch(self, cgroup):
        return self.client(cgroup, CLI, "watch", "--json", "--ignore-affinity")

    def close(self):
        for client in self.clients:
            client.stop()
        if self.process:
            self.stop()
