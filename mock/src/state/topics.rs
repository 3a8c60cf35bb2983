//! The topics, by name and by id.

use std::collections::BTreeMap;

use uuid::Uuid;

use super::brokers::Brokers;
use super::partition::Partition;
use super::{Refusal, refuse};
use crate::codes;

/// Keeps the ids clear of the small ones that Kafka reserves.
const ID_PREFIX: u64 = u64::from_be_bytes(*b"gracchus");
const MAX_NAME_LEN: usize = 249;
pub(crate) const MAX_PARTITIONS: i32 = 100_000;
const DEFAULT_MAX_MESSAGE_BYTES: usize = 1_048_588;

/// How a request refers to a topic.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum TopicKey {
    Name(String),
    Id(Uuid),
}

impl TopicKey {
    /// For requests that have both fields, and fill one depending on their version.
    pub fn new(name: &str, id: Uuid) -> Self {
        if id.is_nil() { Self::Name(name.to_owned()) } else { Self::Id(id) }
    }
}

#[derive(Debug)]
pub(crate) struct Topic {
    pub id: Uuid,
    pub partitions: Vec<Partition>,
    /// The settings that differ from the broker's.
    pub configs: BTreeMap<String, String>,
    /// How many replicas metadata lists, if not every broker.
    pub replication: Option<usize>,
    /// What metadata says is wrong with it.
    pub error: Option<i16>,
}

impl Topic {
    /// Fails if a test has had metadata deny that the topic exists.
    pub fn check_visible(&self) -> Result<(), i16> {
        match self.error {
            Some(code @ (codes::UNKNOWN_TOPIC_OR_PARTITION | codes::UNKNOWN_TOPIC_ID)) => Err(code),
            _ => Ok(()),
        }
    }

    pub fn max_message_bytes(&self) -> usize {
        let configured = self.configs.get("max.message.bytes").and_then(|it| it.parse().ok());
        configured.unwrap_or(DEFAULT_MAX_MESSAGE_BYTES)
    }
}

#[derive(Debug, Default)]
pub(crate) struct Topics {
    by_name: BTreeMap<String, Topic>,
    names: BTreeMap<Uuid, String>,
    created: u64,
    pub default_replication: Option<usize>,
}

impl Topics {
    pub fn check_new(&self, name: &str, partitions: i32) -> Result<(), Refusal> {
        let (code, reason) = if !is_legal_name(name) {
            (codes::INVALID_TOPIC_EXCEPTION, "a name has 1 to 249 letters, digits, '.', '_' or '-'")
        } else if self.by_name.contains_key(name) {
            (codes::TOPIC_ALREADY_EXISTS, "the topic exists already")
        } else if !(1..=MAX_PARTITIONS).contains(&partitions) {
            (codes::INVALID_PARTITIONS, "a topic has 1 to 100,000 partitions")
        } else {
            return Ok(());
        };
        refuse(code, reason)
    }

    pub fn create(&mut self, name: &str, count: i32, brokers: &Brokers) -> Result<(), Refusal> {
        self.check_new(name, count)?;
        self.created += 1;
        let id = Uuid::from_u64_pair(ID_PREFIX, self.created);
        self.names.insert(id, name.to_owned());
        let topic = Topic {
            id,
            partitions: Vec::new(),
            configs: BTreeMap::new(),
            replication: self.default_replication,
            error: None,
        };
        self.by_name.insert(name.to_owned(), topic);
        self.grow(name, count, brokers);
        Ok(())
    }

    pub fn grow(&mut self, name: &str, total: i32, brokers: &Brokers) {
        let topic = self.by_name.get_mut(name).unwrap_or_else(|| panic!("no topic {name:?}"));
        let present = topic.partitions.len() as i32;
        assert!(total >= present, "topic {name:?} cannot shrink from {present} to {total}");
        topic.partitions.extend((present..total).map(|index| {
            let preferred = preferred_leader(index, brokers);
            Partition::new(brokers.running_from(preferred).unwrap_or(preferred))
        }));
    }

    pub fn remove(&mut self, name: &str) -> bool {
        self.by_name.remove(name).and_then(|topic| self.names.remove(&topic.id)).is_some()
    }

    /// The ids that were used are still not given again.
    pub fn clear(&mut self) {
        self.by_name.clear();
        self.names.clear();
    }

    pub fn iter(&self) -> impl Iterator<Item = (&String, &Topic)> {
        self.by_name.iter()
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.by_name.keys()
    }

    /// A name is returned as it is, whether or not the topic exists.
    pub fn name<'a>(&'a self, key: &'a TopicKey) -> Result<&'a str, i16> {
        match key {
            TopicKey::Name(name) => Ok(name),
            TopicKey::Id(id) => {
                self.names.get(id).map(String::as_str).ok_or(codes::UNKNOWN_TOPIC_ID)
            }
        }
    }

    /// The name, or failing that the id as text.
    pub fn label(&self, key: &TopicKey) -> String {
        match key {
            TopicKey::Name(name) => name.clone(),
            TopicKey::Id(id) => self.names.get(id).cloned().unwrap_or_else(|| id.to_string()),
        }
    }

    pub fn get(&self, name: &str) -> Result<&Topic, i16> {
        self.by_name.get(name).ok_or(codes::UNKNOWN_TOPIC_OR_PARTITION)
    }

    pub fn expect_topic_mut(&mut self, name: &str) -> &mut Topic {
        self.by_name.get_mut(name).unwrap_or_else(|| panic!("no topic {name:?}"))
    }

    pub fn configs_mut(&mut self, name: &str) -> Result<&mut BTreeMap<String, String>, i16> {
        let topic = self.by_name.get_mut(name).ok_or(codes::UNKNOWN_TOPIC_OR_PARTITION)?;
        Ok(&mut topic.configs)
    }

    pub fn partition(&self, topic: &str, index: i32) -> Result<&Partition, i16> {
        self.get(topic)?.partitions.get(index as usize).ok_or(codes::UNKNOWN_TOPIC_OR_PARTITION)
    }

    pub fn partition_mut(&mut self, topic: &str, index: i32) -> Result<&mut Partition, i16> {
        let topic = self.by_name.get_mut(topic);
        let partition = topic.and_then(|topic| topic.partitions.get_mut(index as usize));
        partition.ok_or(codes::UNKNOWN_TOPIC_OR_PARTITION)
    }

    pub fn partitions_mut(&mut self) -> impl Iterator<Item = &mut Partition> {
        self.by_name.values_mut().flat_map(|topic| &mut topic.partitions)
    }

    pub fn expect(&self, topic: &str, index: i32) -> &Partition {
        self.partition(topic, index).unwrap_or_else(|_| missing(topic, index))
    }

    pub fn expect_mut(&mut self, topic: &str, index: i32) -> &mut Partition {
        self.partition_mut(topic, index).unwrap_or_else(|_| missing(topic, index))
    }
}

pub(crate) fn preferred_leader(partition: i32, brokers: &Brokers) -> i32 {
    partition % brokers.count() + 1
}

pub(crate) fn is_legal_name(name: &str) -> bool {
    (1..=MAX_NAME_LEN).contains(&name.len())
        && !matches!(name, "." | "..")
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
}

fn missing(topic: &str, index: i32) -> ! {
    panic!("no partition {index} of topic {topic:?}: create it with create_topic or add_partitions")
}
