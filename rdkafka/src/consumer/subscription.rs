//! The topics that a consumer subscribes to: names, and regular expressions that begin with `^`.

use std::collections::BTreeSet;
use std::sync::Arc;

use regex_lite::Regex;

use crate::error::RDKafkaErrorCode as Code;
use crate::topic_partition_list::{Entry, Offset};

/// The partition number that stands for a whole topic.
const WHOLE_TOPIC: i32 = -1;
const LONGEST_NAME: usize = 249;

#[derive(Clone, Debug, PartialEq)]
pub struct Subscription(Arc<[Arc<str>]>);

impl Subscription {
    pub fn new(topics: &[&str]) -> Result<Self, Code> {
        let is_valid = |topic: &&str| {
            if is_pattern(topic) { Regex::new(topic).is_ok() } else { !topic.is_empty() }
        };
        let has_duplicates = BTreeSet::from_iter(topics).len() < topics.len();
        if topics.is_empty() || has_duplicates || !topics.iter().all(is_valid) {
            return Err(Code::InvalidArgument);
        }
        Ok(Self(topics.iter().copied().map(Arc::from).collect()))
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry> {
        self.0.iter().map(|topic| Entry::new(topic.clone(), WHOLE_TOPIC, Offset::Invalid))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|topic| &**topic).filter(|topic| !is_pattern(topic))
    }

    pub fn patterns(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|topic| &**topic).filter(|topic| is_pattern(topic))
    }

    pub fn has_patterns(&self) -> bool {
        self.patterns().next().is_some()
    }

    /// A name that no topic can have is reported by a poll, and must not keep the others unread.
    pub fn apply(&self, member: &gracchus::Consumer, broker_matches: bool) -> gracchus::Result<()> {
        let names = self.names().filter(|name| is_legal_name(name));
        if !self.has_patterns() {
            return member.subscribe(names);
        }
        // A broker matches whole names. Under the classic protocol, any match within a name counts.
        let around = if broker_matches { "" } else { ".*" };
        let patterns = self.patterns().map(|pattern| format!("{around}(?:{pattern}){around}"));
        let any = Vec::from_iter(patterns.chain(names.map(regex_lite::escape))).join("|");
        match broker_matches {
            true => member.subscribe_broker_pattern(any),
            false => member.subscribe_pattern(any),
        }
    }
}

fn is_pattern(topic: &str) -> bool {
    topic.starts_with('^')
}

pub fn is_legal_name(name: &str) -> bool {
    let is_legal = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    (1..=LONGEST_NAME).contains(&name.len())
        && !matches!(name, "." | "..")
        && name.bytes().all(is_legal)
}
