//! Writes preprocessed tokens as text in which they keep their files, lines and, where they can, columns.

use std::ops::Range;
use std::sync::Arc;

use super::Preprocessed;
use crate::diagnostics::Origins;
use crate::sources::Span;
use crate::token::Token;
use crate::{limits, literal};

/// A gap of more lines than this takes a `#line`.
const BLANK_LINES: u32 = 8;

struct Writer<'a> {
    origins: &'a Origins,
    text: String,
    line_start: usize,
    /// The name and number that a reader of the text would give its last line.
    name: Option<&'a Arc<str>>,
    line: u32,
    /// The offsets that belong on the last line: those of its file up to its end.
    covered: Range<u32>,
    source_line_start: u32,
    /// The span of a token that would touch the last one in the source.
    touching: Span,
}

/// Fails at the token that takes the text past the limit.
pub fn write(preprocessed: &Preprocessed, origins: &Origins) -> Result<String, Span> {
    let Preprocessed { tokens, pragmas, .. } = preprocessed;
    let text = String::with_capacity(4 * tokens.len());
    let touching = Span::default();
    let mut writer = Writer {
        origins,
        text,
        line_start: 0,
        name: None,
        line: 0,
        covered: 0..0,
        source_line_start: 0,
        touching,
    };
    let mut pragmas = pragmas.iter().peekable();
    for (index, &token) in tokens.iter().enumerate() {
        while let Some(pragma) = pragmas.next_if(|pragma| pragma.before == index) {
            writer.pragma(&tokens[pragma.tokens.clone()])?;
        }
        if token.is_end() {
            break;
        }
        writer.place(token);
        writer.word(token)?;
    }
    Ok(writer.text + "\n")
}

impl Writer<'_> {
    fn pragma(&mut self, tokens: &[Token]) -> Result<(), Span> {
        self.text += "\n#pragma";
        for &token in tokens {
            self.text.push(' ');
            self.word(token)?;
        }
        (self.name, self.covered) = (None, 0..0);
        Ok(())
    }

    fn word(&mut self, token: Token) -> Result<(), Span> {
        let spelling = &self.origins.symbols[token.symbol];
        self.text += spelling;
        self.touching = Span { offset: token.span.offset + spelling.len() as u32, ..token.span };
        if self.text.len() > limits::SOURCE_BYTES { Err(token.span) } else { Ok(()) }
    }

    /// Writes the space before a token.
    fn place(&mut self, token: Token) {
        let offset = self.origins.sources.root(token.span);
        if !self.covered.contains(&offset) {
            self.start_line(offset);
        }
        let written = self.text.len() - self.line_start;
        let apart = written > 0 && (token.span != self.touching || token.span.expansion != 0);
        let column = offset.saturating_sub(self.source_line_start) as usize;
        self.text.extend(std::iter::repeat_n(' ', column.saturating_sub(written).max(apart.into())));
    }

    fn start_line(&mut self, offset: u32) {
        let position = self.origins.sources.position(offset);
        match position.line.checked_sub(self.line) {
            Some(gap @ 1..=BLANK_LINES) if self.name == Some(position.name) => {
                self.text.extend(std::iter::repeat_n('\n', gap as usize));
            }
            _ => self.text += &format!("\n#line {} {}\n", position.line, literal::quote(position.name)),
        }
        (self.name, self.line, self.line_start) = (Some(position.name), position.line, self.text.len());
        (self.covered, self.source_line_start) =
            (position.file.start..position.range.end, position.range.start);
    }
}
