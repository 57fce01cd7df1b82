//! Ownership of one reference to an OpenCL object.

/// Declares a type that releases its handle when dropped.
macro_rules! handle {
    ($(#[$doc:meta])* $name:ident, $release:ident) => {
        $(#[$doc])*
        #[derive(Debug)]
        pub struct $name {
            driver: $crate::Driver,
            raw: *mut std::ffi::c_void,
        }

        impl $name {
            /// Takes over one reference to an object.
            ///
            /// # Safety
            /// `raw` must be a live object of this kind from `driver`, and the reference the caller's.
            pub unsafe fn from_raw(driver: $crate::Driver, raw: *mut std::ffi::c_void) -> Self {
                Self { driver, raw }
            }

            pub fn raw(&self) -> *mut std::ffi::c_void {
                self.raw
            }

            pub fn driver(&self) -> $crate::Driver {
                self.driver
            }
        }

        impl Drop for $name {
            fn drop(&mut self) {
                // SAFETY: this value owns one reference, and gives it up once.
                unsafe { $crate::call!(self.driver, $release(self.raw)) };
            }
        }

        // SAFETY: an OpenCL object may be used from any thread.
        unsafe impl Send for $name {}
        // SAFETY: the only calls that are not thread-safe set a kernel's arguments, and take `&mut`.
        unsafe impl Sync for $name {}
    };
}

pub(crate) use handle;
