//! A call about many items, which go to their brokers together and are retried one by one.
//!
//! Each broker is sent one request at a time. A slow broker holds up neither the others nor the
//! retries of their items.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use gracchus_protocol::ApiKey;
use tokio::time::{sleep, timeout_at};

use super::Router;
use super::targets::{Destination, Location, Target};
use crate::cluster::metadata::Metadata;
use crate::cluster::policy;
use crate::cluster::retry::{may_pass, timed_out};
use crate::net::Address;
use crate::runtime::{lock, now};
use crate::{Error, ErrorKind, Result};

/// A controller takes at most 10,000 changes in a request, and a topic makes several.
const CHANGES_PER_REQUEST: usize = 1000;
/// Keeps a request and its answer to some megabytes.
const QUESTIONS_PER_REQUEST: usize = 50_000;

/// What one request gave: an outcome for each item that the broker named.
pub(crate) type Answers<K, T> = Result<BTreeMap<K, Result<T>>>;

#[must_use]
#[derive(Clone, Copy)]
pub(crate) struct Call<'a> {
    router: &'a Router,
    doing: &'static str,
    is_change: bool,
    after_doubt: AfterDoubt,
    /// Whether a request may be halved to find the item that the broker refuses.
    may_split: bool,
    items_per_request: usize,
    persistence: Persistence,
    timeout: Duration,
    /// Takes the place of every target that names one broker.
    broker: Option<i32>,
    /// Why nothing may be sent.
    objection: Option<&'static str>,
}

#[derive(Clone, Copy, PartialEq)]
enum Persistence {
    OneAttempt,
    UntilOneFails,
    UntilAllEnd,
}

/// What follows an attempt that may have made a change unseen.
#[derive(Clone, Copy, PartialEq)]
enum AfterDoubt {
    Repeat,
    Stop,
    /// The change is only checked, so there is nothing to doubt.
    Forget,
}

struct Item<T> {
    target: Result<Target>,
    /// It is final unless the item is in some `Step`.
    outcome: Option<Result<T>>,
    has_ended: bool,
    /// Whether an attempt may have made the change unseen.
    is_in_doubt: bool,
    /// Whether a broker has answered that the change has begun, and asked for a retry.
    has_begun: bool,
    /// Of the attempt under way.
    change_sent: Arc<OnceLock<ApiKey>>,
}

enum Step<K> {
    Locate { keys: Vec<K>, after: Duration, failures: u32 },
    Send { requests: Vec<Vec<K>>, to: Location, metadata: Arc<Metadata>, failures: u32 },
}

struct Run<'a, K, T, S> {
    call: Call<'a>,
    send: S,
    began: Instant,
    items: Mutex<BTreeMap<K, Item<T>>>,
    last_success: Mutex<Instant>,
    /// The first error of an item that has failed for good.
    failure: OnceLock<Error>,
}

impl Router {
    /// It is retried until the API timeout, which counts from the last success of any item.
    pub(crate) fn call(&self, doing: &'static str) -> Call<'_> {
        Call {
            router: self,
            doing,
            is_change: false,
            after_doubt: AfterDoubt::Repeat,
            may_split: true,
            items_per_request: QUESTIONS_PER_REQUEST,
            persistence: Persistence::UntilAllEnd,
            timeout: self.api_timeout,
            broker: None,
            objection: None,
        }
    }

    /// Like `call`. An error also tells whether an unanswered attempt may have made the change.
    ///
    /// Such an attempt is repeated, which suits a change that is the same if made twice. Any other
    /// must look at [`Destination::is_repeat`], or be [`never_repeated`](Call::never_repeated).
    pub(crate) fn change(&self, doing: &'static str) -> Call<'_> {
        Call { is_change: true, items_per_request: CHANGES_PER_REQUEST, ..self.call(doing) }
    }
}

impl<'a> Call<'a> {
    /// For a caller that retries by itself.
    pub(crate) fn once(self) -> Self {
        Self { persistence: Persistence::OneAttempt, ..self }
    }

    /// An item ends as soon as an attempt may have made its change unseen.
    pub(crate) fn never_repeated(self) -> Self {
        Self { after_doubt: AfterDoubt::Stop, ..self }
    }

    /// For a change that the broker is asked to check, and not to make.
    pub(crate) fn only_checked(self) -> Self {
        Self { after_doubt: AfterDoubt::Forget, ..self }
    }

    /// For items that must be made together or not at all.
    pub(crate) fn never_split(self) -> Self {
        Self { may_split: false, ..self }
    }

    /// An item that fails for good ends the call, and those that are left get its error.
    pub(crate) fn all_or_nothing(self) -> Self {
        Self { persistence: Persistence::UntilOneFails, ..self }
    }

    /// For items whose answers are large.
    pub(crate) fn in_requests_of(self, items_per_request: usize) -> Self {
        Self { items_per_request, ..self }
    }

    /// In place of the API timeout.
    pub(crate) fn within(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    pub(crate) fn through(self, broker: Option<i32>) -> Self {
        Self { broker, ..self }
    }

    /// Every item fails unsent, for this reason.
    pub(crate) fn refused(self, objection: &'static str) -> Self {
        Self { objection: Some(objection), ..self }
    }

    fn aim(&self, target: Result<Target>) -> Result<Target> {
        let target = match target? {
            // A request for any broker may be sent to several at once.
            Target::AnyBroker if self.is_change => Target::Controller,
            target => target,
        };
        match (self.objection, target, self.broker) {
            (Some(objection), ..) => Err(Error::usage(format!("{} {objection}", self.doing))),
            (None, target @ Target::AnyBroker, _) | (None, target, None) => Ok(target),
            (None, _, Some(broker)) => Ok(Target::Broker(broker)),
        }
    }

    pub(crate) async fn one<T, F>(
        self,
        target: Target,
        send: impl Fn(Destination<'a>) -> F,
    ) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        let send = |to, _| {
            let sending = send(to);
            async { Ok(BTreeMap::from([((), sending.await)])) }
        };
        let outcome = self.each([((), Ok(target))], send).await.remove(&());
        outcome.expect("each item has an outcome")
    }

    /// `send` makes one request for some of the keys, which are sorted. An item that has an error in
    /// place of a target is not sent.
    pub(crate) async fn each<K, T, F>(
        self,
        targets: impl IntoIterator<Item = (K, Result<Target>)>,
        send: impl Fn(Destination<'a>, Vec<K>) -> F,
    ) -> BTreeMap<K, Result<T>>
    where
        K: Ord + Clone,
        F: Future<Output = Answers<K, T>>,
    {
        let mut items = BTreeMap::new();
        for (key, target) in targets {
            items.insert(key, Item::new(self.aim(target)));
        }
        let keys = items.iter().filter(|(_, it)| !it.has_ended).map(|(key, _)| key.clone());
        let first = Step::Locate { keys: keys.collect(), after: Duration::ZERO, failures: 0 };
        let (began, items, failure) = (now(), Mutex::new(items), OnceLock::new());
        let run = Run { call: self, send, began, items, last_success: Mutex::new(began), failure };

        let mut steps = FuturesUnordered::new();
        steps.push(run.take(first));
        while run.fatal_failure().is_none() {
            let deadline = *lock(&run.last_success) + self.timeout;
            let Ok(Some(next)) = timeout_at(deadline.into(), steps.next()).await else { break };
            for step in next {
                steps.push(run.take(step));
            }
        }
        drop(steps);
        let items = std::mem::take(&mut *lock(&run.items));
        items.into_iter().map(|(key, item)| (key, run.conclude(item))).collect()
    }
}

impl<T> Item<T> {
    fn new(target: Result<Target>) -> Self {
        let (outcome, change_sent) = (target.clone().err().map(Err), Arc::default());
        Self {
            has_ended: outcome.is_some(),
            target,
            outcome,
            is_in_doubt: false,
            has_begun: false,
            change_sent,
        }
    }
}

impl<'a, K, T, S, F> Run<'a, K, T, S>
where
    K: Ord + Clone,
    S: Fn(Destination<'a>, Vec<K>) -> F,
    F: Future<Output = Answers<K, T>>,
{
    /// Gives the steps that follow.
    async fn take(&self, step: Step<K>) -> Vec<Step<K>> {
        match step {
            Step::Locate { keys, after, failures } => {
                if !after.is_zero() {
                    sleep(after).await;
                }
                self.locate(keys, failures).await
            }
            Step::Send { mut requests, to, metadata, failures } => {
                let Some(keys) = requests.pop() else { return Vec::new() };
                let mut outcomes = self.attempt(&keys, &to, &metadata).await;
                let blames_all =
                    |outcome: &Result<T>| outcome.as_ref().is_err_and(policy::may_blame_batch);
                let may_split =
                    self.call.may_split && keys.iter().all(|key| self.may_send_again(key));
                if keys.len() > 1 && may_split && outcomes.iter().all(blames_all) {
                    requests.extend(keys.chunks(keys.len().div_ceil(2)).rev().map(<[K]>::to_vec));
                    outcomes.clear();
                }
                let retry = self.record(keys.into_iter().zip(outcomes), to.as_ref(), failures);
                retry.into_iter().chain([Step::Send { requests, to, metadata, failures }]).collect()
            }
        }
    }

    async fn locate(&self, keys: Vec<K>, failures: u32) -> Vec<Step<K>> {
        let target = |key| lock(&self.items)[key].target.clone().ok();
        let targets = Vec::from_iter(keys.iter().filter_map(target));
        let (locations, metadata) = self.call.router.locate(&targets).await;
        let (mut by_broker, mut lost) = (BTreeMap::<_, Vec<K>>::new(), Vec::new());
        for (key, location) in keys.into_iter().zip(locations) {
            match location {
                Ok(location) => {
                    let is_repeat = lock(&self.items)[&key].is_in_doubt;
                    by_broker.entry((location, is_repeat)).or_default().push(key);
                }
                Err(error) => lost.push((key, Err(error))),
            }
        }
        let send = |((to, _), keys): ((Location, bool), Vec<K>)| {
            let requests =
                keys.chunks(self.call.items_per_request).rev().map(<[K]>::to_vec).collect();
            Step::Send { requests, to, metadata: metadata.clone(), failures }
        };
        by_broker.into_iter().map(send).chain(self.record(lost, None, failures)).collect()
    }

    /// Makes one request, and gives an outcome for each key.
    async fn attempt(&self, keys: &[K], to: &Location, metadata: &Arc<Metadata>) -> Vec<Result<T>> {
        let (Call { router, is_change, .. }, change_sent) =
            (self.call, Arc::<OnceLock<_>>::default());
        let mut is_repeat = false;
        self.edit(keys, |item| {
            item.change_sent = change_sent.clone();
            is_repeat |= item.is_in_doubt;
        });
        let (location, metadata) = (to.clone(), metadata.clone());
        let destination =
            Destination { router, location, metadata, is_change, is_repeat, change_sent };
        let mut answers = (self.send)(destination, keys.to_vec()).await;

        let mut items = lock(&self.items);
        let outcome = |key: &K| {
            let omitted = || Error::new(ErrorKind::Protocol, "the broker's answer leaves it out");
            let answer = answers.as_mut().map_err(|error| error.clone()).and_then(|answers| {
                answers.remove(key).unwrap_or_else(|| Err(omitted().retriable(true)))
            });
            let item = items.get_mut(key).expect("only items are sent");
            let change_sent = std::mem::take(&mut item.change_sent);
            answer.map_err(|error| {
                item.has_begun |= error.may_be_written();
                item.is_in_doubt |= self.call.after_doubt != AfterDoubt::Forget
                    && change_sent.get().is_some_and(|api| policy::leaves_doubt(*api, &error));
                let Ok(Target::Coordinator(coordinator)) = &item.target else { return error };
                if error.is_retriable() {
                    router.forget_coordinator(coordinator);
                }
                coordinator.name_in(error)
            })
        };
        keys.iter().map(outcome).collect()
    }

    /// Gives the step that retries those whose failure may pass.
    fn record(
        &self,
        outcomes: impl IntoIterator<Item = (K, Result<T>)>,
        sent_to: Option<&Address>,
        failures: u32,
    ) -> Option<Step<K>> {
        let (mut keys, mut cause, now) = (Vec::new(), None, now());
        for (key, outcome) in outcomes {
            let may_retry =
                self.call.persistence != Persistence::OneAttempt && self.may_send_again(&key);
            let has_ended = match &outcome {
                Ok(_) => {
                    *lock(&self.last_success) = now;
                    true
                }
                Err(error) if may_retry && may_pass(error, now - self.began) => {
                    cause = Some(error.clone());
                    false
                }
                Err(error) => {
                    self.failure.get_or_init(|| error.clone());
                    true
                }
            };
            let mut outcome = Some(outcome);
            self.edit(std::slice::from_ref(&key), |item| {
                (item.outcome, item.has_ended) = (outcome.take(), has_ended);
            });
            keys.extend((!has_ended).then_some(key));
        }
        let (router, cause) = (self.call.router, cause?);
        router.directory.dialer().observer.count_retry(sent_to);
        let after = router.backoff.delay_after(&cause, failures);
        Some(Step::Locate { keys, after, failures: failures.saturating_add(1) })
    }

    fn may_send_again(&self, key: &K) -> bool {
        self.call.after_doubt != AfterDoubt::Stop || !lock(&self.items)[key].is_in_doubt
    }

    fn edit(&self, keys: &[K], mut change: impl FnMut(&mut Item<T>)) {
        let mut items = lock(&self.items);
        keys.iter().for_each(|key| change(items.get_mut(key).expect("only items are sent")));
    }

    fn fatal_failure(&self) -> Option<&Error> {
        self.failure.get().filter(|_| self.call.persistence == Persistence::UntilOneFails)
    }

    fn conclude(&self, item: Item<T>) -> Result<T> {
        let Call { router, doing, timeout, after_doubt, .. } = self.call;
        let error = match item.outcome {
            Some(Ok(value)) => return Ok(value),
            Some(Err(error)) if item.has_ended => error,
            last => {
                // It may be the coordinator that has not answered.
                if let Ok(Target::Coordinator(coordinator)) = &item.target {
                    router.forget_coordinator(coordinator);
                }
                let timed_out = || timed_out(doing, timeout, last.and_then(Result::err));
                self.fatal_failure().cloned().unwrap_or_else(timed_out)
            }
        };
        let may_be_made = item.is_in_doubt || item.has_begun || item.change_sent.get().is_some();
        if !may_be_made || after_doubt == AfterDoubt::Forget {
            return Err(error);
        }
        let (kind, is_retriable) =
            (error.kind(), error.is_retriable() && after_doubt == AfterDoubt::Repeat);
        Err(error
            .escalate(kind, "the outcome is unknown")
            .retriable(is_retriable)
            .in_doubt(true)
            .with_advice("an attempt went unanswered, and may have made the change"))
    }
}
