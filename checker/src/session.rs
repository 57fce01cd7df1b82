//! The findings of this process, and where they go.
//!
//! Under `ferrocl check` every process appends them to one log, which the command shows at the end. With only
//! the variable, a process prints them after each launch, and its exit code says whether there were errors.

use std::collections::BTreeMap;
use std::io::{self, Write, stderr};
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::{env, process};

use crate::lock;
use crate::report::{Finding, Kind, Report, Suppressions};

/// The variables that name the log, the SARIF file and the file of suppressions.
pub const LOG: &str = "FERROCL_CHECK_LOG";
pub const SARIF: &str = "FERROCL_CHECK_SARIF";
pub const SUPPRESS: &str = "FERROCL_CHECK_SUPPRESS";

/// The exit code of a program that would have succeeded but for the errors found.
pub const FAILURE: u8 = 1;

/// After this many lines in the log, a finding gets another only now and then.
const MOST_LINES: u64 = 64;

static IS_ON: AtomicBool = AtomicBool::new(false);
static SESSION: Mutex<Option<Session>> = Mutex::new(None);

#[derive(Default)]
struct Session {
    /// A forked child starts afresh, and leaves its parent's findings to the parent.
    process: u32,
    is_forked: bool,
    has_launched: bool,
    log: Option<PathBuf>,
    sarif: Option<PathBuf>,
    report: Report,
    /// For each finding, how much of its count is in the log, and how often it has grown.
    logged: Vec<(u64, u64)>,
    printed: usize,
    /// How many objects of each kind the application holds.
    held: BTreeMap<&'static str, i64>,
}

/// Turns checking on for the rest of the process.
pub fn start() -> io::Result<()> {
    let path =
        |variable| env::var_os(variable).filter(|path| !path.is_empty()).map(std::path::absolute).transpose();
    let suppressions = path(SUPPRESS)?.map(|path| Suppressions::read(&path)).transpose()?.unwrap_or_default();
    let (log, sarif, report) = (path(LOG)?, path(SARIF)?, Report::new(suppressions));
    *lock(&SESSION) = Some(Session { process: process::id(), log, sarif, report, ..Session::default() });
    IS_ON.store(true, Relaxed);
    Ok(())
}

#[inline]
pub fn is_on() -> bool {
    IS_ON.load(Relaxed)
}

fn with<T>(work: impl FnOnce(&mut Session) -> T) -> Option<T> {
    let mut session = is_on().then(|| lock(&SESSION))?;
    let session = session.as_mut()?;
    if session.process != process::id() {
        session.report.clear();
        (session.process, session.is_forked, session.logged, session.printed) =
            (process::id(), true, Vec::new(), 0);
    }
    Some(work(session))
}

/// Adds a finding, and gives its number. It is logged at once, in case its kernel never ends.
pub(crate) fn record(finding: Finding) -> usize {
    let add = |session: &mut Session| {
        let number = session.report.add(finding);
        session.note_growth(number);
        number
    };
    with(add).unwrap_or(0)
}

/// Adds to the counts of some findings at the end of a launch.
pub(crate) fn end_launch(repeats: impl Iterator<Item = (usize, u64)>) {
    with(|session| {
        for (number, count) in repeats.filter(|&(_, count)| count > 0) {
            session.report.findings[number].count += count;
            session.note_growth(number);
        }
        session.has_launched = true;
        session.print();
    });
}

/// Reports something about the host's use of OpenCL, once for each subject.
pub fn report_host(kind: Kind, subject: &str, message: &str) {
    if is_on() {
        // A failed build's reason is its whole log, of which the first message will do.
        let gist: Vec<&str> = message.lines().take(2).collect();
        record(Finding::of_host(kind, subject.into(), gist.join(" ")));
        with(Session::print);
    }
}

/// Notes that the application has taken its first reference to an object (1), or given up its last (-1).
#[inline]
pub fn note_held(noun: &'static str, change: i64) {
    if is_on() {
        with(|session| *session.held.entry(noun).or_default() += change);
    }
}

fn complain(text: &str) {
    // A closed stderr is no reason to disturb the program.
    let _ = stderr().write_all(text.as_bytes());
}

impl Session {
    fn note_growth(&mut self, number: usize) {
        self.logged.resize(self.report.findings.len(), (0, 0));
        let times = &mut self.logged[number].1;
        *times += 1;
        if *times <= MOST_LINES || times.is_power_of_two() {
            self.write_log(number);
        }
    }

    /// Appends what the log lacks of a finding's count. One write keeps the line whole among other processes'.
    fn write_log(&mut self, number: usize) {
        let (finding, logged) = (&self.report.findings[number], &mut self.logged[number].0);
        let count = finding.count - std::mem::replace(logged, finding.count);
        let Some(path) = self.log.as_ref().filter(|_| count > 0) else { return };
        let append = || -> io::Result<()> {
            let line = serde_json::to_string(&Finding { count, ..finding.clone() })? + "\n";
            fs_err::OpenOptions::new().append(true).open(path)?.write_all(line.as_bytes())
        };
        if let Err(error) = append() {
            // The command may be gone, as it is for a daemon that outlives it.
            complain(&format!("ferrocl: {error}; reporting here instead\n"));
            self.log = None;
        }
    }

    fn print(&mut self) {
        if self.log.is_none() {
            complain(&self.report.text(std::mem::replace(&mut self.printed, self.report.findings.len())));
        }
    }

    /// Tells whether the process should fail.
    fn finish(&mut self) -> bool {
        for (&noun, &count) in self.held.iter().filter(|&(_, &count)| count > 0 && !self.is_forked) {
            let leak = Finding::of_host(Kind::Leak, noun.into(), format!("{noun} never released"));
            self.report.add(Finding { count: count as u64, ..leak });
        }
        self.logged.resize(self.report.findings.len(), (0, 0));
        (0..self.logged.len()).for_each(|number| self.write_log(number));
        // A process that only looked at the device must not replace another's SARIF with nothing.
        let is_bystander = self.logged.is_empty() && (self.is_forked || !self.has_launched);
        if self.log.is_some() || is_bystander {
            return false;
        }
        self.print();
        complain(&self.report.summary());
        let written = self.sarif.iter().try_for_each(|path| fs_err::write(path, self.report.sarif()));
        written.inspect_err(|error| complain(&format!("ferrocl: {error}\n"))).is_err()
            || self.report.has_errors()
    }
}

/// A library's destructors run after the application's, which may still release objects.
#[used]
#[unsafe(link_section = ".fini_array")]
static AT_EXIT: extern "C" fn() = at_exit;

extern "C" fn at_exit() {
    if with(Session::finish) == Some(true) {
        // SAFETY: the process is ending, and this is all that `exit` would still do for the application.
        unsafe {
            libc::fflush(std::ptr::null_mut());
            libc::_exit(FAILURE.into());
        }
    }
}
