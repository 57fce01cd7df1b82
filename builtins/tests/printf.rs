//! `printf`, from the emitted call to the text. The expected texts follow C99.

use std::ffi::CString;

use ferrocl_builtins::Scalar::{self, *};
use ferrocl_builtins::{PrintArgument, host, ops, printf};
use ferrocl_fuzz::{Rng, fuzz, soup};
use ferrocl_ir::interpret::Machine;
use ferrocl_ir::{Builder, Op, PrimaryMap, Type};

/// The format is at address 1, and every other address holds "text".
struct Output<'a> {
    format: &'a str,
    text: Vec<u8>,
}

impl host::Environment for Output<'_> {
    fn string(&self, address: u64) -> Vec<u8> {
        if address == 1 { self.format } else { "text" }.into()
    }

    fn print(&mut self, text: &[u8]) -> bool {
        self.text.extend(text);
        true
    }
}

fn print(format: &str, arguments: &[(Scalar, &[f64])]) -> (String, i32) {
    let mut b = Builder::new("print", &[], &[Type::I32]);
    let mut argument = |&(scalar, numbers): &(Scalar, &[f64])| {
        let constant = |&number: &f64| match scalar.is_float() {
            true => ops::float(&mut b, scalar, number),
            false => ops::integer(&mut b, scalar, number as i128),
        };
        PrintArgument { scalar, values: numbers.iter().map(constant).collect() }
    };
    let arguments: Vec<_> = arguments.iter().map(&mut argument).collect();
    let address = b.i64(1);
    let status = printf(&mut b, address, &arguments);
    b.ret(&[status]);
    let (mut functions, mut output) = (PrimaryMap::new(), Output { format, text: Vec::new() });
    let func = functions.push(b.finish());
    let mut outside = |op, args: &[u64]| match op {
        Op::Host { function, .. } => host::call(function.into(), args, &mut output),
        _ => panic!("{op:?}"),
    };
    let status = Machine { functions: &functions, lanes: 1, memory: Vec::new(), outside: &mut outside }
        .call(func, &[]);
    (String::from_utf8_lossy(&output.text).into_owned(), status[0] as i32)
}

#[test]
fn conversions_follow_c() {
    let cases: &[(&str, Scalar, &[f64], &str)] = &[
        ("%d%%", Int, &[-42.0], "-42%"),
        ("%u", Int, &[-1.0], "4294967295"),
        ("%lu", UInt, &[4294967295.0], "4294967295"),
        ("%hhd", Int, &[200.0], "-56"),
        ("%+06d", Short, &[7.0], "+00007"),
        ("%06.3d", Int, &[-7.0], "  -007"),
        ("[%-4.0d]", Int, &[0.0], "[    ]"),
        ("%#o", UInt, &[8.0], "010"),
        ("%#06X", UInt, &[255.0], "0X00FF"),
        ("%#x", UInt, &[0.0], "0"),
        ("%p", ULong, &[1099511627776.0], "0x10000000000"),
        ("%3c", Int, &[65.0], "  A"),
        ("%-5.2s|", ULong, &[8.0], "te   |"),
        ("%f", Float, &[0.1], "0.100000"),
        ("%.0f", Double, &[2.5], "2"),
        ("%#.0f", Half, &[3.0], "3."),
        ("%09.2f", Double, &[-0.0], "-00000.00"),
        ("% .2E", Double, &[99999.0], " 1.00E+05"),
        ("%g", Double, &[100000.0], "100000"),
        ("%g", Double, &[999999.5], "1e+06"),
        ("%g", Double, &[0.0001234], "0.0001234"),
        ("%#.3g", Double, &[0.0], "0.00"),
        ("%a", Double, &[0.1], "0x1.999999999999ap-4"),
        ("%a", Double, &[5e-324], "0x0.0000000000001p-1022"),
        ("%.1A", Double, &[1.97], "0X2.0P+0"),
        ("%a", Float, &[0.0], "0x0p+0"),
        ("%06F", Float, &[f64::NEG_INFINITY], "  -INF"),
        ("%e", Double, &[-f64::NAN], "nan"),
        ("%2.2v3hlf", Float, &[1.0, 2.0, 3.0], "1.00,2.00,3.00"),
        ("%#v2hhx", Char, &[-6.0, 1.0], "0xfa,0x1"),
        ("%d", Float, &[2.5], "2"),
    ];
    for &(format, scalar, numbers, text) in cases {
        assert_eq!(print(format, &[(scalar, numbers)]), (text.into(), 0), "{format}");
    }
}

#[test]
fn a_star_takes_a_width_or_a_precision_from_the_arguments() {
    for (width, precision, text) in [(6.0, 2.0, "  1.50|"), (-6.0, 0.0, "2     |"), (0.0, -1.0, "1.500000|")]
    {
        let arguments: [(_, &[f64]); 3] = [(Int, &[width]), (Int, &[precision]), (Float, &[1.5])];
        assert_eq!(print("%*.*f|", &arguments), (text.into(), 0));
    }
}

#[test]
fn a_bad_format_prints_what_came_before_and_fails() {
    for format in ["a%", "a%y", "a%s", "a%n"] {
        assert_eq!(print(format, &[(Int, &[3.0])]), ("a".into(), -1), "{format}");
    }
    assert_eq!(print("%d %d", &[(Int, &[3.0])]), ("3 ".into(), -1));
}

/// A call of `printf`.
struct Case {
    format: String,
    arguments: Vec<(Scalar, Vec<f64>)>,
}

impl AsRef<[u8]> for Case {
    fn as_ref(&self) -> &[u8] {
        self.format.as_bytes()
    }
}

fn number(random: &mut Rng) -> f64 {
    const EDGES: &[f64] = &[0.0, -0.0, 0.5, 9.5, 999999.5, 1e-4, 5e-324, f64::MAX, f64::INFINITY, f64::NAN];
    match random.u8(..4) {
        0 => *random.choice(EDGES).unwrap(),
        1 => f64::from_bits(random.u64(..)),
        2 => f64::from(random.i32(-2000..2000)) / 8.0,
        _ => (random.i64(..) >> random.u32(..64)) as f64,
    }
}

/// Any pieces of conversions, with any arguments.
fn wild_case(random: &mut Rng) -> Case {
    const PIECES: &str = "% % % % %% %. %# %0 - + # 0 . * 1 17 400 32768 65536 99999999999999999999999 v v2 v3 v16 \
        v0 h hh hl l ll L z d i o u x X c s p a A e E f F g G n %d %s %f %g %a é \n";
    let format = soup(random, PIECES, &["", "", "", "", "", "", " "], 16);
    let argument = |_| {
        let width = random.choice([1, 1, 1, 2, 3, 4, 8, 16]).unwrap();
        (random.choice(Scalar::NUMBERS).unwrap(), (0..width).map(|_| number(random)).collect())
    };
    Case { arguments: (0..format.len() % 6).map(argument).collect(), format }
}

/// One conversion of one number, in a form that C has too.
fn c_case(random: &mut Rng) -> Case {
    let flags: String = "-+ #0".chars().filter(|_| random.u8(..4) == 0).collect();
    let mut field = |prefix| match random.u8(..8) {
        0..3 => String::new(),
        3 => format!("{prefix}{}", random.u32(1..2000)),
        _ => format!("{prefix}{}", random.u32(..20)),
    };
    let (width, precision) = (field(""), field("."));
    let letter = random.choice("a A e E f F g G ld li lo lu lx lX".split(' ').collect::<Vec<_>>()).unwrap();
    let argument = match (letter.starts_with('l'), number(random)) {
        (true, number) => (Long, vec![(number as i64 / 2) as f64]),
        // Only C shows the sign of a NaN.
        (false, number) => (Double, vec![if number.is_nan() { f64::NAN } else { number }]),
    };
    Case { format: format!("=%{flags}{width}{precision}{letter}"), arguments: vec![argument] }
}

fn c_library_prints(format: &str, scalar: Scalar, number: f64) -> String {
    let (format, mut text) = (CString::new(format).unwrap(), vec![0u8; 4096]);
    let (start, size) = (text.as_mut_ptr().cast(), text.len());
    // SAFETY: the size is the buffer's, and the format's one conversion matches its argument.
    let length = unsafe {
        match scalar {
            Long => libc::snprintf(start, size, format.as_ptr(), number as i64),
            _ => libc::snprintf(start, size, format.as_ptr(), number),
        }
    };
    text.truncate(length as usize);
    String::from_utf8(text).unwrap()
}

/// No format may panic, and one that starts with `=` must print what the C library does.
#[test]
fn fuzz_printf_formats() {
    let generate = |random: &mut Rng| if random.bool() { wild_case(random) } else { c_case(random) };
    fuzz(20_000, generate, |Case { format, arguments }| {
        let arguments: Vec<_> = arguments.iter().map(|(scalar, numbers)| (*scalar, &numbers[..])).collect();
        let (text, status) = print(format, &arguments);
        // glibc loses the zeros of `%#g` when rounding carries into a new digit.
        if format.starts_with('=') && !(format.contains('#') && format.ends_with(['g', 'G'])) {
            let (scalar, numbers) = arguments[0];
            assert_eq!((text, status), (c_library_prints(format, scalar, numbers[0]), 0), "{numbers:?}");
        }
        status == 0
    });
}
