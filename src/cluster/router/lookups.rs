//! Sharing one Metadata request among all who wait for one.
//!
//! One request of each kind is in flight at a time. Whoever comes meanwhile adds their topics to the
//! next, so that nobody gets an answer that is older than their call. A request is given up once nobody
//! waits for it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared, WeakShared};
use gracchus_protocol::messages::metadata::{MetadataRequest, MetadataResponse};

use super::Router;
use super::directory::Directory;
use crate::Result;
use crate::cluster::metadata::Topics;
use crate::runtime::lock;

/// The topics in its response are sorted by name.
type Asking = BoxFuture<'static, Result<Arc<MetadataResponse>>>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    AllTopics,
    Named,
    Creating,
}

/// The latest lookup of each kind.
#[derive(Default)]
pub(super) struct Lookups(Mutex<BTreeMap<Kind, Lookup>>);

struct Lookup {
    /// It is taken when the request is sent.
    topics: Arc<Mutex<Option<Topics>>>,
    answer: WeakShared<Asking>,
}

impl Router {
    pub(in crate::cluster) async fn look_up(
        &self,
        topics: Option<Topics>,
        may_create: bool,
    ) -> Result<MetadataResponse> {
        let Some(topics) = topics else {
            let all = self.lookups.join(Kind::AllTopics, &Topics::new(), &self.directory).await?;
            return Ok(Arc::unwrap_or_clone(all));
        };
        let kind = if may_create { Kind::Creating } else { Kind::Named };
        let shared = self.lookups.join(kind, &topics, &self.directory).await?;
        let find = |name| shared.topics.binary_search_by_key(&name, |topic| &topic.name).ok();
        Ok(MetadataResponse {
            topics: topics.iter().filter_map(find).map(|at| shared.topics[at].clone()).collect(),
            brokers: shared.brokers.clone(),
            cluster_id: shared.cluster_id.clone(),
            ..*shared
        })
    }
}

impl Lookups {
    fn join(&self, kind: Kind, topics: &Topics, directory: &Arc<Directory>) -> Shared<Asking> {
        let mut lookups = lock(&self.0);
        let latest = lookups.get(&kind).and_then(|it| Some((&it.topics, it.answer.upgrade()?)));
        if let Some((wanted, answer)) = &latest
            && let Some(wanted) = &mut *lock(wanted)
        {
            wanted.extend(topics.iter().cloned());
            return answer.clone();
        }
        let in_flight = latest.map(|(_, answer)| answer);
        let topics = Arc::new(Mutex::new(Some(topics.clone())));
        let answer = ask(directory.clone(), kind, topics.clone(), in_flight).boxed().shared();
        lookups.extend(answer.downgrade().map(|answer| (kind, Lookup { topics, answer })));
        answer
    }
}

async fn ask(
    directory: Arc<Directory>,
    kind: Kind,
    topics: Arc<Mutex<Option<Topics>>>,
    in_flight: Option<Shared<Asking>>,
) -> Result<Arc<MetadataResponse>> {
    if let Some(in_flight) = in_flight {
        let _ = in_flight.await;
    }
    let named = MetadataRequest::of(lock(&topics).take().unwrap_or_default());
    let request = match kind {
        Kind::AllTopics => MetadataRequest::default(),
        Kind::Named => named,
        Kind::Creating => MetadataRequest { allow_auto_topic_creation: true, ..named },
    };
    let asking = || {
        let (directory, request) = (directory.clone(), request.clone());
        async move { directory.ask_metadata(&request).await }
    };
    let mut response = directory.dialer().on_own_runtime(asking).await?;
    response.topics.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(Arc::new(response))
}
