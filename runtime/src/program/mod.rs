//! Programs. Building one runs only the front end: machine code is made when a kernel is launched.

mod binary;
mod cache;
mod checked;
mod compiler;
mod executable;
mod seal;
mod trial;
mod variant;
mod variants;

use std::sync::{Arc, Mutex};

pub use binary::Binary;
use binary::BinaryKind;
pub(crate) use cache::Cache;
pub(crate) use checked::Checked;
use compiler::{Compiler, Product};
pub use executable::{Executable, Explanation};
use ferrocl_debug::profile::{self, Activity};
use ferrocl_frontend::{Options, Step};
use opencl_sys::*;
pub(crate) use trial::Trial;
pub(crate) use variant::Variant;

use crate::{Context, Device, Error, Ref, Result, error, lock, refuse, require};

pub struct Program {
    pub context: Ref<Context>,
    pub devices: Vec<Ref<Device>>,
    pub source: Option<Vec<u8>>,
    /// It was made by `clLinkProgram`, and so cannot be built again.
    is_linked: bool,
    state: Mutex<State>,
}

/// The outcome of the last build, compile or link. All devices are the same CPU, so they share it.
#[derive(Clone)]
pub struct Build {
    pub status: cl_build_status,
    pub options: String,
    pub log: String,
    pub binary: Option<Arc<Binary>>,
}

struct State {
    build: Build,
    /// The devices that a build has been asked for.
    built_for: Vec<Ref<Device>>,
    product: Product,
    /// The kernel objects that are attached.
    kernels: usize,
}

impl Build {
    fn none(binary: Option<Arc<Binary>>) -> Build {
        Build { status: CL_BUILD_NONE, options: String::new(), log: String::new(), binary }
    }
}

impl Program {
    fn new(
        context: Ref<Context>,
        devices: &[Ref<Device>],
        source: Option<Vec<u8>>,
        binary: Option<Binary>,
    ) -> Ref<Program> {
        let devices = if devices.is_empty() { &context.devices } else { devices }.to_vec();
        let is_linked = source.is_none() && binary.is_none();
        let build = Build::none(binary.map(Arc::new));
        let state =
            Mutex::new(State { build, built_for: Vec::new(), product: Product::default(), kernels: 0 });
        Ref::new(Program { context, devices, source, is_linked, state })
    }

    pub fn from_source(context: Ref<Context>, source: Vec<u8>) -> Ref<Program> {
        Program::new(context, &[], Some(source), None)
    }

    pub fn from_binary(context: Ref<Context>, devices: &[Ref<Device>], binary: Binary) -> Ref<Program> {
        Program::new(context, devices, None, Some(binary))
    }

    /// `clBuildProgram`. No devices stands for all of the program's.
    pub fn build(&self, devices: &[Ref<Device>], text: &str) -> Result<()> {
        require!(!self.is_linked, CL_INVALID_OPERATION, "a program from clLinkProgram cannot be built again");
        let options =
            Options::parse(text, Step::Compile).map_err(|cause| error!(CL_INVALID_BUILD_OPTIONS, "{cause}"));
        let binary = lock(&self.state).build.binary.clone();
        self.step(devices, text, error!(CL_BUILD_PROGRAM_FAILURE, ""), options, |compiler, options| {
            let objects = match &self.source {
                Some(source) => vec![compiler.compile(source, &[], options)?],
                None => compiler.restore(binary.as_deref()?)?,
            };
            compiler.package(objects, BinaryKind::Executable)
        })
    }

    /// `clCompileProgram`. Each header is a name and a program with its text.
    pub fn compile(
        &self,
        devices: &[Ref<Device>],
        text: &str,
        headers: &[(String, Ref<Program>)],
    ) -> Result<()> {
        let source = self.source_to_compile()?;
        let headers = headers.iter().map(|(name, header)| Ok((name.as_str(), header.source_to_compile()?)));
        let headers = headers.collect::<Result<Vec<_>>>()?;
        let options = Options::parse(text, Step::Compile)
            .map_err(|cause| error!(CL_INVALID_COMPILER_OPTIONS, "{cause}"));
        self.step(devices, text, error!(CL_COMPILE_PROGRAM_FAILURE, ""), options, |compiler, options| {
            let object = compiler.compile(source, &headers, options)?;
            compiler.package(vec![object], BinaryKind::Object)
        })
    }

    fn source_to_compile(&self) -> Result<&[u8]> {
        self.source.as_deref().ok_or_else(|| error!(CL_INVALID_OPERATION, "the program has no source"))
    }

    /// `clLinkProgram`. A link that fails still gives its program, which has the log.
    pub fn link(
        context: Ref<Context>,
        devices: &[Ref<Device>],
        text: &str,
        inputs: &[Ref<Program>],
    ) -> Result<(Ref<Program>, Result<()>)> {
        devices.iter().try_for_each(|device| context.check_device(device))?;
        let options =
            Options::parse(text, Step::Link).map_err(|cause| error!(CL_INVALID_LINKER_OPTIONS, "{cause}"))?;
        let inputs = inputs.iter().map(|input| input.linkable()).collect::<Result<Vec<_>>>()?;
        let program = Program::new(context, devices, None, None);
        let outcome =
            program.step(&[], text, error!(CL_LINK_PROGRAM_FAILURE, ""), Ok(options), |compiler, options| {
                let mut objects = Vec::new();
                for (binary, checked) in inputs {
                    objects.extend(if checked.objects.is_empty() {
                        compiler.restore(&binary)?
                    } else {
                        checked.objects.clone()
                    });
                }
                compiler.package(
                    objects,
                    if options.create_library { BinaryKind::Library } else { BinaryKind::Executable },
                )
            });
        Ok((program, outcome))
    }

    fn linkable(&self) -> Result<(Arc<Binary>, Product)> {
        let state = lock(&self.state);
        match &state.build.binary {
            Some(binary) if binary.kind != BinaryKind::Executable => {
                Ok((binary.clone(), state.product.clone()))
            }
            _ => refuse!(CL_INVALID_OPERATION, "an input is neither a compiled object nor a library"),
        }
    }

    /// Runs the compiler, and records what came of it. `failure` has the code for a source that is refused.
    fn step(
        &self,
        devices: &[Ref<Device>],
        text: &str,
        failure: Error,
        options: Result<Options>,
        work: impl FnOnce(&mut Compiler, &Options) -> Option<(Binary, Product)>,
    ) -> Result<()> {
        self.begin(devices, text)?;
        let (made, log) = match &options {
            Ok(options) => profile::time(
                || Compiler::run(&self.context.settings, options, |compiler| work(compiler, options)),
                |(made, _)| {
                    let executable = made.as_ref().and_then(|(_, product)| product.executable.as_ref());
                    Some(Activity::Build { program: executable.map(|executable| executable.identity as u64) })
                },
            ),
            Err(error) => (None, format!("error: {}\n", error.reason)),
        };
        let mut state = lock(&self.state);
        state.build.log = log;
        let Some((binary, product)) = made else {
            state.build.status = CL_BUILD_ERROR;
            state.build.binary.take_if(|_| self.source.is_some());
            options?;
            return Err(Error {
                reason: format!("the log says:\n{}", state.build.log.trim_end()),
                ..failure
            });
        };
        (state.build.status, state.build.binary, state.product) =
            (CL_BUILD_SUCCESS, Some(Arc::new(binary)), product);
        Ok(())
    }

    fn begin(&self, devices: &[Ref<Device>], options: &str) -> Result<()> {
        devices.iter().try_for_each(|device| self.check_device(device))?;
        let mut state = lock(&self.state);
        require!(state.kernels == 0, CL_INVALID_OPERATION, "the program still has kernel objects");
        require!(
            state.build.status != CL_BUILD_IN_PROGRESS,
            CL_INVALID_OPERATION,
            "the program is being built"
        );
        for device in if devices.is_empty() { &self.devices } else { devices } {
            if !state.built_for.contains(device) {
                state.built_for.push(device.clone());
            }
        }
        (state.build.status, state.build.options) = (CL_BUILD_IN_PROGRESS, options.to_owned());
        state.product = Product::default();
        Ok(())
    }

    pub fn check_device(&self, device: &Ref<Device>) -> Result<()> {
        require!(
            device.is_within(&self.devices),
            CL_INVALID_DEVICE,
            "the device is not one of the program's"
        );
        Ok(())
    }

    pub fn build_for(&self, device: &Ref<Device>) -> Result<Build> {
        self.check_device(device)?;
        let state = lock(&self.state);
        let loaded = || state.build.binary.clone().filter(|_| self.source.is_none());
        Ok(if device.is_within(&state.built_for) { state.build.clone() } else { Build::none(loaded()) })
    }

    /// Whether it was built with `-cl-kernel-arg-info`, without which a portable program cannot ask.
    pub fn describes_arguments(&self) -> bool {
        let build = &lock(&self.state).build;
        let units = build.binary.iter().flat_map(|binary| &binary.units);
        let mut texts = units.map(|unit| &unit.options).chain([&build.options]);
        texts.any(|text| Options::parse(text, Step::Compile).is_ok_and(|options| options.kernel_arg_info))
    }

    pub(crate) fn is_built_for(&self, device: &Ref<Device>) -> bool {
        device.is_within(&lock(&self.state).built_for)
    }

    pub fn executable(&self) -> Result<Arc<Executable>> {
        lock(&self.state).executable()
    }

    /// Counts one more kernel object. The program is not built again until each has called `detach`.
    pub(crate) fn attach(&self) -> Result<Arc<Executable>> {
        let mut state = lock(&self.state);
        state.executable().inspect(|_| state.kernels += 1)
    }

    pub(crate) fn detach(&self) {
        lock(&self.state).kernels -= 1;
    }
}

impl State {
    fn executable(&self) -> Result<Arc<Executable>> {
        self.product
            .executable
            .clone()
            .ok_or_else(|| error!(CL_INVALID_PROGRAM_EXECUTABLE, "the program is not built"))
    }
}
