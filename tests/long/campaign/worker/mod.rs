//! A client in a process of its own. It prints each fact as it happens, so a kill loses none.

mod copier;
mod facade;
mod handlers;
mod member;
mod sharer;
mod sinker;
mod streams;
mod writers;

use std::alloc::System;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;
use std::{fs, io, process, thread};

use gracchus::{Client, Error, ErrorKind};
use serde::{Deserialize, Serialize};
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};
use test_support::missing::Schemas;
use test_support::proxy::Proxy;
use tokio::runtime::Handle;
use tokio::task::{JoinHandle, block_in_place};
use tokio::time::sleep;

use crate::crew::SEATS;
use crate::history::{Entry, Fact, Group, Id, Role, Usage, WorkerId, now};

/// Short enough that faults outlast them.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(3);
const API_TIMEOUT: Duration = Duration::from_secs(8);
/// The cluster's own for KIP-848, and the same for the classic protocol.
const SESSION_TIMEOUT: Duration = Duration::from_secs(6);
const SAMPLE_EVERY: Duration = Duration::from_secs(1);

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

static STOPPING: AtomicBool = AtomicBool::new(false);
/// The worker's own tasks, which are not the client's.
static OWN_TASKS: AtomicU64 = AtomicU64::new(0);
static IDS_TAKEN: AtomicU64 = AtomicU64::new(0);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Brief {
    pub id: WorkerId,
    pub role: Role,
    /// A worker that takes another's place has its seat, and so its transactional id.
    pub seat: usize,
    pub seed: u64,
    pub bootstrap: String,
    pub proxy_port: u16,
    pub directory: PathBuf,
}

/// Works until standard input ends.
pub async fn run(brief: Brief) {
    let report_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report_panic(panic);
        process::exit(101);
    }));
    thread::spawn(|| {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        STOPPING.store(true, Relaxed);
    });
    brief.tell(Fact::Started(brief.role));
    tokio::spawn(sample_usage(brief.clone()));

    match brief.role {
        Role::Member(Group::Rdkafka) => return block_in_place(|| facade::read(&brief)),
        // The writer that is restarted takes turns between the two APIs.
        Role::Idempotent if brief.seat >= SEATS / 2 && brief.id.is_multiple_of(2) => {
            return block_in_place(|| facade::write(&brief));
        }
        _ => {}
    }
    let Brief { id, proxy_port, .. } = brief;
    let builder = Client::builder(&brief.bootstrap)
        .client_id(format!("worker-{id}"))
        .connector(move |_, port| Proxy::dial(proxy_port, id, port))
        .connect_timeout(REQUEST_TIMEOUT)
        .request_timeout(REQUEST_TIMEOUT)
        .api_timeout(API_TIMEOUT);
    let builder = match brief.role {
        // This is also how often they ask for the cluster's transaction.version.
        Role::Transactional | Role::Copier | Role::Mirror | Role::Sinker => {
            builder.metadata_max_age(Duration::from_secs(3))
        }
        _ => builder,
    };
    let Some(client) = brief.insist(async || builder.clone().connect().await).await else { return };
    match brief.role {
        Role::Idempotent => writers::idempotent(&brief, &client).await,
        Role::Transactional => writers::transactional(&brief, &client).await,
        Role::Keyed => writers::keyed(&brief, &client).await,
        Role::Copier | Role::Mirror => copier::run(&brief, &client).await,
        Role::Sinker => sinker::run(&brief, &client).await,
        Role::Handler => handlers::run(&brief, &client).await,
        Role::Sharer { by_batch } => sharer::run(&brief, &client, by_batch).await,
        Role::Member(Group::Streams) => streams::run(&brief, &client).await,
        Role::Member(group) => member::run(&brief, &client, group).await,
    }
}

fn is_stopping() -> bool {
    STOPPING.load(Relaxed)
}

/// Spawns a task that is left out of the count of the client's.
fn spawn_own(work: impl Future<Output = ()> + Send + 'static) -> JoinHandle<()> {
    OWN_TASKS.fetch_add(1, Relaxed);
    tokio::spawn(async move {
        work.await;
        OWN_TASKS.fetch_sub(1, Relaxed);
    })
}

impl Brief {
    /// They are missing now and then, for up to two seconds.
    fn schemas(&self) -> Schemas {
        Schemas::new(self.rng(), 200, 2000)
    }

    fn tell(&self, fact: Fact) {
        let entry = Entry { at: now(), by: self.id, fact };
        println!("{}", serde_json::to_string(&entry).unwrap());
    }

    fn new_id(&self) -> Id {
        Id::from(self.id) << 32 | IDS_TAKEN.fetch_add(1, Relaxed)
    }

    fn rng(&self) -> fastrand::Rng {
        fastrand::Rng::with_seed(self.seed ^ Id::from(self.id) << 32)
    }

    /// Logs an error that faults explain, and reports any other.
    fn note(&self, error: &Error) {
        use ErrorKind::*;
        match error.kind() {
            Unreachable | Timeout | Broker | NotOwner | Fenced | Aborted | NotKafka => {
                tracing::info!("{error}");
            }
            UnknownTopic | TopicRecreated if self.role == Role::Keyed => tracing::info!("{error}"),
            Handler if self.role == Role::Handler => tracing::info!("{error}"),
            LockLost if matches!(self.role, Role::Sharer { .. }) => tracing::info!("{error}"),
            kind => self.tell(Fact::Unexpected(format!("{kind:?}: {error}"))),
        }
    }

    /// Tries until it works, or the worker is to stop.
    async fn insist<T>(&self, attempt: impl AsyncFn() -> gracchus::Result<T>) -> Option<T> {
        while !is_stopping() {
            match attempt().await {
                Ok(value) => return Some(value),
                Err(error) => self.note(&error),
            }
            sleep(Duration::from_millis(200)).await;
        }
        None
    }
}

async fn sample_usage(brief: Brief) {
    loop {
        sleep(SAMPLE_EVERY).await;
        let status = fs::read_to_string("/proc/self/status").expect("the campaign needs Linux");
        let rss = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
        let files = fs::read_dir("/proc/self/fd").unwrap().flatten();
        let targets = files.filter_map(|file| fs::read_link(file.path()).ok());
        let heap = ALLOCATOR.stats();
        brief.tell(Fact::Usage(Usage {
            rss_kib: rss.trim_end_matches("kB").trim().parse().unwrap(),
            heap_kib: heap.bytes_allocated.saturating_sub(heap.bytes_deallocated) as u64 / 1024,
            tasks: (Handle::current().metrics().num_alive_tasks() as u64)
                .saturating_sub(OWN_TASKS.load(Relaxed)),
            sockets: targets.filter(|to| to.to_string_lossy().starts_with("socket:")).count()
                as u64,
        }));
    }
}
