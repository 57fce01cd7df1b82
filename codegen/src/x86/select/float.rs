//! Floating-point arithmetic, scalar and wide.

use ferrocl_ir::{self as ir, Binary, Type, Unary, Value};
use iced_x86::Mnemonic::{self, *};

use super::{Parts, Selector};
use crate::x86::machine::Arg::{Imm, Rm, Tied, Use};
use crate::x86::machine::Class::Vector;
use crate::x86::machine::{Op, Reg, Role};

/// The mnemonics for `F32`, `F64`, wide `F32` and wide `F64`.
type Row<T = Mnemonic> = [T; 4];

fn column(ty: Type) -> usize {
    2 * usize::from(ty.wide) + usize::from(ty.bits() == 64)
}

const ROUND: Row = [Vroundss, Vroundsd, Vroundps, Vroundpd];
/// In a rounding mode: raise no exception for an inexact result.
const QUIETLY: i64 = 8;

/// By whether the product is negated, and then the addend.
static FUSED: [[Row<[Mnemonic; 3]>; 2]; 2] = [
    [
        [
            [Vfmadd231ss, Vfmadd132ss, Vfmadd213ss],
            [Vfmadd231sd, Vfmadd132sd, Vfmadd213sd],
            [Vfmadd231ps, Vfmadd132ps, Vfmadd213ps],
            [Vfmadd231pd, Vfmadd132pd, Vfmadd213pd],
        ],
        [
            [Vfmsub231ss, Vfmsub132ss, Vfmsub213ss],
            [Vfmsub231sd, Vfmsub132sd, Vfmsub213sd],
            [Vfmsub231ps, Vfmsub132ps, Vfmsub213ps],
            [Vfmsub231pd, Vfmsub132pd, Vfmsub213pd],
        ],
    ],
    [
        [
            [Vfnmadd231ss, Vfnmadd132ss, Vfnmadd213ss],
            [Vfnmadd231sd, Vfnmadd132sd, Vfnmadd213sd],
            [Vfnmadd231ps, Vfnmadd132ps, Vfnmadd213ps],
            [Vfnmadd231pd, Vfnmadd132pd, Vfnmadd213pd],
        ],
        [
            [Vfnmsub231ss, Vfnmsub132ss, Vfnmsub213ss],
            [Vfnmsub231sd, Vfnmsub132sd, Vfnmsub213sd],
            [Vfnmsub231ps, Vfnmsub132ps, Vfnmsub213ps],
            [Vfnmsub231pd, Vfnmsub132pd, Vfnmsub213pd],
        ],
    ],
];

impl Selector<'_> {
    pub(super) fn float(&mut self, op: ir::Op, args: &[Value], ty: Type) -> Parts {
        match (op, args) {
            (ir::Op::Unary(op), &[x]) => self.by_part([x], |s, [x]| s.float_unary(op, x, ty)),
            (ir::Op::Binary(op), &[x, y]) => {
                let row: Row = match op {
                    Binary::Add => [Vaddss, Vaddsd, Vaddps, Vaddpd],
                    Binary::Sub => [Vsubss, Vsubsd, Vsubps, Vsubpd],
                    Binary::Mul => [Vmulss, Vmulsd, Vmulps, Vmulpd],
                    Binary::Div => [Vdivss, Vdivsd, Vdivps, Vdivpd],
                    Binary::Min => [Vminss, Vminsd, Vminps, Vminpd],
                    Binary::Max => [Vmaxss, Vmaxsd, Vmaxps, Vmaxpd],
                    _ => unreachable!("{op:?} is for integers"),
                };
                self.by_part([x, y], |s, [x, y]| s.vector(row[column(ty)], x, y))
            }
            (ir::Op::Fma, &[x, y, z]) => self.fma([x, y, z], ty),
            _ => unreachable!("{op:?} does not reach a back end"),
        }
    }

    fn fma(&mut self, args: [Value; 3], ty: Type) -> Parts {
        let negated = args.map(|arg| self.made_by(ir::Op::Unary(Unary::Neg), arg));
        let [x, y, z] = negated.map(|inner| usize::from(inner.is_some()));
        let op = Op::Fma(&FUSED[x ^ y][z][column(ty)], 0);
        self.by_part([0, 1, 2].map(|at| negated[at].map_or(args[at], |inner| inner[0])), |s, [x, y, z]| {
            let result = s.new_reg(Vector, z.bytes);
            s.push(op, Role::Pure, &[Tied(result, z.vreg), Use(x), Rm(y)]);
            result
        })
    }

    fn float_unary(&mut self, op: Unary, x: Reg, ty: Type) -> Reg {
        let (sign, precise) = (1 << (ty.bits() - 1), self.vectors.has_masks);
        let whole = x.view(x.bytes.max(16));
        let (row, mode): (Row, _) = match op {
            Unary::Neg => return self.vector_by(Vxorps, whole, sign, ty).view(x.bytes),
            Unary::Abs => return self.vector_by(Vandps, whole, sign - 1, ty).view(x.bytes),
            Unary::Sqrt => ([Vsqrtss, Vsqrtsd, Vsqrtps, Vsqrtpd], None),
            Unary::Nearest => (ROUND, Some(0)),
            Unary::Floor => (ROUND, Some(1)),
            Unary::Ceil => (ROUND, Some(2)),
            Unary::Trunc => (ROUND, Some(3)),
            Unary::RecipEstimate if precise => ([Vrcp14ss, INVALID, Vrcp14ps, INVALID], None),
            Unary::RsqrtEstimate if precise => ([Vrsqrt14ss, INVALID, Vrsqrt14ps, INVALID], None),
            Unary::RecipEstimate => ([Vrcpss, INVALID, Vrcpps, INVALID], None),
            Unary::RsqrtEstimate => ([Vrsqrtss, INVALID, Vrsqrtps, INVALID], None),
            _ => unreachable!("{op:?} is for integers"),
        };
        // A scalar form takes the rest of its register from one more operand.
        let args = [Use(x), if ty.wide { Rm(x) } else { Use(x) }, Imm(mode.unwrap_or(0) | QUIETLY)];
        self.def(
            row[column(ty)],
            Vector,
            x.bytes,
            &args[usize::from(ty.wide)..2 + usize::from(mode.is_some())],
        )
    }
}
