//! What the device advertises, and the extensions of the API. Those of the language are tested in `builtins`.

use std::ffi::CStr;

use super::prelude::*;
use crate::harness::build_log;

/// The names and versions in a list of `cl_name_version`.
fn versioned(query: cl_device_info) -> Vec<(String, cl_version)> {
    let entry = |bytes: &[u8]| {
        let (version, name) = bytes.split_first_chunk().unwrap();
        (CStr::from_bytes_until_nul(name).unwrap().to_str().unwrap().into(), u32::from_ne_bytes(*version))
    };
    driver().device_info(query).unwrap().0.chunks(size_of::<cl_name_version>()).map(entry).collect()
}

#[test]
fn every_extension_and_feature_has_a_version_and_a_macro() {
    let (extensions, features) =
        (versioned(CL_DEVICE_EXTENSIONS_WITH_VERSION), versioned(CL_DEVICE_OPENCL_C_FEATURES));
    let listed = driver().device_info(CL_DEVICE_EXTENSIONS).unwrap().text();
    assert!(listed.split(' ').eq(extensions.iter().map(|(name, _)| name)));
    assert!(features.contains(&("__opencl_c_subgroups".into(), make_version(3, 0, 0))));
    let mut source = String::new();
    for (name, _) in extensions.iter().chain(&features) {
        source += &format!("#if {name} != 1\n#error {name}\n#endif\n");
    }
    for (name, _) in &extensions {
        source += &format!("#pragma OPENCL EXTENSION {name} : enable\n");
    }
    assert_eq!(build_log(source, "-cl-std=CL3.0"), "");
}

#[test]
fn each_version_of_the_language_that_is_listed_can_be_chosen() {
    let versions = versioned(CL_DEVICE_OPENCL_C_ALL_VERSIONS);
    assert_eq!(versions.len(), 4);
    for (major, minor) in
        versions.iter().map(|(_, version)| (version_major(*version), version_minor(*version)))
    {
        let source = format!("_Static_assert(__OPENCL_C_VERSION__ == {major}{minor}0, \"\");");
        assert_eq!(build_log(source, &format!("-cl-std=CL{major}.{minor}")), "");
    }
}

#[test]
fn the_queries_for_float_atomics_agree_with_their_features() {
    let features = versioned(CL_DEVICE_OPENCL_C_FEATURES);
    for (query, bits) in [(0x4233, 16), (0x4231, 32), (0x4232, 64)] {
        let capabilities: u64 = driver().device_info(query).unwrap().value();
        for (space, first) in [("global", 0), ("local", 16)] {
            for (operation, bit) in ["load_store", "add", "min_max"].into_iter().zip(first..) {
                let name = format!("__opencl_c_ext_fp{bits}_{space}_atomic_{operation}");
                let is_in_core = bits > 16 && operation == "load_store";
                let has_feature = features.iter().any(|(feature, _)| *feature == name);
                assert_eq!(capabilities >> bit & 1 == 1, has_feature || is_in_core, "{name}");
            }
        }
    }
}

#[test]
fn the_uuids_are_the_same_in_another_process() {
    let uuids = [CL_DEVICE_UUID_KHR, CL_DRIVER_UUID_KHR]
        .map(|query| driver().device_info(query).unwrap().value::<u128>());
    if in_child() {
        return println!("{uuids:?}");
    }
    assert!(!uuids.contains(&0) && child(&[]).passes().contains(&format!("{uuids:?}")));
}

#[test]
fn a_queue_can_be_made_through_the_extension_for_opencl_1() {
    type Create =
        extern "C" fn(cl_context, cl_device_id, *const cl_queue_properties, *mut cl_int) -> cl_command_queue;
    let (context, name) = (context(), c"clCreateCommandQueueWithPropertiesKHR");
    let address = cl!(clGetExtensionFunctionAddressForPlatform(driver().platform(), name.as_ptr()));
    let properties = [CL_QUEUE_PROPERTIES.into(), CL_QUEUE_PROFILING_ENABLE, 0];
    // SAFETY: the extension gives the function this type.
    let create = unsafe { std::mem::transmute::<*mut c_void, Option<Create>>(address) }.unwrap();
    let queue = create(context.raw(), driver().device(), properties.as_ptr(), null_mut());
    assert_eq!(info!(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY)).values::<u64>(), properties);
    ok!(clReleaseCommandQueue(queue));
}

#[test]
fn a_kernel_describes_its_sub_groups() {
    let kernel = context().build("kernel void k() {}", "").unwrap().kernel("k").unwrap();
    let ask = |query, input: &[usize]| {
        let (device, size) = (driver().device(), size_of_val(input));
        info!(clGetKernelSubGroupInfo(kernel.raw(), device, query, size, pointer(input))).values::<usize>()
    };
    assert_eq!(ask(CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, &[7, 3]), [16]);
    assert_eq!(ask(CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, &[7, 5]), [3]);
    assert_eq!(ask(CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT, &[3]), [48, 1, 1]);
    assert_eq!(ask(CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT, &[1000]), [0; 3]);
}

#[test]
fn a_loader_finds_the_platform_and_one_table_behind_every_handle() {
    type GetPlatforms = extern "C" fn(cl_uint, *mut cl_platform_id, *mut cl_uint) -> cl_int;
    let text = |name| driver().platform_info(name).unwrap().text();
    assert!(text(CL_PLATFORM_EXTENSIONS).split(' ').any(|name| name == "cl_khr_icd"));
    assert_eq!(text(CL_PLATFORM_ICD_SUFFIX_KHR), "FERROCL");
    assert!(cl!(clGetExtensionFunctionAddress(c"clNoSuchFunctionFERROCL".as_ptr())).is_null());

    // SAFETY: the extension gives the function this type.
    let get_platforms: GetPlatforms = unsafe { driver().extension(c"clIcdGetPlatformIDsKHR") }.unwrap();
    let (mut platforms, mut count): ([cl_platform_id; 2], cl_uint) = ([null_mut(); 2], 0);
    assert_eq!(get_platforms(2, platforms.as_mut_ptr(), &mut count), CL_SUCCESS);
    assert_eq!((platforms, count), ([driver().platform(), null_mut()], 1));
    assert_eq!(get_platforms(0, platforms.as_mut_ptr(), &mut count), CL_INVALID_VALUE);
    assert_eq!(get_platforms(1, null_mut(), null_mut()), CL_INVALID_VALUE);

    let (context, queue) = open();
    let (program, buffer) = (context.build("kernel void k() {}", "").unwrap(), context.buffer(&[0]).unwrap());
    let (kernel, event) = (program.kernel("k").unwrap(), queue.fill(&buffer, 1).unwrap());
    let sampler = cl!(clCreateSamplerWithProperties(context.raw(), null(), null_mut()));
    let owned = [context.raw(), queue.raw(), buffer.raw(), program.raw(), kernel.raw(), event.raw()];
    for handle in owned.into_iter().chain([driver().device(), sampler]) {
        // SAFETY: the object is live, and the extension makes its first word a pointer.
        let table = unsafe { handle.cast::<*const c_void>().read() };
        assert_eq!(table, pointer(driver().dispatch()));
    }
    ok!(clReleaseSampler(sampler));
}
