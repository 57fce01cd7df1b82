//! Finds the encoding of a mnemonic for operands of some shapes.
//!
//! It tries each of iced-x86's forms on stand-ins for the operands, and keeps the shortest that encodes. The
//! library can also describe its forms, but takes 2 ms to start doing so.

use std::sync::LazyLock;

use iced_x86::{Code, Encoder, EncodingKind, Instruction, Mnemonic, OpKind, Register};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::assembler::{Memory, Operand};

/// An opcode, and how it holds a number.
#[derive(Clone, Copy)]
pub struct Form(Code, OpKind);

/// `Instruction::with` is only for codes that take none, and asserts so in debug builds.
fn without_operands(code: Code) -> Instruction {
    let mut instruction = Instruction::default();
    instruction.set_code(code);
    instruction
}

impl Form {
    pub fn instruction(self, operands: &[Operand]) -> Instruction {
        let mut instruction = without_operands(self.0);
        for (at, operand) in (0..).zip(operands) {
            match *operand {
                Operand::Reg(register) => instruction.set_op_register(at, register),
                Operand::Imm(number) => {
                    instruction.set_op_kind(at, self.1);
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
        instruction
    }
}

/// Each way to hold a number, with its bytes and whether an unsigned number can fill them.
const IMMEDIATES: [(OpKind, u8, bool); 7] = [
    (OpKind::Immediate8, 1, true),
    (OpKind::Immediate8to32, 1, false),
    (OpKind::Immediate8to64, 1, false),
    (OpKind::Immediate16, 2, true),
    (OpKind::Immediate32, 4, true),
    (OpKind::Immediate32to64, 4, false),
    (OpKind::Immediate64, 8, true),
];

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

/// Every opcode, ordered by mnemonic.
static CODES: LazyLock<Vec<Code>> = LazyLock::new(|| {
    let mut codes: Vec<Code> = Code::values().collect();
    codes.sort_by_key(|code| code.mnemonic());
    codes
});

/// What of an operand decides the form. A register stands for its kind.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Shape {
    Reg(Register),
    /// The bytes, and the index if it is a vector.
    Mem(u8, Register),
    /// The bytes that the number needs when signed, and when unsigned.
    Imm(u8, u8),
}

impl Shape {
    /// An operand for which no form is special, as some are for `rax` and for 1.
    fn stand_in(self) -> Operand {
        match self {
            Shape::Reg(kind) => Operand::Reg(kind + 2u32),
            Shape::Mem(bytes, index) => {
                Operand::Mem(Memory { base: Register::RDX, index, scale: 1, offset: 0, bytes })
            }
            Shape::Imm(..) => Operand::Imm(2),
        }
    }
}

#[derive(PartialEq, Eq, Hash)]
struct Request {
    mnemonic: Mnemonic,
    needs_evex: bool,
    shapes: SmallVec<[Shape; 4]>,
}

pub struct Forms {
    found: FxHashMap<Request, Option<Form>>,
    /// Without AVX-512, no EVEX form may be chosen.
    has_evex: bool,
}

impl Forms {
    pub fn new(has_evex: bool) -> Forms {
        Forms { found: FxHashMap::default(), has_evex }
    }

    pub fn get(&mut self, mnemonic: Mnemonic, operands: &[Operand], is_masked: bool) -> Option<Form> {
        let mut request = Request { mnemonic, needs_evex: is_masked, shapes: SmallVec::new() };
        for operand in operands {
            let mut kind = |register: Register| {
                request.needs_evex |= register.is_vector_register() && register.number() >= 16;
                register.base()
            };
            let size = |bits: u32| bits.div_ceil(8).next_power_of_two() as u8;
            let shape = match *operand {
                Operand::Reg(register) => Shape::Reg(kind(register)),
                Operand::Mem(Memory { index, bytes, .. }) if index.is_vector_register() => {
                    Shape::Mem(bytes, kind(index))
                }
                Operand::Mem(memory) => Shape::Mem(memory.bytes, Register::None),
                Operand::Imm(n) => {
                    Shape::Imm(size(65 - (n ^ n >> 63).leading_zeros()), size(64 - n.leading_zeros()))
                }
            };
            request.shapes.push(shape);
        }
        *self.found.entry(request).or_insert_with_key(|request| search(request, self.has_evex))
    }
}

fn search(request: &Request, has_evex: bool) -> Option<Form> {
    let renamed = RENAMED.iter().find(|&&(old, _)| old == request.mnemonic).map(|&(_, new)| new);
    let codes = [request.mnemonic].into_iter().chain(renamed).flat_map(|mnemonic| {
        let later = &CODES[CODES.partition_point(|code| code.mnemonic() < mnemonic)..];
        later.iter().copied().take_while(move |code| code.mnemonic() == mnemonic)
    });
    let is_possible = |&code: &Code| {
        let bare = without_operands(code);
        let is_allowed = match code.encoding() {
            EncodingKind::Legacy | EncodingKind::VEX => !request.needs_evex,
            encoding => encoding == EncodingKind::EVEX && has_evex,
        };
        let fits = |shape: &Shape| !matches!(*shape, Shape::Mem(bytes, _) if usize::from(bytes) != bare.memory_size().size());
        is_allowed && bare.op_count() as usize == request.shapes.len() && request.shapes.iter().all(fits)
    };
    let holds = |&&(kind, bytes, takes_unsigned): &&(OpKind, u8, bool)| match request.shapes.last() {
        Some(&Shape::Imm(signed, unsigned)) => signed <= bytes || (takes_unsigned && unsigned <= bytes),
        _ => kind == OpKind::Immediate8,
    };
    let operands: SmallVec<[Operand; 4]> = request.shapes.iter().map(|shape| shape.stand_in()).collect();
    let mut encoder = Encoder::new(64);
    let length = |form: Form| {
        let mut instruction = form.instruction(&operands);
        // A gather cannot do without a mask.
        if form.0.encoding() == EncodingKind::EVEX && instruction.memory_index() != Register::None {
            instruction.set_op_mask(Register::K1);
        }
        Some((encoder.encode(&instruction, 0).ok()?, form))
    };
    let forms = codes
        .filter(is_possible)
        .flat_map(|code| IMMEDIATES.iter().filter(holds).map(move |&(kind, ..)| Form(code, kind)));
    forms.filter_map(length).min_by_key(|&(length, _)| length).map(|(_, form)| form)
}
