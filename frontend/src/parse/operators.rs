//! The types that operators take and give.

use ferrocl_builtins::Scalar;
use ferrocl_builtins::ops::{Operator, Relation};
use ferrocl_ir::Space;

use super::Parser;
use super::conversions::{Purpose, encloses};
use crate::diagnostics::{Reported, Result};
use crate::sources::Span;
use crate::symbol::{Symbol, sym};
use crate::token::Token;
use crate::tree::{Arithmetic, Expr, ExprId, ExprKind};
use crate::types::{Kind, Type};

/// The operation of a binary operator or of its compound assignment.
pub fn operator(symbol: Symbol) -> Option<Operator> {
    Some(match symbol {
        sym::PLUS | sym::PLUS_ASSIGN | sym::INCREMENT => Operator::Add,
        sym::MINUS | sym::MINUS_ASSIGN | sym::DECREMENT => Operator::Sub,
        sym::STAR | sym::STAR_ASSIGN => Operator::Mul,
        sym::SLASH | sym::SLASH_ASSIGN => Operator::Div,
        sym::PERCENT | sym::PERCENT_ASSIGN => Operator::Rem,
        sym::AMP | sym::AMP_ASSIGN => Operator::And,
        sym::PIPE | sym::PIPE_ASSIGN => Operator::Or,
        sym::CARET | sym::CARET_ASSIGN => Operator::Xor,
        sym::SHL | sym::SHL_ASSIGN => Operator::Shl,
        sym::SHR | sym::SHR_ASSIGN => Operator::Shr,
        _ => return None,
    })
}

fn relation(symbol: Symbol) -> Option<Relation> {
    Some(match symbol {
        sym::EQ => Relation::Eq,
        sym::NE => Relation::Ne,
        sym::LT => Relation::Lt,
        sym::LE => Relation::Le,
        sym::GT => Relation::Gt,
        sym::GE => Relation::Ge,
        _ => return None,
    })
}

fn mask_type(ty: Type) -> Type {
    Type::vector(ty.scalar().signed(), ty.width())
}

impl Parser<'_> {
    fn invalid_operands(&mut self, left: ExprId, right: ExprId, span: Span) -> Reported {
        let [left, right] = [left, right].map(|operand| self.quoted(self.ty(operand)));
        self.error(span, format_args!("invalid operands to binary expression ({left} and {right})"))
    }

    /// The type that the usual arithmetic conversions give two values.
    fn common_type(&mut self, left: ExprId, right: ExprId, span: Span) -> Result<Type> {
        let (a, b) = (self.ty(left), self.ty(right));
        let (vector, scalar) = match (a.kind, b.kind) {
            (Kind::Number(x, 1), Kind::Number(y, 1)) => {
                return Ok(Type::scalar_of(x.max(y).max(Scalar::Int)));
            }
            (Kind::Number(..), _) if a.kind == b.kind => return Ok(a),
            (Kind::Number(..), Kind::Number(_, 1)) => (a, b),
            (Kind::Number(_, 1), Kind::Number(..)) => (b, a),
            _ => return Err(self.invalid_operands(left, right, span)),
        };
        if scalar.scalar().is_float() && !vector.scalar().is_float() {
            return Err(self.invalid_operands(left, right, span));
        }
        // The specification forbids this, but `float4 * 0.5` is right on every GPU without doubles.
        if scalar.scalar() > vector.scalar() {
            let (scalar, vector) = (self.quoted(scalar), self.quoted(vector));
            self.warning(
                "vector-conversion",
                span,
                format_args!("scalar operand type {scalar} has greater rank than the elements of {vector}"),
            );
        }
        Ok(vector)
    }

    fn balance(&mut self, left: ExprId, right: ExprId, span: Span) -> Result<[ExprId; 2]> {
        let ty = self.common_type(left, right, span)?;
        Ok([left, right].map(|operand| self.convert(operand, ty)))
    }

    pub(super) fn binary(&mut self, token: Token, left: ExprId, right: ExprId) -> Result<ExprId> {
        let (left, right) = (self.value(left), self.value(right));
        if let Some(operator) = operator(token.symbol) {
            self.arithmetic(operator, left, right, token.span)
        } else if let Some(relation) = relation(token.symbol) {
            self.comparison(relation, left, right, token.span)
        } else {
            self.logical(token, left, right)
        }
    }

    fn operation(&mut self, operator: Operator, left: ExprId, right: ExprId, ty: Type, span: Span) -> ExprId {
        let contract = self.pragmas.contract && !self.tree.options.no_contraction;
        self.node(
            ExprKind::Binary(Arithmetic { operator, contract, right_first: false }, left, right),
            ty,
            span,
        )
    }

    pub(super) fn arithmetic(
        &mut self,
        operator: Operator,
        left: ExprId,
        right: ExprId,
        span: Span,
    ) -> Result<ExprId> {
        let (a, b) = (self.ty(left), self.ty(right));
        let are_whole = a.is_number() && b.is_number() && !a.scalar().is_float() && !b.scalar().is_float();
        let [x, y] = match operator {
            Operator::Add | Operator::Sub if a.is_pointer() && b.is_integer() => {
                return self.offset(operator, left, right, span);
            }
            Operator::Add if a.is_integer() && b.is_pointer() => {
                return self.offset(operator, right, left, span);
            }
            Operator::Sub if a.is_pointer() && b.is_pointer() => return self.difference(left, right, span),
            Operator::Add | Operator::Sub | Operator::Mul | Operator::Div => {
                self.balance(left, right, span)?
            }
            Operator::Shl | Operator::Shr if are_whole && (b.width() == 1 || b.width() == a.width()) => {
                let left = self.promote(left);
                [left, self.convert(right, self.ty(left))]
            }
            Operator::Rem | Operator::And | Operator::Or | Operator::Xor if are_whole => {
                self.balance(left, right, span)?
            }
            _ => return Err(self.invalid_operands(left, right, span)),
        };
        self.check_operand(operator, self.ty(x), y, span);
        Ok(self.operation(operator, x, y, self.ty(x), span))
    }

    /// The size of what a pointer points to, as a `long`.
    fn stride(&mut self, pointer: ExprId, span: Span) -> Result<ExprId> {
        let pointee = self.tree.types.pointee(self.ty(pointer)).unwrap_or(Type::VOID);
        if !pointee.is_void() && !self.tree.types.is_complete(pointee) {
            return Err(self.type_error(span, "arithmetic on a pointer to an incomplete type", pointee));
        }
        Ok(self.constant(self.tree.types.size(pointee).into(), Type::LONG, span))
    }

    fn offset(&mut self, operator: Operator, pointer: ExprId, count: ExprId, span: Span) -> Result<ExprId> {
        let (stride, count) = (self.stride(pointer, span)?, self.convert(count, Type::LONG));
        let bytes = self.operation(Operator::Mul, count, stride, Type::LONG, span);
        Ok(self.operation(operator, pointer, bytes, self.ty(pointer), span))
    }

    /// What two pointers point to, if their address spaces overlap.
    fn pointees(&mut self, left: ExprId, right: ExprId, span: Span) -> Result<[Type; 2]> {
        let [a, b] =
            [left, right].map(|pointer| self.tree.types.pointee(self.ty(pointer)).unwrap_or(Type::VOID));
        if !encloses(a, b) && !encloses(b, a) {
            let [left, right] = [left, right].map(|operand| self.quoted(self.ty(operand)));
            return Err(self.error(
                span,
                format_args!("{left} and {right} are pointers to non-overlapping address spaces"),
            ));
        }
        Ok([a, b])
    }

    fn difference(&mut self, left: ExprId, right: ExprId, span: Span) -> Result<ExprId> {
        let [a, b] = self.pointees(left, right, span)?;
        if !self.tree.types.same(a, b) {
            return Err(self.invalid_operands(left, right, span));
        }
        let stride = self.stride(left, span)?;
        let [left, right] = [left, right].map(|pointer| self.convert(pointer, Type::LONG));
        let bytes = self.operation(Operator::Sub, left, right, Type::LONG, span);
        Ok(self.operation(Operator::Div, bytes, stride, Type::LONG, span))
    }

    fn comparison(&mut self, relation: Relation, left: ExprId, right: ExprId, span: Span) -> Result<ExprId> {
        let (a, b) = (self.ty(left), self.ty(right));
        let is_address = |ty: Type| ty.is_pointer() || ty.is_integer();
        if !(is_address(a) && is_address(b) && (a.is_pointer() || b.is_pointer())) {
            let [left, right] = self.balance(left, right, span)?;
            return Ok(self.compare(relation, left, right, span));
        }
        if !self.is_null(left) && !self.is_null(right) {
            if !a.is_pointer() || !b.is_pointer() {
                self.warning("pointer-integer-compare", span, "comparison between pointer and integer");
            } else if let [x, y] = self.pointees(left, right, span)?
                && !(x.is_void() || y.is_void() || self.tree.types.same(x, y))
            {
                self.warning(
                    "compare-distinct-pointer-types",
                    span,
                    format!(
                        "comparison of distinct pointer types ({} and {})",
                        self.quoted(a),
                        self.quoted(b)
                    ),
                );
            }
        }
        let [left, right] = [left, right].map(|operand| self.convert(operand, Type::SIZE));
        Ok(self.compare(relation, left, right, span))
    }

    /// Compares two values of one type, and gives an `int` or a mask.
    fn compare(&mut self, relation: Relation, left: ExprId, right: ExprId, span: Span) -> ExprId {
        let (kind, ty) = (ExprKind::Compare(relation, left, right), self.ty(left));
        if ty.is_vector() {
            return self.node(kind, mask_type(ty), span);
        }
        let truth = self.node(kind, Type::BOOL, span);
        self.convert(truth, Type::INT)
    }

    fn compare_with_zero(&mut self, relation: Relation, value: ExprId, span: Span) -> ExprId {
        let zero = self.constant(0, Type::INT, span);
        let zero = self.convert(zero, self.ty(value));
        self.compare(relation, value, zero, span)
    }

    fn logical(&mut self, token: Token, left: ExprId, right: ExprId) -> Result<ExprId> {
        let (is_and, span) = (token.is(sym::AND), token.span);
        if self.ty(left).is_vector() || self.ty(right).is_vector() {
            let [left, right] = self
                .balance(left, right, span)?
                .map(|operand| self.compare_with_zero(Relation::Ne, operand, span));
            return Ok(self.operation(
                if is_and { Operator::And } else { Operator::Or },
                left,
                right,
                self.ty(left),
                span,
            ));
        }
        let (left, right) = (self.truth(left)?, self.truth(right)?);
        let decided = self.constant((!is_and).into(), Type::BOOL, span);
        let (then, otherwise) = if is_and { (right, decided) } else { (decided, right) };
        let truth = self.node(ExprKind::Conditional(left, then, otherwise), Type::BOOL, span);
        Ok(self.convert(truth, Type::INT))
    }

    /// `+`, `-`, `~` or `!`.
    pub(super) fn unary(&mut self, token: Token, operand: ExprId) -> Result<ExprId> {
        let value = self.promote(operand);
        let (ty, span) = (self.ty(value), token.span);
        Ok(match token.symbol {
            sym::PLUS if ty.is_number() => value,
            sym::MINUS if ty.is_number() => self.node(ExprKind::Negate(value), ty, span),
            sym::TILDE if ty.is_number() && !ty.scalar().is_float() => {
                self.node(ExprKind::Complement(value), ty, span)
            }
            sym::BANG if ty.is_number() || ty.is_pointer() => {
                self.compare_with_zero(Relation::Eq, value, span)
            }
            _ => {
                return Err(self
                    .error(span, format!("invalid argument type {} to unary expression", self.quoted(ty))));
            }
        })
    }

    pub(super) fn assign(&mut self, place: ExprId, value: ExprId, span: Span) -> Result<ExprId> {
        let ty = self.assignable(place, span)?;
        let value = self.coerce(value, ty, Purpose::Assign)?;
        Ok(self.node(ExprKind::Assign(place, value), ty, span))
    }

    /// A compound assignment, increment or decrement.
    pub(super) fn update(
        &mut self,
        operator: Operator,
        place: ExprId,
        operand: ExprId,
        gives_old: bool,
        span: Span,
    ) -> Result<ExprId> {
        let ty = self.assignable(place, span)?;
        let (current, operand) = (self.node(ExprKind::Current, ty, span), self.value(operand));
        let value = self.arithmetic(operator, current, operand, span)?;
        if let ExprKind::Binary(arithmetic, ..) = &mut self.tree.exprs[value].kind {
            arithmetic.right_first = true;
        }
        let value = self.coerce(value, ty, Purpose::Assign)?;
        Ok(self.node(ExprKind::Update { place, value, gives_old }, ty, span))
    }

    pub(super) fn increment(&mut self, token: Token, place: ExprId, gives_old: bool) -> Result<ExprId> {
        let ty = self.ty(place);
        if ty.is_vector() && ty.scalar().is_float() {
            return Err(self.type_error(token.span, "cannot increment or decrement a value of type", ty));
        }
        let one = self.constant(1, Type::BOOL, token.span);
        self.update(operator(token.symbol).ok_or(Reported)?, place, one, gives_old, token.span)
    }

    pub(super) fn choice(
        &mut self,
        test: ExprId,
        then: ExprId,
        otherwise: ExprId,
        span: Span,
    ) -> Result<ExprId> {
        let [test, then, otherwise] = [test, then, otherwise].map(|operand| self.value(operand));
        let (condition, a, b) = (self.ty(test), self.ty(then), self.ty(otherwise));
        if condition.is_vector() {
            // Scalars of one type are not promoted, but there are no vectors of `bool`.
            let is_kept = a.kind == b.kind && a.kind != Type::BOOL.kind;
            let common = if is_kept { a } else { self.common_type(then, otherwise, span)? };
            if condition.scalar().is_float()
                || !common.is_number()
                || ![1, condition.width()].contains(&common.width())
            {
                let (condition, common) = (self.quoted(condition), self.quoted(common));
                return Err(self.error(
                    span,
                    format_args!("vector condition type {condition} does not suit result type {common}"),
                ));
            }
            let ty = Type::vector(common.scalar(), condition.width());
            let [then, otherwise] = [then, otherwise].map(|operand| self.convert(operand, ty));
            return Ok(self.node(ExprKind::Select(test, then, otherwise), ty, span));
        }
        let ty = match (a.kind, b.kind) {
            (Kind::Number(..), Kind::Number(..)) => self.common_type(then, otherwise, span)?,
            (Kind::Void, _) | (_, Kind::Void) => Type::VOID,
            _ if a.kind == b.kind => a,
            (Kind::Pointer(_) | Kind::Event, _) if self.is_null(otherwise) => a,
            (_, Kind::Pointer(_) | Kind::Event) if self.is_null(then) => b,
            (Kind::Pointer(_), Kind::Pointer(_)) => self.common_pointer(then, otherwise, span)?,
            _ => {
                return Err(self.error(
                    span,
                    format!("incompatible operand types ({} and {})", self.quoted(a), self.quoted(b)),
                ));
            }
        };
        let (test, [then, otherwise]) =
            (self.truth(test)?, [then, otherwise].map(|operand| self.convert(operand, ty)));
        Ok(self.node(ExprKind::Conditional(test, then, otherwise), ty, span))
    }

    fn common_pointer(&mut self, left: ExprId, right: ExprId, span: Span) -> Result<Type> {
        let [a, b] = self.pointees(left, right, span)?;
        let is_same = self.tree.types.same(a, b);
        if !is_same && !a.is_void() && !b.is_void() {
            self.warning(
                "pointer-type-mismatch",
                span,
                format!(
                    "pointer type mismatch ({} and {})",
                    self.quoted(self.ty(left)),
                    self.quoted(self.ty(right))
                ),
            );
        }
        let pointee = if is_same { a } else { Type::VOID.within(a) }.within(b);
        Ok(self.pointer_to(if a.space == b.space { pointee } else { pointee.in_space(Space::Generic) }))
    }

    pub(super) fn comma(&mut self, left: ExprId, right: ExprId, span: Span) -> ExprId {
        let (left, right) = (self.value(left), self.value(right));
        let Expr { ty, .. } = self.expr(right);
        self.node(ExprKind::Comma(left, right), ty, span)
    }
}
