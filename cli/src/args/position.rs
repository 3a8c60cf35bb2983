//! The POSITION forms.

use std::collections::BTreeMap;
use std::str::FromStr;

use jiff::Timestamp;

use super::time::{TIME_FORMS, TimeError, parse_digits, parse_time};

/// A place that every partition has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Point {
    Earliest,
    Latest,
    /// Epoch milliseconds.
    Time(i64),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Position {
    Committed,
    At(Point),
    /// By partition number.
    Offsets(BTreeMap<i32, i64>),
}

/// Where a read ends, exclusively.
#[derive(Clone, Debug, PartialEq)]
pub enum Until {
    End,
    /// The group's offsets, which only `scan.bounded.mode` can ask for.
    Committed,
    /// Epoch milliseconds.
    Time(i64),
    /// By partition number.
    Offsets(BTreeMap<i32, i64>),
}

impl FromStr for Point {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        parse_point(text.trim())
            .map_err(|error| explain(error, &format!("earliest, latest or {TIME_FORMS}")))
    }
}

impl FromStr for Position {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if text.eq_ignore_ascii_case("committed") {
            return Ok(Self::Committed);
        }
        if names_partitions(text) {
            return parse_offsets(text).map(Self::Offsets);
        }
        parse_point(text).map(Self::At).map_err(|error| {
            let forms =
                format!("committed, earliest, latest, PARTITION:OFFSET,... or {TIME_FORMS}");
            explain(error, &forms)
        })
    }
}

impl FromStr for Until {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if text.eq_ignore_ascii_case("end") {
            return Ok(Self::End);
        }
        if names_partitions(text) {
            return parse_offsets(text).map(Self::Offsets);
        }
        parse_time(text, Timestamp::now())
            .map(Self::Time)
            .map_err(|error| explain(error, &format!("end, PARTITION:OFFSET,... or {TIME_FORMS}")))
    }
}

fn names_partitions(text: &str) -> bool {
    text.split_once(':').is_some_and(|(first, _)| parse_digits(first.trim()).is_some())
}

fn parse_point(text: &str) -> Result<Point, TimeError> {
    match text.to_ascii_lowercase().as_str() {
        "earliest" => Ok(Point::Earliest),
        "latest" => Ok(Point::Latest),
        _ => parse_time(text, Timestamp::now()).map(Point::Time),
    }
}

fn explain(error: TimeError, forms: &str) -> String {
    match error {
        TimeError::NotATime => format!("expected {forms}"),
        TimeError::Invalid(reason) => reason,
    }
}

fn parse_offsets(text: &str) -> Result<BTreeMap<i32, i64>, String> {
    let mut offsets = BTreeMap::new();
    for pair in text.split(',').map(str::trim).filter(|pair| !pair.is_empty()) {
        let (partition, offset) = parse_pair(pair)
            .ok_or_else(|| format!("'{pair}' is not PARTITION:OFFSET, both 0 or more"))?;
        if offsets.insert(partition, offset).is_some() {
            return Err(format!("partition {partition} is given twice"));
        }
    }
    Ok(offsets)
}

fn parse_pair(pair: &str) -> Option<(i32, i64)> {
    let (partition, offset) = pair.split_once(':')?;
    Some((parse_digits(partition.trim())?.try_into().ok()?, parse_digits(offset.trim())?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_every_form_of_position() {
        for (text, expected) in [
            ("committed", Position::Committed),
            ("Earliest", Position::At(Point::Earliest)),
            (" latest ", Position::At(Point::Latest)),
            ("2024-05-01 12:00", Position::At(Point::Time(1_714_564_800_000))),
            ("0:5", Position::Offsets([(0, 5)].into())),
            ("2:7, 0 : 1700000000,", Position::Offsets([(0, 1_700_000_000), (2, 7)].into())),
        ] {
            assert_eq!(text.parse(), Ok(expected), "{text}");
        }
    }

    #[test]
    fn says_what_is_wrong_with_a_position() {
        for (text, expected) in [
            ("beginning", "expected committed, earliest"),
            ("0:5,1", "'1' is not PARTITION:OFFSET"),
            ("0:-1", "'0:-1' is not"),
            ("4294967296:0", "is not PARTITION:OFFSET"),
            ("0:1,0:2", "partition 0 is given twice"),
            ("1700000000", "epoch seconds"),
        ] {
            let message = text.parse::<Position>().unwrap_err();
            assert!(message.contains(expected), "{text}: {message}");
        }
    }

    #[test]
    fn a_point_needs_neither_group_nor_partition() {
        assert!("committed".parse::<Point>().is_err());
        assert!("0:5".parse::<Point>().is_err());
    }
}
