//! Turns private variables whose accesses all have constant offsets into SSA values.
//!
//! A variable is cut into cells. An access that is not exactly one cell, as in a union, is put together from the
//! bits of those that it touches.

use std::collections::BTreeMap;
use std::ops::Range;

use ferrocl_ir::{
    Access, Binary, Builder, EntityRef, Function, Inst, Label, Mem, Op, Type, Value, ValueRange, Values,
};
use rustc_hash::FxHashMap;

use crate::rewrite::{Map, Rewrite, finish, parts, start};

/// A variable with more cells than this would only be spilled again.
const MOST_CELLS: usize = 640;

/// Gives nothing if no variable can be promoted.
pub fn promote(function: &Function) -> Option<Function> {
    let (mut cells, mut variables) = (Vec::new(), FxHashMap::default());
    for (alloca, uses) in survey(function) {
        let own = cut(uses);
        if own.len() <= MOST_CELLS {
            variables.insert(alloca, cells.len()..cells.len() + own.len());
            cells.extend(own);
        }
    }
    if variables.is_empty() {
        return None;
    }
    let (b, map) = start(function);
    let (current, changed) = (vec![Value::new(0); cells.len()], vec![Vec::new(); function.constructs.len()]);
    let mut pass = Promote { b, map, variables, cells, current, changed };
    pass.find_changes(function.body(), &mut Vec::new());
    pass.region(function.body());
    Some(finish(pass.b))
}

/// An address as another value plus a constant.
pub fn split_offset(function: &Function, address: Value) -> (Value, i64) {
    match function.def(address) {
        Some((Op::Binary(Binary::Add), &[base, offset])) => {
            function.constant(offset).map_or((address, 0), |offset| (base, offset as i64))
        }
        _ => (address, 0),
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Cell {
    offset: u32,
    mem: Mem,
}

impl Cell {
    fn end(self) -> u32 {
        self.offset + self.mem.bytes()
    }
}

/// The variables that can be promoted, each with its accesses apart from stores of constants, which suit any cell.
fn survey(function: &Function) -> BTreeMap<Value, Vec<Cell>> {
    let mut variables = BTreeMap::new();
    let mut is_variable = vec![false; function.values.len()];
    function.walk(function.body(), &mut |inst| {
        let (op, args) = (function.op(inst), function.args(inst));
        if let Op::Alloca { .. } = op {
            variables.insert(function.result(inst), Vec::new());
            is_variable[function.result(inst).index()] = true;
        }
        for (at, &arg) in args.iter().enumerate().filter(|&(_, &arg)| function.ty(arg) == Type::I64) {
            let (base, offset) = split_offset(function, arg);
            if !is_variable[base.index()] {
                continue;
            }
            let Some((Op::Alloca { size, .. }, _)) = function.def(base) else { continue };
            match op {
                Op::Binary(Binary::Add) if split_offset(function, function.result(inst)).0 == base => {}
                Op::Load(access) | Op::Store(access)
                    if at == 0
                        && (0..=i64::from(size) - i64::from(access.bytes()))
                            .contains(&offset.saturating_add(access.offset.into())) =>
                {
                    if args.get(1).is_none_or(|&value| function.constant(value).is_none()) {
                        let cell =
                            Cell { offset: (offset + i64::from(access.offset)) as u32, mem: access.mem };
                        variables.get_mut(&base).expect("the variable is still a candidate").push(cell);
                    }
                }
                _ => {
                    variables.remove(&base);
                    is_variable[base.index()] = false;
                }
            }
        }
    });
    variables
}

/// Cells that cover these accesses without overlap, in order. Floats keep their type where they can.
fn cut(mut uses: Vec<Cell>) -> Vec<Cell> {
    let rank = |mem: Mem| [Mem::F32, Mem::F64, Mem::I32, Mem::I64].iter().position(|&other| other == mem);
    uses.sort_unstable_by_key(|cell| (rank(cell.mem).unwrap_or(12 - cell.mem.bytes() as usize), cell.offset));
    uses.dedup();
    let mut cells = BTreeMap::<u32, Cell>::new();
    let mut add = |cell: Cell| {
        let is_free = cells.range(..cell.end()).next_back().is_none_or(|(_, last)| last.end() <= cell.offset);
        is_free.then(|| cells.insert(cell.offset, cell)).is_some()
    };
    uses.retain(|&cell| !add(cell));
    for mem in [Mem::I32, Mem::U16, Mem::U8] {
        for cell in &uses {
            let pieces =
                (cell.offset..cell.end()).step_by(mem.bytes() as usize).map(|offset| Cell { offset, mem });
            pieces.filter(|piece| piece.end() <= cell.end()).for_each(|piece| _ = add(piece));
        }
    }
    cells.into_values().collect()
}

struct Promote<'a> {
    b: Builder,
    map: Map<'a>,
    variables: FxHashMap<Value, Range<usize>>,
    cells: Vec<Cell>,
    /// What each cell holds, as a load of it would give.
    current: Vec<Value>,
    /// For each construct, the cells from outside it that it stores to.
    changed: Vec<Vec<usize>>,
}

impl Promote<'_> {
    /// If an access is to a promoted variable: what it names, and the cells that it touches.
    fn touched(&self, inst: Inst, access: Access) -> Option<(Cell, Range<usize>)> {
        let (base, offset) = split_offset(self.map.source, self.map.source.args(inst)[0]);
        let all = self.variables.get(&base)?;
        let place = Cell { offset: (offset + i64::from(access.offset)) as u32, mem: access.mem };
        let cells = &self.cells[all.clone()];
        let first = all.start + cells.partition_point(|cell| cell.end() <= place.offset);
        Some((place, first..all.start + cells.partition_point(|cell| cell.offset < place.end())))
    }

    fn find_changes(&mut self, region: &[Inst], changed: &mut Vec<usize>) {
        let source = self.map.source;
        for &inst in region.iter().rev() {
            match source.op(inst) {
                Op::Store(access) => {
                    changed.extend(self.touched(inst, access).into_iter().flat_map(|(_, cells)| cells))
                }
                op => {
                    let Some(label) = op.construct() else { continue };
                    let (mut inner, regions) = (Vec::new(), &source.constructs[label].regions);
                    regions.iter().for_each(|region| self.find_changes(region, &mut inner));
                    inner.sort_unstable();
                    inner.dedup();
                    for &inst in
                        regions.iter().flatten().filter(|&&inst| matches!(source.op(inst), Op::Alloca { .. }))
                    {
                        if let Some(own) = self.variables.get(&source.result(inst)) {
                            let at = |cell: usize| inner.partition_point(|&other| other < cell);
                            inner.drain(at(own.start)..at(own.end));
                        }
                    }
                    changed.extend(&inner);
                    self.changed[label.index()] = inner;
                }
            }
        }
    }

    fn load(&mut self, place: Cell, cells: Range<usize>) -> Value {
        let zero = self.b.constant(place.mem.ty(), 0);
        cells.fold(zero, |value, at| overlay(&mut self.b, (place, value), (self.cells[at], self.current[at])))
    }
}

/// What one place holds after the bytes that it shares with another have been copied from there.
fn overlay(b: &mut Builder, (to, old): (Cell, Value), (from, new): (Cell, Value)) -> Value {
    let ty = to.mem.ty();
    if (to.offset, to.end()) == (from.offset, from.end()) {
        let value = b.bitcast(new, ty);
        return b.wrap(value, to.mem);
    }
    let (start, end) = (to.offset.max(from.offset), to.end().min(from.end()));
    let bits = b.to_bits(new);
    let bits = b.ushr(bits, 8 * (start - from.offset));
    let bits = if ty.bits() == 32 { b.truncate(bits) } else { b.zext(bits, Type::I64) };
    let (field, shift) = (u64::MAX >> (64 - 8 * (end - start)), 8 * (start - to.offset));
    let bits = b.and(bits, field);
    let bits = b.shl(bits, shift);
    let kept = if b.function().is_undef(old) { b.constant(ty.as_int(), 0) } else { b.to_bits(old) };
    let kept = b.and(kept, !(field << shift));
    let merged = b.or(kept, bits);
    let merged = b.bitcast(merged, ty);
    b.wrap(merged, to.mem)
}

impl<'a> Rewrite<'a> for Promote<'a> {
    parts!('a);

    fn inst(&mut self, inst: Inst) {
        let source = self.map.source;
        match source.op(inst) {
            Op::Alloca { .. } if let Some(cells) = self.variables.get(&source.result(inst)) => {
                cells.clone().for_each(|at| self.current[at] = self.b.undef(self.cells[at].mem.ty()));
                self.map.define(inst, self.b.undef(Type::I64));
            }
            Op::Load(access) if let Some((place, cells)) = self.touched(inst, access) => {
                let value = self.load(place, cells);
                self.map.define(inst, value);
            }
            Op::Store(access) if let Some((place, cells)) = self.touched(inst, access) => {
                let value = self.map.get(source.args(inst)[1]);
                for at in cells {
                    self.current[at] =
                        overlay(&mut self.b, (self.cells[at], self.current[at]), (place, value));
                }
            }
            _ => self.copy(inst),
        }
    }

    fn send(&mut self, label: Label, _: ValueRange, args: &[Value]) -> Values {
        let mut values = self.map.all(args);
        values.extend(self.changed[label.index()].iter().map(|&at| self.current[at]));
        values
    }

    fn receive(&mut self, label: Label, targets: ValueRange, copies: &[Value]) {
        self.map.bind(targets, copies);
        for (&at, &value) in self.changed[label.index()].iter().zip(&copies[targets.len()..]) {
            self.current[at] = value;
        }
    }
}
