//! Making sure that a new connection leads to the client's cluster.
//!
//! Offsets, producer ids and sequence numbers mean something only in the cluster that gave them. An
//! address may lead to another at any time, so each connection is checked before it is used.

use gracchus_protocol::messages::metadata::{DescribeClusterRequest, MetadataRequest};

use super::Dialer;
use super::connection::Connection;
use crate::{Error, ErrorKind, Result};

impl Connection {
    pub(super) async fn check_cluster_id(&self, dialer: &Dialer) -> Result<()> {
        let Some(ours) = dialer.cluster_id.get() else { return Ok(()) };
        let describe = DescribeClusterRequest::of_brokers();
        if self.versions.highest_for(&describe).is_ok() {
            let described = self.call(dialer, &describe).await.map_err(|failure| failure.error)?;
            if described.response.cluster_id == *ours {
                return Ok(());
            }
        }
        // Metadata has the last word, since that is where our id came from.
        let metadata = self.call(dialer, &MetadataRequest::of([])).await;
        match metadata.map_err(|failure| failure.error)?.response.cluster_id {
            Some(theirs) if theirs != *ours && !theirs.is_empty() => {
                let address = &self.address;
                let message = format!("{address} is in cluster {theirs:?}, and not in {ours:?}");
                // The rest of our cluster may be well, and know where its brokers are now.
                Err(Error::new(ErrorKind::ClusterReplaced, message).retriable(true))
            }
            _ => Ok(()),
        }
    }
}
