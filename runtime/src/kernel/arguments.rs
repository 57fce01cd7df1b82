//! The arguments that are set on a kernel, and the copy of them that a launch takes.

use ferrocl_checker::report::Kind;
use ferrocl_checker::session;
use ferrocl_ir::{ArgKind, ImageAccess, KernelArg, abi};
use ferrocl_optimizer::Buffer;
use opencl_sys::*;
use smallvec::SmallVec;

use crate::memory::Format;
use crate::object::WeakRef;
use crate::{Context, Memory, Ref, Result, Sampler, error, refuse, require};

/// What the argument block and each local argument are aligned to.
const ALIGN: usize = 128;

/// What the application passes for an argument.
pub enum Argument<'a> {
    /// As many bytes as the parameter has.
    Value(&'a [u8]),
    /// A buffer or an image; `None` for a null pointer.
    Memory(Option<Ref<Memory>>),
    /// An address in shared virtual memory.
    Address(usize),
    /// This many bytes of local memory.
    Local(usize),
    Sampler(Ref<Sampler>),
}

/// What a launch must know about an argument, beyond its bytes.
#[derive(Clone)]
enum Binding {
    Unset,
    Plain,
    /// The specification forbids a kernel to keep its arguments alive.
    Memory(WeakRef<Memory>),
    Address,
    Local(usize),
}

/// The bytes that the kernel reads its arguments from.
#[derive(Clone)]
pub struct Block(Vec<Line>);

#[derive(Clone, Copy)]
#[repr(C, align(128))]
struct Line([u8; ALIGN]);

impl Block {
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: lines are initialised bytes without padding.
        unsafe { std::slice::from_raw_parts(self.0.as_ptr().cast(), self.0.len() * ALIGN) }
    }

    fn write(&mut self, offset: u32, bytes: &[u8]) {
        // SAFETY: as above.
        let all =
            unsafe { std::slice::from_raw_parts_mut(self.0.as_mut_ptr().cast::<u8>(), self.0.len() * ALIGN) };
        all[offset as usize..][..bytes.len()].copy_from_slice(bytes);
    }

    fn write_image(&mut self, offset: u32, image: abi::Image) {
        // SAFETY: the struct is integers without padding.
        let bytes: [u8; size_of::<abi::Image>()] = unsafe { std::mem::transmute(image) };
        self.write(offset, &bytes);
    }

    /// Arguments to compile for when there is no launch.
    pub fn typical(kernel: &ferrocl_ir::Kernel) -> Block {
        let mut block = Arguments::new(kernel).block;
        for parameter in
            kernel.args.iter().filter(|parameter| matches!(parameter.kind, ArgKind::Image { .. }))
        {
            block.write_image(
                parameter.offset,
                abi::Image { format: Format::TYPICAL.bits(0), ..Default::default() },
            );
        }
        block
    }
}

#[derive(Clone)]
pub struct Arguments {
    block: Block,
    bindings: Vec<Binding>,
    pub follows_pointers: bool,
}

/// The arguments of one launch.
pub struct Snapshot {
    pub block: Block,
    pub memory: SmallVec<[Ref<Memory>; 8]>,
    pub buffers: SmallVec<[Buffer; 8]>,
    /// The size of the worker's memory for local arguments.
    pub local_bytes: usize,
    pub reaches_other_memory: bool,
    /// What the checker needs to know of the memory, if it is on.
    pub watched: Option<Vec<ferrocl_checker::Buffer>>,
}

impl Arguments {
    pub fn new(kernel: &ferrocl_ir::Kernel) -> Arguments {
        let block = Block(vec![Line([0; ALIGN]); (kernel.argument_bytes as usize).div_ceil(ALIGN)]);
        Arguments { block, bindings: vec![Binding::Unset; kernel.args.len()], follows_pointers: false }
    }

    pub fn set(
        &mut self,
        context: &Context,
        index: usize,
        parameter: &KernelArg,
        argument: Argument,
    ) -> Result<()> {
        let KernelArg { offset, kind, .. } = *parameter;
        if let Argument::Memory(Some(memory)) = &argument {
            require!(memory.context.id == context.id, CL_INVALID_MEM_OBJECT, "it belongs to another context");
        }
        self.bindings[index] = match (kind, argument) {
            (ArgKind::Value, Argument::Value(bytes)) => {
                self.block.write(offset, bytes);
                Binding::Plain
            }
            (ArgKind::Pointer(_), Argument::Memory(Some(memory))) => {
                memory.check_buffer()?;
                self.block.write(offset, &memory.address().to_ne_bytes());
                Binding::Memory(memory.downgrade())
            }
            (ArgKind::Pointer(_), Argument::Memory(None) | Argument::Address(0)) => {
                self.block.write(offset, &0usize.to_ne_bytes());
                Binding::Plain
            }
            (ArgKind::Pointer(_), Argument::Address(address)) => {
                self.block.write(offset, &address.to_ne_bytes());
                Binding::Address
            }
            (ArgKind::Local, Argument::Local(bytes)) => {
                require!(bytes > 0, CL_INVALID_ARG_SIZE, "the size of local memory is zero");
                Binding::Local(bytes)
            }
            (ArgKind::Image { kind, access }, Argument::Memory(memory)) => {
                let memory = memory.ok_or_else(|| error!(CL_INVALID_MEM_OBJECT, "the image is null"))?;
                let image = memory.as_image()?;
                require!(
                    image.suits(kind),
                    CL_INVALID_MEM_OBJECT,
                    "the image is not an {}",
                    parameter.type_name
                );
                let forbidding = match access {
                    ImageAccess::ReadOnly => CL_MEM_WRITE_ONLY,
                    ImageAccess::WriteOnly => CL_MEM_READ_ONLY,
                    ImageAccess::ReadWrite => 0,
                };
                require!(
                    memory.flags & forbidding == 0,
                    CL_INVALID_ARG_VALUE,
                    "the image's flags forbid this access"
                );
                self.block.write_image(offset, image.argument(memory.address()));
                Binding::Memory(memory.downgrade())
            }
            (ArgKind::Sampler, Argument::Sampler(sampler)) => {
                self.block.write(offset, &sampler.bits().to_ne_bytes());
                Binding::Plain
            }
            _ => refuse!(CL_INVALID_ARG_VALUE, "it is not a pointer to global or constant memory"),
        };
        Ok(())
    }

    pub fn local_bytes(&self) -> u64 {
        let size = |binding: &Binding| if let Binding::Local(bytes) = *binding { bytes as u64 } else { 0 };
        self.bindings.iter().map(size).fold(0, u64::saturating_add)
    }

    /// Describes the memory for the checker, and reports what the application has released.
    fn watch(&self, kernel: &ferrocl_ir::Kernel) -> Vec<ferrocl_checker::Buffer> {
        let describe = |(binding, KernelArg { name, offset, .. }): (&Binding, &KernelArg)| match binding {
            &Binding::Local(bytes) => {
                Some(ferrocl_checker::Buffer { offset: *offset, bytes: bytes as u64, ..Default::default() })
            }
            Binding::Memory(memory) => {
                let memory = memory.upgrade();
                if memory.as_ref().is_none_or(|memory| memory.references() == 0) {
                    let message = format!(
                        "`{}` is launched after its argument `{name}` has been released",
                        kernel.name
                    );
                    session::report_host(Kind::Released, &kernel.name, &message);
                }
                Some(memory?.watched(*offset))
            }
            _ => None,
        };
        self.bindings.iter().zip(&kernel.args).filter_map(describe).collect()
    }

    /// The local memory must already have been checked against the device's.
    pub fn snapshot(&self, kernel: &ferrocl_ir::Kernel) -> Result<Snapshot> {
        let mut snapshot = Snapshot {
            block: self.block.clone(),
            memory: SmallVec::new(),
            buffers: SmallVec::new(),
            local_bytes: 0,
            reaches_other_memory: self.follows_pointers,
            watched: session::is_on().then(|| self.watch(kernel)),
        };
        for (binding, KernelArg { name, offset, .. }) in self.bindings.iter().zip(&kernel.args) {
            match binding {
                Binding::Unset => {
                    refuse!(CL_INVALID_KERNEL_ARGS, "argument `{name}` of `{}` is not set", kernel.name)
                }
                Binding::Plain => {}
                Binding::Memory(memory) => {
                    let Some(memory) = memory.upgrade() else {
                        refuse!(
                            CL_INVALID_MEM_OBJECT,
                            "argument `{name}` of `{}` has been released",
                            kernel.name
                        );
                    };
                    snapshot.buffers.push(Buffer {
                        offset: *offset,
                        start: memory.address() as u64,
                        bytes: memory.size as u64,
                        is_own: memory.is_own(),
                    });
                    snapshot.reaches_other_memory |= memory.is_shared;
                    snapshot.memory.push(memory);
                }
                Binding::Address => snapshot.reaches_other_memory = true,
                Binding::Local(bytes) => {
                    snapshot.block.write(*offset, &snapshot.local_bytes.to_ne_bytes());
                    snapshot.local_bytes += bytes.next_multiple_of(ALIGN);
                }
            }
        }
        Ok(snapshot)
    }
}
