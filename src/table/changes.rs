//! Watching a table change.

use std::fmt;
use std::sync::Arc;

use tokio::sync::broadcast::{self, error::RecvError};

/// What has happened to a table.
#[non_exhaustive]
pub enum Change<K, V> {
    /// A key has been given a value.
    #[non_exhaustive]
    Set {
        /// The key.
        key: K,
        /// Its new value.
        value: Arc<V>,
    },
    /// A key that had a value has none any more.
    #[non_exhaustive]
    Removed {
        /// The key.
        key: K,
    },
    /// Any key may have changed, so look at the table again. Either the watcher has fallen 4,096
    /// changes behind, or the table has been loaded anew.
    Missed,
}

/// The changes of a table, in order. It comes from [`Table::changes`](super::Table::changes).
///
/// A slow watcher never holds the table up.
pub struct Changes<K, V>(pub(super) Option<broadcast::Receiver<Change<K, V>>>);

impl<K: Clone, V> Changes<K, V> {
    /// The next change, or `None` once the table has stopped. The table shows a change by the time
    /// that it comes here. It is safe to cancel.
    pub async fn recv(&mut self) -> Option<Change<K, V>> {
        let receiver = self.0.as_mut()?;
        match receiver.recv().await {
            Ok(change) => Some(change),
            Err(RecvError::Lagged(_)) => {
                // The watcher will look at the table, which has all that still waits here.
                *receiver = receiver.resubscribe();
                Some(Change::Missed)
            }
            Err(RecvError::Closed) => None,
        }
    }
}

// Deriving this would ask the same of `V`.
impl<K: Clone, V> Clone for Change<K, V> {
    fn clone(&self) -> Self {
        match self {
            Self::Set { key, value } => Self::Set { key: key.clone(), value: value.clone() },
            Self::Removed { key } => Self::Removed { key: key.clone() },
            Self::Missed => Self::Missed,
        }
    }
}

/// Keys and values stay out, as they may be anyone's data.
impl<K, V> fmt::Debug for Change<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Set { .. } => f.debug_struct("Set").finish_non_exhaustive(),
            Self::Removed { .. } => f.debug_struct("Removed").finish_non_exhaustive(),
            Self::Missed => f.write_str("Missed"),
        }
    }
}

impl<K, V> fmt::Debug for Changes<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Changes").finish_non_exhaustive()
    }
}
