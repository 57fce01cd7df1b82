//! The common, geometric and relational functions, and shuffles. Here `x` is 0, `y` is 1 and `z` is NaN.

use super::assert_values;

#[test]
fn common_functions() {
    assert_values::<f32>(&[
        ("clamp(5 * y, x, y)", 1.0),
        ("clamp(z, x, y)", 0.0),
        ("clamp((float2)(-y, y), x, 0.5f).y", 0.5),
        ("max(z, 0.0f)", 0.0),
        ("min(y, z)", 1.0),
        ("mix(2 * y, 4 * y, 0.25f)", 2.5),
        ("step(y, y) + 2 * step(y, x)", 1.0),
        ("smoothstep(x, 4 * y, y)", 0.15625),
        ("sign(-3 * y)", -1.0),
        ("sign(-x)", -0.0),
        ("sign(z)", 0.0),
        ("degrees(M_PI_F * y)", 180.0),
        ("radians(180 * y)", std::f32::consts::PI),
    ]);
}

#[test]
fn geometric_functions_neither_overflow_nor_underflow() {
    assert_values::<f32>(&[
        ("dot((float3)(1, 2, 3), (float3)(y, 2, 4))", 17.0),
        ("cross((float4)(y, 2, 3, 9), (float4)(4, 5, 7, 9)).y", 5.0),
        ("cross((float4)(y, 2, 3, 9), (float4)(4, 5, 7, 9)).w", 0.0),
        ("cross((float3)(0.1f, 0.7f, 0.3f) * y, (float3)(0.1f, 0.7f, 0.3f)).x", 0.0),
        ("length((float2)(3, 4) * y)", 5.0),
        ("length((float2)(3, 4) * 0x1p100f * y) * 0x1p-100f", 5.0),
        ("length((float2)(3, 4) * 0x1p-149f * y) * 0x1p100f * 0x1p49f", 5.0),
        ("length((double2)(3, 4) * 0x1p-1074 * y) * 0x1p1000 * 0x1p74", 5.0),
        ("length((half2)(3000, 4000) * (half)y)", 5000.0),
        ("distance((float4)(y), (float4)(2))", 2.0),
        ("fast_length((float2)(3, 4) * y)", 5.0),
        ("normalize((float4)(y)).x", 0.5),
        ("normalize((float4)(0x1p-140f * y)).x", 0.5),
        ("normalize((float4)(-0x1p127f * y)).x", -0.5),
        ("normalize((float2)(0x1p80f, 0x1.000002p-40f * y)).y * 0x1p120f", 1.0 + f32::EPSILON),
        ("normalize((float2)(-y / x, 5)).x", -1.0),
        ("normalize((float2)(y, z)).x", f32::NAN),
        ("normalize((float2)(-x)).x", -0.0),
        ("fast_normalize((float2)(x)).x", 0.0),
        ("fast_normalize((float2)(x, 2)).y", 1.0),
    ]);
}

#[test]
fn truth_is_one_in_a_scalar_and_all_ones_in_a_vector() {
    assert_values::<i64>(&[
        ("isless(x, y)", 1),
        ("isless((double2)x, (double2)y).x", -1),
        ("isnotequal((half2)((half)z), (half2)((half)z)).y", -1),
        ("islessgreater(x, z)", 0),
        ("isunordered(x, z) + isordered(x, y) + isnan(z)", 3),
        ("isnormal(1e-40f * y) + isnormal(z) + isnormal(y / x) + isnormal(x)", 0),
        ("isnormal(-FLT_MIN * y) + isnormal(FLT_MAX * y) + isnormal((half)y)", 3),
        ("isfinite(y / x) + 2 * isinf(-y / x)", 2),
        ("signbit(-x)", 1),
        ("any((char3)(1, 1, -(char)y)) + 2 * all((long2)(-1, (long)y))", 1),
        ("select(4, 5, (int)y)", 5),
        ("select((int2)4, (int2)5, (int2)((int)y)).x", 4),
        ("select((int2)4, (int2)5, (uint2)((uint)y << 31)).x", 5),
    ]);
}

#[test]
fn shuffles_use_only_the_low_bits_of_an_index() {
    assert_values::<i32>(&[
        ("shuffle((int4)(5, 6, 7, 8), (uint2)(0, (uint)y + 6)).y", 8),
        ("shuffle((char2)(5, 6), (uchar8)(3)).s7", 6),
        ("shuffle2((float4)(5, 6, 7, 8), (float4)(1, 2, 3, 4), (uint4)((uint)y + 13)).z", 3),
    ]);
}

#[test]
fn fast_normalize_leaves_a_tiny_vector_as_it_is() {
    assert_values::<f32>(&[("fast_normalize((float2)(1e-25f * y, x)).x", 1e-25)]);
}
