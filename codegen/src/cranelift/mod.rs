//! The portable back end: four lanes, through Cranelift.
//!
//! A wide value of 32-bit lanes is one vector and one of 64-bit lanes is two. A mask is a vector of 32-bit
//! lanes that are all ones or zero, and a scalar `Bool` is a byte that is 0 or 1.

mod arithmetic;
mod helper;
mod memory;
mod translate;

use std::fmt::Write;

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::ExternalName;
use cranelift_codegen::isa::{self, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{Context, FinalizedRelocTarget};
use ferrocl_ir::{Inst, Target, Unit};

use crate::cfg::Cfg;
use crate::expand::expand;
use crate::{Code, Error, Symbol};
pub use helper::Helper;

/// Enough for the constants that follow a function.
const FUNCTION_ALIGN: usize = 32;
/// The return address and the frame pointer.
const LINKAGE_BYTES: u32 = 16;

pub fn compile(unit: &Unit, target: Target, mut listing: Option<&mut String>) -> Result<Code, Error> {
    let isa = instruction_set(target)?;
    let (mut code, mut calls) = (Code::default(), Vec::new());
    for function in unit.functions.values() {
        let function = expand(function, target);
        let mut context = Context::for_function(translate::translate(&Cfg::new(&function), &*isa));
        context.set_disasm(listing.is_some());
        let callees = context.func.params.user_named_funcs().clone();
        let compiled =
            context.compile(&*isa, &mut ControlPlane::default()).map_err(|error| Error::new(error.inner))?;
        code.bytes.resize(code.bytes.len().next_multiple_of(FUNCTION_ALIGN), 0);
        let (start, buffer) = (code.bytes.len() as u32, &compiled.buffer);
        code.bytes.extend_from_slice(buffer.data());
        for reloc in buffer.relocs() {
            let at = start + reloc.offset;
            match (&reloc.target, reloc.kind) {
                (FinalizedRelocTarget::ExternalName(ExternalName::User(name)), kind) => {
                    calls.push((at, kind, reloc.addend, callees[*name].index as usize));
                }
                (FinalizedRelocTarget::ExternalName(ExternalName::LibCall(call)), Reloc::Abs8) => {
                    code.imports.push((at, Helper::of(*call).ok_or_else(|| Error::new(call))?));
                }
                _ => return Err(Error::new(reloc)),
            }
        }
        code.locate(start, function.loc);
        for span in buffer.get_srclocs_sorted().iter().filter(|span| !span.loc.is_default()) {
            code.locate(start + span.start, function.insts[Inst::from_u32(span.loc.bits())].loc);
        }
        code.symbols.push(Symbol {
            name: function.name.clone(),
            range: start..code.bytes.len() as u32,
            frame_bytes: LINKAGE_BYTES + buffer.frame_layout().map_or(0, |frame| frame.frame_to_fp_offset),
        });
        if let (Some(listing), Some(text)) = (&mut listing, &compiled.vcode) {
            writeln!(listing, "{}:\n{text}", function.name).map_err(Error::new)?;
        }
    }
    for (at, kind, addend, callee) in calls {
        let distance = (i64::from(code.symbols[callee].range.start) + addend - i64::from(at)) as u32;
        let field = code.bytes[at as usize..].first_chunk_mut().expect("a call has four bytes");
        *field = match kind {
            Reloc::X86CallPCRel4 => distance,
            Reloc::Arm64Call => u32::from_le_bytes(*field) | distance >> 2 & 0x03ff_ffff,
            _ => return Err(Error::new(kind)),
        }
        .to_le_bytes();
    }
    Ok(code)
}

fn instruction_set(target: Target) -> Result<OwnedTargetIsa, Error> {
    let mut shared = settings::builder();
    for (name, value) in [
        // The optimiser has run, and Cranelift's own would reorder what it scheduled.
        ("opt_level", "none"),
        ("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" }),
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
        ("preserve_frame_pointers", "true"),
        ("unwind_info", "false"),
    ] {
        shared.set(name, value).map_err(Error::new)?;
    }
    let mut builder = isa::lookup(target_lexicon::HOST).map_err(Error::new)?;
    for name in crate::target::extensions(target) {
        builder.enable(name).map_err(Error::new)?;
    }
    builder.finish(settings::Flags::new(shared)).map_err(Error::new)
}
