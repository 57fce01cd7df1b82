//! Initialisers, with designators and elided braces, flattened to values at offsets.

use ferrocl_builtins::Scalar;
use ferrocl_ir::Space;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::Parser;
use super::conversions::Purpose;
use crate::diagnostics::Result;
use crate::limits;
use crate::preprocess::Stage;
use crate::sources::Span;
use crate::symbol::sym;
use crate::token::{Token, TokenKind};
use crate::tree::{ExprId, ExprKind, Initialiser, Storage};
use crate::types::{Kind, RecordId, Type};

/// An array or record that is being filled, and its next part.
#[derive(Clone, Copy)]
struct Level {
    ty: Type,
    offset: u64,
    index: u64,
}

/// From the object in braces down to the aggregate that takes the next value.
type Path = SmallVec<[Level; 4]>;

type Offsets = SmallVec<[u64; 2]>;

/// An initialiser that is being read.
#[derive(Default)]
struct Draft {
    initialiser: Initialiser,
    /// It is for a static variable, which may be larger than its type.
    may_grow: bool,
    /// How many braces are open.
    depth: u32,
    /// How many values there were when the innermost opened. None of those shows within it.
    outer_values: usize,
    /// Where the furthest value ends.
    end: u64,
    /// The values before the last designator all lie below this offset.
    designated_after: u64,
    /// By the offset and type of a union, the number of the member that was last given a value.
    chosen_members: FxHashMap<(u64, RecordId), u64>,
    /// A path goes through the last element of GNU's `[low ... high]`. This is how far before it each element
    /// of the open ranges lies, the furthest first. It ends with 0.
    distances: Offsets,
}

impl Draft {
    /// Where a part starts in each element of the open ranges, in order.
    fn starts(&self, offset: u64) -> Offsets {
        self.distances.iter().map(|distance| offset - distance).collect()
    }
}

impl Parser<'_> {
    /// Reads the initialiser of an object, and completes its type if that is an array of unknown length.
    pub(super) fn initialiser(&mut self, ty: &mut Type, may_grow: bool) -> Result<Initialiser> {
        let (span, mut draft) =
            (self.span(), Draft { may_grow, distances: smallvec![0], ..Draft::default() });
        if !self.tree.types.is_complete(*ty) && !ty.is_array() {
            return Err(self.type_error(span, "variable has incomplete type", *ty));
        }
        let length = if self.is(sym::LBRACE) {
            self.braced(*ty, 0, &mut draft)?
        } else if self.is_string_for(*ty) {
            self.string_initialiser(*ty, 0, &mut draft)?
        } else if ty.is_array() {
            return Err(self.error(span, "array initializer must be an initializer list or string literal"));
        } else {
            let value = self.assignment()?;
            draft.initialiser.values.push((0, self.coerce(value, *ty, Purpose::Initialise)?));
            1
        };
        if let Some((element, None)) = self.tree.types.elements(*ty) {
            *ty = Type { align: ty.align, ..self.array_of(element, Some(length), span)? };
        }
        let mut initialiser = draft.initialiser;
        let covered: u64 =
            initialiser.values.iter().map(|&(_, value)| self.tree.types.size(self.ty(value))).sum();
        initialiser.is_partial |= covered != self.tree.types.size(*ty);
        Ok(initialiser)
    }

    /// A value that is made of these, and otherwise of zeros.
    pub(super) fn aggregate(&mut self, ty: Type, values: Vec<(u64, ExprId)>, span: Span) -> ExprId {
        let (ty, initialiser) = (ty.unqualified(), Initialiser { values, is_partial: true, flexible_end: 0 });
        let private = ty.in_space(Space::Private);
        let id = self.new_variable(Token::end(span), private, Storage::Automatic(Some(initialiser)));
        let literal = self.node(ExprKind::Literal(id), private, span);
        self.node(ExprKind::Load(literal), ty, span)
    }

    /// Gives a value to a part, in each element of the open ranges.
    fn put(&mut self, offset: u64, value: ExprId, draft: &mut Draft) -> Result<()> {
        draft.end = draft.end.max(offset + self.tree.types.size(self.ty(value)));
        draft.initialiser.values.extend(draft.distances.iter().map(|distance| (offset - distance, value)));
        self.check_copies(draft.distances.len() as u64, draft.initialiser.values.len())
    }

    /// Fails if a range has made too much of something.
    fn check_copies(&mut self, copies: u64, total: usize) -> Result<()> {
        if copies > 1 && copies.max(total as u64) > limits::REPEATED_VALUES as u64 {
            return Err(self.error_here(format_args!(
                "ranges make more than the limit of {} values",
                limits::REPEATED_VALUES
            )));
        }
        Ok(())
    }

    /// Whether a string comes next, in any number of parentheses, and is not subscripted.
    fn is_string(&self) -> bool {
        let depth = self.opening_parentheses();
        let rest = &self.tokens[self.at + depth..];
        let count = rest.iter().take_while(|token| token.kind == TokenKind::String).count();
        count > 0
            && rest.get(count + depth).is_some_and(|token| !token.is(sym::LBRACKET))
            && rest[count..count + depth].iter().all(|token| token.is(sym::RPAREN))
    }

    fn is_string_for(&self, ty: Type) -> bool {
        let is_text =
            |(element, _): (Type, _)| matches!(element.kind, Kind::Number(Scalar::Char | Scalar::UChar, 1));
        self.tree.types.elements(ty).is_some_and(is_text) && self.is_string()
    }

    /// Gives the length of the string with its terminator.
    fn string_initialiser(&mut self, ty: Type, offset: u64, draft: &mut Draft) -> Result<u64> {
        let depth = self.opening_parentheses();
        self.at += depth;
        let (span, mut bytes) = (self.span(), self.string_bytes()?);
        self.at += depth;
        let (element, length) = self.tree.types.elements(ty).unwrap_or((ty, None));
        if length.is_some_and(|length| bytes.len() as u64 > length) {
            self.warning("excess-initializers", span, "initializer-string for char array is too long");
        }
        bytes.push(0);
        for (at, &byte) in (0..length.unwrap_or(u64::MAX)).zip(&bytes) {
            let value = self.constant(byte.into(), element.unqualified(), span);
            self.put(offset + at, value, draft)?;
        }
        Ok(bytes.len() as u64)
    }

    /// Reads `{ ... }`, and gives how many of the object's own parts it reaches.
    fn braced(&mut self, ty: Type, offset: u64, draft: &mut Draft) -> Result<u64> {
        let open = self.next();
        let outer_values = std::mem::replace(&mut draft.outer_values, draft.initialiser.values.len());
        draft.depth += 1;
        let length = self.nested(|parser| {
            if parser.is_string_for(ty) {
                let length = parser.string_initialiser(ty, offset, draft)?;
                parser.eat(sym::COMMA);
                Ok(length)
            } else if ty.is_vector() {
                let value = parser.braced_vector(ty, open.span)?;
                parser.put(offset, value, draft)?;
                Ok(1)
            } else {
                parser.items(ty, offset, draft)
            }
        })?;
        draft.depth -= 1;
        draft.outer_values = outer_values;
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

    fn items(&mut self, ty: Type, offset: u64, draft: &mut Draft) -> Result<u64> {
        let mut path: Path = smallvec![Level { ty, offset, index: 0 }];
        let (mut length, mut has_excess, outer_copies) = (0, false, draft.distances.len());
        while !self.is(sym::RBRACE) {
            if self.is(sym::DOT) || self.is(sym::LBRACKET) {
                (draft.initialiser.is_partial, draft.designated_after) = (true, draft.end);
                self.designation(&mut path, draft)?;
            }
            let level = path[path.len() - 1];
            if self.part(level).is_some() {
                self.choose_member(level, draft)?;
                self.item(&mut path, draft)?;
                length = length.max(path[0].index + 1);
                self.advance(&mut path);
            } else if let Some(record) = self.tree.types.record(level.ty)
                && let Some(&member) = record.members.get(level.index as usize)
            {
                let is_outermost = draft.depth == 1 && path.len() == 1;
                self.flexible_member(member.ty, level.offset + member.offset, is_outermost, draft)?;
                self.advance(&mut path);
            } else {
                if !std::mem::replace(&mut has_excess, true) {
                    self.warning("excess-initializers", self.span(), "excess elements in initializer");
                }
                self.discard_item()?;
            }
            // The ranges of this item's designators end here.
            let own_copies = draft.distances.len() / outer_copies;
            if own_copies > 1 {
                draft.distances = draft.distances.chunks(own_copies).map(|own| own[own_copies - 1]).collect();
            }
            if !self.eat(sym::COMMA) {
                break;
            }
        }
        Ok(length)
    }

    /// As in GNU C, the elements of a flexible array member make the variable larger than its type.
    fn flexible_member(
        &mut self,
        ty: Type,
        offset: u64,
        is_outermost: bool,
        draft: &mut Draft,
    ) -> Result<()> {
        let (span, old_end) = (self.span(), draft.initialiser.flexible_end);
        let fault = if self.is(sym::LBRACE) && self.second().is(sym::RBRACE) {
            None
        } else if !self.is(sym::LBRACE) && !self.is_string_for(ty) {
            Some("flexible array requires brace-enclosed initializer")
        } else if !is_outermost {
            Some("a nested flexible array member cannot be initialized")
        } else {
            (!draft.may_grow).then_some("only a static variable's flexible array member can be initialized")
        };
        match fault {
            // A binary may be from a release that dropped such values with a warning.
            Some(_) if self.stage == Stage::Preprocessed => return self.discard_item(),
            Some(fault) => return Err(self.error(span, fault)),
            None => {}
        }
        if is_outermost && old_end > offset {
            let old = self.tree.types.array(Type::scalar_of(Scalar::Char), Some(old_end - offset));
            self.forget(old, &[offset], draft);
        }
        let length = if self.is(sym::LBRACE) {
            self.braced(ty, offset, draft)?
        } else {
            self.string_initialiser(ty, offset, draft)?
        };
        if let Some((element, _)) = self.tree.types.elements(ty)
            && length > 0
        {
            let whole = self.array_of(element, Some(length), span)?;
            draft.initialiser.flexible_end = offset + self.tree.types.size(whole);
        }
        Ok(())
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

    /// Reads the value for the part that `path` is at, or for the first part inside it that the value suits.
    fn item(&mut self, path: &mut Path, draft: &mut Draft) -> Result<()> {
        let (span, mut value) = (self.span(), None);
        loop {
            let part = self.part(path[path.len() - 1]);
            let (ty, offset) =
                part.ok_or_else(|| self.error(span, "initializer for an empty aggregate requires braces"))?;
            if value.is_none() {
                if self.is(sym::LBRACE) {
                    self.forget(ty, &draft.starts(offset), draft);
                    return self.braced(ty, offset, draft).map(drop);
                }
                if self.is_string_for(ty) {
                    self.forget(ty, &draft.starts(offset), draft);
                    return self.string_initialiser(ty, offset, draft).map(drop);
                }
                if !ty.is_aggregate() || !self.is_string() {
                    value = Some(self.assignment()?);
                }
            }
            match value {
                Some(value) if !ty.is_aggregate() || !ty.is_array() && self.ty(value).kind == ty.kind => {
                    let value = self.coerce(value, ty, Purpose::Initialise)?;
                    return self.put(offset, value, draft);
                }
                _ => {
                    let first = Level { ty, offset, index: 0 };
                    self.choose_member(first, draft)?;
                    path.push(first);
                }
            }
        }
    }

    /// Drops what earlier items gave to parts that are about to be set as a whole.
    fn forget(&mut self, ty: Type, starts: &[u64], draft: &mut Draft) {
        if starts.first().is_none_or(|&first| first >= draft.designated_after) {
            return;
        }
        let (size, mut is_enclosed) = (self.tree.types.size(ty), false);
        let dropped = draft.initialiser.values.extract_if(draft.outer_values.., |&mut (at, value)| {
            let Some(&start) = starts.get(starts.partition_point(|&start| start + size <= at)) else {
                return false;
            };
            let end = at + self.tree.types.size(self.ty(value));
            let is_inside = start <= at && end <= start + size;
            is_enclosed |= !is_inside && start < end;
            is_inside
        });
        dropped.for_each(drop);
        // A value for something larger stays, so the parts are zeroed after it. A vector's braces fill all of it.
        if is_enclosed && !ty.is_vector() {
            let span = self.span();
            let zero = if ty.is_aggregate() {
                self.aggregate(ty, Vec::new(), span)
            } else {
                self.constant(0, ty.unqualified(), span)
            };
            draft.initialiser.values.extend(starts.iter().map(|&start| (start, zero)));
        }
    }

    /// Notes the part that is about to be given a value. A union starts afresh if another member last had one.
    fn choose_member(&mut self, Level { ty, offset, index }: Level, draft: &mut Draft) -> Result<()> {
        let Kind::Record(id) = ty.kind else { return Ok(()) };
        if !self.tree.types.records[id].is_union {
            return Ok(());
        }
        let mut changed = draft.starts(offset);
        changed.retain(|start| draft.chosen_members.insert((*start, id), index).unwrap_or(0) != index);
        self.forget(ty, &changed, draft);
        self.check_copies(draft.distances.len() as u64, draft.chosen_members.len())
    }

    /// Points `path` at the part that designators name.
    fn designation(&mut self, path: &mut Path, draft: &mut Draft) -> Result<()> {
        path.truncate(1);
        loop {
            self.designator(path, draft)?;
            if !self.is(sym::DOT) && !self.is(sym::LBRACKET) {
                return self.expect(sym::ASSIGN);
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

    fn designator(&mut self, path: &mut Path, draft: &mut Draft) -> Result<()> {
        let (token, depth) = (self.next(), path.len() - 1);
        if token.is(sym::DOT) {
            let name = self.identifier()?;
            loop {
                let depth = path.len() - 1;
                let (index, member) = self.find_member(path[depth].ty, name)?;
                path[depth].index = index as u64;
                self.choose_member(path[depth], draft)?;
                if member.name == name.symbol {
                    return Ok(());
                }
                self.descend(path)?;
            }
        }
        let Some((element, length)) = self.tree.types.elements(path[depth].ty) else {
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
        path[depth].index = high as u64;
        if low < high {
            let (count, size) = ((high - low + 1) as u64, self.tree.types.size(element));
            self.check_copies(count * draft.distances.len() as u64, 0)?;
            let elements = |outer: u64| (0..count).rev().map(move |step| outer + step * size);
            draft.distances = draft.distances.iter().copied().flat_map(elements).collect();
        }
        Ok(())
    }
}
