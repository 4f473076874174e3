"""Builds the wheel's native files, and says where they can run."""

from __future__ import annotations

import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path

BUILD = Path("build/wheel")
HEADERS = ("stdio.h", "argp.h", "ini.h", "jansson.h")
HOW_TO_INSTALL = """Install a C compiler, make, and the development files of inih and jansson:
  Debian, Ubuntu  apt install gcc make libc6-dev libinih-dev libjansson-dev
  Fedora, RHEL    dnf install gcc make inih-devel jansson-devel
Or install a wheel that was built elsewhere with `make wheel`, which needs none of these."""

# Ours, and glibc's own: all that a manylinux wheel of ours may load.
PORTABLE_LIBRARY = re.compile(r"(lib(cachebudget|c|m|dl|pthread|rt)|ld-linux.*|ld64)\.so\.\d")
OLDEST_MANYLINUX = 17


def missing_prerequisites() -> list[str]:
    compiler = shlex.split(os.environ.get("CC") or "cc")
    flags = shlex.split(f"{os.environ.get('CPPFLAGS', '')} {os.environ.get('CFLAGS', '')}")

    def lacks(header: str) -> bool:
        return subprocess.run([*compiler, *flags, "-E", "-"], input=f"#include <{header}>",
                              text=True, capture_output=True).returncode != 0

    programs = [name for name in (compiler[0], "make", "readelf") if not shutil.which(name)]
    return programs or list(filter(lacks, HEADERS))


def build_native() -> Path:
    if sys.platform != "linux":
        raise SystemExit("cachebudget runs only on Linux.")
    if missing := missing_prerequisites():
        raise SystemExit(f"cachebudget's build needs {', '.join(missing)}.\n{HOW_TO_INSTALL}")

    # The options of a make that runs pip are not meant for this one.
    environment = {"CFLAGS": "-O2", **os.environ, "MAKEFLAGS": ""}
    environment["LDFLAGS"] = f"{environment.get('LDFLAGS', '')} -s"
    if subprocess.run(["make", f"-j{len(os.sched_getaffinity(0))}", f"BUILD={BUILD}",
                       "wheel-files"], env=environment).returncode:
        raise SystemExit("Cannot build cachebudget: make's messages are above.")
    return BUILD


def platform_tag(files: Iterable[Path]) -> str:
    """manylinux (PEP 600) if the files need only glibc, else the tag for this machine alone."""
    machine = sysconfig.get_platform().removeprefix("linux-")
    if sys.maxsize < 2 ** 32:  # Python names the kernel's machine, which may have 64 bits
        machine = {"x86_64": "i686", "aarch64": "armv7l"}.get(machine, machine)

    report = subprocess.check_output(["readelf", "--dynamic", "--version-info", *files], text=True,
                                     env={**os.environ, "LC_ALL": "C"})
    libraries = re.findall(r"\(NEEDED\).*\[(.*)\]", report)
    minors = [glibc_minor(version) for version in re.findall(r"Name: GLIBC_(\S+)", report)]
    if not minors or not all(map(PORTABLE_LIBRARY.fullmatch, libraries)):
        return f"linux_{machine}"
    return f"manylinux_2_{max(OLDEST_MANYLINUX, *minors)}_{machine}"


def glibc_minor(version: str) -> int:
    """A symbol version with no number, such as ABI_DT_RELR, is taken to need this very glibc."""
    numbered = version if version.startswith("2.") else platform.libc_ver()[1]
    return int(numbered.split(".")[1])
