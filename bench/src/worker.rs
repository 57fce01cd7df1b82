//! Each driver runs in a process of its own, which takes benchmark names and answers with figures.
//!
//! A crash or a hang fails one benchmark, and the next gets a new process.

use std::env;
use std::io::{BufRead, BufReader, Write, stdin};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context as _, Result, anyhow, bail};
use ferrocl_client::{Context, Driver};
use tempfile::TempDir;

use crate::benchmark::{self, Benchmark, Figure, Method};
use crate::{overheads, programs};

const SECONDS_ALLOWED: u32 = 120;
/// Starts each answer, as drivers print things too.
const MARK: &str = "figure: ";

pub struct Worker {
    library: PathBuf,
    shared: Option<Process>,
}

struct Process {
    child: Child,
    answers: BufReader<ChildStdout>,
    _cache: TempDir,
}

impl Worker {
    pub fn new(library: &Path) -> Self {
        Self { library: library.into(), shared: None }
    }

    pub fn measure(&mut self, benchmark: &Benchmark) -> Result<Figure> {
        match benchmark.method {
            Method::Kernel { .. } => {
                let mut process = self.shared.take().map_or_else(|| Process::start(&self.library), Ok)?;
                let figure = process.ask(benchmark.name)?;
                self.shared = Some(process);
                Ok(figure)
            }
            Method::Fresh(_) => Process::start(&self.library)?.ask(benchmark.name),
            Method::Program => programs::measure(benchmark.name, &self.library),
        }
    }
}

impl Process {
    fn start(library: &Path) -> Result<Self> {
        let cache = TempDir::new()?;
        let mut command = Command::new(env::current_exe()?);
        command.args(env::args_os().skip(1)).arg("--serve").arg(library).env("XDG_CACHE_HOME", cache.path());
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let answers = BufReader::new(child.stdout.take().context("no pipe")?);
        Ok(Self { child, answers, _cache: cache })
    }

    fn ask(&mut self, name: &str) -> Result<Figure> {
        writeln!(self.child.stdin.as_mut().context("no pipe")?, "{name}")?;
        for line in (&mut self.answers).lines() {
            if let Some((_, answer)) = line?.split_once(MARK) {
                return serde_json::from_str::<Result<Figure, String>>(answer)?
                    .map_err(|error| anyhow!(error));
            }
        }
        bail!("the process ended ({})", self.child.wait()?)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        let _ = self.child.wait();
    }
}

/// The worker's side.
pub fn serve(library: &Path) -> Result<()> {
    let all = benchmark::all();
    let mut context = None;
    for name in stdin().lines() {
        let name = name?;
        let benchmark = all.iter().find(|benchmark| benchmark.name == name).context("no such benchmark")?;
        // SAFETY: alarm has no preconditions. Its signal ends a process that hangs.
        unsafe { libc::alarm(SECONDS_ALLOWED) };
        let outcome = measure(benchmark, library, &mut context).map_err(|error| format!("{error:#}"));
        // SAFETY: as above.
        unsafe { libc::alarm(0) };
        println!("{MARK}{}", serde_json::to_string(&outcome)?);
    }
    Ok(())
}

fn measure(benchmark: &Benchmark, library: &Path, context: &mut Option<Context>) -> Result<Figure> {
    match benchmark.method {
        Method::Kernel { source, case } => {
            let context = match context {
                Some(context) => context,
                None => {
                    let context = context.insert(Context::new(Driver::open(library)?)?);
                    // What a process pays once is a benchmark of its own.
                    overheads::small_kernel().first_result(context, overheads::SMALL_KERNEL, "small")?;
                    context
                }
            };
            case().measure(context, source, benchmark.name)
        }
        Method::Fresh(measure) => Ok(Figure { value: measure(library)?, first: None }),
        Method::Program => bail!("a program does not run in a worker"),
    }
}
