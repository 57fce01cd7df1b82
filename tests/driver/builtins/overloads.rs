//! Every function of the specification exists, and a call of each overload builds.

use std::fmt::Write;

use ferrocl_builtins::{Overload, Pointer, Spaces, Type, exists, names, overloads};

use super::PRELUDE;
use crate::harness::build_log;

/// The functions of OpenCL C 3.0 whose names follow no pattern, less those of pipes and device-side enqueue.
const SPECIFIED: &str = "
    get_work_dim get_global_size get_global_id get_local_size get_enqueued_local_size get_local_id get_num_groups
    get_group_id get_global_offset get_global_linear_id get_local_linear_id get_sub_group_size
    get_max_sub_group_size get_num_sub_groups get_enqueued_num_sub_groups get_sub_group_id get_sub_group_local_id
    acos acosh acospi asin asinh asinpi atan atan2 atanh atanpi atan2pi cbrt ceil copysign cos cosh cospi erfc erf
    exp exp2 exp10 expm1 fabs fdim floor fma fmax fmin fmod fract frexp hypot ilogb ldexp lgamma lgamma_r log log2
    log10 log1p logb mad maxmag minmag modf nan nextafter pow pown powr remainder remquo rint rootn round rsqrt sin
    sincos sinh sinpi sqrt tan tanh tanpi tgamma trunc
    abs abs_diff add_sat hadd rhadd clamp clz ctz mad_hi mad_sat max min mul_hi rotate sub_sat upsample popcount
    mad24 mul24 degrees mix radians step smoothstep sign
    cross dot distance length normalize fast_distance fast_length fast_normalize
    isequal isnotequal isgreater isgreaterequal isless islessequal islessgreater isfinite isinf isnan isnormal
    isordered isunordered signbit any all bitselect select shuffle shuffle2
    barrier work_group_barrier sub_group_barrier mem_fence read_mem_fence write_mem_fence atomic_work_item_fence
    to_global to_local to_private get_fence async_work_group_copy async_work_group_strided_copy wait_group_events
    prefetch atomic_init read_imagef read_imageh read_imagei read_imageui write_imagef write_imageh write_imagei
    write_imageui get_image_width get_image_height get_image_depth get_image_dim get_image_array_size
    get_image_channel_data_type get_image_channel_order";

const TYPES: &str = "char uchar short ushort int uint long ulong half float double";
const WIDTHS: &str = "- 2 3 4 8 16";
const ROUNDINGS: &str = "- _rte _rtz _rtp _rtn";

/// All the names, each made of one word from each list. A dash is the empty word.
const PATTERNS: &[&[&str]] = &[
    &[SPECIFIED],
    &["half_ native_", "cos divide exp exp2 exp10 log log2 log10 powr recip rsqrt sin sqrt tan"],
    &["convert_", TYPES, WIDTHS, "- _sat", ROUNDINGS],
    &["as_", TYPES, WIDTHS],
    &["vload vstore", "2 3 4 8 16"],
    &["vload_half vloada_half", WIDTHS],
    &["vstore_half vstorea_half", WIDTHS, ROUNDINGS],
    &["atomic_ atom_", "add sub xchg inc dec cmpxchg min max and or xor"],
    &["atomic_", "store load exchange flag_test_and_set flag_clear", "- _explicit"],
    &["atomic_compare_exchange_", "strong weak", "- _explicit"],
    &["atomic_fetch_", "add sub or xor and min max", "- _explicit"],
    &["work_group_ sub_group_", "all any broadcast"],
    &["work_group_ sub_group_", "reduce scan_inclusive scan_exclusive", "_add _min _max"],
];

#[test]
fn every_specified_function_exists() {
    let extend = |starts: Vec<String>, words: &&str| {
        let ends = words.split_whitespace().map(|word| word.trim_matches('-'));
        ends.flat_map(|end| starts.iter().map(move |start| start.clone() + end)).collect()
    };
    let all = PATTERNS.iter().flat_map(|lists| lists.iter().fold(vec![String::new()], extend));
    assert_eq!(all.filter(|name| !exists(name)).collect::<Vec<_>>(), Vec::<String>::new());
}

/// A function that takes the overload's parameters, and checks the type of its result.
fn caller(source: &mut String, id: usize, overload: &Overload) {
    let declare = |(at, param): (usize, &Type)| match *param {
        Type::Pointer(pointer @ Pointer { spaces: Spaces::Any, .. }) => format!("constant {pointer} p{at}"),
        _ => format!("{param} p{at}"),
    };
    let params: Vec<String> = overload.params.iter().enumerate().map(declare).collect();
    let arguments: Vec<String> = (0..params.len()).map(|at| format!("p{at}")).collect();
    let (result, call) = (overload.result, format!("{}({})", overload.name, arguments.join(", ")));
    let body = match result {
        Type::Number(..) => format!("typeof({call}) r = {call}; private {result} *exact = &r; return *exact"),
        Type::Void => call,
        _ => format!("return {call}"),
    };
    writeln!(source, "{result} f{id}({}) {{ {body}; }}", params.join(", ")).unwrap();
}

#[test]
fn every_overload_builds_without_a_warning() {
    let mut all: Vec<&str> = names().collect();
    all.sort_unstable();
    for names in all.chunks(50) {
        let mut source = PRELUDE.to_owned();
        let overloads = names.iter().flat_map(|name| overloads(name));
        overloads.enumerate().for_each(|(id, overload)| caller(&mut source, id, overload));
        assert_eq!(build_log(&source, "-cl-std=CL3.0"), "");
    }
}
