//! OpenCL C's types, their layout and their names.

use cranelift_entity::{PrimaryMap, entity_impl};
use ferrocl_builtins::{IMAGE_TYPES, Scalar};
use ferrocl_ir::{ImageAccess, ImageKind, Space, abi};
use rustc_hash::FxHashMap;

use crate::symbol::{Symbol, Symbols, sym};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct DerivedId(u32);
entity_impl!(DerivedId);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct RecordId(u32);
entity_impl!(RecordId);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Void,
    /// A scalar (width 1) or a vector. An enumeration is the integer type that holds it.
    Number(Scalar, u8),
    Atomic(Scalar),
    Pointer(DerivedId),
    Array(DerivedId),
    Record(RecordId),
    Image(ImageKind, ImageAccess),
    Sampler,
    Event,
}

/// A qualified type. The qualifiers of an array stand for those of its elements.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type {
    pub kind: Kind,
    /// The `typedef` or enumeration that it was named by.
    pub alias: Symbol,
    /// Every object has one, and so does whatever a pointer points to.
    pub space: Option<Space>,
    pub is_const: bool,
    pub is_volatile: bool,
    pub is_restrict: bool,
    /// The alignment that a `typedef` asked for, or 0.
    pub align: u16,
}

impl Type {
    pub const VOID: Type = Type::of(Kind::Void);
    pub const BOOL: Type = Type::scalar_of(Scalar::Bool);
    pub const INT: Type = Type::scalar_of(Scalar::Int);
    pub const LONG: Type = Type::scalar_of(Scalar::Long);
    pub const SIZE: Type = Type::scalar_of(Scalar::ULong);

    pub const fn of(kind: Kind) -> Type {
        Type {
            kind,
            alias: sym::EMPTY,
            space: None,
            is_const: false,
            is_volatile: false,
            is_restrict: false,
            align: 0,
        }
    }

    pub const fn scalar_of(scalar: Scalar) -> Type {
        Type::vector(scalar, 1)
    }

    pub const fn vector(scalar: Scalar, width: u8) -> Type {
        Type::of(Kind::Number(scalar, width))
    }

    pub fn unqualified(self) -> Type {
        Type { alias: self.alias, align: self.align, ..Type::of(self.kind) }
    }

    /// The type of a part of an object of type `whole`.
    pub fn within(self, whole: Type) -> Type {
        Type {
            space: whole.space.or(self.space),
            is_const: self.is_const || whole.is_const,
            is_volatile: self.is_volatile || whole.is_volatile,
            is_restrict: self.is_restrict || whole.is_restrict,
            ..self
        }
    }

    pub fn in_space(self, space: Space) -> Type {
        Type { space: Some(space), ..self }
    }

    pub fn is_void(self) -> bool {
        self.kind == Kind::Void
    }

    /// Whether it is an integer that is not a vector.
    pub fn is_integer(self) -> bool {
        matches!(self.kind, Kind::Number(scalar, 1) if !scalar.is_float())
    }

    pub fn is_number(self) -> bool {
        matches!(self.kind, Kind::Number(..))
    }

    pub fn is_vector(self) -> bool {
        self.width() > 1
    }

    pub fn is_pointer(self) -> bool {
        matches!(self.kind, Kind::Pointer(_))
    }

    pub fn is_array(self) -> bool {
        matches!(self.kind, Kind::Array(_))
    }

    pub fn is_aggregate(self) -> bool {
        matches!(self.kind, Kind::Array(_) | Kind::Record(_))
    }

    /// Whether it is a scalar in C's sense: one number or a pointer.
    pub fn is_scalar(self) -> bool {
        matches!(self.kind, Kind::Number(_, 1) | Kind::Pointer(_))
    }

    pub fn width(self) -> u8 {
        if let Kind::Number(_, width) = self.kind { width } else { 1 }
    }

    /// What each component is computed as.
    pub fn scalar(self) -> Scalar {
        match self.kind {
            Kind::Number(scalar, _) | Kind::Atomic(scalar) => scalar,
            Kind::Sampler => Scalar::UInt,
            _ => Scalar::ULong,
        }
    }

    pub fn is_read_only(self) -> bool {
        self.is_const || self.space == Some(Space::Constant)
    }
}

#[derive(Clone, Copy)]
pub struct Layout {
    pub size: u64,
    pub align: u64,
    /// How many scalars it is made of; for a union, roughly.
    pub parts: u64,
    /// How deeply types nest in it.
    pub depth: u32,
}

/// What a pointer points to, or an array's elements.
struct Derived {
    inner: Type,
    length: Option<u64>,
    layout: Layout,
}

#[derive(Clone, Copy)]
pub struct Member {
    /// Empty for an anonymous struct or union.
    pub name: Symbol,
    pub ty: Type,
    pub offset: u64,
}

pub struct Record {
    pub tag: Symbol,
    /// The first `typedef` of it, by which units know it if it has no tag.
    pub first_alias: Symbol,
    pub is_union: bool,
    pub members: Vec<Member>,
    /// Each name, also those inside anonymous members, with the member that is or holds it.
    pub names: FxHashMap<Symbol, usize>,
    /// Nothing until the record is complete.
    pub layout: Option<Layout>,
}

#[derive(Default)]
pub struct Types {
    derived: PrimaryMap<DerivedId, Derived>,
    pointers: FxHashMap<Type, DerivedId>,
    pub records: PrimaryMap<RecordId, Record>,
}

/// The fields of [`abi::Image`], in order.
pub const IMAGE_PARTS: [Scalar; 7] = {
    use Scalar::{UInt, ULong};
    [ULong, UInt, UInt, UInt, UInt, ULong, ULong]
};

impl Types {
    pub fn pointer(&mut self, inner: Type) -> Type {
        let layout = Layout { size: 8, align: 8, parts: 1, depth: self.layout(inner).depth + 1 };
        let derive = || self.derived.push(Derived { inner, length: None, layout });
        Type::of(Kind::Pointer(*self.pointers.entry(inner).or_insert_with(derive)))
    }

    pub fn array(&mut self, element: Type, length: Option<u64>) -> Type {
        let (one, count) = (self.layout(element), length.unwrap_or(0));
        let [size, parts] = [one.size, one.parts].map(|each| each.saturating_mul(count));
        let layout = Layout { size, parts, align: one.align, depth: one.depth + 1 };
        Type::of(Kind::Array(self.derived.push(Derived { inner: element.unqualified(), length, layout })))
            .within(element)
    }

    pub fn pointee(&self, ty: Type) -> Option<Type> {
        if let Kind::Pointer(id) = ty.kind { Some(self.derived[id].inner) } else { None }
    }

    /// An array's element type and length.
    pub fn elements(&self, ty: Type) -> Option<(Type, Option<u64>)> {
        let Kind::Array(id) = ty.kind else { return None };
        Some((self.derived[id].inner.within(ty), self.derived[id].length))
    }

    pub fn record(&self, ty: Type) -> Option<&Record> {
        if let Kind::Record(id) = ty.kind { Some(&self.records[id]) } else { None }
    }

    pub fn is_complete(&self, ty: Type) -> bool {
        match ty.kind {
            Kind::Void => false,
            Kind::Array(id) => self.derived[id].length.is_some(),
            Kind::Record(id) => self.records[id].layout.is_some(),
            _ => true,
        }
    }

    /// As in GNU C, `void` has a size of 1.
    pub fn layout(&self, ty: Type) -> Layout {
        let plain = |size: u64, parts: u64| Layout { size, align: size.max(1), parts, depth: 0 };
        let layout = match ty.kind {
            Kind::Void => plain(1, 0),
            Kind::Pointer(id) | Kind::Array(id) => self.derived[id].layout,
            Kind::Record(id) => self.records[id].layout.unwrap_or(plain(0, 0)),
            Kind::Image(..) => {
                Layout { align: 8, ..plain(size_of::<abi::Image>() as u64, IMAGE_PARTS.len() as u64) }
            }
            _ => plain(
                u64::from(ty.scalar().size()) * u64::from(ty.width().next_power_of_two()),
                ty.width().into(),
            ),
        };
        Layout { align: if ty.align == 0 { layout.align } else { ty.align.into() }, ..layout }
    }

    pub fn size(&self, ty: Type) -> u64 {
        self.layout(ty).size
    }

    /// Whether two types are compatible, apart from their own qualifiers.
    pub fn same(&self, a: Type, b: Type) -> bool {
        match (a.kind, b.kind) {
            _ if a.kind == b.kind => true,
            (Kind::Pointer(a), Kind::Pointer(b)) | (Kind::Array(a), Kind::Array(b)) => {
                let (a, b) = (&self.derived[a], &self.derived[b]);
                let qualifiers = |ty: Type| (ty.space, ty.is_const, ty.is_volatile);
                qualifiers(a.inner) == qualifiers(b.inner)
                    && a.length.zip(b.length).is_none_or(|(a, b)| a == b)
                    && self.same(a.inner, b.inner)
            }
            _ => false,
        }
    }

    /// The name of a type that is not derived, or that has an alias, without qualifiers.
    pub fn base_name(&self, ty: Type, symbols: &Symbols) -> String {
        match ty.kind {
            _ if ty.alias != sym::EMPTY => symbols[ty.alias].into(),
            Kind::Void => "void".into(),
            Kind::Number(scalar, width) => ferrocl_builtins::Type::Number(scalar, width).to_string(),
            Kind::Atomic(scalar) => format!("atomic_{}", scalar.name()),
            Kind::Record(id) => {
                let Record { tag, is_union, .. } = self.records[id];
                let tag = if tag == sym::EMPTY { "(unnamed)" } else { &symbols[tag] };
                format!("{} {tag}", if is_union { "union" } else { "struct" })
            }
            Kind::Image(kind, _) => IMAGE_TYPES[kind as usize].1.into(),
            Kind::Sampler => "sampler_t".into(),
            Kind::Event => "event_t".into(),
            Kind::Pointer(id) => format!("{}*", self.base_name(self.derived[id].inner, symbols)),
            Kind::Array(_) => self.name(ty.unqualified(), symbols),
        }
    }

    /// The type as C spells it.
    pub fn name(&self, ty: Type, symbols: &Symbols) -> String {
        self.spell(ty, symbols, |ty| ty)
    }

    /// The same in every unit, whatever `typedef`s it was named by. A record without a tag has its first.
    pub fn plain_name(&self, ty: Type, symbols: &Symbols) -> String {
        self.spell(ty, symbols, |ty| match self.record(ty) {
            Some(&Record { tag: sym::EMPTY, first_alias, .. }) => Type { alias: first_alias, ..ty },
            _ => Type { alias: sym::EMPTY, ..ty },
        })
    }

    fn spell(&self, ty: Type, symbols: &Symbols, view: impl Fn(Type) -> Type) -> String {
        let (mut ty, mut declarator) = (view(ty), String::new());
        while ty.alias == sym::EMPTY {
            if let Some(inner) = self.pointee(ty).map(&view) {
                let pointer = format!("*{}{declarator}", qualifiers(ty));
                let needs_parentheses = inner.is_array() && inner.alias == sym::EMPTY;
                declarator = if needs_parentheses { format!("({})", pointer.trim_end()) } else { pointer };
                ty = inner;
            } else if let Some((element, length)) = self.elements(ty) {
                declarator += &length.map_or("[]".into(), |length| format!("[{length}]"));
                ty = view(element);
            } else {
                break;
            }
        }
        let gap = if declarator.starts_with('[') { "" } else { " " };
        format!("{}{}{gap}{declarator}", qualifiers(ty), self.base_name(ty, symbols)).trim_end().into()
    }
}

/// Each is followed by a space. `__private` goes without saying.
fn qualifiers(ty: Type) -> String {
    let space = match ty.space {
        Some(Space::Global) => "__global ",
        Some(Space::Local) => "__local ",
        Some(Space::Constant) => "__constant ",
        Some(Space::Generic) => "__generic ",
        Some(Space::Private) | None => "",
    };
    let access = match ty.kind {
        Kind::Image(_, ImageAccess::ReadOnly) => "__read_only ",
        Kind::Image(_, ImageAccess::WriteOnly) => "__write_only ",
        Kind::Image(_, ImageAccess::ReadWrite) => "__read_write ",
        _ => "",
    };
    let word = |present, word| if present { word } else { "" };
    [word(ty.is_const, "const "), word(ty.is_volatile, "volatile "), space, access].concat()
}
