//! Java's `Admin`, which knows nothing of how we read the protocol, in Kafka's own tools.

use gracchus_mock::Cluster;
use test_support::programs::kafka_script;

use crate::other_clients::run;
use crate::support::*;

#[tokio::test]
#[ignore = "needs Kafka's tools: run tests/run"]
async fn javas_tools_elect_a_leader_and_describe_it_in_pages() {
    let cluster = Cluster::start(3).await.unwrap();
    cluster.create_topic(TOPIC, 3);
    cluster.move_leader(TOPIC, 2, 1);
    let tool = async |name, arguments| {
        let line = format!("tool {name} --bootstrap-server {} {arguments}", cluster.bootstrap());
        run(kafka_script(), &line, "").await
    };
    tool("LeaderElectionCommand", "--election-type preferred --all-topic-partitions").await;
    let described = tool("TopicCommand", "--describe --partition-size-limit-per-response 2").await;
    assert!(described.contains("Partition: 2\tLeader: 3\tReplicas: 3,1,2\t"), "{described}");
    let pages = cluster.requests().into_iter().map(|it| it.api());
    assert_eq!(pages.filter(|api| *api == gracchus_mock::Api::DescribeTopicPartitions).count(), 2);
}
