//! Findings, and the ways to show, store and suppress them.

mod sarif;
mod suppress;
mod text;

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, EnumMessage, EnumString};

pub use suppress::Suppressions;

/// A quoted line is cut to this many characters on either side of its column.
const QUOTED: usize = 120;

/// The sorts of finding. Their names and descriptions are what users see.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    Display,
    EnumIter,
    EnumMessage,
    EnumString,
)]
#[strum(serialize_all = "kebab-case")]
pub enum Kind {
    /// An access outside the object that its pointer came from, or outside an image.
    OutOfBounds,
    /// An access through a null pointer.
    NullPointer,
    /// A pointer that is not aligned for its type.
    Misaligned,
    /// A write to constant or read-only memory.
    ReadOnly,
    /// A read of a write-only buffer.
    WriteOnly,
    /// A use of memory that has been released.
    Released,
    /// An access to memory that the host has mapped.
    Mapped,
    /// Two unordered accesses by different work-items, of which one writes.
    Race,
    /// A race across a barrier whose flags do not cover the memory.
    Fence,
    /// A barrier or copy that only some work-items reach.
    Divergence,
    /// A misused asynchronous copy.
    AsyncCopy,
    /// An uninitialised value that reaches a branch, an address or global memory.
    Uninitialised,
    /// An integer division by zero.
    DivisionByZero,
    /// Arithmetic that makes a NaN or an infinity of finite numbers.
    Nan,
    /// An OpenCL call that failed.
    FailedCall,
    /// OpenCL objects that were never released.
    Leak,
}

impl Kind {
    /// The others are notes, which do not make a run fail.
    pub fn is_error(self) -> bool {
        !matches!(self, Kind::FailedCall | Kind::Leak)
    }

    fn level(self) -> &'static str {
        if self.is_error() { "error" } else { "note" }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub kind: Kind,
    pub kernel: Option<String>,
    /// The object or call that it is about.
    pub subject: String,
    /// Where it happened, and then what else explains it.
    pub places: Vec<Place>,
    pub count: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Place {
    pub message: String,
    pub position: Option<Position>,
    pub work_item: Option<String>,
    /// The calls that led here from the kernel, innermost first.
    pub calls: Vec<Call>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    pub function: String,
    pub position: Option<Position>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Position {
    pub file: String,
    pub line: u32,
    pub column: u32,
    /// The line's text before the column, and from there on.
    pub quote: Option<[String; 2]>,
}

impl Position {
    /// `column` counts bytes.
    pub fn new(file: String, line: u32, column: u32, text: Option<&str>) -> Position {
        let quote = |text: &str| {
            let (before, after) = text.split_at(text.floor_char_boundary(column.saturating_sub(1) as usize));
            let start = before.char_indices().nth_back(QUOTED).map_or(0, |(at, _)| at);
            let end = after.char_indices().nth(QUOTED).map_or(after.len(), |(at, _)| at);
            let dots = |is_cut: bool| if is_cut { "..." } else { "" };
            [
                [dots(start > 0), &before[start..]].concat(),
                [after[..end].trim_end(), dots(end < after.len())].concat(),
            ]
        };
        Position { file, line, column, quote: text.map(quote) }
    }
}

impl Finding {
    /// A finding about the host's use of OpenCL, which has no place in a kernel.
    pub fn of_host(kind: Kind, subject: String, message: String) -> Finding {
        Finding { kind, kernel: None, subject, places: vec![Place { message, ..Place::default() }], count: 1 }
    }

    /// Equal for findings that are the same fault. The two sides of a race may be found in either order.
    fn key(&self) -> String {
        let line = |position: &Position| {
            format!(
                "{}:{}:{:?}",
                position.file,
                position.line,
                position.quote.as_ref().map(|quote| quote.concat())
            )
        };
        let mut lines: Vec<String> =
            self.places.iter().filter_map(|place| place.position.as_ref()).map(line).collect();
        lines.sort();
        // Without a position only the words tell two apart, less the numbers that vary.
        let gist = self
            .places
            .first()
            .filter(|_| lines.is_empty())
            .map(|place| place.message.replace(char::is_numeric, ""));
        format!("{} {:?} {} {lines:?} {gist:?}", self.kind, self.kernel, self.subject)
    }
}

/// Findings in the order of their discovery, each once.
#[derive(Default)]
pub struct Report {
    pub(crate) findings: Vec<Finding>,
    numbers: FxHashMap<String, usize>,
    suppressions: Suppressions,
}

impl Report {
    pub fn new(suppressions: Suppressions) -> Report {
        Report { suppressions, ..Report::default() }
    }

    /// Adds a finding, or its count to that of an equal one. Gives its number.
    pub fn add(&mut self, finding: Finding) -> usize {
        match self.numbers.entry(finding.key()) {
            Entry::Occupied(known) => {
                self.findings[*known.get()].count += finding.count;
                *known.get()
            }
            Entry::Vacant(new) => {
                self.findings.push(finding);
                *new.insert(self.findings.len() - 1)
            }
        }
    }

    pub(crate) fn clear(&mut self) {
        (self.findings, self.numbers) = Default::default();
    }

    /// Adds the findings of a log. A last line that a dying process left unfinished is ignored.
    pub fn read_log(&mut self, log: &[u8]) {
        let findings = log.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok());
        findings.for_each(|finding| _ = self.add(finding));
    }

    /// The findings that are not suppressed, from the one with this number on.
    fn shown(&self, first: usize) -> impl Iterator<Item = &Finding> {
        self.findings[first..].iter().filter(|finding| !self.suppressions.cover(finding))
    }

    pub fn has_errors(&self) -> bool {
        self.shown(0).any(|finding| finding.kind.is_error())
    }
}

/// Such as "1 byte" or "4 bytes".
pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
