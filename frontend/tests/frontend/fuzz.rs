//! No input may panic, or give IR that fails to verify.

use std::fs::read_to_string;

use ferrocl_frontend::{Options, Outcome, Step, restore};
use ferrocl_fuzz::{Rng, fuzz, soup};

use crate::{build, compile, on_a_large_stack, value};

const DIRECTIVES: &str = "\n#define \n#undef \n#if \n#ifdef \n#ifndef \n#elif \n#else \n#endif \n#include \
    \n#line \n#pragma \n#error \
    A B C A( B( C( x y ( ( ) ) , , # ## ... __VA_ARGS__ __VA_OPT__ defined _Pragma __LINE__ __FILE__ __has_include \
    NAN \"one.h\" <one.h> \"self.h\" \"once\" unroll pack push_macro 0 1 0x7fffffffffffffff 1.5 'a' ' \" \\ /* */ // \
    + - * / % << >> < ? : && ! ??/ %: é \u{a0} \u{feff} L";

const WORDS: &str = "void bool char uchar short int uint long half float double int2 float3 char16 size_t event_t \
    sampler_t image2d_t atomic_int struct union enum typedef extern static const volatile global local constant \
    private generic kernel inline __typeof__ __auto_type sizeof vec_step if else for while do switch case default \
    break continue goto return ( ) [ ] { } ({ }) , ; : ? . -> ... = += <<= ++ & * - ! ~ && < == % / 0 1 -1 3 1.5f \
    0x7fffffffffffffff \"text\" NULL .x .hi .s012 [0] [] {} (void) (int4) printf min select as_int4 vload2 \
    __builtin_astype __builtin_shufflevector __builtin_memcpy __builtin_rotateright8 __attribute__((packed)) \
    __attribute__((aligned(2))) __attribute__((overloadable)) __attribute__((ext_vector_type(3))) \
    __attribute__((reqd_work_group_size(1,1,1))) _Static_assert __builtin_offsetof __builtin_choose_expr \
    atomic_half half4 double16 ulong 65536 2147483648 1e999 'a' [1...2] [65536] barrier to_global \
    __label__ __builtin_memmove _Float16";

const OPTIONS: &str = "-D -U -I -include -w -Werror -Werror= -Wno- -g -s -O0 -cl-std= -cl-std=CL2.0 CL3.0 \
    -cl-fast-relaxed-math -cl-single-precision-constant -create-library -enable-link-options \
    -DA -Dk= -Dp -Dint -U__OPENCL_VERSION__ A A(x) (...) = =x one.h self.h # ## ' \" \\ \n /* // é -";

const SEPARATORS: &[&str] = &[" ", " ", " ", " ", " ", "", "\n"];

/// Whether the source was accepted. If not, the log must say why.
fn is_accepted<T>(outcome: &Outcome<T>) -> bool {
    assert!(outcome.value.is_some() || outcome.log.contains("error"));
    outcome.value.is_some()
}

/// Three macros that use one another, and then either uses of them or any directives at all.
fn macros(random: &mut Rng) -> String {
    const BODY: &str = "A B C x y x y ( ) , A(x,y) B(y) #x x##y ## # __VA_ARGS__ __VA_OPT__( __VA_OPT__(,) 1";
    const USES: &str = "A(C,B(1)) B(A,(,)) A(,) B() A B C ( ) , x 1 + \"s\" __LINE__";
    let mut source = String::from("#define QUOTE(...) #__VA_ARGS__\n#define TEXT(...) QUOTE(__VA_ARGS__)\n");
    for head in ["A(x, y)", "B(x, ...)", "C"] {
        source += &format!("#define {head} {}\n", soup(random, BODY, &[" "], 5));
    }
    if random.bool() {
        source + &format!("constant char text[] = TEXT({});", soup(random, USES, SEPARATORS, 12))
    } else {
        source + &soup(random, DIRECTIVES, SEPARATORS, 60)
    }
}

#[test]
fn fuzz_preprocessor() {
    on_a_large_stack(|| fuzz(5000, macros, |source| is_accepted(&compile(source, ""))));
}

/// Cuts a source into names, numbers and single other characters.
fn pieces(source: &str) -> Vec<&str> {
    let is_word = |c: u8| c.is_ascii_alphanumeric() || c == b'_';
    source
        .as_bytes()
        .chunk_by(|&a, &b| is_word(a) && is_word(b))
        .map(|piece| str::from_utf8(piece).unwrap())
        .collect()
}

/// Every kernel file of the tests and the benchmark.
fn corpus() -> Vec<String> {
    let root = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
    let checks = read_to_string(format!("{root}/tests/driver/language/check.h")).unwrap();
    let files = ["tests", "bench"].map(|folder| glob::glob(&format!("{root}/{folder}/**/*.cl")).unwrap());
    let sources = files.into_iter().flatten().map(|file| read_to_string(file.unwrap()).unwrap());
    sources.map(|source| if source.contains("CHECK(") { checks.clone() + &source } else { source }).collect()
}

/// One of the programs with a few changes, some of which bring in pieces of another.
fn mutant(random: &mut Rng, programs: &[Vec<&str>], words: &[&str]) -> String {
    // Longer programs have more that can be changed.
    let mut choose =
        || random.choose_multiple(programs, 3).into_iter().max_by_key(|program| program.len()).unwrap();
    let (original, other) = (choose(), choose());
    let mut program: Vec<String> = original.iter().map(|&piece| piece.into()).collect();
    for _ in 0..random.usize(1..4) {
        let donor = if random.u8(..4) == 0 { other } else { original };
        let (at, from) = (random.usize(..program.len() - 8), random.usize(..donor.len() - 8));
        let is_name = |piece: &&str| piece.starts_with(char::is_alphanumeric);
        match random.u32(..6) {
            0 => drop(program.drain(at..at + random.usize(1..8))),
            1 => program[at] = format!(" {} ", words[random.usize(..words.len())]),
            2 => program.insert(at, donor[from..from + random.usize(1..8)].concat()),
            // The remaining changes often leave a program that reaches the later stages.
            3 => {
                let statement = donor[from..].split_inclusive(|&piece| piece == ";").nth(1);
                if let Some(end) = program[at..].iter_mut().find(|piece| *piece == ";") {
                    *end += &statement.unwrap_or_default().concat();
                }
            }
            choice => {
                let new = match choice {
                    4 => donor[from..].iter().copied().find(is_name),
                    _ => random.choice(words).copied(),
                };
                if let Some(old) = program[at..].iter_mut().find(|piece| is_name(&piece.as_str())) {
                    *old = new.unwrap_or("0").into();
                }
            }
        }
    }
    program.concat()
}

#[test]
fn fuzz_front_end() {
    let (sources, words) = (corpus(), WORDS.split(' ').collect::<Vec<_>>());
    let programs: Vec<_> = sources.iter().map(|source| pieces(source)).collect();
    let test = |source: &String| {
        // With no version named, a source that fails as 1.2 is read again as 3.0.
        is_accepted(&build(source, ["", "-cl-std=CL2.0", "-cl-std=CL3.0 -g"][source.len() % 3]))
    };
    on_a_large_stack(|| fuzz(1500, |random| mutant(random, &programs, &words), test));
}

/// Whatever options a source compiles with, its binary must open again.
#[test]
fn fuzz_build_options() {
    let test = |text: &String| {
        let _ = Options::parse(text, Step::Link);
        let is_valid = Options::parse(text, Step::Compile).is_ok();
        let object = is_valid.then(|| compile("kernel void k(global int *p) { *p = 1; }", text).value);
        object.flatten().map(|object| value(restore(object.unit()))).is_some()
    };
    on_a_large_stack(|| fuzz(3000, |random| soup(random, OPTIONS, &[" ", " ", ""], 6), test));
}
