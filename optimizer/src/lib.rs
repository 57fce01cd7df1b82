//! Turns the scalar code of one work-item into wide code for a box of them.
#![forbid(unsafe_code)]

mod arena;
mod choose;
mod clean;
mod group;
mod launch;
mod layout;
mod loops;
mod mask;
mod memory;
mod profile;
pub mod rewrite;
mod scalar;
mod shape;
mod specialize;
mod version;
mod wide;

use ferrocl_ir::{Function, Kernel, Module, Op, Target, Unit};
use serde::{Deserialize, Serialize};

use choose::{CalleeWaits, Chooser};
use group::Split;
use launch::Shared;
use layout::{Layout, Owners};
pub use memory::Accumulator;
pub use profile::Profile;
use scalar::Facts;
pub use specialize::{Buffer, LaunchShape, Specialization};

/// Choices that hold for every kernel of a context.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Options {
    /// Runs one work-item at a time.
    pub scalar: bool,
}

/// A kernel that is ready for a back end.
pub struct Lowered {
    pub unit: Unit,
    pub plan: Plan,
    /// How the kernel was vectorised, in a few lines for people.
    pub report: String,
}

/// How to run a lowered kernel.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plan {
    /// A box starts, in each dimension, a multiple of this many work-items from the start of its sub-launch,
    /// and ends likewise or where the sub-launch does.
    pub granule: [u64; 3],
    /// The dimensions from the one that runs fastest to the slowest. Cut the slowest first.
    pub order: [usize; 3],
    /// The bytes of arena that each worker needs.
    pub arena_bytes: u64,
    /// Roughly the instructions that one work-item costs, if it has no loop of unknown length.
    pub item_cost: Option<u32>,
    /// Whether a loop may wait for another work-item, or for the host.
    pub may_wait: bool,
    /// Whether [`Specialization::rival`] gives other code, for the same granule, that may turn out faster.
    pub has_rival: bool,
    /// The buffers of which each worker needs a copy. A rival has the same.
    pub accumulators: Vec<Accumulator>,
}

/// The kernel needs more private memory than one work-group can address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TooLarge;

/// What the loops around a stretch add to its code.
const STRETCH_COST: u32 = 20;

/// Compiles one kernel of a linked module for the launches that have this specialization.
pub fn lower(
    module: &Module,
    kernel: &Kernel,
    profile: &Profile,
    specialization: &Specialization,
    target: Target,
    options: Options,
) -> Result<Lowered, TooLarge> {
    let specialization = &specialization.for_kernel(kernel);
    let layout = Layout::new(profile, specialization);
    let mut facts = Facts::new(module, kernel, specialization, layout);
    let mut program = scalar::simplify(&mut facts);
    let lanes = if options.scalar { 1 } else { target.lanes() as u32 };
    let owners = match layout {
        Layout::Grouped { size } if group::has_barrier(&program.kernel, program.kernel.body()) => {
            Owners::Group(size)
        }
        _ => Owners::for_tiles(lanes, memory::private_bytes(&program)),
    };
    memory::lower(&mut program, &mut facts, owners);
    let accumulators = memory::accumulate(&mut program, &mut facts);
    let (item_cost, streamed) =
        (item_cost(&program.kernel), memory::streamed_buffers(&program, specialization));
    let waits = CalleeWaits::new(program.callees.values().flatten());
    let may_wait = choose::may_wait(&program.kernel, Some(waits));
    let mut arena = facts.arena;
    let (split, most_items) = match owners {
        Owners::Group(_) => (group::split(&program.kernel, owners, &mut arena), u32::MAX),
        Owners::Tile(count) => (Split::whole(program.kernel), count),
    };
    let mut shared = Shared {
        target,
        specialization,
        arena,
        data: module.data_layout(),
        callees: &program.callees,
        waits,
        calls: Default::default(),
        streamed,
        has_streamed: false,
        loop_lanes: Some(lanes).filter(|&lanes| lanes > 1 && specialization.thorough),
        forms: Default::default(),
    };
    let share = if let Layout::Merged { .. } = layout { specialization.share } else { u32::MAX };
    let kernel_cost = split.stretches.iter().map(|stretch| stretch.cost(stretch.body()) + STRETCH_COST).sum();
    let chooser = Chooser { lanes, most_items, share, kernel_cost, is_alone: split.stretches.len() == 1 };
    let enqueued = specialization.group.map_or([1; 3], |(_, enqueued)| enqueued);
    let assembled = launch::assemble(&kernel.name, &split, layout, enqueued, chooser, &mut shared);
    let (granule, order, how) = match (layout, assembled.choices.first()) {
        (Layout::Merged { .. }, Some(choice)) => (choice.granule, choice.tile.order, "across groups"),
        _ => (enqueued, [0, 1, 2], "group by group"),
    };
    let has_rival = assembled.choices.iter().any(|choice| choice.has_rival);
    let plan = Plan {
        granule: granule.map(u64::from),
        order,
        arena_bytes: shared.arena.finish()?,
        item_cost,
        may_wait,
        has_rival,
        accumulators,
    };
    Ok(Lowered {
        unit: assembled.unit,
        plan,
        report: format!("{}: runs {how}\n{}", kernel.name, assembled.report),
    })
}

fn item_cost(kernel: &Function) -> Option<u32> {
    let is_unbounded =
        kernel.contains(kernel.body(), &mut |inst| matches!(kernel.op(inst), Op::Loop(_) | Op::Call(_)));
    (!is_unbounded).then(|| kernel.cost(kernel.body()))
}
