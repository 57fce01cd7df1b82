//! Whether two accesses can touch the same bytes.

use ferrocl_ir::{Access, Function, Op, Space, Value};

use crate::Specialization;

/// The bytes that an access names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Place {
    pub base: Value,
    pub index: Option<Value>,
    pub access: Access,
}

impl Place {
    pub fn new(access: Access, args: &[Value]) -> Place {
        let operands = access.operands(args);
        Place { base: operands.base, index: operands.index, access }
    }

    /// How many bytes after this place another starts, if that is constant.
    pub fn distance(self, other: Place) -> Option<i64> {
        let same = (self.base, self.index) == (other.base, other.index);
        same.then(|| i64::from(other.access.offset) - i64::from(self.access.offset))
    }

    pub fn may_overlap(self, other: Place, function: &Function, spec: &Specialization) -> bool {
        if let Some(distance) = self.distance(other) {
            return distance < self.access.bytes().into() && -distance < other.access.bytes().into();
        }
        // One buffer can be passed as both `global` and `constant`.
        let space = |place: Place| {
            if place.access.space == Space::Constant { Space::Global } else { place.access.space }
        };
        if space(self) != space(other) && space(self) != Space::Generic && space(other) != Space::Generic {
            return false;
        }
        let (Some(a), Some(b)) = (self.object(function, spec), other.object(function, spec)) else {
            return true;
        };
        match (a, b, &spec.overlapping) {
            _ if a == b => true,
            (Op::Arg { offset: a, .. }, Op::Arg { offset: b, .. }, Some(list)) => {
                list.contains(&a) && list.contains(&b)
            }
            (Op::Arg { .. }, _, None) | (_, Op::Arg { .. }, None) => true,
            _ => false,
        }
    }

    /// The operation that gives the address of the object, where the base is just that.
    pub fn object(self, function: &Function, spec: &Specialization) -> Option<Op> {
        let (op, _) = function.def(self.base)?;
        let is_object = match op {
            // An address that is passed as a number, or in a struct, may point anywhere.
            Op::Arg { offset, .. } => spec.pointers.contains(&offset),
            _ => matches!(op, Op::Arena(_) | Op::Global(_) | Op::LocalArg { .. } | Op::Query(..)),
        };
        is_object.then_some(op)
    }
}
