"""A pool grows from the count that it started with, and never past the program's own."""

import pytest

from job import FOUR_THREADS, answered_in_time

PRODUCT = "busy('numpy_product')"
BUILDS = ["debian_pthreads", "debian_openmp", "current_pthreads", "current_openmp", "conda_mkl"]
COUNT = "ThreadpoolController().select(user_api='blas').info()[0]['num_threads']"
IMPORTS = "from threadpoolctl import ThreadpoolController, threadpool_limits"


def started_with_one(job, stack):
    def start():
        worker = job.worker(stack)
        worker.ask(f"load('numpy_product'); {PRODUCT}; {IMPORTS}")
        return worker

    job.set_quota(1)
    worker = answered_in_time(start)
    assert worker.ask(COUNT) == 1
    return worker


def await_budget(job, worker, quota):
    """Computes until the log shows that the worker has that budget."""
    seen = worker.log().count(f"now {quota},")
    job.expect(lambda: worker.ask(PRODUCT) and worker.log().count(f"now {quota},") > seen,
               [(quota, True)])


@pytest.mark.parametrize("build", BUILDS)
def test_it_grows_with_the_quota(job, stack, build):
    worker = started_with_one(job, stack(build))
    job.expect(lambda: worker.ask(PRODUCT), [(2, 2), (1, 1), (4, 2)])


# Once its setter is called, the current OpenBLAS on OpenMP has one count, which only falls.
@pytest.mark.parametrize("build", [build for build in BUILDS if build != "current_openmp"])
def test_a_limit_that_equals_the_start_count_holds_until_it_is_lifted(job, stack, build):
    worker = started_with_one(job, stack(build))
    worker.ask("limit = threadpool_limits(1)")
    await_budget(job, worker, 2)
    assert worker.ask(PRODUCT) == 1
    worker.ask("limit.restore_original_limits()")
    job.expect(lambda: worker.ask(PRODUCT), [(2, 2), (1, 1)])


@pytest.mark.parametrize("build", BUILDS[:4])
def test_a_limit_holds_and_ends_while_another_thread_computes(job, stack, build):
    job.set_quota(1)
    worker = job.worker(stack(build), **FOUR_THREADS)
    worker.ask(f"load('numpy_product'); set_blas_threads(4); {IMPORTS}")
    job.expect(lambda: worker.ask(PRODUCT), [(1, 1)])
    worker.ask("checker = Checker('numpy_product', 1); checker.start()")
    for _ in range(20):
        worker.ask("limit = threadpool_limits(1, 'blas'); __import__('time').sleep(0.02)")
        inside = worker.ask(COUNT)
        worker.ask("limit.restore_original_limits()")
        if "pthreads" in build:  # on OpenMP each caller brings its own count
            assert (inside, worker.ask(COUNT)) == (1, 4)
    worker.ask("checker.stop()")
    job.expect(lambda: worker.ask(PRODUCT), [(4, 4)])


@pytest.mark.parametrize("build", ["debian_openmp", "current_openmp"])
def test_openblas_follows_again_once_a_thread_that_it_could_not_see_has_ended(job, stack, build):
    worker = job.worker(stack(build), **FOUR_THREADS)
    worker.ask("load('numpy_product'); import numpy; from ctypes import byref, c_double, c_int")
    worker.ask("x, packed = numpy.ones(500), numpy.zeros(500 * 501 // 2)")
    worker.ask("arguments = (b'U', byref(c_int(500)), byref(c_double(1)), x.ctypes, "
               "byref(c_int(1)), packed.ctypes)")
    worker.ask("other = threading.Thread(target=native('libblas.so.3').dspr_, args=arguments)")
    worker.ask("other.start(); other.join()")
    assert worker.ask("packed.min()") == 1
    job.expect(lambda: worker.ask(PRODUCT), [(1, 1), (3, 3)])
