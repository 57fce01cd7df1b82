//! Declarations and definitions of functions and kernels.

use ferrocl_builtins::Scalar;
use ferrocl_ir::{Inline, Linkage, Space};

use super::Parser;
use super::declarators::Declarator;
use super::scope::Meaning;
use super::specifiers::Specifiers;
use super::statements::Body;
use crate::diagnostics::Result;
use crate::symbol::sym;
use crate::token::{Token, TokenKind};
use crate::tree::{Claim, Function, FunctionId, StmtId, StmtKind, Variable, VariableId};
use crate::types::Kind;

impl Parser<'_> {
    /// Gives whether the function had a body.
    pub(super) fn function_declaration(
        &mut self,
        specifiers: &Specifiers,
        declarator: Declarator,
    ) -> Result<bool> {
        let Declarator { name, ty, params, attributes } = declarator;
        let (params, has_body) = (params.unwrap_or_default(), self.is(sym::LBRACE));
        if params.last().is_some_and(|&last| self.tree.variables[last].ty.is_void()) {
            if self.spelling(name.symbol) == "printf" && !has_body {
                return Ok(false);
            }
            return Err(
                self.error(name.span, "invalid prototype, variadic arguments are not allowed in OpenCL")
            );
        }
        if ty.is_array() || matches!(ty.kind, Kind::Image(..)) {
            return Err(self.type_error(name.span, "function cannot return type", ty));
        }
        let linkage = match specifiers.class {
            Some(sym::STATIC) => Linkage::Internal,
            _ if specifiers.is_inline || attributes.weak => Linkage::Weak,
            _ => Linkage::Export,
        };
        let claim = match specifiers.class {
            _ if attributes.weak => Claim::Weak,
            None if specifiers.is_inline => Claim::Inline,
            _ => Claim::External,
        };
        let id = self.merge_function(
            name,
            Function {
                name: name.symbol,
                span: name.span,
                result: ty.unqualified(),
                params: params.clone(),
                body: None,
                end: name.span,
                labels: 0,
                linkage,
                claim,
                inline: attributes.inline,
                kernel: specifiers.is_kernel.then_some(attributes.kernel),
                is_overloadable: attributes.overloadable,
            },
        )?;
        self.declare(name, Meaning::Function)?;
        if has_body {
            self.function_definition(id, name, params)?;
        }
        Ok(has_body)
    }

    /// Adds a function, or what a new declaration says of one that is known.
    fn merge_function(&mut self, name: Token, new: Function) -> Result<FunctionId> {
        let tree = &mut *self.tree;
        let same_params = |old: &Function| {
            let same = |(&a, &b): (&VariableId, &VariableId)| {
                tree.types.same(tree.variables[a].ty, tree.variables[b].ty)
            };
            old.params.len() == new.params.len() && old.params.iter().zip(&new.params).all(same)
        };
        let known = self.functions.entry(name.symbol).or_default();
        let is_plain = |id: &&FunctionId| !new.is_overloadable && !tree.functions[**id].is_overloadable;
        let twin = known.iter().find(|&&id| same_params(&tree.functions[id]));
        let Some(&id) = twin.or_else(|| known.iter().find(is_plain)) else {
            return Ok(*known.push_mut(tree.functions.push(new)));
        };
        let old = &mut tree.functions[id];
        if twin.is_none() || !tree.types.same(old.result, new.result) {
            let earlier = old.span;
            return Err(self.clash("conflicting types for", name, earlier));
        }
        if old.linkage == Linkage::Export {
            old.linkage = new.linkage;
        }
        old.claim = old.claim.max(new.claim);
        if new.inline != Inline::Auto {
            old.inline = new.inline;
        }
        if new.kernel.as_ref().is_some_and(|kernel| old.kernel.is_none() || !kernel.texts.is_empty()) {
            old.kernel = new.kernel;
        }
        Ok(id)
    }

    fn function_definition(&mut self, id: FunctionId, name: Token, params: Vec<VariableId>) -> Result<()> {
        if self.body.function.is_some() {
            return Err(self.error_here("function definition is not allowed here"));
        }
        let function = &mut self.tree.functions[id];
        let (result, earlier, is_kernel) = (function.result, function.span, function.kernel.is_some());
        if function.body.is_some() {
            return Err(self.clash("redefinition of", name, earlier));
        }
        (function.span, function.params) = (name.span, params.clone());
        if is_kernel && !result.is_void() {
            self.error(name.span, "kernel must have void return type");
        }
        if !result.is_void() && !self.tree.types.is_complete(result) {
            return Err(self.type_error(name.span, "incomplete result type", result));
        }
        self.body = Body::of(id);
        let outcome = self.scoped(|parser| {
            for &param in &params {
                parser.bind_parameter(param, is_kernel)?;
            }
            parser.braces().map(|(body, _)| body)
        });
        let outcome = outcome.inspect(|_| self.check_gotos());
        let labels = std::mem::take(&mut self.body).labels;
        let (body, end) = (outcome?, self.tokens[self.at - 1].span);
        let function = &mut self.tree.functions[id];
        (function.body, function.end, function.labels) = (Some(body), end, labels);
        if !result.is_void() && !self.log.has_errors() && self.surely_completes(body) {
            self.warning(
                "return-type",
                end,
                "non-void function does not return a value in all control paths",
            );
        }
        Ok(())
    }

    fn bind_parameter(&mut self, id: VariableId, in_kernel: bool) -> Result<()> {
        let Variable { name, ty, span, .. } = self.tree.variables[id];
        if !self.tree.types.is_complete(ty) {
            return Err(self.type_error(span, "variable has incomplete type", ty));
        }
        let space = self.tree.types.pointee(ty).and_then(|pointee| pointee.space);
        if in_kernel && matches!(space, Some(Space::Private | Space::Generic)) {
            self.error(span, "pointer arguments to kernel functions must reside in '__global', '__constant' or '__local' address space");
        }
        if in_kernel && matches!(ty.kind, Kind::Event | Kind::Number(Scalar::Bool, _)) {
            self.type_error(span, "a kernel parameter cannot have type", ty);
        }
        if name != sym::EMPTY {
            self.names.bind(Token::new(TokenKind::Name, name, span), Meaning::Variable(id));
        }
        Ok(())
    }

    /// Whether control can plainly reach the end of a statement. In doubt it says no, so a warning is never false.
    fn surely_completes(&mut self, id: StmtId) -> bool {
        match &self.tree.stmts[id].kind {
            StmtKind::Expr(expr) => self.tree.stmts[id].jumps.is_empty() && !self.ty(*expr).is_void(),
            StmtKind::Initialise(_) | StmtKind::Label(_) => true,
            StmtKind::Block(_, statements) => {
                statements.clone().into_iter().all(|inner| self.surely_completes(inner))
            }
            &StmtKind::If(ref test, then, otherwise) => {
                self.try_integer(test.expr).is_none()
                    && (otherwise.is_none_or(|otherwise| self.surely_completes(otherwise))
                        || self.surely_completes(then))
            }
            StmtKind::Loop(_) | StmtKind::Switch(_) | StmtKind::Goto(_) | StmtKind::Return(_) => false,
        }
    }
}
