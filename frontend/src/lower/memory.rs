//! Places, and moving values into and out of them.

use ferrocl_builtins::{Scalar, ops};
use ferrocl_ir::{Access, Builder, EntityRef, Global, Linkage, Mem, Op, Space, Value, Values};
use smallvec::SmallVec;

use super::{Lowerer, static_data};
use crate::limits;
use crate::sources::Span;
use crate::symbol::sym;
use crate::tree::{Expr, ExprId, ExprKind, Lanes, Storage, Tree, VariableId};
use crate::types::{IMAGE_PARTS, Kind, Type};

/// A struct of more scalars than this is passed by address.
const VALUE_PARTS: u64 = 32;
/// An object of more scalars than this is copied and zeroed by a loop.
const UNROLLED_PARTS: u64 = 128;

/// A constant array of fewer scalars does better in registers.
const TABLE_PARTS: std::ops::Range<u64> = 5..1 << 16;

#[derive(Clone, Copy)]
pub struct Place {
    pub base: Value,
    offset: i32,
    space: Space,
    volatile: bool,
    /// Where each component of a vector is, counted from `offset`.
    lanes: Option<Lanes>,
    /// The read-only variable that starts at `base`.
    constant: Option<VariableId>,
}

impl Place {
    pub fn new(base: Value, space: Space) -> Place {
        Place { base, offset: 0, space, volatile: false, lanes: None, constant: None }
    }

    fn access(self, mem: Mem, offset: u32) -> Access {
        Access { volatile: self.volatile, ..Access::new(mem, self.space).at(self.offset + offset as i32) }
    }

    fn parts(self, tree: &Tree, ty: Type) -> Parts {
        let Some(lanes) = self.lanes else { return parts(tree, ty) };
        (0..ty.width()).map(|index| (u32::from(lanes.get(index)) * ty.scalar().size(), ty.scalar())).collect()
    }

    pub fn address(self, b: &mut Builder) -> Value {
        b.add(self.base, self.offset)
    }

    /// The place this many bytes on. The offset stays small enough that any part's can be added to it.
    fn plus(self, b: &mut Builder, bytes: Value) -> Place {
        let offset = b.known(bytes).and_then(|bytes| bytes.checked_add(self.offset as u64));
        match offset.filter(|&offset| offset < limits::TYPE_BYTES) {
            Some(offset) => Place { offset: offset as i32, ..self },
            None => Place { base: b.add(self.base, bytes), constant: None, ..self },
        }
    }

    pub fn at(self, b: &mut Builder, offset: u64) -> Place {
        let bytes = b.i64(offset);
        self.plus(b, bytes)
    }
}

/// The offsets and types of scalars.
pub type Parts = SmallVec<[(u32, Scalar); 4]>;

pub fn is_large(tree: &Tree, ty: Type) -> bool {
    ty.is_aggregate() && tree.types.layout(ty).parts > VALUE_PARTS
}

pub fn parts(tree: &Tree, ty: Type) -> Parts {
    let mut parts = Parts::new();
    add_parts(tree, ty, 0, &mut parts);
    if ty.is_aggregate() {
        parts.iter_mut().filter(|part| part.1 == Scalar::Bool).for_each(|part| part.1 = Scalar::UChar);
    }
    parts
}

fn add_parts(tree: &Tree, ty: Type, offset: u32, parts: &mut Parts) {
    let row =
        |scalar: Scalar, count: u32| (0..count).map(move |index| (offset + index * scalar.size(), scalar));
    match ty.kind {
        Kind::Void => {}
        Kind::Array(_) | Kind::Record(_) if tree.types.size(ty) == 0 => {}
        Kind::Array(_) => {
            let Some((element, Some(length))) = tree.types.elements(ty) else { return };
            let size = tree.types.size(element) as u32;
            (0..length as u32).for_each(|index| add_parts(tree, element, offset + index * size, parts));
        }
        Kind::Record(id) if tree.types.records[id].is_union => {
            let (size, unit) = (tree.types.size(ty) as u32, union_unit(tree, ty));
            parts.extend(row(unit, size / unit.size()));
        }
        Kind::Record(id) => {
            for member in &tree.types.records[id].members {
                add_parts(tree, member.ty, offset + member.offset as u32, parts);
            }
        }
        Kind::Image(..) => parts.extend(IMAGE_PARTS.iter().scan(offset, |next, &scalar| {
            *next += scalar.size();
            Some((*next - scalar.size(), scalar))
        })),
        _ => parts.extend(row(ty.scalar(), ty.width().into())),
    }
}

/// What to move a union in: its first scalar if that is at least a word, as then copies mostly match other accesses.
fn union_unit(tree: &Tree, ty: Type) -> Scalar {
    let (types, mut first) = (&tree.types, ty);
    while let Some(inner) =
        types.elements(first).map(|array| array.0).or_else(|| Some(types.record(first)?.members.first()?.ty))
    {
        first = inner;
    }
    let size = u64::from(first.scalar().size());
    // Both sides of a copy must agree, though a variable or `typedef` may give one an alignment of its own.
    let plain = Type::of(ty.kind);
    if size >= 4 && types.size(ty).is_multiple_of(size) { first.scalar() } else { word(tree, plain) }
}

/// The largest integer, up to 32 bits, that an object is made of.
fn word(tree: &Tree, ty: Type) -> Scalar {
    let layout = tree.types.layout(ty);
    [Scalar::UChar, Scalar::UShort, Scalar::UInt][(layout.size | layout.align | 4).trailing_zeros() as usize]
}

/// [`Lanes::get`], for an index that may not be known.
fn lane(b: &mut Builder, lanes: Lanes, index: Value) -> Value {
    let shift = b.mul(index, 4);
    let shifted = b.ushr(lanes.bits(), shift);
    b.and(shifted, 15)
}

/// Runs `body` with each multiple of `step` below `end`.
pub fn repeat(b: &mut Builder, end: Value, step: u32, body: impl FnOnce(&mut Builder, Value)) {
    let zero = b.i64(0);
    let next = |b: &mut Builder, state: &[Value]| {
        body(b, state[0]);
        [b.add(state[0], step)]
    };
    b.while_loop(&[zero], |b, state| b.ult(state[0], end), next);
}

impl Lowerer<'_, '_> {
    fn reserve(&mut self, ty: Type, variable: Option<ferrocl_ir::Variable>) -> Place {
        let layout = self.tree.types.layout(ty);
        Place::new(self.b.alloca(layout.size.max(1) as u32, layout.align as u16, variable), Space::Private)
    }

    pub(super) fn temporary(&mut self, ty: Type) -> Place {
        self.reserve(ty, None)
    }

    /// Leaves the address of a large parameter where a debugger finds it.
    pub(super) fn note_address(&mut self, id: VariableId, address: Value) {
        self.locate(self.tree.variables[id].span);
        let description = self.linker.as_mut().and_then(|linker| linker.describe(id));
        let place = self.reserve(Type::SIZE, description);
        self.store(place, Type::SIZE, &[address]);
    }

    /// Gives an automatic variable its memory. A table that is only ever read is shared by all work-items.
    pub(super) fn allocate(&mut self, id: VariableId) -> Place {
        let variable = &self.tree.variables[id];
        let is_table = variable.other_uses == 0 && variable.ty.is_array() && variable.name != sym::EMPTY;
        let parts = self.tree.types.layout(variable.ty).parts;
        let data = match &variable.storage {
            Storage::Automatic(Some(initialiser)) if is_table && TABLE_PARTS.contains(&parts) => {
                static_data(self.tree, initialiser).ok()
            }
            _ => None,
        };
        self.locate(variable.span);
        let place = match (data, &mut self.linker) {
            (Some(data), Some(linker)) => {
                let global = linker.table(id, &data);
                Place::new(self.b.pure(Op::Global(global), &[], ferrocl_ir::Type::I64), Space::Constant)
            }
            (_, linker) => {
                let description = linker.as_mut().and_then(|linker| linker.describe(id));
                self.reserve(self.tree.stored_type(variable), description)
            }
        };
        self.variables.insert(id, place);
        place
    }

    pub(super) fn initialise(&mut self, id: VariableId) {
        let variable = &self.tree.variables[id];
        let (Storage::Automatic(Some(initialiser)), Some(&place)) =
            (&variable.storage, self.variables.get(&id))
        else {
            return;
        };
        if place.space == Space::Constant {
            return;
        }
        if initialiser.is_partial {
            self.locate(variable.span);
            self.fill(place, self.tree.stored_type(variable), None);
        }
        // The value of a range of elements is evaluated once.
        for copies in initialiser.values.chunk_by(|a, b| a.1 == b.1) {
            let (value, ty) = (copies[0].1, self.tree.exprs[copies[0].1].ty);
            let targets: SmallVec<[Place; 2]> =
                copies.iter().map(|copy| place.at(&mut self.b, copy.0)).collect();
            if is_large(self.tree, ty) {
                let source = self.holder(value);
                targets.iter().for_each(|&target| self.fill(target, ty, Some(source)));
            } else {
                let values = self.value(value);
                self.locate(variable.span);
                targets.iter().for_each(|&target| self.store(target, ty, &values));
            }
        }
    }

    /// The address of a variable that is not automatic. In a constant, a `Global` has the variable's own number.
    fn static_address(&mut self, id: VariableId, span: Span) -> Value {
        let global = self.linker.as_mut().map_or(Global::new(id.index()), |linker| linker.global(id, span));
        self.b.pure(Op::Global(global), &[], ferrocl_ir::Type::I64)
    }

    /// Where an expression is. A value is first put somewhere.
    pub(super) fn place(&mut self, id: ExprId) -> Place {
        let Expr { kind, ty, span } = self.tree.exprs[id];
        if !self.enter(span) {
            return Place::new(self.refuse(Type::SIZE, span)[0], Space::Private);
        }
        let place = match kind {
            ExprKind::Variable(variable) => self.variable(variable, id),
            ExprKind::Literal(variable) => {
                self.initialise(variable);
                self.variable(variable, id)
            }
            ExprKind::Deref(pointer) => {
                Place::new(self.followed(pointer, ty, span), ty.space.unwrap_or(Space::Private))
            }
            ExprKind::Member(whole, offset) => self.place(whole).at(&mut self.b, offset.into()),
            ExprKind::Index(whole, index) => {
                let (mut whole, mut index) = (self.place(whole), self.scalar(index));
                self.locate(span);
                if let Some(lanes) = whole.lanes.take() {
                    index = lane(&mut self.b, lanes, index);
                }
                let bytes = self.b.mul(index, self.tree.types.size(ty));
                whole.plus(&mut self.b, bytes)
            }
            ExprKind::Swizzle(whole, lanes) if ty.is_vector() => {
                Place { lanes: Some(lanes), ..self.place(whole) }
            }
            ExprKind::Swizzle(whole, lanes) => {
                self.place(whole).at(&mut self.b, u64::from(lanes.get(0)) * self.tree.types.size(ty))
            }
            _ if is_large(self.tree, ty) => self.holder(id),
            _ => {
                let (values, place) = (self.value(id), self.temporary(ty));
                self.store(place, ty, &values);
                place
            }
        };
        self.depth -= 1;
        Place { volatile: ty.is_volatile, ..place }
    }

    fn variable(&mut self, id: VariableId, expr: ExprId) -> Place {
        let (variable, span) = (&self.tree.variables[id], self.tree.exprs[expr].span);
        let space = variable.ty.space.unwrap_or(Space::Private);
        if let Storage::Static(linkage, _) = variable.storage {
            let is_fresh_literal = variable.name == sym::EMPTY && self.linker.is_none();
            let is_fixed = variable.ty.is_read_only() && linkage != Linkage::Weak || is_fresh_literal;
            return Place {
                constant: is_fixed.then_some(id),
                ..Place::new(self.static_address(id, span), space)
            };
        }
        match self.variables.get(&id) {
            Some(&place) => place,
            None if self.linker.is_none() => Place::new(self.refuse(Type::SIZE, span)[0], space),
            // A literal or temporary in a place that no block encloses, such as a parameter's type.
            None => self.allocate(id),
        }
    }

    pub(super) fn load(&mut self, place: Place, ty: Type) -> Values {
        let parts = place.parts(self.tree, ty);
        let load = |(offset, scalar): (u32, Scalar)| {
            let access = place.access(scalar.mem(), offset);
            let value = self.known_load(place, access).unwrap_or_else(|| self.b.load(access, place.base));
            if scalar == Scalar::Bool { self.b.ne(value, 0) } else { value }
        };
        parts.into_iter().map(load).collect()
    }

    /// Reads a read-only variable now.
    fn known_load(&mut self, place: Place, access: Access) -> Option<Value> {
        let variable = &self.tree.variables[place.constant.filter(|_| !access.volatile)?];
        let Storage::Static(_, Some(data)) = &variable.storage else { return None };
        let (start, size) = (access.offset as u64, u64::from(access.bytes()));
        if start + size > self.tree.types.size(variable.ty) {
            return None;
        }
        if let Some(&(at, target, addend)) =
            data.addresses.iter().find(|address| address.0 < start + size && start < address.0 + 8)
        {
            let address = (at == start && access.mem == Mem::I64)
                .then(|| self.static_address(target, variable.span))?;
            return Some(self.b.add(address, addend));
        }
        let bytes: [u8; 8] =
            std::array::from_fn(|index| data.bytes.get(start as usize + index).copied().unwrap_or(0));
        Some(self.b.constant(access.mem.ty(), access.mem.decode(&bytes)))
    }

    pub(super) fn store(&mut self, place: Place, ty: Type, values: &[Value]) {
        for ((offset, scalar), &value) in place.parts(self.tree, ty).into_iter().zip(values) {
            let value = if scalar == Scalar::Bool {
                ops::convert(&mut self.b, value, scalar, Scalar::UChar)
            } else {
                value
            };
            self.b.store(place.access(scalar.mem(), offset), place.base, value);
        }
    }

    /// Copies an object, or with no source zeroes it.
    pub(super) fn fill(&mut self, target: Place, ty: Type, source: Option<Place>) {
        let transfer =
            |b: &mut Builder, target: Place, source: Option<Place>, (offset, scalar): (u32, Scalar)| {
                let value = match source {
                    Some(source) => b.load(source.access(scalar.mem(), offset), source.base),
                    None => b.constant(scalar.mem().ty(), 0),
                };
                b.store(target.access(scalar.mem(), offset), target.base, value);
            };
        let layout = self.tree.types.layout(ty);
        if layout.parts <= UNROLLED_PARTS {
            return parts(self.tree, ty)
                .into_iter()
                .for_each(|part| transfer(&mut self.b, target, source, part));
        }
        let (unit, end) = (word(self.tree, ty), self.b.i64(layout.size));
        repeat(&mut self.b, end, unit.size(), |b, at| {
            let (target, source) = (target.plus(b, at), source.map(|source| source.plus(b, at)));
            transfer(b, target, source, (0, unit));
        });
    }

    /// A private copy of an object.
    pub(super) fn duplicate(&mut self, source: Place, ty: Type) -> Place {
        let copy = self.temporary(ty);
        self.fill(copy, ty, Some(source));
        copy
    }
}
