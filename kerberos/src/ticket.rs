//! A ticket, with what its holder knows about it.

use std::fmt;
use std::time::Duration;

use crate::Principal;
use crate::clock::{Clock, Time};
use crate::crypto::Key;

#[derive(Clone)]
pub struct Ticket {
    pub(crate) client: Principal,
    pub(crate) server: Principal,
    pub(crate) session_key: Key,
    pub(crate) start: Time,
    pub(crate) end: Time,
    pub(crate) renew_until: Option<Time>,
    pub(crate) clock: Clock,
    /// The ticket proper, which only the server can read. It is passed on byte for byte.
    pub(crate) encoded: Vec<u8>,
}

impl Ticket {
    pub fn client(&self) -> &Principal {
        &self.client
    }

    pub fn server(&self) -> &Principal {
        &self.server
    }

    pub fn time_left(&self) -> Duration {
        Duration::from_micros(self.clock.micros_until(self.end).try_into().unwrap_or(0))
    }

    /// Whether a renewal would make it last longer.
    pub fn is_renewable(&self) -> bool {
        self.renew_until.is_some_and(|limit| limit > self.end)
    }

    pub fn is_half_spent(&self) -> bool {
        self.time_left().as_secs_f64() * 2.0 < (self.end.0 - self.start.0) as f64
    }

    /// The realm whose KDC takes this ticket-granting ticket.
    pub(crate) fn realm_of_use(&self) -> &str {
        self.server.granted_realm().unwrap_or(&self.server.realm)
    }
}

impl PartialEq for Ticket {
    fn eq(&self, other: &Self) -> bool {
        self.encoded == other.encoded
    }
}

impl fmt::Debug for Ticket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Ticket({} for {})", self.client, self.server)
    }
}
