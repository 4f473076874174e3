"""Programs under `cachebudget run`, in a group whose quota only the daemon can see."""

import json
import os
import subprocess

import pytest

from harness import BUILD, CLI, MAX_WAIT, Daemon, Root, eventually

PRELOAD = BUILD / "libcachebudget-preload.so"
HELPERS = BUILD / "tests/preload"
ASK = HELPERS / "ask"
LARGE_HOST = BUILD / "tests/large-host"
RUN = [CLI, "run"]

# The tests' own programs then get the current budget as their number of CPUs.
COUNTED = {"CACHEBUDGET_COUNT": "ask*,misuse,sandboxed"}

# OpenMP's binding makes the preload ignore the affinity, so a count may exceed this machine's.
ANY_CPU = {"OMP_PROC_BIND": "true"}
ONE_CPU_JOB = {"SLURM_CPUS_PER_TASK": 1}
COUNTS_ONE = {**COUNTED, **ONE_CPU_JOB}

needs_two_cpus = pytest.mark.skipif(not {0, 1} <= os.sched_getaffinity(0),
                                    reason="needs CPUs 0 and 1, to tell a budget from the machine")


def run(*command, status=0, **variables):
    """Runs a command to its end, with no daemon."""
    result = subprocess.run(list(map(str, command)), stdin=subprocess.DEVNULL, capture_output=True,
                            text=True, errors="replace", timeout=3 * MAX_WAIT,
                            env={**os.environ, "CACHEBUDGET_SOCKET": "/nonexistent/socket",
                                 **{name: str(value) for name, value in variables.items()}})
    assert result.returncode == status, result.stderr
    return result


def answers(*command, **variables):
    """The line of JSON that a command prints, with nothing on standard error."""
    result = run(*command, **variables)
    assert result.stderr == ""
    return json.loads(result.stdout)


class Group:
    """A cgroup in the daemon's root. Programs in it print JSON for each line of input."""

    def __init__(self, daemon, quota, cpus=None):
        self.daemon = daemon
        self.limit(quota, cpus)
        daemon.start()

    def limit(self, quota, cpus=None):
        self.daemon.root.cgroup("/pod", cpus=cpus, quota=quota)

    def start(self, *command, **variables):
        settings = [f"{name}={value}" for name, value in variables.items()]
        return self.daemon.client("/pod", "env", *settings, *command)

    def output(self, *command, **variables):
        """Runs a command to its end. On a busy machine the daemon may answer too late for its
        start, so this tries again. Standard error is left in `log`."""
        files = [self.daemon.socket.with_name(name) for name in ("stdout", "stderr")]

        def attempt():
            program = self.start("sh", "-c", 'exec "$@" </dev/null >{} 2>{}'.format(*files), "sh",
                                 *command, CACHEBUDGET_LOG=1, **variables)
            status = program.process.wait(3 * MAX_WAIT)
            self.log = files[1].read_text(errors="replace")
            assert status == 0, self.log
            return "has not answered" not in self.log

        eventually(attempt, 6 * MAX_WAIT)
        return files[0].read_text(errors="replace")

    def answers(self, *command, **variables):
        return json.loads(self.output(*command, **variables))


class LargeGroup(Group):
    """The same on a host that seems to have that many CPUs. Skips where that cannot be had."""

    def __init__(self, directory, quota, cpus=24, options=()):
        self.prefix = [LARGE_HOST, *options, cpus]
        trial = subprocess.run([LARGE_HOST, "1", "true"], capture_output=True, text=True)
        if trial.returncode == 77:
            pytest.skip(trial.stderr.strip())
        threads = 2 if "--smt" in options else 1
        root = Root(directory / "large").machine(1, 1, cpus // threads, threads).mount_cgroup2()
        super().__init__(Daemon(root, directory), quota)

    def start(self, *command, **variables):
        settings = [f"{name}={value}" for name, value in variables.items()]
        return self.daemon.client("/pod", *self.prefix, "env", *settings, *command)


def ask_again(program):
    program.process.stdin.write(b"\n")
    return json.loads(program.line())


def await_count(program, count):
    eventually(lambda: ask_again(program)["online"] == count)
