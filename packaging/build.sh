#!/usr/bin/env bash
# Builds what every package holds, and prints the folder that has it.
set -euo pipefail
cd "$(dirname "$0")/.."
cargo build --release --locked -p ferrocl -p ferrocl-icd >&2
built=$(realpath "${CARGO_TARGET_DIR:-target}/release")
# A bare name leaves the search to the dynamic linker, so the same file suits every package.
echo libferrocl.so >"$built/ferrocl.icd"
echo "$built"
