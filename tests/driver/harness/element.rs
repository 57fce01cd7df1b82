//! The types that a test's buffers hold, and when two values count as the same.

use std::fmt::Debug;

use ferrocl_client::Pod;

pub trait Element: Pod + Debug {
    /// The same bits, except that a NaN's sign and payload are not promised.
    fn same(&self, other: &Self) -> bool {
        bytemuck::bytes_of(self) == bytemuck::bytes_of(other)
    }
}

macro_rules! elements {
    (exact: $($integer:ty),*; with NaN: $($float:ty),*) => {
        $(impl Element for $integer {})*
        $(impl Element for $float {
            fn same(&self, other: &Self) -> bool {
                self.to_bits() == other.to_bits() || (self.is_nan() && other.is_nan())
            }
        })*
    };
}

elements!(exact: i8, u8, i16, u16, i32, u32, i64, u64; with NaN: half::f16, f32, f64);

impl<T: Element, const N: usize> Element for [T; N] {
    fn same(&self, other: &Self) -> bool {
        self.iter().zip(other).all(|(a, b)| a.same(b))
    }
}

/// Describes how two arrays of `T` differ, if they do.
pub fn difference<T: Element>(got: &[u8], want: &[u8]) -> Option<String> {
    let (got, want) = (bytemuck::pod_collect_to_vec::<_, T>(got), bytemuck::pod_collect_to_vec::<_, T>(want));
    let wrong: Vec<_> = (0..want.len()).filter(|&i| !got[i].same(&want[i])).collect();
    let first: String =
        wrong.iter().take(8).map(|&i| format!("\n  [{i}] is {:?}, not {:?}", got[i], want[i])).collect();
    (!wrong.is_empty()).then(|| format!("{} of {} values differ{first}", wrong.len(), want.len()))
}
