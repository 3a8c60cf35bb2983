//! One member or copier is stuck, while its group as a whole does well.

use super::*;

const THIRD: WorkerId = 5;
const COPIED: Fact = Fact::Copied { record: COMMITTED[0].1 };

impl History {
    fn with_a_third_member() -> Self {
        Self::sound().then(THIRD, Fact::Started(Role::Member(GROUP)))
    }

    fn with_a_third_member_that_reads() -> Self {
        Self::with_a_third_member()
            .then(THIRD, Fact::Assigned(vec![PLAIN]))
            .then(THIRD, polled(&[4]))
    }

    fn with_a_copier() -> Self {
        Self::sound().then(THIRD, Fact::Started(Role::Copier))
    }

    fn sent_at(self, time: u64, record: Id) -> Self {
        let is_it =
            |fact: &&Fact| matches!(fact, Fact::Sending { record: it, .. } if *it == record);
        let sending = self.0.iter().map(|entry| &entry.fact).find(is_it).unwrap().clone();
        self.moving(sending, time)
    }
}

#[test]
fn a_member_that_is_never_given_partitions_has_stalled() {
    History::with_a_third_member_that_reads().shows(&[]);
    History::with_a_third_member().shows(&[Stall]);
}

#[test]
fn a_member_that_holds_partitions_and_reads_nothing_has_stalled() {
    History::with_a_third_member().then(THIRD, Fact::Assigned(vec![PLAIN])).shows(&[Stall]);
}

#[test]
fn a_member_that_reads_only_what_was_sent_before_the_groups_settled_has_stalled() {
    for time in [HEALED - 1, HEALED + SETTLING_TIME - 1] {
        History::with_a_third_member_that_reads().sent_at(time, id(WRITER, 4)).shows(&[Stall]);
    }
}

#[test]
fn a_member_that_comes_back_late_has_stalled() {
    let back_at = |time| History::with_a_third_member_that_reads().moving(polled(&[4]), time);
    back_at(HEALED + RECOVERY_LIMIT).shows(&[]);
    back_at(HEALED + RECOVERY_LIMIT + 1).shows(&[Stall]);
}

#[test]
fn only_a_member_that_ended_during_the_faults_is_excused() {
    let ended = || History::with_a_third_member().then(CONDUCTOR, Fact::Ended(THIRD));
    ended().moving(Fact::Ended(THIRD), HEALED - 1).shows(&[]);
    ended().shows(&[Stall]);
}

#[test]
fn a_copier_that_commits_nothing_new_in_time_has_stalled() {
    let copying = || History::with_a_copier().then(THIRD, COPIED);
    copying().shows(&[]);
    History::with_a_copier().shows(&[Stall]);
    copying().sent_at(HEALED, COMMITTED[0].1).shows(&[Stall]);
    copying().moving(COPIED, HEALED + RECOVERY_LIMIT + 1).shows(&[Stall]);
}

#[test]
fn a_group_that_commits_its_last_work_late_or_never_has_stalled() {
    History::sound().replace(commit(5), commit(4)).shows(&[Stall]);
    History::sound().moving(commit(5), HEALED + 2 * RECOVERY_LIMIT).shows(&[Stall]);
}
