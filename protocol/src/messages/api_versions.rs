//! ApiVersions: which versions of each API a broker speaks.

use std::ops::RangeInclusive;

use kafka_protocol::messages as theirs;

use super::text;
use crate::{ApiKey, DecodeError, ErrorCode, Reader, Request, Writer};

#[derive(Debug, Clone)]
pub struct ApiVersionsRequest {
    pub software_name: &'static str,
    pub software_version: &'static str,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ApiVersionsResponse {
    Supported(Vec<ApiRange>),
    /// The broker does not speak the version that we asked in, and may have said which it does.
    TooNew {
        highest: Option<i16>,
    },
    Failed(ErrorCode),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ApiRange {
    pub key: i16,
    pub versions: RangeInclusive<i16>,
}

impl Request for ApiVersionsRequest {
    const KEY: ApiKey = ApiKey::ApiVersions;
    type Response = ApiVersionsResponse;

    fn versions(&self) -> RangeInclusive<i16> {
        0..=4
    }

    fn encode(&self, w: &mut Writer) {
        let mut request = theirs::ApiVersionsRequest::default();
        if w.version() >= 3 {
            request.client_software_name = text(self.software_name);
            request.client_software_version = text(self.software_version);
        }
        w.message(&request);
    }

    fn decode(r: &mut Reader<'_>) -> Result<ApiVersionsResponse, DecodeError> {
        match r.error()? {
            None => {
                let ranges = r.structs(api_range)?;
                r.throttle(1, 2)?;
                Ok(ApiVersionsResponse::Supported(ranges))
            }
            Some(ErrorCode::UnsupportedVersion) => {
                // A refusal comes as version 0, and from some services as nothing that parses.
                let body = r.take(r.remaining())?.to_vec().into();
                let ranges = Reader::new(&body, 0, false).structs(api_range).unwrap_or_default();
                let own = ranges.iter().find(|range| range.key == Self::KEY as i16);
                Ok(ApiVersionsResponse::TooNew { highest: own.map(|range| *range.versions.end()) })
            }
            Some(code) => Ok(ApiVersionsResponse::Failed(code)),
        }
    }
}

fn api_range(r: &mut Reader<'_>) -> Result<ApiRange, DecodeError> {
    Ok(ApiRange { key: r.i16()?, versions: r.i16()?..=r.i16()? })
}
