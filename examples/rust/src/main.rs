//! y = a * x + y, on the first OpenCL device.
//!
//!     ferrocl run -- cargo run --manifest-path examples/rust/Cargo.toml

use std::error::Error;

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, Device};
use opencl3::kernel::{ExecuteKernel, Kernel};
use opencl3::memory::{Buffer, CL_MEM_COPY_HOST_PTR};
use opencl3::platform::get_platforms;
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;

const COUNT: usize = 1000;
const SOURCE: &str = "
kernel void saxpy(global float *y, global const float *x, float a) {
    size_t i = get_global_id(0);
    y[i] += a * x[i];
}";

fn main() -> Result<(), Box<dyn Error>> {
    let platform = *get_platforms()?.first().ok_or("there is no OpenCL platform")?;
    let context = Context::from_device(&Device::new(platform.get_devices(CL_DEVICE_TYPE_ALL)?[0]))?;
    let queue = CommandQueue::create_default_with_properties(&context, 0, 0)?;
    let program = Program::create_and_build_from_source(&context, SOURCE, "")?;
    let kernel = Kernel::create(&program, "saxpy")?;

    let (a, mut x, mut y) = (3f32, std::array::from_fn(|i| i as f32), [1f32; COUNT]);
    // SAFETY: each buffer has COUNT floats, as the kernel expects, and the read blocks.
    unsafe {
        let [x_buffer, y_buffer] = [&mut x, &mut y].map(|data| {
            Buffer::<f32>::create(&context, CL_MEM_COPY_HOST_PTR, COUNT, data.as_mut_ptr().cast())
        });
        let (x_buffer, y_buffer) = (x_buffer?, y_buffer?);
        let mut launch = ExecuteKernel::new(&kernel);
        launch.set_arg(&y_buffer).set_arg(&x_buffer).set_arg(&a);
        launch.set_global_work_size(COUNT).enqueue_nd_range(&queue)?;
        queue.enqueue_read_buffer(&y_buffer, CL_BLOCKING, 0, &mut y, &[])?;
    }

    let right = x.iter().zip(y).filter(|&(x, y)| y == a * x + 1.0).count();
    println!("{}: {right} of {COUNT} values are right", platform.name()?);
    if right == COUNT { Ok(()) } else { Err("the result is wrong".into()) }
}
