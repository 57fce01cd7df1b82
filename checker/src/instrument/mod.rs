//! Makes the checked form of one kernel.
//!
//! Each function gains a first parameter that numbers the call chain which reached it, as Ball and Larus number
//! paths, and each parameter and result is followed by its taint. The library's functions are copied as they are.

mod function;
mod hooks;
mod memory;
mod survey;
mod taint;

use ferrocl_ir::{
    ArgKind, Func, Function, Global, Inst, Kernel, Loc, Module, Op, PrimaryMap, SecondaryMap, Space,
};
use ferrocl_optimizer::rewrite::replace;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::abi::Header;
use crate::description::{Caller, Description, Home, Variable};
use survey::{Survey, is_library};

/// What the functions of one kernel share while they are rewritten.
struct Whole<'a> {
    module: &'a Module,
    description: Description,
    /// What each function has become.
    copies: SecondaryMap<Func, Option<Func>>,
    /// What each call adds to the number of the chain.
    steps: FxHashMap<(Func, Inst), u64>,
    /// The object of each variable that is not private.
    globals: FxHashMap<Global, usize>,
    argument_block: usize,
    scratch: Option<usize>,
    written: FxHashSet<Op>,
    finds_nans: bool,
}

/// Gives a module whose only kernel is the checked one. `module` must have been linked for checking.
/// `finds_nans` adds the check for results that are not finite.
pub fn instrument(module: &Module, kernel: usize, finds_nans: bool) -> (Module, Description) {
    let source = &module.kernels[kernel];
    let survey = Survey::new(module, source.entry);
    let header_offset = source.argument_bytes.next_multiple_of(8);
    let mut whole = Whole {
        module,
        description: Description {
            kernel,
            header_offset,
            has_barrier: survey.has_barrier,
            ..Description::default()
        },
        copies: SecondaryMap::new(),
        steps: FxHashMap::default(),
        globals: FxHashMap::default(),
        argument_block: 0,
        scratch: None,
        written: survey.written(),
        finds_nans,
    };
    whole.add_arguments(source);
    whole.number_chains(&survey);
    let mut functions = PrimaryMap::new();
    for &func in &survey.order {
        let function = &module.functions[func];
        let copy = if is_library(function) {
            whole.copy(function)
        } else {
            function::rewrite(&mut whole, &survey, func)
        };
        whole.copies[func] = Some(functions.push(copy));
    }
    let checked = Kernel {
        entry: whole.callee(source.entry),
        argument_bytes: header_offset + size_of::<Header>() as u32,
        ..source.clone()
    };
    (Module { functions, kernels: vec![checked], ..Module::default() }, whole.description)
}

impl Whole<'_> {
    fn callee(&self, func: Func) -> Func {
        self.copies[func].expect("callees come first")
    }

    fn copy(&self, function: &Function) -> Function {
        replace(function, |b, map, inst| {
            let Op::Call(callee) = function.op(inst) else { return false };
            let results =
                b.call(self.callee(callee), &map.args(inst), &function.types(function.results(inst)));
            map.bind(function.results(inst), &results);
            true
        })
    }

    fn add_arguments(&mut self, kernel: &Kernel) {
        let (module, entry) = (self.module, &self.module.functions[kernel.entry]);
        let bodies = entry.body().iter().filter_map(|&inst| match entry.op(inst) {
            Op::Call(body) => Some(&module.functions[body]),
            _ => None,
        });
        let declared = bodies.flat_map(|body| body.insts.values()).filter_map(|data| match data.op {
            Op::Alloca { variable, .. } => {
                variable.filter(|&variable| module.variables[variable].is_parameter)
            }
            _ => None,
        });
        let parameters: FxHashMap<_, _> =
            declared.map(|variable| (&module.variables[variable].name, variable)).collect();
        self.description.add_object(Variable::unnamed("shared memory", Loc::default()), Home::Nowhere, true);
        for (index, arg) in kernel.args.iter().enumerate() {
            let variable = match parameters.get(&arg.name) {
                Some(&variable) => Variable::new(module, variable, true),
                None => Variable::unnamed(format!("`{}`", arg.name), entry.loc),
            };
            let is_written = match arg.kind {
                ArgKind::Pointer(_) => {
                    self.written.contains(&Op::Arg { offset: arg.offset, mem: ferrocl_ir::Mem::I64 })
                }
                kind => kind == ArgKind::Local,
            };
            self.description.add_object(variable, Home::Argument(index), is_written);
        }
        let block = Variable::unnamed("the kernel's arguments", entry.loc);
        self.argument_block = self.description.add_object(block, Home::ArgumentBlock, false);
        // Any of these can be reached through another's data, or through a pointer that an earlier launch left.
        let layout = module.data_layout();
        for (global, data) in module.globals.iter().filter(|(_, data)| data.space != Space::Local) {
            self.add_global(
                global,
                Home::Data { offset: layout.offsets[global], size: data.size, space: data.space },
            );
        }
    }

    fn add_global(&mut self, global: Global, home: Home) -> usize {
        let data = &self.module.globals[global];
        let variable = match data.variable {
            Some(variable) => Variable::new(self.module, variable, false),
            None => Variable::unnamed("a literal", Loc::default()),
        };
        let object = self.description.add_object(variable, home, data.space != Space::Constant);
        self.globals.insert(global, object);
        object
    }

    /// A local variable becomes an object only if the kernel uses it.
    fn global(&mut self, global: Global) -> usize {
        let data = &self.module.globals[global];
        let known = self.globals.get(&global).copied();
        known.unwrap_or_else(|| {
            self.add_global(global, Home::Local { size: data.size, align: data.align.into() })
        })
    }

    /// So does the collectives' memory.
    fn scratch(&mut self) -> usize {
        *self.scratch.get_or_insert_with(|| {
            let variable = Variable::unnamed("the collectives' memory", Loc::default());
            self.description.add_object(variable, Home::Scratch, true)
        })
    }

    fn number_chains(&mut self, survey: &Survey) {
        let (mut counts, mut most) = (SecondaryMap::<Func, u64>::new(), 1);
        for &func in survey.order.iter().rev().filter(|&&func| !is_library(&self.module.functions[func])) {
            for &(function, inst) in &survey.functions[func].calls_to {
                let (first, loc) = (counts[func], self.module.functions[function].insts[inst].loc);
                self.description.callers[func].push(Caller { first, function, loc });
                self.steps.insert((function, inst), first);
                counts[func] = first.saturating_add(counts[function]);
            }
            counts[func] = counts[func].max(1);
            most = most.max(counts[func]);
        }
        self.description.chains = u32::try_from(most).unwrap_or(0);
    }
}
