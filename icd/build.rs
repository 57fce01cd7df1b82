//! Tells the linker what a driver needs.

fn main() {
    for flag in [
        // The dispatch table must point at this library's functions, not at the loader's of the same names.
        "-Bsymbolic",
        // Worker threads and fork handlers outlive any dlclose.
        "-z,nodelete",
        // The cache's keys and CL_DRIVER_VERSION come from it.
        "--build-id=sha1",
    ] {
        println!("cargo::rustc-link-arg-cdylib=-Wl,{flag}");
    }
    // With an unwinder of its own, it needs no libgcc_s beside libc.
    println!("cargo::rustc-link-lib=static:+whole-archive,-bundle=gcc_eh");
    println!("cargo::rerun-if-changed=build.rs");
}
