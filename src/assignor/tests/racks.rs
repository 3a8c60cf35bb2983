//! Racks, in groups made by hand.

use super::*;

const ALL: [&dyn Assignor; 3] = [&Range, &Sticky, &CooperativeSticky];

fn member(id: &str, rack: &str) -> Member {
    Member::new(id, ["t", "u"]).with_rack(rack)
}

/// The partitions of `topic` are in these racks, one each.
fn placed(group: Group, topic: &str, racks: &[&str]) -> Group {
    let place = |group: Group, (number, rack)| group.with_replica_racks((topic, number), [rack]);
    (0..).zip(racks).fold(group, place)
}

#[test]
fn members_get_the_partitions_in_their_racks() {
    let group = Group::new([("t", 4)], [member("a", "east"), member("b", "west")]);
    let group = placed(group, "t", &["west", "east", "west", "east"]);
    for assignor in ALL {
        assert_eq!(assignor.assign(&group).partitions("a"), Vec::from_iter(of_t(&[1, 3])));
    }
}

#[test]
fn balance_comes_before_racks() {
    let group = Group::new([("t", 4)], [member("a", "east"), member("b", "west")]);
    let group = placed(group, "t", &["west", "east", "east", "east"]);
    for assignor in ALL {
        let assignment = assignor.assign(&group);
        assert_eq!(assignment.partitions("b").len(), 2);
        assert!(assignment.partitions("b").contains(&("t", 0).into()));
    }
}

#[test]
fn range_keeps_co_partitioned_topics_together_even_against_their_racks() {
    let group = Group::new([("t", 2), ("u", 2)], [member("a", "east"), member("b", "west")]);
    let group = placed(placed(group, "t", &["west", "east"]), "u", &["east", "west"]);
    assert_eq!(Range.assign(&group).partitions("a"), [("t", 0).into(), ("u", 0).into()]);
}

#[test]
fn sticky_spreads_each_topic_within_a_rack() {
    let members = [("a", "east"), ("b", "east"), ("c", "west")].map(|(id, rack)| member(id, rack));
    let racks = ["east", "west", "east"];
    let group = placed(placed(Group::new([("t", 3), ("u", 3)], members), "t", &racks), "u", &racks);
    assert_eq!(Sticky.assign(&group).partitions("a"), [("t", 0).into(), ("u", 0).into()]);
}

#[test]
fn racks_that_favour_nobody_change_nothing() {
    for plain in worlds(100, 12, 8, 20).filter(|world| world.racks.is_empty()) {
        for rack in ["near", "far"] {
            let mut world = plain.clone();
            world.peers.iter_mut().for_each(|peer| peer.rack = rack);
            let racks = |count: i32| vec![vec!["near".into()]; count as usize];
            world.racks =
                world.counts.iter().map(|(t, count)| (t.clone(), racks(*count))).collect();
            for assignor in ALL {
                assert_eq!(world.assign(assignor), plain.assign(assignor), "{world:?}");
            }
        }
    }
}

#[test]
fn racks_of_partitions_that_do_not_exist_are_ignored() {
    let mut group = Group::new([("t", 1)], [member("a", "east")]);
    for (topic, number) in [("t", -1), ("t", 1), ("t", i32::MAX), ("u", 0)] {
        group = group.with_replica_racks((topic, number), ["east"]);
        assert_eq!(group.replica_racks(topic, number).count(), 0);
    }
}

/// 100 topics of 1,000 partitions, each with three replicas in any of so many racks.
fn large_group(racks: usize, members: impl Iterator<Item = Member>) -> Group {
    let names = Vec::from_iter((0..racks).map(|rack| Arc::<str>::from(format!("r{rack}"))));
    let group = Group::new((0..100).map(|topic| (format!("t{topic}"), 1_000)), members);
    group.with_racks(|topic| {
        let mut rng = Rng::with_seed(topic[1..].parse().unwrap());
        let of_partition =
            |_| member::sorted_set([(); 3].map(|()| names[rng.usize(..racks)].clone()));
        (0..1_000).map(of_partition).collect()
    })
}

#[test]
fn a_large_group_is_balanced_and_near_and_moves_little_when_a_member_leaves() {
    let topics = Vec::from_iter((0..100).map(|topic| format!("t{topic}")));
    let newcomer = Member::new("", topics);
    let member = |n: usize| {
        Member { id: format!("m{n}"), ..newcomer.clone() }.with_rack(format!("r{}", n % 8))
    };
    let group = large_group(8, (0..2_000).map(member));
    let before = CooperativeSticky.assign(&group);
    for member in group.members() {
        let is_near = |p: &&TopicPartition| {
            group.replica_racks(p.topic(), p.partition()).any(|rack| member.rack() == Some(rack))
        };
        assert_eq!(before.partitions(member.id()).iter().filter(is_near).count(), 50);
    }

    let holding = |member: Member| member.clone().with_owned(before.partitions(member.id()));
    let group = large_group(8, (1..2_000).map(member).map(holding));
    let after = CooperativeSticky.assign(&group);
    let keeps_all = |it: &Member| it.owned().iter().all(|p| after.partitions(it.id()).contains(p));
    assert!(group.members().iter().all(keeps_all));
    assert_eq!(after.iter().map(|(_, given)| given.len()).sum::<usize>(), 100_000);
}
