//! Runs one work-item up to its next barrier.

use super::arithmetic::apply;
use super::memory::{MAX_BUFFER_BYTES, Use};
use super::steps::Step;
use super::{Checked, Machine, Undefined};
use crate::tree::*;
use crate::types::{MAX_LANES, Scalar};

/// The jumps backwards that a work-item may take.
const FUEL: u32 = 600;

type Lanes = [u64; MAX_LANES];

pub struct Item {
    /// The answers to the queries, in the order of [`Id`].
    pub ids: [[usize; 3]; 6],
    pub private: Vec<u8>,
    pub next: usize,
    /// The step of each call under way.
    pub calls: Vec<usize>,
    /// The marks passed in this turn.
    pub marks: Vec<usize>,
    pub jumps: u32,
    pub finished: bool,
}

/// An array or a buffer, and a byte in it.
#[derive(Clone, Copy)]
struct Address(VariableId, usize);

pub struct Turn<'a, 'p> {
    pub machine: &'a mut Machine<'p>,
    pub item: &'a mut Item,
}

impl Turn<'_, '_> {
    pub fn run(&mut self) -> Result<(), Undefined> {
        let steps = self.machine.steps;
        loop {
            let (step, at) = &steps.list[self.item.next];
            self.item.next += 1;
            self.step(step).map_err(|why| Undefined { why, at: *at })?;
            if self.item.finished || matches!(step, Step::Plain(Stmt { kind: Kind::Barrier, .. })) {
                return Ok(());
            }
        }
    }

    fn step(&mut self, step: &Step) -> Checked<()> {
        match step {
            Step::Mark => self.item.marks.push(self.item.next - 1),
            Step::Assign(place, value) => {
                let lanes = self.lanes(value)?;
                self.store(place, lanes)?;
            }
            Step::Jump(target) => self.jump(*target)?,
            Step::JumpUnless(condition, target) => {
                if self.value(condition, 0)? == 0 {
                    self.jump(*target)?;
                }
            }
            Step::Switch(selector, arms, end) => {
                let value = self.value(selector, 0)?;
                let arm = |wanted| arms.iter().find(|(case, _)| *case == wanted).map(|&(_, target)| target);
                self.jump(arm(Some(value)).or(arm(None)).unwrap_or(*end))?;
            }
            Step::Plain(Stmt { kind, exprs, .. }) => match *kind {
                Kind::Atomic(op) => self.atomic(op, exprs)?,
                Kind::Call(callee) => self.call(callee, &exprs[1..])?,
                Kind::Return => self.leave(exprs.first())?,
                _ => {}
            },
        }
        Ok(())
    }

    fn jump(&mut self, target: usize) -> Checked<()> {
        let next = self.machine.steps.targets[target];
        self.item.jumps += u32::from(next < self.item.next);
        self.item.next = next;
        if self.item.jumps > FUEL { Err("too long a run") } else { Ok(()) }
    }

    fn call(&mut self, callee: FunctionId, arguments: &[Expr]) -> Checked<()> {
        let program = self.machine.program;
        let values: Vec<_> = arguments.iter().map(|argument| self.lanes(argument)).collect::<Checked<_>>()?;
        for (variable, bytes) in program.variables.iter().zip(&self.machine.layout) {
            if variable.owner == callee {
                self.item.private[bytes.clone()].fill(0);
            }
        }
        for ((&variable, argument), lanes) in
            program.functions[callee].parameters.iter().zip(arguments).zip(values)
        {
            self.store(
                &Expr::new(Op::Load { variable, access: Access::Whole, part: None }, argument.ty, []),
                lanes,
            )?;
        }
        self.item.calls.push(self.item.next - 1);
        self.item.next = self.machine.steps.entries[callee];
        Ok(())
    }

    fn leave(&mut self, result: Option<&Expr>) -> Checked<()> {
        let (Some(result), Some(call)) = (result, self.item.calls.pop()) else {
            self.item.finished = true;
            return Ok(());
        };
        let (Step::Plain(stmt), _) = self.machine.steps.list[call] else { unreachable!("a call is plain") };
        let lanes = self.lanes(result)?;
        self.item.next = call + 1;
        self.store(&stmt.exprs[0], lanes)
    }

    fn atomic(&mut self, op: Op, exprs: &[Expr]) -> Checked<()> {
        let (ty, operand) = (exprs[0].ty, self.value(&exprs[1], 0)?);
        let address = self.address(&exprs[0])?;
        // An old value is the same in every order only if no other item touches the place.
        if exprs.len() > 2 {
            self.bytes(address, ty.bytes(), Use::Read)?;
        }
        let bytes =
            self.bytes(address, ty.bytes(), if exprs.len() > 2 { Use::Write } else { Use::Update(op) })?;
        let old = ty.scalar.read(bytes);
        let order = if matches!(op, Op::Min | Op::Max) { ty.scalar } else { Scalar::ULong };
        ty.scalar.write(bytes, apply(op, order, order.into(), [old, operand, 0])?);
        exprs.get(2).map_or(Ok(()), |place| self.store(place, [old; MAX_LANES]))
    }

    fn store(&mut self, place: &Expr, lanes: Lanes) -> Checked<()> {
        let (address, scalar) = (self.address(place)?, place.ty.scalar);
        let bytes = self.bytes(address, place.ty.bytes(), Use::Write)?;
        bytes.chunks_mut(scalar.bytes()).zip(lanes).for_each(|(bytes, value)| scalar.write(bytes, value));
        Ok(())
    }

    fn lanes(&mut self, expr: &Expr) -> Checked<Lanes> {
        let mut lanes = [0; MAX_LANES];
        for (lane, value) in lanes.iter_mut().enumerate().take(expr.ty.lanes) {
            *value = self.value(expr, lane)?;
        }
        Ok(lanes)
    }

    fn value(&mut self, expr: &Expr, lane: usize) -> Checked<u64> {
        let Expr { ty, op, args } = expr;
        match *op {
            Op::Const(value) => Ok(value),
            Op::Id(id, axis) => Ok(self.item.ids[id as usize][axis] as u64),
            Op::Load { .. } => self.load(expr, lane),
            Op::Address(variable) => {
                let stride = self.machine.program.variables[variable].ty.bytes();
                let Address(object, offset) = self.element(variable, &args[0], stride)?;
                Ok((object as u64 + 1) << 32 | offset as u64)
            }
            Op::AndThen => Ok(u64::from(self.value(&args[0], 0)? != 0 && self.value(&args[1], 0)? != 0)),
            Op::OrElse => Ok(u64::from(self.value(&args[0], 0)? != 0 || self.value(&args[1], 0)? != 0)),
            Op::Choose => {
                let arm = if self.value(&args[0], 0)? != 0 { 1 } else { 2 };
                self.value(&args[arm], lane)
            }
            // The components that are dropped must be defined too.
            Op::Swizzle { first, step } => {
                Ok(self.lanes(&args[0])?[(first + lane * step) % args[0].ty.lanes])
            }
            Op::Literal => self.value(&args[lane], 0),
            _ => {
                let mut values = [0; 3];
                for (at, arg) in args.iter().enumerate() {
                    values[at] = self.value(arg, lane)?;
                }
                apply(*op, args[0].ty.scalar, *ty, values)
            }
        }
    }

    /// Reads and checks one component. Every component of an expression is asked for in its turn.
    fn load(&mut self, place: &Expr, lane: usize) -> Checked<u64> {
        let (Address(object, offset), scalar) = (self.address(place)?, place.ty.scalar);
        let component = Address(object, offset + lane * scalar.bytes());
        let value = scalar.read(self.bytes(component, scalar.bytes(), Use::Read)?);
        if scalar.is_float() && scalar.real(value).is_nan() { Err("a NaN is loaded") } else { Ok(value) }
    }

    fn address(&mut self, place: &Expr) -> Checked<Address> {
        let Op::Load { variable, access, part } = place.op else { unreachable!("a place is a load") };
        let program = self.machine.program;
        let element = program.variables[variable].ty;
        let Address(object, offset) = match access {
            Access::Whole => Address(variable, 0),
            Access::Element => self.element(variable, &place.args[0], element.bytes())?,
            Access::View | Access::Packed => self.element(variable, &place.args[0], place.ty.bytes())?,
        };
        let within = match part {
            None => 0,
            Some(part) if element.scalar == Scalar::Record => {
                program.fields[..part].iter().map(|ty| ty.bytes()).sum()
            }
            Some(part) => part * element.scalar.bytes(),
        };
        Ok(Address(object, offset + within))
    }

    fn element(&mut self, variable: VariableId, index: &Expr, stride: usize) -> Checked<Address> {
        let Address(object, start) = match self.machine.program.variables[variable].storage {
            Storage::Buffer { memory } => Address(memory, 0),
            Storage::Pointer => {
                let pointer = Scalar::Pointer.read(&self.item.private[self.machine.layout[variable].clone()]);
                Address(
                    ((pointer >> 32) as usize).checked_sub(1).ok_or("a null pointer")?,
                    pointer as u32 as usize,
                )
            }
            _ => Address(variable, 0),
        };
        let offset = start as i128 + index.ty.scalar.integer(self.value(index, 0)?) * stride as i128;
        let is_inside = (0..=self.size(object) as i128).contains(&offset);
        if is_inside { Ok(Address(object, offset as usize)) } else { Err("a pointer leaves its object") }
    }

    fn size(&self, object: VariableId) -> usize {
        let variable = &self.machine.program.variables[object];
        match variable.storage {
            Storage::Buffer { .. } if variable.space == Space::Constant => 1 << 15,
            Storage::Buffer { .. } => MAX_BUFFER_BYTES,
            _ => self.machine.layout[object].len(),
        }
    }

    fn bytes(&mut self, Address(object, offset): Address, size: usize, how: Use) -> Checked<&mut [u8]> {
        if offset + size > self.size(object) {
            return Err("an access is out of bounds");
        }
        let variable = &self.machine.program.variables[object];
        if variable.space == Space::Private || variable.storage == Storage::Pointer {
            return Ok(&mut self.item.private[self.machine.layout[object].start + offset..][..size]);
        }
        self.machine.shared[object].touch(offset, size, how, self.machine.clock)
    }
}
