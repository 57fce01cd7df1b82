"""Fills the wheel: the command, and the driver in the folder where pyopencl's own loader looks."""

import os
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from packaging.tags import sys_tags


class CargoHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        build = Path(self.root, "packaging/build.sh")
        built = Path(os.fsdecode(subprocess.check_output([build]).rstrip(b"\n")))
        # The library needs the builder's glibc or a later one, which is what this tag says.
        platform = next(tag.platform for tag in sys_tags() if not tag.platform.startswith("linux_"))
        build_data["tag"] = f"py3-none-{platform}"
        build_data["pure_python"] = False
        build_data["shared_scripts"] = {str(built / "ferrocl"): "ferrocl"}
        build_data["force_include"] = {
            str(built / "libferrocl.so"): "pyopencl/.libs/libferrocl.so",
            str(built / "ferrocl.icd"): "pyopencl/.libs/ferrocl.icd",
        }
