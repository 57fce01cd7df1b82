//! Machine code for a kernel, and what its launches have shown of its speed.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use ferrocl_codegen::Code;
use ferrocl_ir::abi;
use ferrocl_optimizer::Plan;
use memmap2::{Mmap, MmapMut};
use serde::{Deserialize, Serialize};

use super::Trial;
use crate::threads::workspace::MAX_FRAME_BYTES;
use crate::{Context, Result, error, require};

/// A guess at the time that a unit of [`Plan::item_cost`] takes, until a launch has been measured.
const PICOSECONDS_PER_COST: u64 = 100;

/// A variant in the form that is cached.
#[derive(Serialize, Deserialize)]
pub(super) struct Compiled {
    pub code: Code,
    pub plan: Plan,
    pub compile_time: Duration,
}

/// Machine code that is ready to run, and how long it has been taking.
pub struct Variant {
    pub plan: Plan,
    code: Arc<Mmap>,
    pub(super) compile_time: Duration,
    /// Set once the variant has run long enough to be compared with its rival.
    pub(super) trial: OnceLock<Option<Arc<Trial>>>,
    /// In the last launch; zero if that is not known.
    picoseconds_per_item: AtomicU64,
    total_nanoseconds: AtomicU64,
}

impl Variant {
    pub(super) fn new(
        context: &Context,
        Compiled { code, plan, compile_time }: &Compiled,
    ) -> Result<Variant> {
        require!(
            code.stack_bytes() <= MAX_FRAME_BYTES,
            CL_OUT_OF_RESOURCES,
            "the kernel needs too much stack"
        );
        let image = code.image();
        // Linux makes the instruction cache coherent when a page first becomes executable.
        let mapped = MmapMut::map_anon(image.len()).and_then(|mut pages| {
            pages.copy_from_slice(&image);
            pages.make_exec()
        });
        let mapped = Arc::new(
            mapped.map_err(|cause| error!(CL_OUT_OF_RESOURCES, "cannot map executable memory: {cause}"))?,
        );
        if context.settings.perf
            && let Err(cause) = ferrocl_debug::perf::name(mapped.clone(), &code.symbols)
        {
            context.report(&format!("cannot name a kernel for perf: {cause}"));
        }
        Ok(Variant {
            plan: plan.clone(),
            code: mapped,
            compile_time: *compile_time,
            picoseconds_per_item: plan
                .item_cost
                .map_or(0, |cost| u64::from(cost.max(1)) * PICOSECONDS_PER_COST)
                .into(),
            total_nanoseconds: 0.into(),
            trial: OnceLock::new(),
        })
    }

    pub fn entry(&self) -> abi::Entry {
        // SAFETY: the code starts with its entry point, which has this signature.
        unsafe { std::mem::transmute::<*const u8, abi::Entry>(self.code.as_ptr()) }
    }

    /// How long one thread would take over this many work-items.
    pub fn estimate(&self, items: u64) -> Option<Duration> {
        let each = self.picoseconds_per_item.load(Relaxed);
        (each > 0).then(|| Duration::from_nanos(each.saturating_mul(items) / 1000))
    }

    /// The sum of all that has been recorded.
    pub(super) fn total(&self) -> Duration {
        Duration::from_nanos(self.total_nanoseconds.load(Relaxed))
    }

    /// The trial that launches should take part in.
    pub fn open_trial(&self) -> Option<&Trial> {
        self.trial.get()?.as_deref().filter(|trial| trial.rival_wins().is_none())
    }

    /// Notes the sum of the times that a launch's threads took.
    pub fn record(&self, items: u64, time: Duration) {
        let nanoseconds = time.as_nanos() as u64;
        self.picoseconds_per_item.store((nanoseconds.saturating_mul(1000) / items).max(1), Relaxed);
        self.total_nanoseconds.fetch_add(nanoseconds, Relaxed);
    }
}
