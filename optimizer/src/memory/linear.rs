//! Byte offsets as sums of terms, modulo 2^32.
//!
//! An offset into an object fits 32 bits, so it can be worked out in them whatever types the source used, and
//! the terms can be added in any order: first those that change least often.

use ferrocl_ir::{Builder, Value};
use smallvec::SmallVec;

/// A sum with more terms than this is not taken apart, so that shared work is not repeated without bound.
const MOST_TERMS: usize = 8;

#[derive(Clone, Default)]
pub struct Linear {
    /// `I32` values and their factors.
    terms: SmallVec<[(Value, u32); 4]>,
    pub constant: u32,
}

impl Linear {
    pub fn constant(constant: u32) -> Linear {
        Linear { terms: SmallVec::new(), constant }
    }

    pub fn of(value: Value) -> Linear {
        Linear { terms: smallvec::smallvec![(value, 1)], constant: 0 }
    }

    pub fn is_long(&self) -> bool {
        self.terms.len() > MOST_TERMS
    }

    pub fn is_in_scope(&self, b: &Builder) -> bool {
        self.terms.iter().all(|&(value, _)| b.in_scope(value))
    }

    /// Whether the sum of the terms certainly is.
    pub fn is_multiple_of(&self, factor: u32) -> bool {
        self.terms.iter().all(|(_, weight)| weight % factor == 0)
    }

    pub fn is_one_value(&self) -> bool {
        matches!(self.terms[..], [(_, 1)]) && self.constant == 0
    }

    pub fn times(&self, factor: u32) -> Linear {
        Linear::default().plus(self, factor)
    }

    /// This sum plus a multiple of another.
    pub fn plus(mut self, other: &Linear, factor: u32) -> Linear {
        self.constant = self.constant.wrapping_add(other.constant.wrapping_mul(factor));
        for &(value, weight) in &other.terms {
            let weight = weight.wrapping_mul(factor);
            match self.terms.iter_mut().find(|(term, _)| *term == value) {
                Some((_, old)) => *old = old.wrapping_add(weight),
                None => self.terms.push((value, weight)),
            }
        }
        self.terms.retain(|(_, weight)| *weight != 0);
        self
    }

    /// Emits the sum of the terms, without the constant. `rank` orders values by how often they change.
    pub fn emit_terms(
        &self,
        b: &mut Builder,
        rank: impl Fn(&Builder, Value) -> (usize, u8),
    ) -> Option<Value> {
        let mut terms: SmallVec<[_; 8]> = self
            .terms
            .iter()
            .map(|&(value, weight)| {
                ((rank(b, value), (weight as i32).unsigned_abs()), (weight as i32) < 0, value)
            })
            .collect();
        terms.sort_unstable();
        let mut sum = None;
        for group in terms.chunk_by(|a, b| a.0 == b.0) {
            let ((_, weight), negative, first) = group[0];
            let inner = group[1..].iter().fold(first, |sum, &(_, sign, value)| {
                if sign == negative { b.add(sum, value) } else { b.sub(sum, value) }
            });
            let (scaled, before) = (b.mul(inner, weight), sum.unwrap_or_else(|| b.i32(0)));
            sum = Some(if negative { b.sub(before, scaled) } else { b.add(before, scaled) });
        }
        sum
    }
}
