//! The records in the Trace Event format, which Perfetto and `chrome://tracing` open.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::{Activity, Record};

/// Writes one slice for each record, on the track of the thread that led it. Time counts from the first.
pub fn timeline(records: &[Record], mut output: impl Write) -> io::Result<()> {
    let origin = records.iter().map(|record| record.start).min().unwrap_or(0);
    write!(output, r#"{{"displayTimeUnit":"ns","traceEvents":["#)?;
    for (index, record) in records.iter().enumerate() {
        write!(output, "{}\n{}", if index == 0 { "" } else { "," }, event(record, origin))?;
    }
    writeln!(output, "\n]}}")?;
    output.flush()
}

fn event(&Record { process, thread, start, end, ref activity }: &Record, origin: u64) -> Value {
    let (category, name, details) = match activity {
        Activity::Build { .. } => ("build", "build program".into(), json!({})),
        Activity::Compile { kernel, is_cached } => {
            ("build", format!("{} {}", if *is_cached { "load" } else { "compile" }, kernel.name), json!({}))
        }
        Activity::Run { kernel, global, local, .. } => {
            ("run", kernel.name.clone(), json!({ "global size": global, "local size": local }))
        }
        Activity::Copy { from, to, bytes } => {
            let name = match (from, to) {
                (None, Some(_)) => "write",
                (Some(_), None) => "read",
                _ => "copy",
            };
            ("copy", name.into(), json!({ "bytes": bytes }))
        }
    };
    let [start, duration] =
        [start - origin, end.saturating_sub(start)].map(|nanoseconds| nanoseconds as f64 / 1e3);
    json!({
        "ph": "X", "cat": category, "name": name, "pid": process, "tid": thread, "ts": start, "dur": duration,
        "args": details,
    })
}
