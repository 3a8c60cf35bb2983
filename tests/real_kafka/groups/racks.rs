//! Groups with a member in each node's rack, one of which is Java's.

use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::future::join_all;
use gracchus::assignor::{CooperativeSticky, Range, Sticky};
use serde_json::{Value, json};
use test_support::kafka::oracle::unique_name;
use test_support::kafka::*;
use test_support::team::on_backend::*;

real_only!(
    members_get_their_racks_partitions_when_we_lead,
    members_get_their_racks_partitions_when_java_leads
);

/// The one node of each partition. No assignor would match this by chance.
const NODES: [i64; 9] = [3, 2, 1, 1, 3, 3, 2, 1, 2];
const JAVAS_NODE: i64 = 3;

async fn members_get_their_racks_partitions_when_we_lead(kafka: RealKafka) {
    under_each_assignor(&kafka, [1, JAVAS_NODE, 2]).await;
}

async fn members_get_their_racks_partitions_when_java_leads(kafka: RealKafka) {
    under_each_assignor(&kafka, [JAVAS_NODE, 1, 2]).await;
}

/// Members join in the racks of these nodes, one after the other. The first leads.
async fn under_each_assignor(kafka: &RealKafka, nodes: [i64; 3]) {
    let topic = kafka.unique_topic(NODES.len() as i32);
    let replicas = NODES.map(|node| [node]);
    let configs = json!({"min.insync.replicas": 1});
    let creation = json!({"topic": topic.name, "replicas": replicas, "configs": configs});
    kafka.ask_java("create_topic", creation).await;

    let in_a_group = async |assignor| {
        let mut group = MixedGroup::new(kafka, &topic, assignor).await;
        group.join(nodes[0]).await;
        group.wait_for(|shares| shares[0].1.len() == NODES.len()).await;
        group.join(nodes[1]).await;
        group.join(nodes[2]).await;
        group.wait_for(|shares| shares.iter().all(|(node, share)| *share == held_by(*node))).await;
        group.ask_java("consumer_close", json!({})).await;
    };
    join_all(["Range", "Sticky", "CooperativeSticky"].map(in_a_group)).await;
    kafka.delete_topic(&topic).await;
}

fn held_by(node: i64) -> BTreeSet<i64> {
    (0..).zip(NODES).filter(|(_, holder)| *holder == node).map(|(number, _)| number).collect()
}

struct MixedGroup<'a> {
    kafka: &'a RealKafka,
    topic: &'a Topic,
    assignor: &'static str,
    team: Team,
    ours: Vec<(i64, Member)>,
    java: Option<String>,
}

impl<'a> MixedGroup<'a> {
    async fn new(kafka: &'a RealKafka, topic: &'a Topic, assignor: &'static str) -> Self {
        let team = Team::on(Backend::clone(kafka), Protocol::Eager).await;
        Self { kafka, topic, assignor, team, ours: Vec::new(), java: None }
    }

    async fn join(&mut self, node: i64) {
        let rack = format!("rack-{node}");
        if node == JAVAS_NODE {
            let class = format!("org.apache.kafka.clients.consumer.{}Assignor", self.assignor);
            let configs = json!({
                "group.id": self.team.group,
                "client.rack": rack,
                "partition.assignment.strategy": class,
                "heartbeat.interval.ms": 100,
                "fetch.max.wait.ms": 50,
                "enable.auto.commit": false,
                "enable.metrics.push": false,
            });
            self.java = Some(unique_name("consumer"));
            self.ask_java("consumer_open", json!({"configs": configs})).await;
            self.ask_java("consumer_subscribe", json!({"topics": [self.topic.name]})).await;
            return;
        }
        let builder = self.team.bare_builder().rack(rack);
        let builder = match self.assignor {
            "Range" => builder.assignor(Range),
            "Sticky" => builder.assignor(Sticky),
            _ => builder.assignor(CooperativeSticky),
        };
        self.ours.push((node, self.team.enrol(builder.subscribe([&self.topic.name]).unwrap())));
    }

    async fn ask_java(&self, operation: &str, mut fields: Value) -> Value {
        fields["name"] = self.java.clone().into();
        self.kafka.ask_java(operation, fields).await
    }

    /// Polls all members until `is_done` likes their nodes and partitions.
    async fn wait_for(&mut self, is_done: impl Fn(&[(i64, BTreeSet<i64>)]) -> bool) {
        let what = format!("the shares under {}", self.assignor);
        patiently(&what, async { while !is_done(&self.poll().await) {} }).await;
    }

    async fn poll(&mut self) -> Vec<(i64, BTreeSet<i64>)> {
        let mut shares = Vec::new();
        for (node, member) in &mut self.ours {
            poll_for(&mut [&mut *member], Duration::from_millis(10)).await;
            shares.push((*node, member.owned.iter().map(|it| it.partition().into()).collect()));
        }
        if self.java.is_some() {
            self.ask_java("consumer_poll", json!({"timeout_ms": 20})).await;
            let rows = self.ask_java("consumer_assignment", json!({})).await;
            let numbers =
                rows.as_array().unwrap().iter().map(|row| row["partition"].as_i64().unwrap());
            shares.push((JAVAS_NODE, numbers.collect()));
        }
        shares
    }
}
