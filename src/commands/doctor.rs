//! `ferrocl doctor`: follows the steps by which a program finds its drivers, and says where they stop.

use std::env;
use std::ffi::c_void;
use std::io::{Write, stdout};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::ptr::null_mut;

use anyhow::Result;
use ferrocl_client::sys::*;
use ferrocl_client::{Driver, Info};
use libloading::Library;

use crate::library::{LOADER_NAME, Unpacked, VENDORS};

type GetPlatformIds = unsafe extern "C" fn(cl_uint, *mut cl_platform_id, *mut cl_uint) -> cl_int;
type GetPlatformInfo =
    unsafe extern "C" fn(cl_platform_id, cl_uint, usize, *mut c_void, *mut usize) -> cl_int;

/// The variables that replace the system's folder of `.icd` files, the strongest first.
const FOLDER_VARIABLES: [&str; 2] = ["OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH"];

/// Show which loader and drivers a program would get. Fails if Ferrocl is not among them
#[derive(clap::Args)]
pub struct Doctor {}

impl Doctor {
    pub fn execute(self) -> Result<ExitCode> {
        let mut out = stdout();
        let own = Unpacked::new()?.driver;
        writeln!(out, "this command  {}", describe(own)?)?;
        for (name, value) in env::vars_os() {
            let name = name.to_string_lossy();
            if ["OCL_ICD_", "OPENCL_", "FERROCL_"].iter().any(|prefix| name.starts_with(prefix)) {
                writeln!(out, "variable      {name}={}", value.display())?;
            }
        }

        let chosen = FOLDER_VARIABLES.iter().find_map(|&name| Some((name, env::var_os(name)?)));
        let chosen = chosen.filter(|(_, folder)| !folder.is_empty());
        let vendors =
            chosen.as_ref().map_or_else(|| Path::new("/").join(VENDORS), |(_, folder)| folder.into());
        writeln!(out, "vendors       {}", vendors.display())?;
        for icd in icd_files(&vendors) {
            let verdict = load(&icd).unwrap_or_else(|error| format!("does not load: {error:#}"));
            writeln!(out, "  {}: {verdict}", icd.file_name().unwrap_or_default().display())?;
        }

        // SAFETY: a loader does nothing when it is only loaded.
        let Ok(loader) = (unsafe { Library::new(LOADER_NAME) }) else {
            writeln!(out, "loader        none: the dynamic linker finds no {LOADER_NAME}")?;
            writeln!(
                out,
                "\n`ferrocl run -- PROGRAM` works without one. To do without that command, install"
            )?;
            writeln!(out, "a loader (Debian: ocl-icd-libopencl1), then run `sudo ferrocl install`.")?;
            return Ok(ExitCode::FAILURE);
        };
        // Drivers keep threads of their own, so their loader has to stay.
        let loader = Box::leak(Box::new(loader));
        writeln!(out, "loader        {}", location(loader)?)?;
        let platforms = platforms(loader)?;
        for name in &platforms {
            writeln!(out, "platform      {name}")?;
        }

        if platforms.contains(&own.platform_info(CL_PLATFORM_NAME)?.text()) {
            writeln!(out, "\nPrograms will find Ferrocl.")?;
            return Ok(ExitCode::SUCCESS);
        }
        writeln!(out, "\nPrograms will not find Ferrocl. Start them with `ferrocl run -- PROGRAM`,")?;
        writeln!(out, "or register it for all with `sudo ferrocl install`.")?;
        if let Some((name, _)) = chosen {
            writeln!(out, "While {name} is set, the loader ignores the drivers registered for all.")?;
        }
        Ok(ExitCode::FAILURE)
    }
}

fn icd_files(vendors: &Path) -> Vec<PathBuf> {
    let entries = vendors.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    // ocl-icd also takes a single file in place of the folder.
    let mut files: Vec<_> = entries.chain([vendors.into()]).collect();
    files.retain(|path| path.extension().is_some_and(|extension| extension == "icd"));
    files.sort();
    files
}

fn load(icd: &Path) -> Result<String> {
    describe(Driver::open(fs_err::read_to_string(icd)?.trim())?)
}

fn describe(driver: Driver) -> Result<String> {
    let platform = driver.platform_info(CL_PLATFORM_NAME)?.text();
    let [version, device] = [driver.device_info(CL_DRIVER_VERSION)?, driver.device_info(CL_DEVICE_NAME)?];
    Ok(format!("{platform} {} on {}", version.text(), device.text()))
}

/// The file that the dynamic linker chose.
fn location(loader: &Library) -> Result<String> {
    // SAFETY: dladdr only inspects the address, and on success its file name is a C string.
    unsafe {
        let mut info = std::mem::zeroed();
        let found = libc::dladdr(*loader.get::<*const c_void>(b"clGetPlatformIDs")?, &mut info) != 0;
        Ok(if found {
            std::ffi::CStr::from_ptr(info.dli_fname).to_string_lossy().into()
        } else {
            LOADER_NAME.into()
        })
    }
}

/// The names of the platforms that the loader offers, in its order.
fn platforms(loader: &Library) -> Result<Vec<String>> {
    // SAFETY: these are the spec's signatures, and `ids` has room for `count` platforms.
    unsafe {
        let get_ids = loader.get::<GetPlatformIds>(b"clGetPlatformIDs")?;
        let get_info = loader.get::<GetPlatformInfo>(b"clGetPlatformInfo")?;
        // With no driver the call fails, and the count stays zero.
        let mut count = 0;
        get_ids(0, null_mut(), &mut count);
        let mut ids = vec![null_mut(); count as usize];
        get_ids(count, ids.as_mut_ptr(), null_mut());
        let name = |id| {
            Info::read("clGetPlatformInfo", |size, value, size_ret| {
                get_info(id, CL_PLATFORM_NAME, size, value, size_ret)
            })
        };
        ids.into_iter().map(|id| Ok(name(id)?.text())).collect()
    }
}
