//! Why a handler did not finish a record.

use std::any::Any;
use std::error::Error;
use std::{fmt, iter};

type Cause = Box<dyn Error + Send + Sync>;

/// So many causes are put into words, since a chain of them could run in a circle.
const MAX_CAUSES: usize = 16;

/// A handler's error, and whether it is worth a retry. Any error or text converts into one that
/// is, so `?` works.
///
/// ```
/// use gracchus::process::Failure;
///
/// fn amount(text: &str) -> Result<u64, Failure> {
///     text.parse().map_err(Failure::permanent)
/// }
/// assert!(amount("many").unwrap_err().is_permanent());
/// ```
pub struct Failure {
    cause: Cause,
    is_permanent: bool,
    /// Set if the cause may quote from the record, and so must stay out of logs.
    is_private: bool,
}

impl Failure {
    /// A failure that no retry can mend, such as a record that makes no sense.
    pub fn permanent(cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self { cause: cause.into(), is_permanent: true, is_private: false }
    }

    /// Whether it is not worth a retry.
    pub fn is_permanent(&self) -> bool {
        self.is_permanent
    }

    /// The error that it was made from.
    pub fn cause(&self) -> &(dyn Error + Send + Sync + 'static) {
        &*self.cause
    }

    /// The same, to keep.
    pub fn into_cause(self) -> Box<dyn Error + Send + Sync> {
        self.cause
    }

    pub(super) fn of_parser(cause: impl Into<Cause>) -> Self {
        Self { is_private: true, ..Self::permanent(cause) }
    }

    /// The error, followed by those of its sources that it does not mention itself.
    pub(super) fn in_full(&self) -> String {
        let mut text = self.cause.to_string();
        for source in iter::successors(self.cause.source(), |&it| it.source()).take(MAX_CAUSES) {
            let more = source.to_string();
            if !text.contains(&more) {
                text.extend([": ", &more]);
            }
        }
        text
    }

    pub(super) fn of_panic(payload: Box<dyn Any + Send>) -> Self {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        match text.or(payload.downcast_ref::<&str>().copied()) {
            Some(text) => format!("the handler panicked: {text}").into(),
            None => "the handler panicked".into(),
        }
    }
}

impl<E: Into<Box<dyn Error + Send + Sync>>> From<E> for Failure {
    fn from(cause: E) -> Self {
        Self { cause: cause.into(), is_permanent: false, is_private: false }
    }
}

/// The error and its sources, except for that of a [parser](super::Attempt::parse).
impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.is_private {
            true => f.write_str("the record does not parse"),
            false => f.write_str(&self.in_full()),
        }
    }
}

impl fmt::Debug for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Failure")
            .field("cause", &self.to_string())
            .field("is_permanent", &self.is_permanent)
            .finish()
    }
}
