#!/usr/bin/env bash
# Builds the packages into dist/, installs the last commit in every way, and runs a kernel through each.
# The `deb` and `system` ways change this machine for a moment and need root. Kernels run on the first
# platform, so no other driver may be registered.
# usage: check.sh [library|crates|cargo-path|cargo-git|wheel|pip-git|deb|prefix|system ...]
set -euo pipefail
source=$(realpath "$(dirname "$0")/..")
# One folder for all the release builds, so that the dependencies are compiled once.
CARGO_TARGET_DIR=$(realpath -m "${CARGO_TARGET_DIR:-$source/target/packaging}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset OCL_ICD_VENDORS OCL_ICD_FILENAMES OPENCL_VENDOR_PATH
export CARGO_TARGET_DIR XDG_CACHE_HOME=$work/cache PIP_DISABLE_PIP_VERSION_CHECK=1
git clone -q "$source" checkout
cc "$source/examples/saxpy.c" -o saxpy -lOpenCL

fail() { echo "check.sh: $*" >&2 && exit 1; }
on_ferrocl() { "$@" | grep '^Ferrocl: .* right' || fail "$* did not run on Ferrocl"; }
finds_nothing() { ! grep Ferrocl <("$@" 2>/dev/null) || fail "$* still finds Ferrocl"; }
built() { checkout/packaging/build.sh; }

# The command must need neither the checkout nor the folder that it was built in.
command_works() {
    mv checkout checkout.away
    mv "$CARGO_TARGET_DIR" "$CARGO_TARGET_DIR.away"
    trap 'mv "$CARGO_TARGET_DIR.away" "$CARGO_TARGET_DIR"; mv checkout.away checkout' EXIT
    "$1" demo
    on_ferrocl "$1" run -- ./saxpy
}

python_works() {
    python3 -m venv --clear venv
    venv/bin/pip -q install "$1" pyopencl
    on_ferrocl venv/bin/python "$source/examples/saxpy.py"
    venv/bin/ferrocl demo
    venv/bin/pip -q uninstall -y ferrocl
    finds_nothing venv/bin/python "$source/examples/saxpy.py"
}

check_library() {
    strip -o stripped.so "$(built)/libferrocl.so"
    stat -c 'stripped: %s bytes' stripped.so
    [ "$(stat -c %s stripped.so)" -lt 15000000 ] || fail "the library is too large"
    ! readelf -d stripped.so | grep NEEDED | grep -vE '\[(lib(c|m|dl|rt|pthread)\.so|ld-linux)' ||
        fail "the library needs more than libc"
    ! nm -D --defined-only stripped.so | grep -vE ' (cl[A-Z]|__jit_debug_)' || fail "the library exports too much"
}

# Cargo builds each crate from its archive, which needs no optimising. It would reuse what it had unpacked for an
# earlier run in the same folder.
check_crates() {
    cargo package --locked --workspace --manifest-path checkout/Cargo.toml --target-dir crates \
        --config profile.dev.opt-level=0 --config 'profile.dev.package."*".opt-level=0' \
        --config profile.dev.debug=false --config profile.dev.incremental=false
}

check_cargo-path() {
    cargo install --locked --root by-path --path checkout
    command_works by-path/bin/ferrocl
}

check_cargo-git() {
    cargo install --locked --root by-git --git "file://$work/checkout" ferrocl
    command_works by-git/bin/ferrocl
}

check_wheel() {
    python3 -m pip -q wheel --no-deps -w wheels ./checkout
    install -Dm644 -t "$source/dist" wheels/*.whl
    python_works wheels/*.whl
}

check_pip-git() { python_works "git+file://$work/checkout"; }

check_deb() {
    ! dpkg -s ferrocl &>/dev/null || fail "the ferrocl package is installed, and this check would remove it"
    checkout/packaging/deb.sh debs
    install -Dm644 -t "$source/dist" debs/*.deb
    trap 'dpkg -r ferrocl' EXIT
    dpkg -i debs/*.deb
    on_ferrocl ./saxpy
    /usr/bin/ferrocl doctor
    trap - EXIT
    dpkg -r ferrocl
    [ ! -e /etc/OpenCL/vendors/ferrocl.icd ] || fail "the package left its .icd file behind"
}

check_prefix() {
    "$(built)/ferrocl" install --prefix prefix
    export OCL_ICD_VENDORS=$work/prefix/etc/OpenCL/vendors
    on_ferrocl ./saxpy
    "$(built)/ferrocl" uninstall --prefix prefix
    finds_nothing ./saxpy
}

check_system() {
    [ ! -e /etc/OpenCL/vendors/ferrocl.icd ] || fail "Ferrocl is installed, and this check would remove it"
    ferrocl=$(built)/ferrocl
    trap '"$ferrocl" uninstall' EXIT
    "$ferrocl" install
    on_ferrocl ./saxpy
    "$ferrocl" doctor
}

# pip's own clone is newer than the checkout, so with it first only `cargo-git` compiles Ferrocl for release again.
[ $# -gt 0 ] || set -- pip-git library cargo-path wheel deb prefix system cargo-git crates
for way; do
    echo "== $way"
    ("check_$way")
done
echo "== all passed"
