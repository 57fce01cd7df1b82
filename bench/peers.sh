#!/usr/bin/env bash
# Installs the drivers that Ferrocl is measured against, from conda-forge. Needs micromamba.
# usage: peers.sh [FOLDER]     (default: ~/peers)
set -euo pipefail
folder=${1:-$HOME/peers}

install() { [ -d "$folder/$1" ] || micromamba create -qy -p "$folder/$1" -c conda-forge "$2"; }

install pocl pocl-cpu
install intel intel-opencl-rt
echo "Now run: cargo run --release -p ferrocl-bench -- --peers $(printf %q "$folder")"
