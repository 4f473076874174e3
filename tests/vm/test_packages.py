"""The packages of `make deb`, on a system that has nothing else of cachebudget."""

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


def install():
    run("dpkg", "--install", *(PAYLOAD / "packages").glob("*.deb"))


def our_files():
    return run("find", "/etc", "/usr", "/var/lib/systemd", "-name", "*cachebudget*").split()


@pytest.fixture(autouse=True)
def purged_afterwards():
    yield
    run("dpkg", "--purge", *NAMES)


def test_installing_enables_the_socket(clients):
    install()
    assert systemctl("is-enabled", SOCKET) == "enabled"
    assert "#max_threads" in CONFIG.read_text()
    assert Path("/etc/systemd/system/sockets.target.wants", SOCKET).exists()
    clients.service("CPUQuota=200%").sees(threads=2)
    clients.service("CPUQuota=300%", command=PYTHON_WATCH).sees(threads=3)


def test_an_upgrade_keeps_clients_and_the_configuration(clients):
    """dpkg takes the same steps when the version stays the same."""
    install()
    client = clients.service("CPUQuota=200%", command=PYTHON_WATCH)
    client.sees(threads=2, fill=70)
    CONFIG.write_text("[budget]\nfill = 55\n")
    daemon, directory = daemon_pid(), Path("/run/cachebudget").stat().st_ino

    install()

    # Only a new daemon has read the new fill.
    while (budget := client.next()) != {"source": "daemon", "threads": 2, "fill": 55}:
        assert budget["threads"] == 2
    assert daemon_pid() != daemon
    assert Path("/run/cachebudget").stat().st_ino == directory, "containers have it mounted"
    set_property(client.unit, "CPUQuota=400%")
    client.sees(threads=4)


def test_removal_stops_the_daemon_and_purging_leaves_nothing(clients):
    install()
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
