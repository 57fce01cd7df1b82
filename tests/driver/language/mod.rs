//! OpenCL C's semantics. The programs beside this file check themselves: see `check.h`.

use crate::harness::Test;

/// Enough work-items to fill a vector and leave a tail.
const ITEMS: usize = 19;

/// Expects 0 from each work-item, in place of the line of a failed check.
fn passes(program: &str, options: &str) {
    let test = Test::new([include_str!("check.h"), program].concat())
        .options(&format!("-Werror -cl-std=CL1.2 {options}"));
    test.global([ITEMS]).expect(&[0; ITEMS]).buffer(&[0, 1].repeat(ITEMS)).run();
}

macro_rules! programs {
    ($($name:ident $options:literal;)*) => {$(
        #[test]
        fn $name() {
            passes(include_str!(concat!(stringify!($name), ".cl")), $options);
        }
    )*};
}

programs! {
    aggregates "";
    arithmetic "";
    contraction "";
    control "";
    declarations "";
    generic "-cl-std=CL3.0";
    vectors "";
}

#[test]
fn a_failed_check_gives_its_line() {
    let source = [include_str!("check.h"), "TEST {\nCHECK(one);\nCHECK(zero);\n}"].concat();
    Test::new(source).expect(&[3]).buffer(&[0, 1]).run();
}

#[test]
fn private_pointers_work_as_generic_ones() {
    passes(include_str!("aggregates.cl"), "-cl-std=CL2.0");
}

#[test]
fn options_change_constants_and_contraction() {
    passes("TEST { HAS_TYPE(1.0, float); }", "-cl-single-precision-constant");
    passes("TEST { float x = (1 + 0x1p-12f) * one; CHECK(x * x - x * x == 0); }", "-ffp-contract=off");
}

#[test]
fn structs_are_passed_to_kernels_by_value() {
    let source = "typedef struct { int small[2]; } Small; typedef struct { int large[40]; } Large;
    kernel void k(global int *out, char c, Small s, Large read, Large changed) {
        int i = get_global_id(0);
        changed.large[i] += 100;
        out[i] = c + s.small[i & 1] + read.large[39 - i] + changed.large[1];
    }";
    let large: [i32; 40] = std::array::from_fn(|index| index as i32);
    let test = Test::new(source).global([3]).expect(&[49, 158, 47]).scalar(-1i8).scalar([10, 20]);
    test.scalar(large).scalar(large).run();
}

#[test]
fn work_items_meet_at_barriers_whichever_way_they_jumped() {
    for jumps in [
        "if (l & 1) { again: n++; } if (n < l) goto again; else { SWAP }",
        "if (l & 1) goto inside; top: n++; inside: SWAP if (++turns < 3) goto top;",
    ] {
        let source = format!(
            "#define SWAP row[l] = v; barrier(CLK_LOCAL_MEM_FENCE); v = row[3 - l]; barrier(CLK_LOCAL_MEM_FENCE);
            kernel void k(global int *out, local int *row) {{
                int l = get_local_id(0), v = l + 1, n = 0, turns = 0;
                {jumps}
                out[l] = v;
            }}"
        );
        Test::new(source).global([4]).local([4]).expect(&[4, 3, 2, 1]).local_memory(16).run();
    }
}

#[test]
fn a_source_builds_however_it_was_saved() {
    let clean = "#define A 1 + \\\n 2\n// caf\u{e9}\nkernel void k(global int *out) { *out = A + __LINE__; }";
    let latin1: Vec<u8> = clean.chars().map(|c| c as u8).collect();
    let utf16: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants = [
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        format!("\u{feff}{clean}"),
        format!("{clean}\0"),
        format!("\u{200b}{clean}\x1a"),
    ];
    for source in variants.map(String::into_bytes).into_iter().chain([latin1, utf16]) {
        Test::new(source).expect(&[7]).run();
    }
}

#[test]
fn headers_are_found_in_folders_with_spaces() {
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("my headers");
    std::fs::create_dir_all(folder.join("inner")).unwrap();
    std::fs::write(folder.join("inner/a.h"), "#pragma once\n#include \"b.h\"\nconstant int a = B;").unwrap();
    std::fs::write(folder.join("inner/b.h"), "\u{feff}#define B (40 + C)\r\n").unwrap();
    let source =
        "#include <inner/a.h>\n#include \"inner/../inner/a.h\"\nkernel void k(global int *out) { *out = a; }";
    Test::new(source).options(&format!("-I \"{}\" -D C=2", folder.display())).expect(&[42]).run();
}
