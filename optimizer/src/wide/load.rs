//! Loads: once for a class, as whole vectors and shuffles, or lane by lane.

use ferrocl_ir::{Access, Builder, Emitter, EntityRef, Hint, Inst, Isa, Op, Space, Type, Value, Values};

use super::Widen;
use super::values::LaneBits;
use super::windows::{Addresses, Spot, combine, packed};

/// The most elements that a back end loads or stores at each address.
pub const MOST_GATHERED: usize = 4;

/// No system has smaller pages.
const PAGE: u32 = 4096;

impl Widen<'_, '_> {
    /// Does the loads of adjacent elements.
    pub(super) fn load(&mut self, members: &[Inst], access: Access) {
        let operands = access.operands(self.source.args(members[0]));
        let results: Values = members.iter().map(|&inst| self.source.result(inst)).collect();
        let (form, ty) = (self.form(results[0]), access.mem.ty());
        let mask = self.varying(operands.mask).filter(|_| !self.is_all_readable(access, operands));
        let has_slack = self.has_slack(access, operands);
        for part in 0..form.parts() {
            let values = if form.is_wide {
                let vector = form.distinct[part].into();
                let (addresses, mask) =
                    (self.addresses(operands, vector), mask.map(|mask| self.vector(mask, vector)));
                self.trying_adjacent(&addresses, access.bytes(), &|pass, addresses| {
                    pass.load_vector(access, addresses, mask, has_slack)
                })
            } else {
                let (spot, is_active) =
                    (self.spot(operands, form.leaders[part].into()), self.any_in_class(mask, form, part));
                let load = |b: &mut Builder| -> Values {
                    elements(access, 1)
                        .map(|element| spot.transfer(b, Op::Load(element), &[], None, ty)[0])
                        .collect()
                };
                self.b.if_else(is_active, Hint::None, load, |b| Values::from_elem(b.undef(ty), results.len()))
            };
            for (&result, value) in results.iter().zip(values) {
                self.parts[result.index()].push(self.b.bitcast(value, self.source.ty(result)));
            }
        }
    }

    fn load_vector(
        &mut self,
        access: Access,
        addresses: &Addresses,
        mask: Option<Value>,
        has_slack: bool,
    ) -> Values {
        let (ty, size) = (access.mem.ty().widen(), access.mem.bytes());
        let mask = mask.filter(|&mask| self.b.known(mask) != Some(1));
        if addresses.stride() == Some(size.into()) {
            return self.load_adjacent(
                access,
                addresses.spots[0].plus(addresses.lanes[0].1),
                mask,
                has_slack,
            );
        }
        if let Some(mem) = packed(access) {
            let count = (access.bytes() / mem.bytes()) as u8;
            let words = self.load_vector(Access { mem, count, ..access }, addresses, mask, has_slack);
            let places = words
                .iter()
                .flat_map(|&word| (0..mem.bytes()).step_by(size as usize).map(move |byte| (word, byte)));
            let unpack = |(word, byte): (Value, u32)| {
                let bits = self.b.ushr(word, 8 * byte);
                self.b.wrap(bits, access.mem)
            };
            return places.map(unpack).collect();
        }
        let gather = |pass: &mut Self| pass.gather(access, addresses, mask);
        let is_owned = matches!(access.space, Space::Local | Space::Private);
        let everyone = mask.map_or(self.b.bool(true), |mask| self.b.all(mask));
        let windows = addresses.windows(access.mem, access.count.into(), if size < 4 { 3 } else { 2 });
        let Some((windows, sources)) = windows.filter(|(all, _)| {
            is_owned || self.has_masked_loads(access) || all.iter().all(|one| one.is_inside)
        }) else {
            // Lanes at known offsets need not be taken out of a vector.
            if addresses.spots.len() == 1 && self.shared.specialization.thorough {
                return self.branch(
                    everyone,
                    Hint::None,
                    |pass| pass.gather(access, addresses, None),
                    gather,
                );
            }
            return gather(self);
        };
        let shuffle = |pass: &mut Self| -> Values {
            let load = |window: &super::windows::Window| {
                let named: LaneBits = window.users.iter().map(|user| user.is_some().into()).collect();
                let mask = (!window.is_inside && !is_owned).then(|| pass.b.lanes(Type::BOOL, &named));
                window.spot.transfer(pass.b, Op::Load(Access { count: 1, ..access }), &[], mask, ty)[0]
            };
            let loaded: Values = windows.iter().map(load).collect();
            sources
                .iter()
                .map(|part| combine(pass.b, &loaded, &part.iter().copied().map(Some).collect::<Vec<_>>()))
                .collect()
        };
        self.branch(everyone, Hint::None, shuffle, gather)
    }

    fn has_masked_loads(&self, access: Access) -> bool {
        access.mem.bytes() >= 4 || self.shared.target.isa == Isa::Avx512
    }

    /// Loads lanes that follow each other from `spot`.
    fn load_adjacent(&mut self, access: Access, spot: Spot, mask: Option<Value>, has_slack: bool) -> Values {
        let ty = access.mem.ty().widen();
        let load = |pass: &mut Self, mask| -> Values {
            elements(access, 1)
                .map(|element| spot.transfer(pass.b, Op::Load(element), &[], mask, ty)[0])
                .collect()
        };
        let Some(lanes_on) = mask.filter(|_| !self.has_masked_loads(access)) else { return load(self, mask) };
        // Reading the lanes that are off is harmless in a page that one of the others is in.
        let is_harmless = if has_slack {
            self.b.bool(true)
        } else {
            let first = spot.plus(access.offset.into()).address(self.b);
            let place = self.b.and(first, PAGE - 1);
            self.b.ule(place, PAGE - self.forms.lanes as u32 * access.mem.bytes() - access.bytes())
        };
        let any = self.b.any(lanes_on);
        self.branch(
            any,
            Hint::None,
            |pass| pass.branch(is_harmless, Hint::Cold(1), |pass| load(pass, None), |pass| load(pass, mask)),
            |pass| Values::from_elem(pass.b.undef(ty), access.count.into()),
        )
    }

    fn gather(&mut self, access: Access, addresses: &Addresses, mask: Option<Value>) -> Values {
        let is_native = self.shared.target.fast_gather && access.count == 1 && access.mem.bytes() >= 4;
        let diverted =
            mask.filter(|_| !is_native).and_then(|mask| self.diverted(Op::Load(access), addresses, mask));
        let (spot, mask) = diverted.map_or_else(|| (self.scattered(addresses), mask), |spot| (spot, None));
        elements(access, MOST_GATHERED)
            .flat_map(|chunk| spot.transfer(self.b, Op::Load(chunk), &[], mask, access.mem.ty().widen()))
            .collect()
    }
}

/// An access cut into pieces of at most `most` elements.
pub fn elements(access: Access, most: usize) -> impl Iterator<Item = Access> {
    (0..access.count).step_by(most).map(move |first| Access {
        count: (access.count - first).min(most as u8),
        offset: access.offset + i32::from(first) * access.mem.bytes() as i32,
        ..access
    })
}
