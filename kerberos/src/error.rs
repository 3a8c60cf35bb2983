//! What can go wrong, sorted by what a person would have to look at.

use std::fmt;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// `krb5.conf` cannot be read, or lacks something.
    Config,
    /// The keytab cannot be read, or its keys are not the KDC's.
    Keytab,
    /// The ticket cache cannot be read, or holds no ticket that is still good.
    Cache,
    /// The client's name is malformed, unknown or barred.
    Principal,
    /// There is no ticket to be had for the service.
    Service,
    /// The service's account has none of the ciphers that are allowed.
    ServiceCipher,
    /// The KDC no longer takes the ticket-granting ticket. A new one may pass.
    Ticket,
    /// This machine's clock is too far from the other side's.
    Clock,
    /// No KDC serves for now.
    Outage,
    /// The other side's answer makes no sense, or is not authentic.
    Protocol,
}

/// Its text may name principals and files, but never holds a key or a ticket.
#[derive(Debug, Clone)]
pub struct Error {
    cause: Cause,
    message: String,
}

impl Error {
    pub fn new(cause: Cause, message: impl Into<String>) -> Self {
        Self { cause, message: message.into() }
    }

    pub fn cause(&self) -> Cause {
        self.cause
    }

    /// Takes a message that goes on from the subject, as "is empty" does.
    pub(crate) fn about(self, subject: impl fmt::Display) -> Self {
        Self::new(self.cause, format!("{subject} {}", self.message))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// What a reader says of bytes that are not of its format.
#[derive(Debug)]
pub(crate) struct Malformed;

impl Malformed {
    pub fn in_message(self, what: &str) -> Error {
        Error::new(Cause::Protocol, format!("{what} is malformed"))
    }
}

impl From<der::Error> for Malformed {
    fn from(_: der::Error) -> Self {
        Self
    }
}

/// Makes text from a file or the network fit for one line of a log.
pub(crate) fn printable(text: &str) -> String {
    const LONGEST: usize = 300;
    text.chars().filter(|c| !c.is_control()).take(LONGEST).collect()
}
