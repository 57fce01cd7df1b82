//! Command queues and events. Transfers block, so that no command outlives a borrowed slice.

use std::ptr::{null, null_mut};

use opencl_sys::*;

use crate::handle::handle;
use crate::{Context, Kernel, Memory, Pod, Result, create, query, try_call};

handle!(
    /// A command queue.
    Queue,
    clReleaseCommandQueue
);
handle!(
    /// The state of one command.
    Event,
    clReleaseEvent
);

/// The work-items of a launch, in one to three dimensions.
#[derive(Debug, Clone, Default)]
pub struct Range {
    pub global: Vec<usize>,
    /// Left to the driver when empty.
    pub local: Vec<usize>,
    /// Zero when empty.
    pub offset: Vec<usize>,
}

impl Range {
    pub fn new(global: &[usize], local: &[usize]) -> Self {
        Self { global: global.to_vec(), local: local.to_vec(), offset: Vec::new() }
    }

    fn optional(&self, sizes: &[usize]) -> *const usize {
        if sizes.is_empty() {
            return null();
        }
        assert_eq!(sizes.len(), self.global.len(), "{self:?} mixes numbers of dimensions");
        sizes.as_ptr()
    }
}

impl Context {
    /// An in-order queue.
    pub fn queue(&self) -> Result<Queue> {
        self.queue_with(0)
    }

    pub fn queue_with(&self, properties: cl_command_queue_properties) -> Result<Queue> {
        let driver = self.driver();
        // SAFETY: the context and the device are live.
        let raw = unsafe { create!(driver, clCreateCommandQueue(self.raw(), driver.device(), properties)) }?;
        Ok(Queue { driver, raw })
    }
}

/// Calls a `clEnqueue*` with an empty wait list, and gives its event.
macro_rules! enqueue {
    ($queue:expr, $name:ident($($argument:expr),*)) => {{
        let mut raw = null_mut();
        try_call!($queue.driver, $name($queue.raw, $($argument,)* 0, null(), &mut raw))
            .map(|()| Event { driver: $queue.driver, raw })
    }};
}

impl Queue {
    pub fn launch(&self, kernel: &Kernel, range: &Range) -> Result<Event> {
        let (dimensions, global) = (range.global.len() as cl_uint, range.global.as_ptr());
        let (offset, local) = (range.optional(&range.offset), range.optional(&range.local));
        // SAFETY: each array is null or has `dimensions` entries.
        unsafe { enqueue!(self, clEnqueueNDRangeKernel(kernel.raw(), dimensions, offset, global, local)) }
    }

    pub fn finish(&self) -> Result<()> {
        // SAFETY: the queue is live.
        unsafe { try_call!(self.driver, clFinish(self.raw)) }
    }

    /// Everything in a buffer, or the packed pixels of a 2D image.
    pub fn read<T: Pod>(&self, memory: &Memory) -> Result<Vec<T>> {
        if memory.info(CL_MEM_TYPE)?.value::<cl_mem_object_type>() != CL_MEM_OBJECT_BUFFER {
            return Ok(bytemuck::pod_collect_to_vec(&self.read_image(memory)?));
        }
        let mut data = vec![T::zeroed(); memory.size()? / size_of::<T>()];
        self.read_into(memory, &mut data)?;
        Ok(data)
    }

    fn read_image(&self, image: &Memory) -> Result<Vec<u8>> {
        let size = |name| image.image_info(name).map(|info| info.value::<usize>());
        let (origin, region) = ([0; 3], [size(CL_IMAGE_WIDTH)?, size(CL_IMAGE_HEIGHT)?, 1]);
        let mut pixels = vec![0u8; region[0] * region[1] * size(CL_IMAGE_ELEMENT_SIZE)?];
        let (origin, region, target) = (origin.as_ptr(), region.as_ptr(), pixels.as_mut_ptr().cast());
        // SAFETY: the read blocks, and `pixels` has room for the region.
        unsafe { enqueue!(self, clEnqueueReadImage(image.raw(), CL_TRUE, origin, region, 0, 0, target)) }?;
        Ok(pixels)
    }

    /// Fills `data` from the start of a buffer.
    pub fn read_into<T: Pod>(&self, buffer: &Memory, data: &mut [T]) -> Result<Event> {
        let (size, target) = (size_of_val(data), data.as_mut_ptr().cast());
        // SAFETY: the read blocks, and any bytes are a valid `T`.
        unsafe { enqueue!(self, clEnqueueReadBuffer(buffer.raw(), CL_TRUE, 0, size, target)) }
    }

    /// Writes `data` to the start of a buffer.
    pub fn write<T: Pod>(&self, buffer: &Memory, data: &[T]) -> Result<Event> {
        let (size, source) = (size_of_val(data), data.as_ptr().cast());
        // SAFETY: the write blocks.
        unsafe { enqueue!(self, clEnqueueWriteBuffer(buffer.raw(), CL_TRUE, 0, size, source)) }
    }

    /// Copies the whole of one buffer to the start of another.
    pub fn copy(&self, source: &Memory, target: &Memory) -> Result<Event> {
        let size = source.size()?;
        // SAFETY: both buffers are live.
        unsafe { enqueue!(self, clEnqueueCopyBuffer(source.raw(), target.raw(), 0, 0, size)) }
    }

    /// Repeats `pattern` through a whole buffer.
    pub fn fill<T: Pod>(&self, buffer: &Memory, pattern: T) -> Result<Event> {
        let (size, pattern) = (buffer.size()?, (&raw const pattern).cast());
        // SAFETY: the driver copies the pattern during the call.
        unsafe { enqueue!(self, clEnqueueFillBuffer(buffer.raw(), pattern, size_of::<T>(), 0, size)) }
    }
}

impl Event {
    pub fn wait(&self) -> Result<()> {
        // SAFETY: one live event.
        unsafe { try_call!(self.driver, clWaitForEvents(1, &self.raw)) }
    }

    /// `CL_COMPLETE`, an earlier state, or a negative error code.
    pub fn status(&self) -> Result<cl_int> {
        // SAFETY: the event is live.
        Ok(unsafe { query!(self.driver, clGetEventInfo(self.raw, CL_EVENT_COMMAND_EXECUTION_STATUS)) }?
            .value())
    }

    /// One of the `CL_PROFILING_COMMAND_*` times, in nanoseconds.
    pub fn time(&self, name: cl_profiling_info) -> Result<u64> {
        // SAFETY: the event is live.
        Ok(unsafe { query!(self.driver, clGetEventProfilingInfo(self.raw, name)) }?.value())
    }
}
