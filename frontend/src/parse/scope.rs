//! What names mean, and the names that the language declares.

use ferrocl_builtins::constants::ENUMERATORS;
use ferrocl_builtins::{IMAGE_TYPES, Scalar, WIDTHS};
use ferrocl_ir::ImageAccess;

use super::Parser;
use crate::diagnostics::Result;
use crate::sources::Span;
use crate::symbol::Symbol;
use crate::token::Token;
use crate::tree::VariableId;
use crate::types::{Kind, Type};

#[derive(Clone, Copy)]
pub enum Meaning {
    Variable(VariableId),
    /// One or more in `Parser::functions`.
    Function,
    Typedef(Type),
    Enumerator(i64, Scalar),
    /// Neither the program nor the language declares it, though the library may.
    Undeclared,
}

/// A struct, union or enumeration.
#[derive(Clone, Copy)]
pub struct Tag {
    pub keyword: Symbol,
    pub ty: Type,
    /// What attributes asked for before the definition.
    pub packed: bool,
    pub align: u16,
}

#[derive(Clone, Copy)]
pub struct Binding<T> {
    pub value: T,
    pub span: Span,
    depth: u32,
}

/// The innermost binding of each symbol, and what to put back as scopes close.
pub struct Scoped<T> {
    bindings: Vec<Option<Binding<T>>>,
    shadowed: Vec<(Symbol, Option<Binding<T>>)>,
    depth: u32,
}

impl<T> Default for Scoped<T> {
    fn default() -> Self {
        Scoped { bindings: Vec::new(), shadowed: Vec::new(), depth: 0 }
    }
}

impl<T: Copy> Scoped<T> {
    pub fn get(&self, name: Symbol) -> Option<Binding<T>> {
        *self.bindings.get(name.index())?
    }

    /// The binding that the innermost scope itself has.
    pub fn get_here(&self, name: Symbol) -> Option<Binding<T>> {
        self.get(name).filter(|binding| binding.depth == self.depth)
    }

    pub fn bind(&mut self, name: Token, value: T) {
        let binding = Binding { value, span: name.span, depth: self.depth };
        let old = self.slot(name.symbol).replace(binding);
        self.shadowed.push((name.symbol, old));
    }

    fn slot(&mut self, name: Symbol) -> &mut Option<Binding<T>> {
        if name.index() >= self.bindings.len() {
            self.bindings.resize(name.index() + 1, None);
        }
        &mut self.bindings[name.index()]
    }

    fn open(&mut self) -> usize {
        self.depth += 1;
        self.shadowed.len()
    }

    fn close(&mut self, mark: usize) {
        self.depth -= 1;
        for (name, old) in self.shadowed.drain(mark..).rev() {
            self.bindings[name.index()] = old;
        }
    }
}

/// Comparing spellings takes time in the square of their length.
const LONGEST_SUGGESTED: usize = 64;

const TYPEDEFS: &[(&str, Kind)] = {
    use Scalar::*;
    &[
        ("size_t", Kind::Number(ULong, 1)),
        ("uintptr_t", Kind::Number(ULong, 1)),
        ("ptrdiff_t", Kind::Number(Long, 1)),
        ("intptr_t", Kind::Number(Long, 1)),
        ("_Float16", Kind::Number(Half, 1)),
        ("cl_mem_fence_flags", Kind::Number(UInt, 1)),
        ("memory_order", Kind::Number(Int, 1)),
        ("memory_scope", Kind::Number(Int, 1)),
        ("sampler_t", Kind::Sampler),
        ("event_t", Kind::Event),
        ("atomic_flag", Kind::Atomic(Int)),
        ("atomic_int", Kind::Atomic(Int)),
        ("atomic_uint", Kind::Atomic(UInt)),
        ("atomic_long", Kind::Atomic(Long)),
        ("atomic_ulong", Kind::Atomic(ULong)),
        ("atomic_half", Kind::Atomic(Half)),
        ("atomic_float", Kind::Atomic(Float)),
        ("atomic_double", Kind::Atomic(Double)),
        ("atomic_size_t", Kind::Atomic(ULong)),
        ("atomic_intptr_t", Kind::Atomic(Long)),
        ("atomic_uintptr_t", Kind::Atomic(ULong)),
        ("atomic_ptrdiff_t", Kind::Atomic(Long)),
    ]
};

fn predeclared_type(name: &str) -> Option<Kind> {
    let number = Scalar::NUMBERS.into_iter().find_map(|scalar| {
        let digits = name.strip_prefix(scalar.name())?;
        Some(Kind::Number(
            scalar,
            WIDTHS[["", "2", "3", "4", "8", "16"].iter().position(|&known| known == digits)?],
        ))
    });
    let image =
        || Some(Kind::Image(IMAGE_TYPES.iter().find(|image| image.1 == name)?.0, ImageAccess::ReadOnly));
    number.or_else(image).or_else(|| Some(TYPEDEFS.iter().find(|typedef| typedef.0 == name)?.1))
}

impl Parser<'_> {
    pub(super) fn scoped<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let marks = (self.names.open(), self.tags.open());
        let outcome = parse(self);
        for &(name, _) in self.names.shadowed[marks.0..].iter().filter(|_| self.body.function.is_some()) {
            if let Some(Binding { value: Meaning::Variable(id), span, .. }) = self.names.get(name)
                && self.tree.variables[id].span == span
            {
                self.tree.variables[id].scope_end = Some(self.tokens[self.at - 1].span);
            }
        }
        self.names.close(marks.0);
        self.tags.close(marks.1);
        outcome
    }

    /// The language's own names are bound when first met, outside the file's scope, so a program may reuse them.
    pub(super) fn meaning(&mut self, name: Symbol) -> Meaning {
        if let Some(binding) = self.names.get(name) {
            return binding.value;
        }
        let text = self.spelling(name);
        let value = match (predeclared_type(text), ENUMERATORS.iter().find(|known| known.0 == text)) {
            (Some(kind), _) => Meaning::Typedef(Type { alias: name, ..Type::of(kind) }),
            (_, Some(&(_, value))) => Meaning::Enumerator(value.into(), Scalar::Int),
            _ => Meaning::Undeclared,
        };
        *self.names.slot(name) = Some(Binding { value, span: Span::default(), depth: 0 });
        value
    }

    /// The end of a message about an unknown name: the name in scope, or the library's, that is spelled most like it.
    pub(super) fn suggestion(&self, name: &str) -> String {
        let bound = self.names.bindings.iter().zip(0..).filter(|(binding, _)| {
            binding.is_some_and(|binding| !matches!(binding.value, Meaning::Undeclared))
        });
        let known = bound
            .map(|(_, index)| self.spelling(Symbol(index)))
            .chain(ferrocl_builtins::names().map(|name| -> &str { name }));
        let most = (name.len() + 1) / 4;
        let near =
            known.filter(|known| name.len() < LONGEST_SUGGESTED && known.len().abs_diff(name.len()) <= most);
        let best = near.map(|known| (strsim::osa_distance(name, known), known)).min();
        best.filter(|best| (1..=most).contains(&best.0))
            .map_or(String::new(), |best| format!("; did you mean '{}'?", best.1))
    }

    pub(super) fn typedef(&mut self, token: Token) -> Option<Type> {
        match token.is_identifier().then(|| self.meaning(token.symbol)) {
            Some(Meaning::Typedef(ty)) => Some(ty),
            _ => None,
        }
    }

    pub(super) fn starts_type(&mut self, token: Token) -> bool {
        token.symbol.starts_declaration() || self.typedef(token).is_some()
    }

    /// Binds a name. Only what has linkage, and a `typedef`, may be declared again in one scope.
    pub(super) fn declare(&mut self, name: Token, meaning: Meaning) -> Result<()> {
        if let Some(old) = self.names.get_here(name.symbol) {
            let is_repeat = match (old.value, meaning) {
                (Meaning::Function, Meaning::Function) => true,
                (Meaning::Variable(old), Meaning::Variable(new)) => old == new,
                (Meaning::Typedef(old), Meaning::Typedef(new)) => self.tree.types.same(old, new),
                _ => false,
            };
            if !is_repeat {
                return Err(self.clash("redefinition of", name, old.span));
            }
        }
        self.names.bind(name, meaning);
        Ok(())
    }
}
