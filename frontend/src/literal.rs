//! The values of number, character and string literals.

use ferrocl_builtins::Scalar;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Integer(u64, Scalar),
    /// The value, already rounded to its type unless that is `half`.
    Float(f64, Scalar),
}

/// Reads a number. A floating one without a suffix has the type `plain`.
pub fn number(text: &str, plain: Scalar) -> Result<Number, String> {
    let (radix, body) = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &text[2..]),
        [b'0', b'b' | b'B', ..] => (2, &text[2..]),
        _ => (10, text),
    };
    let (digits, suffix) = split_digits(body, radix.max(10));
    match (radix, suffix.as_bytes().first()) {
        (10, Some(b'.' | b'e' | b'E')) | (16, Some(b'.' | b'p' | b'P')) => float(body, radix, plain),
        _ if digits.is_empty() => Err(format!("invalid suffix '{}' on integer constant", &text[1..])),
        _ => integer(digits, if radix == 10 && digits.starts_with('0') { 8 } else { radix }, suffix),
    }
}

fn split_digits(text: &str, radix: u32) -> (&str, &str) {
    text.split_at(text.bytes().position(|byte| !char::from(byte).is_digit(radix)).unwrap_or(text.len()))
}

fn integer(digits: &str, radix: u32, suffix: &str) -> Result<Number, String> {
    let length = suffix.strip_prefix(['u', 'U']).or(suffix.strip_suffix(['u', 'U']));
    let (unsigned, length) = (length.is_some(), length.unwrap_or(suffix));
    if !matches!(length, "" | "l" | "L" | "ll" | "LL") {
        return Err(format!("invalid suffix '{suffix}' on integer constant"));
    }
    let value =
        u64::from_str_radix(digits, radix).map_err(|_| match split_digits(digits, radix).1.get(..1) {
            Some(digit) => {
                format!("invalid digit '{digit}' in {} constant", if radix == 8 { "octal" } else { "binary" })
            }
            None => "integer literal is too large to be represented in any integer type".into(),
        })?;
    let scalar = match value {
        ..=0x7fff_ffff if length.is_empty() && !unsigned => Scalar::Int,
        ..=0xffff_ffff if length.is_empty() && (unsigned || radix != 10) => Scalar::UInt,
        ..=0x7fff_ffff_ffff_ffff if !unsigned => Scalar::Long,
        _ => Scalar::ULong,
    };
    Ok(Number::Integer(value, scalar))
}

fn float(text: &str, radix: u32, plain: Scalar) -> Result<Number, String> {
    let (whole, rest) = split_digits(text, radix);
    let (fraction, rest) = rest.strip_prefix('.').map_or(("", rest), |rest| split_digits(rest, radix));
    let (exponent, suffix) = match rest.strip_prefix(if radix == 16 { ['p', 'P'] } else { ['e', 'E'] }) {
        Some(signed) => match split_digits(signed.strip_prefix(['+', '-']).unwrap_or(signed), 10) {
            ("", _) => return Err("exponent has no digits".into()),
            (digits, suffix) => {
                let size = i64::from(digits.parse().unwrap_or(i32::MAX));
                (if signed.starts_with('-') { -size } else { size }, suffix)
            }
        },
        None if radix == 16 => return Err("hexadecimal floating constant requires an exponent".into()),
        None => (0, rest),
    };
    let scalar = match suffix {
        "" | "l" | "L" => plain,
        "f" | "F" => Scalar::Float,
        "h" | "H" => Scalar::Half,
        _ => return Err(format!("invalid suffix '{suffix}' on floating constant")),
    };
    let digits = &text[..text.len() - suffix.len()];
    let value = match (radix, scalar) {
        _ if whole.is_empty() && fraction.is_empty() => None,
        (16, _) => Some(hexadecimal(whole, fraction, exponent, scalar)),
        (_, Scalar::Float) => digits.parse::<f32>().ok().map(f64::from),
        _ => digits.parse().ok(),
    };
    Ok(Number::Float(value.ok_or("floating constant has no digits")?, scalar))
}

/// Rounds `whole.fraction * 2^exponent` once, to the nearest `float` or `double`.
fn hexadecimal(whole: &str, fraction: &str, exponent: i64, scalar: Scalar) -> f64 {
    let (mut mantissa, mut exponent) = (0u128, exponent - 4 * fraction.len() as i64);
    for digit in whole.chars().chain(fraction.chars()).filter_map(|c| c.to_digit(16)) {
        if mantissa >> 100 == 0 {
            mantissa = mantissa << 4 | u128::from(digit);
        } else {
            mantissa |= u128::from(digit != 0);
            exponent += 4;
        }
    }
    let (precision, least) = if scalar == Scalar::Float { (24, -149) } else { (53, -1074) };
    let excess = (128 - i64::from(mantissa.leading_zeros()) - precision).max(least - exponent).clamp(0, 120);
    let odd = mantissa >> excess & 1;
    let rounded = if excess == 0 { mantissa } else { (mantissa + (1 << (excess - 1)) - 1 + odd) >> excess };
    let value = libm::scalbn(rounded as f64, (exponent + excess).clamp(-9999, 9999) as i32);
    if scalar == Scalar::Float { f64::from(value as f32) } else { value }
}

/// Appends the bytes between the quotes of a character or string literal.
pub fn unescape(literal: &str, bytes: &mut Vec<u8>) -> Result<(), &'static str> {
    let mut rest = &literal[literal.find(['"', '\'']).map_or(0, |quote| quote + 1)..literal.len() - 1];
    while let Some((plain, escape)) = rest.split_once('\\') {
        bytes.extend(plain.bytes());
        let Some(letter) = escape.chars().next() else { return Err("incomplete escape sequence") };
        rest = &escape[letter.len_utf8()..];
        let (start, radix, most) = match letter {
            '0'..='7' => (escape, 8, 3),
            'x' => (rest, 16, usize::MAX),
            'u' => (rest, 16, 4),
            'U' => (rest, 16, 8),
            _ => {
                let meaning =
                    "abefnrtv".find(letter).map_or(letter, |at| b"\x07\x08\x1b\x0c\n\r\t\x0b"[at].into());
                bytes.extend(meaning.encode_utf8(&mut [0; 4]).bytes());
                continue;
            }
        };
        let digits;
        (digits, rest) = start.split_at(split_digits(start, radix).0.len().min(most));
        let code = u32::from_str_radix(digits, radix).map_err(|_| "invalid escape sequence")?;
        if matches!(letter, 'u' | 'U') {
            let character = char::from_u32(code).filter(|_| digits.len() == most);
            bytes.extend(character.ok_or("invalid universal character")?.encode_utf8(&mut [0; 4]).bytes());
        } else {
            bytes.push(u8::try_from(code).map_err(|_| "escape sequence out of range")?);
        }
    }
    bytes.extend(rest.bytes());
    Ok(())
}

/// The value of a character constant.
pub fn character(literal: &str) -> Result<i32, &'static str> {
    let mut bytes = Vec::new();
    unescape(literal, &mut bytes)?;
    let wide = str::from_utf8(&bytes).ok().and_then(|text| text.chars().next());
    match (&bytes[..], wide) {
        ([], _) => Err("empty character constant"),
        (_, Some(wide)) if literal.starts_with('L') => Ok(wide as i32),
        (&[byte], _) => Ok((byte as i8).into()),
        _ => Ok(bytes.iter().fold(0, |value, &byte| value << 8 | i32::from(byte))),
    }
}

/// A string literal with this value.
pub fn quote(text: &str) -> String {
    format!(
        "\"{}\"",
        text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n").replace('\r', "\\r")
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_take_the_first_type_that_holds_them() {
        for (text, value, scalar) in [
            ("017", 15, Scalar::Int),
            ("2147483648", 1 << 31, Scalar::Long),
            ("0x80000000", 1 << 31, Scalar::UInt),
            ("1lu", 1, Scalar::ULong),
            ("0b101L", 5, Scalar::Long),
            ("0xffffffffffffffff", u64::MAX, Scalar::ULong),
        ] {
            assert_eq!(number(text, Scalar::Double), Ok(Number::Integer(value, scalar)), "{text}");
        }
    }

    #[test]
    fn floats_are_rounded_once() {
        for (text, value) in [
            ("0x1.000001p0f", 1.0),
            ("0x1.00000100000000000000000000000000001p0f", 1.0 + f64::from(f32::EPSILON)),
            ("1.00000005960464477539062500000001f", 1.0 + f64::from(f32::EPSILON)),
            ("0x1p-1074", 5e-324),
            ("0x1p-1075", 0.0),
            ("0x1.8p-150f", f32::from_bits(1).into()),
            ("0x.8p129f", f64::INFINITY),
            ("09.e1", 90.0),
        ] {
            assert!(
                matches!(number(text, Scalar::Double), Ok(Number::Float(got, _)) if got == value),
                "{text}"
            );
        }
    }

    #[test]
    fn malformed_numbers_are_refused() {
        for text in ["08", "0x", "1f", "1e", "0x1.0", "1.2.3", "1lul", "18446744073709551616", "0x.p1"] {
            assert!(number(text, Scalar::Double).is_err(), "{text}");
        }
    }
}
