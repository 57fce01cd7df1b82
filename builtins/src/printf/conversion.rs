//! One conversion of `printf`, such as `%-8.3v4hlf`, as C99 defines it. The host's locale plays no part.

use std::iter::repeat_n;

/// Bounds a width or precision, so that a mistyped one cannot exhaust memory.
const LONGEST_FIELD: i64 = 1 << 15;

pub(super) struct Conversion<'a> {
    flags: &'a [u8],
    is_left_aligned: bool,
    width: usize,
    precision: Option<usize>,
    /// The size that the length modifier gives an integer.
    bits: u32,
    pub letter: u8,
}

fn take_while<'a>(text: &mut &'a [u8], allowed: &[u8]) -> &'a [u8] {
    let (taken, rest) = text.split_at(text.iter().take_while(|byte| allowed.contains(byte)).count());
    *text = rest;
    taken
}

/// Reads a width or a precision: digits, or a `*` that stands for the next argument.
fn take_number(text: &mut &[u8], argument: &mut impl FnMut() -> Option<i64>) -> Option<i64> {
    if let Some(rest) = text.strip_prefix(b"*") {
        *text = rest;
        return argument().map(|number| number.clamp(-LONGEST_FIELD, LONGEST_FIELD));
    }
    let digits = take_while(text, b"0123456789").iter();
    Some(digits.fold(0, |number, digit| (number * 10 + i64::from(digit - b'0')).min(LONGEST_FIELD)))
}

impl<'a> Conversion<'a> {
    /// Reads what follows a `%`. `argument` takes the next argument, as an integer.
    pub fn parse(text: &mut &'a [u8], mut argument: impl FnMut() -> Option<i64>) -> Option<Self> {
        let (flags, width) = (take_while(text, b"-+ #0"), take_number(text, &mut argument)?);
        let is_left_aligned = flags.contains(&b'-') || width < 0;
        let precision = match take_while(text, b".") {
            [] => None,
            _ => usize::try_from(take_number(text, &mut argument)?).ok(),
        };
        // The argument knows its own number of components.
        take_while(text, b"v0123456789");
        let length = take_while(text, b"hlzjtL");
        let letter = *text.split_off_first()?;
        let bits = match length {
            b"hh" => 8,
            b"h" => 16,
            b"" | b"hl" if letter != b'p' => 32,
            _ => 64,
        };
        Some(Conversion {
            flags,
            is_left_aligned,
            width: width.unsigned_abs() as usize,
            precision,
            bits,
            letter,
        })
    }

    fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    fn sign(&self, is_negative: bool) -> &'static str {
        match () {
            _ if is_negative => "-",
            _ if self.has(b'+') => "+",
            _ if self.has(b' ') => " ",
            _ => "",
        }
    }

    fn pad(&self, out: &mut Vec<u8>, prefix: &str, body: &[u8], allows_zeros: bool) {
        let room = self.width.saturating_sub(prefix.len() + body.len());
        let (before, zeros, after) = match () {
            _ if self.is_left_aligned => (0, 0, room),
            _ if self.has(b'0') && allows_zeros => (0, room, 0),
            _ => (room, 0, 0),
        };
        let start = out.len();
        out.extend(repeat_n(b' ', before).chain(prefix.bytes()).chain(repeat_n(b'0', zeros)));
        out.extend(body.iter().copied().chain(repeat_n(b' ', after)));
        if self.letter.is_ascii_uppercase() {
            out[start..].make_ascii_uppercase();
        }
    }

    pub fn text(&self, out: &mut Vec<u8>, text: &[u8]) {
        let length = self.precision.filter(|_| self.letter == b's').unwrap_or(usize::MAX).min(text.len());
        self.pad(out, "", &text[..length], false);
    }

    pub fn integer(&self, out: &mut Vec<u8>, value: i64) {
        let unused = 64 - self.bits;
        let (signed, unsigned) = (value << unused >> unused, (value as u64) << unused >> unused);
        let has_base = self.letter == b'p' || (self.has(b'#') && unsigned != 0);
        let (prefix, digits) = match self.letter {
            b'd' | b'i' => (self.sign(signed < 0), signed.unsigned_abs().to_string()),
            b'u' => ("", unsigned.to_string()),
            b'o' => ("", format!("{unsigned:o}")),
            _ => (if has_base { "0x" } else { "" }, format!("{unsigned:x}")),
        };
        let mut digits = format!("{:0>1$}", digits.trim_start_matches('0'), self.precision.unwrap_or(1));
        if self.letter == b'o' && self.has(b'#') && !digits.starts_with('0') {
            digits.insert(0, '0');
        }
        self.pad(out, prefix, digits.as_bytes(), self.precision.is_none());
    }

    pub fn float(&self, out: &mut Vec<u8>, value: f64) {
        // The sign of a NaN differs between machines.
        let (sign, x) = (self.sign(value.is_sign_negative() && !value.is_nan()), value.abs());
        if !x.is_finite() {
            return self.pad(out, sign, if x.is_nan() { b"nan" } else { b"inf" }, false);
        }
        let (letter, precision) = (self.letter.to_ascii_lowercase(), self.precision.unwrap_or(6));
        let (mut digits, exponent) = match letter {
            b'a' => hexadecimal(x, self.precision),
            b'e' => scientific(x, precision),
            b'f' => (format!("{x:.precision$}"), None),
            _ => general(x, precision.max(1)),
        };
        let is_trimmed = letter == b'g' && !self.has(b'#') || letter == b'a' && self.precision.is_none();
        if is_trimmed && digits.contains('.') {
            digits.truncate(digits.trim_end_matches('0').trim_end_matches('.').len());
        }
        if self.has(b'#') && !digits.contains('.') {
            digits.push('.');
        }
        let (base, suffix) = match exponent {
            Some(exponent) if letter == b'a' => ("0x", format!("p{exponent:+}")),
            Some(exponent) => ("", format!("e{exponent:+03}")),
            None => ("", String::new()),
        };
        self.pad(out, &[sign, base].concat(), (digits + &suffix).as_bytes(), true);
    }
}

/// The digits of a number, and its exponent if it is shown.
type Digits = (String, Option<i32>);

fn scientific(x: f64, precision: usize) -> Digits {
    let text = format!("{x:.precision$e}");
    let (digits, exponent) = text.split_once('e').expect("it has an exponent");
    (digits.to_owned(), exponent.parse().ok())
}

fn general(x: f64, significant: usize) -> Digits {
    match scientific(x, significant - 1) {
        (_, Some(exponent)) if (-4..significant as i32).contains(&exponent) => {
            (format!("{x:.0$}", (significant as i32 - 1 - exponent) as usize), None)
        }
        digits => digits,
    }
}

fn hexadecimal(x: f64, precision: Option<usize>) -> Digits {
    /// The hexadecimal digits in a double's fraction.
    const ALL: usize = 13;
    let exponent = if x == 0.0 { 0 } else { libm::ilogb(x).max(f64::MIN_EXP - 1) };
    let (shown, kept) = (precision.unwrap_or(ALL), precision.unwrap_or(ALL).min(ALL));
    let whole = libm::ldexp(x, 4 * kept as i32 - exponent).round_ties_even() as u64;
    let mut digits = format!("{whole:00$x}", kept + 1) + &"0".repeat(shown - kept);
    if shown > 0 {
        digits.insert(1, '.');
    }
    (digits, Some(exponent))
}
