"""Complex-double Cholesky and inverse, built from CLBlast's GEMM, TRSM and HERK.

As in ArrayFire, the host factors the diagonal blocks and the device does the rest.
The second context makes CLBlast rebuild its programs from the binaries it cached.

usage: clblast_run.py SIZE
"""

import ctypes as C
import sys

import numpy as np
import pyopencl as cl
import pyopencl.array as cla

ROW_MAJOR, PLAIN, CONJUGATE, LOWER, NON_UNIT, LEFT, RIGHT = 101, 111, 113, 122, 131, 141, 142
N, BLOCK = int(sys.argv[1]), 64
lib = C.CDLL("libclblast.so.1")
size = C.c_size_t


class Complex(C.Structure):
    _fields_ = [("re", C.c_double), ("im", C.c_double)]


def blas(queue, name, *args):
    if status := getattr(lib, "CLBlastZ" + name)(ROW_MAJOR, *args, C.byref(C.c_void_p(queue.int_ptr)), None):
        raise RuntimeError(f"CLBlastZ{name} returned {status}")


def at(matrix, row=0, col=0):
    return C.c_void_p(matrix.data.int_ptr), size(row * N + col), size(N)


def residuals(queue, a):
    eye = np.eye(N, dtype=complex)
    factor = cla.to_device(queue, a)
    for i in range(0, N, BLOCK):
        j = i + BLOCK
        host = factor.get()
        host[i:j, i:j] = np.linalg.cholesky(host[i:j, i:j])
        factor.set(host)
        if j < N:
            blas(
                queue,
                "trsm",
                RIGHT,
                LOWER,
                CONJUGATE,
                NON_UNIT,
                size(N - j),
                size(BLOCK),
                Complex(1),
                *at(factor, i, i),
                *at(factor, j, i),
            )
            blas(
                queue,
                "herk",
                LOWER,
                PLAIN,
                size(N - j),
                size(BLOCK),
                C.c_double(-1),
                *at(factor, j, i),
                C.c_double(1),
                *at(factor, j, j),
            )
    yield "cholesky", np.tril(factor.get()) - np.linalg.cholesky(a)

    inverse = cla.to_device(queue, eye)
    for transpose in PLAIN, CONJUGATE:
        blas(
            queue,
            "trsm",
            LEFT,
            LOWER,
            transpose,
            NON_UNIT,
            size(N),
            size(N),
            Complex(1),
            *at(factor),
            *at(inverse),
        )
    yield "inverse", a @ inverse.get() - eye

    left, product = cla.to_device(queue, a), cla.zeros_like(inverse)
    blas(
        queue,
        "gemm",
        PLAIN,
        PLAIN,
        size(N),
        size(N),
        size(N),
        Complex(1),
        *at(left),
        *at(inverse),
        Complex(0),
        *at(product),
    )
    yield "gemm", product.get() - eye


m = np.random.default_rng(1).standard_normal((N, 2 * N)).view(complex)
matrix = m @ m.conj().T / N + np.eye(N)
contexts = {origin: cl.create_some_context(interactive=False) for origin in ("source", "cached binaries")}
for origin, context in contexts.items():
    for name, residual in residuals(cl.CommandQueue(context), matrix):
        worst = np.abs(residual).max()
        print("PASS" if worst < 1e-10 else "FAIL", f"{name} {N}x{N} from {origin}, error {worst:.1e}")
