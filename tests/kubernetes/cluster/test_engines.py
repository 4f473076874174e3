"""The command of docs/containers.md for Docker and rootless Podman, with the daemon on the host."""

import re

import pytest

from harness import PROJECT
from machine import CPUS, eventually

# Each image's own LD_PRELOAD.
IMAGES = {"distroless": [], "distroless-own": ["/own.so"], "musl": [], "musl-own": ["/own.so"]}
AS_TENANT = ("setpriv --reuid=tenant --regid=tenant --init-groups --reset-env "
             "env XDG_RUNTIME_DIR=/run/user/1000")


def documented_command(engine, image):
    """With a name for the container, and no network, which the guest cannot give it."""
    page = (PROJECT / "docs/containers.md").read_text()
    command = re.search(r"^## An unchanged image$.*?^```sh\n(.*?)^```", page, re.M | re.S)[1]
    return (command.replace("docker run", f"docker run --name {image} --network none")
            .replace("docker ", f"{engine} ").replace("IMAGE", f"localhost/{image}:test"))


class Container:
    def __init__(self, machine, engine, image):
        self.machine, self.engine, self.name = machine, engine, image
        self.output = machine.run("mktemp").strip()
        machine.run(f"( ({documented_command(engine, image)}) || echo it ended early) "
                    f"</dev/null >{self.output} 2>{self.output}.errors &")

    def expect(self, *words):
        def printed():
            seen = self.machine.run("cat", self.output).split()
            return len(seen) >= len(words) and seen

        assert eventually(printed) == list(map(str, words)), self.machine.run(
            "cat", f"{self.output}.errors")

    def control(self, command):
        return self.machine.run(f"{self.engine} {command} {self.name}")

    def process_directory(self):
        return "/proc/" + self.control("inspect --format {{.State.Pid}}").split()[-1]


@pytest.fixture(scope="module")
def installed(machine):
    machine.run("rm -rf /run/cachebudget; cp -r /mnt/installed/. /; systemctl daemon-reload; "
                "systemctl start cachebudgetd.socket cachebudgetd.service")


def start_docker(machine):
    machine.run("systemctl start docker")
    return "docker"


def start_rootless_podman(machine):
    machine.run("useradd --create-home --uid=1000 tenant; mkdir -p /var/lib/systemd/linger; "
                "touch /var/lib/systemd/linger/tenant; systemctl start user@1000")
    podman = f"{AS_TENANT} podman"
    assert machine.run(f"{podman} unshare cat /proc/self/uid_map").split()[-6:-3] == [
        "0", "1000", "1"]
    return podman


@pytest.fixture(scope="module", params=[start_docker, start_rootless_podman],
                ids=["docker", "rootless-podman"])
def engine(request, machine, installed):
    return request.param(machine)


@pytest.mark.parametrize("image", IMAGES)
def test_an_image_keeps_its_own_preload_and_follows_an_update(machine, engine, image):
    machine.run(f"{engine} load -i /mnt/images/{image}.tar")
    container = Container(machine, engine, image)
    words = ["own-preload"] * len(IMAGES[image]) + [2]
    container.expect(*words)

    process = container.process_directory()
    variables = machine.run("cat", f"{process}/environ").split("\0")
    assert [each for each in variables if each.startswith("LD_PRELOAD=")] == [
        "LD_PRELOAD=" + ":".join([*IMAGES[image], "/cachebudget.so"])]

    for cpus in 1, CPUS:
        container.control(f"update --cpus {cpus}")
        words.append(cpus)
        container.expect(*words)

    # The quota shows inside the container too, so that alone does not prove the daemon's part.
    eventually(lambda: "memfd:cachebudget" in machine.run("cat", f"{process}/maps"))
    container.control("kill")


def test_nothing_runs_when_the_image_cannot_be_inspected(machine, engine):
    """`run` would pull a missing image, and start it without its own preload."""
    # The guest's shell has -e, which a user's does not.
    lines = machine.run(f'set +e; traced() {{ echo "called $1" >&2; {engine} "$@"; }}\n'
                        f"{documented_command('traced', 'missing')}echo status $?").splitlines()
    assert [line for line in lines if line.startswith("called ")] == ["called image"], lines
    assert re.fullmatch(r"status [1-9]\d*", lines[-1]), lines
