//! The inverse trigonometric functions, in radians or in half turns.

use super::coefficients::*;
use super::odd_series;
use crate::expr::Val;
use std::f64::consts::PI;

/// A unit of angle, given by the size of half a turn.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Unit(f64);

pub(super) const RADIANS: Unit = Unit(PI);
pub(super) const HALF_TURNS: Unit = Unit(1.0);

impl Unit {
    fn convert(self, radians: Val) -> Val {
        if self == RADIANS { radians } else { radians * (self.0 / PI) }
    }

    /// `half_turns` less `angle` where `condition` holds, and `angle` elsewhere.
    fn reflect<'a>(self, angle: Val<'a>, condition: Val<'a>, half_turns: f64) -> Val<'a> {
        angle.unless(condition, angle.constant(self.0 * half_turns) - angle)
    }
}

/// Whether `|x|` is above one half; and `acos |x| / 2` if so, `asin |x|` if not.
fn folded_asin(x: Val, unit: Unit) -> (Val, Val) {
    let a = x.abs();
    let is_steep = a.gt(0.5);
    let square = is_steep.select(a.fma(-0.5, 0.5), a * a);
    let root = is_steep.select(square.sqrt(), a);
    (is_steep, unit.convert((root * square).fma(ASIN.at(square), root)))
}

pub(super) fn asin(x: Val, unit: Unit) -> Val {
    let (is_steep, angle) = folded_asin(x, unit);
    angle.unless(is_steep, angle.fma(-2.0, unit.0 / 2.0)).flip(x.sign())
}

pub(super) fn acos(x: Val, unit: Unit) -> Val {
    let (is_steep, angle) = folded_asin(x, unit);
    let steep = unit.reflect(angle + angle, x.lt(0.0), 1.0);
    is_steep.select(steep, x.constant(unit.0 / 2.0) - angle.flip(x.sign()))
}

pub(super) fn atan(x: Val, unit: Unit) -> Val {
    let a = x.abs();
    let is_steep = a.gt(1.0);
    let angle = unit.convert(odd_series(a.unless(is_steep, a.recip()), &ATAN));
    unit.reflect(angle, is_steep, 0.5).flip(x.sign())
}

pub(super) fn atan2<'a>(y: Val<'a>, x: Val<'a>, unit: Unit) -> Val<'a> {
    let (rise, run) = (y.abs(), x.abs());
    let is_steep = rise.gt(run);
    let ratio = is_steep.select(run, rise) / is_steep.select(rise, run);
    // Two zeros or two infinities have an angle but no ratio.
    let diagonal = x.constant(unit.0 / 4.0).unless(rise.eq(0.0), 0.0);
    let angle = unit.convert(odd_series(ratio, &ATAN)).unless(rise.eq(run), diagonal);
    unit.reflect(unit.reflect(angle, is_steep, 0.5), x.has_sign_bit(), 1.0).flip(y.sign())
}
