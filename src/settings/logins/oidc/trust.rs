//! TLS to the token endpoint, which no client takes from the brokers' `ssl.` keys.

use super::given::Given;
use crate::sasl::Oidc;
use crate::settings::sasl::JAAS;
use crate::{Result, Settings, Tls};

const CA_FILE: &str = "https.ca.location";
const CA_PEM: &str = "https.ca.pem";
pub(super) const KEYS: &[&str] = &[CA_FILE, CA_PEM];
/// librdkafka's word for the system's roots.
const SYSTEM_ROOTS: &str = "probe";

impl Given<'_> {
    pub(super) fn with_trust(&self, mut oidc: Oidc) -> Result<Oidc> {
        let mut tls = self.tls_of_jaas()?;
        oidc.names.trust = format!("{CA_FILE} or the ssl. options in {JAAS}");
        if let Some(file) = self.take(&[CA_FILE]).filter(|file| file.value != SYSTEM_ROOTS) {
            tls = tls.ca_file(file.value);
        }
        if let Some(pem) = self.take(&[CA_PEM]) {
            tls = tls.ca_pem(pem.value);
        }
        Ok(oidc.tls(tls))
    }

    /// The options have the names and meanings of the brokers' keys, so the same code reads them,
    /// with key stores and refusals.
    fn tls_of_jaas(&self) -> Result<Tls> {
        let mut options = self.take_options("ssl.");
        // Kafka's handler verifies the endpoint's name whatever this says. Strimzi's obeys it.
        options.retain(|(name, _)| *name != "endpoint.identification.algorithm");
        options.extend(self.take_options("oauth.ssl."));
        let keys = options.into_iter().map(|(name, value)| (format!("ssl.{name}"), value));
        let settings = Settings::from_pairs(keys.chain([("security.protocol".into(), "SSL")]));
        let tls = settings.and_then(|settings| settings.tls()).map_err(|error| {
            let kind = error.kind();
            error.escalate(kind, format!("in {}", self.settings.label(JAAS)))
        })?;
        Ok(tls.unwrap_or_default())
    }
}
