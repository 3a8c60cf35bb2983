use kafka_protocol::messages::api_versions_response::{
    ApiVersion, FinalizedFeatureKey, SupportedFeatureKey,
};
use kafka_protocol::messages::{ApiVersionsRequest, ApiVersionsResponse};

use super::dispatch::ResponseTo;
use super::{Call, Handler, Reply, text};
use crate::shared::Shared;
use crate::{Api, codes};

impl Handler for ApiVersionsRequest {
    async fn handle(self, call: &Call<'_>) -> ApiVersionsResponse {
        let response = ApiVersionsResponse::default().with_throttle_time_ms(call.throttle_ms());
        let names = [&self.client_software_name, &self.client_software_version];
        match call.check() {
            Err(code) => response.with_error_code(code),
            Ok(()) if call.version >= 3 && !names.iter().all(|name| is_legal(name)) => {
                response.with_error_code(codes::INVALID_REQUEST)
            }
            Ok(()) => {
                with_features(response, call).with_api_keys(advertised(call.shared).collect())
            }
        }
    }
}

fn with_features(response: ApiVersionsResponse, call: &Call<'_>) -> ApiVersionsResponse {
    if call.version < 3 {
        return response;
    }
    let features = &call.shared.state().features;
    // Clients before version 4 fail on a range that starts at 0.
    let known = features.supported().filter(|(_, levels)| call.version >= 4 || *levels.start() > 0);
    let supported = known.map(|(name, levels)| {
        SupportedFeatureKey::default()
            .with_name(text(name))
            .with_min_version(*levels.start())
            .with_max_version(*levels.end())
    });
    let finalized = features.finalized().map(|(name, level)| {
        FinalizedFeatureKey::default()
            .with_name(text(name))
            .with_min_version_level(level)
            .with_max_version_level(level)
    });
    response
        .with_supported_features(supported.collect())
        .with_finalized_features_epoch(features.epoch())
        .with_finalized_features(finalized.collect())
}

/// The answer to a version that is too new, to be sent as version 0.
pub(crate) fn refusal(shared: &Shared) -> impl Reply + use<> {
    // Only since Kafka 2.4 does it say which version to try instead.
    let hint = advertised(shared)
        .filter(|api| api.api_key == Api::ApiVersions as i16 && api.max_version >= 3);
    let response = ApiVersionsResponse::default().with_error_code(codes::UNSUPPORTED_VERSION);
    ResponseTo::<ApiVersionsRequest>(response.with_api_keys(hint.collect()))
}

fn advertised(shared: &Shared) -> impl Iterator<Item = ApiVersion> {
    shared.served().map(|(api, range)| {
        // As Kafka does, because librdkafka will not compress otherwise.
        let oldest = if api == Api::Produce && *range.start() == 3 { 0 } else { *range.start() };
        ApiVersion::default()
            .with_api_key(api as i16)
            .with_min_version(oldest)
            .with_max_version(*range.end())
    })
}

fn is_legal(name: &str) -> bool {
    let alphanumeric = |c: char| c.is_ascii_alphanumeric();
    name.starts_with(alphanumeric)
        && name.ends_with(alphanumeric)
        && name.chars().all(|c| alphanumeric(c) || c == '.' || c == '-')
}
