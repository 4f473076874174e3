"""Growth, ceilings, children, and following from Python."""

import pytest

from job import FOUR_THREADS, RUN_FIXED, answered_in_time

PRODUCT = "busy('numpy_product')"


def worker_after(code, job, *arguments, **variables):
    """One that has run `code`, and had its first count from the daemon."""
    def start():
        worker = job.worker(*arguments, **variables)
        worker.ask(code)
        return worker

    return answered_in_time(start)


@pytest.mark.parametrize("build, names", [
    ("debian_pthreads", ["numpy_product"]),
    ("debian_openmp", ["numpy_product", "xgboost_training", "sklearn_boosting", "torch_training"]),
    ("current_pthreads", ["numpy_product"]),
])
def test_pools_grow_when_cpus_are_added(job, stack, build, names):
    worker = job.worker(stack(build), cpus="0")
    for name in names:
        worker.ask(f"load({name!r})")
        assert worker.ask(f"busy({name!r})") == 1
    worker.ask("set_affinity({0, 1})")
    for name in names:
        print(name)
        job.expect(lambda: worker.ask(f"busy({name!r})"), [(4, 2), (1, 1)])


def test_default_counts_grow_with_the_quota_on_mkl_and_llvms_openmp(job, stack):
    job.set_quota(1)
    worker = worker_after(f"load('numpy_product'); {PRODUCT}", job, stack("conda_mkl"))
    names = "numpy_product", "xgboost_training", "sklearn_boosting", "torch_inference"
    for name in names:
        worker.ask(f"load({name!r})")
        assert worker.ask(f"busy({name!r})") == 1
    for name in names:
        print(name)
        job.expect(lambda: worker.ask(f"busy({name!r})"), [(4, 2)])


@pytest.mark.parametrize("build", ["debian_openmp", "current_openmp"])
def test_openblas_still_heeds_openmps_count(job, stack, build):
    worker = job.worker(stack(build))
    worker.ask("load('numpy_product')")
    job.expect(lambda: worker.ask(PRODUCT), [(1, 1), (4, 2)])
    worker.ask("_ = native('libgomp.so.1').omp_set_num_threads(1)")
    job.expect(lambda: worker.ask(PRODUCT), [(4, 1)])


def test_llvms_openmp_does_not_grow_onto_cpus_that_it_would_not_use(job, stack):
    worker = job.worker(stack("conda_mkl"), cpus="0")
    worker.ask("load('sklearn_boosting')")
    assert worker.ask("busy('sklearn_boosting')") == 1
    sees_two_cpus(worker)
    assert worker.ask("busy('sklearn_boosting')") == 1


def sees_two_cpus(worker):
    worker.ask("set_affinity({0, 1})")
    worker.ask("while os.cpu_count() != 2: __import__('time').sleep(0.01)")


@pytest.mark.parametrize("variable", ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"])
def test_a_variable_is_a_ceiling_even_at_the_default(job, stack, variable):
    worker = job.worker(stack("debian_pthreads"), cpus="0", **{variable: "1"})
    worker.ask("load('numpy_product')")
    sees_two_cpus(worker)
    assert worker.ask(PRODUCT) == 1


def test_a_child_of_a_grown_process_does_not_hang_in_gnu_openmp(job, stack):
    worker = job.worker(stack("debian_openmp"), cpus="0")
    worker.ask("load('numpy_product')")
    sees_two_cpus(worker)
    job.expect(lambda: worker.ask(PRODUCT), [(4, 2)])
    worker.ask("start_child('fork')")
    assert worker.ask("child.apply(busy, ['numpy_product'])") == 1


@pytest.mark.parametrize("build", ["debian_pthreads", "debian_openmp", "conda_mkl"])
def test_a_count_from_threadpoolctl_is_a_ceiling_and_reads_back(job, stack, build):
    worker = job.worker(stack(build), **FOUR_THREADS)
    worker.ask("load('numpy_product'); set_blas_threads(3); import threadpoolctl")
    job.expect(lambda: worker.ask(PRODUCT), [(4, 3), (1, 1)])
    assert worker.ask("threadpoolctl.ThreadpoolController().select(user_api='blas').info()"
                      )[0]["num_threads"] == 3


def test_mkls_count_for_blas_is_a_ceiling(job, stack):
    worker = job.worker(stack("conda_mkl"), **FOUR_THREADS,
                        MKL_DOMAIN_NUM_THREADS="MKL_DOMAIN_BLAS=2")
    worker.ask("load('numpy_product')")
    job.expect(lambda: worker.ask(PRODUCT), [(3, 2), (1, 1)])


def test_small_calls_do_not_restart_the_workers_that_a_fork_stopped(job, stack):
    job.set_quota(2)
    worker = worker_after("import numpy; small = numpy.ones((3, 3)); set_blas_threads(4); "
                          "os.wait() if os.fork() else os._exit(0); "
                          "total = (small @ small[0]).sum()",
                          job, stack("debian_pthreads"), **FOUR_THREADS)
    assert worker.ask("total, len(os.listdir('/proc/self/task'))") == [9, 1]
    assert worker.counts("openblas") == [2]


def test_pytorchs_and_xgboosts_own_counts_are_ceilings(job, stack):
    worker = job.worker(stack("conda_mkl"), **FOUR_THREADS)
    worker.ask("load('torch_inference'); import torch; torch.set_num_threads(3)")
    for call in "busy", "busy_on_thread":
        job.expect(lambda: worker.ask(f"{call}('torch_inference')"), [(4, 3), (2, 2), (1, 1)])
    assert worker.ask("torch.get_num_threads()") == 3
    worker.ask("load('xgboost_training', nthread=2)")
    job.expect(lambda: worker.ask("busy('xgboost_training')"), [(4, 2), (1, 1)])


def test_fixed_keeps_the_first_count(job, stack):
    job.set_quota(2)
    worker = worker_after(f"load('numpy_product'); set_blas_threads(4); {PRODUCT}", job,
                          stack("debian_openmp"), RUN_FIXED, **FOUR_THREADS)
    job.expect(lambda: worker.ask(PRODUCT), [(2, 2), (4, 2), (1, 2)])


@pytest.mark.parametrize("method", ["fork", "spawn"])
@pytest.mark.parametrize("build", ["debian_pthreads", "conda_mkl"])
def test_children_follow(job, stack, build, method):
    worker = job.worker(stack(build), **FOUR_THREADS)
    worker.ask("load('numpy_product'); set_blas_threads(4)")
    job.expect(lambda: worker.ask(PRODUCT), [(2, 2)])
    worker.ask(f"start_child({method!r})")
    worker.ask("child.apply(load, ['numpy_product']); child.apply(set_blas_threads, [4])")
    job.expect(lambda: worker.ask("child.apply(busy, ['numpy_product'])"), [(1, 1), (3, 3)])


@pytest.mark.parametrize("build", ["debian_openmp", "conda_mkl"])
def test_follow_from_python_before_and_after_importing(job, stack, build):
    job.set_quota(1)
    worker = job.worker(stack(build), prefix=[], **FOUR_THREADS)
    worker.ask("load('numpy_product'); load('torch_training'); set_blas_threads(4)")
    job.expect(lambda: worker.ask(PRODUCT), [(1, 4)])
    worker.ask("import cachebudget")
    assert worker.ask("[cachebudget.follow(), cachebudget.follow()]") == [True, True]
    assert worker.ask("os.environ['LD_PRELOAD']").count("libcachebudget-preload") == 1
    worker.ask("load('xgboost_training', nthread=4); load('sklearn_boosting')")
    for name in "numpy_product", "torch_training", "xgboost_training", "sklearn_boosting":
        print(name)
        job.expect(lambda: worker.ask(f"busy({name!r})"), [(3, 3), (1, 1)])


@pytest.mark.parametrize("children, threads", [(True, 1), (False, 4)])
def test_follow_covers_spawned_children(job, stack, children, threads):
    worker = job.worker(stack("debian_pthreads"), prefix=[], **FOUR_THREADS)
    worker.ask(f"import cachebudget; cachebudget.follow(children={children}); start_child('spawn')")
    worker.ask("child.apply(load, ['numpy_product']); child.apply(set_blas_threads, [4])")
    job.expect(lambda: worker.ask("child.apply(busy, ['numpy_product'])"), [(1, threads)])


def test_the_switch_turns_follow_off(job, stack):
    worker = job.worker(stack("debian_pthreads"), prefix=[], CACHEBUDGET_DISABLE="1")
    assert worker.ask("__import__('cachebudget').follow()") is False
    worker.ask("load('numpy_product')")
    job.expect(lambda: worker.ask(PRODUCT), [(1, 2)])
