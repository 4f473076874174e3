"""These checks run as root in the guest that `make test-vm` boots. Each undoes its changes."""

import json
from collections import Counter
from pathlib import Path

import pytest

from boots import BOOTS
from cgroups import Cgroups
from guest import CONFIG, PAYLOAD, SERVICE, SOCKET, Clients, journal, run, systemctl
from harness import Root

OUTCOMES = {}


def pytest_addoption(parser):
    parser.addoption("--boot", choices=BOOTS, required=True, help="the boot whose checks to run")
    parser.addoption("--outcomes", type=Path, help="where to write the count of each outcome")


def pytest_configure(config):
    if not config.option.collectonly and not (PAYLOAD / "run").exists():
        raise pytest.UsageError("these checks change cgroups and CPUs: run them by make test-vm")


def pytest_collection_modifyitems(config, items):
    default = pytest.mark.boots("v2").mark
    items[:] = [item for item in items
                if config.option.boot in item.get_closest_marker("boots", default).args]


def pytest_runtest_logreport(report):
    if report.when == "call" or not report.passed:
        OUTCOMES[report.nodeid] = report.outcome


def pytest_sessionfinish(session, exitstatus):
    if session.config.option.outcomes and exitstatus in (pytest.ExitCode.OK,
                                                         pytest.ExitCode.TESTS_FAILED):
        session.config.option.outcomes.write_text(json.dumps(Counter(OUTCOMES.values())))


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.failed:
        report.sections.append(("journal", "\n".join(
            str(entry["MESSAGE"]) for entry in journal("--lines=20"))))


@pytest.fixture(scope="session")
def boot(request):
    return request.config.option.boot


@pytest.fixture(scope="session", autouse=True)
def installation(boot):
    """What `make install` made, set going as docs/install.md says."""
    if boot != "bare":
        run("cp", "-a", f"{PAYLOAD}/installed/.", "/")
        run("ldconfig")
        systemctl("enable", "--now", SOCKET)


@pytest.fixture
def clients(boot):
    """Starts watching clients, with the daemon up so that even their first answer is its own."""
    if boot != "bare":
        systemctl("start", SERVICE)
    clients = Clients()
    yield clients
    clients.close()


@pytest.fixture
def configure():
    """Replaces the configuration in one step, since the daemon may be starting."""
    def write(text):
        Root("/").write(CONFIG, text)

    original = CONFIG.read_text()
    yield write
    write(original)
    systemctl("restart", SERVICE)


@pytest.fixture(params=["daemon", "local"])
def cgroups(request, boot, clients):
    cgroups = Cgroups(unified=boot == "v2")
    if request.param == "local":
        cgroups.env["CACHEBUDGET_SOCKET"] = "/nonexistent"
    yield cgroups
    cgroups.close()
