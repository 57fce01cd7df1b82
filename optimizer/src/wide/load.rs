//! Loads: once for a class, as whole vectors and shuffles, or lane by lane.

use ferrocl_ir::{Access, Builder, EntityRef, Hint, Inst, Isa, Op, Space, Type, Value, Values};

use super::Widen;
use super::values::LaneBits;
use super::windows::{Addresses, combine, packed};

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
        let mask = self.varying(operands.mask).filter(|_| !self.is_all_owned(access, operands));
        for part in 0..form.parts() {
            let values = if form.is_wide {
                let vector = form.distinct[part].into();
                let (addresses, mask) =
                    (self.addresses(operands, vector), mask.map(|mask| self.vector(mask, vector)));
                self.trying_adjacent(&addresses, access.bytes(), &|pass, addresses| {
                    pass.load_vector(access, addresses, mask)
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

    fn load_vector(&mut self, access: Access, addresses: &Addresses, mask: Option<Value>) -> Values {
        let (ty, size) = (access.mem.ty().widen(), access.mem.bytes());
        let mask = mask.filter(|&mask| self.b.known(mask) != Some(1));
        let is_contiguous = addresses.stride() == Some(size.into());
        let has_masked_loads = size >= 4 || self.shared.target.isa == Isa::Avx512;
        if is_contiguous && (mask.is_none() || has_masked_loads) {
            let spot = addresses.spots[0].plus(addresses.lanes[0].1);
            return elements(access, 1)
                .map(|element| spot.transfer(self.b, Op::Load(element), &[], mask, ty)[0])
                .collect();
        }
        if let (Some(lanes_on), true) = (mask, is_contiguous) {
            // Reading the lanes that are off is harmless in a page that one of the others is in.
            let (spot, bytes) = (
                addresses.spots[0].plus(addresses.lanes[0].1),
                self.forms.lanes as u32 * size + access.bytes(),
            );
            let first = spot.plus(access.offset.into()).address(self.b);
            let (place, any) = (self.b.and(first, PAGE - 1), self.b.any(lanes_on));
            let fits = self.b.ule(place, PAGE - bytes);
            let each = |pass: &mut Self, mask| {
                elements(access, 1)
                    .map(|element| spot.transfer(pass.b, Op::Load(element), &[], mask, ty)[0])
                    .collect()
            };
            let load = |pass: &mut Self| {
                pass.branch(fits, Hint::Cold(1), |pass| each(pass, None), |pass| each(pass, mask))
            };
            return self.branch(any, Hint::None, load, |pass| {
                Values::from_elem(pass.b.undef(ty), access.count.into())
            });
        }
        if let Some(mem) = packed(access) {
            let count = (access.bytes() / mem.bytes()) as u8;
            let words = self.load_vector(Access { mem, count, ..access }, addresses, mask);
            let places = words
                .iter()
                .flat_map(|&word| (0..mem.bytes()).step_by(size as usize).map(move |byte| (word, byte)));
            let unpack = |(word, byte): (Value, u32)| {
                let bits = self.b.ushr(word, 8 * byte);
                self.b.wrap(bits, access.mem)
            };
            return places.map(unpack).collect();
        }
        let gather = |pass: &mut Self| -> Values {
            let spot = pass.scattered(addresses);
            elements(access, MOST_GATHERED)
                .flat_map(|chunk| spot.transfer(pass.b, Op::Load(chunk), &[], mask, ty))
                .collect()
        };
        let is_owned = matches!(access.space, Space::Local | Space::Private);
        let windows = addresses.windows(access.mem, access.count.into(), if size < 4 { 3 } else { 2 });
        let Some((windows, sources)) =
            windows.filter(|(all, _)| is_owned || has_masked_loads || all.iter().all(|one| one.is_inside))
        else {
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
        let everyone = mask.map_or(self.b.bool(true), |mask| self.b.all(mask));
        self.branch(everyone, Hint::None, shuffle, gather)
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
