#!/bin/bash
# Makes the conda-forge environment of the tests and the benchmark. Usage: conda.sh DIRECTORY
set -euo pipefail

if ! command -v micromamba >/dev/null; then
    echo "$0: needs micromamba, for the programs that Debian does not have" >&2
    exit 1
fi

create() {
    micromamba create --yes --quiet --override-channels --channel conda-forge --prefix "$@"
}

# Whatever the tests load is pinned, so that no new release can fail them. `micromamba list` gives
# the versions of an environment.
rm -rf "$1"
create "$1" python=3.12.15 'pytorch=2.10.0=cpu_mkl*' 'py-xgboost=3.4.2=cpu*' scikit-learn=1.9.1 \
    'llama.cpp=8646=cpu*' gguf=0.17.1 'onnxruntime=1.24.2=*cpu' onnx=1.21.0 sysroot_linux-64=2.17 \
    'libblas=3.11.0=*mkl' mkl=2025.3.1 llvm-openmp=23.1.3 tbb=2023.1.0 libhwloc=2.15.0 \
    libgcc=16.2.0 libstdcxx=16.2.0 numpy=2.5.4 scipy=1.18.1 threadpoolctl=3.7.0 joblib=1.6.0 \
    cloudpickle=3.1.2 narwhals=2.27.1 protobuf=6.33.5 ml_dtypes=0.5.4 sympy=1.14.0 mpmath=1.3.0 \
    optree=0.20.0 typing_extensions=4.16.0 setuptools=84.0.0 packaging=26.3 pytest=9.1.1 \
    pluggy=1.7.0 hypothesis=6.170.1

# These cannot share an environment with the above. Tests put them in place of Debian's libraries.
create "$1/others/pthreads" --no-deps 'libopenblas=0.3.34=pthreads*'
create "$1/others/openmp" --no-deps 'libopenblas=0.3.34=openmp*'
