//! The one lock that the application's threads and the driver share.

use std::sync::{Arc, Mutex};
use std::task::Waker;

use gracchus::ConsumerHandle;

use super::state::State;
use crate::client::Core;
use crate::runtime::lock;

pub struct Shared {
    state: Mutex<State>,
    pub core: Arc<Core>,
    /// The native consumer that belongs to the group, for the questions that change nothing.
    pub member: ConsumerHandle,
}

impl Shared {
    pub fn new(state: State, core: Arc<Core>, member: ConsumerHandle) -> Self {
        Self { state: Mutex::new(state), core, member }
    }

    /// Whoever the change concerns is woken after unlocking, since a waker may be the
    /// application's code.
    #[inline]
    pub fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = lock(&self.state);
        let result = change(&mut state);
        if let Some(wakers) = state.take_wakers() {
            drop(state);
            wakers.into_iter().for_each(Waker::wake);
        }
        result
    }
}
