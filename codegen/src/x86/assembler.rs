//! Encodes mnemonics with real operands.

use iced_x86::{Code, Encoder, Instruction, Mnemonic, Register};

use super::forms::Forms;
use super::machine::Class::{General, Vector};
use super::machine::VReg;
use crate::Error;

#[derive(Clone, Copy, Debug)]
pub enum Operand {
    Reg(Register),
    Mem(Memory),
    Imm(i64),
}

/// With `Register::RIP` as the base, the offset counts from the start of the constant pool.
#[derive(Clone, Copy, Debug)]
pub struct Memory {
    pub base: Register,
    pub index: Register,
    pub scale: u8,
    pub offset: i32,
    pub bytes: u8,
}

impl Operand {
    pub fn memory(base: Register, offset: i32, bytes: u8) -> Operand {
        Operand::Mem(Memory { base, index: Register::None, scale: 1, offset, bytes })
    }
}

/// The name of a register's low bytes.
pub fn register(real: VReg, bytes: u8) -> Register {
    let number = real.index() as u32;
    number
        + match (real.class(), bytes) {
            (General, 1) if number < 4 => Register::AL,
            (General, 1) => Register::SPL - 4u32,
            (General, 2) => Register::AX,
            (General, 4) => Register::EAX,
            (General, _) => Register::RAX,
            (Vector, 64) => Register::ZMM0,
            (Vector, 32) => Register::YMM0,
            (Vector, _) => Register::XMM0,
            _ => Register::K0,
        }
}

#[derive(Clone, Copy, Default)]
pub struct Prefixes {
    pub lock: bool,
    pub mask: Register,
    pub zeroing: bool,
}

pub struct Assembler {
    encoder: Encoder,
    position: u32,
    forms: Forms,
    /// The displacements that still count from the start of the pool.
    pool_references: Vec<u32>,
    error: Option<Error>,
}

impl Assembler {
    pub fn new(has_evex: bool) -> Assembler {
        let (forms, pool_references) = (Forms::new(has_evex), Vec::new());
        Assembler { encoder: Encoder::new(64), position: 0, forms, pool_references, error: None }
    }

    pub fn position(&self) -> u32 {
        self.position
    }

    pub fn emit(&mut self, mnemonic: Mnemonic, operands: &[Operand]) {
        self.emit_with(mnemonic, operands, Prefixes::default());
    }

    pub fn emit_with(&mut self, mnemonic: Mnemonic, operands: &[Operand], prefixes: Prefixes) {
        let Some(form) = self.forms.get(mnemonic, operands, prefixes.mask != Register::None) else {
            self.error.get_or_insert_with(|| Error::new(("no form of", mnemonic, operands)));
            return;
        };
        let mut instruction = form.instruction(operands);
        instruction.set_has_lock_prefix(prefixes.lock);
        instruction.set_op_mask(prefixes.mask);
        instruction.set_zeroing_masking(prefixes.zeroing);
        let start = self.position;
        self.encode(&instruction);
        if instruction.memory_base() == Register::RIP {
            self.pool_references
                .push(start + self.encoder.get_constant_offsets().displacement_offset() as u32);
        }
    }

    /// Emits a jump or call to an offset. One that is not known yet can be [`patch`]ed in.
    pub fn branch(&mut self, near: Code, target: Option<u32>) {
        let is_close = target.is_some_and(|target| self.position + 2 - target <= 128);
        let code = if is_close { near.as_short_branch() } else { near };
        self.encode(&Instruction::with_branch(code, target.unwrap_or(0).into()).expect("a branch"));
    }

    /// Pads with instructions that do nothing.
    pub fn align(&mut self, bytes: u32) {
        const NOPS: [&[u8]; 8] = [
            &[0x90],
            &[0x66, 0x90],
            &[0x0f, 0x1f, 0],
            &[0x0f, 0x1f, 0x40, 0],
            &[0x0f, 0x1f, 0x44, 0, 0],
            &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
            &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
            &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
        ];
        while !self.position.is_multiple_of(bytes) {
            let nop = NOPS[(bytes - self.position % bytes).min(8) as usize - 1];
            nop.iter().for_each(|&byte| self.encoder.write_u8(byte));
            self.position += nop.len() as u32;
        }
    }

    /// Gives the code, followed by the pool.
    pub fn finish(mut self, pool: &[u8]) -> Result<Vec<u8>, Error> {
        self.align(64);
        let mut bytes = self.encoder.take_buffer();
        for at in self.pool_references {
            patch(&mut bytes, at + 4, self.position);
        }
        bytes.extend_from_slice(pool);
        self.error.map_or(Ok(bytes), Err)
    }

    fn encode(&mut self, instruction: &Instruction) {
        match self.encoder.encode(instruction, self.position.into()) {
            Ok(length) => self.position += length as u32,
            Err(error) => self.error = Some(Error::new((instruction.code(), error))),
        }
    }
}

/// Adds to the 32-bit displacement that ends at an offset.
pub fn patch(bytes: &mut [u8], end: u32, addend: u32) {
    let field = bytes[..end as usize].last_chunk_mut().expect("a displacement has four bytes");
    *field = u32::from_le_bytes(*field).wrapping_add(addend).to_le_bytes();
}
