//! Kernels in the style of the classic GPU suites, written after the compiler was tuned on the others.

use std::f32::consts::PI;

use super::data::{floats, neighbour, scaled, scaled_side, signed, words};
use crate::case::Case;

const CROSS: [(isize, isize); 4] = [(0, -1), (0, 1), (-1, 0), (1, 0)];

pub fn hotspot() -> Case {
    let n = scaled_side(1024);
    let (heat, power) = (floats(n * n, 320.0..340.0), floats(n * n, 0.0..1.0));
    let next = |i: usize| {
        let flow: f32 = CROSS.iter().map(|&(dx, dy)| heat[neighbour(i, n, dx, dy)] - heat[i]).sum();
        heat[i] + 0.1 * (power[i] + flow + 0.01 * (80.0 - heat[i]))
    };
    let case = Case::new(&[n.div_ceil(14) * 16; 2], &[16, 16]).output(n * n, next);
    case.input(&heat).input(&power).ints(&[n]).within(1e-5)
}

pub fn speckle() -> Case {
    let (n, noise) = (scaled_side(1000), 0.05f32);
    let image = floats(n * n, 1.0..2.0);
    let coefficient = |i: usize| {
        let changes = CROSS.map(|(dx, dy)| image[neighbour(i, n, dx, dy)] / image[i] - 1.0);
        let (gradient, laplacian) = (changes.iter().map(|d| d * d).sum::<f32>(), changes.iter().sum::<f32>());
        let q = (0.5 * gradient - laplacian * laplacian / 16.0) / (1.0 + 0.25 * laplacian).powi(2);
        (1.0 / (1.0 + (q - noise) / (noise * (1.0 + noise)))).clamp(0.0, 1.0)
    };
    let [before, after] = [-1, 1].map(|dx| (0..n).map(|x| neighbour(x, n, dx, 0) as u32).collect::<Vec<_>>());
    let case = Case::new(&[(n * n).next_multiple_of(256)], &[256]).output(n * n, coefficient);
    case.input(&image).input(&before).input(&after).ints(&[n]).scalar(noise).within(1e-4)
}

pub fn pathfinder() -> Case {
    let (walls, rows, columns) = (scaled(128), 100, 256);
    let cells = words(walls * rows * columns, 10);
    let descend = |above: Vec<u32>, row: &[u32]| {
        let cheapest =
            |x: usize| above[x.saturating_sub(1)].min(above[x]).min(above[(x + 1).min(columns - 1)]);
        (0..columns).map(|x| cheapest(x) + row[x]).collect()
    };
    let costs: Vec<_> = cells
        .chunks(rows * columns)
        .flat_map(|wall| wall.chunks(columns).fold(vec![0; columns], descend))
        .collect();
    let case = Case::new(&[costs.len()], &[columns]).output(costs.len(), |i| costs[i]);
    case.input(&cells).ints(&[rows]).local_memory(4 * columns).local_memory(4 * columns)
}

pub fn covariance() -> Case {
    let (columns, rows) = (scaled_side(320), 256);
    let data = signed(rows * columns);
    let product = |i| data.chunks(columns).map(|row| row[i / columns] * row[i % columns]).sum::<f32>();
    Case::new(&[columns], &[32])
        .output(columns * columns, product)
        .input(&data)
        .ints(&[columns, rows])
        .within(1e-4)
}

pub fn eliminate() -> Case {
    let (n, pivot) = (scaled_side(1200), 50);
    let matrix = floats(n * n, 1.0..2.0);
    let at = |row: usize, column: usize| matrix[row * n + column];
    let next = |i: usize| match (i / n, i % n) {
        (row, column) if row > pivot && column >= pivot => {
            matrix[i] - at(row, pivot) / at(pivot, pivot) * at(pivot, column)
        }
        _ => matrix[i],
    };
    Case::new(&[n, n], &[]).output(n * n, next).input(&matrix).ints(&[n, pivot]).within(1e-5)
}

pub fn coulomb() -> Case {
    let (side, count, spacing) = (scaled_side(256).next_multiple_of(64), scaled_side(400), 0.01f32);
    let atoms = floats(4 * count, 0.5..2.0);
    let potential = |i: usize| {
        let (x, y) = ((i % side) as f32 * spacing, (i / side) as f32 * spacing);
        atoms.chunks(4).map(|atom| atom[3] / (x - atom[0]).hypot(y - atom[1]).hypot(atom[2])).sum::<f32>()
    };
    let case = Case::new(&[side / 4, side], &[16, 8]).output(side * side, potential);
    case.input(&atoms).ints(&[count]).scalar(spacing).within(1e-4)
}

pub fn block_dct() -> Case {
    let side = scaled_side(1024);
    let pixels = signed(side * side);
    let basis: [f32; 64] =
        std::array::from_fn(|i| 0.5 * ((i / 8 * (2 * (i % 8) + 1)) as f32 * PI / 16.0).cos());
    let coefficient = |i: usize| {
        let (x, y) = (i % 8, i / side % 8);
        let term = |k: usize| {
            basis[y * 8 + k / 8] * basis[x * 8 + k % 8] * pixels[i - y * side - x + k / 8 * side + k % 8]
        };
        (0..64).map(term).sum::<f32>()
    };
    let case = Case::new(&[side, side], &[8, 8]).output(side * side, coefficient);
    case.input(&pixels).input(&basis).ints(&[side]).local_memory(4 * 64).within(1e-5)
}

pub fn binomial_option() -> Case {
    let (strikes, leaves) = (floats(scaled(512), 80.0..120.0), 255);
    let price = |i: usize| {
        let leaf = |id: usize| {
            (100.0 * (0.02 * (2.0 * id as f32 - (leaves - 1) as f32)).exp() - strikes[i]).max(0.0)
        };
        let fold =
            |level: Vec<f32>, _| level.windows(2).map(|pair| 0.49 * pair[1] + 0.51 * pair[0]).collect();
        (1..leaves).fold((0..leaves).map(leaf).collect(), fold)[0]
    };
    let case = Case::new(&[strikes.len() * leaves], &[leaves]).output(strikes.len(), price);
    case.input(&strikes).local_memory(4 * leaves).local_memory(4 * leaves).within(1e-4)
}

pub fn jump_flood() -> Case {
    let (side, step) = (scaled_side(768), 8);
    // A third of the pixels know a seed so far.
    let seeds: Vec<i32> = words(side * side, 3 * (side * side) as u32)
        .iter()
        .map(|&seed| if seed as usize >= side * side { -1 } else { seed as i32 })
        .collect();
    let nearest = |i: usize| {
        let [x, y, n] = [i % side, i / side, side].map(|number| number as i32);
        let places = (0..9).map(|k| (x + (k % 3 - 1) * step, y + (k / 3 - 1) * step));
        let inside = places.filter(|(u, v)| (0..n).contains(u) && (0..n).contains(v));
        let known = inside.map(|(u, v)| seeds[(v * n + u) as usize]).filter(|&seed| seed >= 0);
        known.min_by_key(|seed| (seed % n - x).pow(2) + (seed / n - y).pow(2)).unwrap_or(-1)
    };
    Case::new(&[side, side], &[16, 16]).output(side * side, nearest).input(&seeds).ints(&[side]).scalar(step)
}

pub fn viterbi() -> Case {
    let (chains, states, steps) = (scaled(128), 64, 24);
    let (moves, emissions) = (signed(states * states), signed(chains * steps * states));
    let advance = |scores: Vec<f32>, emitted: &[f32]| {
        let best = |to: usize| {
            (0..states).map(|from| scores[from] + moves[from * states + to]).fold(f32::MIN, f32::max)
        };
        (0..states).map(|to| best(to) + emitted[to]).collect()
    };
    let scores: Vec<_> = emissions
        .chunks(steps * states)
        .flat_map(|chain| chain.chunks(states).fold(vec![0.0; states], advance))
        .collect();
    let case = Case::new(&[scores.len()], &[states]).output(scores.len(), |i| scores[i]);
    case.input(&moves).input(&emissions).ints(&[steps]).local_memory(4 * states).within(1e-5)
}
