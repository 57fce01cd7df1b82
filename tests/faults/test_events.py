"""User events and callbacks."""

import threading

import pyopencl as cl
from numpy.testing import assert_array_equal as same

from support import bind, build, case, download, i32, let_callbacks_return, queue, unless_refused, upload


@case
def test_user_events_release_or_cancel_commands():
    buffer, called = upload(i32([1])), threading.Event()
    kernel = bind(build("kernel void k(global int *o) { *o *= 6; }"), buffer)
    go, cancel = cl.UserEvent(queue().context), cl.UserEvent(queue().context)
    first = cl.enqueue_nd_range_kernel(queue(), kernel, (1,), None, wait_for=[go])
    first.set_callback(0, lambda status: status == 0 and called.set())
    queue().flush()
    assert not called.wait(0.1)
    go.set_status(0)
    assert called.wait(10)
    let_callbacks_return()
    same(download(buffer, i32), [6])
    second = cl.enqueue_nd_range_kernel(queue(), kernel, (1,), None, wait_for=[cancel])
    cancel.set_status(-5)
    unless_refused(second.wait, cl.status_code.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
    assert second.command_execution_status < 0, second.command_execution_status
