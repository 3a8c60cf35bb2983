//! The requests of administrators.

/// Runs each function on the embedded broker and on the secure node of real Kafka.
macro_rules! as_in_kafka {
    ($($name:ident),* $(,)?) => {
        mod as_in_kafka {
            mod embedded {$(
                #[tokio::test]
                async fn $name() {
                    let cluster = gracchus_mock::Cluster::start(1).await.unwrap();
                    super::super::$name(&crate::admin::site::Site::embedded(&cluster)).await;
                }
            )*}
            mod real {$(
                #[tokio::test]
                #[ignore = "needs Kafka: run tests/run"]
                async fn $name() {
                    super::super::$name(&crate::admin::site::Site::real()).await;
                }
            )*}
        }
    };
}

mod acls;
mod cluster;
pub mod configs;
mod groups;
mod java;
mod quotas;
mod replicas;
pub mod site;
mod topics;
mod transactions;
mod users;
mod versions;
