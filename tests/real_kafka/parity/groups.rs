use gracchus::Start;
use serde_json::json;
use test_support::kafka::*;

real_only!(consumer_group_command_shows_our_commits, we_and_java_resume_from_each_others_commits);

async fn consumer_group_command_shows_our_commits(kafka: RealKafka) {
    let (topic, group) = (kafka.backlog(2).await, kafka.unique_group());
    let start = Start::offsets([(topic.partition(0), 0), (topic.partition(1), DEPTH)]);
    let builder = kafka.consumer().await.group(&group).start(start);
    let mut consumer = builder.assign(topic.partitions()).unwrap();
    assert_reads(&mut consumer, [(topic.partition(0), 0..4_321)]).await;
    consumer.close().await.unwrap();

    let tool = ["tool", "consumer.group.ConsumerGroupCommand"];
    let options = ["--bootstrap-server", kafka.bootstrap(), "--describe", "--group", &group];
    let table = run_kafka_script(&[&tool[..], &options].concat()).await;

    let partition_offset_end_and_lag = |row: &str| -> Vec<i64> {
        row.split_whitespace().skip(2).take(4).map(|cell| cell.parse().unwrap()).collect()
    };
    let rows = table.lines().filter(|row| row.contains(&topic.name));
    let mut rows: Vec<_> = rows.map(partition_offset_end_and_lag).collect();
    rows.sort();
    assert_eq!(rows, [[0, 4_321, DEPTH, DEPTH - 4_321], [1, DEPTH, DEPTH, 0]], "{table}");
}

async fn we_and_java_resume_from_each_others_commits(kafka: RealKafka) {
    let (topic, group) = (kafka.backlog(1).await, kafka.unique_group());
    let configs = json!({"group.id": group, "auto.offset.reset": "earliest"});
    let java = kafka.java_consumer(configs.clone()).await;
    java.assign(&topic.partitions()).await;
    java.read(1_111).await;
    java.commit().await;
    let javas_commit = java.committed(&topic.partitions()).await.remove(0);
    java.close().await;

    let mut ours = kafka.consumer().await.group(&group).assign(topic.partitions()).unwrap();
    assert_eq!(
        ours.committed(topic.partitions()).await.unwrap().into_values().next(),
        javas_commit
    );
    assert_reads_all(&mut ours, &topic, 1_111..7_777).await;
    ours.close().await.unwrap();

    let java = kafka.java_consumer(configs).await;
    java.assign(&topic.partitions()).await;
    assert_eq!(java.read(1).await[0].offset, 7_777);
    java.close().await;
}
