//! The TIME and DURATION forms.

use std::ops::Range;
use std::time::Duration;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

pub const TIME_FORMS: &str =
    "a TIME (2024-05-01, 2024-05-01T12:00:00Z, epoch milliseconds, or an age such as 2h)";

/// The years 2001 to 2286 as seconds, but early 1970 as milliseconds.
pub const LIKELY_SECONDS: Range<i64> = 1_000_000_000..10_000_000_000;
/// Milliseconds in the first days of 1970, which are more likely meant as an offset.
const LIKELY_OFFSETS: Range<i64> = 1..1_000_000_000;
/// As good as for ever, yet safe to add to an instant.
const MAX_TIMEOUT: Duration = Duration::from_secs(10 * 365 * 86_400);

#[derive(Debug, PartialEq)]
pub enum TimeError {
    /// The caller knows what else it would have taken.
    NotATime,
    Invalid(String),
}

/// Gives epoch milliseconds, never negative: Kafka gives those other meanings.
pub fn parse_time(text: &str, now: Timestamp) -> Result<i64, TimeError> {
    let whole = text.split_once('.').map_or(text, |(whole, _fraction)| whole);
    if let Some(seconds) = parse_digits(whole).filter(|number| LIKELY_SECONDS.contains(number)) {
        return Err(TimeError::Invalid(format!(
            "this looks like epoch seconds; give milliseconds: {seconds}000"
        )));
    }
    let millis = if let Some(millis) = parse_digits(text) {
        millis
    } else if let Some(age) = parse_duration(text) {
        now.as_millisecond().saturating_sub(age.as_millis().try_into().unwrap_or(i64::MAX))
    } else {
        parse_date(text)?
    };
    Ok(millis.max(0))
}

pub fn warn_if_likely_offset(flag: &str, millis: i64) {
    if LIKELY_OFFSETS.contains(&millis) {
        tracing::warn!(
            "{flag} {millis} is a time in 1970; for an offset, write PARTITION:{millis}"
        );
    }
}

fn parse_date(text: &str) -> Result<i64, TimeError> {
    let starts_with_year = text
        .split_once('-')
        .is_some_and(|(year, _)| year.len() == 4 && parse_digits(year).is_some());
    if !starts_with_year {
        return Err(TimeError::NotATime);
    }
    let instant = match text.parse::<Timestamp>() {
        Ok(instant) => instant,
        // Read as a civil time, the zone would be dropped without a word.
        Err(_) if text.contains('[') => {
            return Err(TimeError::Invalid("give an offset such as +02:00, not a zone".into()));
        }
        Err(_) => (text.parse::<DateTime>())
            .and_then(|civil| TimeZone::UTC.to_timestamp(civil))
            .map_err(|error| TimeError::Invalid(format!("not a valid date or time: {error}")))?,
    };
    // Rounded up, so that no record from before the instant is included.
    Ok(instant.as_millisecond() + i64::from(instant.subsec_nanosecond() % 1_000_000 > 0))
}

pub fn parse_timeout(text: &str) -> Result<Duration, &'static str> {
    match parse_duration(text.trim()) {
        Some(Duration::ZERO) => Err("must be longer than zero"),
        Some(timeout) => Ok(timeout.min(MAX_TIMEOUT)),
        None => Err("expected a number with a unit, such as 500ms, 30s or 1h30m"),
    }
}

/// Reads one or more numbers with a unit each: `90s`, `1.5h`, `1d12h`. The crates for this
/// refuse some fractions that a release has taken, such as `.5h` and `1.333d`.
fn parse_duration(mut text: &str) -> Option<Duration> {
    let mut total = Duration::ZERO;
    loop {
        let (number, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.')?);
        let (unit, rest) =
            rest.split_at(rest.find(|c: char| c.is_ascii_digit()).unwrap_or(rest.len()));
        let unit_seconds = match unit.trim() {
            "ms" => 0.001,
            "s" => 1.0,
            "m" | "min" => 60.0,
            "h" => 3_600.0,
            "d" => 86_400.0,
            "w" => 604_800.0,
            _ => return None,
        };
        let part = Duration::try_from_secs_f64(number.parse::<f64>().ok()? * unit_seconds).ok()?;
        total = total.checked_add(part)?;
        if rest.is_empty() {
            return Some(total);
        }
        text = rest;
    }
}

/// Unlike `str::parse`, takes no sign.
pub fn parse_digits(text: &str) -> Option<i64> {
    text.parse().ok().filter(|_| text.bytes().all(|byte| byte.is_ascii_digit()))
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOON: i64 = 1_714_564_800_000;
    const HOUR: i64 = 3_600_000;

    fn at_noon(text: &str) -> Result<i64, TimeError> {
        parse_time(text, Timestamp::from_millisecond(NOON).unwrap())
    }

    #[test]
    fn reads_every_form_of_time() {
        for (text, expected) in [
            ("2024-05-01T12:00:00Z", NOON),
            ("2024-05-01t12:00:00z", NOON),
            ("2024-05-01T14:00:00+02:00", NOON),
            ("2024-05-01 07:00-05:00", NOON),
            ("2024-05-01T12:00:00.25Z", NOON + 250),
            ("2024-05-01T12:00:00.0001Z", NOON + 1),
            ("2024-05-01T12:00:00", NOON),
            ("2024-05-01 12:00", NOON),
            ("2024-05-01", NOON - 12 * HOUR),
            ("1714564800000", NOON),
            ("0", 0),
            ("2h", NOON - 2 * HOUR),
            ("1.5h", NOON - 3 * HOUR / 2),
            (".5h", NOON - HOUR / 2),
            ("0.0078125h", NOON - 28_125),
            ("1d12h", NOON - 36 * HOUR),
            ("250ms", NOON - 250),
        ] {
            assert_eq!(at_noon(text), Ok(expected), "{text}");
        }
    }

    #[test]
    fn times_before_the_epoch_do_not_become_sentinels() {
        for text in ["1969-12-31T23:59:59.999Z", "9999w", "99999999999999d"] {
            assert_eq!(at_noon(text), Ok(0), "{text}");
        }
    }

    #[test]
    fn epoch_seconds_get_their_own_message() {
        for text in ["1714564800", "1714564800.5"] {
            let Err(TimeError::Invalid(message)) = at_noon(text) else { panic!("{text}") };
            assert!(message.contains("epoch seconds") && message.contains("1714564800000"));
        }
    }

    #[test]
    fn refuses_what_is_no_time() {
        for text in ["", "soon", "-1", "+5", "2x", "h", "1h30", "1M", "é", "99999999999999999999"]
        {
            assert_eq!(at_noon(text), Err(TimeError::NotATime), "{text}");
        }
        for text in ["2024-02-30", "2024-05-01T25:00", "2024-05-01T12:00[Europe/Rome]"] {
            assert!(matches!(at_noon(text), Err(TimeError::Invalid(_))), "{text}");
        }
    }

    #[test]
    fn a_timeout_has_a_unit_and_a_length() {
        assert_eq!(parse_timeout("1m 30s"), Ok(Duration::from_secs(90)));
        assert_eq!(parse_timeout("9999999999w"), Ok(MAX_TIMEOUT));
        assert!(parse_timeout("30").is_err());
        assert!(parse_timeout("0s").is_err());
    }
}
