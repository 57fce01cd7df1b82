//! Carries out directives.

use std::rc::Rc;

use super::expand::{Definition, Macro};
use super::{Pragma, Preprocessor, Stage};
use crate::diagnostics::Result;
use crate::sources::Span;
use crate::symbol::{Symbol, sym};
use crate::token::{Token, TokenKind};
use crate::{WarningLevel, literal};

/// The number of each of a macro's parameters.
type Names = rustc_hash::FxHashMap<Symbol, u32>;

/// An `#if` whose `#endif` is still to come.
pub struct Conditional {
    pub span: Span,
    taken: bool,
    seen_else: bool,
}

impl Preprocessor<'_> {
    pub(super) fn rest_of_line(&mut self) -> Vec<Token> {
        std::iter::repeat_with(|| self.lex(true)).take_while(|token| !token.is_end()).collect()
    }

    /// Carries out the directive whose `#` was just read, and leaves the lexer at the end of a line.
    pub(super) fn directive(&mut self) -> Result<()> {
        let token = self.lex(true);
        let name = self.spelling(token).to_owned();
        if name == "include" {
            return self.include();
        }
        let mut line = self.rest_of_line();
        match &*name {
            "" | "ident" => {}
            "define" => self.define(token.span, &line)?,
            "undef" => {
                let name = self.macro_name(token.span, &line)?;
                self.slot(name).definition = Definition::None;
            }
            "if" | "ifdef" | "ifndef" => {
                let outcome = self.test(&name, token.span, &line);
                let taken = self.recover(outcome)?;
                self.conditionals.push(Conditional { span: token.span, taken, seen_else: false });
                if !taken {
                    self.skip_groups()?;
                }
            }
            "elif" | "elifdef" | "elifndef" | "else" | "endif" => {
                if !self.next_group(&name, token.span, &line)? {
                    self.skip_groups()?;
                }
            }
            "error" => return Err(self.error(token.span, self.spell(&line))),
            "warning" => self.warning("#warnings", token.span, self.spell(&line)),
            "pragma" => self.pragma(&line)?,
            "line" => self.line(token.span, &line)?,
            _ if token.kind == TokenKind::Number => {
                line.insert(0, token);
                self.line(token.span, &line)?;
            }
            _ => return Err(self.error(token.span, "invalid preprocessing directive")),
        }
        Ok(())
    }

    fn test(&mut self, directive: &str, span: Span, line: &[Token]) -> Result<bool> {
        if directive.ends_with("def") {
            let name = self.macro_name(span, line)?;
            return Ok(self.is_defined(name) != directive.ends_with("ndef"));
        }
        self.condition(span, line)
    }

    /// Carries out an `#elif`, `#else` or `#endif`, and gives whether the lines after it count.
    fn next_group(&mut self, directive: &str, span: Span, line: &[Token]) -> Result<bool> {
        let outer = self.outer_conditionals();
        let Some(mut open) = (self.conditionals.len() > outer).then(|| self.conditionals.pop()).flatten()
        else {
            return Err(self.error(span, format_args!("#{directive} without #if")));
        };
        if directive == "endif" {
            return Ok(true);
        }
        if open.seen_else {
            self.error(span, format_args!("#{directive} after #else"));
        }
        open.seen_else |= directive == "else";
        let outcome =
            if open.taken || open.seen_else { Ok(!open.taken) } else { self.test(directive, span, line) };
        let counts = self.recover(outcome)?;
        self.conditionals.push(Conditional { taken: open.taken || counts, ..open });
        Ok(counts)
    }

    /// Skips lines up to the next group of the innermost conditional that counts, or its end.
    fn skip_groups(&mut self) -> Result<()> {
        let mut depth = 0;
        loop {
            self.lexer().skip_to_directive();
            if self.lex(false).is_end() {
                return Ok(());
            }
            let token = self.lex(true);
            match self.spelling(token) {
                "if" | "ifdef" | "ifndef" => depth += 1,
                "endif" if depth > 0 => depth -= 1,
                name @ ("elif" | "elifdef" | "elifndef" | "else" | "endif") if depth == 0 => {
                    let (name, line) = (name.to_owned(), self.rest_of_line());
                    if self.next_group(&name, token.span, &line)? {
                        return Ok(());
                    }
                }
                _ => {}
            }
        }
    }

    fn macro_name(&mut self, directive: Span, line: &[Token]) -> Result<Symbol> {
        match line.first() {
            None => Err(self.error(directive, "macro name missing")),
            Some(name) if name.kind != TokenKind::Name => {
                Err(self.error(name.span, "macro name must be an identifier"))
            }
            Some(name) => Ok(name.symbol),
        }
    }

    fn define(&mut self, directive: Span, line: &[Token]) -> Result<()> {
        let name = self.macro_name(directive, line)?;
        if name == sym::DEFINED {
            return Err(self.error(line[0].span, "'defined' cannot be used as a macro name"));
        }
        let new = self.read_macro(line)?;
        let old = std::mem::replace(&mut self.slot(name).definition, Definition::Macro(new.clone()));
        if let Definition::Macro(old) = old
            && !old.same_as(&new)
        {
            self.warning(
                "macro-redefined",
                new.span,
                format!("'{}' macro redefined", self.spelling(line[0])),
            );
            self.log.note(self.origins, old.span, "previous definition is here");
        }
        Ok(())
    }

    /// Reads a macro from the tokens of its definition, which start with its name.
    pub(super) fn read_macro(&mut self, line: &[Token]) -> Result<Rc<Macro>> {
        let takes_arguments = line.get(1).is_some_and(|next| next.is(sym::LPAREN) && !next.after_space);
        let (names, variadic, body) =
            if takes_arguments { self.parameters(line)? } else { (Names::default(), false, &line[1..]) };
        let mut body = body.to_vec();
        for token in body.iter_mut().filter(|token| token.kind == TokenKind::Name) {
            if let Some(&index) = names.get(&token.symbol) {
                (token.kind, token.symbol) = (TokenKind::Parameter, Symbol(index));
            }
        }
        if let Some(paste) =
            [body.first(), body.last()].into_iter().flatten().find(|token| token.is(sym::PASTE))
        {
            return Err(self.error(paste.span, "'##' cannot appear at either end of a macro expansion"));
        }
        for (at, token) in body.iter().enumerate().filter(|(_, token)| takes_arguments && token.is(sym::HASH))
        {
            if body.get(at + 1).is_none_or(|next| next.kind != TokenKind::Parameter) {
                return Err(self.error(token.span, "'#' is not followed by a macro parameter"));
            }
        }
        Ok(Rc::new(Macro {
            span: line[0].span,
            parameters: takes_arguments.then_some(names.len()),
            variadic,
            body,
        }))
    }

    /// Gives a macro's parameters, whether the last takes the remaining arguments, and its body.
    fn parameters<'t>(&mut self, line: &'t [Token]) -> Result<(Names, bool, &'t [Token])> {
        let Some(close) = line.iter().position(|token| token.is(sym::RPAREN)) else {
            return Err(self.error(line[1].span, "missing ')' in macro parameter list"));
        };
        let (mut names, mut variadic) = (Names::default(), false);
        for parameter in line[2..close].split(|token| token.is(sym::COMMA)).filter(|_| close > 2) {
            let span = parameter.first().unwrap_or(&line[close]).span;
            let name;
            (name, variadic) = match *parameter {
                _ if variadic => return Err(self.error(span, "missing ')' in macro parameter list")),
                [name] if name.kind == TokenKind::Name => (name.symbol, false),
                [dots] if dots.is(sym::ELLIPSIS) => (sym::VA_ARGS, true),
                [name, dots] if name.kind == TokenKind::Name && dots.is(sym::ELLIPSIS) => (name.symbol, true),
                _ => return Err(self.error(span, "invalid token in macro parameter list")),
            };
            if names.insert(name, names.len() as u32).is_some() {
                return Err(self.error(
                    span,
                    format!("duplicate macro parameter name '{}'", &self.origins.symbols[name]),
                ));
            }
        }
        Ok((names, variadic, &line[close + 1..]))
    }

    fn line(&mut self, directive: Span, line: &[Token]) -> Result<()> {
        let mut tokens = Vec::new();
        self.expand_list(line, &mut tokens)?;
        let Some(number) = tokens.first().and_then(|&token| self.spelling(token).parse().ok()) else {
            return Err(self.error(directive, "#line directive requires a positive integer argument"));
        };
        let name = tokens.get(1).map(|&token| self.string_value(token)).transpose()?;
        let end = self.lexer().here();
        self.origins.sources.renumber(end.offset, number, name.as_deref());
        Ok(())
    }

    fn string_value(&mut self, token: Token) -> Result<String> {
        let mut bytes = Vec::new();
        if token.kind != TokenKind::String {
            return Err(self.error(token.span, "expected a string literal"));
        }
        literal::unescape(self.spelling(token), &mut bytes).map_err(|fault| self.error(token.span, fault))?;
        Ok(String::from_utf8_lossy(&bytes).into())
    }

    pub(super) fn pragma_operator(&mut self, name: Token) -> Result<()> {
        let (operand, mut expanded) = (self.operand(name)?, Vec::new());
        self.expand_list(&operand, &mut expanded)?;
        let [string] = expanded[..] else {
            return Err(self.error(name.span, "_Pragma takes a parenthesized string literal"));
        };
        let text = self.string_value(string)?;
        self.charge_tokens(text.len() + 64, name.span)?;
        let mut line = self.lex_text("<scratch space>", &text);
        line.iter_mut().for_each(|token| token.span = name.span);
        self.pragma(&line)
    }

    /// Carries out a pragma, passes it to the parser, or ignores it as C asks.
    fn pragma(&mut self, line: &[Token]) -> Result<()> {
        let words: Vec<&str> = line.iter().take(5).map(|&token| self.spelling(token)).collect();
        match words[..] {
            ["once"] => self.include_only_once(),
            [action @ ("push_macro" | "pop_macro"), "(", _, ")"] => {
                let (push, name) = (action == "push_macro", self.string_value(line[2])?);
                let name = self.origins.symbols.intern(&name);
                let current = self.definition(name).clone();
                let stack = self.pushed_macros.entry(name).or_default();
                if push {
                    stack.push(current);
                } else if let Some(definition) = stack.pop() {
                    self.slot(name).definition = definition;
                }
            }
            ["OPENCL", "EXTENSION", name, ":", "enable"]
                if self.stage == Stage::Original && !self.knows_extension(name) =>
            {
                self.warning(
                    "ignored-pragmas",
                    line[2].span,
                    format!("unsupported OpenCL extension '{name}' - ignoring"),
                );
            }
            ["message", ..] => self.log.advise(self.spell(&line[1..])),
            ["clang" | "GCC", "diagnostic", "ignored", _] => {
                let option = self.string_value(line[3])?;
                self.log.treat(option.trim_start_matches("-W"), WarningLevel::Ignored);
            }
            ["unroll" | "nounroll" | "pack", ..] | ["clang", "loop", ..] => {
                let mut tokens = vec![line[0]];
                self.expand_list(&line[1..], &mut tokens)?;
                self.pass_pragma(&tokens);
            }
            ["OPENCL" | "STDC", "FP_CONTRACT", ..] | ["clang", "fp", ..] => self.pass_pragma(line),
            _ => {}
        }
        Ok(())
    }

    fn knows_extension(&self, name: &str) -> bool {
        self.source.features.contains(&name) || name == "all" || name.starts_with("cl_clang_")
    }

    fn pass_pragma(&mut self, tokens: &[Token]) {
        let start = self.pragma_tokens.len();
        self.pragma_tokens.extend(tokens);
        self.output
            .pragmas
            .push(Pragma { before: self.output.tokens.len(), tokens: start..self.pragma_tokens.len() });
        self.pragma_tokens.push(Token::end(tokens[0].span));
    }
}
