//! What a group's work-items must do together: barriers and asynchronous copies.

use ferrocl_builtins::constants::SUB_GROUP_SIZE;

use super::Run;
use super::faults::{At, Fault};
use super::races::{Actor, COPIER};
use crate::abi::ADDRESS_MASK;
use crate::description::What;

/// The state of the group that is running.
#[derive(Default)]
pub struct Group {
    /// Its place in the order in which groups run.
    pub number: u64,
    pub items: usize,
    /// Who is at the barrier, and the fence flags that all of them gave.
    arrived: Vec<bool>,
    waiting: Option<(Actor, u32)>,
    /// How many copies each work-item has asked for, and how many have been made.
    asked: Vec<usize>,
    copies: usize,
    /// The copies that no wait has completed.
    in_flight: Vec<Copy>,
}

struct Copy {
    number: usize,
    /// The first to ask for it, and how many have.
    actor: Actor,
    askers: usize,
    /// The target, the source, the count and the two strides.
    operands: [u64; 5],
    event: u64,
    is_awaited: bool,
}

impl Copy {
    /// Whether some bytes are among those of its target (side 0) or its source (side 1).
    fn touches(&self, side: usize, size: u64, address: u64, bytes: u64) -> bool {
        let (start, count, step) = (
            self.operands[side] & ADDRESS_MASK,
            self.operands[2],
            self.operands[3 + side].wrapping_mul(size),
        );
        let Some(last_byte) = (address + bytes - 1).checked_sub(start).filter(|_| count > 0) else {
            return false;
        };
        let nearest = last_byte.checked_div(step).unwrap_or(0).min(count - 1);
        start + nearest * step + size > address
    }
}

impl Run<'_> {
    pub(super) fn begin_group(&mut self, number: u64, items: usize) {
        let group = &mut self.group;
        (group.number, group.items, group.copies) = (number, items, 0);
        group.arrived.resize(items, false);
        group.asked.clear();
        self.races.begin_group(number);
        self.memory.local_objects.iter().for_each(|&object| self.declare(object, 0));
    }

    pub(super) fn end_group(&mut self) {
        for copy in std::mem::take(&mut self.group.in_flight) {
            self.report(copy.actor, Fault::NeverAwaited);
        }
    }

    pub(super) fn arrive(&mut self, actor: Actor, flags: u32) {
        self.group.arrived[actor.item as usize] = true;
        self.group.waiting.get_or_insert((actor, flags)).1 &= flags;
    }

    /// The first work-item to leave a barrier finds everyone who will ever get there. It may be waiting at the
    /// next one by the time that the others leave.
    pub(super) fn depart(&mut self, item: u32) {
        let is_first = self.group.arrived[item as usize];
        let Some((actor, flags)) = self.group.waiting.take_if(|_| is_first) else { return };
        let is_for_sub_groups = self.site(actor).what == What::SubGroupBarrier;
        let size = if is_for_sub_groups { SUB_GROUP_SIZE as usize } else { self.group.items };
        let split = self.group.arrived.chunks(size).enumerate().find_map(|(index, party)| {
            let [absent, present] =
                [false, true].map(|is_there| party.iter().position(|&arrived| arrived == is_there));
            let [absent, present] = [absent?, present?].map(|at| (index * size + at) as u32);
            Some((
                present,
                Fault::Divergence {
                    absent,
                    count: party.iter().filter(|&&arrived| arrived).count(),
                    of: party.len(),
                },
            ))
        });
        if let Some((item, fault)) = split {
            self.report(Actor { item, ..actor }, fault);
        }
        self.group.arrived.fill(false);
        self.races.pass_barrier(is_for_sub_groups, flags);
        let done: Vec<Copy> = self.group.in_flight.extract_if(.., |copy| copy.is_awaited).collect();
        let items = self.group.items;
        for copy in done.iter().filter(|copy| copy.askers < items) {
            self.report(copy.actor, Fault::PartialCopy { count: copy.askers });
        }
    }

    /// The first work-item to ask for a copy makes it. Gives its event.
    pub(super) fn copy(&mut self, actor: Actor, operands: [u64; 5], event: u64) -> u64 {
        let group = &mut self.group;
        group.asked.resize(group.items, 0);
        let number = group.asked[actor.item as usize];
        group.asked[actor.item as usize] += 1;
        let event = if event == 0 { number as u64 + 1 } else { event };
        if number < group.copies {
            if let Some(copy) = group.in_flight.iter_mut().find(|copy| copy.number == number) {
                copy.askers += 1;
                let first = copy.actor;
                if copy.operands != operands {
                    self.report(actor, Fault::UnequalCopy { first });
                }
            }
            return event;
        }
        let ([target, source, count, strides @ ..], size) = (operands, u64::from(self.site(actor).bytes));
        let element = |start: u64, side: usize, index: u64| {
            start.wrapping_add(index.wrapping_mul(strides[side]).wrapping_mul(size))
        };
        let copier = Actor { item: COPIER, ..actor };
        for index in 0..count {
            if !self.copy_element(copier, element(target, 0, index), element(source, 1, index)) {
                break;
            }
        }
        self.group.copies += 1;
        self.group.in_flight.push(Copy { number, actor, askers: 1, operands, event, is_awaited: false });
        event
    }

    pub(super) fn wait(&mut self, event: u64) {
        self.group
            .in_flight
            .iter_mut()
            .filter(|copy| copy.event == event)
            .for_each(|copy| copy.is_awaited = true);
    }

    /// Reports an access that a copy in flight may or may not have reached, and tells whether there is none.
    #[inline]
    pub(super) fn is_clear_of_copies(&mut self, actor: Actor, at: At, address: u64) -> bool {
        if self.group.in_flight.is_empty() {
            return true;
        }
        let (site, asked) =
            (self.site(actor), self.group.asked.get(actor.item as usize).copied().unwrap_or(usize::MAX));
        let sides = if site.what == What::Read { 0..1 } else { 0..2 };
        let is_hit = |copy: &&Copy| {
            let size = self.site(copy.actor).bytes.into();
            copy.number < asked
                && sides.clone().any(|side| copy.touches(side, size, address, site.bytes.into()))
        };
        let hit = self.group.in_flight.iter().find(is_hit).map(|copy| copy.actor);
        hit.inspect(|&copy| self.report(actor, Fault::BeforeWait { at, copy })).is_none()
    }
}
