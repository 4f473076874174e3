"""A QEMU guest under software emulation, whose commands run through QEMU's guest agent."""

import base64
import contextlib
import json
import os
import shlex
import shutil
import socket
import subprocess
import time
from pathlib import Path

CPUS = 3
# Emulation on a busy host is slow. This only bounds a failing test.
MAX_WAIT = 600
# One thread runs all the CPUs. This model, and fixed addresses, leave QEMU the least to translate.
# The guest's clock counts instructions, so that a slow host trips none of its timeouts.
# Each disk has a driver to itself, since the kernel numbers NVMe disks in the order they answer.
# QEMU 7.2's cmpxchg16b can corrupt the flags, and so crash the kernel's allocator.
QEMU = ("qemu-system-x86_64 -accel tcg,thread=single -nodefaults -display none -no-reboot -m 2G "
        f"-cpu Nehalem,+rdrand,-cx16 -smp {CPUS} -icount shift=0 -snapshot "
        "-serial file:console.log -kernel vmlinuz -device nvme,drive=root,serial=root "
        "-drive file=payload.img,format=raw,if=virtio "
        "-device virtio-serial -device virtserialport,chardev=agent").split()
KERNEL_ARGUMENTS = ("root=/dev/nvme0n1 rootwait rw console=ttyS0 quiet panic=-1 mitigations=off "
                    "no_timer_check nowatchdog tsc=reliable norandmaps systemd.show_status=no "
                    "transparent_hugepage=never init_on_alloc=0 audit=0 "
                    "lsm=capability,yama cryptomgr.notests "
                    "systemd.default_timeout_start_sec=infinity systemd.wants=agent.service "
                    'init=/bin/sh -- -c "mount -t devtmpfs dev /dev; '
                    'modprobe -a virtio_pci virtio_blk; mount /dev/vda /mnt; exec /mnt/init.sh"')


def run(*command, **options):
    """Runs a command on the host."""
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True,
                            env={**os.environ, "PATH": os.environ["PATH"] + ":/usr/sbin:/sbin"},
                            timeout=MAX_WAIT, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def eventually(condition):
    """Asks ever more seldom, since each question takes the guest's time."""
    start = time.monotonic()
    while not (result := condition()):
        waited = time.monotonic() - start
        assert waited < MAX_WAIT, "the condition never held"
        time.sleep(min(0.3 + waited / 5, 5))
    return result


class Machine:
    """`directory`/payload appears in the guest as /mnt. Its only network is one forwarded port."""

    def __init__(self, directory):
        self.directory = Path(directory)
        self.process = self.agent = None

    def boot(self, image, host_port, guest_port):
        shutil.copytree(Path(__file__).with_name("guest"), self.directory / "payload",
                        dirs_exist_ok=True)
        run("mke2fs", "-q", "-t", "ext4", "-O", "^has_journal", "-d", "payload", "payload.img",
            "1G", cwd=self.directory)
        run("debugfs", "-R", "dump /vmlinuz vmlinuz", image, cwd=self.directory)
        ours, theirs = socket.socketpair()
        ours.settimeout(MAX_WAIT)
        with ours, theirs:
            self.agent = ours.makefile("rwb")
            self.process = subprocess.Popen(
                [*QEMU, "-append", KERNEL_ARGUMENTS,
                 "-chardev", f"socket,id=agent,fd={theirs.fileno()}",
                 "-drive", f"file={image},format=raw,if=none,id=root", "-nic",
                 f"user,model=virtio,restrict=on,hostfwd=tcp:127.0.0.1:{host_port}-:{guest_port}"],
                cwd=self.directory, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()])
        self.ask("guest-ping")

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def ask(self, command, **arguments):
        line = None
        with contextlib.suppress(OSError):  # the console says better why the guest has gone
            self.agent.write(json.dumps({"execute": command, "arguments": arguments}).encode())
            self.agent.flush()
            line = self.agent.readline()
        assert line, (self.directory / "console.log").read_text(errors="replace")[-4000:]
        reply = json.loads(line)
        assert "return" in reply, reply
        return reply["return"]

    def run(self, *command, check=True):
        """Returns the command's standard output and error. One argument is a shell script."""
        script = command[0] if len(command) == 1 else shlex.join(map(str, command))
        pid = self.ask("guest-exec", path="/bin/sh", arg=["-ec", f"exec 2>&1; {script}"],
                       **{"capture-output": True})["pid"]

        def ended():
            status = self.ask("guest-exec-status", pid=pid)
            return status["exited"] and status

        status = eventually(ended)
        output = base64.b64decode(status.get("out-data", "")).decode(errors="replace")
        assert not check or status.get("exitcode") == 0, f"{script}\n{output}"
        return output
