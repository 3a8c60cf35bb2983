use std::collections::{BTreeMap, BTreeSet};

use kafka_protocol::messages::share_fetch_response::{
    AcquiredRecords, NodeEndpoint, PartitionData, ShareFetchableTopicResponse,
};
use kafka_protocol::messages::{ShareFetchRequest, ShareFetchResponse};
use tokio::time::{Instant, timeout_at};

use super::{
    Named, acknowledge_all, by_topic, check_part, has_acknowledgements, identify, label,
    leader_hint, lock_timeout_ms, subject,
};
use crate::fault::{Outcome, Part};
use crate::groups::millis;
use crate::handlers::fetch::MAX_RESPONSE_BYTES;
use crate::handlers::{Call, Handler, outcome, text};
use crate::request::Subject;
use crate::state::log::SizeLimit;
use crate::state::share::sessions::{CLOSE_EPOCH, Member, OPEN_EPOCH};
use crate::state::share::{Acknowledgement, Demand, PartitionId};
use crate::state::{Refusal, State, refuse};
use crate::{Corruption, batch, codes};

const RECORD_LIMIT_MODE: u8 = 1;

impl Handler for ShareFetchRequest {
    fn subject(&self, call: &Call<'_>) -> Subject {
        let (state, named) = (&mut *call.shared.state(), named(self));
        let mut subject = subject(state, &self.group_id, &named);
        if self.share_session_epoch > OPEN_EPOCH
            && let Ok(member) = identify(call, &self.group_id, &self.member_id)
            && let Some(session) = state.shares.sessions.get_mut(&member)
        {
            let mut covered = BTreeSet::from_iter(session.partitions());
            forgotten(self).iter().for_each(|id| _ = covered.remove(id));
            covered.extend(named.keys());
            let covered = covered.into_iter().map(|id| (label(state, id), id.1));
            subject.session_partitions = Some(covered.collect());
        }
        subject
    }

    async fn handle(self, call: &Call<'_>) -> ShareFetchResponse {
        let result = fetch(&self, call).await;
        let (code, message) = outcome(&result);
        result
            .unwrap_or_default()
            .with_error_code(code)
            .with_error_message(message)
            .with_throttle_time_ms(call.throttle_ms())
    }
}

fn named(request: &ShareFetchRequest) -> Named<'_> {
    let partitions = request.topics.iter().flat_map(|topic| {
        topic.partitions.iter().map(|partition| {
            let all = partition.acknowledgement_batches.iter().map(|it| Acknowledgement {
                first: it.first_offset,
                last: it.last_offset,
                types: &it.acknowledge_types,
            });
            ((topic.topic_id, partition.partition_index), all.collect())
        })
    });
    partitions.collect()
}

fn forgotten(request: &ShareFetchRequest) -> Vec<PartitionId> {
    let topics = request.forgotten_topics_data.iter();
    topics.flat_map(|it| it.partitions.iter().map(|&index| (it.topic_id, index))).collect()
}

/// A fetch whose session has admitted it, and whose acknowledgements have been applied.
struct Round<'a> {
    request: &'a ShareFetchRequest,
    call: &'a Call<'a>,
    member: Member,
    /// The session's epoch after this request.
    next_epoch: i32,
    wanted: Vec<PartitionId>,
    acknowledged: BTreeMap<PartitionId, Result<(), Refusal>>,
}

/// For each partition that is wanted, the bytes that wait in it or its error.
type Survey = Vec<(PartitionId, Result<usize, i16>)>;

async fn fetch(
    request: &ShareFetchRequest,
    call: &Call<'_>,
) -> Result<ShareFetchResponse, Refusal> {
    let deadline = Instant::now() + millis(request.max_wait_ms);
    let round = call.shared.change(|state| Round::begin(state, call, request))?;
    loop {
        let changed = call.shared.next_change();
        let next_expiry = {
            let state = &mut *call.shared.state();
            let survey = round.survey(state);
            // Unlike a consumer's fetch, this one waits on though some of its partitions failed.
            let waiting = survey.iter().filter_map(|(_, bytes)| bytes.ok()).reduce(|a, b| a + b);
            if waiting.is_none_or(|bytes| bytes >= request.min_bytes.max(0) as usize)
                || Instant::now() >= deadline
            {
                return round.finish(state, survey);
            }
            let shared =
                round.wanted.iter().filter_map(|&id| state.shares.get(&round.member.group, id));
            shared.filter_map(|it| it.next_expiry()).fold(deadline, Instant::min)
        };
        // Either way, the partitions are surveyed again.
        let _ = timeout_at(next_expiry, changed).await;
    }
}

impl<'a> Round<'a> {
    fn begin(
        state: &mut State,
        call: &'a Call<'a>,
        request: &'a ShareFetchRequest,
    ) -> Result<Self, Refusal> {
        call.check_top_level()?;
        state.features.check_share_groups()?;
        let member = identify(call, &request.group_id, &request.member_id)?;
        let (epoch, mut named) = (request.share_session_epoch, named(request));
        let renews = matches!(call.newer_fields.asked[..], [_, 1..=255]);
        let limits =
            [request.max_wait_ms, request.min_bytes, request.max_bytes, request.max_records];
        if renews && limits != [0; 4] {
            return refuse(codes::INVALID_REQUEST, "a fetch that renews must have limits of 0");
        }
        if epoch == OPEN_EPOCH && has_acknowledgements(&named) {
            return refuse(
                codes::INVALID_REQUEST,
                "a fetch that opens a session cannot acknowledge",
            );
        }
        let session = match epoch {
            OPEN_EPOCH => state.shares.sessions.open(&member, call.connection)?,
            _ => state.shares.sessions.advance(&member, epoch)?,
        };
        let mut wanted = Vec::new();
        if epoch != CLOSE_EPOCH {
            let forgotten = if epoch == OPEN_EPOCH { Vec::new() } else { forgotten(request) };
            session.update(named.keys().copied(), &forgotten, &state.topics);
            wanted.extend(session.partitions().filter(|_| !renews));
        }
        // Each partition gets its turn to be first.
        let turn = (epoch as usize).checked_rem(wanted.len()).unwrap_or(0);
        wanted.rotate_left(turn);
        let next_epoch = session.epoch;
        named.retain(|_, all| !all.is_empty());
        let acknowledged = acknowledge_all(state, call, &member, &named, renews);
        if epoch == CLOSE_EPOCH {
            state.close_share_session(&member);
        }
        Ok(Self { request, call, member, next_epoch, wanted, acknowledged })
    }

    fn survey(&self, state: &mut State) -> Survey {
        let partitions = self.wanted.iter().map(|&id| {
            let checked = check_part(state, self.call, id, Part::Fetch);
            (id, checked.and_then(|()| state.prepare_share_fetch(&self.member, id)))
        });
        partitions.collect()
    }

    fn finish(&self, state: &mut State, survey: Survey) -> Result<ShareFetchResponse, Refusal> {
        let mut partitions = self.acquire(state, survey);
        if self.request.share_session_epoch != CLOSE_EPOCH
            && let Some(session) = state.shares.sessions.get_mut(&self.member)
        {
            // Another connection has used the session meanwhile. The records stay locked.
            if session.epoch != self.next_epoch && self.request.share_session_epoch != OPEN_EPOCH {
                return Err(codes::INVALID_SHARE_SESSION_EPOCH.into());
            }
            partitions.retain(|&id, data| {
                let has_failed = data.error_code != codes::NONE;
                session.note_answer(id, has_failed)
                    || has_failed
                    || !data.acquired_records.is_empty()
            });
        }
        for (&id, result) in &self.acknowledged {
            let data = partitions.entry(id).or_default();
            (data.acknowledge_error_code, data.acknowledge_error_message) = outcome(result);
        }
        Ok(respond(state, partitions)
            .with_acquisition_lock_timeout_ms(lock_timeout_ms(state, &self.member)))
    }

    fn acquire(&self, state: &mut State, survey: Survey) -> BTreeMap<PartitionId, PartitionData> {
        let Self { request, call, .. } = self;
        let bytes = request.max_bytes.clamp(0, MAX_RESPONSE_BYTES) as usize;
        let mut demand = Demand {
            records: request.max_records.into(),
            is_strict: call.newer_fields.asked.first() == Some(&RECORD_LIMIT_MODE),
            range_len: request.batch_size.into(),
            size: SizeLimit { bytes, at_least_one_batch: true },
            now: Instant::now(),
        };
        let partitions = survey.into_iter().map(|(id, waiting)| {
            if let Err(code) = waiting {
                return (id, PartitionData::default().with_error_code(code));
            }
            let mut acquired = state.acquire(&self.member, id, &demand);
            demand.records -= acquired.count;
            demand.size.bytes = demand.size.bytes.saturating_sub(acquired.bytes.len());
            demand.size.at_least_one_batch &= acquired.bytes.is_empty();
            if call.fault.outcome == Outcome::Corrupt(Corruption::RecordByte)
                && call.fault.scope.covers(&label(state, id), Some(id.1))
            {
                batch::corrupt_first(&mut acquired.bytes);
            }
            let ranges = acquired.ranges.iter().map(|(offsets, count)| {
                AcquiredRecords::default()
                    .with_first_offset(*offsets.start())
                    .with_last_offset(*offsets.end())
                    .with_delivery_count(*count)
            });
            let data = PartitionData::default().with_acquired_records(ranges.collect());
            (id, data.with_records(Some(acquired.bytes.into())))
        });
        partitions.collect()
    }
}

fn respond(state: &State, partitions: BTreeMap<PartitionId, PartitionData>) -> ShareFetchResponse {
    let mut leaders = BTreeMap::new();
    let partitions = partitions.into_iter().map(|(id, mut data)| {
        let codes = [data.error_code, data.acknowledge_error_code];
        if let Some((leader, epoch)) = codes.iter().find_map(|&code| leader_hint(state, id, code)) {
            (data.current_leader.leader_id, data.current_leader.leader_epoch) = (leader.id, epoch);
            leaders.insert(leader.id, leader);
        }
        data.records.get_or_insert_default();
        (id, data.with_partition_index(id.1))
    });
    let topics = by_topic(partitions).into_iter().map(|(id, partitions)| {
        ShareFetchableTopicResponse::default().with_topic_id(id).with_partitions(partitions)
    });
    let endpoints = leaders.values().map(|broker| {
        NodeEndpoint::default()
            .with_node_id(broker.id.into())
            .with_host(text(&broker.address.host))
            .with_port(broker.address.port.into())
            .with_rack(Some(text(&broker.rack)))
    });
    ShareFetchResponse::default()
        .with_responses(topics.collect())
        .with_node_endpoints(endpoints.collect())
}
