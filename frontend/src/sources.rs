//! The text of every file read, and the origin of every token through macros and includes.
//!
//! Each inclusion of a file takes the next range of one space of offsets, so a position is one number.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use crate::BINARY_NAME;
use crate::symbol::Symbol;

/// Where a token is spelled, and the expansion that brought it, if it is in a macro's body.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub offset: u32,
    /// Counts from 1.
    pub expansion: u32,
}

impl Span {
    pub fn at(offset: u32) -> Span {
        Span { offset, expansion: 0 }
    }
}

/// A file after the first two phases of translation: lines end in `\n`, and trigraphs and splices are gone.
pub struct Text {
    pub clean: String,
    /// Where each line of the original starts in `clean`, so a spliced line still has its number.
    lines: Vec<u32>,
}

const TRIGRAPHS: [(&str, &str); 9] = [
    ("??=", "#"),
    ("??/", "\\"),
    ("??'", "^"),
    ("??(", "["),
    ("??)", "]"),
    ("??!", "|"),
    ("??<", "{"),
    ("??>", "}"),
    ("??-", "~"),
];

/// Reads UTF-16 with a byte order mark, or else UTF-8, taking each byte that is not part of that for Latin-1.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    if let [first @ 0xff, 0xfe, rest @ ..] | [first @ 0xfe, 0xff, rest @ ..] = bytes {
        let unit = if *first == 0xff { u16::from_le_bytes } else { u16::from_be_bytes };
        // The zero that ends the last unit may have been taken for a terminator.
        let units = rest.chunks(2).map(|pair| unit([pair[0], pair.get(1).copied().unwrap_or(0)]));
        return String::from_utf16_lossy(&units.collect::<Vec<_>>()).into();
    }
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    if let Ok(text) = str::from_utf8(bytes) {
        return text.into();
    }
    let chunks = bytes.utf8_chunks();
    chunks.flat_map(|chunk| chunk.valid().chars().chain(chunk.invalid().iter().map(|&b| b.into()))).collect()
}

impl Text {
    pub fn new(mut text: Cow<str>) -> Text {
        if memchr::memchr(b'\r', text.as_bytes()).is_some() {
            text = text.replace("\r\n", "\n").replace('\r', "\n").into();
        }
        if memchr::memmem::find(text.as_bytes(), b"??").is_some() {
            for (trigraph, meaning) in TRIGRAPHS {
                text = text.replace(trigraph, meaning).into();
            }
        }
        let (mut clean, mut lines) = (String::with_capacity(text.len() + 1), vec![0]);
        let mut copied = 0;
        for end in memchr::memchr_iter(b'\n', text.as_bytes()) {
            if let Some(kept) = text[copied..end].trim_end_matches([' ', '\t']).strip_suffix('\\') {
                clean.push_str(kept);
                copied = end + 1;
            }
            lines.push((clean.len() + end + 1 - copied) as u32);
        }
        clean.push_str(&text[copied..]);
        // The lexer relies on this newline to end its scans.
        clean.push('\n');
        Text { clean, lines }
    }

    fn line_range(&self, index: usize) -> Range<usize> {
        self.lines[index] as usize..self.lines.get(index + 1).map_or(self.clean.len(), |&end| end as usize)
    }

    fn line_index(&self, offset: u32) -> usize {
        self.lines.partition_point(|&start| start <= offset) - 1
    }
}

/// One inclusion of a file.
pub struct File {
    pub name: Arc<str>,
    pub text: Arc<Text>,
    pub start: u32,
    pub included_at: Option<Span>,
    /// The text as it was given, if it is in no file on disk.
    pub original: Option<String>,
    /// The first stands for the start of the file.
    renumberings: Vec<Renumbering>,
}

impl File {
    /// The text that the line numbers under a name refer to, unless that is on disk.
    pub fn text_of(&self, name: &str) -> Option<String> {
        let original = self.original.as_ref().filter(|_| *self.name == *name);
        let is_renumbered = || self.renumberings[1..].iter().any(|mark| *mark.name == *name);
        if *self.name == *BINARY_NAME || (original.is_some() && is_renumbered()) {
            return Some(self.lines_of(name));
        }
        original.cloned()
    }

    /// The lines that `#line` directives leave under a name, each at its number.
    fn lines_of(&self, name: &str) -> String {
        /// A directive must not make the text huge.
        const MOST_LINES: usize = 1 << 20;
        let ends = self.renumberings.iter().skip(1).map(|next| next.index - 1).chain([self.text.lines.len()]);
        let mut lines = Vec::new();
        for (mark, end) in self.renumberings.iter().zip(ends).filter(|(mark, _)| *mark.name == *name) {
            for (index, number) in (mark.index..end).zip(mark.number.max(1) as usize..MOST_LINES) {
                let line = self.text.clean[self.text.line_range(index)].trim_end();
                lines.resize(lines.len().max(number), "");
                if !line.is_empty() && !line.starts_with('#') {
                    lines[number - 1] = line;
                }
            }
        }
        lines.join("\n") + "\n"
    }
}

/// A `#line` directive: the line with this index has this number and file name.
struct Renumbering {
    index: usize,
    number: u32,
    name: Arc<str>,
}

struct Expansion {
    name: Symbol,
    call: Span,
    /// The offset of the outermost call.
    root: u32,
}

/// A place as people count it.
pub struct Position<'a> {
    pub file: &'a File,
    pub name: &'a Arc<str>,
    pub line: u32,
    /// Counts bytes from 1.
    pub column: u32,
    /// The offsets of the line.
    pub range: Range<u32>,
}

impl Position<'_> {
    pub fn line_text(&self) -> &str {
        let [start, end] = [self.range.start, self.range.end].map(|at| (at - self.file.start) as usize);
        self.file.text.clean[start..end].trim_end_matches('\n')
    }
}

#[derive(Default)]
pub struct Sources {
    files: Vec<File>,
    expansions: Vec<Expansion>,
}

impl Sources {
    pub fn add(&mut self, name: &str, text: Arc<Text>, included_at: Option<Span>) -> &mut File {
        let start = self.files.last().map_or(0, |last| last.start + last.text.clean.len() as u32);
        let name: Arc<str> = name.into();
        let renumberings = vec![Renumbering { index: 0, number: 1, name: name.clone() }];
        self.files.push_mut(File { name, text, start, included_at, original: None, renumberings })
    }

    /// Records a call of a macro, and gives the `expansion` of the tokens of its body.
    pub fn expand(&mut self, name: Symbol, call: Span) -> u32 {
        self.expansions.push(Expansion { name, call, root: self.root(call) });
        self.expansions.len() as u32
    }

    /// The macro whose body a token is from, and where that was called.
    pub fn caller(&self, span: Span) -> Option<(Symbol, Span)> {
        let expansion = &self.expansions[span.expansion.checked_sub(1)? as usize];
        Some((expansion.name, expansion.call))
    }

    /// The offset, outside every macro's body, that a token stands for.
    pub fn root(&self, span: Span) -> u32 {
        span.expansion.checked_sub(1).map_or(span.offset, |index| self.expansions[index as usize].root)
    }

    fn file_index(&self, offset: u32) -> usize {
        self.files.partition_point(|file| file.start <= offset) - 1
    }

    pub fn position(&self, offset: u32) -> Position<'_> {
        let file = &self.files[self.file_index(offset)];
        let index = file.text.line_index(offset - file.start);
        let mark = &file.renumberings[file.renumberings.partition_point(|mark| mark.index <= index) - 1];
        let (name, line) = (&mark.name, mark.number.saturating_add((index - mark.index) as u32));
        let range = file.text.line_range(index);
        let range = file.start + range.start as u32..file.start + range.end as u32;
        Position { file, name, line, column: offset - range.start + 1, range }
    }

    /// The place just past a token, if it is spelled so where it stands; otherwise its own.
    pub fn after(&self, span: Span, spelling: &str) -> Span {
        let file = &self.files[self.file_index(span.offset)];
        let is_there = file.text.clean.as_bytes()[(span.offset - file.start) as usize..]
            .starts_with(spelling.as_bytes());
        Span { offset: span.offset + if is_there { spelling.len() as u32 } else { 0 }, ..span }
    }

    /// Gives a number, and perhaps a file name, to the line after the one that holds `offset`.
    pub fn renumber(&mut self, offset: u32, number: u32, name: Option<&str>) {
        let name = name.map_or_else(|| self.position(offset).name.clone(), Arc::from);
        let at = self.file_index(offset);
        let file = &mut self.files[at];
        let index = file.text.line_index(offset - file.start) + 1;
        file.renumberings.push(Renumbering { index, number, name });
    }
}
