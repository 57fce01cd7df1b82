//! The table of entry points that the ICD loader calls through, and the functions that are found by name.

use std::ffi::c_void;
use std::ptr::null_mut;

use ferrocl_runtime::{Platform, Ref};
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::{CL_INVALID_OPERATION, cl_int};

use crate::api;
use crate::parameter::Out;

pub fn platform() -> &'static Ref<Platform> {
    Platform::get((&raw const TABLE).cast())
}

/// The address of an extension's function, or null.
pub fn extension_function(name: &[u8]) -> *mut c_void {
    match name {
        b"clIcdGetPlatformIDsKHR" => api::platform::clIcdGetPlatformIDsKHR as _,
        // The loaders ask for this one here, too.
        b"clGetPlatformInfo" => api::platform::clGetPlatformInfo as _,
        b"clCreateCommandQueueWithPropertiesKHR" => api::queue::clCreateCommandQueueWithProperties as _,
        b"clGetKernelSuggestedLocalWorkSizeKHR" => api::kernel::clGetKernelSuggestedLocalWorkSizeKHR as _,
        b"clExplainKernelFERROCL" => api::kernel::clExplainKernelFERROCL as _,
        _ => null_mut(),
    }
}

macro_rules! table {
    ($($module:ident: $($name:ident)*;)* ..refused: $($refused:ident)*) => {
        static TABLE: cl_icd_dispatch = cl_icd_dispatch {
            $($($name: Some(api::$module::$name),)*)*
            $($refused: Refusal::SLOT,)*
            clGetKernelSubGroupInfoKHR: Some(api::kernel::clGetKernelSubGroupInfo),
            clGetKernelSuggestedLocalWorkSize: Refusal::SLOT,
        };
    };
}

table! {
    absent: clCreateProgramWithBuiltInKernels clCreatePipe clGetPipeInfo clCreateProgramWithIL
        clSetDefaultDeviceCommandQueue clSetProgramReleaseCallback clSetProgramSpecializationConstant;
    buffer: clCreateBuffer clEnqueueReadBuffer clEnqueueWriteBuffer clEnqueueCopyBuffer clEnqueueMapBuffer
        clCreateSubBuffer clEnqueueReadBufferRect clEnqueueWriteBufferRect clEnqueueCopyBufferRect
        clEnqueueFillBuffer clCreateBufferWithProperties;
    context: clCreateContext clCreateContextFromType clGetContextInfo clSetContextDestructorCallback;
    device: clGetDeviceIDs clCreateSubDevices clGetDeviceAndHostTimer clGetHostTimer;
    device_info: clGetDeviceInfo;
    event: clWaitForEvents clGetEventInfo clGetEventProfilingInfo clSetEventCallback clCreateUserEvent
        clSetUserEventStatus;
    image: clCreateImage2D clCreateImage3D clGetSupportedImageFormats clGetImageInfo clEnqueueReadImage
        clEnqueueWriteImage clEnqueueCopyImage clEnqueueCopyImageToBuffer clEnqueueCopyBufferToImage
        clEnqueueMapImage clCreateImage clEnqueueFillImage clCreateImageWithProperties;
    kernel: clCreateKernel clCreateKernelsInProgram clSetKernelArg clGetKernelInfo
        clGetKernelWorkGroupInfo clEnqueueNDRangeKernel clEnqueueTask clEnqueueNativeKernel
        clGetKernelArgInfo clSetKernelArgSVMPointer clSetKernelExecInfo clCloneKernel
        clGetKernelSubGroupInfo;
    memory: clGetMemObjectInfo clEnqueueUnmapMemObject clSetMemObjectDestructorCallback
        clEnqueueMigrateMemObjects;
    platform: clGetPlatformIDs clGetPlatformInfo clUnloadCompiler clGetExtensionFunctionAddress
        clUnloadPlatformCompiler clGetExtensionFunctionAddressForPlatform;
    program: clCreateProgramWithSource clCreateProgramWithBinary clBuildProgram clGetProgramInfo
        clGetProgramBuildInfo clCompileProgram clLinkProgram;
    queue: clCreateCommandQueue clGetCommandQueueInfo clSetCommandQueueProperty clFlush clFinish
        clEnqueueMarker clEnqueueWaitForEvents clEnqueueBarrier clEnqueueMarkerWithWaitList
        clEnqueueBarrierWithWaitList clCreateCommandQueueWithProperties;
    references: clRetainContext clReleaseContext clRetainCommandQueue clReleaseCommandQueue
        clRetainMemObject clReleaseMemObject clRetainSampler clReleaseSampler clRetainProgram
        clReleaseProgram clRetainKernel clReleaseKernel clRetainEvent clReleaseEvent clRetainDevice
        clReleaseDevice;
    sampler: clCreateSampler clGetSamplerInfo clCreateSamplerWithProperties;
    svm: clSVMAlloc clSVMFree clEnqueueSVMFree clEnqueueSVMMemcpy clEnqueueSVMMemFill clEnqueueSVMMap
        clEnqueueSVMUnmap clEnqueueSVMMigrateMem;
    ..refused:
        clCreateFromGLBuffer clCreateFromGLTexture2D clCreateFromGLTexture3D clCreateFromGLRenderbuffer
        clGetGLObjectInfo clGetGLTextureInfo clEnqueueAcquireGLObjects clEnqueueReleaseGLObjects
        clGetGLContextInfoKHR clGetDeviceIDsFromD3D10KHR clCreateFromD3D10BufferKHR
        clCreateFromD3D10Texture2DKHR clCreateFromD3D10Texture3DKHR clEnqueueAcquireD3D10ObjectsKHR
        clEnqueueReleaseD3D10ObjectsKHR clCreateSubDevicesEXT clRetainDeviceEXT clReleaseDeviceEXT
        clCreateEventFromGLsyncKHR clCreateFromGLTexture clGetDeviceIDsFromD3D11KHR
        clCreateFromD3D11BufferKHR clCreateFromD3D11Texture2DKHR clCreateFromD3D11Texture3DKHR
        clCreateFromDX9MediaSurfaceKHR clEnqueueAcquireD3D11ObjectsKHR clEnqueueReleaseD3D11ObjectsKHR
        clGetDeviceIDsFromDX9MediaAdapterKHR clEnqueueAcquireDX9MediaSurfacesKHR
        clEnqueueReleaseDX9MediaSurfacesKHR clCreateFromEGLImageKHR clEnqueueAcquireEGLObjectsKHR
        clEnqueueReleaseEGLObjectsKHR clCreateEventFromEGLSyncKHR
}

/// What fills the slot of an extension that Ferrocl lacks. Loaders call a slot without checking for null.
trait Refusal {
    const SLOT: Self;
}

/// Implements [`Refusal`] for functions with these parameters, and with each shorter list.
macro_rules! refusals {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first, $($rest),*> Refusal for Option<unsafe extern "C" fn($first, $($rest),*) -> cl_int> {
            const SLOT: Self = {
                extern "C" fn refuse<$first, $($rest),*>(_: $first, $(_: $rest),*) -> cl_int {
                    CL_INVALID_OPERATION
                }
                Some(refuse)
            };
        }

        impl<$($rest),*> Refusal for Option<unsafe extern "C" fn($($rest,)* *mut cl_int) -> *mut c_void> {
            const SLOT: Self = {
                unsafe extern "C" fn refuse<$($rest),*>($(_: $rest,)* status: *mut cl_int) -> *mut c_void {
                    // SAFETY: the last parameter of such a function is `errcode_ret`.
                    unsafe { Out::new(status) }.set(CL_INVALID_OPERATION);
                    null_mut()
                }
                Some(refuse)
            };
        }

        refusals!($($rest)*);
    };
}

refusals!(A B C D E F G H I);
