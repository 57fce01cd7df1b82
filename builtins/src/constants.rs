//! The library's named constants, and the extensions and features that it implements.

use crate::image::{data_type, order};

/// Work-items in a sub-group, counted by linear local id. The last sub-group may have fewer.
pub const SUB_GROUP_SIZE: u32 = 16;

/// The largest work-group.
pub const MAX_WORK_GROUP_SIZE: u32 = 4096;

/// The bits of a sampler: the `or` of one value from each group.
pub mod sampler {
    pub const NORMALIZED_COORDS: u32 = 1;

    pub const ADDRESS_MASK: u32 = 0xe;
    pub const ADDRESS_NONE: u32 = 0;
    pub const ADDRESS_CLAMP_TO_EDGE: u32 = 2;
    pub const ADDRESS_CLAMP: u32 = 4;
    pub const ADDRESS_REPEAT: u32 = 6;
    pub const ADDRESS_MIRRORED_REPEAT: u32 = 8;

    pub const FILTER_NEAREST: u32 = 0x10;
    pub const FILTER_LINEAR: u32 = 0x20;
}

pub const LOCAL_MEM_FENCE: u32 = 1;
pub const GLOBAL_MEM_FENCE: u32 = 2;
pub(crate) const ORDER_RELAXED: u32 = 0;
pub(crate) const ORDER_SEQ_CST: u32 = 5;

/// Constants of type `int` that are macros in other compilers, so programs may test them with `#ifdef`.
pub const MACROS: &[(&str, u32)] = &[
    ("CLK_LOCAL_MEM_FENCE", LOCAL_MEM_FENCE),
    ("CLK_GLOBAL_MEM_FENCE", GLOBAL_MEM_FENCE),
    ("CLK_IMAGE_MEM_FENCE", 4),
    ("CLK_NORMALIZED_COORDS_FALSE", 0),
    ("CLK_NORMALIZED_COORDS_TRUE", sampler::NORMALIZED_COORDS),
    ("CLK_ADDRESS_NONE", sampler::ADDRESS_NONE),
    ("CLK_ADDRESS_CLAMP_TO_EDGE", sampler::ADDRESS_CLAMP_TO_EDGE),
    ("CLK_ADDRESS_CLAMP", sampler::ADDRESS_CLAMP),
    ("CLK_ADDRESS_REPEAT", sampler::ADDRESS_REPEAT),
    ("CLK_ADDRESS_MIRRORED_REPEAT", sampler::ADDRESS_MIRRORED_REPEAT),
    ("CLK_FILTER_NEAREST", sampler::FILTER_NEAREST),
    ("CLK_FILTER_LINEAR", sampler::FILTER_LINEAR),
    ("CLK_R", order::R),
    ("CLK_A", order::A),
    ("CLK_RG", order::RG),
    ("CLK_RA", order::RA),
    ("CLK_RGB", order::RGB),
    ("CLK_RGBA", order::RGBA),
    ("CLK_BGRA", order::BGRA),
    ("CLK_ARGB", order::ARGB),
    ("CLK_INTENSITY", order::INTENSITY),
    ("CLK_LUMINANCE", order::LUMINANCE),
    ("CLK_Rx", order::RX),
    ("CLK_RGx", order::RGX),
    ("CLK_RGBx", order::RGBX),
    ("CLK_DEPTH", order::DEPTH),
    ("CLK_sRGB", order::SRGB),
    ("CLK_sRGBx", order::SRGBX),
    ("CLK_sRGBA", order::SRGBA),
    ("CLK_sBGRA", order::SBGRA),
    ("CLK_ABGR", order::ABGR),
    ("CLK_SNORM_INT8", data_type::SNORM_INT8),
    ("CLK_SNORM_INT16", data_type::SNORM_INT16),
    ("CLK_UNORM_INT8", data_type::UNORM_INT8),
    ("CLK_UNORM_INT16", data_type::UNORM_INT16),
    ("CLK_UNORM_SHORT_565", data_type::UNORM_SHORT_565),
    ("CLK_UNORM_SHORT_555", data_type::UNORM_SHORT_555),
    ("CLK_UNORM_INT_101010", data_type::UNORM_INT_101010),
    ("CLK_SIGNED_INT8", data_type::SIGNED_INT8),
    ("CLK_SIGNED_INT16", data_type::SIGNED_INT16),
    ("CLK_SIGNED_INT32", data_type::SIGNED_INT32),
    ("CLK_UNSIGNED_INT8", data_type::UNSIGNED_INT8),
    ("CLK_UNSIGNED_INT16", data_type::UNSIGNED_INT16),
    ("CLK_UNSIGNED_INT32", data_type::UNSIGNED_INT32),
    ("CLK_HALF_FLOAT", data_type::HALF_FLOAT),
    ("CLK_FLOAT", data_type::FLOAT),
    ("CLK_UNORM_INT_101010_2", data_type::UNORM_INT_101010_2),
];

/// The values of `memory_order` and `memory_scope`.
pub const ENUMERATORS: &[(&str, u32)] = &[
    ("memory_order_relaxed", ORDER_RELAXED),
    ("memory_order_acquire", 2),
    ("memory_order_release", 3),
    ("memory_order_acq_rel", 4),
    ("memory_order_seq_cst", ORDER_SEQ_CST),
    ("memory_scope_work_item", 0),
    ("memory_scope_work_group", 1),
    ("memory_scope_device", 2),
    ("memory_scope_all_svm_devices", 3),
    ("memory_scope_all_devices", 3),
    ("memory_scope_sub_group", 4),
];

/// The extensions of OpenCL C that the library implements. Each is also a macro.
pub const EXTENSIONS: &[&str] = &[
    "cl_khr_byte_addressable_store",
    "cl_khr_fp16",
    "cl_khr_fp64",
    "cl_khr_global_int32_base_atomics",
    "cl_khr_global_int32_extended_atomics",
    "cl_khr_local_int32_base_atomics",
    "cl_khr_local_int32_extended_atomics",
    "cl_khr_int64_base_atomics",
    "cl_khr_int64_extended_atomics",
    "cl_ext_float_atomics",
    "cl_khr_3d_image_writes",
    "cl_khr_depth_images",
    "cl_khr_extended_bit_ops",
    "cl_khr_subgroup_extended_types",
    "cl_khr_subgroup_ballot",
    "cl_khr_subgroup_clustered_reduce",
    "cl_khr_subgroup_non_uniform_arithmetic",
    "cl_khr_subgroup_non_uniform_vote",
    "cl_khr_subgroup_rotate",
    "cl_khr_subgroup_shuffle",
    "cl_khr_subgroup_shuffle_relative",
];

/// The optional features of OpenCL C 3.0 that the library implements. Each is also a macro.
pub const FEATURES: &[&str] = &[
    "__opencl_c_int64",
    "__opencl_c_fp64",
    "__opencl_c_images",
    "__opencl_c_read_write_images",
    "__opencl_c_3d_image_writes",
    "__opencl_c_atomic_order_acq_rel",
    "__opencl_c_atomic_order_seq_cst",
    "__opencl_c_atomic_scope_device",
    "__opencl_c_atomic_scope_all_devices",
    "__opencl_c_generic_address_space",
    "__opencl_c_program_scope_global_variables",
    "__opencl_c_subgroups",
    "__opencl_c_work_group_collective_functions",
    "__opencl_c_ext_fp16_global_atomic_load_store",
    "__opencl_c_ext_fp16_local_atomic_load_store",
    "__opencl_c_ext_fp16_global_atomic_add",
    "__opencl_c_ext_fp16_local_atomic_add",
    "__opencl_c_ext_fp16_global_atomic_min_max",
    "__opencl_c_ext_fp16_local_atomic_min_max",
    "__opencl_c_ext_fp32_global_atomic_add",
    "__opencl_c_ext_fp32_local_atomic_add",
    "__opencl_c_ext_fp32_global_atomic_min_max",
    "__opencl_c_ext_fp32_local_atomic_min_max",
    "__opencl_c_ext_fp64_global_atomic_add",
    "__opencl_c_ext_fp64_local_atomic_add",
    "__opencl_c_ext_fp64_global_atomic_min_max",
    "__opencl_c_ext_fp64_local_atomic_min_max",
];
