//! Java's share consumer and `Admin`, in Kafka's own tools.

use gracchus_mock::{Cluster, ShareState};
use test_support::programs::kafka_script;

use super::queue::{GROUP, states};
use crate::other_clients::run;
use crate::support::TOPIC;

#[tokio::test]
#[ignore = "needs Kafka's tools: run tests/run"]
async fn javas_tools_move_a_group_consume_for_it_and_show_its_lag() {
    let cluster = Cluster::start(3).await.unwrap();
    cluster.create_topic(TOPIC, 1);
    cluster.set_group_config(GROUP, "share.isolation.level", "read_committed");
    let aborted = cluster.begin_transaction();
    aborted.append(TOPIC, 0, ["aborted"]);
    aborted.abort();
    cluster.append(TOPIC, 0, ["first", "second"]);
    let tool = async |name, arguments| {
        let line = format!(
            "tool {name} --bootstrap-server {} --group {GROUP} {arguments}",
            cluster.bootstrap()
        );
        run(kafka_script(), &line, "").await
    };
    tool("consumer.group.ShareGroupCommand", "--reset-offsets --topic t --to-earliest --execute")
        .await;
    let consume =
        "--topic t --max-messages 2 --timeout-ms 60000 --formatter-property print.delivery=true";
    let printed = tool("consumer.ConsoleShareConsumer", consume).await;
    assert_eq!(printed, "Delivery:1\tfirst\nDelivery:1\tsecond\n");
    assert_eq!(
        states(&cluster)[1..],
        [(ShareState::Skipped, 1), (ShareState::Accepted, 1), (ShareState::Accepted, 1)]
    );
    assert_eq!((cluster.members(GROUP).len(), cluster.share_sessions()), (0, 0));

    cluster.append(TOPIC, 0, ["unread"; 3]);
    let described = tool("consumer.group.ShareGroupCommand", "--describe").await;
    let row = described.lines().find(|line| line.starts_with("g ")).expect(&described);
    assert_eq!(Vec::from_iter(row.split_whitespace()), [GROUP, TOPIC, "0", "4", "3"]);
}
