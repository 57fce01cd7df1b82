//! Images, which are stored row by row.

use ferrocl_ir::{ImageKind, abi};
use opencl_sys::*;

use super::{Backing, Format, Pitches, Region, Request, flags};
use crate::device::{MAX_IMAGE_3D_SIDE, MAX_IMAGE_BUFFER_PIXELS, MAX_IMAGE_LAYERS, MAX_IMAGE_SIDE, machine};
use crate::{Error, Memory, Ref, Result, error, refuse, require};

#[derive(Clone, Copy)]
pub struct Image {
    pub kind: cl_mem_object_type,
    pub format: Format,
    /// The extent along each coordinate of a region. An array's layers come right after its dimensions.
    pub size: [usize; 3],
    /// The steps along the second and third coordinates.
    steps: Pitches,
    /// What `CL_IMAGE_ROW_PITCH` gives: for a 1D array that is not the step to the next layer.
    pub row_pitch: usize,
}

/// A `cl_image_desc` whose parent has been looked up.
pub struct ImageRequest {
    pub format: Format,
    pub description: cl_image_desc,
    pub parent: Option<Ref<Memory>>,
}

impl Image {
    pub fn is_kind(kind: cl_mem_object_type) -> bool {
        (CL_MEM_OBJECT_IMAGE2D..=CL_MEM_OBJECT_IMAGE1D_BUFFER).contains(&kind)
    }

    /// The height, depth and number of layers, each zero where it does not apply.
    pub fn height_depth_layers(&self) -> [usize; 3] {
        let [_, second, third] = self.size;
        match self.kind {
            CL_MEM_OBJECT_IMAGE1D_ARRAY => [0, 0, second],
            CL_MEM_OBJECT_IMAGE2D => [second, 0, 0],
            CL_MEM_OBJECT_IMAGE2D_ARRAY => [second, 0, third],
            CL_MEM_OBJECT_IMAGE3D => [second, third, 0],
            _ => [0; 3],
        }
    }

    /// The bytes from one slice or layer to the next, or zero if there are none.
    pub fn slice_pitch(&self) -> usize {
        match self.kind {
            CL_MEM_OBJECT_IMAGE1D_ARRAY => self.steps.row,
            CL_MEM_OBJECT_IMAGE2D_ARRAY | CL_MEM_OBJECT_IMAGE3D => self.steps.slice,
            _ => 0,
        }
    }

    /// The steps through host memory that has these pitches and holds a region of this shape.
    pub fn host_pitches(&self, row: usize, slice: usize, shape: [usize; 3]) -> Result<Pitches> {
        require!(
            slice == 0 || self.slice_pitch() != 0,
            CL_INVALID_VALUE,
            "the image has no slices, and so no slice pitch"
        );
        host_pitches(self.kind, row, slice, shape)
    }

    /// Whether a kernel's parameter of this type can take the image.
    pub(crate) fn suits(&self, parameter: ImageKind) -> bool {
        self.kind
            == match parameter {
                ImageKind::D1 => CL_MEM_OBJECT_IMAGE1D,
                ImageKind::D1Buffer => CL_MEM_OBJECT_IMAGE1D_BUFFER,
                ImageKind::D1Array => CL_MEM_OBJECT_IMAGE1D_ARRAY,
                ImageKind::D2 | ImageKind::D2Depth => CL_MEM_OBJECT_IMAGE2D,
                ImageKind::D2Array | ImageKind::D2ArrayDepth => CL_MEM_OBJECT_IMAGE2D_ARRAY,
                ImageKind::D3 => CL_MEM_OBJECT_IMAGE3D,
            }
    }

    /// What a kernel is given for this image, whose pixels are at `address`.
    pub(crate) fn argument(&self, address: usize) -> abi::Image {
        let [height, depth, layers] = self.height_depth_layers();
        abi::Image {
            data: address as u64,
            format: self.format.bits(self.steps.slice * self.size[2]),
            width: self.size[0] as u32,
            height: height.max(1) as u32,
            depth: depth.max(layers).max(1) as u32,
            row_pitch: self.row_pitch as u64,
            slice_pitch: self.slice_pitch() as u64,
        }
    }
}

fn host_pitches(kind: cl_mem_object_type, row: usize, slice: usize, shape: [usize; 3]) -> Result<Pitches> {
    match kind {
        CL_MEM_OBJECT_IMAGE1D_ARRAY => {
            Pitches::new(Pitches::new(row, slice, [shape[0], 1, 1])?.slice, 0, shape)
        }
        CL_MEM_OBJECT_IMAGE2D_ARRAY | CL_MEM_OBJECT_IMAGE3D => Pitches::new(row, slice, shape),
        _ => Pitches::new(row, 0, shape),
    }
}

impl ImageRequest {
    fn size(&self) -> Result<[usize; 3]> {
        let cl_image_desc { image_type, image_width, image_height, image_depth, image_array_size, .. } =
            self.description;
        let (width, height) = ((image_width, MAX_IMAGE_SIDE), (image_height, MAX_IMAGE_SIDE));
        let (layers, none) = ((image_array_size, MAX_IMAGE_LAYERS), (1, 1));
        let sides = match image_type {
            CL_MEM_OBJECT_IMAGE1D => [width, none, none],
            CL_MEM_OBJECT_IMAGE1D_BUFFER => [(image_width, MAX_IMAGE_BUFFER_PIXELS), none, none],
            CL_MEM_OBJECT_IMAGE1D_ARRAY => [width, layers, none],
            CL_MEM_OBJECT_IMAGE2D => [width, height, none],
            CL_MEM_OBJECT_IMAGE2D_ARRAY => [width, height, layers],
            CL_MEM_OBJECT_IMAGE3D => {
                [image_width, image_height, image_depth].map(|side| (side, MAX_IMAGE_3D_SIDE))
            }
            other => refuse!(CL_INVALID_IMAGE_DESCRIPTOR, "{other:#x} is not a type of image"),
        };
        for (side, limit) in sides {
            require!(
                (1..=limit).contains(&side),
                CL_INVALID_IMAGE_SIZE,
                "a side of {side} is not from 1 to {limit}"
            );
        }
        Ok(sides.map(|(side, _)| side))
    }

    /// The image as it lies in memory that the application has laid out.
    fn as_described(&self) -> Result<Image> {
        let cl_image_desc { image_type: kind, image_row_pitch: row, image_slice_pitch: slice, .. } =
            self.description;
        let (size, pixel) = (self.size()?, self.format.bytes());
        let steps = host_pitches(kind, row, slice, self.format.shape(size))
            .map_err(|cause: Error| error!(CL_INVALID_IMAGE_DESCRIPTOR, "{}", cause.reason))?;
        require!(
            row.is_multiple_of(pixel),
            CL_INVALID_IMAGE_DESCRIPTOR,
            "the row pitch {row} is not in whole pixels"
        );
        Ok(Image { kind, format: self.format, size, steps, row_pitch: row.max(size[0] * pixel) })
    }
}

impl Request {
    pub fn image(self, request: ImageRequest) -> Result<Ref<Memory>> {
        let ImageRequest { format, description, .. } = request;
        let is_plain = description.num_mip_levels == 0 && description.num_samples == 0;
        require!(is_plain, CL_INVALID_IMAGE_DESCRIPTOR, "mipmaps and samples are not supported");
        let described = request.as_described()?;
        require!(
            Format::supported(self.flags, described.kind)?.any(|supported| supported == format),
            CL_IMAGE_FORMAT_NOT_SUPPORTED,
            "{format:x?} is not among clGetSupportedImageFormats for these flags and this type"
        );
        if let Some(parent) = request.parent {
            return self.view(described, parent);
        }
        require!(
            described.kind != CL_MEM_OBJECT_IMAGE1D_BUFFER,
            CL_INVALID_IMAGE_DESCRIPTOR,
            "the buffer is null"
        );
        require!(
            !self.host.is_null() || (description.image_row_pitch, description.image_slice_pitch) == (0, 0),
            CL_INVALID_IMAGE_DESCRIPTOR,
            "pitches need a host pointer"
        );
        let shape = format.shape(described.size);
        let packed = Image { steps: Pitches::packed(shape), row_pitch: shape[0], ..described };
        let image = if self.uses_host() { described } else { packed };
        let bytes = image.steps.slice.saturating_mul(shape[2]);
        require!(
            machine::can_allocate(bytes),
            CL_INVALID_IMAGE_SIZE,
            "{bytes} exceeds CL_DEVICE_MAX_MEM_ALLOC_SIZE"
        );
        self.create(bytes, Some(image), shape, described.steps)
    }

    /// An image in the memory of a buffer, or of an image with its channels in another order.
    fn view(self, mut image: Image, parent: Ref<Memory>) -> Result<Ref<Memory>> {
        self.context.check_same(&parent.context, "parent")?;
        let flags = flags::inherit(self.flags, parent.flags)?;
        let is_flat = image.kind == CL_MEM_OBJECT_IMAGE2D;
        if let Some(original) = parent.image {
            let is_alike = is_flat && (original.kind, original.size) == (image.kind, image.size);
            require!(
                is_alike,
                CL_INVALID_IMAGE_DESCRIPTOR,
                "only a 2D image can view another, of its own size"
            );
            let is_view = image.format.can_view(original.format);
            require!(is_view, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "the format does not match the parent's");
            image = Image { format: image.format, ..original };
        } else {
            let may_view = is_flat || image.kind == CL_MEM_OBJECT_IMAGE1D_BUFFER;
            require!(
                may_view,
                CL_INVALID_IMAGE_DESCRIPTOR,
                "this type of image cannot be made from a buffer"
            );
        }
        let bytes = image.steps.slice;
        require!(bytes <= parent.size, CL_INVALID_IMAGE_SIZE, "the image needs {bytes} bytes of its buffer");
        Ok(Memory::new(self.context, self.properties, flags, bytes, Some(image), Backing::Parent(parent, 0)))
    }
}

impl Ref<Memory> {
    /// A box of pixels in an image.
    pub fn pixels(&self, origin: [usize; 3], extent: [usize; 3]) -> Result<Region> {
        let Image { format, size, steps, .. } = *self.as_image()?;
        let fits =
            (0..3).all(|axis| extent[axis] > 0 && origin[axis].saturating_add(extent[axis]) <= size[axis]);
        require!(
            fits,
            CL_INVALID_VALUE,
            "a region of {extent:?} at {origin:?} is not within the image's {size:?}"
        );
        self.region(format.shape(origin), format.shape(extent), steps)
    }
}
