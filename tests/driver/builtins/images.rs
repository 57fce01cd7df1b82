//! Reading and writing images: conversions, channel orders, addressing and filtering.

use ferrocl_client::ImageFormat;
use ferrocl_client::sys::*;
use half::f16;

use super::Number;
use crate::harness::{Element, Test};

/// Writes `color` to a pixel, and checks the bytes and what is read back.
#[track_caller]
fn round_trip<C: Number, P: Element + PartialEq>(
    format: ImageFormat,
    color: [C; 4],
    pixel: &[P],
    back: [C; 4],
) {
    let (ty, suffix) =
        (C::NAME, C::NAME.trim_end_matches("loat").trim_end_matches("alf").trim_end_matches("nt"));
    let source = format!(
        "kernel void k(write_only image2d_t target, read_only image2d_t source, {ty}4 color, global {ty}4 *out) {{
            write_image{suffix}(target, (int2)(0), color);
            write_image{suffix}(target, (int2)(1 << 20, -1), color);
            *out = read_image{suffix}(source, (int2)(0));
        }}"
    );
    let test =
        Test::new(source).image(format, [1, 1], &vec![P::zeroed(); pixel.len()]).image(format, [1, 1], pixel);
    assert_eq!(test.scalar(color).expect(&back).run().get::<P>(0), pixel);
}

#[test]
fn channels_convert_and_saturate() {
    let color = [-2.0, f32::NAN, 7.0, 1.0];
    round_trip((CL_RGBA, CL_UNORM_INT8), color, &[0u8, 0, 255, 255], [0.0, 0.0, 1.0, 1.0]);
    round_trip((CL_RGBA, CL_UNORM_INT16), color, &[0u16, 0, 65535, 65535], [0.0, 0.0, 1.0, 1.0]);
    round_trip((CL_RGBA, CL_SNORM_INT8), color, &[-128i8, 0, 127, 127], [-1.0, 0.0, 1.0, 1.0]);
    round_trip((CL_RGBA, CL_SNORM_INT16), color, &[-32768i16, 0, 32767, 32767], [-1.0, 0.0, 1.0, 1.0]);
    round_trip(
        (CL_RG, CL_HALF_FLOAT),
        [0.5f32, 1e6, 3.0, 4.0],
        &[f16::from_f32(0.5), f16::INFINITY],
        [0.5, f32::INFINITY, 0.0, 1.0],
    );
    round_trip((CL_RGBA, CL_SIGNED_INT8), [-300, -5, 5, 300], &[-128i8, -5, 5, 127], [-128, -5, 5, 127]);
    round_trip((CL_RG, CL_UNSIGNED_INT16), [70_000u32, 9, 9, 9], &[65535u16, 9], [65535, 9, 0, 1]);
    round_trip((CL_R, CL_SIGNED_INT32), [i32::MIN, 9, 9, 9], &[i32::MIN], [i32::MIN, 0, 0, 1]);
    round_trip((CL_sRGBA, CL_UNORM_INT8), [0.0f32, -1.0, 1e-4, 1.0], &[0u8, 0, 0, 255], [0.0, 0.0, 0.0, 1.0]);
}

#[test]
fn colours_can_be_halves() {
    let color = [0.5, -2.0, 0.0, 1.0].map(f16::from_f32);
    round_trip((CL_RG, CL_HALF_FLOAT), color, &color[..2], color);
}

#[test]
fn orders_place_each_component() {
    let color = [1f32, 2.0, 3.0, 4.0];
    round_trip((CL_A, CL_FLOAT), color, &[4f32], [0.0, 0.0, 0.0, 4.0]);
    round_trip((CL_RA, CL_FLOAT), color, &[1f32, 4.0], [1.0, 0.0, 0.0, 4.0]);
    round_trip((CL_INTENSITY, CL_FLOAT), [2f32, 3.0, 4.0, 5.0], &[2f32], [2.0; 4]);
    round_trip((CL_LUMINANCE, CL_FLOAT), [2f32, 3.0, 4.0, 5.0], &[2f32], [2.0, 2.0, 2.0, 1.0]);
    for (order, pixel) in [(CL_BGRA, [3u8, 2, 1, 4]), (CL_ARGB, [4, 1, 2, 3]), (CL_ABGR, [4, 3, 2, 1])] {
        round_trip((order, CL_UNSIGNED_INT8), [1u32, 2, 3, 4], &pixel, [1, 2, 3, 4]);
    }
}

#[test]
fn srgb_follows_its_curve_and_back() {
    let source = "kernel void k(read_only image2d_t source, write_only image2d_t target, global float *red) {
        int2 at = (int2)(get_global_id(0), 0);
        write_imagef(target, at, read_imagef(source, at));
        red[at.x] = read_imagef(source, at).x;
    }";
    let (format, pixels) = ((CL_sRGBA, CL_UNORM_INT8), (0..=255).map(|x| [x; 4]).collect::<Vec<[u8; 4]>>());
    let test = Test::new(source).global([256]).image(format, [256, 1], &pixels);
    let outputs = test.image(format, [256, 1], &[[0u8; 4]; 256]).output::<f32>(256).run();
    assert_eq!(outputs.get::<[u8; 4]>(1), pixels);
    assert!((outputs.get::<f32>(2)[128] - 0.215_860_5).abs() < 1e-6);
}

#[test]
fn samplers_address_and_filter() {
    let cases: &[(&str, &str, [f32; 2])] = &[
        ("ADDRESS_CLAMP | CLK_FILTER_NEAREST", "int2)(3, 1", [80.0, 1.0]),
        ("ADDRESS_CLAMP | CLK_FILTER_NEAREST", "int2)(4, 1", [0.0, 1.0]),
        ("ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST", "int2)(-9, INT_MAX", [50.0, 1.0]),
        ("ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST", "float2)(1e30f, -1e30f", [40.0, 1.0]),
        ("ADDRESS_NONE | CLK_FILTER_NEAREST", "float2)(1.99f, 0.5f", [20.0, 1.0]),
        ("ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR", "float2)(1.0f, 1.0f", [35.0, 1.0]),
        ("ADDRESS_CLAMP | CLK_FILTER_LINEAR", "float2)(0.25f, 0.5f", [7.5, 1.0]),
        (
            "ADDRESS_REPEAT | CLK_FILTER_NEAREST | CLK_NORMALIZED_COORDS_TRUE",
            "float2)(-0.125f, 2.75f",
            [80.0, 1.0],
        ),
        (
            "ADDRESS_REPEAT | CLK_FILTER_LINEAR | CLK_NORMALIZED_COORDS_TRUE",
            "float2)(3.0f, 0.25f",
            [25.0, 1.0],
        ),
        (
            "ADDRESS_MIRRORED_REPEAT | CLK_FILTER_NEAREST | CLK_NORMALIZED_COORDS_TRUE",
            "float2)(1.375f, -0.25f",
            [30.0, 1.0],
        ),
        (
            "ADDRESS_MIRRORED_REPEAT | CLK_FILTER_LINEAR | CLK_NORMALIZED_COORDS_TRUE",
            "float2)(1.0f, 1.5f",
            [60.0, 1.0],
        ),
    ];
    let pixels = [10f32, 20.0, 30.0, 40.0, 50.0, 60.0, 70.0, 80.0];
    for (sampler, coordinates, red_and_alpha) in cases {
        let source = format!(
            "constant sampler_t sampler = CLK_{sampler};
            kernel void k(read_only image2d_t image, global float2 *out) {{
                *out = read_imagef(image, sampler, ({coordinates})).xw;
            }}"
        );
        Test::new(source).image((CL_R, CL_FLOAT), [4, 2], &pixels).expect(red_and_alpha).run();
    }
}

#[test]
fn an_image_knows_its_shape() {
    let source = "kernel void k(read_only image2d_t image, global int4 *out) {
        *out = (int4)(get_image_dim(image), get_image_channel_order(image), get_image_channel_data_type(image));
    }";
    let test = Test::new(source).image((CL_RG, CL_SNORM_INT8), [3, 2], &[0i8; 12]);
    test.expect(&[3, 2, CL_RG, CL_SNORM_INT8]).run();
}
