//! Tests a driver with random kernels. Each is run by our own evaluator, then by the driver with every
//! setting, and the buffers must agree bit for bit. A kernel that fails is shrunk and saved.

mod evaluate;
mod generate;
mod print;
mod shrink;
mod tree;
mod trial;
mod types;
mod worker;

use std::mem::discriminant;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Parser;

use generate::Generated;
use tree::Program;
use trial::Trial;
use worker::{Outcome, Worker};

const SETTINGS: &str = "backend=cranelift width=1,backend=cranelift,backend=avx2,backend=avx2 hot=1,\
    backend=avx512,backend=avx512 hot=1";

/// Tests an OpenCL driver with random kernels
#[derive(Parser)]
struct Options {
    /// The first seed. Each seed gives one kernel
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many kernels to try
    #[arg(long, default_value_t = 1000)]
    count: u64,
    /// The context settings to compare; `plain` suits any driver
    #[arg(long, value_delimiter = ',', default_value = SETTINGS)]
    settings: Vec<String>,
    /// More build options
    #[arg(long, default_value = "", allow_hyphen_values = true)]
    options: String,
    /// The driver [default: the libferrocl.so of this build]
    #[arg(long, value_name = "LIBRARY")]
    driver: Option<PathBuf>,
    /// Where to save the kernels that fail
    #[arg(long, value_name = "FOLDER", default_value = "target/random")]
    failures: PathBuf,
    /// Stop after this many failures
    #[arg(long, default_value_t = 5)]
    max_failures: usize,
    /// The runs that shrinking one kernel may take
    #[arg(long, default_value_t = 1500)]
    shrink: usize,
    /// Run saved kernels again, as they now stand in their files
    #[arg(long, value_name = "FILE.cl", num_args = 1..)]
    replay: Vec<PathBuf>,
    /// Print the kernels instead of running them
    #[arg(long)]
    print: bool,
    #[arg(long, hide = true)]
    worker: bool,
}

fn main() -> Result<ExitCode> {
    let options = Options::parse();
    if options.worker {
        let own = std::env::current_exe()?.with_file_name("deps/libferrocl.so");
        worker::serve(&options.driver.unwrap_or(own), &options.options)?;
        return Ok(ExitCode::SUCCESS);
    }
    let mut session =
        Session { options: &options, worker: Worker::default(), kernels: 0, runs: 0, failures: 0 };
    if options.replay.is_empty() {
        session.search()?;
    }
    for file in &options.replay {
        session.replay(file)?;
    }
    let Session { kernels, runs, failures, .. } = session;
    println!("{kernels} kernels, {runs} runs, {failures} failed");
    ensure!(runs > 0 || options.print, "nothing was run");
    Ok(if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

struct Session<'a> {
    options: &'a Options,
    worker: Worker,
    kernels: u64,
    runs: u64,
    failures: usize,
}

impl<'a> Session<'a> {
    fn search(&mut self) -> Result<()> {
        for seed in (self.options.seed..).take(self.options.count as usize) {
            let Generated { program, answer, removed } = generate::generate(seed);
            let trial = Trial::new(&program, &answer);
            if self.options.print {
                println!(
                    "/* seed {seed}, less statements with: {removed:?}\n{}*/\n{}",
                    trial.describe(),
                    trial.source
                );
            } else if let Some((settings, outcome)) = self.first_failure(&trial)? {
                self.save(seed, program, settings, &outcome)?;
            } else if self.kernels.is_multiple_of(1000) {
                eprintln!("up to seed {seed}: {} failed", self.failures);
            }
            if self.failures >= self.options.max_failures {
                break;
            }
        }
        Ok(())
    }

    fn replay(&mut self, file: &Path) -> Result<()> {
        let mut trial: Trial = postcard::from_bytes(&fs_err::read(file.with_extension("launch"))?)?;
        trial.source = fs_err::read_to_string(file)?;
        match self.first_failure(&trial)? {
            Some((settings, outcome)) => {
                println!("{}: {settings}: {}", file.display(), outcome.failure().unwrap_or_default())
            }
            None => println!("{}: right", file.display()),
        }
        Ok(())
    }

    fn first_failure(&mut self, trial: &Trial) -> Result<Option<(&'a str, Outcome)>> {
        self.kernels += 1;
        for settings in &self.options.settings {
            let outcome = self.worker.run(trial, settings)?;
            self.runs += u64::from(!matches!(outcome, Outcome::Unavailable));
            if outcome.failure().is_some() {
                self.failures += 1;
                return Ok(Some((settings, outcome)));
            }
        }
        Ok(None)
    }

    fn save(&mut self, seed: u64, program: Program, settings: &str, outcome: &Outcome) -> Result<()> {
        // Every attempt that hangs takes the whole time limit.
        let attempts =
            if matches!(outcome, Outcome::Hung) { self.options.shrink / 50 } else { self.options.shrink };
        let fails_alike =
            |trial: &Trial| Ok(discriminant(&self.worker.run(trial, settings)?) == discriminant(outcome));
        let program = shrink::shrink(program, attempts, fails_alike)?;
        let trial = Trial::new(&program, &evaluate::answer(&program).expect("shrinking keeps an answer"));
        let mut heading = format!("seed {seed}\n{}", trial.describe());
        for settings in &self.options.settings {
            let outcome = self.worker.run(&trial, settings)?;
            if !matches!(outcome, Outcome::Unavailable) {
                heading += &format!("{settings}: {}\n", outcome.failure().unwrap_or("right").trim_end());
            }
        }
        let text = heading.lines().map(|line| format!("// {line}\n")).collect::<String>() + &trial.source;
        let file = self.options.failures.join(format!("{seed}.cl"));
        fs_err::create_dir_all(&self.options.failures)?;
        fs_err::write(file.with_extension("launch"), postcard::to_stdvec(&trial)?)?;
        fs_err::write(&file, &text)?;
        println!("== {}\n{text}", file.display());
        Ok(())
    }
}
