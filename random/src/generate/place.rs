//! The places that a work-item may read and write without a race.

use super::Generator;
use crate::tree::*;
use crate::types::Scalar::*;
use crate::types::Type;

/// Gives each work-item a number of its own.
#[derive(Clone, Copy)]
pub enum Shuffle {
    Add(usize),
    Xor(usize),
    Reverse,
    Rotate(usize),
}

/// A buffer in which each work-item owns `slots` elements, side by side if `interleaved`.
#[derive(Clone, Copy)]
pub struct Output {
    pub variable: VariableId,
    pub shuffle: Shuffle,
    pub slots: usize,
    pub interleaved: bool,
}

/// Memory that a group shares. Anyone may read it, except between the barriers around its writing.
#[derive(Clone, Copy)]
pub struct Tile {
    pub variable: VariableId,
    pub length: usize,
}

impl Generator {
    pub fn whole(&self, variable: VariableId) -> Expr {
        let Variable { ty, storage, .. } = self.program.variables[variable];
        let ty = if storage == Storage::Pointer { Pointer.into() } else { ty };
        Expr::new(Op::Load { variable, access: Access::Whole, part: None }, ty, [])
    }

    pub fn element(&self, variable: VariableId, index: Expr) -> Expr {
        let ty = self.program.variables[variable].ty;
        Expr::new(Op::Load { variable, access: Access::Element, part: None }, ty, [index])
    }

    /// A field of a struct, or a component of a vector.
    pub fn part(&self, place: Expr, part: usize) -> Expr {
        let Op::Load { variable, access, .. } = place.op else { unreachable!("a place is a load") };
        let ty = if place.ty.scalar == Record { self.program.fields[part] } else { place.ty.scalar.into() };
        Expr { ty, op: Op::Load { variable, access, part: Some(part) }, ..place }
    }

    /// The place itself, or one of its fields if it is a struct.
    pub fn any_field(&mut self, place: Expr) -> Expr {
        let field = self.random.usize(..self.program.fields.len());
        if place.ty.scalar == Record { self.part(place, field) } else { place }
    }

    /// The place, or a part of it.
    pub fn any_part(&mut self, place: Expr) -> Expr {
        let lane = self.random.usize(..place.ty.lanes);
        match place.op {
            Op::Load { access: Access::Packed, .. } => place,
            _ if place.ty.lanes == 1 || self.percent(50) => place,
            _ if place.ty.scalar == Record => self.any_field(place),
            _ => self.part(place, lane),
        }
    }

    pub fn shuffle(&mut self) -> Shuffle {
        let small = self.pick(&[1, 1, 2, 3, 4, 7, 8, 15]);
        match self.random.u8(..8) {
            0 => Shuffle::Add(small),
            1 => Shuffle::Xor(small),
            2 => Shuffle::Reverse,
            3 => Shuffle::Rotate(small),
            _ => Shuffle::Add(0),
        }
    }

    /// Shuffles `id`, which is below `count`.
    fn shuffled(&self, shuffle: Shuffle, id: VariableId, count: usize) -> Expr {
        let id = self.whole(id);
        match shuffle {
            Shuffle::Add(shift) => id.by(Op::Add, shift),
            Shuffle::Xor(bits) => id.by(Op::Xor, bits),
            Shuffle::Reverse => Expr::constant(id.ty, count as i128 - 1).with(Op::Sub, id),
            Shuffle::Rotate(shift) => id.by(Op::Add, shift).by(Op::Rem, count),
        }
    }

    pub fn own_output(&mut self) -> Expr {
        let Output { variable, shuffle, slots, interleaved } = self.pick(&self.outputs.clone());
        let own = self.shuffled(shuffle, self.scope.ids[0], self.items());
        if slots == 1 {
            return self.element(variable, own);
        }
        if interleaved
            && self.percent(30)
            && let Some(place) = self.packed(variable, slots, own.clone())
        {
            return place;
        }
        let uniform = self.percent(70);
        let slot = self.below(slots, uniform);
        let index = match interleaved {
            true => own.by(Op::Mul, slots).with(Op::Add, slot),
            false => own.with(Op::Add, slot.by(Op::Mul, self.items() + 16)),
        };
        self.element(variable, index)
    }

    pub fn in_tile(&self, Tile { variable, length }: Tile, index: Expr) -> Expr {
        if self.program.variables[variable].space == Space::Local {
            return self.element(variable, index);
        }
        self.element(variable, self.linear(Id::Group).by(Op::Mul, length).with(Op::Add, index))
    }

    /// The item's own element of the tile that is being written.
    pub fn own_in_tile(&self) -> Option<Expr> {
        let (variable, shuffle) = self.scope.writing?;
        let tile = *self.tiles.iter().find(|tile| tile.variable == variable)?;
        Some(self.in_tile(tile, self.shuffled(shuffle, self.scope.ids[1], self.group_size())))
    }

    fn any_in_tile(&mut self) -> Option<Expr> {
        let tile = self.random.choice(self.tiles.clone())?;
        if self.scope.writing.is_some_and(|(variable, _)| variable == tile.variable) {
            return self.own_in_tile();
        }
        let index = match self.random.u8(..4) {
            0 => self.below(tile.length, true),
            1 => self.below(tile.length, false),
            _ => {
                let shuffle = self.shuffle();
                self.shuffled(shuffle, self.scope.ids[1], self.group_size())
            }
        };
        Some(self.in_tile(tile, index))
    }

    fn packed(&self, variable: VariableId, lanes: usize, index: Expr) -> Option<Expr> {
        let ty = self.program.variables[variable].ty;
        let op = Op::Load { variable, access: Access::Packed, part: None };
        (ty.lanes == 1).then(|| Expr::new(op, ty.scalar.times(lanes), [index]))
    }

    /// An element of a private array, or a few of its bytes, or two elements.
    pub fn in_array(&mut self) -> Option<Expr> {
        let variable = self.random.choice(self.scope.arrays.clone())?;
        let (length, ty) = (self.length(variable), self.program.variables[variable].ty);
        let uniform = self.percent(50);
        let place = match self.random.u8(..10) {
            0 | 1 if ty.scalar.is_number() && !ty.scalar.is_float() => {
                let view = if ty.scalar.bytes() > 2 { self.pick(&[UChar, Char, UShort]) } else { UChar };
                let index = self.below(length * ty.bytes() / view.bytes(), uniform);
                Some(Expr::new(Op::Load { variable, access: Access::View, part: None }, view, [index]))
            }
            2 => {
                let index = self.below(length / 2, uniform);
                self.packed(variable, 2, index)
            }
            _ => None,
        };
        place.or_else(|| {
            let index = self.below(length, uniform);
            Some(self.element(variable, index))
        })
    }

    pub fn length(&self, array: VariableId) -> usize {
        let Storage::Array(length) = self.program.variables[array].storage else {
            unreachable!("not an array")
        };
        length
    }

    fn in_input(&mut self, depth: usize) -> Expr {
        let input = self.pick(&self.inputs.clone());
        let depth = self.random.usize(..=depth.min(1) + 1);
        let index = if self.percent(15) { self.below(61, false) } else { self.index(depth) };
        let lanes = self.pick(&[2, 3, 4]);
        let packed = self.percent(10).then(|| self.packed(input, lanes, index.clone()));
        packed.flatten().unwrap_or_else(|| self.element(input, index))
    }

    pub fn through_pointer(&mut self, writable: bool) -> Option<Expr> {
        let (pointer, _) = self.random.choice(self.scope.pointers.clone())?;
        let index = Expr::constant(Int, self.random.i128(0..2));
        (!writable || self.program.variables[pointer].space == Space::Private)
            .then(|| self.element(pointer, index))
    }

    /// A pointer into one of these, with room for two elements.
    pub fn address(&mut self, targets: &[VariableId]) -> Expr {
        let (target, uniform) = (self.pick(targets), self.percent(30));
        let index = match self.program.variables[target].storage {
            Storage::Array(length) => self.below(length - 1, uniform),
            _ if uniform => self.step(),
            _ => self.index(1),
        };
        let address = Expr::new(Op::Address(target), Pointer, [index]);
        // The arms of `?:` must be in one address space.
        let space = |&id: &VariableId| self.program.variables[id].space;
        if targets.iter().any(|other| space(other) != space(&target)) || self.percent(70) {
            return address;
        }
        Expr::new(Op::Choose, Pointer, [self.condition(0, uniform), address, self.address(targets)])
    }

    pub fn variable(&mut self) -> Option<Expr> {
        self.random.choice(self.scope.values.clone()).map(|variable| self.whole(variable))
    }

    /// Something to read, of this type if one is wanted.
    pub fn readable(&mut self, wanted: Option<Type>, depth: usize) -> Option<Expr> {
        let attempt = |_| {
            let place = match self.random.u8(..20) {
                0..=3 => Some(self.in_input(depth)),
                4 => Some(self.own_output()),
                5..=8 => self.any_in_tile(),
                9..=11 => self.in_array(),
                12 | 13 => self.through_pointer(false),
                _ => self.variable(),
            };
            place.filter(|place| wanted.is_none_or(|ty| place.ty == ty))
        };
        (0..8).find_map(attempt)
    }

    pub fn writable(&mut self) -> Expr {
        let place = match self.random.u8(..20) {
            0..=11 if self.scope.writing.is_some() => self.own_in_tile(),
            0..=4 => Some(self.own_output()),
            5..=8 => self.in_array(),
            9 | 10 => self.through_pointer(true),
            _ => None,
        };
        place.or_else(|| self.variable()).expect("every function has a variable")
    }
}
