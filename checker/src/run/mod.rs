//! The host's side of one launch of a checked kernel.
//!
//! Groups run in order on one thread, so that the same launch always gives the same reports.

mod access;
mod cells;
mod faults;
mod group;
mod history;
mod objects;
mod races;
mod record;

use std::array::from_fn;
use std::ops::Range;

use ferrocl_builtins::host::PRINTF;
use ferrocl_ir::abi::{Bounds, Launch};
use ferrocl_ir::{Kernel, Module};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::abi::Service;
use crate::description::{Description, What};
use faults::{Fault, Faults};
use group::Group;
use objects::Memory;
use races::{Actor, Races};

/// A part of a buffer that the host has mapped.
#[derive(Clone, Debug)]
pub struct Map {
    pub addresses: Range<u64>,
    pub is_for_writing: bool,
}

/// The memory behind a buffer, image or local argument.
#[derive(Clone, Debug, Default)]
pub struct Buffer {
    /// Where the argument lies in the argument block.
    pub offset: u32,
    /// Unused for local memory.
    pub start: u64,
    pub bytes: u64,
    pub is_read_only: bool,
    pub is_write_only: bool,
    pub maps: Vec<Map>,
}

/// One launch, as it would be without checking.
pub struct Setup<'a> {
    /// The module that was given to [`crate::instrument`], and what that gave.
    pub module: &'a Module,
    pub description: &'a Description,
    pub launch: &'a Launch,
    /// What the launch's `arguments` and `data` point to.
    pub arguments: &'a [u8],
    pub data: u64,
    /// The enqueued local size.
    pub local: [u64; 3],
    pub buffers: &'a [Buffer],
    /// Whether the kernel may follow pointers into the application's own memory.
    pub reaches_other_memory: bool,
}

impl<'a> Setup<'a> {
    fn kernel(&self) -> &'a Kernel {
        &self.module.kernels[self.description.kernel]
    }

    /// The work-items of the group with this place in the order.
    fn group(&self, number: u64) -> Bounds {
        let ([across, down, _], size) = (self.launch.num_groups, self.launch.global_size);
        let id = [number % across, number / across % down, number / across / down];
        let start = from_fn(|axis| id[axis] * self.local[axis]);
        Bounds { start, end: from_fn(|axis| size[axis].min(start[axis] + self.local[axis])) }
    }
}

pub struct Run<'a> {
    setup: Setup<'a>,
    memory: Memory,
    races: Races<'a>,
    group: Group,
    faults: Faults,
    /// Pages of the application's that are known to be mapped.
    host_pages: FxHashSet<u64>,
}

impl<'a> Run<'a> {
    /// Gives nothing if there is no memory for the shadows.
    ///
    /// # Safety
    /// The buffers and the data must be as `setup` says for as long as the run lives.
    pub unsafe fn new(setup: Setup<'a>) -> Option<Run<'a>> {
        let mut races = Races::new(setup.description, setup.local.iter().product::<u64>() as usize);
        let memory = Memory::new(&setup, &mut races.cells)?;
        Some(Run {
            setup,
            memory,
            races,
            group: Group::default(),
            faults: Faults::default(),
            host_pages: FxHashSet::default(),
        })
    }

    /// Has `enter` run the checked code on each group, one work-item at a time, and records what is found.
    pub fn execute(mut self, mut enter: impl FnMut(&Launch, &Bounds)) {
        for number in 0..self.setup.launch.num_groups.iter().product() {
            let bounds = self.setup.group(number);
            self.begin_group(
                number,
                (0..3).map(|axis| (bounds.end[axis] - bounds.start[axis]) as usize).product(),
            );
            let (arguments, unchecked) = (self.memory.arguments as *const u8, self.setup.launch);
            enter(&Launch { arguments, host, context: (&raw mut self).cast(), ..*unchecked }, &bounds);
            self.end_group();
        }
        self.faults.finish();
    }

    #[inline]
    fn serve(&mut self, service: Service, actor: Actor, args: &[u64]) -> u64 {
        match service {
            Service::Load => return self.load(actor, args[0]),
            Service::Atomic => return self.atomic(actor, args[0], args[1] as u32),
            Service::Copy => return self.copy(actor, from_fn(|at| args[at]), args[5]),
            Service::Store => self.store(actor, args[0]),
            Service::Declare => self.declare(args[0] as usize, actor.item),
            Service::Uninitialised => self.report(actor, Fault::Use { origin: args[0] as u32 }),
            Service::Misaligned => self.check_alignment(actor, args[0]),
            Service::Fault if self.site(actor).what == What::Division => self.report(actor, Fault::Division),
            Service::Fault => self.report(actor, Fault::NotFinite { is_nan: args[0] != 0 }),
            Service::Pixel => self.report(
                actor,
                Fault::Pixel { data: args[0], position: from_fn(|axis| args[1 + axis] as i32) },
            ),
            Service::Arrive => self.arrive(actor, args[0] as u32),
            Service::Depart => self.depart(actor.item),
            Service::Wait => self.wait(args[0]),
        }
        0
    }

    /// Passes a call of the library's on to the runtime. `printf` may be given pointers.
    #[cold]
    fn pass_on(&self, function: u64, args: &[u64]) -> u64 {
        let plain =
            |&arg: &u64| if function == u64::from(PRINTF) { self.memory.without_tag(arg, 0) } else { arg };
        let (args, launch) = (args.iter().map(plain).collect::<SmallVec<[u64; 8]>>(), self.setup.launch);
        // SAFETY: this is the call that unchecked code would have made.
        unsafe { (launch.host)(launch, function, args.as_ptr(), args.len() as u64) }
    }
}

/// An [`ferrocl_ir::abi::Host`] for a launch whose context is a [`Run`].
unsafe extern "C" fn host(launch: *const Launch, function: u64, args: *const u64, count: u64) -> u64 {
    // SAFETY: generated code passes its own launch and at least one operand, and `execute` has lent it the run.
    let (run, args) = unsafe {
        (&mut *(*launch).context.cast::<Run>().cast_mut(), std::slice::from_raw_parts(args, count as usize))
    };
    match (Service::from_repr(function as u16), args) {
        (Some(service), &[place, item, ref args @ ..]) => run.serve(
            service,
            Actor { site: place as u32, chain: (place >> 32) as u32, item: item as u32 },
            args,
        ),
        _ => run.pass_on(function, args),
    }
}
