//! Calls of the program's functions and of the library's.

use ferrocl_builtins::{self as library, Argument, Doubt, Overload, Pointee, Scalar, Spaces};
use ferrocl_ir::Space;
use smallvec::SmallVec;

use super::Parser;
use super::conversions::{Fit, Purpose};
use super::expressions::Operands;
use super::scope::Meaning;
use crate::diagnostics::{Reported, Result};
use crate::sources::Span;
use crate::token::Token;
use crate::tree::{ExprId, ExprKind, FunctionId};
use crate::types::{Kind, Type};

/// The most candidates listed for a failed call.
const CANDIDATES: usize = 8;

/// How well each argument fits a function, where less is better: the kind of conversion, and what breaks a tie.
type Ranks = SmallVec<[[u8; 2]; 8]>;

impl Parser<'_> {
    /// Reads the arguments of a call of `name`.
    pub(super) fn call(&mut self, name: Token) -> Result<ExprId> {
        let is_declared = matches!(self.meaning(name.symbol), Meaning::Function);
        if !is_declared && let Some(result) = self.intrinsic(name) {
            return result;
        }
        let arguments = self.values()?;
        if is_declared {
            return self.declared_call(name, &arguments);
        }
        match self.spelling(name.symbol).to_owned().as_str() {
            "printf" => self.printf(&arguments, name.span),
            text => self.library_call(text, &arguments, name.span),
        }
    }

    pub(super) fn values(&mut self) -> Result<Operands> {
        Ok(self.arguments()?.into_iter().map(|argument| self.value(argument)).collect())
    }

    /// A program's function may share its name with the library's, and then stands beside them as an overload.
    fn declared_call(&mut self, name: Token, arguments: &[ExprId]) -> Result<ExprId> {
        let candidates = SmallVec::<[FunctionId; 4]>::from_slice(&self.functions[&name.symbol]);
        let in_library = library::exists(self.spelling(name.symbol));
        if let ([only], false) = (&candidates[..], in_library) {
            return self.function_call(*only, arguments, name.span);
        }
        let viable: Vec<_> =
            candidates.iter().filter_map(|&id| Some((id, self.ranks(id, arguments)?))).collect();
        let mut best: Vec<_> = viable.iter().collect();
        for level in 0..2 {
            let rivals = best.clone();
            let is_no_worse = |own: &Ranks, other: &Ranks| {
                own.iter().zip(other).all(|(own, other)| own[level] <= other[level])
            };
            best.retain(|(_, own)| rivals.iter().all(|(_, other)| is_no_worse(own, other)));
        }
        let text = self.spelling(name.symbol).to_owned();
        let fits_library = in_library && self.fits_library(&text, arguments, !viable.is_empty());
        match best[..] {
            [(id, ranks)]
                if !fits_library || ranks.iter().all(|rank| rank[0] == 0) && !self.only_declares(*id) =>
            {
                self.function_call(*id, arguments, name.span)
            }
            _ if fits_library => self.library_call(&text, arguments, name.span),
            _ => {
                let reported = self.no_match(&text, arguments, !viable.is_empty(), name.span);
                for &id in candidates.iter().take(CANDIDATES) {
                    let function = &self.tree.functions[id];
                    self.note(
                        function.span,
                        format!(
                            "candidate function: {}",
                            self.tree.signature(function, |ty| self.tree.type_name(ty))
                        ),
                    );
                }
                Err(reported)
            }
        }
    }

    /// Whether a function may be no more than the prototype of one of the library's.
    fn only_declares(&self, id: FunctionId) -> bool {
        self.tree.functions[id].is_overloadable && self.tree.functions[id].body.is_none()
    }

    fn fits_library(&mut self, name: &str, arguments: &[ExprId], exactly: bool) -> bool {
        let Ok(resolved) = library::resolve(name, &self.library_arguments(arguments)) else { return false };
        let is_exact = |(&param, &argument): (&library::Type, &ExprId)| match param {
            library::Type::Number(scalar, width) => self.ty(argument).kind == Kind::Number(scalar, width),
            _ => true,
        };
        !exactly || resolved.doubt.is_none() && resolved.overload.params.iter().zip(arguments).all(is_exact)
    }

    fn ranks(&mut self, id: FunctionId, arguments: &[ExprId]) -> Option<Ranks> {
        let params = self.tree.functions[id].params.clone();
        let rank = |(&param, &argument): (_, &ExprId)| {
            let (to, from) = (self.tree.variables[param].ty, self.ty(argument));
            let pointees = self.tree.types.pointee(to).zip(self.tree.types.pointee(from));
            Some(match (self.fit(argument, to), to.kind, from.kind) {
                (Fit::Exact, ..) => [0, 0],
                (Fit::Refused(_), ..) => return None,
                (Fit::Doubtful(..), ..) => [4, 0],
                (_, Kind::Number(_, 2..), _) => [3, 0],
                (_, Kind::Number(..), Kind::Pointer(_)) => [2, u8::MAX],
                (_, Kind::Number(Scalar::Int, 1), Kind::Number(from, 1)) if from < Scalar::Int => [1, 0],
                (_, Kind::Number(Scalar::Double, 1), Kind::Number(Scalar::Float, 1)) => [1, 0],
                _ => pointees.map_or([2, 0], |(to, from)| self.pointer_rank(to, from)),
            })
        };
        (params.len() == arguments.len()).then(|| params.iter().zip(arguments).map(rank).collect())?
    }

    /// Losing the type that is pointed to costs most, then losing its address space, then gaining qualifiers.
    fn pointer_rank(&self, to: Type, from: Type) -> [u8; 2] {
        let loss = 6 * u8::from(!self.tree.types.same(to, from)) + 3 * u8::from(to.space != from.space);
        [if loss == 0 { 1 } else { 2 }, loss + u8::from(to.is_const) + u8::from(to.is_volatile)]
    }

    fn function_call(&mut self, id: FunctionId, arguments: &[ExprId], span: Span) -> Result<ExprId> {
        let function = &self.tree.functions[id];
        let (expected, given, result, declared) =
            (function.params.len(), arguments.len(), function.result, function.span);
        if expected != given {
            let (amount, name) =
                (if given < expected { "few" } else { "many" }, self.spelling(function.name).to_owned());
            let reported = self.error(
                span,
                format_args!("too {amount} arguments to function call, expected {expected}, have {given}"),
            );
            self.note(declared, format_args!("'{name}' declared here"));
            return Err(reported);
        }
        if !result.is_void() && !self.tree.types.is_complete(result) {
            return Err(self.type_error(span, "calling a function with incomplete return type", result));
        }
        let mut converted = Operands::new();
        for (index, &argument) in arguments.iter().enumerate() {
            let param = &self.tree.variables[self.tree.functions[id].params[index]];
            let (ty, declared) = (param.ty, param.span);
            let outcome = self.coerce(argument, ty, Purpose::Pass);
            converted
                .push(outcome.inspect_err(|_| self.note(declared, "passing argument to parameter here"))?);
        }
        let list = self.list(&converted);
        Ok(self.node(ExprKind::Call(id, list), result, span))
    }

    fn library_arguments(&self, arguments: &[ExprId]) -> SmallVec<[Argument; 6]> {
        let describe = |ty: Type| match (ty.kind, self.tree.types.pointee(ty)) {
            (_, Some(target)) => {
                let pointee = match target.kind {
                    Kind::Number(scalar, width) => Pointee::Number(scalar, width),
                    Kind::Atomic(scalar) => Pointee::Atomic(scalar),
                    Kind::Event => Pointee::Event,
                    _ => Pointee::Void,
                };
                Argument::Pointer { pointee, space: target.space.unwrap_or(Space::Private) }
            }
            (Kind::Number(scalar, width), _) => Argument::Number(scalar, width),
            (Kind::Image(kind, access), _) => Argument::Image(kind, access),
            (Kind::Sampler, _) => Argument::Sampler,
            (Kind::Event, _) => Argument::Event,
            _ => Argument::Other,
        };
        arguments.iter().map(|&argument| describe(self.ty(argument))).collect()
    }

    pub(super) fn library_call(&mut self, name: &str, arguments: &[ExprId], span: Span) -> Result<ExprId> {
        let mut arguments = Operands::from_slice(arguments);
        if let [only] = &mut arguments[..]
            && name.starts_with("as_")
            && self.ty(*only).is_pointer()
        {
            *only = self.convert(*only, Type::SIZE);
        }
        let resolved = match library::resolve(name, &self.library_arguments(&arguments)) {
            Ok(resolved) => resolved,
            Err([]) => {
                return Err(self.error(
                    span,
                    format!(
                        "implicit declaration of function '{name}' is invalid in OpenCL{}",
                        self.suggestion(name)
                    ),
                ));
            }
            Err(candidates) => return Err(self.no_library_match(name, &arguments, candidates, span)),
        };
        let overload = resolved.overload;
        match resolved.doubt {
            Some(Doubt::Ambiguous) => self.warning(
                "ambiguous-builtin",
                span,
                format_args!("call to '{name}' is ambiguous; using '{overload}'"),
            ),
            Some(Doubt::PointerMismatch) if !arguments.iter().any(|&argument| self.is_null(argument)) => {
                self.warning(
                    "incompatible-pointer-types",
                    span,
                    format_args!("incompatible pointer types in call to '{overload}'"),
                );
            }
            _ => {}
        }
        let first = arguments.first().map_or(Type::VOID, |&first| self.ty(first));
        for (argument, &param) in arguments.iter_mut().zip(&overload.params) {
            if !matches!(self.ty(*argument).kind, Kind::Pointer(_) | Kind::Image(..)) {
                let ty = self.library_type(param, first);
                *argument = self.convert(*argument, ty);
            }
        }
        let (list, result) = (self.list(&arguments), self.library_type(overload.result, first));
        Ok(self.node(ExprKind::Builtin(overload, list), result, span))
    }

    /// A pointer points to the same type as `first`, the first argument, does.
    fn library_type(&mut self, ty: library::Type, first: Type) -> Type {
        match ty {
            library::Type::Number(scalar, width) => Type::vector(scalar, width),
            library::Type::Sampler => Type::of(Kind::Sampler),
            library::Type::Event => Type::of(Kind::Event),
            library::Type::Void | library::Type::Image(..) => Type::VOID,
            library::Type::Pointer(pointer) => {
                let space = match pointer.spaces {
                    Spaces::Global => Space::Global,
                    Spaces::Local => Space::Local,
                    Spaces::Private => Space::Private,
                    Spaces::Writable | Spaces::Any => Space::Generic,
                };
                self.pointer_to(self.tree.types.pointee(first).unwrap_or(Type::VOID).in_space(space))
            }
        }
    }

    fn no_match(&mut self, name: &str, arguments: &[ExprId], is_ambiguous: bool, span: Span) -> Reported {
        let types: Vec<_> =
            arguments.iter().map(|&argument| self.tree.type_name(self.ty(argument))).collect();
        let (fault, types) =
            (if is_ambiguous { "ambiguous" } else { "no matching function for" }, types.join(", "));
        self.error(span, format_args!("{fault} call to '{name}' with arguments ({types})"))
    }

    /// Lists the candidates that have most in common with the arguments.
    fn no_library_match(
        &mut self,
        name: &str,
        arguments: &[ExprId],
        candidates: &[Overload],
        span: Span,
    ) -> Reported {
        let reported = self.no_match(name, arguments, false, span);
        let given = self.library_arguments(arguments);
        let distance = |pair: (&library::Type, &Argument)| match pair {
            (library::Type::Number(a, n), Argument::Number(b, m)) => {
                usize::from(a != b) + usize::from(n != m)
            }
            (library::Type::Pointer(param), Argument::Pointer { pointee, .. }) => {
                usize::from(param.pointee != *pointee)
            }
            (library::Type::Image(a, _), Argument::Image(b, _)) => usize::from(a != b),
            (library::Type::Sampler, Argument::Sampler) | (library::Type::Event, Argument::Event) => 0,
            _ => 2,
        };
        let mut nearest: Vec<&Overload> = candidates.iter().collect();
        nearest.sort_by_key(|candidate| {
            (
                candidate.params.len().abs_diff(given.len()),
                candidate.params.iter().zip(&given).map(distance).sum::<usize>(),
            )
        });
        for candidate in nearest.iter().take(CANDIDATES) {
            self.log.remark(format_args!("candidate function: {candidate}"));
        }
        if nearest.len() > CANDIDATES {
            self.log.remark(format_args!("{} more candidates omitted", nearest.len() - CANDIDATES));
        }
        reported
    }

    pub(super) fn printf(&mut self, arguments: &[ExprId], span: Span) -> Result<ExprId> {
        let format = arguments.first().and_then(|&format| self.tree.types.pointee(self.ty(format)));
        if !format.is_some_and(|format| matches!(format.kind, Kind::Number(Scalar::Char | Scalar::UChar, 1)))
        {
            return Err(self.error(span, "the first argument of 'printf' must be a format string"));
        }
        if let Some(&odd) = arguments
            .iter()
            .find(|&&argument| !self.ty(argument).is_number() && !self.ty(argument).is_pointer())
        {
            return Err(self.type_error(
                self.expr(odd).span,
                "'printf' cannot print a value of type",
                self.ty(odd),
            ));
        }
        self.check_format(arguments[0], &arguments[1..]);
        let list = self.list(arguments);
        Ok(self.node(ExprKind::Printf(list), Type::INT, span))
    }
}
