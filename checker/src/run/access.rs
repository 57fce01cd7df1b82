//! Checks and carries out the accesses that checked code leaves to the host.

use std::ptr::copy_nonoverlapping;
use std::slice::{from_raw_parts, from_raw_parts_mut};

use super::faults::{At, Fault};
use super::objects::Target;
use super::races::Actor;
use super::{Map, Run};
use crate::abi::{self, ADDRESS_MASK, ONLY_MOVED, WIDEST};
use crate::contents::Contents;
use crate::description::{Site, What};

/// An access that may be carried out. All `unsafe` here relies on its bytes being mapped, and on those of a
/// shadowed object, like the staging memory's, having a shadow.
#[derive(Clone, Copy)]
struct Granted {
    /// Nothing for the application's own memory.
    object: Option<usize>,
    address: u64,
    is_shadowed: bool,
}

/// Copies the bytes of one access. The common sizes avoid a call.
#[inline]
unsafe fn transfer(from: u64, to: u64, bytes: u32) {
    let (from, to) = (from as *const u8, to as *mut u8);
    // SAFETY: the caller's.
    unsafe {
        match bytes {
            4 => copy_nonoverlapping(from, to, 4),
            8 => copy_nonoverlapping(from, to, 8),
            _ => copy_nonoverlapping(from, to, bytes as usize),
        }
    }
}

/// Whether the bytes of one access are all zero.
#[inline]
unsafe fn is_clear(address: u64, bytes: u32) -> bool {
    // SAFETY: the caller's.
    unsafe {
        match bytes {
            4 => (address as *const u32).read_unaligned() == 0,
            _ => {
                from_raw_parts(address as *const u8, bytes as usize).iter().fold(0, |any, byte| any | byte)
                    == 0
            }
        }
    }
}

impl<'a> Run<'a> {
    pub(super) fn site(&self, actor: Actor) -> &'a Site {
        &self.setup.description.sites[actor.site as usize]
    }

    /// The uninitialised bits of some shadowed bytes.
    unsafe fn bits<'m>(&self, address: u64, bytes: u64) -> &'m mut [u8] {
        // SAFETY: the caller's.
        unsafe { from_raw_parts_mut((address + self.memory.header.distance) as *mut u8, bytes as usize) }
    }

    /// The origins of the words that some shadowed bytes touch.
    unsafe fn origins<'m>(&self, address: u64, bytes: u64) -> &'m mut [u32] {
        let words = (address + bytes).div_ceil(4) - address / 4;
        // SAFETY: the caller's.
        unsafe {
            from_raw_parts_mut(((address & !3) + 2 * self.memory.header.distance) as *mut u32, words as usize)
        }
    }

    /// The origin of the first of some shadowed bytes that is uninitialised, or zero.
    #[inline]
    unsafe fn origin(&self, address: u64, bytes: u32) -> u32 {
        // SAFETY: the caller's.
        unsafe {
            if is_clear(address + self.memory.header.distance, bytes) {
                return 0;
            }
            let first = self.bits(address, bytes.into()).iter().position(|&bits| bits != 0);
            self.origins(address + first.unwrap_or(0) as u64, 1)[0]
        }
    }

    /// Copies shadowed bytes with their taint.
    #[inline]
    unsafe fn transfer_shadowed(&self, from: u64, to: u64, bytes: u32) {
        let distance = self.memory.header.distance;
        // SAFETY: the caller's.
        unsafe {
            transfer(from, to, bytes);
            transfer(from + distance, to + distance, bytes);
            let origin = self.origin(from, bytes);
            if origin != 0 {
                self.origins(to, bytes.into()).fill(origin);
            }
        }
    }

    /// Begins the life of a private or local object.
    pub(super) fn declare(&self, object: usize, item: u32) {
        let object = &self.memory.objects[object];
        let (variable, start) =
            (&self.setup.description.variables[object.variable], self.memory.start(object, item));
        // SAFETY: the object is shadowed.
        let (bits, origins) = unsafe { (self.bits(start, object.size), self.origins(start, object.size)) };
        bits.fill(if variable.starts_unset { u8::MAX } else { 0 });
        origins.fill(abi::origin(object.variable));
        for element in bits
            .chunks_exact_mut(variable.period.max(1) as usize)
            .take_while(|_| !variable.padding.is_empty())
        {
            variable.padding.iter().for_each(|gap| element[gap.start as usize..gap.end as usize].fill(0));
        }
    }

    /// Finds what an access touches, or reports why it must not be carried out.
    #[inline]
    fn grant(&mut self, actor: Actor, site: &Site, pointer: u64) -> Option<Granted> {
        let address = pointer & ADDRESS_MASK;
        let index = match self.target(pointer, actor.item) {
            Target::Object(index) => index,
            Target::Foreign => return Some(Granted { object: None, address, is_shadowed: false }),
            Target::Null => return self.refuse(actor, Fault::Null { pointer }),
            Target::Wild => return self.refuse(actor, Fault::Wild),
        };
        let (object, writes) = (&self.memory.objects[index], site.what != What::Read);
        let offset = address.wrapping_sub(self.memory.start(object, actor.item));
        let (at, is_shadowed) = (At { object: index, offset: offset as i64 }, object.is_shadowed());
        if offset >= object.size || u64::from(site.bytes) > object.size - offset {
            return self.refuse(actor, Fault::Outside(at));
        } else if object.is_freed {
            return self.refuse(actor, Fault::Freed(at));
        } else if writes && object.is_read_only && !object.takes_writes {
            return self.refuse(actor, Fault::ReadOnly(at));
        }
        let overlaps =
            |map: &&Map| map.addresses.start < address + u64::from(site.bytes) && address < map.addresses.end;
        if let Some(map) = object.maps.iter().filter(overlaps).find(|map| writes || map.is_for_writing) {
            self.report(actor, Fault::Mapped { at, is_for_writing: map.is_for_writing });
        } else if writes && object.is_read_only {
            self.report(actor, Fault::ReadOnly(at));
        } else if site.what != What::Write && object.is_write_only {
            self.report(actor, Fault::WriteOnly(at));
        }
        let granted = Granted { object: Some(index), address, is_shadowed };
        if let Some(area) = self.memory.objects[index].area
            && self.is_clear_of_copies(actor, at, address)
        {
            let staging = self.memory.header.staging;
            // SAFETY: a cell lies within the access, and a store's value is staged.
            let is_same = |cell: u64, bytes: u32| unsafe {
                from_raw_parts(cell as *const u8, bytes as usize)
                    == from_raw_parts((staging + cell - address) as *const u8, bytes as usize)
            };
            if let Some(race) = self.races.access(area, address, (actor, site), is_same) {
                let at = At { offset: at.offset + (race.address - address) as i64, ..at };
                self.report(actor, Fault::Race { at, other: race.other, order: race.order });
            }
        }
        Some(granted)
    }

    #[cold]
    fn refuse(&mut self, actor: Actor, fault: Fault) -> Option<Granted> {
        self.faults.strays += 1;
        self.report(actor, fault);
        None
    }

    #[inline]
    fn note_synchronisation(&mut self, actor: Actor, site: &Site) {
        if site.sync.is_atomic || site.sync.acquires {
            self.races.synchronise(actor.item, site);
        }
    }

    /// Stages a zero, which stands in for what a stray access would have read.
    fn stage_zero(&self) -> u64 {
        let staging = self.memory.header.staging;
        // SAFETY: the staging memory has this size.
        unsafe {
            (staging as *mut u8).write_bytes(0, WIDEST as usize);
            self.bits(staging, WIDEST.into()).fill(0);
            self.origins(staging, 1).fill(0);
        }
        staging
    }

    /// The origin for the bytes of a global object that have no value, if an access has any.
    #[inline]
    fn missing(&self, Granted { object, address, .. }: Granted, bytes: u32) -> Option<(u32, &Contents)> {
        let object = &self.memory.objects[object?];
        let contents = object
            .contents
            .as_deref()
            .filter(|contents| !contents.covers(address..address + u64::from(bytes)))?;
        Some((abi::origin(object.variable), contents))
    }

    /// Gives shadowed memory that holds the value.
    #[inline]
    pub(super) fn load(&mut self, actor: Actor, pointer: u64) -> u64 {
        let (site, header) = (self.site(actor), self.memory.header);
        let Some(granted) = self.grant(actor, site, pointer) else { return self.stage_zero() };
        self.note_synchronisation(actor, site);
        if granted.is_shadowed {
            return granted.address;
        }
        // SAFETY: see `Granted`.
        unsafe {
            transfer(granted.address, header.staging, site.bytes);
            transfer([0u8; WIDEST as usize].as_ptr() as u64, header.staging + header.distance, site.bytes);
            if let Some((origin, contents)) = self.missing(granted, site.bytes) {
                let bits = self.bits(header.staging, site.bytes.into()).iter_mut().zip(granted.address..);
                bits.filter(|(_, address)| !contents.has(*address)).for_each(|(bits, _)| *bits = u8::MAX);
                self.origins(header.staging, site.bytes.into()).fill(origin | ONLY_MOVED);
            }
        }
        header.staging
    }

    /// Whether a pointer is to private or local memory, which no other launch sees, so that tags can stay there.
    #[inline]
    fn points_to_shadowed(&mut self, pointer: u64, item: u32) -> bool {
        matches!(self.target(pointer, item), Target::Object(index) if self.memory.objects[index].is_shadowed())
    }

    /// Stores the staged value.
    #[inline]
    pub(super) fn store(&mut self, actor: Actor, pointer: u64) {
        let (site, staging) = (self.site(actor), self.memory.header.staging);
        if site.holds_words && !self.points_to_shadowed(pointer, actor.item) {
            // SAFETY: the staging memory is aligned, and has room for any access.
            let words = unsafe { from_raw_parts_mut(staging as *mut u64, site.bytes as usize / 8) };
            words.iter_mut().for_each(|word| *word = self.memory.without_tag(*word, actor.item));
        }
        let Some(granted) = self.grant(actor, site, pointer) else { return };
        self.note_synchronisation(actor, site);
        // SAFETY: see `Granted`.
        unsafe {
            if granted.is_shadowed {
                return self.transfer_shadowed(staging, granted.address, site.bytes);
            }
            transfer(staging, granted.address, site.bytes);
            match self.origin(staging, site.bytes) {
                0 => self.mark(granted, site.bytes),
                origin if origin & ONLY_MOVED == 0 => self.leak(actor, granted, origin),
                _ => {
                    let bits = self.bits(staging, site.bytes.into()).iter().zip(granted.address..);
                    bits.filter(|(bits, _)| **bits != u8::MAX)
                        .for_each(|(_, address)| self.mark(Granted { address, ..granted }, 1));
                }
            }
        }
    }

    /// Reports an uninitialised value that reaches global memory, where it then counts as a value.
    fn leak(&mut self, actor: Actor, granted: Granted, origin: u32) {
        let at = granted.object.map(|object| At {
            object,
            offset: (granted.address - self.memory.objects[object].start) as i64,
        });
        self.report(actor, Fault::Leak { at, origin });
        self.mark(granted, self.site(actor).bytes);
    }

    /// Notes that some bytes of a global object have a value, and so has the padding that follows them.
    #[inline]
    fn mark(&self, Granted { object, address, .. }: Granted, bytes: u32) {
        let Some(object) = object.map(|index| &self.memory.objects[index]) else { return };
        let Some(contents) = &object.contents else { return };
        let (variable, end) =
            (&self.setup.description.variables[object.variable], address + u64::from(bytes));
        let next =
            variable.padding.iter().find(|gap| gap.start == (end - object.start - 1) % variable.period + 1);
        contents.mark(address..end + next.map_or(0, |gap| gap.end - gap.start));
    }

    /// Gives the address for the atomic to act on, and stages the origin of its old value.
    pub(super) fn atomic(&mut self, actor: Actor, pointer: u64, operand: u32) -> u64 {
        let site = self.site(actor);
        let Some(granted) = self.grant(actor, site, pointer) else { return self.stage_zero() };
        self.note_synchronisation(actor, site);
        let (address, bytes) = (granted.address, u64::from(site.bytes));
        // The alignment has been reported, and some processors would fault.
        if !address.is_multiple_of(bytes) {
            return self.stage_zero();
        }
        // SAFETY: see `Granted`.
        unsafe {
            let old = match granted.is_shadowed {
                true => self.origin(address, site.bytes) & !ONLY_MOVED,
                false => self.missing(granted, site.bytes).map_or(0, |(origin, _)| origin),
            };
            let new = if site.what == What::Update { old.max(operand) } else { operand };
            self.origins(self.memory.header.staging, 1)[0] = old;
            match (site.what, new) {
                (What::Read, _) => {}
                _ if granted.is_shadowed => {
                    self.bits(address, bytes).fill(if new == 0 { 0 } else { u8::MAX });
                    self.origins(address, bytes).fill(new);
                }
                (_, 0) => self.mark(granted, site.bytes),
                _ => self.leak(actor, granted, new),
            }
        }
        address
    }

    /// Copies one element for an asynchronous copy, whose writing site follows its reading one. Tells whether
    /// that was allowed.
    pub(super) fn copy_element(&mut self, reader: Actor, target: u64, source: u64) -> bool {
        let (strays, staging) = (self.faults.strays, self.memory.header.staging);
        let value = self.load(reader, source);
        if value != staging {
            // SAFETY: `load` gives shadowed memory that holds the access.
            unsafe { self.transfer_shadowed(value, staging, self.site(reader).bytes) };
        }
        self.store(Actor { site: reader.site + 1, ..reader }, target);
        self.faults.strays == strays
    }

    /// Reports a pointer that is not aligned within its object. How the object itself lies is not the kernel's fault.
    pub(super) fn check_alignment(&mut self, actor: Actor, pointer: u64) {
        let Target::Object(index) = self.target(pointer, actor.item) else { return };
        let object = &self.memory.objects[index];
        let offset = (pointer & ADDRESS_MASK).wrapping_sub(self.memory.start(object, actor.item));
        if !offset.is_multiple_of(self.site(actor).bytes.into()) && offset < object.size {
            self.report(actor, Fault::Misaligned(At { object: index, offset: offset as i64 }));
        }
    }
}
