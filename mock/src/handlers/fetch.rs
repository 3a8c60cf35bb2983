use std::collections::BTreeSet;
use std::time::Duration;

use kafka_protocol::messages::fetch_response::{
    AbortedTransaction, FetchableTopicResponse, LeaderIdAndEpoch, NodeEndpoint, PartitionData,
};
use kafka_protocol::messages::{FetchRequest, FetchResponse};
use tokio::time::{Instant, timeout_at};

use super::{Call, Handler, text, topic_name};
use crate::fault::Outcome;
use crate::request::Subject;
use crate::state::State;
use crate::state::log::{Isolation, SizeLimit};
use crate::state::sessions::{Round, Served, Update, Wanted};
use crate::state::topics::TopicKey;
use crate::{Corruption, batch, codes};

const SESSIONS_SINCE: i16 = 7;
const FOLLOWERS_SINCE: i16 = 11;
const TOPIC_IDS_SINCE: i16 = 13;
const LEADER_HINTS_SINCE: i16 = 16;
/// The default of the broker's own `fetch.max.bytes`.
pub(super) const MAX_RESPONSE_BYTES: i32 = 55 << 20;

impl Handler for FetchRequest {
    fn subject(&self, call: &Call<'_>) -> Subject {
        let state = call.shared.state();
        let update = session_update(self, call.version);
        let mut subject = Subject::default();
        for Wanted { key: (topic, index), offset, .. } in &update.wanted {
            subject.add_offset(&state.topics.label(topic), *index, *offset);
        }
        subject.session_partitions = update.is_incremental().then(|| {
            let covered = state.brokers.get(call.broker).sessions.preview(&update);
            covered.iter().map(|it| (state.topics.label(&it.key.0), it.key.1)).collect()
        });
        subject
    }

    async fn handle(self, call: &Call<'_>) -> FetchResponse {
        fetch(&self, call)
            .await
            .unwrap_or_else(|code| FetchResponse::default().with_error_code(code))
            .with_throttle_time_ms(call.throttle_ms())
    }
}

fn session_update(request: &FetchRequest, version: i16) -> Update {
    let wanted = request.topics.iter().flat_map(|topic| {
        topic.partitions.iter().map(|asked| Wanted {
            key: (TopicKey::new(&topic.topic, topic.topic_id), asked.partition),
            offset: asked.fetch_offset,
            max_bytes: asked.partition_max_bytes,
            leader_epoch: asked.current_leader_epoch,
        })
    });
    let forgotten = request.forgotten_topics_data.iter().flat_map(|topic| {
        topic.partitions.iter().map(|&index| (TopicKey::new(&topic.topic, topic.topic_id), index))
    });
    Update {
        id: request.session_id,
        epoch: request.session_epoch,
        uses_topic_ids: version >= TOPIC_IDS_SINCE,
        wanted: wanted.collect(),
        forgotten: forgotten.collect(),
    }
}

async fn fetch(request: &FetchRequest, call: &Call<'_>) -> Result<FetchResponse, i16> {
    if call.version >= SESSIONS_SINCE {
        call.check_top_level()?;
    }
    let began = Instant::now();
    let deadline = began + Duration::from_millis(request.max_wait_ms.max(0) as u64);
    let update = session_update(request, call.version);
    let round = call.shared.state().brokers.get_mut(call.broker).sessions.begin(update, began)?;
    loop {
        let changed = call.shared.next_change();
        {
            let state = &mut *call.shared.state();
            let partitions = read_all(state, call, request, &round.wanted);
            if Instant::now() >= deadline || is_worth_sending(&partitions, request.min_bytes) {
                return respond(state, call, &round, partitions);
            }
        }
        // Either way, the partitions are read again.
        let _ = timeout_at(deadline, changed).await;
    }
}

fn is_worth_sending(partitions: &[PartitionData], min_bytes: i32) -> bool {
    partitions.is_empty()
        || partitions.iter().any(|data| data.error_code != codes::NONE || is_redirected(data))
        || partitions.iter().map(records_len).sum::<usize>() >= min_bytes.max(0) as usize
}

fn is_redirected(data: &PartitionData) -> bool {
    data.preferred_read_replica.0 >= 0
}

fn records_len(data: &PartitionData) -> usize {
    data.records.as_ref().map_or(0, |records| records.len())
}

fn read_all(
    state: &State,
    call: &Call<'_>,
    request: &FetchRequest,
    wanted: &[Wanted],
) -> Vec<PartitionData> {
    let budget = request.max_bytes.clamp(0, MAX_RESPONSE_BYTES) as usize;
    let mut used = 0;
    let partitions = wanted.iter().map(|wanted| {
        let bytes = budget.saturating_sub(used).min(wanted.max_bytes.max(0) as usize);
        let limit = SizeLimit { bytes, at_least_one_batch: used == 0 };
        let data = read(state, call, request, wanted, limit)
            .unwrap_or_else(|code| failure(state, call, wanted, code));
        used += records_len(&data);
        data.with_partition_index(wanted.key.1)
    });
    partitions.collect()
}

fn read(
    state: &State,
    call: &Call<'_>,
    request: &FetchRequest,
    wanted: &Wanted,
    limit: SizeLimit,
) -> Result<PartitionData, i16> {
    let (topic, index) = (state.topics.name(&wanted.key.0)?, wanted.key.1);
    call.check_partition(topic, index)?;
    let partition = state.topics.partition(topic, index)?;
    if call.version >= FOLLOWERS_SINCE && partition.running_leader(&state.brokers).is_some() {
        partition.check_epoch(wanted.leader_epoch)?;
    } else {
        partition.check_leader(call.broker, wanted.leader_epoch)?;
    }
    let log = &partition.log;
    let (start, end) = partition.bounds_at(call.broker);
    if !(start..=end).contains(&wanted.offset) {
        return Err(codes::OFFSET_OUT_OF_RANGE);
    }
    let data = PartitionData::default()
        .with_log_start_offset(start)
        .with_high_watermark(end)
        .with_last_stable_offset(log.last_stable_offset().min(end))
        .with_aborted_transactions(None);

    let is_nearby = |rack: &str| !rack.is_empty() && *rack == *request.rack_id;
    let is_replica = |id| state.replicas(topic, index).is_ok_and(|ids| ids.contains(&id));
    let near_ids = || state.brokers.reachable().filter(|it| is_nearby(&it.rack)).map(|it| it.id);
    let nearby = || near_ids().find(|&id| is_replica(id));
    if call.version >= FOLLOWERS_SINCE
        && partition.leader() == Some(call.broker)
        && let Some(preferred) = partition.follower.or_else(nearby)
        && preferred != call.broker
    {
        return Ok(data.with_preferred_read_replica(preferred.into()));
    }

    let isolation = Isolation::from_level(request.isolation_level);
    let (mut records, next_offset) = log.read(wanted.offset..end, isolation, limit);
    if call.fault.outcome == Outcome::Corrupt(Corruption::RecordByte)
        && call.fault.scope.covers(topic, Some(index))
    {
        batch::corrupt_first(&mut records);
    }
    let aborted = (isolation == Isolation::ReadCommitted).then(|| {
        let aborted = log.transactions.aborted(wanted.offset, next_offset).map(|transaction| {
            AbortedTransaction::default()
                .with_producer_id(transaction.producer_id.into())
                .with_first_offset(transaction.first_offset)
        });
        aborted.collect()
    });
    Ok(data.with_records(Some(records.into())).with_aborted_transactions(aborted))
}

fn failure(state: &State, call: &Call<'_>, wanted: &Wanted, code: i16) -> PartitionData {
    let mut data = PartitionData::default().with_error_code(code).with_high_watermark(-1);
    if call.version >= LEADER_HINTS_SINCE
        && matches!(code, codes::NOT_LEADER_OR_FOLLOWER | codes::FENCED_LEADER_EPOCH)
        && let Ok(topic) = state.topics.name(&wanted.key.0)
        && let Ok(partition) = state.topics.partition(topic, wanted.key.1)
        && let Some(leader) = partition.running_leader(&state.brokers)
    {
        data.current_leader = LeaderIdAndEpoch::default()
            .with_leader_id(leader.into())
            .with_leader_epoch(partition.epoch());
    }
    data
}

fn respond(
    state: &mut State,
    call: &Call<'_>,
    round: &Round,
    partitions: Vec<PartitionData>,
) -> Result<FetchResponse, i16> {
    let served = partitions.iter().map(|data| Served {
        bounds: (data.error_code == codes::NONE)
            .then_some((data.log_start_offset, data.high_watermark)),
        has_records: records_len(data) > 0,
        redirected: is_redirected(data),
    });
    let sessions = &mut state.brokers.get_mut(call.broker).sessions;
    let (session_id, included) =
        sessions.finish(round, &served.collect::<Vec<_>>(), Instant::now())?;

    let hinted: BTreeSet<_> =
        partitions.iter().map(|data| data.current_leader.leader_id.0).collect();
    let endpoints =
        state.brokers.running().filter(|broker| hinted.contains(&broker.id)).map(|broker| {
            NodeEndpoint::default()
                .with_node_id(broker.id.into())
                .with_host(text(&broker.address.host))
                .with_port(broker.address.port.into())
                .with_rack(Some(text(&broker.rack)))
        });
    let topics = round.wanted.iter().map(|wanted| &wanted.key.0);
    let news =
        topics.zip(partitions).zip(included).filter_map(|(it, included)| included.then_some(it));
    Ok(FetchResponse::default()
        .with_session_id(session_id)
        .with_responses(by_topic(news))
        .with_node_endpoints(endpoints.collect()))
}

/// Keeps the order of the partitions, so a topic can appear more than once, as it can from Kafka.
fn by_topic<'a>(
    partitions: impl Iterator<Item = (&'a TopicKey, PartitionData)>,
) -> Vec<FetchableTopicResponse> {
    let mut runs: Vec<(&TopicKey, Vec<PartitionData>)> = Vec::new();
    for (topic, data) in partitions {
        match runs.last_mut() {
            Some((last, run)) if *last == topic => run.push(data),
            _ => runs.push((topic, vec![data])),
        }
    }
    let topics = runs.into_iter().map(|(topic, run)| {
        let response = FetchableTopicResponse::default().with_partitions(run);
        match topic {
            TopicKey::Name(name) => response.with_topic(topic_name(name)),
            TopicKey::Id(id) => response.with_topic_id(*id),
        }
    });
    topics.collect()
}
