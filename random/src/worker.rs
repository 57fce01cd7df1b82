//! Runs trials in a child process, so that a crash or a hang in the driver is one more failure.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, Command};

use anyhow::{Result, ensure};
use ferrocl_client::{Context, Driver, sys};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::trial::Trial;

/// The processor time that one trial may take. Unlike the time on a clock, it holds on a busy machine.
const LIMIT_SECONDS: libc::time_t = 5;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Outcome {
    Right,
    /// This CPU lacks the back end.
    Unavailable,
    Wrong(String),
    Refused(String),
    Crashed(String),
    Hung,
}

impl Outcome {
    pub fn failure(&self) -> Option<&str> {
        match self {
            Self::Right | Self::Unavailable => None,
            Self::Wrong(text) | Self::Refused(text) | Self::Crashed(text) => Some(text),
            Self::Hung => Some("no result in time"),
        }
    }
}

/// The parent's side. It starts a child when there is none.
#[derive(Default)]
pub struct Worker(Option<Running>);

struct Running {
    child: Child,
    channel: UnixStream,
    output: File,
}

impl Worker {
    pub fn run(&mut self, trial: &Trial, settings: &str) -> Result<Outcome> {
        let Running { child, channel, output } = match &mut self.0 {
            Some(running) => running,
            none => none.insert(Running::start()?),
        };
        output.set_len(0)?;
        output.rewind()?;
        let reply = send(channel, &(trial, settings)).and_then(|()| receive(channel));
        output.rewind()?;
        let printed = io::read_to_string(&*output)?;
        let status = match reply {
            Ok(Outcome::Refused(text)) => return Ok(Outcome::Refused(format!("{text}\n{printed}"))),
            Ok(outcome) => return Ok(outcome),
            Err(_) => child.wait()?,
        };
        self.0 = None;
        ensure!(status.signal().is_some(), "the worker failed: {}", printed.trim());
        Ok(match status.signal() {
            Some(libc::SIGPROF) => Outcome::Hung,
            _ => Outcome::Crashed(format!("{status}\n{printed}")),
        })
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // The child ends when its input does.
        let _ = self.channel.shutdown(Shutdown::Both);
        let _ = self.child.wait();
    }
}

impl Running {
    fn start() -> Result<Self> {
        let ((channel, theirs), output) = (UnixStream::pair()?, tempfile::tempfile()?);
        // This link holds even if a new build has replaced the file.
        let mut command = Command::new("/proc/self/exe");
        command.arg("--worker").args(std::env::args_os().skip(1)).stdin(OwnedFd::from(theirs));
        // Shrinking a panic would print hundreds.
        command.env("RUST_BACKTRACE", "0");
        let child = command.stdout(output.try_clone()?).stderr(output.try_clone()?).spawn()?;
        Ok(Self { child, channel, output })
    }
}

/// The child's side, which talks over its standard input.
pub fn serve(library: &Path, options: &str) -> Result<()> {
    let mut channel = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let (driver, mut contexts) = (Driver::open(library)?, HashMap::new());
    while let Ok((trial, settings)) = receive::<(Trial, String)>(&mut channel) {
        set_time_limit();
        let context = contexts.entry(settings).or_insert_with_key(|settings| match settings.as_str() {
            "plain" => Context::new(driver),
            _ => Context::with_settings(driver, &format!("cache=0 {settings}")),
        });
        let outcome = match context.as_ref().map(|context| trial.run(context, options)) {
            Ok(Ok(difference)) => difference.map_or(Outcome::Right, Outcome::Wrong),
            Ok(Err(error)) => Outcome::Refused(error.to_string()),
            Err(error) if error.status() == Some(sys::CL_DEVICE_NOT_AVAILABLE) => Outcome::Unavailable,
            Err(error) => anyhow::bail!("{error}"),
        };
        send(&mut channel, &outcome)?;
    }
    Ok(())
}

fn set_time_limit() {
    let time = |tv_sec| libc::timeval { tv_sec, tv_usec: 0 };
    let timer = libc::itimerval { it_interval: time(0), it_value: time(LIMIT_SECONDS) };
    // SAFETY: the call only reads `timer`. When it runs out, SIGPROF ends the process.
    unsafe { libc::syscall(libc::SYS_setitimer, libc::ITIMER_PROF, &timer, 0usize) };
}

fn send(channel: &mut UnixStream, message: &impl Serialize) -> Result<()> {
    let bytes = postcard::to_stdvec(message)?;
    Ok(channel.write_all(&[&bytes.len().to_ne_bytes(), &bytes[..]].concat())?)
}

fn receive<T: DeserializeOwned>(channel: &mut UnixStream) -> Result<T> {
    let mut size = [0; size_of::<usize>()];
    channel.read_exact(&mut size)?;
    let mut bytes = vec![0; usize::from_ne_bytes(size)];
    channel.read_exact(&mut bytes)?;
    Ok(postcard::from_bytes(&bytes)?)
}
