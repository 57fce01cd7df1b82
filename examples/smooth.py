"""Averages each value with its neighbours. docs/gdb.md and docs/profiling.md take their sessions from it.

pip install pyopencl && ferrocl run -- python3 examples/smooth.py
"""

import sys

import numpy as np
import pyopencl as cl

SOURCE = """float mean(float3 values) {
    return (values.x + values.y + values.z) / 3;
}

kernel void smooth(global float *out, global const float *in) {
    local float tile[64];
    int own = get_local_id(0);
    tile[own] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    float3 near = (float3)(tile[max(own - 1, 0)], tile[own], tile[min(own + 1, 63)]);
    out[get_global_id(0)] = mean(near);
}
"""

context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context)
kernel = cl.Kernel(cl.Program(context, SOURCE).build(), "smooth")

values = np.arange(1 << 20, dtype=np.float32) % 10
source, target = (cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=values) for _ in range(2))
for _ in range(10):
    kernel(queue, values.shape, (64,), target, source)
result = np.empty_like(values)
cl.enqueue_copy(queue, result, target)

tiles = np.pad(values.reshape(-1, 64), ((0, 0), (1, 1)), mode="edge")
right = np.count_nonzero(result == ((tiles[:, :-2] + tiles[:, 1:-1] + tiles[:, 2:]) / 3).ravel())
print(f"{right} of {values.size} values are right")
sys.exit(int(right != values.size))
