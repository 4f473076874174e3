"""`cachebudget devices` and `tile histogram --device`: on PoCL, on a stand-in, and on nothing."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from harness import CLI, KIB, MIB, PROJECT, cli, cli_json

POCL = Path("/etc/OpenCL/vendors/pocl.icd")


@pytest.fixture
def pocl(scratch):
    """An environment in which PoCL is the only driver."""
    if not POCL.exists():
        pytest.skip("needs PoCL: make deps test")
    (scratch / POCL.name).write_text(POCL.read_text())
    return {**os.environ, "OCL_ICD_VENDORS": str(scratch), "POCL_CACHE_DIR": str(scratch / "cache")}


@pytest.fixture(scope="module")
def stand_in(tmp_path_factory):
    directory = tmp_path_factory.mktemp("opencl")
    subprocess.run(["cc", "-shared", "-fPIC", PROJECT / "tests/system/fake_opencl.c",
                    "-o", directory / "libOpenCL.so.1"], check=True)
    return {**os.environ, "LD_LIBRARY_PATH": str(directory)}


def test_pocl_agrees_with_clinfo(pocl):
    report = subprocess.run(["clinfo", "--raw"], env=pocl, capture_output=True, text=True,
                            check=True).stdout
    [device] = cli_json("devices", env=pocl)["devices"]

    for key, name in dict(name="NAME", compute_units="MAX_COMPUTE_UNITS",
                          local_memory="LOCAL_MEM_SIZE", global_cache="GLOBAL_MEM_CACHE_SIZE",
                          max_work_group="MAX_WORK_GROUP_SIZE").items():
        assert str(device[key]) == re.search(f" CL_DEVICE_{name} +(.*)", report)[1]
    assert (device["type"], device["platform"]) == ("cpu", "Portable Computing Language")
    assert device["name"] in cli("devices", env=pocl).stdout


def test_histogram_on_pocl(pocl):
    [device] = cli_json("devices", env=pocl)["devices"]
    described = [f"--compute-units={device['compute_units']}",
                 f"--global-cache={device['global_cache']}",
                 f"--fast-memory={device['local_memory']}",
                 f"--max-work-group={device['max_work_group']}"]

    plan = cli_json("tile", "histogram", "--rows=100000000", "--device=0", env=pocl)
    assert plan == cli_json("tile", "histogram", "--rows=100000000", *described)
    assert plan["blocks"] == 4 * device["compute_units"]
    assert "--device 1: no such device" in cli("tile", "histogram", "--device=1", env=pocl,
                                               status=1).stderr


def check_none(env, reason):
    assert cli("devices", env=env).stdout.startswith(f"No devices: {reason}")
    listing = cli_json("devices", env=env)
    assert listing["devices"] == [] and listing["reason"].startswith(reason)
    assert f"--device 0: {reason}" in cli("tile", "histogram", "--device=0", env=env,
                                          status=1).stderr


def test_no_driver(pocl, scratch):
    (scratch / POCL.name).unlink()
    check_none(pocl, "no OpenCL driver is installed")


def test_no_loader(scratch):
    (scratch / "libOpenCL.so.1").touch()
    check_none({**os.environ, "LD_LIBRARY_PATH": str(scratch)}, "OpenCL is not installed")


def test_the_tool_does_not_link_opencl():
    libraries = subprocess.run(["ldd", CLI], capture_output=True, text=True, check=True).stdout
    assert "libjansson" in libraries and "OpenCL" not in libraries


def test_failing_drivers_leave_the_rest(stand_in):
    result = cli("devices", env=stand_in)
    assert result.stderr.splitlines() == [
        "cachebudget: left out the platform Broken: OpenCL error -6",
        "cachebudget: left out the device Unplugged: OpenCL error -33"]
    assert r"Big\x1b[2J \xff (Working)" in result.stdout

    gpu, accelerator = cli_json("devices", env=stand_in)["devices"]
    assert gpu == dict(index=0, name=r"Big\x1b[2J \xff", platform="Working", type="gpu",
                       compute_units=512, global_cache=16 * MIB, local_memory=128 * KIB,
                       max_work_group=1024)
    assert (accelerator["index"], accelerator["type"]) == (1, "accelerator")


def test_a_supplied_l1_replaces_local_memory(stand_in):
    def strategy(*options):
        return cli_json("tile", "histogram", "--columns=32", "--min-bins=2", *options,
                        env=stand_in)["strategy"]

    assert strategy("--device=0") == "buffers"
    assert strategy("--device=0", "--fast-memory=192K") == "local-memory"


def test_a_device_with_no_cache(stand_in):
    plan = cli_json("tile", "histogram", "--device=1", "--rows=40", env=stand_in)
    assert (plan["strategy"], plan["blocks"], plan["work_group"]) == ("atomics", 2, 16)


def test_devices_are_not_under_a_root(root):
    assert "--root" in cli("devices", "--root", root, status=2).stderr
