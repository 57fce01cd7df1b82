//! Evaluates constant expressions, by lowering them and reading what the builder folded them to.

use std::ops::Range;

use ferrocl_ir::{Binary, Builder, EntityRef, Op, Space, Value, Values};

use super::Lowerer;
use super::memory::parts;
use crate::sources::Span;
use crate::symbol::sym;
use crate::tree::{Data, Expr, ExprId, ExprKind, Initialiser, Storage, Tree, VariableId};

/// Whether an expression could be a constant if its operands were.
pub fn may_be_constant(tree: &Tree, expr: Expr) -> bool {
    match expr.kind {
        ExprKind::Builtin(overload, _) => {
            let is_number = |ty: &ferrocl_builtins::Type| matches!(ty, ferrocl_builtins::Type::Number(..));
            is_number(&overload.result) && overload.params.iter().all(is_number)
        }
        ExprKind::Assign(..) | ExprKind::Update { .. } | ExprKind::Current | ExprKind::Bytes(..) => false,
        ExprKind::Call(..) | ExprKind::Printf(_) | ExprKind::Statements(..) => false,
        _ => !super::is_large(tree, expr.ty),
    }
}

fn evaluator(tree: &Tree) -> Lowerer<'_, '_> {
    Lowerer::new(tree, Builder::new("", &[], &[]), None)
}

/// The bits of a scalar, if they can be worked out now.
pub fn constant_bits(tree: &Tree, id: ExprId) -> Option<u64> {
    if let ExprKind::Constant(bits) = tree.exprs[id].kind {
        return Some(bits);
    }
    let mut evaluator = evaluator(tree);
    let value = evaluator.scalar(id);
    evaluator.b.known(value).filter(|_| evaluator.refused.is_none())
}

/// The bytes and addresses that an initialiser stands for, or else where it is not constant.
pub fn static_data(tree: &Tree, initialiser: &Initialiser) -> Result<Data, Span> {
    let mut evaluator = evaluator(tree);
    let mut data = Data { flexible_end: initialiser.flexible_end, ..Data::default() };
    // A range of elements repeats one literal.
    let mut last: Option<(VariableId, Data)> = None;
    for &(start, id) in &initialiser.values {
        if let Expr { kind: ExprKind::Load(place), ty, .. } = tree.exprs[id]
            && let ExprKind::Literal(literal) = tree.exprs[place].kind
            && ty.is_aggregate()
        {
            let part = match last.take() {
                Some((known, part)) if known == literal => part,
                _ => literal_data(tree, literal)?,
            };
            overwrite(&mut data, start..start + tree.types.size(ty), &part);
            last = Some((literal, part));
            continue;
        }
        let (values, Expr { ty, span, .. }) = (evaluator.value(id), tree.exprs[id]);
        if let Some(span) = evaluator.refused {
            return Err(span);
        }
        for ((offset, scalar), value) in parts(tree, ty).into_iter().zip(values) {
            let (at, size) = (start as usize + offset as usize, scalar.size() as usize);
            if at < data.bytes.len() {
                data.addresses.retain(|address| address.0 != at as u64);
            }
            data.bytes.resize(data.bytes.len().max(at + size), 0);
            if let Some(bits) = evaluator.b.known(value) {
                data.bytes[at..at + size].copy_from_slice(&bits.to_le_bytes()[..size]);
            } else {
                let (variable, addend) = evaluator.address_constant(value).ok_or(span)?;
                data.addresses.push((at as u64, variable, addend));
            }
        }
    }
    data.bytes.truncate(data.bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1));
    Ok(data)
}

fn literal_data(tree: &Tree, id: VariableId) -> Result<Data, Span> {
    match &tree.variables[id].storage {
        Storage::Automatic(Some(initialiser)) => static_data(tree, initialiser),
        Storage::Static(_, Some(data)) => Ok(data.clone()),
        _ => Err(tree.variables[id].span),
    }
}

/// Makes a range of `data` hold `part`.
fn overwrite(data: &mut Data, range: Range<u64>, part: &Data) {
    let (start, end) = (range.start as usize, range.end as usize);
    if start < data.bytes.len() {
        data.addresses.retain(|address| !range.contains(&address.0));
    }
    data.bytes.resize(data.bytes.len().max(end), 0);
    data.bytes[start..end].fill(0);
    data.bytes[start..start + part.bytes.len()].copy_from_slice(&part.bytes);
    let moved = part.addresses.iter().map(|&(at, target, addend)| (range.start + at, target, addend));
    data.addresses.extend(moved);
}

impl Lowerer<'_, '_> {
    /// Reads a value as the address of a variable plus a number. Local memory has no one address.
    fn address_constant(&self, mut value: Value) -> Option<(VariableId, i64)> {
        let mut addend = 0i64;
        loop {
            let known = |value| self.b.known(value).map(|bits| bits as i64);
            let step;
            (value, step) = match self.b.function().def(value)? {
                (Op::Global(global), _) => {
                    let id = VariableId::new(global.index());
                    return (self.tree.variables[id].ty.space != Some(Space::Local)).then_some((id, addend));
                }
                (Op::Binary(Binary::Add), &[x, y]) => {
                    known(y).map(|step| (x, step)).or(known(x).map(|step| (y, step)))?
                }
                (Op::Binary(Binary::Sub), &[x, y]) => (x, known(y)?.wrapping_neg()),
                _ => return None,
            };
            addend = addend.wrapping_add(step);
        }
    }

    /// In a constant, the value of an automatic `const` variable or literal. clang allows one as an array's length.
    pub(super) fn constant_variable(&mut self, id: VariableId) -> Option<Values> {
        let variable = &self.tree.variables[id];
        let (None, Storage::Automatic(Some(initialiser))) = (&self.linker, &variable.storage) else {
            return None;
        };
        let (&[(_, value)], ty) = (&initialiser.values[..], variable.ty) else { return None };
        let is_fixed = ty.is_const || variable.name == sym::EMPTY;
        if !is_fixed || ty.is_volatile || ty.is_aggregate() {
            return None;
        }
        if !self.known.contains_key(&id) {
            // An initialiser that names its own variable finds this.
            self.known.insert(id, None);
            let values = self.value(value);
            self.known.insert(id, Some(values));
        }
        self.known[&id].clone()
    }
}
