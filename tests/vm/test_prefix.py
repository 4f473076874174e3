"""The recipe of docs/install.md for a prefix that systemd does not search."""

import shutil
from pathlib import Path

import pytest

from guest import PAYLOAD, SERVICE, SOCKET, WATCH, run, systemctl

PREFIX = Path("/opt/cachebudget")


@pytest.fixture
def installed():
    run("cp", "-a", f"{PAYLOAD}/elsewhere/.", "/")
    (PREFIX / "etc/cachebudget.conf").write_text("[budget]\nfill = 45\n")
    systemctl("link", PREFIX / "lib/systemd/system" / SERVICE)
    systemctl("enable", "--now", PREFIX / "lib/systemd/system" / SOCKET)
    yield
    systemctl("stop", SOCKET)
    systemctl("disable", SOCKET, SERVICE)
    shutil.rmtree(PREFIX)


@pytest.mark.boots("bare")
def test_the_service_reads_the_configuration_of_its_prefix(installed, clients):
    clients.service(command=[PREFIX / "bin/cachebudget", *WATCH[1:]]).sees(fill=45)
