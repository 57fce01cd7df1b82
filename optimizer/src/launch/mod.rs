//! Puts a kernel's entry point together: the loops over groups, the spine, and the loops over work-items.

mod environment;
mod items;

use std::fmt::Write;
use std::mem::offset_of;

use ferrocl_ir::abi::Bounds;
use ferrocl_ir::{
    Builder, DataLayout, EntityRef, Func, Function, Inst, Op, SecondaryMap, Target, Type, Unit, Value,
    ValueRange,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Specialization;
use crate::arena::Arena;
use crate::choose::{CalleeWaits, Choice, Chooser};
use crate::clean::clean;
use crate::group::{Split, narrow_extent};
use crate::layout::Layout;
use crate::rewrite::{Map, Rewrite, finish, parts};
use crate::shape::{Forms, Tile};
use crate::wide::{Calls, scalar_op};
pub use environment::Environment;
use environment::field;
use items::AxisLoop;
pub use items::{Items, run_items};

/// What the wide functions of one kernel share.
pub struct Shared<'a> {
    pub target: Target,
    pub specialization: &'a Specialization,
    pub arena: Arena,
    pub data: DataLayout,
    pub callees: &'a SecondaryMap<Func, Option<Function>>,
    pub waits: CalleeWaits,
    pub calls: Calls,
    /// The buffers whose stores may bypass the caches, and whether any does.
    pub streamed: FxHashSet<Op>,
    pub has_streamed: bool,
    /// The lanes for the iterations of loops in scalar code, if they may be vectorised.
    pub loop_lanes: Option<u32>,
    pub forms: FxHashMap<(usize, usize), Forms>,
}

impl Shared<'_> {
    /// The forms for tiles like this one. A form's number stays valid as long as they are returned.
    pub fn take_forms(&mut self, tile: Tile) -> Forms {
        self.forms
            .remove(&(tile.lanes(), tile.items()))
            .unwrap_or_else(|| Forms::new(tile.lanes(), tile.items()))
    }

    pub fn return_forms(&mut self, forms: Forms) {
        self.forms.insert((forms.lanes, forms.items), forms);
    }
}

/// A kernel's wide code, how each stretch runs, and a line on each for people.
pub struct Assembled {
    pub unit: Unit,
    pub choices: Vec<Choice>,
    pub report: String,
}

/// `enqueued` is the distance from one group to the next.
pub fn assemble(
    name: &str,
    split: &Split,
    layout: Layout,
    enqueued: [u32; 3],
    chooser: Chooser,
    shared: &mut Shared,
) -> Assembled {
    let mut b = Builder::new(name, &[Type::I64; 4], &[]);
    let environment = Environment::new(&mut b, shared, split.stretches.iter().chain([&split.spine]));
    let bounds = b.params()[3];
    let [start, end] = [offset_of!(Bounds, start), offset_of!(Bounds, end)]
        .map(|at| [0, 8, 16].map(|axis| field(&mut b, bounds, at + axis)));
    let map = Map::new(&split.spine, &[]);
    let mut pass = Assembler {
        b,
        map,
        shared,
        environment,
        split,
        layout,
        chooser,
        bounds: (start, end),
        choices: Vec::new(),
        report: String::new(),
    };
    match layout {
        Layout::Merged { .. } => pass.spine(),
        Layout::Grouped { .. } => pass.each_group(enqueued),
    }
    let Assembler { mut b, choices, report, .. } = pass;
    let callees: Vec<Function> = (0..).map_while(|number| Calls::emit(shared, number)).collect();
    if shared.has_streamed {
        b.emit(Op::Fence, &[], &[]);
    }
    Assembled {
        unit: Unit { functions: [clean(finish(b))].into_iter().chain(callees).collect() },
        choices,
        report,
    }
}

struct Assembler<'a, 's> {
    b: Builder,
    map: Map<'a>,
    shared: &'a mut Shared<'s>,
    environment: Environment,
    split: &'a Split,
    layout: Layout,
    chooser: Chooser,
    bounds: ([Value; 3], [Value; 3]),
    choices: Vec<Choice>,
    report: String,
}

impl Assembler<'_, '_> {
    /// Runs the spine for each group of the box.
    fn each_group(&mut self, enqueued: [u32; 3]) {
        let (b, (start, end)) = (&mut self.b, self.bounds);
        let first = [0, 1, 2].map(|axis| b.udiv(start[axis], enqueued[axis]));
        let ends = [0, 1, 2].map(|axis| {
            let rounded = b.add(end[axis], enqueued[axis] - 1);
            b.udiv(rounded, enqueued[axis])
        });
        let [z, y, x] = [2, 1, 0].map(|axis| AxisLoop::begin(b, first[axis]));
        self.environment.group = [x.position, y.position, z.position];
        self.spine();
        for (along, end) in [x, y, z].into_iter().zip(ends) {
            along.end(&mut self.b, 1, end);
        }
    }

    fn spine(&mut self) {
        self.map.set_label(Function::BODY, self.b.begin_block(), ValueRange::default());
        self.region(self.split.spine.body());
        self.b.end();
    }

    fn stretch(&mut self, stretch: &Function) {
        let b = &mut self.b;
        let narrowed =
            if let Layout::Grouped { size } = self.layout { narrow_extent(stretch, size) } else { None };
        let items = match self.layout {
            Layout::Merged { extent } => {
                let [start, end] =
                    [self.bounds.0, self.bounds.1].map(|corner| corner.map(|bound| b.truncate(bound)));
                Items { start, end, extent }
            }
            Layout::Grouped { size } => {
                let size = narrowed.as_ref().map_or(size, |&(size, _)| size);
                Items { start: [b.i32(0); 3], end: size.map(|size| b.i32(size)), extent: size.map(Some) }
            }
        };
        let stretch = narrowed.as_ref().map_or(stretch, |(_, stretch)| stretch);
        let choice: Choice = self.chooser.choose(stretch, items.extent, self.shared);
        let work = stretch.body().iter().filter(|&&inst| stretch.op(inst).cost() > 0);
        let line = work.map(|&inst| stretch.insts[inst].loc.line).rfind(|&line| line != 0).unwrap_or(0);
        _ = writeln!(self.report, "  to line {line}: {}{}", choice.tile, choice.reason);

        run_items(b, self.shared, &mut self.environment, stretch, items, &choice);
        self.choices.push(choice);
    }
}

impl<'a> Rewrite<'a> for Assembler<'a, '_> {
    parts!('a);

    fn inst(&mut self, inst: Inst) {
        let source = self.map.source;
        match source.op(inst) {
            Op::Call(number) => {
                self.environment.outer = self.map.args(inst);
                self.stretch(&self.split.stretches[number.index()]);
            }
            op if op.is_pure() => {
                let (args, ty) = (self.map.args(inst), source.ty(source.result(inst)));
                let value = if args.is_empty() {
                    self.environment.leaf(&mut self.b, op, ty)
                } else {
                    scalar_op(&mut self.b, op, &args, ty)
                };
                self.map.define(inst, value);
            }
            _ => self.copy(inst),
        }
    }
}
