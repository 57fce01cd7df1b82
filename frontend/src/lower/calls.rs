//! Calls.

use ferrocl_builtins::{Operand, Overload, PrintArgument};
use ferrocl_ir::{Access, Mem, Space, Values};
use smallvec::{SmallVec, smallvec};

use super::memory::{is_large, repeat};
use super::{Lowerer, value_types};
use crate::sources::Span;
use crate::tree::{ExprId, FunctionId, List, Transfer};
use crate::types::Type;

impl Lowerer<'_, '_> {
    /// The scalars of several values, end to end.
    pub(super) fn values(&mut self, list: List) -> Values {
        self.tree.list(list).iter().flat_map(|&operand| self.value(operand)).collect()
    }

    /// The space that a pointer points into.
    fn space(&self, pointer: ExprId) -> Space {
        self.tree
            .types
            .pointee(self.tree.exprs[pointer].ty)
            .and_then(|pointee| pointee.space)
            .unwrap_or(Space::Private)
    }

    pub(super) fn call(&mut self, id: FunctionId, arguments: List, span: Span) -> Values {
        let (ty, mut arguments) = (self.tree.functions[id].result, self.values(arguments));
        self.locate(span);
        let Some(callee) = self.linker.as_mut().and_then(|linker| linker.callee(id, span)) else {
            return self.undefined(ty);
        };
        if !is_large(self.tree, ty) {
            return self.b.call(callee, &arguments, &value_types(self.tree, ty));
        }
        let result = self.temporary(ty).base;
        arguments.insert(0, result);
        self.b.call(callee, &arguments, &[]);
        smallvec![result]
    }

    pub(super) fn builtin(&mut self, overload: &Overload, arguments: List, ty: Type, span: Span) -> Values {
        let arguments = self.tree.list(arguments).iter();
        let operands: SmallVec<[Operand; 4]> = arguments
            .map(|&argument| Operand { values: self.value(argument), space: self.space(argument) })
            .collect();
        self.locate(span);
        match &mut self.linker {
            Some(linker) => linker.builtin(&mut self.b, overload, &operands),
            None if self.refused.is_some() => self.undefined(ty),
            None => ferrocl_builtins::Library::default().emit(
                &mut self.b,
                &mut Default::default(),
                overload,
                &operands,
            ),
        }
    }

    pub(super) fn printf(&mut self, arguments: List, span: Span) -> Values {
        let tree = self.tree;
        let argument =
            |&id: &ExprId| PrintArgument { scalar: tree.exprs[id].ty.scalar(), values: self.value(id) };
        let arguments: Vec<_> = tree.list(arguments).iter().map(argument).collect();
        self.locate(span);
        smallvec![ferrocl_builtins::printf(&mut self.b, arguments[0].values[0], &arguments[1..])]
    }

    pub(super) fn bytes(&mut self, transfer: Transfer, operands: [ExprId; 3], span: Span) -> Values {
        let [target, source, count] = operands.map(|operand| self.scalar(operand));
        let copies = transfer != Transfer::Set;
        let [write, read] =
            [operands[0], operands[1]].map(|pointer| Access::new(Mem::U8, self.space(pointer)));
        self.locate(span);
        let backwards = (transfer == Transfer::Move).then(|| self.b.ult(source, target));
        repeat(&mut self.b, count, 1, |b, done| {
            let at = backwards.map_or(done, |backwards| {
                let next = b.add(done, 1u32);
                let from_end = b.sub(count, next);
                b.select(backwards, from_end, done)
            });
            let from = copies.then(|| b.add(source, at));
            let (byte, to) = (from.map_or(source, |from| b.load(read, from)), b.add(target, at));
            b.store(write, to, byte);
        });
        smallvec![target]
    }
}
