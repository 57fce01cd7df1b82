//! What a device says about itself.

use ferrocl_runtime::device::machine::{self, CACHE, CPU, MEMORY_BYTES};
use ferrocl_runtime::device::{self, *};
use ferrocl_runtime::kernel::PRINTF_BUFFER_BYTES;
use ferrocl_runtime::{driver_id, driver_version};

use super::platform::{NAME, NUMERIC_VERSION, PROFILE, VERSION, extensions_with_versions};
use super::prelude::*;
use crate::info::NameVersion;

/// Ferrocl has no id from Khronos. Programs tune for a GPU when they see a GPU maker's, so it is not one.
const VENDOR_ID: cl_uint = 0xFE0C1;
const FP_BASICS: cl_device_fp_config = CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | CL_FP_FMA;
const ATOMIC_CAPABILITIES: cl_device_atomic_capabilities = CL_DEVICE_ATOMIC_ORDER_RELAXED
    | CL_DEVICE_ATOMIC_ORDER_ACQ_REL
    | CL_DEVICE_ATOMIC_ORDER_SEQ_CST
    | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP
    | CL_DEVICE_ATOMIC_SCOPE_DEVICE
    | CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES;

/// Programs find out whose device they have by trying each vendor's queries.
const FIRST_VENDOR_QUERY: cl_device_info = 0x4000;

// From cl_ext_float_atomics, which the bindings lack.
const CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT: cl_device_info = 0x4231;
const CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT: cl_device_info = 0x4232;
const CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT: cl_device_info = 0x4233;
/// Loads and stores, addition, and minimum and maximum: in global memory, and 16 bits up in local memory.
const FLOAT_ATOMICS: cl_bitfield = 0b111 | 0b111 << 16;

#[apply(query!)]
fn clGetDeviceInfo(device: Ref<Device>, name: cl_device_info) -> Result<Info> {
    [identity, execution, memory, images, arithmetic, absent_features]
        .iter()
        .map(|topic| topic(&device, name))
        .reduce(Result::or)
        .expect("there are topics")
        .map_err(|error| if name >= FIRST_VENDOR_QUERY { error.routine() } else { error })
}

fn identity(device: &Ref<Device>, name: cl_device_info) -> Result<Info> {
    let c_versions = [(1, 0), (1, 1), (1, 2), (3, 0)];
    answer! { name;
        CL_DEVICE_TYPE => device.kind,
        CL_DEVICE_PLATFORM => platform(),
        CL_DEVICE_NAME => CPU.name,
        CL_DEVICE_VENDOR => NAME,
        CL_DEVICE_VENDOR_ID => VENDOR_ID,
        CL_DRIVER_VERSION => driver_version(),
        CL_DEVICE_PROFILE => PROFILE,
        CL_DEVICE_VERSION => VERSION,
        CL_DEVICE_NUMERIC_VERSION => NUMERIC_VERSION,
        CL_DEVICE_OPENCL_C_VERSION => "OpenCL C 1.2 Ferrocl",
        CL_DEVICE_OPENCL_C_NUMERIC_VERSION_KHR => make_version(1, 2, 0),
        CL_DEVICE_OPENCL_C_ALL_VERSIONS =>
            c_versions.map(|(major, minor)| NameVersion("OpenCL C", make_version(major, minor, 0))),
        CL_DEVICE_OPENCL_C_FEATURES =>
            FEATURES.iter().map(|feature| NameVersion(feature, NUMERIC_VERSION)).collect::<Vec<_>>(),
        CL_DEVICE_EXTENSIONS => device::extensions().join(" "),
        CL_DEVICE_EXTENSIONS_WITH_VERSION => extensions_with_versions(),
        // The form is the specification's. Only Khronos can grant a real date.
        CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => "v0000-01-01-00",
        CL_DEVICE_UUID_KHR => CPU.uuid(),
        CL_DRIVER_UUID_KHR => driver_id().to_be_bytes(),
        CL_DEVICE_LUID_VALID_KHR => false,
        CL_DEVICE_LUID_KHR => [0u8; CL_LUID_SIZE_KHR],
        CL_DEVICE_NODE_MASK_KHR => 0u32,
        CL_DEVICE_AVAILABLE => platform().bad_setting.is_none(),
        CL_DEVICE_COMPILER_AVAILABLE | CL_DEVICE_LINKER_AVAILABLE => true,
        CL_DEVICE_REFERENCE_COUNT => device.references().max(1),
        CL_DEVICE_PARENT_DEVICE => device.parent.as_ref(),
        CL_DEVICE_PARTITION_TYPE => device.partition,
        CL_DEVICE_PARTITION_MAX_SUB_DEVICES => if device.can_partition() { device.compute_units as u32 } else { 0 },
        CL_DEVICE_PARTITION_PROPERTIES => match device.can_partition() {
            true => vec![CL_DEVICE_PARTITION_EQUALLY, CL_DEVICE_PARTITION_BY_COUNTS],
            false => vec![0],
        },
        CL_DEVICE_PARTITION_AFFINITY_DOMAIN => 0u64,
    }
}

fn execution(device: &Ref<Device>, name: cl_device_info) -> Result<Info> {
    answer! { name;
        CL_DEVICE_MAX_COMPUTE_UNITS => device.compute_units as u32,
        CL_DEVICE_MAX_CLOCK_FREQUENCY => CPU.megahertz,
        CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => 3u32,
        CL_DEVICE_MAX_WORK_ITEM_SIZES => [device.max_work_group_size; 3],
        CL_DEVICE_MAX_WORK_GROUP_SIZE => device.max_work_group_size,
        CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => device.preferred_group_multiple(),
        CL_DEVICE_MAX_NUM_SUB_GROUPS => device.max_work_group_size.div_ceil(SUB_GROUP_SIZE) as u32,
        CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => false,
        CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT
        | CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT
        | CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT => true,
        CL_DEVICE_EXECUTION_CAPABILITIES => CL_EXEC_KERNEL | CL_EXEC_NATIVE_KERNEL,
        CL_DEVICE_QUEUE_ON_HOST_PROPERTIES => QUEUE_PROPERTIES,
        CL_DEVICE_PROFILING_TIMER_RESOLUTION => 1usize,
        CL_DEVICE_MAX_PARAMETER_SIZE => MAX_PARAMETER_BYTES,
        CL_DEVICE_PRINTF_BUFFER_SIZE => PRINTF_BUFFER_BYTES,
        CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => true,
    }
}

fn memory(device: &Ref<Device>, name: cl_device_info) -> Result<Info> {
    answer! { name;
        CL_DEVICE_ADDRESS_BITS => usize::BITS,
        CL_DEVICE_ENDIAN_LITTLE | CL_DEVICE_HOST_UNIFIED_MEMORY => true,
        CL_DEVICE_ERROR_CORRECTION_SUPPORT => false,
        CL_DEVICE_GLOBAL_MEM_SIZE => *MEMORY_BYTES,
        CL_DEVICE_MAX_MEM_ALLOC_SIZE => machine::max_allocation_bytes(),
        CL_DEVICE_MEM_BASE_ADDR_ALIGN => BASE_ALIGN as u32 * 8,
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => BASE_ALIGN as u32,
        CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => CL_READ_WRITE_CACHE,
        CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => CACHE.bytes,
        CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => CACHE.line_bytes,
        CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => MAX_VARIABLE_BYTES as u64,
        CL_DEVICE_MAX_CONSTANT_ARGS => 64u32,
        CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE | CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => MAX_VARIABLE_BYTES,
        CL_DEVICE_LOCAL_MEM_TYPE => if device.kind == CL_DEVICE_TYPE_GPU { CL_LOCAL } else { CL_GLOBAL },
        CL_DEVICE_LOCAL_MEM_SIZE => device.local_mem_size,
        CL_DEVICE_SVM_CAPABILITIES => CL_DEVICE_SVM_COARSE_GRAIN_BUFFER
            | CL_DEVICE_SVM_FINE_GRAIN_BUFFER
            | CL_DEVICE_SVM_FINE_GRAIN_SYSTEM
            | CL_DEVICE_SVM_ATOMICS,
        CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT | CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT => CACHE.line_bytes,
        CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT => 0u32,
        CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => ATOMIC_CAPABILITIES,
        CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => ATOMIC_CAPABILITIES | CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM,
    }
}

fn images(_: &Ref<Device>, name: cl_device_info) -> Result<Info> {
    answer! { name;
        CL_DEVICE_IMAGE_SUPPORT => true,
        CL_DEVICE_MAX_READ_IMAGE_ARGS => 128u32,
        CL_DEVICE_MAX_WRITE_IMAGE_ARGS | CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS => 64u32,
        CL_DEVICE_MAX_SAMPLERS => 16u32,
        CL_DEVICE_IMAGE2D_MAX_WIDTH | CL_DEVICE_IMAGE2D_MAX_HEIGHT => MAX_IMAGE_SIDE,
        CL_DEVICE_IMAGE3D_MAX_WIDTH | CL_DEVICE_IMAGE3D_MAX_HEIGHT | CL_DEVICE_IMAGE3D_MAX_DEPTH => MAX_IMAGE_3D_SIDE,
        CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => MAX_IMAGE_BUFFER_PIXELS,
        CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => MAX_IMAGE_LAYERS,
        CL_DEVICE_IMAGE_PITCH_ALIGNMENT | CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => 1u32,
    }
}

fn arithmetic(_: &Ref<Device>, name: cl_device_info) -> Result<Info> {
    answer! { name;
        // The lanes of a vector register are work-items, so a kernel gains nothing from vector types.
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR..=CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE
        | CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR..=CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => 1u32,
        CL_DEVICE_HALF_FP_CONFIG => FP_BASICS,
        CL_DEVICE_SINGLE_FP_CONFIG => FP_BASICS | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT,
        CL_DEVICE_DOUBLE_FP_CONFIG => FP_BASICS | CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF,
        CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT
        | CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT
        | CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT => FLOAT_ATOMICS,
    }
}

/// Intermediate languages, built-in kernels, pipes and queues on the device.
fn absent_features(_: &Ref<Device>, name: cl_device_info) -> Result<Info> {
    answer! { name;
        CL_DEVICE_IL_VERSION | CL_DEVICE_BUILT_IN_KERNELS => "",
        CL_DEVICE_ILS_WITH_VERSION | CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION => [0u8; 0],
        CL_DEVICE_PIPE_SUPPORT => false,
        CL_DEVICE_MAX_PIPE_ARGS
        | CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS
        | CL_DEVICE_PIPE_MAX_PACKET_SIZE
        | CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE
        | CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE
        | CL_DEVICE_MAX_ON_DEVICE_QUEUES
        | CL_DEVICE_MAX_ON_DEVICE_EVENTS => 0u32,
        CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES | CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES => 0u64,
    }
}
