//! ApiVersions: which versions of each API a broker speaks, and which features its cluster has.

use crate::{DecodeError, ErrorCode, Field, Reader, Throttle};

structures! {
    pub struct ApiVersionsRequest { software_name: String [3..], software_version: String [3..] }

    pub struct ApiVersionsResponse {
        error: Option<ErrorCode>,
        api_keys: Vec<ApiRange>,
        throttle: Throttle<2> [1..],
        supported_features: Vec<SupportedFeature> [tag 0],
        finalized_features_epoch: Option<i64> [tag 1],
        finalized_features: Vec<FinalizedFeature> [tag 2],
    }
    pub struct ApiRange { key: i16, min_version: i16, max_version: i16 }
    pub struct SupportedFeature { name: String, min_version: i16, max_version: i16 }
    pub struct FinalizedFeature { name: String, max_version_level: i16, min_version_level: i16 }
}
request!(ApiVersions: ApiVersionsRequest => ApiVersionsResponse, 0..=4, read by read_or_refusal);

/// A refusal comes as version 0, and from some services as nothing that parses.
fn read_or_refusal(r: &mut Reader<'_>) -> Result<ApiVersionsResponse, DecodeError> {
    let mut ahead = r.clone();
    let error = ahead.error()?;
    if error.is_none() {
        return ApiVersionsResponse::read(r);
    }
    let body = ahead.take(ahead.remaining())?.to_vec().into();
    let api_keys = Field::read(&mut Reader::new(&body, 0, false)).unwrap_or_default();
    Ok(ApiVersionsResponse { error, api_keys, ..Default::default() })
}

impl ApiVersionsRequest {
    pub fn of_gracchus() -> Self {
        Self {
            software_name: "gracchus".into(),
            software_version: env!("CARGO_PKG_VERSION").into(),
        }
    }
}

impl ApiVersionsResponse {
    /// It is zero for a feature that the cluster lacks.
    pub fn feature_level(&self, name: &str) -> i16 {
        let feature = self.finalized_features.iter().find(|feature| feature.name == name);
        feature.map_or(0, |feature| feature.max_version_level)
    }
}
