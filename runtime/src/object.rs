//! What every OpenCL object has: a handle that the ICD loader can dispatch on, and a reference count.

use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicPtr, AtomicU32};
use std::sync::{Arc, Mutex, Weak};

use ferrocl_checker::session;

use crate::{Context, Device, Error, Event, Kernel, Memory, Platform, Program, Queue, Result, Sampler};
use crate::{error, lock};

/// The table of entry points. It is set before the platform, and so any other object, is made.
pub(crate) static DISPATCH: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());

/// A type of OpenCL object.
pub trait Kind: Send + Sync + 'static {
    /// Marks the live objects of this type.
    const TAG: u32;
    const NOUN: &str;

    /// The error for a handle that is not one.
    fn invalid(problem: &str) -> Error;
}

macro_rules! kinds {
    ($($kind:ident $tag:literal $code:ident $noun:literal;)*) => {$(
        impl Kind for $kind {
            const TAG: u32 = u32::from_le_bytes(*$tag);
            const NOUN: &str = $noun;

            fn invalid(problem: &str) -> Error {
                error!($code, "the {} {problem}", $noun)
            }
        }
    )*};
}

kinds! {
    Platform b"Fpla" CL_INVALID_PLATFORM "platform";
    Device b"Fdev" CL_INVALID_DEVICE "device";
    Context b"Fctx" CL_INVALID_CONTEXT "context";
    Queue b"Fque" CL_INVALID_COMMAND_QUEUE "queue";
    Memory b"Fmem" CL_INVALID_MEM_OBJECT "memory object";
    Sampler b"Fsam" CL_INVALID_SAMPLER "sampler";
    Program b"Fpro" CL_INVALID_PROGRAM "program";
    Kernel b"Fker" CL_INVALID_KERNEL "kernel";
    Event b"Feve" CL_INVALID_EVENT "event";
}

#[repr(C)]
struct Header {
    dispatch: usize,
    tag: AtomicU32,
    /// The references that the application holds. Each also counts as one of the `Arc`'s.
    references: AtomicU32,
}

#[repr(C)]
struct Object<T> {
    header: Header,
    value: T,
}

impl Drop for Header {
    /// Makes it likely that a stale handle is refused rather than followed.
    fn drop(&mut self) {
        // SAFETY: the pointer is to a field. Only a volatile store survives just before memory is freed.
        unsafe { self.tag.as_ptr().write_volatile(0) };
    }
}

/// Keeps an object alive, without showing in the count that the application sees.
pub struct Ref<T>(Arc<Object<T>>);

/// Refers to an object without keeping it alive.
pub(crate) struct WeakRef<T>(Weak<Object<T>>);

impl<T: Kind> Ref<T> {
    pub(crate) fn new(value: T) -> Self {
        let dispatch = DISPATCH.load(Relaxed) as usize;
        let header = Header { dispatch, tag: T::TAG.into(), references: 0.into() };
        Ref(Arc::new(Object { header, value }))
    }

    /// The object behind a handle.
    ///
    /// # Safety
    /// `handle` must be null, misaligned, or point to readable memory, as any driver's handle does.
    pub unsafe fn from_handle(handle: *mut c_void) -> Result<Self> {
        let header = handle.cast::<Header>();
        if header.is_null() {
            return Err(T::invalid("is null"));
        }
        // SAFETY: the caller vouches for the first word. If that is our table, a whole header follows.
        let is_ours = header.is_aligned()
            && unsafe {
                (*header).dispatch == DISPATCH.load(Relaxed) as usize && (*header).tag.load(Relaxed) == T::TAG
            };
        if !is_ours {
            return Err(T::invalid("was released, or is some other kind of object"));
        }
        // SAFETY: only a live `Object<T>`, which is always in an `Arc`, has this tag.
        let borrowed = ManuallyDrop::new(unsafe { Arc::from_raw(handle.cast::<Object<T>>()) });
        Ok(Ref(Arc::clone(&borrowed)))
    }

    /// The handle, without a reference for the application.
    pub fn handle(&self) -> *mut c_void {
        Arc::as_ptr(&self.0).cast_mut().cast()
    }

    /// Gives this reference to the application.
    pub fn retain(self) -> *mut c_void {
        if self.0.header.references.fetch_add(1, Relaxed) == 0 {
            session::note_held(T::NOUN, 1);
        }
        Arc::into_raw(self.0).cast_mut().cast()
    }

    /// Takes one reference back from the application.
    pub fn release(self) -> Result<()> {
        let counted = self.0.header.references.fetch_update(Relaxed, Relaxed, |count| count.checked_sub(1));
        if counted.map_err(|_| T::invalid("is released more often than it was retained"))? == 1 {
            session::note_held(T::NOUN, -1);
        }
        // SAFETY: `retain` leaked one count of the `Arc` for the reference that was just taken back.
        unsafe { Arc::decrement_strong_count(Arc::as_ptr(&self.0)) };
        Ok(())
    }

    /// The references that the application holds.
    pub fn references(&self) -> u32 {
        self.0.header.references.load(Relaxed)
    }

    pub(crate) fn downgrade(&self) -> WeakRef<T> {
        WeakRef(Arc::downgrade(&self.0))
    }
}

impl<T> WeakRef<T> {
    pub(crate) fn upgrade(&self) -> Option<Ref<T>> {
        self.0.upgrade().map(Ref)
    }
}

impl<T> Clone for Ref<T> {
    fn clone(&self) -> Self {
        Ref(self.0.clone())
    }
}

impl<T> Clone for WeakRef<T> {
    fn clone(&self) -> Self {
        WeakRef(self.0.clone())
    }
}

impl<T> PartialEq for Ref<T> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl<T> Deref for Ref<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0.value
    }
}

/// Callbacks that run when this is dropped, the last one added first.
#[derive(Default)]
pub struct Destructors(Mutex<Vec<Box<dyn FnOnce() + Send>>>);

impl Destructors {
    pub fn push(&self, callback: impl FnOnce() + Send + 'static) {
        lock(&self.0).push(Box::new(callback));
    }
}

impl Drop for Destructors {
    fn drop(&mut self) {
        std::mem::take(&mut *lock(&self.0)).into_iter().rev().for_each(|callback| callback());
    }
}
