//! Flattens statements into steps and jumps, so that a work-item can be stopped at a barrier.

use std::collections::HashMap;

use super::Undefined;
use crate::tree::*;

pub enum Step<'a> {
    /// A statement without control flow of its own, or a call or return.
    Plain(&'a Stmt),
    Assign(&'a Expr, &'a Expr),
    Jump(Target),
    JumpUnless(&'a Expr, Target),
    Switch(&'a Expr, Vec<(Option<u64>, Target)>, Target),
    /// A point around a barrier. A work-group is in step if its items pass the same marks.
    Mark,
}

/// An index into [`Steps::targets`].
pub type Target = usize;

pub struct Steps<'a> {
    /// Each step, and the statement to blame for it.
    pub list: Vec<(Step<'a>, Position)>,
    pub targets: Vec<usize>,
    /// The first step of each function.
    pub entries: Vec<usize>,
}

#[derive(Clone, Copy, Default)]
struct Exits {
    broken: Option<Target>,
    continued: Option<Target>,
}

struct Flattener<'a> {
    program: &'a Program,
    steps: Steps<'a>,
    labels: HashMap<usize, Target>,
    next: Position,
}

static END: Stmt = Stmt { kind: Kind::Return, exprs: Vec::new(), blocks: Vec::new() };

pub fn flatten(program: &Program) -> Result<Steps<'_>, Undefined> {
    let steps = Steps { list: Vec::new(), targets: Vec::new(), entries: vec![0; program.functions.len()] };
    let mut flattener = Flattener { program, steps, labels: HashMap::new(), next: Position(KERNEL, 0) };
    for function in program.reached(KERNEL) {
        flattener.function(function)?;
    }
    Ok(flattener.steps)
}

impl<'a> Flattener<'a> {
    fn function(&mut self, id: FunctionId) -> Result<(), Undefined> {
        let body = &self.program.functions[id].body;
        self.next = Position(id, 0);
        self.steps.entries[id] = self.steps.list.len();
        if id != KERNEL && body.last().is_none_or(|last| last.kind != Kind::Return) {
            return Err(Undefined { why: "a function lacks a result", at: self.next });
        }
        for stmt in statements(body) {
            if let Kind::Label(label) = stmt.kind {
                let target = self.target();
                self.labels.insert(label, target);
            }
        }
        self.block(body, Exits::default(), self.has_barrier(body), None)?;
        self.push(Step::Plain(&END), self.next);
        Ok(())
    }

    fn has_barrier(&self, block: &[Stmt]) -> bool {
        statements(block).iter().any(|stmt| match stmt.kind {
            Kind::Call(callee) => self.has_barrier(&self.program.functions[callee].body),
            _ => stmt.kind == Kind::Barrier,
        })
    }

    fn push(&mut self, step: Step<'a>, at: Position) {
        self.steps.list.push((step, at));
    }

    fn target(&mut self) -> Target {
        self.steps.targets.push(0);
        self.steps.targets.len() - 1
    }

    fn place(&mut self, target: Target) {
        self.steps.targets[target] = self.steps.list.len();
    }

    fn block(
        &mut self,
        block: &'a [Stmt],
        exits: Exits,
        marked: bool,
        parent: Option<Position>,
    ) -> Result<(), Undefined> {
        for stmt in block {
            if marked {
                self.push(Step::Mark, self.next);
            }
            self.stmt(stmt, exits)?;
        }
        if marked {
            self.push(Step::Mark, parent.unwrap_or(self.next));
        }
        Ok(())
    }

    fn stmt(&mut self, stmt: &'a Stmt, exits: Exits) -> Result<(), Undefined> {
        let (at, Stmt { kind, exprs, blocks }) = (self.next, stmt);
        self.next.1 += 1;
        let marked = blocks.iter().any(|block| self.has_barrier(block));
        let jump =
            |target: Option<Target>| target.map(Step::Jump).ok_or(Undefined { why: "a jump to nowhere", at });
        let end = self.target();
        match kind {
            Kind::Assign => self.push(Step::Assign(&exprs[0], &exprs[1]), at),
            Kind::Atomic(_) | Kind::Call(_) | Kind::Return | Kind::Barrier => {
                self.push(Step::Plain(stmt), at)
            }
            Kind::Break => self.push(jump(exits.broken)?, at),
            Kind::Continue => self.push(jump(exits.continued)?, at),
            Kind::Goto(label) => self.push(jump(self.labels.get(label).copied())?, at),
            Kind::Label(label) => self.place(self.labels[label]),
            Kind::If => {
                let otherwise = self.target();
                self.push(Step::JumpUnless(&exprs[0], otherwise), at);
                self.block(&blocks[0], exits, marked, Some(at))?;
                self.push(Step::Jump(end), at);
                self.place(otherwise);
                self.block(&blocks[1], exits, marked, Some(at))?;
            }
            Kind::Loop(form) => {
                let [test, body, next] = [(); 3].map(|()| self.target());
                self.push(Step::Assign(&exprs[0], &exprs[1]), at);
                if *form == Form::DoWhile {
                    self.push(Step::Jump(body), at);
                }
                self.place(test);
                self.push(Step::JumpUnless(&exprs[2], end), at);
                self.place(body);
                self.block(&blocks[0], Exits { broken: Some(end), continued: Some(next) }, marked, Some(at))?;
                self.place(next);
                self.push(Step::Assign(&exprs[0], &exprs[3]), at);
                self.push(Step::Jump(test), at);
            }
            Kind::Switch(cases) => {
                let arms: Vec<_> = cases.iter().map(|&case| (case, self.target())).collect();
                self.push(Step::Switch(&exprs[0], arms.clone(), end), at);
                for ((_, target), block) in arms.into_iter().zip(blocks) {
                    self.place(target);
                    self.block(block, Exits { broken: Some(end), ..exits }, marked, Some(at))?;
                }
            }
        }
        self.place(end);
        Ok(())
    }
}
