//! Why a command failed, and the exit code that says so.

use std::fmt;
use std::process::ExitCode;

use gracchus::ErrorKind;

#[derive(Debug)]
pub struct Failure {
    message: String,
    is_usage: bool,
    /// Kafka's code, if a broker refused.
    pub code: Option<i16>,
    /// The messages of other items that failed, which are to be printed first.
    pub earlier: Vec<String>,
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), is_usage: false, code: None, earlier: Vec::new() }
    }

    /// The command line is wrong, whatever the state of the cluster.
    pub fn usage(message: impl Into<String>) -> Self {
        Self { is_usage: true, ..Self::new(message) }
    }

    pub fn about(self, subject: impl fmt::Display) -> Self {
        Self { message: format!("{subject}: {}", self.message), ..self }
    }

    pub fn exit_code(&self) -> ExitCode {
        ExitCode::from(if self.is_usage { 2 } else { 1 })
    }
}

impl From<gracchus::Error> for Failure {
    fn from(error: gracchus::Error) -> Self {
        let is_usage = matches!(error.kind(), ErrorKind::Config | ErrorKind::Usage);
        Self { is_usage, code: error.code(), ..Self::new(error.to_string()) }
    }
}

impl From<gracchus_schema_registry::Error> for Failure {
    fn from(error: gracchus_schema_registry::Error) -> Self {
        let is_usage = error.kind() == gracchus_schema_registry::ErrorKind::Config;
        Self { is_usage, ..Self::new(error.to_string()) }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

/// The failures of single items, which leave the others to go on.
#[derive(Debug, Default)]
#[must_use = "`finish` gives the exit status"]
pub struct ItemFailures(Vec<Failure>);

impl ItemFailures {
    /// `attempt` says what was tried, as in `delete "orders"`. It gives the value if there is one.
    pub fn check<T>(
        &mut self,
        attempt: impl fmt::Display,
        result: gracchus::Result<T>,
    ) -> Option<T> {
        let error = match result {
            Ok(value) => return Some(value),
            Err(error) => error,
        };
        // A change whose answer was lost has not failed.
        let verb = if error.may_be_written() { "tried to" } else { "cannot" };
        self.add(Failure::from(error).about(format!("{verb} {attempt}")));
        None
    }

    pub fn add(&mut self, failure: Failure) {
        self.0.push(failure);
    }

    /// It is a mistake of usage only if they all are.
    pub fn finish(self) -> Result<(), Failure> {
        let is_usage = self.0.iter().all(|failure| failure.is_usage);
        let messages = |failure: Failure| failure.earlier.into_iter().chain([failure.message]);
        let mut earlier = Vec::from_iter(self.0.into_iter().flat_map(messages));
        earlier
            .pop()
            .map_or(Ok(()), |message| Err(Failure { is_usage, earlier, ..Failure::new(message) }))
    }
}
