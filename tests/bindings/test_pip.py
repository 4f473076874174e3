"""pip, from a wheel, from the sdist and from the git URL, with no index."""

import json
import re
import shutil
import sys
import zipfile

import pytest

from harness import CLI, PROJECT, cli
from outside import run

# Each library's path, and an answer from each.
SCRIPT = """
import json, cachebudget
print(json.dumps({
    "version": cachebudget.__version__,
    "answers": [cachebudget.get().threads_now, len(cachebudget.place()),
                cachebudget.tile_gemm(64, 64, 64).row_blocks],
    "libraries": sorted({line.split(None, 5)[5].strip() for line in open("/proc/self/maps")
                         if "libcachebudget" in line})}))
"""
HINT = "import ctypes; print(ctypes.CDLL('libstdc++.so.6')._ZNSt6thread20hardware_concurrencyEv())"
FOLLOW = "import cachebudget; print(cachebudget.follow())"


def pip(*arguments, **options):
    return run(sys.executable, "-m", "pip", "--no-cache-dir", "--disable-pip-version-check",
               *arguments, PIP_NO_INDEX=1, **options)


def install(source, venv, **variables):
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    pip("--python", venv / "bin/python", "install", source, **variables)


def check(venv):
    """With nothing else on the path, and the one CPU that the variable leaves."""
    variables = dict(PATH=venv / "bin", CACHEBUDGET_MAX_THREADS=1, cwd="/")
    seen = json.loads(run("cachebudget", "run", "--", "python", "-c", SCRIPT, **variables))

    assert seen["version"] == cli("--version").stdout.split()[1]
    assert seen["answers"] == [1, 1, 1]
    assert all(path.startswith(f"{venv}/") for path in seen["libraries"])
    assert [path.rsplit("/", 1)[1] for path in seen["libraries"]] == [
        "libcachebudget-preload.so", "libcachebudget-plan.so.0", "libcachebudget.so.0"]
    assert run("cachebudget", "run", "--", "python", "-c", HINT, **variables) == "1\n"
    assert run("python", "-c", FOLLOW, **variables) == "True\n"
    assert run(venv / "bin/python", "-m", "cachebudget", "run", venv / "bin/python", "-c", HINT,
               **{**variables, "PATH": "/nonexistent"}) == "1\n"


@pytest.fixture(scope="module")
def sdist(package):
    sdist, = package("sdist").iterdir()
    return sdist


@pytest.fixture(scope="module")
def wheel(sdist, tmp_path_factory):
    directory = tmp_path_factory.mktemp("wheel")
    pip("wheel", "--wheel-dir", directory, sdist)
    wheel, = directory.iterdir()
    return wheel


def test_from_the_git_url(origin, tmp_path):
    install(f"git+{origin}", tmp_path, CFLAGS="-O0")  # the sdist's build has the usual flags
    check(tmp_path)


@pytest.mark.parametrize("name", ["venv", "my project"])
def test_the_sdists_wheel_installs_with_no_tools_and_uninstalls_whole(wheel, tmp_path, name):
    venv = tmp_path / name
    install(wheel, venv, PATH="/nonexistent")
    check(venv)
    assert list(venv.glob("lib/*/site-packages/cachebudget/py.typed"))

    pip("--python", venv / "bin/python", "uninstall", "--yes", "cachebudget")
    assert not list(venv.rglob("*cachebudget*"))


def test_the_package_works_from_a_target_directory(wheel, tmp_path):
    pip("install", "--target", tmp_path, wheel)
    assert run(sys.executable, "-c", FOLLOW, PYTHONPATH=tmp_path) == "True\n"
    assert str(tmp_path) in run(tmp_path / "bin/cachebudget", "run", "printenv", "LD_PRELOAD")
    assert str(tmp_path) in run(sys.executable, "-m", "cachebudget", "run", "printenv",
                                "LD_PRELOAD", PYTHONPATH=tmp_path)


def test_the_tag_names_the_newest_glibc_that_any_file_needs(wheel, tmp_path):
    zipfile.ZipFile(wheel).extractall(tmp_path)
    binaries = [path for path in tmp_path.rglob("*")
                if path.is_file() and path.read_bytes().startswith(b"\x7fELF")]
    report = run("objdump", "--private-headers", *binaries)

    assert len(binaries) == 5
    needed = set(re.findall(r"NEEDED +lib(\w+)", report))
    assert needed <= {"c", "m", "dl", "pthread", "cachebudget"}
    newest = max(map(int, re.findall(r"GLIBC_2\.(\d+)", report)))
    assert f"-py3-none-manylinux_2_{newest}_" in wheel.name


def test_a_file_that_needs_another_library_gets_no_manylinux_tag():
    script = f"import native; print(native.platform_tag(['{CLI}']))"
    assert run(sys.executable, "-Bc", script, cwd=PROJECT / "packaging/python").startswith("linux_")


def test_a_missing_prerequisite_is_named(sdist, tmp_path):
    (tmp_path / "jansson.h").write_text("#error as if it were not installed\n")
    (tmp_path / "cc").symlink_to(shutil.which("cc"))

    for missing, variables in ("jansson.h", {"CPPFLAGS": f"-I{tmp_path}"}), (
            "make, readelf", {"PATH": tmp_path}):
        output = pip("wheel", "--wheel-dir", tmp_path, sdist, status=1, **variables)
        assert f"needs {missing}." in output and "apt install" in output
        assert "Traceback" not in output
