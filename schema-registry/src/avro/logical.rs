//! Logical types as text, and back.

use std::fmt;

use bigdecimal::BigDecimal;
use bigdecimal::num_bigint::{BigInt, Sign};
use jiff::civil::{DateTime, Time};
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};

use crate::{Error, Result};

const SECONDS_IN_A_DAY: i64 = 24 * 60 * 60;
/// Of a decimal, and of its scale. Changing a number's base takes time by the square of its length.
const MAX_DIGITS: usize = 10_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Logical {
    Decimal {
        precision: usize,
        scale: usize,
    },
    BigDecimal,
    /// In a `fixed`. One in a string is only a string.
    Uuid,
    Date,
    Time(Unit),
    Timestamp(Unit),
    LocalTimestamp(Unit),
    Duration,
}

/// Its value is its length in nanoseconds.
#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    Millis = 1_000_000,
    Micros = 1_000,
    Nanos = 1,
}

impl Logical {
    /// A date or a time as ISO 8601 has it, unless it lies outside what that can say.
    pub fn time_as_text(self, number: i64) -> Option<String> {
        let instant = |unit: Unit| {
            let nanos = i128::from(number) * unit as i128;
            let range = Timestamp::MIN.as_nanosecond()..=Timestamp::MAX.as_nanosecond();
            Timestamp::from_nanosecond(Some(nanos).filter(|it| range.contains(it))?).ok()
        };
        Some(match self {
            Self::Date => {
                let midnight =
                    Timestamp::from_second(number.checked_mul(SECONDS_IN_A_DAY)?).ok()?;
                Offset::UTC.to_datetime(midnight).date().to_string()
            }
            Self::Time(unit) => {
                let is_of_first_day =
                    |it: &Timestamp| number >= 0 && it.as_second() < SECONDS_IN_A_DAY;
                Offset::UTC.to_datetime(instant(unit).filter(is_of_first_day)?).time().to_string()
            }
            Self::Timestamp(unit) => instant(unit)?.to_string(),
            Self::LocalTimestamp(unit) => Offset::UTC.to_datetime(instant(unit)?).to_string(),
            _ => return None,
        })
    }

    pub fn time_from_text(self, text: &str) -> Result<i64> {
        let bad = |cause: jiff::Error| Error::mismatch(format_args!("it is no {self}: {cause}"));
        let epoch = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);
        // The parsers of dates and times would pass over what their types have no room for.
        let has_zone = match self {
            Self::Timestamp(_) => false,
            Self::Time(_) => text.contains(['+', '-', '[']),
            _ => text.parse::<Timestamp>().is_ok() || text.contains('['),
        };
        if has_zone {
            return Err(Error::mismatch(format_args!("a {self} has no time zone")));
        }
        let (since_epoch, nanos_in_unit): (SignedDuration, i128) = match self {
            Self::Date => {
                let day = SignedDuration::from_secs(SECONDS_IN_A_DAY).as_nanos();
                (text.parse::<DateTime>().map_err(bad)?.duration_since(epoch), day)
            }
            Self::Time(unit) => {
                (text.parse::<Time>().map_err(bad)?.duration_since(Time::MIN), unit as i128)
            }
            Self::Timestamp(unit) => {
                (text.parse::<Timestamp>().map_err(bad)?.as_duration(), unit as i128)
            }
            Self::LocalTimestamp(unit) => {
                (text.parse::<DateTime>().map_err(bad)?.duration_since(epoch), unit as i128)
            }
            _ => return Err(Error::mismatch("expected a number")),
        };
        let nanos = since_epoch.as_nanos();
        if nanos % nanos_in_unit != 0 {
            return Err(Error::mismatch(format_args!("it is too exact for a {self}")));
        }
        i64::try_from(nanos / nanos_in_unit)
            .map_err(|_| Error::mismatch(format_args!("it is out of range for a {self}")))
    }
}

pub fn decimal_as_text(unscaled: &[u8], scale: i64) -> Result<String> {
    // A byte holds over two digits.
    check_digits(unscaled.len() * 2, scale)?;
    let unscaled = BigInt::from_signed_bytes_be(unscaled);
    Ok(match scale {
        ..0 => format!("{unscaled}e{}", -scale),
        _ => BigDecimal::new(unscaled, scale).to_plain_string(),
    })
}

/// Gives the unscaled value and the scale, as they are written.
pub fn parse_decimal(text: &str) -> Result<(BigInt, i64)> {
    check_digits(text.len() / 2, 0)?;
    let number: BigDecimal =
        text.parse().map_err(|_| Error::mismatch("expected a decimal, such as \"12.50\""))?;
    check_digits(0, number.fractional_digit_count())?;
    Ok(number.into_bigint_and_scale())
}

/// The unscaled value in two's complement, in `size` bytes if that is given. It never rounds.
pub fn decimal_from_text(
    text: &str,
    precision: usize,
    scale: usize,
    size: Option<usize>,
) -> Result<Vec<u8>> {
    check_digits(size.unwrap_or(0), i64::try_from(scale).unwrap_or(i64::MAX))?;
    let (unscaled, written_scale) = parse_decimal(text)?;
    let given = BigDecimal::new(unscaled, written_scale);
    let scaled = given.with_scale(scale as i64);
    let (unscaled, _) = scaled.as_bigint_and_scale();
    let (sign, bytes) = (unscaled.sign(), unscaled.to_signed_bytes_be());
    let padding = size.unwrap_or(bytes.len()).checked_sub(bytes.len());
    match padding.filter(|_| scaled == given && scaled.digits() <= precision as u64) {
        Some(padding) => {
            Ok([vec![if sign == Sign::Minus { 0xff } else { 0 }; padding], bytes].concat())
        }
        None => Err(Error::mismatch(format_args!(
            "it does not fit {precision} digits, {scale} of them after the point"
        ))),
    }
}

fn check_digits(digits: usize, scale: i64) -> Result<()> {
    match digits > MAX_DIGITS || scale.unsigned_abs() > MAX_DIGITS as u64 {
        true => Err(Error::over_limit(format_args!("a decimal has over {MAX_DIGITS} digits"))),
        false => Ok(()),
    }
}

impl fmt::Display for Logical {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, unit) = match *self {
            Self::Decimal { precision, scale } => {
                return write!(f, "decimal({precision}, {scale})");
            }
            Self::BigDecimal => return f.write_str("big-decimal"),
            Self::Uuid => return f.write_str("uuid"),
            Self::Date => return f.write_str("date"),
            Self::Duration => return f.write_str("duration"),
            Self::Time(unit) => ("time", unit),
            Self::Timestamp(unit) => ("timestamp", unit),
            Self::LocalTimestamp(unit) => ("local-timestamp", unit),
        };
        let unit = match unit {
            Unit::Millis => "millis",
            Unit::Micros => "micros",
            Unit::Nanos => "nanos",
        };
        write!(f, "{name}-{unit}")
    }
}

/// Avro's `duration`, in the order of its bytes.
#[derive(serde::Serialize, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Duration {
    pub months: u32,
    pub days: u32,
    pub millis: u32,
}
