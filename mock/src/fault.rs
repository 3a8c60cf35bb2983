//! Fault rules: a condition on requests, and a reaction.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use crate::state::faults::Progress;
use crate::{Api, Request};

/// A rule for [`Cluster::inject`](crate::Cluster::inject): conditions, then a reaction.
///
/// A request must meet all of a rule's conditions, and only the first rule that it meets applies.
/// Delays, errors and throttling combine with each other and with one of
/// [`disconnect`](Self::disconnect), [`lose_reply`](Self::lose_reply),
/// [`lose_all_replies`](Self::lose_all_replies), [`hang`](Self::hang) and [`corrupt`](Self::corrupt).
///
/// ```
/// use gracchus_mock::{Api, Fault, codes};
///
/// let second_commit_fails =
///     Fault::on(Api::OffsetCommit).skip(1).times(1).error(codes::NOT_COORDINATOR);
/// ```
#[derive(Clone)]
#[must_use = "a rule does nothing until it is injected"]
pub struct Fault {
    api: Option<Api>,
    broker: Option<i32>,
    predicates: Vec<Predicate>,
    pub(crate) skip: usize,
    pub(crate) times: usize,
    pub(crate) reaction: Reaction,
}

type Predicate = Arc<dyn Fn(&Request) -> bool + Send + Sync>;

#[derive(Debug, Clone, Default)]
pub(crate) struct Reaction {
    pub delay: Duration,
    pub stall: Duration,
    pub reply_delay: Duration,
    pub throttle: Duration,
    pub error: Option<i16>,
    pub error_is_top_level: bool,
    /// The only part of a share group's request that the error is for.
    pub error_part: Option<Part>,
    pub scope: Scope,
    pub outcome: Outcome,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Part {
    Fetch,
    Acknowledgements,
}

/// The topics and partitions that a rule is about. Empty means all.
#[derive(Debug, Clone, Default)]
pub(crate) struct Scope(Vec<(String, Option<i32>)>);

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Outcome {
    #[default]
    Reply,
    Disconnect,
    LoseReply,
    LoseAllReplies,
    Hang,
    Corrupt(Corruption),
}

/// How to damage a response. The body is what follows the response header.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Corruption {
    /// Keeps only so many bytes of the body, in a frame of the matching size.
    Truncate(usize),
    /// Inverts the byte of the body at this index, taken modulo the body's length.
    FlipByte(usize),
    /// Announces a frame of 2 GiB.
    HugeSize,
    /// Answers with a correlation id that is not the request's.
    WrongCorrelationId,
    /// Inverts a byte under the checksum of each partition's first batch in a fetch response. The
    /// log stays intact, and a response without records is left as it is.
    RecordByte,
}

impl Fault {
    /// A rule for one kind of request.
    pub fn on(api: Api) -> Self {
        Self { api: Some(api), ..Self::on_any() }
    }

    /// A rule for every kind of request.
    pub fn on_any() -> Self {
        Self {
            api: None,
            broker: None,
            predicates: Vec::new(),
            skip: 0,
            times: usize::MAX,
            reaction: Reaction::default(),
        }
    }

    /// Only requests to this broker.
    pub fn broker(mut self, id: i32) -> Self {
        self.broker = Some(id);
        self
    }

    /// Only requests that concern this topic, or another topic or partition given to this rule.
    pub fn topic(mut self, topic: &str) -> Self {
        self.reaction.scope.0.push((topic.to_owned(), None));
        self
    }

    /// Only requests that concern this partition, or another topic or partition given to this
    /// rule. An incremental fetch concerns its whole session, and a metadata request all
    /// partitions of the topics that it names.
    pub fn partition(mut self, topic: &str, partition: i32) -> Self {
        self.reaction.scope.0.push((topic.to_owned(), Some(partition)));
        self
    }

    /// Only requests for which `condition` holds. It may use the cluster, except to inject or
    /// clear faults.
    pub fn when(mut self, condition: impl Fn(&Request) -> bool + Send + Sync + 'static) -> Self {
        self.predicates.push(Arc::new(condition));
        self
    }

    /// Leaves the first `count` matching requests to later rules.
    pub fn skip(mut self, count: usize) -> Self {
        self.skip = count;
        self
    }

    /// Ends the rule after `count` hits. By default it stays until it is removed.
    pub fn times(mut self, count: usize) -> Self {
        self.times = count;
        self
    }

    /// Waits before applying the request, and drops it if the client hangs up meanwhile.
    pub fn delay(mut self, delay: Duration) -> Self {
        self.reaction.delay = delay;
        self
    }

    /// Waits before applying the request, and applies it even if the client hangs up meanwhile.
    pub fn stall(mut self, time: Duration) -> Self {
        self.reaction.stall = time;
        self
    }

    /// Applies the request, and answers late.
    pub fn delay_reply(mut self, delay: Duration) -> Self {
        self.reaction.reply_delay = delay;
        self
    }

    /// Answers with one of the [`codes`](crate::codes) instead of applying the request: for each
    /// partition or topic where the response has a place for that, else for the whole. If the rule
    /// names topics or partitions, only those fail and the rest are served.
    pub fn error(mut self, code: i16) -> Self {
        self.reaction.error = Some(code);
        self.reaction.error_is_top_level = false;
        self.reaction.error_part = None;
        self
    }

    /// Like [`error`](Self::error), but the acknowledgements in a share fetch are applied.
    pub fn fetch_error(self, code: i16) -> Self {
        self.partial_error(code, Part::Fetch)
    }

    /// Like [`error`](Self::error), but a share fetch still acquires records. To count only the
    /// requests that it can fail, add `.when(Request::has_acknowledgements)`.
    pub fn acknowledge_error(self, code: i16) -> Self {
        self.partial_error(code, Part::Acknowledgements)
    }

    fn partial_error(self, code: i16, part: Part) -> Self {
        let mut fault = self.error(code);
        fault.reaction.error_part = Some(part);
        fault
    }

    /// Fails the whole request without applying it. Where the response has no top-level error,
    /// each of its parts carries the code.
    pub fn top_level_error(mut self, code: i16) -> Self {
        self.reaction.error = Some(code);
        self.reaction.error_is_top_level = true;
        self
    }

    /// Serves the request, reports this throttle time, and serves nothing more on the connection
    /// until it has passed.
    pub fn throttle(mut self, time: Duration) -> Self {
        self.reaction.throttle = time;
        self
    }

    /// Closes the connection without applying the request.
    pub fn disconnect(self) -> Self {
        self.outcome(Outcome::Disconnect)
    }

    /// Applies the request, then closes the connection without answering.
    pub fn lose_reply(self) -> Self {
        self.outcome(Outcome::LoseReply)
    }

    /// Applies the request and all behind it, answers none, and keeps the connection open.
    pub fn lose_all_replies(self) -> Self {
        self.outcome(Outcome::LoseAllReplies)
    }

    /// Neither applies nor answers the request, or any behind it, and keeps the connection open.
    pub fn hang(self) -> Self {
        self.outcome(Outcome::Hang)
    }

    /// Applies the request, and damages the response.
    pub fn corrupt(self, corruption: Corruption) -> Self {
        self.outcome(Outcome::Corrupt(corruption))
    }

    fn outcome(mut self, outcome: Outcome) -> Self {
        self.reaction.outcome = outcome;
        self
    }

    pub(crate) fn matches(&self, request: &Request) -> bool {
        self.api.is_none_or(|api| api == request.api)
            && self.broker.is_none_or(|broker| broker == request.broker)
            && self.reaction.scope.concerns(request)
            && self.predicates.iter().all(|holds| holds(request))
    }
}

impl fmt::Debug for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Fault")
            .field("api", &self.api)
            .field("broker", &self.broker)
            .field("reaction", &self.reaction)
            .finish_non_exhaustive()
    }
}

impl Scope {
    pub fn is_everything(&self) -> bool {
        self.0.is_empty()
    }

    /// Without a partition, this asks about the topic as a whole.
    pub fn covers(&self, topic: &str, partition: Option<i32>) -> bool {
        self.0.is_empty()
            || self
                .0
                .iter()
                .any(|(name, only)| name == topic && (only.is_none() || *only == partition))
    }

    fn concerns(&self, request: &Request) -> bool {
        match request.covered_partitions() {
            _ if self.0.is_empty() => true,
            [] => self.0.iter().any(|(topic, _)| request.topics().contains(topic)),
            partitions => partitions.iter().any(|(topic, index)| self.covers(topic, Some(*index))),
        }
    }
}

/// A rule that was injected. Dropping the handle leaves the rule in force.
#[derive(Debug, Clone)]
pub struct FaultHandle(pub(crate) Arc<Progress>);

impl FaultHandle {
    /// How many requests the rule has applied to.
    pub fn hits(&self) -> usize {
        self.0.hits.load(Ordering::SeqCst)
    }

    /// Ends the rule. Requests that it has already hit stay delayed or hung.
    pub fn remove(&self) {
        self.0.removed.store(true, Ordering::SeqCst);
    }
}
