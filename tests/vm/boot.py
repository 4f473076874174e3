"""Usage: boot.py IMAGE DIRECTORY [PYTEST ARGUMENT...]

Runs the checks of tests/vm in QEMU, under software emulation, once for each boot that has any.
DIRECTORY/payload appears in the guest as /payload, and DIRECTORY/BOOT.log is the console.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

from boots import BOOTS

TESTS = Path(__file__).resolve().parents[1]
TIMEOUT = 2700
NO_TESTS_COLLECTED = 5
PYTEST = ["-m", "pytest", "tests/vm"]
# One thread runs all 8 CPUs, so that none spins on another that a small host has set aside.
# QEMU 7.2's cmpxchg16b can corrupt the flags, and so crash the kernel's allocator.
QEMU = ("qemu-system-x86_64 -accel tcg,thread=single -nodefaults -nic none -display none "
        "-no-reboot -m 2G -cpu Skylake-Server,check=off,-cx16 "
        "-smp 8,sockets=2,cores=2,threads=2").split()
# An emulated CPU can stand still for seconds, which the kernel must not take for a fault.
KERNEL_ARGUMENTS = ("root=/dev/nvme0n1 rootwait rw console=ttyS0 panic=-1 mitigations=off "
                    "no_timer_check nowatchdog tsc=reliable systemd.show_status=no "
                    "systemd.wants=checks.service")


def has_checks(boot, arguments):
    result = subprocess.run([sys.executable, "-B", *PYTEST, "--collect-only", f"--boot={boot}",
                             *arguments], cwd=TESTS.parent, capture_output=True, text=True)
    if result.returncode not in (0, NO_TESTS_COLLECTED):
        sys.exit(result.stdout + result.stderr)
    return result.returncode == 0


def make_disk(image, directory, boot, arguments):
    """A copy of the image with the payload and the unit that runs it. Takes the kernel out."""
    color = "yes" if sys.stdout.isatty() else "no"
    command = ["python3", *PYTEST, "-v", f"--color={color}", f"--boot={boot}",
               "--outcomes=/dev/ttyS2", *arguments]
    # Through a pipe, pytest does not redraw its lines.
    (directory / "payload/run").write_text(f"{shlex.join(command)} 2>&1 | cat")
    shutil.copy(TESTS / "vm/checks.service", directory)
    subprocess.run(["tar", "-cf", directory / "payload.tar", "--owner=0", "--group=0",
                    "--mode=go=u-w", "--exclude=__pycache__", "-C", directory.resolve() / "payload",
                    ".", "-C", TESTS.parent, "tests/vm", "tests/system/harness.py"], check=True)
    subprocess.run(["cp", "--sparse=always", image, directory / "disk"], check=True)
    subprocess.run(["debugfs", "-w", "-f", "-", "disk"], cwd=directory, check=True,
                   env={"PATH": os.environ["PATH"] + ":/usr/sbin:/sbin"}, capture_output=True,
                   input=b"dump /vmlinuz vmlinuz\nwrite payload.tar payload.tar\n"
                         b"cd /etc/systemd/system\nwrite checks.service checks.service\n")


def run_guest(directory, boot):
    """The serial ports carry the console, pytest's output, and the count of each outcome."""
    outcomes = directory / "outcomes"
    outcomes.write_text("")
    try:
        subprocess.run([*QEMU, "-kernel", "vmlinuz", "-append", f"{KERNEL_ARGUMENTS} {BOOTS[boot]}",
                        "-drive", "file=disk,format=raw,if=none,id=disk,cache=unsafe",
                        "-device", "nvme,drive=disk,serial=disk",
                        "-serial", f"file:{boot}.log", "-serial", "stdio",
                        "-serial", "file:outcomes"],
                       cwd=directory, stdin=subprocess.DEVNULL, timeout=TIMEOUT, check=True)
        return Counter(json.loads(outcomes.read_text()))
    except (subprocess.SubprocessError, json.JSONDecodeError):
        console = directory / f"{boot}.log"
        tail = console.read_text(errors="replace").splitlines()[-40:] if console.exists() else []
        print(*tail, f"The guest did not finish; its console is in {console}.", sep="\n")
        return Counter(failed=1)
    finally:
        os.set_blocking(sys.stdout.fileno(), True)  # QEMU leaves it non-blocking
        (directory / "disk").unlink()


def main(image, directory, *arguments):
    outcomes = Counter()
    for boot in BOOTS:
        if has_checks(boot, arguments):
            print(f"Booting the guest: {boot}", flush=True)
            make_disk(image, Path(directory), boot, arguments)
            outcomes += run_guest(Path(directory), boot)

    skipped = f", {outcomes['skipped']} skipped" if outcomes["skipped"] else ""
    print(f"{outcomes['passed']} passed, {outcomes['failed']} failed{skipped}")
    return 0 if outcomes["passed"] and not outcomes["failed"] else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
