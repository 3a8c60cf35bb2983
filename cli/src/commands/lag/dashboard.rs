//! What `lag --watch` shows to a person, laid out for a terminal of any size.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use serde_json::Value;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::rates::{CatchUp, Pace};
use super::reading::Row;
use crate::output::table::Table;
use crate::screen::escaped;

/// Names are shortened to each of these in turn, until the figures fit beside them.
const NAME_WIDTHS: [usize; 7] = [250, 48, 32, 24, 16, 12, 8];
const MAX_PROBLEM_LINES: usize = 3;

/// It has a row for each partition of one group, or for each topic of each of several groups.
#[derive(Debug, Clone)]
pub struct Dashboard {
    only_group: Option<String>,
    headline: String,
    /// Those with the most lag come first. Each has its place in the order of names.
    entries: Arc<[(usize, Entry)]>,
    read_at: Option<Instant>,
    /// Whether the latest reading gave no rows to replace these.
    is_stale: bool,
    problem: Option<String>,
}

#[derive(Debug)]
struct Entry {
    names: [Value; 2],
    pace: Pace,
    owners: Value,
}

impl Dashboard {
    pub fn new(only_group: Option<&str>) -> Self {
        let (only_group, headline) = (only_group.map(escaped), "reading the lag".to_owned());
        let entries = Arc::new([]);
        Self { only_group, headline, entries, read_at: None, is_stale: false, problem: None }
    }

    pub fn set_rows(&mut self, rows: &[(Row, Pace)]) {
        let total = Pace::total(rows.iter().map(|(_, pace)| *pace));
        let lag = total.lag.map_or("unknown".to_owned(), |lag| lag.to_string());
        let entries = if let Some(group) = &self.only_group {
            self.headline = format!("{}: lag {lag}{}", shortened(group, 24), outlook(&total));
            Vec::from_iter(rows.iter().map(Entry::of_partition))
        } else {
            let groups = rows.chunk_by(|(a, _), (b, _)| a.group == b.group).count();
            self.headline = format!("groups {groups}, lag {lag}");
            let is_same_topic = |(a, _): &(Row, _), (b, _): &(Row, _)| {
                a.group == b.group && a.partition.topic() == b.partition.topic()
            };
            Vec::from_iter(rows.chunk_by(is_same_topic).map(Entry::of_topic))
        };
        let mut entries = Vec::from_iter(entries.into_iter().enumerate());
        // A partition without a commit may be the furthest behind of all.
        entries.sort_by_key(|(_, entry)| Reverse(entry.pace.lag.unwrap_or(i64::MAX)));
        (self.entries, self.read_at, self.is_stale) = (entries.into(), Some(Instant::now()), false);
    }

    pub fn mark_stale(&mut self) {
        self.is_stale = true;
    }

    pub fn set_problems(&mut self, problems: &[String]) {
        self.problem = problems.first().map(|first| match problems.len() {
            1 => format!("warning: {}", escaped(first)),
            count => format!("warning (1 of {count}): {}", escaped(first)),
        });
    }

    /// No line is wider than `width`, and there are at most `height`.
    pub fn lines(&self, width: usize, height: usize) -> Vec<String> {
        let mut lines = vec![self.headline.clone()];
        if let Some(time) = self.read_at.filter(|_| self.is_stale) {
            lines.push(format!("these figures are {} old", duration(time.elapsed().as_secs())));
        }
        if let Some(problem) = &self.problem {
            let mut rest = problem.as_str();
            for _ in 0..MAX_PROBLEM_LINES {
                let line = start_of(rest, width);
                rest = &rest[line.len()..];
                lines.extend((!line.is_empty()).then(|| line.to_owned()));
            }
        }
        if !self.entries.is_empty() {
            lines.push(String::new());
            let (room, all) = (height.saturating_sub(lines.len() + 1), self.entries.len());
            let shown = if all <= room { all } else { room.saturating_sub(1) };
            lines.extend(self.table(shown, width));
            lines.extend(
                (shown < all).then(|| format!("and {} more, none with more lag", all - shown)),
            );
        }
        lines.iter().take(height).map(|line| cut(line, width)).collect()
    }

    fn table(&self, count: usize, width: usize) -> Vec<String> {
        let mut entries = Vec::from_iter(&self.entries[..count]);
        entries.sort_by_key(|(place, _)| *place);
        let columns = match self.only_group {
            Some(_) => ["topic", "partition", "lag", "write/s", "read/s", "catch-up", "member"],
            None => ["group", "topic", "lag", "write/s", "read/s", "catch-up", "members"],
        };
        let mut text = String::new();
        for name_width in NAME_WIDTHS {
            let rows = entries.iter().map(|(_, entry)| entry.cells(name_width)).collect();
            text = Table { columns, rows }.aligned();
            if text.lines().next().is_some_and(|heading| heading.len() <= width) {
                break;
            }
        }
        text.lines().map(str::to_owned).collect()
    }
}

impl Entry {
    fn of_partition((row, pace): &(Row, Pace)) -> Self {
        let names = [row.partition.topic().into(), row.partition.partition().into()];
        Self { names, pace: *pace, owners: row.member_for_person().into() }
    }

    fn of_topic(rows: &[(Row, Pace)]) -> Self {
        let (first, _) = &rows[0];
        let members = BTreeSet::from_iter(rows.iter().flat_map(|(row, _)| &row.members));
        Self {
            names: [first.group.as_str().into(), first.partition.topic().into()],
            pace: Pace::total(rows.iter().map(|(_, pace)| *pace)),
            owners: members.len().into(),
        }
    }

    fn cells(&self, name_width: usize) -> [Value; 7] {
        let [first, second] = self.names.each_ref().map(|name| match name {
            Value::String(name) => shortened(&escaped(name), name_width).into(),
            number => number.clone(),
        });
        let catch_up = match self.pace.catch_up() {
            CatchUp::Unknown => "-".to_owned(),
            CatchUp::KeepingUp => "keeps up".to_owned(),
            CatchUp::Never => "never".to_owned(),
            CatchUp::InSeconds(seconds) => duration(seconds),
        };
        let Pace { lag, write_rate, read_rate } = self.pace;
        let (write, read) = (rate(write_rate), rate(read_rate));
        [first, second, lag.into(), write, read, catch_up.into(), self.owners.clone()]
    }
}

fn outlook(total: &Pace) -> String {
    let rates = match (rate(total.write_rate), rate(total.read_rate)) {
        (Value::Null, _) | (_, Value::Null) => String::new(),
        (write, read) => format!(", write {write}/s, read {read}/s"),
    };
    match total.catch_up() {
        CatchUp::Unknown | CatchUp::InSeconds(0) => rates,
        CatchUp::KeepingUp => format!("{rates}, keeping up"),
        CatchUp::Never => format!("{rates}, not catching up"),
        CatchUp::InSeconds(seconds) => format!("{rates}, caught up in {}", duration(seconds)),
    }
}

fn rate(rate: Option<f64>) -> Value {
    match rate {
        Some(slow) if slow > 0.0 && slow < 10.0 => ((slow * 10.0).ceil() / 10.0).into(),
        rate => rate.map(|rate| rate.round() as i64).into(),
    }
}

fn duration(seconds: u64) -> String {
    match seconds {
        ..60 => format!("{seconds}s"),
        60..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        3600..86_400 => format!("{}h{:02}m", seconds / 3600, seconds % 3600 / 60),
        _ => format!("{}d", seconds / 86_400),
    }
}

/// Names often differ only at one of their ends, so the middle goes.
pub fn shortened(name: &str, width: usize) -> String {
    if name.width() <= width {
        return name.to_owned();
    }
    let half = (width - 2) / 2;
    let reversed = String::from_iter(name.chars().rev());
    format!(
        "{}..{}",
        start_of(name, half),
        String::from_iter(start_of(&reversed, half).chars().rev())
    )
}

fn cut(line: &str, width: usize) -> String {
    match start_of(line, width) {
        start if start.len() == line.len() || width < 2 => start.to_owned(),
        _ => format!("{}..", start_of(line, width - 2)),
    }
}

/// As much of the text as fits in `width` columns.
fn start_of(text: &str, width: usize) -> &str {
    let mut used = 0;
    let is_beyond = |(_, character): &(usize, char)| {
        // Some terminals give a combining mark a column, or widen the character before it.
        used += character.width().unwrap_or(1).max(1);
        used > width
    };
    text.char_indices().find(is_beyond).map_or(text, |(at, _)| &text[..at])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row(group: &str, topic: &str, partition: i32, lag: i64) -> (Row, Pace) {
        let (group, partition) = (group.to_owned(), (topic, partition).into());
        let (end, members) = (Some(lag), vec!["m".into()]);
        let row = Row { group, partition, committed: Some(0), end, unfinished: None, members };
        (row, Pace { lag: Some(lag), write_rate: Some(10.0), read_rate: Some(12.0) })
    }

    #[test]
    fn a_short_screen_keeps_the_partitions_with_most_lag_in_their_order() {
        let mut dashboard = Dashboard::new(Some("billing"));
        let lags = [5, 100, 0, 7300];
        dashboard.set_rows(&[0, 1, 2, 3].map(|at| row("billing", "orders", at, lags[at as usize])));
        let expected = [
            "billing: lag 7405, write 40/s, read 48/s, caught up in 15m26s",
            "",
            "TOPIC   PARTITION   LAG  WRITE/S  READ/S  CATCH-UP  MEMBER",
            "orders          1   100       10      12  50s       m",
            "orders          3  7300       10      12  1h00m     m",
            "and 2 more, none with more lag",
        ];
        assert_eq!(dashboard.lines(79, 6), expected);
    }

    #[test]
    fn several_groups_have_a_row_for_each_topic_whose_figures_survive_long_names() {
        let (mut dashboard, long) = (Dashboard::new(None), format!("start{}end", "x".repeat(90)));
        dashboard.set_rows(&[row("a", "t", 0, 2), row("a", "t", 1, 6), row(&long, "t", 0, 0)]);
        let expected = [
            "groups 2, lag 8",
            "",
            "GROUP             TOPIC  LAG  WRITE/S  READ/S  CATCH-UP  MEMBERS",
            "a                 t        8       20      24  2s              1",
            "startxx..xxxxend  t        0       10      12  0s              1",
        ];
        assert_eq!(dashboard.lines(70, 24), expected);
    }

    #[test]
    fn no_name_and_no_size_makes_it_overflow_or_move_the_cursor() {
        let name = "注文\x1b[2J\n\te\u{301}".repeat(9);
        for only_group in [None, Some(name.as_str())] {
            let mut dashboard = Dashboard::new(only_group);
            dashboard.set_rows(&[0, 1, 2].map(|at| row(&name, &name, at, i64::MAX)));
            dashboard.set_problems(std::slice::from_ref(&name));
            for (width, height) in (0..90).step_by(3).flat_map(|w| (0..12).map(move |h| (w, h))) {
                let lines = dashboard.lines(width, height);
                assert!(lines.len() <= height);
                assert!(
                    lines.iter().all(|it| it.width() <= width && !it.contains(char::is_control))
                );
            }
        }
    }
}
