//! A linked program, and the back half of the compiler, which turns one of its kernels into machine code.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use ferrocl_debug::gdb;
use ferrocl_debug::profile::{self, Activity, KernelName};
use ferrocl_ir::{Module, Space};
use ferrocl_optimizer::{Lowered, Options, Profile, Specialization};
use rustc_hash::FxHashMap;

use super::variant::{Compiled, Variant};
use super::variants::Variants;
use super::{Checked, seal};
use crate::device::BASE_ALIGN;
use crate::memory::Allocation;
use crate::threads::workspace::run_compiler;
use crate::{Context, Error, Result, driver_id, error};

pub struct Executable {
    pub(crate) module: Module,
    /// The hash of all that the module was made from.
    pub(super) identity: u128,
    /// The program's `global` and `constant` variables.
    pub(crate) data: Allocation,
    /// All of it was compiled with `-cl-denorms-are-zero`.
    pub(crate) flushes_denormals: bool,
    /// If gdb is to step through the program, the code that runs in place of all variants.
    pub(crate) debug: Option<gdb::Program>,
    /// One for each of the module's kernels.
    pub(super) kernels: Vec<(OnceLock<Profile>, Mutex<Variants>)>,
    pub(super) checked: Mutex<FxHashMap<usize, Arc<Checked>>>,
}

/// What `clExplainKernelFERROCL` can show.
#[derive(Clone, Copy)]
pub enum Explanation {
    ScalarIr,
    WideIr,
    Assembly,
    Vectorisation,
}

fn options(context: &Context) -> Options {
    Options { scalar: context.settings.scalar }
}

fn back_end_failure(cause: ferrocl_codegen::Error) -> Error {
    error!(CL_OUT_OF_RESOURCES, "{cause}")
}

impl Executable {
    pub(super) fn new(module: Module, identity: u128) -> Result<Executable> {
        let layout = module.data_layout();
        let mut data = Allocation::aligned(layout.size as usize, BASE_ALIGN.max(layout.align as usize))?;
        module.initialise_data(data.bytes_mut());
        let kernels = module.kernels.iter().map(|_| Default::default()).collect();
        Ok(Executable {
            module,
            identity,
            data,
            flushes_denormals: false,
            debug: None,
            kernels,
            checked: Mutex::default(),
        })
    }

    pub fn kernel_names(&self) -> Vec<&str> {
        self.module.kernels.iter().map(|kernel| kernel.name.as_str()).collect()
    }

    /// The bytes of the program's variables in the `global` space.
    pub fn global_variable_bytes(&self) -> usize {
        let globals = self.module.globals.values().filter(|global| global.space == Space::Global);
        globals.map(|global| global.size as usize).sum()
    }

    /// Surveys a kernel, unless that has been done.
    pub(crate) fn prepare(&self, kernel: usize) -> Result<()> {
        if self.kernels[kernel].0.get().is_none() {
            let profile = run_compiler(|| Ok(Profile::new(&self.module, &self.module.kernels[kernel])))?;
            self.kernels[kernel].0.get_or_init(|| profile);
        }
        Ok(())
    }

    pub(crate) fn profile(&self, kernel: usize) -> &Profile {
        self.kernels[kernel].0.get().expect("a kernel is prepared when its first object is made")
    }

    pub(crate) fn kernel_name(&self, kernel: usize) -> KernelName {
        KernelName { name: self.module.kernels[kernel].name.clone(), program: self.identity as u64 }
    }

    fn cache_key(&self, context: &Context, kernel: usize, specialization: &Specialization) -> u128 {
        seal::hash(&(driver_id(), self.identity, kernel, specialization, context.target, options(context)))
    }

    /// A variant from the cache on disk.
    pub(super) fn load(
        &self,
        context: &Context,
        kernel: usize,
        specialization: &Specialization,
    ) -> Option<Variant> {
        let load = || {
            Variant::new(
                context,
                &context.cache.as_ref()?.load(self.cache_key(context, kernel, specialization))?,
            )
            .ok()
        };
        profile::time(load, |variant| {
            variant.as_ref().map(|_| Activity::Compile { kernel: self.kernel_name(kernel), is_cached: true })
        })
    }

    pub(super) fn compile(
        &self,
        context: &Context,
        kernel: usize,
        specialization: &Specialization,
    ) -> Result<Variant> {
        let start = Instant::now();
        let compile = || {
            let Lowered { unit, plan, .. } = self.lower(context, kernel, specialization)?;
            let code = ferrocl_codegen::compile(&unit, context.target).map_err(back_end_failure)?;
            Ok(Compiled { code, plan, compile_time: start.elapsed() })
        };
        let compiled = profile::time(
            || run_compiler(compile),
            |_| Some(Activity::Compile { kernel: self.kernel_name(kernel), is_cached: false }),
        )?;
        let variant = Variant::new(context, &compiled)?;
        if let Some(cache) = &context.cache {
            cache.store(self.cache_key(context, kernel, specialization), compiled);
        }
        Ok(variant)
    }

    fn lower(&self, context: &Context, kernel: usize, specialization: &Specialization) -> Result<Lowered> {
        let (profile, kernel) = (self.profile(kernel), &self.module.kernels[kernel]);
        ferrocl_optimizer::lower(
            &self.module,
            kernel,
            profile,
            specialization,
            context.target,
            options(context),
        )
        .map_err(|_| {
            error!(
                CL_OUT_OF_RESOURCES,
                "a work-group of `{}` needs about 2 GiB of private memory or more", kernel.name
            )
        })
    }

    pub(crate) fn explain(
        &self,
        context: &Context,
        kernel: usize,
        specialization: &Specialization,
        what: Explanation,
    ) -> Result<String> {
        let checked = ferrocl_checker::session::is_on().then(|| self.checked(context, kernel)).transpose()?;
        let (code, kernel) = checked.as_ref().map_or((self, kernel), |checked| (&checked.executable, 0));
        let lower = || code.lower(context, kernel, specialization);
        run_compiler(|| match what {
            Explanation::ScalarIr => Ok(code.module.to_string()),
            Explanation::WideIr => Ok(lower()?.unit.to_string()),
            Explanation::Assembly => {
                ferrocl_codegen::assembly(&lower()?.unit, context.target).map_err(back_end_failure)
            }
            Explanation::Vectorisation => Ok(lower()?.report),
        })
    }
}
