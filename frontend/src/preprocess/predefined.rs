//! The predefined macros. Each is read when its name is first met, so a small build does not pay for them.

use std::sync::LazyLock;

use ferrocl_builtins::constants::MACROS;
use rustc_hash::FxHashMap;

use super::expand::Definition;
use super::{Preprocessor, Stage};
use crate::diagnostics::Result;
use crate::symbol::Symbol;
use crate::token::{Token, TokenKind};
use crate::{Version, literal, parse};

/// A macro whose value is worked out where it is used.
#[derive(Clone, Copy)]
pub enum Dynamic {
    File,
    Line,
    Counter,
    HasInclude,
    HasBuiltin,
    HasAttribute,
    HasFeature,
}

/// What a new spelling, and a search for a file, count for against the limit on expansion.
const VALUE_TOKENS: usize = 16;
const SEARCH_TOKENS: usize = 1024;

const FEATURES: [&str; 4] = ["c_alignas", "c_alignof", "c_generic_selections", "c_static_assert"];

/// Each has a `double` macro, one for `float` that ends in `_F`, and one for `half` that ends in `_H`.
const MATHS: [(&str, f64); 13] = {
    use std::f64::consts::*;
    [
        ("M_E", E),
        ("M_LOG2E", LOG2_E),
        ("M_LOG10E", LOG10_E),
        ("M_LN2", LN_2),
        ("M_LN10", LN_10),
        ("M_PI", PI),
        ("M_PI_2", FRAC_PI_2),
        ("M_PI_4", FRAC_PI_4),
        ("M_1_PI", FRAC_1_PI),
        ("M_2_PI", FRAC_2_PI),
        ("M_2_SQRTPI", FRAC_2_SQRT_PI),
        ("M_SQRT2", SQRT_2),
        ("M_SQRT1_2", FRAC_1_SQRT_2),
    ]
};

/// What follows the name in each definition that no option or device changes.
static FIXED: LazyLock<FxHashMap<&str, &str>> = LazyLock::new(|| {
    let definitions = include_str!("predefined.h").lines().filter_map(|line| line.strip_prefix("#define "));
    definitions.filter_map(|line| Some(line.split_at(line.find([' ', '('])?))).collect()
});

fn is_builtin_macro(name: &str) -> bool {
    name.starts_with("__builtin_") && FIXED.contains_key(name)
}

impl Preprocessor<'_> {
    pub(super) fn predefined(&mut self, symbol: Symbol) -> Definition {
        if self.stage == Stage::Preprocessed {
            return Definition::None;
        }
        let name = &self.origins.symbols[symbol];
        Definition::Dynamic(match name {
            "__FILE__" => Dynamic::File,
            "__LINE__" => Dynamic::Line,
            "__COUNTER__" => Dynamic::Counter,
            "__has_include" => Dynamic::HasInclude,
            "__has_builtin" => Dynamic::HasBuiltin,
            "__has_attribute" => Dynamic::HasAttribute,
            "__has_feature" | "__has_extension" => Dynamic::HasFeature,
            _ => {
                let rest = FIXED.get(name).map(|&rest| rest.to_owned());
                let Some(rest) = rest.or_else(|| Some(format!(" {}", self.computed(name)?))) else {
                    return Definition::None;
                };
                let mut line = self.lex_text("<built-in>", &format!("#define {name}{rest}"));
                // The language's own names keep their meaning here, even after `#define float double`.
                for token in &mut line {
                    token.painted = self.spelling(*token).starts_with(char::is_lowercase);
                }
                return self.read_macro(&line[2..]).map_or(Definition::None, Definition::Predefined);
            }
        })
    }

    fn computed(&self, name: &str) -> Option<String> {
        let (options, features) = (self.options, self.source.features);
        let flag = |set: bool| set.then(|| "1".to_owned());
        match name {
            "__OPENCL_C_VERSION__" => Some((options.version as u32).to_string()),
            "__FAST_RELAXED_MATH__" => flag(options.fast_relaxed_math),
            "__OPTIMIZE__" => flag(!options.no_optimization),
            "__IMAGE_SUPPORT__" => flag(features.contains(&"__opencl_c_images")),
            _ if name.starts_with("cl_") => flag(features.contains(&name)),
            _ if name.starts_with("__opencl_c_") => {
                flag(options.version >= Version::V2_0 && features.contains(&name))
            }
            _ if name.starts_with("CLK_") => {
                MACROS.iter().find(|known| known.0 == name).map(|known| known.1.to_string())
            }
            _ if name.starts_with("M_") => MATHS.iter().find_map(|(base, value)| {
                let suffix = ["", "f", "h"]
                    [["", "_F", "_H"].iter().position(|&end| name.strip_prefix(base) == Some(end))?];
                Some(format!("{value}{suffix}"))
            }),
            _ => None,
        }
    }

    pub(super) fn dynamic(&mut self, dynamic: Dynamic, name: Token) -> Result<Token> {
        self.charge_tokens(
            if matches!(dynamic, Dynamic::HasInclude) { SEARCH_TOKENS } else { VALUE_TOKENS },
            name.span,
        )?;
        let position = self.origins.sources.position(self.origins.sources.root(name.span));
        let (kind, text) = match dynamic {
            Dynamic::File => (TokenKind::String, literal::quote(position.name)),
            Dynamic::Line => (TokenKind::Number, position.line.to_string()),
            Dynamic::Counter => {
                self.counter += 1;
                (TokenKind::Number, (self.counter - 1).to_string())
            }
            _ => (TokenKind::Number, u8::from(self.has(dynamic, name)?).to_string()),
        };
        Ok(Token { kind, symbol: self.origins.symbols.intern(&text), ..name })
    }

    fn has(&mut self, question: Dynamic, operator: Token) -> Result<bool> {
        let operand = self.operand(operator)?;
        let name = self.spell(&operand);
        Ok(match question {
            Dynamic::HasInclude => {
                let header = self.header_name(&operand, operator.span)?;
                self.find(&header).is_some()
            }
            Dynamic::HasBuiltin => is_builtin_macro(&name) || parse::is_intrinsic(&name),
            Dynamic::HasAttribute => parse::is_attribute(&name),
            _ => FEATURES.contains(&name.trim_matches('_')),
        })
    }
}
