//! What is derived from the table of error codes, and the code for a native error.

use std::fmt;

use gracchus::ErrorKind;

use super::{RDKafkaErrorCode, RDKafkaRespErr};

macro_rules! declare_codes {
    ($($(#[$attribute:meta])* $number:literal => $name:ident, $c_name:ident, $text:literal;)*) => {
        /// Why something failed. Codes from -1 up are Kafka's, and lower ones are the client's own.
        ///
        /// ```
        /// # use gracchus_rdkafka as rdkafka;
        /// use rdkafka::error::{KafkaError, RDKafkaErrorCode};
        ///
        /// fn should_wait(error: &KafkaError) -> bool {
        ///     error.rdkafka_error_code() == Some(RDKafkaErrorCode::QueueFull)
        /// }
        /// ```
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum RDKafkaErrorCode {
            $(#[doc = $text] $(#[$attribute])* $name = $number,)*
        }

        /// An [`RDKafkaErrorCode`] under its C name.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        #[repr(i32)]
        #[allow(non_camel_case_types)]
        pub enum RDKafkaRespErr {
            $(#[doc = $text] $c_name = $number,)*
        }

        impl From<RDKafkaRespErr> for RDKafkaErrorCode {
            fn from(code: RDKafkaRespErr) -> Self {
                match code {
                    $(RDKafkaRespErr::$c_name => Self::$name,)*
                }
            }
        }

        impl RDKafkaRespErr {
            pub(super) fn numbered(number: i32) -> Option<Self> {
                match number {
                    $($number => Some(Self::$c_name),)*
                    _ => None,
                }
            }
        }

        impl RDKafkaErrorCode {
            pub(crate) fn description(self) -> &'static str {
                match self {
                    $(Self::$name => $text,)*
                }
            }

            pub(super) fn c_name(self) -> &'static str {
                match self {
                    $(Self::$name => stringify!($c_name),)*
                }
            }
        }
    };
}

pub(super) use declare_codes;

impl RDKafkaErrorCode {
    /// The C name without its prefix, such as `_INVALID_ARG`.
    pub(crate) fn name(self) -> &'static str {
        &self.c_name()["RD_KAFKA_RESP_ERR_".len()..]
    }

    /// A number that the table lacks is `Unknown`. So is one of the client's own, which a broker
    /// must not be able to pass off.
    pub(crate) fn from_broker(code: i16) -> Self {
        let number = Some(i32::from(code)).filter(|it| (0..Self::EndAll as i32).contains(it));
        number.and_then(RDKafkaRespErr::numbered).map_or(Self::Unknown, Self::from)
    }

    /// The broker's code if it gave one, and otherwise the nearest in meaning.
    pub(crate) fn of(error: &gracchus::Error) -> Self {
        match error.code() {
            None | Some(0) => Self::nearest(error.kind()),
            Some(code) => Self::from_broker(code),
        }
    }

    fn nearest(kind: ErrorKind) -> Self {
        match kind {
            ErrorKind::Config => Self::InvalidArgument,
            ErrorKind::Usage => Self::State,
            ErrorKind::Unreachable | ErrorKind::NotKafka => Self::BrokerTransportFailure,
            ErrorKind::Timeout | ErrorKind::Stalled => Self::OperationTimedOut,
            ErrorKind::Unsupported => Self::UnsupportedFeature,
            ErrorKind::Protocol | ErrorKind::CorruptBatch => Self::BadMessage,
            ErrorKind::Broker => Self::Unknown,
            ErrorKind::Tls => Self::SSL,
            ErrorKind::Authentication => Self::Authentication,
            ErrorKind::Authorization => Self::TopicAuthorizationFailed,
            ErrorKind::UnknownTopic | ErrorKind::TopicRecreated => Self::UnknownTopic,
            ErrorKind::TopicExists => Self::TopicAlreadyExists,
            ErrorKind::UnknownGroup => Self::GroupIdNotFound,
            ErrorKind::UnknownPartition => Self::UnknownPartition,
            ErrorKind::NoOffset => Self::NoOffset,
            ErrorKind::OffsetOutOfRange => Self::OffsetOutOfRange,
            ErrorKind::LogTruncated => Self::LogTruncation,
            ErrorKind::NotOwner => Self::AssignmentLost,
            ErrorKind::Fenced => Self::Fenced,
            ErrorKind::Loader | ErrorKind::Handler => Self::Application,
            ErrorKind::Io => Self::FileSystem,
            ErrorKind::Aborted => Self::PurgeQueue,
            ErrorKind::GroupInUse => Self::NonEmptyGroup,
            ErrorKind::LimitExceeded => Self::MessageSizeTooLarge,
            ErrorKind::Closed => Self::BrokerDestroy,
            ErrorKind::ClusterReplaced => Self::Inconsistent,
            ErrorKind::Serializer => Self::ValueSerialization,
            ErrorKind::BufferFull => Self::QueueFull,
            ErrorKind::Interrupted => Self::Interrupted,
            _ => Self::Fail,
        }
    }
}

impl fmt::Display for RDKafkaErrorCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self:?} ({})", self.description())
    }
}

impl std::error::Error for RDKafkaErrorCode {}

/// A number that is no error code.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("no error code has the number {number}")]
pub struct NoSuchCode {
    /// The number that was given.
    pub number: i32,
}

impl TryFrom<i32> for RDKafkaRespErr {
    type Error = NoSuchCode;

    fn try_from(number: i32) -> Result<Self, NoSuchCode> {
        Self::numbered(number).ok_or(NoSuchCode { number })
    }
}

#[cfg(test)]
mod tests {
    use super::RDKafkaErrorCode as Code;

    #[test]
    fn a_broker_can_give_only_kafkas_codes() {
        assert_eq!(Code::from_broker(0), Code::NoError);
        assert_eq!(Code::from_broker(133), Code::ShareSessionLimitReached);
        for stranger in [i16::MIN, -185, -1, 98, 134, i16::MAX] {
            assert_eq!(Code::from_broker(stranger), Code::Unknown);
        }
    }

    #[test]
    fn only_the_name_of_a_local_code_starts_with_an_underscore() {
        assert_eq!(Code::InvalidArgument.name(), "_INVALID_ARG");
        assert_eq!(Code::InvalidMessage.name(), "INVALID_MSG");
    }
}
