//! What a kernel uses, found without compiling it.

use ferrocl_ir::{ArgKind, Atomic, Func, Kernel, Module, Op, Query, SecondaryMap, Space, abi};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

/// The facts about a kernel that queries and launches need.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Profile {
    /// The bytes of `local` variables.
    pub local_bytes: u64,
    /// The bytes of private variables along the deepest chain of calls, before any move into registers.
    pub private_bytes: u64,
    /// Whether it has barriers or local memory, so that each group must run as one.
    pub(crate) cooperates: bool,
    /// Whether it asks for anything that depends on the local size.
    pub(crate) sees_groups: bool,
    /// Whether it has an atomic sum, minimum or the like that may be in global memory.
    pub(crate) updates_atomically: bool,
    /// The places in the argument block, as offset and size, that every variant is specialised on.
    pub(crate) fixed_arguments: Vec<(u32, u32)>,
    /// The places of the integers that a hot variant is specialised on as well.
    pub(crate) integer_arguments: Vec<(u32, u32)>,
}

impl Profile {
    pub fn new(module: &Module, kernel: &Kernel) -> Profile {
        let mut survey = Survey {
            module,
            profile: Profile::default(),
            frames: SecondaryMap::new(),
            locals: FxHashSet::default(),
        };
        let private_bytes = survey.frame(kernel.entry);
        let mut profile = Profile { private_bytes, ..survey.profile };
        let is_value = |offset: u32| {
            kernel.args.iter().any(|arg| match arg.kind {
                ArgKind::Value => (arg.offset..arg.offset + arg.size).contains(&offset),
                ArgKind::Image { .. } => (arg.offset + 8..arg.offset + arg.size).contains(&offset),
                _ => false,
            })
        };
        profile.integer_arguments.retain(|&(offset, _)| is_value(offset));
        for arg in &kernel.args {
            match arg.kind {
                ArgKind::Sampler => profile.fixed_arguments.push((arg.offset, 4)),
                ArgKind::Image { .. } => {
                    profile
                        .fixed_arguments
                        .push((arg.offset + std::mem::offset_of!(abi::Image, format) as u32, 4));
                }
                _ => {}
            }
        }
        profile
    }
}

struct Survey<'a> {
    module: &'a Module,
    profile: Profile,
    frames: SecondaryMap<Func, Option<u64>>,
    locals: FxHashSet<ferrocl_ir::Global>,
}

impl Survey<'_> {
    /// Notes what a function uses, and gives the private bytes that a call to it needs.
    fn frame(&mut self, func: Func) -> u64 {
        if let Some(bytes) = self.frames[func] {
            return bytes;
        }
        let (module, mut own, mut deepest) = (self.module, 0, 0);
        let function = &module.functions[func];
        function.walk(function.body(), &mut |inst| match function.op(inst) {
            Op::Call(callee) => deepest = self.frame(callee).max(deepest),
            Op::Alloca { size, .. } => own += u64::from(size),
            Op::Global(global)
                if module.globals[global].space == Space::Local && self.locals.insert(global) =>
            {
                let data = &module.globals[global];
                self.profile.local_bytes =
                    self.profile.local_bytes.next_multiple_of(data.align.max(1).into()) + data.size;
                self.profile.cooperates = true;
            }
            Op::Barrier | Op::LocalArg { .. } | Op::Query(Query::Scratch, _) => {
                self.profile.cooperates = true
            }
            Op::Query(Query::LocalId | Query::GroupId | Query::LocalSize | Query::EnqueuedLocalSize, _) => {
                self.profile.sees_groups = true;
            }
            Op::Atomic(Atomic::Update(_), access) if access.space != Space::Local => {
                self.profile.updates_atomically = true
            }
            Op::Arg { offset, mem } if mem.ty().is_int() => {
                self.profile.integer_arguments.push((offset, mem.bytes()))
            }
            _ => {}
        });
        self.frames[func] = Some(own + deepest);
        own + deepest
    }
}
