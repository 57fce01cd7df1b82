//! Moves loads, and the few operations that follow from each, down to their first use in the block.
//!
//! Kernels tend to load everything first, which needs more registers than there are. The rest of the order stays:
//! the optimiser interleaves independent vectors on purpose.

use ferrocl_ir::{Access, Def, Effect, Function, Inst, Op, SecondaryMap, Space, Value};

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
    /// The waiting instructions whose chains read only buffers.
    buffer_readers: Vec<Inst>,
    /// Those whose chains may read the arena.
    arena_readers: Vec<Inst>,
    order: Vec<Inst>,
}

pub fn sink(cfg: &mut Cfg) {
    let function = cfg.function;
    let mut sinker = Sinker {
        function,
        uses: &cfg.uses,
        states: SecondaryMap::with_capacity(function.insts.len()),
        buffer_readers: Vec::new(),
        arena_readers: Vec::new(),
        order: Vec::new(),
    };
    for (at, block) in (1..).zip(&mut cfg.blocks) {
        if block.insts.iter().any(|&inst| sinker.makes_vectors(inst)) {
            block.insts.iter().for_each(|&inst| sinker.visit(inst, at));
            sinker.place_all();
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
        let writes = op.effect() == Effect::Writes;
        match op {
            Op::Store(Access { space: Space::Local | Space::Private, .. }) => self.place_arena_readers(),
            _ if writes => self.place_all(),
            _ => {}
        }
        let chain = self.chain(inst, block).filter(|&chain| chain <= LONGEST && !writes);
        self.states[inst] = State { block, chain: chain.unwrap_or(1), ..State::default() };
        if chain.is_none() {
            return self.place(inst);
        }
        let reads_buffer = matches!(op, Op::Load(Access { space: Space::Global | Space::Constant, .. }));
        let mut reads_arena = !op.is_pure() && !reads_buffer;
        for &arg in self.function.args(inst) {
            if let Some(maker) = self.maker(arg) {
                let state = &mut self.states[maker];
                state.has_waiting_user = true;
                reads_arena |= state.chain > 0 && state.reads_arena;
            }
        }
        self.states[inst].reads_arena = reads_arena;
        if reads_arena { self.arena_readers.push(inst) } else { self.buffer_readers.push(inst) }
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

    fn place_all(&mut self) {
        self.arena_readers.append(&mut self.buffer_readers);
        self.place_arena_readers();
    }

    /// Places what a store to the arena could change. The end of each chain brings the rest with it.
    fn place_arena_readers(&mut self) {
        let mut waiting = std::mem::take(&mut self.arena_readers);
        waiting.sort_unstable();
        for inst in waiting {
            if !self.states[inst].has_waiting_user {
                self.place(inst);
            }
        }
    }
}
