//! The subscription to clients' metrics, and how often each client may ask for it and push.

use std::collections::{BTreeMap, VecDeque};

use tokio::time::Instant;

use crate::{MetricsPush, MetricsSubscription, batch, codes};

const REMEMBERED_PUSHES: usize = 10_000;
/// Kafka keeps the lowest ids for itself.
const FIRST_INSTANCE_ID: u128 = 0x714 << 116;

#[derive(Debug, Default)]
pub(crate) struct Telemetry {
    subscription: Option<MetricsSubscription>,
    subscription_id: i32,
    ids_given: u128,
    /// By broker and instance id, since brokers do not tell each other of their clients.
    clients: BTreeMap<(i32, u128), Client>,
    pushes: VecDeque<MetricsPush>,
}

#[derive(Debug, Default)]
struct Client {
    last_request: Option<Instant>,
    /// The first push after a subscription may come early, since clients spread those out.
    has_just_subscribed: bool,
    has_terminated: bool,
}

impl Client {
    fn admit(&self, subscription: &MetricsSubscription, now: Instant) -> Result<(), i16> {
        match self.last_request {
            Some(last) if now - last < subscription.interval => {
                Err(codes::THROTTLING_QUOTA_EXCEEDED)
            }
            _ => Ok(()),
        }
    }
}

impl Telemetry {
    pub fn has_exporter(&self) -> bool {
        self.subscription.is_some()
    }

    pub fn subscribe(&mut self, subscription: MetricsSubscription) {
        self.subscription = Some(subscription);
        self.subscription_id += 1;
        self.clients.clear();
    }

    pub fn forget_clients_of(&mut self, broker: i32) {
        self.clients.retain(|(known_to, _), _| *known_to != broker);
    }

    pub fn pushes(&self) -> impl Iterator<Item = &MetricsPush> {
        self.pushes.iter()
    }

    /// Gives the client's instance id, the subscription's id and the subscription.
    pub fn describe(
        &mut self,
        broker: i32,
        mut instance_id: u128,
        now: Instant,
    ) -> Result<(u128, i32, &MetricsSubscription), i16> {
        let subscription = self.subscription.as_ref().ok_or(codes::INVALID_REQUEST)?;
        if instance_id == 0 {
            instance_id = FIRST_INSTANCE_ID + self.ids_given;
            self.ids_given += 1;
        }
        let client = self.clients.entry((broker, instance_id)).or_default();
        client.admit(subscription, now)?;
        (client.last_request, client.has_just_subscribed) = (Some(now), true);
        Ok((instance_id, self.subscription_id, subscription))
    }

    /// The push's data is still compressed.
    pub fn accept(&mut self, subscription_id: i32, mut push: MetricsPush) -> Result<(), i16> {
        let subscription = self.subscription.as_ref().ok_or(codes::INVALID_REQUEST)?;
        let client = self.clients.entry((push.broker, push.client_instance_id)).or_default();
        if push.client_instance_id == 0 || client.has_terminated {
            return Err(codes::INVALID_REQUEST);
        }
        client.has_terminated = push.is_terminating;
        if subscription_id != self.subscription_id {
            return Err(codes::UNKNOWN_SUBSCRIPTION_ID);
        }
        if !client.has_just_subscribed && !push.is_terminating {
            client.admit(subscription, push.received_at)?;
        }
        (client.last_request, client.has_just_subscribed) = (Some(push.received_at), false);

        let codec = push.compression_type;
        if codec != 0 && !subscription.compression_types.contains(&codec) {
            return Err(codes::UNSUPPORTED_COMPRESSION_TYPE);
        }
        let data = batch::decompress(codec.into(), &push.data).ok_or(codes::INVALID_RECORD)?;
        if data.len().max(push.data.len()) > subscription.max_bytes.max(0) as usize {
            return Err(codes::TELEMETRY_TOO_LARGE);
        }
        push.data = data.into_owned();
        if self.pushes.len() == REMEMBERED_PUSHES {
            self.pushes.pop_front();
        }
        self.pushes.push_back(push);
        Ok(())
    }
}
