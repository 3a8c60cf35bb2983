//! A table never goes stale in silence.

use gracchus::table::{Change, Table};
use gracchus::{Client, OwnedRecord, Settings};
use gracchus_mock::Record;
use kafka_protocol::messages::{ApiKey, FetchResponse};
use test_support::embedded::go_between::{GoBetween, edit, relayed};
use test_support::embedded::*;

use super::table::{assert_holds, numbers};

async fn connect(world: &World) -> Client {
    world.client().connect().await.unwrap()
}

async fn loaded(world: &World) -> Table<String, i64> {
    let table = numbers(&connect(world).await, TOPIC).build().unwrap();
    table.loaded().await.unwrap();
    table
}

fn set(key: &str, value: i64) -> Record {
    Record::new(value.to_string()).key(key)
}

fn trouble<V>(table: &Table<String, V>) -> Option<ErrorKind> {
    table.status().error().map(|error| error.kind())
}

#[test]
fn a_moved_key_has_its_newest_value_whichever_partition_is_read_first() {
    simulate_each([1, 2].into_iter(), async |slow_broker| {
        let world = World::new(2, 2, 0);
        world.append(TOPIC, 0, [set("moves", 1), set("goes", 2)].map(|it| it.timestamp(1000)));
        let new = [set("moves", 3), Record::tombstone().key("goes")];
        world.append(TOPIC, 1, new.map(|it| it.timestamp(2000)));
        // Within a partition, the order counts and not the time.
        world.append(TOPIC, 1, [set("late", 4).timestamp(9), set("late", 5).timestamp(8)]);
        world.inject(Fault::on(Api::Fetch).broker(slow_broker).times(1).delay(seconds(25)));
        let table = loaded(&world).await;
        assert_holds(&table, [("late", 5), ("moves", 3)]);
        table.catch_up().await.unwrap();
        assert_eq!(table.status().bytes(), "late5moves3".len() + 2 * 128);
    });
}

#[test]
fn catching_up_finds_a_new_partition_and_waits_behind_an_open_transaction() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let table = loaded(&world).await;
        world.grow_topic_to(TOPIC, 2);
        let transaction = world.begin_transaction();
        transaction.append(TOPIC, 1, [set("theirs", 1)]);
        world.append(TOPIC, 1, [set("mine", 2)]);
        assert!(timeout(seconds(3), table.catch_up()).await.is_err());
        transaction.abort();
        table.catch_up().await.unwrap();
        assert_holds(&table, [("mine", 2)]);

        world.grow_topic_to(TOPIC, 3);
        world.append(TOPIC, 2, [set("unasked", 3)]);
        let found = timeout(seconds(12), table.wait_for(|table| table.get("unasked"))).await;
        assert_eq!(*found.unwrap().unwrap(), 3);
    });
}

#[test]
fn a_missing_topic_is_an_error_until_it_is_created() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let client = connect(&world).await;
        assert_eq!(numbers(&client, "no spaces").build().unwrap_err().kind(), ErrorKind::Usage);
        let table = numbers(&client, "later").build().unwrap();
        let error = table.loaded().await.unwrap_err();
        assert!(error.kind() == ErrorKind::UnknownTopic && !error.is_fatal(), "{error}");
        assert_eq!(trouble(&table), Some(ErrorKind::UnknownTopic));

        world.create_topic("later", 1);
        world.append("later", 0, [set("a", 1)]);
        sleep(seconds(6)).await;
        assert!(table.is_loaded() && trouble(&table).is_none());
        assert_holds(&table, [("a", 1)]);

        world.delete_topic("later");
        sleep(seconds(6)).await;
        assert_eq!(trouble(&table), Some(ErrorKind::UnknownTopic));
        assert_holds(&table, [("a", 1)]);
    });
}

#[test]
fn a_log_that_is_no_longer_the_same_is_loaded_anew_behind_the_old_entries() {
    let recreate: fn(&World) = |world| {
        world.recreate(0);
        world.append(TOPIC, 0, [set("kept", 1), set("new", 3)]);
    };
    let truncate: fn(&World) = |world| {
        world.truncate(TOPIC, 0, 1);
        world.append(TOPIC, 0, [set("new", 0), set("new", 3)]);
    };
    let expire: fn(&World) = |world| {
        world.append(TOPIC, 0, [Record::tombstone().key("lost"), set("kept", 1), set("new", 3)]);
        world.delete_records(TOPIC, 0, 3);
    };
    simulate_each([recreate, truncate, expire].into_iter(), async |change| {
        let world = World::new(2, 1, 0);
        world.append(TOPIC, 0, [set("kept", 1)]);
        world.append(TOPIC, 0, [set("lost", 2)]);
        let table = loaded(&world).await;
        let mut changes = table.changes();
        world.inject(Fault::on(Api::Fetch).delay_reply(seconds(1)));
        change(&world);
        let meanwhile = async {
            table.wait_for(|table| (table.status().reloads() > 0).then_some(())).await.unwrap();
            assert!(table.is_loaded() && trouble(&table).is_some());
            assert_holds(&table, [("kept", 1), ("lost", 2)]);
        };
        let catching_up = async {
            table.catch_up().await.unwrap();
            assert_holds(&table, [("kept", 1), ("new", 3)]);
        };
        tokio::join!(meanwhile, catching_up);
        assert!(matches!(changes.recv().await, Some(Change::Missed)));
        assert_eq!(table.status().reloads(), 1);
    });
}

#[test]
fn an_outage_shows_at_once_and_fails_a_wait_in_the_end() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let table = loaded(&world).await;
        sleep(seconds(100)).await;
        assert!(table.status().staleness().unwrap() <= seconds(11));
        world.stop_broker(1);
        sleep(seconds(3)).await;
        assert_eq!(trouble(&table), Some(ErrorKind::Unreachable));
        assert!(!table.catch_up().await.unwrap_err().is_fatal());
        assert!(table.status().staleness().unwrap() >= seconds(60));

        world.start_broker(1);
        world.append(TOPIC, 0, [set("a", 1)]);
        sleep(seconds(8)).await;
        assert_eq!(trouble(&table), None);
        assert_holds(&table, [("a", 1)]);
    });
}

#[test]
fn a_damaged_batch_is_reported_for_as_long_as_it_is_in_the_way() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        world.append(TOPIC, 0, [set("a", 1)]);
        world.corrupt_batch(TOPIC, 0, 0);
        let table = numbers(&connect(&world).await, TOPIC).build().unwrap();
        for _ in 0..30 {
            assert_eq!(table.loaded().await.unwrap_err().kind(), ErrorKind::CorruptBatch);
        }
        assert_eq!(trouble(&table), Some(ErrorKind::CorruptBatch));
    });
}

#[test]
fn a_table_stops_at_its_limit_and_keeps_what_it_has() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        world.append(TOPIC, 0, (0..100).map(|round| set(["a", "b"][round % 2], 1)));
        let table = numbers(&connect(&world).await, TOPIC).max_bytes(2 * 130).build().unwrap();
        table.loaded().await.unwrap();
        world.append(TOPIC, 0, [set("c", 1)]);
        let error = table.catch_up().await.unwrap_err();
        assert!(error.kind() == ErrorKind::LimitExceeded && error.is_fatal(), "{error}");
        assert_eq!(error.offset(), Some(100));
        assert!(table.catch_up().await.is_err() && table.changes().recv().await.is_none());
        assert_holds(&table, [("a", 1), ("b", 1)]);
    });
}

#[test]
fn a_deserializer_that_panics_stops_the_table_with_an_error() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        world.append(TOPIC, 0, [set("a", 1)]);
        let panics = |_: &OwnedRecord| -> Result<(), String> { panic!("on purpose") };
        let table = numbers(&connect(&world).await, TOPIC).values(panics).build().unwrap();
        assert!(table.loaded().await.unwrap_err().is_fatal());
        assert_eq!(trouble(&table), Some(ErrorKind::Closed));
    });
}

#[test]
fn a_slow_watcher_is_told_that_it_has_missed_changes() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let table = loaded(&world).await;
        let mut changes = table.changes();
        world.append(TOPIC, 0, (0..5000).map(|value| set("a", value)));
        table.catch_up().await.unwrap();
        assert!(matches!(changes.recv().await, Some(Change::Missed)));
        world.append(TOPIC, 0, [set("a", -1)]);
        assert!(matches!(changes.recv().await, Some(Change::Set { value, .. }) if *value == -1));
    });
}

#[test]
fn a_value_that_shares_its_record_does_not_share_the_response() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        world.append(TOPIC, 0, [set("a", 1)]);
        let client = connect(&world).await;
        let keeps = |record: &OwnedRecord| Ok::<_, String>(record.value_bytes().unwrap());
        let table = numbers(&client, TOPIC).values(keeps).build().unwrap();
        let value = table.wait_for(|table| table.get("a")).await.unwrap();
        world.append(TOPIC, 0, [set("b", 2), set("c", 3)]);
        let last = table.wait_for(|table| table.get("c")).await.unwrap();
        // A buffer that had other records in it would have other owners.
        assert!(value.is_unique() && last.is_unique());
    });
}

#[test]
fn settings_for_a_job_neither_bound_a_table_nor_make_it_commit() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        world.append(TOPIC, 0, [set("a", 1)]);
        let file = format!(
            "bootstrap.servers={}\ngroup.id={GROUP}\nscan.startup.mode=latest-offset\n\
             scan.bounded.mode=latest-offset",
            world.bootstrap()
        );
        let client = Settings::from_properties(&file).unwrap().client();
        let client = client.connector(world.connector()).connect().await.unwrap();
        let table = numbers(&client, TOPIC).build().unwrap();
        table.loaded().await.unwrap();
        world.append(TOPIC, 0, [set("b", 2)]);
        sleep(seconds(20)).await;
        assert_holds(&table, [("a", 1), ("b", 2)]);
        drop(table);
        sleep(seconds(2)).await;
        assert_eq!((world.sent(Api::FindCoordinator).len(), world.fetch_sessions()), (0, 0));
    });
}

/// Tells fetches that the log is empty until a time, as a follower that is behind does.
#[derive(Clone)]
struct BehindUntil(Instant);

impl GoBetween for BehindUntil {
    fn alter(&self, api_key: i16, version: i16, answer: &mut Vec<u8>) {
        if api_key == ApiKey::Fetch as i16 && Instant::now() < self.0 {
            edit(answer, version, |fetch: &mut FetchResponse| {
                for it in fetch.responses.iter_mut().flat_map(|topic| &mut topic.partitions) {
                    (it.high_watermark, it.last_stable_offset, it.records) = (0, 0, None);
                }
            });
        }
    }
}

#[test]
fn a_table_is_not_loaded_by_an_end_that_is_out_of_date() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        world.append(TOPIC, 0, [Record::new("7").key("apples")]);
        let client = relayed(&world, BehindUntil(Instant::now() + seconds(3)));
        let table = numbers(&client.connect().await.unwrap(), TOPIC).build().unwrap();
        table.loaded().await.unwrap();
        assert_holds(&table, [("apples", 7)]);
    });
}
