//! Finds a program's answer by running it, or finds that it has none: a race, a stray access, a barrier
//! that the group does not reach together, or anything else that OpenCL leaves open. So the generator
//! and the shrinker may try anything, and keep what has an answer.

mod arithmetic;
mod item;
mod memory;
mod steps;

use std::ops::Range;

use item::{Item, Turn};
pub use memory::Contents;
use memory::{Clock, Shared};
use steps::Steps;

use crate::tree::*;
use crate::types::Scalar;

type Checked<T> = Result<T, &'static str>;

/// Why a program has no answer, and the statement to blame.
#[derive(Debug)]
pub struct Undefined {
    pub why: &'static str,
    pub at: Position,
}

struct Machine<'p> {
    program: &'p Program,
    steps: &'p Steps<'p>,
    /// Where each variable lies in a work-item's private memory. No function calls itself.
    layout: Vec<Range<usize>>,
    shared: Vec<Shared>,
    clock: Clock,
}

/// What a buffer holds before the launch.
pub fn contents(program: &Program, buffer: VariableId) -> Contents {
    let scalars = program.scalars(program.variables[buffer].ty);
    Contents { scalars, random: fastrand::Rng::with_seed(buffer as u64) }
}

/// What each buffer holds after the launch, as far as the last element that was touched.
pub fn answer(program: &Program) -> Result<Vec<Vec<u8>>, Undefined> {
    let steps = steps::flatten(program)?;
    let mut machine =
        Machine { program, steps: &steps, layout: Vec::new(), shared: Vec::new(), clock: Clock::default() };
    let mut private = Vec::new();
    for (id, variable) in program.variables.iter().enumerate() {
        let size = match variable.storage {
            Storage::Single | Storage::Value(_) => variable.ty.bytes(),
            Storage::Pointer => Scalar::Pointer.bytes(),
            Storage::Array(length) | Storage::LocalArgument(length) => length * variable.ty.bytes(),
            Storage::Buffer { .. } => 0,
        };
        let start = private.len();
        machine.layout.push(start..start + size);
        if variable.space == Space::Private || variable.storage == Storage::Pointer {
            private.resize(start + size, 0);
        }
        if let Storage::Value(value) = variable.storage {
            variable.ty.scalar.write(&mut private[start..], value);
        }
        let mut shared = Shared::default();
        shared.contents = matches!(variable.storage, Storage::Buffer { .. }).then(|| contents(program, id));
        machine.shared.push(shared);
    }
    let Launch { global, local, offset, .. } = program.launch;
    let local = local.unwrap_or([1; 3]);
    for group in points(each(|axis| global[axis].div_ceil(local[axis]))) {
        let size = each(|axis| local[axis].min(global[axis] - group[axis] * local[axis]));
        let item = |id: [usize; 3]| Item {
            ids: [
                each(|axis| offset[axis] + group[axis] * local[axis] + id[axis]),
                id,
                group,
                global,
                size,
                offset,
            ],
            private: private.clone(),
            next: steps.entries[KERNEL],
            calls: Vec::new(),
            marks: Vec::new(),
            jumps: 0,
            finished: false,
        };
        machine.group(points(size).map(item).collect())?;
    }
    Ok(machine.shared.into_iter().map(|shared| shared.bytes).collect())
}

fn each(size: impl Fn(usize) -> usize) -> [usize; 3] {
    std::array::from_fn(size)
}

fn points([x, y, z]: [usize; 3]) -> impl Iterator<Item = [usize; 3]> {
    (0..x * y * z).map(move |n| [n % x, n / x % y, n / x / y])
}

impl Machine<'_> {
    fn group(&mut self, mut items: Vec<Item>) -> Result<(), Undefined> {
        for shared in self.shared.iter_mut().filter(|shared| shared.contents.is_none()) {
            *shared = Shared::default();
        }
        self.clock.group_start = self.clock.now + 1;
        while !items.is_empty() {
            self.clock.phase_start = self.clock.now + 1;
            for item in &mut items {
                self.clock.now += 1;
                item.marks.clear();
                Turn { machine: self, item }.run()?;
            }
            self.check_in_step(&items)?;
            items.retain(|item| !item.finished);
        }
        Ok(())
    }

    /// Items may return on the way to a barrier, as on a GPU. The others must take the same way.
    fn check_in_step(&self, items: &[Item]) -> Result<(), Undefined> {
        let Some(leader) = items.iter().find(|item| !item.finished) else { return Ok(()) };
        for item in items {
            let common = item.marks.iter().zip(&leader.marks).take_while(|(a, b)| a == b).count();
            let may_return = || {
                let body = statements(&self.program.functions[KERNEL].body);
                // Around a goto, what comes before the barrier is a matter of how the code is laid out.
                !body.iter().any(|stmt| matches!(stmt.kind, Kind::Goto(_)))
            };
            let is_in_step = if item.finished { may_return() } else { common == leader.marks.len() };
            if common < item.marks.len() || !is_in_step {
                let at = self.steps.list[leader.marks[common.saturating_sub(1)]].1;
                return Err(Undefined { why: "the group parts before a barrier", at });
            }
        }
        Ok(())
    }
}
