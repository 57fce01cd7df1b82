//! The integer functions, against arithmetic in 128 bits.

use super::{Integer, assert_values, map};

type Meaning<'a> = &'a dyn Fn(i128, i128, i128) -> i128;

fn check<T: Integer>() {
    let (samples, mut random) = (T::samples(), fastrand::Rng::with_seed(2));
    let inputs: Vec<[T; 3]> =
        (0..3000).map(|_| [(); 3].map(|()| *random.choice(&samples).unwrap())).collect();
    let bits = |x: i128| T::wrapping(x).bits();
    let high = |x: i128, y: i128| x.wrapping_mul(y) >> T::BITS;
    let saturated = |x: i128| T::saturating(x).into();
    // The kernels' offset and count for bit fields.
    let field =
        |z: i128| (z as u32 % (T::BITS / 2), (z >> 3) as u32 % (T::BITS / 2) * ((z as u32 >> 7 & 1) + 1) / 2);
    let options = format!("-DAT=(z&{0}) -DCOUNT=((z>>3&{0})*((z>>7&1)+1)/2)", T::BITS / 2 - 1);
    let top = |x: i128, z: i128| x << (128 - field(z).0 - field(z).1).min(127);
    let cases: &[(&str, Meaning)] = &[
        ("abs(x)", &|x, _, _| x.abs()),
        ("abs_diff(x, y)", &|x, y, _| (x - y).abs()),
        ("add_sat(x, y)", &|x, y, _| saturated(x + y)),
        ("sub_sat(x, y)", &|x, y, _| saturated(x - y)),
        ("hadd(x, y)", &|x, y, _| (x + y) >> 1),
        ("rhadd(x, y)", &|x, y, _| (x + y + 1) >> 1),
        ("clamp(x, min(y, z), max(y, z))", &|x, y, z| x.clamp(y.min(z), y.max(z))),
        ("clz(x)", &|x, _, _| (bits(x).leading_zeros() + T::BITS - 64).into()),
        ("ctz(x)", &|x, _, _| x.trailing_zeros().min(T::BITS).into()),
        ("popcount(x)", &|x, _, _| bits(x).count_ones().into()),
        ("mul_hi(x, y)", &|x, y, _| high(x, y)),
        ("mad_hi(x, y, z)", &|x, y, z| high(x, y) + z),
        ("mad_sat(x, y, z)", &|x, y, z| saturated(x.saturating_mul(y).saturating_add(z))),
        ("rotate(x, y)", &|x, y, _| {
            let shifted = i128::from(bits(x)) << (y as u32 % T::BITS);
            shifted | shifted >> T::BITS
        }),
        ("bitselect(x, y, z)", &|x, y, z| x & !z | y & z),
        ("select(x, y, z)", &|x, y, z| if z == 0 { x } else { y }),
        ("bit_reverse(x)", &|x, _, _| (bits(x).reverse_bits() >> (64 - T::BITS)).into()),
        ("bitfield_extract_unsigned(x, AT, COUNT)", &|x, _, z| x >> field(z).0 & ((1 << field(z).1) - 1)),
        ("bitfield_extract_signed(x, AT, COUNT)", &|x, _, z| {
            top(x, z).checked_shr(128 - field(z).1).unwrap_or(0)
        }),
        ("bitfield_insert(x, y, AT, COUNT)", &|x, y, z| {
            let mask = ((1 << field(z).1) - 1) << field(z).0;
            x & !mask | y << field(z).0 & mask
        }),
    ];
    for (expression, exact) in cases {
        let expected: Vec<T> =
            inputs.iter().map(|&[x, y, z]| T::wrapping(exact(x.into(), y.into(), z.into()))).collect();
        map::<T, T>(&inputs, &[expression]).options(&options).expect(&expected).run();
    }
}

#[test]
fn narrow_integers() {
    [check::<i8>, check::<u8>, check::<i16>, check::<u16>].iter().for_each(|check| check());
}

#[test]
fn wide_integers() {
    [check::<i32>, check::<u32>, check::<i64>, check::<u64>].iter().for_each(|check| check());
}

#[test]
fn functions_that_change_size() {
    assert_values::<i64>(&[
        ("upsample((char)-y, (uchar)200)", -56),
        ("upsample((ushort)y, (ushort)2)", 0x1_0002),
        ("upsample((int)-y, 5u)", -0xffff_fffb),
        ("mul24((int)(-3 * y), 1000)", -3000),
        ("mad24((uint)y, 1000u, 7u)", 1007),
    ]);
}
