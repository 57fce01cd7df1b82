//! What a queue is asked to do.

use std::time::Duration;

use opencl_sys::cl_command_type;
use smallvec::SmallVec;

use crate::{Memory, Queue, Ref, Result};

/// Work expected to take less than this is done by the thread that enqueues it, if nothing is ahead of it.
/// Handing it to a worker and waking the host afterwards would add a noticeable part.
const BRIEF: Duration = Duration::from_millis(4);

type Action = Box<dyn FnOnce(&Queue) -> Result<()> + Send>;

/// Something to do, and the memory objects that must live until it is done.
pub struct Work {
    pub(super) action: Option<Action>,
    pub(super) memory: SmallVec<[Ref<Memory>; 4]>,
    pub(super) is_brief: bool,
}

pub struct Command {
    pub(super) kind: cl_command_type,
    pub(super) work: Work,
    pub(super) is_blocking: bool,
}

impl Work {
    /// For a command that only takes its place in the order. Host and device share all memory, so maps and
    /// migrations are such commands.
    pub fn nothing() -> Work {
        Work { action: None, memory: SmallVec::new(), is_brief: true }
    }

    /// `estimate` is `None` for work that may take any time, or wait for the host.
    pub fn new(
        estimate: Option<Duration>,
        action: impl FnOnce(&Queue) -> Result<()> + Send + 'static,
    ) -> Work {
        Work {
            action: Some(Box::new(action)),
            is_brief: estimate.is_some_and(|time| time < BRIEF),
            ..Work::nothing()
        }
    }

    pub fn using(mut self, memory: impl IntoIterator<Item = Ref<Memory>>) -> Work {
        self.memory.extend(memory);
        self
    }

    pub fn command(self, kind: cl_command_type) -> Command {
        Command { kind, work: self, is_blocking: false }
    }
}

impl Command {
    pub fn blocking(self, is_blocking: bool) -> Command {
        Command { is_blocking, ..self }
    }
}
