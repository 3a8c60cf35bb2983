//! What other members and users' assignors can get wrong.

use gracchus_protocol::{Topic, member as encoded};

use super::*;
use crate::ErrorKind;

/// A cooperative assignor that gives each member, topic and partition listed.
struct Fixed(&'static [(&'static str, &'static str, i32)]);

impl Assignor for Fixed {
    fn name(&self) -> &str {
        "fixed"
    }

    fn is_cooperative(&self) -> bool {
        true
    }

    fn assign(&self, _: &Group) -> Assignment {
        let mut assignment = Assignment::new();
        self.0.iter().for_each(|&(id, topic, number)| assignment.give(id, [(topic, number)]));
        assignment
    }
}

fn assignment_of(topics: &[(&str, i32)]) -> Bytes {
    let topic =
        |&(name, n): &(&str, i32)| Topic { name: name.into(), id: None, partitions: vec![n] };
    let partitions = topics.iter().map(topic).collect();
    encoded::Assignment { partitions, user_data: None }.encode().unwrap().into()
}

#[test]
fn a_faulty_assignor_is_refused() {
    let mut world = one_topic(2, &[(&[], 1), (&[], 1)]);
    world.counts.insert("u".into(), 1);
    let (roster, _) = Roster::read(&world.joined(&Range));
    for (assignor, fault) in [
        (Fixed(&[("m0", "t", 0), ("m1", "t", 0)]), r#"gave t-0 twice, to "m0" and to "m1""#),
        (Fixed(&[("m2", "t", 0)]), r#"gave t-0 to "m2", which is not a member"#),
        (Fixed(&[("m0", "u", 0)]), r#"gave u-0 to "m0", which does not subscribe to it"#),
        (Fixed(&[("m0", "t", 2)]), "gave out t-2, which does not exist"),
        (Fixed(&[("m0", "t", -1)]), "gave out t--1, which does not exist"),
        (Fixed(&[("m0", "v", 0)]), "gave out v-0, which does not exist"),
    ] {
        let error = world.told(&roster, &assignor).unwrap_err();
        assert_eq!(error.to_string(), format!("the assignor \"fixed\" {fault}"));
    }
}

#[test]
fn a_users_cooperative_assignor_need_not_hold_back() {
    let mut world = one_topic(2, &[(&[0], 1), (&[], 1)]);
    let assignor = Fixed(&[("m1", "t", 0), ("m1", "t", 1)]);
    assert_eq!(world.rebalance(&assignor, 2), [of_t(&[]), of_t(&[1])]);
    assert_eq!(world.rebalance(&assignor, 3), [of_t(&[]), of_t(&[0, 1])]);
}

#[test]
fn a_malformed_subscription_harms_only_its_member() {
    let world = one_topic(2, &[(&[], 1), (&[], 1)]);
    let mut joined = world.joined(&Range);
    joined[0].metadata.truncate(5);
    let (roster, errors) = Roster::read(&joined);
    let [error] = &errors[..] else { panic!("{errors:?}") };
    assert!(error.kind() == ErrorKind::Protocol && error.to_string().contains("m0"), "{error}");
    let told = world.told(&roster, &Range).unwrap();
    let told = told.iter().map(|(_, bytes)| read_assignment(bytes, "leader").unwrap());
    assert_eq!(Vec::from_iter(told), [of_t(&[]), of_t(&[0, 1])]);
}

#[test]
fn invalid_topic_names_are_not_looked_up() {
    let peer = Peer { topics: ["", "no spaces", "t"].map(Arc::from).into(), ..Peer::default() };
    assert_eq!(Roster::read(&[peer.join(&Range)]).0.topics(), ["t".into()].into());
}

#[test]
fn damaged_subscriptions_never_stop_the_leader() {
    let mut rng = Rng::with_seed(1);
    for world in worlds(300, 5, 4, 6) {
        for assignor in [&Range as &dyn Assignor, &RoundRobin, &Sticky, &CooperativeSticky] {
            let mut joined = world.joined(assignor);
            for member in &mut joined {
                let mut bytes = member.metadata.to_vec();
                bytes[rng.usize(..member.metadata.len())] =
                    [0, 1, b'a', 0x7f, 0xff][rng.usize(..5)];
                member.metadata = bytes.into();
            }
            let told = world.told(&Roster::read(&joined).0, assignor).unwrap();
            assert_eq!(told.len(), joined.len());
        }
    }
}

#[test]
fn a_malformed_assignment_names_the_leader() {
    let cut_off = assignment_of(&[("t", 0)]).slice(..9);
    for bytes in [cut_off, assignment_of(&[("t", -1)]), assignment_of(&[("", 0)])] {
        let error = read_assignment(&bytes, "m7").unwrap_err();
        assert!(error.kind() == ErrorKind::Protocol && error.to_string().contains("m7"), "{error}");
    }
}

#[test]
fn no_bytes_are_an_empty_assignment() {
    assert_eq!(read_assignment(&Bytes::new(), "leader").unwrap(), Partitions::new());
}

#[test]
fn a_topic_that_is_listed_twice_has_one_name() {
    let bytes = assignment_of(&[("t", 1), ("u", 0), ("t", 0)]);
    let read = Vec::from_iter(read_assignment(&bytes, "leader").unwrap());
    assert_eq!(read, [("t", 0).into(), ("t", 1).into(), ("u", 0).into()]);
    assert!(Arc::ptr_eq(&read[0].topic, &read[1].topic));
}
