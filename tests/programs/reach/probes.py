"""Usage: probes.py NAME [ARGUMENT...]. Prints the counts that a library chooses, as a JSON list.

Where a library has no call that tells, the count is that of the threads which it starts.
This runs on every Python from 3.8, and each probe imports only its own library.
"""

import ctypes
import json
import os
import subprocess
import sys


def threads_started_by(work):
    before = len(os.listdir("/proc/self/task"))
    result = work()  # kept until the threads are counted, as it may own them
    started = len(os.listdir("/proc/self/task")) - before
    del result
    return started


def samples():
    import numpy
    x = numpy.random.default_rng(1).random((8192, 8), dtype=numpy.float32)
    return x, x.sum(axis=1)


def matrix_product():
    import numpy
    return numpy.ones((256, 256)) @ numpy.ones((256, 256))


def pool():
    import multiprocessing
    # The same count as with a fork server, the default from 3.14, and much sooner.
    with multiprocessing.get_context("fork").Pool() as workers:
        assert workers.map(abs, [-1, -2]) == [1, 2]
        return [len(multiprocessing.active_children())]


def joblib():
    import joblib
    return [joblib.effective_n_jobs(-1), joblib.cpu_count(only_physical_cores=True)]


def lightgbm_train():
    import lightgbm
    data = lightgbm.Dataset(*samples())
    return [threads_started_by(lambda: lightgbm.train({"verbose": -1, "num_leaves": 2}, data, 1))]


def lightgbm_sklearn():
    import lightgbm
    model, data = lightgbm.LGBMRegressor(n_estimators=1, num_leaves=2, verbose=-1), samples()
    return [threads_started_by(lambda: model.fit(*data)), model.booster_.params["num_threads"]]


def faiss():
    import faiss
    index, (x, _) = faiss.IndexFlatL2(8), samples()
    index.add(x)
    return [threads_started_by(lambda: index.search(x[:16], 1)), faiss.omp_get_max_threads()]


def polars():
    import polars
    return [polars.thread_pool_size()]


def arrow():
    import pyarrow
    return [pyarrow.cpu_count()]


def duckdb():
    import duckdb
    return list(duckdb.connect().sql("select current_setting('threads')").fetchone())


def numba(layer="omp", wanted=None):
    os.environ["NUMBA_THREADING_LAYER"] = layer
    import numba
    if wanted:
        numba.set_num_threads(int(wanted))
    count = numba.get_num_threads()
    assert numba.threading_layer() == layer
    return [count]


def numexpr():
    import numexpr
    return [numexpr.get_num_threads()]


def opencv():
    import cv2
    return [cv2.getNumThreads()]


def jax():
    import jax.numpy
    return [threads_started_by(lambda: jax.numpy.ones((64, 64)).sum().block_until_ready())]


def tensorflow():
    import tensorflow
    return [threads_started_by(lambda: tensorflow.reduce_sum(tensorflow.ones((64, 64))))]


def openblas():
    matrix_product()
    return [ctypes.CDLL("libopenblas.so.0", os.RTLD_NOLOAD).openblas_get_num_threads()]


def mkl():
    import threadpoolctl
    matrix_product()
    return [pool["num_threads"] for pool in threadpoolctl.threadpool_info()
            if pool["internal_api"] == "mkl"]


def blis(path):
    """Beside OpenMP's runtime, since BLIS obeys OpenMP's variable too."""
    ctypes.CDLL("libgomp.so.1").omp_get_max_threads()
    library, size = ctypes.CDLL(path), 256
    matrix = ctypes.c_double * size**2
    n, one = ctypes.byref(ctypes.c_int(size)), ctypes.byref(ctypes.c_double(1))
    library.dgemm_(b"N", b"N", n, n, n, one, matrix(), n, matrix(), n, one, matrix(), n)
    return []  # its threads have ended by now


def pytorch():
    import torch
    torch.ones(256, 256).matmul(torch.ones(256, 256)).sum()
    return [torch.get_num_threads()]


def xgboost():
    import xgboost
    data = samples()
    return [threads_started_by(lambda: xgboost.train({"max_depth": 1}, xgboost.DMatrix(*data), 1))]


def sklearn():
    from sklearn.ensemble import HistGradientBoostingRegressor
    from sklearn.utils._openmp_helpers import _openmp_effective_n_threads
    HistGradientBoostingRegressor(max_iter=1, max_depth=1).fit(*samples())
    return [_openmp_effective_n_threads()]


def onnxruntime():
    import onnx.parser
    import onnxruntime
    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["": 13]>
        square (float[8, 8] x) => (float[8, 8] y) { y = MatMul(x, x) }""").SerializeToString()
    return [threads_started_by(lambda: onnxruntime.InferenceSession(model))]


def llama_cpp_python(model):
    import llama_cpp
    return [llama_cpp.Llama(model, verbose=False).n_threads]


def children(*modules):
    """Not a count: the environment that a child inherits, and one made from os.environ."""
    for module in modules:
        globals()[module]()
    for environment in None, dict(os.environ):
        subprocess.run("env", env=environment, check=True)
    return []


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
