//! Messages, their headers and their timestamps.

mod borrowed;
mod bytes;
mod header_list;
mod headers;
mod owned;
pub(crate) mod sent;
mod timestamp;

pub use self::bytes::{FromBytes, ToBytes};
use crate::error::KafkaError;
pub use borrowed::BorrowedMessage;
pub use header_list::{BorrowedHeaders, OwnedHeaders};
pub use headers::{Header, Headers, HeadersIter};
pub use owned::OwnedMessage;
pub(crate) use sent::Sent;
pub use timestamp::Timestamp;

/// What became of a message that was sent. The message is there either way.
pub type DeliveryResult<'a> = Result<BorrowedMessage<'a>, (KafkaError, BorrowedMessage<'a>)>;

/// What can be read from any message, be it borrowed or owned.
///
/// ```
/// # use gracchus_rdkafka as rdkafka;
/// use rdkafka::Message;
///
/// fn show(message: &impl Message) {
///     match message.payload_view::<str>() {
///         Some(Ok(text)) => println!("{}: {text}", message.offset()),
///         Some(Err(error)) => println!("not text: {error}"),
///         None => println!("a tombstone"),
///     }
/// }
/// ```
pub trait Message {
    /// What holds the headers.
    type Headers: Headers;

    /// The key. A null key is `None`, and differs from an empty one.
    fn key(&self) -> Option<&[u8]>;

    /// The value. A tombstone's is `None`, and differs from an empty one.
    fn payload(&self) -> Option<&[u8]>;

    /// The topic's name.
    fn topic(&self) -> &str;

    /// The partition's number.
    fn partition(&self) -> i32;

    /// The message's place in its partition.
    fn offset(&self) -> i64;

    /// When the message was made, or when the broker wrote it.
    fn timestamp(&self) -> Timestamp;

    /// The value, read as a `P` such as `str`.
    fn payload_view<P: ?Sized + FromBytes>(&self) -> Option<Result<&P, P::Error>> {
        Some(P::from_bytes(self.payload()?))
    }

    /// The key, read as a `K` such as `str`.
    fn key_view<K: ?Sized + FromBytes>(&self) -> Option<Result<&K, K::Error>> {
        Some(K::from_bytes(self.key()?))
    }

    /// The headers. A fetched message that has none gives `None`.
    fn headers(&self) -> Option<&Self::Headers>;
}
