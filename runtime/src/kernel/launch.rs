//! Launches: from a kernel object and a range to calls of generated code.

use std::array::from_fn;
use std::sync::Arc;
use std::time::Duration;

use ferrocl_debug::gdb;
use ferrocl_debug::profile::{self, Activity};
use ferrocl_ir::abi::{self, ARENA_ALIGN, Bounds, LOCAL_SLACK};
use ferrocl_optimizer::{Buffer, LaunchShape, Specialization};
use smallvec::SmallVec;

use super::accumulators::with_copies;
use super::arguments::{Block, Snapshot};
use super::checked::Check;
use super::host::Host;
use super::range::{Grid, items};
use super::{Kernel, NdRange, RangeRequest};
use crate::device::machine;
use crate::program::{Executable, Explanation, Variant};
use crate::queue::Work;
use crate::threads::parallel::{self, WORTH_SHARING};
use crate::threads::pool;
use crate::threads::workspace::{flush_denormals, run_kernels};
use crate::{Queue, Result, lock, require};

/// A piece should take about this long, so that taking one costs nothing in comparison.
const PIECE_TIME: Duration = Duration::from_micros(4);
/// With this many pieces each, threads finish within a percent or so of each other.
const MAX_PIECES_PER_THREAD: usize = 64;
const MIN_PIECES_PER_THREAD: usize = 2;

/// All that a launch needs once it is in a queue.
pub(super) struct Launch {
    pub executable: Arc<Executable>,
    kernel: usize,
    pub range: NdRange,
    pub arguments: Block,
    buffers: SmallVec<[Buffer; 8]>,
    local_bytes: usize,
    /// The memory objects of the arguments, if the process is being profiled.
    objects: Vec<usize>,
    /// One, unless the groups are not uniform or the program is for gdb.
    pub parts: SmallVec<[(Bounds, Arc<Variant>); 1]>,
    check: Option<Box<Check>>,
}

impl NdRange {
    fn shape<'a>(&self, arguments: &'a Block) -> LaunchShape<'a> {
        let local_size = self.local.map(|side| side as u32);
        LaunchShape {
            global_size: self.global,
            global_offset: self.offset,
            local_size,
            enqueued_local_size: local_size,
            arguments: arguments.bytes(),
            buffers: &[],
            reaches_other_memory: false,
            cache_bytes: machine::CACHE.bytes,
            threads: 1,
            hot: false,
        }
    }
}

impl Kernel {
    /// Checks a launch, takes a copy of the arguments, and compiles what it needs.
    pub fn launch(&self, queue: &Queue, request: RangeRequest) -> Result<Work> {
        queue.context.check_same(self.context(), "kernel")?;
        require!(
            self.program.is_built_for(&queue.device),
            CL_INVALID_PROGRAM_EXECUTABLE,
            "the program is not built for this device"
        );
        let range = NdRange::new(self, &queue.device, request)?;
        let Snapshot { block, memory, buffers, local_bytes, reaches_other_memory, watched } = {
            let arguments = lock(&self.arguments);
            let (needed, limit) = (self.local_bytes_with(&arguments), queue.device.local_mem_size);
            require!(
                needed <= limit,
                CL_OUT_OF_RESOURCES,
                "the kernel needs {needed} bytes of local memory, of {limit}"
            );
            arguments.snapshot(self.signature())?
        };
        let check = watched.map(|buffers| {
            let kernel = self.executable.checked(self.context(), self.index);
            kernel.map(|kernel| Box::new(Check { kernel, buffers, reaches_other_memory }))
        });
        let check = check.transpose()?;
        let (code, index) =
            check.as_ref().map_or((&*self.executable, self.index), |check| (&check.kernel.executable, 0));
        // Checked code reaches its shadows as well.
        let reaches_other_memory = reaches_other_memory || check.is_some();
        let has_variants = self.executable.debug.is_none();
        let (mut parts, mut estimate) = (SmallVec::new(), has_variants.then_some(Duration::ZERO));
        for (bounds, local_size) in range.uniform_boxes().filter(|_| has_variants) {
            let shape = LaunchShape {
                local_size,
                buffers: &buffers,
                reaches_other_memory,
                threads: queue.threads(),
                ..range.shape(&block)
            };
            // The kernel's variants stay locked while one is compiled, and a forked child must not find them so.
            let variant = pool::run_here(|| code.variant(self.context(), index, &shape, items(&bounds)))?;
            // Through shared memory, a kernel with a loop may be waiting for the very thread that enqueues it.
            let may_wait =
                variant.plan.may_wait || (reaches_other_memory && variant.plan.item_cost.is_none());
            estimate = estimate
                .zip(variant.estimate(items(&bounds)))
                .filter(|_| !may_wait)
                .map(|(sum, part)| sum + part);
            parts.push((bounds, variant));
        }
        let objects =
            memory.iter().filter(|_| profile::is_on()).map(|memory| memory.root().address()).collect();
        let launch = Launch {
            executable: self.executable.clone(),
            kernel: self.index,
            objects,
            range,
            arguments: block,
            buffers,
            local_bytes,
            parts,
            check,
        };
        let estimate = estimate.map(|time| time / queue.threads() as u32);
        Ok(Work::new(estimate, move |queue| launch.run(queue)).using(memory))
    }

    /// Shows how the kernel is compiled for a large launch with this local size.
    pub fn explain(&self, what: Explanation, local: Option<[usize; 3]>) -> Result<String> {
        let local = local.or(self.required_group_size());
        let global = local.map_or([1 << 20, 1, 1], |local| {
            from_fn(|axis| if axis == 0 || local[axis] > 1 { local[axis].saturating_mul(4096) } else { 1 })
        });
        let request =
            RangeRequest { offset: None, global: &global, local: local.as_ref().map(|local| &local[..]) };
        let range = NdRange::new(self, &self.program.devices[0], request)?;
        let arguments = Block::typical(self.signature());
        let specialization =
            Specialization::new(self.executable.profile(self.index), &range.shape(&arguments));
        self.executable.explain(self.context(), self.index, &specialization, what)
    }
}

impl Launch {
    fn run(&self, queue: &Queue) -> Result<()> {
        let host = Host::new(self.executable.debug.is_none());
        let run = || match &self.executable.debug {
            _ if let Some(check) = &self.check => check.run(self, queue, &host),
            Some(program) => self.run_for_gdb(queue, &host, program),
            None => self
                .parts
                .iter()
                .try_for_each(|(bounds, variant)| self.run_part(queue, &host, *bounds, variant)),
        };
        let outcome = profile::time(run, |_| {
            let (kernel, NdRange { global, local, .. }) =
                (self.executable.kernel_name(self.kernel), self.range);
            Some(Activity::Run { kernel, global, local, memory: self.objects.clone() })
        });
        host.finish();
        outcome
    }

    fn run_for_gdb(&self, queue: &Queue, host: &Host, program: &gdb::Program) -> Result<()> {
        let (range, mut outcome) =
            (gdb::Range { launch: &self.describe(host), local_size: self.range.local }, Ok(()));
        run_kernels(queue.context.id, program.arena_bytes(range), |arena| {
            // SAFETY: the arena has the size that was asked for, and the command keeps the arguments alive.
            outcome = unsafe { program.run(self.kernel, range, arena) };
        })?;
        Ok(outcome?)
    }

    fn run_part(&self, queue: &Queue, host: &Host, bounds: Bounds, variant: &Variant) -> Result<()> {
        let (plan, threads, estimate) = (&variant.plan, queue.threads(), variant.estimate(items(&bounds)));
        // Helpers are called late for short work, and a group that waits for another would never call them.
        let is_short = !plan.may_wait && estimate.is_some_and(|time| time < WORTH_SHARING);
        // A kernel with a loop may take far longer than it did last time, so it must stay divisible.
        let pieces =
            if (threads == 1 && variant.open_trial().is_none()) || (is_short && plan.item_cost.is_some()) {
                1
            } else {
                let wanted =
                    estimate.map_or(usize::MAX, |time| time.div_duration_f32(PIECE_TIME) as usize / threads);
                threads * wanted.clamp(MIN_PIECES_PER_THREAD, MAX_PIECES_PER_THREAD)
            };
        let grid = Grid::new(bounds, plan, pieces);
        let trial = variant.open_trial().filter(|_| grid.pieces() > 1);
        let arena_bytes = trial.map_or(0, |trial| trial.rival.plan.arena_bytes).max(plan.arena_bytes);
        let local_offset = (arena_bytes as usize + LOCAL_SLACK).next_multiple_of(ARENA_ALIGN);
        let body = |pieces: &mut dyn Iterator<Item = usize>| {
            let launch = self.describe(host);
            run_kernels(queue.context.id, local_offset + self.local_bytes + LOCAL_SLACK, |arena| {
                if self.executable.flushes_denormals {
                    flush_denormals();
                }
                let run_piece = |piece| {
                    // SAFETY: the variant was compiled for this launch, the arena has the size that it asked
                    // for, and the command keeps the arguments alive. Beyond that a kernel is trusted.
                    let run = |variant: &Variant| unsafe {
                        variant.entry()(&launch, arena, arena.add(local_offset), &grid.piece(piece))
                    };
                    trial.map_or_else(|| run(variant), |trial| trial.run(variant, run));
                };
                // SAFETY: as above.
                unsafe {
                    with_copies(&plan.accumulators, &self.buffers, arena, || pieces.for_each(run_piece))
                };
            })
        };
        let time = parallel::share(grid.pieces(), threads, !is_short, &body)?;
        variant.record(items(&bounds), time);
        Ok(())
    }

    pub fn describe(&self, host: &Host) -> abi::Launch {
        let NdRange { dimensions, offset, global, local } = self.range;
        abi::Launch {
            global_size: global,
            global_offset: offset,
            num_groups: from_fn(|axis| global[axis].div_ceil(local[axis])),
            work_dim: dimensions as u64,
            arguments: self.arguments.bytes().as_ptr(),
            data: self.executable.data.start(),
            local_bytes: self.local_bytes as u64,
            host: Host::entry,
            context: std::ptr::from_ref(host).cast(),
        }
    }
}
