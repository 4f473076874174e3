"""What `run` must leave alone: low defaults, the user's own counts, pinning and children."""

import re
from dataclasses import replace

import pytest

from reach_host import HOST_CPUS, QUOTA, pretended_host
from reach_programs import (NUMBA_LAYERS, OTHERS, PROGRAMS, TOOLS, Program, julia, nginx,
                            number_after, printed_list, probe, threads_started, workers_started,
                            write_lines, zstd)
from run_harness import ONE_CPU_JOB, RUN, answers
from stacks import DEBIAN_LIBRARIES


@pytest.fixture
def host():
    with pretended_host() as host:
        yield host


def assert_default_is_kept(host, program, raising_variable):
    """The variable shows that a higher count would be noticed."""
    default = program.count(host.bare)
    assert program.count(host.bare, **{raising_variable: QUOTA}) > default
    assert program.count(host.run) == default


def test_julia_stays_serial(host):
    assert_default_is_kept(host, Program("julia", "plain", julia()), "JULIA_NUM_THREADS")


def test_blis_stays_serial(host):
    command = probe("debian", "blis", DEBIAN_LIBRARIES / "blis-pthread/libblis.so.4")
    assert_default_is_kept(host, Program("blis", "plain", command, threads_started),
                           "OMP_NUM_THREADS")


def test_cmake_builds_serially(host):
    (host.directory / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.12)\nproject(jobs NONE)\n"
        "add_custom_target(flags ALL COMMAND echo serial -j1 COMMAND printenv MAKEFLAGS)\n")
    host.output("cmake", "-G", "Unix Makefiles", ".")
    program = Program("cmake", "plain", ["cmake", "--build", "."], number_after("-j"))
    assert_default_is_kept(host, program, "CMAKE_BUILD_PARALLEL_LEVEL")


def test_cargo_obeys_its_configuration(host):
    cargo = PROGRAMS["cargo-installed"]
    cargo.prepare(host.directory)
    (host.directory / ".cargo").mkdir()
    (host.directory / ".cargo/config.toml").write_text("[build]\njobs = 2\n")
    assert_default_is_kept(host, cargo, "CARGO_BUILD_JOBS")


@pytest.mark.parametrize("cpus", [8, HOST_CPUS])
def test_plain_zstd_keeps_its_own_count(cpus):
    """From 1.5.7 it takes a quarter of the CPUs, and at most 4."""
    program = Program("zstd", "plain", zstd(TOOLS / "zstd"), threads_started)
    with pretended_host(cpus) as host:
        write_lines(host.directory)
        default = program.count(host.bare)
        assert program.count(host.bare, "-T1") < default
        assert program.count(host.run) == default


def test_nodes_pool_stays_at_four(host):
    """With a budget above 4, so that a pool which took either count would show."""
    host.group.limit(2 * QUOTA)
    program = Program("node", "pool", [TOOLS / "node", "-e", "fs.stat('.', () => {})"],
                      threads_started)
    default = program.count(host.bare)
    assert program.count(host.bare, UV_THREADPOOL_SIZE=5) == [default[0] + 1]
    assert program.count(host.run) == default


@pytest.mark.parametrize("layer", NUMBA_LAYERS)
def test_numba_can_be_set_above_the_budget(host, layer):
    assert printed_list(host.run(*probe("data", "numba", layer, 2 * QUOTA))) == [2 * QUOTA]


def test_a_pinned_python_counts_its_own_cpus():
    code = ("import os; first = os.process_cpu_count(); os.sched_setaffinity(0, {0}); "
            "print([first, os.process_cpu_count()])")
    python = OTHERS / "python3.15/bin/python"
    assert answers(*RUN, python, "-c", code, **ONE_CPU_JOB) == [2, 1]


@pytest.mark.parametrize("version, value, expected", [
    ("3.15", 9, 9), ("3.15", "default", HOST_CPUS), ("3.10", 9, QUOTA)])
def test_pythons_variable_wins_where_python_reads_it(host, version, value, expected):
    command = OTHERS / f"python{version}/bin/python", "-c", "import os; print([os.cpu_count()])"
    assert printed_list(host.run(*command, PYTHON_CPU_COUNT=value)) == [expected]


def test_a_script_finds_no_variable_of_ours(host):
    code = "console.log(`[${process.env.RAYON_NUM_THREADS ??= 1}]`)"
    for node in "node", TOOLS / "node":
        assert printed_list(host.run(node, "-e", code)) == [1]


@pytest.mark.parametrize("build, setting", [("gnu-conda", {"OMP_NUM_THREADS_ALL": 2}),
                                            ("llvm-debian", {"KMP_HW_SUBSET": "2c"})])
def test_openmps_other_settings_win(host, build, setting):
    program = PROGRAMS[f"openmp-{build}"]
    program = replace(program, variables={**program.variables, **setting})
    assert program.count(host.run) == program.count(host.bare) and 2 in program.count(host.run)


def test_erlang_that_binds_its_schedulers_keeps_them_all(host):
    program = PROGRAMS["erlang-conda"]
    assert program.count(host.run, "+stbt", "db") == [HOST_CPUS]


def test_dotnets_server_collector_does_not_take_the_first_cpus(host):
    def pinned(start):
        trace = start("strace", "-D", "-f", "-qq", "-e", "trace=sched_setaffinity",
                      *PROGRAMS["dotnet-conda"].command, DOTNET_gcServer=1)
        return set(re.findall(r"sched_setaffinity\(\d+, \d+, \[(\d+)\]", trace))

    assert len(pinned(host.bare)) > QUOTA and not pinned(host.run)


@pytest.mark.parametrize("order", [1, -1], ids=["after", "before"])
def test_nginx_that_pins_its_workers_keeps_one_on_every_cpu(host, order):
    """Fewer workers would take the first CPUs, the same ones in every container."""
    directives = "worker_processes auto;", "worker_cpu_affinity auto;"

    def workers_and_cpus(start):
        log = start(*nginx(" ".join(directives[::order])))
        return workers_started(log), sorted(map(int, re.findall(r"using cpu #(\d+)", log)))

    assert workers_and_cpus(host.bare) == ([HOST_CPUS], list(range(HOST_CPUS)))
    assert workers_and_cpus(host.run) == ([HOST_CPUS], list(range(HOST_CPUS)))


def test_llama_cpp_python_uses_all_of_its_pinned_cpus(model):
    """It takes half of os.cpu_count(), which is right here only if that stays 16."""
    command = probe("data", "llama_cpp_python", model)
    with pretended_host(16, quota="max", cpuset="0-7") as host:
        assert printed_list(host.bare(*command)) == printed_list(host.run(*command)) == [8]


# Each prints the environment of a child.
PARENTS = [
    *(PROGRAMS[name] for name in ("ninja-conda", "cargo-installed", "erlang-conda", "dotnet-conda",
                                  "julia-conda", "java-conda", "libuv-conda")),
    Program("python", "3.15", probe("python3.15", "children", "pool")),
    Program("python", "data", probe("data", "children", "joblib", "lightgbm_train", "polars",
                                    "arrow", "duckdb", "numexpr", "opencv", "numba")),
    Program("python", "jax", probe("jax", "children", "jax", "openblas")),
    Program("python", "pytorch", probe(".", "children", "pytorch", "mkl", "onnxruntime")),
]


def variables_printed(output):
    """Their names. Cargo puts the crate's before each line, and LLVM's OpenMP has a pid in one."""
    names = re.findall(r"(?m)^(?:\[jobs \S+\] )?([A-Za-z_]\w*)=", output)
    return {re.sub(r"\d+", "N", name) for name in names}


@pytest.mark.parametrize("parent", PARENTS, ids=str)
def test_children_inherit_no_count(host, parent):
    parent.prepare(host.directory)
    bare = variables_printed(parent.output(host.bare))
    assert "PATH" in bare
    assert variables_printed(parent.output(host.run)) - bare == {"LD_PRELOAD"}
