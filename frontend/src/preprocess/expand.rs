//! Replaces macros.

use std::ops::Range;
use std::rc::Rc;

use smallvec::{SmallVec, smallvec};

use super::predefined::Dynamic;
use super::{Preprocessor, lexer};
use crate::diagnostics::Result;
use crate::sources::Span;
use crate::symbol::{Symbol, sym};
use crate::token::{Token, TokenKind};
use crate::{limits, literal};

pub struct Macro {
    pub span: Span,
    /// How many there are, if the macro is like a function.
    pub parameters: Option<usize>,
    pub variadic: bool,
    pub body: Vec<Token>,
}

impl Macro {
    pub fn same_as(&self, other: &Macro) -> bool {
        let key = |(at, token): (usize, &Token)| (token.kind, token.symbol, at > 0 && token.after_space);
        (self.parameters, self.variadic) == (other.parameters, other.variadic)
            && self.body.iter().enumerate().map(key).eq(other.body.iter().enumerate().map(key))
    }
}

#[derive(Clone, Default)]
pub enum Definition {
    /// The name may be a predefined macro, as those are only read when they are first met.
    #[default]
    Unknown,
    None,
    Macro(Rc<Macro>),
    /// As `Macro`, but a program may define it otherwise without a warning.
    Predefined(Rc<Macro>),
    Dynamic(Dynamic),
}

#[derive(Clone, Default)]
pub struct Slot {
    pub definition: Definition,
    /// The macro's replacement is being rescanned.
    active: bool,
}

/// One call of a macro.
struct Call<'a> {
    definition: &'a Macro,
    expansion: u32,
    /// The arguments as they were written, and as they are once replaced; the ranges index `tokens`.
    tokens: Vec<Token>,
    written: SmallVec<[Range<usize>; 8]>,
    replaced: SmallVec<[Option<Range<usize>>; 8]>,
}

impl Preprocessor<'_> {
    pub(super) fn slot(&mut self, name: Symbol) -> &mut Slot {
        if name.index() >= self.macros.len() {
            self.macros.resize(self.origins.symbols.len(), Slot::default());
        }
        &mut self.macros[name.index()]
    }

    pub(super) fn definition(&mut self, name: Symbol) -> &Definition {
        if matches!(self.slot(name).definition, Definition::Unknown) {
            self.slot(name).definition = self.predefined(name);
        }
        &self.macros[name.index()].definition
    }

    pub(super) fn is_defined(&mut self, name: Symbol) -> bool {
        !matches!(self.definition(name), Definition::None)
    }

    pub(super) fn charge_tokens(&mut self, count: usize, span: Span) -> Result<()> {
        self.expanded_tokens += count;
        if self.expanded_tokens > limits::EXPANDED_TOKENS {
            let limit = limits::EXPANDED_TOKENS;
            return Err(
                self.fatal(span, format_args!("macros expand to more than the limit of {limit} tokens"))
            );
        }
        Ok(())
    }

    /// The next token, as it stands.
    fn next_unexpanded(&mut self) -> Result<Token> {
        while let Some(mut token) = self.pending.pop() {
            match token.kind {
                TokenKind::Leave => {
                    self.slot(token.symbol).active = false;
                    continue;
                }
                TokenKind::Name => token.painted |= self.slot(token.symbol).active,
                _ => {}
            }
            return Ok(token);
        }
        self.next_in_file()
    }

    /// The next token that is not a macro.
    pub(super) fn next_expanded(&mut self) -> Result<Token> {
        let mut spaced = false;
        loop {
            let mut token = self.next_unexpanded()?;
            // A macro that came to nothing leaves its space to the next token.
            spaced |= token.after_space;
            token.after_space = spaced;
            if token.kind != TokenKind::Name || token.painted {
                return Ok(token);
            }
            let condition = self.in_condition;
            let outcome = match self.definition(token.symbol) {
                _ if condition && token.is(sym::DEFINED) => self.defined_operator(token).map(Some),
                Definition::Macro(definition) | Definition::Predefined(definition) => {
                    let definition = definition.clone();
                    self.replace(token, &definition).map(|replaced| (!replaced).then_some(token))
                }
                &Definition::Dynamic(dynamic) => self.dynamic(dynamic, token).map(Some),
                Definition::None | Definition::Unknown => return Ok(token),
            };
            if let Some(token) = self.recover(outcome)? {
                return Ok(token);
            }
        }
    }

    /// Appends some tokens with their macros replaced, as if nothing followed them.
    pub(super) fn expand_list(&mut self, tokens: &[Token], output: &mut Vec<Token>) -> Result<()> {
        let Some(last) = tokens.last() else { return Ok(()) };
        self.pending.push(Token::end(last.span));
        self.pending.extend(tokens.iter().rev());
        self.expand_to_end(last.span, output)
    }

    fn expand_to_end(&mut self, span: Span, output: &mut Vec<Token>) -> Result<()> {
        self.enter(span)?;
        loop {
            let token = self.next_expanded()?;
            if token.is_end() {
                self.nesting -= 1;
                return Ok(());
            }
            output.push(token);
        }
    }

    pub(super) fn enter(&mut self, span: Span) -> Result<()> {
        self.nesting += 1;
        if self.nesting > limits::NESTING {
            return Err(
                self.fatal(span, format_args!("nesting is deeper than the limit of {}", limits::NESTING))
            );
        }
        Ok(())
    }

    /// Takes the next token if it passes a test.
    fn take_if(&mut self, test: impl Fn(Token) -> bool) -> Result<Option<Token>> {
        let token = self.next_unexpanded()?;
        if !test(token) {
            self.pending.push(token);
        }
        Ok(test(token).then_some(token))
    }

    fn take(&mut self, symbol: Symbol) -> Result<bool> {
        Ok(self.take_if(|token| token.is(symbol))?.is_some())
    }

    fn defined_operator(&mut self, operator: Token) -> Result<Token> {
        let parenthesised = self.take(sym::LPAREN)?;
        let Some(name) = self.take_if(|token| token.kind == TokenKind::Name)? else {
            return Err(self.error(operator.span, "macro name must be an identifier"));
        };
        if parenthesised && !self.take(sym::RPAREN)? {
            return Err(self.error(name.span, "missing ')' after 'defined'"));
        }
        let symbol = if self.is_defined(name.symbol) { sym::ONE } else { sym::ZERO };
        Ok(Token { kind: TokenKind::Number, symbol, ..operator })
    }

    /// The tokens in the parentheses that must follow an operator.
    pub(super) fn operand(&mut self, operator: Token) -> Result<Vec<Token>> {
        if !self.take(sym::LPAREN)? {
            return Err(self.error(operator.span, format!("missing '(' after '{}'", self.spelling(operator))));
        }
        let mut tokens = Vec::new();
        self.arguments(operator, 1, &mut tokens)?;
        Ok(tokens)
    }

    /// Reads up to the `)` that ends a call, and splits at commas into at most `most` arguments.
    fn arguments(
        &mut self,
        name: Token,
        most: usize,
        tokens: &mut Vec<Token>,
    ) -> Result<SmallVec<[Range<usize>; 8]>> {
        let (mut ranges, mut start, mut depth) = (SmallVec::new(), 0, 0);
        // A directive among the arguments may call macros too.
        self.enter(name.span)?;
        loop {
            let token = self.next_unexpanded()?;
            match token.symbol {
                _ if token.is_end() => {
                    self.pending.push(token);
                    self.nesting -= 1;
                    return Err(self.error(name.span, "unterminated function-like macro invocation"));
                }
                sym::RPAREN if depth == 0 => break,
                sym::COMMA if depth == 0 && ranges.len() + 1 < most => {
                    ranges.push(start..tokens.len());
                    start = tokens.len();
                    continue;
                }
                sym::LPAREN => depth += 1,
                sym::RPAREN => depth -= 1,
                _ => {}
            }
            tokens.push(token);
        }
        self.nesting -= 1;
        self.charge_tokens(tokens.len(), name.span)?;
        ranges.push(start..tokens.len());
        Ok(ranges)
    }

    fn checked_arguments(&mut self, name: Token, count: usize, call: &mut Call) -> Result<()> {
        let variadic = call.definition.variadic;
        call.written = self.arguments(name, if variadic { count } else { usize::MAX }, &mut call.tokens)?;
        if variadic && call.written.len() + 1 == count {
            call.written.push(0..0);
        }
        if call.written.len() != count.max(1) || count == 0 && !call.tokens.is_empty() {
            let amount = if call.written.len() < count { "few" } else { "many" };
            let reported = self.error(
                name.span,
                format_args!("too {amount} arguments provided to function-like macro invocation"),
            );
            let note = format!("macro '{}' defined here", self.spelling(name));
            self.log.note(self.origins, call.definition.span, note);
            return Err(reported);
        }
        call.replaced = smallvec![None; count];
        Ok(())
    }

    /// Puts a macro's replacement up for rescanning. Gives false for a function-like one that is not called.
    fn replace(&mut self, name: Token, definition: &Macro) -> Result<bool> {
        if definition.parameters.is_some() && !self.take(sym::LPAREN)? {
            return Ok(false);
        }
        let [tokens, mut output] = [(); 2].map(|()| self.spare_lists.pop().unwrap_or_default());
        let expansion = self.origins.sources.expand(name.symbol, name.span);
        let mut call =
            Call { definition, expansion, tokens, written: SmallVec::new(), replaced: SmallVec::new() };
        if let Some(count) = definition.parameters {
            self.checked_arguments(name, count, &mut call)?;
        }
        self.charge_tokens(definition.body.len() + 1, name.span)?;
        self.substitute(&definition.body, &mut call, &mut output)?;
        if let Some(first) = output.first_mut() {
            first.after_space = false;
        }
        self.slot(name.symbol).active = true;
        self.pending.push(Token { kind: TokenKind::Leave, ..name });
        self.pending.extend(output.drain(..).rev());
        call.tokens.clear();
        self.spare_lists.extend([call.tokens, output]);
        Ok(true)
    }

    fn substitute(&mut self, mut body: &[Token], call: &mut Call, output: &mut Vec<Token>) -> Result<()> {
        // Where the operands of the current run of `##` start in the output.
        let mut run = output.len();
        // An operand that came to nothing leaves its space to the next.
        let (mut pasting, mut spaced) = (false, false);
        while let [token, rest @ ..] = body {
            let token = Token { span: Span { expansion: call.expansion, ..token.span }, ..*token };
            body = rest;
            if token.is(sym::PASTE) {
                pasting = true;
                continue;
            }
            let start = output.len();
            run = if pasting { run } else { start };
            if token.kind == TokenKind::Parameter {
                let index = token.symbol.index();
                let as_written = pasting || body.first().is_some_and(|next| next.is(sym::PASTE));
                let range = if as_written {
                    call.written[index].clone()
                } else {
                    self.replaced_argument(call, index)?
                };
                // In GNU's `, ## __VA_ARGS__` nothing is pasted, and the comma goes if there are no arguments.
                let is_rest = call.definition.variadic && index + 1 == call.written.len();
                if pasting && is_rest && output[run..].last().is_some_and(|last| last.is(sym::COMMA)) {
                    output.truncate(start - usize::from(range.is_empty()));
                    pasting = false;
                }
                self.charge_tokens(range.len(), token.span)?;
                output.extend_from_slice(&call.tokens[range]);
            } else if token.is(sym::HASH) && call.definition.parameters.is_some() {
                output
                    .push(self.stringify(token, &call.tokens[call.written[body[0].symbol.index()].clone()])?);
                body = &body[1..];
            } else if let Some(close) = optional_part(token, body).filter(|_| call.definition.variadic) {
                if !self.replaced_argument(call, call.written.len() - 1)?.is_empty() {
                    self.enter(token.span)?;
                    self.substitute(&body[1..close], call, output)?;
                    self.nesting -= 1;
                }
                body = &body[close + 1..];
            } else {
                output.push(token);
            }
            spaced |= token.after_space && !pasting;
            if let Some(first) = output.get_mut(start) {
                first.after_space = std::mem::take(&mut spaced);
                if pasting && run < start {
                    let right = output.remove(start);
                    output[start - 1] = self.paste(output[start - 1], right, token.span)?;
                }
            }
            pasting = false;
        }
        Ok(())
    }

    fn replaced_argument(&mut self, call: &mut Call, index: usize) -> Result<Range<usize>> {
        if let Some(range) = &call.replaced[index] {
            return Ok(range.clone());
        }
        let mut range = call.written[index].clone();
        let written = &call.tokens[range.clone()];
        let has_macro = |token: &&Token| token.kind == TokenKind::Name && self.is_defined(token.symbol);
        if let Some(&Token { span, .. }) = written.iter().find(has_macro) {
            self.pending.push(Token::end(span));
            self.pending.extend(written.iter().rev());
            let start = call.tokens.len();
            self.expand_to_end(span, &mut call.tokens)?;
            range = start..call.tokens.len();
        }
        call.replaced[index] = Some(range.clone());
        Ok(range)
    }

    fn stringify(&mut self, hash: Token, tokens: &[Token]) -> Result<Token> {
        self.charge_tokens(tokens.iter().map(|&token| self.spelling(token).len()).sum(), hash.span)?;
        let mut text = String::from('"');
        for (index, &token) in tokens.iter().enumerate() {
            if index > 0 && token.after_space {
                text.push(' ');
            }
            // Only literals are escaped: any other backslash starts an escape of the new string.
            let spelling = self.spelling(token);
            if spelling.contains(['"', '\'']) {
                let quoted = literal::quote(spelling);
                text.push_str(&quoted[1..quoted.len() - 1]);
            } else {
                text.push_str(spelling);
            }
        }
        text.push('"');
        match lexer::scan(&text, &mut self.origins.symbols) {
            Some((kind, symbol, length)) if length == text.len() => Ok(Token { kind, symbol, ..hash }),
            _ => Err(self.error(hash.span, format_args!("'#' formed {text}, an invalid string literal"))),
        }
    }

    fn paste(&mut self, left: Token, right: Token, span: Span) -> Result<Token> {
        let text = [self.spelling(left), self.spelling(right)].concat();
        self.charge_tokens(text.len(), span)?;
        match lexer::scan(&text, &mut self.origins.symbols) {
            Some((kind, symbol, length)) if length == text.len() => {
                Ok(Token { kind, symbol, span, painted: false, ..left })
            }
            _ => {
                Err(self.error(span, format_args!("pasting formed '{text}', an invalid preprocessing token")))
            }
        }
    }
}

/// If `token` starts a `__VA_OPT__(...)`, gives the place of its `)` in what follows.
fn optional_part(token: Token, rest: &[Token]) -> Option<usize> {
    if !token.is(sym::VA_OPT) || !rest.first()?.is(sym::LPAREN) {
        return None;
    }
    let mut depth = 0;
    rest.iter().position(|token| {
        depth += i32::from(token.is(sym::LPAREN)) - i32::from(token.is(sym::RPAREN));
        depth == 0
    })
}
