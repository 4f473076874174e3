"""Real programs, and how to read the count that each one chooses."""

import json
import re
import shutil
import sys
from dataclasses import dataclass, field
from typing import Callable

from job import HERE, NATIVE
from stacks import CONDA, DEBIAN_LIBRARIES

SOURCES, BUILT, OTHERS = HERE / "reach", NATIVE / "reach", CONDA / "others"
TOOLS = OTHERS / "tools/bin"


# Ways to read a count from a program's output

def printed_list(output):
    return json.loads(re.findall(r"(?m)^\[[\d, ]+\]$", output)[-1])


def number_after(pattern):
    return lambda output: [max(map(int, re.findall(pattern + r"(\d+)", output)))]


def workers_started(output):
    return [len(re.findall(r"start worker process \d+", output))]


def threads_started(output):
    """For a program with no way to tell, which is therefore run under strace."""
    return [output.count("CLONE_THREAD")]


whole_line = number_after("(?m)^")


# What some programs need in their directory

def write_lines(directory):
    """Enough for `sort` to start its most threads, and for zstd to start any."""
    (directory / "lines").write_text("a\nb\n" * 600_000)


def write_ninja_file(directory):
    edges = "".join(f"build job{number}: nothing\n" for number in range(32))
    (directory / "build.ninja").write_text(
        f"rule nothing\n  command = true\nrule env\n  command = env\nbuild env: env\n{edges}")


def copy_crate(directory):
    shutil.copytree(SOURCES / "jobs", directory, dirs_exist_ok=True)


@dataclass
class Program:
    runtime: str  # its name in the catalogue
    build: str  # tells the rows of one runtime apart
    command: list
    read: Callable = printed_list
    prepare: Callable = lambda directory: None
    variables: dict = field(default_factory=dict)

    def __str__(self):
        return f"{self.runtime}-{self.build}"

    def output(self, start, *arguments, **options):
        """`start` is a Host's `bare` or `run`."""
        return start(*self.command, *arguments, traced=self.read is threads_started,
                     **self.variables, **options)

    def count(self, start, *arguments, **options):
        return self.read(self.output(start, *arguments, **options))


def probe(environment, *arguments):
    """In one of conda.sh's environments, in its main one for ".", or in Debian's Python."""
    prefix = CONDA if environment == "." else OTHERS / environment
    python = sys.executable if environment == "debian" else prefix / "bin/python"
    return [python, "-s", SOURCES / "probes.py", *arguments]


def libraries(directory):
    return {"LD_LIBRARY_PATH": directory}


def ffmpeg(program, *options):
    return [program, "-nostdin", "-f", "lavfi", "-i", "color=size=1280x720", "-frames:v", 1,
            *options, "-y", "video"]


def nginx(directives):
    return [SOURCES / "nginx.sh", OTHERS / "servers/sbin/nginx", directives]


def julia(*options):
    return [OTHERS / "julia/bin/julia", "--startup-file=no", *options, "-e",
            "ccall(:system, Cint, (Cstring,), \"env\"); println('[', Threads.nthreads(), ']')"]


def erlang(program):
    return [program, "-noshell", "-eval", 'io:format("~s~w~n", [os:cmd("env"), '
            "[erlang:system_info(schedulers_online)]]), halt()."]


def node(program):
    return [program, "-e", "child_process.execSync('env', {stdio: 'inherit'});"
            "console.log(JSON.stringify([os.availableParallelism()]))"]


def zstd(program, *options):
    return [program, "--quiet", "--force", *options, "lines"]


def on_debian_and_conda(runtime, name, environment, command, *rest, **options):
    """Rows for two releases of a program. `command` makes a command from its path."""
    return [Program(runtime, "debian", command(name), *rest, **options),
            Program(runtime, "conda", command(OTHERS / environment / "bin" / name), *rest,
                    **options)]


CARGO = ["cargo", "check", "--offline", "-vv"]
PYTHONS = {"3.8": "python3.8", "3.9": "python3.9", "3.10": "python3.10", "debian": "debian",
           "3.12": ".", "3.13": "python3.13", "3.14": "python3.14", "3.15": "python3.15"}
MODEL = "model.gguf"
NUMBA_LAYERS = "omp", "tbb", "workqueue"

TABLE = [
    *on_debian_and_conda("nproc", "nproc", "tools", lambda nproc: [nproc], whole_line),
    Program("getconf", "debian", ["getconf", "_NPROCESSORS_ONLN"], whole_line),
    *on_debian_and_conda("sort", "sort", "tools", lambda sort: [sort, "-o", "sorted", "lines"],
                         threads_started, write_lines),
    *on_debian_and_conda("ninja", "ninja", "tools", lambda ninja: [ninja],
                         number_after("running: "), write_ninja_file,
                         variables={"NINJA_STATUS": "running: %r "}),
    Program("cargo", "installed", CARGO, number_after("jobs: "), copy_crate),
    *on_debian_and_conda("xz", "xz", "tools", lambda xz: [xz, "-0", "-T0", "-vvkf", "lines"],
                         number_after("Using up to "), write_lines),
    *on_debian_and_conda("zstd", "zstd", "tools", lambda path: zstd(path, "-T0"),
                         threads_started, write_lines),
    *on_debian_and_conda("ffmpeg", "ffmpeg", "data",
                         lambda path: ffmpeg(path, "-c:v", "mpeg4", "-f", "m4v"), threads_started),
    *on_debian_and_conda("x264", "ffmpeg", "data",
                         lambda path: ffmpeg(path, "-c:v", "libx264", "-f", "matroska"),
                         number_after(" threads=")),
    Program("nginx", "conda", nginx("worker_processes auto;"), workers_started),

    Program("erlang", "conda", erlang(OTHERS / "servers/bin/erl")),
    Program("dotnet", "conda", [OTHERS / "dotnet/lib/dotnet/dotnet", BUILT / "Count.dll"]),
    Program("julia", "conda", julia("-t", "auto")),
    *on_debian_and_conda("java", "java", "tools", lambda java: [java, "-cp", BUILT, "Count"]),
    Program("libuv", "conda", node(TOOLS / "node")),
    Program("node", "installed", node("node")),
    *(Program("python", version, probe(environment, "pool"))
      for version, environment in PYTHONS.items()),
    Program("python", "isolated", [OTHERS / "python3.15/bin/python", "-I", "-c",
                                   "import os; print([os.cpu_count(), os.process_cpu_count()])"]),
    Program("joblib", "debian", probe("debian", "joblib")),
    Program("joblib", "conda", probe(".", "joblib")),

    Program("c++", "debian", [BUILT / "concurrency"]),
    Program("c++", "conda", [BUILT / "concurrency"], variables=libraries(OTHERS / "tools/lib")),
    Program("openmp", "gnu-debian", [BUILT / "openmp-gcc"]),
    Program("openmp", "gnu-static", [BUILT / "openmp-static"]),
    Program("openmp", "gnu-conda", [BUILT / "openmp-gcc"],
            variables=libraries(OTHERS / "tools/lib")),
    Program("openmp", "llvm-debian", [BUILT / "openmp-clang"]),
    Program("openmp", "llvm-conda", [BUILT / "openmp-gcc"], variables=libraries(CONDA / "lib")),
    Program("tbb", "debian", [BUILT / "tbb"]),
    Program("tbb", "conda", [BUILT / "tbb"], variables=libraries(OTHERS / "tools/lib")),
    Program("rayon", "debian", [BUILT / "pools/target/debug/rayon"]),
    Program("tokio", "debian", [BUILT / "pools/target/debug/tokio"]),

    Program("lightgbm", "train", probe("data", "lightgbm_train")),
    Program("lightgbm", "sklearn", probe("data", "lightgbm_sklearn")),
    *(Program(name, "conda", probe("data", name))
      for name in ("faiss", "polars", "arrow", "duckdb", "numexpr", "opencv")),
    *(Program("numba", layer, probe("data", "numba", layer)) for layer in NUMBA_LAYERS),
    Program("xla", "jax", probe("jax", "jax")),
    Program("tensorflow", "conda", probe("tensorflow", "tensorflow")),

    *(Program("openblas", f"debian-{build}", probe("debian", "openblas"),
              variables=libraries(DEBIAN_LIBRARIES / f"openblas-{build}"))
      for build in ("pthread", "openmp")),
    Program("openblas", "conda", probe("jax", "openblas")),
    *(Program(name, "conda", probe(".", name))
      for name in ("mkl", "pytorch", "xgboost", "sklearn", "onnxruntime")),
    Program("llama", "conda", [CONDA / "bin/llama-completion", "-m", MODEL, "-p", "a",
                               "-n", 1, "--no-warmup"], number_after("n_threads = ")),
]
PROGRAMS = {str(program): program for program in TABLE}
