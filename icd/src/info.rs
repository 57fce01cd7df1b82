//! The answers to `clGet*Info`.

use std::ffi::c_void;

use ferrocl_runtime::{Kind, Ref, Result, require};
use opencl_sys::*;

use crate::parameter::Out;

/// Matches a query's name. Each arm's type is the type that the specification gives the answer.
macro_rules! answer {
    ($name:expr; $($pattern:pat => $value:expr,)*) => {
        match $name {
            $($pattern => Ok($crate::info::Info::of(&$value)),)*
            other => Err(ferrocl_runtime::error!(CL_INVALID_VALUE, "there is no query {other:#x}")),
        }
    };
}

pub(crate) use answer;

pub enum Info {
    Bytes(Vec<u8>),
    /// The answer goes through a list of pointers that the application has filled in.
    Indirect(Vec<Vec<u8>>),
}

impl Info {
    pub fn of(value: &(impl Answer + ?Sized)) -> Info {
        let mut bytes = Vec::new();
        value.append(&mut bytes);
        Info::Bytes(bytes)
    }

    /// # Safety
    /// For an indirect answer, each pointer in `value` must be null or have room for its part.
    pub unsafe fn deliver(self, room: usize, value: Out<u8>, size: Out<usize>) -> Result<()> {
        let needed = match &self {
            Info::Bytes(bytes) => bytes.len(),
            Info::Indirect(parts) => parts.len() * size_of::<*mut u8>(),
        };
        require!(
            value.is_null() || needed <= room,
            CL_INVALID_VALUE,
            "the answer has {needed} bytes, not {room}"
        );
        size.set(needed);
        match self {
            Info::Bytes(bytes) => value.set_all(bytes),
            Info::Indirect(parts) => {
                let list = value.contents().cast::<*mut u8>();
                for (&pointer, part) in list.slice(parts.len()).unwrap_or_default().iter().zip(parts) {
                    // SAFETY: the caller vouches for it.
                    unsafe { Out::new(pointer) }.set_all(part);
                }
            }
        }
        Ok(())
    }
}

/// A value that has a form in C.
pub trait Answer {
    fn append(&self, bytes: &mut Vec<u8>);
}

macro_rules! answers {
    ($(impl[$($generics:tt)*] $($type:ty),+: |$value:ident, $bytes:ident| $append:expr;)*) => {
        $(answers!(@each [$($generics)*] [$($type),+] |$value, $bytes| $append);)*
    };
    (@each $generics:tt [$($type:ty),+] |$value:ident, $bytes:ident| $append:expr) => {
        $(answers!(@one $generics $type, |$value, $bytes| $append);)+
    };
    (@one [$($generics:tt)*] $type:ty, |$value:ident, $bytes:ident| $append:expr) => {
        impl<$($generics)*> Answer for $type {
            fn append(&self, $bytes: &mut Vec<u8>) {
                let $value = self;
                $append
            }
        }
    };
}

answers! {
    impl[] u8, i32, u32, u64, isize, usize: |number, bytes| bytes.extend(number.to_ne_bytes());
    impl[] bool: |flag, bytes| cl_bool::from(*flag).append(bytes);
    impl[] str, String: |text, bytes| bytes.extend(text.bytes().chain([0]));
    impl[] *mut c_void: |pointer, bytes| (*pointer as usize).append(bytes);
    impl[T: Kind] Ref<T>: |object, bytes| object.handle().append(bytes);
    impl[T: Kind] Option<&Ref<T>>: |object, bytes| object.map(Ref::handle).unwrap_or_default().append(bytes);
    impl[T: Answer + ?Sized] &T: |value, bytes| (**value).append(bytes);
    impl[T: Answer] [T], Vec<T>: |list, bytes| list.iter().for_each(|element| element.append(bytes));
    impl[T: Answer, const N: usize] [T; N]: |list, bytes| list[..].append(bytes);
    impl[] cl_image_format: |format, bytes| [format.image_channel_order, format.image_channel_data_type].append(bytes);
    impl[] NameVersion: |entry, bytes| {
        entry.1.append(bytes);
        bytes.extend(entry.0.bytes().chain(std::iter::repeat(0)).take(CL_NAME_VERSION_MAX_NAME_SIZE));
    };
}

/// A `cl_name_version`.
pub struct NameVersion(pub &'static str, pub cl_version);
