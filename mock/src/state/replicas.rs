//! Which brokers are listed as a partition's replicas, and how requests change that.
//!
//! Every broker holds every record whatever is listed, so a replica is in sync while it runs.

use std::collections::BTreeSet;

use super::brokers::Brokers;
use super::partition::Partition;
use super::topics::{Topic, preferred_leader};
use super::{Refusal, State, refuse};
use crate::codes;

/// During a reassignment the replicas are those wanted, and then those being removed.
#[derive(Debug, Clone, Default)]
pub(crate) struct Assignment {
    pub replicas: Vec<i32>,
    pub adding: Vec<i32>,
    pub removing: Vec<i32>,
}

impl Assignment {
    fn settled(replicas: Vec<i32>) -> Self {
        Self { replicas, ..Self::default() }
    }

    pub fn is_moving(&self) -> bool {
        !self.adding.is_empty() || !self.removing.is_empty()
    }
}

impl Topic {
    /// The preferred leader comes first. A broker that serves the partition is always listed.
    pub fn replicas(&self, index: i32, brokers: &Brokers) -> Vec<i32> {
        let partition = &self.partitions[index as usize];
        let ranked = || brokers.ids_from(preferred_leader(index, brokers));
        let mut replicas = match &partition.assignment {
            Some(assignment) => assignment.replicas.clone(),
            None => ranked().take(self.replication.unwrap_or(usize::MAX)).collect(),
        };
        let serving =
            ranked().filter(|&id| [partition.leader(), partition.follower].contains(&Some(id)));
        replicas.extend(without(&serving.collect::<Vec<_>>(), &replicas));
        replicas
    }
}

impl Partition {
    /// For a partition that has just been created.
    pub fn place_on(&mut self, replicas: Vec<i32>, brokers: &Brokers) {
        *self = Self::new(first_running(&replicas, brokers).unwrap_or(replicas[0]));
        self.assignment = Some(Assignment::settled(replicas));
    }

    /// Who takes over from a leader that stops, if a request chose the replicas.
    pub fn assigned_heir(&self, brokers: &Brokers) -> Option<i32> {
        first_running(&self.assignment.as_ref()?.replicas, brokers)
    }

    /// A reassignment ends once all the brokers that it adds are running.
    pub fn try_finish_reassignment(&mut self, brokers: &Brokers) {
        let Some(moving) = self.assignment.as_ref().filter(|it| it.is_moving()) else { return };
        let wanted = without(&moving.replicas, &moving.removing);
        if moving.adding.iter().all(|&id| brokers.get(id).running)
            && first_running(&wanted, brokers).is_some()
        {
            self.settle_on(wanted, brokers);
        }
    }

    /// As in Kafka, a leader that is still a replica stays, preferred or not.
    fn settle_on(&mut self, replicas: Vec<i32>, brokers: &Brokers) {
        if self.leader().is_some_and(|leader| !replicas.contains(&leader)) {
            self.elect(first_running(&replicas, brokers).or(replicas.first().copied()));
        }
        self.assignment = Some(Assignment::settled(replicas));
    }
}

impl State {
    pub fn reassign(
        &mut self,
        (topic, index): (&str, i32),
        wanted: Vec<i32>,
        may_change_factor: bool,
    ) -> Result<(), Refusal> {
        let listed = self.replicas(topic, index)?;
        check_replicas(&wanted, &self.brokers)?;
        let partition = self.topics.partition_mut(topic, index)?;
        let earlier = partition.assignment.clone().unwrap_or_default();
        if !may_change_factor && wanted.len() != without(&listed, &earlier.removing).len() {
            let reason = "the request does not allow the replication factor to change";
            return refuse(codes::INVALID_REPLICATION_FACTOR, reason);
        }
        let held = without(&listed, &earlier.adding);
        let (mut adding, mut removing) = (without(&wanted, &held), without(&held, &wanted));
        adding.sort();
        removing.sort();
        if adding.is_empty() && removing.is_empty() {
            partition.settle_on(wanted, &self.brokers);
            return Ok(());
        }
        let replicas = [wanted, removing.clone()].concat();
        partition.assignment = Some(Assignment { replicas, adding, removing });
        partition.try_finish_reassignment(&self.brokers);
        Ok(())
    }

    pub fn cancel_reassignment(&mut self, topic: &str, index: i32) -> Result<(), Refusal> {
        let partition = self.topics.partition_mut(topic, index)?;
        let Some(moving) = partition.assignment.as_ref().filter(|it| it.is_moving()) else {
            return refuse(codes::NO_REASSIGNMENT_IN_PROGRESS, "it is not being reassigned");
        };
        partition.settle_on(without(&moving.replicas, &moving.adding), &self.brokers);
        Ok(())
    }

    pub fn elect_preferred(&mut self, topic: &str, index: i32) -> Result<(), i16> {
        let preferred = self.replicas(topic, index)?.first().copied();
        let partition = self.topics.partition_mut(topic, index)?;
        if !preferred.is_some_and(|id| self.brokers.get(id).running) {
            return Err(codes::PREFERRED_LEADER_NOT_AVAILABLE);
        }
        if partition.leader() == preferred {
            return Err(codes::ELECTION_NOT_NEEDED);
        }
        partition.elect(preferred);
        Ok(())
    }

    /// Nothing is lost by it, since no replica lags.
    pub fn elect_unclean(&mut self, topic: &str, index: i32) -> Result<(), i16> {
        let candidate = first_running(&self.replicas(topic, index)?, &self.brokers);
        let partition = self.topics.partition_mut(topic, index)?;
        if partition.running_leader(&self.brokers).is_some() {
            return Err(codes::ELECTION_NOT_NEEDED);
        }
        partition.elect(Some(candidate.ok_or(codes::ELIGIBLE_LEADERS_NOT_AVAILABLE)?));
        Ok(())
    }

    pub fn replicas(&self, topic: &str, index: i32) -> Result<Vec<i32>, i16> {
        self.topics.partition(topic, index)?;
        Ok(self.topics.get(topic)?.replicas(index, &self.brokers))
    }
}

pub(crate) fn check_replicas(replicas: &[i32], brokers: &Brokers) -> Result<(), Refusal> {
    let flaw = if replicas.is_empty() {
        "a partition needs at least one replica".to_owned()
    } else if let Some(id) = replicas.iter().find(|id| !brokers.ids().contains(id)) {
        format!("there is no broker {id}")
    } else if BTreeSet::from_iter(replicas).len() < replicas.len() {
        "a broker is named twice among the replicas of a partition".to_owned()
    } else {
        return Ok(());
    };
    refuse(codes::INVALID_REPLICA_ASSIGNMENT, flaw)
}

fn first_running(ids: &[i32], brokers: &Brokers) -> Option<i32> {
    ids.iter().copied().find(|&id| brokers.get(id).running)
}

fn without(ids: &[i32], unwanted: &[i32]) -> Vec<i32> {
    ids.iter().copied().filter(|id| !unwanted.contains(id)).collect()
}
