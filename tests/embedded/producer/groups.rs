//! Deliveries that are awaited together.

use gracchus::DeliveryGroup;

use super::*;

/// For each group, the partition, the number of records and the first offset of each outcome.
async fn outcomes(deliveries: Vec<Delivery>) -> Vec<Vec<(i32, usize, Option<i64>)>> {
    let mut groups = Vec::<DeliveryGroup>::new();
    for delivery in deliveries {
        let apart = match groups.last_mut() {
            Some(group) => group.join(delivery).err(),
            None => Some(delivery),
        };
        groups.extend(apart.map(DeliveryGroup::from));
    }
    let summary = |it: &gracchus::GroupOutcome| {
        assert_eq!(it.error().is_some(), it.first_offset().is_none());
        (it.topic_partition().partition(), it.records(), it.first_offset())
    };
    join_all(groups).await.iter().map(|outcomes| outcomes.iter().map(summary).collect()).collect()
}

#[test]
fn only_neighbours_in_a_batch_join() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let builder = client(&world).await.producer().linger(seconds(1));
        let producer = builder.batch_records(4).build().unwrap();
        let mut deliveries = send(&producer, 0, 0..9).await;
        deliveries.remove(5);
        let expected = [(4, 0), (1, 4), (2, 6), (1, 8)].map(|(len, at)| [(0, len, Some(at))]);
        assert_eq!(outcomes(deliveries).await, expected);
    });
}

#[test]
fn a_group_follows_its_records_to_other_batches_and_its_failures_count_as_seen() {
    simulate(async || {
        let world = World::new(1, 2, 0);
        world.set_topic_config(TOPIC, "max.message.bytes", "2000");
        let producer = client(&world).await.producer().build().unwrap();
        let hold = |(partition, len)| {
            let record = ProducerRecord::to(TOPIC).partition(partition);
            producer.try_send(record.value(&[0; 3000][..len])).unwrap()
        };
        let records = [(0, 1), (0, 1), (0, 1), (1, 1), (1, 3000), (1, 1), (0, 1), (0, 1)];
        let deliveries = records.map(hold);
        let inner = deliveries.into_iter().skip(1).take(6).collect();
        let expected =
            [(0, 2, Some(1)), (1, 1, Some(0)), (1, 1, None), (1, 1, Some(1)), (0, 1, Some(3))];
        assert_eq!(outcomes(inner).await, [expected]);
        producer.flush().await.unwrap();
    });
}
