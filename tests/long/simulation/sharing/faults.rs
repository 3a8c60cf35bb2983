//! What goes wrong with share groups in particular.

use gracchus_mock::codes::*;
use gracchus_mock::{Api, Corruption, Fault, Request};

use crate::world::{SeededWorld, millis};

pub const ERRORS: &[(Api, i16)] = &[
    (Api::ShareFetch, NOT_LEADER_OR_FOLLOWER),
    (Api::ShareFetch, FENCED_LEADER_EPOCH),
    (Api::ShareFetch, UNKNOWN_TOPIC_ID),
    (Api::ShareFetch, KAFKA_STORAGE_ERROR),
    (Api::ShareFetch, COORDINATOR_NOT_AVAILABLE),
    (Api::ShareFetch, UNKNOWN_SERVER_ERROR),
    (Api::ShareFetch, CORRUPT_MESSAGE),
    (Api::ShareAcknowledge, NOT_LEADER_OR_FOLLOWER),
    (Api::ShareAcknowledge, INVALID_RECORD_STATE),
    (Api::ShareAcknowledge, INVALID_REQUEST),
    (Api::ShareAcknowledge, REQUEST_TIMED_OUT),
    (Api::ShareAcknowledge, COORDINATOR_LOAD_IN_PROGRESS),
    (Api::ShareAcknowledge, UNKNOWN_SERVER_ERROR),
    (Api::ShareGroupHeartbeat, FENCED_MEMBER_EPOCH),
    (Api::ShareGroupHeartbeat, UNKNOWN_MEMBER_ID),
    (Api::ShareGroupHeartbeat, NOT_COORDINATOR),
    (Api::ShareGroupHeartbeat, COORDINATOR_LOAD_IN_PROGRESS),
];

impl SeededWorld {
    /// Most of these aim at a request that acknowledges, which few others would hit.
    pub fn disturb_sharing(&mut self) {
        let api = self.pick(&[Api::ShareFetch, Api::ShareAcknowledge]);
        let codes = ERRORS.iter().filter(|(of, _)| *of == Api::ShareAcknowledge);
        let code = self.pick(&Vec::from_iter(codes)).1;
        let of_session = self.pick(&[
            SHARE_SESSION_NOT_FOUND,
            INVALID_SHARE_SESSION_EPOCH,
            SHARE_SESSION_LIMIT_REACHED,
            UNKNOWN_SERVER_ERROR,
        ]);
        let (times, wait) = (self.rng.usize(1..4), millis(self.pick(&[300, 1500, 2600, 5000])));
        let (fetch, any) = (Fault::on(Api::ShareFetch).times(times), Fault::on(api).times(times));
        let acknowledging = any.clone().when(Request::has_acknowledgements);
        let choice = self.rng.u8(..12);
        self.tell(format_args!(
            "share fault {choice} on {api:?} {times} times: code {code}, {of_session} or {wait:?}"
        ));
        let fault = match choice {
            0 => return self.expel_a_member(),
            1 if self.stopped.is_empty() => return self.restart_in_place(),
            1 | 2 => fetch.corrupt(Corruption::RecordByte),
            3 => fetch.fetch_error(NOT_LEADER_OR_FOLLOWER),
            4 => any.top_level_error(of_session),
            5 => any.stall(wait),
            6 | 7 => acknowledging.acknowledge_error(code),
            8 => acknowledging.lose_reply(),
            9 => acknowledging.lose_all_replies(),
            10 => acknowledging.delay(wait),
            _ => acknowledging.delay_reply(wait),
        };
        self.cluster.inject(fault);
    }
}
