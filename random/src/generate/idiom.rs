//! Patterns of real kernels. The optimiser has fast paths for them, which chance alone would seldom reach.

use super::Generator;
use super::stmt::Flow;
use crate::tree::*;
use crate::types::Scalar::*;

impl Generator {
    pub fn idiom(&mut self, flow: &Flow) -> Vec<Stmt> {
        match self.random.u8(..14) {
            0 => vec![self.stencil()],
            1 => self.neighbours(),
            2 | 3 => vec![self.row()],
            4 => self.run_of_stores(),
            5 => vec![self.one_of_many()],
            6 | 7 => vec![self.recurrence(flow)],
            8 | 9 => vec![self.map()],
            10 => self.tally(),
            _ => {
                let (guard, body) = (self.inside(0), self.block(flow.inner(false)));
                vec![Stmt::when(guard, body, Vec::new())]
            }
        }
    }

    /// The variable that starts as the global id along an axis.
    fn along(&self, axis: usize) -> Expr {
        self.whole(self.scope.ids[2 + 2 * axis])
    }

    fn width(&mut self, axis: usize) -> Expr {
        match self.percent(50) {
            true => Expr::id(Id::GlobalSize, axis).to(Int),
            false => Expr::constant(Int, self.program.launch.global[axis] as i128),
        }
    }

    /// Whether the item is at least `margin` from every edge of the launch, less a little at the far ones.
    fn inside(&mut self, margin: usize) -> Expr {
        let mut tests = Vec::new();
        for axis in 0..self.program.launch.dimensions {
            let id = self.along(axis).to(Int);
            if margin > 0 && self.program.launch.global[axis] > 2 * margin {
                tests.push(Expr::constant(Int, margin as i128).with(Op::LessEqual, id.clone()));
            }
            let spare = self.random.usize(..=self.program.launch.global[axis] / 8);
            tests.push(id.with(Op::Less, self.width(axis).by(Op::Sub, spare)));
        }
        tests.into_iter().reduce(|a, b| a.with(Op::AndThen, b)).expect("there is an axis")
    }

    /// Adds one of an input's elements to a place, in a way that tells their order.
    fn accumulate(&mut self, place: &Expr, input: VariableId, index: Expr) -> Stmt {
        let element = self.element(input, index);
        let (element, scalar) = (self.any_field(element), place.ty.scalar);
        if element.ty != place.ty || place.ty.is_promoted() {
            let sum = self.summary(place.clone()).by(Op::Mul, 3).with(Op::Add, self.summary(element));
            return Stmt::assign(place.clone(), self.spread(sum, place));
        }
        let op = if scalar.is_signed() { Op::Xor } else { Op::Add };
        let old =
            if scalar.is_signed() || self.percent(50) { place.clone() } else { place.clone().by(Op::Mul, 3) };
        Stmt::assign(place.clone(), old.with(op, element))
    }

    /// A scalar in the type of a place.
    fn spread(&self, value: Expr, place: &Expr) -> Expr {
        let value = value.to(place.ty.scalar);
        if place.ty.lanes == 1 {
            value
        } else {
            Expr { ty: place.ty, op: Op::Literal, args: vec![value; place.ty.lanes] }
        }
    }

    /// An input, and a place that suits a sum of its elements: often one in memory.
    fn source_and_sum(&mut self) -> (VariableId, Expr) {
        let input = self.pick(&self.inputs.clone());
        let ty = self.program.variables[input].ty;
        if ty.scalar.is_number() && self.percent(50) {
            let sum = self.single("v", ty);
            self.scope.values.push(sum);
            return (input, self.whole(sum));
        }
        let place = self.writable();
        (input, self.any_field(place))
    }

    /// Reads the cells around the item's, with clamped coordinates or away from the edges.
    fn stencil(&mut self) -> Stmt {
        let ((input, sum), clamps) = (self.source_and_sum(), self.percent(50));
        let (axes, mut body) = (self.program.launch.dimensions.min(2), Vec::new());
        for _ in 0..self.random.usize(2..6) {
            let mut index = None;
            for axis in (0..axes).rev() {
                let is_roomy = clamps || self.program.launch.global[axis] > 2;
                let shift = Expr::constant(Int, self.random.i128(-i128::from(is_roomy)..=1));
                let mut at = self.along(axis).to(Int).with(Op::Add, shift);
                if clamps {
                    at = Expr::new(
                        Op::Clamp,
                        Int,
                        [at, Expr::constant(Int, 0), self.width(axis).by(Op::Sub, 1)],
                    );
                }
                index = Some(match index {
                    Some(outer) => Expr::with(outer, Op::Mul, self.width(axis)).with(Op::Add, at),
                    None => at,
                });
            }
            body.push(self.accumulate(&sum, input, index.expect("there is an axis")));
        }
        let guard = if clamps { Expr::constant(Int, 1) } else { self.inside(1) };
        Stmt::when(guard, body, Vec::new())
    }

    /// Reads a few elements that lie close together.
    fn neighbours(&mut self) -> Vec<Stmt> {
        let ((input, sum), stride) = (self.source_and_sum(), self.random.usize(1..10));
        let depth = self.random.usize(..2);
        let base = self.index(depth).by(Op::Mul, stride);
        let read = |_| {
            let index = base.clone().by(Op::Add, self.random.usize(..=stride));
            self.accumulate(&sum, input, index)
        };
        (0..stride.clamp(2, 6)).map(read).collect()
    }

    /// Walks a row or a column, as a matrix product does.
    fn row(&mut self) -> Stmt {
        let ((input, sum), ty) = (self.source_and_sum(), self.index_type());
        let few = self.items() < 9;
        let (counter, length) =
            (self.single("i", ty), self.pick(if few { &[9, 33, 64, 150] } else { &[4, 8, 9, 21] }));
        let end = match self.random.u8(..4) {
            0 => Expr::constant(Int, length as i128),
            1 => self.below(length, false),
            _ => self.whole(self.small).by(Op::Mul, length / 3),
        };
        let (i, mut body) = (self.whole(counter), Vec::new());
        for _ in 0..self.random.usize(1..3) {
            let id = self.index(0);
            let index = match self.random.u8(..5) {
                0 => id.with(Op::Add, i.clone()),
                1 => i.clone().with(Op::Mul, self.width(0)).with(Op::Add, id),
                2 => id.with(Op::Mul, end.clone()).with(Op::Add, i.clone()),
                3 => id.by(Op::Mul, length).with(Op::Add, i.clone()),
                _ => i.clone(),
            };
            body.push(self.accumulate(&sum, input, index));
        }
        if self.percent(30) {
            body.push(self.assignment());
        }
        self.counted(counter, [Expr::constant(Int, 0), end, Expr::constant(Int, 1)], body)
    }

    /// A loop that hands values from one variable to another, so that old and new ones are live at once.
    fn recurrence(&mut self, flow: &Flow) -> Stmt {
        let (ty, counter, uniform) = (self.scalar(), self.single("i", Int), self.percent(80));
        let variables: Vec<_> = (0..self.random.usize(2..4)).map(|_| self.single("v", ty)).collect();
        self.scope.values.extend(&variables);
        // A loop whose end is known would be unrolled.
        let end = self.expr(UInt.into(), 0, uniform).with(Op::Add, self.whole(self.small)).by(Op::Rem, 3);
        let may_wait = self.has_groups && flow.inner(uniform).together;
        let mut body = vec![Stmt::new(Kind::Barrier, []); if may_wait { self.random.usize(1..3) } else { 0 }];
        for &variable in &variables {
            let (to, from) = (self.whole(variable), self.pick(&variables));
            let mixed =
                self.summary(self.whole(from)).by(Op::Mul, 3).with(Op::Add, self.expr(UInt.into(), 0, false));
            let is_copy = from != variable && self.percent(50);
            body.push(Stmt::assign(to, if is_copy { self.whole(from) } else { mixed.to(ty) }));
        }
        body.push(self.assignment());
        self.random.shuffle(&mut body);
        self.counted(counter, [Expr::constant(Int, 0), end.by(Op::Add, 2), Expr::constant(Int, 1)], body)
    }

    /// A new buffer of numbers, which only the caller's statements touch.
    fn own_buffer(&mut self) -> VariableId {
        let ty = self.scalar();
        self.buffer("out", Space::Global, ty)
    }

    /// Writes some of the elements of the item's own record, or its element of a transposed matrix.
    fn run_of_stores(&mut self) -> Vec<Stmt> {
        let (output, slots) = (self.own_buffer(), self.pick(&[1, 2, 3, 4, 5, 8]));
        let mut own = self.whole(self.scope.ids[0]);
        if self.percent(30) {
            let (width, items) = (self.program.launch.global[0], self.items());
            let ids = match self.program.launch.dimensions {
                2 => [0, 1].map(|axis| self.coordinate(Id::Global, axis).to(Int)),
                _ => [Op::Rem, Op::Div].map(|op| own.clone().by(op, width)),
            };
            let [x, y] = ids;
            own = x.by(Op::Mul, items / width).with(Op::Add, y);
        }
        let mut order: Vec<_> = (0..slots).filter(|_| self.random.u8(..8) > 0).collect();
        if self.percent(30) {
            self.random.shuffle(&mut order);
        }
        let store = |slot| {
            let place = self.element(output, own.clone().by(Op::Mul, slots).by(Op::Add, slot));
            let value = self.expr(place.ty, 0, false);
            Stmt::assign(place, value)
        };
        order.into_iter().map(store).collect()
    }

    /// Applies the same operations to each component of an input's elements, one to an item or in strides.
    fn map(&mut self) -> Stmt {
        let ty = self.scalar().times(self.pick(&[1, 1, 2, 4, 8]));
        let [input, output] = ["in", "out"].map(|stem| self.buffer(stem, Space::Global, ty));
        let (counter, strides) = (self.single("i", Int), self.percent(50));
        let (own, rounds) = (self.whole(self.scope.ids[0]), self.random.usize(1..4));
        let index = if strides { self.whole(counter) } else { own.clone() };
        let [from, to] = [input, output].map(|buffer| self.element(buffer, index.clone()));
        let mut value = from.clone();
        for _ in 0..self.random.usize(1..4) {
            let other = self.pick(&[from.clone(), to.clone(), Expr::constant(ty, 3)]);
            let ops = match ty.scalar.is_signed() || ty.is_promoted() {
                true => [Op::AddSat, Op::MulHi, Op::Max],
                false => [Op::Add, Op::Mul, Op::Min],
            };
            value = value.with(self.pick(&ops), other);
        }
        let stmt = Stmt::assign(to, value);
        let bounds =
            [own, self.whole(self.limit).by(Op::Mul, rounds), Expr::constant(Int, self.items() as i128)];
        if strides { self.counted(counter, bounds, vec![stmt]) } else { stmt }
    }

    /// Counts into a small buffer of its own with atomics whose results are dropped, as a histogram does.
    pub fn tally(&mut self) -> Vec<Stmt> {
        let (ty, op) = (self.pick(&[Int, UInt]), self.atomic_op());
        let (buffer, bins) =
            (self.buffer("tally", Space::Global, ty), self.pick(&[1, 2, 7, 16, 17, 64, 200]));
        let mut stmts: Vec<_> = (0..self.random.usize(1..3)).map(|_| self.count(buffer, bins, op)).collect();
        // Any other use of the buffer, even past the bins, forbids each thread a copy of it.
        let beyond = self.element(buffer, Expr::constant(Int, bins as i128));
        match self.random.u8(..10) {
            0 => stmts.push(self.take_in(beyond)),
            1 => {
                let other = Kind::Atomic(self.atomic_op());
                stmts.push(Stmt::new(other, [beyond, self.expr(ty.into(), 0, false)]));
            }
            _ => {}
        }
        stmts
    }

    /// Updates one of the first `bins` elements of a buffer, perhaps under a condition.
    fn count(&mut self, buffer: VariableId, bins: usize, op: Op) -> Stmt {
        let uniform = self.percent(20);
        let bin = self.below(bins, uniform);
        let (place, uniform) = (self.element(buffer, bin), self.percent(30));
        let operand = self.expr(place.ty, 1, uniform);
        let update = Stmt::new(Kind::Atomic(op), [place, operand]);
        if self.percent(40) { Stmt::when(self.condition(0, false), vec![update], Vec::new()) } else { update }
    }

    /// One item in every few, or one in each group, writes for all of them.
    fn one_of_many(&mut self) -> Stmt {
        let (output, every) = (self.own_buffer(), self.pick(&[2, 3, 4, 8, 16]));
        let [number, local] = [0, 1].map(|id| self.whole(self.scope.ids[id]));
        let (test, index) = match self.has_groups && self.percent(50) {
            true => (local.by(Op::Equal, self.random.usize(..2)), self.linear(Id::Group)),
            false => (number.clone().by(Op::Rem, every).by(Op::Equal, every % 2), number.by(Op::Div, every)),
        };
        let place = self.element(output, index);
        Stmt::when(test, vec![self.update(place)], Vec::new())
    }
}
