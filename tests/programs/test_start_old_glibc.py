"""The preload under a real glibc 2.17."""

import pytest

from harness import PROJECT
from run_harness import COUNTS_ONE, PRELOAD, RUN, answers, needs_two_cpus, run
from stacks import CONDA

pytestmark = needs_two_cpus
SOURCES = PROJECT / "tests/preload"


def build(output, *arguments):
    root, = CONDA.glob("*-conda-linux-gnu/sysroot")
    run("cc", "-D_GNU_SOURCE", "--sysroot", root, f"-B{root}/usr/lib64", f"-L{root}/usr/lib64",
        f"-L{root}/lib64", "-Wl,--no-as-needed,--disable-new-dtags", f"-Wl,-rpath,{root}/lib64",
        f"-Wl,--dynamic-linker,{root}/lib64/ld-2.17.so", *arguments, "-o", output)
    return output


@pytest.mark.parametrize("libraries", [[], ["-ldl", "-lpthread"]], ids=["libc", "libdl"])
def test_it_answers_also_to_an_allocator(tmp_path, libraries):
    ask = build(tmp_path / "ask", SOURCES / "ask.c", *libraries)
    allocator = build(tmp_path / "allocator.so", "-shared", "-fPIC", SOURCES / "allocator.c")
    assert answers(ask)["online"] > 1
    log = run(*RUN, ask, LD_DEBUG="files", **COUNTS_ONE).stderr
    assert "opening file" not in log  # libdl, which an image may lack
    assert answers(*RUN, ask, **COUNTS_ONE)["online"] == 1
    assert answers(ask, LD_PRELOAD=f"{allocator}:{PRELOAD}", **COUNTS_ONE)["online"] == 1


def test_a_library_in_the_catalogue_is_seen_as_it_loads(tmp_path):
    library = build(tmp_path / "libtbb.so", "-shared", "-fPIC", SOURCES / "runtime.c", "-lpthread")
    program = build(tmp_path / "loader", SOURCES / "loader.c", "-ldl")
    assert answers(*RUN, program, library, **COUNTS_ONE) == 1
