//! How uninitialised bits spread through arithmetic, after Valgrind's Memcheck: exactly through moves, masks and
//! shifts, upwards through sums and products, and everywhere through the rest.

use ferrocl_ir::{Binary, Builder, Convert, Op, Type, Unary, Value};

use crate::abi::ONLY_MOVED;

/// What is uninitialised in a value. The origin is zero exactly if nothing is.
#[derive(Clone, Copy)]
pub struct Taint {
    pub origin: Value,
    /// Only an integer can be uninitialised in part.
    pub bits: Option<Value>,
    /// The origin is known not to have [`ONLY_MOVED`].
    is_computed: bool,
}

impl Taint {
    pub fn new(origin: Value, bits: Option<Value>) -> Taint {
        Taint { origin, bits, is_computed: false }
    }

    pub fn clean(b: &mut Builder, ty: Type) -> Taint {
        let origin = b.i32(0);
        Taint::whole(b, origin, ty)
    }

    /// All bits or none.
    pub fn whole(b: &mut Builder, origin: Value, ty: Type) -> Taint {
        Taint::new(origin, ty.is_int().then(|| spread(b, origin, ty)))
    }

    /// For bits that may all be initialised although there is an origin.
    pub fn of_bits(b: &mut Builder, origin: Value, bits: Value, ty: Type) -> Taint {
        let is_set = if b.ty(bits).is_bool() { bits } else { b.ne(bits, 0) };
        Taint::new(b.select(is_set, origin, 0), ty.is_int().then_some(bits))
    }

    /// The types of the values that carry the taint of a value of this type.
    pub fn types(ty: Type) -> impl Iterator<Item = Type> {
        [Type::I32].into_iter().chain(ty.is_int().then_some(ty))
    }

    pub fn values(self) -> impl Iterator<Item = Value> {
        [self.origin].into_iter().chain(self.bits)
    }

    /// The uninitialised bits, as an integer or `Bool` of type `ty`.
    pub fn mask(self, b: &mut Builder, ty: Type) -> Value {
        self.bits.unwrap_or_else(|| spread(b, self.origin, ty))
    }

    /// The taint of a value that is wholly uninitialised if any of these is in part.
    pub fn mix(b: &mut Builder, taints: &[Taint], ty: Type) -> Taint {
        let origin = computed(b, taints);
        Taint { is_computed: true, ..Taint::whole(b, origin, ty) }
    }

    /// This taint, and all bits if what chose the value is uninitialised.
    pub fn chosen_by(self, b: &mut Builder, chooser: Taint, ty: Type) -> Taint {
        let chooser = Taint::mix(b, &[chooser], ty);
        let is_blind = b.ne(chooser.origin, 0);
        let bits = self.bits.zip(chooser.bits).map(|(own, all)| b.or(own, all));
        Taint { origin: b.select(is_blind, chooser.origin, self.origin), bits, ..self }
    }
}

fn spread(b: &mut Builder, origin: Value, ty: Type) -> Value {
    let is_set = b.ne(origin, 0);
    b.sext(is_set, ty)
}

fn computed(b: &mut Builder, taints: &[Taint]) -> Value {
    let origin = taints.iter().fold(b.i32(0), |origin, taint| b.umax(origin, taint.origin));
    let is_done = taints.iter().all(|taint| taint.is_computed || b.known(taint.origin) == Some(0));
    if is_done { origin } else { b.and(origin, !ONLY_MOVED) }
}

/// The taint of a pure operation's result, of type `ty`.
pub fn propagate(b: &mut Builder, op: Op, args: &[Value], taints: &[Taint], ty: Type) -> Taint {
    if taints.iter().all(|taint| b.known(taint.origin) == Some(0)) {
        return Taint::clean(b, ty);
    }
    match (op, taints) {
        (Op::Select, &[chooser, x, y]) => {
            let bits = x.bits.zip(y.bits).map(|(x, y)| b.select(args[0], x, y));
            Taint::new(b.select(args[0], x.origin, y.origin), bits).chosen_by(b, chooser, ty)
        }
        (Op::Unary(Unary::Not), &[x]) => x,
        (Op::Convert(Convert::Bitcast | Convert::FromHalf | Convert::ToHalf), &[x]) => {
            Taint::whole(b, x.origin, ty)
        }
        (Op::Convert(convert @ (Convert::SExt | Convert::ZExt)), &[x]) => {
            let bits = x.mask(b, b.ty(args[0]));
            Taint { bits: Some(b.convert(convert, bits, ty)), ..x }
        }
        (Op::Convert(Convert::Truncate), &[x]) => {
            let bits = x.mask(b, Type::I64);
            let bits = b.truncate(bits);
            Taint::of_bits(b, x.origin, bits, ty)
        }
        (Op::Binary(op), &[x, y]) if !ty.is_float() => integer(b, op, args, [x, y], ty),
        _ => Taint::mix(b, taints, ty),
    }
}

fn integer(b: &mut Builder, op: Binary, args: &[Value], [x, y]: [Taint; 2], ty: Type) -> Taint {
    let masks = [x.mask(b, ty), y.mask(b, ty)];
    let either = b.or(masks[0], masks[1]);
    match op {
        Binary::And | Binary::Or => {
            let bits = args.iter().zip(masks).fold(either, |bits, (&value, mask)| {
                let lets_through = if op == Binary::And { value } else { b.not(value) };
                let lets_through = b.or(lets_through, mask);
                b.and(bits, lets_through)
            });
            let origin = b.umax(x.origin, y.origin);
            Taint::of_bits(b, origin, bits, ty)
        }
        Binary::Shl | Binary::Shr | Binary::UShr | Binary::Rotl => {
            let bits = b.binary(op, masks[0], args[1]);
            Taint::of_bits(b, x.origin, bits, ty).chosen_by(b, y, ty)
        }
        Binary::Xor => {
            Taint { origin: computed(b, &[x, y]), bits: ty.is_int().then_some(either), is_computed: true }
        }
        Binary::Add | Binary::Sub | Binary::Mul => {
            let (origin, above) = (computed(b, &[x, y]), b.neg(either));
            let mut bits = b.or(either, above);
            if op != Binary::Mul {
                return Taint { origin, bits: Some(bits), is_computed: true };
            }
            for (&factor, mask) in args.iter().zip(masks) {
                let factor = b.or(factor, mask);
                let is_zero = b.eq(factor, 0);
                bits = b.select(is_zero, 0, bits);
            }
            Taint { is_computed: true, ..Taint::of_bits(b, origin, bits, ty) }
        }
        _ => Taint::mix(b, &[x, y], ty),
    }
}
