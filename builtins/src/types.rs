//! The types that appear in the library's signatures.

use std::fmt;

use ferrocl_ir::{self as ir, ImageKind, Mem};

/// An arithmetic type of OpenCL C. `size_t` is `ULong`, and the library's enumerations are `Int`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scalar {
    Bool,
    Char,
    UChar,
    Short,
    UShort,
    Int,
    UInt,
    Long,
    ULong,
    Half,
    Float,
    Double,
}

use Scalar::*;

impl Scalar {
    /// Every type that vectors are made of: the integers, then the floating types.
    pub const NUMBERS: [Scalar; 11] =
        [Char, UChar, Short, UShort, Int, UInt, Long, ULong, Half, Float, Double];

    pub fn name(self) -> &'static str {
        const NAMES: [&str; 12] = [
            "bool", "char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "half", "float",
            "double",
        ];
        NAMES[self as usize]
    }

    /// The size in memory, in bytes.
    pub fn size(self) -> u32 {
        match self {
            Bool | Char | UChar => 1,
            Short | UShort | Half => 2,
            Int | UInt | Float => 4,
            Long | ULong | Double => 8,
        }
    }

    /// How it lies in memory. A `Bool` must be converted to `UChar` first.
    pub fn mem(self) -> Mem {
        match self {
            Char => Mem::I8,
            Bool | UChar => Mem::U8,
            Short => Mem::I16,
            UShort | Half => Mem::U16,
            Int | UInt => Mem::I32,
            Long | ULong => Mem::I64,
            Float => Mem::F32,
            Double => Mem::F64,
        }
    }

    /// The type of its IR values. Narrow integers are extended, and a `Half` is its bits, extended with zeros.
    pub fn ir(self) -> ir::Type {
        if self == Bool { ir::Type::BOOL } else { self.mem().ty() }
    }

    pub fn bits(self) -> u32 {
        self.size() * 8
    }

    pub fn is_float(self) -> bool {
        matches!(self, Half | Float | Double)
    }

    /// Whether this is a signed integer type.
    pub fn is_signed(self) -> bool {
        matches!(self, Char | Short | Int | Long)
    }

    /// The signed integer type of the same size.
    pub fn signed(self) -> Scalar {
        [Char, Short, Int, Long][self.size().ilog2() as usize]
    }

    /// The unsigned integer type of the same size.
    pub fn unsigned(self) -> Scalar {
        [UChar, UShort, UInt, ULong][self.size().ilog2() as usize]
    }

    /// The integer type of twice the size and the same signedness.
    pub(crate) fn doubled(self) -> Scalar {
        Self::NUMBERS[self as usize + 1]
    }

    /// The least and greatest values of an integer type.
    pub(crate) fn range(self) -> (i128, i128) {
        let count = 1i128 << self.bits();
        if self.is_signed() { (-count / 2, count / 2 - 1) } else { (0, count - 1) }
    }
}

/// The widths of a scalar and of each vector type.
pub const WIDTHS: [u8; 6] = [1, 2, 3, 4, 8, 16];

/// The digits that end the name of a type of this width.
pub(crate) fn width_digits(width: u8) -> &'static str {
    match width {
        2 => "2",
        3 => "3",
        4 => "4",
        8 => "8",
        16 => "16",
        _ => "",
    }
}

/// The address spaces that a pointer parameter accepts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Spaces {
    Global,
    Local,
    Private,
    /// Global, local, private or generic.
    Writable,
    /// `Writable`, or constant.
    Any,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pointee {
    /// Accepts a pointer to anything.
    Void,
    Number(Scalar, u8),
    /// `atomic_int` and its kin. `atomic_flag` is `Atomic(Int)`.
    Atomic(Scalar),
    Event,
}

/// A pointer to a `volatile` type is accepted wherever a pointer is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pointer {
    pub pointee: Pointee,
    pub spaces: Spaces,
    pub is_const: bool,
}

/// Each kind of image, with the name of its type.
pub const IMAGE_TYPES: [(ImageKind, &str); 8] = [
    (ImageKind::D1, "image1d_t"),
    (ImageKind::D1Buffer, "image1d_buffer_t"),
    (ImageKind::D1Array, "image1d_array_t"),
    (ImageKind::D2, "image2d_t"),
    (ImageKind::D2Array, "image2d_array_t"),
    (ImageKind::D2Depth, "image2d_depth_t"),
    (ImageKind::D2ArrayDepth, "image2d_array_depth_t"),
    (ImageKind::D3, "image3d_t"),
];

/// What a function does with an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImageUse {
    /// Accepts `read_only`.
    Sample,
    /// Accepts `read_only` and `read_write`.
    Read,
    /// Accepts `write_only` and `read_write`.
    Write,
    /// Accepts any access qualifier.
    Query,
}

/// The type of a parameter or result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Void,
    /// A scalar (width 1) or a vector: one IR value for each component.
    Number(Scalar, u8),
    /// As a result (of `to_global` and its kin), the pointee is that of the argument.
    Pointer(Pointer),
    /// Seven IR values.
    Image(ImageKind, ImageUse),
    /// One `I32`.
    Sampler,
    /// One `I64`.
    Event,
}

impl Type {
    /// The size in memory of a number or pointer. A vector of three takes the room of four.
    pub(crate) fn size(self) -> u32 {
        match self {
            Type::Number(scalar, width) => scalar.size() * u32::from(width).next_power_of_two(),
            _ => 8,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Type::Void => f.write_str("void"),
            Type::Number(scalar, 1) => f.write_str(scalar.name()),
            Type::Number(scalar, width) => write!(f, "{}{width}", scalar.name()),
            Type::Pointer(pointer) => pointer.fmt(f),
            Type::Image(kind, ImageUse::Write) => write!(f, "write_only {}", IMAGE_TYPES[kind as usize].1),
            Type::Image(kind, _) => write!(f, "read_only {}", IMAGE_TYPES[kind as usize].1),
            Type::Sampler => f.write_str("sampler_t"),
            Type::Event => f.write_str("event_t"),
        }
    }
}

impl fmt::Display for Pointer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.is_const { "const " } else { "" })?;
        f.write_str(match self.spaces {
            Spaces::Global => "global ",
            Spaces::Local => "local ",
            Spaces::Private => "private ",
            Spaces::Writable | Spaces::Any => "",
        })?;
        match self.pointee {
            Pointee::Void => write!(f, "void *"),
            Pointee::Number(scalar, width) => write!(f, "{} *", Type::Number(scalar, width)),
            Pointee::Atomic(scalar) => write!(f, "atomic_{} *", scalar.name()),
            Pointee::Event => write!(f, "event_t *"),
        }
    }
}

/// A rounding mode, as in the suffixes `_rte`, `_rtz`, `_rtp` and `_rtn`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Rounding {
    NearestEven,
    TowardZero,
    Up,
    Down,
}

impl Rounding {
    /// The mode that a function's name ends with.
    pub(crate) fn of(name: &str) -> Option<Rounding> {
        use Rounding::*;
        let modes = [("_rte", NearestEven), ("_rtz", TowardZero), ("_rtp", Up), ("_rtn", Down)];
        modes.into_iter().find(|(suffix, _)| name.ends_with(suffix)).map(|(_, mode)| mode)
    }
}
