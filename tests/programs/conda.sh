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
    pluggy=1.7.0 hypothesis=6.170.1 gunicorn=25.3.0

# These cannot share an environment with the above. Tests put them in place of Debian's libraries.
create "$1/others/pthreads" --no-deps 'libopenblas=0.3.34=pthreads*'
create "$1/others/openmp" --no-deps 'libopenblas=0.3.34=openmp*'

# Programs whose counts are tested. These libraries need other releases of MKL and protobuf.
python=(python=3.12.15 numpy=2.5.4 libgcc=16.2.0 libstdcxx=16.2.0)
create "$1/others/data" "${python[@]}" 'lightgbm=4.7.0=cpu*' faiss-cpu=1.10.0 polars=1.44.2 \
    pyarrow=23.0.0 python-duckdb=1.5.1 numba=0.68.0 llvmlite=0.50.0 numexpr=2.14.1 \
    'py-opencv=4.12.0=headless*' ffmpeg=8.0.1 'x264=1!164.3095' llama-cpp-python=0.3.16 \
    'llama.cpp=6191=cpu*' scikit-learn=1.9.1 scipy=1.18.1 joblib=1.6.0 threadpoolctl=3.7.0 \
    psutil=7.2.2 'libblas=3.9.0=*mkl' mkl=2024.2.2 llvm-openmp=23.1.3 tbb=2021.13.0 libhwloc=2.13.0

openblas=('libblas=3.11.0=*openblas' 'libopenblas=0.3.34=pthreads*' libgomp=16.2.0)
create "$1/others/jax" "${python[@]}" "${openblas[@]}" jax=0.10.2 'jaxlib=0.10.2=cpu*' \
    onednn=3.13.4 scipy=1.18.1 ml_dtypes=0.5.4
create "$1/others/tensorflow" "${python[@]}" "${openblas[@]}" tensorflow-cpu=2.19.1 keras=3.15.1 \
    protobuf=6.31.1 ml_dtypes=0.5.4 h5py=3.16.0 setuptools=84.0.0

for version in 3.8.20 3.9.23 3.10.22 3.13.16 3.14.8 3.15.1; do
    create "$1/others/python${version%.*}" "python=$version"
done

create "$1/others/julia" julia=1.12.5
create "$1/others/dotnet" dotnet-sdk=10.0.401 dotnet-runtime=10.0.12
# Debian's packages of these each start a server when they are installed.
create "$1/others/servers" nginx=1.31.1 erlang=29.0.1
# Here libgomp is GNU's own. Beside MKL it is a link to LLVM's runtime.
create "$1/others/tools" coreutils=9.11 ninja=1.13.2 xz=5.8.3 zstd=1.5.7 nodejs=26.10.0 \
    openjdk=25.0.2 tbb=2023.1.0 libhwloc=2.15.0 libgomp=16.2.0 libstdcxx=16.2.0
