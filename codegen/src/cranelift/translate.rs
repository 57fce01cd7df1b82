//! Translates blocks, calls and the operations that move values between lanes.

use cranelift_codegen::ir::{
    self as clif, AbiParam, BlockArg, ConstantData, Endianness, ExtFuncData, ExternalName, InstBuilder,
    MemFlagsData, Signature, SourceLoc, StackSlot, StackSlotData, StackSlotKind, UserExternalName, types,
};
use cranelift_codegen::isa::TargetIsa;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use ferrocl_ir::{ANY_LANE, EntityRef, Function, Inst, Op, Scalar, SecondaryMap, Type, Value};
use smallvec::{SmallVec, smallvec};

use crate::cfg::{Cfg, Exit};
use crate::expand::SPARE_BYTES;

pub const LANES: usize = 4;

/// The registers of one value.
pub type Parts = SmallVec<[clif::Value; 2]>;

pub struct Translator<'a> {
    pub function: &'a Function,
    pub b: FunctionBuilder<'a>,
    values: SecondaryMap<Value, Parts>,
    spare: StackSlot,
    /// Without SSSE3, Cranelift would call a function to shuffle.
    can_shuffle: bool,
}

pub fn translate(cfg: &Cfg, isa: &dyn TargetIsa) -> clif::Function {
    let (mut output, mut context) = (clif::Function::new(), FunctionBuilderContext::new());
    output.signature = Signature::new(isa.default_call_conv());
    output.signature.params = cfg.function.params().iter().map(|_| AbiParam::new(types::I64)).collect();
    let mut b = FunctionBuilder::new(&mut output, &mut context);
    let spare = b.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, SPARE_BYTES, 3));
    let can_shuffle =
        isa.isa_flags().iter().all(|flag| flag.name != "has_ssse3" || flag.as_bool() == Some(true));
    let mut translator =
        Translator { function: cfg.function, b, values: SecondaryMap::new(), spare, can_shuffle };
    translator.blocks(cfg);
    translator.b.seal_all_blocks();
    translator.b.finalize(isa.frontend_config());
    output
}

/// The type of each register of a value.
pub fn part_type(ty: Type) -> clif::Type {
    let [scalar, vector] = match ty.scalar {
        Scalar::Bool => [types::I8, types::I32X4],
        Scalar::I32 => [types::I32, types::I32X4],
        Scalar::I64 => [types::I64, types::I64X2],
        Scalar::F32 => [types::F32, types::F32X4],
        Scalar::F64 => [types::F64, types::F64X2],
    };
    if ty.wide { vector } else { scalar }
}

pub fn part_count(ty: Type) -> usize {
    1 + usize::from(ty.wide && ty.bits() == 64)
}

impl Translator<'_> {
    fn blocks(&mut self, cfg: &Cfg) {
        let blocks: Vec<clif::Block> = cfg.blocks.iter().map(|_| self.b.create_block()).collect();
        for (block, &new) in cfg.blocks.iter().zip(&blocks) {
            for param in block.params.iter() {
                let ty = self.function.ty(param);
                self.values[param] =
                    (0..part_count(ty)).map(|_| self.b.append_block_param(new, part_type(ty))).collect();
            }
            if block.cold {
                self.b.set_cold_block(new);
            }
            self.b.switch_to_block(new);
            for &inst in &block.insts {
                self.b.set_srcloc(SourceLoc::new(inst.as_u32()));
                self.instruction(inst);
            }
            match block.exit {
                Exit::Return => self.b.ins().return_(&[]),
                Exit::Jump(target, args) => {
                    let args: Vec<BlockArg> =
                        args.iter().flat_map(|&arg| self.parts(arg)).map(BlockArg::Value).collect();
                    self.b.ins().jump(blocks[target], &args)
                }
                Exit::Branch(condition, [then, otherwise]) => {
                    let condition = self.scalar(condition);
                    self.b.ins().brif(condition, blocks[then], &[], blocks[otherwise], &[])
                }
            };
        }
    }

    /// A constant is made anew at each use, so that it never takes a register for long.
    pub fn parts(&mut self, value: Value) -> Parts {
        let ty = self.function.ty(value);
        match self.function.def(value) {
            Some((Op::Const(bits), _)) => self.constant(ty, &[bits; LANES]),
            Some((Op::Undef, _)) => self.constant(ty, &[0; LANES]),
            Some((Op::Lanes(pattern), _)) => self.constant(ty, &self.function.patterns[pattern]),
            _ => self.values[value].clone(),
        }
    }

    pub fn scalar(&mut self, value: Value) -> clif::Value {
        self.parts(value)[0]
    }

    pub fn constant(&mut self, ty: Type, lanes: &[u64]) -> Parts {
        let (part, bits) = (part_type(ty), lanes[0]);
        if !ty.wide {
            return smallvec![match ty.scalar {
                Scalar::F32 => self.b.ins().f32const(f32::from_bits(bits as u32)),
                Scalar::F64 => self.b.ins().f64const(f64::from_bits(bits)),
                _ => self.b.ins().iconst(part, bits as i64),
            }];
        }
        let size = part.lane_type().bytes() as usize;
        let lane = |&bits: &u64| if ty.is_bool() { bits.wrapping_neg() } else { bits }.to_le_bytes();
        let bytes: Vec<u8> = lanes.iter().flat_map(|bits| lane(bits).into_iter().take(size)).collect();
        let vector = |bytes: &[u8]| {
            let constant = self.b.func.dfg.constants.insert(ConstantData::from(bytes));
            self.b.ins().vconst(part, constant)
        };
        bytes.chunks(16).map(vector).collect()
    }

    /// The same bits as another type.
    pub fn cast(&mut self, to: clif::Type, x: clif::Value) -> clif::Value {
        if self.b.func.dfg.value_type(x) == to {
            return x;
        }
        self.b.ins().bitcast(to, MemFlagsData::new().with_endianness(Endianness::Little), x)
    }

    fn instruction(&mut self, inst: Inst) {
        let function = self.function;
        let (op, args) = (function.op(inst), function.args(inst));
        let results: SmallVec<[Parts; 1]> = match op {
            Op::Const(_) | Op::Undef | Op::Lanes(_) => return,
            Op::Load(access) => self.load(access, args, function.ty(function.result(inst))),
            Op::Store(access) => return self.store(access, args),
            Op::Atomic(atomic, access) => smallvec![self.atomic(atomic, access, args)],
            Op::Fence => {
                self.b.ins().fence();
                return;
            }
            Op::Alloca { .. } => smallvec![smallvec![self.b.ins().stack_addr(types::I64, self.spare, 0)]],
            Op::Call(_) | Op::CallNative => smallvec![self.call(op, args)],
            _ => smallvec![self.pure(op, args, function.ty(function.result(inst)))],
        };
        for (value, parts) in function.results(inst).iter().zip(results) {
            self.values[value] = parts;
        }
    }

    fn call(&mut self, op: Op, args: &[Value]) -> Parts {
        let args: Vec<clif::Value> = args.iter().map(|&arg| self.scalar(arg)).collect();
        let native = usize::from(op == Op::CallNative);
        let mut signature = Signature::new(self.b.func.signature.call_conv);
        signature.params = vec![AbiParam::new(types::I64); args.len() - native];
        signature.returns = vec![AbiParam::new(types::I64); native];
        let signature = self.b.import_signature(signature);
        let call = if let Op::Call(callee) = op {
            let name =
                self.b.func.declare_imported_user_function(UserExternalName::new(0, callee.index() as u32));
            let data =
                ExtFuncData { name: ExternalName::User(name), signature, colocated: true, patchable: false };
            let callee = self.b.import_function(data);
            self.b.ins().call(callee, &args)
        } else {
            self.b.ins().call_indirect(signature, args[0], &args[1..])
        };
        self.b.inst_results(call).into()
    }

    fn pure(&mut self, op: Op, args: &[Value], ty: Type) -> Parts {
        let x = self.parts(args[0]);
        match op {
            Op::Splat => {
                let lane = if ty.is_bool() { self.b.ins().bmask(types::I32, x[0]) } else { x[0] };
                smallvec![self.b.ins().splat(part_type(ty), lane); part_count(ty)]
            }
            Op::Extract(lane) => smallvec![self.extract(&x, lane.into())],
            Op::Shuffle(pattern) => {
                let y = self.parts(args[1]);
                let sources: SmallVec<[clif::Value; 4]> = x.iter().chain(&y).copied().collect();
                let groups = self.function.patterns[pattern].chunks(LANES / x.len());
                groups.map(|lanes| self.shuffle(&sources, lanes)).collect()
            }
            Op::Any => smallvec![self.b.ins().vany_true(x[0])],
            Op::All => smallvec![self.b.ins().vall_true(x[0])],
            Op::MaskBits => smallvec![self.b.ins().vhigh_bits(types::I32, x[0])],
            _ => self.arithmetic(op, args, x, ty),
        }
    }

    /// One lane of a value; a scalar is the same in all.
    pub fn extract(&mut self, parts: &[clif::Value], lane: usize) -> clif::Value {
        match self.b.func.dfg.value_type(parts[0]).lane_count() as usize {
            1 => parts[0],
            count => self.b.ins().extractlane(parts[lane / count], (lane % count) as u8),
        }
    }

    /// A vector of these scalars.
    pub fn pack(&mut self, ty: clif::Type, lanes: &[clif::Value]) -> clif::Value {
        let first = self.b.ins().scalar_to_vector(ty, lanes[0]);
        (1..).zip(&lanes[1..]).fold(first, |vector, (at, &lane)| self.b.ins().insertlane(vector, lane, at))
    }

    /// One vector of lanes chosen from vectors that are laid end to end.
    pub fn shuffle(&mut self, sources: &[clif::Value], lanes: &[u64]) -> clif::Value {
        let ty = self.b.func.dfg.value_type(sources[0]);
        let lanes: SmallVec<[usize; 4]> =
            lanes.iter().map(|&lane| if lane == ANY_LANE { 0 } else { lane as usize }).collect();
        if !self.can_shuffle {
            let scalars: Vec<clif::Value> = lanes.iter().map(|&lane| self.extract(sources, lane)).collect();
            return self.pack(ty, &scalars);
        }
        // Four lanes have two sources, and so do two lanes.
        let (count, size) = (lanes.len(), 16 / lanes.len());
        let first = lanes[0] / count;
        let second = lanes.iter().map(|lane| lane / count).find(|&source| source != first).unwrap_or(first);
        let start = |lane: usize| lane % count * size + 16 * usize::from(lane / count != first);
        let bytes = lanes.iter().flat_map(|&lane| start(lane)..start(lane) + size).map(|byte| byte as u8);
        let mask = self.b.func.dfg.immediates.push(bytes.collect());
        let [x, y] = [first, second].map(|source| self.cast(types::I8X16, sources[source]));
        let shuffled = self.b.ins().shuffle(x, y, mask);
        self.cast(ty, shuffled)
    }
}
