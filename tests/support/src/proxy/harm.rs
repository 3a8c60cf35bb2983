//! What the proxy does to whole connections.

use std::collections::BTreeMap;

use tokio::sync::watch;
use tokio::time::Instant;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Harm {
    /// Closes connections, and new ones too.
    Cut,
    /// Holds all bytes back, and delivers them afterwards.
    Silence,
    /// Lets requests through, and holds back their answers.
    SilenceAnswers,
    /// Connections that are open carry nothing ever again, as when a firewall forgets them.
    Forget,
}

/// Harms the connections of one client or all, to one broker's port or all.
#[derive(Debug, Clone, Copy)]
pub struct Rule {
    pub harm: Harm,
    pub client: Option<u32>,
    pub port: Option<u16>,
}

/// One connection from a client to a broker.
#[derive(Clone, Copy)]
pub struct Link {
    pub client: u32,
    pub port: u16,
    pub opened: Instant,
}

/// The rules in force, by when each was laid down.
#[derive(Debug, Default)]
pub struct Rules(watch::Sender<BTreeMap<Instant, Rule>>);

impl Rules {
    pub fn add(&self, rule: Rule) -> Instant {
        let since = Instant::now();
        self.0.send_modify(|rules| _ = rules.insert(since, rule));
        since
    }

    pub fn remove(&self, since: Instant) {
        self.0.send_modify(|rules| _ = rules.remove(&since));
    }

    pub fn clear(&self) {
        self.0.send_modify(BTreeMap::clear);
    }

    pub fn hold_now(&self, link: Link, harm: Harm) -> bool {
        suffers(&self.0.borrow(), link, harm)
    }

    pub async fn until_one_holds(&self, link: Link, harm: Harm) {
        self.until(|rules| suffers(rules, link, harm)).await;
    }

    pub async fn until_none_holds(&self, link: Link, harms: &[Harm]) {
        self.until(|rules| !harms.iter().any(|harm| suffers(rules, link, *harm))).await;
    }

    async fn until(&self, holds: impl Fn(&BTreeMap<Instant, Rule>) -> bool) {
        self.0.subscribe().wait_for(holds).await.expect("the rules outlive this call");
    }
}

fn suffers(rules: &BTreeMap<Instant, Rule>, link: Link, harm: Harm) -> bool {
    rules.iter().any(|(since, rule)| {
        rule.harm == harm
            && rule.client.is_none_or(|client| client == link.client)
            && rule.port.is_none_or(|port| port == link.port)
            && (harm != Harm::Forget || link.opened < *since)
    })
}
