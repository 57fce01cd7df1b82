//! What generated code and the runtime agree on.

/// The alignment of a worker's arena and of its memory for local arguments.
pub const ARENA_ALIGN: usize = 4096;

/// Generated code may read and write back this many bytes on either side of the memory for local arguments.
pub const LOCAL_SLACK: usize = 4096;

/// Generated code may read this many bytes on either side of a buffer that the driver has allocated.
pub const BUFFER_SLACK: usize = 512;

/// The size of the memory that [`crate::Query::Scratch`] gives a group of this many work-items.
pub fn scratch_bytes(items: u64) -> u64 {
    8 * items + 128
}

/// Runs the work-items in `bounds`. `arena` and `local` (the memory for local arguments) belong to the worker, and
/// `local` follows the arena closely.
pub type Entry =
    unsafe extern "C" fn(launch: *const Launch, arena: *mut u8, local: *mut u8, bounds: *const Bounds);

/// Runs the function that an [`crate::Op::Host`] names. Operands and the result are zero-extended bits.
pub type Host =
    unsafe extern "C" fn(launch: *const Launch, function: u64, args: *const u64, count: u64) -> u64;

/// One launch, shared by its workers. Dimensions past `work_dim` have size 1 and offset 0.
#[repr(C)]
#[derive(Debug)]
pub struct Launch {
    pub global_size: [u64; 3],
    pub global_offset: [u64; 3],
    pub num_groups: [u64; 3],
    pub work_dim: u64,
    /// The size of the memory for local arguments.
    pub local_bytes: u64,
    /// The argument block.
    pub arguments: *const u8,
    /// The program's block of data: see [`crate::Module::data_layout`].
    pub data: *mut u8,
    pub host: Host,
    /// For `host`'s own use.
    pub context: *const (),
}

/// A box of work-items that is not empty, counted without the global offset.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    pub start: [u64; 3],
    pub end: [u64; 3],
}

/// An image in the argument block. Kernels are specialised on `format`.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Image {
    pub data: u64,
    pub format: u32,
    pub width: u32,
    pub height: u32,
    /// The depth, or the number of layers.
    pub depth: u32,
    pub row_pitch: u64,
    pub slice_pitch: u64,
}
