//! Turns a checked function into IR.
//!
//! A value is its scalars: a vector or a small struct is several, and only a large struct stays in memory. The
//! same code evaluates constant expressions, as the builder folds whatever it is given.

mod calls;
mod constant;
mod expressions;
mod flow;
mod hooks;
mod memory;
mod statements;
mod structure;

use std::ops::Range;

use ferrocl_ir::{self as ir, Builder, Hint, Loc, Space, Value, Values};
use rustc_hash::FxHashMap;

use crate::link::Linker;
use crate::sources::Span;
use crate::tree::{FunctionId, Tree, VariableId};
use crate::types::Type;
pub use constant::{constant_bits, static_data};
pub use memory::is_large;
use memory::{Place, parts};

struct Lowerer<'a, 'l> {
    tree: &'a Tree,
    b: Builder,
    /// Nothing while a constant is evaluated.
    linker: Option<&'a mut Linker<'l>>,
    /// The first expression that is not a constant, or that is nested too deeply.
    refused: Option<Span>,
    depth: u32,
    variables: FxHashMap<VariableId, Place>,
    /// The values of `const` variables that a constant has used.
    known: FxHashMap<VariableId, Option<Values>>,
    /// The place of each open `Update`, and what was read from it.
    updates: Vec<(Place, Values)>,
    /// By label.
    targets: Vec<Option<flow::Target>>,
    /// Where a large result goes.
    result: Option<Place>,
    /// The offsets of the last line that was located, and its start.
    line: (Range<u32>, Loc),
}

/// The IR types of a function's parameters and results. A large result's address is the first parameter.
pub fn signature(tree: &Tree, id: FunctionId) -> [Vec<ir::Type>; 2] {
    let function = &tree.functions[id];
    let params = function.params.iter().map(|&param| tree.variables[param].ty);
    let large = Some(function.result).filter(|&result| is_large(tree, result));
    let params = large.into_iter().chain(params).flat_map(|ty| value_types(tree, ty)).collect();
    [params, if large.is_some() { Vec::new() } else { value_types(tree, function.result) }]
}

fn value_types(tree: &Tree, ty: Type) -> Vec<ir::Type> {
    if is_large(tree, ty) {
        vec![ir::Type::I64]
    } else {
        parts(tree, ty).iter().map(|part| part.1.ir()).collect()
    }
}

/// Lowers a function that has a body. Fails where something is nested too deeply.
pub fn function(tree: &Tree, linker: &mut Linker, id: FunctionId) -> Result<ir::Function, Span> {
    let (function, [params, results]) = (&tree.functions[id], signature(tree, id));
    let builder = Builder::new(&tree.origins.symbols[function.name], &params, &results);
    let mut lowerer = Lowerer::new(tree, builder, Some(linker));
    lowerer.targets.resize(function.labels as usize, None);
    lowerer.locate(function.span);
    let loc = lowerer.b.loc;
    let mut incoming = lowerer.b.params().into_iter();
    if is_large(tree, function.result) {
        lowerer.result = incoming.next().map(|address| Place::new(address, Space::Private));
    }
    for &param in &function.params {
        let ty = tree.variables[param].ty;
        let values: Values = incoming.by_ref().take(value_types(tree, ty).len()).collect();
        if is_large(tree, ty) {
            let space = if function.kernel.is_some() && is_shared(tree, param) {
                Space::Generic
            } else {
                Space::Private
            };
            lowerer.variables.insert(param, Place::new(values[0], space));
            lowerer.note_address(param, values[0]);
        } else {
            let place = lowerer.allocate(param);
            lowerer.store(place, ty, &values);
        }
    }
    function.body.into_iter().for_each(|body| lowerer.statement(body));
    lowerer.locate(function.end);
    let mut lowered = lowerer.b.finish();
    (lowered.loc, lowered.inline) = (loc, function.inline);
    lowerer.refused.map_or(Ok(lowered), Err)
}

/// Whether a kernel only reads a large parameter, so that work-items need no copies of it.
fn is_shared(tree: &Tree, param: VariableId) -> bool {
    tree.variables[param].other_uses == 0
}

/// Makes the function that reads a kernel's arguments, which lie at these offsets, and calls it.
pub fn entry(
    tree: &Tree,
    linker: &mut Linker,
    id: FunctionId,
    callee: ir::Func,
    offsets: &[u32],
) -> ir::Function {
    let function = &tree.functions[id];
    let builder = Builder::new(format!("{}.entry", &tree.origins.symbols[function.name]), &[], &[]);
    let mut lowerer = Lowerer::new(tree, builder, Some(linker));
    lowerer.locate(function.span);
    let mut arguments = Values::new();
    for (&param, &offset) in function.params.iter().zip(offsets) {
        let (ty, b) = (tree.variables[param].ty, &mut lowerer.b);
        if tree.types.pointee(ty).is_some_and(|pointee| pointee.space == Some(Space::Local)) {
            arguments.push(b.pure(ir::Op::LocalArg { offset }, &[], ir::Type::I64));
        } else if is_large(tree, ty) {
            let block = b.query(ir::Query::Arguments, 0);
            let mut place = Place::new(b.add(block, offset), Space::Constant);
            if !is_shared(tree, param) {
                place = lowerer.duplicate(place, ty);
            }
            arguments.push(place.base);
        } else {
            for (at, scalar) in parts(tree, ty) {
                arguments.push(b.pure(
                    ir::Op::Arg { offset: offset + at, mem: scalar.mem() },
                    &[],
                    scalar.ir(),
                ));
            }
        }
    }
    lowerer.b.call(callee, &arguments, &[]);
    let loc = lowerer.b.loc;
    let mut entry = lowerer.b.finish();
    entry.loc = loc;
    entry
}

impl<'a, 'l> Lowerer<'a, 'l> {
    fn new(tree: &'a Tree, b: Builder, linker: Option<&'a mut Linker<'l>>) -> Self {
        Lowerer {
            tree,
            b,
            linker,
            refused: None,
            depth: 0,
            variables: FxHashMap::default(),
            known: FxHashMap::default(),
            updates: Vec::new(),
            targets: Vec::new(),
            result: None,
            line: (0..0, Loc::default()),
        }
    }

    /// Gives this position to the instructions that follow.
    fn locate(&mut self, span: Span) {
        let Some(linker) = &mut self.linker else { return };
        let offset = self.tree.origins.sources.root(span);
        if !self.line.0.contains(&offset) {
            let position = self.tree.origins.sources.position(offset);
            self.line = (position.range.clone(), linker.loc(&position));
        }
        let column = u16::try_from(offset - self.line.0.start + 1).unwrap_or(u16::MAX);
        self.b.loc = Loc { column, ..self.line.1 };
    }

    fn undefined(&mut self, ty: Type) -> Values {
        value_types(self.tree, ty).into_iter().map(|ty| self.b.undef(ty)).collect()
    }

    fn refuse(&mut self, ty: Type, span: Span) -> Values {
        self.refused.get_or_insert(span);
        self.undefined(ty)
    }

    /// Lowers `arm(true)` and `arm(false)` under a condition, or only one if that is known. Gives no values if
    /// control gets past neither.
    fn branch(&mut self, condition: Value, mut arm: impl FnMut(&mut Self, bool) -> Values) -> Values {
        if let Some(bits) = self.b.known(condition) {
            return arm(self, bits != 0);
        }
        let label = self.b.begin_if(condition, Hint::None);
        let values = arm(self, true);
        self.b.brk(label, &values);
        self.b.begin_else();
        let values = arm(self, false);
        self.b.brk(label, &values);
        self.b.end()
    }

    fn when(&mut self, condition: Value, mut body: impl FnMut(&mut Self)) {
        self.branch(condition, |lowerer, holds| {
            if holds {
                body(lowerer);
            }
            Values::new()
        });
    }
}
