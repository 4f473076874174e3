"""Under a hidden quota of 4 on 24 CPUs, a program chooses what it would on a machine of 4."""

import re

import pytest

from harness import cli_json
from reach_host import QUOTA, pretended_host
from reach_programs import MODEL, PROGRAMS, TOOLS, Program, threads_started, write_lines, zstd


def test_every_runtime_in_the_catalogue_has_a_program():
    told = {row["name"] for row in cli_json("run", "--list")["runtimes"] if row["told_by"]}
    assert {program.runtime for program in PROGRAMS.values()} == told


@pytest.mark.parametrize("program", PROGRAMS.values(), ids=str)
def test_it_chooses_as_on_a_machine_of_the_quota(request, program):
    with pretended_host() as host:
        program.prepare(host.directory)
        if MODEL in program.command:
            (host.directory / MODEL).symlink_to(request.getfixturevalue("model"))

        small, large = program.count(host.bare, cpus=QUOTA), program.count(host.bare)
        assert small and all(few < many for few, many in zip(small, large, strict=True))
        assert program.count(host.run) == small
        assert re.search(rf": (live|start), threads {QUOTA}, own", host.group.log)
        assert program.count(host.dry_run) == large
        assert re.search(rf"budget {QUOTA}: dry run", host.group.log)


@pytest.mark.parametrize("path", ["zstd", TOOLS / "zstd"], ids=["debian", "conda"])
def test_zstd_does_not_halve_the_budget_for_sibling_threads(path):
    """Asked for all CPUs, zstd divides their number by the threads of a core."""
    program = Program("zstd", "smt", zstd(path), threads_started)
    with pretended_host(smt=True) as host:
        write_lines(host.directory)
        four = program.count(host.bare, f"-T{QUOTA}")
        assert program.count(host.bare, "-T0") > four
        assert program.count(host.run, "-T0") == four
