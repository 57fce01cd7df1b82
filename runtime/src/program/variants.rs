//! The machine code that a kernel has so far, and which of it a launch gets.
//!
//! A launch is looked up by what it lets the compiler assume, so a variant never runs where its assumptions
//! are false. Launches earn a hot variant once they have run for long enough that compiling it costs little
//! in comparison: one for their very arguments, or, if some keep changing, one for the rest.

use std::sync::Arc;
use std::time::Duration;

use ferrocl_optimizer::{LaunchShape, Specialization};
use rustc_hash::FxHashMap;

use super::{Executable, Trial, Variant};
use crate::{Context, Result, lock};

/// A kernel keeps this many variants, and counts the time of this many that it might earn.
const MAX_VARIANTS: usize = 64;
/// More code is compiled once the launches that it would serve have taken this many times as long as compiling did.
const HOT_FACTOR: u32 = 2;
/// After this long, a hot variant is worth looking for on disk.
const WARM: Duration = Duration::from_millis(1);

#[derive(Default)]
pub(super) struct Variants {
    /// Each with the time of its last use on `clock`.
    ready: FxHashMap<Specialization, (Arc<Variant>, u64)>,
    clock: u64,
    /// How long the launches have taken that each hot variant would have served.
    heat: FxHashMap<Specialization, Duration>,
    /// For each plain variant, what all its launches have had in common since it got warm.
    steady: FxHashMap<Specialization, Specialization>,
}

impl Variants {
    fn get(&mut self, specialization: &Specialization) -> Option<Arc<Variant>> {
        let (variant, used) = self.ready.get_mut(specialization)?;
        self.clock += 1;
        *used = self.clock;
        Some(variant.clone())
    }

    fn insert(&mut self, specialization: Specialization, variant: Arc<Variant>) -> Arc<Variant> {
        if self.ready.len() == MAX_VARIANTS {
            let oldest = self.ready.values().map(|(_, used)| *used).min();
            self.ready.retain(|_, (_, used)| Some(*used) != oldest);
            self.steady.retain(|plain, _| self.ready.contains_key(plain));
        }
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

/// One launch's search for a variant.
struct Search<'a> {
    executable: &'a Executable,
    context: &'a Context,
    kernel: usize,
    variants: &'a mut Variants,
    threads: u32,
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
        let variants = &mut *lock(&self.kernels[kernel].1);
        let mut search =
            Search { executable: self, context, kernel, variants, threads: shape.threads as u32 };
        let plain = specialize(context.settings.hot == Some(true));
        let Some(variant) = search.variants.get(&plain) else {
            let made = search.make(&plain)?;
            // This launch counts, so that a long one earns a hot variant for the very next.
            search.variants.warm(&specialize(true), Duration::from_nanos(1));
            return Ok(search.variants.insert(plain, made.into()));
        };
        if context.settings.hot.is_some() || variant.total() < WARM {
            return Ok(variant);
        }
        let exact = specialize(true);
        if let Some(hot) = search.variants.get(&exact) {
            return Ok(search.contest(exact, hot));
        }
        let steady = search.variants.steady.entry(plain).and_modify(|steady| steady.keep_shared(&exact));
        let steady = Some(steady.or_insert_with(|| exact.clone()).clone()).filter(|steady| *steady != exact);
        let current = steady.as_ref().and_then(|steady| Some((steady.clone(), search.variants.get(steady)?)));
        let current = current.map(|(steady, variant)| search.contest(steady, variant));
        let basis = current.as_ref().unwrap_or(&variant);
        let earned = search.earn(exact, basis, items);
        let earned = earned.or_else(|| search.earn(steady.filter(|_| current.is_none())?, basis, items));
        Ok(earned.or(current).unwrap_or(variant))
    }
}

impl Search<'_> {
    fn make(&self, specialization: &Specialization) -> Result<Variant> {
        let Search { executable, context, kernel, .. } = *self;
        executable
            .load(context, kernel, specialization)
            .map_or_else(|| executable.compile(context, kernel, specialization), Ok)
    }

    /// Whether launches that took this long on all their threads together have paid for compiling again.
    fn pays(&self, time: Duration, basis: &Variant) -> bool {
        time / self.threads >= basis.compile_time * HOT_FACTOR
    }

    /// Counts a launch of `basis` towards a hot variant, and gives that if it is now earned.
    fn earn(&mut self, hot: Specialization, basis: &Variant, items: u64) -> Option<Arc<Variant>> {
        let (before, after) = self.variants.warm(&hot, basis.estimate(items).unwrap_or_default());
        // The first launch with these arguments earns nothing, since there may never be a second.
        let earned = if before.is_zero() {
            None
        } else if self.pays(after, basis) {
            self.variants.heat.remove(&hot);
            // The plain variant is as right, so a hot one that is too large is no reason to fail.
            self.make(&hot).ok()
        } else {
            let has_doubled = after >= WARM && after.as_nanos().ilog2() > before.as_nanos().ilog2();
            has_doubled.then(|| self.executable.load(self.context, self.kernel, &hot)).flatten()
        };
        Some(self.variants.insert(hot, earned?.into()))
    }

    /// Starts a hot variant's trial when that is due, and gives the rival its place if it has won.
    fn contest(&mut self, specialization: Specialization, holder: Arc<Variant>) -> Arc<Variant> {
        if !holder.plan.has_rival || !self.pays(holder.total(), &holder) {
            return holder;
        }
        let start = || Some(Arc::new(Trial::new(self.make(&specialization.rival()).ok()?)));
        match holder.trial.get_or_init(start) {
            Some(trial) if trial.rival_wins() == Some(true) => {
                trial.rival.trial.get_or_init(|| None);
                self.variants.insert(specialization, trial.rival.clone())
            }
            _ => holder,
        }
    }
}
