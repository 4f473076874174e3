"""Runs a program on a pretended host, in a group whose quota only the daemon can see."""

import contextlib
import os
import re
import tempfile
from pathlib import Path

from harness import Daemon, Root
from run_harness import RUN, Group, on_large_host

HOST_CPUS, QUOTA = 24, 4

# No other variable is passed on, since the user's own may set a count.
KEPT_VARIABLES = "PATH", "HOME", "CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN"

# With -D the program keeps its pid, by which the daemon finds its group.
TRACE_THREADS = ["strace", "-D", "-f", "-qq", "-e", "trace=clone,clone3", "-e", "signal=none"]


class Host:
    """Programs run in `directory`. Each method returns all that one printed, less our log."""

    def __init__(self, daemon, directory, cpus, quota, smt, cpuset):
        self.directory, self.cpus = directory, cpus
        self.smt, self.cpuset = smt, cpuset
        daemon.root.machine(packages=1, cores=cpus // (1 + smt), threads=1 + smt).mount_cgroup2()
        daemon.env = {"CACHEBUDGET_SOCKET": str(daemon.socket), "TMPDIR": str(directory),
                      **{name: os.environ[name] for name in KEPT_VARIABLES if name in os.environ}}
        self.group = Group(daemon, quota, cpuset)

    def output(self, *command, **variables):
        """On the real machine."""
        printed = self.group.output("env", "-C", self.directory, *command, **variables)
        print(self.group.log[-2000:])  # for a failure's report
        return printed + re.sub(r"(?m)^cachebudget.*\n", "", self.group.log)

    def bare(self, *command, cpus=None, traced=False, **variables):
        return self.output(*on_large_host(cpus or self.cpus, self.smt, self.cpuset),
                           *TRACE_THREADS * traced, *command, **variables)

    def run(self, *command, **options):
        return self.bare(*RUN, "--", *command, **options)

    def dry_run(self, *command, **options):
        return self.bare(*RUN, "--dry-run", "--", *command, **options)


@contextlib.contextmanager
def pretended_host(cpus=HOST_CPUS, quota=QUOTA, smt=False, cpuset=None):
    with tempfile.TemporaryDirectory(prefix="cachebudget-") as name:
        directory = Path(name)
        with contextlib.closing(Daemon(Root(directory / "root"), directory)) as daemon:
            (directory / "work").mkdir()
            yield Host(daemon, directory / "work", cpus, quota, smt, cpuset)
