"""y = a * x + y, on the first OpenCL device.

pip install pyopencl && ferrocl run -- python3 examples/saxpy.py
"""

import sys

import numpy as np
import pyopencl as cl

SOURCE = """
kernel void saxpy(global float *y, global const float *x, float a) {
    size_t i = get_global_id(0);
    y[i] += a * x[i];
}
"""

platform = cl.get_platforms()[0]
context = cl.Context(platform.get_devices()[:1])
queue = cl.CommandQueue(context)
kernel = cl.Kernel(cl.Program(context, SOURCE).build(), "saxpy")

a, x, y = np.float32(3), np.arange(1000, dtype=np.float32), np.ones(1000, dtype=np.float32)
x_buffer, y_buffer = (cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=data) for data in (x, y))
kernel(queue, x.shape, None, y_buffer, x_buffer, a)
cl.enqueue_copy(queue, y, y_buffer)

right = np.count_nonzero(y == a * x + 1)
print(f"{platform.name}: {right} of {x.size} values are right")
sys.exit(int(right != x.size))
