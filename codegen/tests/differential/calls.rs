//! Calls, frames and source positions.

use ferrocl_codegen::compile;
use ferrocl_ir::{Access, Builder, EntityRef, Func, Loc, Mem, Op, Space, Type, Unit, Value};

use crate::harness::{Case, for_each_case, mix, runs_here, targets};
use crate::values::TYPES;

/// Calls the native function.
pub fn call_native(case: &mut Case, args: [Value; 4]) -> Value {
    let address =
        case.b.i64(if runs_here(case.target) { mix as *const () as u64 } else { crate::bochs::MIX });
    case.emit(Op::CallNative, &[&[address][..], &args].concat(), &[Type::I64])[0]
}

/// Loads values of every type, and stores them once `between` has run.
fn keep_across(case: &mut Case, count: usize, between: impl FnOnce(&mut Case)) {
    let types = TYPES.into_iter().flat_map(|ty| [ty, ty.widen()]).cycle().take(count);
    let values: Vec<Value> = types.map(|ty| case.input(ty)).collect();
    case.emit(Op::Fence, &[], &[]);
    between(case);
    values.into_iter().for_each(|value| case.output(value));
}

#[test]
fn values_survive_a_native_call() {
    for_each_case(2, |case| {
        keep_across(case, 50, |case| {
            let args = [(); 4].map(|()| case.operand(Type::I64));
            let result = call_native(case, args);
            case.output(result);
        });
    });
}

#[test]
fn values_survive_a_call_within_the_unit() {
    for_each_case(2, |case| {
        keep_across(case, 50, |case| {
            let mut callee = Builder::new("callee", &[Type::I64; 6], &[]);
            let (params, offset) = (callee.params(), case.reserve(6 * 64));
            let (base, mut args) = (case.base, vec![case.base]);
            std::mem::swap(&mut case.b, &mut callee);
            case.base = params[0];
            keep_across(case, 50, |case| {
                for (at, &param) in (0..).zip(&params[1..]) {
                    case.store(Access::new(Mem::I64, Space::Global).at(offset + 8 * at), params[0], param);
                }
            });
            std::mem::swap(&mut case.b, &mut callee);
            case.base = base;
            case.callees.push(callee.finish());
            args.extend([(); 5].map(|()| case.operand(Type::I64)));
            case.call(Func::new(1), &args, &[]);
        });
    });
}

#[test]
fn a_frame_of_several_pages() {
    for_each_case(1, |case| {
        let values: Vec<Value> = (0..250).map(|_| case.input(Type::I64.widen())).collect();
        case.emit(Op::Fence, &[], &[]);
        values.into_iter().for_each(|value| case.output(value));
    });
}

#[test]
fn code_knows_its_source_lines() {
    for target in targets() {
        let mut b = Builder::new("lines", &[Type::I64], &[]);
        let base = b.params()[0];
        for line in [7, 3, 9] {
            b.loc = Loc { line, ..Loc::default() };
            b.store(Access::new(Mem::I64, Space::Global).at(8 * line as i32), base, base);
        }
        let code = compile(&Unit { functions: [b.finish()].into_iter().collect() }, target).unwrap();
        let mut lines: Vec<u32> =
            code.symbols[0].range.clone().filter_map(|offset| Some(code.location(offset)?.line)).collect();
        lines.dedup();
        assert_eq!(lines, [7, 3, 9], "{target:?}");
    }
}
