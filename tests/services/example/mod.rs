//! Three copies of the example service, under load on real Kafka.

mod copy;

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Duration;

use gracchus::{ProducerRecord, Stop};
use test_support::kafka::{RealKafka, Topic, eventually};
use tokio::time::sleep;

use self::copy::ServiceCopy;

real_only!(
    copies_that_are_restarted_in_turn_keep_each_keys_order_with_no_repeat,
    copies_that_are_killed_in_turn_lose_nothing,
);

/// The amounts that each customer was billed, in order. Every order has an amount of its own.
type Bills = BTreeMap<String, Vec<u64>>;

async fn copies_that_are_restarted_in_turn_keep_each_keys_order_with_no_repeat(kafka: RealKafka) {
    let service = Service::new(&kafka).await;
    let ordered = service.replace_each_under_load(ServiceCopy::terminate).await;
    assert_eq!(service.bills(), ordered);
    assert_eq!(service.dead_letters().await, Vec::from_iter(service.nonsense.take()));
}

async fn copies_that_are_killed_in_turn_lose_nothing(kafka: RealKafka) {
    let service = Service::new(&kafka).await;
    let ordered = service.replace_each_under_load(ServiceCopy::kill).await;
    for (customer, billed) in service.bills() {
        // A repeat starts from an earlier order, and goes on from there without a gap.
        let place = |amount| ordered[&customer].binary_search(amount).unwrap();
        assert!(billed.windows(2).all(|pair| place(&pair[1]) <= place(&pair[0]) + 1), "{billed:?}");
        assert_eq!(billed.first(), ordered[&customer].first());
        assert_eq!(billed.last(), ordered[&customer].last());
    }
    assert_eq!(BTreeSet::from_iter(service.dead_letters().await), service.nonsense.take());
}

struct Service<'a> {
    kafka: &'a RealKafka,
    orders: Topic,
    dead: Topic,
    group: String,
    /// All copies append their output here, so it has the true order of their work.
    output: PathBuf,
    nonsense: Cell<BTreeSet<String>>,
}

impl<'a> Service<'a> {
    async fn new(kafka: &'a RealKafka) -> Self {
        let (orders, dead) = (kafka.empty_topic(6).await, kafka.empty_topic(1).await);
        let output = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(&orders.name);
        Self { kafka, orders, dead, group: kafka.unique_group(), output, nonsense: Cell::default() }
    }

    /// Gives what was ordered, once all of it has been billed and the copies have stopped.
    async fn replace_each_under_load(&self, end: impl AsyncFn(ServiceCopy)) -> Bills {
        let is_replacing = Cell::new(true);
        let replace = async {
            let mut copies = Vec::new();
            for _ in 0..3 {
                copies.push(ServiceCopy::start(self).await);
            }
            for _ in 0..3 {
                copies[0].wait_for_work().await;
                end(copies.remove(0)).await;
                copies.push(ServiceCopy::start(self).await);
            }
            copies[2].wait_for_work().await;
            is_replacing.set(false);
            copies
        };
        let (copies, ordered) = tokio::join!(replace, self.order_while(&is_replacing));
        let depth = self.kafka.consumer().await.build().unwrap();
        let ends = depth.end_offsets(self.orders.partitions()).await.unwrap();
        let ends = Vec::from_iter(ends.into_values().map(Some));
        let is_done =
            async || self.kafka.committed_offsets(&self.group, &self.orders).await == ends;
        eventually("every order to be committed", is_done).await;
        for copy in copies {
            copy.terminate().await;
        }
        assert!(self.bills().keys().eq(ordered.keys()));
        ordered
    }

    /// Each burst gives a few customers many orders, so that others' later orders overtake theirs.
    async fn order_while(&self, goes_on: &Cell<bool>) -> Bills {
        let producer = self.kafka.client().await.producer().build().unwrap();
        let (mut ordered, mut nonsense, mut amounts) = (Bills::new(), BTreeSet::new(), 0_u64..);
        let mut send = async |customer: u32, is_sound: bool| {
            let (customer, amount) = (format!("c{customer}"), amounts.next().unwrap());
            let value = if is_sound { amount.to_string() } else { format!("about {amount}") };
            let order = ProducerRecord::to(&self.orders.name).key(&customer).value(&value);
            producer.send(order).await.unwrap();
            match is_sound {
                true => ordered.entry(customer).or_default().push(amount),
                false => drop(nonsense.insert(value)),
            }
        };
        for busy in (0..).take_while(|_| goes_on.get()) {
            for index in 0..60 {
                send(if index % 2 == 0 { busy % 50 } else { 50 + fastrand::u32(..200) }, true)
                    .await;
            }
            send(busy % 250, false).await;
            sleep(Duration::from_millis(40)).await;
        }
        producer.close().await.unwrap();
        self.nonsense.set(nonsense);
        ordered
    }

    fn bills(&self) -> Bills {
        let mut bills = Bills::new();
        for line in std::fs::read_to_string(&self.output).unwrap().lines() {
            let ["billed ", customer, amount] = Vec::from_iter(line.split('"'))[..] else {
                panic!("{line}")
            };
            bills.entry(customer.into()).or_default().push(amount.trim().parse().unwrap());
        }
        bills
    }

    /// Their values, sorted.
    async fn dead_letters(&self) -> Vec<String> {
        let reader = self.kafka.consumer().await.stop(Stop::Latest).assign(self.dead.partitions());
        let (mut reader, mut values) = (reader.unwrap(), Vec::new());
        while let Some(letter) = reader.recv().await.unwrap() {
            values.push(String::from_utf8(letter.value().unwrap().into()).unwrap());
        }
        values.sort();
        values
    }
}

impl Drop for Service<'_> {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.output);
    }
}
