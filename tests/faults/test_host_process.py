"""Living inside someone else's process."""

import ctypes
import os
import signal
import threading

import numpy as np
import pyopencl as cl

from support import (
    LIBC,
    bind,
    build,
    case,
    check_thread_masks,
    device,
    f32,
    forked,
    new_queue,
    queue,
    smoke,
    unless_refused,
    upload,
)


@case
def test_fork_after_listing_devices():
    """The child gets right answers or an error code, never a hang; the parent is unharmed."""
    assert device().name
    status = forked(lambda: unless_refused(lambda: smoke(11)))
    assert status == 0, f"child: {status}"
    smoke(12)
    status = forked(lambda: None)
    assert status == 0, f"idle child: {status}"


@case
def test_signal_handlers_are_left_alone():
    def handler(number):
        action = (ctypes.c_size_t * 32)()
        LIBC.sigaction(number, None, action)
        return action[0]

    watched = [
        signal.Signals["SIG" + n]
        for n in ["HUP", "INT", "QUIT", "ILL", "ABRT", "FPE", "SEGV", "TERM", "USR1", "USR2"]
    ]
    for number in signal.SIGTERM, signal.SIGUSR1:
        signal.signal(number, lambda *_: None)
    before = {number: handler(number) for number in watched}
    smoke(13)
    replaced = [number.name for number in watched if handler(number) != before[number]]
    assert not replaced, replaced


@case
def test_threads_start_the_driver_together():
    from concurrent.futures import ThreadPoolExecutor

    gate = threading.Barrier(4)

    def work(n):
        gate.wait()
        smoke(20 + n % 2, q=new_queue())

    list(ThreadPoolExecutor(4).map(work, range(4)))


@case
def test_exit_with_work_still_queued():
    buffer = upload(np.zeros(1 << 16, f32))
    kernel = bind(
        build("kernel void k(global float *x) { x[get_global_id(0)] += cos(x[get_global_id(0)]); }"), buffer
    )
    for _ in range(200):
        cl.enqueue_nd_range_kernel(queue(), kernel, (1 << 16,), None)
    queue().flush()
    LIBC.exit(0)


@case
def test_threads_stay_within_the_affinity_mask():
    allowed = {min(os.sched_getaffinity(0))}
    os.sched_setaffinity(0, allowed)
    smoke(14)
    check_thread_masks(allowed)
