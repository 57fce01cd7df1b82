//! The grammar of expressions. Each function gives a place where the source names one.

use ferrocl_builtins::Scalar;
use ferrocl_ir::{Linkage, Space};
use smallvec::SmallVec;

use super::Parser;
use super::operators::operator;
use super::scope::Meaning;
use crate::diagnostics::Result;
use crate::literal::{self, Number};
use crate::sources::Span;
use crate::symbol::sym;
use crate::token::{Token, TokenKind};
use crate::tree::{ExprId, ExprKind, Storage};
use crate::types::{Kind, Type};

pub type Operands = SmallVec<[ExprId; 8]>;

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Result<ExprId> {
        let mut left = self.assignment()?;
        while self.is(sym::COMMA) {
            let (comma, right) = (self.next(), self.assignment()?);
            left = self.comma(left, right, comma.span);
        }
        Ok(left)
    }

    pub(super) fn assignment(&mut self) -> Result<ExprId> {
        let left = self.conditional()?;
        let token = self.peek();
        if !(sym::ASSIGN.0..=sym::SHR_ASSIGN.0).contains(&token.symbol.0) {
            return Ok(left);
        }
        self.at += 1;
        let right = self.nested(Self::assignment)?;
        match operator(token.symbol) {
            Some(operator) => self.update(operator, left, right, false, token.span),
            None => self.assign(left, right, token.span),
        }
    }

    pub(super) fn conditional(&mut self) -> Result<ExprId> {
        let test = self.binary_chain(1)?;
        if self.is(sym::QUESTION) { self.nested(|parser| parser.alternatives(test)) } else { Ok(test) }
    }

    fn alternatives(&mut self, mut test: ExprId) -> Result<ExprId> {
        let span = self.next().span;
        test = self.value(test);
        let then = if self.is(sym::COLON) {
            // GNU's `a ?: b` evaluates `a` once.
            if matches!(self.ty(test).kind, Kind::Number(_, 1))
                && let Some(bits) = crate::lower::constant_bits(self.tree, test)
            {
                test = self.node(ExprKind::Constant(bits), self.ty(test), span);
                test
            } else {
                let kept = self.new_variable(
                    Token::end(span),
                    self.ty(test).in_space(Space::Private),
                    Storage::Automatic(None),
                );
                let place = self.variable(kept, span);
                test = self.assign(place, test, span)?;
                self.variable(kept, span)
            }
        } else {
            self.guarded_value(test, Self::expression)?
        };
        self.expect(sym::COLON)?;
        let otherwise = self.guarded_value(test, Self::conditional)?;
        self.choice(test, then, otherwise, span)
    }

    /// Reads operands joined by operators that bind at least this tightly.
    fn binary_chain(&mut self, least: u8) -> Result<ExprId> {
        let mut left = self.prefixed()?;
        while self.peek().precedence() >= least {
            let token = self.next();
            let operand =
                |parser: &mut Self| parser.nested(|parser| parser.binary_chain(token.precedence() + 1));
            let right = if token.is(sym::AND) || token.is(sym::OR) {
                left = self.value(left);
                self.guarded_value(left, operand)
            } else {
                operand(self)
            }?;
            left = self.binary(token, left, right)?;
        }
        Ok(left)
    }

    /// A unary or cast expression.
    fn prefixed(&mut self) -> Result<ExprId> {
        let token = self.peek();
        match token.symbol {
            sym::LPAREN if self.starts_type(self.second()) => self.nested(Self::cast_or_literal),
            sym::SIZEOF | sym::ALIGNOF | sym::VEC_STEP => self.nested(Self::type_query),
            sym::PLUS
            | sym::MINUS
            | sym::TILDE
            | sym::BANG
            | sym::STAR
            | sym::AMP
            | sym::INCREMENT
            | sym::DECREMENT
            | sym::EXTENSION => {
                self.at += 1;
                let operand = self.nested(Self::prefixed)?;
                match token.symbol {
                    sym::EXTENSION => Ok(operand),
                    sym::STAR => self.dereference(operand, token.span),
                    sym::AMP => self.address(operand, token.span),
                    sym::INCREMENT | sym::DECREMENT => self.increment(token, operand, false),
                    _ => self.unary(token, operand),
                }
            }
            _ => {
                let primary = self.primary()?;
                self.suffixes(primary)
            }
        }
    }

    fn cast_or_literal(&mut self) -> Result<ExprId> {
        let (span, ty) = (self.span(), self.parenthesised(Self::type_name)?);
        if self.is(sym::LBRACE) {
            return self.compound_literal(ty, span);
        }
        let next = self.second();
        if !ty.is_vector() || !self.is(sym::LPAREN) || next.is(sym::LBRACE) || self.starts_type(next) {
            let operand = self.prefixed()?;
            return self.cast(operand, ty, span);
        }
        let literal = match self.arguments()?[..] {
            // In `(float4)(p)->x`, the suffix can only be meant for `p`.
            [only] if !self.ty(only).is_number() => {
                self.suffixes(only).and_then(|operand| self.cast(operand, ty, span))?
            }
            // A literal repeats the value of a `bool`, where a cast would set every bit.
            [only] if self.ty(only).kind == Type::BOOL.kind => {
                let number = self.promote(only);
                self.cast(number, ty, span)?
            }
            [only] => self.cast(only, ty, span)?,
            ref parts => self.vector_literal(ty, parts, span)?,
        };
        self.suffixes(literal)
    }

    fn compound_literal(&mut self, mut ty: Type, span: Span) -> Result<ExprId> {
        let initialiser = self.initialiser(&mut ty, false)?;
        let (space, storage) = match (self.body.function, ty.space) {
            (Some(_), None | Some(Space::Private)) => (Space::Private, Storage::Automatic(None)),
            (None, None | Some(Space::Global)) if self.default_space() == Space::Generic => {
                (Space::Global, Storage::Static(Linkage::Internal, None))
            }
            _ => (Space::Constant, Storage::Static(Linkage::Internal, None)),
        };
        let id = self.new_variable(Token::end(span), ty.in_space(space), storage);
        self.set_initialiser(id, initialiser)?;
        let literal = self.node(ExprKind::Literal(id), ty.in_space(space), span);
        self.suffixes(literal)
    }

    /// `sizeof`, `_Alignof` or `vec_step`.
    fn type_query(&mut self) -> Result<ExprId> {
        let keyword = self.next();
        let ty = if self.is(sym::LPAREN) && self.starts_type(self.second()) {
            let ty = self.parenthesised(Self::type_name)?;
            if self.is(sym::LBRACE) {
                self.compound_literal(ty, keyword.span).map(|literal| self.ty(literal))?
            } else {
                ty
            }
        } else {
            let operand = self.prefixed()?;
            match self.expr(operand).kind {
                ExprKind::Variable(id) => self.tree.stored_type(&self.tree.variables[id]),
                _ => self.ty(operand),
            }
        };
        if !ty.is_void() && !self.tree.types.is_complete(ty) || keyword.is(sym::VEC_STEP) && ty.is_aggregate()
        {
            let message = format!("invalid application of '{}' to type", self.spelling(keyword.symbol));
            return Err(self.type_error(keyword.span, &message, ty));
        }
        // Programs take an image for a handle, whatever it is inside.
        let layout = self.tree.types.layout(if matches!(ty.kind, Kind::Image(..)) { Type::SIZE } else { ty });
        let (value, result) = match keyword.symbol {
            sym::SIZEOF => (layout.size, Type::SIZE),
            sym::ALIGNOF => (layout.align, Type::SIZE),
            _ => (ty.width().next_power_of_two().into(), Type::INT),
        };
        Ok(self.constant(value.into(), result, keyword.span))
    }

    fn suffixes(&mut self, mut base: ExprId) -> Result<ExprId> {
        let mut count = 0;
        loop {
            let token = self.peek();
            if !matches!(
                token.symbol,
                sym::LBRACKET | sym::DOT | sym::ARROW | sym::INCREMENT | sym::DECREMENT | sym::LPAREN
            ) {
                return Ok(base);
            }
            self.at += 1;
            count += 1;
            base = match token.symbol {
                _ if count > crate::limits::NESTING => return Err(self.too_deep(token.span)),
                sym::LBRACKET => {
                    let index = self.nested(Self::expression)?;
                    self.expect(sym::RBRACKET)?;
                    // Reports about memory point at the array's name, as people do.
                    self.subscript(base, index, self.expr(base).span)?
                }
                sym::DOT | sym::ARROW => {
                    let whole = if token.is(sym::ARROW) { self.dereference(base, token.span)? } else { base };
                    let name = self.identifier()?;
                    self.member(whole, name)?
                }
                sym::LPAREN => {
                    return Err(self.type_error(token.span, "cannot call an object of type", self.ty(base)));
                }
                _ => self.increment(token, base, true)?,
            };
        }
    }

    /// Reads `(a, b, ...)`.
    pub(super) fn arguments(&mut self) -> Result<Operands> {
        self.parenthesised(|parser| {
            let mut operands = Operands::new();
            while if operands.is_empty() { !parser.is(sym::RPAREN) } else { parser.eat(sym::COMMA) } {
                operands.push(parser.assignment()?);
            }
            Ok(operands)
        })
    }

    fn primary(&mut self) -> Result<ExprId> {
        let token = self.peek();
        match (token.kind, token.symbol) {
            (TokenKind::Number, _) => self.number(),
            (TokenKind::Char, _) => {
                let value = literal::character(self.spelling(token.symbol))
                    .map_err(|fault| self.error_here(fault))?;
                self.at += 1;
                Ok(self.constant(value.into(), Type::INT, token.span))
            }
            (TokenKind::String, _) => self.string_bytes().map(|bytes| self.string(bytes, token.span)),
            (_, sym::TRUE | sym::FALSE) => {
                self.at += 1;
                Ok(self.constant(token.is(sym::TRUE).into(), Type::BOOL, token.span))
            }
            (_, sym::LPAREN) if self.second().is(sym::LBRACE) => {
                self.parenthesised(Self::statement_expression)
            }
            (_, sym::LPAREN) if let Some(depth) = self.parentheses_around_function() => {
                let name = self.tokens[self.at + depth];
                self.at += 2 * depth + 1;
                self.call(name)
            }
            (_, sym::LPAREN) => self.parenthesised(Self::expression),
            (_, sym::SELECTION) => self.generic_selection(),
            _ if token.is_identifier() => self.name(),
            _ => Err(self.error_here("expected expression")),
        }
    }

    /// How many opening parentheses come next.
    pub(super) fn opening_parentheses(&self) -> usize {
        let ahead = self.tokens[self.at..].iter().take(crate::limits::NESTING as usize);
        ahead.take_while(|token| token.is(sym::LPAREN)).count()
    }

    /// If `(name)(` comes next, as written to keep a macro of that name from being called, how many pairs hold it.
    fn parentheses_around_function(&mut self) -> Option<usize> {
        let depth = self.opening_parentheses();
        let (&name, after) = self.tokens[self.at + depth..].split_first()?;
        let is_called =
            after.get(depth)?.is(sym::LPAREN) && after[..depth].iter().all(|token| token.is(sym::RPAREN));
        let is_function = is_called
            && name.is_identifier()
            && matches!(self.meaning(name.symbol), Meaning::Function | Meaning::Undeclared);
        is_function.then_some(depth)
    }

    fn number(&mut self) -> Result<ExprId> {
        let token = self.next();
        let plain = if self.tree.options.single_precision_constants { Scalar::Float } else { Scalar::Double };
        Ok(
            match literal::number(self.spelling(token.symbol), plain)
                .map_err(|fault| self.error(token.span, fault))?
            {
                Number::Integer(value, scalar) => {
                    self.node(ExprKind::Constant(value), Type::scalar_of(scalar), token.span)
                }
                Number::Float(value, Scalar::Float) => self.node(
                    ExprKind::Constant((value as f32).to_bits().into()),
                    Type::scalar_of(Scalar::Float),
                    token.span,
                ),
                Number::Float(value, scalar) => {
                    let double = self.node(
                        ExprKind::Constant(value.to_bits()),
                        Type::scalar_of(Scalar::Double),
                        token.span,
                    );
                    self.convert(double, Type::scalar_of(scalar))
                }
            },
        )
    }

    /// Reads one or more string literals in a row.
    pub(super) fn string_bytes(&mut self) -> Result<Vec<u8>> {
        if self.peek().kind != TokenKind::String {
            return Err(self.error_here("expected string literal"));
        }
        let mut bytes = Vec::new();
        while self.peek().kind == TokenKind::String {
            let text = self.spelling(self.peek().symbol);
            let outcome = if text.starts_with('L') {
                Err("wide strings are not supported")
            } else {
                literal::unescape(text, &mut bytes)
            };
            outcome.map_err(|fault| self.error_here(fault))?;
            self.at += 1;
        }
        Ok(bytes)
    }

    fn string(&mut self, bytes: Vec<u8>, span: Span) -> ExprId {
        let id = self.string_variable(bytes, span);
        self.variable(id, span)
    }

    fn name(&mut self) -> Result<ExprId> {
        let token = self.next();
        let meaning = self.meaning(token.symbol);
        let text = self.spelling(token.symbol);
        let message = match (meaning, self.body.function) {
            (Meaning::Variable(id), _) => return Ok(self.variable(id, token.span)),
            (Meaning::Enumerator(value, scalar), _) => {
                return Ok(self.constant(value.into(), Type::scalar_of(scalar), token.span));
            }
            (Meaning::Typedef(_), _) => format!("unexpected type name '{text}': expected expression"),
            _ if self.is(sym::LPAREN) => return self.call(token),
            (Meaning::Function, _) => "taking address of function is not allowed".into(),
            (_, Some(id)) if matches!(text, "__func__" | "__FUNCTION__" | "__PRETTY_FUNCTION__") => {
                let name = self.spelling(self.tree.functions[id].name);
                return Ok(self.string(name.into(), token.span));
            }
            _ => format!("use of undeclared identifier '{text}'{}", self.suggestion(text)),
        };
        Err(self.error(token.span, message))
    }

    fn generic_selection(&mut self) -> Result<ExprId> {
        let keyword = self.next();
        self.parenthesised(|parser| {
            let control = parser.assignment().map(|control| parser.value(control))?;
            let (ty, mut chosen, mut default) = (parser.ty(control), None, None);
            while parser.eat(sym::COMMA) {
                let label = (!parser.eat(sym::DEFAULT)).then(|| parser.type_name()).transpose()?;
                parser.expect(sym::COLON)?;
                let expr = Some(parser.assignment()?);
                match label {
                    None => default = expr,
                    Some(label) if !label.is_const && parser.tree.types.same(label, ty) => chosen = expr,
                    Some(_) => {}
                }
            }
            chosen.or(default).ok_or_else(|| {
                parser.type_error(keyword.span, "no generic association is compatible with", ty)
            })
        })
    }
}
