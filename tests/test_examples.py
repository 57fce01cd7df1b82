"""Builds and runs each program in examples/. Start this under `ferrocl run`."""

import subprocess
import sys
from pathlib import Path

EXAMPLES = Path(__file__).parent.parent / "examples"


def check(*command):
    assert subprocess.check_output(command, text=True) == "Ferrocl: 1000 of 1000 values are right\n"


def test_c(tmp_path):
    subprocess.check_call(
        ["cc", "-Wall", "-Werror", EXAMPLES / "saxpy.c", "-o", tmp_path / "saxpy", "-lOpenCL"]
    )
    check(tmp_path / "saxpy")


def test_python():
    check(sys.executable, EXAMPLES / "saxpy.py")


def test_python_with_a_barrier():
    output = subprocess.check_output([sys.executable, EXAMPLES / "smooth.py"], text=True)
    assert output == "1048576 of 1048576 values are right\n"


def test_rust():
    manifest, target = EXAMPLES / "rust/Cargo.toml", EXAMPLES.parent / "target/examples"
    check("cargo", "run", "--locked", "--manifest-path", manifest, "--target-dir", target)
