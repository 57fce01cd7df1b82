//! Kernel objects.

mod accumulators;
mod arguments;
mod checked;
mod host;
mod launch;
mod range;

use std::sync::{Arc, Mutex};

pub use arguments::Argument;
use arguments::Arguments;
pub use ferrocl_ir::{ArgKind, ImageAccess, KernelArg, Space};
pub use host::PRINTF_BUFFER_BYTES;
pub use range::{NdRange, RangeRequest};

use crate::program::Executable;
use crate::{Context, Program, Ref, Result, error, lock};

pub struct Kernel {
    pub program: Ref<Program>,
    executable: Arc<Executable>,
    /// Its place among the module's kernels.
    index: usize,
    arguments: Mutex<Arguments>,
}

impl Kernel {
    pub fn new(program: Ref<Program>, name: &str) -> Result<Ref<Kernel>> {
        let executable = program.attach()?;
        let found = executable.module.kernels.iter().position(|kernel| kernel.name == name);
        let found =
            found.ok_or_else(|| error!(CL_INVALID_KERNEL_NAME, "the program has no kernel named `{name}`"));
        let index = found
            .and_then(|index| executable.prepare(index).map(|()| index))
            .inspect_err(|_| program.detach())?;
        let arguments = Mutex::new(Arguments::new(&executable.module.kernels[index]));
        Ok(Ref::new(Kernel { program, executable, index, arguments }))
    }

    /// A new object for the same function, with the same arguments.
    pub fn duplicate(&self) -> Result<Ref<Kernel>> {
        let copy = Kernel::new(self.program.clone(), &self.signature().name)?;
        *lock(&copy.arguments) = lock(&self.arguments).clone();
        Ok(copy)
    }

    pub fn context(&self) -> &Ref<Context> {
        &self.program.context
    }

    /// The kernel's name, parameters and attributes.
    pub fn signature(&self) -> &ferrocl_ir::Kernel {
        &self.executable.module.kernels[self.index]
    }

    pub fn parameter(&self, index: usize) -> Result<&KernelArg> {
        let ferrocl_ir::Kernel { name, args, .. } = self.signature();
        args.get(index).ok_or_else(|| {
            error!(CL_INVALID_ARG_INDEX, "`{name}` has {} arguments, so none at {index}", args.len())
        })
    }

    pub fn set_argument(&self, index: usize, argument: Argument) -> Result<()> {
        let parameter = self.parameter(index)?;
        lock(&self.arguments).set(self.context(), index, parameter, argument).map_err(|mut error| {
            error.reason =
                format!("argument `{}` of `{}`: {}", parameter.name, self.signature().name, error.reason);
            error
        })
    }

    /// Notes that the kernel may follow pointers to memory that is not among its arguments.
    pub fn allow_other_memory(&self) {
        lock(&self.arguments).follows_pointers = true;
    }

    /// The local memory that a work-group needs, with the arguments that are set.
    pub fn local_bytes(&self) -> u64 {
        self.local_bytes_with(&lock(&self.arguments))
    }

    fn local_bytes_with(&self, arguments: &Arguments) -> u64 {
        self.executable.profile(self.index).local_bytes.saturating_add(arguments.local_bytes())
    }

    pub fn private_bytes(&self) -> u64 {
        self.executable.profile(self.index).private_bytes
    }

    pub fn required_group_size(&self) -> Option<[usize; 3]> {
        self.signature().required_group_size.map(|size| size.map(|side| side as usize))
    }
}

impl Drop for Kernel {
    fn drop(&mut self) {
        self.program.detach();
    }
}
