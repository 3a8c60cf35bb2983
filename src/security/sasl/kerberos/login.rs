//! The tickets that all connections share, and the exchange with a broker.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use gracchus_kerberos::{Cause, Initiator, Ticket};
use tokio::runtime::Handle;
use tokio::time::sleep;

use super::Kerberos;
use super::source::Source;
use crate::runtime::{Task, lock};
use crate::security::sasl::renewing::{Held, Lease, Renewing};
use crate::security::sasl::{BoxError, Exchange, Mechanism};
use crate::transport::Route;
use crate::{Error, Result};

/// Bounds on how long a renewable ticket goes unchecked. A machine may sleep meanwhile.
const SHORTEST_WAIT: Duration = Duration::from_millis(100);
const LONGEST_WAIT: Duration = Duration::from_secs(60);

pub(super) struct Gssapi {
    granting: Arc<Granting>,
    /// A ticket for each host.
    services: Mutex<HashMap<String, Arc<Renewing<Ticket>>>>,
    /// Renews the cache's ticket between logins, since an expired one cannot be renewed.
    keeper: Mutex<Option<Task>>,
}

/// The ticket-granting ticket.
struct Granting {
    source: Arc<Source>,
    ticket: Renewing<Ticket>,
}

impl Gssapi {
    pub fn new(settings: Kerberos) -> Result<Self> {
        let Kerberos { service_name, service_host, names, .. } = &settings;
        let parts = [
            (Some(service_name), &names.service_name),
            (service_host.as_ref(), &names.service_host),
        ];
        for (part, setting) in parts {
            if part.is_some_and(|it| it.is_empty() || it.contains(['/', '@', ' ', '\t', '\n'])) {
                let message = format!("{setting} is not one part of a Kerberos principal");
                return Err(Error::config(message)
                    .with_advice("in kafka/host@REALM, the name is kafka and the host is host"));
            }
        }
        let granting =
            Granting { source: Source::new(settings)?.into(), ticket: Renewing::default() };
        Ok(Self { granting: granting.into(), services: Mutex::default(), keeper: Mutex::default() })
    }

    fn settings(&self) -> &Kerberos {
        &self.granting.source.settings
    }

    fn start_keeper(&self, route: &Route) {
        let mut keeper = lock(&self.keeper);
        if self.settings().uses_cache && keeper.as_ref().is_none_or(Task::is_finished) {
            let keeping = self.granting.clone().keep_renewed(route.clone());
            *keeper = Some(Task::spawn(&Handle::current(), keeping));
        }
    }

    async fn present(&self, ticket: &Ticket, broker: &mut Exchange<'_>) -> Result<()> {
        let explain = |failure| self.settings().explain(failure);
        let (initiator, request) = Initiator::start(ticket).map_err(explain)?;
        let established = initiator.verify(&broker.send(&request).await?).map_err(explain)?;
        let choice = established.choose_no_layer(&broker.send(&[]).await?).map_err(explain)?;
        broker.send(&choice).await.map(drop)
    }
}

impl Mechanism for Gssapi {
    fn name(&self) -> &str {
        "GSSAPI"
    }

    async fn authenticate(&self, broker: &mut Exchange<'_>) -> Result<(), BoxError> {
        let host = self.settings().service_host.as_deref().unwrap_or(broker.host()).to_owned();
        let tickets = lock(&self.services).entry(host.clone()).or_default().clone();
        let route = broker.route;
        let held = tickets.get(|| self.granting.clone().ticket_to(host, route.clone())).await?;
        self.start_keeper(route);
        let outcome = self.present(&held.value, broker).await;
        // A ticket from before the broker's key was changed is refused, where a new one passes.
        let is_refused = broker.amend_refusal(|refusal| {
            let advice = format!(
                "check that the broker runs as {} (see {}), that its keytab is current, that its \
                 rules accept {}, and that its clock agrees with this machine's",
                held.value.server(),
                self.settings().names.service_name,
                held.value.client(),
            );
            refusal.retriable(held.is_reused).with_advice(advice)
        });
        if is_refused {
            tickets.discard(&held);
        }
        Ok(outcome?)
    }
}

impl Granting {
    async fn get(&self, route: &Route) -> Result<Held<Ticket>> {
        let fetch = || {
            let (source, route) = (self.source.clone(), route.clone());
            async move {
                let ticket = source.granting_ticket(&route).await;
                ticket.map(lease).map_err(|failure| source.settings.explain(failure))
            }
        };
        self.ticket.get(fetch).await
    }

    async fn ticket_to(self: Arc<Self>, host: String, route: Route) -> Result<Lease<Ticket>> {
        let granting = self.get(&route).await?;
        let mut outcome = self.source.service_ticket(&route, &host, &granting.value).await;
        let is_refused = outcome
            .as_ref()
            .is_err_and(|it| matches!(it.cause(), Cause::Ticket | Cause::Principal));
        if is_refused {
            if self.source.note_refusal(&granting.value) {
                self.ticket.discard(&granting);
            }
            // A login to another host may have replaced it already.
            let next = self.get(&route).await?;
            if next.value != granting.value {
                outcome = self.source.service_ticket(&route, &host, &next.value).await;
            }
        }
        outcome.map(lease).map_err(|failure| self.source.settings.explain(failure))
    }

    /// Without a keytab to fall back on, it goes on for ever, since `kinit` may be run at any time.
    async fn keep_renewed(self: Arc<Self>, route: Route) {
        let mut wait = SHORTEST_WAIT;
        loop {
            let ticket = self.get(&route).await.ok().map(|held| held.value);
            let is_renewable = ticket.as_ref().is_some_and(|it| it.is_renewable());
            if !is_renewable && self.source.settings.keytab.is_some() {
                return;
            }
            wait =
                ticket.map_or(wait * 2, |it| it.time_left() / 4).clamp(SHORTEST_WAIT, LONGEST_WAIT);
            sleep(wait).await;
        }
    }
}

fn lease(ticket: Ticket) -> Lease<Ticket> {
    let lifetime = ticket.time_left();
    let (client, server) = (ticket.client(), ticket.server());
    tracing::debug!(%client, %server, ?lifetime, "got a Kerberos ticket");
    Lease { value: ticket, lifetime }
}
