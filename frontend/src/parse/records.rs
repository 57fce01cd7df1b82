//! Structs, unions and enumerations.

use ferrocl_builtins::Scalar;
use rustc_hash::FxHashMap;

use super::Parser;
use super::attributes::Attributes;
use super::declarators::Naming;
use super::scope::{Meaning, Tag};
use crate::diagnostics::Result;
use crate::sources::Span;
use crate::symbol::sym;
use crate::token::Token;
use crate::types::{Kind, Layout, Member, Record, RecordId, Type};

/// A member that has no offset yet.
struct Field {
    name: Token,
    ty: Type,
    attributes: Attributes,
}

impl Parser<'_> {
    /// Reads what follows `struct`, `union` or `enum`.
    pub(super) fn tagged_type(&mut self, keyword: Token) -> Result<Type> {
        let mut attributes = Attributes::default();
        self.attributes(&mut attributes)?;
        let is_unnamed = self.is(sym::LBRACE) || self.is(sym::COLON);
        let name = if is_unnamed { Token::end(keyword.span) } else { self.identifier()? };
        let has_base = keyword.is(sym::ENUM) && self.is(sym::COLON) && self.starts_type(self.second());
        let base = (has_base && self.eat(sym::COLON)).then(|| self.type_name()).transpose()?;
        if let Some(base) = base.filter(|base| !base.is_integer()) {
            return Err(self.type_error(keyword.span, "an enumeration cannot be based on", base));
        }
        let declares = self.is(sym::LBRACE) || self.is(sym::SEMICOLON);
        let known = if declares { self.tags.get_here(name.symbol) } else { self.tags.get(name.symbol) };
        if let Some(old) = known {
            if old.value.keyword != keyword.symbol {
                return Err(self.clash("a different kind of tag already has the name", name, old.span));
            }
            if self.is(sym::LBRACE) && !keyword.is(sym::ENUM) && self.tree.types.is_complete(old.value.ty) {
                return Err(self.clash("redefinition of", name, old.span));
            }
            attributes.packed |= old.value.packed;
            attributes.align = attributes.align.max(old.value.align);
        }
        let ty = match known {
            _ if keyword.is(sym::ENUM) && self.is(sym::LBRACE) => {
                let ty = self.enumeration(name, base.map(Type::scalar), attributes.clone())?;
                if known.is_some_and(|old| old.value.ty.kind != ty.kind)
                    && let Some(guess) = self.early_enums.get_mut(&name.symbol)
                {
                    *guess = ty.scalar();
                    self.wrong_guess = Some(name.span);
                }
                ty
            }
            Some(old) => old.value.ty,
            None if keyword.is(sym::ENUM) => {
                let scalar = match base {
                    Some(base) => base.scalar(),
                    None => *self.early_enums.entry(name.symbol).or_insert(Scalar::UInt),
                };
                self.enum_type(name, scalar)
            }
            None => {
                let (is_union, names) = (keyword.is(sym::UNION), FxHashMap::default());
                let record = Record {
                    tag: name.symbol,
                    first_alias: sym::EMPTY,
                    is_union,
                    members: Vec::new(),
                    names,
                    layout: None,
                };
                Type::of(Kind::Record(self.tree.types.records.push(record)))
            }
        };
        if !name.is_end() && (known.is_none() || declares) {
            let (packed, align) = (attributes.packed, attributes.align);
            self.tags.bind(name, Tag { keyword: keyword.symbol, ty, packed, align });
        }
        if let Kind::Record(id) = ty.kind
            && self.eat(sym::LBRACE)
        {
            // As in clang, a `#pragma pack` among the members bears only on records that start after it.
            let (mut fields, packing) = (Vec::new(), self.pragmas.packing);
            while !self.is(sym::RBRACE) && !self.peek().is_end() {
                self.recovering(|parser| parser.fields(&mut fields))?;
            }
            self.expect(sym::RBRACE)?;
            self.attributes(&mut attributes)?;
            self.lay_out(id, &fields, &attributes, packing, name.span)?;
        }
        Ok(ty)
    }

    /// Reads one declaration of members.
    fn fields(&mut self, fields: &mut Vec<Field>) -> Result<()> {
        self.apply_pragmas()?;
        if self.eat(sym::SEMICOLON) {
            return Ok(());
        }
        if self.is(sym::STATIC_ASSERT) {
            return self.static_assertion();
        }
        let (name, specifiers) = (Token::end(self.span()), self.specifiers()?);
        if self.eat(sym::SEMICOLON) {
            let Type { alias, .. } = specifiers.ty;
            if self.tree.types.record(specifiers.ty).is_some_and(|record| record.tag == sym::EMPTY)
                && alias == sym::EMPTY
            {
                fields.push(Field { name, ty: specifiers.ty, attributes: specifiers.attributes });
            }
            return Ok(());
        }
        loop {
            let declarator = self.object_declarator(&specifiers, Naming::Required)?;
            let (name, ty) = (declarator.name, declarator.ty);
            if self.is(sym::COLON) {
                return Err(self.error(name.span, "bit-fields are not supported in OpenCL"));
            }
            if matches!(ty.kind, Kind::Image(..) | Kind::Sampler | Kind::Event) {
                return Err(self.type_error(name.span, "a structure or union field cannot have type", ty));
            }
            if ty.space.is_some_and(|space| space != ferrocl_ir::Space::Private) {
                return Err(self.error(name.span, "field may not be qualified with an address space"));
            }
            let is_flexible = ty.is_array() && self.is(sym::SEMICOLON) && self.second().is(sym::RBRACE);
            if !self.tree.types.is_complete(ty) && !is_flexible {
                return Err(self.type_error(name.span, "field has incomplete type", ty));
            }
            fields.push(Field { name, ty: Type { space: None, ..ty }, attributes: declarator.attributes });
            if !self.eat(sym::COMMA) {
                return if self.is(sym::RBRACE) { Ok(()) } else { self.semicolon("the member") };
            }
        }
    }

    fn lay_out(
        &mut self,
        id: RecordId,
        fields: &[Field],
        whole: &Attributes,
        packing: Option<u64>,
        span: Span,
    ) -> Result<()> {
        let is_union = self.tree.types.records[id].is_union;
        let mut layout = Layout { size: 0, align: whole.align.max(1).into(), parts: 0, depth: 1 };
        let (mut members, mut names) = (Vec::new(), FxHashMap::default());
        for (index, Field { name, ty, attributes }) in fields.iter().enumerate() {
            let own = self.tree.types.layout(*ty);
            let natural = if whole.packed || attributes.packed { 1 } else { own.align };
            let align = natural.max(attributes.align.into()).min(packing.unwrap_or(u64::MAX));
            let offset = if is_union { 0 } else { layout.size.next_multiple_of(align) };
            layout = Layout {
                size: layout.size.max(offset + own.size),
                align: layout.align.max(align),
                parts: layout.parts + own.parts,
                depth: layout.depth.max(own.depth + 1),
            };
            members.push(Member { name: name.symbol, ty: *ty, offset });
            let inner = self.tree.types.record(*ty).filter(|_| name.is_end());
            for symbol in inner.map_or(vec![name.symbol], |inner| inner.names.keys().copied().collect()) {
                if let Some(earlier) = names.insert(symbol, index) {
                    self.clash("duplicate member", Token { symbol, ..*name }, fields[earlier].name.span);
                }
            }
        }
        layout.size = layout.size.next_multiple_of(layout.align);
        if is_union {
            layout.parts = layout.size / layout.align.min(4);
        }
        self.check_layout(layout, span)?;
        let record = &mut self.tree.types.records[id];
        if record.layout.is_some() {
            return Err(self.error(span, "nested redefinition of a structure or union"));
        }
        (record.members, record.names, record.layout) = (members, names, Some(layout));
        Ok(())
    }

    /// As in clang, the type is the first of `uint`, `int`, `ulong` and `long` that holds every value.
    fn enumeration(&mut self, tag: Token, base: Option<Scalar>, mut attributes: Attributes) -> Result<Type> {
        self.expect(sym::LBRACE)?;
        let (mut value, mut least, mut most) = (0, 0, 0);
        loop {
            let name = self.identifier()?;
            self.attributes(&mut Attributes::default())?;
            if self.eat(sym::ASSIGN) {
                value = self.integer_constant()?;
            }
            let scalar = base.unwrap_or(holding(value, value, &[Scalar::Int, Scalar::UInt, Scalar::Long]));
            self.declare(name, Meaning::Enumerator(value as i64, scalar))?;
            (least, most, value) = (least.min(value), most.max(value), value + 1);
            if !self.eat(sym::COMMA) || self.is(sym::RBRACE) {
                break;
            }
        }
        self.expect(sym::RBRACE)?;
        self.attributes(&mut attributes)?;
        use Scalar::*;
        let choices = [UChar, Char, UShort, Short, UInt, Int, ULong, Long];
        let smallest = holding(least, most, &choices[if attributes.packed { 0 } else { 4 }..]);
        Ok(self.enum_type(tag, base.unwrap_or(smallest)))
    }

    fn enum_type(&mut self, tag: Token, scalar: Scalar) -> Type {
        let (ty, name) = (Type::scalar_of(scalar), format!("enum {}", self.spelling(tag.symbol)));
        if tag.is_end() { ty } else { Type { alias: self.tree.origins.symbols.intern(&name), ..ty } }
    }
}

fn holding(least: i128, most: i128, choices: &[Scalar]) -> Scalar {
    let holds = |scalar: &Scalar| {
        [least, most].iter().all(|&value| super::conversions::wrap(value, *scalar) == value)
    };
    choices.iter().copied().find(holds).unwrap_or(Scalar::ULong)
}
