//! `ferrocl demo`.

use std::io::{Write, stdout};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use ferrocl_client::{Range, sys};

use crate::library::{Backend, Unpacked, uncached_context};

const N: usize = 512;
const RUNS: usize = 10;

/// Build, run and check a matrix product, and print its times
#[derive(clap::Args)]
pub struct Demo {
    /// The code generator [default: avx2 if the CPU has it, else cranelift]
    #[arg(long)]
    backend: Option<Backend>,
}

impl Demo {
    pub fn execute(self) -> Result<ExitCode> {
        let context = uncached_context(Unpacked::new()?.driver, self.backend)?;
        let queue = context.queue()?;
        // Small whole numbers, so that every sum is exact in any order.
        let matrix = |period: usize| (0..N * N).map(|i| (i % period) as f32 - 3.0).collect::<Vec<_>>();
        let (a, b) = (matrix(7), matrix(11));
        let buffers = [context.buffer(&vec![0f32; N * N])?, context.buffer(&a)?, context.buffer(&b)?];
        let range = Range::new(&[N, N], &[16, 16]);

        let start = Instant::now();
        let mut kernel = context.build(include_str!("demo.cl"), "")?.kernel("multiply")?;
        for (index, buffer) in buffers.iter().enumerate() {
            kernel.set_memory(index, buffer)?;
        }
        kernel.set_value(3, N as i32)?;
        queue.launch(&kernel, &range)?.wait()?;
        let first = start.elapsed();

        let mut best = Duration::MAX;
        for _ in 0..RUNS {
            let start = Instant::now();
            queue.launch(&kernel, &range)?.wait()?;
            best = best.min(start.elapsed());
        }
        ensure!(queue.read::<f32>(&buffers[0])? == multiply(&a, &b), "the kernel's result is wrong");

        let device = context.driver().device_info(sys::CL_DEVICE_NAME)?.text();
        let gflops = 2.0 * N.pow(3) as f64 / best.as_secs_f64() / 1e9;
        let mut out = stdout();
        writeln!(out, "device                  {device}")?;
        writeln!(out, "kernel                  {N} x {N} matrix product in local memory")?;
        writeln!(out, "source to first result  {first:.1?}")?;
        writeln!(out, "best of {RUNS} runs         {best:.1?} ({gflops:.0} GFLOP/s)")?;
        writeln!(out, "result                  all {} values are right", N * N)?;
        Ok(ExitCode::SUCCESS)
    }
}

fn multiply(a: &[f32], b: &[f32]) -> Vec<f32> {
    let mut c = vec![0.0; N * N];
    for (c_row, a_row) in c.chunks_mut(N).zip(a.chunks(N)) {
        for (a, b_row) in a_row.iter().zip(b.chunks(N)) {
            c_row.iter_mut().zip(b_row).for_each(|(c, b)| *c += a * b);
        }
    }
    c
}
