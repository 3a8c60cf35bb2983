//! The rows that commands other than `consume` print.

use std::io::{self, IsTerminal};

use serde_json::Value;
use unicode_width::UnicodeWidthStr;

use crate::failure::Failure;
use crate::screen::{escaped, escaped_json};

const LONG_CELL: usize = 56;

#[derive(Debug)]
pub struct Table<const N: usize> {
    pub columns: [&'static str; N],
    pub rows: Vec<[Value; N]>,
}

impl<const N: usize> Table<N> {
    pub async fn print(&self, json: bool) -> Result<(), Failure> {
        self.print_piping(N, json).await
    }

    /// A pipe gets only the first columns, so that a column can be added without breaking scripts.
    pub async fn print_piping(&self, columns: usize, json: bool) -> Result<(), Failure> {
        let text = match (json, io::stdout().is_terminal()) {
            (true, true) => escaped_json(&self.json()),
            (true, false) => self.json(),
            (false, true) => self.aligned(),
            (false, false) => self.tab_separated(columns),
        };
        super::print(text).await
    }

    fn json(&self) -> String {
        let object = |row: &[Value; N]| {
            let fields: [_; N] =
                std::array::from_fn(|at| format!("\"{}\":{}", self.columns[at], row[at]));
            format!("{{{}}}\n", fields.join(","))
        };
        self.rows.iter().map(object).collect()
    }

    fn tab_separated(&self, columns: usize) -> String {
        let line = |row: &[Value; N]| row.each_ref().map(plain)[..columns].join("\t") + "\n";
        self.rows.iter().map(line).collect()
    }

    /// Numbers line up on the right, and text on the left.
    pub fn aligned(&self) -> String {
        let for_people = |cell: &Value| match cell {
            Value::Null => "-".to_owned(),
            Value::Array(items) if items.is_empty() => "-".to_owned(),
            _ => plain(cell),
        };
        let mut rows = vec![self.columns.map(str::to_uppercase)];
        rows.extend(self.rows.iter().map(|row| row.each_ref().map(for_people)));
        let mut lines = vec![String::new(); rows.len()];
        for at in 0..N {
            let widths = Vec::from_iter(rows.iter().map(|row| row[at].width()));
            let width = column_width(&widths);
            let is_text = self.rows.iter().any(|row| !row[at].is_number() && !row[at].is_null());
            for (line, row) in lines.iter_mut().zip(&rows) {
                let (cell, padding) =
                    (row[at].as_str(), " ".repeat(width.saturating_sub(row[at].width())));
                line.extend(if is_text { [cell, &padding, "  "] } else { [&padding, cell, "  "] });
            }
        }
        lines.iter().flat_map(|line| [line.trim_end(), "\n"]).collect()
    }
}

/// A few very long cells push their own rows aside, so that they do not make every row wrap.
fn column_width(cells: &[usize]) -> usize {
    let are_few = cells.iter().filter(|width| **width > LONG_CELL).count() * 5 <= cells.len();
    cells.iter().copied().filter(|width| *width <= LONG_CELL || !are_few).max().unwrap_or(0)
}

/// Names come from the broker, and a tab or a newline in one would break up its row.
fn plain(cell: &Value) -> String {
    match cell {
        Value::String(text) => escaped(text),
        Value::Array(items) => Vec::from_iter(items.iter().map(plain)).join(","),
        _ => escaped(&cell.to_string()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn has_a_form_for_programs_scripts_and_people() {
        let table = Table { columns: ["topic", "end"], rows: vec![["orders".into(), 7.into()]] };
        assert_eq!(table.json(), "{\"topic\":\"orders\",\"end\":7}\n");
        assert_eq!(table.tab_separated(2), "orders\t7\n");
        assert_eq!(table.aligned(), "TOPIC   END\norders    7\n");
    }

    #[test]
    fn one_long_cell_does_not_widen_the_other_rows() {
        let mut rows = vec![["a".into(), [1, 2].into()]; 4];
        rows.push(["x".repeat(70).into(), Value::Array(Vec::new())]);
        let text = Table { columns: ["key", "isr"], rows }.aligned();
        assert!(text.starts_with("KEY  ISR\na    1,2\n") && text.ends_with("xx  -\n"), "{text}");
    }

    #[test]
    fn columns_line_up_whatever_the_cells_hold() {
        let rows = vec![
            ["注文表".into(), 12345.into()],
            ["e\u{301}".into(), Value::Null],
            ["a\t\x1b".into(), 1.into()],
        ];
        let table = Table { columns: ["topic", "old"], rows };
        let lines =
            ["TOPIC      OLD", "注文表   12345", "e\u{301}            -", r"a\t\x1b      1"];
        assert_eq!(Vec::from_iter(table.aligned().lines()), lines);
        assert!(table.tab_separated(2).ends_with("\tnull\na\\t\\x1b\t1\n"));
    }
}
