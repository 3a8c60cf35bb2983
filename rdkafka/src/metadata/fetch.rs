//! Asking for metadata, watermarks and the cluster's id.

use std::sync::Arc;

use gracchus::TopicPartition;
use gracchus::admin::{Admin, ClusterMetadata, OffsetSpec, TopicSelection};

use super::Metadata;
use crate::admin::attempts::{Attempts, coded};
use crate::admin::without_nul;
use crate::client::{Client, ClientContext, Core};
use crate::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};
use crate::runtime;
use crate::types::RDKafkaType;
use crate::util::Timeout;

impl<C: ClientContext> Client<C> {
    /// Asks a broker about one topic, or about all. A topic that does not exist is listed with an
    /// error, and the broker may create it if `allow.auto.create.topics` is on. That is the default
    /// for producers and admin clients.
    pub fn fetch_metadata<T: Into<Timeout>>(
        &self,
        topic: Option<&str>,
        timeout: T,
    ) -> KafkaResult<Metadata> {
        let core = self.core();
        let topics = select(core, topic.map(without_nul).transpose()?.map(|name| vec![name]));
        let deadline = runtime::deadline(timeout.into());
        let attempts = Attempts::new(core, deadline);
        let outcome = match runtime::block_on(async move { ask(&attempts, &topics).await }) {
            None if !is_connected(core) => Err(Code::BrokerTransportFailure),
            outcome => coded(outcome),
        };
        let metadata = Metadata::of(core, &outcome.map_err(KafkaError::MetadataFetch)?);
        if let Some(tell) = core.on_partition_count.get() {
            for topic in metadata.topics() {
                tell(topic.name(), topic.partitions().len() as i32, deadline);
            }
        }
        Ok(metadata)
    }

    /// Asks a partition's leader where its log starts and ends. Unless `isolation.level` is
    /// `read_uncommitted`, it ends where the oldest open transaction begins.
    pub fn fetch_watermarks<T: Into<Timeout>>(
        &self,
        topic: &str,
        partition: i32,
        timeout: T,
    ) -> KafkaResult<(i64, i64)> {
        let (core, topic) = (self.core().clone(), without_nul(topic)?);
        let attempts = Attempts::new(&core, runtime::deadline(timeout.into()));
        runtime::block_on(watermarks(core, attempts, topic, partition))
            .map_err(KafkaError::MetadataFetch)
    }

    /// The cluster's id, or `None` if no broker has given it in time. It asks only if none has yet.
    pub fn fetch_cluster_id<T: Into<Timeout>>(&self, timeout: T) -> Option<String> {
        let attempts = Attempts::new(self.core(), runtime::deadline(timeout.into()));
        let cluster = attempts.admin.last_known_cluster().or_else(|| {
            let describe = |admin: Admin| async move { admin.describe_cluster().await };
            runtime::block_on(async move { attempts.one(describe).await })?.ok()
        });
        cluster?.id().map(str::to_owned)
    }
}

/// Describes one topic or all, with the native client's retries and timeout.
pub(crate) async fn look_up(core: Arc<Core>, topic: Option<String>) -> gracchus::Result<Metadata> {
    let topics = select(&core, topic.map(|name| vec![name]));
    Ok(Metadata::of(&core, &core.native.admin().metadata(topics).await?))
}

fn select(core: &Core, topics: Option<Vec<String>>) -> TopicSelection {
    const KEY: &str = "allow.auto.create.topics";
    let may_create = if core.config.is_set(KEY) {
        core.config.flag(KEY)
    } else {
        core.kind == RDKafkaType::RD_KAFKA_PRODUCER
    };
    match topics {
        None => TopicSelection::All,
        Some(names) if may_create => TopicSelection::NamedOrCreated(names),
        Some(names) => TopicSelection::Named(names),
    }
}

type Answer = Option<gracchus::Result<ClusterMetadata>>;

async fn ask(attempts: &Attempts, topics: &TopicSelection) -> Answer {
    attempts.one(|admin| async move { admin.metadata(topics.clone()).await }).await
}

/// Describes topics once none of them is still being created.
pub(crate) async fn settled(core: &Core, attempts: &Attempts, topics: Vec<String>) -> Answer {
    let topics = select(core, Some(topics));
    loop {
        let answer = ask(attempts, &topics).await?;
        let is_settled = answer.iter().flat_map(ClusterMetadata::topics).all(|topic| {
            let error = topic.error_code().map(Code::from_broker);
            error != Some(Code::LeaderNotAvailable) || !topic.partitions().is_empty()
        });
        if is_settled {
            return Some(answer);
        }
        attempts.pause().await.then_some(())?;
    }
}

/// Says why a partition has no leader, if it has none.
pub(crate) fn check_leader(
    metadata: &ClusterMetadata,
    topic: &str,
    partition: i32,
) -> Result<(), Code> {
    let topic = metadata.topics().iter().find(|it| it.name() == topic);
    let topic = topic.ok_or(Code::UnknownTopicOrPartition)?;
    match topic.error_code().map(Code::from_broker) {
        None | Some(Code::LeaderNotAvailable) => {}
        Some(code) => return Err(code),
    }
    let place = topic.partitions().binary_search_by_key(&partition, |it| it.partition());
    let leader = topic.partitions()[place.map_err(|_| Code::UnknownPartition)?].leader();
    leader.map(drop).ok_or(Code::LeaderNotAvailable)
}

async fn watermarks(
    core: Arc<Core>,
    attempts: Attempts,
    topic: String,
    partition: i32,
) -> Result<(i64, i64), Code> {
    let metadata = match settled(&core, &attempts, vec![topic.clone()]).await {
        None if !is_connected(&core) => {
            return Err(Code::AllBrokersDown);
        }
        outcome => coded(outcome)?,
    };
    // Whatever the reason, librdkafka says only this.
    check_leader(&metadata, &topic, partition).map_err(|_| Code::UnknownPartition)?;
    let (attempts, at) = (&attempts, &TopicPartition::from((topic.as_str(), partition)));
    let end = match core.config.text("isolation.level") {
        Some("read_uncommitted") => OffsetSpec::Latest,
        _ => OffsetSpec::LastStable,
    };
    let (low, high) = tokio::try_join!(
        offset_of(attempts, at, OffsetSpec::Earliest),
        offset_of(attempts, at, end)
    )?;
    Ok((low.min(high), low.max(high)))
}

async fn offset_of(
    attempts: &Attempts,
    at: &TopicPartition,
    place: OffsetSpec,
) -> Result<i64, Code> {
    let ask = |admin: Admin, _| async move { admin.list_offsets([(at.clone(), place)]).await };
    coded(attempts.each(vec![at.clone()], ask).await.remove(at))
}

pub(crate) fn is_connected(core: &Core) -> bool {
    !core.native.metrics().connections().is_empty()
}

/// What librdkafka calls a broker, such as `ssl://localhost:9093/1`.
pub(crate) fn broker_name(core: &Core, address: &str, id: Option<i32>) -> String {
    let protocol = core.config.text("security.protocol").unwrap_or_default().to_lowercase();
    let scheme = match protocol.as_str() {
        "" | "plaintext" => String::new(),
        _ => format!("{protocol}://"),
    };
    format!("{scheme}{address}/{}", id.map_or("bootstrap".to_owned(), |id| id.to_string()))
}
