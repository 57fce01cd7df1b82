#!/usr/bin/env bash
# Installs one whole program and measures it from empty caches. usage: run.sh NAME
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
NAME=bench-$1
. "$here/../../tests/clients/install.sh"
trap 'rm -rf "$RUN"' EXIT

need_pip
case $1 in
vkfft) need_pyvkfft ;;
clfft) need_apt libclfft-dev ;;
clblast) need_apt libclblast-dev ;;
pyfai) need_pyfai ;;
hashcat) need_hashcat ;;
clpeak) need_apt clpeak ;;
asl)
    need_apt libasl-dev libboost-dev ocl-icd-opencl-dev g++ pkg-config
    [ "$CLIENTS/diffusion" -nt "$here/diffusion.cc" ] ||
        g++ -std=c++11 -w -DCL_TARGET_OPENCL_VERSION=120 "$here/diffusion.cc" -o "$CLIENTS/diffusion" $(pkg-config --cflags --libs ASL)
    cp "$CLIENTS/diffusion" .
    ;;
esac
# Idle BLAS threads would compete with the driver's.
export XDG_CACHE_HOME=$RUN/cache XDG_DATA_HOME=$RUN/cache OPENBLAS_NUM_THREADS=1
LD_PRELOAD=${DRIVER_PRELOAD:-} timeout 900 "$PY" "$here/measure.py" "$1"
