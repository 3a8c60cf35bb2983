//! The keys that steer records without a key: away from slow brokers, and to the client's rack.

use super::Settings;
use super::values::{choice, millis};
use crate::ProducerBuilder;

const ADAPTIVE: &str = "partitioner.adaptive.partitioning.enable";
const AVAILABILITY_TIMEOUT: &str = "partitioner.availability.timeout.ms";
const RACK_AWARE: &str = "partitioner.rack.aware";

impl Settings {
    pub(super) fn configure_steering(&self, mut builder: ProducerBuilder) -> ProducerBuilder {
        if let Some(enabled) = self.valid(ADAPTIVE, choice) {
            builder = builder.adaptive_partitioning(enabled);
        }
        if let Some(timeout) = self.valid(AVAILABILITY_TIMEOUT, millis) {
            builder = builder.partition_availability_timeout(timeout);
        }
        match self.rack() {
            Some(rack) => builder.rack(rack).rack_aware_partitioning(self.is_rack_aware()),
            None => builder,
        }
    }

    pub(super) fn doubts_about_steering(&self) -> impl Iterator<Item = String> {
        // Java refuses this, but released versions loaded it.
        let lacks_rack = self.is_rack_aware() && self.rack().is_none();
        [
            self.doubt_about_value(ADAPTIVE, choice::<bool>),
            self.doubt_about_value(AVAILABILITY_TIMEOUT, millis),
            self.doubt_about_value(RACK_AWARE, choice::<bool>),
            lacks_rack
                .then(|| format!("{} has no effect without client.rack", self.label(RACK_AWARE))),
        ]
        .into_iter()
        .flatten()
    }

    fn is_rack_aware(&self) -> bool {
        self.valid(RACK_AWARE, choice) == Some(true)
    }

    fn rack(&self) -> Option<&str> {
        self.values.consuming.rack.as_deref().filter(|rack| !rack.trim().is_empty())
    }
}
