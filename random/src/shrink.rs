//! Makes a failing program smaller, one edit at a time, for as long as it has an answer and still fails.

use anyhow::Result;

use crate::evaluate;
use crate::tree::*;
use crate::trial::Trial;

/// `fails` runs a candidate, and is called at most `attempts` times.
pub fn shrink(
    program: Program,
    attempts: usize,
    fails: impl FnMut(&Trial) -> Result<bool>,
) -> Result<Program> {
    let mut shrinker = Shrinker { program, attempts, fails, improved: true };
    while std::mem::take(&mut shrinker.improved) {
        shrinker.launch()?;
        shrinker.each_stmt(Shrinker::stmt)?;
        shrinker.each_stmt(Shrinker::exprs)?;
    }
    Ok(shrinker.program)
}

struct Shrinker<F> {
    program: Program,
    attempts: usize,
    fails: F,
    improved: bool,
}

impl<F: FnMut(&Trial) -> Result<bool>> Shrinker<F> {
    /// Keeps an edit if the program still fails with it.
    fn attempt(&mut self, edit: impl FnOnce(&mut Program)) -> Result<bool> {
        if self.attempts == 0 {
            return Ok(false);
        }
        let mut candidate = self.program.clone();
        edit(&mut candidate);
        let Ok(answer) = evaluate::answer(&candidate) else { return Ok(false) };
        self.attempts -= 1;
        let fails = (self.fails)(&Trial::new(&candidate, &answer))?;
        if fails {
            (self.program, self.improved) = (candidate, true);
        }
        Ok(fails)
    }

    fn launch(&mut self) -> Result<()> {
        let edits: [fn(&mut Launch, usize); 5] = [
            |launch, _| launch.fenced = false,
            |launch, axis| launch.offset[axis] = 0,
            |launch, axis| launch.global[axis] = launch.local.map_or(1, |local| local[axis]),
            |launch, axis| {
                let local = launch.local.map_or(1, |local| local[axis]);
                launch.global[axis] = (launch.global[axis] / local).div_ceil(2).max(1) * local;
            },
            |launch, axis| {
                if let Some(local) = &mut launch.local {
                    let groups = launch.global[axis].div_ceil(local[axis]);
                    local[axis] = local[axis].div_ceil(2);
                    launch.global[axis] = groups * local[axis];
                }
            },
        ];
        for (edit, axis) in edits.iter().flat_map(|edit| [2, 1, 0].map(|axis| (edit, axis))) {
            let mut launch = self.program.launch.clone();
            edit(&mut launch, axis);
            if launch != self.program.launch {
                self.attempt(|program| program.launch = launch)?;
            }
        }
        Ok(())
    }

    /// Visits statements from the last, so that uses go before the assignments that they need.
    fn each_stmt(&mut self, visit: fn(&mut Self, Position, Stmt) -> Result<()>) -> Result<()> {
        for function in self.program.reached(KERNEL).into_iter().rev() {
            if self.program.reached(KERNEL).contains(&function) {
                let numbers = outside_in(&self.program.functions[function].body);
                for at in numbers.into_iter().map(|number| Position(function, number)) {
                    if let Some((block, index)) = self.program.find(at) {
                        let stmt = block[index].clone();
                        visit(self, at, stmt)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn replace(&mut self, at: Position, stmts: Vec<Stmt>) -> Result<bool> {
        self.attempt(|program| {
            let (block, index) = program.find(at).expect("the statement was just seen");
            block.splice(index..=index, stmts);
        })
    }

    /// Tries nothing in a statement's place, then each of its blocks.
    fn stmt(&mut self, at: Position, stmt: Stmt) -> Result<()> {
        for stmts in [Vec::new()].into_iter().chain(stmt.blocks.into_iter().filter(|block| !block.is_empty()))
        {
            if self.replace(at, stmts)? {
                break;
            }
        }
        Ok(())
    }

    fn exprs(&mut self, at: Position, mut stmt: Stmt) -> Result<()> {
        for position in 0..stmt.exprs.len() {
            let mut number = usize::from(stmt.is_place(position));
            while let Some(&node) = stmt.exprs[position].nodes().get(number) {
                number += 1;
                for simpler in simpler(node) {
                    let mut candidate = stmt.clone();
                    *nth_node(&mut candidate.exprs[position], number - 1) = simpler;
                    if self.replace(at, vec![candidate.clone()])? {
                        (stmt, number) = (candidate, number - 1);
                        break;
                    }
                }
            }
        }
        Ok(())
    }
}

/// The numbers of a block's statements: the last first, and each before those inside it.
fn outside_in(block: &[Stmt]) -> Vec<usize> {
    let all = statements(block);
    let mut numbers: Vec<_> = (0..all.len()).collect();
    let end = |number: usize| number + statements(std::slice::from_ref(all[number])).len();
    numbers.sort_by_key(|&number| (std::cmp::Reverse(end(number)), number));
    numbers
}

fn simpler(expr: &Expr) -> Vec<Expr> {
    let is_number = expr.ty.scalar.is_number();
    let constants = match expr.op {
        Op::Const(_) => None,
        _ => is_number.then(|| [0, 1].map(|number| Expr::constant(expr.ty, number))),
    };
    let alike = expr
        .nodes()
        .into_iter()
        .skip(1)
        .filter(|inner| inner.ty == expr.ty && !matches!(inner.op, Op::Const(_)));
    constants.into_iter().flatten().chain(alike.take(4).cloned()).collect()
}

fn nth_node(expr: &mut Expr, number: usize) -> &mut Expr {
    let Some(mut rest) = number.checked_sub(1) else { return expr };
    for arg in &mut expr.args {
        match rest.checked_sub(arg.nodes().len()) {
            Some(after) => rest = after,
            None => return nth_node(arg, rest),
        }
    }
    unreachable!("the expression has that many nodes")
}
