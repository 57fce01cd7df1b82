//! Finds the object that each pointer points into, and how each private variable is used.

use ferrocl_ir::{
    ArgKind, Binary, Convert, EntityRef, Function, Inst, Label, Mem, Op, Query, Space, Type, Value,
};
use rustc_hash::FxHashMap;

use crate::rewrite::exits;
use crate::scalar::Facts;

/// A buffer or a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Object {
    /// The result of this `Alloca`.
    Private(Value),
    /// What this operation without operands gives.
    Shared(Op, Space),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    Unreached,
    Number,
    /// From 64 bits in memory or in another function, which may be a number or a pointer.
    Foreign,
    Object(Object),
    /// Made from pointers, in a way that loses the object.
    Mixed,
}

/// What is known of an integer.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Info {
    origin: Origin,
    /// Its lowest this many bits are clear, counted up to [`ALIGNED`].
    zeros: u8,
    /// The same, given that it is a private pointer, of which more is known: see [`HANDED_OVER`].
    pointer_zeros: u8,
}

const ALIGNED: u8 = 3;

/// A private pointer that goes to memory or to another function has this many low bits clear, or else all such
/// pointers are ordinary addresses.
const HANDED_OVER: u8 = 2;

impl Info {
    const UNREACHED: Info = Info::new(Origin::Unreached, ALIGNED);

    const fn new(origin: Origin, zeros: u8) -> Info {
        Info { origin, zeros, pointer_zeros: zeros }
    }

    /// A value from memory or from another function.
    fn opaque(ty: Type) -> Info {
        match ty {
            Type::I64 => Info { origin: Origin::Foreign, zeros: 0, pointer_zeros: HANDED_OVER },
            _ => Info::new(Origin::Number, 0),
        }
    }

    fn join(self, other: Info) -> Info {
        let origin = match (self.origin, other.origin) {
            (Origin::Unreached, origin) | (origin, Origin::Unreached) => origin,
            (a, b) if a == b => a,
            (Origin::Number, Origin::Foreign) | (Origin::Foreign, Origin::Number) => Origin::Foreign,
            _ => Origin::Mixed,
        };
        Info {
            origin,
            zeros: self.zeros.min(other.zeros),
            pointer_zeros: self.pointer_zeros.min(other.pointer_zeros),
        }
    }
}

/// How a private variable is used.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    /// Its address gets where it can no longer be followed.
    pub escapes: bool,
    /// It needs an ordinary address: for a misaligned access, an atomic, or the host.
    pub needs_address: bool,
    /// The sizes of its accesses, ORed together.
    pub sizes: u32,
}

/// What a function, or a whole program, does that lets a foreign number be the distance between two objects.
#[derive(Clone, Copy, Default)]
pub struct Exposure {
    /// A pointer, or something made from one, goes to memory or to another function.
    pub hands_over: bool,
    /// It subtracts pointers that may be into different objects. The distance may come back in any unit.
    pub measures: bool,
}

pub struct Pointers {
    infos: Vec<Info>,
    pub variables: FxHashMap<Value, Usage>,
    /// Pointers that cannot be followed must be ordinary addresses.
    pub needs_addresses: bool,
    /// That of this function, and that of the whole program.
    pub exposure: Exposure,
    program: Exposure,
}

impl Pointers {
    pub fn new(function: &Function, facts: &Facts, program: Exposure) -> Pointers {
        let mut infos = vec![Info::UNREACHED; function.values.len()];
        function.params().iter().for_each(|param| infos[param.index()] = Info::opaque(function.ty(param)));
        let mut pointers = Pointers {
            infos,
            variables: FxHashMap::default(),
            needs_addresses: false,
            exposure: Exposure::default(),
            program,
        };
        pointers.propagate(function, facts, function.body());
        function.walk(function.body(), &mut |inst| pointers.note_uses(function, inst));
        pointers
    }

    pub fn object(&self, value: Value) -> Option<Object> {
        match self.infos[value.index()].origin {
            Origin::Object(object) => Some(object),
            _ => None,
        }
    }

    fn propagate(&mut self, function: &Function, facts: &Facts, region: &[Inst]) {
        for &inst in region {
            match function.op(inst).construct() {
                Some(label) => self.construct(function, facts, inst, label),
                None => {
                    for value in function.results(inst).iter().filter(|&value| function.ty(value).is_int()) {
                        self.infos[value.index()] = self.transfer(function, facts, inst, value);
                    }
                }
            }
        }
    }

    fn construct(&mut self, function: &Function, facts: &Facts, inst: Inst, label: Label) {
        let construct = &function.constructs[label];
        self.merge(construct.params.iter(), function.args(inst));
        loop {
            construct.regions.iter().for_each(|region| self.propagate(function, facts, region));
            if construct.params.is_empty()
                || !self.merge(construct.params.iter(), function.args(function.back_edge(label)))
            {
                break;
            }
        }
        exits(function, label).for_each(|args| _ = self.merge(function.results(inst).iter(), args));
    }

    /// Tells whether anything changed.
    fn merge(&mut self, targets: impl Iterator<Item = Value>, args: &[Value]) -> bool {
        targets.zip(args).fold(false, |changed, (target, arg)| {
            let joined = self.infos[target.index()].join(self.infos[arg.index()]);
            changed | (std::mem::replace(&mut self.infos[target.index()], joined) != joined)
        })
    }

    fn transfer(&self, function: &Function, facts: &Facts, inst: Inst, result: Value) -> Info {
        let (op, args) = (function.op(inst), function.args(inst));
        let arg = |at: usize| self.infos[args[at].index()];
        let object = |object: Object| Info::new(Origin::Object(object), ALIGNED);
        let is_pointer = |at: usize| matches!(arg(at).origin, Origin::Object(_) | Origin::Mixed);
        let is_foreign = |at: usize| arg(at).origin == Origin::Foreign;
        let origin = match op {
            Op::Undef => return Info::UNREACHED,
            Op::Alloca { .. } => return object(Object::Private(result)),
            Op::Select => return arg(1).join(arg(2)),
            // The host's memory, or a constant array of bytes, may start anywhere.
            _ if let Some(space) = space_of(op, facts) => {
                return Info { zeros: 0, ..object(Object::Shared(op, space)) };
            }
            _ if !op.is_pure() => return Info::opaque(function.ty(result)),
            // Taking away what may be a pointer may leave a distance, to be added to some other object.
            Op::Binary(Binary::Sub) if is_pointer(0) && is_foreign(1) => Origin::Mixed,
            Op::Binary(Binary::Add)
                if self.program.hands_over && (0..2).any(|at| is_pointer(at) && is_foreign(1 - at)) =>
            {
                Origin::Mixed
            }
            Op::Binary(Binary::Add | Binary::Sub) if is_pointer(0) && !is_pointer(1) => arg(0).origin,
            Op::Binary(Binary::Add) if is_pointer(1) && !is_pointer(0) => arg(1).origin,
            Op::Binary(Binary::Sub)
                if self.object(args[0]).is_some_and(|a| Some(a) == self.object(args[1])) =>
            {
                Origin::Number
            }
            _ if (0..args.len()).any(is_pointer) => Origin::Mixed,
            Op::Binary(Binary::Add | Binary::Sub | Binary::And | Binary::Or)
                if is_foreign(0) || is_foreign(1) =>
            {
                Origin::Foreign
            }
            _ if self.program.measures && (0..args.len()).any(is_foreign) => Origin::Foreign,
            _ => Origin::Number,
        };
        let zeros = match op {
            Op::Const(bits) => bits.trailing_zeros() as u8,
            Op::Binary(Binary::Add | Binary::Sub | Binary::Or | Binary::Xor) => {
                arg(0).zeros.min(arg(1).zeros)
            }
            Op::Binary(Binary::And) => arg(0).zeros.max(arg(1).zeros),
            Op::Binary(Binary::Mul) => arg(0).zeros + arg(1).zeros,
            Op::Binary(Binary::Shl) => arg(0).zeros + function.constant(args[1]).unwrap_or(0) as u8,
            Op::Convert(Convert::SExt | Convert::ZExt | Convert::Truncate)
                if function.ty(args[0]).is_int() =>
            {
                arg(0).zeros
            }
            _ => 0,
        };
        let zeros = zeros.min(ALIGNED);
        let is_number = |at: usize| matches!(arg(at).origin, Origin::Number | Origin::Unreached);
        let pointer_zeros = match op {
            Op::Binary(Binary::Add | Binary::Sub) if is_number(1) => arg(0).pointer_zeros.min(arg(1).zeros),
            Op::Binary(Binary::Add) if is_number(0) => arg(1).pointer_zeros.min(arg(0).zeros),
            _ => zeros,
        };
        Info { origin, zeros, pointer_zeros }
    }

    fn note_uses(&mut self, function: &Function, inst: Inst) {
        let (op, args) = (function.op(inst), function.args(inst));
        let origin = |value: Value| self.infos[value.index()].origin;
        if op == Op::Binary(Binary::Sub)
            && origin(function.result(inst)) == Origin::Mixed
            && origin(args[1]) != Origin::Number
        {
            self.exposure.measures = true;
        }
        match op {
            // A temporary's address may already have been seen to leave the construct around it.
            Op::Alloca { .. } => _ = self.variables.entry(function.result(inst)).or_default(),
            Op::InSpace(_) => self.needs_addresses |= self.object(args[0]).is_none(),
            Op::Break(Function::BODY) => args.iter().for_each(|&arg| self.hand_over(op, arg)),
            Op::Break(_) | Op::Continue(_) => {}
            Op::Compare(_) if self.object(args[0]) == self.object(args[1]) => {}
            _ if let Some(label) = op.construct() => {
                let params = function.constructs[label].params;
                exits(function, label).for_each(|args| self.flow(args, function.results(inst).iter()));
                if !params.is_empty() {
                    self.flow(args, params.iter());
                    self.flow(function.args(function.back_edge(label)), params.iter());
                }
            }
            Op::Binary(Binary::Add | Binary::Sub) | Op::Select
                if self.infos[function.result(inst).index()].origin != Origin::Mixed => {}
            _ => {
                let is_access = op.access().is_some();
                for &arg in &args[usize::from(is_access)..] {
                    if op.is_pure() { self.escape(arg) } else { self.hand_over(op, arg) }
                }
                if is_access {
                    self.note_access(op, args[0]);
                }
            }
        }
    }

    fn note_access(&mut self, op: Op, address: Value) {
        let access = op.access().expect("a memory operation");
        let zeros = u32::from(self.infos[address.index()].pointer_zeros).min(access.offset.trailing_zeros());
        let needs_address = matches!(op, Op::Atomic(..)) || 1 << zeros < access.bytes().min(4);
        match self.object(address) {
            Some(Object::Private(variable)) => {
                let usage = self.variables.entry(variable).or_default();
                usage.needs_address |= needs_address;
                usage.sizes |= access.bytes() | (1 << zeros).min(access.bytes());
            }
            Some(Object::Shared(..)) => {}
            None => {
                self.needs_addresses |=
                    access.space == Space::Generic || (access.space == Space::Private && needs_address);
            }
        }
    }

    fn flow(&mut self, args: &[Value], targets: impl Iterator<Item = Value>) {
        for (&arg, target) in args.iter().zip(targets) {
            if self.object(arg) != self.object(target) {
                self.escape(arg);
            }
        }
    }

    fn escape(&mut self, value: Value) {
        if let Some(Object::Private(variable)) = self.object(value) {
            self.variables.entry(variable).or_default().escapes = true;
            self.needs_addresses |= self.infos[value.index()].zeros < HANDED_OVER;
        }
    }

    /// Notes that an operation gives a value to memory, to another function or to the host.
    fn hand_over(&mut self, op: Op, value: Value) {
        self.escape(value);
        let info = self.infos[value.index()];
        self.exposure.hands_over |= matches!(info.origin, Origin::Object(_) | Origin::Mixed);
        if matches!(info.origin, Origin::Object(Object::Private(_)) | Origin::Mixed | Origin::Foreign) {
            self.needs_addresses |= matches!(op, Op::Host { .. }) || info.pointer_zeros < HANDED_OVER;
        }
    }
}

/// The address space of the object whose address an operation gives, if it gives one.
fn space_of(op: Op, facts: &Facts) -> Option<Space> {
    match op {
        Op::Arena(_) | Op::LocalArg { .. } => Some(Space::Local),
        Op::Global(global) => Some(facts.module.globals[global].space),
        Op::Query(Query::Arguments, _) => Some(Space::Constant),
        Op::Arg { offset, mem: Mem::I64 } => {
            match facts.kernel.args.iter().find(|arg| arg.offset == offset)?.kind {
                ArgKind::Pointer(space) => Some(space),
                ArgKind::Image { .. } => Some(Space::Global),
                _ => None,
            }
        }
        _ => None,
    }
}
