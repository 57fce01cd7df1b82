//! Findings as SARIF 2.1.0, which CI services show beside the code.

use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use strum::{EnumMessage, IntoEnumIterator};

use super::{Finding, Kind, Place, Position, Report};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// SARIF reads brackets as links and braces as placeholders.
fn message(text: &str) -> Value {
    let text = text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
    json!({ "text": text.replace('{', "{{").replace('}', "}}") })
}

/// A file in the current folder is given relative to that, as a repository's are expected to be.
fn uri(file: &str) -> String {
    let path = Path::new(file);
    let path = std::env::current_dir().ok().and_then(|here| path.strip_prefix(here).ok()).unwrap_or(path);
    let scheme = if path.is_absolute() { "file://" } else { "" };
    format!("{scheme}{}", utf8_percent_encode(&path.to_string_lossy(), ESCAPED))
}

fn location(position: Option<&Position>, text: &str) -> Value {
    let mut location = json!({ "message": message(text) });
    if let Some(position) = position {
        let mut region = json!({ "startLine": position.line, "startColumn": position.column.max(1) });
        if let Some(quote) = &position.quote {
            region["snippet"] = json!({ "text": quote.concat() });
        }
        location["physicalLocation"] =
            json!({ "artifactLocation": { "uri": uri(&position.file) }, "region": region });
    }
    location
}

fn sentence(place: &Place) -> String {
    place.work_item.iter().fold(place.message.clone(), |text, work_item| format!("{text}, by {work_item}"))
}

fn stack(place: &Place) -> Value {
    let calls = place
        .calls
        .iter()
        .map(|call| location(call.position.as_ref(), &format!("calls `{}`", call.function)));
    let frames = [location(place.position.as_ref(), &place.message)].into_iter().chain(calls);
    json!({ "frames": frames.map(|location| json!({ "location": location })).collect::<Value>() })
}

fn result(finding: &Finding, is_suppressed: bool) -> Value {
    let places = finding.places.iter();
    let mut locations = places.clone().map(|place| location(place.position.as_ref(), &sentence(place)));
    let kernel = finding.kernel.iter().map(|kernel| format!("in kernel `{kernel}`"));
    json!({
        "ruleId": finding.kind.to_string(),
        "level": finding.kind.level(),
        "message": message(&places.clone().map(sentence).chain(kernel).collect::<Vec<_>>().join("; ")),
        "locations": locations.next().filter(|first| first.get("physicalLocation").is_some()).as_slice(),
        "relatedLocations": locations.collect::<Value>(),
        "stacks": places.filter(|place| !place.calls.is_empty()).map(stack).collect::<Value>(),
        "occurrenceCount": finding.count,
        "suppressions": is_suppressed.then(|| json!({ "kind": "external" })).as_slice(),
    })
}

impl Report {
    pub fn sarif(&self) -> String {
        let rule = |kind: Kind| {
            json!({
                "id": kind.to_string(),
                "shortDescription": { "text": kind.get_documentation() },
                "defaultConfiguration": { "level": kind.level() },
            })
        };
        let driver = json!({ "name": "ferrocl check", "version": env!("CARGO_PKG_VERSION"), "rules": Kind::iter().map(rule).collect::<Value>() });
        let results: Value =
            self.findings.iter().map(|finding| result(finding, self.suppressions.cover(finding))).collect();
        format!(
            "{:#}\n",
            json!({ "version": "2.1.0", "runs": [{ "tool": { "driver": driver }, "results": results }] })
        )
    }
}
