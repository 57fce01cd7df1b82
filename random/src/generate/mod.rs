//! Makes a random program. Most of it is race-free and in bounds by construction. The rest is left to
//! chance, so that indices need not all be masked: a statement that proves undefined is taken out.

mod expr;
mod idiom;
mod launch;
mod place;
mod stmt;

use fastrand::Rng;

use crate::evaluate;
use crate::tree::*;
use crate::types::Scalar::{self, *};
use crate::types::Type;
use place::{Output, Shuffle, Tile};
use stmt::Flow;

/// Layouts without padding, whose bytes would have no promised value.
const RECORDS: [&[Type]; 4] = [
    &[UInt.times(1), Int.times(1), Float.times(1)],
    &[ULong.times(1), UInt.times(1), UShort.times(1), UChar.times(1), Char.times(1)],
    &[Float.times(2), Int.times(1), Short.times(2)],
    &[UInt.times(4), Long.times(1), Float.times(1), UInt.times(1)],
];

pub struct Generated {
    pub program: Program,
    pub answer: Vec<Vec<u8>>,
    /// Why each statement that was taken out had to go.
    pub removed: Vec<&'static str>,
}

pub fn generate(seed: u64) -> Generated {
    let mut random = Rng::with_seed(seed);
    loop {
        let (mut program, mut removed) = (Generator::new(random.fork()).finish(), Vec::new());
        loop {
            let undefined = match evaluate::answer(&program) {
                Ok(answer) if answer.iter().all(Vec::is_empty) => break,
                Ok(answer) => return Generated { program, answer, removed },
                Err(undefined) => undefined,
            };
            let Some((block, index)) = program.find(undefined.at) else { break };
            block.remove(index);
            removed.push(undefined.why);
        }
    }
}

/// The variables of the function being made.
#[derive(Default)]
struct Scope {
    function: FunctionId,
    /// The item's number in the launch and in its group, then other indices made from ids.
    ids: Vec<VariableId>,
    values: Vec<VariableId>,
    /// These hold the same value in a whole group.
    uniforms: Vec<VariableId>,
    /// The counters of the enclosing loops, and whether each is uniform.
    counters: Vec<(VariableId, bool)>,
    arrays: Vec<VariableId>,
    /// Each pointer, and the arrays or buffers that it may point into.
    pointers: Vec<(VariableId, Vec<VariableId>)>,
    /// The tile that is being written, and where each item writes.
    writing: Option<(VariableId, Shuffle)>,
}

struct Generator {
    random: Rng,
    program: Program,
    scope: Scope,
    /// The scalar types that this program uses. Leaving some out makes the others denser.
    scalars: Vec<Scalar>,
    /// A short kernel gets the optimisations that a long one has no budget for.
    is_short: bool,
    has_vectors: bool,
    has_records: bool,
    has_gotos: bool,
    /// Whether it may tell its work-groups apart.
    has_groups: bool,
    /// Near the number of work-items, and a small number.
    limit: VariableId,
    small: VariableId,
    inputs: Vec<VariableId>,
    outputs: Vec<Output>,
    tiles: Vec<Tile>,
    /// Buffers that only one atomic operation touches.
    totals: Vec<(VariableId, Op)>,
    /// Finished functions, and whether each needs the whole group.
    callees: Vec<(FunctionId, bool)>,
    labels: usize,
    /// The statements still to be made.
    budget: usize,
}

impl Generator {
    fn new(mut random: Rng) -> Self {
        let has_groups = random.u8(..10) < 7;
        let is_short = random.u8(..3) > 0;
        let launch = launch::choose(&mut random, has_groups, is_short);
        let fields = RECORDS[random.usize(..RECORDS.len())];
        let rare = Scalar::NUMBERS.into_iter().filter(|_| random.u8(..3) == 0);
        let scalars = rare.chain([UInt, UInt, Int]).collect();
        Self {
            program: Program { fields, variables: Vec::new(), functions: vec![Function::default()], launch },
            scope: Scope::default(),
            scalars,
            has_vectors: random.u8(..3) == 0,
            has_records: random.u8(..4) == 0,
            has_gotos: random.u8(..4) == 0,
            has_groups,
            is_short,
            limit: 0,
            small: 0,
            inputs: Vec::new(),
            outputs: Vec::new(),
            tiles: Vec::new(),
            totals: Vec::new(),
            callees: Vec::new(),
            labels: 0,
            budget: random.usize(if is_short { 1..7 } else { 4..36 }),
            random,
        }
    }

    fn finish(mut self) -> Program {
        self.arguments();
        let tiles = std::mem::take(&mut self.tiles);
        let mut body = self.prologue();
        self.tiles = tiles;
        for tile in self.tiles.clone() {
            body.extend(self.fill(tile));
        }
        // Large launches are few, and only they give each thread its own tally without being hot.
        if self.items() >= launch::MANY_ITEMS && self.percent(40) {
            body.extend(self.tally());
        }
        while self.budget > 0 {
            body.extend(self.block(Flow::function(true)));
        }
        if self.percent(20) {
            body.extend(self.calls_in_bulk());
        }
        body.extend(self.digest());
        self.program.functions[KERNEL].body = body;
        self.program
    }

    fn percent(&mut self, chance: u8) -> bool {
        self.random.u8(..100) < chance
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    fn items(&self) -> usize {
        self.program.launch.global.iter().product()
    }

    fn group_size(&self) -> usize {
        self.program.launch.local.map_or(1, |local| local.iter().product())
    }

    fn declare(&mut self, stem: &str, space: Space, ty: impl Into<Type>, storage: Storage) -> VariableId {
        let (id, owner) = (self.program.variables.len(), self.scope.function);
        self.program.variables.push(Variable {
            name: format!("{stem}{id}"),
            owner,
            space,
            ty: ty.into(),
            storage,
        });
        id
    }

    fn single(&mut self, stem: &str, ty: impl Into<Type>) -> VariableId {
        self.declare(stem, Space::Private, ty, Storage::Single)
    }

    fn buffer(&mut self, stem: &str, space: Space, ty: impl Into<Type>) -> VariableId {
        self.declare(stem, space, ty, Storage::Buffer { memory: self.program.variables.len() })
    }

    /// Another argument for the same buffer.
    fn alias(&mut self, buffer: VariableId) -> VariableId {
        let Variable { space, ty, storage, .. } = self.program.variables[buffer];
        self.declare("alias", space, ty, storage)
    }

    fn scalar(&mut self) -> Scalar {
        self.pick(&self.scalars.clone())
    }

    fn index_type(&mut self) -> Scalar {
        self.pick(&[Int, Int, Int, UInt, UInt, ULong])
    }

    fn number_type(&mut self) -> Type {
        let lanes = if self.has_vectors && self.percent(40) { self.pick(&[2, 2, 3, 4, 4, 8]) } else { 1 };
        self.scalar().times(lanes)
    }

    /// A type for an array's elements.
    fn stored_type(&mut self) -> Type {
        if self.has_records && self.percent(35) {
            return Record
                .times(self.program.fields.iter().map(|ty| ty.bytes()).sum::<usize>() / Record.bytes());
        }
        let Type { scalar, lanes } = self.number_type();
        scalar.times(lanes.next_power_of_two())
    }

    fn arguments(&mut self) {
        let limit = self.items() - if self.percent(30) { 0 } else { self.random.usize(..self.items()) / 2 };
        let (small, ty) = (self.random.u64(1..6), self.index_type());
        self.limit = self.declare("n", Space::Private, ty, Storage::Value(limit as u64));
        self.small = self.declare("s", Space::Private, Int, Storage::Value(small));
        let (ty, bits) = (self.scalar(), self.random.u64(..));
        let any = self.declare("u", Space::Private, ty, Storage::Value(ty.sample(bits)));
        self.scope.uniforms = vec![any];
        for _ in 0..self.random.usize(1..4) {
            let (space, ty) =
                (if self.percent(15) { Space::Constant } else { Space::Global }, self.stored_type());
            let input = self.buffer("in", space, ty);
            self.inputs.push(input);
            if self.percent(25) {
                let twin = self.buffer("in", space, ty);
                self.inputs.push(twin);
            }
        }
        for _ in 0..self.random.usize(1..3) {
            let ty = self.stored_type();
            let output = Output {
                variable: self.buffer("out", Space::Global, ty),
                shuffle: self.shuffle(),
                slots: self.pick(&[1, 1, 1, 2, 3, 4]),
                interleaved: self.percent(60),
            };
            self.outputs.push(output);
            if self.percent(30) {
                let variable = self.alias(output.variable);
                self.outputs.push(Output { variable, ..output });
            }
        }
        for _ in 0..if self.has_groups { self.random.usize(..3) } else { 0 } {
            // Shuffles reach up to the next multiple of 16.
            let (ty, length) = (self.stored_type(), self.group_size().next_multiple_of(16) + 16);
            let variable = match self.random.u8(..5) {
                0 => self.buffer("shared", Space::Global, ty),
                1 => self.declare("tile", Space::Local, ty, Storage::LocalArgument(length)),
                _ => self.declare("tile", Space::Local, ty, Storage::Array(length)),
            };
            self.tiles.push(Tile { variable, length });
        }
        if self.percent(30) {
            let ty = self.pick(&[Int, UInt]);
            let total = (self.buffer("total", Space::Global, ty), self.atomic_op());
            self.totals.push(total);
        }
    }

    /// Declares a function's variables, and gives them their first values.
    fn prologue(&mut self) -> Vec<Stmt> {
        let mut body = Vec::new();
        let local = if self.has_groups { Id::Local } else { Id::Global };
        let axes = (0..self.program.launch.dimensions).flat_map(|axis| [(Id::Global, axis), (local, axis)]);
        let numbers = [("g", self.linear(Id::Global)), ("l", self.linear(local))];
        let parts: Vec<_> = axes.map(|(id, axis)| ("x", self.coordinate(id, axis))).collect();
        for (stem, value) in numbers.into_iter().chain(parts) {
            let ty = self.index_type();
            let variable = self.single(stem, ty);
            self.scope.ids.push(variable);
            body.push(Stmt::assign(self.whole(variable), value.to(ty)));
        }
        let (uniforms, values) = if self.is_short { (1, 1) } else { (2, self.random.usize(1..5)) };
        for stem in [vec!["u"; uniforms], vec!["v"; values]].concat() {
            let ty = if stem == "u" {
                self.scalar().into()
            } else if self.percent(20) {
                self.stored_type()
            } else {
                self.number_type()
            };
            let (variable, value) =
                (self.single(stem, ty), self.expr(ty, usize::from(!self.is_short), stem == "u"));
            body.push(Stmt::assign(self.whole(variable), value));
            if stem == "u" { &mut self.scope.uniforms } else { &mut self.scope.values }.push(variable);
        }
        for _ in 0..self.pick(if self.is_short { &[0, 0, 0, 1] } else { &[0, 1, 1, 2] }) {
            let ty =
                if self.percent(30) { self.program.variables[self.inputs[0]].ty } else { self.stored_type() };
            let length = self.pick(&[2, 3, 4, 5, 8, 16, 33]);
            let array = self.declare("a", Space::Private, ty, Storage::Array(length));
            if length < 16 && self.percent(60) {
                body.push(
                    self.each_element(array, |this, element| Stmt::assign(element, this.expr(ty, 1, false))),
                );
            }
            self.scope.arrays.push(array);
        }
        if self.percent(30) {
            let all = [&self.inputs[..], &self.scope.arrays].concat();
            let first = self.pick(&all);
            let Variable { space, ty, .. } = self.program.variables[first];
            let space = if space != Space::Constant && self.percent(40) { Space::Generic } else { space };
            let alike = |&id: &VariableId| {
                let other = &self.program.variables[id];
                other.ty == ty
                    && (other.space == space || (space == Space::Generic && other.space != Space::Constant))
            };
            let targets: Vec<_> = all.into_iter().filter(alike).collect();
            let pointer = self.declare("p", space, ty, Storage::Pointer);
            body.push(Stmt::assign(self.whole(pointer), self.address(&targets)));
            self.scope.pointers.push((pointer, targets));
        }
        body
    }

    /// Folds the function's variables into one number, which is its result.
    fn digest(&mut self) -> Vec<Stmt> {
        let hash = self.single("h", UInt);
        let mix = move |this: &mut Self, value: Expr| {
            let mixed = this.whole(hash).by(Op::Mul, 31).with(Op::Add, this.summary(value));
            Stmt::assign(this.whole(hash), mixed)
        };
        let mut body = Vec::new();
        for variable in [&self.scope.values[..], &self.scope.uniforms].concat() {
            body.push(mix(self, self.whole(variable)));
        }
        for array in self.scope.arrays.clone() {
            if self.program.variables[array].owner == self.scope.function && self.percent(60) {
                body.push(self.each_element(array, mix));
            }
        }
        if self.scope.function == KERNEL {
            let result = self.buffer("result", Space::Global, UInt);
            body.push(Stmt::assign(self.element(result, self.whole(self.scope.ids[0])), self.whole(hash)));
        } else {
            let ty = self.program.functions[self.scope.function].result.expect("a callee has a result");
            self.scope.values.push(hash);
            let result = self.single("r", ty);
            let value = if ty.lanes == 1 { self.whole(hash).to(ty.scalar) } else { self.expr(ty, 2, false) };
            body.extend([
                Stmt::assign(self.whole(result), value),
                Stmt::new(Kind::Return, [self.whole(result)]),
            ]);
        }
        body
    }

    /// Makes a function. If the whole group calls it `together`, it may have barriers.
    fn callee(&mut self, result: Type, together: bool) -> FunctionId {
        let function = self.program.functions.len();
        let noinline = self.percent(30);
        self.program.functions.push(Function { result: Some(result), noinline, ..Function::default() });
        // Passing the kernel's arrays makes their addresses escape.
        let arrays =
            self.scope.arrays.iter().copied().filter(|&id| self.program.variables[id].owner == KERNEL);
        let scope =
            Scope { function, arrays: arrays.collect(), writing: self.scope.writing, ..Scope::default() };
        let caller = std::mem::replace(&mut self.scope, scope);
        let ty = self.stored_type();
        let parameters = vec![self.single("u", UInt), self.single("v", ty)];
        self.scope.uniforms.push(parameters[0]);
        self.scope.values.push(parameters[1]);
        let body = [self.prologue(), self.block(Flow::function(together)), self.digest()].concat();
        self.program.functions[function] = Function { parameters, result: Some(result), noinline, body };
        self.scope = caller;
        self.callees.push((function, together));
        function
    }
}
