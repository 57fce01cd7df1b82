//! A file of known findings. Each line is a kind and a pattern, such as `race reduce_*` or `* vendor/*.cl:12`.

use std::io;
use std::path::Path;

use wildmatch::WildMatch;

use super::{Finding, Kind};

#[derive(Default)]
pub struct Suppressions(Vec<(Option<Kind>, WildMatch)>);

impl Suppressions {
    pub fn read(path: &Path) -> io::Result<Suppressions> {
        let text = fs_err::read(path)?;
        Suppressions::parse(&String::from_utf8_lossy(&text)).map_err(|problem| {
            io::Error::new(io::ErrorKind::InvalidData, format!("{}:{problem}", path.display()))
        })
    }

    fn parse(text: &str) -> Result<Suppressions, String> {
        let lines = text
            .trim_start_matches('\u{feff}')
            .lines()
            .map(|line| line.split('#').next().unwrap_or(line).trim());
        let rule = |(line, number): (&str, usize)| {
            let (kind, pattern) = line
                .split_once(char::is_whitespace)
                .ok_or(format!("{number}: expected a kind and a pattern"))?;
            let kind = (kind != "*")
                .then(|| kind.parse().map_err(|_| format!("{number}: no finding is of the kind {kind:?}")));
            Ok((kind.transpose()?, WildMatch::new(pattern.trim())))
        };
        lines
            .zip(1..)
            .filter(|(line, _)| !line.is_empty())
            .map(rule)
            .collect::<Result<_, _>>()
            .map(Suppressions)
    }

    /// A pattern may match the kernel, a function or a failed call, or a file or kernel with or without a line.
    pub(super) fn cover(&self, finding: &Finding) -> bool {
        let mut names = vec![finding.kernel.clone().unwrap_or(finding.subject.clone())];
        for place in &finding.places {
            names.extend(place.calls.iter().map(|call| call.function.clone()));
            for position in place.position.iter() {
                names.push(position.file.clone());
                names.extend(
                    [&position.file]
                        .into_iter()
                        .chain(&finding.kernel)
                        .map(|name| format!("{name}:{}", position.line)),
                );
            }
        }
        let rules = self.0.iter().filter(|(kind, _)| kind.is_none_or(|kind| kind == finding.kind));
        rules.into_iter().any(|(_, pattern)| names.iter().any(|name| pattern.matches(name)))
    }
}
