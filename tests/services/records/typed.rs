//! Writing through serializers.

use std::error::Error as _;
use std::io::{self, Write};
use std::sync::{Arc, Mutex, OnceLock};

use gracchus::Producer;
use gracchus::typed::{Lookup, Output, Part, Raw, Serializer, TypedProducer};
use test_support::embedded::*;

async fn producer(world: &World) -> Producer {
    world.client().connect().await.unwrap().producer().build().unwrap()
}

#[cfg(feature = "json")]
mod json {
    use gracchus::{Json, Start};
    use serde_json::json;
    use test_support::kafka::*;

    use super::{Raw, TypedProducer};

    real_only!(java_and_a_typed_stream_read_what_was_written_typed);

    #[derive(Debug, PartialEq, serde::Serialize, serde::Deserialize)]
    struct Order {
        cents: u64,
    }

    async fn java_and_a_typed_stream_read_what_was_written_typed(kafka: RealKafka) {
        let topic = kafka.empty_topic(1).await;
        let producer = kafka.client().await.producer().build().unwrap();
        let orders: TypedProducer<str, Order> = producer.typed(&topic.name, Raw, Json::new());
        let clone = orders.clone();
        let sending =
            tokio::spawn(async move { clone.send_and_wait("ann", &Order { cents: 1250 }).await });
        assert_eq!(sending.await.unwrap().unwrap().offset(), Some(0));
        orders.record().value(&Order { cents: 9 }).header("v", "2").try_send().unwrap();
        orders.send_tombstone("ann").await.unwrap();
        producer.close().await.unwrap();

        let java = kafka.java_consumer(json!({"auto.offset.reset": "earliest"})).await;
        java.assign(&topic.partitions()).await;
        let seen = java.read(3).await.into_iter().map(|it| (it.key, it.value, it.headers));
        assert_eq!(
            Vec::from_iter(seen),
            [
                (Some("ann".into()), Some(r#"{"cents":1250}"#.into()), vec![]),
                (None, Some(r#"{"cents":9}"#.into()), vec![("v".into(), Some("2".into()))]),
                (Some("ann".into()), None, vec![]),
            ]
        );
        java.close().await;

        let consumer = kafka.consumer().await.start(Start::Earliest);
        let mut consumer = consumer.assign(topic.partitions()).unwrap();
        let mut stream = consumer.stream().unwrap().deserialize(Json::<Option<Order>>::new());
        for cents in [Some(1250), Some(9), None] {
            let (order, record) = stream.recv().await.unwrap().unwrap().into_parts();
            assert_eq!(order.unwrap(), cents.map(|cents| Order { cents }));
            record.ack();
        }
    }
}

#[test]
fn a_serializer_that_fails_sends_nothing_and_leaves_nothing_for_the_next_record() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let even = |number: &u8, output: &mut Output<'_>| {
            output.write_all(&[*number])?;
            match number {
                0 => output.set_null(),
                _ if number.is_multiple_of(2) => {}
                _ => {
                    output.header("odd", "yes");
                    return Err(io::Error::other("it is odd"));
                }
            }
            Ok(())
        };
        let numbers = producer(&world).await.typed(TOPIC, even, even);
        for (key, value, part) in [(1, 2, "key"), (2, 1, "value")] {
            let error = numbers.send(&key, &value).await.unwrap_err();
            let text = format!(
                "the {part} of a record for topic \"orders\" cannot be serialized: it is odd"
            );
            assert_eq!((error.kind(), error.to_string()), (ErrorKind::Serializer, text));
            assert!(error.source().unwrap().is::<io::Error>());
        }
        numbers.send(&4, &0).await.unwrap().await.unwrap();
        let stored = world.records(TOPIC, 0).into_iter().map(|it| (it.key, it.value, it.headers));
        assert_eq!(Vec::from_iter(stored), [(Some(vec![4]), None, vec![])]);
    });
}

#[test]
fn later_records_are_written_into_the_memory_of_earlier_ones_unless_that_was_huge() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let capacities = Arc::new(Mutex::new(Vec::new()));
        let seen = capacities.clone();
        let zeros = move |len: &usize, output: &mut Output<'_>| {
            seen.lock().unwrap().push(output.buffer().capacity());
            output.write_all(&vec![0; *len])
        };
        let typed: TypedProducer<str, usize> = producer(&world).await.typed(TOPIC, Raw, zeros);
        for len in [1000, 10, 3 << 20, 10] {
            assert_eq!(typed.send("key", &len).await.is_ok(), len <= 1000);
        }
        assert_eq!(*capacities.lock().unwrap(), [0, 1000, 1000, 0]);
    });
}

/// Fetches an id for its subject once, as a schema registry's serializer does.
#[derive(Default)]
struct Registered(OnceLock<String>);

impl Serializer<str> for Registered {
    type Error = &'static str;

    fn serialize(&self, text: &str, output: &mut Output<'_>) -> Result<(), Self::Error> {
        let id = self.0.get().ok_or("no id yet")?;
        output.header(&format!("__{}_schema_id", output.part()), id);
        output.buffer().extend(text.bytes());
        Ok(())
    }

    fn look_up<'a>(
        &'a self,
        _: &'a str,
        topic: &'a str,
        part: Part,
    ) -> Option<Lookup<'a, Self::Error>> {
        let asking = async move {
            sleep(seconds(1)).await;
            let subject =
                (topic == TOPIC).then(|| format!("{topic}-{part}")).ok_or("no subject")?;
            self.0.get_or_init(|| subject);
            Ok(())
        };
        if self.0.get().is_some() { None } else { Some(Box::pin(asking)) }
    }
}

#[test]
fn a_serializer_may_look_something_up_first_and_replace_headers() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let texts =
            producer(&world).await.typed(TOPIC, Registered::default(), Registered::default());
        let error = texts.record_to("other").value("x").send().await.unwrap_err();
        assert!(
            error.to_string().ends_with("\"other\" cannot be serialized: no subject"),
            "{error}"
        );
        assert_eq!(texts.record().value("x").try_send().unwrap_err().kind(), ErrorKind::Serializer);

        let began = Instant::now();
        let record = || texts.record().key("k").value("v").header("__value_schema_id", "stale");
        record().send().await.unwrap();
        record().try_send().unwrap();
        let serialized = record().serialize().await.unwrap();
        texts.get_ref().send_and_wait(serialized.as_record()).await.unwrap();
        assert_eq!(began.elapsed().as_secs(), 2);

        let ids = ["key", "value"]
            .map(|part| (format!("__{part}_schema_id"), Some(format!("orders-{part}").into())));
        let headers = Vec::from_iter(world.records(TOPIC, 0).into_iter().map(|it| it.headers));
        assert_eq!(headers, [ids.clone(), ids.clone(), ids]);
    });
}
