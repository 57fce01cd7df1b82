"""Runs the kernels of `planted/` and `correct/` on the first OpenCL device.

    cases.py [KERNEL...]      run them, and print a checksum of each one's buffers
    cases.py --score TOOL...  run each under a tool, such as `oclgrind --data-races`, and score that

A kernel runs as 64 work-items in groups of 16, and each argument is a buffer of the 64 ints from 0, unless
a comment before it says otherwise: `// run: GLOBAL/LOCAL ARGUMENT...`. An argument is `BYTES[,OPTION]`,
`local=BYTES`, `int=VALUE`, `image=WxH`, `null`, or `same` as the one before. A line with a bug ends in
`// <- KIND`.
"""

import re
import subprocess
import sys
import warnings
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyopencl as cl

KERNEL = re.compile(r"^(?:// run: (.*)\n)?kernel void (\w+)\(.*?\n(?s:.*?)^}\n", re.MULTILINE)
MARK = re.compile(r"// <- ([\w-]+)")
FLAGS = {"read-only": cl.mem_flags.READ_ONLY, "write-only": cl.mem_flags.WRITE_ONLY}


@dataclass(frozen=True)
class Case:
    name: str
    path: Path
    words: tuple[str, ...]
    # The kind of bug on each marked line, in the kernel or in the functions just before it.
    marks: tuple[tuple[str, int], ...]


def read_cases():
    for path in sorted(Path(__file__).parent.glob("*/*.cl")):
        text, start = path.read_text(), 0
        for kernel in KERNEL.finditer(text):
            marks = [
                (m[1], text.count("\n", 0, m.start()) + 1) for m in MARK.finditer(text, start, kernel.end())
            ]
            yield Case(kernel[2], path, tuple((kernel[1] or "64/16").split()), tuple(marks))
            start = kernel.end()


CASES = {case.name: case for case in read_cases()}


def argument(context, word):
    kind, _, value = word.partition("=")
    if kind == "null":
        return None
    if kind == "int":
        return np.int32(value)
    if kind == "local":
        return cl.LocalMemory(int(value))
    if kind == "image":
        width, height = map(int, value.split("x"))
        pixels = np.arange(width * height, dtype=np.float32).reshape(height, width)
        layout = cl.ImageFormat(cl.channel_order.R, cl.channel_type.FLOAT)
        return cl.create_image(context, cl.mem_flags.COPY_HOST_PTR, layout, (width, height), hostbuf=pixels)
    size, _, option = word.partition(",")
    if option == "unset":
        return cl.Buffer(context, cl.mem_flags.READ_WRITE, int(size))
    data = np.arange(int(size) // 4, dtype=np.int32) * np.int32(option != "zero")
    return cl.Buffer(
        context, FLAGS.get(option, cl.mem_flags.READ_WRITE) | cl.mem_flags.COPY_HOST_PTR, hostbuf=data
    )


def run(names):
    warnings.simplefilter("ignore")
    context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
    queue, programs = cl.CommandQueue(context), {}
    for case in map(CASES.get, names):
        if case.path not in programs:
            programs[case.path] = cl.Program(context, case.path.read_text()).build(cache_dir=False)
        kernel = cl.Kernel(programs[case.path], case.name)
        sizes, *words = case.words
        words += ["256"] * (kernel.num_args - len(words))
        arguments = []
        for word in words:
            arguments.append(arguments[-1] if word == "same" else argument(context, word))
        kernel.set_args(*arguments)
        cl.enqueue_nd_range_kernel(
            queue, kernel, *[tuple(map(int, size.split("x"))) for size in sizes.split("/")]
        )
        checksum = 0
        for word, buffer in zip(words, arguments, strict=True):
            if isinstance(buffer, cl.Buffer) and "unset" not in word:
                data = np.empty(buffer.size, np.uint8)
                cl.enqueue_copy(queue, data, buffer)
                checksum = zlib.crc32(data, checksum)
        queue.finish()
        print(case.name, checksum)


def score(tool):
    """A bug is found if a report names one of its lines. A correct kernel must draw none, and not crash."""
    right = {"planted": [], "correct": []}
    for case in CASES.values():
        ran = subprocess.run(
            [*tool, sys.executable, __file__, case.name], capture_output=True, text=True, check=False
        )
        lines = {int(line) for line in re.findall(r"(?:At line |^<source>:)(\d+)", ran.stderr, re.MULTILINE)}
        is_right = (
            any(line in lines for _, line in case.marks) if case.marks else not lines and ran.returncode == 0
        )
        right[case.path.parent.name].append(is_right)
        if not is_right:
            print(
                "missed" if case.marks else "blamed",
                case.name,
                sorted(lines),
                f"(exit code {ran.returncode})",
            )
    for folder, results in right.items():
        print(f"{folder}: {sum(results)} of {len(results)} right")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--score"]:
        score(sys.argv[2:])
    else:
        run(sys.argv[1:] or CASES)
