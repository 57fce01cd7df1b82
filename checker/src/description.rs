//! What the host needs to know of a checked kernel: its objects, its variables, and the site of each check.

use std::ops::Range;

use ferrocl_ir::{Func, Loc, Module, SecondaryMap, SourceShape, SourceType, Space};

/// Made with the checked code, and read by each [`crate::Run`] of it.
#[derive(Default)]
pub struct Description {
    /// Its place among the module's kernels.
    pub(crate) kernel: usize,
    /// Where the [`crate::abi::Header`] lies in the argument block.
    pub(crate) header_offset: u32,
    /// The first is no object, and the kernel's arguments come next.
    pub(crate) objects: Vec<Object>,
    pub(crate) variables: Vec<Variable>,
    pub(crate) sites: Vec<Site>,
    pub(crate) callers: SecondaryMap<Func, Vec<Caller>>,
    /// The most call chains that reach one function; zero if they are too many to number.
    pub(crate) chains: u32,
    /// The bytes of one work-item's private objects.
    pub(crate) frame_bytes: u64,
    pub(crate) frame_align: u64,
    pub(crate) has_barrier: bool,
    /// Whether any site lets a work-item learn that another has finished something.
    pub(crate) acquires: bool,
}

/// Something that a pointer can point into.
pub(crate) struct Object {
    pub variable: usize,
    pub home: Home,
    /// Whether the kernel may write it.
    pub is_written: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Home {
    Nowhere,
    Argument(usize),
    ArgumentBlock,
    /// At this offset in the program's data.
    Data {
        offset: u64,
        size: u64,
        space: Space,
    },
    Local {
        size: u64,
        align: u64,
    },
    /// The collectives' memory, whose size follows from the group's.
    Scratch,
    /// At this offset in the frame.
    Private {
        offset: u64,
        size: u64,
    },
}

/// What a report calls an object, or the source of an uninitialised value.
#[derive(Clone, Default)]
pub(crate) struct Variable {
    /// With its quotes, if it is a name.
    pub name: String,
    pub loc: Loc,
    /// Whether it starts without a value.
    pub starts_unset: bool,
    /// The size of what an index counts; zero if it cannot be indexed.
    pub element: u64,
    /// The size of the type, less its array dimensions, and the bytes in that which hold nothing.
    pub period: u64,
    pub padding: Vec<Range<u64>>,
}

/// One way to call a function. It accounts for the chains from `first` to the next caller's.
#[derive(Clone, Copy)]
pub(crate) struct Caller {
    pub first: u64,
    pub function: Func,
    pub loc: Loc,
}

#[derive(Clone, Copy)]
pub(crate) struct Site {
    pub function: Func,
    pub loc: Loc,
    pub what: What,
    /// The size of an access, or the alignment that a pointer needs.
    pub bytes: u32,
    /// It stores 64-bit integers, which may be pointers, where the application may see them.
    pub holds_words: bool,
    pub sync: Sync,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum What {
    Read,
    Write,
    /// An atomic that reads and writes.
    Update,
    /// A value decides a branch, is an address, or goes into an image.
    Branch,
    Address,
    Colour,
    Division,
    NotFinite,
    GroupBarrier,
    SubGroupBarrier,
    Other,
}

/// How an access takes part in synchronisation.
#[derive(Clone, Copy, Default)]
pub(crate) struct Sync {
    pub is_atomic: bool,
    /// The work-item looks at what it reads, and so may know that another has got somewhere.
    pub acquires: bool,
    /// A plain read that may meet atomics, as a volatile one may.
    pub polls: bool,
    /// An atomic that is right even if a plain read of its target was stale: always, or if the read came first.
    pub verifies: bool,
    pub is_idempotent: bool,
}

impl Variable {
    pub fn unnamed(name: impl Into<String>, loc: Loc) -> Variable {
        Variable { name: name.into(), loc, ..Variable::default() }
    }

    /// Describes a variable of the source, or what it points to.
    pub fn new(module: &Module, variable: ferrocl_ir::Variable, is_pointee: bool) -> Variable {
        let data = &module.variables[variable];
        let (mut ty, mut is_indexed) = (data.ty, false);
        if is_pointee && let SourceShape::Pointer(pointee) = module.source_types[ty].shape {
            (ty, is_indexed) = (pointee, true);
        }
        while let SourceShape::Array(element, _) = module.source_types[ty].shape {
            (ty, is_indexed) = (element, true);
        }
        let (period, mut padding) = (module.source_types[ty].size, Vec::new());
        add_padding(module, ty, 0, &mut padding);
        let element = if is_indexed { period } else { 0 };
        Variable {
            name: format!("`{}`", data.name),
            loc: data.loc,
            starts_unset: true,
            element,
            period,
            padding,
        }
    }

    pub fn is_padding(&self, offset: u64) -> bool {
        self.padding.iter().any(|range| range.contains(&(offset % self.period)))
    }
}

/// Adds the bytes that a program cannot be expected to set. In a union, those are all that some member lacks.
fn add_padding(module: &Module, ty: SourceType, at: u64, padding: &mut Vec<Range<u64>>) {
    let size = |ty: SourceType| module.source_types[ty].size;
    match &module.source_types[ty].shape {
        &SourceShape::Vector(lane, 3) => padding.push(at + 3 * size(lane)..at + size(ty)),
        &SourceShape::Array(element, length) => {
            let before = padding.len();
            for index in 0..length {
                add_padding(module, element, at + index * size(element), padding);
                if padding.len() == before {
                    break;
                }
            }
        }
        SourceShape::Record(members) => {
            for (index, &(_, offset, member)) in members.iter().enumerate() {
                add_padding(module, member, at + offset, padding);
                let next = members.get(index + 1).map(|next| next.1).filter(|&next| next > offset);
                let gap = at + offset + size(member)..at + next.unwrap_or(size(ty));
                padding.extend((!gap.is_empty()).then_some(gap));
            }
        }
        _ => {}
    }
}

impl Description {
    pub(crate) fn object_of_argument(index: usize) -> usize {
        index + 1
    }

    pub(crate) fn add_variable(&mut self, variable: Variable) -> usize {
        self.variables.push(variable);
        self.variables.len() - 1
    }

    pub(crate) fn add_object(&mut self, variable: Variable, home: Home, is_written: bool) -> usize {
        let variable = self.add_variable(variable);
        self.objects.push(Object { variable, home, is_written });
        self.objects.len() - 1
    }

    /// The calls that lead to a function along one of its chains, innermost first, each with its callee.
    pub(crate) fn chain(&self, mut function: Func, mut chain: u64) -> Vec<(Func, Caller)> {
        let mut calls = Vec::new();
        while let Some(&caller) = self.callers[function].iter().rfind(|caller| caller.first <= chain) {
            calls.push((function, caller));
            (function, chain) = (caller.function, chain - caller.first);
        }
        calls
    }
}
