//! Finds, opens and closes files.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use path_clean::clean;

use super::{Lexer, OpenFile, Preprocessor, Stage};
use crate::diagnostics::Result;
use crate::limits;
use crate::sources::{Span, Text, decode};
use crate::symbol::sym;
use crate::token::{Token, TokenKind};

pub struct HeaderName {
    name: String,
    quoted: bool,
}

impl<'a> Preprocessor<'a> {
    /// Opens the source, and above it the directives that the options stand for.
    pub(super) fn open_source(&mut self) -> Result<()> {
        let start =
            Span::at(self.origins.sources.add(self.source.name, Arc::new(Text::new("".into())), None).start);
        self.charge_bytes(self.source.text.len(), start)?;
        self.open_embedded(self.source.name, self.source.text, None);
        if self.stage == Stage::Original {
            // The blank lines keep a backslash at the end of one option from swallowing the next.
            self.open_embedded("<command line>", self.options.directives.join("\n\n").as_bytes(), None);
        }
        Ok(())
    }

    fn open_embedded(&mut self, name: &str, bytes: &[u8], from: Option<Span>) {
        let text = decode(bytes);
        let original = (self.stage == Stage::Original).then(|| text.trim_end_matches('\0').to_owned());
        self.open(name, Arc::new(Text::new(text)), from, original);
    }

    fn open(&mut self, name: &str, text: Arc<Text>, from: Option<Span>, original: Option<String>) {
        let file = self.origins.sources.add(name, text.clone(), from);
        file.original = original;
        self.files.push(OpenFile {
            lexer: Lexer::new(text, file.start),
            outer_conditionals: self.conditionals.len(),
        });
    }

    /// Leaves a file whose end was reached. Gives whether there is another to go back to.
    pub(super) fn close_file(&mut self) -> bool {
        if let Some(span) = self.lexer().open_comment.take() {
            self.error(span, "unterminated /* comment");
        }
        for conditional in self.conditionals.split_off(self.outer_conditionals()) {
            self.error(conditional.span, "unterminated conditional directive");
        }
        self.files.len() > 1 && self.files.pop().is_some()
    }

    pub(super) fn outer_conditionals(&self) -> usize {
        self.files.last().map_or(0, |file| file.outer_conditionals)
    }

    fn charge_bytes(&mut self, bytes: usize, span: Span) -> Result<()> {
        self.source_bytes = self.source_bytes.saturating_add(bytes.max(limits::INCLUDE_BYTES));
        if self.source_bytes > limits::SOURCE_BYTES { Err(self.too_large(span)) } else { Ok(()) }
    }

    pub(super) fn include(&mut self) -> Result<()> {
        let (span, angled) = self.lexer().angled_name();
        let line = self.rest_of_line();
        let header = match angled {
            Some(name) => HeaderName { name, quoted: false },
            None => self.header_name(&line, span)?,
        };
        if self.files.len() > limits::INCLUDE_DEPTH {
            return Err(
                self.fatal(span, format_args!("#include nested more than {} deep", limits::INCLUDE_DEPTH))
            );
        }
        let Some((path, embedded)) = self.find(&header) else {
            return Err(self.fatal(span, format_args!("'{}' file not found", header.name)));
        };
        if !self.included_once.is_empty() && self.included_once.contains(&identity(&path)) {
            return Ok(());
        }
        if let Some(bytes) = embedded {
            self.charge_bytes(bytes.len(), span)?;
            self.open_embedded(&path.to_string_lossy(), bytes, Some(span));
        } else {
            let text = self.read(&path, span)?;
            self.open(&path.to_string_lossy(), text, Some(span), None);
        }
        Ok(())
    }

    fn read(&mut self, path: &Path, span: Span) -> Result<Arc<Text>> {
        if let Some(text) = self.texts.get(path).cloned() {
            self.charge_bytes(text.clean.len(), span)?;
            return Ok(text);
        }
        // Some files give more than their size says, or never end.
        let (mut bytes, most) = (Vec::new(), limits::SOURCE_BYTES as u64 + 1);
        File::open(path).and_then(|file| file.take(most).read_to_end(&mut bytes)).map_err(|error| {
            self.fatal(span, format_args!("cannot open file '{}': {error}", path.display()))
        })?;
        self.charge_bytes(bytes.len(), span)?;
        let text = Arc::new(Text::new(decode(&bytes)));
        self.texts.insert(path.into(), text.clone());
        Ok(text)
    }

    /// Reads `"name"` or `<name>`, which macros may produce.
    pub(super) fn header_name(&mut self, tokens: &[Token], span: Span) -> Result<HeaderName> {
        let mut expanded = Vec::new();
        self.expand_list(tokens, &mut expanded)?;
        match &expanded[..] {
            [first, ..] if first.kind == TokenKind::String => {
                Ok(HeaderName { name: self.spelling(*first).trim_matches('"').into(), quoted: true })
            }
            [open, name @ .., close] if open.is(sym::LT) && close.is(sym::GT) => {
                Ok(HeaderName { name: self.spell(name), quoted: false })
            }
            _ => Err(self.error(span, "expected \"FILENAME\" or <FILENAME>")),
        }
    }

    /// Gives a header's path, and its text if it is embedded. Embedded headers come before any on disk.
    pub(super) fn find(&mut self, header: &HeaderName) -> Option<(PathBuf, Option<&'a [u8]>)> {
        let current = self.current_path();
        let beside = current.parent().filter(|_| header.quoted);
        let folders = self.options.include_folders.iter().map(PathBuf::as_path);
        let mut paths =
            beside.into_iter().chain(folders).chain([Path::new("")]).map(|folder| folder.join(&header.name));
        let embedded = paths.clone().find_map(|path| {
            let (name, text) = self.source.headers.iter().find(|(name, _)| clean(name) == clean(&path))?;
            Some((name.into(), Some(*text)))
        });
        embedded.or_else(|| Some((paths.find(|path| path.is_file())?, None)))
    }

    fn current_path(&mut self) -> PathBuf {
        let here = self.lexer().here();
        PathBuf::from(&*self.origins.sources.position(here.offset).file.name)
    }

    /// Carries out `#pragma once`.
    pub(super) fn include_only_once(&mut self) {
        let path = self.current_path();
        self.included_once.insert(identity(&path));
    }
}

/// The same for every path to one file.
fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| clean(path))
}
