use kafka_protocol::messages::describe_cluster_response::DescribeClusterBroker;
use kafka_protocol::messages::{DescribeClusterRequest, DescribeClusterResponse};

use super::operations;
use crate::codes;
use crate::handlers::{Call, Handler, text};

const BROKERS: i8 = 1;
const CONTROLLERS: i8 = 2;

impl Handler for DescribeClusterRequest {
    async fn handle(self, call: &Call<'_>) -> DescribeClusterResponse {
        let response = DescribeClusterResponse::default().with_throttle_time_ms(call.throttle_ms());
        let admitted = call.check().and(match self.endpoint_type {
            BROKERS => Ok(()),
            CONTROLLERS => Err(codes::MISMATCHED_ENDPOINT_TYPE),
            _ => Err(codes::UNSUPPORTED_ENDPOINT_TYPE),
        });
        if let Err(code) = admitted {
            return response.with_error_code(code);
        }
        let state = call.shared.state();
        let listed = state.brokers.iter().filter(|it| it.running || self.include_fenced_brokers);
        let brokers = listed.map(|broker| {
            DescribeClusterBroker::default()
                .with_broker_id(broker.id.into())
                .with_host(text(&broker.address.host))
                .with_port(broker.address.port.into())
                .with_rack(Some(text(&broker.rack)))
                .with_is_fenced(!broker.running)
        });
        let asked = self.include_cluster_authorized_operations;
        response
            .with_brokers(brokers.collect())
            .with_cluster_id(text(&state.cluster_id))
            .with_controller_id(state.brokers.running_from(1).unwrap_or(-1).into())
            .with_cluster_authorized_operations(operations::if_asked(asked, operations::CLUSTER))
    }
}
