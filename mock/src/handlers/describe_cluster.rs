use kafka_protocol::messages::describe_cluster_response::DescribeClusterBroker;
use kafka_protocol::messages::{DescribeClusterRequest, DescribeClusterResponse};

use super::{Call, Handler, text};

impl Handler for DescribeClusterRequest {
    async fn handle(self, call: &Call<'_>) -> DescribeClusterResponse {
        let response = DescribeClusterResponse::default().with_throttle_time_ms(call.throttle_ms());
        if let Err(code) = call.check() {
            return response.with_error_code(code);
        }
        let state = call.shared.state();
        let brokers = state.brokers.running().map(|broker| {
            DescribeClusterBroker::default()
                .with_broker_id(broker.id.into())
                .with_host(text(&broker.address.host))
                .with_port(broker.address.port.into())
                .with_rack(Some(text(&broker.rack)))
        });
        response
            .with_brokers(brokers.collect())
            .with_cluster_id(text(&state.cluster_id))
            .with_controller_id(state.brokers.running_from(1).unwrap_or(-1).into())
    }
}
