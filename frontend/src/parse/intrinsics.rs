//! clang's `__builtin_*` functions, apart from those that `predefined.h` has as macros.

use ferrocl_builtins::Scalar;

use super::Parser;
use super::conversions::Purpose;
use crate::diagnostics::Result;
use crate::lower;
use crate::sources::Span;
use crate::symbol::sym;
use crate::token::Token;
use crate::tree::{ExprId, ExprKind, Lanes, Transfer};
use crate::types::{Kind, Type};

type Reader = fn(&mut Parser, Span) -> Result<ExprId>;

/// Those with a grammar or types of their own. Each reads from its opening parenthesis.
const SPECIAL: &[(&str, Reader)] = &[
    ("astype", |parser, span| parser.retyped(true, span)),
    ("convertvector", |parser, span| parser.retyped(false, span)),
    ("shufflevector", |parser, span| parser.shuffle_vector(span)),
    ("memcpy", |parser, span| parser.bytes(Transfer::Copy, span)),
    ("memmove", |parser, span| parser.bytes(Transfer::Move, span)),
    ("memset", |parser, span| parser.bytes(Transfer::Set, span)),
    ("printf", |parser, span| parser.values().and_then(|values| parser.printf(&values, span))),
    ("constant_p", |parser, span| {
        let [value] = parser.exactly(span)?;
        let is_known = parser.ty(value).is_scalar() && lower::constant_bits(parser.tree, value).is_some();
        Ok(parser.constant(is_known.into(), Type::INT, span))
    }),
    ("choose_expr", |parser, span| {
        let [test, then, otherwise] = parser.operands(span)?;
        let test =
            parser.try_integer(test).ok_or_else(|| parser.error(span, "the condition must be a constant"))?;
        Ok(if test != 0 { then } else { otherwise })
    }),
    ("types_compatible_p", |parser, span| {
        let (a, b) = parser.then_type(Parser::type_name)?;
        Ok(parser.constant(parser.tree.types.same(a, b).into(), Type::INT, span))
    }),
];

/// A builtin that is one of the library's functions at a fixed type.
struct Alias<'a> {
    function: &'a str,
    /// What the arguments are converted to first.
    operands: Option<Scalar>,
    gives_int: bool,
    /// The last argument is negated, which makes a rotation go right.
    reverses: bool,
}

fn alias(name: &str) -> Option<Alias<'_>> {
    let plain = |function, operands| Alias { function, operands, gives_int: false, reverses: false };
    let counting = ["clz", "ctz", "popcount"].into_iter().find_map(|function| {
        let operands = match name.strip_prefix(function)? {
            "" => Scalar::UInt,
            "l" | "ll" => Scalar::ULong,
            _ => return None,
        };
        Some(Alias { gives_int: true, ..plain(function, Some(operands)) })
    });
    let rotation =
        [("rotateleft", false), ("rotateright", true)].into_iter().find_map(|(prefix, reverses)| {
            let bits: u32 = name.strip_prefix(prefix)?.parse().ok()?;
            let scalar = Scalar::NUMBERS.into_iter().find(|scalar| scalar.bits() == bits)?;
            Some(Alias { reverses, ..plain("rotate", Some(scalar.unsigned())) })
        });
    let known = |function: &&str| ferrocl_builtins::exists(function);
    counting.or(rotation).or_else(|| match name {
        "abs" => Some(Alias { gives_int: true, ..plain("abs", Some(Scalar::Int)) }),
        "elementwise_max" | "elementwise_min" => Some(plain(name.strip_prefix("elementwise_")?, None)),
        "bitreverse32" => Some(plain("bit_reverse", Some(Scalar::UInt))),
        "bitreverse64" => Some(plain("bit_reverse", Some(Scalar::ULong))),
        "isnan" | "isinf" | "isfinite" | "isnormal" | "signbit" => Some(plain(name, None)),
        _ if known(&name) => Some(plain(name, Some(Scalar::Double))),
        _ => Some(plain(name.strip_suffix('f').filter(known)?, Some(Scalar::Float))),
    })
}

pub fn is_intrinsic(name: &str) -> bool {
    let Some(name) = name.strip_prefix("__builtin_") else { return false };
    SPECIAL.iter().any(|row| row.0 == name) || alias(name).is_some()
}

impl Parser<'_> {
    /// Reads the arguments of a call, if `name` is an intrinsic.
    pub(super) fn intrinsic(&mut self, name: Token) -> Option<Result<ExprId>> {
        let text = self.spelling(name.symbol).strip_prefix("__builtin_")?.to_owned();
        match SPECIAL.iter().find(|row| row.0 == text) {
            Some((_, read)) => Some(read(self, name.span)),
            None => Some(self.aliased_call(&alias(&text)?, name.span)),
        }
    }

    fn aliased_call(&mut self, alias: &Alias, span: Span) -> Result<ExprId> {
        let mut arguments = self.values()?;
        for (index, argument) in arguments.iter_mut().enumerate() {
            let is_exponent = index == 1 && alias.function == "ldexp";
            if let Some(scalar) = alias.operands.filter(|_| self.ty(*argument).is_number() && !is_exponent) {
                *argument = self.coerce(*argument, Type::scalar_of(scalar), Purpose::Pass)?;
            }
        }
        if let Some(count) =
            arguments.last_mut().filter(|count| alias.reverses && self.ty(**count).is_integer())
        {
            *count = self.node(ExprKind::Negate(*count), self.ty(*count), span);
        }
        let result = self.library_call(alias.function, &arguments, span)?;
        Ok(if alias.gives_int { self.convert(result, Type::INT) } else { result })
    }

    fn exactly<const N: usize>(&mut self, span: Span) -> Result<[ExprId; N]> {
        let operands = self.operands::<N>(span)?;
        Ok(operands.map(|operand| self.value(operand)))
    }

    /// Reads arguments, and leaves those that are places as they are.
    fn operands<const N: usize>(&mut self, span: Span) -> Result<[ExprId; N]> {
        self.arguments()?[..]
            .try_into()
            .map_err(|_| self.error(span, format_args!("this builtin takes {N} arguments")))
    }

    /// Reads `(something, type)`.
    fn then_type<T>(&mut self, first: impl FnOnce(&mut Self) -> Result<T>) -> Result<(T, Type)> {
        self.parenthesised(|parser| {
            let first = first(parser)?;
            parser.expect(sym::COMMA)?;
            Ok((first, parser.type_name()?.unqualified()))
        })
    }

    fn retyped(&mut self, keeps_bits: bool, span: Span) -> Result<ExprId> {
        let (value, to) = self.then_type(|parser| parser.assignment().map(|value| parser.value(value)))?;
        let (from, types) = (self.ty(value), &self.tree.types);
        let is_plain =
            |ty: Type| ty.is_number() && ty.kind != Type::BOOL.kind || keeps_bits && ty.is_pointer();
        let matches =
            if keeps_bits { types.size(from) == types.size(to) } else { from.width() == to.width() };
        if !is_plain(from) || !is_plain(to) || !matches {
            return Err(
                self.error(span, format!("cannot make {} from {}", self.quoted(to), self.quoted(from)))
            );
        }
        Ok(self.node(
            if keeps_bits { ExprKind::Reinterpret(value) } else { ExprKind::Convert(value) },
            to,
            span,
        ))
    }

    fn bytes(&mut self, transfer: Transfer, span: Span) -> Result<ExprId> {
        let copies = transfer != Transfer::Set;
        let [target, mut source, count] = self.exactly(span)?;
        let is_writable =
            self.tree.types.pointee(self.ty(target)).is_some_and(|pointee| !pointee.is_read_only());
        if !is_writable || self.ty(source).is_pointer() != copies {
            return Err(self.error(span, "invalid arguments to a builtin that writes memory"));
        }
        if !copies {
            source = self.coerce(source, Type::scalar_of(Scalar::UChar), Purpose::Pass)?;
        }
        let count = self.coerce(count, Type::SIZE, Purpose::Pass)?;
        Ok(self.node(ExprKind::Bytes(transfer, [target, source, count]), self.ty(target), span))
    }

    /// Picks from each operand the components that it supplies, and then selects between the two.
    fn shuffle_vector(&mut self, span: Span) -> Result<ExprId> {
        let values = self.values()?;
        let indices: Option<Vec<i128>> =
            values.iter().skip(2).map(|&index| self.try_integer(index)).collect();
        let from = values.first().map_or(Type::VOID, |&first| self.ty(first));
        let width = i128::from(from.width());
        let indices = indices.filter(|all| {
            [2, 3, 4, 8, 16].contains(&all.len()) && all.iter().all(|index| (-1..2 * width).contains(index))
        });
        let (Some(indices), Kind::Number(scalar, 2..)) =
            (indices.filter(|_| self.ty(values[1]).kind == from.kind), from.kind)
        else {
            return Err(self.error(
                span,
                "'__builtin_shufflevector' takes two vectors of one type and constant indices",
            ));
        };
        let ty = Type::vector(scalar, indices.len() as u8);
        let lanes: Vec<u8> = indices.iter().map(|index| index.rem_euclid(width) as u8).collect();
        let [first, second] = [values[0], values[1]].map(|vector| {
            let picked = self.node(ExprKind::Swizzle(vector, Lanes::new(&lanes)), ty, span);
            self.value(picked)
        });
        let signs: Vec<_> =
            indices.iter().map(|index| self.constant(index - width, Type::INT, span)).collect();
        let is_first = self.vector_literal(Type::vector(Scalar::Int, ty.width()), &signs, span)?;
        Ok(self.node(ExprKind::Select(is_first, first, second), ty, span))
    }
}
