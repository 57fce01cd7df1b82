//! Programs and their kernels.

use std::ffi::{CString, c_void};
use std::ptr::{null, null_mut};

use opencl_sys::*;

use crate::handle::handle;
use crate::{Context, Error, Info, Memory, Pod, Result, create, query, try_call};

handle!(
    /// A program for the context's one device.
    Program,
    clReleaseProgram
);
handle!(
    /// A kernel and the arguments set on it.
    Kernel,
    clReleaseKernel
);

/// What Ferrocl can tell about a kernel.
#[derive(Debug, Clone, Copy)]
pub enum Explanation {
    ScalarIr = 0,
    WideIr = 1,
    Assembly = 2,
    Vectorisation = 3,
}

type ExplainKernel =
    unsafe extern "C" fn(cl_kernel, cl_uint, *const usize, usize, *mut c_void, *mut usize) -> cl_int;

impl Context {
    /// Builds a program from source. [`Error::Build`] carries the log of one that fails.
    pub fn build(&self, source: impl AsRef<[u8]>, options: &str) -> Result<Program> {
        let program = self.program(source)?;
        program.build(options)?;
        Ok(program)
    }

    /// A program that has not been built yet.
    pub fn program(&self, source: impl AsRef<[u8]>) -> Result<Program> {
        let driver = self.driver();
        // A length of zero would mean "up to the NUL".
        let source = source.as_ref();
        let mut text = if source.is_empty() { c"".as_ptr() } else { source.as_ptr().cast() };
        // SAFETY: one string of the given length.
        let raw =
            unsafe { create!(driver, clCreateProgramWithSource(self.raw(), 1, &mut text, &source.len())) }?;
        Ok(Program { driver, raw })
    }

    /// A program from [`Program::binary`], not built yet.
    pub fn program_from_binary(&self, binary: &[u8]) -> Result<Program> {
        let (driver, size, mut bytes) = (self.driver(), binary.len(), binary.as_ptr());
        // SAFETY: one binary of the given size, for one device.
        let raw = unsafe {
            create!(
                driver,
                clCreateProgramWithBinary(self.raw(), 1, &driver.device(), &size, &mut bytes, null_mut())
            )
        }?;
        Ok(Program { driver, raw })
    }
}

impl Program {
    pub fn build(&self, options: &str) -> Result<()> {
        let options = CString::new(options)?;
        // SAFETY: the program is live and the options are a C string.
        match unsafe {
            try_call!(self.driver, clBuildProgram(self.raw, 0, null(), options.as_ptr(), None, null_mut()))
        } {
            Err(Error::Call { status: CL_BUILD_PROGRAM_FAILURE, .. }) => {
                Err(Error::Build { log: self.log()? })
            }
            other => other,
        }
    }

    /// The build log.
    pub fn log(&self) -> Result<String> {
        let device = self.driver.device();
        // SAFETY: the program is live.
        Ok(unsafe { query!(self.driver, clGetProgramBuildInfo(self.raw, device, CL_PROGRAM_BUILD_LOG)) }?
            .text())
    }

    pub fn binary(&self) -> Result<Vec<u8>> {
        // SAFETY: the one pointer passed has room for the size that the driver gave.
        unsafe {
            let size = query!(self.driver, clGetProgramInfo(self.raw, CL_PROGRAM_BINARY_SIZES))?.value();
            let mut binary = vec![0u8; size];
            let mut pointers = [binary.as_mut_ptr()];
            let (size, value) = (size_of_val(&pointers), pointers.as_mut_ptr().cast());
            try_call!(self.driver, clGetProgramInfo(self.raw, CL_PROGRAM_BINARIES, size, value, null_mut()))?;
            Ok(binary)
        }
    }

    pub fn kernel_names(&self) -> Result<Vec<String>> {
        // SAFETY: the program is live.
        let names = unsafe { query!(self.driver, clGetProgramInfo(self.raw, CL_PROGRAM_KERNEL_NAMES)) }?;
        Ok(names.text().split_terminator(';').map(str::to_owned).collect())
    }

    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let name = CString::new(name)?;
        // SAFETY: the program is live and the name is a C string.
        let raw = unsafe { create!(self.driver, clCreateKernel(self.raw, name.as_ptr())) }?;
        Ok(Kernel { driver: self.driver, raw })
    }
}

impl Kernel {
    /// Sets a scalar, vector or struct argument from its bytes.
    pub fn set_bytes(&mut self, index: usize, bytes: &[u8]) -> Result<()> {
        self.set(index, bytes.len(), Some(bytes))
    }

    pub fn set_value<T: Pod>(&mut self, index: usize, value: T) -> Result<()> {
        self.set_bytes(index, bytemuck::bytes_of(&value))
    }

    /// Sets a buffer or image argument. OpenCL does not retain it: keep it until the launch is queued.
    pub fn set_memory(&mut self, index: usize, memory: &Memory) -> Result<()> {
        self.set_value(index, memory.raw() as usize)
    }

    /// Gives a `local` pointer argument `size` bytes.
    pub fn set_local(&mut self, index: usize, size: usize) -> Result<()> {
        self.set(index, size, None)
    }

    fn set(&mut self, index: usize, size: usize, bytes: Option<&[u8]>) -> Result<()> {
        let value = bytes.map_or(null(), |bytes| bytes.as_ptr().cast());
        // SAFETY: `value` is null or holds `size` bytes.
        unsafe { try_call!(self.driver, clSetKernelArg(self.raw, index as cl_uint, size, value)) }
    }

    /// Asks Ferrocl how it compiles this kernel for a local size, or for one of its own choice.
    pub fn explain(&self, what: Explanation, local: Option<[usize; 3]>) -> Result<String> {
        let local = local.as_ref().map_or(null(), |local| local.as_ptr());
        // SAFETY: `ExplainKernel` is the extension's signature, and `local` is null or three sizes.
        let info = unsafe {
            let explain: ExplainKernel = self.driver.extension(c"clExplainKernelFERROCL")?;
            Info::read("clExplainKernelFERROCL", |size, value, size_ret| {
                explain(self.raw, what as cl_uint, local, size, value, size_ret)
            })
        };
        Ok(info?.text())
    }
}
