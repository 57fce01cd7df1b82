//! Program binaries.

use ferrocl_fuzz::{Rng, damage, fuzz};

use super::prelude::*;
use super::programs::answer;

/// One binary of each version of the format, as the release that introduced it wrote it. Never replace one.
const KEPT: &[&[u8]] = &[include_bytes!("binary-version-1.bin")];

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
    let (context, mut random) = (context(), Rng::with_seed(1));
    let damaged = (0..2000).map(|_| damage(KEPT[0], &mut random));
    for binary in [b"\x7fELF".to_vec(), b"FERROCL\0\xff".to_vec()].into_iter().chain(damaged) {
        assert_eq!(context.program_from_binary(&binary).unwrap_err().status(), Some(CL_INVALID_BINARY));
    }
}

/// Any contents behind a right checksum load or are refused.
#[test]
fn fuzz_program_binaries() {
    let context = context();
    let programs = [include_str!("../language/aggregates.cl"), include_str!("../language/control.cl")];
    let built = programs.map(|program| {
        let source = [include_str!("../language/check.h"), program].concat();
        context.build(source, "-cl-std=CL2.0 -DUNUSED='a b'").unwrap().binary().unwrap()
    });
    let originals = [KEPT[0], KEPT[0], &built[0], &built[1]];
    let generate = |random: &mut Rng| {
        let (contents, _checksum) = random.choice(originals).unwrap().split_last_chunk::<16>().unwrap();
        let mut binary = damage(contents, random);
        binary.extend(xxhash_rust::xxh3::xxh3_128(&binary).to_le_bytes());
        binary
    };
    fuzz(1000, generate, |binary| {
        let outcome = context.program_from_binary(binary).and_then(|program| program.build(""));
        if let Err(error) = &outcome {
            assert!(matches!(error.status(), Some(CL_INVALID_BINARY | CL_BUILD_PROGRAM_FAILURE)), "{error}");
            assert!(!error.to_string().contains("internal error"), "{error}");
        }
        outcome.is_ok()
    });
}
