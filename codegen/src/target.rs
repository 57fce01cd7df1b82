//! Finds out what this CPU can run.

use ferrocl_ir::{Isa, Target};

/// Why a back end cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BackendError {
    #[error("there is no back end `{0}`: choose avx2, avx512 or cranelift")]
    Unknown(String),
    #[error("this CPU lacks instructions that the back end `{0}` needs")]
    Unsupported(String),
}

/// The default target for this CPU. AVX-512 must be asked for by name.
pub fn host_target() -> Target {
    for_host(if host::runs(Isa::Avx2) { Isa::Avx2 } else { Isa::Cranelift })
}

/// This CPU with the back end of a name: `avx2`, `avx512` or `cranelift`.
pub fn named_target(name: &str) -> Result<Target, BackendError> {
    let isa = match name {
        "avx2" => Isa::Avx2,
        "avx512" => Isa::Avx512,
        "cranelift" => Isa::Cranelift,
        _ => return Err(BackendError::Unknown(name.into())),
    };
    if host::runs(isa) { Ok(for_host(isa)) } else { Err(BackendError::Unsupported(name.into())) }
}

fn for_host(isa: Isa) -> Target {
    let features =
        host::extensions().iter().rev().fold(0, |bits, &(_, present)| bits << 1 | u64::from(present));
    Target { isa, fast_gather: isa != Isa::Cranelift && host::gathers_fast(), features }
}

/// Cranelift's settings for the extensions in [`Target::features`].
pub(crate) fn extensions(target: Target) -> impl Iterator<Item = &'static str> {
    let names = host::extensions().into_iter().map(|(name, _)| name);
    names.enumerate().filter(move |(bit, _)| target.features >> bit & 1 == 1).map(|(_, name)| name)
}

#[cfg(target_arch = "x86_64")]
mod host {
    use ferrocl_ir::Isa;

    macro_rules! has {
        ($($feature:tt)*) => { $(std::arch::is_x86_feature_detected!($feature))&&* };
    }

    pub fn extensions() -> [(&'static str, bool); 11] {
        [
            ("has_sse3", has!("sse3")),
            ("has_ssse3", has!("ssse3")),
            ("has_sse41", has!("sse4.1")),
            ("has_sse42", has!("sse4.2")),
            ("has_popcnt", has!("popcnt")),
            ("has_avx", has!("avx")),
            ("has_avx2", has!("avx2")),
            ("has_fma", has!("fma")),
            ("has_bmi1", has!("bmi1")),
            ("has_bmi2", has!("bmi2")),
            ("has_lzcnt", has!("lzcnt")),
        ]
    }

    pub fn runs(isa: Isa) -> bool {
        match isa {
            Isa::Cranelift => true,
            Isa::Avx2 => has!("avx2" "fma" "f16c" "bmi1" "bmi2" "lzcnt" "popcnt"),
            Isa::Avx512 => runs(Isa::Avx2) && has!("avx512f" "avx512bw" "avx512cd" "avx512dq" "avx512vl"),
        }
    }

    /// AMD's gathers are microcoded, and so are Intel's before the generation that brought AVX-VNNI, once they
    /// are patched against Downfall.
    pub fn gathers_fast() -> bool {
        std::arch::x86_64::__cpuid(0).ebx == u32::from_le_bytes(*b"Genu") && has!("avxvnni")
    }
}

#[cfg(target_arch = "aarch64")]
mod host {
    use ferrocl_ir::Isa;

    pub fn extensions() -> [(&'static str, bool); 1] {
        [("has_lse", std::arch::is_aarch64_feature_detected!("lse"))]
    }

    pub fn runs(isa: Isa) -> bool {
        isa == Isa::Cranelift
    }

    pub fn gathers_fast() -> bool {
        false
    }
}
