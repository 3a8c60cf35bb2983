//! Which schema a writer writes under, and in which subject it looks for that.

use gracchus::typed::Part;

use crate::client::Defaults;
use crate::{Error, Framing, Registry, Result};

/// How a [`Writer`](crate::Writer) comes by the schema that its records name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum SchemaChoice {
    /// Its own, which it registers if the subject lacks it. This is `auto.register.schemas`.
    #[default]
    Register,
    /// Its own, which must be in the subject already.
    LookUp,
    /// The subject's latest, which its values must fit. This is `use.latest.version`.
    Latest,
    /// The one with this id, likewise. This is `use.schema.id`.
    Id(i32),
}

/// The subject under which a [`Writer`](crate::Writer)'s schema is kept.
///
/// A record's name is the full name of its Avro type or its Protobuf message, or the `title` of its
/// JSON Schema.
#[derive(Debug, Clone, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum SubjectStrategy {
    /// `TOPIC-key` or `TOPIC-value`.
    #[default]
    Topic,
    /// The record's name.
    Record,
    /// The topic, a hyphen and the record's name.
    TopicAndRecord,
    /// The one that the registry has associated with the topic, in the Kafka cluster of this id or
    /// in any. If there is none, it is as `Topic`.
    Associated(Option<String>),
    /// This one, whatever the topic.
    Named(String),
}

impl SubjectStrategy {
    pub(super) async fn subject(
        &self,
        registry: &Registry,
        topic: &str,
        part: Part,
        record: Option<&str>,
    ) -> Result<String> {
        let of_topic = format!("{topic}-{part}");
        let record = || {
            record.ok_or_else(|| {
                Error::config(
                    "the subject is to have the record's name, but this writer's schema gives none",
                )
            })
        };
        Ok(match self {
            Self::Topic => of_topic,
            Self::Record => record()?.into(),
            Self::TopicAndRecord => format!("{topic}-{}", record()?),
            Self::Associated(cluster) => {
                let cluster = cluster.as_deref().unwrap_or("-");
                registry
                    .associated_subject(cluster, topic, &part.to_string())
                    .await?
                    .unwrap_or(of_topic)
            }
            Self::Named(subject) => subject.clone(),
        })
    }
}

#[derive(Debug, Clone)]
pub(super) struct Options {
    pub choice: SchemaChoice,
    pub is_choice_in_doubt: bool,
    pub normalizes: bool,
    /// For keys, and for values.
    pub strategies: [SubjectStrategy; 2],
    pub framings: [Framing; 2],
}

impl From<&Defaults> for Options {
    fn from(defaults: &Defaults) -> Self {
        let Defaults { choice, is_choice_in_doubt, normalizes, framings, .. } = *defaults;
        Self {
            choice,
            is_choice_in_doubt,
            normalizes,
            strategies: defaults.strategies.clone(),
            framings,
        }
    }
}
