//! The DWARF for a program: one compilation unit with its lines, functions, scopes and variables.

mod frames;
mod types;

use std::mem::offset_of;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use ferrocl_codegen::{Code, Symbol};
use ferrocl_ir::{EntityRef, Loc, Module, Variable};
use gimli::write::{
    Address, AttributeValue, DwarfUnit, EndianVec, Expression, FileId, LineProgram, LineString, Range,
    RangeList, Result, Sections, UnitEntryId,
};
use gimli::{DwAt, DwTag, Encoding, Format, LineEncoding, LittleEndian, constants as dw};

use super::item::WorkItem;
use super::lower::{Frame, Lowered, Place};
use super::sources::Sources;
use frames::STACK_POINTER;
use types::Types;

const ENCODING: Encoding = Encoding { address_size: 8, format: Format::Dwarf32, version: 4 };

/// A section's name and contents.
pub type Section = (&'static str, Vec<u8>);

/// Where things are in this process.
#[derive(Clone, Copy)]
pub struct Addresses {
    pub code: u64,
    /// The distance to the copy that work-items outside the focus run.
    pub second_copy: u64,
    pub focus: u64,
    /// The size and alignment of a work-item's memory.
    pub block_bytes: u64,
}

/// The tree of entries.
struct Tree(DwarfUnit);

impl Tree {
    fn add(&mut self, parent: UnitEntryId, tag: DwTag, name: &str) -> UnitEntryId {
        let entry = self.0.unit.add(parent, tag);
        if !name.is_empty() {
            self.set(entry, dw::DW_AT_name, AttributeValue::String(name.into()));
        }
        entry
    }

    fn set(&mut self, entry: UnitEntryId, attribute: DwAt, value: AttributeValue) {
        self.0.unit.get_mut(entry).set(attribute, value);
    }

    fn root(&self) -> UnitEntryId {
        self.0.unit.root()
    }
}

struct Describer<'a> {
    tree: Tree,
    module: &'a Module,
    lowered: &'a Lowered,
    addresses: Addresses,
    files: Vec<FileId>,
    types: Types,
}

pub fn describe(
    module: &Module,
    lowered: &Lowered,
    code: &Code,
    sources: &Sources,
    addresses: Addresses,
) -> Result<Vec<Section>> {
    let (folder, paths) = (sources.folder.path().as_os_str().as_bytes(), &sources.paths);
    let mut tree = Tree(DwarfUnit::new(ENCODING));
    let main = module
        .kernels
        .first()
        .and_then(|kernel| paths.get(usize::from(module.functions[kernel.entry].loc.file)));
    let main = main.map_or(Path::new("source.cl"), PathBuf::as_path).as_os_str().as_bytes();
    let text = |bytes: &[u8]| LineString::String(bytes.into());
    let mut lines = LineProgram::new(ENCODING, LineEncoding::default(), text(folder), None, text(main), None);
    let files = paths
        .iter()
        .map(|path| lines.add_file(text(path.as_os_str().as_bytes()), lines.default_directory(), None))
        .collect();
    tree.0.unit.line_program = lines;

    let root = tree.root();
    tree.set(root, dw::DW_AT_name, AttributeValue::String(main.into()));
    tree.set(root, dw::DW_AT_comp_dir, AttributeValue::String(folder.into()));
    tree.set(
        root,
        dw::DW_AT_producer,
        AttributeValue::String(concat!("Ferrocl ", env!("CARGO_PKG_VERSION")).into()),
    );
    tree.set(root, dw::DW_AT_language, AttributeValue::Language(dw::DW_LANG_OpenCL));
    let types = Types::new(&mut tree, module);
    let mut describer = Describer { tree, module, lowered, addresses, files, types };
    describer.extent(root, 0..code.symbols.last().map_or(0, |symbol| symbol.range.end));
    describer.program_variables();
    for (func, function) in &module.functions {
        let symbol = &code.symbols[func.index()];
        if module.kernels.iter().any(|kernel| kernel.entry == func) {
            describer.entry(symbol);
        } else if function.loc.line != 0 {
            describer.function(symbol, function.loc, &lowered.frames[func.index()], &marks(code, symbol));
        }
    }

    let (mut written, mut sections) = (Sections::new(EndianVec::new(LittleEndian)), Vec::new());
    describer.tree.0.write(&mut written)?;
    let entries = module.kernels.iter().map(|kernel| &code.symbols[kernel.entry.index()]);
    frames::outermost(entries, addresses).write_debug_frame(&mut written.debug_frame)?;
    written.for_each_mut(|id, section| -> Result<()> {
        sections.extend(Some((id.name(), section.take())).filter(|(_, bytes)| !bytes.is_empty()));
        Ok(())
    })?;
    Ok(sections)
}

/// The offsets in a function at which a line starts.
fn marks(code: &Code, symbol: &Symbol) -> Vec<(u32, Loc)> {
    let [start, end] = [symbol.range.start, symbol.range.end]
        .map(|bound| code.locations.partition_point(|&(offset, _)| offset < bound));
    code.locations[start..end].iter().copied().filter(|(_, loc)| loc.line != 0).collect()
}

impl Describer<'_> {
    fn address(&self, offset: u32) -> Address {
        Address::Constant(self.addresses.code + u64::from(offset))
    }

    fn extent(&mut self, entry: UnitEntryId, range: std::ops::Range<u32>) {
        self.tree.set(entry, dw::DW_AT_low_pc, AttributeValue::Address(self.address(range.start)));
        self.tree.set(entry, dw::DW_AT_high_pc, AttributeValue::Udata(range.len() as u64));
    }

    fn declared_at(&mut self, entry: UnitEntryId, loc: Loc) {
        self.tree.set(
            entry,
            dw::DW_AT_decl_file,
            AttributeValue::FileIndex(self.files.get(usize::from(loc.file)).copied()),
        );
        self.tree.set(entry, dw::DW_AT_decl_line, AttributeValue::Udata(loc.line.into()));
    }

    fn location(&self, Place { pointer, offset }: Place) -> Expression {
        let mut location = Expression::new();
        location.op_breg(STACK_POINTER, 0);
        location.op_constu(self.addresses.block_bytes.wrapping_neg());
        location.op(dw::DW_OP_and);
        if let Some(pointer) = pointer {
            location.op_plus_uconst(pointer);
            location.op_deref();
        }
        location.op_plus_uconst(offset);
        location
    }

    fn object(
        &mut self,
        parent: UnitEntryId,
        tag: DwTag,
        name: &str,
        ty: UnitEntryId,
        location: Expression,
    ) -> UnitEntryId {
        let entry = self.tree.add(parent, tag, name);
        self.tree.set(entry, dw::DW_AT_type, AttributeValue::UnitRef(ty));
        self.tree.set(entry, dw::DW_AT_location, AttributeValue::Exprloc(location));
        entry
    }

    fn variable(&mut self, parent: UnitEntryId, variable: Variable) {
        let data = &self.module.variables[variable];
        let tag = if data.is_parameter { dw::DW_TAG_formal_parameter } else { dw::DW_TAG_variable };
        let entry = self.object(
            parent,
            tag,
            &data.name,
            self.types.of(data.ty),
            self.location(self.lowered.places[variable]),
        );
        self.declared_at(entry, data.loc);
    }

    /// The variables of the source's outermost scope, and the two that the driver adds.
    fn program_variables(&mut self) {
        let (root, module) = (self.tree.root(), self.module);
        let variables = module.globals.values().filter_map(|global| global.variable);
        for variable in variables.filter(|&variable| module.variables[variable].scope_end.line == 0) {
            self.variable(root, variable);
        }
        self.object(
            root,
            dw::DW_TAG_variable,
            "work_item",
            self.types.work_item,
            self.location(Place::default()),
        );
        let mut focus = Expression::new();
        focus.op_addr(Address::Constant(self.addresses.focus));
        self.object(root, dw::DW_TAG_variable, "focus_item", self.types.long3, focus);
    }

    /// Shows the function that calls a kernel as `run_work_item (x=…, y=…, z=…)`.
    fn entry(&mut self, symbol: &Symbol) {
        let entry = self.tree.add(self.tree.root(), dw::DW_TAG_subprogram, "run_work_item");
        self.extent(entry, symbol.range.clone());
        for (name, offset) in
            ["x", "y", "z"].into_iter().zip((offset_of!(WorkItem, global_id) as u64..).step_by(8))
        {
            let location = self.location(Place { pointer: None, offset });
            self.object(entry, dw::DW_TAG_formal_parameter, name, self.types.ulong, location);
        }
    }

    fn function(&mut self, symbol: &Symbol, loc: Loc, frame: &Frame, marks: &[(u32, Loc)]) {
        let entry = self.tree.add(self.tree.root(), dw::DW_TAG_subprogram, &symbol.name);
        self.tree.set(entry, dw::DW_AT_prototyped, AttributeValue::FlagPresent);
        self.extent(entry, symbol.range.clone());
        self.declared_at(entry, loc);
        frame.parameters.iter().for_each(|&parameter| self.variable(entry, parameter));
        self.lines(symbol, loc, marks);

        let scopes = &frame.scopes;
        let mut ranges = vec![Vec::<std::ops::Range<u32>>::new(); scopes.0.len()];
        let ends = marks.iter().skip(1).map(|&(offset, _)| offset).chain([symbol.range.end]);
        for (&(start, loc), end) in marks.iter().zip(ends) {
            for scope in scopes.outwards(scopes.innermost(loc)) {
                match ranges[scope].last_mut() {
                    Some(last) if last.end == start => last.end = end,
                    _ => ranges[scope].push(start..end),
                }
            }
        }
        let mut blocks = vec![entry; ranges.len()];
        // gdb would move the variables of a block without code into the one around it.
        for (index, ranges) in ranges.into_iter().enumerate().filter(|(_, ranges)| !ranges.is_empty()) {
            let scope = &scopes.0[index];
            let block = self.tree.add(
                scope.parent.map_or(entry, |parent| blocks[parent]),
                dw::DW_TAG_lexical_block,
                "",
            );
            let from_unit = |range: std::ops::Range<u32>| Range::OffsetPair {
                begin: range.start.into(),
                end: range.end.into(),
            };
            let list = self.tree.0.unit.ranges.add(RangeList(ranges.into_iter().map(from_unit).collect()));
            self.tree.set(block, dw::DW_AT_ranges, AttributeValue::RangeListRef(list));
            scope.variables.iter().for_each(|&variable| self.variable(block, variable));
            blocks[index] = block;
        }
    }

    /// gdb takes a function's second row for the end of its prologue.
    fn lines(&mut self, symbol: &Symbol, loc: Loc, marks: &[(u32, Loc)]) {
        let (start, address) = (symbol.range.start, self.address(symbol.range.start));
        let lines = &mut self.tree.0.unit.line_program;
        lines.begin_sequence(Some(address));
        for &(offset, loc) in [(start, loc)].iter().chain(marks) {
            let row = lines.row();
            (row.address_offset, row.line) = ((offset - start).into(), loc.line.into());
            row.file = self.files[usize::from(loc.file)];
            lines.generate_row();
        }
        lines.end_sequence(symbol.range.len() as u64);
    }
}
