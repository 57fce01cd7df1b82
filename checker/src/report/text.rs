//! Findings as text, in the form of a compiler's messages so that editors can follow them.

use std::fmt::{self, Display, Formatter};

use super::{Finding, Place, Position, Report, counted};

/// A longer call chain loses its middle.
const MOST_CALLS: usize = 6;

/// Text from the program, which must not be able to steer the terminal.
struct Printable<'a>(&'a str);

impl Display for Printable<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let shown = |c: char| match c {
            '\t' => ' ',
            // These break a line, or turn the rest of it round.
            '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => char::REPLACEMENT_CHARACTER,
            _ if c.is_control() => char::REPLACEMENT_CHARACTER,
            _ => c,
        };
        f.write_str(&self.0.chars().map(shown).collect::<String>())
    }
}

impl Display for Position {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{}:{}:{}", Printable(&self.file), self.line, self.column)
    }
}

impl Place {
    fn write(&self, f: &mut Formatter, level: &str, label: &str, remarks: &[String]) -> fmt::Result {
        let whence = self.position.as_ref().map_or("ferrocl".into(), Position::to_string);
        writeln!(f, "{whence}: {level}: {}{label}", Printable(&self.message))?;
        if let Some(Position { line, quote: Some([before, after]), .. }) = &self.position {
            let before = before.trim_start();
            writeln!(f, "{line:>5} | {}{}", Printable(before), Printable(after))?;
            writeln!(f, "      | {}^", " ".repeat(before.chars().count()))?;
        }
        let hidden = MOST_CALLS / 2..self.calls.len().saturating_sub(MOST_CALLS / 2);
        for (index, call) in self.calls.iter().enumerate() {
            if !hidden.contains(&index) {
                let from = call
                    .position
                    .as_ref()
                    .map_or(String::new(), |position| format!(", called at {position}"));
                writeln!(f, "      = in `{}`{from}", Printable(&call.function))?;
            } else if index == hidden.start {
                writeln!(f, "      = through {}", counted(hidden.len() as u64, "more call"))?;
            }
        }
        let remarks: Vec<&str> = self.work_item.iter().chain(remarks).map(String::as_str).collect();
        if remarks.is_empty() { Ok(()) } else { writeln!(f, "      = {}", Printable(&remarks.join(", "))) }
    }
}

impl Display for Finding {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Some((first, others)) = self.places.split_first() else { return Ok(()) };
        let kernel = self.kernel.iter().map(|kernel| format!("kernel `{kernel}`"));
        let count = (self.count > 1 || self.kernel.is_some()).then(|| counted(self.count, "time"));
        first.write(
            f,
            self.kind.level(),
            &format!(" [{}]", self.kind),
            &kernel.chain(count).collect::<Vec<_>>(),
        )?;
        others.iter().try_for_each(|place| place.write(f, "note", "", &[]))
    }
}

impl Report {
    /// The findings from the one with this number on.
    pub fn text(&self, first: usize) -> String {
        self.shown(first).map(|finding| format!("{finding}\n")).collect()
    }

    /// One line that counts the findings.
    pub fn summary(&self) -> String {
        let errors = self.shown(0).filter(|finding| finding.kind.is_error()).count() as u64;
        let shown = self.shown(0).count() as u64;
        let suppressed = self.findings.len() as u64 - shown;
        let mut parts = vec![if errors == 0 { "no errors".into() } else { counted(errors, "error") }];
        parts.extend((shown > errors).then(|| counted(shown - errors, "note")));
        parts.extend((suppressed > 0).then(|| format!("{suppressed} suppressed")));
        format!("ferrocl check: {}\n", parts.join(", "))
    }
}
