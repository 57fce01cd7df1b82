//! The files, variables and types of the source, for debuggers and reports.

use ferrocl_builtins::Scalar;
use ferrocl_ir::{self as ir, Loc, SourceFile, SourceShape, SourceType, SourceTypeData, VariableData};

use super::Linker;
use crate::lower::is_large;
use crate::sources::Position;
use crate::symbol::sym;
use crate::tree::{Storage, VariableId};
use crate::types::{Kind, Type};

/// Types that are this many members and pointers away from a variable's are left opaque.
const DEPTH: u32 = 256;

impl Linker<'_> {
    pub fn loc(&mut self, position: &Position) -> Loc {
        let files = &mut self.module.files;
        let Ok(next) = u16::try_from(files.len()) else { return Loc::default() };
        let file = *self.files.entry((self.unit, position.name.clone())).or_insert_with(|| {
            files.push(SourceFile {
                name: position.name.to_string(),
                text: position.file.text_of(position.name),
            });
            next
        });
        Loc { file, line: position.line, column: position.column.try_into().unwrap_or(u16::MAX) }
    }

    /// Describes a variable, if it has a name.
    pub fn describe(&mut self, id: VariableId) -> Option<ir::Variable> {
        let (origins, variable) = (&self.tree().origins, &self.tree().variables[id]);
        if variable.name == sym::EMPTY {
            return None;
        }
        let is_parameter = matches!(variable.storage, Storage::Parameter);
        let [loc, scope_end] = [Some(variable.span), variable.scope_end].map(|span| {
            span.map_or_else(Loc::default, |span| {
                self.loc(&origins.sources.position(origins.sources.root(span)))
            })
        });
        let data = VariableData {
            name: origins.symbols[variable.name].into(),
            ty: self.source_type(variable.ty, 0),
            loc,
            scope_end,
            is_parameter,
            by_address: is_parameter && is_large(self.tree(), variable.ty),
        };
        Some(self.module.variables.push(data))
    }

    fn source_type(&mut self, ty: Type, depth: u32) -> SourceType {
        let (tree, ty) = (self.tree(), ty.unqualified());
        if let Some(&known) = self.source_types.get(&(self.unit, ty)) {
            return known;
        }
        let data = SourceTypeData {
            name: tree.type_name(ty),
            size: tree.types.size(ty),
            shape: SourceShape::Opaque,
        };
        let id = self.module.source_types.push(data);
        if depth == DEPTH {
            return id;
        }
        // Known before its members are, which may point back to it.
        self.source_types.insert((self.unit, ty), id);
        let mut inner = |ty| self.source_type(ty, depth + 1);
        let shape = match (ty.kind, tree.types.pointee(ty), tree.types.elements(ty)) {
            (_, Some(pointee), _) => SourceShape::Pointer(inner(pointee)),
            (_, _, Some((element, length))) => SourceShape::Array(inner(element), length.unwrap_or(0)),
            (Kind::Number(scalar, width @ 2..), ..) => {
                SourceShape::Vector(inner(Type::scalar_of(scalar)), width)
            }
            (Kind::Number(scalar, _) | Kind::Atomic(scalar), ..) => match scalar {
                Scalar::Bool => SourceShape::Bool,
                _ if scalar.is_float() => SourceShape::Float,
                _ if scalar.is_signed() => SourceShape::Signed,
                _ => SourceShape::Unsigned,
            },
            (Kind::Record(record), ..) if tree.types.is_complete(ty) => {
                let members = tree.types.records[record].members.iter();
                SourceShape::Record(
                    members
                        .map(|member| {
                            (tree.origins.symbols[member.name].into(), member.offset, inner(member.ty))
                        })
                        .collect(),
                )
            }
            _ => SourceShape::Opaque,
        };
        self.module.source_types[id].shape = shape;
        id
    }
}
