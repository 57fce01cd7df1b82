//! Every form of load, store and atomic.

use ferrocl_ir::{Access, Atomic, Binary, Mem, MemoryOperands, Op, Space, Type, Value};

use crate::harness::{Case, MEMORY_BYTES, for_each_case};

const LAYOUTS: [Mem; 8] = [Mem::I8, Mem::U8, Mem::I16, Mem::U16, Mem::I32, Mem::I64, Mem::F32, Mem::F64];
/// An index that would fault.
const WILD: u64 = MEMORY_BYTES as u64;

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Scalar,
    Contiguous,
    WideIndex,
    WideBase,
}

/// Makes a random access to memory of its own. `value` gives what it stores.
pub fn random_access(case: &mut Case, value: &mut dyn FnMut(&mut Case, Type) -> Value) -> Vec<Value> {
    let form =
        case.pick(&[Form::Scalar, Form::Contiguous, Form::Contiguous, Form::WideIndex, Form::WideBase]);
    let (mem, scattered) = (case.pick(&LAYOUTS), matches!(form, Form::WideIndex | Form::WideBase));
    let count = if scattered { case.pick(&[1, 1, 2, 3, 4]) } else { 1 };
    let access = Access { count, offset: case.rng.i32(-200..200), ..Access::new(mem, Space::Global) };
    let ty = mem.ty().with_wide(form != Form::Scalar);
    let (lanes, size) = (case.width(ty), u64::from(access.bytes()));
    let start = case.reserve((3 * lanes + 1) * size as usize + 4 * lanes) + case.rng.i32(0..size as i32);
    let masked = ty.wide && case.rng.bool();
    let full = !masked || case.rng.u8(..4) == 0;
    let on: Vec<u64> = (0..lanes).map(|_| u64::from(full || case.rng.u8(..3) > 0)).collect();
    let mask = masked.then(|| case.input_of(Type::BOOL.widen(), &on));

    // The index is negative as often as not.
    let bias = case.rng.i32(-1000..1000);
    let (order, stride) =
        (case.rng.u8(..6), case.pick(&[size, size, size, size + 1, size + 4, 2 * size, 3 * size]));
    let place = |(lane, &on): (u64, &u64)| match on {
        _ if !scattered => bias as u64,
        0 => WILD.wrapping_add_signed((bias - start).into()),
        _ => {
            let slots = [lane, lane, lane, lanes as u64 - 1 - lane, lane / 2, case.rng.u64(..lanes as u64)];
            (slots[usize::from(order)] * stride).wrapping_add_signed(bias.into())
        }
    };
    let places: Vec<u64> = (0..).zip(&on).map(place).take(if scattered { lanes } else { 1 }).collect();
    let index = match scattered && case.rng.bool() {
        true => case.lanes(Type::I32, &places),
        false => case.input_of(Type::I32.with_wide(scattered), &places),
    };
    let base = case.b.add(case.base, start - bias - access.offset);
    let (base, index) = match form {
        Form::WideIndex => (base, Some(index)),
        Form::WideBase => {
            let (base, index) = (case.splat(base), case.sext(index, Type::I64));
            let (sum, zero) = (case.add(base, index), case.input_of(Type::I32, &[0]));
            let zero = if case.rng.bool() { case.splat(zero) } else { zero };
            (sum, case.rng.bool().then_some(zero))
        }
        _ if case.rng.bool() => (base, Some(index)),
        _ => {
            let shift = bias.trailing_zeros().min(4);
            let index = case.input_of(Type::I64, &[(bias >> shift) as u64]);
            let scaled = case.shl(index, shift);
            (case.add(base, scaled), None)
        }
    };
    let types = vec![ty; count.into()];
    if case.rng.bool() {
        return case
            .memory(Op::Load(access), MemoryOperands { base, index, values: &[], mask }, &types)
            .to_vec();
    }
    let values: Vec<Value> = types.iter().map(|&ty| value(case, ty)).collect();
    let values: Vec<Value> = values.into_iter().map(|value| case.canonical(value)).collect();
    case.memory(Op::Store(access), MemoryOperands { base, index, values: &values, mask }, &[]);
    Vec::new()
}

#[test]
fn loads_and_stores() {
    for_each_case(100, |case| {
        for _ in 0..20 {
            for value in random_access(case, &mut Case::operand) {
                case.output(value);
            }
        }
    });
}

#[test]
fn lanes_that_are_off_do_not_fault_past_the_end() {
    for_each_case(4, |case| {
        for mem in LAYOUTS {
            let (lanes, ty) = (case.target.lanes(), mem.ty().widen());
            let live = case.rng.usize(..lanes);
            let on: Vec<u64> = (0..lanes).map(|at| u64::from(at < live)).collect();
            let mask = Some(case.input_of(Type::BOOL.widen(), &on));
            let access =
                Access::new(mem, Space::Global).at((MEMORY_BYTES - live * mem.bytes() as usize) as i32);
            let operands = MemoryOperands { base: case.base, index: None, values: &[], mask };
            let (loaded, value) = (case.memory(Op::Load(access), operands, &[ty])[0], case.input(ty));
            case.output(loaded);
            case.memory(Op::Store(access), MemoryOperands { values: &[value], ..operands }, &[]);
        }
    });
}

#[test]
fn strided_loads_read_nothing_past_their_last_lane() {
    for_each_case(8, |case| {
        for (mem, count) in LAYOUTS.into_iter().flat_map(|mem| [(mem, 1), (mem, 3)]) {
            let access = Access { count, ..Access::new(mem, Space::Global) };
            let (lanes, stride) = (case.target.lanes() as u64, u64::from(mem.bytes()) * case.rng.u64(1..=4));
            let index = case.lanes(Type::I32, &(0..lanes).map(|lane| lane * stride).collect::<Vec<_>>());
            let load = Op::Load(
                access.at((MEMORY_BYTES as u64 - (lanes - 1) * stride) as i32 - access.bytes() as i32),
            );
            let operands = MemoryOperands { base: case.base, index: Some(index), values: &[], mask: None };
            for value in case.memory(load, operands, &vec![mem.ty().widen(); count.into()]) {
                case.output(value);
            }
        }
    });
}

#[test]
fn streaming_stores() {
    for_each_case(1, |case| {
        for mem in [Mem::I32, Mem::I64, Mem::F32, Mem::F64] {
            let (value, offset) = (case.input(mem.ty().widen()), case.reserve(128));
            case.b.store(
                Access { streaming: true, offset, ..Access::new(mem, Space::Global) },
                case.base,
                value,
            );
        }
        case.emit(Op::Fence, &[], &[]);
    });
}

#[test]
fn atomics() {
    use Binary::*;
    for_each_case(4, |case| {
        for mem in [Mem::I32, Mem::I64, Mem::F32, Mem::F64] {
            let ty = mem.ty();
            let mut atomics = vec![Atomic::Load, Atomic::Store, Atomic::Exchange];
            atomics.extend([Add, Sub, Min, Max].map(Atomic::Update));
            if ty.is_int() {
                atomics.extend([And, Or, Xor, UMin, UMax].map(Atomic::Update));
                atomics.extend([Atomic::CompareExchange; 3]);
            }
            for atomic in atomics {
                let (access, base) = (Access::new(mem, Space::Global).at(case.reserve(8)), case.base);
                let (first, other, new) = (case.operand(ty), case.operand(ty), case.operand(ty));
                case.store(access, base, first);
                let values = match atomic {
                    Atomic::Load => vec![],
                    Atomic::CompareExchange => vec![case.pick(&[first, other]), new],
                    _ => vec![new],
                };
                if let (Some(old), true) = (case.atomic(atomic, access, base, &values), case.rng.bool()) {
                    case.output(old);
                }
                let last = case.load(access, base);
                let last = case.canonical(last);
                case.store(access, base, last);
            }
        }
    });
}
