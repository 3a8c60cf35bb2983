//! What has become of the cache's ticket, which its file knows nothing of.

use std::path::Path;
use std::sync::Mutex;

use gracchus_kerberos::{Cache, Error as Failure, Principal, Ticket};

use crate::runtime::lock;

#[derive(Default)]
pub(super) struct Cached(Mutex<History>);

#[derive(Default)]
struct History {
    in_file: Option<Ticket>,
    renewed: Option<Ticket>,
    is_refused: bool,
}

impl Cached {
    /// A renewed ticket may be the only one left, so only a new one in the file displaces it.
    pub fn load(&self, name: &Path, owner: Option<&Principal>) -> Result<Ticket, Failure> {
        let in_file = Cache::load(name, owner, None);
        let renewed = {
            let mut history = lock(&self.0);
            if let Ok(ticket) = &in_file
                && history.in_file.as_ref() != Some(ticket)
            {
                *history = History { in_file: Some(ticket.clone()), ..History::default() };
            }
            history.renewed.clone()
        };
        renewed.map_or(in_file, |renewed| Cache::load(name, owner, Some(&renewed)))
    }

    pub fn note_renewal(&self, ticket: &Ticket) {
        lock(&self.0).renewed = Some(ticket.clone());
    }

    /// Tells whether the ticket is the cache's.
    pub fn note_refusal(&self, ticket: &Ticket) -> bool {
        let mut history = lock(&self.0);
        let is_own = history.in_file.iter().chain(&history.renewed).any(|it| it == ticket);
        history.is_refused |= is_own;
        is_own
    }

    pub fn is_refused(&self) -> bool {
        lock(&self.0).is_refused
    }
}
