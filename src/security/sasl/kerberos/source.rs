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
use super::kdcs::{Kdcs, Laggards};
use crate::runtime::{lock, now};
use crate::transport::Route;
use crate::{Error, Result};

const DEFAULT_CONFIG: &str =
    if cfg!(windows) { r"C:\ProgramData\MIT\Kerberos5\krb5.ini" } else { "/etc/krb5.conf" };
/// Each try with a wrong key counts towards locking the account. Java waits as long.
const PAUSE_AFTER_WRONG_KEY: Duration = Duration::from_secs(60);

pub(super) struct Source {
    pub settings: Kerberos,
    principal: Option<Principal>,
    laggards: Laggards,
    /// The cache's ticket after its last renewal, which the file knows nothing of.
    renewed: Mutex<Option<Ticket>>,
    last_refusal: Mutex<Option<(Keys, Failure, Instant)>>,
}

enum Credentials {
    Cached(Ticket),
    Keys(Keys),
}

impl Source {
    pub fn new(settings: Kerberos) -> Result<Self> {
        let principal = settings.principal.as_deref().map(Principal::parse).transpose();
        let principal = principal.map_err(|fault| {
            Error::config(format!("Kerberos: {fault}"))
                .with_advice(format!("check {}", settings.names.principal))
        })?;
        let (laggards, renewed, last_refusal) = Default::default();
        Ok(Self { settings, principal, laggards, renewed, last_refusal })
    }

    pub async fn granting_ticket(self: &Arc<Self>, route: &Route) -> Result<Ticket, Failure> {
        let config = Arc::new(self.blocking(Self::config).await?);
        let for_files = config.clone();
        let credentials = self.blocking(move |source| source.credentials(&for_files)).await?;
        let kdcs = Kdcs { route, laggards: &self.laggards };
        let client = Client::new(&config, &kdcs);
        let cached = match credentials {
            Credentials::Keys(keys) => return self.log_in(&client, keys).await,
            Credentials::Cached(ticket) => ticket,
        };
        if cached.is_renewable() && cached.is_half_spent() {
            match client.renew(&cached).await {
                Ok(ticket) => return Ok(lock(&self.renewed).insert(ticket).clone()),
                Err(failure) => tracing::warn!("cannot renew the Kerberos ticket: {failure}"),
            }
        }
        Ok(cached)
    }

    async fn log_in(&self, client: &Client<'_, Kdcs<'_>>, keys: Keys) -> Result<Ticket, Failure> {
        if let Some((refused, failure, at)) = &*lock(&self.last_refusal)
            && *refused == keys
            && now() < *at + PAUSE_AFTER_WRONG_KEY
        {
            return Err(failure.clone());
        }
        client.log_in(&keys).await.inspect_err(|failure| {
            if failure.cause() == Cause::Keytab {
                *lock(&self.last_refusal) = Some((keys, failure.clone(), now()));
            }
        })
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

    pub fn forget_renewal(&self) {
        *lock(&self.renewed) = None;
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

    fn credentials(&self, config: &Config) -> Result<Credentials, Failure> {
        let cached = || self.cached_ticket(config).map(Credentials::Cached);
        let (Some(keytab), Some(principal)) = (&self.settings.keytab, &self.principal) else {
            return cached();
        };
        match self.settings.uses_cache.then(cached) {
            Some(Ok(credentials)) => return Ok(credentials),
            Some(Err(failure)) => tracing::debug!("{failure}, so the keytab is used"),
            None => {}
        }
        Keytab::load(keytab, principal, config).map(Credentials::Keys)
    }

    fn cached_ticket(&self, config: &Config) -> Result<Ticket, Failure> {
        let name = self.settings.cache.clone().or_else(|| variable("KRB5CCNAME"));
        let name = name.map_or_else(|| Cache::default_name(config), Ok)?;
        let renewed = lock(&self.renewed).clone();
        Cache::load(&name, self.principal.as_ref(), renewed.as_ref())
    }
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}
