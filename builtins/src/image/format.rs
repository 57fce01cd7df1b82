//! The formats that images may have.

use ferrocl_ir::Builder;

use super::texel;
use crate::expr::Context;
use crate::types::Scalar;

/// The values of `cl_channel_order`.
pub mod order {
    pub const R: u32 = 0x10b0;
    pub const A: u32 = 0x10b1;
    pub const RG: u32 = 0x10b2;
    pub const RA: u32 = 0x10b3;
    pub const RGB: u32 = 0x10b4;
    pub const RGBA: u32 = 0x10b5;
    pub const BGRA: u32 = 0x10b6;
    pub const ARGB: u32 = 0x10b7;
    pub const INTENSITY: u32 = 0x10b8;
    pub const LUMINANCE: u32 = 0x10b9;
    pub const RX: u32 = 0x10ba;
    pub const RGX: u32 = 0x10bb;
    pub const RGBX: u32 = 0x10bc;
    pub const DEPTH: u32 = 0x10bd;
    pub const SRGB: u32 = 0x10bf;
    pub const SRGBX: u32 = 0x10c0;
    pub const SRGBA: u32 = 0x10c1;
    pub const SBGRA: u32 = 0x10c2;
    pub const ABGR: u32 = 0x10c3;
}

/// The values of `cl_channel_type`.
pub mod data_type {
    pub const SNORM_INT8: u32 = 0x10d0;
    pub const SNORM_INT16: u32 = 0x10d1;
    pub const UNORM_INT8: u32 = 0x10d2;
    pub const UNORM_INT16: u32 = 0x10d3;
    pub const UNORM_SHORT_565: u32 = 0x10d4;
    pub const UNORM_SHORT_555: u32 = 0x10d5;
    pub const UNORM_INT_101010: u32 = 0x10d6;
    pub const SIGNED_INT8: u32 = 0x10d7;
    pub const SIGNED_INT16: u32 = 0x10d8;
    pub const SIGNED_INT32: u32 = 0x10d9;
    pub const UNSIGNED_INT8: u32 = 0x10da;
    pub const UNSIGNED_INT16: u32 = 0x10db;
    pub const UNSIGNED_INT32: u32 = 0x10dc;
    pub const HALF_FLOAT: u32 = 0x10dd;
    pub const FLOAT: u32 = 0x10de;
    pub const UNORM_INT_101010_2: u32 = 0x10e0;
}

use data_type::*;
use order::*;

/// What a channel's bits stand for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    SignedFraction,
    UnsignedFraction,
    Signed,
    Unsigned,
    Float,
}

/// Each supported data type, with its kind and its size in bytes.
const DATA_TYPES: [(u32, Kind, u32); 12] = [
    (SNORM_INT8, Kind::SignedFraction, 1),
    (SNORM_INT16, Kind::SignedFraction, 2),
    (UNORM_INT8, Kind::UnsignedFraction, 1),
    (UNORM_INT16, Kind::UnsignedFraction, 2),
    (SIGNED_INT8, Kind::Signed, 1),
    (SIGNED_INT16, Kind::Signed, 2),
    (SIGNED_INT32, Kind::Signed, 4),
    (UNSIGNED_INT8, Kind::Unsigned, 1),
    (UNSIGNED_INT16, Kind::Unsigned, 2),
    (UNSIGNED_INT32, Kind::Unsigned, 4),
    (HALF_FLOAT, Kind::Float, 2),
    (FLOAT, Kind::Float, 4),
];

/// In a swizzle, a component that reads as zero, or as one for alpha.
pub(super) const ABSENT: u32 = 7;

/// Each supported order, with the channel in memory that gives red, green, blue and alpha.
const ORDERS: [(u32, [u32; 4]); 13] = [
    (R, [0, ABSENT, ABSENT, ABSENT]),
    (A, [ABSENT, ABSENT, ABSENT, 0]),
    (RG, [0, 1, ABSENT, ABSENT]),
    (RA, [0, ABSENT, ABSENT, 1]),
    (RGBA, [0, 1, 2, 3]),
    (BGRA, [2, 1, 0, 3]),
    (ARGB, [1, 2, 3, 0]),
    (ABGR, [3, 2, 1, 0]),
    (INTENSITY, [0, 0, 0, 0]),
    (LUMINANCE, [0, 0, 0, ABSENT]),
    (DEPTH, [0, ABSENT, ABSENT, ABSENT]),
    (SRGBA, [0, 1, 2, 3]),
    (SBGRA, [2, 1, 0, 3]),
];

/// Some bits of an encoded format. Kernels are specialised on the format, so reading them costs nothing.
#[derive(Clone, Copy)]
pub(super) struct Field {
    pub shift: u32,
    pub bits: u32,
}

/// The order's distance from the first, `R`.
pub(super) const ORDER: Field = Field { shift: 0, bits: 5 };
/// The data type's distance from the first, `SNORM_INT8`.
pub(super) const DATA_TYPE: Field = Field { shift: 5, bits: 4 };
pub(super) const KIND: Field = Field { shift: 9, bits: 3 };
pub(super) const LOG_CHANNEL_BYTES: Field = Field { shift: 12, bits: 2 };
pub(super) const LOG_PIXEL_BYTES: Field = Field { shift: 14, bits: 3 };
pub(super) const IS_SRGB: Field = Field { shift: 17, bits: 1 };
/// Some offset in the image does not fit an `int`.
pub(super) const IS_LARGE: Field = Field { shift: 18, bits: 1 };

/// The channel that gives a component.
pub(super) const fn swizzle(component: usize) -> Field {
    Field { shift: 19 + 3 * component as u32, bits: 3 }
}

/// A `cl_image_format`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Format {
    pub order: u32,
    pub data_type: u32,
}

/// Every supported format. Kernels can read and write each.
pub fn formats() -> Vec<Format> {
    let pairs =
        ORDERS.iter().flat_map(|&(order, _)| DATA_TYPES.map(|(data_type, ..)| Format { order, data_type }));
    pairs.filter(|format| format.is_valid()).collect()
}

impl Format {
    fn channel(self) -> Option<(Kind, u32)> {
        DATA_TYPES.iter().find(|row| row.0 == self.data_type).map(|&(_, kind, bytes)| (kind, bytes))
    }

    fn swizzle(self) -> Option<[u32; 4]> {
        ORDERS.iter().find(|row| row.0 == self.order).map(|row| row.1)
    }

    /// Whether the specification allows this pair.
    pub fn is_valid(self) -> bool {
        match (self.order, self.channel()) {
            (RGB | RGBX, _) => matches!(self.data_type, UNORM_SHORT_565 | UNORM_SHORT_555 | UNORM_INT_101010),
            (RGBA, None) => self.data_type == UNORM_INT_101010_2,
            (R | A | RG | RA | RGBA | RX | RGX, Some(_)) => true,
            (BGRA | ARGB | ABGR, Some((_, bytes))) => bytes == 1,
            (INTENSITY | LUMINANCE, Some((kind, _))) => !matches!(kind, Kind::Signed | Kind::Unsigned),
            (DEPTH, _) => matches!(self.data_type, UNORM_INT16 | FLOAT),
            (SRGB | SRGBX | SRGBA | SBGRA, _) => self.data_type == UNORM_INT8,
            _ => false,
        }
    }

    pub fn is_supported(self) -> bool {
        self.is_valid() && self.swizzle().is_some() && self.channel().is_some()
    }

    /// The bytes in a pixel of a valid format.
    pub fn pixel_size(self) -> usize {
        let channels = match self.order {
            R | A | INTENSITY | LUMINANCE | DEPTH => 1,
            RG | RA | RX => 2,
            RGX | SRGB => 3,
            _ => 4,
        };
        let packed = if matches!(self.data_type, UNORM_SHORT_565 | UNORM_SHORT_555) { 2 } else { 4 };
        self.channel().map_or(packed, |(_, bytes)| channels * bytes as usize)
    }

    /// The `format` of an `abi::Image` that spans this many bytes. The format must be supported.
    pub fn encode(self, bytes: usize) -> u32 {
        let (channels, (kind, channel_bytes)) =
            self.swizzle().zip(self.channel()).expect("a supported format");
        let fields = [
            (ORDER, self.order - R),
            (DATA_TYPE, self.data_type - SNORM_INT8),
            (KIND, kind as u32),
            (LOG_CHANNEL_BYTES, channel_bytes.ilog2()),
            (LOG_PIXEL_BYTES, self.pixel_size().ilog2()),
            (IS_SRGB, matches!(self.order, SRGBA | SBGRA).into()),
            (IS_LARGE, i32::try_from(bytes).is_err().into()),
        ];
        let swizzles = (0..4).map(|component| (swizzle(component), channels[component]));
        fields.into_iter().chain(swizzles).map(|(field, value)| value << field.shift).sum()
    }

    /// The pixel for the bits of a `float4`, `int4` or `uint4`, whichever suits this supported format.
    pub fn pack(self, color: [u32; 4]) -> Vec<u8> {
        // The code of `write_image*` on constants folds to its result.
        let mut builder = Builder::new("", &[], &[]);
        let cx = Context::new(&mut builder);
        let is_integer = matches!(self.channel(), Some((Kind::Signed | Kind::Unsigned, _)));
        let color = color.map(|bits| cx.constant(Scalar::UInt, bits));
        let color = color.map(|bits| if is_integer { bits } else { bits.cast(Scalar::Float) });
        let words = texel::Layout(cx.constant(Scalar::Int, self.encode(0))).encode(&color);
        let bytes = words.iter().flat_map(|word| (word.known().expect("a constant") as u32).to_le_bytes());
        bytes.take(self.pixel_size()).collect()
    }
}
