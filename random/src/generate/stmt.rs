//! Statements and control flow.

use super::Generator;
use super::place::Tile;
use crate::tree::*;
use crate::types::Scalar::*;

const MAX_DEPTH: usize = 4;

/// Where a statement stands. Each way out says whether the group must take it together.
#[derive(Clone, Default)]
pub struct Flow {
    /// Whether the whole group gets here together, so that there may be a barrier.
    pub together: bool,
    depth: usize,
    breaks: Option<bool>,
    continues: Option<bool>,
    returns: bool,
    /// The labels further on.
    labels: Vec<(usize, bool)>,
}

impl Flow {
    pub fn function(together: bool) -> Self {
        Self { together, returns: together, ..Self::default() }
    }

    pub fn inner(&self, uniform: bool) -> Self {
        Self { together: self.together && uniform, depth: self.depth + 1, ..self.clone() }
    }
}

fn plain(kind: Kind) -> Stmt {
    Stmt::new(kind, [])
}

impl Generator {
    pub fn block(&mut self, flow: Flow) -> Vec<Stmt> {
        (0..self.random.usize(1..4)).flat_map(|_| self.stmts(&flow)).collect()
    }

    fn stmts(&mut self, flow: &Flow) -> Vec<Stmt> {
        self.budget = self.budget.saturating_sub(1);
        let may_nest = self.budget > 0 && flow.depth < MAX_DEPTH;
        let may_wait = flow.together && self.has_groups;
        let may_write = may_wait && !self.tiles.is_empty() && self.scope.writing.is_none();
        let uniform = self.percent(if may_wait { 60 } else { 35 });
        if flow.depth < MAX_DEPTH && self.percent(if self.is_short { 30 } else { 5 }) {
            return self.idiom(flow);
        }
        let stmt = match self.random.u8(..40) {
            0..=6 if may_nest => {
                let (condition, then) = (self.condition(1, uniform), self.block(flow.inner(uniform)));
                let otherwise = if self.percent(40) { self.block(flow.inner(uniform)) } else { Vec::new() };
                Stmt::when(condition, then, otherwise)
            }
            7..=11 if may_nest => self.repeat(flow, uniform),
            12 if may_nest => self.switch(flow, uniform),
            13..=15 if may_nest && self.has_gotos => return self.tangle(flow, uniform),
            16 | 17 if may_nest => self.call(flow),
            18..=22 if may_write => return self.exchange(flow),
            23 if may_write => return self.reduction(),
            24 if may_write => return self.histogram(),
            25 if may_wait => plain(Kind::Barrier),
            26..=29 => self.exit(flow).unwrap_or_else(|| self.assignment()),
            30 | 31 if flow.together => {
                let variable = self.pick(&self.scope.uniforms.clone());
                let Variable { ty, storage, .. } = self.program.variables[variable];
                match storage {
                    Storage::Single => Stmt::assign(self.whole(variable), self.expr(ty, 2, true)),
                    _ => self.assignment(),
                }
            }
            32 => self.reindex(),
            33 | 34 => self.atomic().unwrap_or_else(|| self.assignment()),
            35 if !self.scope.pointers.is_empty() => {
                let (pointer, targets) = self.pick(&self.scope.pointers.clone());
                let moves = self.program.variables[pointer].space != Space::Private && self.percent(60);
                let value = if moves {
                    Expr::new(Op::Address(pointer), Pointer, [self.step()])
                } else {
                    self.address(&targets)
                };
                Stmt::assign(self.whole(pointer), value)
            }
            // A copy keeps an old value alive beside the new one.
            36 => {
                let old = self.variable().expect("every function has a variable");
                let copy = self.single("v", old.ty);
                self.scope.values.push(copy);
                Stmt::assign(self.whole(copy), old)
            }
            _ => self.assignment(),
        };
        vec![stmt]
    }

    pub fn assignment(&mut self) -> Stmt {
        let place = self.writable();
        let place = self.any_part(place);
        self.update(place)
    }

    pub fn update(&mut self, place: Expr) -> Stmt {
        let (ty, depth) = (place.ty, self.random.usize(..if self.is_short { 2 } else { 4 }));
        let mut value = self.expr(ty, depth, false);
        // Mixing in the old value keeps earlier statements alive.
        if ty.scalar.is_number() && self.percent(60) {
            let op = if ty.scalar.is_signed() { Op::Xor } else { Op::Add };
            let old = if ty.is_promoted() { place.clone().to(Int) } else { place.clone() };
            value = old.with(op, value).to(ty.scalar);
        }
        Stmt::assign(place, value)
    }

    /// Changes an index, other than the two that say which elements an item owns.
    fn reindex(&mut self) -> Stmt {
        let variable = self.random.choice(&self.scope.ids[2..]).copied().expect("there is an axis");
        let place = self.whole(variable);
        let value = if self.percent(50) { place.clone().with(Op::Add, self.step()) } else { self.index(2) };
        let value = value.to(place.ty.scalar);
        Stmt::assign(place, value)
    }

    pub fn atomic_op(&mut self) -> Op {
        self.pick(&[Op::Add, Op::Add, Op::Sub, Op::Min, Op::Max, Op::And, Op::Or, Op::Xor])
    }

    fn atomic(&mut self) -> Option<Stmt> {
        if let Some((total, op)) = self.random.choice(self.totals.clone()) {
            let (uniform, ty) = (self.percent(40), self.program.variables[total].ty);
            let (index, uniform) = (self.below(7, uniform), self.percent(30));
            return Some(Stmt::new(
                Kind::Atomic(op),
                [self.element(total, index), self.expr(ty, 1, uniform)],
            ));
        }
        let (place, old) = (self.own_output(), self.variable()?);
        let (op, ty) = (self.atomic_op(), place.ty);
        let fits = [Int.into(), UInt.into()].contains(&ty) && old.ty == ty;
        fits.then(|| Stmt::new(Kind::Atomic(op), [place, self.expr(ty, 1, false), old]))
    }

    /// A jump under a condition.
    fn exit(&mut self, flow: &Flow) -> Option<Stmt> {
        let mut ways = Vec::new();
        ways.extend(flow.breaks.map(|together| (plain(Kind::Break), together)));
        ways.extend(flow.continues.map(|together| (plain(Kind::Continue), together)));
        ways.extend(flow.labels.iter().map(|&(label, together)| (plain(Kind::Goto(label)), together)));
        if self.percent(30) {
            ways.push(match self.program.functions[self.scope.function].result {
                Some(ty) => (Stmt::new(Kind::Return, [self.expr(ty, 1, false)]), flow.returns),
                None => (plain(Kind::Return), false),
            });
        }
        ways.retain(|&(_, together)| flow.together || !together);
        let (jump, together) = self.random.choice(ways)?;
        let uniform = together || self.percent(20);
        let condition = match jump.kind {
            Kind::Return if !uniform && self.percent(50) => {
                self.whole(self.limit).with(Op::LessEqual, self.whole(self.scope.ids[0]))
            }
            _ => self.condition(1, uniform),
        };
        let before = self.percent(40).then(|| self.assignment());
        Some(Stmt::when(condition, before.into_iter().chain([jump]).collect(), Vec::new()))
    }

    pub fn counted(&self, counter: VariableId, [first, end, step]: [Expr; 3], body: Vec<Stmt>) -> Stmt {
        let i = self.whole(counter);
        let exprs =
            vec![i.clone(), first.to(i.ty.scalar), i.clone().with(Op::Less, end), i.with(Op::Add, step)];
        Stmt { kind: Kind::Loop(Form::For), exprs, blocks: vec![body] }
    }

    pub fn each_element(&mut self, array: VariableId, body: impl FnOnce(&mut Self, Expr) -> Stmt) -> Stmt {
        let counter = self.single("i", Int);
        self.scope.counters.push((counter, true));
        let body = body(self, self.element(array, self.whole(counter)));
        self.scope.counters.pop();
        self.counted(counter, [0, self.length(array), 1].map(|n| Expr::constant(Int, n as i128)), vec![body])
    }

    fn repeat(&mut self, flow: &Flow, uniform: bool) -> Stmt {
        let ty = self.index_type();
        let counter = self.single("i", ty);
        let [zero, one] = [0, 1].map(|n| Expr::constant(Int, n));
        let bounds = match self.random.u8(..4) {
            0 if uniform => [zero, Expr::constant(Int, self.random.i128(2..6)), one],
            0 if self.has_groups => {
                let (size, rounds) = (self.group_size(), self.random.usize(1..4));
                let end = Expr::constant(Int, self.random.usize(size..=size * rounds) as i128);
                [self.whole(self.scope.ids[1]), end, Expr::constant(Int, size as i128)]
            }
            1 if !uniform => {
                let end = self.whole(self.limit).by(Op::Mul, 2);
                [self.whole(self.scope.ids[0]), end, Expr::constant(Int, self.items() as i128)]
            }
            1 => [zero, self.whole(self.small), one],
            2 => [self.below(3, uniform), self.below(8, uniform), self.below(2, uniform).by(Op::Add, 1)],
            _ => [zero, self.below(5, uniform), one],
        };
        // A loop with uniform bounds may still be left by some items alone.
        let together = uniform && self.percent(70);
        let inner = flow.inner(together);
        let inner = Flow { breaks: Some(inner.together), continues: Some(inner.together), ..inner };
        self.scope.counters.push((counter, uniform));
        let mut body = self.block(inner.clone());
        if inner.together && self.has_groups && self.percent(40) {
            body.push(plain(Kind::Barrier));
            body.extend(self.stmts(&inner));
        }
        self.scope.counters.pop();
        let form = self.pick(&[Form::For, Form::For, Form::For, Form::Unrolled, Form::DoWhile]);
        Stmt { kind: Kind::Loop(form), ..self.counted(counter, bounds, body) }
    }

    fn switch(&mut self, flow: &Flow, uniform: bool) -> Stmt {
        let mut cases: Vec<_> = (0..6).map(Some).chain([None]).collect();
        self.random.shuffle(&mut cases);
        cases.truncate(self.random.usize(2..5));
        let inner = flow.inner(uniform);
        let inner = Flow { breaks: Some(inner.together), ..inner };
        let mut arm = |_| {
            let last = self.percent(65).then(|| plain(Kind::Break));
            self.stmts(&inner).into_iter().chain(last).collect()
        };
        let blocks = cases.iter().map(&mut arm).collect();
        Stmt { kind: Kind::Switch(cases), exprs: vec![self.below(6, uniform)], blocks }
    }

    /// Labelled stretches with jumps among them, also backwards and into the middle of a construct.
    fn tangle(&mut self, flow: &Flow, uniform: bool) -> Vec<Stmt> {
        let labels = self.labels..self.labels + self.random.usize(1..4);
        self.labels = labels.end;
        let hops = self.single("hops", Int);
        let hops = self.whole(hops);
        let mut stmts = vec![Stmt::assign(hops.clone(), Expr::constant(Int, 0))];
        for label in labels.clone().map(Some).chain([None]) {
            let mut inner = flow.inner(uniform);
            inner.labels.extend(
                label.into_iter().flat_map(|first| first..labels.end).map(|ahead| (ahead, inner.together)),
            );
            stmts.extend(self.stmts(&inner));
            let condition = hops.clone().by(Op::Less, 3).with(Op::AndThen, self.condition(0, uniform));
            let count = Stmt::assign(hops.clone(), hops.clone().by(Op::Add, 1));
            let jump = plain(Kind::Goto(self.random.usize(labels.clone())));
            stmts.push(Stmt::when(condition, vec![count, jump], Vec::new()));
            let Some(label) = label else { break };
            let landing = vec![self.assignment(), plain(Kind::Label(label)), self.assignment()];
            match self.random.u8(..6) {
                0 => stmts.push(Stmt::when(self.condition(0, uniform), landing, vec![self.assignment()])),
                1 => {
                    let (counter, end) = (self.single("i", Int), self.below(4, uniform));
                    stmts.push(self.counted(
                        counter,
                        [Expr::constant(Int, 0), end, Expr::constant(Int, 1)],
                        landing,
                    ));
                }
                _ => stmts.push(plain(Kind::Label(label))),
            }
        }
        stmts
    }

    fn call(&mut self, flow: &Flow) -> Stmt {
        let place = self.variable().expect("every function has a variable");
        let together = flow.together && self.has_groups && self.percent(50);
        let fits = |&(callee, needs_group): &(FunctionId, bool)| {
            self.program.functions[callee].result == Some(place.ty) && (together || !needs_group)
        };
        let callee = match self.callees.iter().copied().rfind(fits) {
            Some((callee, _)) if self.percent(70) => callee,
            _ => self.callee(place.ty, together),
        };
        let ty = self.program.variables[self.program.functions[callee].parameters[1]].ty;
        Stmt::new(Kind::Call(callee), [place, self.expr(UInt.into(), 1, together), self.expr(ty, 1, false)])
    }

    /// So many calls to a callee, never run, that the others are not inlined.
    pub fn calls_in_bulk(&mut self) -> Option<Stmt> {
        let (callee, _) = *self.callees.iter().rfind(|(_, needs_group)| !needs_group)?;
        let function = &self.program.functions[callee];
        let (result, ty) = (function.result?, self.program.variables[function.parameters[1]].ty);
        let [place, argument] =
            [result, ty].map(|ty| self.single("v", ty)).map(|variable| self.whole(variable));
        let call = Stmt::new(Kind::Call(callee), [place, Expr::constant(UInt, 0), argument]);
        Some(Stmt::when(self.whole(self.small).by(Op::Equal, 0), vec![call; 120], Vec::new()))
    }

    /// Gives a tile its first values.
    pub fn fill(&mut self, tile: Tile) -> Vec<Stmt> {
        let counter = self.single("i", UInt);
        let size = (0..self.program.launch.dimensions).map(|axis| Expr::id(Id::LocalSize, axis));
        let size = size.reduce(|a, b| a.with(Op::Mul, b)).expect("there is an axis");
        let bounds = [self.whole(self.scope.ids[1]), Expr::constant(UInt, tile.length as i128), size];
        let (place, tiles) = (self.in_tile(tile, self.whole(counter)), std::mem::take(&mut self.tiles));
        self.scope.counters.push((counter, false));
        let value = self.expr(place.ty, 1, false);
        self.scope.counters.pop();
        self.tiles = tiles;
        vec![self.counted(counter, bounds, vec![Stmt::assign(place, value)]), plain(Kind::Barrier)]
    }

    /// Each item writes its own element of a tile between two barriers, and then reads another's.
    fn exchange(&mut self, flow: &Flow) -> Vec<Stmt> {
        let tile = self.pick(&self.tiles.clone());
        self.scope.writing = Some((tile.variable, self.shuffle()));
        let mut stmts = vec![plain(Kind::Barrier)];
        if self.percent(40) {
            stmts.extend(self.block(Flow { depth: flow.depth + 1, ..Flow::function(true) }));
        }
        let own = self.own_in_tile().expect("a tile is being written");
        stmts.extend([self.update(own), plain(Kind::Barrier)]);
        self.scope.writing = None;
        let index = self.below(self.group_size(), false);
        stmts.push(self.take_in(self.in_tile(tile, index)));
        stmts
    }

    /// Makes a value matter, by adding it to a new variable.
    pub fn take_in(&mut self, value: Expr) -> Stmt {
        let variable = self.single("v", UInt);
        self.scope.values.push(variable);
        Stmt::assign(self.whole(variable), self.whole(variable).with(Op::Add, self.summary(value)))
    }

    /// A tree in which the lower half of the items takes from the upper half.
    fn reduction(&mut self) -> Vec<Stmt> {
        let (tile, ty) = (self.pick(&self.tiles.clone()), self.index_type());
        let gap = self.single("gap", ty);
        let (gap, id) = (self.whole(gap), self.whole(self.scope.ids[1]));
        let [own, other] =
            [id.clone(), id.clone().with(Op::Add, gap.clone())].map(|index| self.in_tile(tile, index));
        let op = self.pick(&[Op::Max, Op::Min]);
        let value = if own.ty.scalar == Record { other } else { own.clone().with(op, other) };
        let step = Stmt::when(id.with(Op::Less, gap.clone()), vec![Stmt::assign(own, value)], Vec::new());
        let first = Expr::constant(ty, self.group_size() as i128 / 2);
        let exprs = vec![gap.clone(), first, gap.clone().by(Op::NotEqual, 0), gap.by(Op::Shr, 1)];
        let tree =
            Stmt { kind: Kind::Loop(Form::For), exprs, blocks: vec![vec![step, plain(Kind::Barrier)]] };
        vec![plain(Kind::Barrier), tree, self.take_in(self.in_tile(tile, Expr::constant(Int, 0)))]
    }

    /// Items that meet a condition count into a tile with atomics.
    fn histogram(&mut self) -> Vec<Stmt> {
        let tile = self.pick(&self.tiles.clone());
        let ty = self.program.variables[tile.variable].ty;
        if ![Int.into(), UInt.into()].contains(&ty) {
            return vec![self.assignment()];
        }
        let (tiles, uniform) = (std::mem::take(&mut self.tiles), self.percent(25));
        let (op, bin, condition) = (self.atomic_op(), self.below(5, uniform), self.condition(0, false));
        let count = Stmt::new(Kind::Atomic(op), [self.in_tile(tile, bin), self.expr(ty, 1, false)]);
        self.tiles = tiles;
        let bin = self.below(5, false);
        let result = self.take_in(self.in_tile(tile, bin));
        vec![
            plain(Kind::Barrier),
            Stmt::when(condition, vec![count], Vec::new()),
            plain(Kind::Barrier),
            result,
        ]
    }
}
