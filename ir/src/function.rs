//! A function: arenas of instructions, values and constructs.

use serde::{Deserialize, Serialize};

use crate::{EntityRef, Inst, Label, Op, Pattern, PrimaryMap, Type, Value};

/// A position in the source. Lines and columns count from 1; line 0 means that there is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Loc {
    /// An index into [`crate::Module::files`].
    pub file: u16,
    pub column: u16,
    pub line: u32,
}

/// Values with consecutive numbers: an instruction's results or a label's parameters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ValueRange {
    pub(crate) start: u32,
    pub(crate) len: u32,
}

impl ValueRange {
    pub fn len(self) -> usize {
        self.len as usize
    }

    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    pub fn get(self, index: usize) -> Value {
        debug_assert!(index < self.len());
        Value::new(self.start as usize + index)
    }

    /// Where a member of the range stands in it.
    pub fn position(self, value: Value) -> usize {
        value.index() - self.start as usize
    }

    pub fn iter(self) -> impl ExactSizeIterator<Item = Value> + DoubleEndedIterator + Clone {
        (self.start..self.start + self.len).map(Value::from_u32)
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct InstData {
    pub op: Op,
    pub results: ValueRange,
    pub loc: Loc,
    pub(crate) first_arg: u32,
    pub(crate) arg_count: u32,
}

/// Where a value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Def {
    Result(Inst),
    Param(Label),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct ValueData {
    pub ty: Type,
    pub def: Def,
}

/// Advice on a construct. It never changes the result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Hint {
    #[default]
    None,
    /// This region of an `if` (0 or 1) is rare: it stays a branch, and nothing is hoisted out of it.
    Cold(u8),
    /// `#pragma unroll`: 0 asks for all iterations, 1 for no unrolling.
    Unroll(u16),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Construct {
    /// Only loops and the function's body have parameters.
    pub params: ValueRange,
    /// Only an `if` uses the second. A region ends with a jump, or with a construct that nothing leaves.
    pub regions: [Vec<Inst>; 2],
    /// Every `Break` to this label. With none, control never gets past the construct.
    pub breaks: Vec<Inst>,
    pub hint: Hint,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Linkage {
    /// Private to its module.
    #[default]
    Internal,
    /// Defined here, and visible to other modules by name.
    Export,
    /// As `Export`, but gives way to another definition, as `inline` does.
    Weak,
    /// Defined in another module.
    Import,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Inline {
    #[default]
    Auto,
    /// For functions that mostly fold away once their arguments are known.
    Always,
}

/// The arenas also hold instructions that simplification dropped: only the tree under [`Function::BODY`]
/// counts.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Function {
    pub name: String,
    pub linkage: Linkage,
    pub inline: Inline,
    pub loc: Loc,
    pub result_types: Vec<Type>,
    pub insts: PrimaryMap<Inst, InstData>,
    pub values: PrimaryMap<Value, ValueData>,
    pub constructs: PrimaryMap<Label, Construct>,
    pub patterns: PrimaryMap<Pattern, Vec<u64>>,
    pub(crate) operands: Vec<Value>,
    #[serde(skip)]
    pub(crate) bounds: Vec<u64>,
}

impl Function {
    /// The label of the body: its parameters are the function's, and a `Break` to it returns.
    pub const BODY: Label = Label(0);

    pub fn params(&self) -> ValueRange {
        self.constructs[Self::BODY].params
    }

    pub fn param_types(&self) -> Vec<Type> {
        self.types(self.params())
    }

    pub fn types(&self, values: ValueRange) -> Vec<Type> {
        values.iter().map(|value| self.ty(value)).collect()
    }

    pub fn body(&self) -> &[Inst] {
        self.region(Self::BODY, 0)
    }

    pub fn region(&self, label: Label, index: usize) -> &[Inst] {
        &self.constructs[label].regions[index]
    }

    #[inline]
    pub fn op(&self, inst: Inst) -> Op {
        self.insts[inst].op
    }

    #[inline]
    pub fn args(&self, inst: Inst) -> &[Value] {
        let data = &self.insts[inst];
        &self.operands[data.first_arg as usize..][..data.arg_count as usize]
    }

    #[inline]
    pub fn results(&self, inst: Inst) -> ValueRange {
        self.insts[inst].results
    }

    /// The first result.
    #[inline]
    pub fn result(&self, inst: Inst) -> Value {
        self.results(inst).get(0)
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.values[value].ty
    }

    /// The operation and operands that give a value, unless it is a parameter.
    #[inline]
    pub fn def(&self, value: Value) -> Option<(Op, &[Value])> {
        match self.values[value].def {
            Def::Result(inst) => Some((self.op(inst), self.args(inst))),
            Def::Param(_) => None,
        }
    }

    /// The bits of a value that is the same constant in every lane.
    #[inline]
    pub fn constant(&self, value: Value) -> Option<u64> {
        match self.def(value) {
            Some((Op::Const(bits), _)) => Some(bits),
            _ => None,
        }
    }

    /// No lane of a value, read as unsigned, is above this: [`crate::Builder::bound`], once the function is done.
    pub fn bound(&self, value: Value) -> u64 {
        self.bounds.get(value.index()).copied().unwrap_or(self.ty(value).ones())
    }

    /// For each value, whether an instruction takes it.
    pub fn used_values(&self) -> Vec<bool> {
        let mut is_used = vec![false; self.values.len()];
        self.walk(self.body(), &mut |inst| {
            self.args(inst).iter().for_each(|arg| is_used[arg.index()] = true)
        });
        is_used
    }

    pub fn is_undef(&self, value: Value) -> bool {
        matches!(self.def(value), Some((Op::Undef, _)))
    }

    /// The `Continue` that ends a loop.
    pub fn back_edge(&self, label: Label) -> Inst {
        *self.region(label, 0).last().expect("a loop ends with its back edge")
    }

    /// Visits a region's instructions in order, each construct before those inside it.
    pub fn walk(&self, region: &[Inst], visit: &mut impl FnMut(Inst)) {
        for &inst in region {
            visit(inst);
            if let Some(label) = self.op(inst).construct() {
                for inner in &self.constructs[label].regions {
                    self.walk(inner, visit);
                }
            }
        }
    }

    /// Whether any instruction in a region, at any depth, passes a test.
    pub fn contains(&self, region: &[Inst], test: &mut impl FnMut(Inst) -> bool) -> bool {
        region.iter().any(|&inst| {
            test(inst)
                || self.op(inst).construct().is_some_and(|label| {
                    self.constructs[label].regions.iter().any(|inner| self.contains(inner, test))
                })
        })
    }

    /// The sum of [`Op::cost`] over a region, counting each instruction once.
    pub fn cost(&self, region: &[Inst]) -> u32 {
        let mut total = 0;
        self.walk(region, &mut |inst| total += self.op(inst).cost());
        total
    }
}
