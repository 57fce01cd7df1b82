//! Decides whether two accesses are ordered.
//!
//! Groups run one after another, and time is counted in epochs: one begins with each group and at each barrier.
//! So the epoch of an earlier access tells whether it was another group's, or came before a barrier.
//!
//! A cell keeps the oldest read or atomic that is still unordered, as any other work-item's write races with that.
//! But at the edge of a loop or branch that holds a barrier, work-items take turns without meeting, so the oldest
//! one's author may itself come back to write. For that case the cell also keeps a second work-item's, as a witness.
//!
//! Atomics order accesses more coarsely than a vector clock would. An access counts as ordered if its work-item has
//! done any atomic since, and the current one has looked at the result of any. That can miss a race between the two
//! sides of an atomic, but it never blames a lock or a flag.
//!
//! Beside the cells, all that is kept has a limit in proportion to them. Past it a race can be missed, but none is
//! made up.

use ferrocl_builtins::constants::{GLOBAL_MEM_FENCE, LOCAL_MEM_FENCE, MAX_WORK_GROUP_SIZE, SUB_GROUP_SIZE};

use super::cells::{Cell, Cells, LOCAL};
use super::history::History;
use super::record::Record;
use crate::abi::WIDEST;
use crate::description::{Description, Site, What};

/// The work-item that a group's asynchronous copies are put down to.
pub const COPIER: u32 = MAX_WORK_GROUP_SIZE;

/// The history may have this many entries, and so may the lists of unpublished accesses together; or, if that is
/// more, one for every so many bytes that have cells.
const LEAST_ENTRIES: usize = 1 << 15;
const BYTES_PER_ENTRY: u64 = 256;
/// An empty list keeps room for this many.
const SPARE_ENTRIES: usize = 16;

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

/// Some bytes of an area.
#[derive(Clone)]
struct Span {
    area: u32,
    bytes: u32,
    address: u64,
}

/// For each work-item, the cells in which it has a record of this epoch that it has not published. There are no
/// lists if nothing acquires.
struct Unpublished {
    lists: Vec<Vec<Span>>,
    entries: usize,
}

impl Unpublished {
    #[inline]
    fn add(&mut self, item: u32, span: Span) {
        let Some(list) = self.lists.get_mut(item as usize) else { return };
        let is_extended = |last: &&mut Span| {
            (last.area, last.address + u64::from(last.bytes)) == (span.area, span.address)
                && last.bytes + span.bytes <= WIDEST
        };
        match list.last_mut().filter(is_extended) {
            Some(last) => last.bytes += span.bytes,
            None => {
                list.push(span);
                self.entries += 1;
            }
        }
    }

    fn clear(&mut self, item: usize) {
        let list = &mut self.lists[item];
        self.entries -= list.len();
        list.clear();
        list.shrink_to(SPARE_ENTRIES);
    }
}

pub struct Races<'a> {
    pub cells: Cells,
    clock: Clock<'a>,
    unpublished: Unpublished,
}

struct Clock<'a> {
    description: &'a Description,
    /// What a chain counts for in a record's place: zero if there is no room for chains.
    chain_step: u32,
    now: u32,
    history: History,
    /// For the group, and for sub-groups.
    meetings: [Meetings; 2],
    /// Whether each work-item may know what others have published.
    acquired: Vec<bool>,
}

impl<'a> Races<'a> {
    pub fn new(description: &'a Description, items: usize) -> Races<'a> {
        let (sites, listeners) =
            (description.sites.len() as u64, if description.acquires { items } else { 0 });
        let has_room = (1..=Record::PLACES).contains(&(sites * u64::from(description.chains)));
        let clock = Clock {
            description,
            chain_step: if has_room { sites as u32 } else { 0 },
            now: 0,
            history: History::new(),
            meetings: Default::default(),
            acquired: vec![false; listeners],
        };
        let unpublished = Unpublished { lists: vec![Vec::new(); listeners], entries: 0 };
        Races { cells: Cells::new(items), clock, unpublished }
    }

    #[inline]
    fn most_entries(&self) -> usize {
        LEAST_ENTRIES.max((self.cells.bytes / BYTES_PER_ENTRY) as usize)
    }

    fn next_epoch(&mut self) -> u32 {
        let clock = &mut self.clock;
        if clock.now + 1 == Record::EPOCHS {
            self.cells.forget();
            (clock.now, clock.meetings) = (1, Default::default());
            clock.history.restart(clock.now);
        }
        if self.unpublished.entries > 0 {
            (0..self.unpublished.lists.len()).for_each(|item| self.unpublished.clear(item));
        }
        clock.now += 1;
        clock.now
    }

    pub fn begin_group(&mut self, number: u64) {
        let (start, most) = (self.next_epoch(), self.most_entries());
        self.clock.history.begin_group(number, start, most);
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
        (actor, clock.history.group_of(record.epoch()), clock.chain_step != 0)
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
        let (clock, mut race, mut is_unlisted) = (&self.clock, None, false);
        let place = actor.site + actor.chain * clock.chain_step;
        let mut new = Record::new(clock.now, actor.item, site.what != What::Read, place);
        // An access that cannot be listed could not be published later.
        if self.unpublished.entries >= self.most_entries() {
            new = new.published();
        }
        let awaits_atomic = |cell: &Cell| {
            let is_own = |record: Record| record.is_beside(new) && !record.is_published();
            clock.description.acquires && [cell.write, cell.read, cell.witness].into_iter().any(is_own)
        };
        self.cells.update(area, address, site.bytes, |cell, address, bytes| {
            let is_listed = awaits_atomic(cell);
            if let Some((other, order)) = clock.update(cell, (new, site), area, || is_same(address, bytes)) {
                race.get_or_insert(Race { other, order, address });
            }
            is_unlisted |= !is_listed && awaits_atomic(cell);
        });
        if is_unlisted {
            self.unpublished.add(actor.item, Span { area: area as u32, bytes: site.bytes, address });
        }
        race
    }

    /// Notes what an atomic or volatile access does to the order of others.
    #[inline]
    pub fn synchronise(&mut self, item: u32, site: &Site) {
        let Some(list) = self.unpublished.lists.get(item as usize) else { return };
        let clock = &mut self.clock;
        clock.acquired[item as usize] |= site.sync.acquires;
        if !site.sync.is_atomic || site.what == What::Read {
            return;
        }
        let own = Record::new(clock.now, item, false, 0);
        clock.history.publish(clock.now);
        for span in list {
            self.cells.update(span.area as usize, span.address, span.bytes, |cell, _, _| {
                let records = [&mut cell.write, &mut cell.read, &mut cell.witness];
                for record in records.into_iter().filter(|record| record.is_beside(own)) {
                    *record = record.published();
                }
            });
        }
        self.unpublished.clear(item as usize);
    }
}

impl Clock<'_> {
    fn site(&self, record: Record) -> &Site {
        let sites = &self.description.sites;
        &sites[record.place() as usize % sites.len()]
    }

    /// How an earlier access stands to one that a work-item makes now.
    #[inline]
    fn order(&self, old: Record, item: u32, area: usize) -> Order {
        let order = if old.epoch() < self.history.group_start() {
            let is_gone = old == Record::NONE || area == LOCAL || !self.history.remembers(old.epoch());
            if is_gone { Order::Ordered } else { Order::Concurrent }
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
                && (old.is_published() || self.history.is_published(old.epoch()))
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
        let (Cell { write, read, witness }, item) = (*cell, new.item());
        let (to_write, to_read) = (self.order(write, item, area), self.order(read, item, area));
        let to_witness =
            if witness == Record::NONE { Order::Ordered } else { self.order(witness, item, area) };
        let clashes = |old: Record, order: Order| {
            (order != Order::Ordered && !may_meet(self.site(old), site)).then_some((old, order))
        };
        let clashes_with_any = || {
            clashes(write, to_write)
                .or_else(|| clashes(read, to_read))
                .or_else(|| clashes(witness, to_witness))
        };
        let needs_witness = |kept: Record| {
            to_witness == Order::Ordered
                && self.description.has_barrier
                && kept.epoch() >= self.history.group_start()
        };
        if !new.is_write() {
            // A work-item's own plain write shows every race that its read would.
            let is_covered =
                write.is_beside(new) && !write.is_published() && !self.site(write).sync.is_atomic;
            if to_read == Order::Ordered && !is_covered {
                cell.read = new;
            } else if !is_covered && needs_witness(read) {
                cell.witness = new;
            }
            return clashes(write, to_write)
                .or_else(|| witness.is_write().then(|| clashes(witness, to_witness))?);
        }
        if site.sync.is_atomic {
            // A plain write stays until a barrier has made it safe for the others' atomics.
            let follows_own_write = write.is_beside(new) && !self.site(write).sync.is_atomic;
            if to_write != Order::Concurrent && !follows_own_write {
                cell.write = new;
            } else if to_write == Order::Concurrent && needs_witness(write) {
                cell.witness = new;
            }
            return clashes_with_any();
        }
        let is_repeat = to_write != Order::Ordered && !self.site(write).sync.is_atomic && is_same();
        let unless_past = |old, order| if is_repeat || order == Order::Ordered { Record::NONE } else { old };
        *cell =
            Cell { write: new, read: unless_past(read, to_read), witness: unless_past(witness, to_witness) };
        if is_repeat { None } else { clashes_with_any() }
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
