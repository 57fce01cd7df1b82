//! The object file that gdb reads: symbols and DWARF for code that is already in memory.

use ferrocl_codegen::Symbol;
use object::build::elf::{Builder, SectionData, SectionId};
use object::{Endianness, elf};

use super::dwarf::{Addresses, Section};

#[cfg(target_arch = "x86_64")]
const MACHINE: u16 = elf::EM_X86_64;
#[cfg(target_arch = "aarch64")]
const MACHINE: u16 = elf::EM_AARCH64;

/// The file's header, and that of its one segment.
const HEADER_BYTES: usize =
    size_of::<elf::FileHeader64<Endianness>>() + size_of::<elf::ProgramHeader64<Endianness>>();

/// Describes both copies of the code. The second has its own names, which breakpoints miss and backtraces still show.
pub fn file(
    Addresses { code: address, second_copy: copy_bytes, .. }: Addresses,
    symbols: &[Symbol],
    dwarf: &[Section],
) -> object::build::Result<Vec<u8>> {
    let mut builder = Builder::new(Endianness::Little, true);
    (builder.header.e_type, builder.header.e_machine) = (elf::ET_DYN, MACHINE);
    let text = add(&mut builder, ".text", elf::SHT_NOBITS, SectionData::UninitializedData(2 * copy_bytes));
    let section = builder.sections.get_mut(text);
    (section.sh_addr, section.sh_flags) = (address, (elf::SHF_ALLOC | elf::SHF_EXECINSTR).into());
    (section.sh_offset, section.sh_size) = (HEADER_BYTES as u64, 2 * copy_bytes);
    // The builder wants each section that takes memory to lie in a segment.
    let segment = builder.segments.add();
    (segment.p_type, segment.p_flags) = (elf::PT_LOAD, elf::PF_R | elf::PF_X);
    (segment.p_vaddr, segment.p_memsz, segment.sections) = (address, 2 * copy_bytes, vec![text]);
    builder.header.e_phoff = builder.file_header_size() as u64;

    for (name, bytes) in dwarf {
        add(&mut builder, name, elf::SHT_PROGBITS, SectionData::Data(bytes[..].into()));
    }
    add(&mut builder, ".symtab", elf::SHT_SYMTAB, SectionData::Symbol);
    add(&mut builder, ".strtab", elf::SHT_STRTAB, SectionData::String);
    add(&mut builder, ".shstrtab", elf::SHT_STRTAB, SectionData::SectionString);
    for (start, prefix) in [(address, ""), (address + copy_bytes, "out_of_focus_")] {
        for Symbol { name, range, .. } in symbols {
            let symbol = builder.symbols.add();
            symbol.name = format!("{prefix}{name}").into_bytes().into();
            symbol.section = Some(text);
            symbol.set_st_info(elf::STB_LOCAL, elf::STT_FUNC);
            (symbol.st_value, symbol.st_size) = (start + u64::from(range.start), range.len() as u64);
        }
    }
    let mut bytes = Vec::new();
    builder.write(&mut bytes)?;
    Ok(bytes)
}

fn add<'a>(builder: &mut Builder<'a>, name: &'a str, kind: u32, data: SectionData<'a>) -> SectionId {
    let section = builder.sections.add();
    (section.name, section.sh_type, section.sh_addralign, section.data) = (name.into(), kind, 1, data);
    section.id()
}
