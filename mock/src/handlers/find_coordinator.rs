use kafka_protocol::messages::find_coordinator_response::Coordinator;
use kafka_protocol::messages::{FindCoordinatorRequest, FindCoordinatorResponse};
use kafka_protocol::protocol::StrBytes;

use super::{Call, Handler, text};
use crate::codes;
use crate::request::Subject;

const GROUP_KEY: i8 = 0;
const BATCHED_SINCE: i16 = 4;

impl Handler for FindCoordinatorRequest {
    fn subject(&self, _: &Call<'_>) -> Subject {
        let key = self.coordinator_keys.first().unwrap_or(&self.key);
        Subject {
            group: (self.key_type == GROUP_KEY).then(|| key.to_string()),
            ..Subject::default()
        }
    }

    async fn handle(self, call: &Call<'_>) -> FindCoordinatorResponse {
        let response = FindCoordinatorResponse::default().with_throttle_time_ms(call.throttle_ms());
        if call.version >= BATCHED_SINCE {
            let found = self.coordinator_keys.into_iter().map(|key| find(call, key));
            return response.with_coordinators(found.collect());
        }
        let found = find(call, self.key);
        response
            .with_error_code(found.error_code)
            .with_error_message(None)
            .with_node_id(found.node_id)
            .with_host(found.host)
            .with_port(found.port)
    }
}

fn find(call: &Call<'_>, key: StrBytes) -> Coordinator {
    let state = call.shared.state();
    let broker = state.brokers.get(state.coordinators.of(&key));
    let found = Coordinator::default().with_key(key).with_error_message(None);
    match call.check().err().or((!broker.running).then_some(codes::COORDINATOR_NOT_AVAILABLE)) {
        Some(code) => found.with_error_code(code).with_node_id((-1).into()).with_port(-1),
        None => found
            .with_node_id(broker.id.into())
            .with_host(text(&broker.address.host))
            .with_port(broker.address.port.into()),
    }
}
