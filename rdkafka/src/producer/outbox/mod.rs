//! Messages from their send until their outcome is known. Nothing here knows the context, so
//! background tasks can use all of it.
//!
//! A message whose partition cannot be told yet is *held* by its topic. Any other goes straight to the
//! native producer, and a copy waits in its partition's *lane*. When a native batch ends, its copies
//! move to the inbox together. The state's lock comes before the inbox's and the native producer's.

mod failing;
mod figures;
mod holding;
mod lane;
mod sending;
mod topic;

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::Duration;

use tokio::sync::mpsc;

use self::lane::Lane;
pub(super) use self::sending::Refusal;
use self::topic::Topic;
use super::inbox::Inbox;
use super::settings::Settings;
use super::transactions::Standing;
use crate::client::Core;
use crate::runtime::{Task, lock};

/// How soon a flush hurries the messages that have come since it began.
const HURRY_EVERY: Duration = Duration::from_millis(5);

pub(super) struct Outbox {
    pub settings: Settings,
    pub inbox: Inbox,
    /// A transactional producer gets it in `init_transactions`.
    pub native: OnceLock<gracchus::Producer>,
    /// Weak, so that no background task is left to close the client.
    core: Weak<Core>,
    /// Tasks hold this, and so end when the state that owns them is dropped.
    this: Weak<Self>,
    state: Mutex<State>,
    /// Whether a held message may be waiting for the application's partitioner.
    has_questions: AtomicBool,
    /// Takes the numbers of the lanes in which a batch has ended.
    woken_lanes: mpsc::UnboundedSender<usize>,
    _collector: Task,
}

#[derive(Default)]
struct State {
    topics: Vec<Topic>,
    topic_numbers: HashMap<Arc<str>, usize>,
    /// Most sends go where the last one went, and then need no hashing.
    last_topic: usize,
    lanes: Vec<Lane>,
    standing: Standing,
    /// The opaques of messages that get no report, for the application's thread to drop.
    unreported: Vec<usize>,
}

impl Outbox {
    pub fn new(core: &Arc<Core>, settings: Settings) -> Arc<Self> {
        let (woken_lanes, woken) = mpsc::unbounded_channel();
        let standing = Standing::new(settings.transactional_id.is_some());
        Arc::new_cyclic(|this| Self {
            settings,
            inbox: Inbox::default(),
            native: OnceLock::new(),
            core: Arc::downgrade(core),
            this: this.clone(),
            state: Mutex::new(State { standing, ..State::default() }),
            has_questions: AtomicBool::new(false),
            woken_lanes,
            _collector: Task::spawn(lane::collect(this.clone(), woken)),
        })
    }

    /// Looks at or changes where the producer stands. No send is under way meanwhile.
    pub fn with_standing<T>(&self, change: impl FnOnce(&mut Standing) -> T) -> T {
        change(&mut lock(&self.state).standing)
    }

    /// Nothing lingers until the task is dropped.
    pub fn hurry(&self) -> Option<Task> {
        let native = self.native.get()?.clone();
        Some(Task::spawn(async move {
            loop {
                // Failures go to the delivery reports.
                let _ = native.flush().await;
                tokio::time::sleep(HURRY_EVERY).await;
            }
        }))
    }

    #[inline]
    pub fn has_questions(&self) -> bool {
        self.has_questions.load(Ordering::Acquire)
    }

    pub fn take_unreported(&self) -> Vec<usize> {
        std::mem::take(&mut lock(&self.state).unreported)
    }
}
