//! The library's named constants, and the extensions and features that it implements.

/// Work-items in a sub-group, counted by linear local id. The last sub-group may have fewer.
pub const SUB_GROUP_SIZE: u32 = 16;

/// The largest work-group that the collective functions have scratch memory for.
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

pub(crate) const LOCAL_MEM_FENCE: u32 = 1;
pub(crate) const GLOBAL_MEM_FENCE: u32 = 2;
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
    ("CLK_R", 0x10b0),
    ("CLK_A", 0x10b1),
    ("CLK_RG", 0x10b2),
    ("CLK_RA", 0x10b3),
    ("CLK_RGB", 0x10b4),
    ("CLK_RGBA", 0x10b5),
    ("CLK_BGRA", 0x10b6),
    ("CLK_ARGB", 0x10b7),
    ("CLK_INTENSITY", 0x10b8),
    ("CLK_LUMINANCE", 0x10b9),
    ("CLK_Rx", 0x10ba),
    ("CLK_RGx", 0x10bb),
    ("CLK_RGBx", 0x10bc),
    ("CLK_DEPTH", 0x10bd),
    ("CLK_sRGB", 0x10bf),
    ("CLK_sRGBx", 0x10c0),
    ("CLK_sRGBA", 0x10c1),
    ("CLK_sBGRA", 0x10c2),
    ("CLK_ABGR", 0x10c3),
    ("CLK_SNORM_INT8", 0x10d0),
    ("CLK_SNORM_INT16", 0x10d1),
    ("CLK_UNORM_INT8", 0x10d2),
    ("CLK_UNORM_INT16", 0x10d3),
    ("CLK_UNORM_SHORT_565", 0x10d4),
    ("CLK_UNORM_SHORT_555", 0x10d5),
    ("CLK_UNORM_INT_101010", 0x10d6),
    ("CLK_SIGNED_INT8", 0x10d7),
    ("CLK_SIGNED_INT16", 0x10d8),
    ("CLK_SIGNED_INT32", 0x10d9),
    ("CLK_UNSIGNED_INT8", 0x10da),
    ("CLK_UNSIGNED_INT16", 0x10db),
    ("CLK_UNSIGNED_INT32", 0x10dc),
    ("CLK_HALF_FLOAT", 0x10dd),
    ("CLK_FLOAT", 0x10de),
    ("CLK_UNORM_INT_101010_2", 0x10e0),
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
    "__opencl_c_ext_fp32_global_atomic_add",
    "__opencl_c_ext_fp32_local_atomic_add",
    "__opencl_c_ext_fp32_global_atomic_min_max",
    "__opencl_c_ext_fp32_local_atomic_min_max",
    "__opencl_c_ext_fp64_global_atomic_add",
    "__opencl_c_ext_fp64_local_atomic_add",
    "__opencl_c_ext_fp64_global_atomic_min_max",
    "__opencl_c_ext_fp64_local_atomic_min_max",
];
