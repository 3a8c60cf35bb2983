//! FindCoordinator: which broker keeps a group or a transaction.

use std::ops::RangeInclusive;

use kafka_protocol::messages as theirs;

use super::{Endpoint, text};
use crate::{ApiKey, DecodeError, ErrorCode, Reader, Request, Writer};

#[derive(Debug, Clone)]
pub struct FindCoordinatorRequest<'a> {
    /// A group id, or a transactional id.
    pub key: &'a str,
    pub transactional: bool,
}

impl Request for FindCoordinatorRequest<'_> {
    const KEY: ApiKey = ApiKey::FindCoordinator;
    type Response = Result<Endpoint, ErrorCode>;

    fn versions(&self) -> RangeInclusive<i16> {
        i16::from(self.transactional)..=6
    }

    fn encode(&self, w: &mut Writer) {
        let mut request =
            theirs::FindCoordinatorRequest::default().with_key_type(self.transactional.into());
        if w.version() >= 4 {
            request.coordinator_keys = vec![text(self.key)];
        } else {
            request.key = text(self.key);
        }
        w.message(&request);
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self::Response, DecodeError> {
        r.throttle(1, 2)?;
        if r.version() < 4 {
            let error = r.error()?;
            let _message = r.since(1, Reader::nullable_str)?;
            let endpoint = Endpoint::decode(r)?;
            return Ok(error.map_or(Ok(endpoint), Err));
        }
        let mut coordinators = r.structs(|r| {
            let _key = r.str()?;
            let endpoint = Endpoint::decode(r)?;
            let error = r.error()?;
            let _message = r.nullable_str()?;
            Ok(error.map_or(Ok(endpoint), Err))
        })?;
        coordinators.pop().ok_or(DecodeError::Invalid("no coordinator"))
    }
}
