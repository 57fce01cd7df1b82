//! Seeded inputs, and the problems that several kernels solve in different ways.

use std::cell::RefCell;
use std::ops::Range;

use fastrand::Rng;

use crate::benchmark::is_small;
use crate::case::Case;

thread_local! {
    static RANDOM: RefCell<Rng> = const { RefCell::new(Rng::with_seed(0)) };
}

/// Makes the inputs that follow the same, whatever was drawn before.
pub fn restart() {
    RANDOM.set(Rng::with_seed(0));
}

/// A count, or a small part of it for a driver that checks kernels.
pub fn scaled(count: usize) -> usize {
    if is_small() { count.div_ceil(256) } else { count }
}

/// Likewise for the side of a square, which stays a multiple of every local size.
pub fn scaled_side(side: usize) -> usize {
    if is_small() { (side / 16).next_multiple_of(32) } else { side }
}

pub fn random<T>(count: usize, mut draw: impl FnMut(&mut Rng) -> T) -> Vec<T> {
    RANDOM.with_borrow_mut(|rng| (0..count).map(|_| draw(rng)).collect())
}

pub fn floats(count: usize, range: Range<f32>) -> Vec<f32> {
    random(count, |rng| range.start + rng.f32() * (range.end - range.start))
}

pub fn doubles(count: usize, range: Range<f64>) -> Vec<f64> {
    random(count, |rng| range.start + rng.f64() * (range.end - range.start))
}

/// Floats between -1 and 1.
pub fn signed(count: usize) -> Vec<f32> {
    floats(count, -1.0..1.0)
}

pub fn bytes(count: usize) -> Vec<u8> {
    random(count, |rng| rng.u8(..))
}

/// Bytes, and how many there are of each value.
pub fn counted_bytes(count: usize) -> (Vec<u8>, [u32; 256]) {
    let (values, mut counts) = (bytes(count), [0; 256]);
    values.iter().for_each(|&value| counts[usize::from(value)] += 1);
    (values, counts)
}

pub fn words(count: usize, limit: u32) -> Vec<u32> {
    random(count, |rng| rng.u32(..limit))
}

/// The index of pixel `index` of a square picture, moved by `(dx, dy)` and clamped to the edges.
pub fn neighbour(index: usize, side: usize, dx: isize, dy: isize) -> usize {
    let moved = |at: usize, by| at.saturating_add_signed(by).min(side - 1);
    moved(index / side, dy) * side + moved(index % side, dx)
}

pub fn on_edge(index: usize, side: usize) -> bool {
    [index % side, index / side].iter().any(|&at| at == 0 || at == side - 1)
}

/// `(out, in, weights, width, height)` of a 5 x 5 filter.
pub fn filter(local: &[usize]) -> Case {
    let side = scaled_side(1024);
    let (pixels, weights) = (signed(side * side), signed(25));
    let tap = |i, t: isize| weights[t as usize] * pixels[neighbour(i, side, t % 5 - 2, t / 5 - 2)];
    let case =
        Case::new(&[side, side], local).output(side * side, |i| (0..25).map(|t| tap(i, t)).sum::<f32>());
    case.input(&pixels).input(&weights).ints(&[side, side]).within(1e-5)
}

/// `(out, in, width, height)`.
pub fn transposition() -> Case {
    let (width, height) = (scaled_side(3200), scaled_side(1600));
    let values = signed(width * height);
    let case = Case::new(&[width, height], &[16, 16]);
    case.output(values.len(), |i| values[i % height * width + i / height])
        .input(&values)
        .ints(&[width, height])
}

/// `(c, a, b, n)`, where a work-item makes `work` x `work` results.
pub fn product(n: usize, work: usize, local: &[usize]) -> Case {
    let n = scaled_side(n);
    let (a, b) = (signed(n * n), signed(n * n));
    let entry = |i| (0..n).map(|k| a[i / n * n + k] * b[k * n + i % n]).sum::<f32>();
    Case::new(&[n / work, n / work], local).output(n * n, entry).input(&a).input(&b).ints(&[n]).within(1e-4)
}

/// `(out, bodies, n)`.
pub fn all_pairs(local: usize) -> Case {
    let n = scaled_side(4096);
    let bodies = random(n, |rng| [rng.f32(), rng.f32(), rng.f32(), rng.f32() / 100.0]);
    let pull = |me: &[f32; 4], other: &[f32; 4], axis: usize| {
        let square = (0..3).map(|k| (other[k] - me[k]).powi(2)).sum::<f32>() + 0.01;
        (other[axis] - me[axis]) * other[3] / (square * square.sqrt())
    };
    let force = |i: usize| match i % 4 {
        3 => 0.0,
        axis => bodies.iter().map(|other| pull(&bodies[i / 4], other, axis)).sum::<f32>(),
    };
    Case::new(&[n], &[local]).output(4 * n, force).input(&bodies).ints(&[n]).within(1e-3)
}

/// `(y, starts, columns, values, x)` of a banded matrix in CSR form.
pub fn sparse(rows: usize, lengths: Range<usize>, items_per_row: usize) -> Case {
    let (mut starts, mut columns) = (vec![0u32], Vec::new());
    for (row, length) in random(rows, |rng| rng.usize(lengths.clone())).into_iter().enumerate() {
        columns.extend(random(length, |rng| ((row + rng.usize(..4096)) % rows) as u32));
        starts.push(columns.len() as u32);
    }
    let (values, x) = (signed(columns.len()), signed(rows));
    let term = |i: u32| values[i as usize] * x[columns[i as usize] as usize];
    let case = Case::new(&[rows * items_per_row], &[128]);
    let case = case.output(rows, |row| (starts[row]..starts[row + 1]).map(term).sum::<f32>());
    case.input(&starts).input(&columns).input(&values).input(&x).within(1e-4)
}
