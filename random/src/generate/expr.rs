//! Values and conditions. A `uniform` one is the same in a whole work-group.

use super::Generator;
use crate::tree::*;
use crate::types::Scalar::{self, *};
use crate::types::Type;

impl Generator {
    pub fn expr(&mut self, ty: Type, depth: usize, uniform: bool) -> Expr {
        if ty.scalar == Record {
            let place = self.readable(Some(ty), depth);
            return place.unwrap_or_else(|| {
                let zeroed = self.single("v", ty);
                self.whole(zeroed)
            });
        }
        if depth == 0 || self.percent(15) {
            return self.leaf(ty, depth, uniform);
        }
        let depth = depth - 1;
        match self.random.u8(..20) {
            0 | 1 => {
                let condition = self.condition(depth, uniform);
                Expr::new(
                    Op::Choose,
                    ty,
                    [condition, self.expr(ty, depth, uniform), self.expr(ty, depth, uniform)],
                )
            }
            2 | 3 => {
                let from = self.scalar();
                let converted = self.expr(from.times(ty.lanes), depth, uniform);
                if !ty.scalar.is_float() && self.percent(30) {
                    return Expr::new(Op::Saturate, ty, [converted]);
                }
                converted.to(ty.scalar)
            }
            4 if ty.lanes == 1 => self.condition(depth, uniform).to(ty.scalar),
            4 => {
                let [a, b, c, d] = [(); 4].map(|()| self.expr(ty, depth.min(1), uniform));
                Expr::new(Op::Select, ty, [a, b, c.with(Op::Less, d)])
            }
            _ if ty.scalar.is_float() => self.float(ty, depth, uniform),
            _ => self.integer(ty, depth, uniform),
        }
    }

    fn float(&mut self, ty: Type, depth: usize, uniform: bool) -> Expr {
        use Op::*;
        let op = self.pick(&[Add, Add, Sub, Mul, Mul, Div, Min, Max, Fma, Fabs, Floor, Sqrt]);
        let first = self.expr(ty, depth, uniform);
        let mut next = || self.expr(ty, depth, uniform);
        match op {
            Fabs | Floor => Expr::new(op, ty, [first]),
            Sqrt => Expr::new(op, ty, [Expr::new(Fabs, ty, [first])]),
            Div => first.with(op, Expr::new(Fabs, ty, [next()]).by(Add, 1)),
            Fma => Expr::new(op, ty, [first, next(), next()]),
            _ => first.with(op, next()),
        }
    }

    fn integer(&mut self, ty: Type, depth: usize, uniform: bool) -> Expr {
        use Op::*;
        if self.percent(20) {
            let op = self.pick(&[Min, Max, Rotate, AddSat, MulHi, Popcount, Clz]);
            let first = self.expr(ty, depth, uniform);
            return match op {
                Popcount | Clz => Expr::new(op, ty, [first]),
                _ => first.with(op, self.expr(ty, depth, uniform)),
            };
        }
        let op = self.pick(&[Add, Add, Add, Sub, Sub, Mul, Mul, Div, Rem, And, Or, Xor, Xor, Shl, Shr]);
        let may_overflow = matches!(op, Add | Sub | Mul | Shl) && ty.scalar.is_signed();
        let within = match ty.scalar {
            _ if ty.is_promoted() && matches!(op, Mul | Shl) => UInt,
            _ if ty.is_promoted() => Int,
            _ if may_overflow && (op == Shl || self.percent(85)) => {
                [UChar, UShort, UInt, ULong][ty.scalar.bytes().ilog2() as usize]
            }
            scalar => scalar,
        };
        let first = self.expr(ty, depth, uniform).to(within);
        let result = match op {
            Div | Rem | Shl | Shr if self.percent(60) => first.by(op, self.random.usize(1..20)),
            Div | Rem => first.with(op, self.expr(ty, depth, uniform).to(within).by(Or, 1)),
            _ => first.with(op, self.expr(ty, depth, uniform)),
        };
        result.to(ty.scalar)
    }

    fn leaf(&mut self, ty: Type, depth: usize, uniform: bool) -> Expr {
        let value = match self.random.u8(..10) {
            0 => return Expr::new(Op::Const(ty.scalar.sample(self.random.u64(..))), ty, []),
            _ if uniform => self.uniform(),
            1 => self.uniform(),
            2 => self.index(1),
            3 => self.guarded_load(),
            _ => match self.readable(None, depth) {
                Some(place) => self.any_field(place),
                None => self.index(0),
            },
        };
        let Type { scalar, lanes } = value.ty;
        let reshaped = match (lanes, ty.lanes) {
            (from, to) if from == to && (to == 1 || self.percent(70)) => value,
            (1, to) => {
                let rest = (1..to).map(|_| self.leaf(scalar.into(), 0, uniform));
                Expr {
                    ty: scalar.times(to),
                    op: Op::Literal,
                    args: [value].into_iter().chain(rest).collect(),
                }
            }
            (from, to) => {
                let op = Op::Swizzle { first: self.random.usize(..from), step: self.random.usize(..from) };
                Expr::new(op, scalar.times(to), [value])
            }
        };
        reshaped.to(ty.scalar)
    }

    fn uniform(&mut self) -> Expr {
        let axis = self.random.usize(..self.program.launch.dimensions);
        match self.random.u8(..10) {
            0 => Expr::id(Id::GlobalSize, axis),
            1 | 2 if self.has_groups => Expr::id(Id::Group, axis),
            // Uniform, but a compiler can hardly tell.
            3 if self.has_groups => {
                let size = self.program.launch.local.map_or(1, |local| local[axis]);
                Expr::id(Id::Local, axis).by(Op::Xor, 1).by(Op::Div, size + 2).with(Op::Add, self.step())
            }
            4 => {
                let (input, index) = (self.pick(&self.inputs.clone()), self.step());
                self.any_field(self.element(input, index))
            }
            5..=7 if !self.scope.uniforms.is_empty() => {
                let variable = self.pick(&self.scope.uniforms.clone());
                self.whole(variable)
            }
            _ => self.step(),
        }
    }

    /// A small uniform number, seldom negative.
    pub fn step(&mut self) -> Expr {
        let counters: Vec<_> =
            self.scope.counters.iter().filter(|(_, uniform)| *uniform).map(|(id, _)| *id).collect();
        match self.random.u8(..6) {
            0..=2 if !counters.is_empty() => {
                let counter = self.pick(&counters);
                self.whole(counter)
            }
            0 | 3 => self.whole(self.small),
            _ => Expr::constant(Int, self.pick(&[0, 1, 1, 2, 3, 4, 7, 8, 16])),
        }
    }

    /// A number below `bound`.
    pub fn below(&mut self, bound: usize, uniform: bool) -> Expr {
        let value = match self.random.u8(..5) {
            0 => return Expr::constant(Int, self.random.usize(..bound) as i128),
            1 => self.step().to(UInt),
            2 | 3 if !uniform => self.index(1).to(UInt),
            _ => self.expr(UInt.into(), 1, uniform),
        };
        match self.random.u8(..4) {
            0 => value.by(Op::Min, bound - 1),
            _ if bound.is_power_of_two() => value.by(Op::And, bound - 1),
            _ => value.by(Op::Rem, bound),
        }
    }

    pub fn condition(&mut self, depth: usize, uniform: bool) -> Expr {
        let op = self.pick(&[Op::Less, Op::Less, Op::Less, Op::LessEqual, Op::Equal, Op::NotEqual]);
        let (a, b) = match self.random.u8(..10) {
            0 | 1 if depth > 0 => {
                let (op, other_uniform) =
                    (self.pick(&[Op::AndThen, Op::OrElse]), uniform || self.percent(20));
                return self.condition(depth - 1, uniform).with(op, self.condition(depth - 1, other_uniform));
            }
            2..=5 if !uniform => {
                let id = if self.percent(60) { self.index(0) } else { self.index(1) };
                let bound = match self.random.u8(..4) {
                    0 => self.whole(self.limit),
                    1 => self.step(),
                    2 => Expr::constant(Int, self.random.usize(..=self.group_size()) as i128),
                    _ => Expr::constant(Int, self.random.usize(..=self.program.launch.global[0]) as i128),
                };
                let bound = bound.to(id.ty.scalar);
                (id, bound)
            }
            0..=7 => {
                let bits = self.expr(UInt.into(), depth, uniform).by(Op::And, self.pick(&[1, 2, 3, 5, 8]));
                return bits.by(self.pick(&[Op::Equal, Op::NotEqual]), 0);
            }
            _ => {
                let ty = Type::from(self.scalar());
                (self.expr(ty, depth, uniform), self.expr(ty, depth, uniform))
            }
        };
        if self.percent(70) { a.with(op, b) } else { b.with(op, a) }
    }

    /// An index made from an id, in the ways that kernels do it.
    pub fn index(&mut self, depth: usize) -> Expr {
        if depth == 0 {
            let counters = self.scope.counters.iter().filter(|(_, uniform)| !uniform).map(|(id, _)| *id);
            let all: Vec<_> = self.scope.ids.iter().copied().chain(counters).collect();
            let variable = self.pick(&all);
            return self.whole(variable);
        }
        let inner = self.random.usize(..depth);
        let (id, small) = (self.index(inner), self.pick(&[1, 2, 2, 3, 4, 4, 5, 8, 16]));
        let ty = id.ty;
        match self.random.u8(..18) {
            0..=2 => id.with(Op::Add, self.step()),
            3 => id.by(Op::Mul, small).with(Op::Add, self.step()),
            4 => id.with(Op::Add, self.step().to(ty.scalar).by(Op::Mul, self.program.launch.global[0])),
            5 => id.with(Op::Mul, self.step()),
            6 => id.with(Op::Xor, self.step()),
            7 => id.by(self.pick(&[Op::Div, Op::Rem, Op::And, Op::Or]), small),
            8 => id.by(self.pick(&[Op::Shr, Op::Shl]), small % 4),
            9 => id.with(self.pick(&[Op::Div, Op::Rem]), self.whole(self.small)),
            10 => {
                let shifted = id.to(Int).with(self.pick(&[Op::Add, Op::Sub]), self.step());
                let last = self.whole(self.limit).to(Int).by(Op::Sub, 1);
                Expr::new(Op::Clamp, Int, [shifted, Expr::constant(Int, 0), last])
            }
            11 => id.by(Op::Add, small).with(self.pick(&[Op::Min, Op::Rem]), self.whole(self.limit)),
            12 => id.to(Int).by(Op::Sub, small).by(Op::Max, 0),
            13 => Expr::constant(ty, self.items() as i128 + 40).with(Op::Sub, id),
            // These wrap between neighbouring items.
            14 => id.by(Op::Add, 256 - small).to(UChar).to(Int),
            15 => {
                let narrow: Scalar = self.pick(&[Char, Short]);
                let half = 1 << (narrow.bits() - 1);
                id.by(Op::Add, half - small).to(narrow).to(Int).by(Op::Add, half).by(Op::And, 1023)
            }
            16 => id.to(UInt).by(Op::Sub, small).to(ULong).by(Op::Rem, 1000),
            _ => id.with(Op::Add, self.index(0)),
        }
    }

    /// A load whose index is out of bounds in the items that do not make it.
    fn guarded_load(&mut self) -> Expr {
        let (input, within) = (self.pick(&self.inputs.clone()), self.pick(&[UInt, UInt, Int, ULong]));
        let index = self.index(0).to(within).with(Op::Sub, self.step());
        let mut guard = index.clone().with(Op::Less, self.whole(self.limit));
        if within == Int {
            guard = Expr::constant(Int, 0).with(Op::LessEqual, index.clone()).with(Op::AndThen, guard);
        }
        let load = self.any_field(self.element(input, index));
        let otherwise = Expr::constant(load.ty, 7);
        Expr::new(Op::Choose, load.ty, [guard, load, otherwise])
    }

    /// An id that counts from zero.
    pub fn coordinate(&self, id: Id, axis: usize) -> Expr {
        let is_shifted = id == Id::Global && self.program.launch.offset[axis] != 0;
        if is_shifted {
            Expr::id(id, axis).with(Op::Sub, Expr::id(Id::Offset, axis))
        } else {
            Expr::id(id, axis)
        }
    }

    /// The number of an item in its launch or group, or of a group in its launch.
    pub fn linear(&self, id: Id) -> Expr {
        let Launch { dimensions, global, local, .. } = self.program.launch;
        let size = |axis: usize| match (id, local) {
            (Id::Group, Some(local)) => Expr::constant(ULong, global[axis].div_ceil(local[axis]) as i128),
            (Id::Local, _) => Expr::id(Id::LocalSize, axis),
            _ => Expr::id(Id::GlobalSize, axis),
        };
        let outer = self.coordinate(id, dimensions - 1);
        (0..dimensions - 1).rev().fold(outer, |outer, axis| {
            outer.with(Op::Mul, size(axis)).with(Op::Add, self.coordinate(id, axis))
        })
    }

    /// A `uint` that depends on every part of a variable.
    pub fn summary(&self, value: Expr) -> Expr {
        let Type { scalar, lanes } = value.ty;
        let parts: Vec<_> = match scalar {
            Record => (0..self.program.fields.len()).map(|field| self.part(value.clone(), field)).collect(),
            _ if lanes > 1 => (0..lanes)
                .map(|first| Expr::new(Op::Swizzle { first, step: 0 }, scalar, [value.clone()]))
                .collect(),
            Float | Double => return value.by(Op::Mul, 4096).to(Long).to(UInt),
            Long | ULong => return value.clone().by(Op::Shr, 32).with(Op::Xor, value).to(UInt),
            _ => return value.to(UInt),
        };
        let sum = parts
            .into_iter()
            .map(|part| self.summary(part))
            .reduce(|sum, part| sum.by(Op::Mul, 3).with(Op::Add, part));
        sum.expect("a value has parts")
    }
}
