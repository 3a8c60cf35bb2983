use super::*;

const SESSION: Duration = Duration::from_secs(10);
const REBALANCE: Duration = Duration::from_secs(25);

struct Scene {
    group: ClassicGroup,
    now: Instant,
}

fn applicant(instance_id: Option<&str>, protocols: &[&str]) -> Applicant {
    Applicant {
        instance_id: instance_id.map(str::to_owned),
        client_id: "client".to_owned(),
        session_timeout: SESSION,
        rebalance_timeout: REBALANCE,
        protocol_type: "consumer".to_owned(),
        protocols: protocols.iter().map(|&name| (name.to_owned(), Bytes::new())).collect(),
    }
}

fn plain() -> Applicant {
    applicant(None, &["range"])
}

fn claim(member: &Generation) -> Claim<'_> {
    Claim { member_id: &member.member_id, instance_id: None, generation: member.number }
}

#[track_caller]
fn admitted(mut held: Held<Joined>) -> Generation {
    match held.try_recv() {
        Ok(Ok(Joined::Member(generation))) => generation,
        other => panic!("not admitted: {other:?}"),
    }
}

impl Scene {
    fn new() -> Self {
        Self { group: ClassicGroup::default(), now: Instant::now() }
    }

    /// A leader and a follower that have joined and not synced.
    fn pair() -> (Self, Generation, Generation) {
        let mut scene = Self::new();
        let first = admitted(scene.join("", plain()));
        let second = scene.join("", plain());
        let leader = admitted(scene.join(&first.member_id, plain()));
        (scene, leader, admitted(second))
    }

    fn stable_pair() -> (Self, Generation, Generation) {
        let (mut scene, leader, follower) = Self::pair();
        scene.sync(&leader);
        scene.sync(&follower);
        (scene, leader, follower)
    }

    fn join(&mut self, id: &str, applicant: Applicant) -> Held<Joined> {
        let mut held = self.group.join(id, applicant.clone(), 9, self.now).unwrap();
        if id.is_empty() && applicant.instance_id.is_none() {
            let Ok(Ok(Joined::IdRequired(id))) = held.try_recv() else { panic!("no id") };
            return self.join(&id, applicant);
        }
        held
    }

    /// A leader assigns each member its own id.
    fn sync(&mut self, member: &Generation) -> Held<Synced> {
        let assignments = member.members.iter().map(|(id, ..)| (id.as_str(), id.clone().into()));
        let offer = SyncOffer { assignments: assignments.collect(), ..SyncOffer::default() };
        self.group.sync(claim(member), &offer, self.now).unwrap()
    }

    fn beat(&mut self, member: &Generation) -> Result<(), i16> {
        self.group.heartbeat(claim(member), self.now)
    }

    fn pass(&mut self, time: Duration) {
        self.now += time;
        self.group.advance(self.now);
    }

    fn pass_beating(&mut self, time: Duration, member: &Generation) {
        for _ in 0..time.as_secs() {
            let _ = self.beat(member);
            self.pass(Duration::from_secs(1));
        }
    }
}

#[test]
fn a_followers_sync_waits_for_the_leaders() {
    let (mut scene, leader, follower) = Scene::pair();
    assert_eq!((leader.number, leader.members.len(), follower.members.len()), (2, 2, 0));
    let mut held = scene.sync(&follower);
    assert!(held.try_recv().is_err());
    scene.sync(&leader);
    assert_eq!(held.try_recv().unwrap().unwrap().assignment, follower.member_id);
}

#[test]
fn only_a_leader_starts_a_rebalance_by_rejoining_unchanged() {
    let (mut scene, leader, follower) = Scene::stable_pair();
    assert_eq!(admitted(scene.join(&follower.member_id, plain())).number, follower.number);
    assert_eq!(scene.beat(&leader), Ok(()));
    scene.join(&leader.member_id, plain());
    assert_eq!(scene.beat(&follower), Err(codes::REBALANCE_IN_PROGRESS));
}

#[test]
fn the_majority_picks_among_the_common_protocols() {
    let mut scene = Scene::new();
    let first = admitted(scene.join("", applicant(None, &["a", "b"])));
    let stranger = scene.group.join("", applicant(None, &["c"]), 9, scene.now);
    assert_eq!(stranger.err(), Some(codes::INCONSISTENT_GROUP_PROTOCOL));
    scene.join("", applicant(None, &["c", "b", "a"]));
    scene.join("", applicant(None, &["b", "a"]));
    assert_eq!(admitted(scene.join(&first.member_id, applicant(None, &["a", "b"]))).protocol, "b");
}

#[test]
fn a_waiting_member_outlives_its_session_and_one_that_does_not_rejoin_is_dropped() {
    let (mut scene, leader, follower) = Scene::stable_pair();
    let held = scene.join(&leader.member_id, plain());
    scene.pass_beating(REBALANCE, &follower);
    assert_eq!(admitted(held).members.len(), 1);
    assert_eq!(scene.beat(&follower), Err(codes::UNKNOWN_MEMBER_ID));
}

#[test]
fn an_id_that_is_never_used_holds_a_rebalance_up_for_one_session() {
    let mut scene = Scene::new();
    scene.group.join("", plain(), 9, scene.now).unwrap();
    let mut held = scene.join("", plain());
    assert!(held.try_recv().is_err());
    scene.pass(SESSION);
    assert_eq!(admitted(held).members.len(), 1);
}

#[test]
fn a_leader_that_never_syncs_is_dropped() {
    let (mut scene, leader, follower) = Scene::pair();
    let mut held = scene.sync(&follower);
    scene.pass_beating(REBALANCE, &leader);
    assert_eq!(held.try_recv().unwrap().err(), Some(codes::REBALANCE_IN_PROGRESS));
    assert_eq!(admitted(scene.join(&follower.member_id, plain())).leader, follower.member_id);
}

#[test]
fn a_member_that_hung_up_while_joining_expires_and_leaves_no_timer() {
    let (mut scene, leader, _) = Scene::stable_pair();
    drop(scene.join(&leader.member_id, plain()));
    scene.pass(SESSION * 2);
    assert!(scene.group.is_empty());
    assert_eq!(scene.group.next_deadline(), None);
}

#[test]
fn a_static_leader_returns_without_a_rebalance_and_fences_its_earlier_self() {
    let mut scene = Scene::new();
    let old = admitted(scene.join("", applicant(Some("i"), &["range"])));
    scene.sync(&old);
    let new = admitted(scene.join("", applicant(Some("i"), &["range"])));
    assert_eq!((new.number, new.skip_assignment), (old.number, true));
    assert_eq!(scene.sync(&new).try_recv().unwrap().unwrap().assignment, old.member_id);
    let stale = Claim { instance_id: Some("i"), ..claim(&old) };
    assert_eq!(scene.group.heartbeat(stale, scene.now), Err(codes::FENCED_INSTANCE_ID));
    assert_eq!(scene.group.check_commit(stale, scene.now), Err(codes::FENCED_INSTANCE_ID));
    assert_eq!(scene.group.leave("", Some("i"), scene.now), Ok(()));
    assert!(scene.group.is_empty());
}

#[test]
fn commits_need_the_current_generation_and_its_assignment() {
    let (mut scene, leader, follower) = Scene::pair();
    let (now, member) = (scene.now, claim(&leader));
    assert_eq!(scene.group.check_commit(member, now), Err(codes::REBALANCE_IN_PROGRESS));
    scene.sync(&leader);
    scene.group.leave(&follower.member_id, None, now).unwrap();
    assert_eq!(scene.group.check_commit(member, now), Ok(()));
    let old = Claim { generation: 1, ..member };
    assert_eq!(scene.group.check_commit(old, now), Err(codes::ILLEGAL_GENERATION));
    let outsider = Claim { member_id: "", instance_id: None, generation: -1 };
    assert_eq!(scene.group.check_commit(outsider, now), Err(codes::UNKNOWN_MEMBER_ID));
}
