//! The loop that the fuzzing tests share. `docs/testing.md` says how to run them for long.

#![forbid(unsafe_code)]

use std::io::{Write, stderr};
use std::os::unix::fs::FileExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::time::Duration;

use cpu_time::ProcessTime;
pub use fastrand::Rng;
use rlimit::Resource;
use tempfile::NamedTempFile;

/// In a long run, a case that takes more CPU time than this has hung.
const CASE_TIME: Duration = Duration::from_secs(10);
/// In a long run, the most address space that the process may take.
const MEMORY_BYTES: u64 = 4 << 30;

fn variable(name: &str) -> Option<u64> {
    Some(std::env::var(name).ok()?.parse().unwrap_or_else(|_| panic!("{name} is not a number")))
}

/// Gives `test` an input for each of `quick` seeds, or for as many as fit in `FERROCL_FUZZ_SECONDS` of CPU time.
///
/// `test` fails by panicking. It tells whether the input was accepted, which shows how deep the inputs reach.
pub fn fuzz<Input: AsRef<[u8]>>(
    quick: u64,
    mut generate: impl FnMut(&mut Rng) -> Input,
    mut test: impl FnMut(&Input) -> bool,
) {
    let first = variable("FERROCL_FUZZ_SEED").unwrap_or(0);
    let long_run = variable("FERROCL_FUZZ_SECONDS").map(LongRun::start);
    let (mut tried, mut accepted) = (0, 0);
    while long_run.as_ref().map_or(tried < quick, |run| run.started.elapsed() < run.length) {
        let seed = first + tried;
        let input = generate(&mut Rng::with_seed(seed));
        if let Some(run) = &long_run {
            run.begin_case(seed, input.as_ref());
        }
        match catch_unwind(AssertUnwindSafe(|| test(&input))) {
            Ok(is_accepted) => accepted += u64::from(is_accepted),
            Err(_) => panic!("seed {seed}:\n{}", String::from_utf8_lossy(input.as_ref())),
        }
        tried += 1;
    }
    if long_run.is_some() {
        announce(&format!("tried {tried} cases from seed {first}; {accepted} were accepted"));
    }
}

/// Prints even where the test harness captures output.
fn announce(line: &str) {
    stderr().write_all(format!("{line}\n").as_bytes()).unwrap();
}

/// Ends the process at a hang or at runaway memory. The limits are those of the whole process, so a quick run,
/// which shares it with other tests, has none.
struct LongRun {
    started: ProcessTime,
    length: Duration,
    /// Holds the current case, and outlives the process only if that is killed.
    record: NamedTempFile,
    /// The current seed, for as long as the run lasts.
    seed: Arc<AtomicU64>,
}

impl LongRun {
    fn start(seconds: u64) -> LongRun {
        Resource::AS.set(MEMORY_BYTES, MEMORY_BYTES).unwrap();
        let record = NamedTempFile::with_prefix("ferrocl-fuzz-").unwrap();
        announce(&format!("if a signal ends this process, its last case is in {}", record.path().display()));
        let seed = Arc::default();
        let watched = Arc::downgrade(&seed);
        std::thread::spawn(move || abort_at_a_hang(&watched));
        LongRun { started: ProcessTime::now(), length: Duration::from_secs(seconds), record, seed }
    }

    fn begin_case(&self, seed: u64, input: &[u8]) {
        // Cutting the file to size would take longer than most cases.
        let heading = format!("// seed {seed}: the next {} bytes\n", input.len());
        self.record.as_file().write_all_at(&[heading.as_bytes(), input].concat(), 0).unwrap();
        self.seed.store(seed, Relaxed);
    }
}

fn abort_at_a_hang(seed: &Weak<AtomicU64>) {
    let (mut last, mut since) = (None, ProcessTime::now());
    while let Some(current) = seed.upgrade().map(|seed| seed.load(Relaxed)) {
        if last.replace(current) != Some(current) {
            since = ProcessTime::now();
        } else if since.elapsed() > CASE_TIME {
            announce(&format!("seed {current} hangs"));
            std::process::abort();
        }
        std::thread::sleep(Duration::from_secs(1));
    }
}

/// Up to `most` of the words, which spaces part, each after one of the `separators`.
pub fn soup(random: &mut Rng, words: &str, separators: &[&str], most: usize) -> String {
    let words: Vec<&str> = words.split(' ').collect();
    let count = random.usize(1..=most);
    let mut pick = |list: &[&str]| list[random.usize(..list.len())].to_owned();
    (0..count).map(|_| pick(separators) + &pick(&words)).collect()
}

/// Changes a few bytes, adds or removes one, or cuts the end off.
pub fn damage(bytes: &[u8], random: &mut Rng) -> Vec<u8> {
    let mut damaged = bytes.to_vec();
    let at = random.usize(..bytes.len());
    match random.u8(..8) {
        0 => damaged.truncate(at.max(1)),
        1 => damaged.insert(at, random.u8(..)),
        2 => drop(damaged.remove(at)),
        // Where this hits a length, it makes it huge.
        3 => drop(damaged.splice(at..at, std::iter::repeat_n(0xff, random.usize(1..10)))),
        _ => (0..random.usize(1..4)).for_each(|_| damaged[random.usize(..bytes.len())] = random.u8(..)),
    }
    if damaged == bytes { damage(bytes, random) } else { damaged }
}
