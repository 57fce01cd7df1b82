//! The types that appear in the library's signatures.

use std::fmt;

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

/// Reads a type name such as `uint` or `float4`.
pub(crate) fn parse_number(name: &str) -> Option<(Scalar, u8)> {
    let (base, digits) = name.split_at(name.find(|c: char| c.is_ascii_digit()).unwrap_or(name.len()));
    Some((Scalar::NUMBERS.into_iter().find(|scalar| scalar.name() == base)?, parse_width(digits)?))
}

/// Reads the digits that end a vector's name. None at all mean a scalar.
pub(crate) fn parse_width(digits: &str) -> Option<u8> {
    ["", "2", "3", "4", "8", "16"].iter().position(|&known| known == digits).map(|index| WIDTHS[index])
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImageKind {
    D1,
    D1Buffer,
    D1Array,
    D2,
    D2Array,
    D2Depth,
    D2ArrayDepth,
    D3,
}

impl ImageKind {
    pub const ALL: [ImageKind; 8] = {
        use ImageKind::*;
        [D1, D1Buffer, D1Array, D2, D2Array, D2Depth, D2ArrayDepth, D3]
    };

    pub fn name(self) -> &'static str {
        match self {
            Self::D1 => "image1d_t",
            Self::D1Buffer => "image1d_buffer_t",
            Self::D1Array => "image1d_array_t",
            Self::D2 => "image2d_t",
            Self::D2Array => "image2d_array_t",
            Self::D2Depth => "image2d_depth_t",
            Self::D2ArrayDepth => "image2d_array_depth_t",
            Self::D3 => "image3d_t",
        }
    }

    /// The number of coordinates, not counting an array's layer.
    pub(crate) fn dimensions(self) -> usize {
        match self {
            Self::D1 | Self::D1Buffer | Self::D1Array => 1,
            Self::D3 => 3,
            _ => 2,
        }
    }

    pub(crate) fn is_array(self) -> bool {
        matches!(self, Self::D1Array | Self::D2Array | Self::D2ArrayDepth)
    }

    pub(crate) fn is_depth(self) -> bool {
        matches!(self, Self::D2Depth | Self::D2ArrayDepth)
    }
}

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

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Type::Void => f.write_str("void"),
            Type::Number(scalar, 1) => f.write_str(scalar.name()),
            Type::Number(scalar, width) => write!(f, "{}{width}", scalar.name()),
            Type::Pointer(pointer) => pointer.fmt(f),
            Type::Image(kind, ImageUse::Write) => write!(f, "write_only {}", kind.name()),
            Type::Image(kind, _) => write!(f, "read_only {}", kind.name()),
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
pub enum Rounding {
    NearestEven,
    TowardZero,
    Up,
    Down,
}
