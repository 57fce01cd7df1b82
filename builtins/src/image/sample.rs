//! From coordinates to pixels: addressing and filtering, by the specification's formulas.

use ferrocl_ir::{Hint, Inline};

use super::format::{IS_LARGE, LOG_PIXEL_BYTES};
use super::texel::Layout;
use crate::constants::sampler::*;
use crate::expr::{Val, Vals};
use crate::hooks::Hook;
use crate::types::Scalar::{self, *};

/// The values of an `abi::Image`.
#[derive(Clone, Copy)]
pub(super) struct Image<'a> {
    values: [Val<'a>; 7],
    pub layout: Layout<'a>,
    pub size: [Val<'a>; 3],
}

/// A pixel's column, row and slice or layer.
pub(super) type Position<'a> = [Val<'a>; 3];

impl<'a> Image<'a> {
    pub fn new(values: &[Val<'a>]) -> Self {
        let values: [Val; 7] = std::array::from_fn(|at| values[at]);
        Image { values, layout: Layout(values[1]), size: [values[2], values[3], values[4]] }
    }

    /// Runs `body` in a function of the module that takes the image and `args`.
    pub fn shared(
        self,
        name: &'static str,
        args: &[Val<'a>],
        body: impl FnOnce(Image<'a>, &[Val<'a>]) -> Vals<'a>,
    ) -> Vals<'a> {
        let args = [&self.values, args].concat();
        args[0].cx.shared(name, Inline::Always, &args, |args| body(Image::new(args), &args[7..]))
    }

    pub fn address(self, [x, y, z]: Position<'a>) -> Val<'a> {
        let [data, .., row_pitch, slice_pitch] = self.values;
        // Offsets of 32 bits take half the registers, and gathers accept them.
        let [large, small] = [Long, Int].map(|ty| {
            let rows = y.to(ty) * row_pitch.to(ty) + z.to(ty) * slice_pitch.to(ty);
            (rows + (x.to(ty) << self.layout.get(LOG_PIXEL_BYTES).to(ty))).to(ULong)
        });
        data + self.layout.get(IS_LARGE).ne(0).select(large, small)
    }

    /// Whether the first `dimensions` coordinates are in range.
    pub fn contains(self, position: Position<'a>, dimensions: usize) -> Val<'a> {
        let fits = |axis: usize| position[axis].bits().lt(self.size[axis].bits());
        (1..dimensions).fold(fits(0), |inside, axis| inside & fits(axis))
    }

    /// Tells the checker of a read. Only a sampler with an addressing mode may ask for a pixel outside.
    pub fn announce_read(self, sampler: Option<Val<'a>>, coordinates: &[Val<'a>]) {
        let cx = self.values[0].cx;
        let sampler = sampler.unwrap_or(cx.constant(UInt, ADDRESS_NONE));
        let mut position = [cx.constant(Int, 0); 3];
        for (axis, &coordinate) in coordinates.iter().enumerate() {
            let scaled = || {
                coordinate.unless((sampler & NORMALIZED_COORDS).ne(0), coordinate * self.size[axis].to(Float))
            };
            position[axis] = if coordinate.ty == Float { index_below(scaled()) } else { coordinate };
        }
        let is_outside = addressing(sampler, ADDRESS_NONE) & !self.contains(position, coordinates.len());
        cx.hook(Hook::Pixel, &[&[is_outside, self.values[0]], &position[..]].concat());
    }

    fn load(self, position: Position<'a>) -> Vals<'a> {
        self.shared("image.load", &position, |image, at| {
            image.layout.load(image.address([at[0], at[1], at[2]]))
        })
    }

    pub fn clamped(self, coordinate: Val<'a>, axis: usize) -> Val<'a> {
        coordinate.max(0).min(self.size[axis] - 1)
    }

    /// The words of the pixel nearest to a position, or of the border. No mode reads outside the image.
    fn load_nearest(self, sampler: Val<'a>, position: Position<'a>, dimensions: usize) -> Vals<'a> {
        let is_border = addressing(sampler, ADDRESS_CLAMP) & !self.contains(position, dimensions);
        let mut nearest = position;
        (0..dimensions).for_each(|axis| nearest[axis] = self.clamped(position[axis], axis));
        self.load(nearest).iter().map(|word| word.unless(is_border, 0)).collect()
    }

    /// The colour at integer or floating coordinates, one for each dimension.
    pub fn sample(self, sampler: Val<'a>, layer: Val<'a>, coordinates: &[Val<'a>], ty: Scalar) -> Vals<'a> {
        let (cx, dimensions) = (sampler.cx, coordinates.len());
        let position = |index: &dyn Fn(usize) -> Val<'a>| -> Position<'a> {
            std::array::from_fn(|axis| {
                if axis < dimensions { index(axis) } else { [layer.constant(0), layer][axis - 1] }
            })
        };
        if coordinates[0].ty == Int {
            // Unclamped coordinates let neighbouring work-items share one wide load.
            let position = position(&|axis| coordinates[axis]);
            let edge = || self.load_nearest(sampler, position, dimensions);
            let words =
                cx.branch(self.contains(position, dimensions), Hint::Cold(1), || self.load(position), edge);
            return self.layout.decode(&words, ty);
        }
        let color = |position| self.layout.decode(&self.load_nearest(sampler, position, dimensions), ty);
        let pixels: Vals =
            (0..dimensions).map(|axis| self.in_pixels(sampler, coordinates[axis], axis)).collect();
        let nearest = || color(position(&|axis| self.wrapped(sampler, index_below(pixels[axis]), axis)));
        let linear = || {
            let corner = |corner: usize| {
                let is_upper = |axis: usize| corner >> axis & 1;
                let weight = |axis: usize| {
                    let fraction = (pixels[axis] - 0.5) - (pixels[axis] - 0.5).floor();
                    [fraction.constant(1) - fraction, fraction][is_upper(axis)]
                };
                let index =
                    |axis| self.wrapped(sampler, index_below(pixels[axis] - 0.5) + is_upper(axis), axis);
                (
                    (1..dimensions).fold(weight(0), |product, axis| product * weight(axis)),
                    color(position(&index)),
                )
            };
            let (weight, first) = corner(0);
            (1..1 << dimensions).map(corner).fold(
                first.iter().map(|&x| x * weight).collect(),
                |sum: Vals, (weight, color)| {
                    sum.iter().zip(color).map(|(&sum, x)| x.fma(weight, sum)).collect()
                },
            )
        };
        if ty == Float {
            cx.branch((sampler & FILTER_LINEAR).ne(0), Hint::None, linear, nearest)
        } else {
            nearest()
        }
    }

    /// A coordinate in units of pixels, after repeating or mirroring.
    fn in_pixels(self, sampler: Val<'a>, s: Val<'a>, axis: usize) -> Val<'a> {
        let folded = s
            .unless(addressing(sampler, ADDRESS_REPEAT), s - s.floor())
            .unless(addressing(sampler, ADDRESS_MIRRORED_REPEAT), (s * 0.5).rint().fma(-2, s).abs());
        (sampler & NORMALIZED_COORDS).ne(0).select(folded * self.size[axis].to(Float), s)
    }

    /// Under `CLK_ADDRESS_REPEAT`, an index just outside the image is that of the far side.
    fn wrapped(self, sampler: Val<'a>, index: Val<'a>, axis: usize) -> Val<'a> {
        let size = self.size[axis];
        let wrapped = index.unless(index.lt(0), index + size).unless(index.ge(size), index - size);
        index.unless(addressing(sampler, ADDRESS_REPEAT), wrapped)
    }
}

fn addressing(sampler: Val, mode: u32) -> Val {
    (sampler & ADDRESS_MASK).eq(mode)
}

/// The floor. What is too large stays beyond every image, and what is too small converts to the least `int`.
pub(super) fn index_below(x: Val) -> Val {
    x.floor().min(1 << 30).to(Int)
}
