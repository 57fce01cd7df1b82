//! Finds few and cheap instructions for a constant shuffle, seen as one of 32-bit lanes.
//!
//! A vector is made of groups of four lanes. Moves within groups, and of whole groups, are cheap. The rest take
//! several cycles.

use ferrocl_ir::{ANY_LANE, Value};
use iced_x86::Mnemonic::{self, *};
use smallvec::{SmallVec, smallvec};

use super::{Parts, Selector};
use crate::x86::machine::Arg::{self, Imm, Rm, Use};
use crate::x86::machine::Class::Vector;
use crate::x86::machine::Reg;

/// For each lane of the result, a lane of the sources laid end to end, unless any will do.
type Pattern = SmallVec<[Option<usize>; 16]>;

/// One instruction that shuffles.
struct Form {
    mnemonic: Mnemonic,
    /// How many different vectors it reads.
    sources: usize,
    /// Whether it does the same to the four groups of an AVX-512 vector.
    any_size: bool,
    /// If lane `to` can come from lane `from` of a source: the lowest bit of the field of the immediate that
    /// says so, and the field's value.
    rule: fn(to: usize, source: usize, from: usize) -> Option<(usize, usize)>,
}

const fn form(
    mnemonic: Mnemonic,
    sources: usize,
    any_size: bool,
    rule: fn(usize, usize, usize) -> Option<(usize, usize)>,
) -> Form {
    Form { mnemonic, sources, any_size, rule }
}

/// The cheapest come first.
#[rustfmt::skip]
const FORMS: [Form; 14] = [
    form(Vblendps, 2, false, |to, source, from| (from == to).then_some((to, source))),
    form(Vpermilps, 1, true, |to, _, from| (from / 4 == to / 4).then_some((to % 4 * 2, from % 4))),
    form(Vshufps, 2, true, |to, source, from| {
        (from / 4 == to / 4 && source == to % 4 / 2).then_some((to % 4 * 2, from % 4))
    }),
    form(Vunpcklps, 2, true, |to, source, from| (from == to / 4 * 4 + to % 4 / 2 && source == to % 2).then_some((0, 0))),
    form(Vunpckhps, 2, true, |to, source, from| {
        (from == to / 4 * 4 + to % 4 / 2 + 2 && source == to % 2).then_some((0, 0))
    }),
    form(Vshufpd, 2, true, |to, source, from| {
        (from / 4 == to / 4 && from % 2 == to % 2 && source == to % 4 / 2).then_some((to / 2, from % 4 / 2))
    }),
    form(Vpalignr, 2, true, |to, source, from| {
        (from / 4 == to / 4 && source == usize::from(from >= to)).then_some((0, (from + 16 - to) % 4 * 4))
    }),
    form(Vinsertf128, 2, false, |to, source, from| (from == to % 4 && source == to / 4).then_some((0, 1))),
    form(Vinsertf128, 1, false, |to, _, from| (from == to % 4).then_some((0, 1))),
    form(Vbroadcastss, 1, true, |_, _, from| (from == 0).then_some((0, 0))),
    form(Vbroadcastsd, 1, true, |to, _, from| (from == to % 2).then_some((0, 0))),
    form(Vperm2f128, 2, false, |to, source, from| (from % 4 == to % 4).then_some((to / 4 * 4, 2 * source + from / 4))),
    form(Vperm2f128, 1, false, |to, _, from| (from % 4 == to % 4).then_some((to / 4 * 4, from / 4))),
    form(Vpermpd, 1, false, |to, _, from| (from % 2 == to % 2).then_some((to / 2 * 2, from / 2))),
];

/// A form, its immediate, and whether the sources change places.
type Step = (&'static Form, i64, bool);

fn one_step(pattern: &[Option<usize>], sources: usize) -> Option<Step> {
    let lanes = pattern.len();
    let immediate = |form: &Form, swapped: bool| {
        let mut fields = [None; 8];
        for (to, from) in known(pattern) {
            let (field, value) = (form.rule)(to, (from / lanes) ^ usize::from(swapped), from % lanes)?;
            (*fields[field].get_or_insert(value) == value).then_some(())?;
        }
        Some((0..8).map(|field| fields[field].unwrap_or(0) << field).sum::<usize>() as i64)
    };
    let mut forms = FORMS.iter().filter(|form| form.sources == sources && (form.any_size || lanes == 8));
    forms.find_map(|form| {
        [false, true][..sources].iter().find_map(|&swapped| Some((form, immediate(form, swapped)?, swapped)))
    })
}

fn known(pattern: &[Option<usize>]) -> impl Iterator<Item = (usize, usize)> {
    pattern.iter().enumerate().filter_map(|(to, &from)| Some((to, from?)))
}

/// Changes each lane that matters; `None` makes it not matter.
fn map(pattern: &[Option<usize>], change: impl Fn(usize, usize) -> Option<usize>) -> Pattern {
    pattern.iter().enumerate().map(|(to, &from)| change(to, from?)).collect()
}

impl Selector<'_> {
    pub(super) fn shuffle_values(&mut self, values: &[Value], lanes: &[u64]) -> Parts {
        let sources: SmallVec<[Reg; 4]> = values.iter().flat_map(|&value| self.parts(value)).collect();
        let words = sources.len() / values.len();
        let split = |&lane: &u64| {
            (0..words).map(move |word| (lane != ANY_LANE).then(|| lane as usize * words + word))
        };
        let part = |lanes: &[u64]| self.shuffle(&sources, &lanes.iter().flat_map(split).collect::<Pattern>());
        lanes.chunks(lanes.len() / words).map(part).collect()
    }

    pub(super) fn shuffle(&mut self, sources: &[Reg], pattern: &[Option<usize>]) -> Reg {
        let lanes = pattern.len();
        let is_read = |reg: Reg| known(pattern).any(|(_, from)| sources[from / lanes] == reg);
        let mut used: SmallVec<[Reg; 4]> = SmallVec::new();
        for &reg in sources.iter().filter(|&&reg| is_read(reg)) {
            if !used.contains(&reg) {
                used.push(reg);
            }
        }
        let pattern = map(pattern, |_, from| {
            Some(used.iter().position(|&reg| reg == sources[from / lanes])? * lanes + from % lanes)
        });
        match used[..] {
            [] => sources[0],
            [only] if known(&pattern).all(|(to, from)| to == from) => only,
            _ if let Some(step) = one_step(&pattern, used.len()) => self.step(step, &used),
            [only] => self.permute(only, &pattern),
            [x, y] if self.vectors.has_masks => {
                let order = self.lane_numbers(&pattern);
                self.update(Vpermt2ps, x, &[Use(order), Rm(y)])
            }
            [x, y] if let Some(result) = self.two_steps([x, y], &pattern) => result,
            [_, _, _]
                if let Some(collected) =
                    collect_by_blend(&pattern).filter(|collected| *collected != pattern) =>
            {
                self.through(&used, &collected, &pattern)
            }
            _ => {
                // Each half of the sources goes to its final lanes, and a blend joins them.
                let split = used.len().div_ceil(2) * lanes;
                let halves = [true, false].map(|first| {
                    self.shuffle(&used, &map(&pattern, |_, from| (first == (from < split)).then_some(from)))
                });
                self.shuffle(
                    &halves,
                    &map(&pattern, |to, from| Some(to + lanes * usize::from(from >= split))),
                )
            }
        }
    }

    fn step(&mut self, (form, immediate, swapped): Step, sources: &[Reg]) -> Reg {
        let (x, y) = (sources[usize::from(swapped)], sources[sources.len() - 1 - usize::from(swapped)]);
        let args: SmallVec<[Arg; 3]> = match form.mnemonic {
            Vbroadcastss => smallvec![Rm(x.view(4))],
            Vbroadcastsd => smallvec![Rm(x.view(8))],
            Vpermilps | Vpermpd => smallvec![Rm(x), Imm(immediate)],
            Vunpcklps | Vunpckhps => smallvec![Use(x), Rm(y)],
            Vinsertf128 => smallvec![Use(x), Rm(y.view(16)), Imm(immediate)],
            _ => smallvec![Use(x), Rm(y), Imm(immediate)],
        };
        self.share(form.mnemonic, Vector, x.bytes, &args)
    }

    fn lane_numbers(&mut self, pattern: &[Option<usize>]) -> Reg {
        let numbers: SmallVec<[u64; 16]> = pattern.iter().map(|from| from.unwrap_or(0) as u64).collect();
        self.constant(4, &numbers)
    }

    fn permute(&mut self, x: Reg, pattern: &[Option<usize>]) -> Reg {
        let order = self.lane_numbers(pattern);
        match known(pattern).all(|(to, from)| to / 4 == from / 4) {
            true => self.share(Vpermilps, Vector, x.bytes, &[Use(x), Rm(order)]),
            false => self.share(Vpermps, Vector, x.bytes, &[Use(order), Rm(x)]),
        }
    }

    /// The ways of AVX2 that beat permuting both sources.
    fn two_steps(&mut self, sources: [Reg; 2], pattern: &[Option<usize>]) -> Option<Reg> {
        // One source is in place already.
        if (0..2).any(|source| known(pattern).all(|(to, from)| from / 8 != source || from % 8 == to)) {
            return None;
        }
        self.by_groups(sources, pattern).or_else(|| {
            let collected = collect_by_blend(pattern).or_else(|| collect_by_pairs(pattern))?;
            Some(self.through(&sources, &collected, pattern))
        })
    }

    /// Collects the lanes that are needed in one vector, and then puts them in order.
    fn through(&mut self, sources: &[Reg], collected: &[Option<usize>], pattern: &[Option<usize>]) -> Reg {
        let all = self.shuffle(sources, collected);
        self.shuffle(&[all], &map(pattern, |_, from| collected.iter().position(|&lane| lane == Some(from))))
    }

    /// Makes each group of the result where its lanes already are, and then moves the groups. Interleaving is
    /// like this, and its other half shares the first steps.
    fn by_groups(&mut self, sources: [Reg; 2], pattern: &[Option<usize>]) -> Option<Reg> {
        let plan = |group: &[Option<usize>]| {
            let home = known(group).next().map_or(0, |(_, from)| from % 8 / 4);
            let moved: Pattern = (0..8).map(|to| group[to % 4].filter(|_| to / 4 == home)).collect();
            let step = one_step(&moved, 2).filter(|_| known(group).all(|(_, from)| from % 8 / 4 == home))?;
            Some((step, home))
        };
        let plans = [plan(&pattern[..4])?, plan(&pattern[4..])?];
        let made = plans.map(|(step, _)| self.step(step, &sources));
        Some(self.shuffle(&made, &map(pattern, |to, _| Some(to / 4 * 8 + plans[to / 4].1 * 4 + to % 4))))
    }
}

/// A blend that holds every lane that is needed.
fn collect_by_blend(pattern: &[Option<usize>]) -> Option<Pattern> {
    let mut collected: Pattern = smallvec![None; pattern.len()];
    known(pattern)
        .all(|(_, from)| *collected[from % pattern.len()].get_or_insert(from) == from)
        .then_some(collected)
}

/// A `vshufps` that holds every lane that is needed: two places of each source's groups.
fn collect_by_pairs(pattern: &[Option<usize>]) -> Option<Pattern> {
    let places = [0, 1].map(|source| {
        let is_needed =
            |&place: &usize| known(pattern).any(|(_, from)| (from / 8, from % 4) == (source, place));
        (0..4).filter(is_needed).collect::<SmallVec<[usize; 4]>>()
    });
    let from = |to: usize| places[to % 4 / 2].get(to % 2).map(|place| to % 4 / 2 * 8 + to / 4 * 4 + place);
    places.iter().all(|places| places.len() <= 2).then(|| (0..8).map(from).collect())
}
