"""The builds of the libraries that are tested. Each gives an interpreter and its variables."""

import os
import shutil
import sys
import sysconfig
from pathlib import Path

from harness import BUILD

CONDA = Path(os.environ.get("CONDA_ENV", BUILD / "conda"))
DEBIAN_LIBRARIES = Path("/usr/lib", sysconfig.get_config_var("MULTIARCH") or "")
DEBIAN_MODULES = Path("/usr/lib/python3/dist-packages")
GOMP = "libgomp.so.1"


def debian(*directories):
    return sys.executable, {"LD_LIBRARY_PATH": ":".join(map(str, directories))}


def debian_pthreads(_):
    return debian(DEBIAN_LIBRARIES / "openblas-pthread")


def debian_openmp(_):
    return debian(DEBIAN_LIBRARIES / "openblas-openmp")


def conda_mkl(_):
    """Current releases, on MKL and LLVM's OpenMP."""
    return CONDA / "bin/python", {}


def conda_data(_):
    """LightGBM and FAISS, on LLVM's OpenMP."""
    return CONDA / "others/data/bin/python", {}


def conda_data_gnu(directory):
    """The same on GNU's OpenMP, as their wheels are. Its name is taken by a link to LLVM's."""
    python, _ = conda_data(directory)
    return python, {"PRELOADED_OPENMP": str(CONDA / "others/tools/lib" / GOMP),
                    "MKL_THREADING_LAYER": "GNU"}


def conda_compiling(directory):
    """With a cache for torch.compile, which the tests share."""
    python, _ = conda_mkl(directory)
    return python, {"TORCHINDUCTOR_CACHE_DIR": str(directory), "TMPDIR": str(directory),
                    "TORCHINDUCTOR_COMPILE_THREADS": "1"}


def hidden_libffi(directory):
    """As in uv's Python, where libffi is linked statically, we cannot see ctypes call it."""
    [module] = Path(sysconfig.get_config_var("DESTSHARED")).glob("_ctypes.*.so")
    (directory / module.name).write_bytes(module.read_bytes().replace(b"libffi.so", b"libxyz.so"))
    (directory / "libxyz.so.8").symlink_to(DEBIAN_LIBRARIES / "libffi.so.8")
    python, variables = debian(directory, DEBIAN_LIBRARIES / "openblas-openmp")
    return python, {**variables, "PYTHONPATH": str(directory)}


def link_current_openblas(directory, build):
    for name in "libblas.so.3", "liblapack.so.3", "libopenblas.so.0":
        (directory / name).symlink_to(CONDA / "others" / build / "lib/libopenblas.so.0")


def current_pthreads(directory):
    link_current_openblas(directory, "pthreads")
    return debian(directory)


def current_openmp(directory):
    """Debian's modules on the current OpenBLAS, with LLVM's OpenMP in place of GNU's."""
    link_current_openblas(directory, "openmp")
    for name in GOMP, "libomp.so":
        (directory / name).symlink_to(CONDA / "lib/libomp.so")
    return debian(directory)


def copy_renaming_gomp(source, destination, name):
    Path(destination).write_bytes(Path(source).read_bytes().replace(GOMP.encode(), name.encode()))


def wheels(directory):
    """As from wheels: scikit-learn and XGBoost each on a renamed copy of GNU's OpenMP."""
    for package, name in ("sklearn", "libgomp-a3.1"), ("xgboost", "libgomp-7f.1"):
        def copy(source, destination):
            if source.endswith(".so"):
                copy_renaming_gomp(source, destination, name)
            else:
                os.symlink(source, destination)
        copy_renaming_gomp(DEBIAN_LIBRARIES / GOMP, directory / name, name)
        shutil.copytree(DEBIAN_MODULES / package, directory / package, copy_function=copy)
    python, variables = debian(directory, DEBIAN_LIBRARIES / "openblas-pthread")
    return python, {**variables, "PYTHONPATH": str(directory)}
