//! Creating, growing and deleting topics.

use std::collections::BTreeMap;

use gracchus::ErrorKind;
use gracchus::admin::{self as native, Admin, Results};

use super::options::{Call, require_within};
use super::{AdminClient, AdminOptions, distinct, without_nul};
use crate::client::ClientContext;
use crate::error::{KafkaError, KafkaResult, RDKafkaErrorCode};

const MOST_PARTITIONS: i64 = 100_000;
const MOST_REPLICAS: i64 = 10_000;
const BROKER_DEFAULT: i32 = -1;

/// The name of a topic for which a call succeeded, or the name and the reason why it did not.
pub type TopicResult = Result<String, (String, RDKafkaErrorCode)>;

/// For each partition, the ids of the brokers that hold it, with its preferred leader first.
pub type PartitionAssignment<'a> = &'a [&'a [i32]];

/// Where the partitions of a new topic are kept.
#[derive(Debug)]
pub enum TopicReplication<'a> {
    /// Each on so many brokers, or on as many as the broker's default if it is -1.
    Fixed(i32),
    /// Each on the brokers that are listed for it.
    Variable(PartitionAssignment<'a>),
}

/// A topic to create.
#[derive(Debug)]
pub struct NewTopic<'a> {
    /// Its name.
    pub name: &'a str,
    /// How many partitions it has, or -1 for the broker's default.
    pub num_partitions: i32,
    /// Where they are kept.
    pub replication: TopicReplication<'a>,
    /// Its settings, such as `retention.ms`.
    pub config: Vec<(&'a str, &'a str)>,
}

impl<'a> NewTopic<'a> {
    /// A topic with no settings of its own.
    pub fn new(
        name: &'a str,
        num_partitions: i32,
        replication: TopicReplication<'a>,
    ) -> NewTopic<'a> {
        Self { name, num_partitions, replication, config: Vec::new() }
    }

    /// Adds a setting.
    pub fn set(mut self, key: &'a str, value: &'a str) -> NewTopic<'a> {
        self.config.push((key, value));
        self
    }

    fn checked(&self) -> KafkaResult<Wish<native::NewTopic>> {
        let (name, count) = (without_nul(self.name)?, self.num_partitions);
        let mut topic = native::NewTopic::new(&name);
        match self.replication {
            TopicReplication::Variable(replicas)
                if usize::try_from(count) != Ok(replicas.len()) =>
            {
                // Programs can tell this failure from others only by its text.
                return Err(KafkaError::AdminOpCreation(format!(
                    "replication configuration for topic '{name}' assigns {} partition(s), which \
                     does not match the specified number of partitions ({count})",
                    replicas.len()
                )));
            }
            TopicReplication::Variable([]) => topic = topic.partitions(0),
            TopicReplication::Variable(replicas) => topic = topic.replicas(copied(replicas)?),
            TopicReplication::Fixed(factor) => {
                require_within("the replication factor", factor.into(), -1..=MOST_REPLICAS)?;
                if factor != BROKER_DEFAULT {
                    topic = topic.replication(factor as i16);
                }
                if count != BROKER_DEFAULT {
                    topic = topic.partitions(count);
                }
            }
        }
        require_within("num_partitions", count.into(), -1..=MOST_PARTITIONS)?;
        let if_invalid = match self.replication {
            _ if !is_legal_name(&name) => RDKafkaErrorCode::InvalidTopic,
            TopicReplication::Fixed(0) => RDKafkaErrorCode::InvalidReplicationFactor,
            _ => RDKafkaErrorCode::InvalidPartitions,
        };
        for (key, value) in &self.config {
            topic = topic.config(without_nul(key)?, without_nul(value)?);
        }
        Ok(Wish { name, change: topic, if_invalid })
    }
}

/// More partitions for a topic.
#[derive(Debug)]
pub struct NewPartitions<'a> {
    /// The topic.
    pub topic_name: &'a str,
    /// How many partitions it is to have in all.
    pub new_partition_count: usize,
    /// Where the added ones are kept, unless the controller chooses.
    pub assignment: Option<PartitionAssignment<'a>>,
}

impl<'a> NewPartitions<'a> {
    /// As many as bring the topic to `new_partition_count`.
    pub fn new(topic_name: &'a str, new_partition_count: usize) -> NewPartitions<'a> {
        Self { topic_name, new_partition_count, assignment: None }
    }

    /// Says where the added partitions are kept. Those that exist are not listed.
    pub fn assign(self, assignment: PartitionAssignment<'a>) -> NewPartitions<'a> {
        Self { assignment: Some(assignment), ..self }
    }

    fn checked(&self) -> KafkaResult<Wish<native::NewPartitions>> {
        let (name, total) = (without_nul(self.topic_name)?, self.new_partition_count);
        let replicas = self.assignment.unwrap_or_default();
        if replicas.len() > total {
            // Programs can tell this failure from others only by its text.
            return Err(KafkaError::AdminOpCreation(format!(
                "partition assignment for topic '{name}' assigns {} partition(s), which is more \
                 than the requested total number of partitions ({total})",
                replicas.len()
            )));
        }
        let total = total.try_into().unwrap_or(i64::MAX);
        require_within("new_partition_count", total, 1..=MOST_PARTITIONS)?;
        let mut change = native::NewPartitions::new(&name, total as i32);
        if !replicas.is_empty() {
            change = change.replicas(copied(replicas)?);
        }
        Ok(Wish { name, change, if_invalid: RDKafkaErrorCode::UnknownTopicOrPartition })
    }
}

fn is_legal_name(name: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    !matches!(name, "" | "." | "..") && name.len() <= 249 && name.bytes().all(is_allowed)
}

fn copied(assignment: PartitionAssignment<'_>) -> KafkaResult<Vec<Vec<i32>>> {
    let longest = assignment.iter().map(|brokers| brokers.len()).max().unwrap_or(0);
    require_within("the number of replicas", longest as i64, 0..=MOST_REPLICAS)?;
    Ok(assignment.iter().map(|brokers| brokers.to_vec()).collect())
}

/// What is to be done to one topic.
struct Wish<T> {
    name: String,
    change: T,
    /// What Kafka would answer, in the cases where the native client does not even ask it.
    if_invalid: RDKafkaErrorCode,
}

impl<C: ClientContext> AdminClient<C> {
    /// Creates topics, and gives an outcome for each in the order of the request.
    pub fn create_topics<'a, I>(
        &self,
        topics: I,
        opts: &AdminOptions,
    ) -> impl Future<Output = KafkaResult<Vec<TopicResult>>> + use<C, I>
    where
        I: IntoIterator<Item = &'a NewTopic<'a>>,
    {
        self.start(topics.into_iter().map(NewTopic::checked).collect(), opts, create)
    }

    /// Deletes topics with their records, and gives an outcome for each in the order of the request.
    pub fn delete_topics(
        &self,
        topic_names: &[&str],
        opts: &AdminOptions,
    ) -> impl Future<Output = KafkaResult<Vec<TopicResult>>> + use<C> {
        let if_invalid = RDKafkaErrorCode::UnknownTopicOrPartition;
        let wish = |name: &&str| {
            without_nul(name).map(|name| Wish { change: name.clone(), name, if_invalid })
        };
        self.start(topic_names.iter().map(wish).collect(), opts, delete)
    }

    /// Adds partitions to topics, and gives an outcome for each in the order of the request.
    pub fn create_partitions<'a, I>(
        &self,
        partitions: I,
        opts: &AdminOptions,
    ) -> impl Future<Output = KafkaResult<Vec<TopicResult>>> + use<C, I>
    where
        I: IntoIterator<Item = &'a NewPartitions<'a>>,
    {
        self.start(partitions.into_iter().map(NewPartitions::checked).collect(), opts, grow)
    }
}

type Outcomes = KafkaResult<Vec<TopicResult>>;

async fn create(call: Call, wishes: Vec<Wish<native::NewTopic>>) -> Outcomes {
    grant(call.checkable(), wishes, |admin, all| async move { admin.create_topics(all).await })
        .await
}

async fn delete(call: Call, wishes: Vec<Wish<String>>) -> Outcomes {
    grant(call, wishes, |admin, all| async move { admin.delete_topics(all).await }).await
}

async fn grow(call: Call, wishes: Vec<Wish<native::NewPartitions>>) -> Outcomes {
    let send = |admin: Admin, all| async move { admin.create_partitions(all).await };
    grant(call.checkable(), wishes, send).await
}

/// What a broker says of a topic is that topic's outcome. Any other failure is the whole call's.
async fn grant<T: Clone, F: Future<Output = Results<String>>>(
    call: Call,
    wishes: Vec<Wish<T>>,
    send: impl Fn(Admin, Vec<T>) -> F,
) -> Outcomes {
    if wishes.is_empty() {
        return call.refuse(RDKafkaErrorCode::InvalidArgument).await;
    }
    let names = distinct(wishes.iter().map(|wish| wish.name.clone()));
    let wishes = BTreeMap::from_iter(wishes.into_iter().map(|wish| (wish.name.clone(), wish)));
    let single = names.iter().filter(|(_, is_repeated)| !is_repeated).map(|it| it.0.clone());
    let attempt = |admin, names: Vec<String>| {
        send(admin, names.iter().map(|name| wishes[name].change.clone()).collect())
    };
    let mut answers = call.attempts.each(Vec::from_iter(single), attempt).await;
    let outcome = |(name, is_repeated): (String, bool)| {
        let code = match answers.remove(&name) {
            // Kafka answers once for a name that is repeated, and refuses it.
            None if is_repeated => RDKafkaErrorCode::InvalidRequest,
            None => return Err(KafkaError::AdminOp(RDKafkaErrorCode::OperationTimedOut)),
            Some(Ok(())) => return Ok(Ok(name)),
            Some(Err(error)) if error.kind() == ErrorKind::Usage => wishes[&name].if_invalid,
            Some(Err(error)) if error.code().is_some() => RDKafkaErrorCode::of(&error),
            Some(Err(error)) => return Err(KafkaError::AdminOp(RDKafkaErrorCode::of(&error))),
        };
        // A broker that was told not to wait says this of a change that it has begun.
        let has_begun = code == RDKafkaErrorCode::RequestTimedOut && !call.awaits_completion;
        Ok(if has_begun { Ok(name) } else { Err((name, code)) })
    };
    names.into_iter().map(outcome).collect()
}
