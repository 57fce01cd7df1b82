//! A rough model of a core, in cycles: how many operations it can start, how long each takes, and its registers.

use ferrocl_ir::{
    Access, Binary, EntityRef, Function, Hint, Inst, Label, Op, Space, Target, Type, Unary, Value,
};

use crate::Specialization;
use crate::launch::Shared;
use crate::memory::Groups;
use crate::shape::{FormData, Forms, Shapes, span};
use crate::wide::Independent;

/// The cycles for a whole tile, and for one work-item run by itself.
#[derive(Clone, Copy, Default)]
pub struct Estimate {
    pub wide: f32,
    pub scalar: f32,
}

/// The iterations that a loop is taken to have.
const TRIPS: f32 = 24.0;

/// About how many waiting operations a core looks past to find work.
const WINDOW: f32 = 40.0;

/// A branch on data that goes the wrong way, and how often one does.
const MISPREDICTION: f32 = 16.0;
const MISPREDICTED: f32 = 0.15;

/// The cost of storing a vector and loading it again, and the instructions within which a use avoids that.
const SPILL: f32 = 1.3;
const SHORT_WAIT: usize = 5;

const SCALAR_REGISTERS: f32 = 16.0;

/// Latencies are counted for vectors. Scalar code has no gathers or masks to wait for.
const SCALAR_LATENCY: f32 = 0.5;

/// The cost of going round a loop.
const LOOP: f32 = 0.7;

pub fn estimate(
    function: &Function,
    groups: &Groups,
    shapes: &Shapes,
    forms: &Forms,
    shared: &Shared,
) -> Estimate {
    let (target, spec) = (shared.target, shared.specialization);
    let count = function.values.len();
    let mut last_uses = vec![None; count];
    function.walk(function.body(), &mut |inst| {
        function.args(inst).iter().for_each(|arg| last_uses[arg.index()] = Some(inst))
    });
    let (ready, depths) = (vec![Ready::default(); count], vec![0; count]);
    let mut model = Model {
        function,
        groups,
        shapes,
        forms,
        target,
        last_uses,
        ready,
        depths,
        depth: 0,
        live: 0.0,
        is_remainder: false,
        spec,
    };
    let body = model.region(function.body());
    let tests = shapes.assumptions.list.len() as f32;
    Estimate {
        wide: body.overlapped().wide + 2.0 * LOOP + 0.7 * tests,
        scalar: body.overlapped().scalar + LOOP,
    }
}

/// When a value is ready: after the start of its iteration, and after the loop's varying parameters.
#[derive(Clone, Copy, Default)]
struct Ready {
    path: f32,
    chain: Option<f32>,
}

#[derive(Clone, Copy, Default)]
struct Work {
    /// The cycles that it takes to start the operations, apart from inner loops, and those of the inner loops.
    issue: Estimate,
    inner: Estimate,
    path: f32,
}

impl Work {
    fn add(&mut self, other: Work, wide: f32, scalar: f32) {
        for (own, other) in [(&mut self.issue, other.issue), (&mut self.inner, other.inner)] {
            own.wide += wide * other.wide;
            own.scalar += scalar * other.scalar;
        }
        self.path = self.path.max(other.path);
    }

    /// The time for one of many iterations, which overlap as far as the core can see.
    fn overlapped(self) -> Estimate {
        let time = |issue: f32, path: f32| issue.hypot(0.8 * path * issue / (issue + WINDOW / 2.5));
        Estimate {
            wide: time(self.issue.wide, self.path) + self.inner.wide,
            scalar: time(self.issue.scalar, SCALAR_LATENCY * self.path) + self.inner.scalar,
        }
    }
}

struct Model<'a> {
    function: &'a Function,
    groups: &'a Groups,
    shapes: &'a Shapes,
    forms: &'a Forms,
    target: Target,
    spec: &'a Specialization,
    last_uses: Vec<Option<Inst>>,
    ready: Vec<Ready>,
    /// The number of loops around each value, and around the current instruction.
    depths: Vec<u8>,
    depth: u8,
    /// The vector registers that the innermost loop's own values take.
    live: f32,
    /// The next loop only finishes what batches have left.
    is_remainder: bool,
}

impl Model<'_> {
    fn form(&self, value: Value) -> &FormData {
        &self.forms[self.shapes[value].form]
    }

    fn registers(&self, value: Value) -> f32 {
        let form = self.form(value);
        if form.is_wide { form.parts() as f32 * halves(self.function.ty(value)) } else { 0.0 }
    }

    fn region(&mut self, region: &[Inst]) -> Work {
        let (function, mut work) = (self.function, Work::default());
        for &inst in region {
            let (op, args) = (function.op(inst), function.args(inst));
            let mut ready = Ready::default();
            for (at, &arg) in
                args.iter().enumerate().filter(|(_, arg)| self.depths[arg.index()] == self.depth)
            {
                ready = ready.max(self.ready[arg.index()]);
                if self.last_uses[arg.index()] == Some(inst) && !args[..at].contains(&arg) {
                    self.live -= self.registers(arg);
                }
            }
            let latency = match op.construct() {
                Some(label) => self.construct(inst, label, &mut work, &mut ready),
                None => {
                    let (cost, latency) = self.instruction(inst);
                    work.issue.wide += cost.wide;
                    work.issue.scalar += cost.scalar;
                    latency
                }
            };
            work.path = work.path.max(ready.path + latency);
            for result in function.results(inst).iter() {
                self.ready[result.index()] =
                    Ready { path: ready.path + latency, chain: ready.chain.map(|chain| chain + latency) };
                self.depths[result.index()] = self.depth;
                self.live += self.registers(result);
                self.spill(inst, result, &mut work.issue);
            }
        }
        work
    }

    /// Adds what it costs that a new value may not fit the registers.
    fn spill(&self, inst: Inst, result: Value, issue: &mut Estimate) {
        let chance =
            |live: f32, registers: f32| (2.0 * (live + 2.0 - registers) / live.max(1.0)).clamp(0.0, 1.0);
        // The values that wait longest for their use are the ones to be spilled.
        let wait = self.last_uses[result.index()].map_or(0, |user| user.index().abs_diff(inst.index()));
        let (price, own) = (if wait > SHORT_WAIT { SPILL } else { 0.1 * SPILL }, self.registers(result));
        if own > 0.0 {
            issue.wide += own * price * chance(self.live, self.target.vector_registers() as f32);
            issue.scalar += 0.4 * price * chance(self.live / own, SCALAR_REGISTERS);
        }
    }

    /// Adds a construct to `work`, and gives the time from `ready` to its results.
    fn construct(&mut self, inst: Inst, label: Label, work: &mut Work, ready: &mut Ready) -> f32 {
        let (function, flow) = (self.function, &self.shapes[label]);
        let is_divergent = flow.is_divergent && flow.strided.is_none();
        let (construct, live) = (&function.constructs[label], self.live);
        let vectors = (self.forms.items / self.forms.lanes) as f32;
        let results: f32 = function.results(inst).iter().map(|result| self.registers(result)).sum();
        if function.op(inst) == Op::Loop(label) {
            let share = if std::mem::take(&mut self.is_remainder) { 0.06 } else { 1.0 };
            self.depth += 1;
            self.live = if is_divergent { vectors + results } else { 0.0 };
            for (param, &next) in construct.params.iter().zip(function.args(function.back_edge(label))) {
                // A counter runs ahead of whatever waits for it.
                let is_counter = function.ty(param).is_int()
                    && matches!(function.def(next), Some((Op::Binary(Binary::Add), &[from, _])) if from == param);
                let chain = (self.form(param).is_wide && !is_counter).then_some(0.0);
                (self.ready[param.index()], self.depths[param.index()]) =
                    (Ready { path: 0.0, chain }, self.depth);
                self.live += self.registers(param);
            }
            let carried = (self.live + 4.0 - self.target.vector_registers() as f32).max(0.0);
            let mut body = self.region(&construct.regions[0]);
            body.issue.wide += SPILL * carried;
            let next = function
                .args(function.back_edge(label))
                .iter()
                .filter(|arg| self.depths[arg.index()] == self.depth);
            let chain = next.filter_map(|arg| self.ready[arg.index()].chain).fold(0.0, f32::max);
            (self.depth, self.live) = (self.depth - 1, live);
            // The more work-items run together, the longer most wait for the slowest.
            let (waiting, exit) =
                if is_divergent { (1.8 + 0.15 * vectors.log2(), MISPREDICTION) } else { (1.0, 0.0) };
            let time = |overlapped: f32, chain: f32| (overlapped + LOOP).hypot(chain) * TRIPS;
            work.inner.wide +=
                time(body.overlapped().wide + if is_divergent { 0.4 * results } else { 0.0 }, chain)
                    * waiting
                    * share
                    + exit;
            // Iterations can fill the lanes instead of work-items.
            let lanes = if Independent::new(function, label, self.spec).is_some() {
                0.4 * self.forms.lanes as f32
            } else {
                1.0
            };
            work.inner.scalar += time(body.overlapped().scalar, SCALAR_LATENCY * chain) / lanes + exit;
            return 0.0;
        }
        let is_if = function.op(inst) == Op::If(label);
        for (arm, region) in
            construct.regions.iter().enumerate().filter(|(arm, _)| construct.hint != Hint::Cold(*arm as u8))
        {
            let share = if is_if && construct.hint == Hint::None && construct.regions[1 - arm].len() > 1 {
                0.5
            } else {
                1.0
            };
            let inner = self.region(region);
            if is_if && matches!(function.def(function.args(inst)[0]), Some((Op::IsWide, _))) {
                // Batches do most of the work of the loop that follows, in a quarter of the iterations.
                work.add(inner, 0.25, 0.0);
                self.is_remainder = true;
            } else {
                work.add(inner, if is_divergent { 1.0 } else { share }, share);
            }
        }
        self.live = self.live.min(live);
        for &arg in crate::rewrite::exits(function, label)
            .flatten()
            .filter(|arg| self.depths[arg.index()] == self.depth)
        {
            *ready = ready.max(self.ready[arg.index()]);
        }
        if is_if {
            let is_erratic =
                is_divergent && construct.hint == Hint::None && self.shapes[function.args(inst)[0]].is_data;
            work.issue.scalar += 0.5
                + if is_erratic && self.shapes[label].escapes.is_empty() {
                    MISPREDICTED * MISPREDICTION
                } else {
                    0.0
                };
            work.issue.wide += if is_divergent { 1.0 + 0.7 * vectors + 0.5 * results } else { 0.5 };
        }
        f32::from(u8::from(is_divergent))
    }

    /// The cost of an instruction, and its latency.
    fn instruction(&self, inst: Inst) -> (Estimate, f32) {
        let function = self.function;
        let (op, args) = (function.op(inst), function.args(inst));
        let items = self.forms.items as f32;
        match op {
            Op::Load(access) | Op::Store(access) => return self.transfer(inst, access),
            Op::Atomic(_, access) => {
                let each = if access.space == Space::Local { 1.5 } else { 10.0 };
                let is_one_place = self.shapes[access.operands(args).index.unwrap_or(args[0])].is_uniform();
                return (
                    Estimate {
                        wide: if is_one_place { each + items } else { (each + 1.0) * items },
                        scalar: each,
                    },
                    each,
                );
            }
            Op::Host { .. } => return (Estimate { wide: 30.0 * items, scalar: 30.0 }, 30.0),
            _ if !op.is_pure() || op.cost() == 0 => return (Estimate::default(), 0.0),
            _ => {}
        }
        let (result, from) = (function.result(inst), args.last().map_or(Type::I32, |&arg| function.ty(arg)));
        let (form, ty) = (self.form(result), function.ty(result));
        let (is_long, is_float) = (ty.bits().max(from.bits()) == 64, ty.is_float() || from.is_float());
        let (scalar, vector, latency) = match op {
            Op::Binary(Binary::Div) | Op::Unary(Unary::Sqrt) if is_float => (4.5, 4.5, 13.0),
            Op::Binary(Binary::Div | Binary::UDiv) => (5.0, if is_long { 10.0 } else { 4.0 }, 18.0),
            Op::Binary(Binary::MulHi | Binary::UMulHi) => (1.0, if is_long { 5.0 } else { 2.0 }, 6.0),
            Op::Binary(Binary::Mul) if !is_float => (0.5, if is_long { 2.0 } else { 0.5 }, 3.0),
            Op::Unary(Unary::Clz | Unary::Ctz | Unary::Popcount) => (0.3, 3.0, 6.0),
            Op::Convert(_) if is_float && is_long && ty.is_float() != from.is_float() => (1.0, 2.0, 8.0),
            Op::Binary(Binary::Rotl) => (0.3, 1.0, 2.0),
            // A mask has 32 bits in each lane.
            Op::Select | Op::Compare(_) if is_long => (0.6, 0.8, 5.0),
            Op::Select => (0.6, 0.5, 1.5),
            _ if is_float => (0.45, 0.45, 3.5),
            _ => (0.25, 0.3, 1.0),
        };
        if !form.is_wide {
            // What is the same for all mostly leaves the loops.
            let share = if self.shapes[result].is_uniform() && self.depth == 0 { 0.2 } else { 1.0 };
            return (Estimate { wide: share * scalar * form.parts() as f32, scalar: share * scalar }, 0.0);
        }
        let spread = |arg: &&Value| {
            !self.form(**arg).is_wide
                && self.depths[arg.index()] == self.depth
                && self.form(**arg).has_offsets
        };
        let vector = vector + 0.5 * args.iter().filter(spread).count() as f32;
        (Estimate { wide: vector * form.parts() as f32 * if is_long { 2.0 } else { 1.0 }, scalar }, latency)
    }

    /// What it costs that work-items use places a stride apart: each takes a cache line, which may all compete
    /// for one set of the cache. Rows of a tile can share them.
    fn streams(&self, address: Value) -> f32 {
        let strided = match self.function.def(address) {
            Some((Op::Binary(Binary::Add), &[a, b])) => {
                let is_near = |value: Value| self.form(value).leaders.len() == 1;
                return if is_near(a) {
                    self.streams(b)
                } else if is_near(b) {
                    self.streams(a)
                } else {
                    0.0
                };
            }
            Some((Op::Binary(Binary::Shl), &[inner, _])) => return self.streams(inner),
            Some((Op::Binary(Binary::Mul), &[a, b])) => {
                [a, b].iter().all(|&factor| !self.form(factor).is_wide)
            }
            _ => false,
        };
        let lines = if strided { self.form(address).leaders.len() as f32 } else { 0.0 };
        lines * 1.5 * (lines / 8.0).max(1.0).sqrt()
    }

    fn transfer(&self, inst: Inst, access: Access) -> (Estimate, f32) {
        let function = self.function;
        let (operands, is_load) =
            (access.operands(function.args(inst)), matches!(function.op(inst), Op::Load(_)));
        let address = operands.index.unwrap_or(operands.base);
        let (form, lanes) = (self.form(address), self.forms.lanes);
        let members = if form.is_scattered(access.bytes()) { self.groups.at(&inst).len() } else { 1 };
        let (access, count) = (Access { count: members as u8, ..access }, members as f32);
        let each = if is_load { 0.5 } else { 1.0 };
        let vectors =
            if is_load { self.form(function.result(inst)).distinct.len() } else { form.copy_of.len() } as f32;
        let span = span(&form.offsets[..lanes]);
        let pieces = (access.bytes() as f32 / 16.0).ceil() * lanes as f32;
        let (wide, latency) = if form.is_wide {
            let extraction = if self.target.fast_gather { 0.3 } else { 0.9 };
            let gather = vectors * (pieces * (each + extraction) + count);
            (if self.shapes[address].is_data { gather + self.streams(address) } else { 0.5 * gather }, 22.0)
        } else if !form.has_offsets {
            (each * count * form.parts() as f32, 0.0)
        } else if span < (lanes as u64) * u64::from(access.mem.bytes().max(access.bytes().min(4))) {
            let classes = form.class[..lanes].iter().max().map_or(1.0, |&last| f32::from(last + 1));
            (vectors * each * count * classes * halves(access.mem.ty()), 7.0)
        } else {
            // Lanes far apart also use a cache line each.
            let lines =
                if span / lanes as u64 >= 56 && access.bytes() < 64 { 0.5 * lanes as f32 } else { 0.0 };
            (vectors * (pieces * each + count + lines), 14.0)
        };
        (Estimate { wide, scalar: each * count }, latency)
    }
}

impl Ready {
    fn max(self, other: Ready) -> Ready {
        Ready {
            path: self.path.max(other.path),
            chain: self.chain.into_iter().chain(other.chain).reduce(f32::max),
        }
    }
}

/// The registers that one vector of a type takes.
fn halves(ty: Type) -> f32 {
    if ty.bits() == 64 { 2.0 } else { 1.0 }
}
