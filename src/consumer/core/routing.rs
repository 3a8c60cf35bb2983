//! Which broker each partition's requests go to, and how they have fared.

use std::ops::Index;
use std::time::Instant;

use super::ownership::{Ownership, PerPartition, Token};
use crate::cluster::Health;
use crate::cluster::Route;

#[derive(Default)]
pub struct Routing {
    partitions: PerPartition<PartitionRouting>,
    /// The partitions that other components have yet to catch up with.
    changed: Vec<Ownership>,
}

#[derive(Default)]
pub struct PartitionRouting {
    /// It is kept when the leader is lost, so that the next route can be compared with it.
    last_route: Option<Route>,
    has_leader: bool,
    /// A follower to fetch from (KIP-392), and until when.
    preferred_replica: Option<(i32, Instant)>,
    /// The token under which a lookup was sent that has not been answered yet.
    lookup_under_way: Option<Token>,
    health: Health,
}

impl Routing {
    pub fn add(&mut self, ownership: Ownership) {
        self.partitions.insert(ownership, PartitionRouting::default());
    }

    pub fn remove(&mut self, ownership: Ownership) {
        self.partitions.remove(ownership);
    }

    /// Tells whether the route differs from the last one. If so, the position must be validated.
    pub fn set_route(&mut self, ownership: Ownership, route: Route) -> bool {
        if self[ownership].route() == Some(route) {
            return false;
        }
        let routing = self.change(ownership);
        (routing.has_leader, routing.preferred_replica) = (true, None);
        routing.health.retry_now();
        routing.last_route.replace(route) != Some(route)
    }

    pub fn lose_leader(&mut self, ownership: Ownership) {
        if self[ownership].has_leader {
            let routing = self.change(ownership);
            (routing.has_leader, routing.preferred_replica) = (false, None);
        }
    }

    /// A seek puts all trouble behind it, and a route that has no leader too.
    pub fn start_afresh(&mut self, ownership: Ownership) {
        let routing = self.change(ownership);
        routing.health = Health::default();
        routing.last_route = routing.route();
    }

    /// Naming the same follower again does not extend its time.
    pub fn prefer_replica(&mut self, ownership: Ownership, replica: i32, until: Instant) {
        if self[ownership].preferred_replica().is_none_or(|(known, _)| known != replica) {
            self.change(ownership).preferred_replica = Some((replica, until));
        }
    }

    pub fn return_to_leader(&mut self, ownership: Ownership) {
        if self[ownership].preferred_replica.is_some() {
            self.change(ownership).preferred_replica = None;
        }
    }

    pub fn begin_lookup(&mut self, token: Token) {
        self.partitions[token.ownership()].lookup_under_way = Some(token);
    }

    pub fn end_lookup(&mut self, token: Token) {
        self.change(token.ownership()).lookup_under_way = None;
    }

    pub fn health_mut(&mut self, ownership: Ownership) -> &mut Health {
        &mut self.change(ownership).health
    }

    /// For a partition that is not being fetched, and so could not show that it has recovered.
    pub fn forget_outage(&mut self, ownership: Ownership) {
        if self[ownership].health.outage().is_some() {
            self.health_mut(ownership).forget_outage();
        }
    }

    pub fn has_changes(&self) -> bool {
        !self.changed.is_empty()
    }

    pub fn take_changes(&mut self) -> Vec<Ownership> {
        std::mem::take(&mut self.changed)
    }

    fn change(&mut self, ownership: Ownership) -> &mut PartitionRouting {
        if self.changed.last() != Some(&ownership) {
            self.changed.push(ownership);
        }
        &mut self.partitions[ownership]
    }
}

impl Index<Ownership> for Routing {
    type Output = PartitionRouting;

    fn index(&self, ownership: Ownership) -> &PartitionRouting {
        &self.partitions[ownership]
    }
}

impl PartitionRouting {
    pub fn route(&self) -> Option<Route> {
        self.last_route.filter(|_| self.has_leader)
    }

    pub fn leader(&self) -> Option<i32> {
        self.route().map(|route| route.leader)
    }

    /// The epoch of the last leader that was known.
    pub fn leader_epoch(&self) -> Option<i32> {
        self.last_route?.leader_epoch
    }

    pub fn preferred_replica(&self) -> Option<(i32, Instant)> {
        self.preferred_replica
    }

    /// The broker to fetch from: the preferred replica, or else the leader.
    pub fn fetch_broker(&self) -> Option<i32> {
        self.leader().map(|leader| self.preferred_replica.map_or(leader, |(replica, _)| replica))
    }

    pub fn is_looking_up(&self, token: Token) -> bool {
        self.lookup_under_way == Some(token)
    }

    pub fn health(&self) -> &Health {
        &self.health
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::consumer::core::ownership::Issuer;

    fn route(leader: i32) -> Route {
        Route { topic_id: None, leader, leader_epoch: Some(leader) }
    }

    fn routed() -> (Routing, Ownership) {
        let (mut routing, ownership) =
            (Routing::default(), Issuer::default().begin_ownership().ownership());
        routing.add(ownership);
        assert!(routing.set_route(ownership, route(1)));
        routing.take_changes();
        (routing, ownership)
    }

    #[test]
    fn the_same_leader_needs_no_validation_even_after_a_gap() {
        let (mut routing, ownership) = routed();
        assert!(!routing.set_route(ownership, route(1)) && !routing.has_changes());
        routing.lose_leader(ownership);
        assert_eq!(routing[ownership].fetch_broker(), None);
        assert!(!routing.set_route(ownership, route(1)));
        assert_eq!(routing[ownership].fetch_broker(), Some(1));
    }

    #[test]
    fn a_new_leader_ends_the_preference_for_a_follower() {
        let (mut routing, ownership) = routed();
        routing.prefer_replica(ownership, 3, crate::testing::start());
        assert_eq!(routing[ownership].fetch_broker(), Some(3));
        assert!(routing.set_route(ownership, route(2)));
        assert_eq!(routing[ownership].fetch_broker(), Some(2));
    }
}
