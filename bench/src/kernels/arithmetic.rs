//! Kernels that are bound by arithmetic: maths functions, hashes, divergent loops and dense products.

use std::f32::consts::TAU;
use std::iter::successors;

use super::data::{self, bytes, doubles, floats, random, scaled, scaled_side, signed, words};
use crate::case::Case;

pub fn mandelbrot() -> Case {
    let (side, limit) = (scaled_side(768), 256);
    let step = 2.5 / side as f32;
    let escape = |i| {
        let (cx, cy) = ((i % side) as f32 * step - 2.0, (i / side) as f32 * step - 1.25);
        let orbit = successors(Some((0f32, 0f32)), |(x, y)| Some((x * x - y * y + cx, 2.0 * x * y + cy)));
        orbit.take(limit).take_while(|(x, y)| x * x + y * y <= 4.0).count() as i32
    };
    Case::new(&[side, side], &[16, 16]).output(side * side, escape).scalar(step).ints(&[limit]).chaotic()
}

pub fn collatz() -> Case {
    let next = |&n: &u64| Some(if n % 2 == 1 { 3 * n + 1 } else { n / 2 });
    let steps = |i| successors(Some(i as u64 + 1), next).take_while(|&n| n != 1).count() as u32;
    Case::new(&[scaled(1 << 16)], &[64]).output(scaled(1 << 16), steps)
}

pub fn black_scholes() -> Case {
    let n = scaled(1 << 21);
    let [spot, strike, years] = [5.0..30.0, 1.0..100.0, 0.25..10.0].map(|range| floats(n, range));
    let (rate, volatility) = (0.02f32, 0.3f32);
    let cdf = |d: f32| {
        let k = 1.0 / (1.0 + 0.2316419 * d.abs());
        let series =
            [1.3302744, -1.821256, 1.7814779, -0.35656378, 0.31938153].iter().fold(0.0, |s, c| (s + c) * k);
        let tail = (-0.5 * d * d).exp() / std::f32::consts::TAU.sqrt() * series;
        if d > 0.0 { 1.0 - tail } else { tail }
    };
    let price = |i: usize| {
        let (s, k, t, spread) = (spot[i], strike[i], years[i], volatility * years[i].sqrt());
        let d = ((s / k).ln() + (rate + 0.5 * volatility * volatility) * t) / spread;
        s * cdf(d) - k * (-rate * t).exp() * cdf(d - spread)
    };
    let case = Case::new(&[n], &[256]).output(n, price).input(&spot).input(&strike).input(&years);
    case.scalar(rate).scalar(volatility).within(1e-4)
}

pub fn waves() -> Case {
    let (side, sources) = (scaled_side(512), random(6, |rng| [-rng.f32(), 5.0 * rng.f32()]));
    let wave = |i: usize, [x, y]: &[f32; 2]| {
        let (dx, dy) = ((i % side) as f32 * 0.01 - x, (i / side) as f32 * 0.01 - y);
        (6.0 * dx.hypot(dy)).sin() * dy.atan2(dx).cos()
    };
    let height = |i| sources.iter().map(|source| wave(i, source)).sum::<f32>();
    Case::new(&[side, side], &[])
        .output(side * side, height)
        .input(&sources)
        .ints(&[sources.len()])
        .within(1e-3)
}

pub fn gamma() -> Case {
    let (x, exponent) = (floats(scaled(1 << 22), 0.0..1.0), 1.0 / 2.4f32);
    let curve = |i: usize| if x[i] <= 0.0031308 { 12.92 * x[i] } else { 1.055 * x[i].powf(exponent) - 0.055 };
    Case::new(&[x.len()], &[128]).output(x.len(), curve).input(&x).scalar(exponent).within(1e-5)
}

pub fn haversine_double() -> Case {
    let (n, home) = (scaled(1 << 20), [0.9f64, 0.2]);
    let angles = doubles(2 * n, -1.5..1.5);
    let distance = |i: usize| {
        let [a, b] = [0, 1].map(|k| ((angles[2 * i + k] - home[k]) / 2.0).sin());
        2.0 * 6371.0 * (a * a + angles[2 * i].cos() * home[0].cos() * b * b).sqrt().asin()
    };
    Case::new(&[n], &[128]).output(n, distance).input(&angles).scalar(home).within(1e-12)
}

pub fn logistic_loss_double() -> Case {
    let n = scaled(1 << 20);
    let (score, label) = (doubles(n, -5.0..5.0), doubles(n, 0.0..1.0));
    let loss = |i: usize| score[i].exp().ln_1p() - label[i] * score[i];
    Case::new(&[n], &[]).output(n, loss).input(&score).input(&label).within(1e-12)
}

pub fn sha1() -> Case {
    let first_word = |i| {
        let mut w = [0u32; 80];
        (w[0], w[1], w[15]) = (i as u32, 0x8000_0000, 32);
        for t in 16..80 {
            w[t] = (w[t - 3] ^ w[t - 8] ^ w[t - 14] ^ w[t - 16]).rotate_left(1);
        }
        let start = [0x6745_2301u32, 0xEFCD_AB89, 0x98BA_DCFE, 0x1032_5476, 0xC3D2_E1F0];
        let round = |[a, b, c, d, e]: [u32; 5], t: usize| {
            let f = [(b & c) | (!b & d), b ^ c ^ d, (b & c) | (b & d) | (c & d), b ^ c ^ d][t / 20];
            let k = [0x5A82_7999, 0x6ED9_EBA1, 0x8F1B_BCDC, 0xCA62_C1D6][t / 20];
            [
                [f, k, e, w[t]].into_iter().fold(a.rotate_left(5), u32::wrapping_add),
                a,
                b.rotate_left(30),
                c,
                d,
            ]
        };
        (0..80).fold(start, round)[0].wrapping_add(start[0])
    };
    Case::new(&[scaled(1 << 19)], &[64]).output(scaled(1 << 19), first_word)
}

pub fn philox() -> Case {
    let (n, key) = (scaled(1 << 21), [12345u32, 678]);
    let round = |c: [u32; 4], r: u32| {
        let (p, q) = (0xCD9E_8D57 * u64::from(c[2]), 0xD251_1F53 * u64::from(c[0]));
        let k = |j: usize| key[j].wrapping_add(r.wrapping_mul([0x9E37_79B9, 0xBB67_AE85][j]));
        [(p >> 32) as u32 ^ c[1] ^ k(0), p as u32, (q >> 32) as u32 ^ c[3] ^ k(1), q as u32]
    };
    Case::new(&[n], &[256]).output(4 * n, |i| (0..10).fold([i as u32 / 4, 0, 0, 0], round)[i % 4]).scalar(key)
}

pub fn monte_carlo() -> Case {
    let (n, darts) = (scaled(128) * 128, 512);
    let hits = |i| {
        let mut state = (i as u32).wrapping_mul(2_654_435_761) | 1;
        let mut draw = || {
            state ^= state << 13;
            state ^= state >> 17;
            state ^= state << 5;
            state >> 21
        };
        (0..darts).filter(|_| draw().pow(2) + draw().pow(2) < 2048 * 2048).count() as u32
    };
    Case::new(&[n], &[128]).output(n, hits).ints(&[darts])
}

pub fn permute_axes() -> Case {
    let (channels, height, width) = (24, 56, 60);
    let (plane, values) = (height * width, signed(scaled(16) * channels * height * width));
    let moved = |i| values[(i / (channels * plane) * channels + i % channels) * plane + i / channels % plane];
    Case::new(&[values.len()], &[256])
        .output(values.len(), moved)
        .input(&values)
        .ints(&[channels, height, width])
}

pub fn modular_power() -> Case {
    let modulus = 998_244_353u32;
    let bases = words(scaled(1 << 16), modulus);
    let times = |a: u64, b: u64| a * b % u64::from(modulus);
    let step = |base, power, bit: u32| {
        times(times(power, power), if (modulus - 2) >> bit & 1 == 1 { base } else { 1 })
    };
    let inverse = |i: usize| (0..32).rev().fold(1, |power, bit| step(bases[i].into(), power, bit)) as u32;
    Case::new(&[bases.len()], &[64])
        .output(bases.len(), inverse)
        .input(&bases)
        .scalar(modulus - 2)
        .scalar(modulus)
}

pub fn running_median() -> Case {
    let n = scaled(1 << 18);
    let x = signed(n + 8);
    let median = |i: usize| *x[i..i + 9].to_vec().select_nth_unstable_by(4, f32::total_cmp).1;
    Case::new(&[n], &[128]).output(n, median).input(&x)
}

pub fn ray_spheres() -> Case {
    let side = scaled_side(512);
    let spheres =
        random(64, |rng| [3.0 * rng.f32() - 1.5, 3.0 * rng.f32() - 1.5, rng.f32(), 0.3 * rng.f32()]);
    let dot = |a: [f32; 3], b: [f32; 3]| a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
    let depth = |i| {
        let ray = [(i % side) as f32 / side as f32 - 0.5, (i / side) as f32 / side as f32 - 0.5, 1.0];
        let hit = |&[x, y, z, radius]: &[f32; 4]| {
            let centre = [x, y, z + 3.0];
            let along = dot(centre, ray) / dot(ray, ray).sqrt();
            along - (radius * radius - dot(centre, centre) + along * along).sqrt()
        };
        // A miss is NaN, which `min` passes over.
        spheres.iter().map(hit).fold(100.0, f32::min)
    };
    let case = Case::new(&[side, side], &[8, 8]).output(side * side, depth);
    case.input(&spheres).ints(&[spheres.len()]).within(1e-3).chaotic()
}

pub fn nearest_centre() -> Case {
    let (n, count, features) = (scaled(250) * 256, 32, 16);
    let (points, centres) = (signed(n * features), signed(count * features));
    let distance = |i: usize, c: usize| {
        (0..features).map(|f| (points[f * n + i] - centres[c * features + f]).powi(2)).sum::<f32>()
    };
    let label = |i| (0..count).min_by_key(|&c| distance(i, c).to_bits()).map_or(-1, |c| c as i32);
    Case::new(&[n], &[256])
        .output(n, label)
        .input(&points)
        .input(&centres)
        .ints(&[n, count, features])
        .chaotic()
}

pub fn matmul() -> Case {
    data::product(480, 1, &[16, 16])
}

pub fn matmul_double4() -> Case {
    let n = scaled_side(352);
    let (a, b) = (doubles(n * n, -1.0..1.0), doubles(n * n, -1.0..1.0));
    let entry = |i| (0..n).map(|k| a[i / n * n + k] * b[k * n + i % n]).sum::<f64>();
    Case::new(&[n / 4, n], &[8, 8]).output(n * n, entry).input(&a).input(&b).ints(&[n]).within(1e-12)
}

pub fn forces() -> Case {
    data::all_pairs(64)
}

pub fn horner_float8() -> Case {
    let (x, terms) = (floats(scaled(1 << 20), -0.9..0.9), signed(96));
    let value = |i: usize| terms.iter().fold(0.0, |sum, term| sum * x[i] + term);
    let case = Case::new(&[x.len() / 8], &[64]).output::<f32>(x.len(), value);
    case.input(&x).input(&terms).ints(&[terms.len()]).within(1e-4)
}

pub fn resonance() -> Case {
    let (count, samples) = (scaled(64) * 256, signed(4 * 256));
    let voxels = signed(3 * count);
    let part = |i: usize| {
        let phase =
            |sample: &[f32]| TAU * (0..3).map(|axis| sample[axis] * voxels[i / 2 * 3 + axis]).sum::<f32>();
        samples.chunks(4).map(|sample| sample[3] * [f32::cos, f32::sin][i % 2](phase(sample))).sum::<f32>()
    };
    let case = Case::new(&[count], &[256]).output(2 * count, part);
    case.input(&voxels).input(&samples).ints(&[samples.len() / 4]).within(1e-3)
}

pub fn block_match() -> Case {
    let (side, pitch) = (scaled_side(512), 272);
    let (frame, reference) = (bytes(pitch * pitch), bytes(pitch * pitch));
    let sum = |i: usize| {
        let (x, y) = (i % side, i / side);
        let (corner, shift) = (y / 16 * 8 * pitch + x / 16 * 8, y % 16 * pitch + x % 16);
        let places = (0..64).map(|k| corner + k / 8 * pitch + k % 8);
        places.map(|at| u16::from(frame[at].abs_diff(reference[at + shift]))).sum::<u16>()
    };
    Case::new(&[side, side], &[16, 16])
        .output(side * side, sum)
        .input(&frame)
        .input(&reference)
        .ints(&[pitch])
}
