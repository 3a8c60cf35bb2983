//! What the proxy records of single requests and responses, and what it does to them.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};

use crate::wire::api_key_and_version;

const PRODUCE: i16 = 0;
const FETCH: i16 = 1;

pub enum Passage {
    Pass(Vec<u8>),
    Swallow,
    HangUp,
}

#[derive(Debug, Default)]
pub struct Frames(Mutex<State>);

#[derive(Debug, Default)]
struct State {
    /// Off for a proxy that runs for long, as the records only grow.
    records_requests: bool,
    fetch_requests: Vec<Vec<u8>>,
    versions_by_api_key: BTreeMap<i16, i16>,
    request_sizes_by_api_key: BTreeMap<i16, Vec<usize>>,
    response_bytes_by_port: BTreeMap<u16, usize>,
    lost_replies: usize,

    pattern_to_corrupt: Option<Vec<u8>>,
    port_ignoring_fetches: Option<u16>,
    api_key_to_intercept: Option<i16>,
    intercepted: Option<(u16, Vec<u8>)>,
    withholds_produce_replies: bool,
    produce_replies_per_loss: Option<u32>,
}

impl Frames {
    pub(super) fn recording() -> Self {
        Self(Mutex::new(State { records_requests: true, ..State::default() }))
    }

    /// Flips the first byte of `pattern` wherever a response holds it.
    pub fn corrupt(&self, pattern: &[u8]) {
        self.state().pattern_to_corrupt = Some(pattern.into());
    }

    /// Makes a broker seem to hang, for fetches only.
    pub fn swallow_fetches_to(&self, port: u16) {
        self.state().port_ignoring_fetches = Some(port);
    }

    /// Keeps the next request of a kind from its broker, and closes its connection.
    pub fn intercept_next(&self, api_key: i16) {
        self.state().api_key_to_intercept = Some(api_key);
    }

    pub fn has_intercepted(&self) -> bool {
        self.state().intercepted.is_some()
    }

    /// That request, with its broker's port.
    pub(super) fn take_intercepted(&self) -> Option<(u16, Vec<u8>)> {
        self.state().intercepted.take()
    }

    /// At random, closes a connection that has carried a write instead of passing on a reply.
    pub fn lose_one_produce_reply_in(&self, replies: u32) {
        self.state().produce_replies_per_loss = Some(replies);
    }

    /// Until the next `mend`, connections that have carried a write stay open and get no reply.
    pub fn withhold_produce_replies(&self) {
        self.state().withholds_produce_replies = true;
    }

    pub(super) fn release_produce_replies(&self) {
        self.state().withholds_produce_replies = false;
    }

    /// The sizes of the requests of a kind since the last call.
    pub fn take_request_sizes(&self, api_key: i16) -> Vec<usize> {
        self.state().request_sizes_by_api_key.remove(&api_key).unwrap_or_default()
    }

    pub fn lost_replies(&self) -> usize {
        self.state().lost_replies
    }

    /// The version of the latest request of a kind.
    pub fn version_used(&self, api_key: i16) -> Option<i16> {
        self.state().versions_by_api_key.get(&api_key).copied()
    }

    pub fn fetch_requests(&self) -> Vec<Vec<u8>> {
        self.state().fetch_requests.clone()
    }

    pub fn bytes_from(&self, port: u16) -> usize {
        self.state().response_bytes_by_port.get(&port).copied().unwrap_or(0)
    }

    pub(super) fn on_request(&self, port: u16, frame: Vec<u8>) -> Passage {
        let (mut state, [api_key, version]) = (self.state(), api_key_and_version(&frame));
        if state.api_key_to_intercept.take_if(|wanted| *wanted == api_key).is_some() {
            state.intercepted = Some((port, frame));
            return Passage::HangUp;
        }
        let is_swallowed = api_key == FETCH && state.port_ignoring_fetches == Some(port);
        if state.records_requests {
            state.versions_by_api_key.insert(api_key, version);
            state.request_sizes_by_api_key.entry(api_key).or_default().push(frame.len());
            if api_key == FETCH && !is_swallowed {
                state.fetch_requests.push(frame.clone());
            }
        }
        if is_swallowed { Passage::Swallow } else { Passage::Pass(frame) }
    }

    pub(super) fn on_response(&self, port: u16, has_produced: bool, mut frame: Vec<u8>) -> Passage {
        let mut state = self.state();
        if has_produced && state.withholds_produce_replies {
            return Passage::Swallow;
        }
        if has_produced && state.produce_replies_per_loss.is_some_and(|n| fastrand::u32(..n) == 0) {
            state.lost_replies += 1;
            return Passage::HangUp;
        }
        *state.response_bytes_by_port.entry(port).or_default() += frame.len();
        if let Some(pattern) = state.pattern_to_corrupt.as_deref() {
            while let Some(start) = frame.windows(pattern.len()).position(|bytes| bytes == pattern)
            {
                frame[start] ^= 1;
            }
        }
        Passage::Pass(frame)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }
}

pub fn is_produce(request: &[u8]) -> bool {
    api_key_and_version(request)[0] == PRODUCE
}
