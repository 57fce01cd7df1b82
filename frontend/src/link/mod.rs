//! Makes one module of several translation units.
//!
//! Only what a kernel reaches is lowered, so a program pays little for the libraries that it includes.

mod describe;
mod kernels;

use std::collections::hash_map::Entry;
use std::fmt::Display;
use std::sync::Arc;

use ferrocl_builtins::{Library, MathMode, Operand, Overload};
use ferrocl_ir::{
    self as ir, Builder, Func, Global, GlobalData, Linkage, Module, Relocation, SecondaryMap, Space, Values,
};
use rustc_hash::FxHashMap;

use crate::diagnostics::Log;
use crate::sources::Span;
use crate::tree::{Claim, Data, FunctionId, Storage, Tree, VariableId};
use crate::types::Type;
use crate::{limits, lower};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Item {
    Function(FunctionId),
    Variable(VariableId),
}

/// What a name that units share stands for.
#[derive(Clone, Copy)]
struct Definition {
    unit: usize,
    item: Item,
    is_weak: bool,
    span: Span,
}

#[derive(Clone, Copy)]
struct Call {
    callee: Func,
    unit: usize,
    span: Span,
}

pub struct Linker<'a> {
    trees: &'a [&'a Tree],
    log: &'a mut Log,
    module: Module,
    /// Whether to emit the checker's hooks.
    pub is_checked: bool,
    /// The unit that is being lowered, to which the handles given to the linker's methods belong.
    unit: usize,
    definitions: FxHashMap<String, Definition>,
    /// Nothing for what was reported as undefined.
    functions: FxHashMap<(usize, FunctionId), Option<Func>>,
    globals: FxHashMap<(usize, VariableId), Global>,
    /// What has its number, and is still to be made.
    functions_due: Vec<(usize, FunctionId, Func)>,
    globals_due: Vec<(usize, &'a Data, Global)>,
    /// The calls of the function that is being lowered.
    calls: Vec<Call>,
    data_bytes: u64,
    libraries: FxHashMap<(bool, bool), Library>,
    files: FxHashMap<(usize, Arc<str>), u16>,
    source_types: FxHashMap<(usize, Type), ir::SourceType>,
}

/// The module is only fit to run if no error is in the log afterwards.
pub fn link(trees: &[&Tree], is_checked: bool, log: &mut Log) -> Module {
    let mut linker = Linker {
        trees,
        log,
        module: Module::default(),
        is_checked,
        unit: 0,
        definitions: FxHashMap::default(),
        functions: FxHashMap::default(),
        globals: FxHashMap::default(),
        functions_due: Vec::new(),
        globals_due: Vec::new(),
        calls: Vec::new(),
        data_bytes: 0,
        libraries: FxHashMap::default(),
        files: FxHashMap::default(),
        source_types: FxHashMap::default(),
    };
    // One unit's own declarations and definitions are already merged.
    for unit in (0..trees.len()).filter(|_| trees.len() > 1) {
        linker.unit = unit;
        linker.export_all();
    }
    for unit in 0..trees.len() {
        linker.unit = unit;
        linker.add_kernels();
    }
    linker.lower_all();
    linker.module
}

/// What the declarations of something with weak linkage say of it.
fn claim(tree: &Tree, item: Item) -> Claim {
    match item {
        Item::Function(id) => tree.functions[id].claim,
        Item::Variable(_) => Claim::Weak,
    }
}

/// The name by which other units know something.
fn link_name(tree: &Tree, item: Item) -> String {
    match item {
        Item::Function(id) if tree.functions[id].is_overloadable => {
            tree.signature(&tree.functions[id], |ty| tree.types.plain_name(ty, &tree.origins.symbols))
        }
        Item::Function(id) => tree.origins.symbols[tree.functions[id].name].into(),
        Item::Variable(id) => tree.origins.symbols[tree.variables[id].name].into(),
    }
}

impl<'a> Linker<'a> {
    fn tree(&self) -> &'a Tree {
        self.trees[self.unit]
    }

    fn error(&mut self, span: Span, message: impl Display) {
        self.log.error(&self.tree().origins, span, message);
    }

    fn export_all(&mut self) {
        let tree = self.tree();
        let functions = tree.functions.iter().filter(|(_, function)| function.body.is_some());
        let functions = functions.map(|(id, function)| (Item::Function(id), function.linkage, function.span));
        let variables = tree.variables.iter().filter_map(|(id, variable)| match variable.storage {
            Storage::Static(linkage, _) => Some((Item::Variable(id), linkage, variable.span)),
            _ => None,
        });
        for (item, linkage, span) in functions.chain(variables) {
            if !matches!(linkage, Linkage::Export | Linkage::Weak) {
                continue;
            }
            let new = Definition { unit: self.unit, item, is_weak: linkage == Linkage::Weak, span };
            match self.definitions.entry(link_name(tree, item)) {
                Entry::Occupied(mut old) if new.is_weak => {
                    let Definition { unit, item: earlier, is_weak, .. } = *old.get();
                    let gives_way = is_weak && claim(self.trees[unit], earlier) == Claim::Inline;
                    if gives_way && claim(tree, item) != Claim::Inline {
                        old.insert(new);
                    }
                }
                Entry::Occupied(old) if !old.get().is_weak => {
                    self.log.error(
                        &tree.origins,
                        span,
                        format_args!("multiple definitions of '{}'", old.key()),
                    );
                    self.log.note(
                        &self.trees[old.get().unit].origins,
                        old.get().span,
                        "previous definition is here",
                    );
                }
                entry => drop(entry.insert_entry(new)),
            }
        }
    }

    /// The definition that a declaration stands for, if it passes a test. `own` is the unit's, if it has one.
    fn resolve<T>(
        &mut self,
        item: Item,
        own: Option<T>,
        span: Span,
        accept: impl Fn(&Tree, Item) -> Option<T>,
    ) -> Option<(usize, T)> {
        let name = link_name(self.tree(), item);
        let found = self.definitions.get(&name).copied();
        let accepted =
            found.and_then(|found| Some((found.unit, accept(self.trees[found.unit], found.item)?)));
        let is_inline = claim(self.tree(), item) != Claim::Weak;
        match (own, found) {
            (Some(own), _) if accepted.is_none() || is_inline && found.is_some_and(|found| found.is_weak) => {
                return Some((self.unit, own));
            }
            (_, None) => self.error(span, format_args!("undefined reference to '{name}'")),
            (_, Some(found)) if accepted.is_none() => {
                self.error(span, format_args!("the declaration of '{name}' does not match its definition"));
                self.log.note(&self.trees[found.unit].origins, found.span, "the definition is here");
            }
            _ => {}
        }
        accepted
    }

    /// The function that a call means, unless that is an error.
    pub fn callee(&mut self, id: FunctionId, span: Span) -> Option<Func> {
        let callee = self.function(id, span)?;
        self.calls.push(Call { callee, unit: self.unit, span });
        Some(callee)
    }

    fn function(&mut self, id: FunctionId, span: Span) -> Option<Func> {
        if let Some(&known) = self.functions.get(&(self.unit, id)) {
            return known;
        }
        let (tree, function) = (self.tree(), &self.tree().functions[id]);
        let definition = match (function.body, function.linkage) {
            (Some(_), Linkage::Internal | Linkage::Export) => Some((self.unit, id)),
            (body, _) => self.resolve(Item::Function(id), body.map(|_| id), span, |other, item| match item {
                Item::Function(found) if lower::signature(other, found) == lower::signature(tree, id) => {
                    Some(found)
                }
                _ => None,
            }),
        };
        let func = definition.and_then(|(unit, id)| {
            *self.functions.entry((unit, id)).or_insert_with(|| {
                let func = self.module.functions.push(ir::Function::default());
                self.functions_due.push((unit, id, func));
                Some(func)
            })
        });
        self.functions.insert((self.unit, id), func);
        func
    }

    /// The memory of a variable that is not automatic.
    pub fn global(&mut self, id: VariableId, span: Span) -> Global {
        if let Some(&known) = self.globals.get(&(self.unit, id)) {
            return known;
        }
        let (user, variable) = (self.unit, &self.tree().variables[id]);
        let definition = match variable.storage {
            Storage::Static(linkage @ (Linkage::Import | Linkage::Weak), _) => self.resolve(
                Item::Variable(id),
                (linkage == Linkage::Weak).then_some(id),
                span,
                |other, item| match item {
                    Item::Variable(found) if other.variables[found].ty.space == variable.ty.space => {
                        Some(found)
                    }
                    _ => None,
                },
            ),
            _ => None,
        };
        let (unit, own) = definition.unwrap_or((user, id));
        let global = self.globals.get(&(unit, own)).copied().unwrap_or_else(|| {
            self.unit = unit;
            let variable = &self.tree().variables[own];
            let global = self.new_global(own, variable.ty.space.unwrap_or(Space::Global));
            if let Storage::Static(_, Some(data)) = &variable.storage {
                self.globals_due.push((unit, data, global));
            }
            self.unit = user;
            global
        });
        self.globals.extend([((unit, own), global), ((user, id), global)]);
        global
    }

    /// Constant memory that stands for an automatic variable.
    pub fn table(&mut self, id: VariableId, data: &Data) -> Global {
        let global = self.new_global(id, Space::Constant);
        self.set_data(global, data);
        global
    }

    fn new_global(&mut self, id: VariableId, space: Space) -> Global {
        let (tree, variable) = (self.tree(), &self.tree().variables[id]);
        let mut layout = tree.types.layout(tree.stored_type(variable));
        if let Storage::Static(_, Some(data)) = &variable.storage {
            layout.size = layout.size.max(data.flexible_end);
        }
        self.data_bytes += layout.size;
        if self.data_bytes > limits::DATA_BYTES {
            self.error(variable.span, limits::too_much_data());
        }
        let data = GlobalData {
            name: tree.origins.symbols[variable.name].into(),
            linkage: Linkage::Internal,
            space,
            size: layout.size,
            align: layout.align as u32,
            data: Vec::new(),
            relocations: Vec::new(),
            variable: self.describe(id),
        };
        self.module.globals.push(data)
    }

    fn set_data(&mut self, global: Global, data: &Data) {
        self.module.globals[global].data = data.bytes.clone();
        for &(offset, target, addend) in &data.addresses {
            let target = self.global(target, self.tree().variables[target].span);
            self.module.globals[global].relocations.push(Relocation { offset, target, addend });
        }
    }

    pub fn builtin(&mut self, builder: &mut Builder, overload: &Overload, operands: &[Operand]) -> Values {
        let (is_finite, is_relaxed) = (self.tree().options.finite_math, self.tree().options.unsafe_math);
        let library = self.libraries.entry((is_finite, is_relaxed));
        let library = library
            .or_insert_with(|| Library::new(MathMode { is_finite, is_relaxed, is_checked: self.is_checked }));
        library.emit(builder, &mut self.module.functions, overload, operands)
    }

    fn lower_all(&mut self) {
        let mut calls = SecondaryMap::<Func, Vec<Call>>::new();
        while let Some((unit, id, func)) = self.functions_due.pop() {
            self.unit = unit;
            match lower::function(self.tree(), self, id) {
                Ok(function) => self.module.functions[func] = function,
                Err(span) => self.error(
                    span,
                    "the function is nested too deeply, or too large, for the compiler's limits",
                ),
            }
            calls[func] = std::mem::take(&mut self.calls);
        }
        while let Some((unit, data, global)) = self.globals_due.pop() {
            self.unit = unit;
            self.set_data(global, data);
        }
        let mut heights = SecondaryMap::new();
        for func in calls.keys() {
            self.height(func, &calls, &mut heights, 0);
        }
    }

    /// The length of the longest chain of calls from a function. Reports recursion, and chains past the limit.
    fn height(
        &mut self,
        func: Func,
        calls: &SecondaryMap<Func, Vec<Call>>,
        heights: &mut SecondaryMap<Func, Height>,
        depth: u32,
    ) -> u32 {
        if let Height::Known(height) = heights[func] {
            return height;
        }
        heights[func] = Height::Open;
        let mut height = 0;
        for &Call { callee, unit, span } in &calls[func] {
            let is_recursive = heights[callee] == Height::Open;
            let below = if is_recursive || depth == limits::CALL_DEPTH {
                0
            } else {
                self.height(callee, calls, heights, depth + 1)
            };
            self.unit = unit;
            if is_recursive {
                let name = self.module.functions[callee].name.clone();
                self.error(span, format_args!("recursion is not supported in OpenCL C: this call of '{name}' is reached from '{name}'"));
            } else if depth + below >= limits::CALL_DEPTH && !self.log.has_errors() {
                self.error(
                    span,
                    format_args!("calls are nested deeper than the limit of {}", limits::CALL_DEPTH),
                );
            }
            height = height.max(below + 1);
        }
        heights[func] = Height::Known(height);
        height
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Height {
    #[default]
    Unknown,
    Open,
    Known(u32),
}
