//! Calls to functions that were too large to inline.
//!
//! A callee is widened once for each tile and each set of forms that its arguments have. OpenCL has no recursion,
//! so each such instance owns one place in the arena for its arguments and results.

use ferrocl_ir::{Builder, EntityRef, Func, Function, Inst, Type, Value, Values};

use super::Widen;
use super::lanes::{get, put};
use super::windows::Spot;
use crate::launch::{Environment, Shared};
use crate::shape::{Form, Forms, Shape, Tile};
use crate::version::Entry;

/// Past this many instances of a function, further calls assume nothing of their arguments.
const MOST_INSTANCES: usize = 6;

/// The bytes for each part of an argument or a result.
const PART: usize = 128;

/// The local and group coordinates, which go before the arguments.
const COORDINATES: usize = 6;

#[derive(Clone, PartialEq)]
struct Signature {
    callee: Func,
    tile: Tile,
    /// The last is the mask's.
    forms: Vec<Form>,
}

/// The instances that have been asked for. The first is the unit's second function.
#[derive(Default)]
pub struct Calls {
    instances: Vec<(Signature, i64)>,
}

fn part_types(forms: &Forms, form: Form, ty: Type) -> impl Iterator<Item = Type> {
    std::iter::repeat_n(ty.with_wide(forms[form].is_wide), forms[form].parts())
}

fn put_all(b: &mut Builder, block: Spot, values: &[Value]) {
    values.iter().enumerate().for_each(|(at, &value)| put(b, block.plus((at * PART) as i64), value));
}

fn get_all(b: &mut Builder, block: Spot, types: impl Iterator<Item = Type>) -> Values {
    types.enumerate().map(|(at, ty)| get(b, block.plus((at * PART) as i64), ty)).collect()
}

impl Widen<'_, '_> {
    pub(super) fn call(&mut self, inst: Inst, callee: Func) {
        let (args, results, general) =
            (self.source.args(inst), self.source.results(inst), self.forms.general);
        let mut signature = Signature {
            callee,
            tile: self.tile,
            forms: args.iter().map(|&arg| self.shapes[arg].form).collect(),
        };
        let instances = &self.shared.calls.instances;
        let find = |signature: &Signature| instances.iter().position(|(other, _)| other == signature);
        if find(&signature).is_none()
            && instances.iter().filter(|(other, _)| other.callee == callee).count() >= MOST_INSTANCES
        {
            signature.forms.fill(general);
        }
        let number = find(&signature).unwrap_or(instances.len());
        let mut parts: Values =
            self.environment.local.iter().chain(&self.environment.group).copied().collect();
        args.iter().zip(&signature.forms).for_each(|(&arg, &form)| parts.extend(self.in_form(arg, form)));
        if number == self.shared.calls.instances.len() {
            let block = self.scratch(PART * parts.len().max(results.len() * self.forms[general].parts()));
            self.shared.calls.instances.push((signature, block.offset));
        }
        let block =
            Spot { base: self.environment.arena, index: None, offset: self.shared.calls.instances[number].1 };
        put_all(self.b, block, &parts);
        self.b.call(Func::new(1 + number), &self.environment.pointers(), &[]);
        let types = results.iter().flat_map(|result| part_types(self.forms, general, self.source.ty(result)));
        let parts = get_all(self.b, block, types);
        self.receive(results, &parts);
    }
}

impl Calls {
    /// Emits an instance, if that many have been asked for.
    pub fn emit(shared: &mut Shared, number: usize) -> Option<Function> {
        let (Signature { callee, tile, forms: params }, offset) = shared.calls.instances.get(number)?.clone();
        let source = shared.callees[callee].as_ref().expect("a callee that was not inlined");
        let mut b = Builder::new(source.name.clone(), &[Type::I64; 3], &[]);
        let mut environment = Environment::new(&mut b, shared, [source]);
        let mut forms = shared.take_forms(tile);
        let shapes: Vec<Shape> = params
            .iter()
            .map(|&form| Shape { form, is_data: forms[form].is_wide, ..Shape::default() })
            .collect();
        let version = Entry::Call(&shapes).prepare(source, tile, &mut forms, false);
        let coordinates = [Type::I32; 3].into_iter().chain([Type::I64; 3]);
        let types = version
            .function
            .param_types()
            .into_iter()
            .zip(&params)
            .flat_map(|(ty, &form)| part_types(&forms, form, ty));
        let block = Spot { base: environment.arena, index: None, offset };
        let parts = get_all(&mut b, block, coordinates.chain(types));
        environment.local.copy_from_slice(&parts[..3]);
        environment.group.copy_from_slice(&parts[3..COORDINATES]);
        let results = Widen::new(&mut b, shared, &environment, &forms, &version)
            .run(&parts[COORDINATES..], forms.general);
        put_all(&mut b, block, &results);
        shared.return_forms(forms);
        Some(crate::clean::clean(crate::rewrite::finish(b)))
    }
}
