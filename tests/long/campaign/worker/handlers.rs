//! A group's member that runs handlers by key, which are slow, fail, time out and give way.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fastrand::Rng;
use gracchus::process::{Attempt, Failure, Retry};
use gracchus::{Client, ConsumerHandle};
use test_support::missing::Schemas;
use tokio::time::sleep;

use super::{Brief, is_stopping, member, writers};
use crate::history::{CONCURRENCY, DEAD_LETTERS, Fact, Group, Id, Place, decode};

const DRAIN_TIMEOUT: Duration = Duration::from_secs(1);
/// One try in 200 may take this long, which outlasts the drain timeout and its own.
const SLOW_MILLIS: u64 = 2000;
const TRY_TIMEOUT: Duration = Duration::from_millis(1500);
const QUICK_MILLIS: u64 = 20;
/// One record in so many fails every time.
const POISON_EVERY: Id = 101;

struct Handler {
    brief: Brief,
    rng: Mutex<Rng>,
    schemas: Schemas,
    /// For as long as its last try is not revoked, a partition is in the same ownership.
    last_tries: Mutex<BTreeMap<Place, Attempt>>,
}

/// Tells of the end of a try, also when it is cancelled.
struct Try<'a> {
    brief: &'a Brief,
    place: Place,
    offset: i64,
    is_handled: bool,
}

pub async fn run(brief: &Brief, client: &Client) {
    let mut rng = brief.rng();
    let protocol_of = [Group::Eager, Group::Cooperative, Group::Kip848][(brief.seed % 3) as usize];
    // A dead letter that cannot be written ends the run.
    while !is_stopping() {
        let builder = member::builder(client, protocol_of).group(Group::Handlers.name());
        let consumer = member::subscribe(builder.drain_timeout(DRAIN_TIMEOUT), &mut rng);
        let (handle, last_tries) = (consumer.handle(), Mutex::default());
        let schemas = brief.schemas();
        let handler =
            Arc::new(Handler { brief: brief.clone(), rng: rng.fork().into(), schemas, last_tries });
        let noter = brief.clone();
        let processor = consumer
            .process(move |attempt| handler.clone().handle(attempt))
            .concurrency(CONCURRENCY)
            .retry(Retry::exponential(2))
            .timeout(TRY_TIMEOUT)
            .dead_letters(writers::builder(client, &mut rng).build().unwrap(), DEAD_LETTERS)
            .on_error(move |error| {
                noter.note(&error);
                Ok(())
            });
        if let Err(error) = processor.run_until(watch_health(brief, handle)).await {
            brief.note(&error);
        }
    }
}

/// Returns when the worker is to stop. No fault of the campaign is one that a restart would mend.
async fn watch_health(brief: &Brief, handle: ConsumerHandle) {
    while !is_stopping() {
        let health = handle.health();
        if !health.is_alive() {
            return brief.tell(Fact::Unexpected(format!("not alive: {health}")));
        }
        sleep(Duration::from_millis(100)).await;
    }
}

impl Handler {
    async fn handle(self: Arc<Self>, attempt: Attempt) -> Result<(), Failure> {
        // This must not finish the record.
        if attempt.parse(self.schemas.clone()).is_err() {
            return Ok(());
        }
        let Some(record) = attempt.value().and_then(decode) else {
            self.brief.tell(Fact::Unexpected(format!("{attempt:?} holds a damaged value")));
            return Ok(());
        };
        let (mut this_try, mut rng) =
            (self.begin(&attempt, record), self.rng.lock().unwrap().fork());
        let longest = if rng.u8(..200) == 0 { SLOW_MILLIS } else { QUICK_MILLIS };
        let (duration, gives_way) = (Duration::from_millis(rng.u64(..longest)), rng.bool());
        tokio::select! {
            revoked = attempt.revoked(), if gives_way => return Err(revoked),
            () = sleep(duration) => {}
        }
        if record.is_multiple_of(POISON_EVERY) || rng.u8(..50) == 0 {
            return Err("on purpose".into());
        }
        this_try.is_handled = true;
        Ok(())
    }

    fn begin(&self, attempt: &Attempt, record: Id) -> Try<'_> {
        let (place, offset) = (Place::of(attempt.topic_partition()), attempt.offset());
        // The lock keeps the facts of one partition in order.
        let mut last_tries = self.last_tries.lock().unwrap();
        last_tries.retain(|_, last| !last.is_revoked());
        if last_tries.insert(place, attempt.clone()).is_none() || attempt.is_revoked() {
            self.brief.tell(Fact::Assigned(vec![place]));
        }
        self.brief.tell(Fact::Trying { place, offset, record });
        Try { brief: &self.brief, place, offset, is_handled: false }
    }
}

impl Drop for Try<'_> {
    fn drop(&mut self) {
        let Self { place, offset, is_handled, .. } = *self;
        self.brief.tell(Fact::Tried { place, offset, is_handled });
    }
}
