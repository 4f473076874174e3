"""Parts of the libraries' own test suites pass while the quota flips."""

import pytest

from job import FOUR_THREADS, HERE, MAX_WAIT, RUN

BOOSTING = "sklearn.ensemble._hist_gradient_boosting.tests"
SUITES = {
    "numpy-pthreads": ("debian_pthreads", "numpy.linalg.tests.test_linalg", "-k", "not sdot_bug"),
    "scipy-openmp": ("debian_openmp", "scipy.linalg.tests.test_basic",
                     "scipy.linalg.tests.test_decomp_cholesky", "scipy.linalg.tests.test_blas"),
    "numpy-mkl": ("conda_mkl", "numpy.linalg.tests.test_linalg", "-k", "not sdot_bug"),
    "sklearn-gnu": ("debian_openmp", f"{BOOSTING}.test_splitting", f"{BOOSTING}.test_histogram",
                    f"{BOOSTING}.test_grower", "sklearn.cluster.tests.test_k_means"),
    "sklearn-llvm": ("conda_mkl", f"{BOOSTING}.test_splitting", f"{BOOSTING}.test_histogram",
                     f"{BOOSTING}.test_grower", "sklearn.cluster.tests.test_k_means"),
    "xgboost": ("conda_mkl", "--noconftest", "xgboost_checks"),
}

# OpenBLAS on pthreads holds its variable to the number of CPUs.
PYTEST = ("import numpy, pytest, sys, threadpoolctl; threadpoolctl.threadpool_limits(4, 'blas');"
          "sys.stdout = sys.stderr; sys.exit(pytest.main())")


@pytest.mark.parametrize("name", SUITES)
def test_suite(job, stack, name):
    build, *selection = SUITES[name]
    python, variables = stack(build)
    with job.flipping():
        program = job.start(*RUN, python, "-c", PYTEST, "-q", "--capture=no", "-m", "not slow",
                            "-p", "no:cacheprovider", "--pyargs", *selection, **variables,
                            **FOUR_THREADS, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
        assert program.process.wait(3 * MAX_WAIT) == 0
    assert len(set(program.counts())) > 1


@pytest.mark.parametrize("build, script, pool", [
    ("conda_data", "lightgbm_checks.py", "lightgbm"),
    ("conda_data", "faiss_checks.py", "faiss"),
    ("conda_compiling", "inductor_checks.py", "torch.compile"),
])
def test_the_installed_part_of_a_suite(job, stack, build, script, pool):
    python, variables = stack(build)
    with job.flipping():
        program = job.start(*RUN, python, HERE / script, **variables, **FOUR_THREADS)
        assert program.process.wait(3 * MAX_WAIT) == 0
    assert len(set(program.counts(pool))) > 1
