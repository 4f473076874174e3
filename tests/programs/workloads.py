"""Ordinary uses of each library. Each function returns a step, which always computes the same."""

import numpy


def random(*shape):
    return numpy.random.default_rng(1).standard_normal(shape)


def numpy_product():
    matrix = random(400, 400)
    return lambda: matrix @ matrix


def numpy_vectors():
    matrix, vector = random(1000, 1000), random(1000000)
    return lambda: (matrix @ vector[:1000]) + vector @ vector


def scipy_solvers():
    from scipy import linalg
    matrix = random(300, 300)
    definite = matrix @ matrix.T + 300 * numpy.eye(300)
    return lambda: (linalg.lu_solve(linalg.lu_factor(definite), matrix) + linalg.cholesky(definite)
                    + linalg.eigvalsh(definite[:110, :110]).max())


def torch_inference():
    import torch
    torch.manual_seed(1)
    layer = torch.nn.TransformerEncoderLayer(256, 4, 1024, batch_first=True).eval()
    tokens = torch.randn(2, 64, 256)

    def step():
        with torch.no_grad():
            return layer(tokens).numpy()
    return step


def torch_training():
    import torch
    from torch import nn
    torch.manual_seed(1)
    # Tanh, since a ReLU's gradient jumps with the rounding.
    model = nn.Sequential(nn.Conv2d(3, 32, 3), nn.BatchNorm2d(32), nn.Tanh(), nn.AvgPool2d(2),
                          nn.Conv2d(32, 32, 1, stride=2), nn.Conv2d(32, 64, 3), nn.Flatten(),
                          nn.Linear(64 * 6 * 6, 10))
    images, labels = torch.randn(16, 3, 32, 32), torch.arange(16) % 10

    def step():
        model.zero_grad()
        nn.functional.cross_entropy(model(images), labels).backward()
        return numpy.concatenate([weight.grad.numpy().ravel() for weight in model.parameters()])
    return step


def torch_reductions():
    """Operators that keep a buffer for each thread."""
    import torch
    values = torch.from_numpy(random(200000))
    keys, table = (values.abs() * 100).long(), torch.from_numpy(random(1000, 8))

    def step():
        parts = [values.sum(), values.var(), values.argmax(), keys.sort()[0][::1000],
                 torch.histogram(values, 20)[0], values.view(-1, 4).sum(0),
                 torch.nonzero(keys > 350), table[keys].mean(0),
                 torch.masked_select(values, keys > 350), torch.fft.rfft(values)[:9].real]
        return numpy.concatenate([part.numpy().ravel() for part in parts])
    return step


def torch_compiled():
    """A loop, and reductions that keep a partial result for each thread."""
    import torch
    values = torch.from_numpy(random(2000000))

    @torch.compile
    def summary(x):
        return x.sin()[:, None], x.sum(), x.amax(), x.argmin() / len(x)

    def step():
        loop, *reductions = summary(values)
        return numpy.concatenate([loop.numpy()[::1000, 0], reductions])
    step()  # or several threads would compile at once
    return step


def torch_compiled_variance():
    """Each thread plans its cascade for its part of a whole team's work."""
    import torch
    values, variance = torch.from_numpy(random(2000000)).float(), torch.compile(torch.var_mean)
    variance(values)
    return lambda: numpy.array(variance(values))


def torch_compiled_product():
    """From a template that gives each thread number its part of the result."""
    import torch
    torch.manual_seed(1)
    layer, rows = torch.nn.Linear(512, 512).eval(), torch.randn(512, 512)
    compiled = torch.compile(layer, options={"max_autotune": True,
                                             "max_autotune_gemm_backends": "CPP"})

    def step():
        with torch.no_grad():
            return compiled(rows).numpy()
    with torch._inductor.config.patch(freezing=True):
        step()
    return step


def samples(rows):
    features = random(rows, 20)
    return features, features[:, 0] * features[:, 1] + features[:, 2]


def xgboost_training(**settings):
    import xgboost
    data = xgboost.DMatrix(*samples(10000))
    settings = {"tree_method": "hist", "max_depth": 4, **settings}
    return lambda: xgboost.train(settings, data, 5).predict(data)


def sklearn_kmeans():
    from sklearn.cluster import KMeans
    points = random(20000, 20)
    model = KMeans(16, init=points[:16], n_init=1, max_iter=10, tol=0)
    return lambda: model.fit(points).cluster_centers_.copy()


def sklearn_boosting():
    from sklearn.ensemble import HistGradientBoostingRegressor
    features, target = samples(5000)
    model = HistGradientBoostingRegressor(max_iter=3, max_depth=3, early_stopping=False)
    return lambda: model.fit(features, target).predict(features)


def sklearn_neighbors():
    from sklearn.neighbors import NearestNeighbors
    points = random(20000, 20)
    model = NearestNeighbors(algorithm="brute").fit(points)
    return lambda: model.kneighbors(points[:100])[1]


def lightgbm_training():
    import lightgbm
    data = lightgbm.Dataset(*samples(10000))
    settings = {"max_depth": 4, "force_row_wise": True, "verbosity": -1}
    rows = samples(100)[0]
    return lambda: lightgbm.train(settings, data, 5, keep_training_booster=True).predict(rows)


def lightgbm_buffers():
    """Each part of LightGBM that keeps a buffer for each thread."""
    import lightgbm
    from scipy import sparse
    features, target = samples(6000)
    mostly_zero = sparse.csr_matrix(features * (abs(features) > 1.5))
    ranking = {"label": (target > 1) * 1, "group": [20] * 300, "position": numpy.arange(6000) % 5}
    cases = [
        (mostly_zero, {}, {"force_row_wise": True, "bagging_fraction": 0.4, "bagging_freq": 1}),
        (mostly_zero.tocsc(), {}, {"force_col_wise": True}),
        (features, {}, {"force_row_wise": True, "linear_tree": True}),
        (features, {}, {"force_row_wise": True, "use_quantized_grad": True}),
        (features, ranking, {"force_col_wise": True, "objective": "lambdarank",
                             "metric": ["ndcg", "map"]}),
    ]

    def train(rows, columns, settings):
        data = lightgbm.Dataset(rows, **{"label": target, **columns})
        model = lightgbm.train({"max_depth": 3, "verbosity": -1, **settings}, data, 2,
                               keep_training_booster=True)
        return [*model.predict(rows), *(score[2] for score in model.eval_train())]
    return lambda: numpy.concatenate([train(*case) for case in cases])


def faiss_indexes():
    """Builds and searches indexes in each way that FAISS divides work by thread number."""
    import faiss
    points = random(12000, 16).astype(numpy.float32)
    queries = points[:16] + 0.1

    def search(index, mode):
        index.parallel_mode = mode
        limits, _, within = index.range_search(queries, 12)
        return [*index.search(queries, 5)[1].ravel(), *limits, *numpy.sort(within)]

    def step():
        found = []
        for codes in "Flat", "SQ8":
            index = faiss.index_factory(16, f"IVF8,{codes}")
            index.cp.niter, index.nprobe = 2, 8
            index.train(points)
            index.add(points)
            found += [number for mode in range(3) for number in search(index, mode)]
        limits, _ = faiss.bucket_sort(numpy.array(found, numpy.int64) % 50, nt=4)
        return numpy.array([*found, *limits], numpy.float64)
    return step


def faiss_search():
    import faiss
    points = random(20000, 64).astype(numpy.float32)
    index = faiss.IndexFlatL2(64)
    index.add(points)
    return lambda: index.search(points[:100], 10)[1]


def keyed_values():
    values = random(1000000)
    return {"key": (numpy.abs(values) * 1000).astype(numpy.int64), "value": values}


def arrow_group_by():
    import pyarrow
    table = pyarrow.table(keyed_values())
    return lambda: (table.group_by("key").aggregate([("value", "sum")]).sort_by("key")["value_sum"]
                    .to_numpy())


def duckdb_group_by():
    import duckdb
    database = duckdb.connect()
    database.register("arrays", keyed_values())
    database.execute("CREATE TABLE keyed AS FROM arrays")
    query = "SELECT sum(value) AS total FROM keyed GROUP BY key ORDER BY key"
    return lambda: database.execute(query).fetchnumpy()["total"]


def polars_group_by():
    import polars
    table = polars.DataFrame(keyed_values())
    return lambda: table.group_by("key").sum().sort("key")["value"].to_numpy()


def opencv_bilateral():
    import cv2
    image = numpy.random.default_rng(1).integers(256, size=(480, 640, 3), dtype=numpy.uint8)
    return lambda: cv2.bilateralFilter(image, 9, 75, 75)


def numba_loop():
    import numba
    values = random(1000, 500)

    @numba.njit(parallel=True)
    def row_sums(rows):
        sums = numpy.zeros(len(rows))
        for row in numba.prange(len(rows)):
            for value in rows[row]:
                sums[row] += numpy.sin(value)
        return sums
    return lambda: row_sums(values)
