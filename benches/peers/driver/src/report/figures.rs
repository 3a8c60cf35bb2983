//! A line for each figure of each workload, and a column for each client.

use super::markdown_table;
use crate::metric::{Metric, digits};
use crate::results::Results;
use crate::rows::{Row, Variant};
use crate::workloads::Workload;

pub fn table(results: &Results, workloads: &[Workload], rows: &[Row]) -> String {
    let (ways, columns): (Vec<Row>, Vec<Row>) =
        rows.iter().partition(|row| matches!(row.variant, Variant::Reading(_)));
    let mut lines = Vec::new();
    for workload in workloads {
        for (index, &metric) in workload.metrics.iter().enumerate() {
            let cells: Vec<_> =
                columns.iter().map(|&row| cell(results, workload, row, metric)).collect();
            if cells.iter().any(|cell| !cell.is_empty()) {
                let name = if index == 0 { workload.name } else { "" };
                lines.push([vec![name.to_owned(), metric.label().to_owned()], cells].concat());
            }
        }
        // Our other ways to read stand in the first column, which is ours.
        for &way in ways.iter().filter(|way| way.takes_part_in(workload)) {
            let name = way.name().replace(way.peer.name, workload.name);
            let metric = workload.metrics[0];
            lines.push(vec![name, metric.label().to_owned(), cell(results, workload, way, metric)]);
        }
    }
    let names = ["Workload", "Figure"].into_iter().chain(columns.iter().map(|row| row.peer.name));
    let head: Vec<_> = names.map(str::to_owned).collect();
    markdown_table(&head, &format!("|---|---|{}", "--:|".repeat(columns.len())), &lines)
}

fn cell(results: &Results, workload: &Workload, row: Row, metric: Metric) -> String {
    let Some(outcome) = results.outcome(workload.name, &row.name()) else { return String::new() };
    let Some(figure) = metric.over(&outcome.runs) else {
        return outcome
            .failure
            .clone()
            .filter(|_| metric == workload.metrics[0])
            .unwrap_or_default();
    };
    format!("{} ±{:.0}%", digits(figure.median), figure.spread * 100.0)
}
