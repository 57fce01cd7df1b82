//! Statements. `break`, `continue` and `case` all become labels and `Goto`s.

use std::mem::replace;
use std::ops::Range;

use ferrocl_builtins::Scalar;
use ferrocl_ir::{EntityRef, Hint, Space};

use super::Parser;
use super::attributes::Attributes;
use super::conversions::{Purpose, wrap};
use super::labels::NamedLabels;
use super::scope::Meaning;
use crate::diagnostics::{Reported, Result};
use crate::sources::Span;
use crate::symbol::sym;
use crate::token::{Token, TokenKind};
use crate::tree::{
    Case, Clause, ExprId, ExprKind, FunctionId, LabelId, Loop, Stmt, StmtId, StmtKind, Storage, Switch,
    VariableId,
};
use crate::types::Type;

/// What is known of the function being defined.
#[derive(Default)]
pub struct Body {
    pub function: Option<FunctionId>,
    /// The automatic variables of the open blocks.
    pub variables: Vec<VariableId>,
    pub labels: u32,
    pub(super) named: NamedLabels,
    break_to: Option<LabelId>,
    continue_to: Option<LabelId>,
    switch: Option<OpenSwitch>,
    /// The labels so far that are still in reach: a statement that adds to this can be entered in the middle.
    entries: usize,
}

struct OpenSwitch {
    scalar: Scalar,
    cases: Vec<Case>,
    default: Option<LabelId>,
    entries: usize,
}

/// The state at the start of a statement.
#[derive(Clone, Copy)]
pub struct Mark {
    jumps: usize,
    entries: usize,
    gotos: usize,
}

impl Body {
    pub fn of(function: FunctionId) -> Body {
        Body { function: Some(function), ..Body::default() }
    }

    pub(super) fn new_label(&mut self) -> LabelId {
        self.labels += 1;
        LabelId::new(self.labels as usize - 1)
    }
}

impl Parser<'_> {
    pub(super) fn statement_mark(&self) -> Mark {
        Mark { jumps: self.tree.jumps.len(), entries: self.body.entries, gotos: self.body.named.goto_count() }
    }

    fn jumps_since(&self, mark: Mark) -> Range<usize> {
        mark.jumps..self.tree.jumps.len()
    }

    pub(super) fn finish_statement(&mut self, kind: StmtKind, span: Span, mark: Mark) -> StmtId {
        let (jumps, has_entry) = (self.jumps_since(mark), self.body.entries > mark.entries);
        self.tree.stmts.push(Stmt {
            kind,
            span,
            jumps,
            has_entry,
            has_goto: self.body.named.goto_count() > mark.gotos,
        })
    }

    /// Makes a block of the statements that `parse` appends, and of the variables that it declares.
    fn block(&mut self, parse: impl FnOnce(&mut Self, &mut Vec<StmtId>) -> Result<()>) -> Result<StmtId> {
        let (span, mark, outer) = (self.span(), self.statement_mark(), self.body.variables.len());
        let mut statements = Vec::new();
        let outcome = self.nested(|parser| parse(parser, &mut statements));
        let variables = self.body.variables.split_off(outer);
        outcome.map(|()| self.finish_statement(StmtKind::Block(variables, statements), span, mark))
    }

    /// Reads `{ ... }` in the current scope. Also gives its last statement, if that is an expression.
    pub(super) fn braces(&mut self) -> Result<(StmtId, Option<ExprId>)> {
        let (open, contract, mut last) = (self.span(), self.pragmas.contract, None);
        let hidden = self.body.named.local_count();
        let block = self.block(|parser, statements| {
            parser.expect(sym::LBRACE)?;
            while parser.spelling(parser.peek().symbol) == "__label__" {
                parser.recovering(Self::local_labels)?;
            }
            while !parser.is(sym::RBRACE) && !parser.peek().is_end() {
                let before = statements.len();
                parser.recovering(|parser| parser.block_item(statements))?;
                if let Some(&newest) = statements[before..].last() {
                    last = if let StmtKind::Expr(expr) = parser.tree.stmts[newest].kind {
                        Some(expr)
                    } else {
                        None
                    };
                }
            }
            parser.apply_pragmas()?;
            parser.expect(sym::RBRACE).inspect_err(|_| parser.note(open, "to match this '{'"))
        });
        self.pragmas.contract = contract;
        self.body.named.close_locals(hidden);
        Ok((block?, last))
    }

    /// Reads the braces of GNU's `({ ... })`. Control may jump out of it, but not in.
    pub(super) fn statement_expression(&mut self) -> Result<ExprId> {
        let span = self.span();
        if self.body.function.is_none() {
            return Err(self.error_here("statement expression not allowed at file scope"));
        }
        let (switch, entries) = (self.body.switch.take(), self.body.entries);
        let outcome = self.fenced(|parser| parser.scoped(Self::braces));
        (self.body.switch, self.body.entries) = (switch, entries);
        let (block, last) = outcome?;
        let value = last.and_then(|last| self.detach(block, last));
        Ok(self.node(ExprKind::Statements(block, value), last.map_or(Type::VOID, |last| self.ty(last)), span))
    }

    /// Takes the last expression out of a block. One that may jump to a label there stays, and its value is kept.
    fn detach(&mut self, block: StmtId, last: ExprId) -> Option<ExprId> {
        let StmtKind::Block(_, statements) = &self.tree.stmts[block].kind else { return None };
        let (statement, ty, span) = (*statements.last()?, self.ty(last), self.expr(last).span);
        if !self.tree.stmts[block].has_entry || !self.tree.stmts[statement].has_goto {
            if let StmtKind::Block(_, statements) = &mut self.tree.stmts[block].kind {
                statements.pop();
            }
            return Some(last);
        }
        if ty.is_void() {
            return None;
        }
        let kept = self.new_variable(Token::end(span), ty.in_space(Space::Private), Storage::Automatic(None));
        let (target, source) = (self.variable(kept, span), self.variable(kept, span));
        let assignment = self.node(ExprKind::Assign(target, last), ty, span);
        self.tree.stmts[statement].kind = StmtKind::Expr(assignment);
        Some(self.value(source))
    }

    /// Reads labels and then a declaration or a statement.
    fn block_item(&mut self, statements: &mut Vec<StmtId>) -> Result<()> {
        if self.labels(statements)? && self.is(sym::RBRACE) {
            return Ok(());
        }
        let mut attributes = Attributes::default();
        attributes.unroll = self.apply_pragmas()?;
        while self.eat(sym::EXTENSION) {}
        let start = self.at;
        while self.eat(sym::ATTRIBUTE) {
            self.skip_parentheses();
        }
        let is_declaration = self.starts_declaration();
        self.at = start;
        if is_declaration {
            return self.declaration(statements);
        }
        self.attributes(&mut attributes)?;
        if !self.eat(sym::SEMICOLON) {
            let statement = self.statement(attributes.unroll)?;
            // What ends a statement expression is its value.
            if !self.is(sym::RBRACE) || !self.second().is(sym::RPAREN) {
                self.check_unused(statement);
            }
            statements.push(statement);
        }
        Ok(())
    }

    fn starts_declaration(&mut self) -> bool {
        self.starts_type(self.peek()) || self.is(sym::STATIC_ASSERT) || self.is_unknown_type(false)
    }

    /// The statement that another controls.
    fn substatement(&mut self) -> Result<StmtId> {
        if self.is(sym::LBRACE) {
            return self.statement(Hint::None);
        }
        self.scoped(|parser| parser.block(Self::block_item))
    }

    /// Gives whether there were any. Cases that stand together share one label.
    fn labels(&mut self, statements: &mut Vec<StmtId>) -> Result<bool> {
        let (mut shared, count) = (None, statements.len());
        loop {
            let (token, mark) = (self.peek(), self.statement_mark());
            let id = if token.is(sym::CASE) || token.is(sym::DEFAULT) {
                let id = shared.unwrap_or_else(|| self.body.new_label());
                self.case(id, shared.is_none())?;
                if shared.replace(id).is_some() {
                    continue;
                }
                id
            } else if token.is_identifier() && self.second().is(sym::COLON) {
                self.at += 2;
                self.define_label(token)?
            } else {
                return Ok(statements.len() > count);
            };
            self.body.entries += 1;
            statements.push(self.finish_statement(StmtKind::Label(id), token.span, mark));
        }
    }

    fn case(&mut self, label: LabelId, is_new: bool) -> Result<()> {
        let (keyword, span) = (self.next(), self.span());
        let low = keyword.is(sym::CASE).then(|| self.integer_constant()).transpose()?;
        let high =
            if low.is_some() && self.eat(sym::ELLIPSIS) { Some(self.integer_constant()?) } else { low };
        self.expect(sym::COLON)?;
        let Some(switch) = &mut self.body.switch else {
            return Err(self.error(
                keyword.span,
                format!("'{}' statement not in switch statement", self.spelling(keyword.symbol)),
            ));
        };
        switch.entries += usize::from(is_new);
        if let Some((low, high)) = low.zip(high) {
            switch.cases.push(Case {
                low: wrap(low, switch.scalar),
                high: wrap(high, switch.scalar),
                label,
                span,
            });
        } else if switch.default.replace(label).is_some() {
            self.error(keyword.span, "multiple default labels in one switch");
        }
        Ok(())
    }

    fn statement(&mut self, hint: Hint) -> Result<StmtId> {
        let (token, mark) = (self.peek(), self.statement_mark());
        let kind = match token.symbol {
            sym::LBRACE => return Ok(self.scoped(Self::braces)?.0),
            sym::FOR => {
                return self
                    .scoped(|parser| parser.block(|parser, statements| parser.for_loop(hint, statements)));
            }
            sym::IF => {
                self.at += 1;
                let test = self.heading(Self::test)?;
                let then = self.guarded(test.expr, Self::substatement)?;
                let otherwise =
                    self.eat(sym::ELSE).then(|| self.guarded(test.expr, Self::substatement)).transpose()?;
                StmtKind::If(test, then, otherwise)
            }
            sym::WHILE => {
                self.at += 1;
                let test = Some(self.heading(Self::test)?);
                StmtKind::Loop(Box::new(Loop { test, ..self.loop_body(hint)? }))
            }
            sym::DO => {
                self.at += 1;
                let rest = self.loop_body(hint)?;
                self.expect(sym::WHILE)?;
                let test = Some(self.heading(Self::test)?);
                self.semicolon("do/while statement")?;
                StmtKind::Loop(Box::new(Loop { test, tests_first: false, ..rest }))
            }
            sym::SWITCH => self.switch()?,
            sym::GOTO | sym::BREAK | sym::CONTINUE => self.jump()?,
            sym::RETURN => self.return_statement()?,
            sym::ASM => self.assembly()?,
            sym::PLAIN_ASM if self.asm_is_keyword() => self.assembly()?,
            _ => {
                let expr = self.expression().map(|expr| self.value(expr))?;
                self.semicolon("expression")?;
                StmtKind::Expr(expr)
            }
        };
        Ok(self.finish_statement(kind, token.span, mark))
    }

    fn clause(&mut self, parse: impl FnOnce(&mut Self) -> Result<ExprId>) -> Result<Clause> {
        let mark = self.statement_mark();
        Ok(Clause { expr: parse(self)?, jumps: self.jumps_since(mark) })
    }

    /// Reads a clause in parentheses. After an error there, the statement that it controls is still checked.
    fn heading(&mut self, parse: impl FnOnce(&mut Self) -> Result<ExprId>) -> Result<Clause> {
        let start = self.at;
        self.clause(|parser| {
            parser.parenthesised(parse).or_else(|_| {
                parser.at = start;
                parser.skip_parentheses();
                let is_closed = parser.tokens[parser.at - 1].is(sym::RPAREN) && !parser.log.is_stopped();
                is_closed.then(|| parser.constant(0, Type::INT, parser.span())).ok_or(Reported)
            })
        })
    }

    fn test(&mut self) -> Result<ExprId> {
        let is_bare = !self.is(sym::LPAREN);
        let expr = self.expression()?;
        if is_bare && matches!(self.expr(expr).kind, ExprKind::Assign(..)) {
            self.warning(
                "parentheses",
                self.expr(expr).span,
                "using the result of an assignment as a condition without parentheses",
            );
        }
        self.truth(expr)
    }

    fn loop_body(&mut self, hint: Hint) -> Result<Loop> {
        let (next, exit) = (self.body.new_label(), self.body.new_label());
        let outer = (self.body.continue_to.replace(next), self.body.break_to.replace(exit));
        let body = self.substatement();
        (self.body.continue_to, self.body.break_to) = outer;
        Ok(Loop { test: None, tests_first: true, body: body?, step: None, next, exit, hint })
    }

    fn for_loop(&mut self, hint: Hint, statements: &mut Vec<StmtId>) -> Result<()> {
        let keyword = self.next();
        self.expect(sym::LPAREN)?;
        if self.starts_declaration() || self.is(sym::SEMICOLON) {
            self.declaration(statements)?;
        } else {
            let (mark, expr) = (self.statement_mark(), self.expression().map(|expr| self.value(expr))?);
            statements.push(self.finish_statement(StmtKind::Expr(expr), keyword.span, mark));
            self.expect(sym::SEMICOLON)?;
        }
        let mark = self.statement_mark();
        let test = (!self.is(sym::SEMICOLON)).then(|| self.clause(Self::test)).transpose()?;
        self.expect(sym::SEMICOLON)?;
        let step = |parser: &mut Self| parser.expression().map(|expr| parser.value(expr));
        let step = (!self.is(sym::RPAREN)).then(|| self.clause(step)).transpose()?;
        self.expect(sym::RPAREN)?;
        let kind = StmtKind::Loop(Box::new(Loop { test, step, ..self.loop_body(hint)? }));
        statements.push(self.finish_statement(kind, keyword.span, mark));
        Ok(())
    }

    fn switch(&mut self) -> Result<StmtKind> {
        self.at += 1;
        let value = self.heading(|parser| {
            let (span, value) = (parser.span(), parser.expression()?);
            if !parser.ty(value).is_integer() {
                return Err(parser.type_error(
                    span,
                    "switch requires an expression of integer type, not",
                    parser.ty(value),
                ));
            }
            Ok(parser.promote(value))
        })?;
        let (scalar, exit) = (self.ty(value.expr).scalar(), self.body.new_label());
        let open = OpenSwitch { scalar, cases: Vec::new(), default: None, entries: 0 };
        let outer = (self.body.switch.replace(open), self.body.break_to.replace(exit));
        let body = self.guarded(value.expr, Self::substatement);
        self.body.break_to = outer.1;
        let OpenSwitch { mut cases, default, entries, .. } =
            replace(&mut self.body.switch, outer.0).ok_or(Reported)?;
        let body = body?;
        self.body.entries -= entries.min(self.body.entries);
        cases.retain(|case| case.low <= case.high);
        cases.sort_by_key(|case| case.low);
        for pair in cases.windows(2).filter(|pair| pair[1].low <= pair[0].high) {
            self.error(pair[1].span, format_args!("duplicate case value '{}'", pair[1].low));
            self.note(pair[0].span, "previous case defined here");
        }
        cases.dedup_by(|next, run| {
            let joins = next.label == run.label && next.low == run.high + 1;
            run.high = if joins { next.high } else { run.high };
            joins
        });
        Ok(StmtKind::Switch(Box::new(Switch { value, body, cases, default: default.unwrap_or(exit), exit })))
    }

    /// `asm` is a keyword for NVIDIA's compiler, and an ordinary name for clang.
    fn asm_is_keyword(&mut self) -> bool {
        matches!(self.tokens[self.at + 1].symbol, sym::LPAREN | sym::VOLATILE | sym::INLINE)
            && matches!(self.meaning(sym::PLAIN_ASM), Meaning::Undeclared)
    }

    /// Empty assembly only hides values from other compilers' optimisers, so it does nothing.
    fn assembly(&mut self) -> Result<StmtKind> {
        let keyword = self.next();
        while self.eat(sym::VOLATILE) || self.eat(sym::INLINE) {}
        let start = self.at;
        self.skip_parentheses();
        let strings = self.tokens[start..self.at].iter().filter(|token| token.kind == TokenKind::String);
        let strings: Vec<&str> = strings.map(|token| self.spelling(token.symbol)).collect();
        let has_output = strings.iter().any(|text| text.starts_with("\"="));
        if strings.first() != Some(&"\"\"")
            || self.tokens[start + 1..self.at].get(1).is_none_or(|next| next.kind == TokenKind::String)
            || has_output
        {
            return Err(self.error(keyword.span, "inline assembly is not supported"));
        }
        self.semicolon("the assembly")?;
        Ok(StmtKind::Block(Vec::new(), Vec::new()))
    }

    fn jump(&mut self) -> Result<StmtKind> {
        let keyword = self.next();
        let target = match keyword.symbol {
            sym::BREAK => self.body.break_to.ok_or("'break' statement not in loop or switch statement"),
            sym::CONTINUE => self.body.continue_to.ok_or("'continue' statement not in loop statement"),
            _ => Ok(self.goto_target()?),
        };
        let target = target.map_err(|fault| self.error(keyword.span, fault))?;
        self.semicolon("the jump")?;
        self.tree.jumps.push(target);
        Ok(StmtKind::Goto(target))
    }

    fn return_statement(&mut self) -> Result<StmtKind> {
        let keyword = self.next();
        let function = &self.tree.functions[self.body.function.ok_or(Reported)?];
        let (name, result) = (function.name, function.result);
        let value = (!self.is(sym::SEMICOLON)).then(|| self.expression()).transpose()?;
        if value.is_none_or(|value| self.ty(value).is_void()) != result.is_void() {
            let (kind, verb) = if result.is_void() { ("void", "should not") } else { ("non-void", "should") };
            return Err(self.error(
                keyword.span,
                format!("{kind} function '{}' {verb} return a value", self.spelling(name)),
            ));
        }
        let value = value.map(|value| self.coerce(value, result, Purpose::Return)).transpose()?;
        self.semicolon("return statement")?;
        Ok(StmtKind::Return(value))
    }
}
