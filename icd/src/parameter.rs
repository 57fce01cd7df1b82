//! The Rust types of the entry points' parameters.
//!
//! A value of one of the pointer types here stands for the application's promise that the pointer is null,
//! or covers as many elements as the call's other arguments say. Making one is unsafe; using it is not.

use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_void};

use ferrocl_runtime::memory::{Pitches, Region};
use ferrocl_runtime::{Kind, Ref, Result, error, require};
use opencl_sys::*;

pub trait Parameter: Sized {
    /// The type in C's signature.
    type C: Copy;

    /// # Safety
    /// The value must be as the specification requires of this parameter, for as long as the result lives.
    unsafe fn from_c(value: Self::C) -> Result<Self>;

    /// The value, if it is an object's handle.
    fn handle(_: &Self::C) -> Option<*mut c_void> {
        None
    }
}

/// Declares how each type is made of C's.
macro_rules! parameters {
    ($(impl[$($generics:tt)*] $rust:ty: |$value:ident: $c:ty| $convert:expr;)*) => {$(
        impl<$($generics)*> Parameter for $rust {
            type C = $c;

            unsafe fn from_c($value: $c) -> Result<Self> {
                Ok($convert)
            }
        }
    )*};
}

parameters! {
    impl[] i32: |value: i32| value;
    impl[] u32: |value: u32| value;
    impl[] u64: |value: u64| value;
    impl[] usize: |value: usize| value;
    impl[] bool: |value: cl_bool| value != CL_FALSE;
    impl[T] In<T>: |pointer: *const T| In(pointer);
    impl[T] InMut<T>: |pointer: *mut T| InMut(In(pointer));
    impl[T] Out<T>: |pointer: *mut T| Out(pointer);
    impl[] UserData: |pointer: *mut c_void| UserData(pointer as usize);
    impl[F: Copy] Callback<F>: |function: Option<F>| Callback(function);
    impl[] [usize; 3]: |pointer: *const usize| In(pointer.cast()).required("an origin or a region")?;
}

impl<T: Kind> Parameter for Ref<T> {
    type C = *mut c_void;

    unsafe fn from_c(handle: *mut c_void) -> Result<Self> {
        // SAFETY: the caller vouches for the handle.
        unsafe { Ref::from_handle(handle) }
    }

    fn handle(handle: &*mut c_void) -> Option<*mut c_void> {
        Some(*handle)
    }
}

impl<T: Kind> Parameter for Option<Ref<T>> {
    type C = *mut c_void;

    unsafe fn from_c(handle: *mut c_void) -> Result<Self> {
        // SAFETY: the caller vouches for the handle.
        (!handle.is_null()).then(|| unsafe { Ref::from_handle(handle) }).transpose()
    }
}

/// A pointer that the driver reads through.
pub struct In<T>(*const T);

/// The same, where C's signature lacks the `const`.
pub struct InMut<T>(pub In<T>);

/// A pointer that the driver writes through, unless it is null.
pub struct Out<T>(*mut T);

/// A pointer that only goes back to the application.
#[derive(Clone, Copy)]
pub struct UserData(pub usize);

/// A function of the application's.
#[derive(Clone, Copy)]
pub struct Callback<F>(pub Option<F>);

impl<T> In<T> {
    pub const NOTHING: In<T> = In(std::ptr::null());

    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    pub fn address(&self) -> usize {
        self.0 as usize
    }

    /// For a `void *` whose real type follows from another argument.
    pub fn cast<U>(&self) -> In<U> {
        In(self.0.cast())
    }
}

impl<T: Copy> In<T> {
    fn at(&self, index: usize) -> Option<T> {
        // SAFETY: the application has promised this many elements.
        (!self.is_null()).then(|| unsafe { self.0.add(index).read_unaligned() })
    }

    pub fn get(&self) -> Option<T> {
        self.at(0)
    }

    pub fn required(&self, noun: &str) -> Result<T> {
        self.get().ok_or_else(|| error!(CL_INVALID_VALUE, "{noun} is null"))
    }

    /// The elements, or `None` if the pointer is null.
    pub fn slice(&self, count: usize) -> Option<Cow<'_, [T]>> {
        if self.0.is_aligned() {
            // SAFETY: the application has promised this many elements.
            (!self.is_null()).then(|| unsafe { std::slice::from_raw_parts(self.0, count) }.into())
        } else {
            (0..count).map(|index| self.at(index)).collect()
        }
    }

    /// A list that may be empty, in which case the pointer must be null.
    pub fn list(&self, count: cl_uint, noun: &str) -> Result<Cow<'_, [T]>> {
        require!(
            self.is_null() == (count == 0),
            CL_INVALID_VALUE,
            "the list of {noun} and its length disagree"
        );
        Ok(self.slice(count as usize).unwrap_or_default())
    }

    /// A list that must not be empty.
    pub fn full_list(&self, count: cl_uint, noun: &str) -> Result<Cow<'_, [T]>> {
        require!(count > 0, CL_INVALID_VALUE, "the list of {noun} is empty");
        self.list(count, noun)
    }
}

impl<T: Copy + Default + PartialEq> In<T> {
    /// The elements from `start` up to the first zero.
    pub fn until_zero(&self, start: usize) -> impl Iterator<Item = T> {
        (start..).map_while(|index| self.at(index).filter(|&element| element != T::default()))
    }

    /// A list of properties, with its final zero unless the pointer is null.
    pub fn properties(&self) -> Vec<T> {
        let end = (0..).step_by(2).find(|&index| self.at(index).is_none_or(|name| name == T::default()));
        end.and_then(|end| self.slice(end + 1)).unwrap_or_default().into_owned()
    }
}

/// The name and value of each property, or `None` if a name is there twice.
pub fn pairs<T: Copy + PartialEq>(properties: &[T]) -> Option<&[[T; 2]]> {
    let pairs = properties.as_chunks::<2>().0;
    pairs
        .iter()
        .enumerate()
        .all(|(index, pair)| pairs[..index].iter().all(|other| other[0] != pair[0]))
        .then_some(pairs)
}

impl In<c_char> {
    pub fn bytes(&self) -> Option<&[u8]> {
        // SAFETY: the application has promised a C string.
        (!self.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }.to_bytes())
    }

    pub fn text(&self) -> Option<Cow<'_, str>> {
        self.bytes().map(String::from_utf8_lossy)
    }
}

impl<T: Copy> In<*const T> {
    /// The pointers in a list of pointers.
    pub fn pointers(&self, count: cl_uint, noun: &str) -> Result<Vec<In<T>>> {
        Ok(self.list(count, noun)?.iter().map(|&pointer| In(pointer)).collect())
    }
}

impl In<*mut c_void> {
    /// The objects in a list of handles that may be empty.
    pub fn objects<K: Kind>(&self, count: cl_uint) -> Result<Vec<Ref<K>>> {
        // SAFETY: the application has promised handles.
        self.list(count, "objects")?.iter().map(|&handle| unsafe { Ref::from_handle(handle) }).collect()
    }

    pub fn some_objects<K: Kind>(&self, count: cl_uint) -> Result<Vec<Ref<K>>> {
        self.full_list(count, "objects").and_then(|_| self.objects(count))
    }

    /// The object whose handle this points to; `None` if either is null.
    pub fn object<K: Kind>(&self) -> Result<Option<Ref<K>>> {
        // SAFETY: the application has promised a handle.
        unsafe { Parameter::from_c(self.get().unwrap_or_default()) }
    }
}

impl In<c_void> {
    /// A box in the host's memory, for a command that copies or fills.
    pub fn region(&self, origin: [usize; 3], shape: [usize; 3], pitches: Pitches) -> Result<Region> {
        // SAFETY: the application has promised this memory until the command ends.
        unsafe { Region::of_host(self.0.cast(), origin, shape, pitches) }
    }

    pub fn range(&self, size: usize) -> Result<Region> {
        self.region([0; 3], [size, 1, 1], Pitches::packed([size, 1, 1]))
    }
}

impl<T> Out<T> {
    pub const NOWHERE: Out<T> = Out(std::ptr::null_mut());

    /// # Safety
    /// As for [`Parameter::from_c`].
    pub unsafe fn new(pointer: *mut T) -> Out<T> {
        Out(pointer)
    }

    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    /// What the application has put there.
    pub fn contents(&self) -> In<T> {
        In(self.0)
    }

    pub fn set(&self, value: T) {
        self.set_at(0, value);
    }

    pub fn set_at(&self, index: usize, value: T) {
        if !self.is_null() {
            // SAFETY: the application has promised this many elements.
            unsafe { self.0.add(index).write_unaligned(value) };
        }
    }

    pub fn set_all(&self, values: impl IntoIterator<Item = T>) {
        values.into_iter().enumerate().for_each(|(index, value)| self.set_at(index, value));
    }

    /// Fills a list that has room for `room` elements, and sets `count` to the number that there are.
    pub fn set_list(
        &self,
        room: cl_uint,
        count: Out<cl_uint>,
        values: impl ExactSizeIterator<Item = T>,
    ) -> Result<()> {
        require!(self.is_null() || room > 0, CL_INVALID_VALUE, "the list has no room");
        count.set(values.len() as cl_uint);
        self.set_all(values.take(if self.is_null() { 0 } else { room as usize }));
        Ok(())
    }

    /// Like [`set_list`](Self::set_list), for new objects, which must all fit.
    pub fn set_new<K: Kind>(&self, room: cl_uint, count: Out<cl_uint>, objects: Vec<Ref<K>>) -> Result<()>
    where
        T: From<*mut c_void>,
    {
        require!(
            self.is_null() || objects.len() <= room as usize,
            CL_INVALID_VALUE,
            "{} do not fit the list",
            objects.len()
        );
        self.set_list(room.max(1), count, objects.into_iter().map(|object| object.retain().into()))
    }
}

impl UserData {
    pub fn pointer(self) -> *mut c_void {
        self.0 as *mut c_void
    }
}

impl<F> Callback<F> {
    pub fn required(self) -> Result<F> {
        self.0.ok_or_else(|| error!(CL_INVALID_VALUE, "the callback is null"))
    }

    pub fn optional(self, data: UserData) -> Result<Option<F>> {
        require!(self.0.is_some() || data.0 == 0, CL_INVALID_VALUE, "there is user data, but no callback");
        Ok(self.0)
    }
}

/// A callback that is given an object's handle and the user's data.
pub type Notify = Callback<unsafe extern "C" fn(*mut c_void, *mut c_void)>;

impl Notify {
    /// A closure that calls back, if there is a callback.
    pub fn bind(self, handle: *mut c_void, data: UserData) -> impl FnOnce() + Send {
        let handle = UserData(handle as usize);
        // SAFETY: the application has promised a function of this type.
        move || self.0.into_iter().for_each(|notify| unsafe { notify(handle.pointer(), data.pointer()) })
    }
}
