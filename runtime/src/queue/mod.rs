//! Command queues. A queue only decides what each command waits for; the events do the rest.

mod command;
mod event;

use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

pub use command::{Command, Work};
pub use event::{Event, Moment};
use opencl_sys::*;
use smallvec::SmallVec;

use crate::device::QUEUE_PROPERTIES;
use crate::object::WeakRef;
use crate::threads::pool;
use crate::{Context, Device, Ref, Result, lock, require};

pub struct Queue {
    pub context: Ref<Context>,
    pub device: Ref<Device>,
    /// The properties as the application gave them.
    pub properties: Vec<cl_properties>,
    flags: AtomicU64,
    order: Mutex<Order>,
}

/// The commands that later ones may have to wait for. One that is gone has ended.
#[derive(Default)]
struct Order {
    /// The last command that all later ones follow. In an in-order queue every command is such a one.
    barrier: Option<WeakRef<Event>>,
    since_barrier: Vec<WeakRef<Event>>,
}

impl Order {
    /// What a new command follows: the barrier, and with `all` the commands since.
    fn predecessors(&self, all: bool) -> SmallVec<[Ref<Event>; 1]> {
        let others = if all { &self.since_barrier[..] } else { &[] };
        self.barrier.iter().chain(others).filter_map(WeakRef::upgrade).collect()
    }

    /// Adds a command, and gives those that it follows.
    fn push(&mut self, event: &Ref<Event>, is_barrier: bool, follows_all: bool) -> SmallVec<[Ref<Event>; 1]> {
        let predecessors = self.predecessors(follows_all);
        if is_barrier {
            self.barrier = Some(event.downgrade());
            if follows_all {
                self.since_barrier.clear();
            }
        } else {
            if self.since_barrier.len() == self.since_barrier.capacity() {
                self.since_barrier.retain(|event| event.upgrade().is_some_and(|event| !event.has_ended()));
                let kept = self.since_barrier.len();
                self.since_barrier.reserve(kept);
            }
            self.since_barrier.push(event.downgrade());
        }
        predecessors
    }
}

fn check_flags(flags: cl_command_queue_properties) -> Result<()> {
    let on_device = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_ON_DEVICE;
    let for_device = if flags & on_device == on_device { on_device | CL_QUEUE_ON_DEVICE_DEFAULT } else { 0 };
    require!(
        flags & !(QUEUE_PROPERTIES | for_device) == 0,
        CL_INVALID_VALUE,
        "{flags:#x} are not a queue's properties"
    );
    require!(for_device == 0, CL_INVALID_QUEUE_PROPERTIES, "queues on the device are not supported");
    Ok(())
}

impl Queue {
    pub fn new(
        context: Ref<Context>,
        device: Ref<Device>,
        flags: cl_command_queue_properties,
        properties: Vec<cl_properties>,
    ) -> Result<Ref<Queue>> {
        context.check_device(&device)?;
        check_flags(flags)?;
        Ok(Ref::new(Queue { context, device, properties, flags: flags.into(), order: Mutex::default() }))
    }

    pub fn flags(&self) -> cl_command_queue_properties {
        self.flags.load(Relaxed)
    }

    /// Turns properties on or off, as OpenCL 1.0 allowed.
    pub fn set_flags(&self, flags: cl_command_queue_properties, enable: bool) -> Result<()> {
        check_flags(flags)?;
        if flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0 {
            self.finish();
        }
        self.flags.store(if enable { self.flags() | flags } else { self.flags() & !flags }, Relaxed);
        Ok(())
    }

    /// Waits for every command so far to end, well or badly.
    pub fn finish(&self) {
        let outstanding = lock(&self.order).predecessors(true);
        outstanding.iter().for_each(|event| event.wait());
    }

    /// The threads that one command may use.
    pub(crate) fn threads(&self) -> usize {
        self.context
            .settings
            .threads
            .map_or(usize::MAX, |limit| limit.get().into())
            .min(self.device.compute_units)
    }
}

impl Ref<Queue> {
    /// Adds a command that runs after `wait_list`, and fails if any of those does.
    pub fn enqueue(&self, command: Command, wait_list: &[Ref<Event>]) -> Result<Ref<Event>> {
        let Command { kind, work, is_blocking } = command;
        work.memory
            .iter()
            .try_for_each(|memory| self.context.check_same(&memory.context, "memory object"))?;
        let is_barrier = kind == CL_COMMAND_BARRIER;
        let in_order = self.flags() & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0;
        let follows_all = in_order || ((is_barrier || kind == CL_COMMAND_MARKER) && wait_list.is_empty());
        let may_run_here = is_blocking || work.is_brief;
        let event = Event::for_command(self, kind, work);
        // A forked child would wait for ever for a command that is in the order, but that nobody will run.
        pool::run_here(|| {
            let predecessors = lock(&self.order).push(&event, in_order || is_barrier, follows_all);
            event.start(&predecessors, wait_list, may_run_here);
        });
        if is_blocking {
            Event::wait_for_all(std::slice::from_ref(&event))?;
        }
        Ok(event)
    }
}
