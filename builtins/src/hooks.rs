//! What the checker must know of the source, and cannot read from plain IR.
//!
//! A hook is an `Op::Host` that only a module linked for checking has. The checker replaces every one.

use ferrocl_ir::{Builder, Op, Type, Value};

use crate::call::Call;
use crate::constants::{GLOBAL_MEM_FENCE, LOCAL_MEM_FENCE};
use crate::expr::{Context, Val};
use crate::host::FUNCTIONS;
use crate::types::{self, Pointee};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hook {
    /// Takes a pointer, and gives it as an integer.
    Address,
    /// Takes a pointer that is about to be followed, and the constant alignment of its type.
    Aligned,
    /// Takes the divisor of an integer division.
    Divisor,
    /// Takes the fence flags of the barriers that follow, and a constant: the [`mod@party`] that must meet.
    Meeting,
    /// Takes whether a pixel is outside its image, the image's data, and three coordinates. A write adds the
    /// first channel.
    Pixel,
    /// Does an asynchronous copy, and gives its event. Takes the target, the source, the count, an element's
    /// constant size, the target's and the source's strides, and an event.
    Copy,
    /// Takes an event that the next barrier completes.
    Wait,
}

const HOOKS: [Hook; 7] =
    [Hook::Address, Hook::Aligned, Hook::Divisor, Hook::Meeting, Hook::Pixel, Hook::Copy, Hook::Wait];

impl Hook {
    pub fn of(op: Op) -> Option<Hook> {
        let Op::Host { function, .. } = op else { return None };
        HOOKS.get(usize::from(function.checked_sub(FUNCTIONS)?)).copied()
    }

    pub fn emit(self, b: &mut Builder, operands: &[Value]) -> Option<Value> {
        let results: &[Type] = if matches!(self, Hook::Address | Hook::Copy) { &[Type::I64] } else { &[] };
        b.emit(Op::Host { function: FUNCTIONS + self as u16, pure: false }, operands, results).pop()
    }
}

impl<'a> Context<'a> {
    pub fn hook(&'a self, hook: Hook, operands: &[Val<'a>]) -> Option<Val<'a>> {
        let operands: Vec<Value> = operands.iter().map(|operand| operand.raw).collect();
        self.build(|b| hook.emit(b, &operands)).map(|result| self.val(types::Scalar::ULong, result))
    }
}

/// Who must all reach a call.
pub mod party {
    pub const GROUP: u32 = 0;
    pub const SUB_GROUP: u32 = 1;
    /// The function works among whichever work-items get there.
    pub const NOBODY: u32 = 2;
}

/// Gives nothing for a function that has no barrier.
fn party(name: &str) -> Option<u32> {
    let starts = |name: &str, starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
    match name.strip_prefix("sub_group_") {
        Some("barrier" | "all" | "any" | "broadcast") => Some(party::SUB_GROUP),
        Some(rest) => Some(if starts(rest, &["reduce", "scan"]) { party::SUB_GROUP } else { party::NOBODY }),
        None => starts(name, &["barrier", "work_group", "wait_group"]).then_some(party::GROUP),
    }
}

/// Emits the hooks that follow from a call's signature.
pub(crate) fn announce(call: &Call) {
    let (cx, name) = (call.cx, call.name);
    let number = |number: u32| cx.constant(types::Scalar::UInt, number);
    if let Some(party) = party(name) {
        let all = number(GLOBAL_MEM_FENCE | LOCAL_MEM_FENCE);
        cx.hook(Hook::Meeting, &[if name.ends_with("barrier") { call.arg(0) } else { all }, number(party)]);
    }
    for (index, (param, _)) in call.params.iter().enumerate() {
        if matches!(param, types::Type::Pointer(to) if matches!(to.pointee, Pointee::Number(..) | Pointee::Atomic(_)))
        {
            let pointer = call.pointer(index);
            let align = pointer.element.size() * pointer.width.next_power_of_two() as u32;
            cx.hook(Hook::Aligned, &[pointer.base, number(align)]);
        }
    }
}
