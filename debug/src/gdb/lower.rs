//! Turns a module into scalar code for a back end, function by function, and optimises nothing.
//!
//! Every function becomes an [`Entry`](super::item::Entry). OpenCL has no recursion, so its variables, arguments
//! and results have fixed places after the work-item's record.
//!
//! Work-items wait at a barrier, and also wherever paths around one part or meet: before an `else`, at the end of
//! an iteration, and after a construct or a call. The code between barriers then runs in the order that masks give it.
//!
//! Only marks have a source position: the stores that start each line. Whatever the builder moves or shares
//! therefore cannot make a step jump about.

use std::mem::offset_of;

use ferrocl_ir::{
    Access, Builder, DataLayout, Def, Effect, Func, Function, Global, Inst, Label, Loc, Mem, Module, Op,
    Query, SecondaryMap, Space, Type, Unit, Value, Values, Variable,
};
use ferrocl_optimizer::rewrite::{Map, Rewrite, finish};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Error;
use super::item::WorkItem;
use super::scopes::Scopes;

/// The most private memory of a work-item, which keeps every offset within an `i32`.
const MOST_PRIVATE_BYTES: u64 = 1 << 30;

/// An offset from the work-item's record, or from the address that lies at `pointer` from the record.
#[derive(Clone, Copy, Default)]
pub struct Place {
    pub pointer: Option<u64>,
    pub offset: u64,
}

/// The variables that a function's code can see, apart from the program's.
#[derive(Default)]
pub struct Frame {
    pub parameters: Vec<Variable>,
    pub scopes: Scopes,
}

pub struct Lowered {
    /// Its functions have the numbers that they have in the module.
    pub unit: Unit,
    pub frames: Vec<Frame>,
    pub places: SecondaryMap<Variable, Place>,
    pub private_bytes: u64,
    pub local_bytes: u64,
}

pub fn lower(module: &Module) -> Result<Lowered, Error> {
    let mut layout = Layout::new(module);
    let kernels: FxHashSet<Func> = module.kernels.iter().map(|kernel| kernel.entry).collect();
    let (mut unit, mut frames) = (Unit::default(), Vec::new());
    for (func, source) in &module.functions {
        let frame = Frame::new(module, source);
        unit.functions.push(Lowerer::run(&mut layout, func, &frame.scopes, !kernels.contains(&func)));
        frames.push(frame);
    }
    let Layout { places, private_bytes, local_bytes, .. } = layout;
    (private_bytes <= MOST_PRIVATE_BYTES)
        .then_some(Lowered { unit, frames, places, private_bytes, local_bytes })
        .ok_or(Error::TooLarge)
}

impl Frame {
    fn new(module: &Module, function: &Function) -> Frame {
        let mut variables = Vec::new();
        function.walk(function.body(), &mut |inst| match function.op(inst) {
            Op::Alloca { variable, .. } => variables.extend(variable),
            Op::Global(global) => variables.extend(module.globals[global].variable),
            _ => {}
        });
        variables.sort_unstable();
        variables.dedup();
        let (parameters, mut others): (Vec<_>, Vec<_>) =
            variables.into_iter().partition(|&variable| module.variables[variable].is_parameter);
        others.retain(|&variable| module.variables[variable].scope_end.line != 0);
        Frame { parameters, scopes: Scopes::new(module, others) }
    }
}

/// What the functions of a module agree on.
struct Layout<'a> {
    module: &'a Module,
    globals: SecondaryMap<Global, Place>,
    places: SecondaryMap<Variable, Place>,
    /// Where each function's arguments go, and later its results, at eight bytes each.
    mailboxes: SecondaryMap<Func, u64>,
    /// The waits in each function that has been counted, with those in its callees.
    waits: FxHashMap<Func, u64>,
    private_bytes: u64,
    local_bytes: u64,
}

fn reserve(end: &mut u64, size: u64, align: u64) -> u64 {
    let start = end.next_multiple_of(align.max(1));
    *end = start + size;
    start
}

impl<'a> Layout<'a> {
    fn new(module: &'a Module) -> Layout<'a> {
        let (globals, places, mailboxes, waits) = Default::default();
        let private_bytes = size_of::<WorkItem>() as u64;
        let mut layout = Layout { module, globals, places, mailboxes, waits, private_bytes, local_bytes: 0 };
        let DataLayout { offsets, .. } = module.data_layout();
        for (global, data) in &module.globals {
            let (pointer, offset) = match data.space {
                Space::Local => (
                    offset_of!(WorkItem, locals),
                    reserve(&mut layout.local_bytes, data.size, data.align.into()),
                ),
                _ => (offset_of!(WorkItem, data), offsets[global]),
            };
            layout.globals[global] = Place { pointer: Some(pointer as u64), offset };
            if let Some(variable) = data.variable {
                layout.places[variable] = layout.globals[global];
            }
        }
        for (func, function) in &module.functions {
            layout.mailboxes[func] = layout.words(function.params().len().max(function.result_types.len()));
        }
        layout
    }

    fn words(&mut self, count: usize) -> u64 {
        reserve(&mut self.private_bytes, 8 * count as u64, 8)
    }

    /// At least the number of places in a region at which a work-item waits.
    fn waits_in(&mut self, function: &Function, region: &[Inst]) -> u64 {
        region.iter().fold(0, |sum: u64, &inst| {
            let op = function.op(inst);
            let regions = op.construct().into_iter().flat_map(|label| &function.constructs[label].regions);
            let inner =
                regions.fold(0, |sum: u64, region| sum.saturating_add(self.waits_in(function, region)));
            let own = match op {
                Op::Barrier => 1,
                Op::Call(callee) => {
                    let waits = self.waits_of(callee);
                    waits.saturating_add(waits.min(1))
                }
                _ => 2 * inner.min(1),
            };
            sum.saturating_add(inner).saturating_add(own)
        })
    }

    fn waits_of(&mut self, func: Func) -> u64 {
        if let Some(&count) = self.waits.get(&func) {
            return count;
        }
        let function = &self.module.functions[func];
        let count = self.waits_in(function, function.body());
        self.waits.insert(func, count);
        count
    }
}

struct Lowerer<'a, 'l> {
    b: Builder,
    map: Map<'a>,
    layout: &'l mut Layout<'a>,
    func: Func,
    /// The function's two parameters.
    item: Value,
    position: Value,
    /// The waits so far in this function, and those before the innermost construct or call.
    waits: u64,
    waits_before: u64,
    /// Nothing in a function whose lines gdb is not to see.
    scopes: Option<&'l Scopes>,
    /// The line and scope of the last mark, if control can only have come from there.
    marked: Option<(u16, u32, Option<usize>)>,
    seen_lines: FxHashSet<(u16, u32)>,
}

/// The eight bytes at an offset from the work-item's record.
fn word(offset: u64) -> Access {
    Access::new(Mem::I64, Space::Private).at(offset as i32)
}

impl<'a, 'l> Lowerer<'a, 'l> {
    fn run(layout: &'l mut Layout<'a>, func: Func, scopes: &'l Scopes, shows_lines: bool) -> Function {
        let source = &layout.module.functions[func];
        let b = Builder::new(source.name.clone(), &[Type::I64; 2], &[]);
        let (item, position, map) = (b.params()[0], b.params()[1], Map::new(source, &[]));
        let (scopes, seen_lines) = (shows_lines.then_some(scopes), FxHashSet::default());
        let mut pass = Lowerer {
            b,
            map,
            layout,
            func,
            item,
            position,
            waits: 0,
            waits_before: 0,
            scopes,
            marked: None,
            seen_lines,
        };
        let arguments = pass.take(pass.layout.mailboxes[func], &source.param_types());
        pass.map.bind(source.params(), &arguments);
        pass.region(source.body());
        finish(pass.b)
    }

    fn field(&mut self, offset: usize) -> Value {
        self.b.load(word(offset as u64), self.item)
    }

    /// Stores the bits of values in consecutive words.
    fn put(&mut self, offset: u64, values: &[Value]) {
        for (&value, at) in values.iter().zip((offset..).step_by(8)) {
            let bits = self.b.to_bits(value);
            let bits = self.b.zext(bits, Type::I64);
            self.b.store(word(at), self.item, bits);
        }
    }

    fn take(&mut self, offset: u64, types: &[Type]) -> Values {
        let load = |(&ty, at)| {
            let bits = self.b.load(word(at), self.item);
            self.b.with_bits(bits, ty)
        };
        types.iter().zip((offset..).step_by(8)).map(load).collect()
    }

    /// The position of the next wait in the whole kernel. `count` more follow from there.
    fn pass_waits(&mut self, count: u64) -> Value {
        let position = self.b.add(self.position, self.waits);
        self.waits = self.waits.saturating_add(count);
        position
    }

    fn wait(&mut self) {
        let args = [self.field(offset_of!(WorkItem, wait)), self.item, self.pass_waits(1)];
        self.b.emit(Op::CallNative, &args, &[Type::I64]);
    }

    /// Waits if the innermost construct or call has had a wait so far.
    fn wait_if_others_may(&mut self) {
        if self.waits > self.waits_before {
            self.wait();
        }
    }

    fn host(&mut self, function: u16, args: &[Value]) -> Value {
        let offset = self.layout.words(args.len());
        self.put(offset, args);
        let [host, launch] =
            [offset_of!(WorkItem, host), offset_of!(WorkItem, launch)].map(|at| self.field(at));
        let args = [
            host,
            launch,
            self.b.i64(u32::from(function)),
            self.b.add(self.item, offset),
            self.b.i64(args.len()),
        ];
        self.b.emit(Op::CallNative, &args, &[Type::I64])[0]
    }

    fn alloca(&mut self, size: u32, align: u16, variable: Option<Variable>) -> Value {
        let offset = reserve(&mut self.layout.private_bytes, size.into(), align.into());
        if let Some(variable) = variable {
            self.layout.places[variable] = match self.layout.module.variables[variable].by_address {
                true => Place { pointer: Some(offset), offset: 0 },
                false => Place { pointer: None, offset },
            };
        }
        self.b.add(self.item, offset)
    }

    fn argument(&mut self, offset: u32, mem: Mem) -> Value {
        let block = self.field(offset_of!(WorkItem, arguments));
        self.b.load(Access::new(mem, Space::Constant).at(offset as i32), block)
    }

    fn in_space(&mut self, pointer: Value, space: Space) -> Value {
        let (start, size) = if space == Space::Private {
            (self.item, self.field(offset_of!(WorkItem, private_bytes)))
        } else {
            let fields = [
                offset_of!(WorkItem, locals),
                offset_of!(WorkItem, local_memory),
                offset_of!(WorkItem, local_bytes),
            ];
            let [start, arguments, bytes] = fields.map(|at| self.field(at));
            let end = self.b.add(arguments, bytes);
            (start, self.b.sub(end, start))
        };
        let offset = self.b.sub(pointer, start);
        self.b.ult(offset, size)
    }

    /// What an operation that only the front end uses gives, if it has one result.
    fn value(&mut self, inst: Inst) -> Option<Value> {
        Some(match self.map.source.op(inst) {
            Op::Alloca { size, align, variable } => self.alloca(size, align, variable),
            Op::Global(global) => {
                let Place { pointer, offset } = self.layout.globals[global];
                let base = self.field(pointer? as usize);
                self.b.add(base, offset)
            }
            Op::Arg { offset, mem } => self.argument(offset, mem),
            Op::LocalArg { offset } => {
                let (base, start) =
                    (self.field(offset_of!(WorkItem, local_memory)), self.argument(offset, Mem::I64));
                self.b.add(base, start)
            }
            Op::Query(query, axis) => self.field(field_of(query) + 8 * usize::from(axis)),
            Op::InSpace(space) => self.in_space(self.map.args(inst)[0], space),
            _ => return None,
        })
    }

    /// Whether a user would want to stop before an instruction.
    fn is_step(&self, inst: Inst) -> bool {
        let (source, variables) = (self.map.source, &self.layout.module.variables);
        let Loc { file, line, .. } = source.insts[inst].loc;
        match source.op(inst) {
            Op::Alloca { .. } | Op::Block(_) | Op::Loop(_) => false,
            // The jump at the end of a region has the position of whatever came before it.
            Op::Break(_) => !self.seen_lines.contains(&(file, line)),
            // A breakpoint on the function comes after the parameters have their values.
            Op::Store(_)
                if self.seen_lines.is_empty()
                    && let Def::Result(base) = source.values[source.args(inst)[0]].def
                    && let Op::Alloca { variable: Some(variable), .. } = source.op(base) =>
            {
                !variables[variable].is_parameter || variables[variable].loc != source.insts[inst].loc
            }
            op => op.effect() != Effect::Pure,
        }
    }

    fn mark(&mut self, inst: Inst) {
        let loc = self.map.source.insts[inst].loc;
        let Some(scopes) = self.scopes.filter(|_| loc.line != 0 && self.is_step(inst)) else { return };
        let mark = Some((loc.file, loc.line, scopes.innermost(loc)));
        if std::mem::replace(&mut self.marked, mark) != mark {
            self.seen_lines.insert((loc.file, loc.line));
            let access = Access::new(Mem::I32, Space::Private).at(offset_of!(WorkItem, line) as i32);
            let line = self.b.i32(loc.line);
            self.b.loc = loc;
            self.b.store(access, self.item, line);
        }
    }
}

impl<'a> Rewrite<'a> for Lowerer<'a, '_> {
    fn parts(&mut self) -> (&mut Builder, &mut Map<'a>) {
        (&mut self.b, &mut self.map)
    }

    fn inst(&mut self, inst: Inst) {
        self.b.loc = Loc::default();
        self.mark(inst);
        self.b.loc = Loc::default();
        if let Some(value) = self.value(inst) {
            return self.map.define(inst, value);
        }
        let (source, args) = (self.map.source, self.map.args(inst));
        let (op, results) = (source.op(inst), source.results(inst));
        let outer = std::mem::replace(&mut self.waits_before, self.waits);
        match op {
            Op::Barrier => self.wait(),
            Op::Host { function, .. } => {
                let bits = self.host(function, &args);
                results
                    .iter()
                    .for_each(|result| self.map.set(result, self.b.with_bits(bits, source.ty(result))));
            }
            Op::Call(callee) => {
                let (mailbox, waits) = (self.layout.mailboxes[callee], self.layout.waits_of(callee));
                self.put(mailbox, &args);
                let position = self.pass_waits(waits);
                self.b.call(callee, &[self.item, position], &[]);
                let values = self.take(mailbox, &source.types(results));
                self.map.bind(results, &values);
            }
            Op::Break(Function::BODY) => {
                self.put(self.layout.mailboxes[self.func], &args);
                self.b.ret(&[]);
            }
            _ => self.copy(inst),
        }
        if op != Op::Barrier {
            self.wait_if_others_may();
        }
        self.waits_before = outer;
        self.marked.take_if(|_| op.construct().is_some());
    }

    fn region(&mut self, region: &[Inst]) {
        self.marked = None;
        self.wait_if_others_may();
        self.each(region);
    }

    fn iteration(&mut self, label: Label) -> Option<Values> {
        let source = self.map.source;
        let (&back_edge, body) = source.region(label, 0).split_last()?;
        self.region(body);
        self.wait_if_others_may();
        self.b.is_reachable().then(|| self.map.args(back_edge))
    }
}

fn field_of(query: Query) -> usize {
    match query {
        Query::GlobalId => offset_of!(WorkItem, global_id),
        Query::LocalId => offset_of!(WorkItem, local_id),
        Query::GroupId => offset_of!(WorkItem, group_id),
        Query::GlobalSize => offset_of!(WorkItem, global_size),
        Query::LocalSize => offset_of!(WorkItem, local_size),
        Query::EnqueuedLocalSize => offset_of!(WorkItem, enqueued_local_size),
        Query::NumGroups => offset_of!(WorkItem, num_groups),
        Query::GlobalOffset => offset_of!(WorkItem, global_offset),
        Query::WorkDim => offset_of!(WorkItem, work_dim),
        Query::Arguments => offset_of!(WorkItem, arguments),
        Query::LocalMemory => offset_of!(WorkItem, local_memory),
        Query::LocalBytes => offset_of!(WorkItem, local_bytes),
        Query::Scratch => offset_of!(WorkItem, scratch),
    }
}
