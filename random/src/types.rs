//! The types of generated values. A value is 64 bits: an integer extended by its sign, or a float's bits.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scalar {
    Char,
    UChar,
    Short,
    UShort,
    Int,
    UInt,
    Long,
    ULong,
    Float,
    Double,
    Pointer,
    /// Four bytes of the program's one struct, which has no padding. A whole struct is a vector of these.
    Record,
}

use Scalar::*;

impl Scalar {
    pub const NUMBERS: [Scalar; 10] = [Char, UChar, Short, UShort, Int, UInt, Long, ULong, Float, Double];

    pub fn bytes(self) -> usize {
        match self {
            Char | UChar => 1,
            Short | UShort => 2,
            Int | UInt | Float | Record => 4,
            Long | ULong | Double | Pointer => 8,
        }
    }

    pub fn bits(self) -> u32 {
        self.bytes() as u32 * 8
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Char | Short | Int | Long)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Float | Double)
    }

    pub fn is_number(self) -> bool {
        !matches!(self, Pointer | Record)
    }

    /// The signed integer of the same size.
    pub fn signed(self) -> Scalar {
        [Char, Short, Int, Long][self.bytes().ilog2() as usize]
    }

    /// Keeps the low bits of a number.
    pub fn wrap(self, number: i128) -> u64 {
        let spare = 64 - self.bits();
        let top = (number as u64) << spare;
        if self.is_signed() { (top as i64 >> spare) as u64 } else { top >> spare }
    }

    pub fn integer(self, value: u64) -> i128 {
        if self.is_signed() { (value as i64).into() } else { value.into() }
    }

    /// The least and the greatest integer.
    pub fn range(self) -> (i128, i128) {
        let count = 1 << self.bits();
        if self.is_signed() { (-count / 2, count / 2 - 1) } else { (0, count - 1) }
    }

    pub fn real(self, value: u64) -> f64 {
        if self == Float { f32::from_bits(value as u32).into() } else { f64::from_bits(value) }
    }

    /// The nearest float.
    pub fn round(self, number: f64) -> u64 {
        if self == Float { (number as f32).to_bits().into() } else { number.to_bits() }
    }

    /// A value from random bits: half of the integers are small, and every float is.
    pub fn sample(self, bits: u64) -> u64 {
        match self {
            Float | Double => self.round(f64::from((bits >> 8) as i8) / 8.0 + 0.0625),
            _ if bits & 1 == 0 => bits >> 8 & 15,
            _ => self.wrap(bits.rotate_right(1).into()),
        }
    }

    pub fn show(self, value: u64) -> String {
        match self {
            Float => format!("{:?}f", f32::from_bits(value as u32)),
            Double => format!("{:?}", f64::from_bits(value)),
            _ => self.integer(value).to_string(),
        }
    }

    pub fn read(self, bytes: &[u8]) -> u64 {
        fn first<const N: usize>(bytes: &[u8]) -> [u8; N] {
            *bytes.first_chunk().expect("a whole value is there")
        }
        match self {
            Char => bytes[0] as i8 as u64,
            UChar => bytes[0].into(),
            Short => i16::from_le_bytes(first(bytes)) as u64,
            UShort => u16::from_le_bytes(first(bytes)).into(),
            Int => i32::from_le_bytes(first(bytes)) as u64,
            UInt | Float | Record => u32::from_le_bytes(first(bytes)).into(),
            Long | ULong | Double | Pointer => u64::from_le_bytes(first(bytes)),
        }
    }

    pub fn write(self, bytes: &mut [u8], value: u64) {
        bytes[..self.bytes()].copy_from_slice(&value.to_le_bytes()[..self.bytes()]);
    }

    pub const fn times(self, lanes: usize) -> Type {
        Type { scalar: self, lanes }
    }
}

/// The widest vector.
pub const MAX_LANES: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub scalar: Scalar,
    pub lanes: usize,
}

impl Type {
    /// The size without padding. Arrays never hold vectors of three.
    pub fn bytes(self) -> usize {
        self.scalar.bytes() * self.lanes
    }

    /// Whether C promotes it to `int`.
    pub fn is_promoted(self) -> bool {
        self.lanes == 1 && self.bytes() < 4
    }
}

impl From<Scalar> for Type {
    fn from(scalar: Scalar) -> Self {
        scalar.times(1)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&format!("{:?}", self.scalar).to_lowercase())?;
        if self.lanes > 1 && self.scalar != Record { write!(out, "{}", self.lanes) } else { Ok(()) }
    }
}
