//! The kernels. Each is a file under `kernels/`, and a function of the same name that gives its [`Case`].
//!
//! [`Case`]: crate::case::Case

mod arithmetic;
mod barrier;
mod data;
mod held_out;
mod memory;

pub use arithmetic::forces;

use crate::benchmark::{Benchmark, Group, Method};

macro_rules! kernels {
    ($($group:ident in $module:ident: $($name:ident)*;)*) => {
        [$($(Benchmark {
            group: Group::$group,
            name: stringify!($name),
            unit: "ms",
            method: Method::Kernel {
                source: include_str!(concat!("../../kernels/", stringify!($module), "/", stringify!($name), ".cl")),
                case: || {
                    data::restart();
                    $module::$name()
                },
            },
        }),*),*]
    };
}

pub fn all() -> impl Iterator<Item = Benchmark> {
    kernels! {
        Memory in memory:
            saxpy triad_double small_add grid_stride chunk_sums blend_float16 heat_2d laplace_3d clamped_filter
            sobel_bytes sepia_rgba flat_field_shorts transpose sparse_csr sparse_ell scatter binary_search
            particles image_box image_rotate global_histogram demosaic;
        Arithmetic in arithmetic:
            mandelbrot collatz black_scholes waves gamma haversine_double logistic_loss_double sha1 philox
            monte_carlo permute_axes modular_power running_median ray_spheres nearest_centre matmul
            matmul_double4 forces horner_float8 resonance block_match;
        Barrier in barrier:
            matmul_tiled matmul_blocked reduce_tree argmax_1024 softmax scan_doubling scan_tree bitonic_sort
            histogram fft_256 dft_30 forces_tiled transpose_tiled filter_tiled sparse_by_group;
        HeldOut in held_out:
            hotspot speckle pathfinder covariance eliminate coulomb block_dct binomial_option jump_flood viterbi;
    }
    .into_iter()
}
