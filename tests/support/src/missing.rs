//! A deserializer that needs schemas from a source that is slow, and now and then is down.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fastrand::Rng;
use gracchus::typed::{Missing, Unavailable};
use gracchus::{Deserializer, OwnedRecord};
use tokio::time::{Instant, sleep};

/// It parses nothing. Each stretch of a partition's offsets only needs a schema of its own.
#[derive(Clone)]
pub struct Schemas(Arc<Mutex<Source>>);

struct Source {
    rng: Rng,
    records_per_schema: i64,
    longest_outage_millis: u64,
    down_until: Instant,
    fetched: BTreeSet<NotFetched>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct NotFetched(i32, i64);

impl Schemas {
    pub fn new(rng: Rng, records_per_schema: i64, longest_outage_millis: u64) -> Self {
        let (down_until, fetched) = (Instant::now(), BTreeSet::new());
        Self(Arc::new(Mutex::new(Source {
            rng,
            records_per_schema,
            longest_outage_millis,
            down_until,
            fetched,
        })))
    }

    /// Ends the outages, for good.
    pub fn calm_down(&self) {
        let mut source = self.0.lock().unwrap();
        (source.longest_outage_millis, source.down_until) = (0, Instant::now());
    }

    async fn fetch(self, schema: NotFetched) -> Result<(), Unavailable> {
        let delay = self.0.lock().unwrap().rng.u64(..20);
        sleep(Duration::from_millis(delay)).await;
        let source = &mut *self.0.lock().unwrap();
        if source.down_until <= Instant::now() && source.rng.u8(..10) == 0 {
            // Most outages are short.
            let millis = source.rng.u64(..=source.longest_outage_millis) >> source.rng.u8(..6);
            source.down_until = Instant::now() + Duration::from_millis(millis);
        }
        if Instant::now() < source.down_until {
            return Err(Unavailable::outage("the schemas are out of reach"));
        }
        source.fetched.insert(schema);
        Ok(())
    }
}

impl Deserializer for Schemas {
    type Output = ();
    type Error = NotFetched;

    fn deserialize(&mut self, record: &OwnedRecord) -> Result<(), NotFetched> {
        let source = self.0.lock().unwrap();
        let schema = NotFetched(record.partition(), record.offset() / source.records_per_schema);
        if source.fetched.contains(&schema) { Ok(()) } else { Err(schema) }
    }

    fn missing(&mut self, &schema: &NotFetched) -> Option<Missing> {
        let schemas = self.clone();
        Some(Missing::new(move || schemas.clone().fetch(schema)))
    }
}

impl std::fmt::Display for NotFetched {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{self:?}")
    }
}

impl std::error::Error for NotFetched {}
