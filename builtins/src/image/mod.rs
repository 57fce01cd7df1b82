//! The image functions, and the formats that they support.

mod format;
mod sample;
mod texel;

use ferrocl_ir::ImageKind::{self, *};

use crate::call::Call;
use crate::constants::sampler::ADDRESS_CLAMP_TO_EDGE;
use crate::expr::{Val, Vals};
use crate::hooks::Hook;
use crate::table::{Body::*, FIXED, Row, row};
use crate::types::Scalar::*;
use crate::types::Type;
pub use format::{Format, data_type, formats, order};
use sample::{Image, index_below};

const READS: &str = "\
    T4(sample image1d_t, sampler_t, {int|float});\
    T4(sample {image2d_t|image1d_array_t}, sampler_t, {int2|float2});\
    T4(sample {image3d_t|image2d_array_t}, sampler_t, {int4|float4});\
    T4(read {image1d_t|image1d_buffer_t}, int);\
    T4(read {image2d_t|image1d_array_t}, int2);\
    T4(read {image3d_t|image2d_array_t}, int4)";

const DEPTH_READS: &str = "\
    T(sample image2d_depth_t, sampler_t, {int2|float2}); T(read image2d_depth_t, int2);\
    T(sample image2d_array_depth_t, sampler_t, {int4|float4}); T(read image2d_array_depth_t, int4)";

const WRITES: &str = "\
    void(write {image1d_t|image1d_buffer_t}, int, T4);\
    void(write {image2d_t|image1d_array_t}, int2, T4);\
    void(write {image3d_t|image2d_array_t}, int4, T4)";

const DEPTH_WRITES: &str = "void(write image2d_depth_t, int2, T); void(write image2d_array_depth_t, int4, T)";

const OF_ANY_IMAGE: &str = "int(image{1d|1d_buffer|1d_array|2d|2d_array|2d_depth|2d_array_depth|3d}_t)";

pub(crate) const ROWS: &[Row] = &[
    row("read_imagef", &[Float], READS, Whole(read)),
    row("read_imageh", &[Half], READS, Whole(read)),
    row("read_imagei", &[Int], READS, Whole(read)),
    row("read_imageui", &[UInt], READS, Whole(read)),
    row("read_imagef", &[Float], DEPTH_READS, Whole(read)),
    row("write_imagef", &[Float], WRITES, Action(write)),
    row("write_imageh", &[Half], WRITES, Action(write)),
    row("write_imagei", &[Int], WRITES, Action(write)),
    row("write_imageui", &[UInt], WRITES, Action(write)),
    row("write_imagef", &[Float], DEPTH_WRITES, Action(write)),
    row("get_image_width", FIXED, OF_ANY_IMAGE, Whole(|call| image(call).size[0].into())),
    row(
        "get_image_height",
        FIXED,
        "int(image{2d|2d_array|2d_depth|2d_array_depth|3d}_t)",
        Whole(|call| image(call).size[1].into()),
    ),
    row("get_image_depth", FIXED, "int(image3d_t)", Whole(|call| image(call).size[2].into())),
    row(
        "get_image_array_size",
        FIXED,
        "ulong(image{1d_array|2d_array|2d_array_depth}_t)",
        Whole(|call| image(call).size[2].into()),
    ),
    row(
        "get_image_dim",
        FIXED,
        "int2(image2d{|_array}{|_depth}_t); int4(image3d_t)",
        Whole(|call| {
            image(call).size.into_iter().chain([call.cx.constant(Int, 0)]).take(call.result_width()).collect()
        }),
    ),
    row(
        "get_image_channel_order",
        FIXED,
        OF_ANY_IMAGE,
        Whole(|call| (image(call).layout.get(format::ORDER) + order::R).into()),
    ),
    row(
        "get_image_channel_data_type",
        FIXED,
        OF_ANY_IMAGE,
        Whole(|call| (image(call).layout.get(format::DATA_TYPE) + data_type::SNORM_INT8).into()),
    ),
];

fn image<'a>(call: &Call<'a>) -> Image<'a> {
    Image::new(&call.args[0])
}

/// The coordinates within a layer, and the layer if the image is an array.
fn split<'c, 'a>(call: &Call, coordinates: &'c [Val<'a>]) -> (&'c [Val<'a>], Option<Val<'a>>) {
    let Type::Image(kind, _) = call.params[0].0 else { unreachable!("the first argument is an image") };
    let (dimensions, is_array) = shape(kind);
    (&coordinates[..dimensions], is_array.then(|| coordinates[dimensions]))
}

fn shape(kind: ImageKind) -> (usize, bool) {
    match kind {
        D1 | D1Buffer => (1, false),
        D1Array => (1, true),
        D2 | D2Depth => (2, false),
        D2Array | D2ArrayDepth => (2, true),
        D3 => (3, false),
    }
}

fn read<'a>(call: &Call<'a>) -> Vals<'a> {
    let (cx, image) = (call.cx, image(call));
    let sampler = if call.args.len() == 3 { call.arg(1) } else { cx.constant(UInt, ADDRESS_CLAMP_TO_EDGE) };
    let (coordinates, layer) = split(call, &call.args[call.args.len() - 1]);
    if cx.mode.is_checked {
        image.announce_read(call.args[1..call.args.len() - 1].first().map(|sampler| sampler[0]), coordinates);
    }
    let layer = layer.map_or(cx.constant(Int, 0), |layer| {
        image.clamped(if layer.ty == Float { index_below(layer.rint()) } else { layer }, 2)
    });
    let (name, ty) =
        if call.result_scalar().is_float() { ("read_imagef", Float) } else { ("read_imageui", UInt) };
    let args = [&[sampler, layer], coordinates].concat();
    let color = image.shared(name, &args, |image, args| image.sample(args[0], args[1], &args[2..], ty));
    color[..call.result_width()].into()
}

/// A write outside the image is dropped, as on a GPU.
fn write(call: &Call) {
    let (coordinates, layer) = split(call, &call.args[1]);
    let mut position = [call.cx.constant(Int, 0); 3];
    position[..coordinates.len()].copy_from_slice(coordinates);
    position[2] = layer.unwrap_or(position[2]);
    if call.cx.mode.is_checked {
        let ([x, y, z], is_outside) = (position, !image(call).contains(position, 3));
        call.cx.hook(Hook::Pixel, &[is_outside, call.arg(0), x, y, z, call.arg(2)]);
    }
    let color = call.args[2].iter().map(|&x| if x.ty.is_float() { x.widened() } else { x.bits() });
    image(call).shared("write_image", &position.into_iter().chain(color).collect::<Vals>(), |image, args| {
        let (position, words) = ([args[0], args[1], args[2]], image.layout.encode(&args[3..]));
        call.cx.when(image.contains(position, 3), || image.layout.store(image.address(position), &words));
        Vals::new()
    });
}
