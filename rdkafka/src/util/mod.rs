//! Timeouts, clocks, async runtimes, and values that travel with a message.

mod async_runtime;
mod opaque;

use std::ops::SubAssign;
use std::time::{Duration, SystemTime};

pub use async_runtime::*;
pub use opaque::IntoOpaque;

/// The release of librdkafka whose behaviour this crate follows, as `0xMMmmrrff` and as text.
pub fn get_rdkafka_version() -> (i32, String) {
    let [major, minor, revision] = [2, 16, 0];
    (i32::from_be_bytes([major, minor, revision, 0xff]), format!("{major}.{minor}.{revision}"))
}

/// How long a call may wait. Calls also take a [`Duration`], or `None` for no limit.
///
/// ```
/// # use gracchus_rdkafka as rdkafka;
/// use rdkafka::util::Timeout;
///
/// assert!(Timeout::from(std::time::Duration::from_secs(5)) < Timeout::Never);
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Timeout {
    /// Give up once this much time has passed.
    After(Duration),
    /// Wait for as long as it takes.
    Never,
}

impl From<Duration> for Timeout {
    fn from(limit: Duration) -> Self {
        Self::After(limit)
    }
}

impl From<Option<Duration>> for Timeout {
    fn from(limit: Option<Duration>) -> Self {
        limit.map_or(Self::Never, Self::After)
    }
}

/// Like the subtraction of durations, this panics if it would take away more than there is. It
/// also panics if `Never` is what is taken away.
impl SubAssign for Timeout {
    fn sub_assign(&mut self, spent: Self) {
        let Self::After(spent) = spent else { panic!("Timeout::Never cannot be subtracted") };
        if let Self::After(left) = self {
            *left -= spent;
        }
    }
}

/// The milliseconds from the start of 1970 to `time`, or 0 if it is earlier.
pub fn millis_to_epoch(time: SystemTime) -> i64 {
    time.duration_since(SystemTime::UNIX_EPOCH).map_or(0, |age| age.as_millis() as i64)
}

/// The milliseconds since the start of 1970.
pub fn current_time_millis() -> i64 {
    millis_to_epoch(SystemTime::now())
}
