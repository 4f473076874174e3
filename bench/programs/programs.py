"""The programs that are measured, and the command that starts each."""

import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
TESTS = HERE.parents[1] / "tests/programs"
DEBIAN_OPENBLAS = f"/usr/lib/{sysconfig.get_config_var('MULTIARCH')}/openblas-pthread"
CURRENT_OPENBLAS = "others/pthreads/lib/libopenblas.so.0"
DATA = "others/data"


class Program(NamedTuple):
    title: str
    workload: str = ""  # a function of tests/programs/workloads.py
    environment: str = ""  # a directory in conda's


# By the names on the command line. NumPy on either OpenBLAS is Debian's, the rest conda-forge's.
PROGRAMS = {
    "numpy-openblas": Program("NumPy on OpenBLAS", "numpy_product"),
    "numpy-debian": Program("NumPy on Debian's OpenBLAS", "numpy_product"),
    "numpy-mkl": Program("NumPy on MKL", "numpy_product"),
    "lightgbm": Program("LightGBM", "lightgbm_training", DATA),
    "xgboost": Program("XGBoost", "xgboost_training"),
    "torch-inference": Program("PyTorch, inference", "torch_inference"),
    "torch-training": Program("PyTorch, training", "torch_training"),
    "sklearn": Program("scikit-learn, k-means", "sklearn_kmeans"),
    "llama": Program("llama.cpp"),
    "faiss": Program("FAISS", "faiss_search", DATA),
    "arrow": Program("Arrow, `group_by`", "arrow_group_by", DATA),
    "opencv": Program("OpenCV, bilateral filter", "opencv_bilateral", DATA),
    "numba": Program("Numba", "numba_loop", DATA),
    "duckdb": Program("DuckDB", "duckdb_group_by", DATA),
    "polars": Program("Polars", "polars_group_by", DATA),
}


def interpreter_for(name: str, conda: Path, scratch: Path) -> list[str]:
    """With its variables, for `env`. Both builds of OpenBLAS are on pthreads."""
    if name == "numpy-debian":
        return [f"LD_LIBRARY_PATH={DEBIAN_OPENBLAS}", sys.executable]
    if name == "numpy-openblas":
        for library in "libblas.so.3", "liblapack.so.3", "libopenblas.so.0":
            (scratch / library).symlink_to((conda / CURRENT_OPENBLAS).resolve(strict=True))
        return [f"LD_LIBRARY_PATH={scratch}", sys.executable]
    return [str(conda / PROGRAMS[name].environment / "bin/python")]


def make_model(conda: Path, scratch: Path) -> str:
    model = str(scratch / "model.gguf")
    subprocess.run([conda / "bin/python", TESTS / "make_model.py", model, "384", "4"], check=True)
    return model


def command_for(name: str, conda: Path, scratch: Path) -> list[str]:
    """The command repeats a step for ever. Files that it needs are written to `scratch`."""
    python = ["env", f"PYTHONPATH={TESTS}", *interpreter_for(name, conda, scratch)]
    if name != "llama":
        return [*python, str(HERE / "steps.py"), PROGRAMS[name].workload]
    return [str(conda / "bin/llama-bench"), "--model", make_model(conda, scratch), "--progress",
            "-p", "0", "-n", "1", "-r", "1000000"]
