//! Functions that stand in for the instructions that an old x86 CPU lacks.

use cranelift_codegen::ir::LibCall;
use serde::{Deserialize, Serialize};

macro_rules! helpers {
    ($($name:ident: $float:ident::$method:ident($($arg:ident),*);)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        pub enum Helper {
            $($name),*
        }

        impl Helper {
            pub fn of(call: LibCall) -> Option<Helper> {
                match call {
                    $(LibCall::$name => Some(Helper::$name),)*
                    _ => None,
                }
            }

            pub fn address(self) -> u64 {
                match self {
                    $(Helper::$name => {
                        extern "C" fn helper($($arg: $float),*) -> $float {
                            $float::$method($($arg),*)
                        }
                        helper as *const () as u64
                    })*
                }
            }
        }
    };
}

helpers! {
    CeilF32: f32::ceil(x);
    CeilF64: f64::ceil(x);
    FloorF32: f32::floor(x);
    FloorF64: f64::floor(x);
    TruncF32: f32::trunc(x);
    TruncF64: f64::trunc(x);
    NearestF32: f32::round_ties_even(x);
    NearestF64: f64::round_ties_even(x);
    FmaF32: f32::mul_add(x, y, z);
    FmaF64: f64::mul_add(x, y, z);
}
