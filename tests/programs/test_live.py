"""Each library's pool follows the quota, and computes the same while it flips."""

import pytest

from harness import eventually
from job import FOUR_THREADS, MAX_WAIT, RUN, answered_in_time
from run_harness import on_large_host

BLAS = ["numpy_product", "numpy_vectors", "scipy_solvers"]
TORCH = ["torch_inference", "torch_training", "torch_reductions"]
SKLEARN = ["sklearn_kmeans", "sklearn_boosting", "sklearn_neighbors"]
XGBOOST = ["xgboost_training"]
DATA = ["lightgbm_training", "lightgbm_buffers", "faiss_indexes"]

# One process for each line, since importing is most of the time.
CASES = [
    ("debian_pthreads", BLAS),
    ("debian_openmp", BLAS),
    ("current_pthreads", BLAS),
    ("current_openmp", BLAS + XGBOOST + SKLEARN[:2]),
    ("conda_mkl", BLAS + XGBOOST + SKLEARN),
    ("debian_openmp", TORCH),
    ("conda_mkl", TORCH),
    ("debian_openmp", XGBOOST + SKLEARN),
    ("wheels", XGBOOST + SKLEARN[1:2]),
    ("hidden_libffi", XGBOOST),
]
WITHOUT_GROWTH = [("conda_data", DATA), ("conda_data_gnu", DATA)]


def runtime_of(build, name):
    library = name.split("_")[0]
    blas = "mkl" if "mkl" in build else "openblas"
    return {"numpy": blas, "scipy": blas, "torch": "pytorch"}.get(library, library)


def check_while_flipping(job, worker, name, threads):
    job.set_quota(4)
    worker.ask(f"checker = Checker({name!r}, {threads})")
    flip_and_check(job, worker)


def flip_and_check(job, worker):
    seen = len(worker.counts())
    with job.flipping():
        worker.ask("checker.start()")
        eventually(lambda: worker.ask("checker.has_failed()") or
                   len(worker.counts()) >= seen + 12, MAX_WAIT)
        worker.ask("checker.stop()")


def load_with_four_threads(worker, name):
    worker.ask(f"load({name!r}, nthread=4)" if name in XGBOOST else f"load({name!r})")
    worker.ask("set_blas_threads(4)")  # OpenBLAS holds its variable to the number of CPUs


@pytest.mark.parametrize("build, names", CASES + WITHOUT_GROWTH,
                         ids=[f"{build}-{names[0]}" for build, names in CASES + WITHOUT_GROWTH])
def test_pools_follow_and_results_hold(job, stack, build, names):
    job.set_quota(1)
    worker = job.worker(stack(build), **FOUR_THREADS)
    for name in names:
        print(name)
        load_with_four_threads(worker, name)
        job.expect(lambda: worker.ask(f"busy({name!r})"), [(1, 1), (4, 4), (2, 2)])
        assert (runtime_of(build, name), "live", 2) in worker.pools()
        assert ("openblas", "start") not in {pool[:2] for pool in worker.pools()}
        check_while_flipping(job, worker, name, threads=1)
    job.expect(lambda: worker.ask(f"busy_on_thread({names[0]!r})"), [(2, 2), (1, 1)])
    check_while_flipping(job, worker, names[0], threads=3)


@pytest.mark.parametrize("build, names", CASES,
                         ids=[f"{build}-{names[0]}" for build, names in CASES])
def test_pools_grow_from_the_count_at_start_and_results_hold(job, stack, build, names):
    if build == "current_openmp":  # scikit-learn calls its setter, after which it does not grow
        names = [name for name in names if name not in SKLEARN]

    def start():
        worker = job.worker(stack(build), prefix=[*on_large_host(8), *RUN])
        worker.ask("; ".join(f"load({name!r}); busy({name!r})" for name in names))
        return worker

    job.set_quota(1)
    worker = answered_in_time(start)
    for name in names:
        print(name)
        worker.ask(f"checker = Checker({name!r}, 2)")
        flip_and_check(job, worker)
        job.expect(lambda: worker.ask(f"busy({name!r})"), [(4, 4), (1, 1)])


@pytest.mark.parametrize("build, names", [
    ("debian_pthreads", BLAS[:1]), ("debian_openmp", BLAS[:1] + TORCH[:1] + XGBOOST + SKLEARN[:1]),
    ("conda_mkl", BLAS[:1]), ("conda_data", DATA)], ids=["pthreads", "openmp", "mkl", "data"])
def test_a_dry_run_changes_no_pool(job, stack, build, names):
    job.set_quota(1)
    worker = job.worker(stack(build), **FOUR_THREADS, CACHEBUDGET_DRY_RUN="1")
    for name in names:
        load_with_four_threads(worker, name)
        job.expect(lambda: worker.ask(f"busy({name!r})"), [(1, 4)])
        assert (runtime_of(build, name), "alone") in {pool[:2] for pool in worker.pools()}


def test_pytorch_beside_a_second_pool(job, stack):
    worker = job.worker(stack("debian_pthreads"), **FOUR_THREADS)
    load_with_four_threads(worker, "torch_inference")
    job.expect(lambda: worker.ask("busy('torch_inference')"), [(1, 1), (2, 3)])
    check_while_flipping(job, worker, "torch_inference", threads=2)


@pytest.mark.parametrize("method", ["approx", "exact"])
def test_xgboosts_other_tree_methods(job, stack, method):
    for build in "debian_openmp", "conda_mkl":
        worker = job.worker(stack(build), **FOUR_THREADS)
        worker.ask(f"load('xgboost_training', nthread=4, max_depth=2, tree_method={method!r})")
        job.expect(lambda: worker.ask("busy('xgboost_training')"), [(1, 1), (3, 3)])
        check_while_flipping(job, worker, "xgboost_training", threads=1)


def test_compiled_kernels_follow_unless_they_need_whole_teams(job, stack):
    worker = job.worker(stack("conda_compiling"), **FOUR_THREADS, CACHEBUDGET_FOLLOW="c*.so")
    worker.ask("load('torch_compiled'); load('torch_compiled_product'); load('torch_inference')")
    job.expect(lambda: worker.ask("busy('torch_compiled')"), [(1, 1), (4, 4), (2, 2)])
    check_while_flipping(job, worker, "torch_compiled", threads=3)
    worker.ask("load('torch_compiled_variance')")
    job.expect(lambda: worker.ask("busy('torch_compiled'), busy('torch_compiled_variance')"),
               [(1, [1, 4])])
    assert {("torch.compile", "live", 1), ("torch.compile", "alone", 4)} <= worker.pools()

    job.set_quota(4)
    worker.ask("import numpy; whole = steps['torch_compiled_product']()")
    job.expect(lambda: worker.ask("busy('torch_inference')"), [(1, 1)])
    assert worker.ask("busy('torch_compiled_product')") == 4
    assert worker.ask("numpy.array_equal(steps['torch_compiled_product'](), whole)")


def test_lightgbm_keeps_whole_teams_for_gpus(job, stack):
    """This build has no CUDA, and says so only after it has read the parameter."""
    worker = job.worker(stack("conda_data"), **FOUR_THREADS)
    worker.ask("load('lightgbm_training'); import lightgbm, workloads")
    job.expect(lambda: worker.ask("busy('lightgbm_training')"), [(1, 1)])
    worker.ask("_ = thread.submit(lightgbm.train, {'device': 'cuda', 'verbosity': -1}, "
               "lightgbm.Dataset(*workloads.samples(100))).exception()")
    assert worker.ask("busy('lightgbm_training')") == 4


def test_a_team_stays_whole_where_a_smaller_one_would_share_its_blocks_unevenly(job, stack):
    worker = job.worker(stack("conda_data"), **FOUR_THREADS)
    worker.ask("load('lightgbm_training')")
    job.expect(lambda: worker.ask("busy('lightgbm_training')"), [(2, 2), (3, 4), (1, 1)])


def test_faiss_still_passes_its_check_of_openmp(job, stack):
    worker = job.worker(stack("conda_data"), **FOUR_THREADS)
    worker.ask("load('faiss_indexes'); import faiss")
    job.expect(lambda: worker.ask("busy('faiss_indexes')"), [(2, 2)])
    assert worker.ask("faiss.check_openmp()") is True
    job.expect(lambda: worker.ask("busy('faiss_indexes')"), [(2, 2)])
