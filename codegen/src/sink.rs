//! Moves loads, and the few operations that follow from each, down to their first use in the block.
//!
//! Kernels tend to load everything first, which needs more registers than there are. The rest of the order stays:
//! the optimiser interleaves independent vectors on purpose.

use ferrocl_ir::{Def, Effect, Function, Inst, Op, SecondaryMap, Space, Value};

use crate::cfg::Cfg;

/// The longest chain that moves. The CPU overlaps chains this short without help.
const LONGEST: u8 = 4;

#[derive(Clone, Copy, Default)]
struct State {
    block: usize,
    /// While it waits for a user, the length of the chain that it ends; otherwise 0.
    chain: u8,
    has_waiting_user: bool,
    /// Its chain may read local or private memory.
    reads_arena: bool,
}

struct Sinker<'a> {
    function: &'a Function,
    uses: &'a SecondaryMap<Value, u32>,
    states: SecondaryMap<Inst, State>,
    /// Those that read only buffers, and those that may read the arena.
    waiting: [Vec<Inst>; 2],
    order: Vec<Inst>,
}

pub fn sink(cfg: &mut Cfg) {
    let function = cfg.function;
    let states = SecondaryMap::with_capacity(function.insts.len());
    let mut sinker =
        Sinker { function, uses: &cfg.uses, states, waiting: Default::default(), order: Vec::new() };
    for (at, block) in (1..).zip(&mut cfg.blocks) {
        if block.insts.iter().any(|&inst| sinker.makes_vectors(inst)) {
            block.insts.iter().for_each(|&inst| sinker.visit(inst, at));
            sinker.flush(false);
            block.insts = std::mem::take(&mut sinker.order);
        }
    }
}

impl Sinker<'_> {
    fn makes_vectors(&self, inst: Inst) -> bool {
        self.function.results(inst).iter().any(|value| self.function.ty(value).wide)
    }

    fn maker(&self, value: Value) -> Option<Inst> {
        if let Def::Result(inst) = self.function.values[value].def { Some(inst) } else { None }
    }

    fn visit(&mut self, inst: Inst, block: usize) {
        let op = self.function.op(inst);
        if matches!(op, Op::Const(_) | Op::Lanes(_) | Op::Undef) {
            return self.order.push(inst);
        }
        if op.effect() == Effect::Writes {
            self.flush(
                matches!(op, Op::Store(access) if matches!(access.space, Space::Local | Space::Private)),
            );
        }
        let chain =
            self.chain(inst, block).filter(|&chain| chain <= LONGEST && op.effect() != Effect::Writes);
        self.states[inst] = State { block, chain: chain.unwrap_or(1), ..State::default() };
        if chain.is_none() {
            return self.place(inst);
        }
        let mut reads_arena = !op.is_pure()
            && !matches!(op, Op::Load(access) if matches!(access.space, Space::Global | Space::Constant));
        for &arg in self.function.args(inst) {
            if let Some(maker) = self.maker(arg) {
                let state = &mut self.states[maker];
                state.has_waiting_user = true;
                reads_arena |= state.chain > 0 && state.reads_arena;
            }
        }
        self.states[inst].reads_arena = reads_arena;
        self.waiting[usize::from(reads_arena)].push(inst);
    }

    /// The length of the waiting chain that an instruction would end, unless waiting would keep more registers
    /// of its result's kind in use.
    fn chain(&self, inst: Inst, block: usize) -> Option<u8> {
        let wide = self.makes_vectors(inst);
        let mut longest = 0;
        for &arg in self.function.args(inst) {
            let (ty, state) = (self.function.ty(arg), self.maker(arg).map(|maker| self.states[maker]));
            let state = state.filter(|state| state.block == block);
            match (state, self.uses[arg]) {
                _ if wide && !ty.wide => {}
                (Some(State { chain: chain @ 1.., .. }), 1) => longest = longest.max(chain),
                // An operand from elsewhere that others use is likely to stay anyway.
                (None, 2..) => {}
                _ if matches!(self.function.def(arg), Some((Op::Const(_) | Op::Lanes(_), _))) => {}
                _ => return None,
            }
        }
        Some(longest + 1)
    }

    fn place(&mut self, inst: Inst) {
        if std::mem::take(&mut self.states[inst].chain) > 0 {
            for &arg in self.function.args(inst) {
                self.maker(arg).inspect(|&maker| self.place(maker));
            }
            self.order.push(inst);
        }
    }

    /// Places all that waits, or only what a store to the arena could change.
    fn flush(&mut self, only_arena: bool) {
        let lists = &mut self.waiting[usize::from(only_arena)..];
        let mut waiting: Vec<Inst> = lists.iter_mut().flat_map(std::mem::take).collect();
        waiting.sort_unstable();
        for inst in waiting {
            if !self.states[inst].has_waiting_user {
                self.place(inst);
            }
        }
    }
}
