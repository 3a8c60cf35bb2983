//! The rows that commands other than `consume` print.

use std::io::{self, IsTerminal};

use serde_json::Value;

use crate::failure::Failure;

#[derive(Debug)]
pub struct Table<const N: usize> {
    pub columns: [&'static str; N],
    pub rows: Vec<[Value; N]>,
}

impl<const N: usize> Table<N> {
    pub async fn print(&self, json: bool) -> Result<(), Failure> {
        let text = match (json, io::stdout().is_terminal()) {
            (true, _) => self.json(),
            (false, true) => self.aligned(),
            (false, false) => self.tab_separated(),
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

    fn tab_separated(&self) -> String {
        self.rows.iter().map(|row| row.each_ref().map(plain).join("\t") + "\n").collect()
    }

    fn aligned(&self) -> String {
        let mut rows = vec![self.columns.map(str::to_uppercase)];
        rows.extend(self.rows.iter().map(|row| row.each_ref().map(plain)));
        let widths: [_; N] =
            std::array::from_fn(|at| rows.iter().map(|row| row[at].len()).max().unwrap_or(0));
        let line = |row: &[String; N]| {
            let cells: [_; N] = std::array::from_fn(|at| format!("{:1$}", row[at], widths[at]));
            format!("{}\n", cells.join("  ").trim_end())
        };
        rows.iter().map(line).collect()
    }
}

fn plain(cell: &Value) -> String {
    cell.as_str().map_or_else(|| cell.to_string(), str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn has_a_form_for_programs_scripts_and_people() {
        let table = Table { columns: ["topic", "end"], rows: vec![["orders".into(), 7.into()]] };
        assert_eq!(table.json(), "{\"topic\":\"orders\",\"end\":7}\n");
        assert_eq!(table.tab_separated(), "orders\t7\n");
        assert_eq!(table.aligned(), "TOPIC   END\norders  7\n");
    }
}
