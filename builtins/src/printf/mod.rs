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

/// One component of an argument, as the host gets it.
#[derive(Clone, Copy)]
struct Component {
    description: u64,
    bits: u64,
}

impl Component {
    fn integer(self) -> i64 {
        if self.description & IS_FLOAT == 0 { self.bits as i64 } else { self.float() as i64 }
    }

    fn float(self) -> f64 {
        if self.description & IS_FLOAT == 0 { self.integer() as f64 } else { f64::from_bits(self.bits) }
    }
}

fn take_argument<'a>(operands: &mut &'a [u64]) -> Option<impl Iterator<Item = Component> + use<'a>> {
    let description = *operands.split_off_first()?;
    let components = operands.split_off(..usize::from(description as u8))?;
    Some(components.iter().map(move |&bits| Component { description, bits }))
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
        let conversion =
            Conversion::parse(&mut rest, || Some(take_argument(&mut operands)?.next()?.integer()))?;
        for (at, component) in take_argument(&mut operands)?.enumerate() {
            text.extend((at > 0).then_some(b','));
            let Component { description, bits } = component;
            match conversion.letter {
                b'd' | b'i' | b'o' | b'u' | b'x' | b'X' | b'p' => {
                    conversion.integer(text, component.integer())
                }
                b'c' => conversion.text(text, &[component.integer() as u8]),
                b's' if bits == 0 => conversion.text(text, b"(null)"),
                b's' if description & IS_LONG != 0 => conversion.text(text, &environment.string(bits)),
                b'a' | b'A' | b'e' | b'E' | b'f' | b'F' | b'g' | b'G' => {
                    conversion.float(text, component.float())
                }
                _ => return None,
            }
        }
    }
    Some(())
}
