//! Statements that control enters only at the top. `flow` has the others.

use ferrocl_ir::Values;

use super::Lowerer;
use crate::tree::{Clause, ExprId, Loop, StmtId, StmtKind};

impl Lowerer<'_, '_> {
    pub(super) fn statement(&mut self, id: StmtId) {
        let statement = &self.tree.stmts[id];
        if !self.b.is_reachable() || self.refused.is_some() {
            return;
        }
        self.locate(statement.span);
        match &statement.kind {
            _ if statement.has_entry => self.unstructured(id),
            StmtKind::Switch(_) | StmtKind::Label(_) => self.unstructured(id),
            &StmtKind::Expr(expr) => self.discard(expr),
            &StmtKind::Initialise(variable) => self.initialise(variable),
            StmtKind::Block(variables, statements) => {
                for &variable in variables {
                    self.allocate(variable);
                }
                statements.iter().for_each(|&inner| self.statement(inner));
            }
            &StmtKind::If(ref test, then, otherwise) => {
                let test = self.scalar(test.expr);
                self.locate(statement.span);
                self.branch(test, |lowerer, holds| {
                    if holds { Some(then) } else { otherwise }
                        .into_iter()
                        .for_each(|arm| lowerer.statement(arm));
                    Values::new()
                });
            }
            StmtKind::Loop(repeated) => self.repeat(repeated),
            &StmtKind::Goto(label) => self.goto(label),
            &StmtKind::Return(value) => {
                let values = value.map_or_else(Values::new, |value| self.result_values(value));
                self.locate(statement.span);
                self.b.ret(&values);
            }
        }
    }

    fn result_values(&mut self, value: ExprId) -> Values {
        let Some(result) = self.result else { return self.value(value) };
        let source = self.holder(value);
        self.fill(result, self.tree.exprs[value].ty, Some(source));
        Values::new()
    }

    fn repeat(&mut self, Loop { test, tests_first, body, step, next, exit, hint }: &Loop) {
        let (label, _) = self.b.begin_loop(&[], *hint);
        self.aim(*exit, label);
        let leave_unless = |lowerer: &mut Self, test: Option<&Clause>| {
            if let Some(test) = test {
                let again = lowerer.scalar(test.expr);
                let done = lowerer.b.not(again);
                lowerer.when(done, |lowerer| lowerer.b.brk(label, &[]));
            }
        };
        leave_unless(self, test.as_ref().filter(|_| *tests_first));
        let iteration = self.b.begin_block();
        self.aim(*next, iteration);
        self.statement(*body);
        self.b.end();
        step.iter().for_each(|step| self.discard(step.expr));
        leave_unless(self, test.as_ref().filter(|_| !tests_first));
        self.b.end_loop(&[]);
    }
}
