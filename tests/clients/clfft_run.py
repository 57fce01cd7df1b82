"""Checks clFFT's forward and backward transforms against numpy. usage: clfft_run.py quick|full"""

import ctypes as C
import sys

import numpy as np
import pyopencl as cl
import pyopencl.array as cla

COMPLEX, HERMITIAN, REAL = 1, 3, 5  # clfftLayout
FORWARD, BACKWARD = -1, 1
BATCH = 2
lib = C.CDLL("libclFFT.so.2")
context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)


def call(name, *args):
    if status := getattr(lib, "clfft" + name)(*args):
        raise RuntimeError(f"clfft{name} returned {status}")


def sizes(values):  # clFFT lists the fastest axis first
    return (C.c_size_t * len(values))(*values[::-1])


def handle(obj):
    return C.byref(C.c_void_p(obj.int_ptr))


def transform(src, dst, shape, direction, layouts, double):
    plan, dim = C.c_size_t(), len(shape)
    call("CreateDefaultPlan", C.byref(plan), C.c_void_p(context.int_ptr), dim, sizes(shape))
    call("SetPlanPrecision", plan, 2 if double else 1)
    call("SetLayout", plan, *layouts)
    call("SetResultLocation", plan, 1 if src is dst else 2)
    call("SetPlanBatchSize", plan, C.c_size_t(BATCH))
    for setter, array in ("SetPlanInStride", src), ("SetPlanOutStride", dst):
        call(setter, plan, dim, sizes([s // array.dtype.itemsize for s in array.strides[1:]]))
    call("SetPlanDistance", plan, C.c_size_t(src.size // BATCH), C.c_size_t(dst.size // BATCH))
    call("BakePlan", plan, 1, handle(queue), None, None)
    call(
        "EnqueueTransform",
        plan,
        direction,
        1,
        handle(queue),
        0,
        None,
        None,
        handle(src.data),
        None if src is dst else handle(dst.data),
        None,
    )
    result = dst.get()
    call("DestroyPlan", C.byref(plan))
    return result


def error(shape, real, double):
    """The worse relative error of the two directions. Complex transforms run in place."""
    ctype, rtype = (np.complex128, np.float64) if double else (np.complex64, np.float32)
    re, im = np.random.default_rng(1).standard_normal((2, BATCH, *shape))
    x = re if real else re + 1j * im
    y = (np.fft.rfftn if real else np.fft.fftn)(x, axes=range(1, x.ndim))
    dx = cla.to_device(queue, x.astype(rtype if real else ctype))
    dy = cla.empty(queue, y.shape, ctype) if real else dx
    layouts = (REAL, HERMITIAN) if real else (COMPLEX, COMPLEX)
    pairs = [
        (transform(dx, dy, shape, FORWARD, layouts, double), y),
        (transform(dy, dx, shape, BACKWARD, layouts[::-1], double), x),
    ]
    return np.max([np.linalg.norm(got - want) / np.linalg.norm(want) for got, want in pairs])


shapes = [(1024,), (2048,), (4096,), (16384,), (1000,), (128, 64)]
if sys.argv[1] == "full":
    shapes += [(2**n,) for n in (*range(1, 10), 13, 16, 20)]
    shapes += [(2187,), (3125,), (2401,), (1331,), (2197,), (1024, 1024), (100, 60), (32, 32, 32)]

call("Setup", (C.c_ulong * 4)())
for shape in shapes:
    for real in False, True:
        for double in False, True:
            label = f"{shape} {'real' if real else 'complex'} {'double' if double else 'single'}"
            try:
                e = error(shape, real, double)
                print("PASS" if e < (1e-13 if double else 1e-5) else "FAIL", label, f"error {e:.1e}")
            except (RuntimeError, cl.Error) as exc:
                print("FAIL", label, exc)
call("Teardown")
