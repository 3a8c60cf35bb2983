//! Random operations against a plain model of Java's rules.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::consumer::core::position::{FetchState, ResetReason, ResetTarget};
use crate::consumer::core::start::COMMITTED;
use crate::testing::partition;

#[derive(Debug, Clone, Copy)]
enum Change {
    Assign,
    Unassign,
    Seek(Position),
    SeekToBeginning,
    Pause(bool),
    Validate { leader_epoch: Option<i32> },
    Validated,
    HandOut(i64),
    Commit(i64),
    Invalidate,
    Revoke,
}

#[derive(Debug, Clone, PartialEq)]
struct Model {
    state: FetchState,
    position: Option<Position>,
    committed: Option<i64>,
    paused: bool,
    revoking: bool,
}

impl Model {
    const NEW: Self = Self {
        state: FetchState::Initializing,
        position: None,
        committed: None,
        paused: false,
        revoking: false,
    };

    /// Tells whether answers that are under way become stale.
    fn apply(&mut self, change: Change) -> bool {
        use FetchState::*;
        match (change, self.position) {
            (Change::Seek(to), _) => (self.state, self.position) = (Fetching, Some(to)),
            (Change::SeekToBeginning, _) => (self.state, self.position) = (AwaitReset, None),
            (Change::Pause(paused), _) => self.paused = paused,
            (Change::Validate { leader_epoch }, Some(at)) => {
                let has_both_epochs = at.epoch.is_some() && leader_epoch.is_some();
                self.state = if has_both_epochs { AwaitValidation } else { Fetching };
            }
            (Change::Validated, Some(_)) => self.state = Fetching,
            (Change::HandOut(offset), _) if self.state == Fetching => {
                self.position = Some(Position::at(offset));
            }
            (Change::Commit(offset), _) => self.committed = Some(offset),
            (Change::Revoke, _) => self.revoking = true,
            _ => {}
        }
        use Change::*;
        matches!(change, Seek(_) | SeekToBeginning | Invalidate | Revoke | Unassign)
    }
}

fn apply(real: &mut SubscriptionState, of: Ownership, change: Change) {
    let beginning = PositionState::AwaitReset(ResetTarget::Earliest, ResetReason::Seek);
    match change {
        Change::Assign => {}
        Change::Unassign => _ = real.unassign(&real[of].partition().clone()),
        Change::Seek(to) => _ = real.set_position(of, PositionState::Fetching(to)),
        Change::SeekToBeginning => _ = real.set_position(of, beginning),
        Change::Pause(paused) => real.set_paused(of, paused),
        Change::Validate { leader_epoch } => real.request_validation(of, leader_epoch),
        Change::Validated => real.complete_validation(of),
        Change::HandOut(offset) => real.advance(of, Position::at(offset)),
        Change::Commit(offset) => real.set_committed(of, Some(Position::at(offset))),
        Change::Invalidate => _ = real.invalidate(of),
        Change::Revoke => real.mark_pending_revocation(of),
    }
}

fn change() -> impl Strategy<Value = Change> {
    let epoch = || proptest::option::of(0..3);
    prop_oneof![
        3 => Just(Change::Assign),
        1 => Just(Change::Unassign),
        3 => (0..5i64, epoch()).prop_map(|(offset, epoch)| Change::Seek(Position { offset, epoch })),
        1 => Just(Change::SeekToBeginning),
        2 => any::<bool>().prop_map(Change::Pause),
        3 => epoch().prop_map(|leader_epoch| Change::Validate { leader_epoch }),
        2 => Just(Change::Validated),
        3 => (0..9i64).prop_map(Change::HandOut),
        1 => (0..9i64).prop_map(Change::Commit),
        1 => Just(Change::Invalidate),
        1 => Just(Change::Revoke),
    ]
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn it_follows_the_model_and_no_stale_token_comes_back(
        changes in prop::collection::vec((0..3, change()), 0..120),
    ) {
        let mut real = SubscriptionState::new(OffsetResetStrategy::Earliest);
        let mut model = BTreeMap::<i32, Model>::new();
        // Every token ever seen, and whether the model holds it to be current.
        let mut tokens: Vec<(i32, Token, bool)> = Vec::new();

        for (number, change) in changes {
            let is_stale = model.get_mut(&number).is_some_and(|known| known.apply(change));
            match (real.find(&partition(number)), change) {
                (None, Change::Assign) => {
                    real.assign(partition(number), COMMITTED);
                    model.insert(number, Model::NEW);
                }
                (None, _) => {}
                (Some(of), _) => apply(&mut real, of, change),
            }
            if let Change::Unassign = change {
                model.remove(&number);
            }

            for (of, token, is_current) in &mut tokens {
                *is_current &= !(is_stale && *of == number);
                prop_assert_eq!(real.is_current(*token), *is_current);
            }
            prop_assert_eq!(real.assigned().len(), model.len());
            for ((assigned, of), (number, expected)) in real.assigned().zip(&model) {
                let state = &real[of];
                let seen = Model {
                    state: state.position_state().fetch_state(),
                    position: state.position(),
                    committed: state.committed(),
                    paused: state.is_paused(),
                    revoking: state.is_pending_revocation(),
                };
                prop_assert_eq!((assigned.partition(), &seen), (*number, expected));
                let is_held = expected.paused || expected.revoking;
                prop_assert_eq!(state.is_fetchable(), seen.state == FetchState::Fetching && !is_held);
                if !tokens.contains(&(*number, state.token(), true)) {
                    tokens.push((*number, state.token(), true));
                }
            }
        }
    }
}

#[test]
fn one_type_of_subscription_excludes_the_others_until_it_ends() {
    use SubscriptionType::*;
    let types = [Manual, Topics, Pattern, BrokerPattern];
    for (first, second) in types.into_iter().flat_map(|first| types.map(|second| (first, second))) {
        let mut state = SubscriptionState::new(OffsetResetStrategy::None);
        state.set_subscription_type(first).unwrap();
        assert_eq!(state.set_subscription_type(second).is_ok(), first == second);
        assert_eq!(state.subscription_type(), first);
        state.set_subscription_type(None).unwrap();
        state.set_subscription_type(second).unwrap();
    }
}
