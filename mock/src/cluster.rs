//! The handle through which a test controls a cluster.

use std::ops::Range;
use std::sync::Arc;
use std::{fmt, io};

use crate::batch::{self, Batch};
use crate::net::Network;
use crate::shared::{Shared, lock};
use crate::state::State;
use crate::state::offsets::Commit;
use crate::{
    ClusterBuilder, Connecting, Fault, FaultHandle, Record, Request, StoredRecord, Transaction,
};

/// A running cluster. Dropping it ends its tasks and closes its connections.
///
/// Brokers have the ids 1 to N and the racks `rack-1` to `rack-N`. Each holds every partition
/// without lag, whichever replicas are listed. Partition `p` of a new topic is led by broker
/// `p % N + 1`, unless its creator chose the replicas.
///
/// # Panics
///
/// Methods panic when they are given a topic, partition or broker that does not exist.
pub struct Cluster {
    pub(crate) shared: Arc<Shared>,
    pub(crate) network: Arc<Network>,
}

/// Starting and connecting.
impl Cluster {
    /// Starts so many brokers on free loopback ports. It never waits, so cancelling it starts
    /// nothing. Panics if `brokers` is zero.
    pub async fn start(brokers: usize) -> io::Result<Self> {
        Self::builder().brokers(brokers).start().await
    }

    /// Starts so many brokers that only the [`connector`](Self::connector) reaches. Under tokio's
    /// paused clock a run repeats exactly, but for the default timestamps of records.
    ///
    /// Panics outside a tokio runtime.
    pub fn in_memory(brokers: usize) -> Self {
        Self::builder().brokers(brokers).in_memory()
    }

    /// Settings for a cluster.
    pub fn builder() -> ClusterBuilder {
        ClusterBuilder::default()
    }

    /// The cluster's id, which no other cluster has unless it was [given](ClusterBuilder::id).
    pub fn id(&self) -> String {
        self.shared.state().cluster_id.clone()
    }

    /// The present `host:port` of every broker, stopped or not, separated by commas.
    pub fn bootstrap(&self) -> String {
        let state = self.shared.state();
        let addresses = state.brokers.iter().map(|broker| broker.address.to_string());
        addresses.collect::<Vec<_>>().join(",")
    }

    /// A function that connects to a broker by host and port, for a client that takes one. It
    /// refuses addresses at which no broker of this cluster is running.
    pub fn connector(&self) -> impl Fn(String, u16) -> Connecting + Clone + Send + Sync + use<> {
        let network = self.network.clone();
        move |host, port| Box::pin(network.clone().connect(host, port))
    }
}

/// Topics and their logs.
impl Cluster {
    /// Creates a topic. Panics if it exists, its name is illegal, or it would have no partitions.
    pub fn create_topic(&self, name: &str, partitions: i32) {
        if let Err(refusal) = self.shared.change(|state| state.create_topic(name, partitions)) {
            panic!("cannot create topic {name:?}: {}", refusal.reason);
        }
    }

    /// Like [`create_topic`](Self::create_topic), but gives one of the [`codes`](crate::codes)
    /// in place of a panic.
    pub fn try_create_topic(&self, name: &str, partitions: i32) -> Result<(), i16> {
        self.shared.change(|state| state.create_topic(name, partitions)).map_err(|it| it.code)
    }

    /// How many partitions a topic has, or `None` if there is no such topic.
    pub fn partition_count(&self, topic: &str) -> Option<i32> {
        Some(self.shared.state().topics.get(topic).ok()?.partitions.len() as i32)
    }

    /// Deletes a topic, and the offsets committed for it.
    pub fn delete_topic(&self, name: &str) {
        assert!(self.shared.change(|state| state.delete_topic(name)), "no topic {name:?}");
    }

    /// Changes a setting of a topic. Any is stored, but only `max.message.bytes` has an effect.
    pub fn set_topic_config(&self, topic: &str, key: &str, value: &str) {
        let mut state = self.shared.state();
        let configs =
            state.topics.configs_mut(topic).unwrap_or_else(|_| panic!("no topic {topic:?}"));
        configs.insert(key.to_owned(), value.to_owned());
    }

    /// The names of all topics, sorted.
    pub fn topics(&self) -> Vec<String> {
        self.shared.state().topics.names().cloned().collect()
    }

    /// Grows a topic to `total` partitions. Panics if it has more.
    pub fn grow_topic_to(&self, name: &str, total: i32) {
        self.shared.change(|state| state.topics.grow(name, total, &state.brokers));
    }

    /// Writes the records as one batch, and returns their offsets. No records, no batch.
    pub fn append(
        &self,
        topic: &str,
        partition: i32,
        records: impl IntoIterator<Item: Into<Record>>,
    ) -> Range<i64> {
        let batch = batch::of_records(records, None);
        self.shared.change(|state| state.topics.expect_mut(topic, partition).append(batch))
    }

    /// Writes ready-made batches, or entries of the formats before Kafka 0.11, and returns their
    /// offsets. Nothing is checked, and only the offset and the leader epoch are overwritten; so
    /// inside a compressed entry of format 0 the offsets must be right already.
    ///
    /// Panics if an entry is too short to name its format.
    pub fn append_raw(&self, topic: &str, partition: i32, bytes: impl AsRef<[u8]>) -> Range<i64> {
        let batches = Batch::split(bytes.as_ref()).expect("an entry has at least 17 bytes");
        self.shared.change(|state| state.topics.expect_mut(topic, partition).append(batches))
    }

    /// Opens a transaction under a new producer id.
    pub fn begin_transaction(&self) -> Transaction {
        let producer_id = self.shared.state().new_producer_id();
        Transaction { shared: self.shared.clone(), producer_id }
    }

    /// The records of a partition from its start offset on, without transaction markers and
    /// without batches that cannot be decoded.
    pub fn records(&self, topic: &str, partition: i32) -> Vec<StoredRecord> {
        self.shared.state().topics.expect(topic, partition).log.records()
    }

    /// The first offset that can be fetched.
    pub fn start_offset(&self, topic: &str, partition: i32) -> i64 {
        self.shared.state().topics.expect(topic, partition).log.start()
    }

    /// The offset that the next record will have.
    pub fn end_offset(&self, topic: &str, partition: i32) -> i64 {
        self.shared.state().topics.expect(topic, partition).log.end()
    }

    /// Drops everything from `end_offset` on and raises the leader epoch, as an unclean election
    /// does. A batch that spans the cut keeps its earlier records. A transaction that loses its
    /// marker is open again, and stays so.
    pub fn truncate(&self, topic: &str, partition: i32, end_offset: i64) {
        assert!(end_offset >= 0, "cannot truncate to the negative offset {end_offset}");
        self.shared.change(|state| state.topics.expect_mut(topic, partition).truncate(end_offset));
    }

    /// Below the last stable offset, drops aborted records and all but the last of each key.
    /// Records without a key, tombstones and markers stay. Batches keep their range of offsets,
    /// and may become empty.
    pub fn compact(&self, topic: &str, partition: i32) {
        self.shared.change(|state| state.topics.expect_mut(topic, partition).log.compact());
    }

    /// Moves the start of the log up to `before`, as retention does. Panics beyond the log's end.
    pub fn delete_records(&self, topic: &str, partition: i32, before: i64) {
        self.shared
            .change(|state| state.topics.expect_mut(topic, partition).log.delete_before(before));
    }

    /// Inverts a byte under the checksum of the batch that holds `offset`, for every later fetch.
    /// [`records`](Self::records) still shows what was written. Panics if there is no such batch.
    pub fn corrupt_batch(&self, topic: &str, partition: i32, offset: i64) {
        self.shared.change(|state| state.topics.expect_mut(topic, partition).log.corrupt(offset));
    }
}

/// Committed offsets. These are gone once their topic is, so reading them never panics.
impl Cluster {
    /// The offset that a group committed last.
    pub fn committed(&self, group: &str, topic: &str, partition: i32) -> Option<i64> {
        self.shared.state().offsets.get(group, topic, partition).map(|commit| commit.offset)
    }

    /// Waits until a group's offset in a partition is `offset` or more. It waits for ever if that
    /// never happens, and is safe to cancel.
    pub async fn wait_for_commit(&self, group: &str, topic: &str, partition: i32, offset: i64) {
        while self.committed(group, topic, partition) < Some(offset) {
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
        }
    }

    /// The metadata of a group's last commit.
    pub fn committed_metadata(&self, group: &str, topic: &str, partition: i32) -> Option<String> {
        let state = self.shared.state();
        state.offsets.get(group, topic, partition).map(|commit| commit.metadata.clone())
    }

    /// The leader epoch of a group's last commit, if it had one.
    pub fn committed_leader_epoch(&self, group: &str, topic: &str, partition: i32) -> Option<i32> {
        let epoch = self.shared.state().offsets.get(group, topic, partition)?.leader_epoch;
        (epoch >= 0).then_some(epoch)
    }

    /// Commits an offset for a group, without metadata or leader epoch.
    pub fn set_committed(&self, group: &str, topic: &str, partition: i32, offset: i64) {
        let mut state = self.shared.state();
        state.topics.expect(topic, partition);
        let commit = Commit { offset, leader_epoch: -1, metadata: String::new() };
        state.offsets.store(group, topic, partition, commit);
    }

    /// Every offset stored for a group and partition, oldest first.
    pub fn commit_history(&self, group: &str, topic: &str, partition: i32) -> Vec<i64> {
        self.shared.state().offsets.history(group, topic, partition).to_vec()
    }
}

/// Leaders, coordinators and brokers.
impl Cluster {
    /// The running broker that leads a partition, if any.
    pub fn leader(&self, topic: &str, partition: i32) -> Option<i32> {
        let state = self.shared.state();
        state.topics.expect(topic, partition).running_leader(&state.brokers)
    }

    /// Makes `broker` the leader, in a new epoch. While that broker is stopped there is none.
    pub fn move_leader(&self, topic: &str, partition: i32, broker: i32) {
        self.shared.change(|state| {
            state.brokers.get(broker);
            state.topics.expect_mut(topic, partition).elect(Some(broker));
        });
    }

    /// Leaves a partition without a leader until it is [moved](Self::move_leader). Metadata shows
    /// its leader and epoch as -1.
    pub fn remove_leader(&self, topic: &str, partition: i32) {
        self.shared.change(|state| state.topics.expect_mut(topic, partition).elect(None));
    }

    /// The broker in charge of a group, or of the transactional id of that name.
    pub fn coordinator(&self, group: &str) -> i32 {
        self.shared.state().coordinators.of(group)
    }

    /// Puts `broker` in charge of a group. While that broker is stopped there is no coordinator.
    /// The group keeps its members, whose sessions start afresh.
    pub fn move_coordinator(&self, group: &str, broker: i32) {
        self.change_coordinators(|state| {
            state.brokers.get(broker);
            state.coordinators.assign(group, broker);
        });
    }

    /// Cuts a broker's connections, refuses new ones, and drops it from metadata. Its partitions
    /// and groups move to the next running replica or, failing that, the next running broker.
    /// A reassignment that adds this broker stays in progress until it starts again.
    pub fn stop_broker(&self, id: i32) {
        self.change_coordinators(|state| state.stop_broker(id));
        self.network.close(id);
    }

    /// Starts a stopped broker at its address. It takes over all partitions and groups if it is the
    /// only one running, and otherwise none. Panics if its port cannot be bound again.
    pub fn start_broker(&self, id: i32) {
        if self.change_coordinators(|state| state.start_broker(id)) {
            self.reopen(id);
        }
    }

    /// Cuts a broker's connections, refuses new ones, and drops it from metadata's list of brokers.
    /// Unlike a stopped broker, it keeps its partitions and groups, so clients must wait for it.
    pub fn isolate_broker(&self, id: i32) {
        self.shared.change(|state| state.brokers.get_mut(id).is_isolated = true);
        self.network.close(id);
    }

    /// Lets clients reach an isolated broker again. Panics if its port cannot be bound again.
    pub fn reconnect_broker(&self, id: i32) {
        if self.shared.change(|state| std::mem::take(&mut state.brokers.get_mut(id).is_isolated)) {
            self.reopen(id);
        }
    }

    fn reopen(&self, id: i32) {
        let port = self
            .shared
            .state()
            .brokers
            .reachable()
            .find(|it| it.id == id)
            .map(|it| it.address.port);
        if let Some(port) = port {
            self.listen(id, port);
        }
    }

    /// Stops a broker cleanly and starts it again at once, with its partitions and groups. It stays
    /// stopped if it was. As after any stop, it then remembers only each producer's last batch.
    pub fn restart_broker(&self, id: i32) {
        self.shared.change(|state| state.reload_broker(id));
        self.network.cut_connections(id);
    }

    /// Puts an empty cluster with another [id](Self::id) at the same addresses, and cuts every
    /// connection. It gives out the same producer ids again. Stopped brokers and fault rules stay.
    pub fn replace(&self) {
        self.shared.change(State::replace_cluster);
        let brokers = self.shared.state().brokers.ids();
        brokers.for_each(|id| self.network.cut_connections(id));
    }

    /// Gives a broker a new address and cuts its connections. The old address refuses. The broker
    /// keeps its partitions and groups, and stays stopped if it was.
    pub fn relocate_broker(&self, id: i32) {
        let is_open = self.shared.state().brokers.reachable().any(|broker| broker.id == id);
        self.network.close(id);
        self.listen(id, 0);
        if !is_open {
            self.network.close(id);
        }
    }

    fn listen(&self, id: i32, port: u16) {
        if let Err(error) = self.network.listen(id, port) {
            panic!("broker {id} cannot listen: {error}");
        }
    }
}

/// Watching and disturbing clients.
impl Cluster {
    /// The last 10,000 requests, oldest first, whether they were served or not.
    pub fn requests(&self) -> Vec<Request> {
        lock(&self.shared.requests).iter().cloned().collect()
    }

    /// Forgets the requests so far.
    pub fn clear_requests(&self) {
        lock(&self.shared.requests).clear();
    }

    /// How many connections the brokers hold. One that a client closed counts until its broker's
    /// task has run.
    pub fn open_connections(&self) -> usize {
        self.network.open_connections()
    }

    /// How many fetch sessions the brokers hold. As in Kafka, a session outlives its connection.
    pub fn fetch_sessions(&self) -> usize {
        self.shared.state().brokers.iter().map(|broker| broker.sessions.len()).sum()
    }

    /// Adds a rule behind the existing ones. It applies to requests that arrive from now on.
    pub fn inject(&self, fault: Fault) -> FaultHandle {
        lock(&self.shared.faults).add(fault)
    }

    /// Removes all rules. Requests that they have already hit stay delayed or hung.
    pub fn clear_faults(&self) {
        lock(&self.shared.faults).clear();
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.network.shut_down();
        // A condition may hold a transaction or a connector, and so keep the state alive.
        self.clear_faults();
    }
}

impl fmt::Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cluster").field("bootstrap", &self.bootstrap()).finish_non_exhaustive()
    }
}
