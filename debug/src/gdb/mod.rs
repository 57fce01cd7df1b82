//! Programs that gdb can step through.
//!
//! Such a program never meets the optimiser. `lower` keeps each function a function and each variable in memory,
//! and `run` gives each work-item a stack of its own, so that to gdb it is a C program in which a barrier is a
//! call that takes a while. `dwarf` and `elf` describe the code, and `jit` tells gdb where that description is.
//!
//! The code is mapped twice, and gdb is told the lines of one copy. Work-items outside the focus run the other,
//! so they pass breakpoints at no cost.

mod dwarf;
mod elf;
mod item;
mod jit;
mod lower;
mod run;
mod scopes;
mod sources;

use std::io;
use std::mem::ManuallyDrop;
use std::sync::OnceLock;
use std::sync::atomic::AtomicI64;

use ferrocl_ir::{EntityRef, Module};
use memmap2::{Mmap, MmapMut, UncheckedAdvice};

use item::BlockLayout;
use jit::Registration;
pub use run::Range;
pub use sources::SOURCES_VARIABLE;
use sources::Sources;

/// The global id of the work-item that breakpoints see, as a `long3`. A negative part stands for any. The user
/// may change it from gdb.
static FOCUS: OnceLock<[AtomicI64; 4]> = OnceLock::new();

/// Reads a global id such as `5` or `5,2`. The dimensions that are left out are zero.
pub fn parse_item(text: &str) -> Option<[i64; 3]> {
    let mut id = [0; 3];
    for (axis, part) in text.split(',').enumerate() {
        *id.get_mut(axis)? = part.trim().parse().ok().filter(|&number| number >= 0)?;
    }
    Some(id)
}

/// Why a program cannot be prepared for gdb, or run.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("a work-item needs too much private memory")]
    TooLarge,
    #[error(transparent)]
    Codegen(#[from] ferrocl_codegen::Error),
    #[error("cannot describe the program: {0}")]
    Dwarf(#[from] gimli::write::Error),
    #[error("cannot describe the program: {0}")]
    Elf(#[from] object::build::Error),
    #[error("cannot write the source for gdb: {0}")]
    Sources(io::Error),
    #[error("cannot map memory: {0}")]
    Memory(#[from] io::Error),
}

/// All the kernels of a module, known to gdb for as long as this lives.
pub struct Program {
    _registration: Registration,
    _sources: Sources,
    code: ManuallyDrop<Mmap>,
    /// Where each kernel starts in the first copy of the code, and where the second copy starts.
    entries: Vec<usize>,
    second_copy: usize,
    /// The bytes of the `local` variables, and of a work-item's record and variables.
    local_bytes: u64,
    private_bytes: u64,
    block: BlockLayout,
    focus: &'static [AtomicI64; 4],
}

impl Program {
    /// `focus` is the only work-item that breakpoints are to see. The first program's holds for the process.
    pub fn new(module: &Module, focus: Option<[i64; 3]>) -> Result<Program, Error> {
        let [x, y, z] = focus.unwrap_or([-1; 3]);
        let focus = FOCUS.get_or_init(|| [x, y, z, 0].map(AtomicI64::new));
        let lowered = lower::lower(module)?;
        let target = ferrocl_codegen::named_target("cranelift").expect("every CPU has this back end");
        let code = ferrocl_codegen::compile(&lowered.unit, target)?;
        let block = BlockLayout::new(lowered.private_bytes, code.stack_bytes());

        let image = code.image();
        let second_copy = image.len().max(1).next_multiple_of(item::PAGE);
        let mut pages = MmapMut::map_anon(2 * second_copy)?;
        pages.chunks_mut(second_copy).for_each(|copy| copy[..image.len()].copy_from_slice(&image));
        let pages = pages.make_exec()?;

        let sources = Sources::new(module).map_err(Error::Sources)?;
        let addresses = dwarf::Addresses {
            code: pages.as_ptr() as u64,
            second_copy: second_copy as u64,
            focus: focus.as_ptr() as u64,
            block_bytes: block.size as u64,
        };
        let sections = dwarf::describe(module, &lowered, &code, &sources, addresses)?;
        let file = elf::file(addresses, &code.symbols, &sections)?;
        let entries =
            module.kernels.iter().map(|kernel| code.symbols[kernel.entry.index()].range.start as usize);
        Ok(Program {
            _registration: Registration::new(file),
            _sources: sources,
            code: ManuallyDrop::new(pages),
            entries: entries.collect(),
            second_copy,
            local_bytes: lowered.local_bytes,
            private_bytes: lowered.private_bytes,
            block,
            focus,
        })
    }
}

impl Drop for Program {
    /// Frees the code's memory, but not its addresses: gdb would take its breakpoints to be still in place in new
    /// code there.
    fn drop(&mut self) {
        // SAFETY: nothing runs or reads the code any more.
        let _ = unsafe { self.code.unchecked_advise(UncheckedAdvice::DontNeed) };
    }
}
