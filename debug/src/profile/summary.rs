//! The table of times for each kernel.
//!
//! A program's front end is shared equally among those of its kernels that ran. A copy out of a memory object is
//! charged to the last kernel that had it as an argument, and any other copy to the next that has its target.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::{self, Display};
use std::time::Duration;

use bytesize::ByteSize;

use super::{Activity, Record};

/// The row for builds and copies that no launch followed.
const NO_KERNEL: &str = "(no kernel)";

#[derive(Clone, Copy, Default)]
struct Row {
    launches: u32,
    build: Duration,
    run: Duration,
    copy: Duration,
    copied_bytes: u64,
}

impl Row {
    fn add(&mut self, other: Row) {
        self.launches += other.launches;
        self.build += other.build;
        self.run += other.run;
        self.copy += other.copy;
        self.copied_bytes += other.copied_bytes;
    }

    fn cells(self, name: &str) -> [String; 7] {
        let milliseconds = |time: Duration| format!("{:.3}", time.as_secs_f64() * 1e3);
        let each = self.run.checked_div(self.launches).map_or("-".into(), milliseconds);
        let [build, run, copy] = [self.build, self.run, self.copy].map(milliseconds);
        [
            name.into(),
            self.launches.to_string(),
            build,
            run,
            each,
            copy,
            ByteSize(self.copied_bytes).to_string(),
        ]
    }
}

/// Kernels of one name share a row.
pub struct Summary<'a>(BTreeMap<&'a str, Row>);

impl<'a> Summary<'a> {
    /// The records must be in the order in which they started.
    pub fn new(records: &'a [Record]) -> Summary<'a> {
        let mut summary = Summary(BTreeMap::new());
        let mut builds = HashMap::<Option<u64>, Duration>::new();
        let mut launched = HashMap::<Option<u64>, BTreeSet<&str>>::new();
        // By process and memory object: the last kernel that had it, and the copies that wait for the next.
        let mut last_users = HashMap::<(u32, usize), &str>::new();
        let mut uncharged = HashMap::<(u32, Option<usize>), Row>::new();
        for &Record { process, start, end, ref activity, .. } in records {
            let time = Duration::from_nanos(end.saturating_sub(start));
            match activity {
                Activity::Build { program } => *builds.entry(*program).or_default() += time,
                Activity::Compile { kernel, .. } => summary.row(&kernel.name).build += time,
                Activity::Run { kernel, memory, .. } => {
                    let row = summary.row(&kernel.name);
                    row.add(Row { launches: 1, run: time, ..Row::default() });
                    launched.entry(Some(kernel.program)).or_default().insert(&kernel.name);
                    for &object in memory {
                        row.add(uncharged.remove(&(process, Some(object))).unwrap_or_default());
                        last_users.insert((process, object), &kernel.name);
                    }
                }
                &Activity::Copy { from, to, bytes } => {
                    let row = match from.and_then(|object| last_users.get(&(process, object))) {
                        Some(kernel) => summary.row(kernel),
                        None => uncharged.entry((process, to)).or_default(),
                    };
                    row.add(Row { copy: time, copied_bytes: bytes, ..Row::default() });
                }
            }
        }
        uncharged.into_values().for_each(|copies| summary.row(NO_KERNEL).add(copies));
        for (program, time) in builds {
            let kernels = launched.remove(&program).unwrap_or_else(|| [NO_KERNEL].into());
            kernels.iter().for_each(|kernel| summary.row(kernel).build += time / kernels.len() as u32);
        }
        summary
    }

    fn row(&mut self, kernel: &'a str) -> &mut Row {
        self.0.entry(kernel).or_default()
    }
}

impl Display for Summary<'_> {
    /// The costliest kernel comes first.
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut rows: Vec<_> = self.0.iter().collect();
        rows.sort_by_key(|(_, row)| std::cmp::Reverse(row.build + row.run + row.copy));
        let mut total = Row::default();
        rows.iter().for_each(|(_, row)| total.add(**row));
        let heading =
            ["kernel", "launches", "build ms", "run ms", "ms/launch", "copy ms", "copied"].map(String::from);
        let body = rows.iter().map(|(name, row)| row.cells(name));
        let lines: Vec<_> = [heading].into_iter().chain(body).chain([total.cells("(total)")]).collect();
        let widths: [usize; 7] = std::array::from_fn(|column| {
            lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0)
        });
        for line in &lines {
            write!(f, "{:1$}", line[0], widths[0])?;
            line.iter().zip(widths).skip(1).try_for_each(|(cell, width)| write!(f, "  {cell:>width$}"))?;
            writeln!(f)?;
        }
        Ok(())
    }
}
