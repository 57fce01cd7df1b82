//! The labels that have names, their scopes, and the `goto`s that may reach them.

use std::mem::take;

use rustc_hash::FxHashMap;

use super::Parser;
use crate::diagnostics::Result;
use crate::sources::Span;
use crate::symbol::{Symbol, sym};
use crate::token::Token;
use crate::tree::LabelId;

/// Those of the function being defined.
#[derive(Default)]
pub struct NamedLabels {
    ids: FxHashMap<Symbol, LabelId>,
    /// The names that `__label__` has declared in the open blocks, and what they meant before.
    hidden: Vec<(Symbol, Option<LabelId>)>,
    definitions: FxHashMap<LabelId, Definition>,
    /// The place of each `goto`'s name among the tokens, and its target.
    gotos: Vec<(usize, LabelId)>,
    /// Where each open statement expression starts.
    open_expressions: Vec<usize>,
    /// Where each closed one ends, by its start.
    expression_ends: FxHashMap<usize, usize>,
}

/// Where a label stands.
#[derive(Clone, Copy)]
struct Definition {
    span: Span,
    /// The start of the statement expression that it is in.
    within: Option<usize>,
}

impl NamedLabels {
    pub fn goto_count(&self) -> usize {
        self.gotos.len()
    }

    pub fn local_count(&self) -> usize {
        self.hidden.len()
    }

    /// Forgets the names of `__label__` after the first `count`.
    pub fn close_locals(&mut self, count: usize) {
        for (name, outer) in self.hidden.drain(count..).rev() {
            self.ids.remove(&name);
            self.ids.extend(outer.map(|id| (name, id)));
        }
    }
}

impl Parser<'_> {
    fn named_label(&mut self, name: Symbol) -> LabelId {
        let id = self.body.named.ids.get(&name).copied().unwrap_or_else(|| self.body.new_label());
        self.body.named.ids.insert(name, id);
        id
    }

    /// Reads GNU's `__label__ a, b;`, which gives a block labels of its own.
    pub(super) fn local_labels(&mut self) -> Result<()> {
        self.at += 1;
        loop {
            let (name, id) = (self.identifier()?.symbol, self.body.new_label());
            let outer = self.body.named.ids.insert(name, id);
            self.body.named.hidden.push((name, outer));
            if !self.eat(sym::COMMA) {
                return self.semicolon("the labels");
            }
        }
    }

    pub(super) fn define_label(&mut self, name: Token) -> Result<LabelId> {
        let within = self.body.named.open_expressions.last().copied();
        let id = self.named_label(name.symbol);
        match self.body.named.definitions.insert(id, Definition { span: name.span, within }) {
            None => Ok(id),
            Some(earlier) => Err(self.clash("redefinition of label", name, earlier.span)),
        }
    }

    /// Reads the name after `goto`.
    pub(super) fn goto_target(&mut self) -> Result<LabelId> {
        let name = self.identifier()?;
        let id = self.named_label(name.symbol);
        self.body.named.gotos.push((self.at - 1, id));
        Ok(id)
    }

    /// Reads the inside of a statement expression, whose labels no `goto` outside it may name.
    pub(super) fn fenced<T>(&mut self, parse: impl FnOnce(&mut Self) -> T) -> T {
        let start = self.at;
        self.body.named.open_expressions.push(start);
        let outcome = parse(self);
        self.body.named.open_expressions.pop();
        self.body.named.expression_ends.insert(start, self.at);
        outcome
    }

    pub(super) fn check_gotos(&mut self) {
        for (at, id) in take(&mut self.body.named.gotos) {
            let (name, definition) = (self.tokens[at], self.body.named.definitions.get(&id).copied());
            if definition.is_none() {
                self.error(name.span, format!("use of undeclared label '{}'", self.spelling(name.symbol)));
            } else if definition
                .and_then(|definition| definition.within)
                .is_some_and(|start| !(start..self.body.named.expression_ends[&start]).contains(&at))
            {
                self.error(name.span, "cannot jump into a statement expression");
            }
        }
    }
}
