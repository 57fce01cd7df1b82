//! Whole programs. `programs/run.sh` installs each, runs it cold and warm, and prints the two times.

use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path};
use std::process::{Command, Stdio};

use anyhow::{Context as _, Result, ensure};
use tempfile::TempDir;

use crate::benchmark::{Benchmark, Figure, Group, Method};

const NAMES: [&str; 7] = ["vkfft", "clfft", "clblast", "pyfai", "asl", "hashcat", "clpeak"];

pub fn all() -> impl Iterator<Item = Benchmark> {
    NAMES.into_iter().map(|name| Benchmark {
        group: Group::Programs,
        name,
        unit: "ms",
        method: Method::Program,
    })
}

pub fn measure(name: &str, library: &Path) -> Result<Figure> {
    let (vendors, library) = (TempDir::new()?, path::absolute(library)?);
    fs_err::write(vendors.path().join("driver.icd"), library.as_os_str().as_bytes())?;
    let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/programs/run.sh"));
    command.arg(name).env("OCL_ICD_VENDORS", vendors.path()).stderr(Stdio::inherit());
    // A driver from conda needs the newer C++ library of its environment, even where the host has loaded one.
    let mut own_libraries = library.ancestors().skip(1).take(2).map(|folder| folder.join("libstdc++.so.6"));
    command.envs(own_libraries.find(|path| path.exists()).map(|path| ("DRIVER_PRELOAD", path)));
    let output = command.output()?;
    ensure!(output.status.success(), "it failed ({})", output.status);
    let last =
        output.stdout.trim_ascii().rsplit(|&byte| byte == b'\n').next().context("it printed nothing")?;
    Ok(serde_json::from_slice(last)?)
}
