//! Connections and requests under faults, on a paused clock.

use gracchus::Acks;
use gracchus::observe::Api;
use gracchus_mock::{Api as Asked, Corruption};
use test_support::embedded::*;

use super::*;

fn of_broker(client: &Client, id: i32) -> Traffic {
    let metrics = client.metrics();
    metrics.brokers().iter().find(|it| it.id() == Some(id)).unwrap().traffic().clone()
}

#[test]
fn a_long_poll_does_not_spoil_the_latency_of_other_requests() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        world.inject(Fault::on(Asked::Metadata).delay_reply(millis(30)));
        let client = world.client().connect().await.unwrap();
        let consumer = client.consumer().fetch_max_wait(seconds(2)).assign([(TOPIC, 0)]).unwrap();
        sleep(seconds(9)).await;

        let traffic = of_broker(&client, 1);
        let fetches = &traffic.latency_by_api()[&Api::FETCH];
        assert_eq!((fetches.count(), fetches.max()), (4, Some(seconds(2))));
        assert_eq!(fetches, consumer.metrics().fetch_latency());
        assert_eq!(traffic.latency().max(), Some(millis(30)));
        assert_eq!(traffic.latency().count() + 4, traffic.responses());
        let metrics = client.metrics();
        let busy = metrics.connections().iter().filter(|it| it.traffic().in_flight() == 1);
        assert_eq!(Vec::from_iter(busy.map(|it| it.connection().purpose())), [Purpose::Fetch]);
    });
}

#[test]
fn a_brokers_totals_outlast_its_restart_and_its_move() {
    simulate(async || {
        let world = World::new(2, 1, 0);
        let (client, recorder) = watched(world.client()).await;
        let producer = client.producer().build().unwrap();
        let writes = || of_broker(&client, 1).latency_by_api()[&Api::PRODUCE].count();
        write(&producer, TOPIC, 0..1, 1).await;
        world.restart_broker(1);
        sleep(seconds(1)).await;
        write(&producer, TOPIC, 0..1, 1).await;
        assert_eq!(writes(), 2);
        world.relocate_broker(1);
        sleep(seconds(1)).await;
        write(&producer, TOPIC, 0..1, 1).await;
        assert_eq!(writes(), 3);

        let (metrics, heard) = (client.metrics(), recorder.heard());
        let addresses = Vec::from_iter(metrics.brokers().iter().map(BrokerMetrics::address));
        assert!(world.bootstrap().starts_with(addresses[0]), "{addresses:?}");
        let traffic = metrics.traffic();
        let counted = [
            traffic.connections_opened(),
            traffic.connections_closed(),
            traffic.connections_failed(),
        ];
        assert_eq!(
            counted.map(|it| it as usize),
            [heard.opened.len(), heard.closed.len(), heard.failed.len()]
        );
        assert_eq!(metrics.connections().len(), heard.opened.len() - heard.closed.len());
        let senders =
            heard.closed.iter().filter(|it| it.connection().purpose() == Purpose::Produce);
        let causes = Vec::from_iter(senders.map(|it| it.error().map(|error| error.kind())));
        assert_eq!(causes, [Some(ErrorKind::Unreachable); 2]);
        assert_eq!(heard.failed[0].connection().broker(), Some(1), "its old address refuses");
    });
}

#[test]
fn each_way_for_a_request_to_fail_is_one_error_and_one_retry() {
    type Failing = fn(Fault) -> Fault;
    let cases: [(Failing, _); 4] = [
        (Fault::disconnect, ErrorKind::Unreachable),
        (Fault::hang, ErrorKind::Timeout),
        (|fault| fault.corrupt(Corruption::Truncate(6)), ErrorKind::Protocol),
        (|fault| fault.corrupt(Corruption::HugeSize), ErrorKind::LimitExceeded),
    ];
    simulate_each(cases.into_iter(), async |(fail, kind)| {
        let world = World::new(1, 1, 0);
        world.inject(fail(Fault::on(Asked::Produce).times(1)));
        let (client, recorder) = watched(world.client()).await;
        write(&client.producer().build().unwrap(), TOPIC, 0..1, 1).await;

        let requests = recorder.requests(Api::PRODUCE);
        let errors = Vec::from_iter(requests.iter().map(|it| it.error().map(|error| error.kind())));
        assert_eq!(errors, [Some(kind), None]);
        let traffic = of_broker(&client, 1);
        assert_eq!([traffic.errors(), traffic.retries()], [1, 1], "{kind:?}");
    });
}

#[test]
fn retries_of_a_call_are_counted_for_its_broker() {
    simulate(async || {
        let world = World::new(2, 2, 0);
        let refusal = Fault::on(Asked::ListOffsets).broker(2).times(3);
        world.inject(refusal.error(codes::NOT_LEADER_OR_FOLLOWER));
        let client = world.client().connect().await.unwrap();
        client.consumer().build().unwrap().end_offsets(world.partitions()).await.unwrap();
        assert_eq!([1, 2].map(|id| of_broker(&client, id).retries()), [0, 3]);
        assert_eq!(client.metrics().traffic().errors(), 0);
    });
}

#[test]
fn a_request_that_its_caller_gives_up_on_still_ends() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let (client, recorder) = watched(world.client()).await;
        world.inject(Fault::on(Asked::Metadata).delay_reply(seconds(3)));
        assert!(timeout(seconds(1), client.list_topics()).await.is_err());
        assert_eq!(client.metrics().traffic().in_flight(), 1);
        sleep(seconds(5)).await;
        assert_eq!(client.metrics().traffic().in_flight(), 0);
        assert_eq!(recorder.requests(Api::METADATA).last().unwrap().latency(), seconds(3));
    });
}

#[test]
fn a_write_without_acks_is_a_request_with_no_response_and_no_error() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let (client, recorder) = watched(world.client()).await;
        let producer = client.producer().acks(Acks::None).build().unwrap();
        write(&producer, TOPIC, 0..1, 1).await;
        let [request] = &recorder.requests(Api::PRODUCE)[..] else { panic!("not one request") };
        assert_eq!((request.bytes_received(), request.error().is_some()), (0, false));
        let traffic = of_broker(&client, 1);
        assert_eq!([traffic.requests() - traffic.responses(), traffic.in_flight()], [1, 0]);
        assert_eq!(producer.metrics().total().records(), 1);
    });
}

#[test]
fn connections_that_end_or_idle_leave_only_totals_behind() {
    simulate(async || {
        let world = World::new(1, 1, 1);
        let (client, recorder) = watched(world.client().max_idle(seconds(10))).await;
        for _ in 0..50 {
            let mut consumer =
                client.consumer().start(Start::Earliest).assign([(TOPIC, 0)]).unwrap();
            consumer.recv().await.unwrap();
        }
        sleep(seconds(60)).await;
        let metrics = client.metrics();
        assert_eq!((metrics.connections().len(), metrics.brokers().len()), (0, 1));
        let traffic = metrics.traffic();
        assert_eq!(
            [traffic.connections_closed(), traffic.in_flight(), traffic.errors()],
            [51, 0, 0]
        );
        assert!(recorder.heard().closed.iter().all(|closed| closed.error().is_none()));
        let cut_short =
            recorder.requests(Api::FETCH).into_iter().filter_map(|it| it.error().cloned());
        assert_eq!(Vec::from_iter(cut_short.map(|error| error.kind())), [ErrorKind::Closed; 50]);
    });
}

#[test]
fn hooks_hear_of_a_first_connection_that_fails() {
    simulate(async || {
        let (world, recorder) = (World::new(1, 1, 0), Arc::new(Recorder::default()));
        world.stop_broker(1);
        world.client().hooks(recorder.clone()).connect().await.unwrap_err();
        let [failed] = &recorder.heard().failed[..] else { panic!("not one failure") };
        assert_eq!(failed.error().kind(), ErrorKind::Unreachable);
        assert_eq!(failed.connection().address(), world.bootstrap());
        assert_eq!(failed.connection().broker(), None);
    });
}
