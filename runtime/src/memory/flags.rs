//! The flags of memory objects.

use opencl_sys::*;

use crate::{Result, require};

pub(super) const KERNEL_ACCESS: cl_mem_flags = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
const HOST_ACCESS: cl_mem_flags = CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
const PLACEMENT: cl_mem_flags = CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;

pub(super) fn check(flags: cl_mem_flags) -> Result<()> {
    require!(
        flags & !(KERNEL_ACCESS | HOST_ACCESS | PLACEMENT) == 0,
        CL_INVALID_VALUE,
        "unknown flags in {flags:#x}"
    );
    let exclusive = [
        KERNEL_ACCESS,
        HOST_ACCESS,
        CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR,
        CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR,
    ];
    for chosen in exclusive.map(|group| flags & group) {
        require!(chosen.count_ones() <= 1, CL_INVALID_VALUE, "the flags {chosen:#x} exclude each other");
    }
    Ok(())
}

pub(super) fn check_host_pointer(flags: cl_mem_flags, host: *mut u8) -> Result<()> {
    require!(
        (flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR) == 0) == host.is_null(),
        CL_INVALID_HOST_PTR,
        "a host pointer goes with CL_MEM_USE_HOST_PTR or CL_MEM_COPY_HOST_PTR, and only with those"
    );
    Ok(())
}

/// The flags of an object that shares its parent's memory. It may allow less than the parent, but not more.
pub(super) fn inherit(flags: cl_mem_flags, parent: cl_mem_flags) -> Result<cl_mem_flags> {
    check(flags)?;
    require!(
        flags & PLACEMENT == 0,
        CL_INVALID_VALUE,
        "where the memory lies is inherited, and cannot be chosen"
    );
    let narrow = |group: cl_mem_flags, widest: cl_mem_flags, narrowest: cl_mem_flags| {
        let (own, inherited) = (flags & group, parent & group);
        let is_allowed = [0, inherited, narrowest].contains(&own) || [0, widest].contains(&inherited);
        require!(
            is_allowed,
            CL_INVALID_VALUE,
            "the flag {own:#x} allows what the parent's {inherited:#x} forbids"
        );
        Ok(if own == 0 { inherited } else { own })
    };
    Ok(narrow(KERNEL_ACCESS, CL_MEM_READ_WRITE, 0)?
        | narrow(HOST_ACCESS, 0, CL_MEM_HOST_NO_ACCESS)?
        | parent & PLACEMENT)
}

/// What the host means to do with an object's contents.
#[derive(Clone, Copy)]
pub struct HostAccess {
    reads: bool,
    pub(super) writes: bool,
}

impl HostAccess {
    pub const READ: HostAccess = HostAccess { reads: true, writes: false };
    pub const WRITE: HostAccess = HostAccess { reads: false, writes: true };

    pub fn of_map(flags: cl_map_flags) -> Result<HostAccess> {
        require!(
            flags & !(CL_MAP_READ | CL_MAP_WRITE) == 0 || flags == CL_MAP_WRITE_INVALIDATE_REGION,
            CL_INVALID_VALUE,
            "{flags:#x} are not the flags of a map"
        );
        Ok(HostAccess { reads: flags & CL_MAP_READ != 0, writes: flags & !CL_MAP_READ != 0 })
    }

    /// Succeeds if an object with these flags allows it.
    pub(super) fn check(self, flags: cl_mem_flags) -> Result<()> {
        let forbids = |only| flags & (only | CL_MEM_HOST_NO_ACCESS) != 0;
        require!(
            !(self.reads && forbids(CL_MEM_HOST_WRITE_ONLY)),
            CL_INVALID_OPERATION,
            "the host may not read this"
        );
        require!(
            !(self.writes && forbids(CL_MEM_HOST_READ_ONLY)),
            CL_INVALID_OPERATION,
            "the host may not write this"
        );
        Ok(())
    }
}
