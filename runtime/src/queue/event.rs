//! Events, which are also the scheduler: each counts what it still waits for, and whoever ends the last of
//! those runs it. No lock is held while a command or a callback runs.

use std::mem::take;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU64, AtomicUsize};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use opencl_sys::*;
use smallvec::SmallVec;

use super::Work;
use crate::device::now;
use crate::threads::{poll, pool};
use crate::{Context, Queue, Ref, Result, contain_panic, lock, require};

/// How long the host polls for a command to end. It is short, as the workers may want its core.
const POLL: Duration = Duration::from_micros(20);

pub struct Event {
    pub context: Ref<Context>,
    /// `None` for a user event.
    pub queue: Option<Ref<Queue>>,
    pub kind: cl_command_type,
    /// Only ever falls, and only under the lock of `state`.
    status: AtomicI32,
    is_profiled: bool,
    times: [AtomicU64; 4],
    /// The events that this one still waits for, and one more until it is started or, by the user, set.
    blockers: AtomicUsize,
    /// An event in its wait list has failed.
    is_doomed: AtomicBool,
    state: Mutex<State>,
    ended: Condvar,
}

/// The points in a command's life that profiling records.
#[derive(Clone, Copy)]
pub enum Moment {
    Queued,
    Submitted,
    Started,
    Ended,
}

/// The status that a callback waits for, and the callback, which is given that status or an error.
type Callback = (cl_int, Box<dyn FnOnce(cl_int) + Send>);

type Ready = SmallVec<[Ref<Event>; 1]>;

#[derive(Default)]
struct State {
    work: Option<Work>,
    dependents: SmallVec<[Dependent; 1]>,
    callbacks: Vec<Callback>,
    has_sleepers: bool,
}

struct Dependent {
    event: Ref<Event>,
    /// It named this event in its wait list, and does not merely come later in the queue.
    shares_failure: bool,
}

impl Event {
    fn new(
        context: Ref<Context>,
        queue: Option<Ref<Queue>>,
        kind: cl_command_type,
        work: Option<Work>,
    ) -> Ref<Event> {
        Ref::new(Event {
            context,
            kind,
            status: AtomicI32::new(if queue.is_some() { CL_QUEUED } else { CL_SUBMITTED }),
            is_profiled: queue.as_ref().is_some_and(|queue| queue.flags() & CL_QUEUE_PROFILING_ENABLE != 0),
            queue,
            times: [now(), 0, 0, 0].map(AtomicU64::new),
            blockers: 1.into(),
            is_doomed: false.into(),
            state: Mutex::new(State { work, ..State::default() }),
            ended: Condvar::new(),
        })
    }

    pub fn for_user(context: Ref<Context>) -> Ref<Event> {
        Event::new(context, None, CL_COMMAND_USER, None)
    }

    pub(super) fn for_command(queue: &Ref<Queue>, kind: cl_command_type, work: Work) -> Ref<Event> {
        Event::new(queue.context.clone(), Some(queue.clone()), kind, Some(work))
    }

    pub fn status(&self) -> cl_int {
        let status = self.status.load(Acquire);
        let is_lost =
            status > CL_COMPLETE && self.queue.is_some() && pool::is_abandoned(self.times[0].load(Relaxed));
        if is_lost { CL_OUT_OF_RESOURCES } else { status }
    }

    pub(super) fn has_ended(&self) -> bool {
        self.status() <= CL_COMPLETE
    }

    pub fn time(&self, moment: Moment) -> Result<u64> {
        require!(
            self.is_profiled,
            CL_PROFILING_INFO_NOT_AVAILABLE,
            "the event is not from a queue with profiling"
        );
        require!(
            self.status() == CL_COMPLETE,
            CL_PROFILING_INFO_NOT_AVAILABLE,
            "the command is not complete"
        );
        Ok(self.times[moment as usize].load(Relaxed))
    }

    fn stamp(&self, moment: Moment) {
        if self.is_profiled {
            self.times[moment as usize].store(now(), Relaxed);
        }
    }

    pub fn set_user_status(&self, status: cl_int) -> Result<()> {
        require!(self.queue.is_none(), CL_INVALID_EVENT, "the event is not a user event");
        require!(status <= CL_COMPLETE, CL_INVALID_VALUE, "the status must be CL_COMPLETE or negative");
        require!(self.blockers.swap(0, AcqRel) == 1, CL_INVALID_OPERATION, "the status has already been set");
        self.end_user_event(status);
        Ok(())
    }

    fn end_user_event(&self, status: cl_int) {
        pool::run_here(|| self.advance(status).into_iter().for_each(Ref::hand_over));
    }

    /// Calls back once the status is `trigger` or lower, which it may already be.
    pub fn on_status(&self, trigger: cl_int, callback: impl FnOnce(cl_int) + Send + 'static) -> Result<()> {
        require!(
            (CL_COMPLETE..=CL_SUBMITTED).contains(&trigger),
            CL_INVALID_VALUE,
            "{trigger} has no callbacks"
        );
        let mut state = lock(&self.state);
        let status = self.status();
        if status > trigger {
            state.callbacks.push((trigger, Box::new(callback)));
        } else {
            drop(state);
            callback(status_for_callback(trigger, status));
        }
        Ok(())
    }

    pub(super) fn wait(&self) {
        if !poll(POLL, || self.has_ended()) {
            let mut state = lock(&self.state);
            state.has_sleepers = true;
            drop(self.ended.wait_while(state, |_| !self.has_ended()).unwrap_or_else(PoisonError::into_inner));
        }
    }

    pub fn wait_for_all(events: &[Ref<Event>]) -> Result<()> {
        events.iter().for_each(|event| event.wait());
        let worst = events.iter().map(|event| event.status()).min().unwrap_or(CL_COMPLETE);
        require!(
            worst == CL_COMPLETE,
            CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
            "a command ended with {worst}"
        );
        Ok(())
    }

    /// Lowers the status and runs the callbacks that are due. Gives the commands that are now free to run.
    fn advance(&self, status: cl_int) -> Ready {
        let mut state = lock(&self.state);
        self.status.store(status, Release);
        let mut due: Vec<_> = state.callbacks.extract_if(.., |(trigger, _)| status <= *trigger).collect();
        let has_ended = status <= CL_COMPLETE;
        let dependents = if has_ended { take(&mut state.dependents) } else { SmallVec::new() };
        let must_wake = has_ended && state.has_sleepers;
        drop(state);
        if must_wake {
            self.ended.notify_all();
        }
        due.sort_by_key(|(trigger, _)| -trigger);
        due.into_iter().for_each(|(trigger, callback)| callback(status_for_callback(trigger, status)));
        dependents.into_iter().filter_map(|dependent| dependent.unblock(status)).collect()
    }

    /// Runs a command that waits for nothing any more.
    fn execute(&self) -> Ready {
        let queue = self.queue.as_deref().expect("a user event is never run");
        let Work { action, memory, .. } = lock(&self.state).work.take().expect("a command runs once");
        let status = if self.is_doomed.load(Relaxed) {
            drop(action);
            CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
        } else {
            self.advance(CL_RUNNING);
            self.stamp(Moment::Started);
            let outcome = action.map_or(Ok(()), |action| contain_panic(|| action(queue)));
            self.stamp(Moment::Ended);
            let outcome =
                outcome.inspect_err(|error| self.context.report(&format!("a command failed: {error}")));
            outcome.map_or_else(|error| error.code, |()| CL_COMPLETE)
        };
        // Whoever has waited for the command may expect its own release of an object to be the last.
        drop(memory);
        self.advance(status)
    }
}

fn status_for_callback(trigger: cl_int, status: cl_int) -> cl_int {
    if status < 0 { status } else { trigger }
}

impl Dependent {
    /// Notes that an event it waited for has ended. Gives the command if that was the last.
    fn unblock(self, status: cl_int) -> Option<Ref<Event>> {
        if status < 0 && self.shares_failure {
            self.event.is_doomed.store(true, Relaxed);
        }
        let is_free = self.event.blockers.fetch_sub(1, AcqRel) == 1;
        is_free.then_some(self.event).inspect(|event| event.stamp(Moment::Submitted))
    }
}

impl Ref<Event> {
    /// Lets a new command run once all those events have ended.
    pub(super) fn start(&self, predecessors: &[Ref<Event>], wait_list: &[Ref<Event>], may_run_here: bool) {
        for (events, shares_failure) in [(predecessors, false), (wait_list, true)] {
            events.iter().for_each(|earlier| self.follow(earlier, shares_failure));
        }
        match (Dependent { event: self.clone(), shares_failure: false }).unblock(CL_COMPLETE) {
            Some(event) if may_run_here => event.execute().into_iter().for_each(Ref::hand_over),
            Some(event) => event.hand_over(),
            None => {}
        }
    }

    fn follow(&self, earlier: &Event, shares_failure: bool) {
        self.blockers.fetch_add(1, Relaxed);
        let dependent = Dependent { event: self.clone(), shares_failure };
        let mut state = lock(&earlier.state);
        if earlier.has_ended() {
            dependent.unblock(earlier.status());
        } else {
            state.dependents.push(dependent);
        }
    }

    /// Has a worker run this command, and then one of those that it sets free, and so on.
    fn hand_over(self) {
        self.advance(CL_SUBMITTED);
        pool::spawn(move || {
            let mut next = Some(self);
            while let Some(event) = next {
                let mut ready = event.execute();
                next = ready.pop();
                ready.into_iter().for_each(Ref::hand_over);
            }
        });
    }
}

impl Drop for Event {
    /// A user event that is released unset can never complete, so the commands that wait for it fail.
    fn drop(&mut self) {
        if !self.has_ended() {
            self.end_user_event(CL_INVALID_EVENT);
        }
    }
}
