//! The values, on a paused clock where they are exact.

use super::*;

#[test]
fn a_producer_pushes_its_times_since_the_last_push() {
    simulate(async || {
        let world = subscribed(2, everything());
        let client = world.client().connect().await.unwrap();
        let producer = client.producer().linger(millis(30)).build().unwrap();
        write(&producer, 0).await;
        write(&producer, 1).await;
        next_push(&world).await;

        let produce = || Fault::on(Api::Produce).times(1);
        for fault in [produce().delay(millis(20)), produce().delay(millis(60)).throttle(millis(8))]
        {
            world.inject(fault);
            write(&producer, 1).await;
        }
        let push = next_push(&world).await;
        for (name, average, max) in [
            ("producer.node.request.latency", 40.0, 60.0),
            ("producer.produce.throttle.time", 4.0, 8.0),
            ("producer.record.queue.time", 30.0, 30.0),
        ] {
            let both = ["avg", "max"].map(|ending| values(&push, &format!("{name}.{ending}")));
            assert_eq!(both, [[average], [max]], "{name}");
        }
        let points = protobuf::points(&push);
        assert_eq!(points.last().unwrap().labels["node_id"], "node-2");
        assert!(points[0].resource.is_empty());
        assert!(values(&next_push(&world).await, ".avg").is_empty());
    });
}

#[test]
fn a_consumer_pushes_its_times_and_who_it_is() {
    simulate(async || {
        let world = subscribed(2, everything());
        for (api, delay) in [(Api::Fetch, 70), (Api::OffsetCommit, 25), (Api::SyncGroup, 200)] {
            world.inject(Fault::on(api).delay(millis(delay)));
        }
        let consumer = world.client().connect().await.unwrap().consumer().group(GROUP);
        let consumer = consumer.group_protocol(gracchus::GroupProtocol::Classic).rack("rack-9");
        let consumer = consumer.instance_id("till-1").fetch_max_wait(millis(100));
        let mut consumer =
            consumer.reset(OffsetResetStrategy::Earliest).subscribe([TOPIC]).unwrap();
        consumer.next_batch().await.unwrap();
        consumer.commit().await.unwrap();

        let push = next_push(&world).await;
        assert_eq!(values(&push, "consumer.coordinator.assigned.partitions"), [2.0]);
        assert_eq!(values(&push, "consumer.coordinator.commit.latency.avg"), [25.0]);
        assert_eq!(values(&push, "consumer.fetch.manager.fetch.latency.max"), [170.0]);
        assert_eq!(values(&push, "consumer.node.request.latency.max"), [170.0; 2]);
        let rebalance = ["avg", "max", "total"]
            .map(|ending| values(&push, &format!("coordinator.rebalance.latency.{ending}"))[0]);
        assert!((200.0..400.0).contains(&rebalance[0]) && rebalance == [rebalance[0]; 3]);
        let later = next_push(&world).await;
        assert_eq!(values(&later, "coordinator.rebalance.latency.total"), [0.0]);

        let member = consumer.group_member().unwrap();
        consumer.close().await.unwrap();
        let labels = [
            ("client_rack", "rack-9"),
            ("group_id", GROUP),
            ("group_instance_id", "till-1"),
            ("group_member_id", member.id()),
        ];
        let labels = labels.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
        for push in world.metrics_pushes() {
            assert_eq!(protobuf::points(&push)[0].resource, labels);
        }
    });
}

#[test]
fn sums_are_deltas_or_cumulative_as_asked() {
    let cases = [(true, 1, [1.0, 0.0]), (false, 2, [1.0, 1.0])];
    simulate_each(cases.into_iter(), async |(deltas, temporality, growth)| {
        let world = subscribed(2, everything().deltas(deltas));
        let producer = producer_of(&world).await;
        write(&producer, 0).await;
        let first = values(&next_push(&world).await, "connection.creation.total")[0];
        let handshakes = world.sent(Api::ApiVersions).len();
        assert_eq!(first, handshakes as f64 - 1.0, "the client's first came before the producer");

        write(&producer, 1).await;
        for (growth, rate) in growth.into_iter().zip([0.1, 0.0]) {
            let push = next_push(&world).await;
            let total = if deltas { growth } else { first + growth };
            assert_eq!(values(&push, "connection.creation.total"), [total]);
            assert_eq!(values(&push, "connection.creation.rate"), [rate]);
            assert_eq!(protobuf::points(&push)[1].temporality, Some(temporality));
        }
    });
}
