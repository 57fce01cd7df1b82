//! Shared virtual memory. Kernels can use any address, so all that is kept is what to free.

use std::collections::BTreeMap;
use std::sync::Mutex;

use ferrocl_checker::{contents, session};
use opencl_sys::*;

use super::{Allocation, flags};
use crate::device::{BASE_ALIGN, machine};
use crate::{Result, lock, require};

/// The largest alignment that can be asked for.
const MAX_ALIGN: usize = 4096;

/// A context's allocations, by address.
#[derive(Default)]
pub struct SharedMemory(Mutex<BTreeMap<usize, Allocation>>);

impl SharedMemory {
    pub fn allocate(&self, flags: cl_svm_mem_flags, size: usize, align: usize) -> Result<*mut u8> {
        let sharing = flags & !flags::KERNEL_ACCESS;
        flags::check(flags & flags::KERNEL_ACCESS)?;
        require!(
            [0, CL_MEM_SVM_FINE_GRAIN_BUFFER, CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS]
                .contains(&sharing),
            CL_INVALID_VALUE,
            "{flags:#x} are not the flags of shared memory"
        );
        require!(
            size > 0 && machine::can_allocate(size),
            CL_INVALID_BUFFER_SIZE,
            "cannot allocate {size} bytes"
        );
        require!(
            align.count_ones() <= 1 && align <= MAX_ALIGN,
            CL_INVALID_VALUE,
            "cannot align to {align} bytes"
        );
        let allocation =
            if align <= BASE_ALIGN { Allocation::staggered(size) } else { Allocation::aligned(size, align) }?;
        let start = allocation.start();
        lock(&self.0).insert(start as usize, allocation.listed(true));
        Ok(start)
    }

    pub fn free(&self, address: usize) -> Result<()> {
        let freed = lock(&self.0).remove(&address);
        require!(
            freed.is_some() || address == 0,
            CL_INVALID_VALUE,
            "{address:#x} is not from clSVMAlloc in this context"
        );
        if let Some(allocation) = freed.filter(|_| session::is_on()) {
            contents::quarantine(address as u64, Box::new(allocation));
        }
        Ok(())
    }

    /// Whether a range ends within the allocation that it starts in, if it starts in one.
    pub fn can_hold(&self, address: usize, size: usize) -> bool {
        self.room_at(address).is_none_or(|room| size <= room)
    }

    /// The bytes from an address to the end of the allocation that it is in.
    pub(super) fn room_at(&self, address: usize) -> Option<usize> {
        let allocations = lock(&self.0);
        let (start, allocation) = allocations.range(..=address).next_back()?;
        (start + allocation.len()).checked_sub(address).filter(|&room| room > 0)
    }
}
