//! `printf`, from the emitted call to the text. The expected texts follow C99.

use ferrocl_builtins::Scalar::{self, *};
use ferrocl_builtins::{PrintArgument, host, ops, printf};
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
    (String::from_utf8(output.text).unwrap(), status[0] as i32)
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
fn a_bad_format_prints_what_came_before_and_fails() {
    for format in ["a%", "a%y", "a%s", "a%n"] {
        assert_eq!(print(format, &[(Int, &[3.0])]), ("a".into(), -1), "{format}");
    }
    assert_eq!(print("%d %d", &[(Int, &[3.0])]), ("3 ".into(), -1));
}
