//! Kernels: their entry points, and what the API reports of them.

use ferrocl_ir::{ArgKind, Kernel, KernelArg, Space};
use rustc_hash::FxHashSet;

use super::Linker;
use crate::tree::{Tree, Variable};
use crate::types::Kind;
use crate::{limits, lower};

/// The alignment of the argument block, past which aligning an argument in it gains nothing.
const BLOCK_ALIGN: u64 = 128;

fn argument(tree: &Tree, &Variable { name, ty, .. }: &Variable, offset: u64) -> KernelArg {
    let pointee = tree.types.pointee(ty);
    let kind = match (ty.kind, pointee.and_then(|pointee| pointee.space)) {
        (_, Some(Space::Local)) => ArgKind::Local,
        (_, Some(space)) => ArgKind::Pointer(space),
        (Kind::Image(kind, access), _) => ArgKind::Image { kind, access },
        (Kind::Sampler, _) => ArgKind::Sampler,
        _ => ArgKind::Value,
    };
    KernelArg {
        name: tree.origins.symbols[name].into(),
        type_name: tree.types.base_name(ty, &tree.origins.symbols),
        kind,
        offset: offset as u32,
        size: tree.types.size(ty) as u32,
        is_const: pointee.is_some_and(|pointee| pointee.is_read_only()),
        is_restrict: ty.is_restrict,
        is_volatile: pointee.is_some_and(|pointee| pointee.is_volatile),
    }
}

impl Linker<'_> {
    pub(super) fn add_kernels(&mut self) {
        let tree = self.tree();
        // Several units may each have a copy of an inline kernel.
        let mut names: FxHashSet<String> =
            self.module.kernels.iter().map(|kernel| kernel.name.clone()).collect();
        for (id, function) in &tree.functions {
            let (Some(attributes), Some(_)) = (&function.kernel, function.body) else { continue };
            let name = tree.origins.symbols[function.name].to_owned();
            let (mut args, mut end) = (Vec::new(), 0u64);
            for param in function.params.iter().map(|&param| &tree.variables[param]) {
                let layout = tree.types.layout(param.ty);
                let offset = end.next_multiple_of(layout.align.min(BLOCK_ALIGN));
                args.push(argument(tree, param, offset));
                end = offset + layout.size;
            }
            if end > limits::TYPE_BYTES {
                self.error(function.span, "the kernel's arguments are too large");
            } else if names.insert(name.clone())
                && let Some(callee) = self.function(id, function.span)
            {
                let offsets: Vec<u32> = args.iter().map(|arg| arg.offset).collect();
                let entry = lower::entry(tree, self, id, callee, &offsets);
                self.module.kernels.push(Kernel {
                    name,
                    entry: self.module.functions.push(entry),
                    args,
                    argument_bytes: end as u32,
                    required_group_size: attributes.required_group_size,
                    attributes: attributes.texts.join(" "),
                    uniform_groups: tree.options.uniform_work_groups,
                });
            }
        }
    }
}
