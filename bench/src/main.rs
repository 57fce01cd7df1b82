//! Times Ferrocl beside other OpenCL drivers, and prints a Markdown report.

mod benchmark;
mod case;
mod chart;
mod kernels;
mod overheads;
mod programs;
mod report;
mod worker;

use std::env;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::Ordering;

use anyhow::{Context as _, Result, ensure};
use clap::Parser;

use benchmark::{Benchmark, Figure, Group};
use report::Results;
use worker::Worker;

const FERROCL: &str = "Ferrocl";

/// Time Ferrocl beside other OpenCL drivers. Fails if Ferrocl gets a result wrong
#[derive(Parser)]
#[command(after_help = "Examples:
  ferrocl-bench --peers ~/peers --save peers.json    every kernel, on Ferrocl and its peers
  ferrocl-bench --against peers.json barrier matmul  some kernels, on Ferrocl alone
  ferrocl-bench --peers ~/peers all --chart speed.svg")]
struct Cli {
    /// Groups (memory, arithmetic, barrier, held-out, programs, overheads), parts of names, or `all`
    #[arg(default_values = ["memory", "arithmetic", "barrier", "held-out"])]
    chosen: Vec<String>,
    /// A folder that peers.sh has filled
    #[arg(long, value_name = "FOLDER")]
    peers: Option<PathBuf>,
    /// Another driver. One named Ferrocl replaces the one just built
    #[arg(long = "driver", value_name = "NAME=LIBRARY")]
    drivers: Vec<String>,
    /// Take the figures of drivers that are not run from this file
    #[arg(long, value_name = "FILE")]
    against: Option<PathBuf>,
    /// Write the figures to this file
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Write an SVG chart to this file
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    /// Measure everything this many times, and keep the best
    #[arg(long, default_value_t = 1)]
    rounds: u32,
    /// Time only a few warm runs of each kernel: for checking results, and for rough figures
    #[arg(long)]
    quick: bool,
    /// Give the kernels small problems, and measure CPU time: for drivers that check kernels
    #[arg(long)]
    small: bool,
    #[arg(long, hide = true)]
    serve: Option<PathBuf>,
}

impl Cli {
    fn libraries(&self) -> Result<Vec<(String, PathBuf)>> {
        let mut libraries = self.peers.as_deref().map_or(Ok(Vec::new()), peers)?;
        for driver in &self.drivers {
            let (name, library) = driver.split_once('=').context("--driver takes NAME=LIBRARY")?;
            libraries.push((name.into(), library.into()));
        }
        if libraries.iter().all(|(name, _)| name != FERROCL) {
            libraries.push((FERROCL.into(), env::current_exe()?.with_file_name("deps/libferrocl.so")));
        }
        Ok(libraries)
    }

    fn benchmarks(&self) -> Result<Vec<Benchmark>> {
        let picks =
            |word: &str, benchmark: &Benchmark| match Group::ALL.iter().find(|group| group.name() == word) {
                Some(&group) => benchmark.group == group,
                None => word == "all" || benchmark.name.contains(word),
            };
        let mut all = benchmark::all();
        for word in &self.chosen {
            ensure!(all.iter().any(|benchmark| picks(word, benchmark)), "no benchmark matches `{word}`");
        }
        all.retain(|benchmark| self.chosen.iter().any(|word| picks(word, benchmark)));
        Ok(all)
    }
}

/// Each subfolder that registers a driver, as a conda environment does.
fn peers(folder: &Path) -> Result<Vec<(String, PathBuf)>> {
    let mut found = Vec::new();
    for peer in fs_err::read_dir(folder)? {
        let peer = peer?;
        let files = peer.path().join("etc/OpenCL/vendors").read_dir().into_iter().flatten().flatten();
        if let Some(icd) = files.map(|file| file.path()).find(|path| path.extension() == Some("icd".as_ref()))
        {
            let library = fs_err::read_to_string(icd)?.trim().into();
            found.push((peer.file_name().to_string_lossy().into(), library));
        }
    }
    ensure!(!found.is_empty(), "{} holds no driver; run bench/peers.sh", folder.display());
    Ok(found)
}

fn main() -> Result<ExitCode> {
    let cli = Cli::parse();
    if let Some(library) = &cli.serve {
        benchmark::QUICK.store(cli.quick, Ordering::Relaxed);
        benchmark::SMALL.store(cli.small, Ordering::Relaxed);
        worker::serve(library)?;
        return Ok(ExitCode::SUCCESS);
    }
    let (benchmarks, libraries) = (cli.benchmarks()?, cli.libraries()?);
    let saved: Results = match &cli.against {
        Some(file) => serde_json::from_slice(&fs_err::read(file)?)?,
        None => Results::new(),
    };

    let mut results = Results::new();
    for _ in 0..cli.rounds {
        // New workers, so that each round's builds are cold. They take turns, so that drift hits all alike.
        let mut workers: Vec<_> =
            libraries.iter().map(|(name, library)| (name, Worker::new(library))).collect();
        for benchmark in &benchmarks {
            for (driver, worker) in &mut workers {
                let outcome = worker.measure(benchmark).map_err(|error| format!("{error:#}"));
                eprintln!("{} on {driver}: {}", benchmark.name, report::progress(&outcome));
                let figures = results.entry(driver.clone()).or_default();
                let best = match figures.remove(benchmark.name) {
                    Some(before) => before.and_then(|before| outcome.map(|now| Figure::best(before, now))),
                    None => outcome,
                };
                figures.insert(benchmark.name.into(), best);
            }
        }
    }
    for (driver, figures) in saved {
        results.entry(driver).or_insert(figures);
    }

    if let Some(file) = &cli.save {
        fs_err::write(file, serde_json::to_string_pretty(&results)?)?;
    }
    let report = report::Report { benchmarks: &benchmarks, results: &results };
    if let Some(file) = &cli.chart {
        fs_err::write(file, chart::Chart(&report).to_string())?;
    }
    print!("{report}");
    let right = results.get(FERROCL).is_some_and(|figures| figures.values().all(Result::is_ok));
    Ok(if right { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
