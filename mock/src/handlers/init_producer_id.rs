use kafka_protocol::messages::{InitProducerIdRequest, InitProducerIdResponse};

use super::transactions::fenced_as_of;
use super::{Call, Handler};
use crate::groups::millis;
use crate::state::transaction_coordinator::Identity;
use crate::{Api, codes};

const PRODUCER_FENCED_SINCE: i16 = 4;
const MAX_TIMEOUT_MS: i32 = 15 * 60 * 1000;

impl Handler for InitProducerIdRequest {
    async fn handle(self, call: &Call<'_>) -> InitProducerIdResponse {
        let response = InitProducerIdResponse::default().with_throttle_time_ms(call.throttle_ms());
        match call.check().and_then(|()| init(&self, call)) {
            Ok(Identity { id, epoch }) => {
                response.with_producer_id(id.into()).with_producer_epoch(epoch)
            }
            Err(code) => response.with_error_code(code).with_producer_epoch(-1),
        }
    }
}

fn init(request: &InitProducerIdRequest, call: &Call<'_>) -> Result<Identity, i16> {
    let Some(id) = &request.transactional_id else {
        return Ok(Identity { id: call.shared.state().new_producer_id(), epoch: 0 });
    };
    if !call.shared.versions.served().any(|(api, _)| api == Api::EndTxn) {
        return Err(codes::UNSUPPORTED_VERSION);
    }
    if id.is_empty() {
        return Err(codes::INVALID_REQUEST);
    }
    if !(1..=MAX_TIMEOUT_MS).contains(&request.transaction_timeout_ms) {
        return Err(codes::INVALID_TRANSACTION_TIMEOUT);
    }
    let sender = Identity { id: request.producer_id.0, epoch: request.producer_epoch };
    let sender = (sender.id >= 0).then_some(sender);
    call.shared.change(|state| {
        state.check_coordinator(id, call.broker)?;
        state
            .init_transactions(id, sender, millis(request.transaction_timeout_ms))
            .map_err(fenced_as_of(call.version >= PRODUCER_FENCED_SINCE))
    })
}
