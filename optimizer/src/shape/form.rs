//! How a value runs across the work-items of a tile.
//!
//! A form sorts the work-items into classes. Within one, values differ by known offsets from that of the first
//! work-item, its leader. So a uniform value is one class with no offsets, an id is one class with offsets 0, 1,
//! 2, and a value about which nothing is known has a class for each work-item.

use std::hash::Hash;
use std::ops::{Index, Range};

use ferrocl_ir::{Binary, Type, fold};
use rustc_hash::FxHashMap;

use super::LowBits;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Form(u32);

impl Form {
    pub const UNIFORM: Form = Form(0);
}

pub struct FormData {
    /// Each work-item's class, and its offset from the leader.
    pub class: Vec<u8>,
    pub offsets: Vec<i64>,
    /// The leader of each class.
    pub leaders: Vec<u8>,
    /// Whether the value is kept in vectors; then it has no offsets. Otherwise it is kept as its leaders.
    pub is_wide: bool,
    /// The vectors that differ from all before them, and for each vector the one of those that it equals.
    pub distinct: Vec<u8>,
    pub copy_of: Vec<u8>,
    pub has_offsets: bool,
}

impl FormData {
    /// Whether addresses of this form are neither shared by the lanes of a class nor `bytes` apart.
    pub fn is_scattered(&self, bytes: u32) -> bool {
        self.is_wide || (self.has_offsets && (self.class[1], self.offsets[1]) != (0, bytes.into()))
    }

    /// How many values it takes to keep a value of this form.
    pub fn parts(&self) -> usize {
        if self.is_wide { self.distinct.len() } else { self.leaders.len() }
    }
}

/// The distance from the least of some offsets to the greatest.
pub fn span(offsets: &[i64]) -> u64 {
    offsets.iter().max().zip(offsets.iter().min()).map_or(0, |(last, first)| last.abs_diff(*first))
}

/// How an operation makes its result's form from those of two operands.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Rule {
    /// Nothing is known but that equal operands give equal results.
    Any,
    /// `first + second * factor`, modulo two to the power of `width`.
    Sum { factor: i64, width: u32 },
    /// One or the other, the same one for all work-items.
    Either,
    /// The first, in classes that the second is the same across.
    Within,
    /// A bitwise operation with a constant, on a first operand with these low bits.
    Bits(Binary, u64, LowBits),
}

/// The forms over one tile.
pub struct Forms {
    pub lanes: usize,
    pub items: usize,
    /// The form about which nothing is known.
    pub general: Form,
    forms: Vec<FormData>,
    ids: FxHashMap<(Vec<u8>, Vec<i64>), Form>,
    results: FxHashMap<(Rule, Form, Form), Form>,
}

impl Forms {
    pub fn new(lanes: usize, items: usize) -> Forms {
        let (ids, results) = Default::default();
        let mut forms = Forms { lanes, items, general: Form::UNIFORM, forms: Vec::new(), ids, results };
        forms.intern(64, |_| ((), 0));
        forms.general = forms.intern(64, |item| (item, 0));
        forms
    }

    /// The work-items of a vector.
    pub fn items_of(&self, vector: usize) -> Range<usize> {
        vector * self.lanes..(vector + 1) * self.lanes
    }

    /// The form whose classes are the work-items with equal keys, from each one's key and value modulo 2^width.
    pub fn intern<K: Hash + Eq>(&mut self, width: u32, describe: impl Fn(usize) -> (K, i64)) -> Form {
        let (mut class, mut offsets, mut leaders) = (Vec::new(), Vec::new(), Vec::new());
        let mut classes = FxHashMap::with_capacity_and_hasher(self.items, Default::default());
        for item in 0..self.items {
            let (key, value) = describe(item);
            let &mut (number, first) = classes.entry(key).or_insert_with(|| {
                leaders.push(item as u8);
                ((leaders.len() - 1) as u8, value)
            });
            class.push(number);
            offsets.push(value.wrapping_sub(first) << (64 - width) >> (64 - width));
        }
        let key = (class, offsets);
        if let Some(&form) = self.ids.get(&key) {
            return form;
        }
        let (class, offsets) = key.clone();
        let classes_in =
            |vector: &[u8]| vector.iter().fold(0u128, |set, &class| set | 1 << class).count_ones() as usize;
        let is_wide = class.chunks(self.lanes).any(|vector| classes_in(vector) > (self.lanes / 4).max(1));
        let has_offsets = offsets.iter().any(|&offset| offset != 0);
        if is_wide && has_offsets {
            return self.split(&class, &offsets);
        }
        let (vectors, mut distinct) = (class.chunks(self.lanes).collect::<Vec<_>>(), Vec::<u8>::new());
        let copy_of = (0..vectors.len()).map(|at| {
            distinct.iter().position(|&other| vectors[usize::from(other)] == vectors[at]).unwrap_or_else(
                || {
                    distinct.push(at as u8);
                    distinct.len() - 1
                },
            ) as u8
        });
        let (copy_of, form) = (copy_of.collect(), Form(self.forms.len() as u32));
        self.forms.push(FormData { class, offsets, leaders, is_wide, distinct, copy_of, has_offsets });
        self.ids.insert(key, form);
        form
    }

    fn split(&mut self, class: &[u8], offsets: &[i64]) -> Form {
        self.intern(64, |item| ((class[item], offsets[item]), 0))
    }

    pub fn apply(&mut self, rule: Rule, a: Form, b: Form) -> Form {
        if a == self.general || b == self.general {
            return self.general;
        }
        if a == b && (a == Form::UNIFORM || rule == Rule::Either) {
            return a;
        }
        if let Some(&form) = self.results.get(&(rule, a, b)) {
            return form;
        }
        let (x, y) = (&self[a], &self[b]);
        let items = (0..self.items).map(|item| {
            let (classes, p, q) = ((x.class[item], y.class[item]), x.offsets[item], y.offsets[item]);
            match rule {
                Rule::Any => ((classes, p, q), 0),
                Rule::Sum { factor, .. } => ((classes, 0, 0), p.wrapping_add(q.wrapping_mul(factor))),
                Rule::Either => ((classes, p.wrapping_sub(q), 0), p),
                Rule::Within => ((classes, q, 0), p),
                // Work-items that carry alike out of the known bits agree in all the others.
                Rule::Bits(op, constant, known) => {
                    let sum = (known.bits as i64).wrapping_add(p);
                    let low = LowBits::new(known.count, sum as u64).bits;
                    let value =
                        fold::evaluate(ferrocl_ir::Op::Binary(op), Type::I64, Type::I64, &[low, constant]);
                    ((classes, sum >> known.count, 0), value.unwrap_or(0) as i64)
                }
            }
        });
        let items: Vec<_> = items.collect();
        let form =
            self.intern(if let Rule::Sum { width, .. } = rule { width } else { 64 }, |item| items[item]);
        self.results.insert((rule, a, b), form);
        form
    }
}

impl Index<Form> for Forms {
    type Output = FormData;

    fn index(&self, form: Form) -> &FormData {
        &self.forms[form.0 as usize]
    }
}
