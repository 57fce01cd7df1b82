//! What running kernels ask of the host: `printf`, and rare maths.

use std::ffi::CStr;
use std::io::{Write, stdout};
use std::sync::Mutex;

use ferrocl_builtins::host::{Environment, call};
use ferrocl_ir::abi;

use crate::{contain_panic, lock};

/// Text is printed when its launch ends, or when there is this much.
pub const PRINTF_BUFFER_BYTES: usize = 1 << 20;

/// The host's side of one launch.
pub struct Host {
    /// Otherwise text is printed at once, as someone who steps through a kernel expects.
    is_buffered: bool,
    printed: Mutex<Vec<u8>>,
}

impl Host {
    pub fn new(is_buffered: bool) -> Host {
        Host { is_buffered, printed: Mutex::default() }
    }

    /// An [`abi::Host`], for a launch whose `context` is a `Host`.
    pub unsafe extern "C" fn entry(
        launch: *const abi::Launch,
        function: u64,
        args: *const u64,
        count: u64,
    ) -> u64 {
        // SAFETY: generated code passes its own launch, and `count` operands.
        let (mut host, args) = unsafe {
            let args = if count == 0 { &[] } else { std::slice::from_raw_parts(args, count as usize) };
            (&*(*launch).context.cast::<Host>(), args)
        };
        contain_panic(|| Ok(call(function, args, &mut host))).unwrap_or(u64::MAX)
    }

    pub fn finish(self) {
        flush(&mut lock(&self.printed));
    }
}

/// Says whether the text could be written.
fn flush(text: &mut Vec<u8>) -> bool {
    let written = text.is_empty() || stdout().write_all(text).and_then(|()| stdout().flush()).is_ok();
    text.clear();
    written
}

impl Environment for &Host {
    fn string(&self, address: u64) -> Vec<u8> {
        // SAFETY: a kernel runs with the host's rights, and answers for the pointers that it uses.
        unsafe { CStr::from_ptr(address as _) }.to_bytes().to_vec()
    }

    fn print(&mut self, text: &[u8]) -> bool {
        let mut printed = lock(&self.printed);
        printed.extend_from_slice(text);
        (self.is_buffered && printed.len() < PRINTF_BUFFER_BYTES) || flush(&mut printed)
    }
}
