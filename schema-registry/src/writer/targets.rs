//! What a writer has learnt of each topic: the schema to name, and how to write under it.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use arc_swap::ArcSwap;
use gracchus::typed::{Output, Part};
use tokio::runtime::Handle;
use tokio::time::{Instant, sleep};

use super::options::{Options, SchemaChoice};
use super::{Encode, Encoding};
use crate::client::{Flights, Submission};
use crate::framing::header_name;
use crate::{Error, ErrorKind, Framing, Registered, Registry, Result, Schema, SchemaId};

/// After a failure to get the latest schema, the old one is used for this long before another try.
const REFRESH_PAUSE: Duration = Duration::from_secs(5);

type Prepare<T> = Box<dyn Fn(&Schema) -> Result<Encoding<T>> + Send + Sync>;

/// What a writer writes, whatever its options.
pub struct Source<T: ?Sized> {
    pub registry: Registry,
    pub own: Option<Schema>,
    pub record_name: Option<String>,
    pub prepare: Prepare<T>,
}

pub struct Targets<T: ?Sized> {
    pub source: Arc<Source<T>>,
    pub options: Options,
    /// By topic, for keys and for values. None is ever removed, so a send that has found its target
    /// can count on it.
    found: [ArcSwap<BTreeMap<String, Arc<Target<T>>>>; 2],
    searches: Flights<(String, usize)>,
}

struct Target<T: ?Sized> {
    id: SchemaId,
    /// The id as it is written, and any indexes.
    frame: Vec<u8>,
    encode: Encode<T>,
    /// When to ask whether it is still the latest.
    stale_at: Option<Instant>,
    is_being_refreshed: AtomicBool,
}

fn index(part: Part) -> usize {
    usize::from(part == Part::Value)
}

impl<T: ?Sized + 'static> Targets<T> {
    pub fn new(source: Arc<Source<T>>, options: Options) -> Self {
        Self { source, options, found: Default::default(), searches: Flights::default() }
    }

    pub fn has(&self, topic: &str, part: Part) -> bool {
        self.found[index(part)].load().contains_key(topic)
    }

    pub fn write(self: &Arc<Self>, data: &T, output: &mut Output<'_>) -> Result<()> {
        let (topic, part) = (output.topic(), output.part());
        let found = self.found[index(part)].load();
        let Some(target) = found.get(topic) else {
            let message =
                "the schema's id is not known yet; call the writer's prepare before try_send";
            return Err(Error::new(ErrorKind::NotFetched, message));
        };
        if target.stale_at.is_some_and(|at| Instant::now() >= at) {
            self.refresh(target, topic, part);
        }
        match self.options.framings[index(part)] {
            Framing::Prefix => output.buffer().extend_from_slice(&target.frame),
            Framing::Header => output.header(header_name(part), &target.frame),
        }
        (target.encode)(data, output.buffer()).map_err(|error| error.with_schema_id(target.id))
    }

    /// Makes one attempt, which all who ask meanwhile share.
    pub async fn find(self: &Arc<Self>, topic: &str, part: Part) -> Result<()> {
        let (targets, name) = (self.clone(), topic.to_owned());
        let search = async move {
            if targets.has(&name, part) { Ok(()) } else { targets.ask_and_keep(&name, part).await }
        };
        self.searches.join((topic.to_owned(), index(part)), search).await
    }

    /// Sends go on under the old schema meanwhile, so an outage does not stop them.
    fn refresh(self: &Arc<Self>, stale: &Arc<Target<T>>, topic: &str, part: Part) {
        let Ok(runtime) = Handle::try_current() else { return };
        if stale.is_being_refreshed.swap(true, Ordering::Relaxed) {
            return;
        }
        let (targets, stale, topic): (_, Weak<_>, _) =
            (self.clone(), Arc::downgrade(stale), topic.to_owned());
        runtime.spawn(async move {
            let Err(error) = targets.ask_and_keep(&topic, part).await else { return };
            // An outage has been logged where it began.
            if error.kind() != ErrorKind::Unavailable {
                tracing::warn!(topic, "going on with an earlier schema: {error}");
            }
            sleep(REFRESH_PAUSE).await;
            stale.upgrade().inspect(|it| it.is_being_refreshed.store(false, Ordering::Relaxed));
        });
    }

    async fn ask_and_keep(&self, topic: &str, part: Part) -> Result<()> {
        let (registered, is_latest) = self.ask(topic, part).await?;
        let number = SchemaId::Number(registered.id());
        let fault = |error: Error| error.with_schema_id(number);
        // Such a rule may be what encrypts a field, which must not then be written in the clear.
        if registered.has_rules {
            let message =
                "the schema has the rules of a data contract, which this client cannot run";
            return Err(fault(Error::new(ErrorKind::Unsupported, message)));
        }
        let id = match self.options.framings[index(part)] {
            Framing::Prefix => number,
            Framing::Header => registered.guid.ok_or_else(|| {
                let message = "the registry gives no GUID, which the header needs; use the prefix";
                fault(Error::new(ErrorKind::Unsupported, message))
            })?,
        };
        let Encoding { indexes, encode } =
            (self.source.prepare)(registered.schema()).map_err(fault)?;
        let stale_at =
            is_latest.then(|| Instant::now() + self.source.registry.defaults().latest_ttl);
        let frame = [id.framed(), indexes].concat();
        let target =
            Arc::new(Target { id, frame, encode, stale_at, is_being_refreshed: false.into() });
        self.found[index(part)].rcu(|before| {
            let mut found = BTreeMap::clone(before);
            found.insert(topic.to_owned(), target.clone());
            found
        });
        Ok(())
    }

    /// Also tells whether the schema was chosen for being the latest.
    async fn ask(&self, topic: &str, part: Part) -> Result<(Registered, bool)> {
        let Source { registry, own, record_name, .. } = &*self.source;
        registry.defaults().bar_to_writing.clone().map_or(Ok(()), Err)?;
        if self.options.is_choice_in_doubt && own.is_some() {
            return Err(Error::config(
                "use.latest.version and use.schema.id need auto.register.schemas=false",
            ));
        }
        let Options { choice, normalizes, strategies, .. } = &self.options;
        if let SchemaChoice::Id(id) = *choice {
            let found = registry.by_id(SchemaId::Number(id)).await;
            return Ok((found.map_err(|it| it.with_schema_id(SchemaId::Number(id)))?.0, false));
        }
        let subject =
            strategies[index(part)].subject(registry, topic, part, record_name.as_deref()).await?;
        match own.as_ref().filter(|_| *choice != SchemaChoice::Latest) {
            Some(own) => {
                let how = Submission {
                    registers: *choice == SchemaChoice::Register,
                    normalizes: *normalizes,
                };
                Ok((registry.submit(&subject, own, how).await?, false))
            }
            None => Ok((registry.latest(subject).await?, true)),
        }
    }
}
