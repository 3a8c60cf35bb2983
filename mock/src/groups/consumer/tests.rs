use super::*;
use crate::state::State;

const SESSION: Duration = Duration::from_secs(45);
const REBALANCE: Duration = Duration::from_secs(20);

struct Scene {
    group: ConsumerGroup,
    state: State,
    now: Instant,
}

fn beat(id: &str, epoch: i32) -> Heartbeat<'_> {
    Heartbeat {
        claim: Claim { member_id: id, instance_id: None, generation: epoch },
        client_id: "client",
        rebalance_timeout: None,
        topics: None,
        pattern: None,
        assignor: None,
        owned: None,
    }
}

fn join(id: &str) -> Heartbeat<'_> {
    Heartbeat {
        rebalance_timeout: Some(REBALANCE),
        topics: Some(["t".to_owned()].into()),
        owned: Some(Partitions::new()),
        ..beat(id, JOIN_EPOCH)
    }
}

fn as_static(mut beat: Heartbeat<'_>) -> Heartbeat<'_> {
    beat.claim.instance_id = Some("i");
    beat
}

impl Scene {
    fn new(partitions: i32) -> Self {
        let mut state = State::new(1, 0, false);
        state.create_topic("t", partitions).unwrap();
        Self { group: ConsumerGroup::default(), state, now: Instant::now() }
    }

    fn send(&mut self, beat: Heartbeat<'_>) -> Result<Answer, i16> {
        self.group.advance(self.now);
        self.group.heartbeat(&beat, &self.state.topics, SESSION, self.now)
    }

    /// Has every member acknowledge until nothing moves, and returns what each then has.
    fn settle(&mut self) -> Vec<Vec<(String, i32)>> {
        let ids: Vec<_> = self.group.members.keys().cloned().collect();
        for id in ids.iter().cycle().take(ids.len() * 3) {
            let Member { epoch, assigned, .. } = &self.group.members[id];
            self.send(Heartbeat { owned: Some(assigned.clone()), ..beat(id, *epoch) }).unwrap();
        }
        self.group.describe(&self.state.topics).into_iter().map(|it| it.assignment).collect()
    }

    fn settled_counts(&mut self) -> Vec<usize> {
        self.settle().iter().map(Vec::len).collect()
    }
}

#[test]
fn a_partition_moves_only_once_its_owner_has_released_it() {
    let mut scene = Scene::new(2);
    let a = scene.send(join("a")).unwrap();
    let b = scene.send(join("b")).unwrap();
    assert_eq!(b.assignment, Some(Partitions::new()));
    let told = scene.send(beat("a", a.epoch)).unwrap();
    assert_eq!(told.epoch, a.epoch);
    assert_eq!(scene.send(beat("b", b.epoch)).unwrap().assignment, None);

    let ack = || Heartbeat { owned: told.assignment.clone(), ..beat("a", a.epoch) };
    assert_eq!(scene.send(ack()).unwrap().epoch, b.epoch);
    assert_eq!(scene.send(beat("b", b.epoch)).unwrap().assignment.unwrap().len(), 1);

    assert_eq!(scene.send(ack()).unwrap().epoch, b.epoch, "a retry passes");
    let greedy = Heartbeat { owned: a.assignment.clone(), ..beat("a", a.epoch) };
    assert_eq!(scene.send(greedy).err(), Some(codes::FENCED_MEMBER_EPOCH));
    assert_eq!(scene.send(beat("a", b.epoch + 1)).err(), Some(codes::FENCED_MEMBER_EPOCH));

    let commit = |id, epoch| scene.group.check_commit(beat(id, epoch).claim, 9);
    assert_eq!(commit("a", b.epoch), Ok(()));
    assert_eq!(commit("a", a.epoch), Err(codes::STALE_MEMBER_EPOCH));
    assert_eq!(commit("", -1), Err(codes::UNKNOWN_MEMBER_ID));
}

#[test]
fn a_member_that_does_not_release_or_falls_silent_is_removed() {
    let mut scene = Scene::new(2);
    let a = scene.send(join("a")).unwrap();
    let b = scene.send(join("b")).unwrap();
    scene.send(beat("a", a.epoch)).unwrap();
    scene.now += REBALANCE;
    assert_eq!(scene.send(beat("a", a.epoch)).err(), Some(codes::UNKNOWN_MEMBER_ID));
    let b = scene.send(beat("b", b.epoch)).unwrap();
    assert_eq!(b.assignment.unwrap().len(), 2);
    scene.now += SESSION;
    assert_eq!(scene.send(beat("b", b.epoch)).err(), Some(codes::UNKNOWN_MEMBER_ID));
}

#[test]
fn a_static_member_gets_its_partitions_back_once_it_has_left() {
    let mut scene = Scene::new(2);
    let old = scene.send(as_static(join("a"))).unwrap();
    assert_eq!(scene.send(as_static(join("b"))).err(), Some(codes::UNRELEASED_INSTANCE_ID));
    scene.send(as_static(beat("a", AWAY_EPOCH))).unwrap();
    let new = scene.send(as_static(join("b"))).unwrap();
    assert_eq!((new.epoch, new.assignment), (old.epoch, old.assignment));
    assert_eq!(scene.send(as_static(beat("a", old.epoch))).err(), Some(codes::FENCED_INSTANCE_ID));
}

#[test]
fn a_pattern_follows_the_topics_whose_whole_name_it_matches() {
    let mut scene = Scene::new(1);
    let pattern = Some(Some(Pattern::new("t|u.").unwrap()));
    scene.send(Heartbeat { topics: None, pattern, ..join("a") }).unwrap();
    scene.state.create_topic("u1", 2).unwrap();
    scene.state.create_topic("u10", 10).unwrap();
    assert_eq!(scene.settled_counts(), [3]);
    scene.state.topics.grow("t", 4, &scene.state.brokers);
    scene.state.delete_topic("u1");
    assert_eq!(scene.settled_counts(), [4]);
    assert!(Pattern::new("a)(b").is_err());
}

#[test]
fn uniform_balances_and_takes_only_what_a_newcomer_needs() {
    let mut scene = Scene::new(12);
    let mut before: Vec<Vec<_>> = Vec::new();
    for id in ["a", "b", "c", "d"] {
        scene.send(join(id)).unwrap();
        let after = scene.settle();
        assert!(after.iter().all(|share| share.len() == 12 / after.len()));
        assert!(before.iter().zip(&after).all(|(old, new)| new.iter().all(|it| old.contains(it))));
        before = after;
    }
    scene.send(beat("a", LEAVE_EPOCH)).unwrap();
    assert_eq!(scene.settled_counts(), [4, 4, 4]);
}

#[test]
fn range_gives_the_extras_of_every_topic_to_the_first() {
    let mut scene = Scene::new(3);
    scene.state.create_topic("u", 3).unwrap();
    for id in ["a", "b"] {
        let topics = Some(["t", "u"].map(str::to_owned).into());
        scene.send(Heartbeat { topics, assignor: Some(Assignor::Range), ..join(id) }).unwrap();
    }
    assert_eq!(scene.settle()[1], [("t".to_owned(), 2), ("u".to_owned(), 2)]);
}
