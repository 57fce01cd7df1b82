//! Declarations of types and variables.

use ferrocl_ir::{Linkage, Space};

use super::Parser;
use super::declarators::{Declarator, Naming};
use super::scope::Meaning;
use super::specifiers::Specifiers;
use crate::diagnostics::Result;
use crate::sources::Span;
use crate::symbol::sym;
use crate::token::Token;
use crate::tree::{Data, Initialiser, StmtId, StmtKind, Storage, Variable, VariableId};
use crate::types::{Kind, Type};
use crate::{Version, limits, lower};

impl Parser<'_> {
    /// Appends the statements that initialise automatic variables to `statements`.
    pub(super) fn declaration(&mut self, statements: &mut Vec<StmtId>) -> Result<()> {
        match self.peek().symbol {
            sym::SEMICOLON => return self.expect(sym::SEMICOLON),
            sym::STATIC_ASSERT => return self.static_assertion(),
            _ => {}
        }
        let specifiers = self.specifiers()?;
        if self.eat(sym::SEMICOLON) {
            return Ok(());
        }
        loop {
            let declarator = self.declarator(&specifiers, Naming::Required)?;
            if specifiers.class == Some(sym::TYPEDEF) {
                self.typedef_declaration(declarator)?;
            } else if declarator.params.is_none() {
                self.variable_declaration(&specifiers, declarator, statements)?;
            } else if self.function_declaration(&specifiers, declarator)? {
                return Ok(());
            }
            if !self.eat(sym::COMMA) {
                return self.semicolon("the declaration");
            }
        }
    }

    pub(super) fn static_assertion(&mut self) -> Result<()> {
        let keyword = self.next();
        let (holds, message) = self.parenthesised(|parser| {
            let holds = parser.integer_constant()? != 0;
            Ok((holds, if parser.eat(sym::COMMA) { parser.string_bytes()? } else { Vec::new() }))
        })?;
        if !holds {
            self.error(
                keyword.span,
                format_args!("static_assert failed \"{}\"", String::from_utf8_lossy(&message)),
            );
        }
        self.semicolon("_Static_assert")
    }

    fn typedef_declaration(&mut self, Declarator { name, ty, params, attributes }: Declarator) -> Result<()> {
        if params.is_some() {
            return Err(self.error(name.span, "pointers to functions are not allowed"));
        }
        if let Kind::Record(id) = ty.kind
            && self.tree.types.records[id].first_alias == sym::EMPTY
        {
            self.tree.types.records[id].first_alias = name.symbol;
        }
        let align = if attributes.align == 0 { ty.align } else { attributes.align };
        self.declare(name, Meaning::Typedef(Type { alias: name.symbol, align, ..ty }))
    }

    pub(super) fn new_variable(&mut self, name: Token, ty: Type, storage: Storage) -> VariableId {
        let is_automatic = matches!(storage, Storage::Automatic(_));
        let id = self.tree.variables.push(Variable {
            name: name.symbol,
            ty,
            span: name.span,
            storage,
            align: 0,
            other_uses: 0,
            scope_end: None,
        });
        if is_automatic {
            self.body.variables.push(id);
        }
        id
    }

    fn variable_declaration(
        &mut self,
        specifiers: &Specifiers,
        Declarator { name, mut ty, attributes, .. }: Declarator,
        statements: &mut Vec<StmtId>,
    ) -> Result<()> {
        if specifiers.is_kernel || specifiers.is_inline {
            self.error(name.span, "'kernel' and 'inline' can only appear on functions");
        }
        let mark = self.statement_mark();
        let mut initialiser = None;
        if specifiers.is_inferred {
            self.expect(sym::ASSIGN)?;
            let value = self.assignment().map(|value| self.value(value))?;
            ty = self.ty(value).within(ty);
            initialiser = Some(Initialiser { values: vec![(0, value)], ..Initialiser::default() });
        }
        let is_extern = specifiers.class == Some(sym::EXTERN);
        let is_lasting = specifiers.class.is_some() || self.body.function.is_none();
        ty = ty.in_space(self.variable_space(name, ty, is_lasting));
        let id = if is_extern || self.body.function.is_none() {
            let linkage = match specifiers.class {
                Some(sym::STATIC) => Linkage::Internal,
                _ if is_extern && !self.is(sym::ASSIGN) => Linkage::Import,
                _ if attributes.weak => Linkage::Weak,
                _ => Linkage::Export,
            };
            self.linked_variable(name, ty, linkage)?
        } else if ty.space == Some(Space::Private) {
            self.new_variable(name, ty, Storage::Automatic(None))
        } else {
            self.new_variable(name, ty, Storage::Static(Linkage::Internal, None))
        };
        self.declare(name, Meaning::Variable(id))?;
        let variable = &mut self.tree.variables[id];
        variable.align = variable.align.max(attributes.align);
        ty = variable.ty;
        if initialiser.is_none() && self.eat(sym::ASSIGN) {
            let is_static = ty.space != Some(Space::Private);
            initialiser = Some(self.initialiser(&mut ty, is_static)?);
            self.tree.variables[id].ty = ty;
        }
        if !self.tree.types.is_complete(ty) && (!is_extern || initialiser.is_some()) {
            return Err(self.type_error(name.span, "variable has incomplete type", ty));
        }
        match initialiser {
            Some(_) if ty.space == Some(Space::Local) => {
                Err(self.error(name.span, "'__local' variable cannot have an initializer"))
            }
            Some(_) if matches!(self.tree.variables[id].storage, Storage::Static(_, Some(_))) => {
                Err(self.clash("redefinition of", name, self.tree.variables[id].span))
            }
            Some(initialiser) => {
                if self.set_initialiser(id, initialiser)? {
                    statements.push(self.finish_statement(StmtKind::Initialise(id), name.span, mark));
                }
                Ok(())
            }
            None if ty.space == Some(Space::Constant) && !is_extern => {
                Err(self.error(name.span, "variable in constant address space must be initialized"))
            }
            None => Ok(()),
        }
    }

    /// Gives whether the variable is automatic, and so must be initialised when control gets here.
    pub(super) fn set_initialiser(&mut self, id: VariableId, initialiser: Initialiser) -> Result<bool> {
        let Storage::Static(linkage, _) = self.tree.variables[id].storage else {
            self.tree.variables[id].storage = Storage::Automatic(Some(initialiser));
            return Ok(true);
        };
        let Variable { ty, span, .. } = self.tree.variables[id];
        self.data_bytes += self.tree.types.size(ty).max(initialiser.flexible_end);
        if self.data_bytes > limits::DATA_BYTES {
            return Err(self.error(span, limits::too_much_data()));
        }
        let data = lower::static_data(self.tree, &initialiser);
        let data =
            data.map_err(|span| self.error(span, "initializer element is not a compile-time constant"))?;
        self.tree.variables[id].storage = Storage::Static(linkage, Some(data));
        Ok(false)
    }

    /// Reports a space that a variable cannot be in. `is_lasting` is true outside functions and with `static`.
    fn variable_space(&mut self, name: Token, ty: Type, is_lasting: bool) -> Space {
        let in_kernel = self.body.function.is_some_and(|id| self.tree.functions[id].kernel.is_some());
        let has_globals = self.tree.options.version >= Version::V2_0;
        let message = match (ty.space, is_lasting) {
            _ if matches!(ty.kind, Kind::Image(..)) => "an image can only be a function's parameter",
            (Some(Space::Constant), _) => return Space::Constant,
            (_, true) if ty.kind == Kind::Sampler => return Space::Constant,
            (None | Some(Space::Global), true) if has_globals => return Space::Global,
            (None, true) if ty.is_const => {
                self.warning(
                    "missing-address-space",
                    name.span,
                    "program scope or static variable should reside in constant address space",
                );
                return Space::Constant;
            }
            (_, true) if has_globals => {
                "program scope or static variable must reside in global or constant address space"
            }
            (_, true) => "program scope or static variable must reside in constant address space",
            (None | Some(Space::Private), false) => return Space::Private,
            (Some(Space::Local), false) if in_kernel => return Space::Local,
            (Some(Space::Local), false) => {
                "non-kernel function variable cannot be declared in local address space"
            }
            (_, false) => "function scope variable cannot be declared in global or generic address space",
        };
        self.error(name.span, message);
        if is_lasting { Space::Global } else { Space::Private }
    }

    /// The one variable that every declaration of this name with linkage refers to.
    fn linked_variable(&mut self, name: Token, ty: Type, linkage: Linkage) -> Result<VariableId> {
        let Some(&id) = self.linked_variables.get(&name.symbol) else {
            let id = self.new_variable(name, ty, Storage::Static(linkage, None));
            self.linked_variables.insert(name.symbol, id);
            return Ok(id);
        };
        let old = &mut self.tree.variables[id];
        if !self.tree.types.same(old.ty, ty) || old.ty.space != ty.space {
            let earlier = old.span;
            return Err(self.clash("conflicting types for", name, earlier));
        }
        if self.tree.types.is_complete(ty) {
            old.ty = Type { align: old.ty.align.max(ty.align), ..ty };
        }
        if let Storage::Static(own @ Linkage::Import, _) = &mut old.storage {
            *own = linkage;
        }
        Ok(id)
    }

    /// The array that a string literal is. Equal strings share one.
    pub(super) fn string_variable(&mut self, mut bytes: Vec<u8>, span: Span) -> VariableId {
        bytes.push(0);
        if let Some(&id) = self.strings.get(&bytes) {
            return id;
        }
        let element = Type::scalar_of(ferrocl_builtins::Scalar::Char).in_space(Space::Constant);
        let ty = self.tree.types.array(element, Some(bytes.len() as u64));
        let data = Data { bytes: bytes.clone(), ..Data::default() };
        let id = self.new_variable(Token::end(span), ty, Storage::Static(Linkage::Internal, Some(data)));
        self.strings.insert(bytes, id);
        id
    }
}
