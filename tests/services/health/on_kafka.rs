use test_support::kafka::{Backend, eventually, logged_lines_with, patiently};

use super::*;

scenarios!(a_stuck_member_shows_while_its_standby_and_then_its_pause_are_healthy);

async fn a_stuck_member_shows_while_its_standby_and_then_its_pause_are_healthy(kafka: Backend) {
    let (topic, group) = (kafka.backlog(1).await, kafka.unique_group());
    let join = async || {
        let member = kafka.consumer().await.group(&group).reset(OffsetResetStrategy::Earliest);
        Protocol::Cooperative
            .quick(member)
            .stuck_after(seconds(2))
            .subscribe([&topic.name])
            .unwrap()
    };
    let mut owner = join().await;
    let (mut stream, (hold, mut held)) = (owner.stream().unwrap(), tokio::sync::mpsc::channel(1));
    tokio::spawn(async move {
        while let Some(record) = stream.recv().await.unwrap() {
            if record.offset() == 3 {
                hold.send(record).await.unwrap()
            } else {
                assert!(record.ack())
            }
        }
    });
    let held = patiently("offset 3", held.recv()).await.unwrap();
    let (standby, _) = keep_polling(join().await);

    eventually("the owner is stuck", async || !owner.health().is_alive()).await;
    assert_eq!(owner.health().problems()[0].offset(), Some(3));
    assert_eq!(logged_lines_with(&format!("{} is stuck: offset 3", topic.partition(0))).len(), 1);
    eventually("the standby is ready", async || standby.health().is_ready()).await;
    assert_eq!(standby.assignment(), []);

    owner.handle().pause(topic.partitions()).unwrap();
    held.ack();
    eventually("the owner is ready", async || owner.health().is_ready()).await;
}
