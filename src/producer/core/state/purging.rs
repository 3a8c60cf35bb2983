//! Giving sends up at the application's wish.

use super::State;
use crate::producer::core::batch::Settlement;
use crate::producer::core::partition::Partition;
use crate::{Error, ErrorKind};

impl State {
    pub fn purge_queued(&mut self) {
        let error = Error::new(ErrorKind::Purged, "the record was purged from the queue");
        self.fail_held(&error);
        self.purge(&error, Partition::fail_queued);
    }

    pub fn purge_in_flight(&mut self) {
        let error = Error::new(ErrorKind::Purged, "the record was purged while it was in flight");
        self.purge(&error, Partition::fail_in_flight);
    }

    fn purge(&mut self, error: &Error, fail: fn(&mut Partition, &Error, &mut Settlement)) {
        let mut settlement = Settlement::default();
        for at in self.busy_partitions() {
            fail(&mut self.topics[at], error, &mut settlement);
            self.topics.recount(at);
        }
        self.apply(settlement);
    }
}
