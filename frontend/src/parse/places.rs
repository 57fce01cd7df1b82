//! Expressions that name objects: members, elements, components and what pointers point to.

use ferrocl_builtins::WIDTHS;
use ferrocl_builtins::ops::Operator;
use ferrocl_ir::Space;

use super::Parser;
use crate::diagnostics::Result;
use crate::sources::Span;
use crate::token::Token;
use crate::tree::{Expr, ExprId, ExprKind, Lanes, VariableId};
use crate::types::{Kind, Member, Type};

/// The components that a name such as `xy`, `s0f` or `hi` picks from a vector.
fn components(name: &str, width: u8) -> Option<Vec<u8>> {
    // A vector of three is halved as if it had four.
    let half = width.div_ceil(2);
    let letters = |set: &str| {
        name.chars().map(|letter| set.find(letter).map(|lane| lane as u8)).collect::<Option<Vec<_>>>()
    };
    let lanes = match name {
        "lo" => return Some((0..half).collect()),
        "hi" => return Some((half..2 * half).collect()),
        "even" => return Some((0..half).map(|lane| 2 * lane).collect()),
        "odd" => return Some((0..half).map(|lane| 2 * lane + 1).collect()),
        _ if name.starts_with(['s', 'S']) => {
            name[1..].chars().map(|digit| Some(digit.to_digit(16)? as u8)).collect()
        }
        _ => letters("xyzw").or_else(|| letters("rgba")),
    };
    lanes.filter(|lanes| {
        lanes.iter().all(|&lane| lane < width) && WIDTHS.iter().any(|&n| usize::from(n) == lanes.len())
    })
}

impl Parser<'_> {
    pub(super) fn variable(&mut self, id: VariableId, span: Span) -> ExprId {
        let variable = &mut self.tree.variables[id];
        variable.other_uses += 1;
        let ty = variable.ty;
        self.node(ExprKind::Variable(id), ty, span)
    }

    fn is_lvalue(&self, id: ExprId) -> bool {
        self.expr(self.tree.outermost(id)).kind.is_place()
    }

    /// Gives the type of the values that a place takes, if it can be assigned to.
    pub(super) fn assignable(&mut self, place: ExprId, span: Span) -> Result<Type> {
        let Expr { kind, ty, .. } = self.expr(place);
        if !self.is_lvalue(place) {
            return Err(self.error(span, "expression is not assignable"));
        }
        if ty.is_array()
            || !self.tree.types.is_complete(ty)
            || matches!(ty.kind, Kind::Image(..) | Kind::Atomic(_))
        {
            return Err(self.type_error(span, "cannot assign to an object of type", ty));
        }
        if ty.is_read_only() {
            return Err(self.type_error(span, "cannot assign to a read-only object of type", ty));
        }
        if let ExprKind::Swizzle(_, lanes) = kind
            && (0..ty.width()).any(|a| (0..a).any(|b| lanes.get(a) == lanes.get(b)))
        {
            return Err(self.error(span, "vector is not assignable (contains duplicate components)"));
        }
        self.check_bounds(self.expr(place));
        Ok(ty.unqualified())
    }

    pub(super) fn address(&mut self, place: ExprId, span: Span) -> Result<ExprId> {
        let Expr { kind, ty, .. } = self.expr(place);
        if !self.is_lvalue(place) || matches!(ty.kind, Kind::Image(..) | Kind::Sampler) {
            return Err(self.type_error(span, "cannot take the address of an rvalue of type", ty));
        }
        if matches!(kind, ExprKind::Swizzle(..)) && ty.is_vector() {
            return Err(self.error(span, "address of vector element requested"));
        }
        let pointer = self.tree.types.pointer(ty);
        Ok(self.node(ExprKind::Address(place), pointer, span))
    }

    pub(super) fn dereference(&mut self, pointer: ExprId, span: Span) -> Result<ExprId> {
        let pointer = self.value(pointer);
        match self.tree.types.pointee(self.ty(pointer)) {
            Some(ty) => Ok(self.node(ExprKind::Deref(pointer), ty, span)),
            None => {
                Err(self.type_error(span, "indirection requires a pointer operand, not", self.ty(pointer)))
            }
        }
    }

    pub(super) fn subscript(&mut self, left: ExprId, right: ExprId, span: Span) -> Result<ExprId> {
        let (base, index) = if self.ty(left).is_integer() { (right, left) } else { (left, right) };
        let (ty, index) = (self.ty(base), self.value(index));
        if !ty.is_array() && !ty.is_vector() && !ty.is_pointer() {
            return Err(self.error(span, "subscripted value is not an array, pointer, or vector"));
        }
        if !self.ty(index).is_integer() {
            return Err(self.error(span, "array subscript is not an integer"));
        }
        if ty.is_pointer() {
            let pointer = self.value(base);
            let address = self.arithmetic(Operator::Add, pointer, index, span)?;
            return self.dereference(address, span);
        }
        let element = self
            .tree
            .types
            .elements(ty)
            .map_or(Type::scalar_of(ty.scalar()).within(ty), |(element, _)| element);
        let index = self.convert(index, Type::LONG);
        Ok(self.part_of(ExprKind::Index(base, index), element, span))
    }

    /// A part of a value lies in a private temporary.
    fn part_of(&mut self, kind: ExprKind, ty: Type, span: Span) -> ExprId {
        self.node(kind, ty.in_space(ty.space.unwrap_or(Space::Private)), span)
    }

    /// The member that has this name, or the anonymous one that holds it; and its number.
    pub(super) fn find_member(&mut self, ty: Type, name: Token) -> Result<(usize, Member)> {
        let message = match self.tree.types.record(ty) {
            None => "member reference needs a structure, union or vector, not".into(),
            Some(record) if record.layout.is_none() => "incomplete definition of type".into(),
            Some(record) => match record.names.get(&name.symbol) {
                Some(&index) => return Ok((index, record.members[index])),
                None => format!("no member named '{}' in", self.spelling(name.symbol)),
            },
        };
        Err(self.type_error(name.span, &message, ty))
    }

    pub(super) fn member(&mut self, mut base: ExprId, name: Token) -> Result<ExprId> {
        if self.ty(base).is_vector() {
            return self.swizzle(base, name);
        }
        loop {
            let whole = self.ty(base);
            let (_, member) = self.find_member(whole, name)?;
            base = self.part_of(
                ExprKind::Member(base, member.offset as u32),
                member.ty.within(whole),
                name.span,
            );
            if member.name == name.symbol {
                return Ok(base);
            }
        }
    }

    fn swizzle(&mut self, mut base: ExprId, name: Token) -> Result<ExprId> {
        let Expr { kind, ty, .. } = self.expr(base);
        let Some(mut lanes) = components(self.spelling(name.symbol), ty.width()) else {
            let message = format!("illegal vector component name '{}' for", self.spelling(name.symbol));
            return Err(self.type_error(name.span, &message, ty));
        };
        if let ExprKind::Swizzle(whole, outer) = kind {
            if lanes.iter().all(|&lane| lane < ty.width()) {
                base = whole;
                lanes.iter_mut().for_each(|lane| *lane = outer.get(*lane));
            } else {
                base = self.value(base);
            }
        }
        let part = Type::vector(ty.scalar(), lanes.len() as u8).within(ty);
        Ok(self.part_of(ExprKind::Swizzle(base, Lanes::new(&lanes)), part, name.span))
    }
}
