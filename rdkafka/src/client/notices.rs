//! What waits to be told to the context, until the application polls.

use std::collections::VecDeque;
use std::fmt;
use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use crate::config::RDKafkaLogLevel;
use crate::error::RDKafkaErrorCode;
use crate::runtime::lock;

/// A client that is never polled keeps only the latest notices, within both limits.
const MOST_NOTICES: usize = 10_000;
const MOST_BYTES: usize = 16 << 20;

#[derive(Debug)]
pub(crate) enum Notice {
    Log { level: RDKafkaLogLevel, facility: &'static str, message: String },
    Statistics(Vec<u8>),
    Error { code: RDKafkaErrorCode, reason: String, is_fatal: bool },
    TokenWanted,
}

impl Notice {
    fn bytes(&self) -> usize {
        match self {
            Self::Log { message: text, .. } | Self::Error { reason: text, .. } => text.len(),
            Self::Statistics(json) => json.len(),
            Self::TokenWanted => 0,
        }
    }

    /// These two are never posted again.
    fn is_vital(&self) -> bool {
        matches!(self, Self::TokenWanted | Self::Error { is_fatal: true, .. })
    }
}

/// Clones share one queue.
#[derive(Clone, Default)]
pub(crate) struct Notices(Arc<Shared>);

#[derive(Default)]
struct Shared {
    queue: Mutex<Queue>,
    len: AtomicUsize,
    log_level: AtomicU8,
}

#[derive(Default)]
struct Queue {
    notices: VecDeque<Notice>,
    bytes: usize,
    listener: Option<Arc<dyn Fn() + Send + Sync>>,
    is_closed: bool,
}

impl Notices {
    pub(crate) fn post(&self, notice: Notice) {
        let mut queue = lock(&self.0.queue);
        if queue.is_closed {
            return;
        }
        queue.make_room_for(&notice);
        queue.bytes += notice.bytes();
        match notice {
            // Connections wait for it, so it does not wait its turn.
            Notice::TokenWanted => queue.notices.push_front(notice),
            _ => queue.notices.push_back(notice),
        }
        self.0.len.store(queue.notices.len(), Ordering::SeqCst);
        let listener = queue.listener.clone();
        drop(queue);
        listener.inspect(|listener| listener());
    }

    pub(crate) fn pop(&self) -> Option<Notice> {
        if self.is_empty() {
            return None;
        }
        let mut queue = lock(&self.0.queue);
        let notice = queue.notices.pop_front()?;
        queue.bytes -= notice.bytes();
        self.0.len.store(queue.notices.len(), Ordering::SeqCst);
        Some(notice)
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.0.len.load(Ordering::SeqCst)
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// `listener` is called after each later post, until the client is dropped. Notices may be
    /// waiting already.
    pub(crate) fn on_post(&self, listener: impl Fn() + Send + Sync + 'static) {
        let _replaced = lock(&self.0.queue).listener.replace(Arc::new(listener));
    }

    pub(super) fn close(&self) {
        let closed = Queue { is_closed: true, ..Queue::default() };
        let mut queue = lock(&self.0.queue);
        let old = std::mem::replace(&mut *queue, closed);
        self.0.len.store(0, Ordering::SeqCst);
        drop(queue);
        drop(old);
    }

    pub(super) fn set_log_level(&self, level: u8) {
        self.0.log_level.store(level, Ordering::Relaxed);
    }

    pub(super) fn log(&self, level: RDKafkaLogLevel, facility: &'static str, message: String) {
        if level as u8 <= self.0.log_level.load(Ordering::Relaxed) {
            self.post(Notice::Log { level, facility, message });
        }
    }

    pub(super) fn error(&self, code: RDKafkaErrorCode, reason: String) {
        self.post(Notice::Error { code, reason, is_fatal: false });
    }
}

impl Queue {
    fn make_room_for(&mut self, notice: &Notice) {
        while (self.notices.len() >= MOST_NOTICES || self.bytes + notice.bytes() > MOST_BYTES)
            && let Some(oldest) = self.notices.iter().position(|notice| !notice.is_vital())
        {
            self.bytes -= self.notices.remove(oldest).map_or(0, |notice| notice.bytes());
        }
    }
}

impl fmt::Debug for Notices {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Notices").field("len", &self.len()).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_queue_drops_its_oldest_notices_but_never_a_vital_one() {
        for (size, kept) in [(1, MOST_NOTICES), (1 << 20, 18)] {
            let notices = Notices::default();
            let code = RDKafkaErrorCode::Fenced;
            notices.post(Notice::Error { code, reason: String::new(), is_fatal: true });
            notices.post(Notice::TokenWanted);
            notices.post(Notice::Statistics(vec![0; size]));
            (0..kept).for_each(|_| notices.post(Notice::Statistics(vec![1; size])));
            assert_eq!(notices.len(), kept);
            assert!(matches!(notices.pop(), Some(Notice::TokenWanted)));
            assert!(matches!(notices.pop(), Some(Notice::Error { is_fatal: true, .. })));
            assert!(matches!(notices.pop(), Some(Notice::Statistics(json)) if json[0] == 1));
        }
    }

    #[test]
    fn closing_lets_go_of_a_listener_that_holds_the_queue() {
        let notices = Notices::default();
        let held = notices.clone();
        notices.on_post(move || drop(held.pop()));
        notices.post(Notice::TokenWanted);
        assert!(notices.is_empty());
        notices.close();
        notices.post(Notice::TokenWanted);
        assert!(notices.is_empty());
        assert_eq!(Arc::strong_count(&notices.0), 1);
    }
}
