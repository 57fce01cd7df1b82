//! `printf`. A call passes the host its format, then each argument's type and components, so a conversion that
//! does not match its argument prints a converted value and never reads what is not there.

mod conversion;

use ferrocl_ir::{Builder, Op, Type, Value, Values};

use crate::expr::Context;
use crate::host::{Environment, PRINTF};
use crate::types::Scalar;
use conversion::Conversion;

/// An argument after the format. A pointer is a `ULong`.
#[derive(Clone, Debug)]
pub struct PrintArgument {
    pub scalar: Scalar,
    pub values: Values,
}

/// In the word that describes an argument, above its number of components.
const IS_FLOAT: u64 = 1 << 8;
/// The argument has 64 bits and is no float, so it may be a pointer.
const IS_LONG: u64 = 1 << 9;

/// Emits a call, and gives its `int` result.
pub fn printf(builder: &mut Builder, format: Value, arguments: &[PrintArgument]) -> Value {
    let cx = Context::new(builder);
    let mut operands = vec![format];
    for &PrintArgument { scalar, ref values } in arguments {
        let (wide, kind) = match scalar {
            _ if scalar.is_float() => (Scalar::Double, IS_FLOAT),
            _ => (Scalar::Long, if scalar.size() == 8 { IS_LONG } else { 0 }),
        };
        operands.push(cx.constant(Scalar::ULong, kind | values.len() as u64).raw);
        operands.extend(values.iter().map(|&value| cx.val(scalar, value).to(wide).raw));
    }
    cx.build(|b| b.emit(Op::Host { function: PRINTF, pure: false }, &operands, &[Type::I32])[0])
}

/// Formats and prints what [`printf`] passed.
pub(crate) fn run(operands: &[u64], environment: &mut dyn Environment) -> i32 {
    let mut text = Vec::new();
    let is_valid = format(&mut text, operands, environment).is_some();
    if environment.print(&text) && is_valid { 0 } else { -1 }
}

/// Gives `None` at the first conversion that is malformed or lacks an argument.
fn format(text: &mut Vec<u8>, operands: &[u64], environment: &dyn Environment) -> Option<()> {
    let (&address, mut operands) = operands.split_first()?;
    let format = environment.string(address);
    let mut rest = &format[..];
    while let Some(&byte) = rest.split_off_first() {
        if byte != b'%' || rest.first() == Some(&b'%') {
            text.push(byte);
            rest = &rest[usize::from(byte == b'%')..];
            continue;
        }
        let conversion = Conversion::parse(&mut rest)?;
        let description = *operands.split_off_first()?;
        for (at, &bits) in operands.split_off(..description as u8 as usize)?.iter().enumerate() {
            text.extend((at > 0).then_some(b','));
            let is_float = description & IS_FLOAT != 0;
            let integer = if is_float { f64::from_bits(bits) as i64 } else { bits as i64 };
            let float = if is_float { f64::from_bits(bits) } else { integer as f64 };
            match conversion.letter {
                b'd' | b'i' | b'o' | b'u' | b'x' | b'X' | b'p' => conversion.integer(text, integer),
                b'c' => conversion.text(text, &[integer as u8]),
                b's' if bits == 0 => conversion.text(text, b"(null)"),
                b's' if description & IS_LONG != 0 => conversion.text(text, &environment.string(bits)),
                b'a' | b'A' | b'e' | b'E' | b'f' | b'F' | b'g' | b'G' => conversion.float(text, float),
                _ => return None,
            }
        }
    }
    Some(())
}
