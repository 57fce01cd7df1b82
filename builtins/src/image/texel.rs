//! Between a pixel in memory, held as four 32-bit words, and a colour.
//!
//! The code serves every format, and all but one path folds away once the kernel is specialised.

use ferrocl_ir::{Hint, Inline, Space};

use super::format::{self, ABSENT, Field, Kind};
use crate::call::Address;
use crate::expr::{Val, Vals};
use crate::math::native_powr;
use crate::types::Scalar::{self, *};

/// An encoded format.
#[derive(Clone, Copy)]
pub(super) struct Layout<'a>(pub Val<'a>);

fn choose<'a>(
    condition: Val<'a>,
    then: impl FnOnce() -> Val<'a>,
    otherwise: impl FnOnce() -> Val<'a>,
) -> Val<'a> {
    condition.cx.branch(condition, Hint::None, || [then()], || [otherwise()])[0]
}

/// The value at a small index.
fn pick<'a>(values: &[Val<'a>], index: Val<'a>) -> Val<'a> {
    (1..values.len()).fold(values[0], |picked, at| picked.unless(index.eq(at), values[at]))
}

impl<'a> Layout<'a> {
    pub fn get(self, field: Field) -> Val<'a> {
        (self.0.bits() >> field.shift) & ((1 << field.bits) - 1)
    }

    fn is(self, kind: Kind) -> Val<'a> {
        self.get(format::KIND).eq(kind as u32)
    }

    fn is_signed(self) -> Val<'a> {
        self.is(Kind::Signed) | self.is(Kind::SignedFraction)
    }

    fn channel_bits(self) -> Val<'a> {
        self.0.bits().constant(8) << self.get(format::LOG_CHANNEL_BYTES)
    }

    fn channel_mask(self) -> Val<'a> {
        self.0.bits().constant(u32::MAX) >> -self.channel_bits()
    }

    /// The greatest integer that a channel holds.
    fn channel_limit(self) -> Val<'a> {
        self.channel_mask() >> self.is_signed().to(UInt)
    }

    /// Runs `access` on the pixel's elements, given how many there are.
    fn by_size(self, base: Val<'a>, access: &dyn Fn(Address<'a>, usize) -> Vals<'a>) -> Vals<'a> {
        fn from<'a>(log: usize, actual: Val<'a>, access: &dyn Fn(Scalar, usize) -> Vals<'a>) -> Vals<'a> {
            let this = || access([UChar, UShort, UInt][log.min(2)], 1 << log.saturating_sub(2));
            if log == 4 {
                this()
            } else {
                actual.cx.branch(actual.eq(log), Hint::None, this, || from(log + 1, actual, access))
            }
        }
        let typed = |element, count| access(Address { base, space: Space::Global, element, width: 1 }, count);
        from(0, self.get(format::LOG_PIXEL_BYTES), &typed)
    }

    pub fn load(self, address: Val<'a>) -> Vals<'a> {
        self.by_size(address, &|pixel, count| {
            (0..4)
                .map(|at| if at < count { pixel.load(at).to(UInt) } else { self.0.bits().constant(0) })
                .collect()
        })
    }

    pub fn store(self, address: Val<'a>, words: &[Val<'a>]) {
        self.by_size(address, &|pixel, count| {
            (0..count).for_each(|at| pixel.store(at, words[at]));
            Vals::new()
        });
    }

    /// The colour, as `Float` or as `UInt`. Words of zero give the border's.
    pub fn decode(self, words: &[Val<'a>], ty: Scalar) -> Vals<'a> {
        let name = if ty == Float { "image.decode_float" } else { "image.decode_integer" };
        let component = |at: usize| {
            let args = [&[self.0, self.get(format::swizzle(at)), self.0.constant(at)], words].concat();
            self.0.cx.shared(name, Inline::Always, &args, |args| {
                let (layout, channel, is_alpha) = (Layout(args[0]), args[1], args[2].eq(3));
                let bits = layout.extract(&args[3..], channel);
                let present = || if ty == Float { layout.to_float(bits, is_alpha) } else { bits };
                choose(channel.eq(ABSENT), || is_alpha.to(ty), present).into()
            })[0]
        };
        (0..4).map(component).collect()
    }

    /// A channel, extended to 32 bits.
    fn extract(self, words: &[Val<'a>], channel: Val<'a>) -> Val<'a> {
        let (bits, start) = (self.channel_bits(), channel * self.channel_bits());
        let word = pick(words, start >> 5);
        let signed = (word << -(start + bits)).cast(Int) >> -bits.cast(Int);
        self.is_signed().select(signed.bits(), (word >> start) & self.channel_mask())
    }

    fn to_float(self, bits: Val<'a>, is_alpha: Val<'a>) -> Val<'a> {
        let float =
            || bits.cast(Float).unless(self.channel_bits().eq(16), Val { ty: Half, ..bits }.to(Float));
        choose(self.is(Kind::Float), float, || {
            let fraction = bits.cast(Int).to(Float) * self.channel_limit().to(Float).recip();
            let linear = || fraction.unless(self.is_signed(), fraction.max(-1));
            choose(self.get(format::IS_SRGB).ne(0) & !is_alpha, || from_srgb(fraction), linear)
        })
    }

    /// The words for a colour of `Float` or `UInt` components.
    pub fn encode(self, color: &[Val<'a>]) -> Vals<'a> {
        let zero = self.0.bits().constant(0);
        let mut words = Vals::from_elem(zero, 4);
        for (at, &value) in color.iter().enumerate() {
            let args = [self.0, self.0.constant(at), value];
            let bits = self.0.cx.shared("image.encode", Inline::Always, &args, |args| {
                let (layout, is_alpha, value) = (Layout(args[0]), args[1].eq(3), args[2]);
                let bits =
                    if value.ty == Float { layout.quantize(value, is_alpha) } else { layout.saturate(value) };
                (bits & layout.channel_mask()).into()
            })[0];
            // Intensity and luminance read every component from the channel that red alone writes.
            let [channel, red] = [at, 0].map(|at| self.get(format::swizzle(at)));
            let is_stored = if at == 0 { channel.ne(ABSENT) } else { channel.ne(ABSENT) & channel.ne(red) };
            let start = channel * self.channel_bits();
            for (index, word) in words.iter_mut().enumerate() {
                *word = *word | (is_stored & (start >> 5).eq(index)).select(bits << start, 0);
            }
        }
        words
    }

    fn saturate(self, value: Val<'a>) -> Val<'a> {
        let limit = self.channel_limit();
        let signed = value.cast(Int).min(limit.cast(Int)).max(!limit.cast(Int));
        let saturated = self.is_signed().select(signed.bits(), value.min(limit));
        saturated.unless(self.channel_bits().eq(32), value)
    }

    fn quantize(self, value: Val<'a>, is_alpha: Val<'a>) -> Val<'a> {
        let float = || value.bits().unless(self.channel_bits().eq(16), value.to(Half).bits().to(UInt));
        choose(self.is(Kind::Float), float, || {
            let is_srgb = self.get(format::IS_SRGB).ne(0) & !is_alpha;
            let limit = self.channel_limit().to(Float);
            let scaled = choose(is_srgb, || to_srgb(value), || value) * limit;
            let signed = scaled.max(-limit - 1).unless(value.is_nan(), 0);
            self.is_signed().select(signed, scaled.max(0)).min(limit).rint().to(Int).bits()
        })
    }
}

fn from_srgb(x: Val) -> Val {
    x.le(0.04045).select(x * (1.0 / 12.92), native_powr((x + 0.055) / 1.055, x.constant(2.4)))
}

fn to_srgb(x: Val) -> Val {
    x.lt(0.003_130_8).select(x * 12.92, native_powr(x, x.constant(1.0 / 2.4)).fma(1.055, -0.055))
}
