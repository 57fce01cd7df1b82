//! Program binaries.

use super::prelude::*;
use super::programs::answer;

/// One binary of each version of the format, as the release that introduced it wrote it. Never replace one.
const KEPT: &[&[u8]] = &[include_bytes!("binary-version-1.bin")];

/// Changes a few bytes, cuts the end off, or adds to it.
pub fn damage(bytes: &[u8], random: &mut fastrand::Rng) -> Vec<u8> {
    let mut damaged = bytes.to_vec();
    match random.u8(..8) {
        0 => damaged.truncate(random.usize(1..bytes.len())),
        1 => damaged.insert(random.usize(..=bytes.len()), random.u8(..)),
        _ => (0..random.usize(1..4)).for_each(|_| damaged[random.usize(..bytes.len())] = random.u8(..)),
    }
    if damaged == bytes { damage(bytes, random) } else { damaged }
}

/// How many cases a fuzzing test tries. `FERROCL_TEST_SCALE` multiplies it for a long run.
pub fn rounds(quick: usize) -> usize {
    quick * std::env::var("FERROCL_TEST_SCALE").map_or(1, |scale| scale.parse().unwrap())
}

#[test]
fn a_binary_of_every_earlier_release_still_runs() {
    let context = context();
    for binary in KEPT {
        let program = context.program_from_binary(binary).unwrap();
        program.build("").unwrap();
        assert_eq!(answer(&context, &program), 42);
    }
}

#[test]
fn a_binary_keeps_its_options_and_moves_between_back_ends() {
    let source = "global int base = N; kernel void k(global int *o) { *o = base + sizeof(1.0); }";
    let built = context().build(source, "-DN=38 -cl-std=CL3.0 -cl-single-precision-constant").unwrap();
    let other = context_with("backend=cranelift").unwrap();
    let program = other.program_from_binary(&built.binary().unwrap()).unwrap();
    program.build("").unwrap();
    assert_eq!((answer(&other, &program), program.binary().unwrap()), (42, built.binary().unwrap()));
}

#[test]
fn a_damaged_or_foreign_binary_is_refused() {
    let (context, mut random) = (context(), fastrand::Rng::with_seed(1));
    let damaged = (0..rounds(2000)).map(|_| damage(KEPT[0], &mut random));
    for binary in [b"\x7fELF".to_vec(), b"FERROCL\0\xff".to_vec()].into_iter().chain(damaged) {
        assert_eq!(context.program_from_binary(&binary).unwrap_err().status(), Some(CL_INVALID_BINARY));
    }
}

#[test]
fn any_contents_behind_a_right_checksum_load_or_are_refused() {
    let (context, mut random) = (context(), fastrand::Rng::with_seed(2));
    for _ in 0..rounds(1000) {
        let mut binary = damage(&KEPT[0][..KEPT[0].len() - 16], &mut random);
        binary.extend(xxhash_rust::xxh3::xxh3_128(&binary).to_le_bytes());
        if let Err(error) = context.program_from_binary(&binary).and_then(|program| program.build("")) {
            assert!(matches!(error.status(), Some(CL_INVALID_BINARY | CL_BUILD_PROGRAM_FAILURE)), "{error}");
            assert!(!error.to_string().contains("internal error"), "{error}\n{}", binary.escape_ascii());
        }
    }
}
