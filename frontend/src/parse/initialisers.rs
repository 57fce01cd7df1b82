//! Initialisers, with designators and elided braces, flattened to values at offsets.

use ferrocl_builtins::Scalar;
use smallvec::{SmallVec, smallvec};

use super::Parser;
use super::conversions::Purpose;
use crate::diagnostics::Result;
use crate::limits;
use crate::sources::Span;
use crate::symbol::sym;
use crate::token::TokenKind;
use crate::tree::{ExprId, Initialiser};
use crate::types::{Kind, Type};

/// An array or record that is being filled, and its next part.
#[derive(Clone, Copy)]
struct Level {
    ty: Type,
    offset: u64,
    index: u64,
}

/// From the object in braces down to the aggregate that takes the next value.
type Path = SmallVec<[Level; 4]>;

impl Parser<'_> {
    /// Reads the initialiser of an object, and completes its type if that is an array of unknown length.
    pub(super) fn initialiser(&mut self, ty: &mut Type) -> Result<Initialiser> {
        let (span, mut initialiser) = (self.span(), Initialiser::default());
        if !self.tree.types.is_complete(*ty) && !ty.is_array() {
            return Err(self.type_error(span, "variable has incomplete type", *ty));
        }
        let length = if self.is(sym::LBRACE) {
            self.braced(*ty, 0, &mut initialiser)?
        } else if self.is_string_for(*ty) {
            self.string_initialiser(*ty, 0, &mut initialiser)?
        } else if ty.is_array() {
            return Err(self.error(span, "array initializer must be an initializer list or string literal"));
        } else {
            let value = self.assignment()?;
            initialiser.values.push((0, self.coerce(value, *ty, Purpose::Initialise)?));
            1
        };
        if let Some((element, None)) = self.tree.types.elements(*ty) {
            *ty = Type { align: ty.align, ..self.array_of(element, Some(length), span)? };
        }
        let covered: u64 =
            initialiser.values.iter().map(|&(_, value)| self.tree.types.size(self.ty(value))).sum();
        initialiser.is_partial |= covered != self.tree.types.size(*ty);
        Ok(initialiser)
    }

    fn is_string_for(&self, ty: Type) -> bool {
        let is_text =
            |(element, _): (Type, _)| matches!(element.kind, Kind::Number(Scalar::Char | Scalar::UChar, 1));
        self.peek().kind == TokenKind::String
            && self.tree.types.elements(ty).is_some_and(is_text)
            && !self.second().is(sym::LBRACKET)
    }

    /// Gives the length of the string with its terminator.
    fn string_initialiser(&mut self, ty: Type, offset: u64, initialiser: &mut Initialiser) -> Result<u64> {
        let (span, mut bytes) = (self.span(), self.string_bytes()?);
        let (element, length) = self.tree.types.elements(ty).unwrap_or((ty, None));
        if length.is_some_and(|length| bytes.len() as u64 > length) {
            self.warning("excess-initializers", span, "initializer-string for char array is too long");
        }
        bytes.push(0);
        for (at, &byte) in (0..length.unwrap_or(u64::MAX)).zip(&bytes) {
            initialiser.values.push((offset + at, self.constant(byte.into(), element.unqualified(), span)));
        }
        Ok(bytes.len() as u64)
    }

    /// Reads `{ ... }`, and gives how many of the object's own parts it reaches.
    fn braced(&mut self, ty: Type, offset: u64, initialiser: &mut Initialiser) -> Result<u64> {
        let open = self.next();
        let length = self.nested(|parser| {
            if parser.is_string_for(ty) {
                let length = parser.string_initialiser(ty, offset, initialiser)?;
                parser.eat(sym::COMMA);
                Ok(length)
            } else if ty.is_vector() {
                let value = parser.braced_vector(ty, open.span)?;
                initialiser.values.push((offset, value));
                Ok(1)
            } else {
                parser.items(ty, offset, initialiser)
            }
        })?;
        self.expect(sym::RBRACE)?;
        Ok(length)
    }

    fn braced_vector(&mut self, ty: Type, span: Span) -> Result<ExprId> {
        let mut parts = Vec::new();
        while !self.is(sym::RBRACE) {
            parts.push(self.assignment()?);
            if !self.eat(sym::COMMA) {
                break;
            }
        }
        let given: usize = parts.iter().map(|&part| usize::from(self.ty(part).width())).sum();
        let zero = self.constant(0, Type::INT, span);
        parts.extend(std::iter::repeat_n(zero, usize::from(ty.width()).saturating_sub(given)));
        self.vector_literal(ty, &parts, span)
    }

    /// The type and offset of the part that a level is at, unless it is past the last.
    fn part(&self, level: Level) -> Option<(Type, u64)> {
        let types = &self.tree.types;
        if let Some((element, length)) = types.elements(level.ty) {
            let offset = level.offset + level.index * types.size(element);
            return (level.index < length.unwrap_or(limits::TYPE_BYTES)).then_some((element, offset));
        }
        let Some(record) = types.record(level.ty) else {
            return (level.index == 0).then_some((level.ty, level.offset));
        };
        let member =
            record.members.get(level.index as usize).filter(|member| types.is_complete(member.ty))?;
        Some((member.ty, level.offset + member.offset))
    }

    /// Moves past the part that was just filled, and out of every aggregate that this ends.
    fn advance(&self, path: &mut Path) {
        loop {
            let depth = path.len();
            let level = &mut path[depth - 1];
            let is_union = self.tree.types.record(level.ty).is_some_and(|record| record.is_union);
            level.index = if is_union { u32::MAX.into() } else { level.index + 1 };
            if depth == 1 || self.part(*level).is_some() {
                return;
            }
            path.pop();
        }
    }

    fn items(&mut self, ty: Type, offset: u64, initialiser: &mut Initialiser) -> Result<u64> {
        let mut path: Path = smallvec![Level { ty, offset, index: 0 }];
        let (mut length, mut has_excess) = (0, false);
        while !self.is(sym::RBRACE) {
            let mut repeats = 0;
            if self.is(sym::DOT) || self.is(sym::LBRACKET) {
                let reach = initialiser.values.last().map_or(0, |last| last.0 + 1);
                (initialiser.is_partial, initialiser.designated_after) =
                    (true, initialiser.designated_after.max(reach));
                repeats = self.designation(&mut path, initialiser)?;
            }
            let (depth, first) = (path.len() - 1, initialiser.values.len());
            if let Some((part, _)) = self.part(path[depth]) {
                self.choose_member(path[depth], initialiser);
                self.item(&mut path, initialiser)?;
                self.repeat(initialiser, first, repeats, self.tree.types.size(part))?;
                path[depth].index += repeats;
                length = length.max(path[0].index + 1);
                self.advance(&mut path);
            } else {
                if !std::mem::replace(&mut has_excess, true) {
                    self.warning("excess-initializers", self.span(), "excess elements in initializer");
                }
                self.discard_item()?;
            }
            if !self.eat(sym::COMMA) {
                break;
            }
        }
        Ok(length)
    }

    fn discard_item(&mut self) -> Result<()> {
        if !self.eat(sym::LBRACE) {
            return self.assignment().map(drop);
        }
        while !self.is(sym::RBRACE) {
            self.nested(Self::discard_item)?;
            self.eat(sym::COMMA);
        }
        self.expect(sym::RBRACE)
    }

    /// Copies the values from `first` on to each further element of GNU's `[low ... high]`.
    fn repeat(&mut self, initialiser: &mut Initialiser, first: usize, repeats: u64, size: u64) -> Result<()> {
        let values = first..initialiser.values.len();
        if (first + values.len() * repeats as usize) > limits::REPEATED_VALUES && repeats > 0 {
            return Err(self.error_here(format_args!(
                "ranges make more than the limit of {} values",
                limits::REPEATED_VALUES
            )));
        }
        for index in values {
            let (offset, value) = initialiser.values[index];
            initialiser.values.extend((1..=repeats).map(|step| (offset + step * size, value)));
        }
        Ok(())
    }

    /// Reads the value for the part that `path` is at, or for the first part inside it that the value suits.
    fn item(&mut self, path: &mut Path, initialiser: &mut Initialiser) -> Result<()> {
        let (span, mut value) = (self.span(), None);
        loop {
            let part = self.part(path[path.len() - 1]);
            let (ty, offset) =
                part.ok_or_else(|| self.error(span, "initializer for an empty aggregate requires braces"))?;
            if value.is_none() {
                if self.is(sym::LBRACE) {
                    self.forget(ty, offset, initialiser);
                    return self.braced(ty, offset, initialiser).map(drop);
                }
                if self.is_string_for(ty) {
                    self.forget(ty, offset, initialiser);
                    return self.string_initialiser(ty, offset, initialiser).map(drop);
                }
                if !ty.is_aggregate() || self.peek().kind != TokenKind::String {
                    value = Some(self.assignment()?);
                }
            }
            match value {
                Some(value) if !ty.is_aggregate() || !ty.is_array() && self.ty(value).kind == ty.kind => {
                    initialiser.values.push((offset, self.coerce(value, ty, Purpose::Initialise)?));
                    return Ok(());
                }
                _ => {
                    let first = Level { ty, offset, index: 0 };
                    self.choose_member(first, initialiser);
                    path.push(first);
                }
            }
        }
    }

    /// Drops what earlier items gave to a part that is about to be set as a whole. Each value becomes a zero
    /// byte, which changes nothing in an object that starts as zeros.
    fn forget(&mut self, ty: Type, offset: u64, initialiser: &mut Initialiser) {
        if offset < initialiser.designated_after {
            let part = offset..offset + self.tree.types.size(ty);
            let zero = self.constant(0, Type::scalar_of(Scalar::Char), self.span());
            initialiser.values.iter_mut().filter(|old| part.contains(&old.0)).for_each(|old| old.1 = zero);
        }
    }

    /// Notes the part that is about to be given a value. A union starts afresh if another member last had one.
    fn choose_member(&mut self, Level { ty, offset, index }: Level, initialiser: &mut Initialiser) {
        if let Kind::Record(id) = ty.kind
            && self.tree.types.records[id].is_union
            && initialiser.chosen_members.insert((offset, id), index).unwrap_or(0) != index
        {
            self.forget(ty, offset, initialiser);
        }
    }

    /// Points `path` at the part that designators name. Gives how many more elements a range covers.
    fn designation(&mut self, path: &mut Path, initialiser: &mut Initialiser) -> Result<u64> {
        path.truncate(1);
        loop {
            let repeats = self.designator(path, initialiser)?;
            if repeats > 0 || !self.is(sym::DOT) && !self.is(sym::LBRACKET) {
                self.expect(sym::ASSIGN)?;
                return Ok(repeats);
            }
            self.descend(path)?;
        }
    }

    fn descend(&mut self, path: &mut Path) -> Result<()> {
        let part = self.part(path[path.len() - 1]);
        let (ty, offset) =
            part.ok_or_else(|| self.error_here("a flexible array member cannot be initialized"))?;
        path.push(Level { ty, offset, index: 0 });
        Ok(())
    }

    fn designator(&mut self, path: &mut Path, initialiser: &mut Initialiser) -> Result<u64> {
        let (token, depth) = (self.next(), path.len() - 1);
        if token.is(sym::DOT) {
            let name = self.identifier()?;
            loop {
                let depth = path.len() - 1;
                let (index, member) = self.find_member(path[depth].ty, name)?;
                path[depth].index = index as u64;
                self.choose_member(path[depth], initialiser);
                if member.name == name.symbol {
                    return Ok(0);
                }
                self.descend(path)?;
            }
        }
        let Some((_, length)) = self.tree.types.elements(path[depth].ty) else {
            return Err(self.type_error(
                token.span,
                "array designator cannot initialize non-array type",
                path[depth].ty,
            ));
        };
        let low = self.integer_constant()?;
        let high = if self.eat(sym::ELLIPSIS) { self.integer_constant()? } else { low };
        if low < 0
            || high < low
            || high >= length.unwrap_or(limits::TYPE_BYTES).min(limits::TYPE_BYTES).into()
        {
            return Err(self.error(token.span, "array designator index exceeds array bounds"));
        }
        self.expect(sym::RBRACKET)?;
        path[depth].index = low as u64;
        Ok((high - low) as u64)
    }
}
