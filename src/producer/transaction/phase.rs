//! Where a transaction stands, and what a failure does to it.

use gracchus_protocol::ErrorCode;

use crate::{Error, ErrorKind, Recovery, Result};

#[derive(Debug, Clone, Default)]
pub(in crate::producer) enum Phase {
    #[default]
    Ready,
    Open,
    /// No more is sent, and the commit waits for what has been.
    Flushing,
    /// The coordinator may have been told, so the other ending is no longer possible.
    Committing,
    Aborting,
    MustAbort(Error),
    Dead(Error),
}

impl Phase {
    pub fn failure(&self) -> Option<&Error> {
        match self {
            Self::MustAbort(error) | Self::Dead(error) => Some(error),
            _ => None,
        }
    }

    pub fn check_open(&self) -> Result<()> {
        match self {
            Self::Open => Ok(()),
            Self::Ready => {
                Err(Error::usage("no transaction is open").with_advice("begin one first"))
            }
            Self::MustAbort(error) | Self::Dead(error) => Err(error.clone().in_doubt(false)),
            _ => {
                Err(Error::usage("the transaction is ending")
                    .with_advice("finish its commit or abort"))
            }
        }
    }

    /// Notes a failure for good, and gives the error with what the application must do.
    pub fn fail(&mut self, error: Error) -> Error {
        use ErrorCode::*;
        let fatal = error.recovery() == Some(Recovery::GiveUp)
            || matches!(error.kind(), ErrorKind::Closed | ErrorKind::Unsupported)
            || matches!(
                error.error_code(),
                Some(
                    ProducerFenced | InvalidProducerIdMapping | TransactionalIdAuthorizationFailed
                )
            );
        let error = error.with_recovery(if fatal { Recovery::GiveUp } else { Recovery::Abort });
        match self {
            Self::Dead(_) => {}
            _ if fatal => *self = Self::Dead(error.clone()),
            Self::Open | Self::Flushing | Self::Committing => {
                *self = Self::MustAbort(error.clone())
            }
            _ => {}
        }
        error
    }
}
