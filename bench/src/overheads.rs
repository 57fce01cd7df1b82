//! What a driver costs apart from running kernels, and how it scales. Each runs in a new process.

use std::fmt::Write;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use cpu_time::ProcessTime;
use ferrocl_client::{Context, Driver, Memory, Queue};

use crate::benchmark::{Benchmark, Group, Method, best_time, timed};
use crate::case::Case;
use crate::kernels;

pub const SMALL_KERNEL: &str =
    "kernel void small(global int *out) { out[get_global_id(0)] = get_global_id(0); }";
const ALL_PAIRS: &str = include_str!("../kernels/arithmetic/forces.cl");
const TRANSFER_BYTES: usize = 64 << 20;

type Row = (&'static str, &'static str, fn(&Path) -> Result<f64>);

const ROWS: &[Row] = &[
    ("load and open a context", "ms", |library| Ok(timed(|| open(library))?.1)),
    ("a process's first small kernel", "ms", first_small_kernel),
    ("tiny launch and wait", "µs", tiny_launch),
    ("memory added by then", "MB", |library| memory_added(|| first_small_kernel(library))),
    ("CPU time in an idle second", "ms", idle_time),
    ("write 64 MiB", "ms", |library| transfer(library, |queue, [a, _], host| queue.write(a, host))),
    ("read 64 MiB", "ms", |library| transfer(library, |queue, [a, _], host| queue.read_into(a, host))),
    ("copy 64 MiB", "ms", |library| transfer(library, |queue, [a, b], _| queue.copy(a, b))),
    ("fill 64 MiB", "ms", |library| transfer(library, |queue, [a, _], _| queue.fill(a, 0x0102_0304u32))),
    ("all pairs on one CPU", "ms", |library| on_cpus(library, 1)),
    ("all pairs on two CPUs", "ms", |library| on_cpus(library, 2)),
    ("build 500 statements", "ms", |library| long_kernel(&started(library)?, 500)),
    ("build 5,000 statements", "ms", |library| long_kernel(&started(library)?, 5000)),
    ("memory for 500 statements", "MB", |library| build_memory(library, 500)),
    ("memory for 5,000 statements", "MB", |library| build_memory(library, 5000)),
];

pub fn all() -> impl Iterator<Item = Benchmark> {
    let group = Group::Overheads;
    ROWS.iter().map(move |&(name, unit, measure)| Benchmark {
        group,
        name,
        unit,
        method: Method::Fresh(measure),
    })
}

pub fn small_kernel() -> Case {
    Case::new(&[64], &[]).output(64, |i| i as i32)
}

fn open(library: &Path) -> Result<Context> {
    Ok(Context::new(Driver::open(library)?)?)
}

/// A context that has already paid for its first kernel.
fn started(library: &Path) -> Result<Context> {
    let context = open(library)?;
    small_kernel().first_result(&context, SMALL_KERNEL, "small")?;
    Ok(context)
}

fn first_small_kernel(library: &Path) -> Result<f64> {
    Ok(small_kernel().first_result(&open(library)?, SMALL_KERNEL, "small")?.first)
}

fn tiny_launch(library: &Path) -> Result<f64> {
    let case = small_kernel();
    let launched = case.first_result(&open(library)?, SMALL_KERNEL, "small")?;
    // The milliseconds of a thousand are the microseconds of one.
    best_time(|| (0..1000).try_for_each(|_| launched.run()))
}

/// Counts from the end of a launch that all threads have shared.
fn idle_time(library: &Path) -> Result<f64> {
    let case = kernels::forces();
    let _launched = case.first_result(&open(library)?, ALL_PAIRS, "forces")?;
    let start = ProcessTime::now();
    std::thread::sleep(Duration::from_secs(1));
    Ok(start.elapsed().as_secs_f64() * 1e3)
}

fn transfer(
    library: &Path,
    command: fn(&Queue, &[Memory; 2], &mut [u8]) -> ferrocl_client::Result<ferrocl_client::Event>,
) -> Result<f64> {
    let context = open(library)?;
    let (queue, mut host) = (context.queue()?, vec![1u8; TRANSFER_BYTES]);
    let buffers = [context.buffer(&host)?, context.buffer(&host)?];
    best_time(|| Ok(command(&queue, &buffers, &mut host)?.wait()?))
}

fn on_cpus(library: &Path, count: usize) -> Result<f64> {
    // SAFETY: the set is plain data, its size is the one passed, and each index is below CPU_SETSIZE.
    unsafe {
        let mut set = std::mem::zeroed();
        ensure!(libc::sched_getaffinity(0, size_of_val(&set), &mut set) == 0, "cannot read the affinity");
        let allowed: Vec<_> =
            (0..libc::CPU_SETSIZE as usize).filter(|&cpu| libc::CPU_ISSET(cpu, &set)).collect();
        for &cpu in allowed.get(count..).context("too few CPUs")? {
            libc::CPU_CLR(cpu, &mut set);
        }
        ensure!(libc::sched_setaffinity(0, size_of_val(&set), &set) == 0, "cannot set the affinity");
    }
    Ok(kernels::forces().measure(&open(library)?, ALL_PAIRS, "forces")?.value)
}

/// Milliseconds from source to first result, for a kernel of this many statements.
fn long_kernel(context: &Context, statements: u32) -> Result<f64> {
    let mut source = "kernel void chain(global uint *out) {\nuint v = get_global_id(0);\n".to_owned();
    for i in 0..statements {
        writeln!(source, "v = (v ^ v >> 7) * 33 + {i};")?;
    }
    source += "out[get_global_id(0)] = v;\n}";
    let answer = |id| (0..statements).fold(id as u32, |v, i| (v ^ v >> 7).wrapping_mul(33).wrapping_add(i));
    Ok(Case::new(&[64], &[]).output(64, answer).first_result(context, &source, "chain")?.first)
}

fn build_memory(library: &Path, statements: u32) -> Result<f64> {
    let context = started(library)?;
    memory_added(|| long_kernel(&context, statements))
}

/// The megabytes by which the resident peak during `work` exceeds what was resident before.
fn memory_added(work: impl FnOnce() -> Result<f64>) -> Result<f64> {
    let megabytes = |field: &str| -> Result<f64> {
        let status = fs_err::read_to_string("/proc/self/status")?;
        let line = status.lines().find_map(|line| line.strip_prefix(field)).context("no such field")?;
        Ok(line.trim_end_matches("kB").trim().parse::<f64>()? * 1024.0 / 1e6)
    };
    // This resets the peak.
    fs_err::write("/proc/self/clear_refs", "5")?;
    let before = megabytes("VmRSS:")?;
    work()?;
    Ok(megabytes("VmHWM:")? - before)
}
