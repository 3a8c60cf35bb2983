//! The `ssl.` keys. They are given to the native client in code, so that no path or PEM is altered.

use gracchus::{ClientBuilder, Tls};

use crate::config::NativeClientConfig;
use crate::error::KafkaResult;

/// librdkafka's word for the system's roots.
const SYSTEM_ROOTS: &str = "probe";

pub(super) fn configure(
    builder: ClientBuilder,
    config: &NativeClientConfig,
) -> KafkaResult<ClientBuilder> {
    if !config.uses_tls() {
        return Ok(builder);
    }
    let checks_names = config.text("ssl.endpoint.identification.algorithm") == Some("https");
    let mut tls = Tls::new().verify_host_name(checks_names);
    let given = |key| config.text(key).into_iter();
    tls = match config.text("ssl.ca.location") {
        Some(SYSTEM_ROOTS) => tls.system_roots(),
        Some(path) => tls.ca_file(path),
        None => tls,
    };
    // As in librdkafka, text wins over a file, and a store over both.
    tls = given("ssl.ca.pem").fold(tls, Tls::ca_pem);
    tls = given("ssl.certificate.location").fold(tls, Tls::certificate_file);
    tls = given("ssl.certificate.pem").fold(tls, Tls::certificate_pem);
    tls = given("ssl.key.location").fold(tls, Tls::key_file);
    tls = given("ssl.key.pem").fold(tls, Tls::key_pem);
    Ok(builder.tls(match config.text("ssl.keystore.location") {
        None => given("ssl.key.password").fold(tls, Tls::key_password),
        #[cfg(feature = "ssl")]
        Some(path) => {
            given("ssl.keystore.password").fold(tls.key_store(path), Tls::key_store_password)
        }
        #[cfg(not(feature = "ssl"))]
        Some(_) => {
            let advice = "a key store needs the feature \"ssl\"";
            return Err(config.refusal("ssl.keystore.location", advice));
        }
    }))
}
