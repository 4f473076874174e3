"""`make install` from a fresh clone, and what an outside project can then do."""

import json
import os
import re
import shlex

import pytest

from harness import PROJECT, cli_json
from outside import make_origin, run

PROGRAM = r"""
#include <cachebudget-plan.h>
#include <stdio.h>

int main(void) {
    struct cachebudget_client *client;
    struct cachebudget budget;

    if (cachebudget_open(&client, 0) < 0 || cachebudget_get(client, &budget, sizeof budget) < 0)
        return 1;
#ifdef PLAN
    struct cachebudget_snapshot *snapshot;
    struct cachebudget_layers layers;

    if (cachebudget_snapshot_take(client, &snapshot) < 0 ||
        cachebudget_layers_get(snapshot, &layers, sizeof layers) < 0 || layers.depth < 3)
        return 1;
#endif
    printf("%llu\n", (unsigned long long)budget.l2.per_cpu);
}
"""

CMAKE_LISTS = """
cmake_minimum_required(VERSION 3.19)
project(outside C)

find_package(cachebudget 99 CONFIG QUIET)
if(cachebudget_FOUND)
  message(FATAL_ERROR "a release from the future was found")
endif()
find_package(cachebudget 0.1 CONFIG REQUIRED)
find_package(cachebudget CONFIG REQUIRED)

foreach(library cachebudget cachebudget_static plan plan_static)
  add_executable(${library} main.c)
  target_link_libraries(${library} cachebudget::${library})
endforeach()
target_compile_definitions(plan PRIVATE PLAN)
target_compile_definitions(plan_static PRIVATE PLAN)
"""


def files_under(directory):
    return {str(path.relative_to(directory)) for path in directory.rglob("*") if not path.is_dir()}


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    clone = tmp_path_factory.mktemp("clone")
    run("git", "clone", make_origin(tmp_path_factory.mktemp("origin")), clone)
    return clone


@pytest.fixture(scope="module")
def make(clone):
    def make(*arguments, **options):
        return run("make", "-s", f"-j{os.cpu_count()}", *arguments, cwd=clone, **options)
    return make


@pytest.fixture(scope="module")
def prefix(make, tmp_path_factory):
    prefix = tmp_path_factory.mktemp("installed") / "prefix"
    make("install", f"PREFIX={prefix}")
    return prefix


@pytest.fixture(scope="module")
def answer():
    return f"{cli_json('--config', '/dev/null')['l2']['per_cpu']}\n"


def test_installing_leaves_the_clone_clean(clone, prefix):
    assert run("git", "status", "--porcelain", cwd=clone) == ""


def test_every_header_and_manual_page_is_installed_and_no_template_is_left(prefix):
    files = files_under(prefix)
    assert {f"include/{path.name}" for path in PROJECT.glob("include/*.h")} <= files
    for page in PROJECT.glob("docs/man/*.scd"):
        assert f"share/man/man{page.stem[-1]}/{page.stem}" in files
    assert "share/bash-completion/completions/cachebudget" in files
    run("grep", "-rIE", "@[A-Z_]+@", prefix, status=1)


@pytest.mark.parametrize("package", ["cachebudget", "cachebudget-plan"])
@pytest.mark.parametrize("static", [False, True], ids=["shared", "static"])
def test_a_c_program_builds_with_pkg_config(prefix, answer, tmp_path, package, static):
    flags = run("pkg-config", "--cflags", "--libs", *["--static"] * static, package,
                PKG_CONFIG_PATH=prefix / "lib/pkgconfig")
    (tmp_path / "main.c").write_text(PROGRAM)
    run("cc", "-Wall", "-Werror", "main.c", *shlex.split(flags), *["-static"] * static,
        *["-DPLAN"] * package.endswith("plan"), "-o", "main", cwd=tmp_path)

    assert (f"[lib{package}.so.0]" in run("readelf", "--dynamic", tmp_path / "main")) != static
    assert run(tmp_path / "main", LD_LIBRARY_PATH=prefix / "lib") == answer


def test_a_cmake_project_builds_against_a_staged_copy(make, answer, tmp_path):
    make("install", "PREFIX=/opt/cachebudget", f"DESTDIR={tmp_path}/stage")
    (tmp_path / "main.c").write_text(PROGRAM)
    (tmp_path / "CMakeLists.txt").write_text(CMAKE_LISTS)
    run("cmake", "-B", "out", f"-DCMAKE_PREFIX_PATH={tmp_path}/stage/opt/cachebudget", cwd=tmp_path)
    run("cmake", "--build", "out", cwd=tmp_path)

    for name in "cachebudget", "cachebudget_static", "plan", "plan_static":
        program = tmp_path / "out" / name
        assert ("libcachebudget" in run("readelf", "--dynamic", program)) != ("static" in name)
        assert run(program) == answer


def test_the_tool_and_the_python_package_run_from_the_prefix(prefix, answer):
    shown = json.loads(run(prefix / "bin/cachebudget", "--json", "--config", "/dev/null"))
    assert f"{shown['l2']['per_cpu']}\n" == answer
    package, = prefix.glob("lib/python3*/site-packages/cachebudget")
    assert (package / "py.typed").exists()
    assert run("/usr/bin/python3", "-c", "import cachebudget; print(cachebudget.get().l2.per_cpu)",
               PYTHONPATH=package.parent) == answer
    script = "from cachebudget import *; print(len(place(1)), follow())"
    assert run("/usr/bin/python3", "-c", script, PYTHONPATH=package.parent) == "1 True\n"
    assert str(prefix) in run("/usr/bin/python3", "-m", "cachebudget", "run", "/usr/bin/printenv",
                              "LD_PRELOAD", PYTHONPATH=package.parent)


@pytest.mark.parametrize("directory", ["lib", "lib64", "lib/unusual"])
def test_the_tool_finds_the_installed_preload(make, tmp_path, directory):
    settings = f"PREFIX={tmp_path}", f"LIBDIR={tmp_path}/{directory}"
    make("install", *settings)
    maps = run(tmp_path / "bin/cachebudget", "run", "--", "cat", "/proc/self/maps")
    assert f"{tmp_path}/{directory}/cachebudget/libcachebudget-preload.so" in maps

    make("uninstall", *settings)
    assert not list(tmp_path.rglob("*cachebudget*"))


def test_the_units_are_valid_and_hardened(prefix):
    service = prefix / "lib/systemd/system/cachebudgetd.service"
    assert run("systemd-analyze", "verify", "--man=no", "--recursive-errors=no", service,
               service.with_suffix(".socket")) == ""
    report = run("systemd-analyze", "security", "--offline=true", service)
    assert float(re.search(r"Overall exposure level for \S+ ([\d.]+)", report)[1]) <= 1.5


def test_the_default_configuration_changes_nothing(prefix, root, daemon):
    default = cli_json("--root", root)
    daemon.start("--config", prefix / "etc/cachebudget.conf")
    root.cgroup("/a")
    seen = daemon.watch("/a").until(source="daemon")
    assert all(seen[key] == default[key] for key in ("fill", "l1d", "l2", "l3"))


def test_the_commented_settings_are_valid_and_show_the_default_fill(prefix, root, tmp_path):
    text = (prefix / "etc/cachebudget.conf").read_text()
    (tmp_path / "conf").write_text(re.sub(r"^#(?=\S)", "", text, flags=re.MULTILINE))
    configured = cli_json("--root", root, "--config", tmp_path / "conf")
    assert configured["l2"]["size"] == 2 << 20
    assert configured["fill"] == cli_json("--root", root)["fill"]


@pytest.mark.parametrize("prefix_name, etc", [
    ("/usr", "/etc"), ("/usr/local", "/etc"), ("/usr/local/", "/etc"), ("/opt/a&b", "/opt/a&b/etc"),
])
def test_destdir_and_where_the_configuration_goes(make, tmp_path, prefix_name, etc):
    stage = tmp_path / "it's a stage"
    settings = f"PREFIX={prefix_name}", f"DESTDIR={stage}"
    make("install", *settings)

    outside = {f"/{name}" for name in files_under(stage) if not f"/{name}".startswith(prefix_name)}
    assert outside == ({"/etc/cachebudget.conf", "/etc/cdi/cachebudget.json"} if etc == "/etc"
                       else set())
    unit = (stage / prefix_name[1:] / "lib/systemd/system/cachebudgetd.service").read_text()
    option = "" if etc == "/etc" else f" --config {etc}/cachebudget.conf"
    assert f"ExecStart={prefix_name}/bin/cachebudgetd{option}\n" in unit

    make("uninstall", *settings)
    assert files_under(stage) == set()
    assert not list(stage.rglob("cachebudget"))


def test_an_edited_configuration_is_neither_replaced_nor_removed(make, tmp_path):
    config = tmp_path / "etc/cachebudget.conf"
    make("install", f"PREFIX={tmp_path}")
    config.write_text("[budget]\nfill = 50\n")
    for goal in "install", "uninstall":
        assert f"Keeping {config}" in make(goal, f"PREFIX={tmp_path}")
        assert config.read_text() == "[budget]\nfill = 50\n"
    assert files_under(tmp_path) == {"etc/cachebudget.conf"}


@pytest.mark.parametrize("name", ["relative", "/with space", "/per%cent"])
def test_a_prefix_that_the_units_could_not_hold_is_refused(make, tmp_path, name):
    assert f"PREFIX={name}: " in make("install", f"PREFIX={name}", f"DESTDIR={tmp_path}/", status=2)
    assert files_under(tmp_path) == set()
