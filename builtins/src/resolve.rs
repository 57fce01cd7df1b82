//! Chooses among a function's overloads.
//!
//! Where clang finds a best overload, this finds the same. Where clang gives up, a GPU's compiler often does not,
//! for want of `double` or `half`; so the overload that loses least of its arguments wins, with a [`Doubt`].

use ferrocl_ir::{ImageAccess, ImageKind, Space};
use smallvec::SmallVec;

use crate::table::{Overload, overloads};
use crate::types::{ImageUse, Pointee, Pointer, Scalar, Spaces, Type};

/// The type of an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument {
    Number(Scalar, u8),
    /// The pointee is `Void` for any type that the library has no name for.
    Pointer {
        pointee: Pointee,
        space: Space,
    },
    Image(ImageKind, ImageAccess),
    Sampler,
    Event,
    Other,
}

#[derive(Clone, Copy, Debug)]
pub struct Resolved {
    pub overload: &'static Overload,
    pub doubt: Option<Doubt>,
}

/// A reason to warn about a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// Other overloads fit as well by the language's rules.
    Ambiguous,
    /// A pointer argument points to another type than the parameter does.
    PointerMismatch,
}

/// How well an argument fits a parameter, best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Exact,
    Promotion,
    Conversion,
    Splat,
    Mismatch,
}

struct Candidate {
    overload: &'static Overload,
    ranks: SmallVec<[Rank; 6]>,
}

impl Candidate {
    fn mismatches(&self) -> usize {
        self.ranks.iter().filter(|&&rank| rank == Rank::Mismatch).count()
    }

    fn beats(&self, other: &Candidate) -> bool {
        self.mismatches() < other.mismatches()
            || (self.ranks != other.ranks
                && self.ranks.iter().zip(&other.ranks).all(|(own, other)| own <= other))
    }
}

/// The overload that a call means, or else all of the function's.
pub fn resolve(name: &str, arguments: &[Argument]) -> Result<Resolved, &'static [Overload]> {
    let all = overloads(name);
    let mut viable = Vec::new();
    for overload in all.iter().filter(|overload| overload.params.len() == arguments.len()) {
        let ranks = overload.params.iter().zip(arguments).map(|(&param, &argument)| rank(param, argument));
        let Some(ranks) = ranks.collect::<Option<SmallVec<_>>>() else { continue };
        if ranks.iter().all(|&rank| rank == Rank::Exact) {
            return Ok(Resolved { overload, doubt: None });
        }
        if !overload.row.is_reinterpretation {
            viable.push(Candidate { overload, ranks });
        }
    }
    let best: Vec<&Candidate> =
        viable.iter().filter(|one| !viable.iter().any(|other| other.beats(one))).collect();
    let total_loss = |candidate: &&&Candidate| -> u32 {
        candidate.overload.params.iter().zip(arguments).map(|(&param, &argument)| loss(param, argument)).sum()
    };
    let chosen = best.iter().min_by_key(total_loss).ok_or(all)?;
    let is_contested = |other: &&Candidate| other.overload.result != chosen.overload.result;
    let doubt = match (chosen.mismatches(), best.len()) {
        (0, 1) => None,
        (0, _) => Some(Doubt::Ambiguous),
        _ if best.iter().any(is_contested) => return Err(all),
        _ => Some(Doubt::PointerMismatch),
    };
    Ok(Resolved { overload: chosen.overload, doubt })
}

fn rank(param: Type, argument: Argument) -> Option<Rank> {
    match (param, argument) {
        (Type::Number(to, width), Argument::Number(from, 1)) => {
            Some(if width == 1 { scalar_rank(from, to) } else { Rank::Splat })
        }
        (Type::Number(to, n), Argument::Number(from, m)) => (to == from && n == m).then_some(Rank::Exact),
        (Type::Pointer(pointer), Argument::Pointer { pointee, space }) => {
            pointer_rank(pointer, pointee, space)
        }
        (Type::Image(kind, usage), Argument::Image(given, access)) => {
            let is_allowed = match usage {
                ImageUse::Sample => access == ImageAccess::ReadOnly,
                ImageUse::Read => access != ImageAccess::WriteOnly,
                ImageUse::Write => access != ImageAccess::ReadOnly,
                ImageUse::Query => true,
            };
            (kind == given && is_allowed).then_some(Rank::Exact)
        }
        (Type::Sampler, Argument::Sampler) | (Type::Event, Argument::Event) => Some(Rank::Exact),
        (Type::Sampler | Type::Event | Type::Pointer(_), Argument::Number(from, 1)) if !from.is_float() => {
            Some(if matches!(param, Type::Pointer(_)) { Rank::Mismatch } else { Rank::Conversion })
        }
        _ => None,
    }
}

fn scalar_rank(from: Scalar, to: Scalar) -> Rank {
    match (from, to) {
        _ if from == to => Rank::Exact,
        (Scalar::Float, Scalar::Double) | (Scalar::Half, Scalar::Float) => Rank::Promotion,
        (_, Scalar::Int) if from < to => Rank::Promotion,
        _ => Rank::Conversion,
    }
}

fn pointer_rank(param: Pointer, pointee: Pointee, space: Space) -> Option<Rank> {
    let is_allowed = match param.spaces {
        Spaces::Global => space == Space::Global,
        Spaces::Local => space == Space::Local,
        Spaces::Private => space == Space::Private,
        Spaces::Writable => space != Space::Constant,
        Spaces::Any => true,
    };
    is_allowed.then_some(match (param.pointee, pointee) {
        (wanted, _) if wanted == pointee || wanted == Pointee::Void => Rank::Exact,
        // Kernels often use C11's atomics on plain integers, and the older ones on atomic types.
        (Pointee::Atomic(a), Pointee::Number(b, 1)) | (Pointee::Number(a, 1), Pointee::Atomic(b))
            if a == b =>
        {
            Rank::Conversion
        }
        _ => Rank::Mismatch,
    })
}

/// What converting an argument risks. The least total is near what C's usual arithmetic conversions choose.
fn loss(param: Type, argument: Argument) -> u32 {
    let (Type::Number(to, _), Argument::Number(from, _)) = (param, argument) else { return 0 };
    match (from.is_float(), to.is_float()) {
        (false, true) if to == Scalar::Half => 1000,
        (false, true) => 10 + to.size(),
        // C widens to `int` before it gives up a sign.
        (false, false) if to > from && to < Scalar::Int && from.is_signed() && !to.is_signed() => 100,
        _ if to >= from => to as u32 - from as u32,
        (true, false) => 10_000 - to.size(),
        _ => 100 * (from as u32 - to as u32),
    }
}
