"""Code that no adapter knows starts with the budget and keeps its teams, unless it is named."""

import json
import shutil

import pytest

from harness import eventually
from job import FOUR_THREADS, NATIVE, MAX_WAIT, RUN, answered_in_time
from run_harness import ONE_CPU_JOB, answers, on_large_host, run
from stacks import CONDA

TEAMS = ("[teams.promised_team(), teams.default_team(), teams.asked_team(3, 1), "
         "teams.asked_team(4, 0), teams.default_team()]")
# Without the region that `if` makes serial, whose count LLVM 14 keeps for the next.
STARTED = "[teams.promised_team(), teams.default_team(), teams.asked_team(3, 1)]"
OPERATOR = NATIVE / "libteams-operator.so"
UNCHANGED = [4, 4, 3, 1, 4]
BUILDS = [("debian_openmp", "gcc"), ("debian_openmp", "clang"), ("current_openmp", "gcc")]


def load_teams(worker, compiler):
    worker.ask(f"teams = native('{NATIVE}/libteams-{compiler}.so')")


@pytest.mark.parametrize("build, compiler", BUILDS)
def test_its_teams_stay_while_its_neighbour_follows(job, stack, build, compiler):
    worker = job.worker(stack(build), **FOUR_THREADS, CACHEBUDGET_FOLLOW="libother*,teams")
    load_teams(worker, compiler)
    worker.ask("load('numpy_product')")
    job.expect(lambda: worker.ask("busy('numpy_product')"), [(2, 2)])
    assert worker.ask(TEAMS) == UNCHANGED
    assert f"libteams-{compiler}.so keeps its teams" in worker.log()


@pytest.mark.parametrize("build, compiler", BUILDS)
def test_opting_in_caps_its_teams(job, stack, build, compiler):
    worker = job.worker(stack(build), **FOUR_THREADS, CACHEBUDGET_FOLLOW=",libother, *.so*")
    load_teams(worker, compiler)
    job.expect(lambda: worker.ask(TEAMS),
               [(2, [4, 2, 2, 1, 2]), (4, UNCHANGED), (1, [4, 1, 1, 1, 1])])


def test_a_program_may_pin_its_threads_until_they_first_compute(job, stack):
    worker = job.worker(stack("debian_openmp"), **FOUR_THREADS, CACHEBUDGET_FOLLOW="libteams*")
    load_teams(worker, "clang")
    worker.ask("os.environ['OMP_PROC_BIND'] = 'true'; _ = teams.default_team()")
    assert "as its threads are pinned" in worker.log()


def started_under(job, stack, compiler, quota, code="", **variables):
    def attempt():
        worker = job.worker(stack, **variables)
        load_teams(worker, compiler)
        worker.ask(f"{code}_ = teams.default_team()")
        return "has not answered" not in worker.log() and worker

    job.set_quota(quota)
    return eventually(attempt, MAX_WAIT)


@pytest.mark.parametrize("build, compiler", BUILDS)
def test_it_starts_with_the_budget_on_every_thread_and_keeps_it(job, stack, build, compiler):
    worker = started_under(job, stack(build), compiler, quota=1)
    job.set_quota(2)
    assert worker.ask(STARTED) == [1, 1, 3]
    assert worker.ask(f"thread.submit(lambda: {STARTED}).result()") == [1, 1, 3]
    assert worker.ask("os.popen('printenv OMP_NUM_THREADS').read()") == ""


def test_llvms_openmp_heeds_a_variable_that_is_set_after_it_loads(job, stack):
    worker = started_under(job, stack("debian_openmp"), "clang", 1,
                           "os.environ['OMP_NUM_THREADS'] = '3'; ")
    assert worker.ask("teams.default_team()") == 3


@pytest.mark.parametrize("build, compiler", BUILDS)
def test_named_code_grows_only_while_no_other_can_have_the_start_count(job, stack, build, compiler,
                                                                       tmp_path):
    worker = started_under(job, stack(build), compiler, 1, CACHEBUDGET_FOLLOW="libteams*")
    job.expect(lambda: worker.ask(STARTED), [(1, [2, 1, 1]), (2, [2, 2, 2])])
    other = shutil.copy(NATIVE / f"libteams-{compiler}.so", tmp_path / "libother.so")
    assert worker.ask(f"native('{other}').promised_team(), teams.default_team()") == [1, 1]


def test_named_code_that_sets_the_start_count_stays_there(job, stack):
    worker = started_under(job, stack("debian_openmp"), "gcc", 1, CACHEBUDGET_FOLLOW="libteams*")
    job.expect(lambda: worker.ask("teams.default_team()"), [(2, 2)])
    assert worker.ask("teams.limited_team(2), teams.limited_team(1)") == [2, 1]


def test_a_lazy_import_is_not_bound_to_another_openmp(job, stack):
    worker = job.worker(stack("debian_openmp"))
    worker.ask("_ = ctypes.CDLL('libgomp.so.1', os.RTLD_GLOBAL)")
    worker.ask("dlopen = ctypes.CDLL(None).dlopen; dlopen.restype = ctypes.c_void_p")
    worker.ask(f"handle = dlopen(b'{NATIVE}/libteams-clang.so', os.RTLD_LAZY)")
    assert worker.ask("ctypes.CDLL('', handle=handle).limited_team(3)") == 3


def test_vllms_teams_stay_although_they_are_named(job, stack, tmp_path):
    (tmp_path / "vllm").mkdir()
    library = shutil.copy(NATIVE / "libteams-gcc.so", tmp_path / "vllm/_C.abi3.so")
    job.set_quota(1)
    worker = job.worker(stack("debian_openmp"), **FOUR_THREADS, CACHEBUDGET_FOLLOW="*")
    worker.ask(f"teams = native('{library}')")
    assert worker.ask(TEAMS) == UNCHANGED


@pytest.mark.parametrize("release, team",
                         [("1.9.0", 1), ("1.11.0", 1), ("1.12.0", 4), ("2.0.0", 4)])
@pytest.mark.parametrize("strings", ["old", "new"])
def test_a_later_faiss_is_unknown_code(job, stack, release, team, strings):
    worker = job.worker(stack("debian_openmp"), **FOUR_THREADS, FAISS_RELEASE=release)
    worker.ask(f"teams = native('{NATIVE}/libfaiss-{strings}.so'); load('numpy_product')")
    job.expect(lambda: worker.ask("busy('numpy_product'), teams.default_team()"), [(1, [1, team])])


def test_more_files_follow_than_there_are_hooks(job, stack, tmp_path):
    for number in range(1100):
        shutil.copy(NATIVE / "libteams-gcc.so", tmp_path / f"libteams{number}.so")
    worker = job.worker(stack("debian_openmp"), **FOUR_THREADS, CACHEBUDGET_FOLLOW="libteams*")
    worker.ask(f"*_, teams = [native(f'{tmp_path}/libteams{{n}}.so') for n in range(1100)]")
    job.expect(lambda: worker.ask("teams.default_team()"), [(2, 2)])


def test_an_old_lightgbm_is_unknown_code(job, stack, tmp_path):
    libraries, old = CONDA / "others/data/lib", tmp_path / "lib_lightgbm.so"
    current = (libraries / old.name).read_bytes()
    old.write_bytes(current.replace(b"_SetMaxThreads", b"_NotThereAtAll"))
    worker = job.worker(stack("conda_data"), LD_LIBRARY_PATH=str(libraries))
    worker.ask(f"_ = native('{old}')")
    assert "lightgbm: start: this release of lib_lightgbm.so" in worker.log()


def test_a_program_that_does_not_report_can_be_named():
    command = "--follow=silent", NATIVE / "silent"
    assert answers(*RUN[:-1], *command, **ONE_CPU_JOB) == 1
    assert answers(*RUN, NATIVE / "silent", **ONE_CPU_JOB) == 3


def test_a_lapack_call_at_the_top_of_a_stack():
    result = run(*RUN, NATIVE / "fiber", OPENBLAS_NUM_THREADS=2, CACHEBUDGET_LOG=1, **ONE_CPU_JOB)
    assert result.stdout == "[7, 0]\n" and "live, threads 1" in result.stderr


def test_pytorch_keeps_its_first_count_on_the_arm_compute_library(job, stack):
    worker = job.worker(stack("debian_openmp"), **FOUR_THREADS)
    worker.ask(f"_ = native('{NATIVE}/libdnnl-arm.so'); load('torch_training')")
    job.expect(lambda: worker.ask("busy('torch_training')"), [(1, 4)])
    assert "libdnnl-arm.so takes only one count" in worker.log()
    assert ("pytorch", "start", 4) in worker.pools()


def test_pytorch_hides_its_count_from_callbacks(job, stack):
    worker = job.worker(stack("debian_openmp"), **FOUR_THREADS)
    load_teams(worker, "gcc")
    worker.ask("load('torch_training'); import torch")
    job.expect(lambda: worker.ask("busy('torch_training')"), [(2, 2)])

    worker.ask("weights = torch.ones(500000, requires_grad=True); seen = []")
    worker.ask("middle = weights.exp()")
    worker.ask(f"_ = middle.register_hook(lambda gradient: seen.append({TEAMS}) or gradient * 2)")
    worker.ask("middle.sum().backward(retain_graph=True)")
    assert worker.ask("seen") == [UNCHANGED]
    assert worker.ask(TEAMS) == UNCHANGED

    # The rest of the pass, after a callback, is under our count again.
    worker.ask("middle = weights.exp(); _ = middle.register_hook(lambda gradient: gradient * 2)")
    worker.ask("steps['hooked'] = lambda: middle.sum().backward(retain_graph=True)")
    job.expect(lambda: worker.ask("busy('hooked')"), [(1, 1), (3, 3)])


def load_operator(worker, path):
    """`seen` then gives what the operator sees of OpenMP, and PyTorch's count before and after."""
    worker.ask(f"load('torch_training'); import torch; torch.ops.load_library('{path}')")
    worker.ask("seen = torch.ops.teams.sizes")


def test_an_extension_keeps_its_teams_while_pytorch_follows(job, stack):
    worker = job.worker(stack("conda_mkl"), **FOUR_THREADS)
    load_operator(worker, OPERATOR)
    job.expect(lambda: worker.ask("seen()"), [(n, [n, 4, 4, 4, 4, n]) for n in (1, 3, 4)])
    job.expect(lambda: worker.ask("busy('torch_training')"), [(1, 1), (2, 2)])

    load_teams(worker, "gcc")
    for function in "promised_team", "default_team":
        address = f"ctypes.cast(teams.{function}, ctypes.c_void_p).value"
        assert worker.ask(f"torch.ops.teams.call({address})") == 4


def test_an_extension_without_openmp_sees_the_count_of_the_teams_that_it_calls(job, stack):
    worker = job.worker(stack("conda_mkl"), **FOUR_THREADS)
    load_operator(worker, NATIVE / "libteams-serial-operator.so")
    job.expect(lambda: worker.ask("seen()[:2]"), [(1, [1, 4])])


def test_gnus_teams_keep_one_size_while_an_extension_starts_whole_ones(job, stack):
    """Or each operator would end threads, and the next would make new ones."""
    worker = job.worker(stack("debian_openmp"), **FOUR_THREADS)
    load_operator(worker, NATIVE / "libteams-debian-operator.so")
    job.expect(lambda: worker.ask("seen()[0]"), [(1, 1), (2, 4)])
    job.expect(lambda: worker.ask("busy('torch_training')"), [(2, 2)])


def test_pytorch_stops_growing_once_an_extension_has_its_count(job, stack):
    def start():
        worker = job.worker(stack("conda_mkl"))
        load_operator(worker, OPERATOR)
        return worker

    job.set_quota(1)
    worker = answered_in_time(start)
    job.expect(lambda: worker.ask("busy('torch_training')"), [(2, 2)])
    assert worker.ask("seen(), seen()") == [[2, 1, 1, 1, 1, 1], [1] * 6]


def test_under_vllm_pytorch_starts_within_the_budget_and_stays(job, stack, tmp_path):
    (tmp_path / "vllm").mkdir()
    library = shutil.copy(OPERATOR, tmp_path / "vllm/_C.abi3.so")

    def start():
        worker = job.worker(stack("conda_mkl"), prefix=[*on_large_host(8), *RUN])
        load_operator(worker, library)
        return worker

    job.set_quota(2)
    worker = answered_in_time(start)
    worker.ask("load('numpy_product')")
    # No product, as MKL goes on following by itself.
    worker.ask("steps['sums'] = lambda: [torch.ones(1 << 22).sum() for _ in range(10)]")
    for quota in 2, 1, 4:
        job.expect(lambda: worker.ask("busy('numpy_product')"), [(quota, quota)])
        assert worker.ask("seen(), busy('sums')") == [[2] * 6, 2]


def test_a_blas_call_gets_its_arguments_and_result_through_the_hook(job):
    job.set_quota(2)
    program = answered_in_time(lambda: job.start(*RUN, NATIVE / "blas_caller", **FOUR_THREADS))
    assert json.loads(program.line(MAX_WAIT)) == {
        "squares": sum(n * n for n in range(33)), "matrix": 2, "long": [2, 2], "short": [4, 4],
        "other": 4, "after": 4, "unwound": 1}
