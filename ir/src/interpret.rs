//! Runs IR slowly and plainly, as the reference in tests.

use smallvec::{SmallVec, smallvec};

use crate::{
    Access, Atomic, Binary, Func, Function, Inst, Label, Op, PrimaryMap, SecondaryMap, Type, Value, fold,
};

/// The bits in each lane of a value; a scalar has one.
pub type Lanes = SmallVec<[u64; 1]>;

/// Runs one thread of control. An address is an index into `memory`, and one outside it panics.
pub struct Machine<'a> {
    pub functions: &'a PrimaryMap<Func, Function>,
    pub lanes: usize,
    pub memory: Vec<u8>,
    /// Gives the result of each operation that depends on a launch or on the host, from its operands.
    pub outside: &'a mut dyn FnMut(Op, &[u64]) -> u64,
}

type Frame = SecondaryMap<Value, Lanes>;

impl Machine<'_> {
    /// Calls a function whose parameters and results are scalars.
    pub fn call(&mut self, func: Func, args: &[u64]) -> Vec<u64> {
        let function = &self.functions[func];
        let (mut frame, top) = (Frame::with_capacity(function.values.len()), self.memory.len());
        function.params().iter().zip(args).for_each(|(param, &bits)| frame[param] = smallvec![bits]);
        let (_, results) = self.region(function, &mut frame, function.body());
        self.memory.truncate(top);
        results.iter().map(|lanes| lanes[0]).collect()
    }

    /// Runs a region, and gives the jump that ends it with its arguments.
    fn region(&mut self, function: &Function, frame: &mut Frame, region: &[Inst]) -> (Op, Vec<Lanes>) {
        for &inst in region {
            let op = function.op(inst);
            let args: Vec<Lanes> = function.args(inst).iter().map(|&arg| frame[arg].clone()).collect();
            let results = match (op, op.construct()) {
                (Op::Break(_) | Op::Continue(_), _) => return (op, args),
                (_, Some(label)) => match self.construct(function, frame, op, label, args) {
                    (jump, results) if jump == Op::Break(label) => results,
                    outer => return outer,
                },
                _ => self.instruction(function, inst, &args),
            };
            function.results(inst).iter().zip(results).for_each(|(value, lanes)| frame[value] = lanes);
        }
        unreachable!("a region ends with a jump")
    }

    fn construct(
        &mut self,
        function: &Function,
        frame: &mut Frame,
        op: Op,
        label: Label,
        args: Vec<Lanes>,
    ) -> (Op, Vec<Lanes>) {
        let region = function.region(label, usize::from(op == Op::If(label) && args[0][0] == 0));
        let mut exit = (Op::Continue(label), args);
        while exit.0 == Op::Continue(label) {
            function.constructs[label]
                .params
                .iter()
                .zip(exit.1)
                .for_each(|(param, lanes)| frame[param] = lanes);
            exit = self.region(function, frame, region);
        }
        exit
    }

    fn instruction(&mut self, function: &Function, inst: Inst, args: &[Lanes]) -> Vec<Lanes> {
        let op = function.op(inst);
        let last = function.args(inst).last().map_or(Type::I64, |&arg| function.ty(arg));
        let ty = function.results(inst).iter().next().map_or(last, |value| function.ty(value));
        let width = if ty.wide { self.lanes } else { 1 };
        let lane =
            |at: usize| args.iter().map(|lanes| lanes[at % lanes.len()]).collect::<SmallVec<[u64; 4]>>();
        match op {
            Op::Load(access) | Op::Store(access) => return self.transfer(op, access, width, args),
            Op::Atomic(atomic, access) => return self.atomic(atomic, access, &lane(0)),
            Op::Call(callee) => {
                return self.call(callee, &lane(0)).into_iter().map(|bits| smallvec![bits]).collect();
            }
            _ => {}
        }
        let result = (0..width).map(|at| match op {
            Op::Undef | Op::Fence => 0,
            Op::Lanes(pattern) => function.patterns[pattern][at],
            Op::Splat => args[0][0],
            Op::Extract(from) => args[0][usize::from(from)],
            Op::Shuffle(pattern) => {
                let from = function.patterns[pattern][at] as usize;
                args.get(from / width).map_or(0, |source| source[from % width])
            }
            Op::Permute => args[0][args[1][at] as usize % width],
            Op::Any => args[0].contains(&1).into(),
            Op::All => (!args[0].contains(&0)).into(),
            Op::MaskBits => args[0].iter().rev().fold(0, |bits, on| bits << 1 | on),
            Op::Alloca { size, align, .. } => {
                let address = (self.memory.len() + 1).next_multiple_of(align.max(1).into());
                self.memory.resize(address + size as usize, 0);
                address as u64
            }
            _ => fold::evaluate(op, last, ty, &lane(at))
                .unwrap_or_else(|| (self.outside)(op, &lane(at)) & ty.ones()),
        });
        vec![result.collect()]
    }

    fn transfer(&mut self, op: Op, access: Access, width: usize, args: &[Lanes]) -> Vec<Lanes> {
        let args: Vec<&Lanes> = args.iter().collect();
        let operands = access.operands(&args);
        let contiguous = operands.base.len() == 1 && operands.index.is_none_or(|index| index.len() == 1);
        let size = access.mem.bytes() as usize;
        let mut loaded: Vec<Lanes> = vec![smallvec![0; width]; access.count.into()];
        for at in (0..width).filter(|&at| operands.mask.is_none_or(|mask| mask[at] == 1)) {
            let pick = |lanes: &Lanes| lanes[at % lanes.len()];
            let start = address(access, pick(operands.base), operands.index.map(pick));
            let start = start.wrapping_add(if contiguous { at * size } else { 0 });
            for (part, bytes) in self.memory[start..][..access.bytes() as usize].chunks_mut(size).enumerate()
            {
                match op {
                    Op::Load(_) => loaded[part][at] = access.mem.decode(bytes),
                    _ => bytes.copy_from_slice(&operands.values[part][at].to_le_bytes()[..size]),
                }
            }
        }
        loaded
    }

    fn atomic(&mut self, atomic: Atomic, access: Access, args: &[u64]) -> Vec<Lanes> {
        let (operands, ty, size) = (access.operands(args), access.mem.ty(), access.mem.bytes() as usize);
        let bytes = &mut self.memory[address(access, operands.base, operands.index)..][..size];
        let old = access.mem.decode(bytes);
        let new = match (atomic, operands.values) {
            (Atomic::Store | Atomic::Exchange, &[new]) => new,
            (Atomic::CompareExchange, &[expected, new]) if old == expected => new,
            (Atomic::Update(Binary::Min | Binary::Max), &[value])
                if ty.is_float() && fold::read(ty, value).is_nan() =>
            {
                old
            }
            (Atomic::Update(op), &[value]) => {
                fold::evaluate(Op::Binary(op), ty, ty, &[old, value]).unwrap_or(old)
            }
            _ => old,
        };
        bytes.copy_from_slice(&new.to_le_bytes()[..size]);
        vec![smallvec![old]]
    }
}

fn address(access: Access, base: u64, index: Option<u64>) -> usize {
    base.wrapping_add_signed(Type::I32.signed(index.unwrap_or(0)) + i64::from(access.offset)) as usize
}
