//! What the logins of AWS and Google have no use for.

use crate::Settings;
use crate::settings::sasl::JAAS;

/// Each suggests that the file's author expects another identity, or other roots of trust.
const KEYS_OF_OTHER_LOGINS: [&str; 7] = [
    "https.ca.location",
    "https.ca.pem",
    "sasl.oauthbearer.assertion.file",
    "sasl.oauthbearer.client.credentials.client.id",
    "sasl.oauthbearer.client.id",
    "sasl.oauthbearer.extensions",
    "sasl.oauthbearer.token.endpoint.url",
];

impl Settings {
    pub(super) fn jaas_option_names(&self) -> impl Iterator<Item = &str> {
        self.values.sasl.jaas.iter().flat_map(|jaas| jaas.options.keys().map(String::as_str))
    }

    /// The clouds' Java libraries pass over these too, so they are no errors.
    pub(super) fn warn_of_what_is_unused(&self, login: &str, used_options: &[&str]) {
        let keys = KEYS_OF_OTHER_LOGINS.into_iter().filter(|key| self.given(key).is_some());
        for key in keys.chain(self.values.sasl.username.as_ref().map(|_| "sasl.username")) {
            tracing::warn!("{} has no effect on {login}", self.label(key));
        }
        if self.jaas_option_names().any(|name| !used_options.contains(&name)) {
            tracing::warn!("{} has options without effect on {login}", self.label(JAAS));
        }
    }
}
