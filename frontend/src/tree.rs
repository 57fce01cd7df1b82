//! A checked translation unit. Every conversion is explicit, and every jump is a `Goto`.

use std::ops::Range;

use cranelift_entity::{PrimaryMap, entity_impl};
use ferrocl_builtins::Overload;
use ferrocl_builtins::ops::{Operator, Relation};
use ferrocl_ir::{Hint, Inline, Linkage};

use crate::Options;
use crate::diagnostics::Origins;
use crate::sources::Span;
use crate::symbol::Symbol;
use crate::types::{Type, Types};

macro_rules! handles {
    ($($name:ident)*) => {$(
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(u32);
        entity_impl!($name);
    )*};
}
handles!(ExprId StmtId VariableId FunctionId LabelId);

#[derive(Default)]
pub struct Tree {
    pub options: Options,
    pub origins: Origins,
    pub types: Types,
    pub exprs: PrimaryMap<ExprId, Expr>,
    pub stmts: PrimaryMap<StmtId, Stmt>,
    pub variables: PrimaryMap<VariableId, Variable>,
    pub functions: PrimaryMap<FunctionId, Function>,
    /// The operands of calls and vector literals.
    pub lists: Vec<ExprId>,
    /// The target of each `Goto`, in the order of the source.
    pub jumps: Vec<LabelId>,
}

/// A range of [`Tree::lists`].
#[derive(Clone, Copy)]
pub struct List {
    pub start: u32,
    pub end: u32,
}

#[derive(Clone, Copy)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: Type,
    pub span: Span,
}

#[derive(Clone, Copy)]
pub enum ExprKind {
    // Places. The operand of the last three may be a value, which is then put in a temporary.
    Variable(VariableId),
    /// A compound literal: a variable that is initialised each time that it is evaluated.
    Literal(VariableId),
    Deref(ExprId),
    /// At this offset in a struct or union.
    Member(ExprId, u32),
    /// An element of an array or vector.
    Index(ExprId, ExprId),
    Swizzle(ExprId, Lanes),

    // Values.
    /// The bits of a scalar, as the IR holds them.
    Constant(u64),
    Load(ExprId),
    Address(ExprId),
    /// Converts each component, or discards the value.
    Convert(ExprId),
    Splat(ExprId),
    Reinterpret(ExprId),
    /// The components of the operands, end to end.
    Vector(List),
    Negate(ExprId),
    Complement(ExprId),
    Binary(Arithmetic, ExprId, ExprId),
    /// Gives a `bool` for scalars and a mask for vectors.
    Compare(Relation, ExprId, ExprId),
    /// Evaluates one of two operands.
    Conditional(ExprId, ExprId, ExprId),
    /// Chooses each component by the sign of the condition's.
    Select(ExprId, ExprId, ExprId),
    Assign(ExprId, ExprId),
    /// Stores a value that is computed from `Current`.
    Update {
        place: ExprId,
        value: ExprId,
        gives_old: bool,
    },
    /// What the place of the innermost `Update` holds.
    Current,
    Comma(ExprId, ExprId),
    Call(FunctionId, List),
    Builtin(&'static Overload, List),
    Printf(List),
    /// The target, the source or the byte, and the count.
    Bytes(Transfer, [ExprId; 3]),
    /// GNU's `({ ...; value; })`.
    Statements(StmtId, Option<ExprId>),
}

impl ExprKind {
    pub fn is_place(self) -> bool {
        self.whole().is_some()
            || matches!(self, ExprKind::Variable(_) | ExprKind::Literal(_) | ExprKind::Deref(_))
    }

    /// What a place is a part of.
    pub fn whole(self) -> Option<ExprId> {
        match self {
            ExprKind::Member(whole, _) | ExprKind::Index(whole, _) | ExprKind::Swizzle(whole, _) => {
                Some(whole)
            }
            _ => None,
        }
    }
}

/// `memset`, `memcpy` or `memmove`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Transfer {
    Set,
    Copy,
    Move,
}

#[derive(Clone, Copy)]
pub struct Arithmetic {
    pub operator: Operator,
    /// A sum may be fused with a product that is its operand.
    pub contract: bool,
    /// As clang does for a compound assignment.
    pub right_first: bool,
}

/// Which component of a vector each component of a swizzle is, in four bits each.
#[derive(Clone, Copy)]
pub struct Lanes(u64);

impl Lanes {
    pub fn new(lanes: &[u8]) -> Lanes {
        Lanes(lanes.iter().rev().fold(0, |bits, &lane| bits << 4 | u64::from(lane)))
    }

    pub fn bits(self) -> u64 {
        self.0
    }

    pub fn get(self, index: u8) -> u8 {
        (self.0 >> (4 * index) & 15) as u8
    }
}

/// An expression with the range of [`Tree::jumps`] that statements inside it make.
#[derive(Clone)]
pub struct Clause {
    pub expr: ExprId,
    pub jumps: Range<usize>,
}

pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
    /// Its range of [`Tree::jumps`].
    pub jumps: Range<usize>,
    /// It holds a label that may be reached from outside it.
    pub has_entry: bool,
    /// It holds a `goto` of the source.
    pub has_goto: bool,
}

pub enum StmtKind {
    Expr(ExprId),
    Initialise(VariableId),
    /// The automatic variables that live in it, and its statements.
    Block(Vec<VariableId>, Vec<StmtId>),
    If(Clause, StmtId, Option<StmtId>),
    Loop(Box<Loop>),
    Switch(Box<Switch>),
    Label(LabelId),
    Goto(LabelId),
    Return(Option<ExprId>),
}

pub struct Loop {
    pub test: Option<Clause>,
    /// False for `do`.
    pub tests_first: bool,
    pub body: StmtId,
    pub step: Option<Clause>,
    /// Where `continue` and `break` go.
    pub next: LabelId,
    pub exit: LabelId,
    pub hint: Hint,
}

pub struct Switch {
    pub value: Clause,
    pub body: StmtId,
    /// Sorted, and apart from one another.
    pub cases: Vec<Case>,
    /// The exit, if there is no `default`.
    pub default: LabelId,
    pub exit: LabelId,
}

#[derive(Clone, Copy)]
pub struct Case {
    pub low: i128,
    pub high: i128,
    pub label: LabelId,
    pub span: Span,
}

#[derive(Default)]
pub struct Initialiser {
    /// Offsets and the values stored there, in order. The copies that a range makes of one value are adjacent.
    pub values: Vec<(u64, ExprId)>,
    /// The values may leave some bytes to be zero.
    pub is_partial: bool,
    /// Where the elements of a flexible array member end, or 0 if it is given none.
    pub flexible_end: u64,
}

/// The first value of a variable that is not automatic.
#[derive(Clone, Default)]
pub struct Data {
    /// The rest are zero.
    pub bytes: Vec<u8>,
    /// Where the address of a variable goes, plus an addend.
    pub addresses: Vec<(u64, VariableId, i64)>,
    /// The variable is at least this large, whatever its type says.
    pub flexible_end: u64,
}

pub enum Storage {
    Automatic(Option<Initialiser>),
    Parameter,
    /// It has no data while it is only declared, or only tentatively defined.
    Static(Linkage, Option<Data>),
}

pub struct Variable {
    /// Empty for a literal or a temporary.
    pub name: Symbol,
    pub ty: Type,
    pub span: Span,
    pub storage: Storage,
    /// The alignment that its declarations asked for, or 0. It is no part of the type.
    pub align: u16,
    /// How often it is named other than to read it or a part of it. With none, it keeps its first value.
    pub other_uses: u32,
    /// The last token of its scope, unless that is the file.
    pub scope_end: Option<Span>,
}

#[derive(Clone, Default)]
pub struct KernelAttributes {
    pub required_group_size: Option<[u32; 3]>,
    /// As `CL_KERNEL_ATTRIBUTES` reports them.
    pub texts: Vec<String>,
}

/// What a function's declarations say of its definition. The greatest holds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Claim {
    /// It is for this unit's calls: each declaration is `inline`, and none is `extern`.
    Inline,
    External,
    /// It has the `weak` attribute, so even this unit's calls go to the one definition that the linker picks.
    Weak,
}

pub struct Function {
    pub name: Symbol,
    pub span: Span,
    pub result: Type,
    pub params: Vec<VariableId>,
    pub body: Option<StmtId>,
    /// The closing brace.
    pub end: Span,
    /// The labels of the body count from 0 up to this.
    pub labels: u32,
    pub linkage: Linkage,
    pub claim: Claim,
    pub inline: Inline,
    pub kernel: Option<KernelAttributes>,
    pub is_overloadable: bool,
}

impl Tree {
    pub fn list(&self, list: List) -> &[ExprId] {
        &self.lists[list.start as usize..list.end as usize]
    }

    /// A variable's type, with the alignment of its memory.
    pub fn stored_type(&self, variable: &Variable) -> Type {
        let Variable { ty, align, .. } = *variable;
        if u64::from(align) > self.types.layout(ty).align { Type { align, ..ty } } else { ty }
    }

    pub fn type_name(&self, ty: Type) -> String {
        self.types.name(ty, &self.origins.symbols)
    }

    /// The function's name and parameter types, which tell overloads apart.
    pub fn signature(&self, function: &Function, type_name: impl Fn(Type) -> String) -> String {
        let params: Vec<_> =
            function.params.iter().map(|&id| type_name(self.variables[id].ty.unqualified())).collect();
        format!("{}({})", &self.origins.symbols[function.name], params.join(", "))
    }

    /// The expression that a place is, at any depth, a part of.
    pub fn outermost(&self, mut place: ExprId) -> ExprId {
        while let Some(whole) = self.exprs[place].kind.whole() {
            place = whole;
        }
        place
    }
}
