//! Opens a driver library the way an ICD loader does, and finds its first device.

use std::ffi::{CStr, OsStr, c_char, c_void};
use std::ptr::null_mut;

use libloading::Library;
use opencl_sys::cl_icd::_cl_icd_dispatch as Dispatch;
use opencl_sys::*;

use crate::{Error, Info, Result, check, query, try_call};

type GetExtension = unsafe extern "C" fn(*const c_char) -> *mut c_void;
type GetPlatforms = unsafe extern "C" fn(cl_uint, *mut cl_platform_id, *mut cl_uint) -> cl_int;

/// A loaded driver's first platform and that platform's first device.
#[derive(Debug, Clone, Copy)]
pub struct Driver {
    get_extension: GetExtension,
    platform: cl_platform_id,
    device: cl_device_id,
}

// SAFETY: platforms and root devices never change, and live as long as the process.
unsafe impl Send for Driver {}
// SAFETY: as above.
unsafe impl Sync for Driver {}

impl Driver {
    /// Loads a driver library. It stays loaded, as drivers keep threads of their own.
    pub fn open(library: impl AsRef<OsStr>) -> Result<Self> {
        // SAFETY: the caller names an OpenCL driver, whose entry points have the spec's signatures.
        unsafe {
            let library = Box::leak(Box::new(Library::new(library)?));
            let get_extension = *library.get::<GetExtension>(b"clGetExtensionFunctionAddress")?;
            let mut driver = Self { get_extension, platform: null_mut(), device: null_mut() };
            let get_platforms: GetPlatforms = driver.extension(c"clIcdGetPlatformIDsKHR")?;
            check("clIcdGetPlatformIDsKHR", get_platforms(1, &mut driver.platform, null_mut()))?;
            if driver.platform.is_null() {
                return Err(Error::Missing("a platform"));
            }
            let mut device = null_mut();
            try_call!(
                driver,
                clGetDeviceIDs(driver.platform, CL_DEVICE_TYPE_ALL, 1, &mut device, null_mut())
            )?;
            Ok(Self { device, ..driver })
        }
    }

    /// The table of entry points. [`call!`](crate::call) is the short way to use it.
    pub fn dispatch(&self) -> &'static Dispatch {
        // SAFETY: cl_khr_icd makes every handle start with a pointer to this table.
        unsafe { &**self.platform.cast::<*const Dispatch>() }
    }

    /// Looks up an extension function.
    ///
    /// # Safety
    /// `F` must be the function's pointer type.
    pub unsafe fn extension<F: Copy>(&self, name: &'static CStr) -> Result<F> {
        // SAFETY: the name is a C string.
        let address = unsafe { (self.get_extension)(name.as_ptr()) };
        if address.is_null() {
            return Err(Error::Missing(name.to_str().unwrap_or("an extension function")));
        }
        // SAFETY: the caller vouches for the type.
        Ok(unsafe { std::mem::transmute_copy(&address) })
    }

    pub fn platform(&self) -> cl_platform_id {
        self.platform
    }

    pub fn device(&self) -> cl_device_id {
        self.device
    }

    pub fn platform_info(&self, name: cl_platform_info) -> Result<Info> {
        // SAFETY: the platform is live.
        unsafe { query!(self, clGetPlatformInfo(self.platform, name)) }
    }

    pub fn device_info(&self, name: cl_device_info) -> Result<Info> {
        // SAFETY: the device is live.
        unsafe { query!(self, clGetDeviceInfo(self.device, name)) }
    }
}
