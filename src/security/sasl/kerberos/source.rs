//! Where tickets come from: the files, and the KDCs that they lead to.

use std::env;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use gracchus_kerberos::{
    Cache, Cause, Client, Config, Error as Failure, Keys, Keytab, Principal, Ticket,
};
use tokio::task::spawn_blocking;

use super::Kerberos;
use super::cached::Cached;
use super::kdcs::{Kdcs, Laggards};
use crate::runtime::{lock, now};
use crate::transport::Route;
use crate::{Error, Result};

const DEFAULT_CONFIG: &str =
    if cfg!(windows) { r"C:\ProgramData\MIT\Kerberos5\krb5.ini" } else { "/etc/krb5.conf" };
/// Each try with a wrong key counts towards locking the account. Active Directory forgets the
/// count after 30 minutes without one, and is often set to allow five.
const MINUTES_AFTER_WRONG_KEY: [u64; 4] = [1, 4, 16, 60];
/// A refusal that a new ticket does not mend would otherwise cost a login each time.
const PAUSE_BETWEEN_REPLACEMENTS: Duration = Duration::from_secs(60);

pub(super) struct Source {
    pub settings: Kerberos,
    principal: Option<Principal>,
    laggards: Laggards,
    cached: Cached,
    wrong_keys: Mutex<Option<WrongKeys>>,
    /// When a ticket from the keytab was last given up because the KDC refused it.
    replaced_at: Mutex<Option<Instant>>,
}

struct WrongKeys {
    keys: Keys,
    failure: Failure,
    /// Its place in [`MINUTES_AFTER_WRONG_KEY`].
    step: usize,
    next_try: Instant,
}

impl Source {
    pub fn new(settings: Kerberos) -> Result<Self> {
        let principal = settings.principal.as_deref().map(Principal::parse).transpose();
        let principal = principal.map_err(|fault| {
            Error::config(format!("Kerberos: {fault}"))
                .with_advice(format!("check {}", settings.names.principal))
        })?;
        let (laggards, cached, wrong_keys, replaced_at) = Default::default();
        Ok(Self { settings, principal, laggards, cached, wrong_keys, replaced_at })
    }

    pub async fn granting_ticket(self: &Arc<Self>, route: &Route) -> Result<Ticket, Failure> {
        let config = Arc::new(self.blocking(Self::config).await?);
        let kdcs = Kdcs { route, laggards: &self.laggards };
        let client = Client::new(&config, &kdcs);
        let by_cache = || self.ticket_by_cache(config.clone(), &client);
        let (Some(keytab), Some(principal)) = (&self.settings.keytab, &self.principal) else {
            return by_cache().await;
        };
        let mut refused = None;
        if self.settings.uses_cache {
            match by_cache().await {
                Ok(ticket) if self.cached.is_refused() => refused = Some(ticket),
                Ok(ticket) => return Ok(ticket),
                Err(failure) => tracing::debug!("{failure}, so the keytab is used"),
            }
        }
        let (keytab, principal, config) = (keytab.clone(), principal.clone(), config.clone());
        let outcome = match self.blocking(move |_| Keytab::load(&keytab, &principal, &config)).await
        {
            Ok(keys) => self.log_in(&client, keys).await,
            Err(failure) => Err(failure),
        };
        match (outcome, refused) {
            (Err(failure), Some(ticket)) => {
                tracing::warn!("{failure}, so the cache's ticket is tried again");
                Ok(ticket)
            }
            (outcome, _) => outcome,
        }
    }

    async fn ticket_by_cache(
        self: &Arc<Self>,
        config: Arc<Config>,
        client: &Client<'_, Kdcs<'_>>,
    ) -> Result<Ticket, Failure> {
        let ticket = self.blocking(move |source| source.read_cache(&config)).await?;
        if !ticket.is_renewable() || !ticket.is_half_spent() {
            return Ok(ticket);
        }
        let renewed = client.renew(&ticket).await.inspect(|it| self.cached.note_renewal(it));
        Ok(renewed.unwrap_or_else(|failure| {
            tracing::warn!("cannot renew the Kerberos ticket: {failure}");
            ticket
        }))
    }

    async fn log_in(&self, client: &Client<'_, Kdcs<'_>>, keys: Keys) -> Result<Ticket, Failure> {
        let step = match lock(&self.wrong_keys).as_ref().filter(|wrong| wrong.keys == keys) {
            Some(wrong) if now() < wrong.next_try => return Err(wrong.failure.clone()),
            Some(wrong) => (wrong.step + 1).min(MINUTES_AFTER_WRONG_KEY.len() - 1),
            None => 0,
        };
        let outcome = client.log_in(&keys).await;
        match &outcome {
            Ok(_) => *lock(&self.wrong_keys) = None,
            Err(failure) if failure.cause() == Cause::Keytab => {
                let next_try = now() + Duration::from_secs(60 * MINUTES_AFTER_WRONG_KEY[step]);
                let failure = failure.clone();
                *lock(&self.wrong_keys) = Some(WrongKeys { keys, failure, step, next_try });
            }
            Err(_) => {}
        }
        outcome
    }

    pub async fn service_ticket(
        self: &Arc<Self>,
        route: &Route,
        host: &str,
        granting: &Ticket,
    ) -> Result<Ticket, Failure> {
        let config = self.blocking(Self::config).await?;
        let kdcs = Kdcs { route, laggards: &self.laggards };
        Client::new(&config, &kdcs).ticket_to(&self.settings.service_name, host, granting).await
    }

    /// Notes that the KDC refused this ticket, and tells whether to look for another.
    pub fn note_refusal(&self, granting: &Ticket) -> bool {
        if self.cached.note_refusal(granting) {
            return true;
        }
        let mut replaced_at = lock(&self.replaced_at);
        let is_due = replaced_at.is_none_or(|at| now() >= at + PAUSE_BETWEEN_REPLACEMENTS);
        if is_due {
            *replaced_at = Some(now());
        }
        is_due
    }

    async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        read: impl FnOnce(&Self) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Failure> {
        let source = self.clone();
        let outcome = spawn_blocking(move || read(&source)).await;
        outcome.unwrap_or_else(|_| Err(Failure::new(Cause::Outage, "reading its files was ended")))
    }

    fn config(&self) -> Result<Config, Failure> {
        Config::load(&match (&self.settings.config_file, variable("KRB5_CONFIG")) {
            (Some(path), _) => vec![path.clone()],
            (None, Some(paths)) => env::split_paths(&paths).collect(),
            (None, None) => vec![DEFAULT_CONFIG.into()],
        })
    }

    fn read_cache(&self, config: &Config) -> Result<Ticket, Failure> {
        let name = self.settings.cache.clone().or_else(|| variable("KRB5CCNAME"));
        let name = name.map_or_else(|| Cache::default_name(config), Ok)?;
        self.cached.load(&name, self.principal.as_ref())
    }
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}
