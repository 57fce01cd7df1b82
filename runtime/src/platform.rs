//! The one platform, which holds what the whole process shares.

use std::ffi::c_void;
use std::io::{Write, stderr};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

use xxhash_rust::xxh3::xxh3_128;

use crate::{Device, Ref, Settings, object, threads};

pub struct Platform {
    pub settings: Settings,
    pub device: Ref<Device>,
    /// What is wrong with the variables, if anything. The device is then not available.
    pub bad_setting: Option<String>,
}

impl Platform {
    /// The platform, whose objects will all start with a pointer to `dispatch`.
    pub fn get(dispatch: *const c_void) -> &'static Ref<Platform> {
        static PLATFORM: OnceLock<Ref<Platform>> = OnceLock::new();
        PLATFORM.get_or_init(|| {
            object::DISPATCH.store(dispatch.cast_mut(), Relaxed);
            let mut settings = Settings::default();
            let bad_setting = settings.read_environment().err();
            let start_checker = || settings.check.then(ferrocl_checker::session::start)?.err();
            let bad_setting = bad_setting.or_else(|| start_checker().map(|error| error.to_string()));
            bad_setting.iter().for_each(|problem| Platform::print(problem));
            let threads = settings.threads.map(Into::into).or(std::thread::available_parallelism().ok());
            let threads = threads.map_or(1, Into::into);
            threads::pool::prepare(threads);
            Ref::new(Platform { device: Device::root(threads, &settings), settings, bad_setting })
        })
    }

    /// Prints a line for the person who runs the program.
    pub fn print(message: &str) {
        // A closed stderr is no reason to fail a call.
        let _ = stderr().write_all(format!("ferrocl: {message}\n").as_bytes());
    }
}

/// Identifies this very build of the driver, and so of its compiler.
pub fn driver_id() -> u128 {
    xxh3_128(buildid::build_id().expect("the library is linked with --build-id"))
}

/// The text of `CL_DRIVER_VERSION`, on which applications key their own caches.
pub fn driver_version() -> String {
    format!("{}+{:012x}", env!("CARGO_PKG_VERSION"), driver_id() >> 80)
}
