import os
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import Daemon, Root

MACHINES = os.environ.get("MACHINES")
CAPTURES = sorted(Path(MACHINES).glob("*.tar.xz")) if MACHINES else []
NO_CAPTURES = "needs captures of real machines: make test MACHINES=DIR"


@pytest.fixture
def scratch():
    """A directory whose path is short enough for a socket."""
    with tempfile.TemporaryDirectory(prefix="cachebudget-") as path:
        yield Path(path)


@pytest.fixture
def root(scratch):
    """2 packages of 2 cores of 2 threads, with cgroup v2."""
    return Root(scratch / "root").machine().mount_cgroup2()


@pytest.fixture
def daemon(root, scratch):
    """Not started yet."""
    daemon = Daemon(root, scratch)
    yield daemon
    daemon.close()


@pytest.fixture(scope="session")
def capture(request):
    """Gives the unpacked root of a capture, by name. Tests must not change it."""
    with tempfile.TemporaryDirectory(prefix="cachebudget-") as directory:
        def unpack(name):
            archive = next((path for path in CAPTURES if path.name == f"{name}.tar.xz"), None)
            if not archive and request.config.option.require_captures:
                pytest.fail(f"{MACHINES} has no {name}.tar.xz")
            if not archive:
                pytest.skip(f"{name} {NO_CAPTURES}")
            path = Path(directory) / name
            if not path.exists():
                path.mkdir()
                subprocess.run(["tar", "-xf", archive, "-C", path], check=True)
            return path
        yield unpack


def pytest_generate_tests(metafunc):
    """A test that takes `capture_name` runs once for each capture."""
    if "capture_name" in metafunc.fixturenames:
        names = [path.name.removesuffix(".tar.xz") for path in CAPTURES]
        skipped = pytest.param(None, marks=pytest.mark.skip(reason=NO_CAPTURES))
        metafunc.parametrize("capture_name", names or [skipped])


def pytest_addoption(parser):
    parser.addoption("--require-captures", action="store_true",
                     help="fail, not skip, a test whose capture is missing")


def pytest_configure(config):
    if (MACHINES or config.option.require_captures) and not CAPTURES:
        raise pytest.UsageError(f"MACHINES={MACHINES} holds no NAME.tar.xz")
