//! The values of settings, as Java and librdkafka spell them.

use std::ops::RangeInclusive;
use std::time::Duration;

use crate::security::Secret;

/// Why a value is refused. It never quotes the value.
pub(super) type Reason = String;

/// A value that [`Settings::get`](super::Settings::get) can be asked for.
pub(super) trait Spelt {
    /// Java's spelling, unless the value is kept to ourselves.
    fn spelt(&self) -> Option<String> {
        None
    }
}

/// One of a few words, in any letter case.
pub(super) trait Choice: Copy + PartialEq + 'static {
    /// Java's word for a value comes before any other.
    const WORDS: &[(&str, Self)];
}

impl<T: Choice> Spelt for T {
    fn spelt(&self) -> Option<String> {
        T::WORDS.iter().find(|(_, value)| value == self).map(|(word, _)| (*word).to_owned())
    }
}

impl Choice for bool {
    const WORDS: &[(&str, Self)] =
        &[("true", true), ("false", false), ("t", true), ("f", false), ("1", true), ("0", false)];
}

impl Spelt for Secret {}

impl Spelt for String {
    fn spelt(&self) -> Option<String> {
        Some(self.clone())
    }
}

impl Spelt for usize {
    fn spelt(&self) -> Option<String> {
        Some(self.to_string())
    }
}

impl Spelt for Duration {
    fn spelt(&self) -> Option<String> {
        Some((self.as_micros() as f64 / 1000.0).to_string())
    }
}

pub(super) fn choice<T: Choice>(value: &str) -> Result<T, Reason> {
    match T::WORDS.iter().find(|(word, _)| word.eq_ignore_ascii_case(value.trim())) {
        Some((_, value)) => Ok(*value),
        None => {
            let words =
                T::WORDS.iter().map(|(word, _)| if word.is_empty() { "nothing" } else { word });
            Err(format!("expected one of {}", Vec::from_iter(words).join(", ")))
        }
    }
}

pub(super) fn text(value: &str) -> Result<String, Reason> {
    Ok(value.trim().to_owned())
}

pub(super) fn non_empty(value: &str) -> Result<String, Reason> {
    if value.trim().is_empty() { Err("must not be empty".into()) } else { text(value) }
}

pub(super) fn secret(value: &str) -> Result<Secret, Reason> {
    Ok(value.into())
}

pub(super) fn number(value: &str) -> Result<usize, Reason> {
    whole(value, 0, i32::MAX as usize)
}

pub(super) fn positive(value: &str) -> Result<usize, Reason> {
    whole(value, 1, i32::MAX as usize)
}

/// Java has a `long` for this.
pub(super) fn memory(value: &str) -> Result<usize, Reason> {
    whole(value, 1, isize::MAX as usize)
}

fn whole(value: &str, min: usize, max: usize) -> Result<usize, Reason> {
    (value.trim().parse().ok())
        .filter(|number| (min..=max).contains(number))
        .ok_or_else(|| format!("expected a whole number from {min} to {max}"))
}

/// For a number that may be negative.
pub(super) fn within(value: &str, range: RangeInclusive<i32>) -> Result<i32, Reason> {
    (value.trim().parse().ok())
        .filter(|number| range.contains(number))
        .ok_or_else(|| format!("expected a whole number from {} to {}", range.start(), range.end()))
}

pub(super) fn millis(value: &str) -> Result<Duration, Reason> {
    // Java's idiom for "never" is the largest long, which the protocol's fields cannot hold.
    (value.trim().parse::<u64>())
        .map(|millis| Duration::from_millis(millis.min(i32::MAX as u64)))
        .map_err(|_| "expected a whole number of milliseconds, 0 or more".into())
}

pub(super) fn positive_millis(value: &str) -> Result<Duration, Reason> {
    (millis(value).ok())
        .filter(|duration| !duration.is_zero())
        .ok_or_else(|| "expected a whole number of milliseconds, 1 or more".into())
}

/// As `java.time.Duration` reads ISO 8601: days, hours, minutes and seconds.
pub(super) fn iso_duration(text: &str) -> Option<Duration> {
    let rest = text.strip_prefix('p').filter(|rest| !rest.is_empty() && !rest.ends_with('t'))?;
    let (date, time) = rest.split_once('t').unwrap_or((rest, ""));
    let mut seconds = 0.0;
    for (mut rest, units) in
        [(date, &[('d', 86400)][..]), (time, &[('h', 3600), ('m', 60), ('s', 1)])]
    {
        for (unit, length) in units {
            if let Some((count, after)) = rest.split_once(*unit) {
                let is_number = count.chars().all(|c| c.is_ascii_digit() || c == '.');
                seconds += count.parse::<f64>().ok().filter(|_| is_number)? * f64::from(*length);
                rest = after;
            }
        }
        if !rest.is_empty() {
            return None;
        }
    }
    Duration::try_from_secs_f64(seconds).ok()
}
