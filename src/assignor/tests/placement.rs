//! Where partitions go.

use super::*;

fn assert_complete(world: &World, assigned: &[Partitions]) {
    for partition in world.partitions() {
        let wanted = world.peers.iter().any(|peer| peer.topics.contains(partition.topic()));
        let owners = assigned.iter().filter(|given| given.contains(&partition)).count();
        assert_eq!(owners, usize::from(wanted), "{partition} in {world:?}");
    }
}

/// No chain of hand-overs leads from a member to one with two partitions fewer.
fn assert_balanced(world: &World, assigned: &[Partitions]) {
    for (start, load) in assigned.iter().map(Partitions::len).enumerate() {
        let (mut reached, mut givers) = (BTreeSet::from([start]), vec![start]);
        while let Some(giver) = givers.pop() {
            for (taker, peer) in world.peers.iter().enumerate() {
                let can_take = |p: &TopicPartition| peer.topics.contains(p.topic());
                if assigned[giver].iter().any(can_take) && reached.insert(taker) {
                    assert!(assigned[taker].len() + 1 >= load, "{assigned:?} for {world:?}");
                    givers.push(taker);
                }
            }
        }
    }
}

/// Tries every way to place each partition, and keeps the lowest cost for each list of loads.
fn best_score(world: &World) -> (usize, usize, usize) {
    let mut cheapest = BTreeMap::from([(vec![0usize; world.peers.len()], (0, 0))]);
    for partition in world.partitions() {
        let mut next = BTreeMap::new();
        let peers = world.peers.iter().enumerate();
        for (member, peer) in peers.filter(|(_, peer)| peer.topics.contains(partition.topic())) {
            let is_far = usize::from(!world.is_near(peer, &partition));
            let is_move = usize::from(!peer.held().contains(&partition));
            for (mut loads, (far, moves)) in cheapest.clone() {
                loads[member] += 1;
                let best = next.entry(loads).or_insert((usize::MAX, 0));
                *best = (far + is_far, moves + is_move).min(*best);
            }
        }
        if !next.is_empty() {
            cheapest = next;
        }
    }
    let squares = |loads: Vec<usize>| loads.iter().map(|load| load * load).sum();
    cheapest.into_iter().map(|(loads, (far, moves))| (squares(loads), far, moves)).min().unwrap()
}

#[test]
fn every_wanted_partition_gets_one_owner() {
    for world in worlds(150, 12, 8, 20) {
        for assignor in [&Range as &dyn Assignor, &RoundRobin, &Sticky] {
            assert_complete(&world, &world.assign(assignor));
        }
    }
}

#[test]
fn range_balances_each_topic() {
    for world in worlds(150, 12, 8, 20) {
        let assigned = world.assign(&Range);
        for topic in world.counts.keys() {
            let subscribers =
                world.peers.iter().zip(&assigned).filter(|(p, _)| p.topics.contains(topic));
            let share = |given: &Partitions| given.iter().filter(|p| p.topic == *topic).count();
            let shares = Vec::from_iter(subscribers.map(|(_, given)| share(given)));
            assert!(shares.iter().all(|a| shares.iter().all(|b| a.abs_diff(*b) <= 1)), "{world:?}");
        }
    }
}

#[test]
fn round_robin_balances_equal_subscriptions() {
    for mut world in worlds(150, 12, 8, 20) {
        world.peers.iter_mut().for_each(|peer| peer.topics.extend(world.counts.keys().cloned()));
        assert_balanced(&world, &world.assign(&RoundRobin));
    }
}

#[test]
fn sticky_is_balanced_and_then_stays_put() {
    for mut world in worlds(200, 20, 12, 20) {
        let assigned = world.rebalance(&Sticky, 2);
        assert_balanced(&world, &assigned);
        assert_eq!(world.assign(&Sticky), assigned);
    }
}

#[test]
fn no_balanced_assignment_is_nearer_than_sticky_or_as_near_with_fewer_moves() {
    for world in worlds(600, 5, 5, 4) {
        assert_eq!(world.score(&world.assign(&Sticky)), best_score(&world), "{world:?}");
    }
}

#[test]
fn sticky_spreads_each_topic() {
    let members = ["a", "b"].map(|id| Member::new(id, ["t", "u"]));
    let assignment = Sticky.assign(&Group::new([("t", 2), ("u", 2)], members));
    assert_eq!(assignment.partitions("a"), [("t", 0).into(), ("u", 0).into()]);
}

#[test]
fn the_order_of_joining_changes_nothing() {
    for mut world in worlds(50, 12, 8, 20) {
        for assignor in [&Range as &dyn Assignor, &RoundRobin, &Sticky, &CooperativeSticky] {
            let forwards = world.assign(assignor);
            world.peers.reverse();
            assert!(world.assign(assignor).iter().rev().eq(&forwards), "{world:?}");
        }
    }
}

#[test]
fn a_cooperative_hand_over_takes_two_rounds_and_never_has_two_owners() {
    for before in worlds(200, 12, 8, 20) {
        let mut world = before.clone();
        let first = world.rebalance(&CooperativeSticky, 2);
        let held = Partitions::from_iter(before.peers.iter().flat_map(Peer::held));
        for (peer, given) in before.peers.iter().zip(&first) {
            assert!((given - &peer.held()).is_disjoint(&held), "{before:?}");
        }

        let second = world.rebalance(&CooperativeSticky, 3);
        assert!(first.iter().zip(&second).all(|(first, second)| first.is_subset(second)));
        assert_complete(&world, &second);
        assert_eq!(before.score(&second), before.score(&before.assign(&Sticky)));
        assert_eq!(world.assign(&CooperativeSticky), second);
    }
}

#[test]
fn the_higher_generation_wins_a_disputed_partition() {
    for assignor in [&Sticky as &dyn Assignor, &CooperativeSticky] {
        assert_eq!(
            one_topic(2, &[(&[0], 4), (&[0], 5)]).assign(assignor),
            [of_t(&[1]), of_t(&[0])]
        );
        assert_eq!(
            one_topic(2, &[(&[1], 5), (&[1], 4)]).assign(assignor),
            [of_t(&[1]), of_t(&[0])]
        );
    }
}

#[test]
fn a_tied_dispute_is_settled_after_both_let_go() {
    let mut world = one_topic(2, &[(&[0], 4), (&[0], 4)]);
    assert_eq!(world.rebalance(&CooperativeSticky, 5), [of_t(&[]), of_t(&[1])]);
    assert_eq!(world.rebalance(&CooperativeSticky, 6), [of_t(&[0]), of_t(&[1])]);
}

#[test]
fn an_old_cooperative_member_has_its_generation_in_its_user_data() {
    let member = |id| Member::new(id, ["t"]).with_owned([("t", 0)]);
    let members = [member("a").with_generation(4), member("b").with_user_data(vec![0, 0, 0, 5])];
    let assignment = CooperativeSticky.assign(&Group::new([("t", 2)], members));
    assert_eq!(assignment.partitions("b"), [("t", 0).into()]);
}

#[test]
fn unreadable_or_impossible_claims_count_for_nothing() {
    let members = ["a", "b"].map(|id| Member::new(id, ["t"]).with_user_data(vec![0x7f; 9]));
    let assignment = Sticky.assign(&Group::new([("t", 2)], members));
    assert_eq!(assignment.partitions("b"), [("t", 1).into()]);

    let world = one_topic(2, &[(&[-1, 2, i32::MAX], 1), (&[0], 1)]);
    for assignor in [&Sticky as &dyn Assignor, &CooperativeSticky] {
        assert_eq!(world.assign(assignor), [of_t(&[1]), of_t(&[0])]);
    }
}
