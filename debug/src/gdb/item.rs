//! The memory of one work-item: a record of where it is in the launch, its variables, a guard page and its stack.
//!
//! They lie in this order in a block that is aligned to its size, so gdb finds the record and the variables by
//! clearing the low bits of the stack pointer.

use std::io;

use corosensei::Yielder;
use corosensei::stack::{Stack, StackPointer};
use ferrocl_ir::abi::{self, Launch};
use memmap2::{MmapMut, MmapOptions};

/// The largest page of any target.
pub const PAGE: usize = 64 << 10;

/// The stack for the host's functions that a kernel calls, and for signal handlers.
const HOST_STACK_BYTES: usize = 256 << 10;

/// The machine code of a function. `position` counts the waits that the source has before this call.
pub type Entry = unsafe extern "C" fn(item: *mut WorkItem, position: u64);

/// What generated code and gdb read of a work-item.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct WorkItem {
    pub global_id: Sizes,
    pub local_id: Sizes,
    pub group_id: Sizes,
    pub global_size: Sizes,
    pub local_size: Sizes,
    pub enqueued_local_size: Sizes,
    pub num_groups: Sizes,
    pub global_offset: Sizes,
    pub work_dim: u64,
    pub arguments: *const u8,
    pub data: *mut u8,
    /// The group's memory: the `local` variables, then the collectives' scratch, then the `local` arguments.
    pub locals: *mut u8,
    pub scratch: *mut u8,
    pub local_memory: *mut u8,
    pub local_bytes: u64,
    /// The size of this record and the variables after it.
    pub private_bytes: u64,
    pub launch: *const Launch,
    pub host: abi::Host,
    /// Waits for the rest of the group at a position.
    pub wait: Entry,
    pub yielder: *const Yielder<(), u64>,
    /// Each line starts by storing its number here, so that it has an instruction to break on.
    pub line: u32,
}

/// A `ulong3`.
pub type Sizes = [u64; 4];

/// The size of a program's blocks, and where in them the guard page lies.
pub struct BlockLayout {
    pub size: usize,
    guard: usize,
}

pub struct Block {
    _pages: MmapMut,
    start: usize,
    guard: usize,
    end: usize,
}

impl BlockLayout {
    pub fn new(private_bytes: u64, stack_bytes: u64) -> BlockLayout {
        let guard = (private_bytes as usize).next_multiple_of(PAGE);
        let size = (guard + PAGE + stack_bytes as usize + HOST_STACK_BYTES).next_power_of_two();
        BlockLayout { size, guard }
    }

    pub fn map(&self) -> io::Result<Block> {
        let mut pages = MmapOptions::new().len(2 * self.size).no_reserve_swap().stack().map_anon()?;
        let start = (pages.as_mut_ptr() as usize).next_multiple_of(self.size);
        let guard = start + self.guard;
        // SAFETY: the page lies in the new mapping, which nothing reads as a slice.
        if unsafe { libc::mprotect(guard as _, PAGE, libc::PROT_NONE) } != 0 {
            return Err(io::Error::last_os_error());
        }
        Ok(Block { _pages: pages, start, guard, end: start + self.size })
    }
}

impl Block {
    pub fn record(&self) -> *mut WorkItem {
        self.start as _
    }
}

// SAFETY: the stack starts with a guard page, both ends are aligned to pages, and it is larger than the least.
unsafe impl Stack for Block {
    fn base(&self) -> StackPointer {
        StackPointer::new(self.end).expect("a mapping is not at zero")
    }

    fn limit(&self) -> StackPointer {
        StackPointer::new(self.guard).expect("a mapping is not at zero")
    }
}
