//! Error codes, and the other enums that the API shares with librdkafka.

mod api_key;
mod codes;
mod kinds;
mod table;

pub use api_key::RDKafkaApiKey;
pub use kinds::{
    RDKafkaAdminOp, RDKafkaConfRes, RDKafkaConfigSource, RDKafkaResourceType, RDKafkaType,
};
pub use table::{RDKafkaErrorCode, RDKafkaRespErr};
