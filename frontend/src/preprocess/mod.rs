//! C99's preprocessor.
//!
//! Tokens are pulled through three layers: the lexer of the innermost file, `directives`, and `expand`. A
//! macro's replacement goes on a stack of tokens to rescan, above a marker that enables the macro again.

mod condition;
mod directives;
mod expand;
mod include;
mod lexer;
mod predefined;
mod text;

use std::fmt::Display;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::diagnostics::{Log, Origins, Reported, Result};
use crate::sources::{Span, Text};
use crate::symbol::{Symbol, sym};
use crate::token::{Token, TokenKind};
use crate::{Options, Source, limits};
use expand::{Definition, Slot};
use lexer::Lexer;

/// A source with its directives carried out.
#[derive(Default)]
pub struct Preprocessed {
    /// The program and an `End`; then the tokens of each pragma and an `End`.
    pub tokens: Vec<Token>,
    pub pragmas: Vec<Pragma>,
    /// The same as text with line markers.
    pub text: String,
}

/// A pragma for the parser. It stands outside the program's tokens, so it is never a syntax error.
pub struct Pragma {
    /// The token that follows it.
    pub before: usize,
    pub tokens: Range<usize>,
}

/// Whether a source still has macros to replace.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Original,
    /// The text of a [`crate::Unit`], in which names that look like predefined macros are just names.
    Preprocessed,
}

struct OpenFile {
    lexer: Lexer,
    /// How many conditionals were open when the file was entered.
    outer_conditionals: usize,
}

struct Preprocessor<'a> {
    source: &'a Source<'a>,
    options: &'a Options,
    stage: Stage,
    origins: &'a mut Origins,
    log: &'a mut Log,
    files: Vec<OpenFile>,
    conditionals: Vec<directives::Conditional>,
    /// By symbol.
    macros: Vec<Slot>,
    pushed_macros: FxHashMap<Symbol, Vec<Definition>>,
    /// Tokens to read before the file's, last first.
    pending: Vec<Token>,
    /// Lists that are not in use, to save allocating for every call of a macro.
    spare_lists: Vec<Vec<Token>>,
    in_condition: bool,
    nesting: u32,
    counter: u32,
    expanded_tokens: usize,
    source_bytes: usize,
    texts: FxHashMap<PathBuf, Arc<Text>>,
    included_once: FxHashSet<PathBuf>,
    pragma_tokens: Vec<Token>,
    output: Preprocessed,
}

pub fn preprocess(
    source: &Source,
    options: &Options,
    stage: Stage,
    origins: &mut Origins,
    log: &mut Log,
) -> Result<Preprocessed> {
    let preprocessor = Preprocessor {
        source,
        options,
        stage,
        origins,
        log,
        files: Vec::new(),
        conditionals: Vec::new(),
        macros: Vec::new(),
        pushed_macros: FxHashMap::default(),
        pending: Vec::new(),
        spare_lists: Vec::new(),
        in_condition: false,
        nesting: 0,
        counter: 0,
        expanded_tokens: 0,
        source_bytes: 0,
        texts: FxHashMap::default(),
        included_once: FxHashSet::default(),
        pragma_tokens: Vec::new(),
        output: Preprocessed::default(),
    };
    preprocessor.run()
}

impl Preprocessor<'_> {
    fn run(mut self) -> Result<Preprocessed> {
        self.open_source()?;
        loop {
            let token = self.next_expanded()?;
            if token.is(sym::PRAGMA) || token.kind == TokenKind::Stray {
                let outcome =
                    if token.is(sym::PRAGMA) { self.pragma_operator(token) } else { Err(self.stray(token)) };
                self.recover(outcome)?;
                continue;
            }
            self.output.tokens.push(token);
            if token.is_end() {
                break;
            }
        }
        let start = self.output.tokens.len();
        self.output.tokens.append(&mut self.pragma_tokens);
        for pragma in &mut self.output.pragmas {
            pragma.tokens = start + pragma.tokens.start..start + pragma.tokens.end;
        }
        match text::write(&self.output, self.origins) {
            Ok(text) => Ok(Preprocessed { text, ..self.output }),
            Err(span) => Err(self.too_large(span)),
        }
    }

    fn stray(&mut self, token: Token) -> Reported {
        let message = match self.spelling(token).chars().next().unwrap_or_default() {
            quote @ ('"' | '\'') => format!("missing terminating {quote} character"),
            other => format!("unexpected character '{other}' (U+{:04X})", u32::from(other)),
        };
        self.error(token.span, message)
    }

    /// Goes on after an error, unless it was the last.
    fn recover<T: Default>(&self, outcome: Result<T>) -> Result<T> {
        if self.log.is_stopped() { Err(Reported) } else { Ok(outcome.unwrap_or_default()) }
    }

    fn error(&mut self, span: Span, message: impl Display) -> Reported {
        self.log.error(self.origins, span, message)
    }

    fn warning(&mut self, flag: &str, span: Span, message: impl Display) {
        self.log.warning(self.origins, flag, span, message);
    }

    fn fatal(&mut self, span: Span, message: impl Display) -> Reported {
        self.log.fatal(self.origins, span, message)
    }

    fn too_large(&mut self, span: Span) -> Reported {
        self.fatal(
            span,
            format_args!("the source is larger than the limit of {} MiB", limits::SOURCE_BYTES >> 20),
        )
    }

    fn spelling(&self, token: Token) -> &str {
        &self.origins.symbols[token.symbol]
    }

    /// The text of some tokens, with one space wherever they had any.
    fn spell(&self, tokens: &[Token]) -> String {
        let gap = |(index, token): &(usize, &Token)| if *index > 0 && token.after_space { " " } else { "" };
        tokens.iter().enumerate().flat_map(|item| [gap(&item), self.spelling(*item.1)]).collect()
    }

    fn lexer(&mut self) -> &mut Lexer {
        &mut self.files.last_mut().expect("the source stays open").lexer
    }

    fn lex(&mut self, one_line: bool) -> Token {
        let file = self.files.last_mut().expect("the source stays open");
        file.lexer.next(&mut self.origins.symbols, one_line)
    }

    /// The tokens of one line of text that is in no file.
    fn lex_text(&mut self, name: &str, text: &str) -> Vec<Token> {
        let text = Arc::new(Text::new(text.into()));
        let mut lexer = Lexer::new(text.clone(), self.origins.sources.add(name, text, None).start);
        std::iter::repeat_with(|| lexer.next(&mut self.origins.symbols, true))
            .take_while(|t| !t.is_end())
            .collect()
    }

    /// The next token of the files, once directives are carried out.
    fn next_in_file(&mut self) -> Result<Token> {
        loop {
            let token = self.lex(false);
            if token.starts_line && token.is(sym::HASH) {
                let outcome = self.directive();
                self.recover(outcome)?;
            } else if !token.is_end() || !self.close_file() {
                return Ok(token);
            }
        }
    }
}
