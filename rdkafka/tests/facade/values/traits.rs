//! These hold if they compile.

use std::error::Error;
use std::fmt::Debug;
use std::hash::Hash;
use std::panic::{RefUnwindSafe, UnwindSafe};

use rdkafka::error::{IsError, KafkaError, RDKafkaError};
use rdkafka::message::*;
use rdkafka::topic_partition_list::{Offset, TopicPartitionList, TopicPartitionListElem};
use rdkafka::types::*;
use rdkafka::util::{AsyncRuntime, DefaultRuntime, Timeout};

macro_rules! assert_traits {
    ([$($bounds:tt)*] for $($type:ty),*) => {
        const _: () = {
            const fn holds<T: $($bounds)*>() {}
            $(holds::<$type>();)*
        };
    };
}

assert_traits!([Send + Sync + Unpin + UnwindSafe + RefUnwindSafe] for
    KafkaError, RDKafkaError, BorrowedMessage<'_>, BorrowedHeaders, OwnedMessage, OwnedHeaders,
    HeadersIter<'_, OwnedHeaders>, DeliveryResult<'_>, TopicPartitionList
);
assert_traits!([Error + Clone + Eq] for KafkaError, RDKafkaError, RDKafkaErrorCode);
assert_traits!([IsError] for RDKafkaError, RDKafkaRespErr, RDKafkaConfRes);
assert_traits!([Debug + Copy + Eq] for Offset, RDKafkaErrorCode, RDKafkaApiKey);
assert_traits!([Debug + Copy + Ord] for Timeout, Timestamp);
assert_traits!([Debug + Copy + Eq + Hash] for
    RDKafkaRespErr, RDKafkaType, RDKafkaConfRes, RDKafkaAdminOp, RDKafkaResourceType,
    RDKafkaConfigSource
);
assert_traits!([Debug + Clone + Ord] for Header<'_, &str>);
assert_traits!([Debug + Clone + Default] for OwnedHeaders, TopicPartitionList);
assert_traits!([Debug + PartialEq + Unpin] for TopicPartitionList, TopicPartitionListElem<'_>);
assert_traits!([AsyncRuntime] for DefaultRuntime);

/// A longer borrow serves for a shorter one.
const _: for<'a> fn(BorrowedMessage<'static>, &'a ()) -> BorrowedMessage<'a> = |it, _| it;
