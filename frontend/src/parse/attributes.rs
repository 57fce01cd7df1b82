//! `__attribute__((...))`. Attributes are gathered wherever they stand, and applied to what they can affect.

use ferrocl_builtins::WIDTHS;
use ferrocl_builtins::constants::SUB_GROUP_SIZE;
use ferrocl_ir::{Hint, Inline};

use super::Parser;
use crate::diagnostics::Result;
use crate::limits;
use crate::sources::Span;
use crate::symbol::sym;
use crate::token::{Token, TokenKind};
use crate::tree::KernelAttributes;
use crate::types::{Kind, Type};

/// The alignment of the largest type, `long16`.
const LARGEST_ALIGNMENT: u16 = 128;

#[derive(Clone, Default)]
pub struct Attributes {
    /// 0 if none is asked for.
    pub align: u16,
    pub packed: bool,
    pub overloadable: bool,
    pub weak: bool,
    pub inline: Inline,
    pub unroll: Hint,
    pub kernel: KernelAttributes,
    vector: Option<VectorSize>,
}

#[derive(Clone, Copy)]
struct VectorSize {
    count: i128,
    in_bytes: bool,
    span: Span,
}

type Reader = fn(&mut Parser, Token, &mut Attributes) -> Result<()>;

/// Each reads its arguments, from inside their parentheses.
const WITH_ARGUMENTS: &[(&str, Reader)] = &[
    ("aligned", |parser, _, all| parser.alignment().map(|align| all.align = all.align.max(align))),
    ("ext_vector_type", |parser, name, all| {
        parser.vector_size(name, false).map(|size| all.vector = Some(size))
    }),
    ("vector_size", |parser, name, all| parser.vector_size(name, true).map(|size| all.vector = Some(size))),
    ("opencl_unroll_hint", |parser, _, all| parser.unroll_count().map(|hint| all.unroll = hint)),
    ("reqd_work_group_size", |parser, name, all| {
        parser.group_size(name, all).map(|size| all.kernel.required_group_size = Some(size))
    }),
    ("work_group_size_hint", |parser, name, all| parser.group_size(name, all).map(drop)),
    ("vec_type_hint", |parser, _, all| {
        let ty = parser.type_name()?;
        all.kernel.texts.push(format!("vec_type_hint({})", parser.tree.type_name(ty)));
        Ok(())
    }),
    ("intel_reqd_sub_group_size", |parser, name, _| match parser.integer_constant()? {
        size if size == SUB_GROUP_SIZE.into() => Ok(()),
        _ => Err(parser.error(name.span, format_args!("the only sub-group size is {SUB_GROUP_SIZE}"))),
    }),
];

type Flag = (&'static str, fn(&mut Attributes));

const WITHOUT_ARGUMENTS: &[Flag] = &[
    ("aligned", |all| all.align = all.align.max(LARGEST_ALIGNMENT)),
    ("packed", |all| all.packed = true),
    ("overloadable", |all| all.overloadable = true),
    ("weak", |all| all.weak = true),
    ("always_inline", |all| all.inline = Inline::Always),
    ("opencl_unroll_hint", |all| all.unroll = Hint::Unroll(0)),
];

/// Those that change nothing in what a kernel computes.
const IGNORED: &str = "align_value amdgpu_flat_work_group_size amdgpu_waves_per_eu annotate artificial \
    assume_aligned cold const convergent deprecated endian fallthrough flatten format gnu_inline hot leaf malloc \
    may_alias nodebug noduplicate noescape noinline nomerge nonnull noreturn nosvm nothrow optnone pure \
    returns_nonnull section unused used visibility warn_unused_result";

/// `__name__` means the same as `name`.
fn plain(name: &str) -> &str {
    name.strip_prefix("__").and_then(|name| name.strip_suffix("__")).unwrap_or(name)
}

pub fn is_attribute(name: &str) -> bool {
    let known = WITH_ARGUMENTS.iter().map(|row| row.0).chain(WITHOUT_ARGUMENTS.iter().map(|row| row.0));
    known.chain(IGNORED.split(' ')).any(|known| known == plain(name))
}

impl Parser<'_> {
    /// Reads any attributes that come next.
    pub(super) fn attributes(&mut self, all: &mut Attributes) -> Result<()> {
        while self.eat(sym::ATTRIBUTE) {
            self.expect(sym::LPAREN)?;
            self.parenthesised(|parser| {
                loop {
                    if parser.peek().kind == TokenKind::Name {
                        parser.attribute(all)?;
                    }
                    if !parser.eat(sym::COMMA) {
                        return Ok(());
                    }
                }
            })?;
            self.expect(sym::RPAREN)?;
        }
        Ok(())
    }

    fn attribute(&mut self, all: &mut Attributes) -> Result<()> {
        let token = self.next();
        let name = plain(self.spelling(token.symbol));
        let flag = WITHOUT_ARGUMENTS.iter().find(|row| row.0 == name);
        match (WITH_ARGUMENTS.iter().find(|row| row.0 == name), flag) {
            (_, Some((_, set))) if !self.is(sym::LPAREN) => set(all),
            (Some((_, read)), _) => self.parenthesised(|parser| read(parser, token, all))?,
            _ => {
                if !is_attribute(name) {
                    self.warning(
                        "unknown-attributes",
                        token.span,
                        format!("unknown attribute '{name}' ignored"),
                    );
                }
                if self.is(sym::LPAREN) {
                    self.skip_parentheses();
                }
            }
        }
        Ok(())
    }

    /// The operand of `aligned` or `_Alignas`.
    pub(super) fn alignment(&mut self) -> Result<u16> {
        let first = self.peek();
        let align = if self.starts_type(first) {
            self.type_name().map(|ty| self.tree.types.layout(ty).align)?
        } else {
            self.integer_constant()? as u64
        };
        if align != 0 && !align.is_power_of_two() || align > limits::ALIGNMENT {
            let most = limits::ALIGNMENT;
            return Err(
                self.error(first.span, format_args!("requested alignment is not a power of 2 up to {most}"))
            );
        }
        Ok(align as u16)
    }

    fn group_size(&mut self, name: Token, all: &mut Attributes) -> Result<[u32; 3]> {
        let mut size = [0; 3];
        for (axis, extent) in size.iter_mut().enumerate() {
            if axis > 0 {
                self.expect(sym::COMMA)?;
            }
            let span = self.span();
            let value = u32::try_from(self.integer_constant()?).ok().filter(|&value| value > 0);
            *extent = value
                .ok_or_else(|| self.error(span, "a work-group size must be a positive 32-bit integer"))?;
        }
        let [x, y, z] = size;
        all.kernel.texts.push(format!("{}({x},{y},{z})", plain(self.spelling(name.symbol))));
        Ok(size)
    }

    fn vector_size(&mut self, name: Token, in_bytes: bool) -> Result<VectorSize> {
        Ok(VectorSize { count: self.integer_constant()?, in_bytes, span: name.span })
    }

    /// Makes a vector of `ty` if an attribute asks for one.
    pub(super) fn apply_vector_size(&mut self, ty: Type, all: &mut Attributes) -> Result<Type> {
        let Some(VectorSize { count, in_bytes, span }) = all.vector.take() else { return Ok(ty) };
        let unit = if in_bytes { ty.scalar().size() } else { 1 };
        match (ty.kind, WIDTHS.into_iter().find(|&width| i128::from(u32::from(width) * unit) == count)) {
            (Kind::Number(scalar, 1), Some(width)) if ty.kind != Type::BOOL.kind => {
                Ok(Type::vector(scalar, width).within(ty))
            }
            _ => Err(self.error(span, "a vector must have 2, 3, 4, 8 or 16 integer or floating components")),
        }
    }
}
