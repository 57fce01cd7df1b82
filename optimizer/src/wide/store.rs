//! Stores: once for a class, as whole vectors after shuffles, or lane by lane.

use ferrocl_ir::{Access, Builder, Emitter, Hint, Inst, Isa, MemoryOperands, Op, Type, Value, Values};

use super::Widen;
use super::load::{MOST_GATHERED, elements};
use super::values::LaneBits;
use super::windows::{Addresses, Spot, combine, distinct, is_owned, packed, varying_operand};

/// Streaming stores pay only where they fill whole cache lines.
const LINE: i64 = 64;

impl Widen<'_, '_> {
    /// Does the stores of adjacent elements.
    pub(super) fn store(&mut self, members: &[Inst], access: Access) {
        let operands = access.operands(self.source.args(members[0]));
        let values: Values =
            members.iter().map(|&inst| access.operands(self.source.args(inst)).values[0]).collect();
        let operands = MemoryOperands { values: &values, mask: self.varying(operands.mask), ..operands };
        let form = self.form(varying_operand(operands));
        let is_shared = |value: Value| {
            let own = self.form(value);
            let key = |item: usize| (own.class[item], own.offsets[item]);
            (0..self.forms.items)
                .all(|item| key(item) == key(form.leaders[usize::from(form.class[item])].into()))
        };
        if !form.is_wide && !form.has_offsets && (operands.mask.is_none() || is_shared(values[0])) {
            return self.store_by_class(access, operands);
        }
        let store = |pass: &mut Self, streaming: bool| {
            (0..pass.tile.vectors())
                .for_each(|vector| pass.store_vector(Access { streaming, ..access }, operands, vector));
            Values::new()
        };
        let streams = self.fills_lines(access, operands).unwrap_or_else(|| self.b.bool(false));
        self.branch(streams, Hint::None, |pass| store(pass, true), |pass| store(pass, false));
    }

    fn store_by_class(&mut self, access: Access, operands: MemoryOperands<Value>) {
        let form = self.form(varying_operand(operands));
        for class in 0..form.leaders.len() {
            let last = form
                .class
                .iter()
                .rposition(|&other| usize::from(other) == class)
                .expect("a class has a member");
            let (spot, is_active) =
                (self.spot(operands, last), self.any_in_class(operands.mask, form, class));
            let value = self.at(operands.values[0], last);
            self.b.when(is_active, Hint::None, |b| {
                _ = spot.transfer(b, Op::Store(access), &[value], None, access.mem.ty())
            });
        }
    }

    /// If a store may bypass the caches, the test that the tile writes whole lines.
    fn fills_lines(&mut self, access: Access, operands: MemoryOperands<Value>) -> Option<Value> {
        let (form, bytes) = (self.form(operands.index?), i64::from(access.bytes()));
        let object = self.source.def(operands.base)?.0;
        let has_words = access.mem.bytes() >= 4 || packed(access).is_some_and(|mem| mem.bytes() == 4);
        let is_plain =
            operands.mask.is_none() && !access.volatile && has_words && access.count.is_power_of_two();
        if !is_plain || form.is_wide || !self.shared.streamed.contains(&object) {
            return None;
        }
        let run = (1..=self.forms.items)
            .take_while(|&end| (form.class[end - 1], form.offsets[end - 1]) == (0, (end - 1) as i64 * bytes))
            .last()
            .filter(|&run| {
                run % self.forms.lanes == 0
                    && (run as i64 * bytes) % LINE == 0
                    && self.forms.items.is_multiple_of(run)
            })?;
        let mut bits = self.b.i64(0);
        for start in (0..self.forms.items).step_by(run) {
            let follows = |item: usize| {
                (form.class[item], form.offsets[item] - form.offsets[start])
                    == (form.class[start], (item - start) as i64 * bytes)
            };
            if !(start..start + run).all(follows) {
                return None;
            }
            let address = self.spot(operands, start).plus(access.offset.into()).address(self.b);
            // A line that a loop writes again and again belongs in the cache.
            if self.b.loop_depth(address) != self.b.open_loops() {
                return None;
            }
            bits = self.b.or(bits, address);
        }
        let misaligned = self.b.and(bits, LINE - 1);
        self.shared.has_streamed = true;
        Some(self.b.eq(misaligned, 0))
    }

    fn store_vector(&mut self, access: Access, operands: MemoryOperands<Value>, vector: usize) {
        let mask =
            operands.mask.map(|mask| self.vector(mask, vector)).filter(|&mask| self.b.known(mask) != Some(1));
        let mut values: Values = operands.values.iter().map(|&value| self.vector(value, vector)).collect();
        values.iter_mut().for_each(|value| *value = self.b.bitcast(*value, access.mem.ty()));
        let (addresses, is_safe) = (self.addresses(operands, vector), self.is_all_owned(access, operands));
        self.trying_adjacent(&addresses, access.bytes(), &|pass, addresses| {
            pass.store_lanes(access, addresses, &values, mask, is_safe);
            Values::new()
        });
    }

    /// `is_safe` tells that the worker owns the memory at every address, whether or not any lane is on.
    fn store_lanes(
        &mut self,
        access: Access,
        addresses: &Addresses,
        values: &[Value],
        mask: Option<Value>,
        is_safe: bool,
    ) {
        let (ty, size) = (access.mem.ty().widen(), access.mem.bytes());
        if let Some(mem) = packed(access) {
            let words = values.chunks((mem.bytes() / size) as usize).map(|chunk| pack(self.b, chunk, size));
            let words: Values = words.collect();
            return self.store_lanes(
                Access { mem, count: words.len() as u8, ..access },
                addresses,
                &words,
                mask,
                is_safe,
            );
        }
        let (lanes, has_masks) = (self.forms.lanes, self.shared.target.isa == Isa::Avx512);
        let scatter = |pass: &mut Self, mask: Option<Value>| {
            let diverted = mask
                .filter(|_| !has_masks)
                .and_then(|mask| pass.diverted(Op::Store(access), addresses, mask));
            let (spot, mask) =
                diverted.map_or_else(|| (pass.scattered(addresses), mask), |spot| (spot, None));
            for (chunk, values) in elements(access, MOST_GATHERED).zip(values.chunks(MOST_GATHERED)) {
                spot.transfer(pass.b, Op::Store(Access { streaming: false, ..chunk }), values, mask, ty);
            }
            Values::new()
        };
        let most = if access.streaming {
            usize::MAX
        } else if size < 4 {
            3
        } else {
            2
        };
        let Some((windows, _)) = addresses.windows(access.mem, values.len(), most) else {
            return drop(scatter(self, mask));
        };
        let named = windows.iter().flat_map(|window| window.users.iter().flatten()).count();
        let blends = addresses.spots.len() == 1
            && is_owned(access, &addresses.lanes.iter().map(|&(_, distance)| distance).collect::<Vec<_>>());
        let is_full = named == windows.len() * lanes;
        let is_mixed = windows
            .iter()
            .any(|window| distinct(window.users.iter().flatten().map(|&(part, _)| part)).len() > most);
        if named < values.len() * lanes || is_mixed || !(is_full || blends || has_masks) {
            return drop(scatter(self, mask));
        }
        let by_windows = |pass: &mut Self, mask: Option<Value>| {
            let element = Access { count: 1, ..access };
            for window in &windows {
                let (value, mask) =
                    (combine(pass.b, values, &window.users), arrange(pass.b, mask, &window.users));
                match pass.b.known(mask) {
                    None if blends && !has_masks => blend(pass.b, element, window.spot, value, mask),
                    _ => _ = window.spot.transfer(pass.b, Op::Store(element), &[value], Some(mask), ty),
                }
            }
            Values::new()
        };
        let Some(lanes_on) = mask.filter(|_| !(has_masks || blends && is_safe)) else {
            return drop(by_windows(self, mask));
        };
        // Masked stores are slow without AVX-512, even with no lane on.
        let partly = |pass: &mut Self| {
            let any = pass.b.any(lanes_on);
            let is_direct = blends || (windows.len() == 1 && size >= 4);
            let store =
                |pass: &mut Self| if is_direct { by_windows(pass, mask) } else { scatter(pass, mask) };
            pass.branch(any, Hint::None, store, |_| Values::new())
        };
        let everyone = if blends { self.b.bool(false) } else { self.b.all(lanes_on) };
        self.branch(everyone, Hint::None, |pass| by_windows(pass, None), partly);
    }
}

/// Narrow values of `size` bytes each, side by side.
fn pack(b: &mut Builder, values: &[Value], size: u32) -> Value {
    values.iter().zip(0..).fold(b.constant(Type::I32.widen(), 0), |word, (&value, at): (_, u32)| {
        let bits = if (at + 1) * size == 4 { value } else { b.and(value, (1u32 << (8 * size)) - 1) };
        let bits = b.shl(bits, 8 * size * at);
        b.or(word, bits)
    })
}

/// The mask for a window whose elements are written by these parts and lanes.
fn arrange(b: &mut Builder, mask: Option<Value>, users: &[Option<(usize, usize)>]) -> Value {
    let named: LaneBits = users.iter().map(|user| user.is_some().into()).collect();
    let named = b.lanes(Type::BOOL, &named);
    let Some(mask) = mask else { return named };
    let known = users.iter().map(|user| user.map_or(Some(0), |(_, lane)| b.known_lane(mask, lane)));
    if let Some(bits) = known.collect::<Option<LaneBits>>() {
        return b.lanes(Type::BOOL, &bits);
    }
    let (bits, picks) = (b.sext(mask, Type::I32), users.iter().map(|user| user.map(|(_, lane)| (0, lane))));
    let moved = combine(b, &[bits], &picks.collect::<Vec<_>>());
    let moved = b.lt(moved, 0);
    b.and(moved, named)
}

/// A masked store to memory that no other thread uses.
fn blend(b: &mut Builder, access: Access, spot: Spot, value: Value, mask: Value) {
    let old = spot.transfer(b, Op::Load(access), &[], None, b.ty(value))[0];
    let new = b.select(mask, value, old);
    spot.transfer(b, Op::Store(access), &[new], None, b.ty(value));
}
