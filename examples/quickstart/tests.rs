use std::time::Duration;

use gracchus::{Client, TopicPartition};
use gracchus_mock::{Cluster, Versions};

use crate::{GROUP, read_three_orders, sample};

const DEADLINE: Duration = Duration::from_secs(120);

#[tokio::test]
async fn resumes_on_the_embedded_broker() {
    for versions in [Versions::Latest, Versions::Kafka21] {
        let cluster = Cluster::builder().brokers(3).versions(versions).start().await.unwrap();
        let checks = assert_resumes_and_cleans_up(cluster.bootstrap());
        tokio::time::timeout(DEADLINE, checks).await.unwrap();
    }
}

#[tokio::test]
#[ignore = "needs Kafka: run tests/run"]
async fn resumes_on_real_kafka() {
    let bootstrap = std::env::var("KAFKA_BOOTSTRAP_SERVERS").expect("KAFKA_BOOTSTRAP_SERVERS");
    tokio::time::timeout(DEADLINE, assert_resumes_and_cleans_up(bootstrap)).await.unwrap();
}

/// On real Kafka if the environment names one.
#[test]
fn runs_to_its_end() {
    assert_eq!(crate::main(), std::process::ExitCode::SUCCESS);
}

async fn assert_resumes_and_cleans_up(bootstrap: String) {
    let client = Client::connect(&bootstrap).await.unwrap();
    let observer = client.consumer().group(GROUP).build().unwrap();
    let mut created = String::new();

    sample::on_cluster(&bootstrap, async |bootstrap, topic| {
        created = topic.to_owned();
        let partition = TopicPartition::new(topic, 0);
        for expected in [3, 6] {
            read_three_orders(bootstrap, topic).await?;
            assert_eq!(observer.committed([&partition]).await?[&partition].offset(), expected);
        }
        Ok(())
    })
    .await
    .unwrap();

    // Real brokers forget a topic a moment after it is deleted.
    while client.list_topics().await.unwrap().iter().any(|topic| topic.name() == created) {
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}
