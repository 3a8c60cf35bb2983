//! Why a command failed, and the exit code that says so.

use std::fmt;
use std::process::ExitCode;

use gracchus::ErrorKind;

#[derive(Debug)]
pub struct Failure {
    message: String,
    is_usage: bool,
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), is_usage: false }
    }

    /// The command line is wrong, whatever the state of the cluster.
    pub fn usage(message: impl Into<String>) -> Self {
        Self { message: message.into(), is_usage: true }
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
        Self { message: error.to_string(), is_usage }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}
