//! Image formats. The library of builtins says which there are, and how their pixels are stored.

use ferrocl_builtins::image;
use opencl_sys::*;

use super::{Image, flags};
use crate::threads::workspace::in_default_environment;
use crate::{Result, require};

/// A channel order and a channel type that the specification allows together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format(image::Format);

impl Format {
    /// For explaining a kernel whose images are not known.
    pub(crate) const TYPICAL: Format = Format(image::Format { order: CL_RGBA, data_type: CL_FLOAT });

    pub fn new(format: cl_image_format) -> Result<Format> {
        let format =
            image::Format { order: format.image_channel_order, data_type: format.image_channel_data_type };
        require!(format.is_valid(), CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "{format:x?} is not an image format");
        Ok(Format(format))
    }

    /// The formats that an image of this type can have. Each can be both read and written.
    pub fn supported(flags: cl_mem_flags, kind: cl_mem_object_type) -> Result<impl Iterator<Item = Format>> {
        flags::check(flags & !CL_MEM_KERNEL_READ_AND_WRITE)?;
        require!(Image::is_kind(kind), CL_INVALID_VALUE, "{kind:#x} is not a type of image");
        let has_depth = matches!(kind, CL_MEM_OBJECT_IMAGE2D | CL_MEM_OBJECT_IMAGE2D_ARRAY);
        Ok(image::formats()
            .into_iter()
            .filter(move |format| has_depth || format.order != CL_DEPTH)
            .map(Format))
    }

    pub fn description(self) -> cl_image_format {
        cl_image_format { image_channel_order: self.0.order, image_channel_data_type: self.0.data_type }
    }

    /// The size of a pixel.
    pub fn bytes(self) -> usize {
        self.0.pixel_size()
    }

    /// Counts the first coordinate in bytes rather than pixels.
    pub(super) fn shape(self, [x, y, z]: [usize; 3]) -> [usize; 3] {
        [x.saturating_mul(self.bytes()), y, z]
    }

    /// What kernels are specialised on, for an image that spans this many bytes.
    pub(crate) fn bits(self, bytes: usize) -> u32 {
        self.0.encode(bytes)
    }

    /// The size of the colour that `clEnqueueFillImage` takes, in 32-bit words.
    pub fn colour_words(self) -> usize {
        if self.0.order == CL_DEPTH { 1 } else { 4 }
    }

    /// The pixel for a colour of floats or integers, as the format calls for.
    pub fn pack(self, colour: &[u32]) -> Vec<u8> {
        let colour = std::array::from_fn(|channel| colour.get(channel).copied().unwrap_or(0));
        in_default_environment(|| self.0.pack(colour))
    }

    /// Whether an image of this format can share its memory with one of the other.
    pub(super) fn can_view(self, other: Format) -> bool {
        let stored_as = |format: Format| match format.0.order {
            image::order::SRGBA => (CL_RGBA, format.0.data_type),
            image::order::SBGRA => (CL_BGRA, format.0.data_type),
            CL_DEPTH => (CL_R, format.0.data_type),
            order => (order, format.0.data_type),
        };
        stored_as(self) == stored_as(other)
    }
}
