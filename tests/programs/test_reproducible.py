"""A program that asks for reproducible results keeps the count that it started with."""

import pytest

from job import FOUR_THREADS, RUN, answered_in_time
from run_harness import on_large_host

TORCH = "import torch; torch.use_deterministic_algorithms({})"
LIGHTGBM = ("import lightgbm, workloads; data = lightgbm.Dataset(*workloads.samples(100)); "
            "_ = lightgbm.train({{'deterministic': {}, 'verbosity': -1}}, data, 1)")
VARIABLE = "os.environ['MKL_CBWR'] = {!r}"


def assert_keeps(job, worker, names, count):
    """With the same result to the last bit."""
    job.set_quota(count)
    worker.ask(f"results = lambda: [steps[name]().tobytes() for name in {names}]")
    worker.ask("first = results()")
    for quota in 1, 4, 1:
        job.set_quota(quota)
        assert [worker.ask(f"busy({name!r})") for name in names] == [count] * len(names)
        assert worker.ask("results() == first")


@pytest.mark.parametrize("build, names, declines, asks", [
    ("debian_openmp", ["torch_training", "numpy_product", "xgboost_training"],
     TORCH.format(False), TORCH.format(True)),
    ("conda_mkl", ["torch_inference", "numpy_product"], TORCH.format(False), TORCH.format(True)),
    ("conda_mkl", ["torch_inference", "numpy_product"], VARIABLE.format("OFF"),
     VARIABLE.format("AUTO")),
    ("conda_data", ["lightgbm_training", "numpy_product"], LIGHTGBM.format(False),
     LIGHTGBM.format(True)),
], ids=["pytorch-debian", "pytorch-conda", "mkl", "lightgbm"])
def test_every_pool_returns_to_its_first_count(job, stack, build, names, declines, asks):
    def start():
        worker = job.worker(stack(build), prefix=[*on_large_host(8), *RUN])
        worker.ask("; ".join(f"load({name!r}); busy({name!r})" for name in names))
        return worker

    job.set_quota(2)
    worker = answered_in_time(start)
    worker.ask(declines)
    for name in names:
        job.expect(lambda: worker.ask(f"busy({name!r})"), [(1, 1)])
    worker.ask(asks)
    assert_keeps(job, worker, names, 2)


@pytest.mark.parametrize("code, variables", [
    ("pass", {"MKL_CBWR": "AUTO"}),
    ("assert native('libmkl_rt.so.2').MKL_CBWR_Set(2) == 0", {}),
], ids=["variable", "setter"])
def test_mkl_keeps_a_count_of_the_programs_own_above_the_budget(job, stack, code, variables):
    job.set_quota(1)
    worker = job.worker(stack("conda_mkl"), **FOUR_THREADS, **variables)
    worker.ask(code)
    worker.ask("load('numpy_product')")
    assert worker.ask("busy('numpy_product')") == 4
    assert_keeps(job, worker, ["numpy_product"], 4)


def test_mkls_variable_means_nothing_without_mkl(job, stack):
    worker = job.worker(stack("debian_openmp"), **FOUR_THREADS, MKL_CBWR="AUTO")
    worker.ask("load('numpy_product')")
    job.expect(lambda: worker.ask("busy('numpy_product')"), [(1, 1), (3, 3)])


def test_a_request_from_before_follow_counts(job, stack):
    worker = job.worker(stack("debian_openmp"), prefix=[], **FOUR_THREADS)
    worker.ask(f"load('torch_training'); {TORCH.format(True)}")
    assert worker.ask("__import__('cachebudget').follow()") is True
    assert_keeps(job, worker, ["torch_training"], 4)
