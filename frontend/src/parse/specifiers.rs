//! Declaration specifiers: the storage class, qualifiers and base type before a declarator.

use ferrocl_builtins::Scalar;
use ferrocl_ir::{ImageAccess, Space};

use super::Parser;
use super::attributes::Attributes;
use super::scope::Meaning;
use crate::diagnostics::Result;
use crate::symbol::{Symbol, sym};
use crate::token::Token;
use crate::types::{Kind, Type};

pub struct Specifiers {
    pub ty: Type,
    /// `typedef`, `extern` or `static`.
    pub class: Option<Symbol>,
    pub is_inline: bool,
    pub is_kernel: bool,
    /// `__auto_type`: the type is the initialiser's.
    pub is_inferred: bool,
    /// The address space of `typeof`'s operand. It says where a pointer points, but not where a variable lives.
    pub implied_space: Option<Space>,
    pub attributes: Attributes,
}

/// The words of a base type, which come in any order.
#[derive(Default)]
struct Words {
    base: Option<Type>,
    /// `short` or `long`. As on GPUs, `long long` is `long`.
    length: Option<Symbol>,
    sign: Option<Symbol>,
}

impl Words {
    fn is_empty(&self) -> bool {
        self.base.is_none() && self.length.is_none() && self.sign.is_none()
    }

    fn combine(&self) -> Option<Type> {
        let base = self.base.unwrap_or(Type::INT);
        let scalar = match (base.kind, self.length) {
            (_, None) if self.sign.is_none() => return Some(base),
            _ if base.alias != sym::EMPTY => return None,
            (Kind::Number(scalar @ (Scalar::Char | Scalar::Int), 1), None) => scalar,
            (Kind::Number(Scalar::Int, 1), Some(sym::SHORT)) => Scalar::Short,
            (Kind::Number(Scalar::Int, 1), _) => Scalar::Long,
            (Kind::Number(Scalar::Double, 1), Some(sym::LONG)) if self.sign.is_none() => Scalar::Double,
            _ => return None,
        };
        Some(Type::scalar_of(if self.sign == Some(sym::UNSIGNED) { scalar.unsigned() } else { scalar }))
    }
}

impl Parser<'_> {
    /// Takes the next token if it is a qualifier, and adds it to `ty`.
    pub(super) fn qualifier(&mut self, ty: &mut Type) -> bool {
        let old = ty.space;
        match self.peek().symbol {
            sym::CONST => ty.is_const = true,
            sym::VOLATILE => ty.is_volatile = true,
            sym::RESTRICT => ty.is_restrict = true,
            sym::GLOBAL => ty.space = Some(Space::Global),
            sym::LOCAL => ty.space = Some(Space::Local),
            sym::CONSTANT => ty.space = Some(Space::Constant),
            sym::PRIVATE => ty.space = Some(Space::Private),
            sym::GENERIC => ty.space = Some(Space::Generic),
            _ => return false,
        }
        if old.is_some() && old != ty.space {
            self.error_here("multiple address spaces specified for type");
        }
        self.at += 1;
        true
    }

    pub(super) fn specifiers(&mut self) -> Result<Specifiers> {
        let first = self.peek();
        let (mut words, mut qualifiers, mut access) = (Words::default(), Type::VOID, None);
        let attributes = Attributes::default();
        let mut all = Specifiers {
            ty: Type::INT,
            class: None,
            is_inline: false,
            is_kernel: false,
            is_inferred: false,
            implied_space: None,
            attributes,
        };
        let start = self.at;
        loop {
            if self.qualifier(&mut qualifiers) {
                continue;
            }
            let token = self.peek();
            if token.is(sym::ATTRIBUTE) {
                self.attributes(&mut all.attributes)?;
                continue;
            }
            if !token.symbol.starts_declaration() && !token.is(sym::EXTENSION) {
                match words.is_empty().then(|| self.named_type()).flatten() {
                    Some(ty) => words.base = Some(ty),
                    None => break,
                }
                continue;
            }
            self.at += 1;
            let mut is_repeat = false;
            match token.symbol {
                sym::TYPEDEF | sym::EXTERN | sym::STATIC => {
                    is_repeat = all.class.replace(token.symbol).is_some_and(|old| old != token.symbol);
                }
                sym::AUTO | sym::REGISTER | sym::NORETURN | sym::EXTENSION => {}
                sym::INLINE => all.is_inline = true,
                sym::KERNEL => all.is_kernel = true,
                sym::READ_ONLY => access = Some(ImageAccess::ReadOnly),
                sym::WRITE_ONLY => access = Some(ImageAccess::WriteOnly),
                sym::READ_WRITE => access = Some(ImageAccess::ReadWrite),
                sym::ALIGNAS => {
                    all.attributes.align = all.attributes.align.max(self.parenthesised(Self::alignment)?)
                }
                sym::SIGNED | sym::UNSIGNED => {
                    is_repeat = words.sign.replace(token.symbol).is_some_and(|old| old != token.symbol)
                }
                sym::SHORT | sym::LONG => {
                    is_repeat = words.length.replace(token.symbol).is_some_and(|old| old != token.symbol)
                }
                _ => {
                    all.is_inferred |= token.is(sym::AUTO_TYPE);
                    let mut base = self.base_type(token)?;
                    all.implied_space = base.space.take();
                    is_repeat = words.base.replace(base).is_some();
                }
            }
            if is_repeat {
                let word = self.spelling(token.symbol);
                return Err(self.error(
                    token.span,
                    format!("cannot combine '{word}' with the previous declaration specifier"),
                ));
            }
        }
        if words.is_empty() {
            if self.at == start {
                return Err(self.error_here("expected a type"));
            }
            self.warning("implicit-int", self.span(), "type specifier missing, defaults to 'int'");
        }
        let mut ty = words
            .combine()
            .ok_or_else(|| self.error(first.span, "invalid combination of type specifiers"))?;
        if ty.space.zip(qualifiers.space).is_some_and(|(own, added)| own != added) {
            return Err(self.error(first.span, "multiple address spaces specified for type"));
        }
        // GPUs' compilers have long let access qualifiers stand on buffers too, where they mean nothing.
        if let (Kind::Image(_, own), Some(access)) = (&mut ty.kind, access) {
            *own = access;
        }
        all.ty = self.apply_vector_size(ty.within(qualifiers), &mut all.attributes)?;
        Ok(all)
    }

    /// Takes the next token if it names a type, or can only be a mistake for one.
    fn named_type(&mut self) -> Option<Type> {
        let token = self.peek();
        let ty = self.typedef(token).or_else(|| {
            self.is_unknown_type(true).then(|| {
                self.error_here(format!("unknown type name '{}'", self.spelling(token.symbol)));
                Type::INT
            })
        });
        self.at += usize::from(ty.is_some());
        ty
    }

    /// Whether the next token is an undeclared name that stands where only a type can.
    pub(super) fn is_unknown_type(&mut self, in_declaration: bool) -> bool {
        let (token, next) = (self.peek(), self.second());
        let is_declarator = next.is_identifier()
            || in_declaration && (next.is(sym::STAR) || next.symbol.starts_declaration());
        is_declarator && token.is_identifier() && matches!(self.meaning(token.symbol), Meaning::Undeclared)
    }

    fn base_type(&mut self, keyword: Token) -> Result<Type> {
        Ok(Type::scalar_of(match keyword.symbol {
            sym::VOID => return Ok(Type::VOID),
            sym::STRUCT | sym::UNION | sym::ENUM => return self.nested(|parser| parser.tagged_type(keyword)),
            sym::TYPEOF => return self.parenthesised(Self::type_or_expression),
            sym::ATOMIC => {
                let ty = self.parenthesised(Self::type_name)?;
                return match ty.kind {
                    Kind::Number(scalar, 1) if scalar.size() >= 4 => Ok(Type::of(Kind::Atomic(scalar))),
                    _ => Err(self.type_error(keyword.span, "_Atomic cannot be applied to", ty)),
                };
            }
            sym::BOOL => Scalar::Bool,
            sym::CHAR => Scalar::Char,
            sym::HALF => Scalar::Half,
            sym::FLOAT => Scalar::Float,
            sym::DOUBLE => Scalar::Double,
            sym::INT => Scalar::Int,
            // `__auto_type`, whose type comes later.
            _ => return Ok(Type::VOID),
        }))
    }

    fn type_or_expression(&mut self) -> Result<Type> {
        if self.starts_type(self.peek()) {
            self.type_name()
        } else {
            self.expression().map(|expr| self.ty(expr))
        }
    }
}
