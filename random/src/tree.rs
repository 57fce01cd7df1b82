//! A generated program and its launch. Nodes are uniform, so that any of them can be walked and replaced.

use crate::types::{Scalar, Type};

pub type VariableId = usize;
pub type FunctionId = usize;
pub const KERNEL: FunctionId = 0;

#[derive(Clone, Debug)]
pub struct Program {
    /// The fields of the one struct type.
    pub fields: &'static [Type],
    pub variables: Vec<Variable>,
    pub functions: Vec<Function>,
    pub launch: Launch,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Launch {
    pub dimensions: usize,
    pub global: [usize; 3],
    /// `None` leaves it to the driver.
    pub local: Option<[usize; 3]>,
    pub offset: [usize; 3],
    /// Whether each buffer is the host's memory, and ends where a page that cannot be touched begins.
    pub fenced: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Private,
    Local,
    Global,
    Constant,
    Generic,
}

/// For a pointer, `space` and `ty` describe its target. A callee may name the kernel's arrays and
/// buffers, and is then passed a pointer to them.
#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub owner: FunctionId,
    pub space: Space,
    pub ty: Type,
    pub storage: Storage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Single,
    Pointer,
    Array(usize),
    /// An argument of the kernel, with its value.
    Value(u64),
    LocalArgument(usize),
    /// An argument that is as long as the run needs. Aliased arguments name the same `memory`.
    Buffer {
        memory: VariableId,
    },
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub parameters: Vec<VariableId>,
    pub result: Option<Type>,
    pub noinline: bool,
    pub body: Vec<Stmt>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Stmt {
    pub kind: Kind,
    pub exprs: Vec<Expr>,
    pub blocks: Vec<Vec<Stmt>>,
}

/// Each comment lists the statement's expressions. A place is an [`Op::Load`] that is written to.
#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    /// Place, value.
    Assign,
    /// Place, operand, and perhaps a place for the old value.
    Atomic(Op),
    /// Place for the result, arguments.
    Call(FunctionId),
    /// Condition. Two blocks.
    If,
    /// The counter's place, its first value, the condition, its next value.
    Loop(Form),
    /// Selector. A block for each case, and `None` is the default. Blocks fall through.
    Switch(Vec<Option<u64>>),
    Break,
    Continue,
    Label(usize),
    Goto(usize),
    /// The result, in a callee.
    Return,
    Barrier,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    For,
    Unrolled,
    DoWhile,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub ty: Type,
    pub op: Op,
    pub args: Vec<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Const(u64),
    Id(Id, usize),
    /// `part` is a field of a struct or a component of a vector. The index, if any, is the operand.
    Load {
        variable: VariableId,
        access: Access,
        part: Option<usize>,
    },
    /// An array or a pointer, plus the operand.
    Address(VariableId),
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    Less,
    LessEqual,
    Equal,
    NotEqual,
    AndThen,
    OrElse,
    /// `?:` on a scalar condition.
    Choose,
    /// The builtin, on a comparison of vectors.
    Select,
    Min,
    Max,
    Clamp,
    Rotate,
    AddSat,
    MulHi,
    Popcount,
    Clz,
    Fma,
    Fabs,
    Floor,
    Sqrt,
    Convert,
    Saturate,
    /// Every `step`th component from `first`, going round.
    Swizzle {
        first: usize,
        step: usize,
    },
    Literal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Id {
    Global,
    Local,
    Group,
    GlobalSize,
    LocalSize,
    Offset,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Whole,
    Element,
    /// Through a pointer to a narrower integer.
    View,
    /// With `vloadn` or `vstoren`.
    Packed,
}

impl Expr {
    pub fn new<const N: usize>(op: Op, ty: impl Into<Type>, args: [Expr; N]) -> Self {
        Self { ty: ty.into(), op, args: args.into() }
    }

    pub fn constant(ty: impl Into<Type>, number: i128) -> Self {
        let ty = ty.into();
        let value =
            if ty.scalar.is_float() { ty.scalar.round(number as f64) } else { ty.scalar.wrap(number) };
        Self::new(Op::Const(value), ty, [])
    }

    pub fn id(id: Id, axis: usize) -> Self {
        Self::new(Op::Id(id, axis), Scalar::ULong, [])
    }

    /// Converts to another scalar type. Floats saturate, as C leaves their overflow undefined.
    pub fn to(self, scalar: Scalar) -> Self {
        if self.ty.scalar == scalar {
            return self;
        }
        let op = if self.ty.scalar.is_float() && !scalar.is_float() { Op::Saturate } else { Op::Convert };
        Self::new(op, scalar.times(self.ty.lanes), [self])
    }

    /// A binary operation in the type of `self`.
    pub fn with(self, op: Op, other: Expr) -> Self {
        let other = other.to(self.ty.scalar);
        let ty = match op {
            Op::Less | Op::LessEqual | Op::Equal | Op::NotEqual if self.ty.lanes == 1 => Scalar::Int.into(),
            Op::Less | Op::LessEqual | Op::Equal | Op::NotEqual => {
                self.ty.scalar.signed().times(self.ty.lanes)
            }
            _ => self.ty,
        };
        Self::new(op, ty, [self, other])
    }

    /// A binary operation with a constant.
    pub fn by(self, op: Op, number: usize) -> Self {
        match (op, number) {
            (Op::Add, 0) | (Op::Mul, 1) => self,
            _ => {
                let constant = Self::constant(self.ty, number as i128);
                self.with(op, constant)
            }
        }
    }

    /// This expression and all those in it, parents first.
    pub fn nodes(&self) -> Vec<&Expr> {
        [self].into_iter().chain(self.args.iter().flat_map(Expr::nodes)).collect()
    }
}

impl Stmt {
    pub fn new<const N: usize>(kind: Kind, exprs: [Expr; N]) -> Self {
        Self { kind, exprs: exprs.into(), blocks: Vec::new() }
    }

    pub fn assign(place: Expr, value: Expr) -> Self {
        Self::new(Kind::Assign, [place, value])
    }

    pub fn when(condition: Expr, then: Vec<Stmt>, otherwise: Vec<Stmt>) -> Self {
        Self { kind: Kind::If, exprs: vec![condition], blocks: vec![then, otherwise] }
    }

    /// Whether the expression at this position is written to.
    pub fn is_place(&self, position: usize) -> bool {
        match self.kind {
            Kind::Assign | Kind::Call(_) | Kind::Loop(_) => position == 0,
            Kind::Atomic(_) => position != 1,
            _ => false,
        }
    }
}

/// Every statement of a block, parents first.
pub fn statements(block: &[Stmt]) -> Vec<&Stmt> {
    let mut all = Vec::new();
    for stmt in block {
        all.push(stmt);
        all.extend(stmt.blocks.iter().flat_map(|inner| statements(inner)));
    }
    all
}

/// A statement's function, and its number among that function's [`statements`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position(pub FunctionId, pub usize);

impl Program {
    /// The block that holds a statement, and the statement's index in it.
    pub fn find(&mut self, Position(function, mut number): Position) -> Option<(&mut Vec<Stmt>, usize)> {
        let mut block = &mut self.functions[function].body;
        let mut index = 0;
        loop {
            let size = statements(block.get(index..=index)?).len();
            if number == 0 {
                return Some((block, index));
            } else if number >= size {
                (number, index) = (number - size, index + 1);
                continue;
            }
            number -= 1;
            let holds = |inner: &&mut Vec<Stmt>| {
                let size = statements(inner).len();
                number.checked_sub(size).map(|rest| number = rest).is_none()
            };
            (block, index) = (block[index].blocks.iter_mut().find(holds)?, 0);
        }
    }

    /// The functions that a call to `function` may reach, callees first, and itself last.
    pub fn reached(&self, function: FunctionId) -> Vec<FunctionId> {
        let mut all = Vec::new();
        for stmt in statements(&self.functions[function].body) {
            if let Kind::Call(callee) = stmt.kind {
                let new: Vec<_> = self.reached(callee).into_iter().filter(|id| !all.contains(id)).collect();
                all.extend(new);
            }
        }
        all.push(function);
        all
    }

    /// The variables that a function or its callees name, in order.
    pub fn named(&self, function: FunctionId) -> Vec<VariableId> {
        let stmts = self.reached(function).into_iter().flat_map(|id| statements(&self.functions[id].body));
        let named = |expr: &Expr| match expr.op {
            Op::Load { variable, .. } | Op::Address(variable) => Some(variable),
            _ => None,
        };
        let mut all: Vec<_> =
            stmts.flat_map(|stmt| &stmt.exprs).flat_map(Expr::nodes).filter_map(named).collect();
        all.sort_unstable();
        all.dedup();
        all
    }

    /// What a function is passed: its own parameters, then the kernel's variables that it needs.
    pub fn parameters(&self, function: FunctionId) -> Vec<VariableId> {
        let is_passed = |&id: &VariableId| match self.variables[id] {
            Variable { storage: Storage::Single | Storage::Pointer | Storage::Array(_), owner, .. } => {
                owner == KERNEL && function != KERNEL
            }
            _ => true,
        };
        let own = self.functions[function].parameters.iter().copied();
        own.chain(self.named(function).into_iter().filter(is_passed)).collect()
    }

    /// The scalars that make up a value, in the order of their addresses.
    pub fn scalars(&self, ty: Type) -> Vec<Scalar> {
        let parts = if ty.scalar == Scalar::Record { self.fields } else { &[ty] };
        parts.iter().flat_map(|part| vec![part.scalar; part.lanes]).collect()
    }
}
