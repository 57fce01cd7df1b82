//! The machine code that a kernel has so far, and which of it a launch gets.
//!
//! A launch is looked up by what it lets the compiler assume, so a variant never runs where its assumptions
//! are false. Launches with the very same arguments earn a hot variant once they have run for long enough
//! that compiling it costs little in comparison.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use ferrocl_codegen::Code;
use ferrocl_ir::abi;
use ferrocl_optimizer::{LaunchShape, Plan, Specialization};
use memmap2::{Mmap, MmapMut};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::Executable;
use crate::threads::workspace::MAX_FRAME_BYTES;
use crate::{Context, Result, error, lock, require};

/// A kernel keeps this many variants, and counts the time of this many that it might earn.
const MAX_VARIANTS: usize = 64;
/// A hot variant is compiled once its launches have taken this many times as long as compiling did.
const HOT_FACTOR: u32 = 5;
/// After this long, a hot variant is worth looking for on disk.
const WARM: Duration = Duration::from_millis(1);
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
    code: Mmap,
    compile_time: Duration,
    /// In the last launch; zero if that is not known.
    picoseconds_per_item: AtomicU64,
    total_nanoseconds: AtomicU64,
}

impl Variant {
    pub(super) fn new(Compiled { code, plan, compile_time }: &Compiled) -> Result<Variant> {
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
        Ok(Variant {
            plan: plan.clone(),
            code: mapped
                .map_err(|cause| error!(CL_OUT_OF_RESOURCES, "cannot map executable memory: {cause}"))?,
            compile_time: *compile_time,
            picoseconds_per_item: plan
                .item_cost
                .map_or(0, |cost| u64::from(cost.max(1)) * PICOSECONDS_PER_COST)
                .into(),
            total_nanoseconds: 0.into(),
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

    /// Notes the sum of the times that a launch's threads took.
    pub fn record(&self, items: u64, time: Duration) {
        let nanoseconds = time.as_nanos() as u64;
        self.picoseconds_per_item.store((nanoseconds.saturating_mul(1000) / items).max(1), Relaxed);
        self.total_nanoseconds.fetch_add(nanoseconds, Relaxed);
    }
}

#[derive(Default)]
pub(super) struct Variants {
    /// Each with the time of its last use on `clock`.
    ready: FxHashMap<Specialization, (Arc<Variant>, u64)>,
    clock: u64,
    /// How long the launches have taken that each hot variant would have served.
    heat: FxHashMap<Specialization, Duration>,
}

impl Variants {
    fn get(&mut self, specialization: &Specialization) -> Option<Arc<Variant>> {
        let (variant, used) = self.ready.get_mut(specialization)?;
        self.clock += 1;
        *used = self.clock;
        Some(variant.clone())
    }

    fn insert(&mut self, specialization: Specialization, variant: Variant) -> Arc<Variant> {
        if self.ready.len() == MAX_VARIANTS {
            let oldest = self.ready.values().map(|(_, used)| *used).min();
            self.ready.retain(|_, (_, used)| Some(*used) != oldest);
        }
        let variant = Arc::new(variant);
        self.clock += 1;
        self.ready.insert(specialization, (variant.clone(), self.clock));
        variant
    }

    /// Adds to a hot variant's account, and gives what that was before and is now.
    fn warm(&mut self, specialization: &Specialization, time: Duration) -> (Duration, Duration) {
        if let Some(heat) = self.heat.get_mut(specialization) {
            return (std::mem::replace(heat, heat.saturating_add(time)), *heat);
        }
        // An argument that never repeats, such as a step counter, must not make this grow.
        if self.heat.len() == MAX_VARIANTS {
            self.heat.clear();
        }
        self.heat.insert(specialization.clone(), time);
        (Duration::ZERO, time)
    }
}

impl Executable {
    /// The variant for a launch of this many work-items, from memory, from the disk or from the compiler.
    pub(crate) fn variant(
        &self,
        context: &Context,
        kernel: usize,
        shape: &LaunchShape,
        items: u64,
    ) -> Result<Arc<Variant>> {
        let specialize = |hot| Specialization::new(self.profile(kernel), &LaunchShape { hot, ..*shape });
        let mut variants = lock(&self.kernels[kernel].1);
        let plain = specialize(context.settings.hot == Some(true));
        let Some(variant) = variants.get(&plain) else {
            let made = self
                .load(context, kernel, &plain)
                .map_or_else(|| self.compile(context, kernel, &plain), Ok)?;
            return Ok(variants.insert(plain, made));
        };
        if context.settings.hot.is_some()
            || Duration::from_nanos(variant.total_nanoseconds.load(Relaxed)) < WARM
        {
            return Ok(variant);
        }
        let hot = specialize(true);
        if let Some(variant) = variants.get(&hot) {
            return Ok(variant);
        }
        let (before, after) = variants.warm(&hot, variant.estimate(items).unwrap_or_default());
        // The first launch with these arguments earns nothing, since there may never be a second.
        let earned = if before.is_zero() {
            None
        } else if after >= variant.compile_time * HOT_FACTOR {
            variants.heat.remove(&hot);
            // The plain variant is as right, so a hot one that is too large is no reason to fail.
            self.load(context, kernel, &hot).or_else(|| self.compile(context, kernel, &hot).ok())
        } else {
            let has_doubled = after >= WARM && after.as_nanos().ilog2() > before.as_nanos().ilog2();
            has_doubled.then(|| self.load(context, kernel, &hot)).flatten()
        };
        Ok(earned.map_or(variant, |earned| variants.insert(hot, earned)))
    }
}
