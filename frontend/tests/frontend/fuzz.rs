//! No input may panic or give IR that fails to verify.
//!
//! `FERROCL_FUZZ_SECONDS=1800 cargo test -p ferrocl-frontend fuzz` runs each test for that long, and
//! `FERROCL_FUZZ_SEED` sets the first seed.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use fastrand::Rng;
use ferrocl_frontend::{Options, Step, restore};

use crate::{build, compile, on_a_large_stack};

const DIRECTIVES: &str = "#define #undef #if #ifdef #ifndef #elif #else #endif #include #line #pragma #error \
    A B C A( B( C( x y ( ( ) ) , , # ## ... __VA_ARGS__ __VA_OPT__ defined _Pragma __LINE__ __FILE__ __has_include \
    NAN \"one.h\" <one.h> \"self.h\" \"once\" unroll pack push_macro 0 1 0x7fffffffffffffff 1.5 'a' ' \" \\ /* */ // \
    + - * / % << >> < ? : && ! ??/ %: é \u{a0} \u{feff} L";

const WORDS: &str = "void bool char uchar short int uint long half float double int2 float3 char16 size_t event_t \
    sampler_t image2d_t atomic_int struct union enum typedef extern static const volatile global local constant \
    private generic kernel inline __typeof__ __auto_type sizeof vec_step if else for while do switch case default \
    break continue goto return ( ) [ ] { } ({ }) , ; : ? . -> ... = += <<= ++ & * - ! ~ && < == % / 0 1 -1 3 1.5f \
    0x7fffffffffffffff \"text\" NULL .x .hi .s012 [0] [] {} (void) (int4) printf min select as_int4 vload2 \
    __builtin_astype __builtin_shufflevector __builtin_memcpy __builtin_rotateright8 __attribute__((packed)) \
    __attribute__((aligned(2)))";

const OPTIONS: &str = "-D -U -I -include -w -Werror -g -cl-std= -cl-std=CL2.0 CL3.0 -cl-fast-relaxed-math \
    -create-library -enable-link-options A A(x) = =x one.h # ## ' \" \\ /* é -";

fn variable(name: &str) -> Option<u64> {
    Some(std::env::var(name).ok()?.parse().expect("a number"))
}

/// This many seeds, or as many as fit in the time asked for.
pub fn seeds(quick: usize) -> impl Iterator<Item = u64> {
    let (start, seconds) = (Instant::now(), variable("FERROCL_FUZZ_SECONDS"));
    let all = (variable("FERROCL_FUZZ_SEED").unwrap_or(0)..).take(if seconds.is_some() {
        usize::MAX
    } else {
        quick
    });
    all.take_while(move |_| seconds.is_none_or(|seconds| start.elapsed().as_secs() < seconds))
}

fn fuzz(quick: usize, generate: impl Fn(&mut Rng) -> String + Sync, test: impl Fn(&str) + Sync) {
    on_a_large_stack(|| {
        for seed in seeds(quick) {
            let input = generate(&mut Rng::with_seed(seed));
            assert!(catch_unwind(AssertUnwindSafe(|| test(&input))).is_ok(), "seed {seed}:\n{input}");
        }
    });
}

/// Up to `most` of the words, some with no space between, and each directive on a new line.
fn soup(random: &mut Rng, words: &str, most: usize) -> String {
    let words: Vec<&str> = words.split(' ').collect();
    let mut text = String::new();
    for _ in 0..random.usize(1..most) {
        let word = words[random.usize(..words.len())];
        text += if word.len() > 2 && word.starts_with('#') {
            "\n"
        } else {
            [" ", " ", " ", " ", " ", "", "\n"][random.usize(..7)]
        };
        text += word;
    }
    text
}

#[test]
fn the_preprocessor_takes_anything() {
    let generate = |random: &mut Rng| {
        let heads = ["A(x, y)", "B(x, ...)", "C"];
        let definitions = heads.map(|head| {
            format!(
                "#define {head} {}\n",
                soup(random, "A B C x y ( ) , # ## __VA_ARGS__ __VA_OPT__( 1", 8).replace('\n', " ")
            )
        });
        definitions.concat() + &soup(random, DIRECTIVES, 60)
    };
    fuzz(5000, generate, |source| {
        let outcome = compile(source, "");
        assert!(outcome.value.is_some() || outcome.log.contains("error"));
    });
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

#[test]
fn damaged_programs_are_refused_or_give_valid_ir() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/driver/language/");
    let read = |name: &str| std::fs::read_to_string(format!("{folder}{name}")).unwrap();
    let programs = ["aggregates", "arithmetic", "control", "declarations", "generic", "vectors"]
        .map(|name| read(&format!("{name}.cl")));
    let (header, programs) = (read("check.h"), programs.each_ref().map(|program| pieces(program)));
    let words: Vec<&str> = WORDS.split(' ').collect();
    let generate = |random: &mut Rng| {
        let original = &programs[random.usize(..programs.len())];
        let mut program: Vec<String> = original.iter().map(|&piece| piece.into()).collect();
        for _ in 0..random.usize(1..4) {
            let (at, from) = (random.usize(..program.len() - 8), random.usize(..original.len() - 8));
            let is_name = |piece: &&str| piece.starts_with(char::is_alphanumeric);
            match random.u32(..5) {
                0 => drop(program.drain(at..at + random.usize(1..8))),
                1 => program[at] = format!(" {} ", words[random.usize(..words.len())]),
                2 => program.insert(at, original[from..from + random.usize(1..8)].concat()),
                // One name or number for another often leaves a program that reaches the later stages.
                choice => {
                    let new = if choice == 3 {
                        original[from..].iter().copied().find(is_name)
                    } else {
                        random.choice(&words).copied()
                    };
                    if let Some(old) = program[at..].iter_mut().find(|piece| is_name(&piece.as_str())) {
                        *old = new.unwrap_or("0").into();
                    }
                }
            }
        }
        header.clone() + &program.concat()
    };
    fuzz(1500, generate, |source| {
        let outcome = build(source, "-cl-std=CL2.0");
        assert!(outcome.value.is_some() || outcome.log.contains("error"));
    });
}

#[test]
fn any_options_are_refused_or_survive_a_binary() {
    fuzz(
        3000,
        |random| soup(random, OPTIONS, 6),
        |text| {
            let _ = Options::parse(text, Step::Link);
            if Options::parse(text, Step::Compile).is_ok()
                && let Some(object) = compile("kernel void k(global int *p) { *p = 1; }", text).value
            {
                assert!(restore(object.unit()).value.is_some());
            }
        },
    );
}
