//! Expressions.

use ferrocl_builtins::Scalar;
use ferrocl_builtins::ops::{self, Operator};
use ferrocl_ir::{Builder, Value, Values};
use smallvec::smallvec;

use super::Lowerer;
use super::memory::{Place, is_large};
use crate::limits;
use crate::sources::Span;
use crate::tree::{Arithmetic, Expr, ExprId, ExprKind};

/// An operand of a sum that may be fused with it.
enum Term {
    Plain(Values),
    /// Two factors whose product is still to be formed.
    Product(Values, Values),
}

impl Lowerer<'_, '_> {
    /// Goes one level deeper into an expression, if the limits allow.
    pub(super) fn enter(&mut self, span: Span) -> bool {
        if self.depth == limits::EXPRESSION_DEPTH || self.b.function().insts.len() > limits::INSTRUCTIONS {
            self.refused.get_or_insert(span);
        }
        self.depth += u32::from(self.refused.is_none());
        self.refused.is_none()
    }

    pub(super) fn scalar(&mut self, id: ExprId) -> Value {
        self.value(id)[0]
    }

    /// The scalars of a value; for a large one, the address of a private copy.
    pub(super) fn value(&mut self, id: ExprId) -> Values {
        let expr = self.tree.exprs[id];
        if !self.b.is_reachable() || !self.enter(expr.span) {
            return self.undefined(expr.ty);
        }
        let values = match expr.kind {
            _ if self.linker.is_none() && !super::constant::may_be_constant(self.tree, expr) => {
                self.refuse(expr.ty, expr.span)
            }
            ExprKind::Call(callee, arguments) => self.call(callee, arguments, expr.span),
            _ if is_large(self.tree, expr.ty) => {
                let holder = self.holder(id);
                smallvec![self.duplicate(holder, expr.ty).base]
            }
            _ => self.small_value(expr),
        };
        self.depth -= 1;
        if self.b.is_reachable() { values } else { self.undefined(expr.ty) }
    }

    /// Evaluates an expression for its effects.
    pub(super) fn discard(&mut self, id: ExprId) {
        if is_large(self.tree, self.tree.exprs[id].ty) {
            self.holder(id);
        } else {
            self.value(id);
        }
    }

    /// A place that holds a large value until memory is next written.
    pub(super) fn holder(&mut self, id: ExprId) -> Place {
        let Expr { kind, ty, span } = self.tree.exprs[id];
        if !self.enter(span) {
            return self.temporary(ty);
        }
        let place = match kind {
            ExprKind::Load(place) => self.place(place),
            ExprKind::Assign(target, value) => {
                let (source, target) = (self.holder(value), self.place(target));
                self.locate(span);
                self.fill(target, ty, Some(source));
                target
            }
            ExprKind::Conditional(test, then, otherwise) => {
                let (result, test) = (self.temporary(ty), self.scalar(test));
                self.branch(test, |lowerer, holds| {
                    let source = lowerer.holder(if holds { then } else { otherwise });
                    lowerer.fill(result, ty, Some(source));
                    Values::new()
                });
                result
            }
            ExprKind::Comma(first, value) => {
                self.discard(first);
                self.holder(value)
            }
            ExprKind::Statements(block, Some(value)) => {
                self.statement(block);
                self.holder(value)
            }
            // Only a call is left, whose value is a copy already.
            _ => Place::new(self.scalar(id), ferrocl_ir::Space::Private),
        };
        self.depth -= 1;
        place
    }

    fn small_value(&mut self, Expr { kind, ty, span }: Expr) -> Values {
        let (tree, scalar) = (self.tree, ty.scalar());
        match kind {
            ExprKind::Constant(bits) => smallvec![self.b.constant(scalar.ir(), bits)],
            ExprKind::Load(place) => self.read(place, span),
            ExprKind::Address(place) if let ExprKind::Deref(pointer) = tree.exprs[place].kind => {
                self.value(pointer)
            }
            ExprKind::Address(place) => smallvec![self.place(place).address(&mut self.b)],
            ExprKind::Convert(operand) if ty.is_void() => {
                self.discard(operand);
                Values::new()
            }
            ExprKind::Convert(pointer) if tree.exprs[pointer].ty.is_pointer() && ty.is_integer() => {
                let address = self.address(pointer, span);
                smallvec![ops::convert(&mut self.b, address, Scalar::ULong, scalar)]
            }
            ExprKind::Convert(operand) => {
                self.map(operand, span, |b, x| ops::convert(b, x, tree.exprs[operand].ty.scalar(), scalar))
            }
            ExprKind::Splat(operand) => smallvec![self.scalar(operand); ty.width().into()],
            ExprKind::Reinterpret(operand) => {
                let values = self.value(operand);
                let all = ops::reinterpret(&mut self.b, &values, tree.exprs[operand].ty.scalar(), scalar);
                all[..ty.width().into()].into()
            }
            ExprKind::Vector(parts) => self.values(parts),
            ExprKind::Negate(operand) => self.map(operand, span, |b, x| ops::negate(b, scalar, x)),
            ExprKind::Complement(operand) => self.map(operand, span, |b, x| ops::complement(b, scalar, x)),
            ExprKind::Binary(arithmetic, left, right) => self.binary(arithmetic, [left, right], scalar, span),
            ExprKind::Compare(relation, left, right) => {
                let operands = [self.value(left), self.value(right)];
                self.zip(&operands, span, |b, [x, y]| {
                    let holds = ops::compare(b, relation, tree.exprs[left].ty.scalar(), x, y);
                    if ty.is_vector() { ops::mask(b, scalar, holds) } else { holds }
                })
            }
            ExprKind::Conditional(test, then, otherwise) => {
                let test = self.scalar(test);
                self.locate(span);
                self.branch(test, |lowerer, holds| lowerer.value(if holds { then } else { otherwise }))
            }
            ExprKind::Select(test, then, otherwise) => {
                let (operands, mask) = (
                    [test, then, otherwise].map(|operand| self.value(operand)),
                    tree.exprs[test].ty.scalar(),
                );
                self.zip(&operands, span, |b, [test, then, otherwise]| {
                    let signed = ops::convert(b, test, mask, mask.signed());
                    let is_set = b.lt(signed, 0);
                    b.select(is_set, then, otherwise)
                })
            }
            ExprKind::Assign(target, value) => {
                let (values, place) = (self.value(value), self.place(target));
                self.locate(tree.exprs[target].span);
                self.store(place, ty, &values);
                values
            }
            ExprKind::Update { place, value, gives_old } => self.update(place, value, gives_old),
            ExprKind::Current => {
                let depth = self.updates.len() - 1;
                self.locate(span);
                self.updates[depth].1 = self.load(self.updates[depth].0, ty);
                self.updates[depth].1.clone()
            }
            ExprKind::Comma(first, value) => {
                self.discard(first);
                self.value(value)
            }
            ExprKind::Builtin(overload, arguments) => self.builtin(overload, arguments, ty, span),
            ExprKind::Printf(arguments) => self.printf(arguments, span),
            ExprKind::Bytes(transfer, operands) => self.bytes(transfer, operands, span),
            ExprKind::Statements(block, value) => {
                self.statement(block);
                value.map_or_else(Values::new, |value| self.value(value))
            }
            _ => unreachable!("the checker reads every place that is used as a value"),
        }
    }

    fn read(&mut self, place: ExprId, span: Span) -> Values {
        let Expr { kind, ty, .. } = self.tree.exprs[place];
        match kind {
            ExprKind::Swizzle(whole, lanes) if !self.tree.exprs[whole].kind.is_place() => {
                // The fourth component of a vector of three is undefined.
                let values = self.value(whole);
                (0..ty.width())
                    .map(|index| *values.get(usize::from(lanes.get(index))).unwrap_or(&values[0]))
                    .collect()
            }
            ExprKind::Variable(id) | ExprKind::Literal(id)
                if let Some(values) = self.constant_variable(id) =>
            {
                values
            }
            _ => {
                let place = self.place(place);
                self.locate(span);
                self.load(place, ty)
            }
        }
    }

    fn update(&mut self, target: ExprId, value: ExprId, gives_old: bool) -> Values {
        let (place, Expr { ty, span, .. }) = (self.place(target), self.tree.exprs[target]);
        self.updates.push((place, Values::new()));
        let new = self.value(value);
        self.locate(span);
        self.store(place, ty, &new);
        self.updates
            .pop()
            .map(|update| update.1)
            .filter(|old| gives_old && old.len() == new.len())
            .unwrap_or(new)
    }

    fn map(&mut self, operand: ExprId, span: Span, apply: impl Fn(&mut Builder, Value) -> Value) -> Values {
        let operands = [self.value(operand)];
        self.zip(&operands, span, |b, [x]| apply(b, x))
    }

    /// Applies an operation to each component of some values.
    fn zip<const N: usize>(
        &mut self,
        operands: &[Values; N],
        span: Span,
        apply: impl Fn(&mut Builder, [Value; N]) -> Value,
    ) -> Values {
        self.locate(span);
        (0..operands[0].len())
            .map(|index| apply(&mut self.b, operands.each_ref().map(|values| values[index])))
            .collect()
    }

    /// As clang does, a sum takes in a product that is its left operand, or else one that is its right.
    fn binary(
        &mut self,
        arithmetic: Arithmetic,
        operands: [ExprId; 2],
        scalar: Scalar,
        span: Span,
    ) -> Values {
        let Arithmetic { operator, contract, right_first } = arithmetic;
        let fuses = contract
            && matches!(operator, Operator::Add | Operator::Sub)
            && matches!(scalar, Scalar::Float | Scalar::Double);
        let [first, second] =
            if right_first { [1, 0] } else { [0, 1] }.map(|side| self.term(operands[side], fuses));
        let (left, right) = if right_first { (second, first) } else { (first, second) };
        let signed = |b: &mut Builder, x| if operator == Operator::Sub { b.neg(x) } else { x };
        match (left, right) {
            (Term::Plain(x), Term::Plain(y)) => {
                if matches!(operator, Operator::Div | Operator::Rem) {
                    self.note_divisors(&y, span);
                }
                self.zip(&[x, y], span, |b, [x, y]| ops::binary(b, operator, scalar, x, y))
            }
            (Term::Plain(z), Term::Product(x, y)) => self.zip(&[x, y, z], span, |b, [x, y, z]| {
                let x = signed(b, x);
                b.fma(x, y, z)
            }),
            (Term::Product(x, y), right) => {
                let z = match right {
                    Term::Plain(z) => z,
                    Term::Product(u, v) => self.zip(&[u, v], span, |b, [u, v]| b.mul(u, v)),
                };
                self.zip(&[x, y, z], span, |b, [x, y, z]| {
                    let z = signed(b, z);
                    b.fma(x, y, z)
                })
            }
        }
    }

    fn term(&mut self, id: ExprId, fuses: bool) -> Term {
        let Expr { kind, span, .. } = self.tree.exprs[id];
        let (true, ExprKind::Binary(Arithmetic { operator: Operator::Mul, .. }, left, right)) = (fuses, kind)
        else {
            return Term::Plain(self.value(id));
        };
        let (x, y) = (self.value(left), self.value(right));
        // A product of constants is rounded, so that it means the same in a constant expression as elsewhere.
        if x.iter().chain(&y).all(|&factor| self.b.known(factor).is_some()) {
            return Term::Plain(self.zip(&[x, y], span, |b, [x, y]| b.mul(x, y)));
        }
        Term::Product(x, y)
    }
}
