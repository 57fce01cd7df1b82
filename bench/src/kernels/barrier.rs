//! Kernels whose work-items cooperate through local memory and barriers.

use std::f64::consts::TAU;

use super::data::{self, floats, scaled, signed, words};
use crate::case::Case;

pub fn matmul_tiled() -> Case {
    data::product(480, 1, &[16, 16])
}

pub fn matmul_blocked() -> Case {
    data::product(512, 4, &[8, 8])
}

pub fn reduce_tree() -> Case {
    let (x, group) = (signed(scaled(1 << 21)), 256);
    let case = Case::new(&[x.len()], &[group])
        .output(x.len() / group, |i| x[i * group..][..group].iter().sum::<f32>());
    case.input(&x).local_memory(4 * group).within(1e-4)
}

pub fn argmax_1024() -> Case {
    let (rows, length) = (scaled(1024), 5000);
    let mut x = signed(rows * length);
    let places = words(rows, length as u32);
    for (row, &place) in x.chunks_mut(length).zip(&places) {
        row[place as usize] = 2.0;
    }
    Case::new(&[rows * 1024], &[1024]).output(rows, |row| places[row]).input(&x).ints(&[length])
}

pub fn softmax() -> Case {
    let (rows, length) = (scaled(2048), 1000);
    let x = floats(rows * length, -4.0..4.0);
    let sums: Vec<f32> = x.chunks(length).map(|row| row.iter().map(|x| x.exp()).sum()).collect();
    let case = Case::new(&[rows * 128], &[128]).output(x.len(), |i| x[i].exp() / sums[i / length]);
    case.input(&x).ints(&[length]).within(1e-7)
}

pub fn scan_doubling() -> Case {
    let (x, group) = (words(scaled(1 << 20), 1000), 256);
    let case =
        Case::new(&[x.len()], &[group]).output(x.len(), |i| x[i / group * group..=i].iter().sum::<u32>());
    case.input(&x).local_memory(4 * group)
}

pub fn scan_tree() -> Case {
    let (x, span) = (words(scaled(1 << 20), 1000), 512);
    let case =
        Case::new(&[x.len() / 2], &[span / 2]).output(x.len(), |i| x[i / span * span..i].iter().sum::<u32>());
    case.input(&x).local_memory(4 * span)
}

pub fn bitonic_sort() -> Case {
    let (keys, group) = (words(scaled(1 << 18), u32::MAX), 256);
    let mut sorted = keys.clone();
    sorted.chunks_mut(group).for_each(<[u32]>::sort_unstable);
    Case::new(&[keys.len()], &[group]).output(keys.len(), |i| sorted[i]).input(&keys).local_memory(4 * group)
}

pub fn histogram() -> Case {
    let (groups, per_group) = (scaled(256), 16384);
    let (values, counts) = data::counted_bytes(groups * per_group);
    Case::new(&[groups * 256], &[256]).accumulator(256, |bin| counts[bin]).input(&values).ints(&[per_group])
}

/// `(out, in, roots)` of `batch` complex transforms, each by one group.
fn transforms(length: usize, group: usize, batch: usize) -> Case {
    let root = |k| (-TAU * k as f64 / length as f64).sin_cos();
    let roots: Vec<_> = (0..length).map(root).map(|(sine, cosine)| [cosine as f32, sine as f32]).collect();
    let x = signed(2 * length * batch);
    let term = |i: usize, j: usize| {
        let ([re, im], [c, s]) = (x.as_chunks().0[i / 2 / length * length + j], roots[i / 2 * j % length]);
        [re * c - im * s, re * s + im * c][i % 2]
    };
    let case = Case::new(&[group * batch], &[group])
        .output(x.len(), |i| (0..length).map(|j| term(i, j)).sum::<f32>());
    case.input(&x).input(&roots).within(1e-4)
}

pub fn fft_256() -> Case {
    transforms(256, 128, scaled(2048))
}

pub fn dft_30() -> Case {
    transforms(30, 30, scaled(8192))
}

pub fn forces_tiled() -> Case {
    data::all_pairs(128).local_memory(16 * 128)
}

pub fn transpose_tiled() -> Case {
    data::transposition()
}

pub fn filter_tiled() -> Case {
    data::filter(&[16, 16])
}

pub fn sparse_by_group() -> Case {
    data::sparse(scaled(1 << 14), 40..160, 32)
}
