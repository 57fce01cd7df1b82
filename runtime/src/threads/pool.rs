//! The worker threads, which live as guests in the host's process.
//!
//! They start on first use and take none of the host's signals. Before a fork they finish what they have,
//! so that the child inherits no half-done command and no held lock; the child then starts its own.

use std::cell::Cell;
use std::mem::MaybeUninit;
use std::ptr::null_mut;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize};
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_queue::SegQueue;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::device::now;

/// Callbacks and native kernels run on the workers' stacks, and may expect what a main thread has.
const STACK_BYTES: usize = 8 << 20;
/// A worker may be in a callback that waits for the very thread that forks, so no wait for one is endless.
const PATIENCE_AT_FORK: Duration = Duration::from_secs(10);
/// How long new work is held back after that wait. The host's own fork handlers may be waiting for it.
const HOLD_AT_FORK: Duration = Duration::from_secs(1);
const PATIENCE_AT_EXIT: Duration = Duration::from_secs(1);
/// How long a worker polls for another task before it sleeps. A sleeper takes tens of microseconds to wake,
/// which would be much of a short kernel in a series.
const LINGER: Duration = Duration::from_micros(300);

type Task = Box<dyn FnOnce() + Send>;

/// What a child must not inherit from its parent.
#[derive(Default)]
struct Pool {
    /// `None` if the system has refused to start threads.
    threads: OnceLock<Option<ThreadPool>>,
    /// The tasks that have not ended.
    tasks: AtomicUsize,
    /// Those of them that the process should not exit without.
    errands: AtomicUsize,
    /// Those that no thread has picked up from `threads` yet.
    unclaimed: AtomicUsize,
    /// The lingering workers, less the tasks in `handed` or on their way there.
    lingering: AtomicUsize,
    handed: SegQueue<Task>,
    /// The threads that are about to fork.
    forks: AtomicUsize,
    /// The time until which they hold back new work.
    held_until: AtomicU64,
}

static POOL: AtomicPtr<Pool> = AtomicPtr::new(null_mut());
static SIZE: AtomicUsize = AtomicUsize::new(1);
static ABANDONED_BEFORE: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static IS_WORKER: Cell<bool> = const { Cell::new(false) };
    /// The calls of [`run_here`] that this thread is in. If it forks from a callback, the child goes on with them.
    static OWN_TASKS: Cell<usize> = const { Cell::new(0) };
}

fn pool() -> &'static Pool {
    // SAFETY: `prepare` runs before any object exists, and no pool is ever freed.
    unsafe { &*POOL.load(SeqCst) }
}

fn replace_pool() {
    POOL.store(Box::into_raw(Box::default()), SeqCst);
}

/// Sets the number of workers, without starting them.
pub fn prepare(threads: usize) {
    SIZE.store(threads, SeqCst);
    replace_pool();
    // SAFETY: the library is never unloaded, so the handlers stay valid.
    unsafe {
        libc::pthread_atfork(Some(before_fork), Some(after_fork_in_parent), Some(after_fork_in_child));
        libc::atexit(before_exit);
    }
}

/// Runs a task on a worker, or right here in a process that cannot have any.
pub fn spawn(task: impl FnOnce() + Send + 'static) {
    let pool = pool();
    pool.let_forks_pass();
    let Some(threads) = pool.threads.get_or_init(start_threads) else { return task() };
    pool.tasks.fetch_add(1, SeqCst);
    if pool.take_lingerer() {
        return pool.handed.push(Box::new(task));
    }
    pool.unclaimed.fetch_add(1, SeqCst);
    threads.spawn(move || {
        pool.unclaimed.fetch_sub(1, SeqCst);
        let mut next: Option<Task> = Some(Box::new(task));
        while let Some(task) = next {
            task();
            pool.tasks.fetch_sub(1, SeqCst);
            next = pool.linger();
        }
    });
}

/// Runs a task on this thread. A fork waits for it as for one on a worker.
pub fn run_here<T>(task: impl FnOnce() -> T) -> T {
    pool().let_forks_pass();
    pool().tasks.fetch_add(1, SeqCst);
    OWN_TASKS.set(OWN_TASKS.get() + 1);
    let result = task();
    OWN_TASKS.set(OWN_TASKS.get() - 1);
    pool().tasks.fetch_sub(1, SeqCst);
    result
}

impl Pool {
    /// Holds back new work until no thread is about to fork. A task goes on, since the fork waits for it.
    fn let_forks_pass(&self) {
        let is_in_task = || IS_WORKER.get() || OWN_TASKS.get() > 0;
        while self.forks.load(SeqCst) > 0 && !is_in_task() && now() < self.held_until.load(SeqCst) {
            nap();
        }
    }

    fn hold_for(&self, time: Duration) {
        self.held_until.store(now() + time.as_nanos() as u64, SeqCst);
    }

    fn has_tasks_elsewhere(&self) -> bool {
        self.tasks.load(SeqCst) > OWN_TASKS.get()
    }

    fn take_lingerer(&self) -> bool {
        self.lingering.fetch_update(SeqCst, SeqCst, |count| count.checked_sub(1)).is_ok()
    }

    fn linger(&self) -> Option<Task> {
        let start = Instant::now();
        self.lingering.fetch_add(1, SeqCst);
        loop {
            if let Some(task) = self.handed.pop() {
                return Some(task);
            }
            // A worker that cannot take itself off the count has been promised a task.
            if (start.elapsed() > LINGER || self.unclaimed.load(SeqCst) > 0) && self.take_lingerer() {
                return None;
            }
            thread::yield_now();
        }
    }
}

/// Like [`spawn`], for a short task that the process waits for when it exits.
pub fn spawn_errand(task: impl FnOnce() + Send + 'static) {
    let pool = pool();
    pool.errands.fetch_add(1, SeqCst);
    spawn(move || {
        task();
        pool.errands.fetch_sub(1, SeqCst);
    });
}

/// Whether a command from this time, if it has not ended, was left to the workers of a parent process.
pub fn is_abandoned(queued: u64) -> bool {
    queued < ABANDONED_BEFORE.load(SeqCst)
}

fn start_threads() -> Option<ThreadPool> {
    let builder = ThreadPoolBuilder::new()
        .num_threads(SIZE.load(SeqCst))
        .stack_size(STACK_BYTES)
        .thread_name(|index| format!("ferrocl-{index}"))
        .start_handler(|_| IS_WORKER.set(true))
        .panic_handler(drop);
    with_signals_blocked(|| builder.build().ok())
}

/// Threads started by `work` inherit a mask that lets through only the signals of their own faults.
fn with_signals_blocked<T>(work: impl FnOnce() -> T) -> T {
    let (mut blocked, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: each set is filled in before it is read.
    unsafe {
        libc::sigfillset(blocked.as_mut_ptr());
        for signal in [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGTRAP, libc::SIGSYS] {
            libc::sigdelset(blocked.as_mut_ptr(), signal);
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, blocked.as_ptr(), before.as_mut_ptr());
        let result = work();
        libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), null_mut());
        result
    }
}

fn nap() {
    thread::sleep(Duration::from_micros(100));
}

fn wait_while(patience: Duration, is_busy: impl Fn() -> bool) {
    let start = Instant::now();
    while is_busy() && !IS_WORKER.get() && start.elapsed() < patience {
        nap();
    }
}

extern "C" fn before_fork() {
    let pool = pool();
    pool.hold_for(PATIENCE_AT_FORK + HOLD_AT_FORK);
    pool.forks.fetch_add(1, SeqCst);
    wait_while(PATIENCE_AT_FORK, || pool.has_tasks_elsewhere());
    pool.hold_for(HOLD_AT_FORK);
}

extern "C" fn after_fork_in_parent() {
    pool().forks.fetch_sub(1, SeqCst);
}

extern "C" fn after_fork_in_child() {
    if pool().has_tasks_elsewhere() {
        ABANDONED_BEFORE.store(now(), SeqCst);
    }
    replace_pool();
    pool().tasks.store(OWN_TASKS.get(), SeqCst);
}

extern "C" fn before_exit() {
    wait_while(PATIENCE_AT_EXIT, || pool().errands.load(SeqCst) > 0);
}
