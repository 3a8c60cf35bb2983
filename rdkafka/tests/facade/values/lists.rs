use std::collections::HashMap;
use std::panic::catch_unwind;

use rdkafka::error::RDKafkaErrorCode::{InvalidArgument, UnknownPartition};
use rdkafka::error::{KafkaError, KafkaResult};
use rdkafka::{Offset, TopicPartitionList};

const OUT_OF_RANGE: KafkaResult<()> = Err(KafkaError::SetPartitionOffset(InvalidArgument));

type Row = (String, i32, Offset, String);

fn rows(list: &TopicPartitionList) -> Vec<Row> {
    let elements = list.elements().into_iter();
    elements
        .map(|it| (it.topic().into(), it.partition(), it.offset(), it.metadata().into()))
        .collect()
}

#[test]
fn offsets_have_their_numbers() {
    for (offset, raw) in [
        (Offset::Offset(0), 0),
        (Offset::Offset(i64::MAX), i64::MAX),
        (Offset::End, -1),
        (Offset::Beginning, -2),
        (Offset::Stored, -1000),
        (Offset::Invalid, -1001),
        (Offset::OffsetTail(1), -2001),
        (Offset::OffsetTail(i64::MAX - 1999), i64::MIN),
    ] {
        assert_eq!((offset.to_raw(), Offset::from_raw(raw)), (Some(raw), offset));
    }
    for (offset, raw) in
        [(Offset::Offset(-3), -3), (Offset::Offset(-1999), -1999), (Offset::OffsetTail(0), -2000)]
    {
        assert_eq!((offset.to_raw(), Offset::from_raw(raw)), (None, offset));
    }
    assert_eq!((Offset::Offset(-1).to_raw(), Offset::OffsetTail(-1).to_raw()), (None, None));
}

#[test]
fn elements_change_through_a_shared_list() {
    fn before_a_rebalance(list: &TopicPartitionList) {
        for mut element in list.elements() {
            element.set_offset(Offset::Beginning).unwrap();
        }
        list.find_partition("t", 1).unwrap().set_offset(Offset::Offset(9)).unwrap();
    }
    let mut list = TopicPartitionList::new();
    // An element that is still in scope, but is not used again, does not keep the list borrowed.
    let mut first = list.add_partition("t", 0);
    first.set_metadata("note");
    list.add_partition("t", 1);
    let copy = list.clone();
    std::thread::scope(|scope| drop(scope.spawn(|| before_a_rebalance(&list))));

    let row = |partition, offset, note: &str| ("t".to_owned(), partition, offset, note.to_owned());
    assert_eq!(rows(&list), [row(0, Offset::Beginning, "note"), row(1, Offset::Offset(9), "")]);
    assert_eq!(rows(&copy), [row(0, Offset::Invalid, "note"), row(1, Offset::Invalid, "")]);
}

#[test]
fn equality_ignores_order_but_not_offsets_or_metadata() {
    let of = |partitions: &[i32]| -> TopicPartitionList {
        partitions.iter().map(|&partition| ("t".to_owned(), partition, Offset::End)).collect()
    };
    assert_eq!(of(&[0, 1]), of(&[1, 0]));
    assert_ne!(of(&[0, 1]), of(&[0, 2]));
    assert_ne!(of(&[0]), of(&[0, 1]));
    let (moved, noted) = (of(&[0]), of(&[0]));
    moved.elements()[0].set_offset(Offset::Stored).unwrap();
    noted.elements()[0].set_metadata("note");
    assert_ne!(moved, of(&[0]));
    assert_ne!(noted, of(&[0]));
}

#[test]
fn a_list_prints_its_elements() {
    let mut list = TopicPartitionList::default();
    assert_eq!(format!("{list:?}"), "[]");
    let mut element = list.add_topic_unassigned("t");
    element.set_offset(Offset::OffsetTail(3)).unwrap();
    element.set_metadata("note");
    let expected = "[TopicPartitionListElem { topic: \"t\", partition: -1, offset: OffsetTail(3), \
                    metadata: \"note\", error: Ok(()) }]";
    assert_eq!(format!("{list:?}"), expected);
}

#[test]
fn the_capacity_grows_in_steps() {
    let steps = |mut list: TopicPartitionList| {
        let mut seen = vec![list.capacity()];
        for partition in 0..100 {
            list.add_partition("t", partition);
            seen.push(list.clone().capacity());
        }
        seen.dedup();
        seen
    };
    assert_eq!(steps(TopicPartitionList::new()), [5, 37, 74, 148]);
    assert_eq!(steps(TopicPartitionList::with_capacity(0)), [0, 1, 2, 34, 68, 136]);
    assert_eq!(steps(TopicPartitionList::with_capacity(99)), [99, 198]);
}

#[test]
fn maps_and_iterators_become_lists_unless_an_offset_is_out_of_range() {
    let mut map: HashMap<_, _> = (0..3).map(|it| (("t".into(), it), Offset::Offset(7))).collect();
    let (made, collected) =
        (TopicPartitionList::from_topic_map(&map), TopicPartitionList::from_iter(map.clone()));
    assert_eq!((collected.to_topic_map(), collected.capacity()), (map.clone(), 3));
    assert_eq!(made, Ok(collected));

    map.insert(("t".into(), 3), Offset::Offset(-1));
    assert_eq!(TopicPartitionList::from_topic_map(&map).map(drop), OUT_OF_RANGE);
    assert!(catch_unwind(|| TopicPartitionList::from_iter(map)).is_err());
}

/// Where a partition is there twice, the model changes its first element.
fn set_in_model(model: &mut [Row], topic: &str, partition: i32, offset: Offset) -> KafkaResult<()> {
    match model.iter_mut().find(|row| row.0 == topic && row.1 == partition) {
        _ if offset.to_raw().is_none() => OUT_OF_RANGE,
        None => Err(KafkaError::SetPartitionOffset(UnknownPartition)),
        Some(row) => {
            row.2 = offset;
            Ok(())
        }
    }
}

#[test]
fn a_list_follows_its_model_through_random_changes() {
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut list, mut model) = (TopicPartitionList::new(), Vec::<Row>::new());
        for _ in 0..30 {
            let (topic, partition) = (["", "a", "ab", "é"][random.usize(..4)], random.i32(-1..3));
            let raw = [0, -1000, -2000][random.usize(..3)] + random.i64(-3..3);
            let offset = Offset::from_raw(raw);
            let fresh = |partition| (topic.into(), partition, Offset::Invalid, String::new());
            let (outcome, expected) = match random.u8(..10) {
                0 => {
                    let last = random.i32(-1..3);
                    list.add_partition_range(topic, partition, last);
                    model.extend((partition..=last).map(fresh));
                    (Ok(()), Ok(()))
                }
                1 if offset.to_raw().is_none() && !model.is_empty() => {
                    (list.set_all_offsets(offset), OUT_OF_RANGE)
                }
                1 => {
                    model.iter_mut().for_each(|row| row.2 = offset);
                    (list.set_all_offsets(offset), Ok(()))
                }
                2 | 3 => {
                    let note = "x\0".repeat(random.usize(..3));
                    list.elements_for_topic(topic).iter_mut().for_each(|it| it.set_metadata(&note));
                    model
                        .iter_mut()
                        .filter(|row| row.0 == topic)
                        .for_each(|it| it.3 = note.clone());
                    (Ok(()), Ok(()))
                }
                4..7 => {
                    model.push(fresh(partition));
                    let expected = set_in_model(&mut model, topic, partition, offset);
                    (list.add_partition_offset(topic, partition, offset), expected)
                }
                _ => {
                    let expected = set_in_model(&mut model, topic, partition, offset);
                    (list.set_partition_offset(topic, partition, offset), expected)
                }
            };
            assert_eq!((outcome, &rows(&list)), (expected, &model), "seed {seed}");
        }
        let map = model.iter().map(|row| ((row.0.clone(), row.1), row.2)).collect();
        assert_eq!((list.count(), list.to_topic_map()), (model.len(), map), "seed {seed}");
        assert_eq!(rows(&list.clone()), model, "seed {seed}");
    }
}
