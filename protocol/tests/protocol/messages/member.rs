use gracchus_protocol::DecodeError;
use gracchus_protocol::member::*;
use kafka_protocol::messages as theirs;

use super::*;

/// A version from the future is version 3 with more at its end.
fn versioned(message: &impl Encodable, version: i16) -> Bytes {
    let mut bytes = version.to_be_bytes().to_vec();
    message.encode(&mut bytes, version.min(3)).unwrap();
    bytes.extend(when(version > 3, &b"more"[..], b""));
    bytes.into()
}

fn assert_survives_damage<T>(bytes: &Bytes, decode: fn(&Bytes) -> Result<T, DecodeError>) {
    let mut rng = fastrand::Rng::with_seed(bytes.len() as u64);
    for len in 0..bytes.len() {
        let _ = decode(&bytes.slice(..len));
        let _ = decode(&mutate(bytes, &mut rng).into());
    }
}

#[test]
fn subscriptions() {
    let strategy = |v| {
        let lists = (vec(any_text(), 0..3), any_topics(false, any::<i32>()));
        (lists, option::of(any_bytes()), any_id(v >= 2), maybe(v >= 3, any_text()))
    };
    at_every_version(0..=4, strategy, |v, ((topics, owned), user_data, generation, rack)| {
        let owned = when(v >= 1, owned, Vec::new());
        let expected = theirs::ConsumerProtocolSubscription::default()
            .with_topics(each(&topics, |topic| text(topic)))
            .with_user_data(user_data.clone())
            .with_owned_partitions(each(&owned, |t| {
                theirs::consumer_protocol_subscription::TopicPartition::default()
                    .with_topic(name(t))
                    .with_partitions(t.partitions.clone())
            }))
            .with_generation_id(generation.unwrap_or(-1))
            .with_rack_id(rack.as_deref().map(text));
        let topics = each(&topics, |topic| topic.as_str().into());
        let ours = Subscription { topics, user_data, owned, generation, rack };
        assert_eq!(ours.encode().unwrap(), versioned(&expected, 3));
        assert_eq!(Subscription::decode(&versioned(&expected, v)), Ok(ours));
        assert_survives_damage(&versioned(&expected, v), Subscription::decode);
    });
}

#[test]
fn assignments() {
    let strategy = |_| (any_topics(false, any::<i32>()), option::of(any_bytes()));
    at_every_version(0..=4, strategy, |v, (partitions, user_data)| {
        let expected = theirs::ConsumerProtocolAssignment::default()
            .with_assigned_partitions(each(&partitions, |t| {
                theirs::consumer_protocol_assignment::TopicPartition::default()
                    .with_topic(name(t))
                    .with_partitions(t.partitions.clone())
            }))
            .with_user_data(user_data.clone());
        let ours = Assignment { partitions, user_data };
        assert_eq!(ours.encode().unwrap(), versioned(&expected, 3));
        assert_eq!(Assignment::decode(&versioned(&expected, v)), Ok(ours));
        assert_survives_damage(&versioned(&expected, v), Assignment::decode);
    });
}

#[test]
fn negative_versions_are_refused() {
    let bytes = Bytes::from_static(&[0xff; 32]);
    assert!(Subscription::decode(&bytes).is_err() && Assignment::decode(&bytes).is_err());
}

#[test]
fn sticky_user_data_with_and_without_a_generation() {
    for_all(50, (any_topics(false, any::<i32>()), any_id(true)), |(last_assigned, generation)| {
        let data = StickyData { last_assigned, generation };
        let bytes = Bytes::from(data.encode().unwrap());
        assert_eq!(StickyData::decode(&bytes).as_ref(), Ok(&data));
        let older = bytes.slice(..bytes.len() - 4);
        assert_eq!(StickyData::decode(&older), Ok(StickyData { generation: None, ..data }));
        assert_survives_damage(&bytes, StickyData::decode);

        let data = CooperativeStickyData { generation };
        assert_eq!(CooperativeStickyData::decode(&data.encode().into()), Ok(data));
    });
}
