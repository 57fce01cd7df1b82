//! The hooks of a module that is linked for checking.

use ferrocl_builtins::hooks::Hook;
use ferrocl_ir::Value;

use super::Lowerer;
use crate::sources::Span;
use crate::tree::ExprId;
use crate::types::Type;

impl Lowerer<'_, '_> {
    fn hook(&mut self, hook: Hook, operands: &[Value], span: Span) -> Option<Value> {
        self.linker.as_ref().filter(|linker| linker.is_checked)?;
        self.locate(span);
        hook.emit(&mut self.b, operands)
    }

    /// The value of a pointer, as an integer.
    pub(super) fn address(&mut self, pointer: ExprId, span: Span) -> Value {
        let value = self.scalar(pointer);
        self.hook(Hook::Address, &[value], span).unwrap_or(value)
    }

    /// The value of a pointer that is followed to an object of type `ty`.
    pub(super) fn followed(&mut self, pointer: ExprId, ty: Type, span: Span) -> Value {
        let value = self.scalar(pointer);
        if self.linker.as_ref().is_some_and(|linker| linker.is_checked) && self.tree.types.is_complete(ty) {
            let align = self.b.i32(self.tree.types.layout(ty).align);
            self.hook(Hook::Aligned, &[value, align], span);
        }
        value
    }

    pub(super) fn note_divisors(&mut self, divisors: &[Value], span: Span) {
        for &divisor in divisors {
            if self.b.ty(divisor).is_int() && self.b.known(divisor).is_none_or(|bits| bits == 0) {
                self.hook(Hook::Divisor, &[divisor], span);
            }
        }
    }
}
