//! The requests that find the last records of one leader's partitions. `core/tail.rs` has the method.
//!
//! One response is held at a time. After a failure, as when retention has moved the start of the
//! log, the next review begins the partition's search again.

use std::collections::VecDeque;
use std::ops::Range;

use gracchus_protocol::messages::fetch::{
    FetchPartition, FetchRequest, FetchResponse, FetchedPartition,
};
use gracchus_protocol::messages::list_offsets::OffsetTarget;
use gracchus_protocol::records::{DecodeOptions, RecordSet};
use gracchus_protocol::{ApiKey, ErrorCode, Topic};

use crate::cluster::{Listed, Metadata, policy};
use crate::consumer::config::Config;
use crate::consumer::core::{Answer, Query, Tail, TailSearch};
use crate::consumer::shared::Shared;
use crate::observe::Purpose;
use crate::read::unreadable;
use crate::runtime::now;
use crate::{Error, ErrorKind, Result};

const MAX_RESPONSE_BYTES: usize = 2 << 20;
/// A broker cannot be told where to stop, so each window is first asked for this little.
const FIRST_PARTITION_BYTES: usize = 32 * 1024;
const PARTITIONS_PER_REQUEST: usize = 64;
/// A broker that throttles a client answers with no partitions, but not for ever.
const MAX_OMISSIONS: u32 = 20;

struct Search {
    query: Query<Tail>,
    progress: TailSearch,
    /// A follower, if the leader has sent us to one.
    replica: Option<i32>,
    max_bytes: usize,
    omissions: u32,
    failure: Option<Error>,
}

/// Gives the state each partition's answer as soon as it is known.
pub async fn find(shared: &Shared, metadata: &Metadata, leader: i32, queries: Vec<Query<Tail>>) {
    let mut round = begin(shared, metadata, leader, queries).await;
    let (link, mut waiting) = (shared.cluster.router.private_link(Purpose::Fetch), VecDeque::new());
    loop {
        settle(shared, &mut round);
        round.into_iter().rev().for_each(|search| waiting.push_front(search));
        let Some(replica) = waiting.front().map(|search| search.replica) else { return };
        let alike = waiting.iter().take(PARTITIONS_PER_REQUEST);
        let count = alike.take_while(|search| search.replica == replica).count();
        round = waiting.drain(..count).collect();

        let request = request(&round, &shared.config);
        let response = match metadata.address(replica.unwrap_or(leader)) {
            Ok(address) => link.call(address, &request).await,
            Err(error) => Err(error),
        };
        let (options, read_committed) = (shared.config.decode, shared.config.read_committed());
        let count = move || accept(round, response, options, read_committed);
        round = if shared.config.client.may_offload {
            match shared.cluster.runtime.spawn_blocking(count).await {
                Ok(round) => round,
                Err(_) => return shared.lock().task_died(Error::task_ended("decoding")),
            }
        } else {
            count()
        };
    }
}

/// The end is read last, so that it cannot lie before the start.
async fn begin(
    shared: &Shared,
    metadata: &Metadata,
    leader: i32,
    queries: Vec<Query<Tail>>,
) -> Vec<Search> {
    let list = async |edge| {
        let asked = Vec::from_iter(queries.iter().map(|query| query.for_offset(edge)));
        match metadata.address(leader) {
            Ok(to) => shared.cluster.ask_offsets(to, &asked, shared.config.read_committed()).await,
            Err(error) => vec![Err(error); asked.len()],
        }
    };
    let starts = list(OffsetTarget::Earliest).await;
    let has_any = starts.iter().any(Result::is_ok);
    let ends = if has_any { list(OffsetTarget::Latest).await } else { starts.clone() };
    let offset = |listed: Result<Listed>| {
        listed?.map(|found| found.offset).ok_or_else(|| policy::omission(ApiKey::ListOffsets))
    };
    let logs = starts.into_iter().zip(ends).map(|(start, end)| Ok(offset(start)?..offset(end)?));
    queries.into_iter().zip(logs).map(|(query, log)| Search::new(query, log)).collect()
}

/// Takes out the searches that have ended, and those that a seek or a revocation has overtaken.
fn settle(shared: &Shared, searches: &mut Vec<Search>) {
    let (mut state, mut answers) = (shared.lock(), Vec::new());
    searches.retain_mut(|search| {
        let found = search.progress.answer().map(|offset| Ok(Answer::Listed(offset)));
        let outcome = search.failure.take().map(Err).or(found);
        let goes_on = outcome.is_none() && state.awaits_answer(search.query.token);
        answers.extend(outcome.map(|outcome| (search.query.token, outcome)));
        goes_on
    });
    state.accept_answers(answers, now());
}

fn request(searches: &[Search], config: &Config) -> FetchRequest<'static> {
    let topics = Topic::group_with_ids(searches.iter().map(|search| {
        let Query { partition, topic_id, leader_epoch, .. } = &search.query;
        let asked = FetchPartition {
            partition: partition.partition,
            current_leader_epoch: *leader_epoch,
            offset: search.progress.unread().start,
            max_bytes: search.max_bytes.min(config.max_partition_fetch_bytes),
        };
        (&partition.topic, *topic_id, asked)
    }));
    let limits =
        [config.fetch_max_bytes, config.memory_budget, config.client.max_response_bytes / 2];
    let max_bytes = limits.into_iter().fold(MAX_RESPONSE_BYTES, usize::min);
    let read_committed = config.read_committed();
    FetchRequest { max_bytes, read_committed, topics, ..FetchRequest::default() }
}

fn accept(
    mut searches: Vec<Search>,
    response: Result<FetchResponse>,
    options: DecodeOptions,
    read_committed: bool,
) -> Vec<Search> {
    let topics = response.and_then(|response| match response.error {
        Some(code) => Err(policy::refusal(ApiKey::Fetch, code).retriable(true)),
        None => Ok(response.topics),
    });
    for (place, search) in searches.iter_mut().enumerate() {
        let outcome = topics.as_ref().map_err(Error::clone).and_then(|topics| {
            search.accept(search.own_part(topics), place == 0, options, read_committed)
        });
        search.failure = outcome.err();
    }
    searches
}

impl Search {
    fn new(query: Query<Tail>, log: Result<Range<i64>>) -> Self {
        Self {
            progress: TailSearch::new(query.about, log.clone().unwrap_or_default()),
            query,
            replica: None,
            max_bytes: FIRST_PARTITION_BYTES,
            omissions: 0,
            failure: log.err(),
        }
    }

    fn own_part<'a>(&self, topics: &'a [Topic<FetchedPartition>]) -> Option<&'a FetchedPartition> {
        let Query { partition, topic_id, .. } = &self.query;
        let own = topics.iter().filter(|topic| match topic.id {
            Some(id) => Some(id) == *topic_id,
            None => topic.name == partition.topic,
        });
        own.flat_map(|topic| &topic.partitions).find(|it| it.partition == partition.partition)
    }

    /// Only the first partition of a request is sure to get a whole batch.
    fn accept(
        &mut self,
        answer: Option<&FetchedPartition>,
        is_first: bool,
        options: DecodeOptions,
        read_committed: bool,
    ) -> Result<()> {
        let Some(answer) = answer else {
            self.omissions += 1;
            let is_patient = self.omissions < MAX_OMISSIONS;
            return if is_patient { Ok(()) } else { Err(policy::omission(ApiKey::Fetch)) };
        };
        self.omissions = 0;
        if let Some(code) = answer.error {
            let error = policy::refusal(ApiKey::Fetch, code);
            let log_has_changed = code == ErrorCode::OffsetOutOfRange;
            return Err(if log_has_changed { error.retriable(true) } else { error });
        }
        if self.replica.is_none() && answer.preferred_replica.is_some() {
            self.replica = answer.preferred_replica;
            return Ok(());
        }

        let unread = self.progress.unread();
        let aborted = if read_committed { answer.aborted.clone() } else { Vec::new() };
        let end = if read_committed { answer.last_stable_offset } else { answer.high_watermark };
        match RecordSet::new(answer.records.clone(), unread.start, aborted) {
            Ok(set) => self.progress.count(|note| read(set, &unread, options, note)),
            Err(_) if !is_first => {}
            Err(cause) if !answer.records.is_empty() => {
                return Err(unreadable(&self.query.partition, cause));
            }
            // Compaction has left nothing from here on.
            Err(_) if end >= Some(unread.end) => self.progress.count(|_| unread.end),
            Err(_) => {
                let message = "the log ends before the offset that its leader gave as its end";
                return Err(Error::new(ErrorKind::LogTruncated, message).retriable(true));
            }
        }
        let rest = self.progress.unread();
        let is_same_window = rest.end == unread.end && rest.start >= unread.start;
        let more = self.max_bytes.saturating_mul(4).min(MAX_RESPONSE_BYTES);
        self.max_bytes = if is_same_window { more } else { FIRST_PARTITION_BYTES };
        Ok(())
    }
}

/// Gives `note` each record's offset, and returns the offset to go on from. A batch that cannot be
/// read counts as empty. The application hears of it when its turn comes, and can skip it then.
fn read(
    mut set: RecordSet,
    unread: &Range<i64>,
    options: DecodeOptions,
    note: &mut dyn FnMut(i64),
) -> i64 {
    let mut reached = unread.start;
    while reached < unread.end && !set.is_empty() {
        match set.next_block(options) {
            Ok(block) => {
                block.records().for_each(|record| note(record.offset()));
                reached = block.next_offset();
            }
            Err(damage) => return damage.resume_offset,
        }
    }
    reached
}
