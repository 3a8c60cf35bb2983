use kafka_protocol::messages::{InitProducerIdRequest, InitProducerIdResponse};

use super::{Call, Handler};
use crate::codes;

impl Handler for InitProducerIdRequest {
    async fn handle(self, call: &Call<'_>) -> InitProducerIdResponse {
        let response = InitProducerIdResponse::default().with_throttle_time_ms(call.throttle_ms());
        // There is no transaction coordinator, and with this code a producer gives up at once.
        let unsupported = self.transactional_id.map(|_| codes::UNSUPPORTED_VERSION);
        match call.check().err().or(unsupported) {
            Some(code) => response.with_error_code(code).with_producer_epoch(-1),
            None => response.with_producer_id(call.shared.state().new_producer_id().into()),
        }
    }
}
