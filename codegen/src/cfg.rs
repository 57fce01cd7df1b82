//! Flattens a function's tree of constructs into basic blocks.
//!
//! Blocks are numbered so that a definition comes before its uses and a loop's blocks are consecutive. Each
//! target of a branch has no other predecessor, so no edge is critical.

use std::ops::RangeInclusive;

use ferrocl_ir::{Effect, Function, Hint, Inst, Label, Op, SecondaryMap, Unary, Value, ValueRange};

pub struct Cfg<'a> {
    pub function: &'a Function,
    pub blocks: Vec<Block<'a>>,
    /// From each loop's header to the block that jumps back to it, in the order of the headers.
    pub loops: Vec<RangeInclusive<usize>>,
    /// How many operands name each value.
    pub uses: SecondaryMap<Value, u32>,
}

#[derive(Default)]
pub struct Block<'a> {
    pub params: ValueRange,
    pub insts: Vec<Inst>,
    pub exit: Exit<'a>,
    pub cold: bool,
    /// How many loops it is in.
    pub depth: u32,
    /// The header of the innermost of them.
    header: Option<usize>,
}

#[derive(Clone, Copy, Default)]
pub enum Exit<'a> {
    #[default]
    Return,
    Jump(usize, &'a [Value]),
    /// To the first block if the condition holds.
    Branch(Value, [usize; 2]),
}

impl Exit<'_> {
    pub fn targets(&self) -> &[usize] {
        match self {
            Exit::Return => &[],
            Exit::Jump(target, _) => std::slice::from_ref(target),
            Exit::Branch(_, targets) => targets,
        }
    }

    pub fn operands(&self) -> &[Value] {
        match self {
            Exit::Return => &[],
            Exit::Jump(_, args) => args,
            Exit::Branch(condition, _) => std::slice::from_ref(condition),
        }
    }
}

impl<'a> Cfg<'a> {
    pub fn new(function: &'a Function) -> Cfg<'a> {
        let mut flattener = Flattener {
            function,
            blocks: Vec::new(),
            numbers: Vec::new(),
            loops: Vec::new(),
            joins: SecondaryMap::new(),
            exits: Vec::new(),
        };
        let entry = flattener.reserve(function.params(), false);
        flattener.region(entry, function.body());
        let Flattener { mut blocks, numbers, mut loops, .. } = flattener;
        loops.sort_unstable_by_key(|blocks| *blocks.start());
        for block in &mut blocks {
            match &mut block.exit {
                Exit::Return => {}
                Exit::Jump(target, _) => *target = numbers[*target].number,
                Exit::Branch(_, targets) => *targets = targets.map(|target| numbers[target].number),
            }
        }
        let mut cfg =
            Cfg { function, blocks, loops, uses: SecondaryMap::with_capacity(function.values.len()) };
        cfg.drop_unused();
        crate::sink::sink(&mut cfg);
        cfg
    }

    fn drop_unused(&mut self) {
        let (function, uses) = (self.function, &mut self.uses);
        for block in self.blocks.iter_mut().rev() {
            block.exit.operands().iter().for_each(|&value| uses[value] += 1);
            block.insts.reverse();
            block.insts.retain(|&inst| {
                let needed = function.op(inst).effect() == Effect::Writes
                    || function.results(inst).iter().any(|value| uses[value] > 0);
                if needed {
                    function.args(inst).iter().for_each(|&value| uses[value] += 1);
                }
                needed
            });
            block.insts.reverse();
        }
    }

    /// The loops that a block is in, from the inside out.
    pub fn loops_around(&self, block: usize) -> impl Iterator<Item = &RangeInclusive<usize>> {
        let headers =
            std::iter::successors(self.blocks[block].header, |header| self.blocks[header - 1].header);
        headers.map(|header| &self.loops[self.loops.partition_point(|blocks| *blocks.start() < header)])
    }

    /// Whether a loop has no other inside it, apart from those in its cold regions.
    pub fn is_innermost(&self, blocks: &RangeInclusive<usize>) -> bool {
        let header = &self.blocks[*blocks.start()];
        self.blocks[blocks.clone()]
            .iter()
            .all(|block| block.depth == header.depth || block.cold != header.cold)
    }

    /// If a block jumps to one that branches on the constant that it is passed, where that branch goes.
    pub fn decided_branch(&self, from: usize) -> Option<usize> {
        let Exit::Jump(to, args) = self.blocks[from].exit else { return None };
        let Exit::Branch(condition, targets) = self.blocks[to].exit else { return None };
        let (flag, negated) = match self.function.def(condition) {
            Some((Op::Unary(Unary::Not), &[flag])) => (flag, true),
            _ => (condition, false),
        };
        let passed = args[self.blocks[to].params.iter().position(|param| param == flag)?];
        Some(targets[usize::from((self.function.constant(passed)? == 0) != negated)])
    }

    /// The order of the blocks in memory. Cold ones come last, and each loop is turned until it ends with an
    /// exit test, so that an iteration takes one branch.
    pub fn layout(&self) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.blocks.len()).collect();
        for range in self.loops.iter().rev() {
            let header = &self.blocks[*range.start()];
            let is_test = |block: &Block| {
                (block.depth, block.cold) == (header.depth, header.cold)
                    && matches!(block.exit, Exit::Branch(..))
                    && block.exit.targets().iter().any(|target| target > range.end())
            };
            if let Some(last) = self.blocks[range.clone()].iter().rposition(is_test) {
                order[range.clone()].rotate_left(last + 1);
            }
        }
        order.sort_by_key(|&block| self.blocks[block].cold);
        order
    }
}

/// A block that can be jumped to before it has its number.
#[derive(Clone, Copy)]
struct Reserved {
    number: usize,
    params: ValueRange,
    cold: bool,
}

/// A region, and the block that is reserved for it.
type Deferred<'a> = (usize, &'a [Inst]);

struct Flattener<'a> {
    function: &'a Function,
    blocks: Vec<Block<'a>>,
    numbers: Vec<Reserved>,
    loops: Vec<RangeInclusive<usize>>,
    /// Where a break to a label goes, and the loop depth there.
    joins: SecondaryMap<Label, Option<(usize, usize)>>,
    /// For each open loop, its header and the regions that leave it, which are placed after it.
    exits: Vec<(usize, Vec<Deferred<'a>>)>,
}

impl<'a> Flattener<'a> {
    fn reserve(&mut self, params: ValueRange, cold: bool) -> usize {
        self.numbers.push(Reserved { number: 0, params, cold });
        self.numbers.len() - 1
    }

    fn open(&mut self, reserved: usize) {
        let Reserved { params, cold, .. } = self.numbers[reserved];
        self.numbers[reserved].number = self.blocks.len();
        self.blocks.push(Block {
            params,
            cold,
            depth: self.exits.len() as u32,
            header: self.exits.last().map(|&(header, _)| self.numbers[header].number),
            ..Block::default()
        });
    }

    fn current(&mut self) -> &mut Block<'a> {
        self.blocks.last_mut().expect("a block is open")
    }

    fn region(&mut self, reserved: usize, region: &'a [Inst]) {
        self.open(reserved);
        self.insts(region);
    }

    fn insts(&mut self, region: &'a [Inst]) {
        for &inst in region {
            let args = self.function.args(inst);
            match self.function.op(inst) {
                Op::Break(label) => {
                    self.current().exit =
                        self.joins[label].map_or(Exit::Return, |(join, _)| Exit::Jump(join, args));
                }
                Op::Continue(_) => {
                    let (header, _) = self.exits.last().expect("a loop is open");
                    self.current().exit = Exit::Jump(*header, args);
                }
                Op::Block(label) | Op::If(label) | Op::Loop(label) => self.construct(inst, label),
                _ => self.current().insts.push(inst),
            }
        }
    }

    fn construct(&mut self, inst: Inst, label: Label) {
        let function = self.function;
        let (construct, args, cold) = (&function.constructs[label], function.args(inst), self.current().cold);
        let join = self.reserve(function.results(inst), cold);
        self.joins[label] = Some((join, self.exits.len()));
        match function.op(inst) {
            Op::If(_) => {
                let mut arms = [0, 1].map(|arm| {
                    self.reserve(ValueRange::default(), cold || construct.hint == Hint::Cold(arm))
                });
                let is_guard = construct.breaks == construct.regions[1] && function.results(inst).is_empty();
                if is_guard {
                    arms[1] = join;
                }
                self.current().exit = Exit::Branch(args[0], arms);
                for (&arm, region) in arms.iter().zip(&construct.regions).take(2 - usize::from(is_guard)) {
                    match self.leaves_loop(region).then(|| self.exits.last_mut()).flatten() {
                        Some((_, exits)) => exits.push((arm, region)),
                        None => self.region(arm, region),
                    }
                }
            }
            Op::Loop(_) => {
                let header = self.reserve(construct.params, cold);
                self.current().exit = Exit::Jump(header, args);
                self.exits.push((header, Vec::new()));
                self.region(header, &construct.regions[0]);
                self.loops.push(self.numbers[header].number..=self.blocks.len() - 1);
                for (arm, region) in self.exits.pop().expect("the loop is open").1.into_iter().rev() {
                    self.region(arm, region);
                }
            }
            _ => self.insts(&construct.regions[0]),
        }
        if !construct.breaks.is_empty() {
            self.open(join);
        }
    }

    /// Whether no path through a region stays in the innermost loop.
    fn leaves_loop(&self, region: &[Inst]) -> bool {
        let stays = |inst: Inst| match self.function.op(inst) {
            Op::Break(label) => self.joins[label].is_some_and(|(_, depth)| depth == self.exits.len()),
            _ => false,
        };
        !self.exits.is_empty()
            && !region.last().is_some_and(|&inst| stays(inst))
            && !self.function.contains(region, &mut |inst| stays(inst))
    }
}
