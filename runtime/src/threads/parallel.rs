//! Shares the numbered pieces of one command among threads.
//!
//! The thread that runs the command leads, and never waits for a helper to wake. Each thread starts on its
//! own run of pieces, the same from launch to launch, so that it finds its data in its own cache. When that
//! is used up it takes from the others' runs, which evens out kernels whose work is uneven.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use crossbeam_utils::CachePadded;

use super::{poll, pool};
use crate::{Error, Result, contain_panic};

/// Work shorter than this is done before a helper could be of use.
pub const WORTH_SHARING: Duration = Duration::from_micros(12);
/// How long the leader polls for the last pieces before it sleeps.
const POLL: Duration = Duration::from_micros(200);

/// Does each piece that the iterator gives. It is called once on each thread that gets any.
pub type Body<'a> = dyn Fn(&mut dyn Iterator<Item = usize>) -> Result<()> + Sync + 'a;

struct Job {
    /// Dangles once every piece is accounted for, when no thread can claim one any more.
    body: &'static Body<'static>,
    pieces: usize,
    /// The next piece of each thread's run.
    next: Vec<CachePadded<AtomicUsize>>,
    accounted: AtomicUsize,
    busy_nanoseconds: AtomicU64,
    failure: OnceLock<Error>,
    leader: Thread,
}

/// Does all the pieces on up to `threads` threads, and gives the sum of the times that they spent.
///
/// Unless the work is `known_long`, helpers are called only once it has turned out to be.
pub fn share(pieces: usize, threads: usize, known_long: bool, body: &Body) -> Result<Duration> {
    let (start, threads) = (Instant::now(), threads.min(pieces));
    if threads <= 1 {
        return body(&mut (0..pieces)).map(|()| start.elapsed());
    }
    let job = Arc::new(Job {
        // SAFETY: this function returns only when all pieces are accounted for, and `Job::work` calls the
        // body only between claiming a piece and accounting for it.
        body: unsafe { std::mem::transmute::<&Body, &'static Body<'static>>(body) },
        pieces,
        next: (0..threads).map(|run| AtomicUsize::new(run * pieces / threads).into()).collect(),
        accounted: 0.into(),
        busy_nanoseconds: 0.into(),
        failure: OnceLock::new(),
        leader: thread::current(),
    });
    let mut is_alone = true;
    job.work(0, || {
        if is_alone && (known_long || start.elapsed() > WORTH_SHARING / 2) {
            is_alone = false;
            (1..threads).for_each(|_| job.call_helper());
        }
    });
    job.wait();
    let busy = Duration::from_nanos(job.busy_nanoseconds.load(Relaxed));
    job.failure.get().cloned().map_or(Ok(busy), Err)
}

impl Job {
    fn call_helper(self: &Arc<Job>) {
        let job = self.clone();
        pool::spawn(move || {
            job.work(1 + rayon::current_thread_index().unwrap_or(0) % (job.next.len() - 1), || ());
            job.leader.unpark();
        });
    }

    /// The pieces that this thread can get, starting with those of run `first`.
    fn claims(&self, first: usize) -> impl Iterator<Item = usize> {
        let runs = self.next.len();
        (first..runs).chain(0..first).flat_map(move |run| {
            let end = (run + 1) * self.pieces / runs;
            let claim = move |piece| (piece < end).then_some(piece + 1);
            std::iter::from_fn(move || self.next[run].fetch_update(Relaxed, Relaxed, claim).ok())
        })
    }

    fn work(&self, first_run: usize, mut before_piece: impl FnMut()) {
        let (start, mut claimed) = (Instant::now(), 0);
        let counted = self.claims(first_run).inspect(|_| {
            claimed += 1;
            before_piece();
        });
        let mut claims = counted.peekable();
        if claims.peek().is_none() {
            return;
        }
        if let Err(error) = contain_panic(|| (self.body)(&mut claims)) {
            self.failure.get_or_init(|| error);
        }
        claims.for_each(drop);
        self.busy_nanoseconds.fetch_add(start.elapsed().as_nanos() as u64, Relaxed);
        self.accounted.fetch_add(claimed, Release);
    }

    fn wait(&self) {
        let is_done = || self.accounted.load(Acquire) == self.pieces;
        poll(POLL, is_done);
        while !is_done() {
            thread::park();
        }
    }
}
