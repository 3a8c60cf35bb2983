//! Offset loaders that are slow, fail, panic or hang.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use gracchus::{ConsumerBuilder, GroupProtocol, TopicPartition};
use test_support::embedded::*;

use super::consumer;

const STORED: i64 = 40;

type Calls = Arc<Mutex<Vec<Vec<i32>>>>;

/// Each call takes a second, and gives `STORED` for every partition.
fn with_slow_loader(builder: ConsumerBuilder) -> (ConsumerBuilder, Calls) {
    let calls = Calls::default();
    let log = calls.clone();
    let builder = builder.offset_loader(move |partitions: Vec<TopicPartition>| {
        log.lock().unwrap().push(partitions.iter().map(TopicPartition::partition).collect());
        async move {
            sleep(seconds(1)).await;
            Ok::<_, String>(partitions.into_iter().map(|partition| (partition, STORED)))
        }
    });
    (builder, calls)
}

#[test]
fn cancelled_polls_do_not_reach_the_loader() {
    simulate(async || {
        let world = World::new(1, 1, 100);
        let (builder, calls) = with_slow_loader(consumer(&world).await);
        let mut reader = Reader::new(builder.assign(world.partitions()).unwrap());
        reader.expect(0, STORED);
        while reader.next(0) < 100 {
            reader.run_for(millis(10)).await;
        }
        assert_eq!(*calls.lock().unwrap(), [[0]]);
    });
}

#[test]
fn it_is_called_for_what_each_assignment_adds() {
    simulate(async || {
        let world = World::new(1, 2, 100);
        let (builder, calls) = with_slow_loader(consumer(&world).await);
        let reader = builder.build().unwrap();
        for partitions in [&[0][..], &[0, 1], &[1], &[0, 1]] {
            reader.assign(partitions.iter().map(|number| (TOPIC, *number))).unwrap();
            sleep(seconds(2)).await;
        }
        assert_eq!(*calls.lock().unwrap(), [[0], [1], [0]]);
    });
}

#[test]
fn it_is_called_again_when_a_group_gives_a_partition_back() {
    simulate(async || {
        for protocol in [GroupProtocol::Classic, GroupProtocol::Consumer] {
            let world = World::new(1, 1, 100);
            let builder = consumer(&world).await.group(GROUP).group_protocol(protocol);
            let (builder, calls) = with_slow_loader(builder);
            let mut reader = Reader::new(builder.subscribe([TOPIC]).unwrap());
            for round in 1..=2 {
                reader.expect(0, STORED);
                reader.read_to(0, 100).await;
                reader.commit().await.unwrap();
                assert_eq!(calls.lock().unwrap().len(), round);
                world.expel_member(GROUP, world.members(GROUP)[0].id());
            }
        }
    });
}

#[test]
fn a_seek_beats_a_load_that_is_under_way() {
    simulate(async || {
        let world = World::new(1, 1, 100);
        let (builder, _) = with_slow_loader(consumer(&world).await);
        let mut reader = Reader::new(builder.assign(world.partitions()).unwrap());
        sleep(millis(500)).await;
        reader.seek(0, 7);
        reader.run_for(seconds(5)).await;
        assert_eq!(reader.next(0), 100);
    });
}

#[test]
fn a_broken_loader_makes_its_partitions_wait_and_never_resets() {
    simulate(async || {
        for symptom in ["no database", "panicked", "no answer", "offset -1"] {
            let world = World::new(1, 2, 100);
            world.set_committed(GROUP, TOPIC, 0, 90);
            let mended = Arc::new(AtomicBool::new(false));
            let works = mended.clone();
            let load = move |_| {
                let works = works.load(Ordering::Relaxed);
                async move {
                    let offset = match symptom {
                        _ if works => STORED,
                        "no database" => return Err(symptom),
                        "panicked" => panic!("the loader has a bug"),
                        "no answer" => std::future::pending().await,
                        _ => -1,
                    };
                    Ok([(TopicPartition::new(TOPIC, 0), offset)])
                }
            };
            let builder = consumer(&world).await.group(GROUP).offset_loader(load);
            let mut reader = Reader::new(builder.assign(world.partitions()).unwrap());
            reader.seek(1, 0);
            let history = world.commits(0);

            let errors = reader.errors_during(seconds(130)).await;
            assert!((2..=135).contains(&errors.len()), "{symptom}: {} errors", errors.len());
            for error in errors {
                assert_eq!(error.kind(), ErrorKind::Loader);
                assert!(error.to_string().contains(symptom), "{error}");
            }
            assert_eq!((reader.next(0), reader.next(1), world.commits(0)), (0, 100, history));
            assert!(world.sent(Api::ListOffsets).is_empty());

            mended.store(true, Ordering::Relaxed);
            reader.expect(0, STORED);
            reader.errors_during(seconds(70)).await;
            assert_eq!(reader.next(0), 100, "{symptom}");
        }
    });
}
