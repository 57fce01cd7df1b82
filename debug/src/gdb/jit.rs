//! gdb's JIT interface: a list of object files in memory, and a function on which gdb keeps a breakpoint.
//!
//! The names and layouts are those in "JIT Compilation Interface" of gdb's manual.

use std::ptr::{NonNull, null_mut};
use std::sync::{Mutex, PoisonError};

#[repr(C)]
struct Entry {
    next: *mut Entry,
    previous: *mut Entry,
    file: *const u8,
    size: u64,
}

#[repr(C)]
struct Descriptor {
    version: u32,
    action: u32,
    relevant: *mut Entry,
    first: *mut Entry,
}

const REGISTER: u32 = 1;
const UNREGISTER: u32 = 2;

#[unsafe(export_name = "__jit_debug_descriptor")]
static mut DESCRIPTOR: Descriptor =
    Descriptor { version: 1, action: 0, relevant: null_mut(), first: null_mut() };

/// Guards the descriptor and its list.
static LOCK: Mutex<()> = Mutex::new(());

#[unsafe(export_name = "__jit_debug_register_code")]
#[inline(never)]
extern "C" fn notify() {
    // Keeps the call, the stores before it, and a body that no other function shares.
    std::hint::black_box(&raw const DESCRIPTOR);
}

/// An object file that gdb knows until this is dropped.
pub struct Registration {
    entry: NonNull<Entry>,
    _file: Vec<u8>,
}

// SAFETY: the entry is only touched under the lock.
unsafe impl Send for Registration {}
// SAFETY: a shared reference allows nothing.
unsafe impl Sync for Registration {}

impl Registration {
    pub fn new(file: Vec<u8>) -> Registration {
        let entry =
            Entry { next: null_mut(), previous: null_mut(), file: file.as_ptr(), size: file.len() as u64 };
        let entry = NonNull::from(Box::leak(Box::new(entry)));
        let _guard = LOCK.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: the lock is held, and every entry in the list is alive.
        unsafe {
            let (new, first) = (entry.as_ptr(), DESCRIPTOR.first);
            (*new).next = first;
            if !first.is_null() {
                (*first).previous = new;
            }
            (DESCRIPTOR.first, DESCRIPTOR.relevant, DESCRIPTOR.action) = (new, new, REGISTER);
        }
        notify();
        Registration { entry, _file: file }
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let _guard = LOCK.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: the lock is held, every entry in the list is alive, and this one came from a box.
        unsafe {
            let Entry { next, previous, .. } = *self.entry.as_ptr();
            if previous.is_null() {
                DESCRIPTOR.first = next;
            } else {
                (*previous).next = next;
            }
            if !next.is_null() {
                (*next).previous = previous;
            }
            (DESCRIPTOR.relevant, DESCRIPTOR.action) = (self.entry.as_ptr(), UNREGISTER);
            notify();
            drop(Box::from_raw(self.entry.as_ptr()));
        }
    }
}
