# Installs clients under $CLIENTS, for the tests and the benchmark. Enters a new folder, $RUN.
mkdir -p "${CLIENTS:=$(dirname "${BASH_SOURCE[0]}")/../../target/clients}"
CLIENTS=$(cd "$CLIENTS" && pwd)
PY=$CLIENTS/venv/bin/python
RUN=$(mktemp -d "$CLIENTS/$NAME.run.XXXX")
LOG=$CLIENTS/$NAME.log
: >"$LOG"
cd "$RUN"
export PYOPENCL_CTX=0:0 PYTHONDONTWRITEBYTECODE=1 PYTHONUNBUFFERED=1 DEBIAN_FRONTEND=noninteractive

need_apt() {
    dpkg -s "$@" >/dev/null 2>&1 && return
    { apt-get -qq update && apt-get -qq install -y --no-install-recommends "$@"; } >>"$LOG" 2>&1
}

need_pip() {
    [ -x "$PY" ] || python3 -m venv "$CLIENTS/venv"
    "$PY" -m pip -q install pyopencl==2026.1.5 numpy==2.4.6 scipy==1.17.1 mako \
        pytest pytest-xdist pytest-timeout "$@" >>"$LOG" 2>&1
}

need_pyvkfft() {
    need_apt g++ ocl-icd-opencl-dev
    VKFFT_BACKEND=opencl need_pip pyvkfft==2025.1.1
}

need_pyfai() { need_pip pyFAI==2026.9.0 silx==3.1.3; }

# Puts hashcat in $RUN: outside its install prefix it keeps its data and its kernel cache beside itself.
need_hashcat() {
    need_apt libminizip1 libxxhash0 ocl-icd-opencl-dev
    local dir=$CLIENTS/hashcat deb
    if [ ! -d "$dir" ]; then # unpacked, because installing it would also install a system-wide PoCL
        { apt-get -qq update && apt-get -qq download hashcat hashcat-data; } >>"$LOG" 2>&1
        for deb in *.deb; do dpkg -x "$deb" unpacked; done
        mv unpacked "$dir"
    fi
    cp "$dir/usr/bin/hashcat" .
    ln -s "$dir"/usr/lib/hashcat/modules "$dir"/usr/share/hashcat/{OpenCL,hashcat.hcstat2} .
}
