//! Parses and checks a translation unit in one pass, by recursive descent.
//!
//! An error unwinds to the nearest statement, member or declaration, and parsing goes on after that.

mod attributes;
mod calls;
mod conversions;
mod declarations;
mod declarators;
mod expressions;
mod functions;
mod initialisers;
mod intrinsics;
mod labels;
mod operators;
mod places;
mod pragmas;
mod records;
mod scope;
mod specifiers;
mod statements;
mod warnings;

use std::fmt::Display;

use ferrocl_builtins::Scalar;
use ferrocl_ir::Space;
use rustc_hash::FxHashMap;

use crate::diagnostics::{Log, Reported, Result};
use crate::preprocess::{Pragma, Stage};
use crate::sources::Span;
use crate::symbol::{Symbol, sym};
use crate::token::Token;
use crate::tree::{Expr, ExprId, ExprKind, FunctionId, List, Tree, VariableId};
use crate::types::Type;
use crate::{Version, limits};
pub use attributes::is_attribute;
pub use intrinsics::is_intrinsic;

struct Parser<'a> {
    tree: &'a mut Tree,
    log: &'a mut Log,
    tokens: &'a [Token],
    stage: Stage,
    at: usize,
    nesting: u32,
    names: scope::Scoped<scope::Meaning>,
    tags: scope::Scoped<scope::Tag>,
    /// By tag, the type that is guessed for an enumeration that is named before its definition.
    early_enums: &'a mut FxHashMap<Symbol, Scalar>,
    /// A definition that has corrected such a guess.
    wrong_guess: Option<Span>,
    /// Everything with linkage, even if it was declared only in a block.
    linked_variables: FxHashMap<Symbol, VariableId>,
    functions: FxHashMap<Symbol, Vec<FunctionId>>,
    strings: FxHashMap<Vec<u8>, VariableId>,
    pragmas: pragmas::Pragmas<'a>,
    body: statements::Body,
    /// The conditions that the code being parsed depends on.
    guards: Vec<ExprId>,
    /// The size of the initialised variables that are not automatic.
    data_bytes: u64,
}

/// Fills `tree`, which is only fit for lowering if no error is in the log afterwards.
pub fn parse(tokens: &mut [Token], pragmas: &[Pragma], stage: Stage, tree: &mut Tree, log: &mut Log) {
    let has_generic = tree.options.version >= Version::V2_0;
    tokens.iter_mut().for_each(|token| token.symbol = token.symbol.canonical(has_generic));
    let (old_log, mut early_enums) = (log.clone(), FxHashMap::default());
    if parse_once(tokens, pragmas, stage, &mut early_enums, tree, log).is_none() {
        return;
    }
    // Any type may have been built on the wrong guess, so all starts again with the right one.
    *log = old_log;
    *tree =
        Tree { options: tree.options.clone(), origins: std::mem::take(&mut tree.origins), ..Tree::default() };
    if let Some(span) = parse_once(tokens, pragmas, stage, &mut early_enums, tree, log) {
        log.error(&tree.origins, span, "the type of this enumeration is needed before its definition");
    }
}

/// Gives the definition of an enumeration whose type was guessed wrongly, if there is one.
fn parse_once(
    tokens: &[Token],
    pragmas: &[Pragma],
    stage: Stage,
    early_enums: &mut FxHashMap<Symbol, Scalar>,
    tree: &mut Tree,
    log: &mut Log,
) -> Option<Span> {
    tree.exprs.reserve(tokens.len());
    let mut parser = Parser {
        tree,
        log,
        tokens,
        stage,
        at: 0,
        nesting: 0,
        names: scope::Scoped::default(),
        tags: scope::Scoped::default(),
        early_enums,
        wrong_guess: None,
        linked_variables: FxHashMap::default(),
        functions: FxHashMap::default(),
        strings: FxHashMap::default(),
        pragmas: pragmas::Pragmas::new(pragmas),
        body: statements::Body::default(),
        guards: Vec::new(),
        data_bytes: 0,
    };
    let _ = parser.scoped(Parser::translation_unit);
    parser.wrong_guess
}

impl Parser<'_> {
    fn translation_unit(&mut self) -> Result<()> {
        while !self.peek().is_end() {
            if self.is(sym::RBRACE) {
                self.error_here("extraneous closing brace ('}')");
                self.at += 1;
            } else {
                self.recovering(|parser| {
                    parser.apply_pragmas()?;
                    parser.declaration(&mut Vec::new())
                })?;
            }
        }
        Ok(())
    }

    fn peek(&self) -> Token {
        self.tokens[self.at]
    }

    /// The token after the next.
    fn second(&self) -> Token {
        self.tokens[self.at + usize::from(!self.peek().is_end())]
    }

    fn span(&self) -> Span {
        self.peek().span
    }

    fn next(&mut self) -> Token {
        let token = self.peek();
        self.at += usize::from(!token.is_end());
        token
    }

    fn is(&self, symbol: Symbol) -> bool {
        self.tokens[self.at].symbol == symbol
    }

    fn eat(&mut self, symbol: Symbol) -> bool {
        // Rust 1.95 miscompiles `self.at += usize::from(found); found` once this is inlined before a branch.
        if !self.is(symbol) {
            return false;
        }
        self.at += 1;
        true
    }

    fn expect(&mut self, symbol: Symbol) -> Result<()> {
        if self.eat(symbol) {
            Ok(())
        } else {
            Err(self.error_here(format!("expected '{}'", self.spelling(symbol))))
        }
    }

    /// A `;` that is missing at the end of a line is reported there, and taken as read.
    fn semicolon(&mut self, after: &str) -> Result<()> {
        if self.eat(sym::SEMICOLON) {
            return Ok(());
        }
        let last = self.tokens[self.at - 1];
        let end = self.tree.origins.sources.after(last.span, self.spelling(last.symbol));
        let reported = self.error(end, format_args!("expected ';' after {after}"));
        if self.peek().starts_line || self.is(sym::RBRACE) { Ok(()) } else { Err(reported) }
    }

    fn identifier(&mut self) -> Result<Token> {
        if self.peek().is_identifier() {
            Ok(self.next())
        } else {
            Err(self.error_here("expected identifier"))
        }
    }

    fn parenthesised<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect(sym::LPAREN)?;
        let inner = self.nested(parse)?;
        self.expect(sym::RPAREN)?;
        Ok(inner)
    }

    /// Moves past the parenthesis that matches the next token, or stops before what no parentheses hold.
    fn skip_parentheses(&mut self) {
        let (mut depth, mut braces) = (0, 0);
        loop {
            match self.peek().symbol {
                sym::EMPTY => return,
                sym::RBRACE | sym::SEMICOLON if braces == 0 => return,
                sym::LBRACE => braces += 1,
                sym::RBRACE => braces -= 1,
                sym::LPAREN => depth += 1,
                sym::RPAREN => depth -= 1,
                _ => {}
            }
            self.at += 1;
            if depth <= 0 {
                return;
            }
        }
    }

    /// Parses something that can hold itself.
    #[inline]
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting == limits::NESTING {
            return Err(self.too_deep(self.span()));
        }
        self.nesting += 1;
        let outcome = parse(self);
        self.nesting -= 1;
        outcome
    }

    fn too_deep(&mut self, span: Span) -> Reported {
        self.log.fatal(
            &self.tree.origins,
            span,
            format_args!("nesting is deeper than the limit of {}", limits::NESTING),
        )
    }

    /// Parses a statement or declaration, and moves past it if it has an error. Fails if no more may be reported.
    fn recovering(&mut self, parse: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let start = self.at;
        let failed = parse(self).is_err();
        if self.log.is_stopped() {
            return Err(Reported);
        }
        if failed {
            self.skip_statement(start);
        }
        Ok(())
    }

    fn skip_statement(&mut self, start: usize) {
        let failed_at = std::mem::replace(&mut self.at, start);
        let (mut braces, mut parentheses, mut in_expression) = (0, 0, false);
        let mut in_for = false;
        loop {
            let symbol = self.peek().symbol;
            match symbol {
                sym::EMPTY => return,
                sym::RBRACE if braces == 0 => return,
                sym::LBRACE => braces += 1,
                sym::RBRACE => braces -= 1,
                _ if braces > 0 => {}
                sym::LPAREN => parentheses += 1,
                sym::RPAREN => parentheses -= 1,
                sym::FOR => in_for = true,
                sym::ASSIGN | sym::RETURN => in_expression |= parentheses == 0,
                _ => {}
            }
            self.at += 1;
            let ends = match symbol {
                sym::SEMICOLON => !in_for || parentheses <= 0,
                sym::RBRACE => !in_expression && !self.is(sym::RPAREN),
                _ => false,
            };
            if ends && braces == 0 && self.at >= failed_at && !self.is(sym::ELSE) {
                return;
            }
        }
    }

    #[cold]
    fn error(&mut self, span: Span, message: impl Display) -> Reported {
        self.log.error(&self.tree.origins, span, message)
    }

    fn error_here(&mut self, message: impl Display) -> Reported {
        self.error(self.span(), message)
    }

    /// An error about a name, with a note at the earlier declaration that it clashes with.
    fn clash(&mut self, what: &str, name: Token, earlier: Span) -> Reported {
        let reported = self.error(name.span, format!("{what} '{}'", self.spelling(name.symbol)));
        self.note(earlier, "previous declaration is here");
        reported
    }

    #[cold]
    fn warning(&mut self, flag: &str, span: Span, message: impl Display) {
        self.log.warning(&self.tree.origins, flag, span, message);
    }

    fn note(&mut self, span: Span, message: impl Display) {
        self.log.note(&self.tree.origins, span, message);
    }

    fn spelling(&self, symbol: Symbol) -> &str {
        &self.tree.origins.symbols[symbol]
    }

    /// A type's name in quotes.
    fn quoted(&self, ty: Type) -> String {
        format!("'{}'", self.tree.type_name(ty))
    }

    /// An error whose message ends with a type.
    fn type_error(&mut self, span: Span, message: &str, ty: Type) -> Reported {
        self.error(span, format!("{message} {}", self.quoted(ty)))
    }

    /// The address space of a pointer's target when none is named.
    fn default_space(&self) -> Space {
        if self.tree.options.version >= Version::V2_0 { Space::Generic } else { Space::Private }
    }

    fn pointer_to(&mut self, ty: Type) -> Type {
        let space = ty.space.unwrap_or(self.default_space());
        self.tree.types.pointer(ty.in_space(space))
    }

    fn node(&mut self, kind: ExprKind, ty: Type, span: Span) -> ExprId {
        self.tree.exprs.push(Expr { kind, ty, span })
    }

    fn expr(&self, id: ExprId) -> Expr {
        self.tree.exprs[id]
    }

    fn ty(&self, id: ExprId) -> Type {
        self.tree.exprs[id].ty
    }

    fn list(&mut self, items: &[ExprId]) -> List {
        let start = self.tree.lists.len() as u32;
        self.tree.lists.extend(items);
        List { start, end: self.tree.lists.len() as u32 }
    }
}
