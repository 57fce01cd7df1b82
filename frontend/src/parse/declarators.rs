//! Declarators: the pointers, arrays and parameters around a name.

use ferrocl_ir::Space;
use smallvec::SmallVec;

use super::Parser;
use super::attributes::Attributes;
use super::scope::Meaning;
use super::specifiers::Specifiers;
use crate::diagnostics::Result;
use crate::limits;
use crate::sources::Span;
use crate::symbol::sym;
use crate::token::Token;
use crate::tree::{Storage, VariableId};
use crate::types::{Kind, Layout, Type};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Naming {
    Required,
    Optional,
    Forbidden,
}

pub struct Declarator {
    /// An `End` token if there is none.
    pub name: Token,
    /// Of the object, or of the function's result. With no pointers to functions, a function needs no type.
    pub ty: Type,
    pub params: Option<Vec<VariableId>>,
    pub attributes: Attributes,
}

/// One step from the base type to the declared one.
enum Derivation {
    /// With the pointer's own qualifiers.
    Pointer(Type),
    Array(Option<u64>, Span),
    Function(Vec<VariableId>),
}

type Derivations = SmallVec<[Derivation; 2]>;

impl Parser<'_> {
    pub(super) fn type_name(&mut self) -> Result<Type> {
        let specifiers = self.specifiers()?;
        Ok(self.object_declarator(&specifiers, Naming::Forbidden)?.ty)
    }

    pub(super) fn object_declarator(
        &mut self,
        specifiers: &Specifiers,
        naming: Naming,
    ) -> Result<Declarator> {
        let declarator = self.declarator(specifiers, naming)?;
        match declarator.params {
            None => Ok(declarator),
            Some(_) => Err(self.error(declarator.name.span, "pointers to functions are not allowed")),
        }
    }

    pub(super) fn declarator(&mut self, specifiers: &Specifiers, naming: Naming) -> Result<Declarator> {
        let (name, attributes) = (Token::end(self.span()), specifiers.attributes.clone());
        let mut declarator = Declarator { name, ty: specifiers.ty, params: None, attributes };
        let derivations = self.derivations(&mut declarator, naming)?;
        let mut ty = self.apply_vector_size(specifiers.ty, &mut declarator.attributes)?;
        let (span, mut implied_space) = (declarator.name.span, specifiers.implied_space);
        for derivation in derivations {
            if declarator.params.is_some() {
                return Err(self.error(span, "pointers to functions are not allowed"));
            }
            match derivation {
                Derivation::Function(params) => declarator.params = Some(params),
                _ if matches!(ty.kind, Kind::Image(..) | Kind::Sampler) => {
                    return Err(self.type_error(span, "OpenCL has no pointers to, or arrays of,", ty));
                }
                Derivation::Pointer(qualifiers) => {
                    ty = self
                        .pointer_to(Type { space: ty.space.or(implied_space.take()), ..ty })
                        .within(qualifiers)
                }
                Derivation::Array(length, span) => ty = self.array_of(ty, length, span)?,
            }
            self.check_layout(self.tree.types.layout(ty), span)?;
        }
        Ok(Declarator { ty, ..declarator })
    }

    pub(super) fn array_of(&mut self, element: Type, length: Option<u64>, span: Span) -> Result<Type> {
        if !self.tree.types.is_complete(element) {
            return Err(self.type_error(span, "array has incomplete element type", element));
        }
        let ty = self.tree.types.array(element, length);
        self.check_layout(self.tree.types.layout(ty), span)?;
        Ok(ty)
    }

    pub(super) fn check_layout(&mut self, layout: Layout, span: Span) -> Result<()> {
        if layout.depth > limits::NESTING {
            return Err(self.too_deep(span));
        }
        if layout.size > limits::TYPE_BYTES {
            return Err(self.error(
                span,
                format_args!("type is larger than the limit of {} MiB", limits::TYPE_BYTES >> 20),
            ));
        }
        Ok(())
    }

    /// Gives the steps in the order in which they apply.
    fn derivations(&mut self, declarator: &mut Declarator, naming: Naming) -> Result<Derivations> {
        let mut steps = Derivations::new();
        self.attributes(&mut declarator.attributes)?;
        while self.eat(sym::STAR) {
            let mut qualifiers = Type::VOID;
            while self.qualifier(&mut qualifiers) || self.is(sym::ATTRIBUTE) {
                self.attributes(&mut declarator.attributes)?;
            }
            steps.push(Derivation::Pointer(qualifiers));
        }
        let next = self.second();
        let mut inner = Derivations::new();
        if self.peek().is_identifier() && naming != Naming::Forbidden {
            declarator.name = self.next();
        } else if self.is(sym::LPAREN)
            && (naming == Naming::Required || !next.is(sym::RPAREN) && !self.starts_type(next))
        {
            inner = self.parenthesised(|parser| parser.derivations(declarator, naming))?;
        } else if naming == Naming::Required {
            return Err(self.error_here("expected identifier or '('"));
        }
        let pointers = steps.len();
        loop {
            steps.push(match self.peek().symbol {
                sym::LBRACKET => self.nested(Self::array_suffix)?,
                sym::LPAREN => {
                    Derivation::Function(self.parenthesised(|parser| parser.scoped(Self::parameters))?)
                }
                _ => break,
            });
        }
        steps[pointers..].reverse();
        steps.append(&mut inner);
        self.attributes(&mut declarator.attributes)?;
        Ok(steps)
    }

    fn array_suffix(&mut self) -> Result<Derivation> {
        let open = self.next();
        while self.eat(sym::STATIC) || self.qualifier(&mut { Type::VOID }) {}
        let (span, mut length) = (self.span(), None);
        if !self.is(sym::RBRACKET) {
            let size = self.assignment()?;
            if !self.ty(size).is_integer() {
                return Err(self.type_error(span, "size of array has non-integer type", self.ty(size)));
            }
            let size = self.try_integer(size);
            let size =
                size.ok_or_else(|| self.error(span, "variable length arrays are not supported in OpenCL"))?;
            length = Some(u64::try_from(size).map_err(|_| self.error(span, "array has a negative size"))?);
        }
        self.expect(sym::RBRACKET)?;
        Ok(Derivation::Array(length, open.span))
    }

    fn parameters(&mut self) -> Result<Vec<VariableId>> {
        let mut params = Vec::new();
        while !params.is_empty() || !self.is(sym::RPAREN) {
            if self.is(sym::ELLIPSIS) {
                // Programs declare `printf` themselves; `function_declaration` refuses any other.
                self.at += 1;
                params.push(self.new_variable(Token::end(self.span()), Type::VOID, Storage::Parameter));
                break;
            }
            let specifiers = self.specifiers()?;
            let Declarator { name, mut ty, .. } = self.object_declarator(&specifiers, Naming::Optional)?;
            if ty.is_void() {
                if params.is_empty() && name.is_end() && self.is(sym::RPAREN) {
                    break;
                }
                return Err(self.error(name.span, "argument may not have 'void' type"));
            }
            if let Some((element, _)) = self.tree.types.elements(ty) {
                ty = self.pointer_to(element);
            }
            if ty.space.is_some_and(|space| space != Space::Private)
                && !matches!(ty.kind, Kind::Image(..) | Kind::Sampler)
            {
                self.error(name.span, "parameter may not be qualified with an address space");
            }
            let id = self.new_variable(name, ty.in_space(Space::Private), Storage::Parameter);
            if !name.is_end() {
                self.declare(name, Meaning::Variable(id))?;
            }
            params.push(id);
            if !self.eat(sym::COMMA) {
                break;
            }
        }
        Ok(params)
    }
}
