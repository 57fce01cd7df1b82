//! Finds out which of two variants is faster, where the optimiser cannot tell.
//!
//! Both give the same bits, so the rival simply runs some pieces of real launches. Those are spread among the
//! others, which makes the comparison fair when the work differs from launch to launch.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use super::Variant;
use crate::lock;

/// The rival runs one piece in this many.
const SHARE: usize = 7;
/// The rival's pieces that decide a trial.
const SAMPLES: usize = 24;
/// The rival must take less than this part of the time.
const MARGIN: f32 = 0.95;

pub struct Trial {
    pub rival: Arc<Variant>,
    /// The times of the holder's pieces, and of the rival's.
    times: Mutex<[Vec<Duration>; 2]>,
    rival_wins: OnceLock<bool>,
}

impl Trial {
    pub(super) fn new(rival: Variant) -> Trial {
        Trial { rival: Arc::new(rival), times: Mutex::default(), rival_wins: OnceLock::new() }
    }

    pub(super) fn rival_wins(&self) -> Option<bool> {
        self.rival_wins.get().copied()
    }

    /// Has one variant or the other run the next piece.
    pub fn run(&self, holder: &Variant, piece: impl FnOnce(&Variant)) {
        let is_rival = {
            let [own, other] = &*lock(&self.times);
            own.len() >= (SHARE - 1) * (other.len() + 1) && self.rival_wins().is_none()
        };
        let start = Instant::now();
        piece(if is_rival { &self.rival } else { holder });
        let (time, mut times) = (start.elapsed(), lock(&self.times));
        times[usize::from(is_rival)].push(time);
        if times[1].len() == SAMPLES && is_rival {
            let [own, other] = times.each_mut().map(|times| typical(times));
            self.rival_wins.get_or_init(|| other < own.mul_f32(MARGIN));
        }
    }
}

/// The mean, without the slowest, during which the thread may not have been running.
fn typical(times: &mut [Duration]) -> Duration {
    times.sort_unstable();
    let kept = &times[..times.len() * 7 / 8];
    kept.iter().sum::<Duration>() / kept.len() as u32
}
