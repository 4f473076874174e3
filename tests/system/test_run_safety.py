"""The preload in programs that did not ask for it."""

import os
import re
import shutil
import signal
import sys

import pytest

from harness import BUILD, CPU, PROJECT
from run_harness import (ASK, COUNTED, COUNTS_ONE, Group, HELPERS, LargeGroup, PRELOAD, RUN,
                         answers, await_count, needs_two_cpus, on_large_host, run)

pytestmark = needs_two_cpus


def follows(group, program):
    """Whether a program in a group with a quota of 1 sees it, and then a change."""
    program.line()
    await_count(program, 1)
    group.limit(2)
    await_count(program, 2)
    program.process.stdin.close()
    return program.process.wait() == 0


def system_calls(scratch, *command, **variables):
    settings = [f"-E{name}={value}" for name, value in variables.items()]
    run("strace", "-o", scratch / "trace", *settings, *command)
    return (scratch / "trace").read_text().splitlines()


@pytest.mark.parametrize("command", [["cat", "/dev/null"], [HELPERS / "indexer"],
                                     [HELPERS / "hint-pinning"]], ids=["cat", "c", "c++"])
def test_a_program_outside_the_catalogue_makes_no_call_for_us(scratch, command):
    def after_loading(calls):
        names = [call.split("(")[0] for call in calls]
        return [name for name in names[names.index("munmap"):] if name != "mprotect"]

    ours = system_calls(scratch, *command, LD_PRELOAD=PRELOAD)
    assert any(PRELOAD.name in call for call in ours)
    assert after_loading(ours) == after_loading(system_calls(scratch, *command))


def test_a_stopped_daemon_is_not_waited_for(daemon, scratch):
    Group(daemon, quota=1)
    daemon.process.send_signal(signal.SIGSTOP)
    os.waitpid(daemon.process.pid, os.WUNTRACED)
    calls = system_calls(scratch, ASK, LD_PRELOAD=PRELOAD, CACHEBUDGET_SOCKET=daemon.socket)
    assert any(call.startswith("connect") and call.endswith("= 0") for call in calls)
    waits = [int(wait) for wait in re.findall(r"ppoll.*?tv_nsec=(\d+)", "\n".join(calls))]
    assert sum(waits) <= 1_000_000


@pytest.mark.parametrize("place", ["preinit", "vfork-first", "vfork", "closefrom", "dup2", "fork",
                                   "signal", "small-stack", "jump", "cancel"])
def test_asking_in_an_awkward_place(daemon, place):
    group = Group(daemon, quota=1)
    assert follows(group, group.start(*RUN, HELPERS / "misuse", place, **COUNTED))


def test_a_library_that_calls_libc_before_the_preload_is_relocated():
    resolver = HELPERS / "resolver.so"
    bare = run(ASK, LD_PRELOAD=resolver).stderr
    assert bare.startswith(f"{os.sysconf('SC_PAGESIZE')}\n")
    ours = run(ASK, LD_PRELOAD=f"{PRELOAD} {resolver}", **COUNTS_ONE)
    assert ours.stderr == bare and '"online": 1,' in ours.stdout


@pytest.mark.parametrize("how", ["prctl", "strict", "raw", "raw-later"])
@pytest.mark.parametrize("variables", [{}, COUNTED], ids=["unknown", "counted"])
def test_a_program_that_sandboxes_itself_lives(how, variables):
    seen = answers(*RUN, HELPERS / "sandboxed", how, CACHEBUDGET_SOCKET="/socket", **variables)
    assert seen["online"] > 0


def test_a_runtime_that_sandboxes_itself_still_gets_its_count(daemon):
    seen = Group(daemon, quota=1).answers(*RUN, HELPERS / "sandboxed", "strict", **COUNTED)
    assert seen == {"online": 1, "l2": 1 << 20}


def test_a_filter_of_libseccomps_is_noticed_without_prctl():
    allow, no_new_privileges = 0x7fff0000, 3
    code = f"""
import ctypes, os
library = ctypes.CDLL('libseccomp.so.2')
library.seccomp_init.restype = ctypes.c_void_p
rules = ctypes.c_void_p(library.seccomp_init({allow}))
assert library.seccomp_attr_set(rules, {no_new_privileges}, 0) == 0
os.write(2, b'loading')
assert library.seccomp_load(rules) == 0
"""
    on_large_host(1)  # which skips without user namespaces
    log = run("unshare", "-r", *RUN, sys.executable, "-c", code, CACHEBUDGET_LOG=1).stderr
    assert log.index("loading") < log.index("sandboxes itself")


def test_under_an_inherited_filter_the_daemon_is_not_asked(daemon):
    group = Group(daemon, quota=2)
    seen = group.answers(HELPERS / "sandboxed", "prctl", *RUN, ASK, **COUNTS_ONE)
    assert seen["online"] == 1 and "not safe to ask" in group.log and "source local" in group.log


def test_the_trial_of_a_filter_leaves_a_new_pid_namespace_usable(daemon):
    code = "import os; n = os.cpu_count(); os.wait() if os.fork() else os._exit(0); print(n)"
    assert LargeGroup(daemon, quota=4).answers(*RUN, "unshare", "-rp", sys.executable, "-c", code,
                                               CACHEBUDGET_MAX_THREADS=3) == 3


def test_the_most_cpus_fit_into_our_stack(root, daemon):
    for name in "online", "possible":
        root.write(f"{CPU}/{name}", "0-8191")
    assert Group(daemon, quota=1).answers(*RUN, ASK, **COUNTED)["online"] == 1


def test_the_smallest_stack_is_enough_with_no_daemon():
    assert answers(*RUN, HELPERS / "misuse", "small-stack", **COUNTS_ONE) == {"online": 1}


@pytest.mark.parametrize("order", [1, -1], ids=["first", "last"])
@pytest.mark.parametrize("allocator", [HELPERS / "allocator.so", "libjemalloc.so.2",
                                       "libtcmalloc_minimal.so.4"], ids=os.path.basename)
def test_allocators_that_ask(daemon, allocator, order):
    libraries = " ".join([str(allocator), str(PRELOAD)][::order])
    assert answers(ASK, LD_PRELOAD=libraries, **COUNTS_ONE)["online"] == 1
    assert "budget: " in run(ASK, LD_PRELOAD=libraries, CACHEBUDGET_LOG=1).stderr
    group = Group(daemon, quota=1)
    assert follows(group, group.start(ASK, LD_PRELOAD=libraries, **COUNTED))


@pytest.mark.parametrize("order", [1, -1], ids=["first", "last"])
def test_the_users_own_preload_works_in_either_order(order):
    libraries = ":".join([str(HELPERS / "interposer.so"), str(PRELOAD)][::order])
    code = ("import ctypes, os; getenv = ctypes.CDLL(None).getenv; open('/interposed'); "
            "print([os.sysconf('SC_CLK_TCK'), int(getenv(b'INTERPOSED') != 0)])")
    assert answers(sys.executable, "-c", code, LD_PRELOAD=libraries) == [12345, 1]
    assert answers(ASK, LD_PRELOAD=libraries, **COUNTS_ONE)["online"] == 1


@pytest.mark.parametrize("program", ["ask-asan", "ask-asan-options"])
def test_a_program_with_address_sanitizer_starts(program):
    assert answers("setarch", "-R", *RUN, HELPERS / program, ASAN_OPTIONS="detect_leaks=0",
                   **COUNTS_ONE)["online"] == 1


def test_a_set_id_program_is_left_alone(scratch):
    """The loader drops LD_PRELOAD there, so this one links the preload, as ld.so.preload would."""
    others = [65534] if os.getuid() == 0 else set(os.getgroups()) - {os.getgid()}
    if not others or os.statvfs(scratch).f_flag & os.ST_NOSUID:
        pytest.skip("needs a second group, and a temporary directory that honours set-gid")
    program = scratch / "ask"
    run("cc", "-D_GNU_SOURCE", PROJECT / "tests/preload/ask.c", PRELOAD, "-o", program)
    assert answers(program, **COUNTS_ONE)["online"] == 1
    os.chown(program, -1, min(others))
    program.chmod(0o2755)
    assert answers(program, CACHEBUDGET_LOG=1, **COUNTS_ONE) == answers(ASK)


def test_the_same_file_works_under_musl(daemon):
    assert answers(*RUN, HELPERS / "ask-musl", **COUNTS_ONE)["online"] == 1
    group = Group(daemon, quota=1)
    assert follows(group, group.start(*RUN, HELPERS / "ask-musl", **COUNTED))


def test_under_musl_a_library_is_seen_as_it_loads(scratch):
    truth = answers(HELPERS / "ask-musl")["online"]
    for name, expected in ("libtbb.so.12", 1), ("libother.so", truth):
        library = shutil.copy(HELPERS / "runtime-musl.so", scratch / name)
        assert answers(*RUN, HELPERS / "loader-musl", library, **COUNTS_ONE) == expected


def test_it_is_marked_for_branch_protection():
    assert re.search("IBT, SHSTK|BTI", run("readelf", "-n", PRELOAD).stdout)


def dynamic_symbols(file, *options):
    return [line.split()[-2:] for line in run("nm", "-D", *options, file).stdout.splitlines()]


def test_a_libc_that_lacks_a_function_makes_it_do_nothing(scratch):
    other = scratch / PRELOAD.name
    other.write_bytes(PRELOAD.read_bytes().replace(b"\0recvmsg\0", b"\0recvmsX\0"))
    for program in ASK, HELPERS / "ask-musl":
        assert answers(program, LD_PRELOAD=other, **COUNTS_ONE) == answers(program)
    assert "no recvmsX()" in run(ASK, LD_PRELOAD=other, CACHEBUDGET_LOG=1).stderr


def test_it_needs_no_symbol_version_and_no_library_but_libc():
    dynamic = run("readelf", "-d", PRELOAD).stdout
    assert re.findall(r"NEEDED.*\[(.*)\]", dynamic) == ["libc.so.6"]
    assert not re.search("VERNEED|RELR", dynamic)
    assert {kind for kind, _ in dynamic_symbols(PRELOAD, "-u")} == {"w"}


def test_every_import_is_in_glibc_2_17():
    """Going by the versions in this glibc. A missing one would make the preload do nothing."""
    libc = run("cc", "-print-file-name=libc.so.6").stdout.strip()
    old = {"__tls_get_addr"}  # the loader's
    for _, symbol in dynamic_symbols(libc, "--defined-only"):
        name, _, minor = re.match(r"(\w+)(@+GLIBC_2\.(\d+))?", symbol).groups()
        if minor and int(minor) <= 17:
            old.add(name)
    needed = set((BUILD / "objects/preload/imports.txt").read_text().split())
    assert "recvmsg" in needed and needed <= old


def test_it_exports_neither_the_client_nor_an_allocator():
    exported = {name for _, name in dynamic_symbols(PRELOAD, "--defined-only")}
    assert "sysconf" in exported
    assert not exported & {"malloc", "free", "qsort", "fstat", "sched_getaffinity",
                           "cachebudget_open", "log_line", "imports"}
