//! Bars of each client's least CPU time, in SVG.

use crate::metric::Metric::{self, CpuPerGigabyte, CpuPerRecord};
use crate::metric::digits;
use crate::peers::{self, FLOOR, GRACCHUS};
use crate::results::Results;
use crate::rows::Variant;

const PANELS: [(&str, &str, Metric); 6] = [
    ("small", "Read 100 B records", CpuPerRecord),
    ("large", "Read 10 KiB records", CpuPerGigabyte),
    ("json-lz4", "Read JSON, lz4", CpuPerRecord),
    ("json-zstd", "Read JSON, zstd", CpuPerRecord),
    ("produce", "Write 100 B records", CpuPerRecord),
    ("produce-lz4", "Write JSON, lz4", CpuPerRecord),
];
const PANEL_WIDTH: usize = 420;
const PANEL_HEIGHT: usize = 200;
const LINE_HEIGHT: usize = 19;
const LABEL_WIDTH: f64 = 120.0;
const LONGEST_BAR: f64 = 240.0;

pub fn draw(results: &Results) -> String {
    let (width, height) = (2 * PANEL_WIDTH, PANELS.len().div_ceil(2) * PANEL_HEIGHT);
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 {width} {height}' \
         font-family='sans-serif' font-size='13'>\n<rect width='100%' height='100%' fill='white'/>\n"
    );
    for (index, (workload, title, metric)) in PANELS.into_iter().enumerate() {
        let (x, y) = (index % 2 * PANEL_WIDTH, index / 2 * PANEL_HEIGHT);
        svg += &format!("<g transform='translate({x} {y})'>\n");
        svg +=
            &format!("<text x='12' y='26' font-weight='bold'>{title}: {}</text>\n", metric.label());
        svg += &bars(results, workload, metric);
        svg += "</g>\n";
    }
    svg + "</svg>\n"
}

fn bars(results: &Results, workload: &str, metric: Metric) -> String {
    let best_of = |name: &str| {
        results.best(workload, metric, |row| {
            row.peer.name == name && (row.is_rival() || row.variant == Variant::Plain)
        })
    };
    let peers = [&FLOOR, &GRACCHUS].into_iter().chain(peers::rivals());
    let mut bars: Vec<_> = peers.filter_map(|peer| best_of(peer.name)).collect();
    bars.sort_by(|(one, _), (other, _)| one.total_cmp(other));
    let longest = bars.last().map_or(1.0, |&(value, _)| value);
    let mut svg = String::new();
    for (line, (value, row)) in bars.into_iter().enumerate() {
        let (name, top) = (row.peer.name, 38 + line * LINE_HEIGHT);
        let (length, baseline) = (value / longest * LONGEST_BAR, top + 12);
        let color = if name == GRACCHUS.name { "#b3261e" } else { "#9aa0a6" };
        svg += &format!(
            "<text x='{}' y='{baseline}' text-anchor='end'>{name}</text>\
             <rect x='{LABEL_WIDTH}' y='{top}' width='{length:.1}' height='15' fill='{color}'/>\
             <text x='{:.1}' y='{baseline}'>{}</text>\n",
            LABEL_WIDTH - 6.0,
            LABEL_WIDTH + length + 6.0,
            digits(value),
        );
    }
    svg
}
