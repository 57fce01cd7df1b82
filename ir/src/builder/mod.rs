//! Makes a function, simplifying as it goes.
//!
//! A pure operation is folded (`simplify`), shared with an equal one that is in scope, and placed outside
//! every loop that none of its operands depends on. A construct is reduced when it is closed (`control`).
//! After a jump, whatever is emitted until the region closes is dropped, so callers need not track that.

mod bounds;
mod control;
mod ops;
mod simplify;

use std::collections::hash_map::Entry;

use cranelift_entity::packed_option::ReservedValue;
use rustc_hash::FxHashMap;

use crate::{
    Construct, Def, EntityRef, Function, Inst, InstData, Label, Loc, Op, Pattern, Type, Value, ValueData,
    ValueRange, Values,
};
pub use control::Emitter;
pub use ops::Operand;

pub struct Builder {
    function: Function,
    /// The source position of the instructions emitted from now on.
    pub loc: Loc,
    /// The open regions, outermost first.
    open: Vec<Region>,
    /// The depths of the open loops, outermost first.
    loops: Vec<usize>,
    scopes: Vec<Scope>,
    facts: Vec<Facts>,
    shared: FxHashMap<(Op, Type, [Value; 3]), Value>,
    patterns: FxHashMap<Vec<u64>, Pattern>,
}

struct Region {
    /// The construct's operation and operands.
    op: Op,
    args: Values,
    loc: Loc,
    insts: Vec<Inst>,
    scope: u32,
    /// The scope of an `if`'s first region, once the second is open.
    first_scope: Option<u32>,
    /// The depth of the innermost cold region around this one, past which nothing is hoisted.
    floor: usize,
    reachable: bool,
    /// For a loop, how many operations have been placed just before it.
    hoisted: u32,
}

/// What became of a region, which decides where its values can be used.
#[derive(Clone, Copy)]
enum Scope {
    Open { depth: u32 },
    Closed,
    MergedInto(u32),
}

#[derive(Clone, Copy)]
struct Facts {
    scope: u32,
    /// No lane, read as unsigned, is above this.
    bound: u64,
}

/// Past this many, cheap operations stay in a loop: they would only be reloaded there, and slow register allocation.
const MOST_HOISTED: u32 = 400;

/// The scope of values emitted in unreachable code.
const NOWHERE: u32 = 0;

impl Builder {
    /// Opens the body of a function. Its parameters are [`Builder::params`].
    pub fn new(name: impl Into<String>, params: &[Type], results: &[Type]) -> Builder {
        let mut builder = Builder {
            function: Function { name: name.into(), result_types: results.to_vec(), ..Function::default() },
            loc: Loc::default(),
            open: Vec::new(),
            loops: Vec::new(),
            scopes: vec![Scope::Closed],
            facts: Vec::new(),
            shared: FxHashMap::default(),
            patterns: FxHashMap::default(),
        };
        let body = builder.function.constructs.push(Construct::default());
        builder.open_region(Op::Block(body), &[], false);
        builder.function.constructs[body].params = builder.new_values(params, Def::Param(body), 0);
        builder
    }

    /// Opens a function with another's name, attributes and signature.
    pub fn like(other: &Function) -> Builder {
        let mut builder = Builder::new(other.name.clone(), &other.param_types(), &other.result_types);
        (builder.function.linkage, builder.function.inline) = (other.linkage, other.inline);
        builder.function.loc = other.loc;
        builder.reserve(other.insts.len());
        builder
    }

    /// Makes room for this many more instructions.
    pub fn reserve(&mut self, insts: usize) {
        self.function.insts.reserve(insts);
        self.function.values.reserve(insts);
        self.function.operands.reserve(2 * insts);
        self.facts.reserve(insts);
        self.shared.reserve(insts);
    }

    /// Closes the body. If control can reach its end, the function returns undefined values there.
    pub fn finish(mut self) -> Function {
        assert_eq!(self.open.len(), 1, "a construct is still open");
        if self.is_reachable() {
            let results: Values =
                self.function.result_types.clone().iter().map(|&ty| self.undef(ty)).collect();
            self.ret(&results);
        }
        self.function.constructs[Function::BODY].regions[0] = std::mem::take(&mut self.open[0].insts);
        self.function.bounds = self.facts.iter().map(|facts| facts.bound).collect();
        self.function
    }

    /// The function so far, for looking at values and their definitions.
    pub fn function(&self) -> &Function {
        &self.function
    }

    pub fn params(&self) -> Values {
        self.function.params().iter().collect()
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.function.ty(value)
    }

    /// The bits of a value that is a constant.
    #[inline]
    pub fn known(&self, value: Value) -> Option<u64> {
        self.function.constant(value)
    }

    pub fn is_reachable(&self) -> bool {
        self.current().reachable
    }

    /// Whether a value can be used here.
    pub fn in_scope(&self, value: Value) -> bool {
        self.depth(value).is_some()
    }

    pub fn open_loops(&self) -> usize {
        self.loops.len()
    }

    /// How many of the open loops a value is defined inside.
    pub fn loop_depth(&self, value: Value) -> usize {
        let depth = self.depth(value).unwrap_or(usize::MAX);
        self.loops.partition_point(|&inner| inner <= depth)
    }

    /// Emits a pure operation with one result of type `ty`, or gives a value that is equal to it.
    pub fn pure(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        debug_assert!(op.is_pure(), "{op:?}");
        let mut key = [Value::reserved_value(); 3];
        let (operands, _) = key.split_at_mut(args.len());
        operands.copy_from_slice(args);
        self.order_operands(op, operands);
        if let Some(value) = self.simplify(op, operands, ty) {
            return value;
        }
        let constant = matches!(op, Op::Const(_) | Op::Undef | Op::Lanes(_));
        if !constant && !self.is_reachable() {
            return self.undef(ty);
        }
        let fresh = Value::new(self.function.values.len());
        match self.shared.entry((op, ty, key)) {
            Entry::Occupied(found)
                if resolve(&self.scopes, self.facts[found.get().index()].scope).is_some() =>
            {
                return *found.get();
            }
            entry => drop(entry.insert_entry(fresh)),
        }
        let args = &key[..args.len()];
        let depth = if constant { 0 } else { self.placement(op, args) };
        self.append(depth, op, args, &[ty]);
        self.facts[fresh.index()].bound = self.bound_of(op, args, ty);
        fresh
    }

    /// Emits any operation that is not control flow, with results of these types.
    pub fn emit(&mut self, op: Op, args: &[Value], results: &[Type]) -> Values {
        if op.is_pure() {
            return smallvec::smallvec![self.pure(op, args, results[0])];
        }
        if !self.is_reachable() {
            return results.iter().map(|&ty| self.undef(ty)).collect();
        }
        let inst = self.append(self.open.len() - 1, op, args, results);
        let results = self.function.results(inst);
        for value in results.iter() {
            self.facts[value.index()].bound = self.bound_of(op, args, self.ty(value));
        }
        results.iter().collect()
    }

    /// Interns one constant for each lane.
    pub fn pattern(&mut self, lanes: &[u64]) -> Pattern {
        if let Some(&pattern) = self.patterns.get(lanes) {
            return pattern;
        }
        let pattern = self.function.patterns.push(lanes.to_vec());
        self.patterns.insert(lanes.to_vec(), pattern);
        pattern
    }

    fn current(&self) -> &Region {
        self.open.last().expect("the body is open")
    }

    fn current_mut(&mut self) -> &mut Region {
        self.open.last_mut().expect("the body is open")
    }

    /// The depth of the open region that defines a value.
    fn depth(&self, value: Value) -> Option<usize> {
        resolve(&self.scopes, self.facts[value.index()].scope)
    }

    /// The depth at which a pure operation on these operands runs least often.
    fn placement(&mut self, op: Op, args: &[Value]) -> usize {
        let here = self.open.len() - 1;
        if self.loops.is_empty() {
            return here;
        }
        let needed =
            args.iter().map(|&arg| self.depth(arg).unwrap_or(here)).fold(self.current().floor, usize::max);
        let has_room = |depth: usize| self.open[depth].hoisted < MOST_HOISTED || op.cost() != 1;
        let Some(&outermost) = self.loops.iter().find(|&&depth| depth > needed && has_room(depth)) else {
            return here;
        };
        self.open[outermost].hoisted += 1;
        outermost - 1
    }

    /// Adds an instruction to an open region, and so before any construct that is open in it.
    fn append(&mut self, depth: usize, op: Op, args: &[Value], results: &[Type]) -> Inst {
        let inst = self.new_inst(depth, op, args, results);
        let region = &mut self.open[depth];
        // A constant that unreachable code asks for must still stand before the jump that ended the region.
        let end = region.insts.len();
        region.insts.insert(if region.reachable { end } else { 0 }, inst);
        inst
    }

    fn new_inst(&mut self, depth: usize, op: Op, args: &[Value], results: &[Type]) -> Inst {
        let inst = self.function.insts.next_key();
        let results = self.new_values(results, Def::Result(inst), depth);
        let first_arg = self.function.operands.len() as u32;
        self.function.operands.extend_from_slice(args);
        self.function.insts.push(InstData {
            op,
            results,
            loc: self.loc,
            first_arg,
            arg_count: args.len() as u32,
        })
    }

    fn new_values(&mut self, types: &[Type], def: Def, depth: usize) -> ValueRange {
        let start = self.function.values.len() as u32;
        for &ty in types {
            self.function.values.push(ValueData { ty, def });
            self.facts.push(Facts { scope: self.open[depth].scope, bound: ty.ones() });
        }
        ValueRange { start, len: types.len() as u32 }
    }

    fn open_region(&mut self, op: Op, args: &[Value], cold: bool) {
        let depth = self.open.len();
        let (reachable, floor) = self.open.last().map_or((true, 0), |outer| (outer.reachable, outer.floor));
        let scope = if reachable { self.scopes.len() as u32 } else { NOWHERE };
        self.scopes.push(Scope::Open { depth: depth as u32 });
        let floor = if cold { depth } else { floor };
        let (args, loc) = (args.into(), self.loc);
        self.open.push(Region {
            op,
            args,
            loc,
            insts: Vec::new(),
            scope,
            first_scope: None,
            floor,
            reachable,
            hoisted: 0,
        });
    }

    fn new_label(&mut self, construct: Construct) -> Label {
        self.function.constructs.push(construct)
    }
}

fn resolve(scopes: &[Scope], mut scope: u32) -> Option<usize> {
    loop {
        match scopes[scope as usize] {
            Scope::Open { depth } => return Some(depth as usize),
            Scope::Closed => return None,
            Scope::MergedInto(outer) => scope = outer,
        }
    }
}
