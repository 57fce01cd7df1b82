//! Contexts, and the memory objects that live in them.

use std::ffi::CString;
use std::ptr::null_mut;

use opencl_sys::*;

use crate::handle::handle;
use crate::{Driver, Error, Info, Pod, Result, create, query};

/// Ferrocl's context property: a string of `name=value` pairs that override the environment's settings.
const CL_CONTEXT_SETTINGS_FERROCL: cl_context_properties = 0x4FE0;

handle!(
    /// A context on the driver's one device.
    Context,
    clReleaseContext
);
handle!(
    /// A buffer or an image.
    Memory,
    clReleaseMemObject
);

/// A channel order and a channel type, such as `(CL_RGBA, CL_FLOAT)`.
pub type ImageFormat = (cl_channel_order, cl_channel_type);

impl Context {
    pub fn new(driver: Driver) -> Result<Self> {
        Self::with_properties(driver, &[0])
    }

    /// A context on Ferrocl with settings of its own, such as `backend=avx2 width=1`.
    pub fn with_settings(driver: Driver, settings: &str) -> Result<Self> {
        let settings = CString::new(settings)?;
        let address = settings.as_ptr() as cl_context_properties;
        Self::with_properties(driver, &[CL_CONTEXT_SETTINGS_FERROCL, address, 0])
    }

    fn with_properties(driver: Driver, rest: &[cl_context_properties]) -> Result<Self> {
        let properties = [&[CL_CONTEXT_PLATFORM as _, driver.platform() as _], rest].concat();
        // SAFETY: both callers end the list with zero.
        let raw = unsafe {
            create!(driver, clCreateContext(properties.as_ptr(), 1, &driver.device(), None, null_mut()))
        }?;
        Ok(Self { driver, raw })
    }

    /// A buffer that starts as a copy of `data`.
    pub fn buffer<T: Pod>(&self, data: &[T]) -> Result<Memory> {
        let (size, source) = (size_of_val(data), data.as_ptr().cast_mut().cast());
        // SAFETY: the driver only reads `size` bytes, and only during the call.
        let raw =
            unsafe { create!(self.driver, clCreateBuffer(self.raw, CL_MEM_COPY_HOST_PTR, size, source)) }?;
        Ok(Memory { driver: self.driver, raw })
    }

    /// A 2D image that starts as a copy of `pixels`, whose rows are packed.
    pub fn image<T: Pod>(&self, format: ImageFormat, size: [usize; 2], pixels: &[T]) -> Result<Memory> {
        let [width, height] = size;
        let format = cl_image_format { image_channel_order: format.0, image_channel_data_type: format.1 };
        // A driver refuses a pitch too short for a row, so it cannot read past the slice.
        let pitch = size_of_val(pixels).checked_div(height).filter(|&pitch| pitch > 0);
        let pitch = pitch.ok_or(Error::Call { call: "clCreateImage2D", status: CL_INVALID_IMAGE_SIZE })?;
        let (flags, source) = (CL_MEM_COPY_HOST_PTR, pixels.as_ptr().cast_mut().cast());
        // SAFETY: the driver only reads `pitch * height` bytes, and only during the call.
        let raw = unsafe {
            create!(self.driver, clCreateImage2D(self.raw, flags, &format, width, height, pitch, source))
        }?;
        Ok(Memory { driver: self.driver, raw })
    }
}

impl Memory {
    pub fn info(&self, name: cl_mem_info) -> Result<Info> {
        // SAFETY: the object is live.
        unsafe { query!(self.driver, clGetMemObjectInfo(self.raw, name)) }
    }

    pub fn image_info(&self, name: cl_image_info) -> Result<Info> {
        // SAFETY: the object is live.
        unsafe { query!(self.driver, clGetImageInfo(self.raw, name)) }
    }

    /// The size in bytes.
    pub fn size(&self) -> Result<usize> {
        Ok(self.info(CL_MEM_SIZE)?.value())
    }
}
