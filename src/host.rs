//! Runs a host program with Ferrocl as its only OpenCL driver, and stands in for it until it ends.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::num::NonZero;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitCode, ExitStatus};
use std::{env, io};

use anyhow::Result;
use bytesize::ByteSize;
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

use crate::library::{Backend, LOADER_NAME, Unpacked, uncached_context};
use crate::tell;

/// A program to run, and the driver's settings for it.
#[derive(clap::Args)]
pub struct Host {
    /// Report the device as a GPU, for programs that accept nothing else
    #[arg(long)]
    as_gpu: bool,
    /// The largest work-group, to match a GPU that you target
    #[arg(long, value_name = "ITEMS")]
    max_work_group_size: Option<NonZero<u32>>,
    /// The local memory of a work-group, such as 48KiB
    #[arg(long, value_name = "SIZE")]
    local_mem_size: Option<ByteSize>,
    /// The code generator [default: avx2 if the CPU has it, else cranelift]
    #[arg(long)]
    backend: Option<Backend>,
    /// Threads that run kernels [default: one for each CPU allowed]
    #[arg(long, value_name = "N")]
    threads: Option<NonZero<u32>>,
    /// Print the reason for each OpenCL call that is refused
    #[arg(long)]
    log: bool,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM", value_hint = clap::ValueHint::CommandWithArguments)]
    pub program: Vec<OsString>,
}

impl Host {
    /// Runs the program to its end. `variables` are added to its environment.
    pub fn run(&self, variables: &[(&str, OsString)]) -> Result<ExitStatus> {
        for (name, value) in self.settings() {
            // SAFETY: no other thread has started yet.
            unsafe { env::set_var(name, value) };
        }
        let unpacked = Unpacked::new()?;
        // The program might take a device that is not available for a reason to skip its tests.
        uncached_context(unpacked.driver, None)?;
        let mut command = Command::new(&self.program[0]);
        command.args(&self.program[1..]).envs(variables.iter().cloned());
        // Both loaders read a folder from the first variable, and add to it the libraries in the second.
        command.env("OCL_ICD_VENDORS", unpacked.folder()).env_remove("OCL_ICD_FILENAMES");
        // SAFETY: a loader does nothing when it is only loaded.
        if unsafe { libloading::Library::new(LOADER_NAME) }.is_err() {
            stand_in_for_loader(&mut command, &unpacked)?;
        }
        // SAFETY: prctl is safe to call between fork and exec. SIGKILL cannot be passed on by hand.
        unsafe {
            command.pre_exec(|| {
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                Ok(())
            })
        };
        match command.spawn() {
            Ok(child) => Ok(wait_passing_signals(child)?),
            Err(error) => {
                tell(format_args!("ferrocl: cannot run {}: {error}\n", self.program[0].display()));
                let shell_code = if error.kind() == ErrorKind::NotFound { 127 } else { 126 };
                Ok(ExitStatus::from_raw(libc::W_EXITCODE(shell_code, 0)))
            }
        }
    }

    fn settings(&self) -> impl Iterator<Item = (&str, String)> {
        let settings = [
            ("FERROCL_AS_GPU", self.as_gpu.then(|| "1".into())),
            ("FERROCL_MAX_WORK_GROUP_SIZE", self.max_work_group_size.map(|items| items.to_string())),
            ("FERROCL_LOCAL_MEM_SIZE", self.local_mem_size.map(|size| size.as_u64().to_string())),
            ("FERROCL_BACKEND", self.backend.map(Backend::name)),
            ("FERROCL_THREADS", self.threads.map(|threads| threads.to_string())),
            ("FERROCL_LOG", self.log.then(|| "1".into())),
        ];
        settings.into_iter().filter_map(|(name, value)| Some((name, value?)))
    }
}

/// The code that a shell would give for `status`.
pub fn exit_code(status: ExitStatus) -> ExitCode {
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    code.map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8))
}

/// Offers the driver under the loader's names. It exports the same functions.
fn stand_in_for_loader(command: &mut Command, unpacked: &Unpacked) -> Result<()> {
    for name in [LOADER_NAME, "libOpenCL.so"] {
        fs_err::os::unix::fs::symlink(unpacked.library(), unpacked.folder().join(name))?;
    }
    let before = env::var_os("LD_LIBRARY_PATH").filter(|path| !path.is_empty());
    let folders = before.iter().flat_map(env::split_paths).chain([unpacked.folder().into()]);
    command.env("LD_LIBRARY_PATH", env::join_paths(folders)?);
    Ok(())
}

fn wait_passing_signals(mut child: Child) -> io::Result<ExitStatus> {
    let watched = [SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2];
    let mut signals = SignalsInfo::<WithRawSiginfo>::new(watched)?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        for signal in signals.wait() {
            // The terminal sends its keys' signals to the child as well.
            let from_keys = matches!(signal.si_signo, SIGINT | SIGQUIT) && signal.si_code == libc::SI_KERNEL;
            if signal.si_signo != SIGCHLD && !from_keys {
                // SAFETY: the child has not been reaped, so the id is still its own.
                unsafe { libc::kill(child.id() as libc::pid_t, signal.si_signo) };
            }
        }
    }
}
