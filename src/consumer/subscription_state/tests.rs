//! Random operations against a plain model of Java's rules.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::cluster::Route;

#[derive(Debug, Clone)]
enum Operation {
    SetType(SubscriptionType),
    Unsubscribe,
    On(i32, Change),
}

#[derive(Debug, Clone)]
enum Change {
    Assign,
    Revoke,
    Seek(Position),
    SeekToBeginning,
    Pause(bool),
    NewLeader(Option<i32>),
    Validated,
    HandOut(i64),
    Poll,
    DropPrefetched,
}

#[derive(Debug, Clone, PartialEq)]
struct Model {
    state: FetchState,
    position: Option<Position>,
    processed: Option<i64>,
    paused: bool,
    /// The outer `None` is no leader yet, the inner one a leader without an epoch.
    leader_epoch: Option<Option<i32>>,
}

impl Model {
    const NEW: Self = Self {
        state: FetchState::Initializing,
        position: None,
        processed: None,
        paused: false,
        leader_epoch: None,
    };

    fn settle(&mut self) {
        if let Some(position) = self.position {
            let both_known = position.epoch.is_some() && self.leader_epoch.flatten().is_some();
            self.state =
                if both_known { FetchState::AwaitValidation } else { FetchState::Fetching };
        }
    }

    /// Tells whether answers that are under way become stale.
    fn apply(&mut self, change: &Change) -> bool {
        match *change {
            Change::Seek(to) => {
                (self.position, self.processed) = (Some(to), Some(to.offset));
                self.settle();
                return true;
            }
            Change::SeekToBeginning => {
                (self.state, self.position, self.processed) = (FetchState::AwaitReset, None, None);
                return true;
            }
            Change::NewLeader(epoch) if self.leader_epoch != Some(epoch) => {
                self.leader_epoch = Some(epoch);
                self.settle();
                return self.state != FetchState::Initializing;
            }
            Change::DropPrefetched => return true,
            Change::Pause(paused) => self.paused = paused,
            Change::Validated if self.state == FetchState::AwaitValidation => {
                self.state = FetchState::Fetching;
            }
            Change::HandOut(count) if self.state == FetchState::Fetching => {
                let epoch = self.leader_epoch.flatten();
                self.position =
                    self.position.map(|at| Position { offset: at.offset + count, epoch });
            }
            Change::Poll => self.processed = self.position.map(|position| position.offset),
            _ => {}
        }
        false
    }
}

fn apply(state: &mut TopicPartitionState, change: &Change) {
    match *change {
        Change::Seek(to) => state.seek(Phase::Fetching(to)),
        Change::SeekToBeginning => state.seek(Phase::reset_to(ResetTarget::Earliest)),
        Change::Pause(paused) => state.set_paused(paused),
        Change::NewLeader(leader_epoch) => {
            state.set_route(Route { topic_id: None, leader: 1, leader_epoch });
        }
        Change::Validated => state.validated(),
        Change::HandOut(count) => state.advance(Position {
            offset: state.position().unwrap_or(0) + count,
            epoch: state.route().and_then(|route| route.leader_epoch),
        }),
        Change::Poll => state.mark_processed(),
        Change::DropPrefetched => state.rewind(),
        Change::Assign | Change::Revoke => {}
    }
}

fn operation() -> impl Strategy<Value = Operation> {
    use SubscriptionType::*;
    let epoch = || proptest::option::of(0..3);
    let change = prop_oneof![
        3 => Just(Change::Assign),
        1 => Just(Change::Revoke),
        2 => (0..5i64, epoch()).prop_map(|(offset, epoch)| Change::Seek(Position { offset, epoch })),
        1 => Just(Change::SeekToBeginning),
        2 => any::<bool>().prop_map(Change::Pause),
        2 => epoch().prop_map(Change::NewLeader),
        2 => Just(Change::Validated),
        4 => (1..4i64).prop_map(Change::HandOut),
        2 => Just(Change::Poll),
        1 => Just(Change::DropPrefetched),
    ];
    let types = prop::sample::select(vec![Manual, Topics, Pattern, BrokerPattern]);
    prop_oneof![
        2 => types.prop_map(Operation::SetType),
        1 => Just(Operation::Unsubscribe),
        40 => (0..3, change).prop_map(|(partition, change)| Operation::On(partition, change)),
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
        operations in prop::collection::vec(operation(), 0..120),
    ) {
        let mut real = SubscriptionState::new(OffsetResetStrategy::Earliest);
        let (mut model_type, mut model) = (SubscriptionType::None, BTreeMap::<i32, Model>::new());
        // Every token ever seen, and whether the model holds it to be current.
        let mut tokens: Vec<(i32, Token, bool)> = Vec::new();

        for operation in &operations {
            let mut stale = None;
            match operation {
                Operation::SetType(wanted) => {
                    let allowed = [SubscriptionType::None, *wanted].contains(&model_type);
                    prop_assert_eq!(real.set_type(*wanted).is_ok(), allowed);
                    model_type = if allowed { *wanted } else { model_type };
                }
                Operation::Unsubscribe => {
                    real.unsubscribe();
                    model_type = SubscriptionType::None;
                    model.clear();
                }
                Operation::On(number, Change::Assign) => {
                    real.add(("t", *number).into(), Phase::Initializing { fallback: None });
                    model.entry(*number).or_insert(Model::NEW);
                }
                Operation::On(number, Change::Revoke) => {
                    real.remove(&[("t", *number).into()].into());
                    model.remove(number);
                }
                Operation::On(number, change) => {
                    let applied = real.get_mut(&("t", *number).into()).map(|s| apply(s, change));
                    prop_assert_eq!(applied.is_ok(), model.contains_key(number));
                    stale = model.get_mut(number).and_then(|m| m.apply(change).then_some(*number));
                }
            }

            for (number, token, current) in &mut tokens {
                *current &= model.contains_key(number) && stale != Some(*number);
                prop_assert_eq!(real.current(&("t", *number).into(), *token).is_some(), *current);
            }
            prop_assert_eq!(real.subscription_type(), model_type);
            prop_assert_eq!(real.partitions().count(), model.len());
            for ((partition, state), (number, expected)) in real.partitions().zip(&model) {
                let seen = Model {
                    state: state.fetch_state(),
                    position: state.phase().position(),
                    processed: state.processed(),
                    paused: state.is_paused(),
                    leader_epoch: state.route().map(|route| route.leader_epoch),
                };
                prop_assert_eq!((partition.partition(), &seen), (*number, expected));
                let fetchable = expected.state == FetchState::Fetching && !expected.paused;
                prop_assert_eq!(state.is_fetchable(), fetchable);
                if stale == Some(*number) && fetchable {
                    prop_assert_eq!(Some(state.fetch_offset), state.position());
                }
                if !tokens.contains(&(*number, state.token(), true)) {
                    tokens.push((*number, state.token(), true));
                }
            }
        }
    }
}

#[test]
fn giving_back_moves_only_backwards_and_only_within_its_run() {
    let start = Phase::Fetching(Position::at(0));
    let mut state = TopicPartitionState::new(1, start, OffsetResetStrategy::None);
    let token = state.token();
    state.advance(Position::at(10));
    state.take_back(token, Position::at(6));
    assert_eq!((state.position(), state.processed()), (Some(6), Some(0)));
    state.take_back(token, Position::at(8));
    assert_eq!(state.position(), Some(6));

    state.seek(Phase::Fetching(Position::at(20)));
    state.take_back(token, Position::at(3));
    assert_eq!(state.position(), Some(20));
}
