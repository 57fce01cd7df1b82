//! Kernels that are bound by memory: streams, stencils, pixels, indirect access and images.

use ferrocl_client::sys::{CL_FLOAT, CL_R, CL_RGBA, CL_UNORM_INT8};

use super::data::{self, bytes, doubles, neighbour, on_edge, random, scaled, scaled_side, signed, words};
use crate::case::Case;

fn large() -> usize {
    scaled(1 << 23)
}

pub fn saxpy() -> Case {
    let n = large() - 100;
    let (x, y) = (signed(n), signed(n));
    let case = Case::new(&[large()], &[]).output(n, |i| 2.5 * x[i] + y[i]);
    case.input(&x).input(&y).scalar(2.5f32).ints(&[n]).within(1e-6)
}

pub fn triad_double() -> Case {
    let n = large() / 2;
    let (b, c) = (doubles(n, 0.0..1.0), doubles(n, 0.0..1.0));
    Case::new(&[n], &[1024]).output(n, |i| b[i] + 0.4 * c[i]).input(&b).input(&c).scalar(0.4f64).within(1e-15)
}

pub fn small_add() -> Case {
    let n = scaled(1 << 15).max(1 << 12);
    let (a, b) = (words(n, 1000), words(n, 1000));
    Case::new(&[n], &[64]).output(n, |i| a[i] + b[i]).input(&a).input(&b)
}

pub fn grid_stride() -> Case {
    let n = scaled(5_000_000);
    let x = signed(n);
    Case::new(&[scaled(1 << 15).max(256)], &[256])
        .output(n, |i| x[i].max(0.125 * x[i]))
        .input(&x)
        .scalar(0.125f32)
        .ints(&[n])
}

pub fn chunk_sums() -> Case {
    let (x, chunk) = (words(3 * large(), u32::MAX), 4096);
    let sum = |i| x[i * chunk..][..chunk].iter().map(|x| x >> 12).sum::<u32>();
    Case::new(&[x.len() / chunk], &[1]).output(x.len() / chunk, sum).input(&x).ints(&[chunk])
}

pub fn blend_float16() -> Case {
    let (a, b) = (signed(large()), signed(large()));
    let case = Case::new(&[large() / 16], &[64]).output(large(), |i| a[i] + (b[i] - a[i]) * 0.3);
    case.input(&a).input(&b).scalar(0.3f32).within(1e-5)
}

pub fn heat_2d() -> Case {
    let side = scaled_side(2560);
    let t = signed(side * side);
    let flow = |i: usize| t[i - 1] + t[i + 1] + t[i - side] + t[i + side] - 4.0 * t[i];
    let next = |i| if on_edge(i, side) { t[i] } else { t[i] + 0.2 * flow(i) };
    Case::new(&[side, side], &[16, 16]).output(t.len(), next).input(&t).ints(&[side, side]).within(1e-5)
}

pub fn laplace_3d() -> Case {
    let n = scaled_side(128);
    let u = signed(n * n * n);
    let step =
        |i: usize, stride: usize, by: usize| u[i - i / stride % n * stride + (i / stride + by) % n * stride];
    let along = |i, stride| step(i, stride, 1) + step(i, stride, n - 1) - 2.0 * u[i];
    let case =
        Case::new(&[n, n, n], &[8, 8, 4]).output(u.len(), |i| along(i, 1) + along(i, n) + along(i, n * n));
    case.input(&u).ints(&[n]).within(1e-5)
}

pub fn clamped_filter() -> Case {
    data::filter(&[8, 8]).ints(&[2])
}

pub fn sobel_bytes() -> Case {
    let side = scaled_side(2560);
    let pixels = random(side * side, |rng| rng.u8(100..160));
    let strength = |i| {
        let at = |dx, dy| i32::from(pixels[neighbour(i, side, dx, dy)]);
        let gx = at(1, -1) + 2 * at(1, 0) + at(1, 1) - at(-1, -1) - 2 * at(-1, 0) - at(-1, 1);
        let gy = at(-1, 1) + 2 * at(0, 1) + at(1, 1) - at(-1, -1) - 2 * at(0, -1) - at(1, -1);
        if on_edge(i, side) { 0 } else { (gx.abs() + gy.abs()).min(255) as u8 }
    };
    Case::new(&[side, side], &[32, 8]).output(pixels.len(), strength).input(&pixels).ints(&[side, side])
}

pub fn sepia_rgba() -> Case {
    const MATRIX: [[f32; 4]; 4] = [
        [0.393, 0.769, 0.189, 0.0],
        [0.349, 0.686, 0.168, 0.0],
        [0.272, 0.534, 0.131, 0.0],
        [0.0, 0.0, 0.0, 1.0],
    ];
    let n = scaled(1920 * 1080);
    let pixels = bytes(4 * n);
    let toned = |i: usize| (0..4).map(|k| MATRIX[i % 4][k] * f32::from(pixels[i / 4 * 4 + k])).sum::<f32>();
    Case::new(&[n], &[]).output(4 * n, |i| toned(i).round() as u8).input(&pixels).off_by_one()
}

pub fn flat_field_shorts() -> Case {
    let [raw, dark, gain] = [u16::MAX, 4000, 24000].map(|limit| random(large(), |rng| rng.u16(..limit)));
    let fixed =
        |i: usize| ((u32::from(raw[i].saturating_sub(dark[i])) * u32::from(gain[i])) >> 14).min(65535) as u16;
    Case::new(&[large()], &[256]).output(large(), fixed).input(&raw).input(&dark).input(&gain)
}

pub fn transpose() -> Case {
    data::transposition()
}

pub fn sparse_csr() -> Case {
    data::sparse(scaled(1 << 17), 4..28, 1)
}

pub fn sparse_ell() -> Case {
    let (rows, per_row) = (scaled(1250) * 256, 16);
    let offsets = random(rows * per_row, |rng| rng.i32(-400..4096));
    let column =
        |(i, &offset): (usize, &i32)| if offset < 0 { -1 } else { (i as i32 + offset) % rows as i32 };
    let columns: Vec<_> = offsets.iter().enumerate().map(column).collect();
    let (values, x) = (signed(columns.len()), signed(rows));
    let term = |i: usize| usize::try_from(columns[i]).map_or(0.0, |column| values[i] * x[column]);
    let case = Case::new(&[rows], &[128])
        .output(rows, |row| (0..per_row).map(|k| term(k * rows + row)).sum::<f32>());
    case.input(&columns).input(&values).input(&x).ints(&[rows, per_row]).within(1e-5)
}

pub fn scatter() -> Case {
    let n = scaled(6000) * 256;
    let mut places: Vec<u32> = (0..n as u32).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut places);
    let scattered = signed(n);
    let values: Vec<_> = places.iter().map(|&place| scattered[place as usize]).collect();
    Case::new(&[n], &[256]).output(n, |i| scattered[i]).input(&values).input(&places)
}

pub fn binary_search() -> Case {
    let (keys, mut table) = (words(scaled(1 << 18), u32::MAX), words(scaled(100_000), u32::MAX));
    table.sort_unstable();
    let case = Case::new(&[keys.len()], &[128]);
    let case = case.output(keys.len(), |i| table.partition_point(|&entry| entry < keys[i]) as u32);
    case.input(&keys).input(&table).ints(&[table.len()])
}

pub fn particles() -> Case {
    let (fields, dt) = (signed(large()), 0.01f32);
    let moved = |i: usize| {
        let [x, y, z, vx, vy, vz, mass, age] = fields.as_chunks().0[i / 8];
        let vy = vy - 9.8 * dt;
        [x + vx * dt, y + vy * dt, z + vz * dt, vx, vy, vz, mass, age + dt][i % 8]
    };
    Case::new(&[large() / 8], &[64]).output(large(), moved).input(&fields).scalar(dt).within(1e-6)
}

pub fn image_box() -> Case {
    let (side, format) = (scaled_side(512), (CL_RGBA, CL_UNORM_INT8));
    let pixels = bytes(4 * side * side);
    let tap =
        |i: usize, t: isize| f32::from(pixels[4 * neighbour(i / 4, side, t % 3 - 1, t / 3 - 1) + i % 4]);
    let mean = |i| ((0..9).map(|t| tap(i, t)).sum::<f32>() / 9.0).round() as u8;
    let case = Case::new(&[side, side], &[16, 16]).output(pixels.len(), mean).in_image(format, [side; 2]);
    case.input(&pixels).in_image(format, [side; 2]).off_by_one()
}

pub fn image_rotate() -> Case {
    let (side, (sine, cosine)) = (scaled_side(1024), 0.5f32.sin_cos());
    let (pixels, centre) = (signed(side * side), side as f32 / 2.0);
    let at = |x: f32, y: f32| pixels[neighbour(0, side, x as isize, y as isize)];
    let sample = |i| {
        let (dx, dy) = ((i % side) as f32 - centre, (i / side) as f32 - centre);
        let (u, v) = (centre + dx * cosine - dy * sine - 0.5, centre + dx * sine + dy * cosine - 0.5);
        let (x, y) = (u.floor(), v.floor());
        let row = |y| at(x, y) + (at(x + 1.0, y) - at(x, y)) * (u - x);
        row(y) + (row(y + 1.0) - row(y)) * (v - y)
    };
    let case = Case::new(&[side, side], &[]).output(pixels.len(), sample);
    case.input(&pixels).in_image((CL_R, CL_FLOAT), [side; 2]).scalar(cosine).scalar(sine).within(1e-2)
}

pub fn global_histogram() -> Case {
    let (values, counts) = data::counted_bytes(scaled(1 << 20));
    Case::new(&[values.len()], &[256]).accumulator(256, |bin| counts[bin]).input(&values)
}

pub fn demosaic() -> Case {
    let side = scaled_side(2048);
    let raw = random(side * side, |rng| rng.u16(..4096));
    let green = |i: usize| {
        if on_edge(i, side) || (i % side + i / side) % 2 == 1 {
            return raw[i];
        }
        let change = |step: usize| raw[i - step].abs_diff(raw[i + step]);
        let step = if change(1) < change(side) { 1 } else { side };
        (raw[i - step] + raw[i + step]) / 2
    };
    Case::new(&[side, side], &[]).output(side * side, green).input(&raw).ints(&[side])
}
