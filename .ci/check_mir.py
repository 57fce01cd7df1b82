"""Fails if the given MIR files read a `bool` that nothing assigns.

Rust 1.95 can drop a comparison with a constant whose result is both used as a number and branched on. It
happens after MIR inlining, so only in release builds. The cure is to branch first, and use constants.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path


def miscompiled(mir: str) -> Iterator[str]:
    for function in re.split(r"\n(?=fn )", mir):
        flags = set(re.findall(r"let (?:mut )?(_\d+): bool;", function))
        read = set(re.findall(r"(?:copy|move) (_\d+)", function))
        assigned = re.findall(r"(_\d+) = ", function) + re.findall(r"&(?:raw )?mut (_\d+)", function)
        if (flags & read) - set(assigned):
            yield function.partition("\n")[0]


if __name__ == "__main__":
    found = [name for path in sys.argv[1:] for name in miscompiled(Path(path).read_text(errors="replace"))]
    sys.exit("\n".join(["these read a comparison that rustc has dropped:", *found]) if found else 0)
