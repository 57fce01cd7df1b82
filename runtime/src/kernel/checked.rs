//! Launches under the checker.

use std::sync::Arc;

use ferrocl_checker::{Buffer, Run, Setup};
use ferrocl_ir::abi::{ARENA_ALIGN, Bounds, LOCAL_SLACK};

use super::host::Host;
use super::launch::Launch;
use crate::program::Checked;
use crate::threads::workspace::run_kernels;
use crate::{Queue, Result, error};

/// What the checker needs beyond an ordinary launch.
pub struct Check {
    pub kernel: Arc<Checked>,
    pub buffers: Vec<Buffer>,
    pub reaches_other_memory: bool,
}

impl Check {
    /// The launch's variants must be those of the checked kernel.
    pub fn run(&self, launch: &Launch, queue: &Queue, host: &Host) -> Result<()> {
        let unchecked = launch.describe(host);
        let setup = Setup {
            module: &launch.executable.module,
            description: &self.kernel.description,
            launch: &unchecked,
            arguments: launch.arguments.bytes(),
            data: unchecked.data as u64,
            local: launch.range.local,
            buffers: &self.buffers,
            reaches_other_memory: self.reaches_other_memory,
        };
        // SAFETY: the command keeps the arguments alive, and the launch the program's data.
        let run = unsafe { Run::new(setup) }
            .ok_or_else(|| error!(CL_OUT_OF_HOST_MEMORY, "no memory to check the kernel"))?;
        let arena_bytes =
            launch.parts.iter().map(|(_, variant)| variant.plan.arena_bytes as usize).max().unwrap_or(0);
        let local_offset = (arena_bytes + LOCAL_SLACK).next_multiple_of(ARENA_ALIGN);
        run_kernels(queue.context.id, local_offset + LOCAL_SLACK, |arena| {
            run.execute(|checked, group| {
                let holds = |part: &Bounds| {
                    (0..3).all(|axis| (part.start[axis]..part.end[axis]).contains(&group.start[axis]))
                };
                for (_, variant) in launch.parts.iter().filter(|(part, _)| holds(part)) {
                    // SAFETY: the variant was compiled for this part of the launch, and the arena has its size.
                    unsafe { variant.entry()(checked, arena, arena.add(local_offset), group) };
                }
            });
        })
    }
}
