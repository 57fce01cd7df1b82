//! The platform.

use ferrocl_runtime::device;

use super::prelude::*;
use crate::dispatch::extension_function;
use crate::info::NameVersion;

pub const NAME: &str = "Ferrocl";
pub const PROFILE: &str = "FULL_PROFILE";
pub const VERSION: &str = concat!("OpenCL 3.0 Ferrocl ", env!("CARGO_PKG_VERSION"));
pub const NUMERIC_VERSION: cl_version = make_version(3, 0, 0);

pub fn extensions_with_versions() -> Vec<NameVersion> {
    device::extensions().into_iter().map(|name| NameVersion(name, make_version(1, 0, 0))).collect()
}

fn list_platforms(room: cl_uint, list: Out<cl_platform_id>, count: Out<cl_uint>) -> Result<()> {
    require!(!list.is_null() || !count.is_null(), CL_INVALID_VALUE, "both results are null");
    list.set_list(room, count, [platform().handle()].into_iter())
}

#[apply(status!)]
fn clGetPlatformIDs(room: cl_uint, list: Out<cl_platform_id>, count: Out<cl_uint>) -> Result<()> {
    list_platforms(room, list, count)
}

#[apply(status!)]
fn clIcdGetPlatformIDsKHR(room: cl_uint, list: Out<cl_platform_id>, count: Out<cl_uint>) -> Result<()> {
    list_platforms(room, list, count)
}

#[apply(query!)]
fn clGetPlatformInfo(_platform: Option<Ref<Platform>>, name: cl_platform_info) -> Result<Info> {
    answer! { name;
        CL_PLATFORM_PROFILE => PROFILE,
        CL_PLATFORM_VERSION => VERSION,
        CL_PLATFORM_NUMERIC_VERSION => NUMERIC_VERSION,
        CL_PLATFORM_NAME | CL_PLATFORM_VENDOR => NAME,
        CL_PLATFORM_EXTENSIONS => device::extensions().join(" "),
        CL_PLATFORM_EXTENSIONS_WITH_VERSION => extensions_with_versions(),
        CL_PLATFORM_HOST_TIMER_RESOLUTION => 1u64,
        CL_PLATFORM_ICD_SUFFIX_KHR => "FERROCL",
    }
}

#[apply(status!)]
fn clUnloadCompiler() -> Result<()> {
    Ok(())
}

#[apply(status!)]
fn clUnloadPlatformCompiler(_platform: Ref<Platform>) -> Result<()> {
    Ok(())
}

#[apply(pointer!)]
fn clGetExtensionFunctionAddress(name: In<c_char>) -> Result<*mut c_void> {
    Ok(extension_function(name.bytes().unwrap_or_default()))
}

#[apply(pointer!)]
fn clGetExtensionFunctionAddressForPlatform(
    _platform: Ref<Platform>,
    name: In<c_char>,
) -> Result<*mut c_void> {
    Ok(extension_function(name.bytes().unwrap_or_default()))
}
