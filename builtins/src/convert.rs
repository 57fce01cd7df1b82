//! Casts, `convert_*` with saturation and rounding, and `as_*`.

use ferrocl_ir::Convert;

use crate::call::Call;
use crate::expr::{Val, Vals};
use crate::table::{Body::Whole, FIXED, NUMBERS, Row, row};
use crate::types::Rounding;
use crate::types::Scalar::{self, *};

pub(crate) const ROWS: &[Row] = &[
    row("convert_@#{|_sat}{|_rte|_rtz|_rtp|_rtn}", NUMBERS, "Dn(Tn)", Whole(convert)),
    row("as_@#", NUMBERS, "Dn(Tm)", Whole(as_type)).reinterpretation(),
    row("as_@#", FIXED, "Dn(const void*)", Whole(as_type)).reinterpretation(),
    row("as_{size_t|uintptr_t}", NUMBERS, "ulong({Tm|const void*})", Whole(as_type)).reinterpretation(),
    row("as_{ptrdiff_t|intptr_t}", NUMBERS, "long({Tm|const void*})", Whole(as_type)).reinterpretation(),
];

fn convert<'a>(call: &Call<'a>) -> Vals<'a> {
    let (to, mode) = (call.result_scalar(), Rounding::of(call.name));
    let component = |&x: &Val<'a>| {
        if to.is_float() {
            return x.rounded_to(to, mode.unwrap_or(Rounding::NearestEven));
        }
        let whole = match mode.filter(|_| x.ty.is_float()) {
            Some(Rounding::NearestEven) => x.widened().rint(),
            Some(Rounding::Up) => x.widened().ceil(),
            Some(Rounding::Down) => x.widened().floor(),
            Some(Rounding::TowardZero) | None => x,
        };
        if call.name.contains("_sat") { whole.saturated_to(to) } else { whole.to(to) }
    };
    call.args[0].iter().map(component).collect()
}

fn as_type<'a>(call: &Call<'a>) -> Vals<'a> {
    reinterpret(&call.args[0], call.result_scalar())[..call.result_width()].into()
}

pub(crate) fn reinterpret<'a>(values: &[Val<'a>], to: Scalar) -> Vals<'a> {
    let (from, mut values) = (values[0].ty, Vals::from(values));
    if values.len() == 3 {
        values.push(values[0].constant(0));
    }
    if from.size() >= to.size() {
        let piece = move |x: Val<'a>, at: u32| (x.bits() >> (at * to.bits())).to(to.unsigned()).cast(to);
        return values
            .iter()
            .flat_map(|&x| (0..from.size() / to.size()).map(move |at| piece(x, at)))
            .collect();
    }
    let join = |pieces: &[Val<'a>]| {
        let placed =
            pieces.iter().zip(0u32..).map(|(x, at)| x.bits().to(to.unsigned()) << (at * from.bits()));
        placed.reduce(|low, high| low | high).expect("a chunk is not empty").cast(to)
    };
    values.chunks((to.size() / from.size()) as usize).map(join).collect()
}

impl<'a> Val<'a> {
    /// C's cast.
    pub fn to(self, to: Scalar) -> Val<'a> {
        let from = self.ty;
        match (from, to) {
            _ if from == to => self,
            (_, Bool) => self.ne(0),
            (Bool, _) if to.is_float() => self.select(self.cx.constant(to, 1), 0),
            (Half, _) => self.widened().to(to),
            (Double, Half) => self.rounded_to_odd().to(Half),
            (_, Half) => self.to(Float).convert(Convert::ToHalf, Half),
            (Float | Double, Float | Double) => self.convert(Convert::Resize, to),
            (Float | Double, UInt | ULong) => self.convert(Convert::ToUnsigned, to),
            (Float | Double, Int | Long) => self.convert(Convert::ToSigned, to),
            (Float | Double, _) => self.to(Int).to(to),
            (UInt | ULong, Float | Double) => self.convert(Convert::FromUnsigned, to),
            (_, Float | Double) => self.convert(Convert::FromSigned, to),
            (_, Long | ULong) if from.is_signed() => self.convert(Convert::SExt, to),
            (Bool, _) | (_, Long | ULong) => self.convert(Convert::ZExt, to),
            _ if from.range().0 >= to.range().0 && from.range().1 <= to.range().1 => Val { ty: to, ..self },
            _ => {
                let low = self.convert(Convert::Truncate, Int);
                self.cx.make(to, |b| b.wrap(low.raw, to.mem()))
            }
        }
    }

    /// The nearest value of an integer type, cutting off any fraction. NaN gives zero.
    pub fn saturated_to(self, to: Scalar) -> Val<'a> {
        let (x, (least, greatest)) = (self.widened(), to.range());
        if !x.ty.is_float() {
            let x = if x.ty.range().0 < least { x.max(least) } else { x };
            return if x.ty.range().1 > greatest { x.min(greatest) } else { x }.to(to);
        }
        let whole = match to {
            // The conversion itself gives the greatest unsigned or least signed value out of range.
            UInt | ULong => x.max(0).to(to),
            Int | Long => x.to(to).unless(x.ge(greatest + 1), greatest),
            _ => Val { ty: to, ..x.max(least).min(greatest).to(Int) },
        };
        if to.is_signed() { whole.unless(x.is_nan(), 0) } else { whole }
    }

    /// Converts to a floating type: the nearest value, moved one step if it lies on the wrong side.
    pub fn rounded_to(self, to: Scalar, mode: Rounding) -> Val<'a> {
        let digits = if self.ty.is_float() { self.ty.mantissa_bits() } else { self.ty.bits() };
        let nearest = self.to(to);
        if mode == Rounding::NearestEven || digits <= to.mantissa_bits() {
            return nearest;
        }
        let (above, below) = nearest.sides_of(self);
        let is_negative = nearest.has_sign_bit();
        let (shrinks, grows) = match mode {
            Rounding::Up => (below & is_negative, below & !is_negative),
            Rounding::Down => (above & !is_negative, above & is_negative),
            _ => (is_negative.select(below, above), above.constant(0)),
        };
        let bits = nearest.bits();
        (bits + grows.to(bits.ty) - shrinks.to(bits.ty)).cast(to)
    }

    /// Whether this is above, and whether it is below, the value that it was rounded from.
    fn sides_of(self, exact: Val<'a>) -> (Val<'a>, Val<'a>) {
        if exact.ty.is_float() || self.ty == Half {
            // An integer that a float cannot hold is far beyond every finite half.
            let exact = if exact.ty.is_float() { exact } else { exact.to(Float) };
            return (self.to(exact.ty).gt(exact), self.to(exact.ty).lt(exact));
        }
        let (back, overflows) = (self.to(exact.ty), self.ge(exact.ty.range().1 + 1));
        (overflows | back.gt(exact), !overflows & back.lt(exact))
    }

    /// A double as a float whose last bit records what was lost, so that rounding it again is harmless.
    fn rounded_to_odd(self) -> Val<'a> {
        let cut = self.rounded_to(Float, Rounding::TowardZero);
        (cut.bits() | cut.to(Double).ne(self).to(UInt)).cast(Float)
    }
}
