"""FAISS installs the data and the checks of its suite, but not the suite. This applies them to each
family of index, with one thread as the reference."""

import faiss
from faiss.contrib import datasets, evaluation

RANGE_INDEXES = ["Flat", "IVF16,Flat", "IVF16,SQ8", "IVF16,PQ8x4np", "IVF16,PQ8x4fs"]
OTHER_INDEXES = ["PQ8x4np", "PQ8x4fs", "RQ2x4", "IMI2x3,Flat", "PCA16,IVF16,Flat,RFlat", "LSH"]

data = datasets.SyntheticDataset(32, 2000, 12000, 19)
queries = data.get_queries()


def results(trained, has_range, threads):
    faiss.omp_set_num_threads(threads)
    index = faiss.deserialize_index(faiss.serialize_index(trained))
    index.add(data.get_database())
    nearest = index.search(queries, 10)
    return nearest, has_range and index.range_search(queries, float(nearest[0].mean()))


for description in RANGE_INDEXES + OTHER_INDEXES:
    print(description, flush=True)
    trained, has_range = faiss.index_factory(data.d, description), description in RANGE_INDEXES
    trained.train(data.get_train())
    expected = results(trained, has_range, 1)
    for _ in range(8):
        nearest, within = results(trained, has_range, 4)
        evaluation.check_ref_knn_with_draws(*expected[0], *nearest)
        if has_range:
            evaluation.check_ref_range_results(*expected[1], *within)
