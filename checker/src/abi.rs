//! What checked code and the host agree on.
//!
//! Private and local variables lie in *shadowed* memory. For an address there, the uninitialised bits are
//! [`Header::distance`] further on, and twice as far on each word has the origin of those bits.
//!
//! An *origin* is zero for a value that is initialised, and otherwise names a variable: see [`origin`].

use ferrocl_builtins::host::FUNCTIONS;

/// A pointer's bits from here up are its tag: the number of its object, or zero if that must be looked up.
pub const TAG_SHIFT: u32 = 48;
pub const ADDRESS_MASK: u64 = (1 << TAG_SHIFT) - 1;
/// Objects past this many have no tag.
pub const MOST_TAGS: usize = 1 << 15;

/// The most bytes that one check covers: those of a `long16`.
pub const WIDEST: u32 = 128;

/// Set in the origin of what was read from global memory and only moved since, which may be stored there again.
pub const ONLY_MOVED: u32 = 1;

pub fn origin(variable: usize) -> u32 {
    2 * (variable as u32 + 1)
}

pub fn variable_of(origin: u32) -> usize {
    origin as usize / 2 - 1
}

pub fn tag(object: usize) -> u64 {
    if object < MOST_TAGS { (object as u64) << TAG_SHIFT } else { 0 }
}

/// Follows the kernel's own arguments in the argument block.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Header {
    /// An [`Entry`] for each object.
    pub table: u64,
    /// How many of them have a tag.
    pub tags: u64,
    /// The private variables of the group's first work-item, and the step to the next one's.
    pub frames: u64,
    pub frame_step: u64,
    /// Shadowed memory through which the host takes and gives values.
    pub staging: u64,
    pub distance: u64,
}

/// What lets checked code reach an object without the host.
#[repr(C, align(32))]
#[derive(Clone, Copy, Default)]
pub struct Entry {
    /// With its tag. For a private variable it counts from the frame.
    pub start: u64,
    /// The size, if the object is initialised and nothing in the launch writes it.
    pub readable: u64,
    /// The size, if the object is private.
    pub private: u64,
}

/// The host's functions. Each takes a place (a call chain above a site, in 32 bits each) and the work-item's
/// number in its group, and then what is listed.
#[derive(Clone, Copy, Debug, strum::FromRepr)]
#[repr(u16)]
pub enum Service {
    /// A pointer. Gives shadowed memory that holds the value.
    Load = FUNCTIONS,
    /// A pointer. The value is in the staging memory.
    Store,
    /// A pointer and the operand's origin. Gives the address to act on; the old value's origin is staged.
    Atomic,
    /// The object of a private variable whose life begins.
    Declare,
    /// An origin.
    Uninitialised,
    /// A pointer.
    Misaligned,
    /// Nothing, or a value: the site says what is wrong.
    Fault,
    /// The image's data and three coordinates.
    Pixel,
    /// The fence flags.
    Arrive,
    Depart,
    /// As for the hook, less the size.
    Copy,
    /// An event.
    Wait,
}
