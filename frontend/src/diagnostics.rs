//! The build log, in clang's form: `file:line:column: error: message`, the line, and a caret.

use std::fmt::Display;

use rustc_hash::FxHashMap;

use crate::sources::{Sources, Span};
use crate::symbol::Symbols;
use crate::{Options, WarningLevel, limits};

/// The most characters shown on each side of a caret.
const CONTEXT: usize = 160;
/// The most macros shown for one place.
const MACRO_NOTES: usize = 6;

/// Proof that an error is in the log.
#[derive(Clone, Copy, Debug)]
pub struct Reported;

pub type Result<T> = std::result::Result<T, Reported>;

/// What gives symbols and spans their meaning.
#[derive(Default)]
pub struct Origins {
    pub symbols: Symbols,
    pub sources: Sources,
}

#[derive(Clone, Default)]
pub struct Log {
    text: String,
    errors: u32,
    warnings: u32,
    no_warnings: bool,
    warnings_are_errors: bool,
    levels: FxHashMap<String, WarningLevel>,
    /// The last error or warning was not shown, so neither are its notes.
    muted: bool,
    stopped: bool,
}

impl Log {
    pub fn new(options: &Options) -> Log {
        Log {
            no_warnings: options.no_warnings,
            warnings_are_errors: options.warnings_are_errors,
            levels: options.warning_levels.iter().cloned().collect(),
            ..Log::default()
        }
    }

    pub fn errors(&self) -> u32 {
        self.errors
    }

    pub fn has_errors(&self) -> bool {
        self.errors > 0
    }

    /// Whether nothing more will be reported, so that work may as well end.
    pub fn is_stopped(&self) -> bool {
        self.stopped
    }

    pub fn error(&mut self, origins: &Origins, span: Span, message: impl Display) -> Reported {
        if self.errors == limits::ERRORS && !self.stopped {
            self.text += "fatal error: too many errors emitted, stopping now\n";
            self.stopped = true;
        }
        self.count_error(origins, "error", span, &message)
    }

    /// An error that the compiler cannot go on from.
    pub fn fatal(&mut self, origins: &Origins, span: Span, message: impl Display) -> Reported {
        self.count_error(origins, "fatal error", span, &message);
        self.stopped = true;
        Reported
    }

    /// Sets what becomes of the warnings with this flag from now on.
    pub fn treat(&mut self, flag: &str, level: WarningLevel) {
        self.levels.insert(flag.into(), level);
    }

    /// `flag` is the warning's name in `-W` options, which is clang's where clang has one.
    pub fn warning(&mut self, origins: &Origins, flag: &str, span: Span, message: impl Display) {
        let usual = if self.warnings_are_errors { WarningLevel::Error } else { WarningLevel::Warning };
        match self.levels.get(flag).or(self.levels.get("everything")).copied().unwrap_or(usual) {
            _ if self.no_warnings || self.stopped => self.muted = true,
            WarningLevel::Ignored => self.muted = true,
            WarningLevel::Error => {
                _ = self.error(origins, span, format_args!("{message} [-Werror,-W{flag}]"))
            }
            WarningLevel::Warning => {
                self.warnings += 1;
                self.muted = self.warnings > limits::WARNINGS;
                self.write(origins, "warning", span, &format_args!("{message} [-W{flag}]"));
            }
        }
    }

    pub fn note(&mut self, origins: &Origins, span: Span, message: impl Display) {
        self.write(origins, "note", span, &message);
    }

    /// A note about something that has no place in the source.
    pub fn remark(&mut self, message: impl Display) {
        if !self.muted {
            self.text += &format!("note: {}\n", printable(&message.to_string()));
        }
    }

    /// A remark that belongs to no error or warning.
    pub fn advise(&mut self, message: impl Display) {
        self.muted = self.no_warnings;
        self.remark(message);
    }

    pub fn finish(mut self) -> String {
        let counts =
            [(self.warnings, "warning"), (self.errors, "error")].into_iter().filter(|count| count.0 > 0);
        let counts: Vec<_> =
            counts.map(|(n, noun)| format!("{n} {noun}{}", if n == 1 { "" } else { "s" })).collect();
        if !counts.is_empty() {
            self.text += &format!("{} generated.\n", counts.join(" and "));
        }
        self.text
    }

    fn count_error(&mut self, origins: &Origins, level: &str, span: Span, message: &dyn Display) -> Reported {
        self.muted = self.stopped;
        self.errors += u32::from(!self.stopped);
        self.write(origins, level, span, message);
        Reported
    }

    fn write(&mut self, origins: &Origins, level: &str, span: Span, message: &dyn Display) {
        if self.muted {
            return;
        }
        let sources = &origins.sources;
        let includer = |offset| sources.position(offset).file.included_at.map(|at| sources.root(at));
        let includes: Vec<u32> =
            std::iter::successors(includer(sources.root(span)), |&at| includer(at)).collect();
        for position in includes.iter().rev().map(|&at| sources.position(at)) {
            self.text += &format!("In file included from {}:{}:\n", position.name, position.line);
        }
        self.show(sources, level, sources.root(span), message);
        let (mut macros, mut inner) = (Vec::new(), span);
        while let Some((name, call)) = sources.caller(inner) {
            macros.push((name, inner.offset));
            inner = call;
        }
        let skipped = MACRO_NOTES / 2..macros.len().saturating_sub(MACRO_NOTES / 2);
        for (index, &(name, offset)) in macros.iter().rev().enumerate() {
            if !skipped.contains(&index) {
                self.show(
                    sources,
                    "note",
                    offset,
                    &format_args!("expanded from macro '{}'", &origins.symbols[name]),
                );
            } else if index == skipped.start {
                self.remark(format_args!("(skipping {} expansions in backtrace)", skipped.len()));
            }
        }
    }

    fn show(&mut self, sources: &Sources, level: &str, offset: u32, message: &dyn Display) {
        let position = sources.position(offset);
        let line = position.line_text();
        let (before, after) = line.split_at(line.floor_char_boundary(position.column as usize - 1));
        let start = before.ceil_char_boundary(before.len().saturating_sub(CONTEXT));
        let end = after.floor_char_boundary(CONTEXT);
        let dots = |cut: bool| if cut { "..." } else { "" };
        let before = printable(&format!("{}{}", dots(start > 0), &before[start..]));
        let after = printable(&format!("{}{}", &after[..end], dots(end < after.len())));
        let indent: String = before.chars().map(|c| if c == '\t' { c } else { ' ' }).collect();
        let heading = printable(&format!(
            "{}:{}:{}: {level}: {message}",
            position.name, position.line, position.column
        ));
        self.text += &format!("{heading}\n{before}{after}\n{indent}^\n");
    }
}

/// Keeps a source's control characters from cutting the log short or reaching a terminal.
fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\t', "\u{fffd}")
}
