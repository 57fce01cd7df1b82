//! Decides whether two accesses are ordered.
//!
//! Groups run one after another, and time is counted in epochs: one begins with each group and at each barrier.
//! So the epoch of an earlier access tells whether it was another group's, or came before a barrier. Keeping the
//! oldest access that is still unordered is enough to find a race on every cell that has one.
//!
//! Atomics order accesses more coarsely than a vector clock would. An access counts as ordered if its work-item has
//! done any atomic since, and the current one has looked at the result of any. That can miss a race between the two
//! sides of an atomic, but it never blames a lock or a flag.

use ferrocl_builtins::constants::{GLOBAL_MEM_FENCE, LOCAL_MEM_FENCE, MAX_WORK_GROUP_SIZE, SUB_GROUP_SIZE};

use super::cells::{Cell, Cells, Record};
use crate::description::{Description, Site, What};

/// The work-item that a group's asynchronous copies are put down to.
pub const COPIER: u32 = MAX_WORK_GROUP_SIZE;
/// The area of local memory.
pub const LOCAL: usize = 0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Ordered,
    /// A barrier lies between, but its flags leave this memory out.
    Unfenced,
    Concurrent,
}

/// A site, as reached by one work-item along one call chain.
#[derive(Clone, Copy)]
pub struct Actor {
    pub site: u32,
    pub chain: u32,
    pub item: u32,
}

pub struct Race {
    pub other: Record,
    pub order: Order,
    pub address: u64,
}

/// The epochs that began at the last barrier, and at the last with a fence for local and for global memory.
#[derive(Clone, Copy, Default)]
struct Meetings {
    any: u32,
    fenced: [u32; 2],
}

struct Group {
    start: u32,
    /// What the group did before this epoch has been published by an atomic.
    published: u32,
}

pub struct Races<'a> {
    /// Stretches of memory that do not overlap.
    pub areas: Vec<Cells>,
    clock: Clock<'a>,
    /// For each work-item, the accesses of this epoch that it has not published.
    unpublished: Vec<Vec<(u32, u32, u64)>>,
}

struct Clock<'a> {
    description: &'a Description,
    /// What a chain counts for in a record's place: zero if there is no room for chains.
    chain_step: u32,
    now: u32,
    group_start: u32,
    /// For the group, and for sub-groups.
    meetings: [Meetings; 2],
    groups: Vec<Group>,
    /// How many groups came before the first of `groups`.
    forgotten: u64,
    /// Whether each work-item may know what others have published.
    acquired: Vec<bool>,
}

impl<'a> Races<'a> {
    pub fn new(description: &'a Description, items: usize) -> Races<'a> {
        let (sites, items) = (description.sites.len() as u64, if description.acquires { items } else { 0 });
        let has_room = (1..=Record::PLACES).contains(&(sites * u64::from(description.chains)));
        let clock = Clock {
            description,
            chain_step: if has_room { sites as u32 } else { 0 },
            now: 0,
            group_start: 0,
            meetings: Default::default(),
            groups: Vec::new(),
            forgotten: 0,
            acquired: vec![false; items],
        };
        Races { areas: Vec::new(), clock, unpublished: vec![Vec::new(); items] }
    }

    fn next_epoch(&mut self) -> u32 {
        let clock = &mut self.clock;
        if clock.now + 1 == Record::EPOCHS {
            self.areas.iter_mut().for_each(Cells::forget);
            clock.forgotten += clock.groups.len() as u64 - 1;
            (clock.groups, clock.meetings) = (vec![Group { start: 1, published: 0 }], Default::default());
            (clock.now, clock.group_start) = (1, 1);
        }
        self.unpublished.iter_mut().for_each(Vec::clear);
        clock.now += 1;
        clock.now
    }

    pub fn begin_group(&mut self) {
        let start = self.next_epoch();
        self.clock.group_start = start;
        self.clock.groups.push(Group { start, published: 0 });
        self.clock.acquired.fill(false);
    }

    pub fn pass_barrier(&mut self, is_for_sub_groups: bool, flags: u32) {
        let (now, clock) = (self.next_epoch(), &mut self.clock);
        for meetings in &mut clock.meetings[usize::from(is_for_sub_groups)..] {
            meetings.any = now;
            for (fenced, flag) in meetings.fenced.iter_mut().zip([LOCAL_MEM_FENCE, GLOBAL_MEM_FENCE]) {
                *fenced = if flags & flag != 0 { now } else { *fenced };
            }
        }
        if clock.acquired.contains(&true) {
            clock.acquired.fill(true);
        }
    }

    /// Who made a record, the number of its group, and whether the chain is known.
    pub fn author(&self, record: Record) -> (Actor, u64, bool) {
        let (clock, sites) = (&self.clock, self.clock.description.sites.len() as u32);
        let actor =
            Actor { site: record.place() % sites, chain: record.place() / sites, item: record.item() };
        (actor, clock.forgotten + clock.group_of(record) as u64, clock.chain_step != 0)
    }

    /// Records an access, and gives one that it races with. `is_same` tells if a write leaves some bytes as they are.
    #[inline]
    pub fn access(
        &mut self,
        area: usize,
        address: u64,
        (actor, site): (Actor, &Site),
        is_same: impl Fn(u64, u32) -> bool,
    ) -> Option<Race> {
        let (clock, mut race, mut is_kept) = (&self.clock, None, false);
        let place = actor.site + actor.chain * clock.chain_step;
        let new = Record::new(clock.now, actor.item, site.what != What::Read, place);
        self.areas[area].update(address, site.bytes, |cell, address, bytes| {
            let before = *cell;
            if let Some((other, order)) = clock.update(cell, (new, site), area, || is_same(address, bytes)) {
                race.get_or_insert(Race { other, order, address });
            }
            is_kept |= cell.write != before.write || cell.read != before.read;
        });
        if is_kept && let Some(list) = self.unpublished.get_mut(actor.item as usize) {
            list.push((area as u32, site.bytes, address));
        }
        race
    }

    /// Notes what an atomic or volatile access does to the order of others.
    #[inline]
    pub fn synchronise(&mut self, item: u32, site: &Site) {
        let Some(list) = self.unpublished.get_mut(item as usize) else { return };
        let clock = &mut self.clock;
        clock.acquired[item as usize] |= site.sync.acquires;
        if !site.sync.is_atomic || site.what == What::Read {
            return;
        }
        let own = Record::new(clock.now, item, false, 0);
        clock.groups.last_mut().expect("a group is running").published = clock.now;
        for (area, bytes, address) in list.drain(..) {
            self.areas[area as usize].update(address, bytes, |cell, _, _| {
                for record in
                    [&mut cell.write, &mut cell.read].into_iter().filter(|record| record.is_beside(own))
                {
                    *record = record.published();
                }
            });
        }
    }
}

impl Clock<'_> {
    fn group_of(&self, record: Record) -> usize {
        self.groups.partition_point(|group| group.start <= record.epoch()) - 1
    }

    fn site(&self, record: Record) -> &Site {
        let sites = &self.description.sites;
        &sites[record.place() as usize % sites.len()]
    }

    /// How an earlier access stands to one that a work-item makes now.
    #[inline]
    fn order(&self, old: Record, item: u32, area: usize) -> Order {
        let order = if old.epoch() < self.group_start {
            if area == LOCAL || old == Record::NONE { Order::Ordered } else { Order::Concurrent }
        } else if old.item() == item {
            Order::Ordered
        } else {
            let meetings = &self.meetings[usize::from(old.item() / SUB_GROUP_SIZE == item / SUB_GROUP_SIZE)];
            match old.epoch() {
                epoch if epoch >= meetings.any => Order::Concurrent,
                // A value that has been read is safe from what follows a barrier, whatever its flags.
                epoch if old.is_write() && epoch >= meetings.fenced[usize::from(area != LOCAL)] => {
                    Order::Unfenced
                }
                _ => Order::Ordered,
            }
        };
        let is_told = |item: u32| {
            self.acquired.get(item as usize) == Some(&true)
                && (old.is_published() || old.epoch() < self.groups[self.group_of(old)].published)
        };
        if order != Order::Ordered && is_told(item) { Order::Ordered } else { order }
    }

    /// Puts an access into a cell, and gives an earlier one that it races with.
    #[inline]
    fn update(
        &self,
        cell: &mut Cell,
        (new, site): (Record, &Site),
        area: usize,
        is_same: impl FnOnce() -> bool,
    ) -> Option<(Record, Order)> {
        let Cell { write, read } = *cell;
        let (to_write, to_read) = (self.order(write, new.item(), area), self.order(read, new.item(), area));
        let clashes = |old: Record, order: Order| {
            (order != Order::Ordered && !may_meet(self.site(old), site)).then_some((old, order))
        };
        if !new.is_write() {
            // A work-item's own plain write shows every race that its read would.
            let is_covered =
                write.is_beside(new) && !write.is_published() && !self.site(write).sync.is_atomic;
            if to_read == Order::Ordered && !is_covered {
                cell.read = new;
            }
            return clashes(write, to_write);
        }
        if site.sync.is_atomic {
            // A plain write stays until a barrier has made it safe for the others' atomics.
            let stays =
                to_write == Order::Concurrent || (write.is_beside(new) && !self.site(write).sync.is_atomic);
            cell.write = if stays { write } else { new };
            return clashes(write, to_write).or_else(|| clashes(read, to_read));
        }
        let is_repeat = to_write != Order::Ordered && !self.site(write).sync.is_atomic && is_same();
        *cell = Cell {
            write: new,
            read: if is_repeat || to_read == Order::Ordered { Record::NONE } else { read },
        };
        if is_repeat { None } else { clashes(write, to_write).or_else(|| clashes(read, to_read)) }
    }
}

/// Whether two unordered accesses, of which one writes, are harmless.
fn may_meet(a: &Site, b: &Site) -> bool {
    let peeks = |read: &Site, atomic: &Site| {
        let comes_first = read.function != atomic.function || read.loc.line <= atomic.loc.line;
        let is_safe = read.sync.polls || atomic.sync.verifies || (atomic.sync.is_idempotent && comes_first);
        read.what == What::Read && atomic.sync.is_atomic && is_safe
    };
    (a.sync.is_atomic && b.sync.is_atomic) || peeks(a, b) || peeks(b, a)
}
