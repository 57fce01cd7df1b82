"""Reverses each block of 64 numbers, with a race for `ferrocl check` to find: see docs/debugging.md."""

import numpy as np
import pyopencl as cl

SOURCE = """kernel void reverse(global int *data) {
    local int tile[64];
    size_t l = get_local_id(0), i = get_global_id(0);
    tile[l] = data[i];
    data[i] = tile[63 - l];
}"""

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
numbers = np.arange(256, dtype=np.int32)
data = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=numbers)
cl.Program(context, SOURCE).build().reverse(queue, (256,), (64,), data)
cl.enqueue_copy(queue, numbers, data)
print(numbers[:4])
