//! Rewrites variables and accesses.
//!
//! A simple variable stays a variable, beside a second one for its taints. Any other lies in shadowed memory.
//! Private accesses, and reads of what the launch leaves alone, are checked in line; the host does the rest.

use std::mem::offset_of;

use ferrocl_builtins::emit_atomic;
use ferrocl_ir::{
    Access, Atomic, Binary, Emitter, Function, Hint, Inst, Mem, Op, Query, Space, Type, Value, Values,
};
use ferrocl_optimizer::rewrite::Rewrite;

use super::function::Pass;
use super::taint::Taint;
use crate::abi::{self, ADDRESS_MASK, Entry, Header, Service, TAG_SHIFT, WIDEST};
use crate::description::{Home, Sync, Variable, What};

/// Private objects are aligned for any vector, so that a report never depends on where one happens to lie.
const ALIGN: u64 = WIDEST as u64;

/// The most sums between the collectives' memory and an address in it.
const SCRATCH_DEPTH: u32 = 6;

/// How many instructions, from the first, are one access of the source: a vector's components, say.
pub fn run_length(function: &Function, insts: &[Inst]) -> usize {
    let (op, loc) = (function.op(insts[0]), function.insts[insts[0]].loc);
    let (Op::Load(first) | Op::Store(first)) = op else { return 1 };
    let follows = |&(index, &inst): &(usize, &Inst)| {
        let offset = index as u32 * first.bytes();
        offset < WIDEST
            && function.op(inst) == op.with_access(first.at(first.offset.wrapping_add(offset as i32)))
            && (function.args(inst)[0], function.insts[inst].loc) == (function.args(insts[0])[0], loc)
    };
    insts.iter().enumerate().take_while(follows).count()
}

/// An access to memory that the optimiser knows nothing about.
fn raw(mem: Mem, offset: u32) -> Access {
    Access::new(mem, Space::Global).at(offset as i32)
}

/// How the uninitialised bits of a value lie in memory.
fn bits_of(mem: Mem) -> Mem {
    if mem.ty().is_float() { Mem::of(mem.ty().as_int()) } else { mem }
}

/// Whether an address is in the collectives' memory, where the library's accesses carry taints but need no check.
fn is_scratch(function: &Function, address: Value, depth: u32) -> bool {
    match function.def(address) {
        Some((Op::Query(Query::Scratch, _), _)) => true,
        Some((Op::Binary(Binary::Add | Binary::Sub), args)) => {
            depth > 0 && args.iter().any(|&arg| is_scratch(function, arg, depth - 1))
        }
        _ => false,
    }
}

impl Pass<'_, '_> {
    pub fn declare(&mut self, inst: Inst, size: u32, align: u16, variable: Option<ferrocl_ir::Variable>) {
        let (result, description) = (self.map.source.result(inst), &mut self.whole.description);
        let variable = match variable {
            Some(variable) => Variable::new(self.whole.module, variable, false),
            None => Variable::unnamed("a temporary", self.b.loc),
        };
        let Some(simple) = self.facts.simple.get(&result) else {
            let (offset, size) =
                (description.frame_bytes.next_multiple_of(ALIGN.max(align.into())), size.into());
            // The gap keeps a pointer without a tag from straying straight into the next object.
            description.frame_bytes = offset + size + 1;
            description.frame_align = description.frame_align.max(align.into());
            let object = description.add_object(variable, Home::Private { offset, size }, true);
            let (site, number) = (self.site(What::Other, 0, Sync::default()), self.b.i64(object));
            self.serve(Service::Declare, site, &[number]);
            return self.map.define(inst, self.b.add(self.frame, abi::tag(object) + offset));
        };
        let index = description.add_variable(variable);
        let (address, shadow) =
            (self.b.alloca(size, align, None), self.b.alloca(16 * simple.parts.len() as u32, 8, None));
        self.map.define(inst, address);
        self.shadows.insert(result, shadow);
        for (&offset, &mem) in &simple.parts {
            let variable = &self.whole.description.variables[index];
            let is_unset = variable.starts_unset
                && !(offset..offset + mem.bytes()).any(|at| variable.is_padding(at.into()));
            let (origin, zero) =
                (self.b.i32(if is_unset { abi::origin(index) } else { 0 }), self.b.constant(mem.ty(), 0));
            let taint = Taint::whole(&mut self.b, origin, mem.ty());
            self.store_simple(result, Access::new(mem, Space::Private).at(offset as i32), zero, taint);
        }
    }

    /// Where a simple variable's shadow has the origin and the bits of the part that an access names.
    fn slots(&self, variable: Value, access: Access) -> (Value, [Access; 2]) {
        let at = 16 * self.facts.simple[&variable].parts.range(..access.offset as u32).count() as i32;
        (self.shadows[&variable], [Access::new(Mem::I32, Space::Private).at(at), access.at(at + 8)])
    }

    fn store_simple(&mut self, variable: Value, access: Access, value: Value, taint: Taint) {
        let (shadow, slots) = self.slots(variable, access);
        self.b.store(access, self.map.get(variable), value);
        taint.values().zip(slots).for_each(|(value, slot)| self.b.store(slot, shadow, value));
    }

    fn access_simple(&mut self, inst: Inst, access: Access) {
        let (source, access) = (self.map.source, Access { volatile: false, space: Space::Private, ..access });
        let variable = source.args(inst)[0];
        if let Some(&value) = source.args(inst).get(1) {
            let taint = self.taint(value);
            return self.store_simple(variable, access, self.map.get(value), taint);
        }
        let (shadow, [origin, bits]) = self.slots(variable, access);
        self.map.define(inst, self.b.load(access, self.map.get(variable)));
        let taint = Taint::new(
            self.b.load(origin, shadow),
            access.mem.ty().is_int().then(|| self.b.load(bits, shadow)),
        );
        self.set_taint(source.result(inst), taint);
    }

    /// Rewrites the loads or stores of one [`run_length`].
    pub fn access(&mut self, run: &[Inst]) {
        let source = self.map.source;
        let access = |inst: Inst| source.op(inst).access().expect("a run is of accesses");
        let (first, base) = (access(run[0]), source.args(run[0])[0]);
        let stored: Values = run.iter().filter_map(|&inst| source.args(inst).get(1).copied()).collect();
        self.check_numbers(&stored);
        if self.facts.simple.contains_key(&base) {
            return run.iter().for_each(|&inst| self.access_simple(inst, access(inst)));
        } else if first.space == Space::Local && is_scratch(source, base, SCRATCH_DEPTH) {
            let address = self.scratch_address(base, first);
            if !stored.is_empty() {
                return self.store_shadowed(address, first.mem, &stored);
            }
            let loaded = self.load_shadowed(address, first.mem, run.len() as u32);
            return self.define_loads(run, &loaded);
        }
        self.require_initialised(&[base], What::Address);
        let (pointer, bytes) =
            (self.b.add(self.map.get(base), first.offset), first.bytes() * run.len() as u32);
        let sync = self.sync_of_plain(first, &stored);
        let site = self.site(if stored.is_empty() { What::Read } else { What::Write }, bytes, sync);
        if !stored.is_empty() {
            self.whole.description.sites[site].holds_words =
                first.mem == Mem::I64 && matches!(first.space, Space::Global | Space::Generic);
            return self.store(site, pointer, first, &stored);
        }
        let (mem, count) = (first.mem, run.len() as u32);
        let from_host = |pass: &mut Self| pass.serve(Service::Load, site, &[pointer]);
        let loaded = match first.space {
            Space::Private => {
                let address = self.private_address(pointer, bytes, from_host);
                self.load_shadowed(address, mem, count)
            }
            Space::Global | Space::Constant => {
                let is_outside = self.is_outside(pointer, None, offset_of!(Entry, readable), bytes);
                let slow = |pass: &mut Self| {
                    let address = from_host(pass);
                    pass.load_shadowed(address, mem, count)
                };
                self.branch(is_outside, Hint::None, slow, |pass| pass.load_plain(pointer, first, count))
            }
            Space::Local | Space::Generic => {
                let address = from_host(self);
                self.load_shadowed(address, mem, count)
            }
        };
        self.define_loads(run, &loaded);
    }

    /// `loaded` has each value, followed by its taint.
    fn define_loads(&mut self, run: &[Inst], loaded: &[Value]) {
        let source = self.map.source;
        for (&inst, values) in run.iter().zip(loaded.chunks(loaded.len() / run.len())) {
            self.receive(Function::BODY, source.results(inst), values);
        }
    }

    fn scratch_address(&mut self, base: Value, access: Access) -> Value {
        let pointer = self.b.add(self.map.get(base), access.offset);
        self.b.and(pointer, ADDRESS_MASK)
    }

    /// OpenCL 1.x has no atomic load or store, so kernels that pass messages use volatile accesses for them.
    fn sync_of_plain(&self, access: Access, stored: &[Value]) -> Sync {
        let is_global = access.volatile && matches!(access.space, Space::Global | Space::Generic);
        let is_constant = matches!(stored, &[value] if self.map.source.constant(value).is_some());
        let unlocks = access.volatile && is_constant && self.survey.has_exchange;
        let is_atomic = unlocks || (is_global && self.survey.has_fence);
        let polls = is_global && stored.is_empty();
        Sync { is_atomic, polls, acquires: polls, ..Sync::default() }
    }

    fn entry_field(&mut self, object: Value, field: usize) -> Value {
        let (table, offset) =
            (self.header(offset_of!(Header, table)), self.b.mul(object, size_of::<Entry>()));
        let entry = self.b.add(table, offset);
        self.b.load(Access::new(Mem::I64, Space::Constant).at(field as i32), entry)
    }

    /// Whether an access leaves the part of its object that one of the entry's sizes covers. A wild tag gets
    /// the empty first entry.
    fn is_outside(&mut self, pointer: Value, frame: Option<Value>, size_field: usize, bytes: u32) -> Value {
        let (tag, count) = (self.b.ushr(pointer, TAG_SHIFT), self.header(offset_of!(Header, tags)));
        let is_known = self.b.ult(tag, count);
        let object = self.b.select(is_known, tag, 0);
        let (start, size) =
            (self.entry_field(object, offset_of!(Entry, start)), self.entry_field(object, size_field));
        let b = &mut self.b;
        let start = frame.map_or(start, |frame| b.add(start, frame));
        let (before, last) = (b.sub(pointer, start), b.sub(size, bytes));
        let after = b.sub(last, before);
        let either = b.or(before, after);
        b.lt(either, 0)
    }

    /// The shadowed address for a private pointer; for a stray one, whatever `stray` gives.
    fn private_address(
        &mut self,
        pointer: Value,
        bytes: u32,
        stray: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let is_outside = self.is_outside(pointer, Some(self.frame), offset_of!(Entry, private), bytes);
        let plain = |pass: &mut Self| [pass.b.and(pointer, ADDRESS_MASK)][..].into();
        self.branch(is_outside, Hint::Cold(0), |pass| [stray(pass)][..].into(), plain)[0]
    }

    /// Gives each value, followed by its taint.
    fn load_plain(&mut self, pointer: Value, first: Access, count: u32) -> Values {
        let (b, mem) = (&mut self.b, first.mem);
        let address = b.and(pointer, ADDRESS_MASK);
        let load = |index: u32| {
            let value = b.load(Access { volatile: first.volatile, ..raw(mem, index * mem.bytes()) }, address);
            [value].into_iter().chain(Taint::clean(b, mem.ty()).values())
        };
        (0..count).flat_map(load).collect()
    }

    /// The addresses of the uninitialised bits for a shadowed address, and of the origin for the bytes at `offset`.
    fn shadow_of(&mut self, address: Value, offset: u32) -> [Value; 2] {
        let distance = self.header(offset_of!(Header, distance));
        let bits = self.b.add(address, distance);
        let origins = self.b.add(bits, distance);
        let origin = self.b.add(origins, offset);
        [bits, self.b.and(origin, !3)]
    }

    fn load_shadowed(&mut self, address: Value, mem: Mem, count: u32) -> Values {
        let load = |offset: u32| {
            let ([bits, origin], b) = (self.shadow_of(address, offset), &mut self.b);
            let (bits, origin) = (b.load(raw(bits_of(mem), offset), bits), b.load(raw(Mem::I32, 0), origin));
            [b.load(raw(mem, offset), address)]
                .into_iter()
                .chain(Taint::of_bits(b, origin, bits, mem.ty()).values())
        };
        (0..count).map(|index| index * mem.bytes()).flat_map(load).collect()
    }

    fn store(&mut self, site: usize, pointer: Value, first: Access, values: &[Value]) {
        let staging = self.header(offset_of!(Header, staging));
        let to_host = |pass: &mut Self| {
            pass.store_shadowed(staging, first.mem, values);
            pass.serve(Service::Store, site, &[pointer]);
            staging
        };
        if first.space == Space::Private {
            let address = self.private_address(pointer, first.bytes() * values.len() as u32, to_host);
            self.store_shadowed(address, first.mem, values);
        } else {
            to_host(self);
        }
    }

    fn store_shadowed(&mut self, address: Value, mem: Mem, values: &[Value]) {
        for (&value, offset) in values.iter().zip((0..).step_by(mem.bytes() as usize)) {
            let (taint, [bits, place]) = (self.taint(value), self.shadow_of(address, offset));
            let b = &mut self.b;
            let mask = taint.mask(b, mem.ty().as_int());
            b.store(raw(mem, offset), address, self.map.get(value));
            b.store(raw(bits_of(mem), offset), bits, mask);
            self.store_origin(place, mem, taint.origin);
        }
    }

    /// An origin counts only where a bit is uninitialised, and a word's other bytes may need the old one.
    fn store_origin(&mut self, place: Value, mem: Mem, origin: Value) {
        let is_set = self.b.ne(origin, 0);
        self.b.when(is_set, Hint::Cold(0), |b| {
            (0..mem.bytes()).step_by(4).for_each(|word| b.store(raw(Mem::I32, word), place, origin));
        });
    }

    /// A ballot clears a word and then ors a bit into it for each work-item, and ignores the old values. The same
    /// steps are right for the word's uninitialised bits.
    fn vote(&mut self, atomic: Atomic, access: Access, base: Value, operand: Value) {
        let address = self.scratch_address(base, access);
        let (taint, [bits, place]) = (self.taint(operand), self.shadow_of(address, 0));
        let mask = taint.mask(&mut self.b, access.mem.ty());
        for (target, value) in [(address, self.map.get(operand)), (bits, mask)] {
            self.b.atomic(atomic, raw(access.mem, 0), target, &[value]);
        }
        self.store_origin(place, access.mem, taint.origin);
    }

    pub fn atomic(&mut self, inst: Inst, atomic: Atomic, access: Access) {
        let (source, args) = (self.map.source, self.map.source.args(inst));
        if access.space == Space::Local && is_scratch(source, args[0], SCRATCH_DEPTH) {
            return self.vote(atomic, access, args[0], args[1]);
        }
        let result = source.results(inst).iter().next();
        let sync = Sync {
            is_atomic: true,
            acquires: result.is_some_and(|result| self.facts.used.contains(&result)),
            verifies: atomic == Atomic::CompareExchange,
            is_idempotent: !matches!(atomic, Atomic::Update(Binary::Add | Binary::Sub | Binary::Xor)),
            ..Sync::default()
        };
        let what = match atomic {
            Atomic::Load => What::Read,
            Atomic::Store | Atomic::Exchange => What::Write,
            _ => What::Update,
        };
        self.require_initialised(&args[..1], What::Address);
        let (site, taints) = (self.site(what, access.bytes(), sync), self.taints(&args[1..]));
        let operands = [
            self.b.add(self.map.get(args[0]), access.offset),
            Taint::mix(&mut self.b, &taints, Type::BOOL).origin,
        ];
        let address = self.serve(Service::Atomic, site, &operands);
        let old = emit_atomic(&mut self.b, atomic, raw(access.mem, 0), address, &self.map.all(&args[1..]));
        if let Some((result, old)) = result.zip(old) {
            let staging = self.header(offset_of!(Header, staging));
            let [_, origin] = self.shadow_of(staging, 0);
            let origin = self.b.load(Access { volatile: true, ..raw(Mem::I32, 0) }, origin);
            let taint = Taint::whole(&mut self.b, origin, access.mem.ty());
            self.map.set(result, old);
            self.set_taint(result, taint);
        }
    }

    /// Gives a variable that is not private, the collectives' memory or the argument block its tagged address.
    pub fn address_of(&mut self, inst: Inst, op: Op) {
        let object = match op {
            Op::Global(global) => self.whole.global(global),
            Op::LocalArg { offset } => {
                return self.map.define(inst, self.b.pure(Op::Arg { offset, mem: Mem::I64 }, &[], Type::I64));
            }
            Op::Query(Query::Scratch, _) => self.whole.scratch(),
            _ => self.whole.argument_block,
        };
        let object = self.b.i64(object);
        let address = self.entry_field(object, offset_of!(Entry, start));
        self.map.define(inst, address);
    }

    /// Local objects lie between the staging memory and the frames.
    pub fn in_space(&mut self, inst: Inst, space: Space) {
        let [staging, frames, distance] =
            [offset_of!(Header, staging), offset_of!(Header, frames), offset_of!(Header, distance)]
                .map(|at| self.header(at));
        let b = &mut self.b;
        let (start, end) =
            if space == Space::Local { (staging, frames) } else { (frames, b.add(staging, distance)) };
        let address = b.and(self.map.args(inst)[0], ADDRESS_MASK);
        let (offset, size) = (b.sub(address, start), b.sub(end, start));
        self.map.define(inst, b.ult(offset, size));
    }
}
