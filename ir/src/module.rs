//! A compiled program, and a kernel that is ready for a back end.

use serde::{Deserialize, Serialize};

use crate::{Func, Function, Global, Linkage, Loc, PrimaryMap, SecondaryMap, SourceType, Space, Variable};

/// What the front end makes of one source, or the linker of several.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Module {
    pub functions: PrimaryMap<Func, Function>,
    pub globals: PrimaryMap<Global, GlobalData>,
    pub kernels: Vec<Kernel>,
    pub files: Vec<SourceFile>,
    pub variables: PrimaryMap<Variable, VariableData>,
    pub source_types: PrimaryMap<SourceType, SourceTypeData>,
}

/// Wide functions for one target. The first is the entry point, an [`crate::abi::Entry`].
#[derive(Clone, Debug, Default)]
pub struct Unit {
    pub functions: PrimaryMap<Func, Function>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SourceFile {
    pub name: String,
    /// The text, where the module has to carry it: a source passed as a string is in no file.
    pub text: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GlobalData {
    pub name: String,
    pub linkage: Linkage,
    /// `Global`, `Constant` or `Local`.
    pub space: Space,
    pub size: u64,
    pub align: u32,
    /// The first bytes; the rest are zero.
    pub data: Vec<u8>,
    pub relocations: Vec<Relocation>,
    pub variable: Option<Variable>,
}

/// The eight bytes at `offset` hold the address of `target` plus `addend`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Relocation {
    pub offset: u64,
    pub target: Global,
    pub addend: i64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Kernel {
    pub name: String,
    /// A function without parameters or results that reads the argument block and runs one work-item.
    pub entry: Func,
    pub args: Vec<KernelArg>,
    /// The size of the argument block, whose start is aligned to 128 bytes.
    pub argument_bytes: u32,
    pub required_group_size: Option<[u32; 3]>,
    /// The text of `CL_KERNEL_ATTRIBUTES`.
    pub attributes: String,
    /// Whether the global size must be a multiple of the local size.
    pub uniform_groups: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KernelArg {
    pub name: String,
    /// The text of `CL_KERNEL_ARG_TYPE_NAME`.
    pub type_name: String,
    pub kind: ArgKind,
    /// Where it lies in the argument block.
    pub offset: u32,
    /// Its bytes in the argument block; for a value, also the size that `clSetKernelArg` expects.
    pub size: u32,
    /// The qualifiers that `CL_KERNEL_ARG_TYPE_QUALIFIER` reports.
    pub is_const: bool,
    pub is_restrict: bool,
    pub is_volatile: bool,
}

/// What an argument is, and so what the argument block holds for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ArgKind {
    /// The bytes that the host passed.
    Value,
    /// An address in `Global` or `Constant` memory.
    Pointer(Space),
    /// A `u64` offset into the worker's memory for local arguments, a multiple of 128.
    Local,
    /// An [`crate::abi::Image`].
    Image { kind: ImageKind, access: ImageAccess },
    /// A `u32`.
    Sampler,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ImageKind {
    D1,
    D1Buffer,
    D1Array,
    D2,
    D2Array,
    D2Depth,
    D2ArrayDepth,
    D3,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ImageAccess {
    ReadOnly,
    WriteOnly,
    ReadWrite,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct VariableData {
    pub name: String,
    pub ty: SourceType,
    pub loc: Loc,
    /// The last token of its scope. There is none for the program's own scope.
    pub scope_end: Loc,
    pub is_parameter: bool,
    /// Its `Alloca` holds only its address, as for a large parameter.
    pub by_address: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SourceTypeData {
    pub name: String,
    pub size: u64,
    pub shape: SourceShape,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum SourceShape {
    /// `void`, images, samplers, events and incomplete types.
    Opaque,
    Bool,
    Signed,
    Unsigned,
    Float,
    Pointer(SourceType),
    Vector(SourceType, u8),
    Array(SourceType, u64),
    /// A struct or union: each member's name, offset and type.
    Record(Vec<(String, u64, SourceType)>),
}

/// Where the `Global` and `Constant` variables lie in a program's one block of data.
#[derive(Clone, Debug)]
pub struct DataLayout {
    pub offsets: SecondaryMap<Global, u64>,
    pub size: u64,
    pub align: u64,
}

impl Module {
    pub fn data_layout(&self) -> DataLayout {
        let mut layout = DataLayout { offsets: SecondaryMap::new(), size: 0, align: 1 };
        for (global, data) in self.globals.iter().filter(|(_, data)| data.space != Space::Local) {
            let align = u64::from(data.align.max(1));
            layout.offsets[global] = layout.size.next_multiple_of(align);
            layout.size = layout.offsets[global] + data.size;
            layout.align = layout.align.max(align);
        }
        layout
    }

    /// Writes the variables' first values into a zeroed block that kernels will find where it lies now.
    pub fn initialise_data(&self, block: &mut [u8]) {
        let (layout, address) = (self.data_layout(), block.as_ptr() as u64);
        for (global, data) in self.globals.iter().filter(|(_, data)| data.space != Space::Local) {
            let bytes = &mut block[layout.offsets[global] as usize..];
            bytes[..data.data.len()].copy_from_slice(&data.data);
            for relocation in &data.relocations {
                let target =
                    (address + layout.offsets[relocation.target]).wrapping_add_signed(relocation.addend);
                bytes[relocation.offset as usize..][..8].copy_from_slice(&target.to_le_bytes());
            }
        }
    }
}
