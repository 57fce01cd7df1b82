//! `ferrocl build`.

use std::io::{Write, stdout};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context as _, Result, bail, ensure};
use ferrocl_client::{Context, Error, Explanation, Program, sys};

use crate::library::{Backend, Unpacked, uncached_context};
use crate::tell;

/// Compile files of kernels, and show their diagnostics or what they become
#[derive(clap::Args)]
#[command(after_help = "Examples:
  ferrocl build blur.cl -- -D RADIUS=2 -cl-std=CL3.0
  ferrocl build blur.cl --show assembly --kernel rows --local-size 16,4")]
pub struct Build {
    /// OpenCL C sources, each a program of its own. A file's folder is searched for headers
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// What to print for each kernel
    #[arg(long, value_delimiter = ',')]
    show: Vec<Show>,
    /// Compile this kernel only
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// The work-group size to compile for
    #[arg(long, value_name = "X,Y,Z", value_delimiter = ',')]
    local_size: Vec<NonZero<usize>>,
    /// The code generator [default: avx2 if the CPU has it, else cranelift]
    #[arg(long)]
    backend: Option<Backend>,
    /// Options for clBuildProgram
    #[arg(last = true, value_name = "BUILD_OPTIONS")]
    options: Vec<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Show {
    /// How the kernel is vectorised
    Report,
    /// The IR of one work-item
    Ir,
    /// The IR after vectorising
    WideIr,
    /// The machine code
    Assembly,
}

impl From<Show> for Explanation {
    fn from(show: Show) -> Self {
        match show {
            Show::Report => Self::Vectorisation,
            Show::Ir => Self::ScalarIr,
            Show::WideIr => Self::WideIr,
            Show::Assembly => Self::Assembly,
        }
    }
}

impl Build {
    pub fn execute(self) -> Result<ExitCode> {
        let context = uncached_context(Unpacked::new()?.driver, self.backend)?;
        let mut all_built = true;
        for file in &self.files {
            all_built &= self.build(&context, file)?;
        }
        Ok(if all_built { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    fn build(&self, context: &Context, file: &Path) -> Result<bool> {
        let local = self.local_size(context)?;
        let program = context.program(source(file)?)?;
        let outcome = program.build(&self.options(file)?);
        tell(program.log()?);
        match outcome {
            Ok(()) => {}
            Err(Error::Build { .. }) => return Ok(false),
            Err(error) if error.status() == Some(sys::CL_INVALID_BUILD_OPTIONS) => {
                bail!("invalid build options")
            }
            Err(error) => return Err(error.into()),
        }
        let names = self.kernels(&program)?;
        if names.is_empty() {
            writeln!(stdout(), "{} has no kernel", file.display())?;
        }
        for name in names {
            let kernel = program.kernel(&name)?;
            let explain =
                |what| kernel.explain(what, local).with_context(|| format!("cannot compile `{name}`"));
            if self.show.is_empty() {
                // The driver makes machine code at the first launch: make sure that it can.
                explain(Explanation::Assembly)?;
                writeln!(stdout(), "{name}: ok")?;
            }
            for &show in &self.show {
                writeln!(stdout(), "== {name} ==\n{}", explain(show.into())?.trim_end())?;
            }
        }
        Ok(true)
    }

    fn options(&self, file: &Path) -> Result<String> {
        let folder = file.parent().filter(|folder| !folder.as_os_str().is_empty());
        let folder = folder.unwrap_or(Path::new(".")).to_string_lossy();
        Ok(shlex::try_join(["-I", &folder].into_iter().chain(self.options.iter().map(String::as_str)))?)
    }

    fn local_size(&self, context: &Context) -> Result<Option<[usize; 3]>> {
        ensure!(self.local_size.len() <= 3, "a work-group has at most three dimensions");
        let size: [usize; 3] =
            std::array::from_fn(|axis| self.local_size.get(axis).map_or(1, |size| size.get()));
        let most: usize = context.driver().device_info(sys::CL_DEVICE_MAX_WORK_GROUP_SIZE)?.value();
        let items = size.into_iter().fold(1, usize::saturating_mul);
        ensure!(items <= most, "a work-group has at most {most} work-items");
        Ok((!self.local_size.is_empty()).then_some(size))
    }

    fn kernels(&self, program: &Program) -> Result<Vec<String>> {
        let all = program.kernel_names()?;
        let Some(name) = &self.kernel else { return Ok(all) };
        ensure!(all.contains(name), "no kernel is named `{name}`; the file has: {}", all.join(", "));
        Ok(vec![name.clone()])
    }
}

/// The file's text, under a `#line` that puts its name into diagnostics.
fn source(file: &Path) -> Result<String> {
    let text = fs_err::read(file)?;
    let name = file.to_string_lossy().replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n");
    Ok(format!("#line 1 \"{name}\"\n{}", ferrocl_frontend::decode(&text)))
}
