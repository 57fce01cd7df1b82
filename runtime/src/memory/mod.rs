//! Memory objects. The device's memory is the host's, so an object is one range of addresses for all its life.

mod allocation;
mod flags;
mod format;
mod image;
mod region;
mod shared;
mod spares;
mod stream;
mod transfer;

use std::sync::Mutex;

pub(crate) use allocation::Allocation;
use ferrocl_checker::Map;
pub use flags::HostAccess;
pub use format::Format;
pub use image::{Image, ImageRequest};
use opencl_sys::*;
pub use region::{Pitches, Region};
pub use shared::SharedMemory;
pub(crate) use spares::Spares;

use crate::device::{BASE_ALIGN, machine};
use crate::{Context, Destructors, Ref, Result, error, lock, require};

/// A buffer or an image.
pub struct Memory {
    pub destructors: Destructors,
    pub context: Ref<Context>,
    pub flags: cl_mem_flags,
    /// The properties as the application gave them.
    pub properties: Vec<cl_properties>,
    pub size: usize,
    pub image: Option<Image>,
    /// Whether it lies in memory from `clSVMAlloc`.
    pub is_shared: bool,
    address: usize,
    /// Its memory, unless that is the application's or its parent's.
    block: Option<Allocation>,
    parent: Option<(Ref<Memory>, usize)>,
    /// Each map that has not been unmapped.
    maps: Mutex<Vec<Map>>,
}

/// Where a new object's bytes lie.
enum Backing {
    Own(Allocation),
    Host(usize),
    /// From this offset in another object.
    Parent(Ref<Memory>, usize),
}

/// What the application passes for any new buffer or image.
pub struct Request {
    context: Ref<Context>,
    properties: Vec<cl_properties>,
    flags: cl_mem_flags,
    host: *mut u8,
}

impl Request {
    /// # Safety
    /// `host` must be null or cover the object, and with `CL_MEM_USE_HOST_PTR` outlive it.
    pub unsafe fn new(
        context: Ref<Context>,
        properties: Vec<cl_properties>,
        flags: cl_mem_flags,
        host: *mut u8,
    ) -> Result<Request> {
        flags::check(flags)?;
        flags::check_host_pointer(flags, host)?;
        Ok(Request { context, properties, flags, host })
    }

    pub fn buffer(self, size: usize) -> Result<Ref<Memory>> {
        require!(size > 0, CL_INVALID_BUFFER_SIZE, "the size is zero");
        require!(
            machine::can_allocate(size),
            CL_INVALID_BUFFER_SIZE,
            "{size} exceeds CL_DEVICE_MAX_MEM_ALLOC_SIZE"
        );
        let fits = !self.uses_host() || self.context.shared_memory.can_hold(self.host as usize, size);
        require!(fits, CL_INVALID_BUFFER_SIZE, "the shared allocation is smaller");
        self.create(size, None, [size, 1, 1], Pitches::packed([size, 1, 1]))
    }

    fn uses_host(&self) -> bool {
        self.flags & CL_MEM_USE_HOST_PTR != 0
    }

    /// Makes an object that has no parent. `shape` and `pitches` describe what is at the host pointer.
    fn create(
        self,
        size: usize,
        image: Option<Image>,
        shape: [usize; 3],
        pitches: Pitches,
    ) -> Result<Ref<Memory>> {
        let spare = (!self.uses_host()).then(|| self.context.spares.take(size)).flatten();
        let is_dirty = spare.is_some();
        let backing = match spare {
            Some(block) => Backing::Own(block),
            None if self.uses_host() => Backing::Host(self.host as usize),
            None => Backing::Own(self.allocate(size)?),
        };
        let flags = if self.flags == 0 { CL_MEM_READ_WRITE } else { self.flags };
        let memory = Memory::new(self.context, self.properties, flags, size, image, backing);
        let threads = memory.context.devices[0].compute_units;
        let whole = || memory.region([0; 3], shape, Pitches::packed(shape));
        if flags & CL_MEM_COPY_HOST_PTR != 0 {
            // SAFETY: the caller of `Request::new` vouched for the pointer.
            let source = unsafe { Region::of_host(self.host, [0; 3], shape, pitches) }?;
            transfer::copy(&whole()?, &source, threads)?;
        } else if is_dirty {
            transfer::zero(&whole()?, threads)?;
        }
        Ok(memory)
    }

    fn allocate(&self, size: usize) -> Result<Allocation> {
        let block = Allocation::staggered(size).or_else(|_| {
            self.context.spares.clear();
            Allocation::staggered(size)
        });
        Ok(block.map_err(|cause| error!(CL_MEM_OBJECT_ALLOCATION_FAILURE, "{}", cause.reason))?.listed(false))
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // The destructors run while the memory is still this object's, and before those of its parent.
        drop(std::mem::take(&mut self.destructors));
        if let Some(block) = self.block.take() {
            self.context.spares.keep(block);
        }
    }
}

impl Memory {
    fn new(
        context: Ref<Context>,
        properties: Vec<cl_properties>,
        flags: cl_mem_flags,
        size: usize,
        image: Option<Image>,
        backing: Backing,
    ) -> Ref<Memory> {
        let (address, is_shared, block, parent) = match backing {
            Backing::Own(block) => (block.start() as usize, false, Some(block), None),
            Backing::Host(address) => (address, context.shared_memory.room_at(address).is_some(), None, None),
            Backing::Parent(parent, offset) => {
                (parent.address + offset, parent.is_shared, None, Some((parent, offset)))
            }
        };
        let (destructors, maps) = Default::default();
        Ref::new(Memory {
            destructors,
            context,
            flags,
            properties,
            size,
            image,
            is_shared,
            address,
            block,
            parent,
            maps,
        })
    }

    pub fn address(&self) -> usize {
        self.address
    }

    /// Whether the driver allocated the memory, rather than the application.
    pub fn is_own(&self) -> bool {
        self.root().block.is_some()
    }

    /// The object that this one is a part or a view of, and where in it this one starts.
    pub fn parent(&self) -> Option<(&Ref<Memory>, usize)> {
        self.parent.as_ref().map(|(parent, offset)| (parent, *offset))
    }

    /// The object that owns this one's bytes.
    pub(crate) fn root(&self) -> &Memory {
        self.parent().map_or(self, |(parent, _)| parent.root())
    }

    pub fn check_buffer(&self) -> Result<()> {
        require!(self.image.is_none(), CL_INVALID_MEM_OBJECT, "this takes a buffer, not an image");
        Ok(())
    }

    pub fn as_image(&self) -> Result<&Image> {
        self.image.as_ref().ok_or_else(|| error!(CL_INVALID_MEM_OBJECT, "this takes an image, not a buffer"))
    }

    pub fn map_count(&self) -> usize {
        lock(&self.maps).len()
    }

    pub fn note_map(&self, region: &Region, access: HostAccess) {
        let addresses = region.address as u64..(region.address + region.bytes()) as u64;
        if access.writes {
            region.note_write();
        }
        lock(&self.maps).push(Map { addresses, is_for_writing: access.writes });
    }

    /// Describes the object for the checker, as the argument at this offset.
    pub(crate) fn watched(&self, offset: u32) -> ferrocl_checker::Buffer {
        let owners = std::iter::successors(Some(self), |memory| memory.parent().map(|(parent, _)| &**parent));
        ferrocl_checker::Buffer {
            offset,
            start: self.address as u64,
            bytes: self.size as u64,
            is_read_only: self.flags & CL_MEM_READ_ONLY != 0,
            is_write_only: self.flags & CL_MEM_WRITE_ONLY != 0,
            // The map of an image may have gaps, which its range does not show.
            maps: owners
                .filter(|owner| owner.image.is_none())
                .flat_map(|owner| lock(&owner.maps).clone())
                .collect(),
        }
    }

    pub fn note_unmap(&self, address: usize) -> Result<()> {
        let mut maps = lock(&self.maps);
        let index = maps.iter().position(|map| map.addresses.start == address as u64);
        maps.swap_remove(
            index.ok_or_else(|| error!(CL_INVALID_VALUE, "{address:#x} is not a map of this object"))?,
        );
        Ok(())
    }
}

impl Ref<Memory> {
    pub fn sub_buffer(&self, flags: cl_mem_flags, offset: usize, size: usize) -> Result<Ref<Memory>> {
        self.check_buffer()?;
        require!(self.parent().is_none(), CL_INVALID_MEM_OBJECT, "a sub-buffer cannot be divided again");
        let flags = flags::inherit(flags, self.flags)?;
        require!(size > 0, CL_INVALID_BUFFER_SIZE, "the size is zero");
        self.range(offset, size)?;
        require!(
            offset.is_multiple_of(BASE_ALIGN),
            CL_MISALIGNED_SUB_BUFFER_OFFSET,
            "the origin {offset} is not a multiple of {BASE_ALIGN}"
        );
        Ok(Memory::new(
            self.context.clone(),
            Vec::new(),
            flags,
            size,
            None,
            Backing::Parent(self.clone(), offset),
        ))
    }
}
