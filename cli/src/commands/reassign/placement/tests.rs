use super::*;

type Partitions = BTreeMap<TopicPartition, Vec<i32>>;

/// Broker N is in rack N modulo `racks`, and in none if that is zero.
fn goal(takers: impl IntoIterator<Item = i32>, racks: i32) -> Goal {
    let racks = (0..100).filter_map(|id: i32| Some((id, id.checked_rem(racks)?.to_string())));
    let (takers, racks) = (takers.into_iter().collect(), racks.collect());
    Goal { takers, leaving: [].into(), racks, replication_factor: None, evens_out: true }
}

fn round_robin(topics: i32, partitions: i32, factor: i32, brokers: i32) -> Partitions {
    let partition = |n: i32| {
        let at = TopicPartition::new(format!("t{}", n / partitions), n % partitions);
        (at, Vec::from_iter((n..n + factor).map(|id| id % brokers)))
    };
    (0..topics * partitions).map(partition).collect()
}

fn placed(old: &Partitions, goal: &Goal) -> Partitions {
    place(old, |_| false, goal).into_iter().map(|(at, ids)| (at, ids.unwrap())).collect()
}

fn copies(old: &Partitions, new: &Partitions) -> usize {
    new.iter().map(|(at, ids)| ids.iter().filter(|id| !old[at].contains(id)).count()).sum()
}

fn counts<'a>(ids: impl Iterator<Item = &'a i32>) -> Vec<usize> {
    let mut counts = BTreeMap::new();
    ids.for_each(|id| *counts.entry(id).or_default() += 1);
    counts.into_values().collect()
}

#[test]
fn new_brokers_get_their_share_of_each_topic_and_nothing_else_is_copied() {
    let old = round_robin(4, 12, 3, 3);
    let new = placed(&old, &goal(0..6, 3));
    assert_eq!(counts(new.values().flatten()), [24; 6]);
    assert_eq!(counts(new.values().map(|ids| &ids[0])), [8; 6]);
    assert_eq!(copies(&old, &new), 3 * 24);
    let of_one_topic = new.iter().filter(|(at, _)| at.topic() == "t0").flat_map(|(_, ids)| ids);
    assert_eq!(counts(of_one_topic), [6; 6]);
}

#[test]
fn a_drained_replica_stays_in_its_rack_and_in_its_place() {
    let old = round_robin(2, 6, 3, 6);
    let goal = Goal { leaving: [5].into(), evens_out: false, ..goal(0..5, 3) };
    for (at, ids) in placed(&old, &goal) {
        assert_eq!(ids, Vec::from_iter(old[&at].iter().map(|id| if *id == 5 { 2 } else { *id })));
    }
}

#[test]
fn too_few_brokers_fail_only_the_partitions_that_need_more() {
    let old = Partitions::from([(("a", 0).into(), vec![0, 1, 2]), (("b", 0).into(), vec![2])]);
    let new = place(&old, |_| false, &Goal { leaving: [2].into(), ..goal(0..2, 0) });
    assert!(new[&("a", 0).into()].as_ref().is_err_and(|why| why.contains("needs 3 brokers")));
    assert_eq!(new[&("b", 0).into()], Ok(vec![0]));
}

#[test]
fn a_busy_partition_and_a_stopped_broker_are_left_alone() {
    let old = round_robin(1, 12, 2, 3);
    let new = place(&old, |at| at.partition() < 6, &goal(1..6, 0));
    for (at, ids) in new {
        let ids = ids.unwrap();
        assert_eq!(ids.contains(&0), old[&at].contains(&0));
        assert!(at.partition() >= 6 || ids == old[&at]);
    }
}

#[test]
fn any_cluster_gets_a_sound_plan_that_a_second_one_leaves_as_it_is() {
    for seed in 0..500_u64 {
        let mut state = seed;
        let mut below = |limit: i32| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (state >> 33) as i32 % limit
        };
        let (brokers, racks, leaving) = (4 + below(6), below(5), below(12));
        let old = Partitions::from_iter((0..1 + below(40)).map(|partition| {
            let ids = BTreeSet::from_iter((0..1 + below(3)).map(|_| below(brokers - 1)));
            (TopicPartition::new(format!("t{}", below(3)), partition), Vec::from_iter(ids))
        }));
        let goal = Goal {
            leaving: [leaving].into(),
            replication_factor: Some(below(4) as usize).filter(|factor| *factor > 0),
            ..goal((0..brokers).filter(|id| *id != leaving), racks)
        };
        let new = placed(&old, &goal);
        let rack = |id: &i32| if racks == 0 { *id } else { id % racks };
        let all_racks = BTreeSet::from_iter(goal.takers.iter().map(rack)).len();
        for (at, ids) in &new {
            let factor = goal.replication_factor.unwrap_or(old[at].len());
            assert_eq!((ids.len(), BTreeSet::from_iter(ids).len()), (factor, factor), "{seed}");
            assert!(ids.iter().all(|id| goal.takers.contains(id)), "{seed}");
            let own_racks = BTreeSet::from_iter(ids.iter().map(rack)).len();
            assert_eq!(own_racks, factor.min(all_racks), "{seed}");
        }
        let loads = goal.takers.iter().map(|id| new.values().filter(|it| it.contains(id)).count());
        assert!(racks > 0 || loads.clone().max() <= loads.min().map(|it| it + 1), "{seed}");
        assert_eq!(placed(&new, &goal), new, "{seed}");
    }
}

#[test]
fn a_large_cluster_is_spread_with_no_needless_copy() {
    let old = round_robin(500, 24, 3, 24);
    let new = placed(&old, &goal(0..30, 3));
    assert_eq!(counts(new.values().flatten()), [1200; 30]);
    assert_eq!(copies(&old, &new), 6 * 1200);
}
