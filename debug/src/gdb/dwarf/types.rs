//! The entries for the source's types, and for those of the variables that the driver adds.

use std::mem::offset_of;

use ferrocl_ir::{EntityRef, Module, SourceShape, SourceType, SourceTypeData};
use gimli::write::{AttributeValue, UnitEntryId};
use gimli::{DwAte, DwTag, constants as dw};

use super::Tree;
use crate::gdb::item::{Sizes, WorkItem};

/// The members of `work_item`, named after the functions that give them.
const WORK_ITEM: [(&str, usize); 5] = [
    ("global_id", offset_of!(WorkItem, global_id)),
    ("local_id", offset_of!(WorkItem, local_id)),
    ("group_id", offset_of!(WorkItem, group_id)),
    ("global_size", offset_of!(WorkItem, global_size)),
    ("local_size", offset_of!(WorkItem, local_size)),
];

pub struct Types {
    /// By source type.
    entries: Vec<UnitEntryId>,
    pub ulong: UnitEntryId,
    pub long3: UnitEntryId,
    pub work_item: UnitEntryId,
}

impl Types {
    pub fn new(tree: &mut Tree, module: &Module) -> Types {
        let [ulong, long] =
            [("ulong", dw::DW_ATE_unsigned), ("long", dw::DW_ATE_signed)].map(|(name, encoding)| {
                let entry = tree.sized(dw::DW_TAG_base_type, name, 8);
                tree.encode(entry, encoding);
                entry
            });
        let [ulong3, long3] = [("ulong3", ulong), ("long3", long)].map(|(name, element)| {
            let entry = tree.add(tree.root(), dw::DW_TAG_typedef, name);
            tree.vector(entry, element, 3, size_of::<Sizes>() as u64);
            entry
        });
        let work_item =
            tree.sized(dw::DW_TAG_structure_type, "", offset_of!(WorkItem, enqueued_local_size) as u64);
        WORK_ITEM.iter().for_each(|&(name, offset)| tree.member(work_item, name, offset as u64, ulong3));

        // All are declared before any is defined, as a struct may point to itself.
        let entries = module.source_types.values().map(|data| declare(tree, data)).collect();
        let types = Types { entries, ulong, long3, work_item };
        module.source_types.iter().for_each(|(ty, data)| types.define(tree, types.of(ty), data));
        types
    }

    pub fn of(&self, ty: SourceType) -> UnitEntryId {
        self.entries[ty.index()]
    }

    fn define(&self, tree: &mut Tree, entry: UnitEntryId, data: &SourceTypeData) {
        // Only `char` itself is text: a `uchar` is nearly always a number.
        let is_text = data.name == "char";
        match &data.shape {
            SourceShape::Opaque => {}
            SourceShape::Bool => tree.encode(entry, dw::DW_ATE_boolean),
            SourceShape::Signed => {
                tree.encode(entry, if is_text { dw::DW_ATE_signed_char } else { dw::DW_ATE_signed })
            }
            SourceShape::Unsigned => tree.encode(entry, dw::DW_ATE_unsigned),
            SourceShape::Float => tree.encode(entry, dw::DW_ATE_float),
            &SourceShape::Pointer(pointee) => tree.refer(entry, self.of(pointee)),
            &SourceShape::Vector(element, width) => {
                tree.vector(entry, self.of(element), width.into(), data.size)
            }
            &SourceShape::Array(element, length) => tree.elements(entry, self.of(element), length),
            SourceShape::Record(members) => {
                members.iter().for_each(|(name, offset, ty)| tree.member(entry, name, *offset, self.of(*ty)));
            }
        }
    }
}

fn declare(tree: &mut Tree, SourceTypeData { name, size, shape }: &SourceTypeData) -> UnitEntryId {
    let root = tree.root();
    match shape {
        SourceShape::Opaque if name == "void" => tree.add(root, dw::DW_TAG_unspecified_type, name),
        SourceShape::Pointer(_) => tree.sized(dw::DW_TAG_pointer_type, "", *size),
        SourceShape::Vector(..) => tree.add(root, dw::DW_TAG_typedef, name),
        SourceShape::Array(..) => tree.add(root, dw::DW_TAG_array_type, ""),
        SourceShape::Opaque | SourceShape::Record(_) => match name.split_once(' ') {
            Some(("union", tag)) => tree.sized(dw::DW_TAG_union_type, tag, *size),
            Some(("struct", tag)) => tree.sized(dw::DW_TAG_structure_type, tag, *size),
            _ => tree.sized(dw::DW_TAG_structure_type, name, *size),
        },
        _ => tree.sized(dw::DW_TAG_base_type, name, *size),
    }
}

impl Tree {
    fn sized(&mut self, tag: DwTag, name: &str, size: u64) -> UnitEntryId {
        let entry = self.add(self.root(), tag, name);
        self.set(entry, dw::DW_AT_byte_size, AttributeValue::Udata(size));
        entry
    }

    fn encode(&mut self, entry: UnitEntryId, encoding: DwAte) {
        self.set(entry, dw::DW_AT_encoding, AttributeValue::Encoding(encoding));
    }

    fn refer(&mut self, entry: UnitEntryId, ty: UnitEntryId) {
        self.set(entry, dw::DW_AT_type, AttributeValue::UnitRef(ty));
    }

    fn elements(&mut self, array: UnitEntryId, element: UnitEntryId, count: u64) {
        self.refer(array, element);
        let range = self.add(array, dw::DW_TAG_subrange_type, "");
        self.set(range, dw::DW_AT_count, AttributeValue::Udata(count));
    }

    /// Makes a typedef the name of a vector.
    fn vector(&mut self, typedef: UnitEntryId, element: UnitEntryId, width: u64, size: u64) {
        let vector = self.sized(dw::DW_TAG_array_type, "", size);
        self.set(vector, dw::DW_AT_GNU_vector, AttributeValue::FlagPresent);
        self.elements(vector, element, width);
        self.refer(typedef, vector);
    }

    fn member(&mut self, record: UnitEntryId, name: &str, offset: u64, ty: UnitEntryId) {
        let member = self.add(record, dw::DW_TAG_member, name);
        self.set(member, dw::DW_AT_data_member_location, AttributeValue::Udata(offset));
        self.refer(member, ty);
    }
}
