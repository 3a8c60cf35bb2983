//! Changing the levels of features.

use kafka_protocol::messages::update_features_response::UpdatableFeatureResult;
use kafka_protocol::messages::{UpdateFeaturesRequest, UpdateFeaturesResponse};

use crate::codes;
use crate::handlers::{Call, Handler, outcome};
use crate::state::{Refusal, refuse};

const UPGRADE: i8 = 1;
const SAFE_DOWNGRADE: i8 = 2;
const UNSAFE_DOWNGRADE: i8 = 3;
const RESULTS_UNTIL: i16 = 1;

impl Handler for UpdateFeaturesRequest {
    async fn handle(self, call: &Call<'_>) -> UpdateFeaturesResponse {
        let (code, message) = outcome(&update(&self, call));
        let has_results = code == codes::NONE && call.version <= RESULTS_UNTIL;
        let results = self.feature_updates.into_iter().filter(|_| has_results).map(|update| {
            UpdatableFeatureResult::default().with_feature(update.feature).with_error_message(None)
        });
        UpdateFeaturesResponse::default()
            .with_throttle_time_ms(call.throttle_ms())
            .with_error_code(code)
            .with_error_message(message)
            .with_results(results.collect())
    }
}

/// Makes all of the changes or none.
fn update(request: &UpdateFeaturesRequest, call: &Call<'_>) -> Result<(), Refusal> {
    call.check()?;
    let mut state = call.shared.state();
    let mut features = state.features.clone();
    for update in &request.feature_updates {
        let may_downgrade = match update.upgrade_type {
            // Version 0 has a flag in place of the type.
            UPGRADE => update.allow_downgrade,
            SAFE_DOWNGRADE | UNSAFE_DOWNGRADE => true,
            _ => return refuse(codes::INVALID_UPDATE_VERSION, "there is no such type of upgrade"),
        };
        features.update(&update.feature, update.max_version_level, may_downgrade)?;
    }
    if !request.validate_only {
        state.features = features;
    }
    Ok(())
}
