//! Encodes a mnemonic with real operands, by finding the form in iced-x86's tables that takes them.

use std::sync::LazyLock;

use iced_x86::{
    Code, Encoder, EncodingKind, Instruction, Mnemonic, OpCodeOperandKind as Kind, OpKind, Register,
};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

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

/// What of an operand decides the form.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Shape {
    /// The first register of its kind.
    Reg(Register),
    Mem(u8),
    /// Memory with a vector index, and the first register of its kind.
    Lanes(Register),
    /// The bytes that the number needs when signed, and when unsigned.
    Imm(u8, u8),
}

/// A mnemonic, whether only EVEX can encode the operands, and their shapes.
type Request = (Mnemonic, bool, SmallVec<[Shape; 4]>);

/// Every form, ordered by mnemonic.
static FORMS: LazyLock<Vec<Code>> = LazyLock::new(|| {
    let mut codes: Vec<Code> = Code::values().collect();
    codes.sort_by_key(|code| code.mnemonic());
    codes
});

/// What EVEX calls the instructions that it renamed.
const RENAMED: [(Mnemonic, Mnemonic); 10] = {
    use Mnemonic::*;
    [
        (Vpand, Vpandd),
        (Vpandn, Vpandnd),
        (Vpor, Vpord),
        (Vpxor, Vpxord),
        (Vroundps, Vrndscaleps),
        (Vroundpd, Vrndscalepd),
        (Vroundss, Vrndscaless),
        (Vroundsd, Vrndscalesd),
        (Vinsertf128, Vinsertf32x4),
        (Vextractf128, Vextractf32x4),
    ]
};

pub struct Assembler {
    encoder: Encoder,
    position: u32,
    forms: FxHashMap<Request, Code>,
    /// The displacements that still count from the start of the pool.
    pool_references: Vec<u32>,
    /// Without AVX-512, no EVEX form may be chosen.
    has_evex: bool,
    error: Option<Error>,
}

impl Assembler {
    pub fn new(has_evex: bool) -> Assembler {
        let (forms, pool_references) = Default::default();
        Assembler { encoder: Encoder::new(64), position: 0, forms, pool_references, has_evex, error: None }
    }

    pub fn position(&self) -> u32 {
        self.position
    }

    pub fn emit(&mut self, mnemonic: Mnemonic, operands: &[Operand]) {
        self.emit_with(mnemonic, operands, Prefixes::default());
    }

    pub fn emit_with(&mut self, mnemonic: Mnemonic, operands: &[Operand], prefixes: Prefixes) {
        let Some(code) = self.form(mnemonic, operands, prefixes) else {
            self.error.get_or_insert_with(|| Error::new(("no form of", mnemonic, operands)));
            return;
        };
        let mut instruction = Instruction::with(code);
        instruction.set_has_lock_prefix(prefixes.lock);
        instruction.set_op_mask(prefixes.mask);
        instruction.set_zeroing_masking(prefixes.zeroing);
        for (at, operand) in (0..).zip(operands) {
            match *operand {
                Operand::Reg(register) => instruction.set_op_register(at, register),
                Operand::Imm(number) => {
                    let (kind, _) = immediate(code.op_code().op_kind(at)).expect("the form takes a number");
                    instruction.set_op_kind(at, kind);
                    instruction.set_immediate_i64(at, number);
                }
                Operand::Mem(memory) => {
                    instruction.set_op_kind(at, OpKind::Memory);
                    instruction.set_memory_base(memory.base);
                    instruction.set_memory_index(memory.index);
                    instruction.set_memory_index_scale(memory.scale.into());
                    instruction.set_memory_displacement64(i64::from(memory.offset) as u64);
                    instruction.set_memory_displ_size(match memory.base {
                        Register::None | Register::RIP => 8,
                        _ => u32::from(memory.offset != 0),
                    });
                }
            }
        }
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

    fn form(&mut self, mnemonic: Mnemonic, operands: &[Operand], prefixes: Prefixes) -> Option<Code> {
        let is_high = |register: Register| register.is_vector_register() && register.number() >= 16;
        let mut needs_evex = prefixes.mask != Register::None;
        let shape = |operand: &Operand| match *operand {
            Operand::Reg(register) => {
                needs_evex |= is_high(register);
                Shape::Reg(register.base())
            }
            Operand::Mem(Memory { index, .. }) if index.is_vector_register() => {
                needs_evex |= is_high(index);
                Shape::Lanes(index.base())
            }
            Operand::Mem(memory) => Shape::Mem(memory.bytes),
            Operand::Imm(number) => {
                let size = |bits: u32| bits.div_ceil(8).next_power_of_two() as u8;
                Shape::Imm(
                    size(65 - (number ^ number >> 63).leading_zeros()),
                    size(64 - number.leading_zeros()),
                )
            }
        };
        let shapes = operands.iter().map(shape).collect();
        let request = (mnemonic, needs_evex, shapes);
        if let Some(&code) = self.forms.get(&request) {
            return Some(code);
        }
        let code = self.search(&request)?;
        self.forms.insert(request, code);
        Some(code)
    }

    /// The shortest form that fits.
    fn search(&self, (mnemonic, needs_evex, shapes): &Request) -> Option<Code> {
        let renamed = RENAMED.iter().find(|(old, _)| old == mnemonic).map(|&(_, new)| new);
        let forms = [*mnemonic].into_iter().chain(renamed).flat_map(|mnemonic| {
            let later = &FORMS[FORMS.partition_point(|code| code.mnemonic() < mnemonic)..];
            later.iter().take_while(move |code| code.mnemonic() == mnemonic).map(|code| code.op_code())
        });
        forms
            .filter(|form| match form.encoding() {
                EncodingKind::Legacy | EncodingKind::VEX => form.mode64() && !needs_evex,
                encoding => encoding == EncodingKind::EVEX && self.has_evex,
            })
            .filter(|form| {
                let fits = |(&kind, &shape): (&Kind, &Shape)| takes(kind, shape, form.memory_size().size());
                form.op_kinds().len() == shapes.len() && form.op_kinds().iter().zip(shapes).all(fits)
            })
            .min_by_key(|form| {
                (
                    form.encoding() == EncodingKind::EVEX,
                    form.operand_size() == 16,
                    form.op_kinds().last().and_then(|&kind| Some(immediate(kind)?.1)),
                )
            })
            .map(|form| form.code())
    }
}

/// Adds to the 32-bit displacement that ends at an offset.
pub fn patch(bytes: &mut [u8], end: u32, addend: u32) {
    let field = bytes[..end as usize].last_chunk_mut().expect("a displacement has four bytes");
    *field = u32::from_le_bytes(*field).wrapping_add(addend).to_le_bytes();
}

/// How a form holds a number, and in how many bytes.
fn immediate(kind: Kind) -> Option<(OpKind, u8)> {
    Some(match kind {
        Kind::imm8 => (OpKind::Immediate8, 1),
        Kind::imm8sex32 => (OpKind::Immediate8to32, 1),
        Kind::imm8sex64 => (OpKind::Immediate8to64, 1),
        Kind::imm16 => (OpKind::Immediate16, 2),
        Kind::imm32 => (OpKind::Immediate32, 4),
        Kind::imm32sex64 => (OpKind::Immediate32to64, 4),
        Kind::imm64 => (OpKind::Immediate64, 8),
        _ => return None,
    })
}

fn takes(kind: Kind, shape: Shape, memory_bytes: usize) -> bool {
    use Kind::*;
    let (register, or_memory) = match kind {
        r8_reg => (Register::AL, false),
        r8_or_mem => (Register::AL, true),
        r16_reg => (Register::AX, false),
        r16_or_mem => (Register::AX, true),
        r32_reg | r32_rm | r32_opcode | r32_vvvv => (Register::EAX, false),
        r32_or_mem => (Register::EAX, true),
        r64_reg | r64_rm | r64_opcode | r64_vvvv => (Register::RAX, false),
        r64_or_mem => (Register::RAX, true),
        xmm_reg | xmm_rm | xmm_vvvv | xmm_is4 => (Register::XMM0, false),
        xmm_or_mem => (Register::XMM0, true),
        ymm_reg | ymm_rm | ymm_vvvv | ymm_is4 => (Register::YMM0, false),
        ymm_or_mem => (Register::YMM0, true),
        zmm_reg | zmm_rm | zmm_vvvv => (Register::ZMM0, false),
        zmm_or_mem => (Register::ZMM0, true),
        k_reg | k_rm | k_vvvv => (Register::K0, false),
        k_or_mem => (Register::K0, true),
        mem => (Register::None, true),
        mem_vsib32x | mem_vsib64x => return shape == Shape::Lanes(Register::XMM0),
        mem_vsib32y | mem_vsib64y => return shape == Shape::Lanes(Register::YMM0),
        mem_vsib32z | mem_vsib64z => return shape == Shape::Lanes(Register::ZMM0),
        _ => {
            let (Shape::Imm(signed, unsigned), Some((_, bytes))) = (shape, immediate(kind)) else {
                return false;
            };
            return signed <= bytes || (unsigned <= bytes && matches!(kind, imm8 | imm16 | imm32));
        }
    };
    match shape {
        Shape::Mem(bytes) => or_memory && usize::from(bytes) == memory_bytes,
        _ => shape == Shape::Reg(register),
    }
}
