//! The Markdown report. Every ratio is the better peer's figure over Ferrocl's, row by row.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use crate::FERROCL;
use crate::benchmark::{Benchmark, Figure, Group};

pub type Outcome = Result<Figure, String>;
/// By driver, then by benchmark.
pub type Results = BTreeMap<String, BTreeMap<String, Outcome>>;
/// Picks one of a figure's numbers.
pub type Measure = fn(&Figure) -> Option<f64>;

pub const WARM: Measure = |figure| Some(figure.value);
const FIRST: Measure = |figure| figure.first;
/// The first result, less the time that the work itself takes.
const BUILD: Measure = |figure| Some(figure.first? - figure.value);

const TUNED: &[Group] = &[Group::Memory, Group::Arithmetic, Group::Barrier];

pub struct Report<'a> {
    pub benchmarks: &'a [Benchmark],
    pub results: &'a Results,
}

impl Report<'_> {
    pub fn members(&self, groups: &[Group]) -> Vec<&Benchmark> {
        self.benchmarks.iter().filter(|benchmark| groups.contains(&benchmark.group)).collect()
    }

    pub fn peers(&self) -> impl Iterator<Item = &str> {
        self.results.keys().map(String::as_str).filter(|&driver| driver != FERROCL)
    }

    fn drivers(&self) -> impl Iterator<Item = &str> {
        [FERROCL].into_iter().chain(self.peers())
    }

    fn outcome(&self, driver: &str, benchmark: &Benchmark) -> Option<&Outcome> {
        self.results.get(driver)?.get(benchmark.name)
    }

    fn number(&self, driver: &str, benchmark: &Benchmark, measure: Measure) -> Option<f64> {
        measure(self.outcome(driver, benchmark)?.as_ref().ok()?).filter(|&number| number > 0.0)
    }

    /// A peer that gave a wrong answer does not count.
    pub fn ratio(&self, benchmark: &Benchmark, measure: Measure) -> Option<f64> {
        let better =
            self.peers().filter_map(|peer| self.number(peer, benchmark, measure)).reduce(f64::min)?;
        Some(better / self.number(FERROCL, benchmark, measure)?)
    }

    /// The geometric mean of the ratios that exist.
    pub fn mean(&self, members: &[&Benchmark], measure: Measure) -> Option<f64> {
        let logs: Vec<_> =
            members.iter().filter_map(|member| self.ratio(member, measure)).map(f64::ln).collect();
        (!logs.is_empty()).then(|| (logs.iter().sum::<f64>() / logs.len() as f64).exp())
    }

    fn table(&self, out: &mut Formatter, group: Group) -> fmt::Result {
        let members = self.members(&[group]);
        let measures: &[_] = match group {
            _ if members.is_empty() => return Ok(()),
            Group::Overheads => &[("", WARM)],
            _ => &[("warm ms: ", WARM), ("first result ms: ", FIRST)],
        };
        let mut heading = vec![group.name().to_owned()];
        for (label, _) in measures {
            heading.push(format!("{label}{FERROCL}"));
            heading.extend(self.peers().chain(["ratio"]).map(str::to_owned));
        }
        start_table(out, &heading)?;
        for member in members {
            let unit = if group == Group::Overheads { format!(" ({})", member.unit) } else { String::new() };
            let mut cells = vec![format!("{}{unit}", member.name)];
            for &(_, measure) in measures {
                cells.extend(self.drivers().map(|driver| match self.outcome(driver, member) {
                    Some(Err(_)) => "failed".into(),
                    _ => self.number(driver, member, measure).map_or("-".into(), three_digits),
                }));
                cells.push(times(self.ratio(member, measure)));
            }
            row(out, &cells)?;
        }
        writeln!(out)
    }

    fn summary(&self, out: &mut Formatter) -> fmt::Result {
        let heading =
            ["geometric mean", "rows", "warm", "worst warm", "first result", "first result less a warm run"];
        start_table(out, &heading.map(String::from))?;
        let mut sets: Vec<_> =
            Group::ALL.iter().map(|&group| (group.name(), self.members(&[group]))).collect();
        sets.retain(|(name, _)| *name != Group::Overheads.name());
        sets.insert(TUNED.len(), ("**these three**", self.members(TUNED)));
        for (name, members) in sets {
            let ratios: Vec<_> =
                members.iter().filter_map(|m| Some((self.ratio(m, WARM)?, m.name))).collect();
            let Some(&(worst, worst_name)) = ratios.iter().min_by(|a, b| a.0.total_cmp(&b.0)) else {
                continue;
            };
            let [warm, first, build] =
                [WARM, FIRST, BUILD].map(|measure| times(self.mean(&members, measure)));
            let rows = format!("{} of {}", ratios.len(), members.len());
            row(
                out,
                &[name.into(), rows, warm, format!("{} ({worst_name})", times(Some(worst))), first, build],
            )?;
        }
        writeln!(out)
    }
}

impl Display for Report<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        Group::ALL.into_iter().try_for_each(|group| self.table(out, group))?;
        if self.benchmarks.iter().any(|benchmark| self.ratio(benchmark, FIRST).is_some()) {
            self.summary(out)?;
        }
        for driver in self.drivers() {
            for benchmark in self.benchmarks {
                if let Some(Err(error)) = self.outcome(driver, benchmark) {
                    writeln!(
                        out,
                        "- {driver} failed {}: {}",
                        benchmark.name,
                        error.lines().next().unwrap_or("")
                    )?;
                }
            }
        }
        Ok(())
    }
}

fn start_table(out: &mut Formatter, heading: &[String]) -> fmt::Result {
    row(out, heading)?;
    writeln!(out, "| --- |{}", " ---: |".repeat(heading.len() - 1))
}

fn row(out: &mut Formatter, cells: &[String]) -> fmt::Result {
    let cells: Vec<_> = cells.iter().map(|cell| cell.replace('|', r"\|")).collect();
    writeln!(out, "| {} |", cells.join(" | "))
}

fn three_digits(number: f64) -> String {
    let decimals = (2.0 - number.log10().floor()).clamp(0.0, 4.0) as usize;
    format!("{number:.decimals$}")
}

pub fn times(ratio: Option<f64>) -> String {
    ratio.map_or("-".into(), |ratio| format!("{ratio:.0$}x", if ratio < 10.0 { 2 } else { 1 }))
}

pub fn progress(outcome: &Outcome) -> String {
    outcome.as_ref().map_or_else(String::clone, |figure| three_digits(figure.value))
}
