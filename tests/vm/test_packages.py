"""The packages of `make deb`, on a system that has nothing else of cachebudget."""

import re
from pathlib import Path

import pytest

from guest import (CONFIG, PAYLOAD, SERVICE, SOCKET, daemon_pid, run, set_property, systemctl,
                   unit_property)

pytestmark = pytest.mark.boots("bare")

NAMES = ["cachebudget", "libcachebudget0", "libcachebudget-plan0", "libcachebudget-dev",
         "python3-cachebudget"]
# It keeps the shared library mapped, where the tool has its own copy.
PYTHON_WATCH = ["python3", "-u", "-c", """
import json, cachebudget
for budget in cachebudget.watch():
    print(json.dumps({"source": budget.source, "threads": budget.threads, "fill": budget.fill}))
"""]


def debs():
    return [deb for name in NAMES for deb in (PAYLOAD / "packages").glob(f"{name}_*.deb")]


def with_next_version(deb, directory):
    unpacked = directory / deb.stem
    run("dpkg-deb", "--raw-extract", deb, unpacked)
    control = unpacked / "DEBIAN/control"
    control.write_text(re.sub(r"(^Version: |\(= )([^\s)]+)", r"\1\2+next", control.read_text(),
                              flags=re.MULTILINE))
    run("dpkg-deb", "-Znone", "--build", unpacked, directory / deb.name)
    return directory / deb.name


def our_files():
    return run("find", "/etc", "/usr", "/var/lib/systemd", "-name", "*cachebudget*").split()


@pytest.fixture(autouse=True)
def installed():
    run("dpkg", "--install", *debs())
    yield
    run("dpkg", "--purge", *NAMES)


def test_installing_enables_the_socket(clients):
    assert systemctl("is-enabled", SOCKET) == "enabled"
    assert Path("/etc/systemd/system/sockets.target.wants", SOCKET).exists()
    clients.service("CPUQuota=200%").sees(threads=2)
    clients.service("CPUQuota=300%", command=PYTHON_WATCH).sees(threads=3)


def test_an_upgrade_keeps_clients_and_the_configuration(clients, tmp_path):
    client = clients.service("CPUQuota=200%", command=PYTHON_WATCH)
    client.sees(threads=2, fill=70)
    CONFIG.write_text("[budget]\nfill = 55\n")
    daemon, directory = daemon_pid(), Path("/run/cachebudget").stat().st_ino

    run("dpkg", "--install", *(with_next_version(deb, tmp_path) for deb in debs()))
    versions = run("dpkg-query", "--show", "--showformat=${Version}\n", *NAMES).split()
    assert [version.endswith("+next") for version in versions] == [True] * len(NAMES)

    # Only a new daemon has read the new fill.
    while (budget := client.next()) != {"source": "daemon", "threads": 2, "fill": 55}:
        assert budget["threads"] == 2
    assert daemon_pid() != daemon
    assert Path("/run/cachebudget").stat().st_ino == directory, "containers have it mounted"
    set_property(client.unit, "CPUQuota=400%")
    client.sees(threads=4)


def test_removal_stops_the_daemon_and_purging_leaves_nothing(clients):
    client = clients.service("CPUQuota=200%", command=PYTHON_WATCH)
    client.sees(threads=2)

    run("dpkg", "--remove", *NAMES)
    client.sees("stale", threads=2)
    assert [unit_property(unit, "ActiveState") for unit in (SOCKET, SERVICE)] == ["inactive"] * 2
    assert str(CONFIG) in our_files()
    set_property(client.unit, "CPUQuota=100%")
    client.sees("stale", threads=1)

    run("dpkg", "--purge", *NAMES)
    assert our_files() == []
