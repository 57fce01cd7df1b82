#!/usr/bin/env bash
# Builds a Debian package. Needs dpkg-dev. usage: deb.sh [FOLDER]     (default: dist)
set -euo pipefail
umask 022
source=$(realpath "$(dirname "$0")/..")
out=$(realpath -m "${1:-dist}")
built=$("$source/packaging/build.sh")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

root=debian/ferrocl
library=$root/usr/lib/$(dpkg-architecture -qDEB_HOST_MULTIARCH)/libferrocl.so
install -D "$built/ferrocl" $root/usr/bin/ferrocl
install -Dm644 "$built/libferrocl.so" "$library"
# Not a conffile: one left behind by `apt remove` would name a library that is gone.
install -Dm644 -t $root/etc/OpenCL/vendors "$built/ferrocl.icd"
install -Dm644 -t $root/usr/share/doc/ferrocl "$source"/{README.md,LICENSE-*}
complete_in() { "$built/ferrocl" completions "$1" | install -Dm644 /dev/stdin "$root/usr/share/$2"; }
complete_in bash bash-completion/completions/ferrocl
complete_in fish fish/vendor_completions.d/ferrocl.fish
complete_in zsh zsh/vendor-completions/_ferrocl

mkdir -p $root/DEBIAN "$out"
touch debian/control
depends=$(dpkg-shlibdeps -O $root/usr/bin/ferrocl "$library")
size=$(du -sk $root | cut -f1)
cat >$root/DEBIAN/control <<END
Package: ferrocl
Version: $("$built/ferrocl" --version | cut -d' ' -f2)
Architecture: $(dpkg --print-architecture)
Maintainer: The Ferrocl project
Installed-Size: $size
Depends: ${depends#shlibs:Depends=}
Recommends: ocl-icd-libopencl1 | libopencl1
Provides: opencl-icd
Section: libs
Priority: optional
Description: OpenCL driver for CPUs, with its own compiler and no LLVM
 The driver, registered with the system's OpenCL loader, and the ferrocl command.
END
dpkg-deb --root-owner-group --build $root "$out"
