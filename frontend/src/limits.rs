//! The limits that keep any source from exhausting the host's stack, memory or patience.
//! `docs/language.md` lists them.

/// Parentheses, statements, declarators, initialisers, types or macro arguments inside one another.
pub const NESTING: u32 = 4096;
/// The height of one expression's tree, which a chain such as `a + b + c` adds to.
pub const EXPRESSION_DEPTH: u32 = 32_768;
pub const INCLUDE_DEPTH: usize = 200;
/// The source and every file included, each time that it is included; also the preprocessed text.
pub const SOURCE_BYTES: usize = 256 << 20;
/// The least that an `#include` counts for against [`SOURCE_BYTES`].
pub const INCLUDE_BYTES: usize = 4096;
/// The tokens that macros take as arguments and produce, and the bytes that `#` and `##` make.
pub const EXPANDED_TOKENS: usize = 1 << 25;
/// The size of any type, so that offsets fit the IR's.
pub const TYPE_BYTES: u64 = 1 << 30;
/// The size of all of a program's variables outside functions.
pub const DATA_BYTES: u64 = 1 << 30;
pub const ALIGNMENT: u64 = 4096;
/// Calls inside calls.
pub const CALL_DEPTH: u32 = 1024;
pub const ERRORS: u32 = 20;
/// Warnings past this many are counted and not shown.
pub const WARNINGS: u32 = 200;
/// The values that designators such as `[0 ... 9]` make in one initialiser.
pub const REPEATED_VALUES: usize = 1 << 20;
/// Loops made of `goto`s inside one another, each of which takes a pass over its inside.
pub const GOTO_LOOPS: u32 = 256;
/// The instructions of one function, before any inlining.
pub const INSTRUCTIONS: usize = 1 << 23;

pub fn too_much_data() -> String {
    format!("variables take more than the limit of {} MiB", DATA_BYTES >> 20)
}
