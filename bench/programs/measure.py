"""Measures one whole program on the first device, and prints its figures as JSON. run.sh starts this.

`first` is the milliseconds to the first result, with empty caches. `value` is the best warm run.
"""

import ctypes as C
import functools
import hashlib
import json
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pyopencl as cl
import pyopencl.array as cla

Figures = dict[str, float | None]
Array = Any

LEAST_RUNS = 5
LEAST_MILLISECONDS = 3000
# Long and short, a power of two and not, in one and two dimensions. The first axis is the batch.
FFT_SHAPES = [(1024, 1024), (1000, 1000), (64, 16384), (4, 512, 512)]
RANDOM = np.random.default_rng(1)


def milliseconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1e3


def cold_and_warm(work: Callable[[], object], check: Callable[[], None]) -> Figures:
    """`work` builds what it needs when it is first called."""
    first = milliseconds(work)
    check()
    times: list[float] = []
    while len(times) < LEAST_RUNS or sum(times) < LEAST_MILLISECONDS:
        times.append(milliseconds(work))
    check()
    return {"first": first, "value": min(times)}


def require_close(got: Array, want: Array) -> None:
    error = np.linalg.norm(got - want) / np.linalg.norm(want)
    if not error < 1e-4:
        sys.exit(f"the result is wrong: relative error {error:.1e}")


@functools.cache
def context() -> cl.Context:
    """Kept for good, as Intel's runtime loses a context that only its queue holds."""
    return cl.create_some_context(interactive=False)


def new_queue() -> cl.CommandQueue:
    return cl.CommandQueue(context())


def call(function: Callable[..., int], *arguments: object) -> None:
    if status := function(*arguments):
        sys.exit(f"{function.__name__} returned {status}")


def handle(owner: Any) -> C.c_void_p:
    return C.c_void_p(owner.int_ptr)


def transforms(plan: Callable[[cl.CommandQueue, Array, Array], Callable[[], object]]) -> Figures:
    queue = new_queue()
    signals = [
        RANDOM.standard_normal((*shape, 2), np.float32).view(np.complex64)[..., 0] for shape in FFT_SHAPES
    ]
    pairs = [(cla.to_device(queue, x), cla.empty(queue, x.shape, x.dtype)) for x in signals]
    plans: list[Callable[[], object]] = []

    def work() -> None:
        if not plans:
            plans.extend(plan(queue, *pair) for pair in pairs)
        for run in plans:
            run()
        queue.finish()

    def check() -> None:
        for x, (_, result) in zip(signals, pairs, strict=True):
            require_close(result.get(), np.fft.fftn(x, axes=range(1, x.ndim)))

    return cold_and_warm(work, check)


def vkfft() -> Figures:
    from pyvkfft.opencl import VkFFTApp

    def plan(queue: cl.CommandQueue, source: Array, target: Array) -> Callable[[], object]:
        app = VkFFTApp(source.shape, source.dtype, queue, ndim=source.ndim - 1, inplace=False)
        return lambda: app.fft(source, target)

    return transforms(plan)


def clfft() -> Figures:
    library, forward, out_of_place = C.CDLL("libclFFT.so.2"), -1, 2
    call(library.clfftSetup, (C.c_ulong * 4)())

    def plan(queue: cl.CommandQueue, source: Array, target: Array) -> Callable[[], object]:
        made, (batch, *lengths) = C.c_size_t(), source.shape
        sizes = (C.c_size_t * len(lengths))(*reversed(lengths))
        call(library.clfftCreateDefaultPlan, C.byref(made), handle(queue.context), len(lengths), sizes)
        call(library.clfftSetResultLocation, made, out_of_place)
        call(library.clfftSetPlanBatchSize, made, C.c_size_t(batch))
        queues, *buffers = (C.byref(handle(owner)) for owner in (queue, source.data, target.data))
        return lambda: call(
            library.clfftEnqueueTransform, made, forward, 1, queues, 0, None, None, *buffers, None
        )

    return transforms(plan)


def clblast() -> Figures:
    library, queue, n = C.CDLL("libclblast.so.1"), new_queue(), 1024
    row_major, plain, size = 101, 111, C.c_size_t
    a, b = RANDOM.standard_normal((2, n, n), np.float32)
    matrices = [cla.to_device(queue, x) for x in (a, b, np.zeros_like(a))]
    left, right, product = ((handle(matrix.data), size(0), size(n)) for matrix in matrices)

    def work() -> None:
        shape = row_major, plain, plain, size(n), size(n), size(n)
        terms = C.c_float(1), *left, *right, C.c_float(0), *product
        call(library.CLBlastSgemm, *shape, *terms, C.byref(handle(queue)), None)
        queue.finish()

    return cold_and_warm(work, lambda: require_close(matrices[2].get(), a @ b))


def pyfai() -> Figures:
    import pyFAI
    from pyFAI.method_registry import IntegrationMethod

    integrator = pyFAI.load(
        {"detector": "Pilatus1M", "dist": 0.1, "poni1": 0.08, "poni2": 0.08, "wavelength": 1e-10}
    )
    image = RANDOM.poisson(100, integrator.detector.shape).astype(np.int32)
    on_host, on_device = (
        IntegrationMethod.select_method(1, "bbox", "csr", kind)[0] for kind in ("cython", "opencl")
    )
    # This also works out the geometry, which is none of the driver's time.
    want = integrator.integrate1d(image, 1000, method=on_host).intensity

    def work() -> Array:
        result = integrator.integrate1d(image, 1000, method=on_device)
        if result.method.impl_lower != "opencl":
            sys.exit("pyFAI fell back on the host")
        return result.intensity

    return cold_and_warm(work, lambda: require_close(work(), want))


def output(*command: str) -> str:
    return subprocess.check_output(command, text=True, stdin=subprocess.DEVNULL)


def asl() -> Figures:
    first, value = map(float, output("./diffusion").split()[-2:])
    return {"first": first, "value": value}


def hashcat() -> Figures:
    """From the start until it prints the password: among 676 candidates at first, then 309 million."""
    options = ["--quiet", "-D1", "-m0", "-a3", "-O", "--markov-disable", "--potfile-disable"]

    def crack(length: int) -> float:
        last = "z" * length
        digest = hashlib.md5(last.encode()).hexdigest()
        # Into a pipe, it would hold the line back through the second that it sleeps before it exits.
        command = ["stdbuf", "-oL", "./hashcat", *options, digest, "?l" * length]
        start = time.perf_counter()
        with subprocess.Popen(
            command, text=True, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE
        ) as process:
            found = [time.perf_counter() for line in process.stdout or () if f":{last}" in line]
        if process.returncode or not found:
            sys.exit("the password was not found")
        return (found[0] - start) * 1e3

    return {"first": crack(2), "value": min(crack(6) for _ in range(2))}


def clpeak() -> Figures:
    """It sizes its work by the device, so this is the time for 10^9 bytes or operations at its mean rate."""
    rates = re.findall(
        r"^ +float\d* +: ([\d.]+)$", output("clpeak", "--global-bandwidth", "--compute-sp"), re.M
    )
    return {"first": None, "value": 1e3 / statistics.geometric_mean(map(float, rates))}


if __name__ == "__main__":
    programs = {program.__name__: program for program in (vkfft, clfft, clblast, pyfai, asl, hashcat, clpeak)}
    print(json.dumps(programs[sys.argv[1]]()))
