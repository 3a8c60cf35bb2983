//! The rows that commands other than `consume` print.

use std::io::{self, IsTerminal};

use serde_json::Value;
use unicode_width::UnicodeWidthStr;

use crate::failure::Failure;
use crate::screen::{escaped, escaped_json};

const GAP: usize = 2;

#[derive(Debug, Clone)]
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
            (false, true) => self.aligned_within(console::Term::stdout().size().1.into()),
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

    pub fn aligned(&self) -> String {
        self.aligned_within(usize::MAX)
    }

    /// Numbers line up on the right, and text on the left. Nothing is cut off.
    fn aligned_within(&self, room: usize) -> String {
        let for_people = |cell: &Value| match cell {
            Value::Null => "-".to_owned(),
            Value::Array(items) if items.is_empty() => "-".to_owned(),
            _ => plain(cell),
        };
        let mut rows = vec![self.columns.map(str::to_uppercase)];
        rows.extend(self.rows.iter().map(|row| row.each_ref().map(for_people)));
        let widths = column_widths(&rows, room);
        let has_numbers: [bool; N] =
            std::array::from_fn(|at| self.rows.iter().any(|row| row[at].is_number()));
        let mut text = String::new();
        for row in &rows {
            let (mut line, mut start) = (String::new(), 0);
            for (at, cell) in row.iter().enumerate() {
                let indent =
                    if has_numbers[at] { widths[at].saturating_sub(cell.width()) } else { 0 };
                let padding = (start + indent).saturating_sub(line.width());
                line.extend([" ".repeat(padding).as_str(), cell, &" ".repeat(GAP)]);
                start += widths[at] + GAP;
            }
            text.extend([line.trim_end(), "\n"]);
        }
        text
    }
}

/// Each column is as wide as its longest cell. If that does not fit, the longest few push their own
/// rows aside, so that they do not make every row wrap.
fn column_widths<const N: usize>(rows: &[[String; N]], room: usize) -> [usize; N] {
    let sorted: [Vec<usize>; N] = std::array::from_fn(|at| {
        let mut widths = Vec::from_iter(rows.iter().map(|row| row[at].width()));
        widths.sort_unstable();
        widths
    });
    let holding = |percent: usize| {
        let rank = (rows.len() * percent).div_ceil(100) - 1;
        std::array::from_fn(|at| sorted[at][rank].max(rows[0][at].width()))
    };
    let fits = |widths: &[usize; N]| widths.iter().sum::<usize>() + GAP * (N - 1) <= room;
    [100, 95, 90, 80].map(holding).into_iter().find(fits).unwrap_or_else(|| holding(100))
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
        let text = Table { columns: ["key", "isr"], rows }.aligned_within(60);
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
