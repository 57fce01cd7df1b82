//! Reads a source value in the way that its user needs: for one work-item, for one vector, or in another form.

use ferrocl_ir::{Binary, EntityRef, Op, Type, Value, Values};
use smallvec::SmallVec;

use super::Widen;
use crate::shape::{Form, FormData};

pub type LaneBits = SmallVec<[u64; 16]>;

impl<'a> Widen<'a, '_> {
    pub(super) fn form(&self, value: Value) -> &'a FormData {
        &self.forms[self.shapes[value].form]
    }

    pub(super) fn at(&mut self, value: Value, item: usize) -> Value {
        let (form, lanes) = (self.form(value), self.forms.lanes);
        if !form.is_wide {
            let leader = self.parts[value.index()][usize::from(form.class[item])];
            return if form.offsets[item] == 0 { leader } else { self.b.add(leader, form.offsets[item]) };
        }
        let vector = self.vector(value, item / lanes);
        if !self.b.ty(vector).is_bool() {
            return self.b.extract(vector, item % lanes);
        }
        let bits = self.b.pure(Op::MaskBits, &[vector], Type::I32);
        let bit = self.b.and(bits, 1u32 << (item % lanes));
        self.b.ne(bit, 0)
    }

    pub(super) fn vector(&mut self, value: Value, vector: usize) -> Value {
        let (form, parts) = (self.form(value), &self.parts[value.index()]);
        if form.is_wide {
            return parts[usize::from(form.copy_of[vector])];
        }
        let items = self.forms.items_of(vector);
        let classes = &form.class[items.clone()];
        let mut result = self.b.splat(parts[usize::from(classes[0])]);
        for (lane, class) in
            classes.iter().enumerate().filter(|&(lane, class)| !classes[..lane].contains(class)).skip(1)
        {
            let members: LaneBits = classes.iter().map(|other| u64::from(other == class)).collect();
            let (members, leader) =
                (self.b.lanes(Type::BOOL, &members), self.b.splat(parts[usize::from(classes[lane])]));
            result = self.b.select(members, leader, result);
        }
        if form.has_offsets {
            let offsets: LaneBits = form.offsets[items].iter().map(|&offset| offset as u64).collect();
            let offsets = self.b.lanes(self.source.ty(value), &offsets);
            result = self.b.add(result, offsets);
        }
        result
    }

    /// The scalar that all lanes of a vector hold, if they certainly agree.
    pub(super) fn uniform_in(&mut self, value: Value, vector: usize) -> Option<Value> {
        let (form, items) = (self.form(value), self.forms.items_of(vector));
        let key = |item: usize| (form.class[item], form.offsets[item]);
        (!form.is_wide && items.clone().all(|item| key(item) == key(items.start)))
            .then(|| self.at(value, items.start))
    }

    /// The parts of a value, as one of a form that says no more than its own.
    pub(super) fn in_form(&mut self, value: Value, form: Form) -> Values {
        let (data, ty) = (&self.forms[form], self.source.ty(value));
        match data.is_wide {
            _ if self.shapes[value].form == form => self.parts[value.index()].clone(),
            _ if self.source.is_undef(value) => {
                smallvec::smallvec![self.b.undef(ty.with_wide(data.is_wide)); data.parts()]
            }
            true => data.distinct.iter().map(|&vector| self.vector(value, vector.into())).collect(),
            false => data.leaders.iter().map(|&item| self.at(value, item.into())).collect(),
        }
    }

    /// `Any` or `All` over the tile.
    pub(super) fn across(&mut self, op: Op, mask: Value) -> Value {
        let join = if op == Op::Any { Binary::Or } else { Binary::And };
        let joined = self.parts[mask.index()]
            .iter()
            .copied()
            .reduce(|a, b| self.b.binary(join, a, b))
            .expect("a part");
        if self.b.ty(joined).wide { self.b.pure(op, &[joined], Type::BOOL) } else { joined }
    }

    /// A mask, unless it is the same for all work-items: code runs only while one is active, so then all are.
    pub(super) fn varying(&self, mask: Option<Value>) -> Option<Value> {
        mask.filter(|&mask| !self.shapes[mask].is_uniform())
    }

    /// Whether any work-item of a class is in a mask.
    pub(super) fn any_in_class(&mut self, mask: Option<Value>, form: &FormData, class: usize) -> Value {
        let Some(mask) = mask.filter(|_| form.leaders.len() > 1) else { return self.b.bool(true) };
        let mut found = self.b.bool(false);
        for vector in 0..self.tile.vectors() {
            let members: LaneBits = self
                .forms
                .items_of(vector)
                .map(|item| u64::from(usize::from(form.class[item]) == class))
                .collect();
            let (members, active) = (self.b.lanes(Type::BOOL, &members), self.vector(mask, vector));
            let both = self.b.and(active, members);
            let any = self.b.any(both);
            found = self.b.or(found, any);
        }
        found
    }
}
