"""What the cases share. Each runs in a process of its own, so a crash or a hang fails that case alone.

They use the first device of the first platform, and so can be run on any driver.
"""

import contextlib
import ctypes
import functools
import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pyopencl as cl
from numpy.testing import assert_array_equal as same

SKIPPED, CONTEXTS = 77, []
LIBC, MEM = ctypes.CDLL(None), cl.mem_flags
NO_ROOM = (cl.status_code.OUT_OF_RESOURCES, cl.status_code.INVALID_WORK_GROUP_SIZE)
i32, u32, f32 = np.int32, np.uint32, np.float32


def spawn(fn, *args, **options):
    """Start a case, or any other top-level function of this folder, in a new process."""
    program = Path(__file__).with_name("child.py")
    return subprocess.Popen([sys.executable, program, fn.__module__, fn.__name__, *map(str, args)], **options)


def case(fn, limit=40):
    """Turn fn into a test with its own process, cold cache and time limit."""

    def test(tmp_path):
        import pytest

        env = dict(
            os.environ,
            TMPDIR=str(tmp_path),
            XDG_CACHE_HOME=str(tmp_path / "cache"),
            PYOPENCL_NO_CACHE="1",
            OPENBLAS_NUM_THREADS="1",
            PYTHONWARNINGS="ignore",
        )
        log = tmp_path / "output.txt"
        with log.open("w") as out:
            child = spawn(fn, env=env, stdout=out, stderr=out, start_new_session=True)
        try:
            code = child.wait(limit)
            verdict = f"killed by {signal.Signals(-code).name}" if code < 0 else f"exit status {code}"
        except subprocess.TimeoutExpired:
            code, verdict = None, f"no result after {limit} s"
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            child.wait()
        if code == SKIPPED:
            pytest.skip("the device lacks an optional feature")
        if code != 0:
            pytest.fail(f"{verdict}\n{log.read_text(errors='replace')[-2000:]}", pytrace=False)

    test.__name__, test.__doc__, test.body = fn.__name__, fn.__doc__, fn
    return test


def slow_case(fn):
    return case(fn, limit=120)


def device():
    return cl.get_platforms()[0].get_devices()[0]


def new_queue(**options):
    """A queue in a context of its own; the context lives as long as the process."""
    CONTEXTS.append(context := cl.Context([device()]))
    return cl.CommandQueue(context, **options)


queue = functools.cache(new_queue)


def need(feature):
    if not feature:
        sys.exit(SKIPPED)


def scratch(name):
    return Path(os.environ["TMPDIR"], name)


def cap_memory():
    cap = (4 << 30) + (os.cpu_count() << 27)
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))


def build(source, options="", q=None):
    return cl.Program((q or queue()).context, source).build([options])


def upload(array, q=None):
    return cl.Buffer((q or queue()).context, MEM.COPY_HOST_PTR, hostbuf=array)


def download(buffer, dtype, q=None):
    out = np.empty(buffer.size // np.dtype(dtype).itemsize, dtype)
    cl.enqueue_copy(q or queue(), out, buffer)
    return out


def bind(program, *args):
    kernel = cl.Kernel(program, "k")
    for index, arg in enumerate(args):
        kernel.set_arg(index, arg)
    return kernel


def run(program, size, group, *args, q=None, offset=None):
    """Run kernel `k`. Arrays go in as buffers and are updated in place; returns the first argument."""
    q = q or queue()
    program = build(program, q=q) if isinstance(program, str) else program
    bound = [upload(a, q) if isinstance(a, np.ndarray) else a for a in args]
    cl.enqueue_nd_range_kernel(q, bind(program, *bound), size, group, offset).wait()
    for array, buffer in zip(args, bound, strict=False):
        if isinstance(array, np.ndarray):
            cl.enqueue_copy(q, array, buffer)
    return args[0]


def smoke(*factors, q=None):
    """Build and check one small program per factor."""
    for n in map(int, factors):
        source = f"kernel void k(global int *o) {{ int g = get_global_id(0); o[g] = g * {n} + 1; }}"
        same(run(source, (256,), (8,), np.zeros(256, i32), q=q), np.arange(256) * n + 1)


def forked(fn):
    """Run fn in a forked child, which leaves through C's exit(). Returns its status, or 'hung'."""
    pid = os.fork()
    if pid == 0:
        try:
            fn()
        except BaseException as error:
            print(repr(error), flush=True)
            os._exit(1)
        LIBC.exit(0)
    for _ in range(750):
        done, status = os.waitpid(pid, os.WNOHANG)
        if done:
            return os.waitstatus_to_exitcode(status)
        time.sleep(0.02)
    os.kill(pid, signal.SIGKILL)
    return "hung"


def check_thread_masks(allowed):
    for thread in os.listdir("/proc/self/task"):
        with contextlib.suppress(ProcessLookupError):
            assert (mask := os.sched_getaffinity(int(thread))) == allowed, mask


def let_callbacks_return():
    """pyopencl aborts if Python shuts down while one of its callback threads is still running."""
    time.sleep(0.3)


def unless_refused(fn, *codes):
    """Where a driver may decline, it must do so with an error code (one of `codes`, if given)."""
    try:
        fn()
    except cl.Error as error:
        assert not codes or error.code in codes, error
