//! Warnings about code that is well typed and surely wrong.

use ferrocl_builtins::ops::Operator;

use super::Parser;
use super::conversions::wrap;
use crate::diagnostics::Result;
use crate::sources::Span;
use crate::tree::{Expr, ExprId, ExprKind, StmtId, StmtKind, Storage};
use crate::types::Type;

/// The letter of each conversion in a format, and a `d` for each `*`.
fn conversions(format: &[u8]) -> Vec<char> {
    let (mut letters, mut bytes) = (Vec::new(), format.iter().copied());
    while bytes.any(|byte| byte == b'%') {
        for byte in bytes.by_ref().filter(|byte| !b"-+ #.0123456789vhlzjtL".contains(byte)) {
            letters.extend((byte != b'%').then_some(if byte == b'*' { 'd' } else { byte.into() }));
            if byte != b'*' {
                break;
            }
        }
    }
    letters
}

impl Parser<'_> {
    /// Parses what runs only for some values of `test`.
    pub(super) fn guarded<T>(
        &mut self,
        test: ExprId,
        parse: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.guards.push(test);
        let outcome = parse(self);
        self.guards.pop();
        outcome
    }

    pub(super) fn guarded_value(
        &mut self,
        test: ExprId,
        parse: impl FnOnce(&mut Self) -> Result<ExprId>,
    ) -> Result<ExprId> {
        self.guarded(test, |parser| parse(parser).map(|expr| parser.value(expr)))
    }

    /// Whether a constant condition may rule out the code being parsed, as in `if (N > 2) a[2] = 0`.
    fn may_be_dead(&mut self) -> bool {
        self.guards.clone().into_iter().any(|test| self.try_integer(test).is_some())
    }

    fn literal_integer(&self, id: ExprId) -> Option<i128> {
        match self.expr(id) {
            Expr { kind: ExprKind::Constant(bits), ty, .. } if ty.is_integer() => {
                Some(wrap(bits.into(), ty.scalar()))
            }
            _ => None,
        }
    }

    /// Checks a place that is read or written. A member may be a short array that stands for a longer one.
    pub(super) fn check_bounds(&mut self, place: Expr) {
        if let ExprKind::Index(array, index) = place.kind
            && let Some(index) = self.literal_integer(index)
            && let Some((_, Some(length))) = self.tree.types.elements(self.ty(array))
            && !(0..length.into()).contains(&index)
            && (length > 1 || !matches!(self.expr(array).kind, ExprKind::Member(..)))
            && !self.may_be_dead()
        {
            let message = format!(
                "array index {index} is past the end of the array (which contains {length} elements)"
            );
            self.warning("array-bounds", place.span, message);
        }
    }

    pub(super) fn check_operand(&mut self, operator: Operator, ty: Type, right: ExprId, span: Span) {
        let Some(number) = self.literal_integer(right) else { return };
        let bits = ty.scalar().bits();
        let (flag, message) = match operator {
            Operator::Div | Operator::Rem if number == 0 => {
                ("division-by-zero", "division by zero is undefined".into())
            }
            // A rotation by a macro's argument of 0 shifts by the width, and is right in OpenCL C.
            Operator::Shl | Operator::Shr if number > bits.into() && span.expansion == 0 => (
                "shift-count-overflow",
                format!("the shift count is taken modulo {bits}, the width of the type"),
            ),
            _ => return,
        };
        if !self.may_be_dead() {
            self.warning(flag, span, message);
        }
    }

    pub(super) fn check_unused(&mut self, statement: StmtId) {
        if let StmtKind::Expr(expr) = self.tree.stmts[statement].kind
            && let Expr { kind: ExprKind::Convert(inner), ty, span } = self.expr(expr)
            && matches!(self.expr(inner).kind, ExprKind::Compare(..))
            && !ty.is_void()
            && span.expansion == 0
        {
            self.warning("unused-comparison", span, "comparison result unused");
        }
    }

    pub(super) fn check_format(&mut self, format: ExprId, arguments: &[ExprId]) {
        let Expr { kind: ExprKind::Address(place), span, .. } = self.expr(format) else { return };
        let ExprKind::Variable(variable) = self.expr(place).kind else { return };
        let Storage::Static(_, Some(data)) = &self.tree.variables[variable].storage else { return };
        let letters = conversions(&data.bytes);
        if letters.len() != arguments.len() {
            let (wanted, given) = (letters.len(), arguments.len());
            self.warning(
                "format",
                span,
                format_args!("the format takes {wanted} arguments, but there are {given}"),
            );
        }
        for (letter, &argument) in letters.into_iter().zip(arguments) {
            let Expr { ty, span, .. } = self.expr(argument);
            if "fFeEgGaA".contains(letter) != ty.scalar().is_float() || letter == 's' && !ty.is_pointer() {
                self.warning(
                    "format",
                    span,
                    format!("'%{letter}' cannot print an argument of type {}", self.quoted(ty)),
                );
            }
        }
    }
}
