//! The OpenCL C library. Each test compares a function with a plain statement of its meaning in Rust.

mod atomics;
mod conversions;
mod groups;
mod images;
mod integers;
mod maths;
mod overloads;
mod vectors;

use half::f16;

use crate::harness::{Element, Test};

const PRELUDE: &str = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n";

/// A type of OpenCL C.
trait Number: Element + PartialOrd {
    const NAME: &str;

    /// The value with these low bits.
    fn with_bits(bits: u64) -> Self {
        bytemuck::pod_read_unaligned(&bits.to_le_bytes()[..size_of::<Self>()])
    }

    fn bits(self) -> u64 {
        bytemuck::bytes_of(&self).iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
    }
}

trait Integer: Number + Into<i128> {
    const BITS: u32 = 8 * size_of::<Self>() as u32;
    const LEAST: i128;
    const GREATEST: i128;

    fn wrapping(value: i128) -> Self {
        Self::with_bits(value as u64)
    }

    fn saturating(value: i128) -> Self {
        Self::wrapping(value.clamp(Self::LEAST, Self::GREATEST))
    }

    /// Numbers on both sides of each power of two, then random ones.
    fn samples() -> Vec<Self> {
        let edges = (0..Self::BITS).flat_map(|bit| [-1, 0, 1].map(|step| (1i128 << bit) + step));
        let mut random = fastrand::Rng::with_seed(1);
        let others = (0..200).map(|_| i128::from(random.i64(..) >> random.u32(..64)));
        edges.flat_map(|edge| [edge, -edge]).chain(others).map(Self::wrapping).collect()
    }
}

trait Float: Number + Into<f64> {
    /// The bits of precision.
    const DIGITS: i32;
    /// The exponent of the least normal number.
    const LEAST_EXPONENT: i32;

    fn nearest(value: f64) -> Self;

    /// The distance between neighbouring numbers around `value`.
    fn ulp(value: f64) -> f64 {
        let exponent = libm::ilogb(value).clamp(Self::LEAST_EXPONENT, 1 - Self::LEAST_EXPONENT);
        libm::ldexp(1.0, exponent + 1 - Self::DIGITS)
    }

    fn specials() -> Vec<Self> {
        let least = libm::ldexp(1.0, Self::LEAST_EXPONENT);
        let finite = [least, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 10.0, std::f64::consts::PI, 1.0 / Self::ulp(1.0)];
        let near = finite
            .iter()
            .flat_map(|&x| [-1, 0, 1].map(|step| Self::nearest(x).bits().wrapping_add_signed(step)));
        let infinity = Self::nearest(f64::INFINITY).bits();
        let magnitudes = near.chain([0, 1, 3, infinity - 1, infinity, Self::nearest(f64::NAN).bits()]);
        magnitudes.flat_map(|bits| [bits, bits | Self::nearest(-0.0).bits()]).map(Self::with_bits).collect()
    }

    /// Any bits, a moderate number, or one that is near 1, a multiple of a half, or a multiple of a right angle.
    fn random(random: &mut fastrand::Rng) -> Self {
        let signed = 2.0 * random.f64() - 1.0;
        let slight = libm::ldexp(signed, -random.i32(0..Self::DIGITS + 2));
        let whole = libm::ldexp(signed, random.i32(0..Self::DIGITS)).round();
        Self::nearest(match random.u8(..8) {
            0 | 1 => return Self::with_bits(random.u64(..)),
            2 => 1.0 + slight,
            3 => whole / 2.0,
            4 => whole * std::f64::consts::FRAC_PI_2,
            _ => libm::ldexp(signed, random.i32(-3..11)),
        })
    }
}

macro_rules! integers {
    ($($type:ty, $name:literal;)*) => {$(
        impl Number for $type {
            const NAME: &str = $name;
        }

        impl Integer for $type {
            const LEAST: i128 = <$type>::MIN as i128;
            const GREATEST: i128 = <$type>::MAX as i128;
        }
    )*};
}

integers!(i8, "char"; u8, "uchar"; i16, "short"; u16, "ushort"; i32, "int"; u32, "uint"; i64, "long"; u64, "ulong";);

macro_rules! floats {
    ($($type:ty, $name:literal, $nearest:expr;)*) => {$(
        impl Number for $type {
            const NAME: &str = $name;
        }

        impl Float for $type {
            const DIGITS: i32 = <$type>::MANTISSA_DIGITS as i32;
            const LEAST_EXPONENT: i32 = <$type>::MIN_EXP - 1;

            fn nearest(value: f64) -> Self {
                $nearest(value)
            }
        }
    )*};
}

floats! {
    // Rounding first, since `from_f64` rounds twice on some processors.
    f16, "half", |x: f64| f16::from_f64((x / Self::ulp(x)).round_ties_even() * Self::ulp(x));
    f32, "float", |x| x as f32;
    f64, "double", |x| x;
}

/// A test with a work-item for each row of inputs, named `x`, `y` and `z`, that stores each expression in turn.
/// The caller adds the buffer for the results.
fn map<T: Number, R: Number>(inputs: &[[T; 3]], expressions: &[impl AsRef<str>]) -> Test {
    let store = |(at, text): (usize, &str)| format!("out[i * {} + {at}] = {text};\n", expressions.len());
    let stores: String = expressions.iter().map(AsRef::as_ref).enumerate().map(store).collect();
    Test::new(format!(
        "{PRELUDE}typedef {} T;
        kernel void k(global const T *in, global {} *out) {{
            size_t i = get_global_id(0);
            T x = in[3 * i], y = in[3 * i + 1], z = in[3 * i + 2], part;
            int n;
            {stores}
        }}",
        T::NAME,
        R::NAME,
    ))
    .global([inputs.len()])
    .buffer(inputs)
}

/// Asserts the value of each expression, for one work-item.
#[track_caller]
fn assert_values<R: Number>(cases: &[(&str, R)]) {
    let (expressions, values): (Vec<&str>, Vec<R>) = cases.iter().copied().unzip();
    map::<f32, R>(&[[0.0, 1.0, f32::NAN]], &expressions).expect(&values).run();
}
