//! Images, and the commands on them.

use ferrocl_runtime::memory::{Format, ImageRequest, Region, Request};

use super::memory::{copy, map, request, transfer};
use super::prelude::*;

fn new_image(
    request: Request,
    format: In<cl_image_format>,
    description: Option<cl_image_desc>,
) -> Result<Ref<Memory>> {
    let format =
        format.get().ok_or_else(|| error!(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "the format is null"))?;
    let format = Format::new(format)?;
    let description =
        description.ok_or_else(|| error!(CL_INVALID_IMAGE_DESCRIPTOR, "the description is null"))?;
    // SAFETY: the application has promised a handle or null.
    let parent = unsafe { Parameter::from_c(description.buffer) };
    let parent = parent.map_err(|cause| error!(CL_INVALID_IMAGE_DESCRIPTOR, "{}", cause.reason))?;
    request.image(ImageRequest { format, description, parent })
}

/// For the calls of OpenCL 1.0, which have one code for all that can be wrong with the sizes.
fn old_image(
    request: Request,
    format: In<cl_image_format>,
    image_type: cl_mem_object_type,
    size: [usize; 3],
    pitches: [usize; 2],
) -> Result<Ref<Memory>> {
    let description = cl_image_desc {
        image_type,
        image_width: size[0],
        image_height: size[1],
        image_depth: size[2],
        image_array_size: 0,
        image_row_pitch: pitches[0],
        image_slice_pitch: pitches[1],
        num_mip_levels: 0,
        num_samples: 0,
        buffer: std::ptr::null_mut(),
    };
    new_image(request, format, Some(description)).map_err(|cause| match cause.code {
        CL_INVALID_IMAGE_DESCRIPTOR => error!(CL_INVALID_IMAGE_SIZE, "{}", cause.reason),
        _ => cause,
    })
}

#[apply(create!)]
fn clCreateImage(
    context: Ref<Context>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    description: In<cl_image_desc>,
    host: InMut<c_void>,
) -> Result<Ref<Memory>> {
    new_image(request(context, Vec::new(), flags, host)?, format, description.get())
}

#[apply(create!)]
fn clCreateImageWithProperties(
    context: Ref<Context>,
    properties: In<cl_mem_properties>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    description: In<cl_image_desc>,
    host: InMut<c_void>,
) -> Result<Ref<Memory>> {
    new_image(request(context, properties.properties(), flags, host)?, format, description.get())
}

#[apply(create!)]
fn clCreateImage2D(
    context: Ref<Context>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    width: usize,
    height: usize,
    row: usize,
    host: InMut<c_void>,
) -> Result<Ref<Memory>> {
    old_image(
        request(context, Vec::new(), flags, host)?,
        format,
        CL_MEM_OBJECT_IMAGE2D,
        [width, height, 0],
        [row, 0],
    )
}

#[apply(create!)]
fn clCreateImage3D(
    context: Ref<Context>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    width: usize,
    height: usize,
    depth: usize,
    row: usize,
    slice: usize,
    host: InMut<c_void>,
) -> Result<Ref<Memory>> {
    require!(depth > 1, CL_INVALID_IMAGE_SIZE, "this call needs a depth of more than 1");
    old_image(
        request(context, Vec::new(), flags, host)?,
        format,
        CL_MEM_OBJECT_IMAGE3D,
        [width, height, depth],
        [row, slice],
    )
}

#[apply(status!)]
fn clGetSupportedImageFormats(
    _context: Ref<Context>,
    flags: cl_mem_flags,
    kind: cl_mem_object_type,
    room: cl_uint,
    list: Out<cl_image_format>,
    count: Out<cl_uint>,
) -> Result<()> {
    let formats: Vec<_> = Format::supported(flags, kind)?.collect();
    list.set_list(room, count, formats.into_iter().map(Format::description))
}

#[apply(query!)]
fn clGetImageInfo(memory: Ref<Memory>, name: cl_image_info) -> Result<Info> {
    let image = memory.as_image()?;
    let [height, depth, layers] = image.height_depth_layers();
    answer! { name;
        CL_IMAGE_FORMAT => image.format.description(),
        CL_IMAGE_ELEMENT_SIZE => image.format.bytes(),
        CL_IMAGE_ROW_PITCH => image.row_pitch,
        CL_IMAGE_SLICE_PITCH => image.slice_pitch(),
        CL_IMAGE_WIDTH => image.size[0],
        CL_IMAGE_HEIGHT => height,
        CL_IMAGE_DEPTH => depth,
        CL_IMAGE_ARRAY_SIZE => layers,
        CL_IMAGE_BUFFER => memory.parent().map(|(parent, _)| parent),
        CL_IMAGE_NUM_MIP_LEVELS | CL_IMAGE_NUM_SAMPLES => 0u32,
    }
}

/// A box of an image, and the host's memory for it.
fn both_sides(
    image: &Ref<Memory>,
    origin: [usize; 3],
    extent: [usize; 3],
    row: usize,
    slice: usize,
    host: In<c_void>,
) -> Result<(Region, Region)> {
    let pixels = image.pixels(origin, extent)?;
    let host =
        host.region([0; 3], pixels.shape(), image.as_image()?.host_pitches(row, slice, pixels.shape())?)?;
    Ok((pixels, host))
}

#[apply(enqueue!)]
fn clEnqueueReadImage(
    _queue: Ref<Queue>,
    image: Ref<Memory>,
    blocking: bool,
    origin: [usize; 3],
    extent: [usize; 3],
    row: usize,
    slice: usize,
    host: InMut<c_void>,
) -> Result<Command> {
    let (pixels, host) = both_sides(&image, origin, extent, row, slice, host.0)?;
    transfer(CL_COMMAND_READ_IMAGE, blocking, pixels, host)
}

#[apply(enqueue!)]
fn clEnqueueWriteImage(
    _queue: Ref<Queue>,
    image: Ref<Memory>,
    blocking: bool,
    origin: [usize; 3],
    extent: [usize; 3],
    row: usize,
    slice: usize,
    host: In<c_void>,
) -> Result<Command> {
    let (pixels, host) = both_sides(&image, origin, extent, row, slice, host)?;
    transfer(CL_COMMAND_WRITE_IMAGE, blocking, host, pixels)
}

#[apply(enqueue!)]
fn clEnqueueCopyImage(
    _queue: Ref<Queue>,
    source: Ref<Memory>,
    target: Ref<Memory>,
    from: [usize; 3],
    to: [usize; 3],
    extent: [usize; 3],
) -> Result<Command> {
    require!(
        source.as_image()?.format == target.as_image()?.format,
        CL_IMAGE_FORMAT_MISMATCH,
        "the formats differ"
    );
    copy(CL_COMMAND_COPY_IMAGE, source.pixels(from, extent)?, target.pixels(to, extent)?)
}

#[apply(enqueue!)]
fn clEnqueueCopyImageToBuffer(
    _queue: Ref<Queue>,
    image: Ref<Memory>,
    buffer: Ref<Memory>,
    origin: [usize; 3],
    extent: [usize; 3],
    offset: usize,
) -> Result<Command> {
    let (pixels, bytes) = beside_buffer(&image, origin, extent, &buffer, offset)?;
    copy(CL_COMMAND_COPY_IMAGE_TO_BUFFER, pixels, bytes)
}

#[apply(enqueue!)]
fn clEnqueueCopyBufferToImage(
    _queue: Ref<Queue>,
    buffer: Ref<Memory>,
    image: Ref<Memory>,
    offset: usize,
    origin: [usize; 3],
    extent: [usize; 3],
) -> Result<Command> {
    let (pixels, bytes) = beside_buffer(&image, origin, extent, &buffer, offset)?;
    copy(CL_COMMAND_COPY_BUFFER_TO_IMAGE, bytes, pixels)
}

/// A box of an image, and its place in a buffer.
fn beside_buffer(
    image: &Ref<Memory>,
    origin: [usize; 3],
    extent: [usize; 3],
    buffer: &Ref<Memory>,
    offset: usize,
) -> Result<(Region, Region)> {
    let is_view =
        image.as_image()?.kind == CL_MEM_OBJECT_IMAGE1D_BUFFER && image.parent() == Some((buffer, 0));
    require!(!is_view, CL_INVALID_MEM_OBJECT, "the image was made from this very buffer");
    let pixels = image.pixels(origin, extent)?;
    buffer.packed(offset, pixels.shape()).map(|bytes| (pixels, bytes))
}

#[apply(enqueue!)]
fn clEnqueueFillImage(
    _queue: Ref<Queue>,
    image: Ref<Memory>,
    colour: In<c_void>,
    origin: [usize; 3],
    extent: [usize; 3],
) -> Result<Command> {
    let (format, colour) = (image.as_image()?.format, colour.cast::<u32>());
    let colour =
        colour.slice(format.colour_words()).ok_or_else(|| error!(CL_INVALID_VALUE, "the colour is null"))?;
    Ok(image.pixels(origin, extent)?.fill(format.pack(&colour)).command(CL_COMMAND_FILL_IMAGE))
}

#[apply(create!)]
fn clEnqueueMapImage(
    queue: Ref<Queue>,
    memory: Ref<Memory>,
    blocking: bool,
    flags: cl_map_flags,
    origin: [usize; 3],
    extent: [usize; 3],
    row: Out<usize>,
    slice: Out<usize>,
    count: cl_uint,
    wait_list: In<cl_event>,
    event: Out<cl_event>,
) -> Result<*mut c_void> {
    let (submission, image) = (Submission::new(queue, count, wait_list, event)?, memory.as_image()?);
    require!(
        !row.is_null() && (!slice.is_null() || image.slice_pitch() == 0),
        CL_INVALID_VALUE,
        "a pitch is null"
    );
    let pixels = memory.pixels(origin, extent)?;
    row.set(image.row_pitch);
    slice.set(image.slice_pitch());
    map(submission, CL_COMMAND_MAP_IMAGE, blocking, flags, &memory, pixels)
}
