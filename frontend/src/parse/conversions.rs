//! Conversions: implicit, by assignment and by cast. Also integer constants.

use ferrocl_builtins::Scalar;
use ferrocl_ir::Space;

use super::Parser;
use crate::diagnostics::Result;
use crate::lower;
use crate::sources::Span;
use crate::tree::{Expr, ExprId, ExprKind};
use crate::types::{Kind, Type};

/// Why a value is converted as if by assignment.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Assign,
    Initialise,
    Pass,
    Return,
}

/// What converting by assignment takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fit {
    Exact,
    Converts,
    /// Allowed with a warning: its reason and its flag.
    Doubtful(&'static str, &'static str),
    /// Not allowed, for this reason.
    Refused(&'static str),
}

/// The value of this integer type with the same low bits.
pub fn wrap(value: i128, scalar: Scalar) -> i128 {
    let unused = 128 - scalar.bits();
    match scalar {
        Scalar::Bool => (value != 0).into(),
        _ if scalar.is_signed() => value << unused >> unused,
        _ => ((value as u128) << unused >> unused) as i128,
    }
}

/// Whether a pointer into `inner` is also one into `outer`.
pub fn encloses(outer: Type, inner: Type) -> bool {
    outer.space == inner.space || outer.space == Some(Space::Generic) && inner.space != Some(Space::Constant)
}

impl Parser<'_> {
    /// A constant of an integer, pointer or opaque type; or a floating zero.
    pub(super) fn constant(&mut self, value: i128, ty: Type, span: Span) -> ExprId {
        self.node(ExprKind::Constant(wrap(value, ty.scalar()) as u64 & ty.scalar().ir().ones()), ty, span)
    }

    /// The value of an integer expression, if it can be worked out now.
    pub(super) fn try_integer(&mut self, expr: ExprId) -> Option<i128> {
        let value = self.ty(expr).is_integer().then(|| self.value(expr))?;
        Some(wrap(lower::constant_bits(self.tree, value)?.into(), self.ty(value).scalar()))
    }

    pub(super) fn integer_constant(&mut self) -> Result<i128> {
        let (span, expr) = (self.span(), self.conditional()?);
        self.try_integer(expr)
            .ok_or_else(|| self.error(span, "expression is not an integer constant expression"))
    }

    /// Whether a value is a null pointer constant.
    pub(super) fn is_null(&mut self, value: ExprId) -> bool {
        let Expr { kind, ty, .. } = self.expr(value);
        match self.tree.types.pointee(ty) {
            Some(pointee) => pointee.is_void() && matches!(kind, ExprKind::Constant(0)),
            None => self.try_integer(value) == Some(0),
        }
    }

    /// Reads a place, or takes the address of an array's first element. A value stays as it is.
    pub(super) fn value(&mut self, id: ExprId) -> ExprId {
        let Expr { kind, ty, span } = self.expr(id);
        if !kind.is_place() {
            return id;
        }
        if let Some((element, _)) = self.tree.types.elements(ty) {
            let pointer = self.tree.types.pointer(element.in_space(element.space.unwrap_or(Space::Private)));
            return self.node(ExprKind::Address(id), pointer, span);
        }
        self.check_bounds(self.expr(id));
        if let ExprKind::Variable(variable) = self.expr(self.tree.outermost(id)).kind {
            let uses = &mut self.tree.variables[variable].other_uses;
            *uses = uses.saturating_sub(1);
        }
        if !ty.is_void() && !self.tree.types.is_complete(ty) {
            self.type_error(span, "cannot read a value of incomplete type", ty);
        }
        self.node(ExprKind::Load(id), ty.unqualified(), span)
    }

    /// Converts a value that is known to allow it. A scalar becomes every component of a vector.
    pub(super) fn convert(&mut self, value: ExprId, to: Type) -> ExprId {
        let (Expr { kind, ty, span }, to) = (self.expr(value), to.unqualified());
        match kind {
            _ if ty.kind == to.kind => value,
            _ if to.is_void() => self.node(ExprKind::Convert(value), to, span),
            _ if to.is_vector() && !ty.is_vector() => {
                let component = self.convert(value, Type::scalar_of(to.scalar()));
                self.node(ExprKind::Splat(component), to, span)
            }
            ExprKind::Constant(bits) if !ty.scalar().is_float() && (!to.scalar().is_float() || bits == 0) => {
                self.constant(wrap(bits.into(), ty.scalar()), to, span)
            }
            ExprKind::Convert(truth) if to.kind == Type::BOOL.kind && self.ty(truth).kind == to.kind => truth,
            _ => self.node(ExprKind::Convert(value), to, span),
        }
    }

    /// The integer promotions, which leave vectors alone.
    pub(super) fn promote(&mut self, expr: ExprId) -> ExprId {
        let value = self.value(expr);
        match self.ty(value).kind {
            Kind::Number(scalar, 1) if scalar < Scalar::Int => self.convert(value, Type::INT),
            _ => value,
        }
    }

    /// Whether a scalar is not zero, as a `bool`.
    pub(super) fn truth(&mut self, expr: ExprId) -> Result<ExprId> {
        let value = self.value(expr);
        let Expr { ty, span, .. } = self.expr(value);
        if !ty.is_scalar() {
            return Err(self.type_error(span, "a condition requires an expression of scalar type, not", ty));
        }
        Ok(self.convert(value, Type::BOOL))
    }

    pub(super) fn fit(&mut self, value: ExprId, to: Type) -> Fit {
        let (from, types) = (self.ty(value), &self.tree.types);
        match (to.kind, from.kind) {
            _ if types.same(to, from) => Fit::Exact,
            (Kind::Pointer(_), Kind::Pointer(_)) => self.pointer_fit(value, to),
            (Kind::Number(..), Kind::Number(_, 1)) | (Kind::Number(Scalar::Bool, _), Kind::Pointer(_)) => {
                Fit::Converts
            }
            (Kind::Sampler, _) if from.is_integer() => Fit::Converts,
            (Kind::Pointer(_) | Kind::Event, _) if from.is_integer() && self.is_null(value) => Fit::Converts,
            (Kind::Pointer(_), _) if from.is_integer() => {
                Fit::Doubtful("incompatible integer to pointer conversion", "int-conversion")
            }
            (_, Kind::Pointer(_)) if to.is_integer() => {
                Fit::Doubtful("incompatible pointer to integer conversion", "int-conversion")
            }
            _ => Fit::Refused("incompatible types"),
        }
    }

    fn pointer_fit(&mut self, value: ExprId, to: Type) -> Fit {
        let is_null = self.is_null(value);
        let types = &self.tree.types;
        let [to, from] = [to, self.ty(value)].map(|pointer| types.pointee(pointer).unwrap_or(pointer));
        if is_null {
            Fit::Converts
        } else if !encloses(to, from) {
            Fit::Refused("changes address space of pointer")
        } else if !to.is_void() && !from.is_void() && !types.same(to, from) {
            Fit::Doubtful("incompatible pointer types", "incompatible-pointer-types")
        } else if from.is_const && !to.is_read_only() || from.is_volatile && !to.is_volatile {
            Fit::Doubtful("discards qualifiers", "incompatible-pointer-types-discards-qualifiers")
        } else {
            Fit::Converts
        }
    }

    /// Converts as if by assignment.
    pub(super) fn coerce(&mut self, expr: ExprId, to: Type, purpose: Purpose) -> Result<ExprId> {
        let value = self.value(expr);
        let target = match to.kind {
            Kind::Atomic(scalar) if purpose == Purpose::Initialise && self.ty(value).is_number() => {
                Type::scalar_of(scalar)
            }
            _ => to,
        };
        let fit = self.fit(value, target);
        if let Fit::Doubtful(reason, _) | Fit::Refused(reason) = fit {
            let Expr { ty, span, .. } = self.expr(value);
            let (to, from) = (self.quoted(to.unqualified()), self.quoted(ty));
            let action = match purpose {
                Purpose::Assign => format!("assigning to {to} from {from}"),
                Purpose::Initialise => format!("initializing {to} with an expression of type {from}"),
                Purpose::Pass => format!("passing {from} to parameter of type {to}"),
                Purpose::Return => format!("returning {from} from a function with result type {to}"),
            };
            let message = if reason.starts_with("incompatible") {
                format!("{reason} {action}")
            } else {
                format!("{action} {reason}")
            };
            let Fit::Doubtful(_, flag) = fit else { return Err(self.error(span, message)) };
            self.warning(flag, span, message);
        }
        Ok(self.convert_whole(value, target))
    }

    pub(super) fn cast(&mut self, expr: ExprId, to: Type, span: Span) -> Result<ExprId> {
        let value = self.value(expr);
        let from = self.ty(value);
        if let Some(record) = self.tree.types.record(to)
            && record.is_union
            && record.members.iter().any(|member| self.tree.types.same(member.ty, from))
        {
            return Ok(self.aggregate(to, vec![(0, value)], span));
        }
        let pointees = self.tree.types.pointee(to).zip(self.tree.types.pointee(from));
        let fault = match pointees {
            Some((to, from)) if !encloses(to, from) && !encloses(from, to) && !self.is_null(value) => {
                "changes address space of pointer"
            }
            _ if to.is_void() || pointees.is_some() || !matches!(self.fit(value, to), Fit::Refused(_)) => "",
            _ if to.is_vector() && from.is_vector() => "is not allowed: use convert_ or as_",
            _ => "is not allowed",
        };
        if !fault.is_empty() {
            return Err(self
                .error(span, format!("casting {} to type {} {fault}", self.quoted(from), self.quoted(to))));
        }
        Ok(self.convert_whole(value, to))
    }

    /// Converts for a cast or an assignment, which unlike an operator set every bit of a vector for true.
    fn convert_whole(&mut self, mut value: ExprId, to: Type) -> ExprId {
        let Expr { ty, span, .. } = self.expr(value);
        if to.is_vector() && ty.kind == Type::BOOL.kind {
            let one = self.convert(value, Type::INT);
            value = self.node(ExprKind::Negate(one), Type::INT, span);
        }
        self.convert(value, to)
    }

    pub(super) fn vector_literal(&mut self, ty: Type, parts: &[ExprId], span: Span) -> Result<ExprId> {
        let (mut values, mut width) = (Vec::with_capacity(parts.len()), 0);
        for &part in parts {
            let part_width = self.ty(part).width();
            values.push(self.coerce(part, Type::vector(ty.scalar(), part_width), Purpose::Initialise)?);
            width += usize::from(part_width);
        }
        if width != usize::from(ty.width()) {
            let amount = if width < ty.width().into() { "few" } else { "many" };
            let expected = ty.width();
            let message = format!(
                "too {amount} elements in vector initialization (expected {expected} elements, have {width})"
            );
            return Err(self.error(span, message));
        }
        let list = self.list(&values);
        Ok(self.node(ExprKind::Vector(list), ty.unqualified(), span))
    }
}
