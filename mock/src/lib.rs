//! A Kafka cluster inside your test process.
//!
//! It speaks the real protocol, so any client can use it. It starts in milliseconds, on loopback
//! TCP or on in-memory pipes, and stops when it is dropped.
//!
//! ```
//! use gracchus_mock::{Api, Cluster, Fault, Record, codes};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> std::io::Result<()> {
//! let cluster = Cluster::start(3).await?;
//! cluster.create_topic("orders", 2);
//! cluster.append("orders", 0, [Record::new("paid").key("order-1")]);
//! cluster.inject(Fault::on(Api::Fetch).times(1).error(codes::NOT_LEADER_OR_FOLLOWER));
//!
//! println!("connect to {}", cluster.bootstrap());
//! assert_eq!(cluster.end_offset("orders", 0), 1);
//! # Ok(())
//! # }
//! ```
//!
//! ACLs, quotas, SCRAM credentials and delegation tokens are stored, but never enforced. The
//! feature `schema-registry` adds a `SchemaRegistry`.
//!
//! # For tests only
//!
//! Bytes that are not a valid request, such as HTTP, a TLS hello or a count that exceeds its
//! frame, close their connection and nothing else. But there is no authentication and no limit on
//! connections or stored data, and decoding a frame of the largest size, 32 MiB, can reserve about
//! a hundred times as much. A peer that sets out to exhaust the memory of the process can do so,
//! which is why brokers listen on loopback only.

#![warn(missing_docs)]

mod api;
mod appearance;
mod batch;
mod builder;
mod cluster;
pub mod codes;
mod fault;
mod groups;
mod handlers;
mod net;
mod record;
mod request;
#[cfg(feature = "schema-registry")]
mod schema_registry;
mod shared;
mod state;
mod telemetry;
mod transaction;

pub use api::{Api, Versions};
pub use builder::ClusterBuilder;
pub use cluster::Cluster;
pub use fault::{Corruption, Fault, FaultHandle};
pub use groups::GroupMember;
pub use net::{Connecting, Stream};
pub use record::{Record, StoredRecord};
pub use request::Request;
#[cfg(feature = "schema-registry")]
pub use schema_registry::{RegistryOutage, SchemaRegistry};
pub use state::share::{ShareRecord, ShareState};
pub use telemetry::{MetricsPush, MetricsSubscription};
pub use transaction::Transaction;
