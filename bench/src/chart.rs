//! An SVG bar chart of the warm ratios: a column for each group, on a logarithmic scale.

use std::fmt::{self, Display, Formatter};

use crate::benchmark::Group;
use crate::report::{Report, WARM, times};

const COLUMN_WIDTH: usize = 330;
const LABEL_WIDTH: f64 = 160.0;
const ROW_HEIGHT: usize = 16;
const HEADING_HEIGHT: usize = 64;
const PIXELS_PER_DOUBLING: f64 = 26.0;
/// Bars stop here, and their labels tell the rest.
const RANGE: (f64, f64) = (0.5, 24.0);

pub struct Chart<'a>(pub &'a Report<'a>);

impl Chart<'_> {
    fn column(&self, out: &mut Formatter, group: Group) -> fmt::Result {
        let members = self.0.members(&[group]);
        let mut bars: Vec<_> =
            members.iter().map(|member| (member.name, self.0.ratio(member, WARM))).collect();
        bars.sort_by(|a, b| b.1.unwrap_or(0.0).total_cmp(&a.1.unwrap_or(0.0)));
        let mean = times(self.0.mean(&members, WARM));
        writeln!(out, r#"<text x="12" y="-12" font-weight="bold">{}: {mean}</text>"#, group.name())?;
        for (index, &(name, ratio)) in bars.iter().enumerate() {
            let (top, baseline) = (index * ROW_HEIGHT, index * ROW_HEIGHT + 11);
            let length = ratio.unwrap_or(1.0).clamp(RANGE.0, RANGE.1).log2() * PIXELS_PER_DOUBLING;
            let (left, right) = (LABEL_WIDTH + length.min(0.0), LABEL_WIDTH + length.max(0.0));
            let (width, colour) = (length.abs(), if length < 0.0 { "#8a8f98" } else { "#c8551b" });
            writeln!(out, r#"<text x="12" y="{baseline}">{name}</text>"#)?;
            writeln!(
                out,
                r#"<rect x="{left:.1}" y="{top}" width="{width:.1}" height="13" fill="{colour}"/>"#
            )?;
            writeln!(out, r#"<text x="{:.1}" y="{baseline}">{}</text>"#, right + 4.0, times(ratio))?;
        }
        writeln!(out, r#"<path d="M{LABEL_WIDTH} -3v{}" stroke="black"/>"#, bars.len() * ROW_HEIGHT + 3)
    }
}

impl Display for Chart<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let size = |group: &Group| self.0.members(&[*group]).len();
        let groups: Vec<_> =
            Group::ALL.into_iter().filter(|g| *g != Group::Overheads && size(g) > 0).collect();
        let band_height =
            |band: &[Group]| band.iter().map(size).max().unwrap_or(0) * ROW_HEIGHT + HEADING_HEIGHT;
        let (width, height) =
            (3 * COLUMN_WIDTH, groups.chunks(3).map(band_height).sum::<usize>() + ROW_HEIGHT);
        let peers = self.0.peers().collect::<Vec<_>>().join(" and ");
        let title = format!("Ferrocl's warm speed over the better of {}", html_escape::encode_text(&peers));
        write!(out, r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" "#)?;
        writeln!(out, r#"font-family="sans-serif" font-size="12">"#)?;
        writeln!(out, r#"<rect width="100%" height="100%" fill="white"/>"#)?;
        writeln!(out, r#"<text x="12" y="24" font-size="15">{title} (logarithmic; the line is 1x)</text>"#)?;
        let mut top = HEADING_HEIGHT;
        for band in groups.chunks(3) {
            for (index, &group) in band.iter().enumerate() {
                writeln!(out, r#"<g transform="translate({} {top})">"#, index * COLUMN_WIDTH)?;
                self.column(out, group)?;
                writeln!(out, "</g>")?;
            }
            top += band_height(band);
        }
        writeln!(out, "</svg>")
    }
}
