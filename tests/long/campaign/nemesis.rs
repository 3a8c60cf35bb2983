//! Chooses the faults. Brokers, clients and the network each have one at a time, and these overlap.

use std::time::Duration;

use fastrand::Rng;
use serde_json::json;
use test_support::proxy::{Harm, Proxy, Rule};
use tokio::time::{Instant, sleep};

use crate::Result;
use crate::crew::{Crew, SEATS, role_of};
use crate::history::{Fact, PARTITIONS, Role, Topic};
use crate::journal::Journal;
use crate::kafka::{Kafka, NODES, replication, script};

const HARMS: [Harm; 4] = [Harm::Cut, Harm::Silence, Harm::SilenceAnswers, Harm::Forget];

pub struct Nemesis<'a> {
    pub journal: &'a Journal,
    pub kafka: &'a Kafka,
    pub proxy: &'a Proxy,
    pub until: Instant,
}

/// From a blip to longer than every timeout of the workers.
fn duration(rng: &mut Rng) -> Duration {
    let longest = rng.choice([500, 4000, 12_000]).unwrap();
    Duration::from_millis(rng.u64(longest / 3..longest))
}

impl Nemesis<'_> {
    /// Returns once the time is up and every fault has been healed.
    pub async fn run(&self, crew: &mut Crew) -> Result<()> {
        let mut rng = Rng::with_seed(crew.seed);
        tokio::try_join!(
            self.trouble_brokers(rng.fork()),
            self.trouble_the_network(rng.fork()),
            self.trouble_workers(rng.fork(), crew),
        )?;
        self.journal.tell(Fact::Healed);
        Ok(())
    }

    /// Waits a while, and tells whether there is time for another fault.
    async fn rest(&self, rng: &mut Rng, longest_seconds: u64) -> bool {
        let end = Instant::now() + Duration::from_millis(rng.u64(500..longest_seconds * 1000));
        tokio::time::sleep_until(end.min(self.until)).await;
        end < self.until
    }

    fn announce(&self, fault: String) {
        self.journal.tell(Fact::Fault(fault));
    }

    async fn trouble_brokers(&self, mut rng: Rng) -> Result<()> {
        let mut transaction_version = 2;
        while self.rest(&mut rng, 12).await {
            let (number, duration) = (rng.choice(NODES).unwrap(), duration(&mut rng));
            let node = number.to_string();
            let (begin, end) = match rng.u8(..7) {
                0 => ("kill", "restart"),
                1 => ("freeze", "thaw"),
                2 => {
                    self.announce(format!("restart broker {node}"));
                    script(&["restart", &node]).await?;
                    continue;
                }
                3 => {
                    self.restart_behind_lost_replies(number).await?;
                    continue;
                }
                4 => {
                    self.recreate_the_volatile_topic(rng.i32(1..=8)).await?;
                    continue;
                }
                5 => {
                    transaction_version = if transaction_version == 2 { 1 } else { 2 };
                    self.announce(format!("set transaction.version to {transaction_version}"));
                    let level = json!({"level": transaction_version});
                    self.kafka.ask("set_transaction_version", level).await?;
                    continue;
                }
                _ => {
                    self.move_a_partition(&mut rng).await?;
                    continue;
                }
            };
            self.announce(format!("{begin} broker {node} for {duration:?}"));
            script(&[begin, &node]).await?;
            sleep(duration).await;
            script(&[end, &node]).await?;
        }
        Ok(())
    }

    /// Several batches of each producer are then in doubt, and the broker remembers only the last.
    async fn restart_behind_lost_replies(&self, node: i32) -> Result<()> {
        self.announce(format!("restart broker {node} behind lost replies"));
        let port = Some(self.kafka.port_of(node));
        let restart = async {
            sleep(Duration::from_secs(1)).await;
            script(&["restart", &node.to_string()]).await.map(drop)
        };
        self.proxy.apply(Rule { harm: Harm::SilenceAnswers, client: None, port }, restart).await
    }

    async fn recreate_the_volatile_topic(&self, partitions: i32) -> Result<()> {
        self.announce(format!("create the volatile topic again, with {partitions} partitions"));
        self.journal.tell(self.kafka.read_volatile().await?);
        self.kafka.recreate_volatile(partitions).await
    }

    async fn move_a_partition(&self, rng: &mut Rng) -> Result<()> {
        let (topic, partition) = (rng.choice(Topic::ALL).unwrap(), rng.i32(0..PARTITIONS));
        let mut nodes = NODES;
        rng.shuffle(&mut nodes);
        let (replicas, topic) = (&nodes[..replication(topic)], topic.name());
        self.announce(format!("move {topic}-{partition} to {replicas:?}"));
        let fields = json!({"topic": topic, "partition": partition, "replicas": replicas});
        self.kafka.ask("move_partition", fields).await.map(drop)
    }

    async fn trouble_the_network(&self, mut rng: Rng) -> Result<()> {
        while self.rest(&mut rng, 40).await {
            let (harm, duration) = (rng.choice(HARMS).unwrap(), duration(&mut rng));
            let node = rng.choice(NODES).filter(|_| rng.u8(..4) > 0);
            let target = node.map_or("all brokers".into(), |node| format!("broker {node}"));
            self.announce(format!("{harm:?} between all workers and {target} for {duration:?}"));
            let port = node.map(|node| self.kafka.port_of(node));
            self.proxy.apply(Rule { harm, client: None, port }, sleep(duration)).await;
        }
        Ok(())
    }

    async fn trouble_workers(&self, mut rng: Rng, crew: &mut Crew) -> Result<()> {
        while self.rest(&mut rng, 3).await {
            let (kind, duration) = (rng.u8(..5), duration(&mut rng));
            let has_transactional_id = |seat: &usize| {
                matches!(
                    role_of(*seat),
                    Role::Transactional | Role::Copier | Role::Mirror | Role::Sinker
                )
            };
            let seat = match kind {
                0 | 1 => rng.usize(SEATS / 2..SEATS),
                4 => {
                    let seats = Vec::from_iter((SEATS / 2..SEATS).filter(has_transactional_id));
                    rng.choice(seats).unwrap()
                }
                _ => rng.usize(..SEATS),
            };
            let id = crew.id_at(seat);
            let announce = |what: &str| {
                self.announce(format!("{what} worker {id}, {:?}, for {duration:?}", role_of(seat)));
            };
            match kind {
                0 | 1 => {
                    announce(if kind == 0 { "kill" } else { "stop" });
                    if kind == 0 {
                        crew.kill(seat).await?
                    } else {
                        crew.stop(seat).await?
                    }
                    sleep(duration).await;
                    crew.start(seat)?;
                }
                2 => {
                    announce("freeze");
                    crew.freeze(seat, duration).await?;
                }
                4 => {
                    announce("take over from");
                    crew.take_over(seat, duration).await?;
                }
                _ => {
                    let (harm, node) =
                        (rng.choice(HARMS).unwrap(), rng.choice(NODES).filter(|_| rng.bool()));
                    let target = node.map_or("all brokers".into(), |node| format!("broker {node}"));
                    announce(&format!("{harm:?} between {target} and"));
                    let port = node.map(|node| self.kafka.port_of(node));
                    self.proxy.apply(Rule { harm, client: Some(id), port }, sleep(duration)).await;
                }
            }
        }
        Ok(())
    }
}
