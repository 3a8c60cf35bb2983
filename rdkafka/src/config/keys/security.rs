//! The keys for TLS and SASL.

use super::Rule::{Harmless, IfSet, Own, Refused};
use super::{DAY, Key, MAX, MINUTE};
use crate::config::values::Kind::{Checked, Choice, Flag, Integer, Java, Pointer, Text};

const KINIT: &str = "kinit -R -t \"%{sasl.kerberos.keytab}\" -k %{sasl.kerberos.principal} || \
                     kinit -t \"%{sasl.kerberos.keytab}\" -k %{sasl.kerberos.principal}";
const JWT_BEARER: &str = "urn:ietf:params:oauth:grant-type:jwt-bearer";

const ALWAYS_VERIFIED: &str = "certificates are always verified, so give the broker's own or its \
                               authority's in ssl.ca.location";
const FIXED_ALGORITHMS: &str = "rustls chooses among its own algorithms, so remove the key";
const NO_OPENSSL: &str = "TLS is done by rustls, which cannot load OpenSSL's modules";

fn is_one_word(mechanism: &str) -> bool {
    !mechanism.contains([',', ' '])
}

pub(super) const KEYS: &[Key] = rows! {
    "security.protocol": Choice(&["plaintext", "ssl", "sasl_plaintext", "sasl_ssl"]) => Own;
    "sasl.mechanisms" | "sasl.mechanism": Checked("GSSAPI", is_one_word) => Own;
    "sasl.username": Text(None) => Own;
    "sasl.password": Text(None) => Own;
    "sasl.oauthbearer.config": Text(None) => Own;
    "enable_sasl_queue": Flag(false) => Harmless;
    "ssl.truststore.location": Java("name a PEM file in ssl.ca.location") => Harmless;
    "sasl.jaas.config": Java("use sasl.username and sasl.password") => Harmless;
    "ssl_key" | "ssl_certificate" | "ssl_ca" | "ssl_engine_callback_data"
        | "ssl.certificate.verify_cb" | "oauthbearer_token_refresh_cb": Pointer => Harmless;
};

pub(super) const TLS: &[Key] = rows! {
    "ssl.ca.location": Text(None) => Own;
    "ssl.ca.pem": Text(None) => Own;
    "ssl.certificate.location": Text(None) => Own;
    "ssl.certificate.pem": Text(None) => Own;
    "ssl.key.location": Text(None) => Own;
    "ssl.key.pem": Text(None) => Own;
    "ssl.key.password": Text(None) => Own;
    "ssl.keystore.location": Text(None) => Own;
    "ssl.keystore.password": Text(None) => Own;
    "ssl.endpoint.identification.algorithm": Choice(&["https", "none"]) => Own;

    "enable.ssl.certificate.verification": Flag(true) => Refused(ALWAYS_VERIFIED, &["true"]);
    "ssl.cipher.suites": Text(None) => Refused(FIXED_ALGORITHMS, &[]);
    "ssl.curves.list": Text(None) => Refused(FIXED_ALGORITHMS, &[]);
    "ssl.sigalgs.list": Text(None) => Refused(FIXED_ALGORITHMS, &[]);
    "ssl.crl.location": Text(None) => Refused("revocation lists are not checked", &[]);
    "ssl.ca.certificate.stores": Text(Some("Root"))
        => Refused("export the certificates as PEM, and name that file in ssl.ca.location", &["Root"]);
    "ssl.providers": Text(None) => Refused(NO_OPENSSL, &["default"]);
    "ssl.engine.location": Text(None) => Refused(NO_OPENSSL, &[]), deprecated;
    "ssl.engine.id": Text(Some("dynamic")) => Harmless;
};

pub(super) const KERBEROS: &[Key] = rows! {
    "sasl.kerberos.service.name": Text(Some("kafka")) => IfSet;
    "sasl.kerberos.principal": Text(Some("kafkaclient")) => IfSet;
    "sasl.kerberos.keytab": Text(None) => IfSet;
    "sasl.kerberos.kinit.cmd": Text(Some(KINIT)) => IfSet;
    "sasl.kerberos.min.time.before.relogin": Integer(0, DAY, MINUTE) => IfSet;
};

pub(super) const UNSIGNED_TOKENS: &[Key] = rows! {
    "enable.sasl.oauthbearer.unsecure.jwt": Flag(false) => IfSet;
};

pub(super) const OIDC: &[Key] = rows! {
    "sasl.oauthbearer.method": Choice(&["default", "oidc"]) => IfSet;
    "sasl.oauthbearer.token.endpoint.url": Text(None) => IfSet;
    "sasl.oauthbearer.client.id" | "sasl.oauthbearer.client.credentials.client.id": Text(None)
        => IfSet;
    "sasl.oauthbearer.client.secret" | "sasl.oauthbearer.client.credentials.client.secret":
        Text(None) => IfSet;
    "sasl.oauthbearer.scope": Text(None) => IfSet;
    "sasl.oauthbearer.extensions": Text(None) => IfSet;
    "sasl.oauthbearer.grant.type": Choice(&["client_credentials", JWT_BEARER]) => IfSet;
    "sasl.oauthbearer.assertion.algorithm": Choice(&["RS256", "ES256"]) => IfSet;
    "sasl.oauthbearer.assertion.private.key.file": Text(None) => IfSet;
    "sasl.oauthbearer.assertion.private.key.passphrase": Text(None) => IfSet;
    "sasl.oauthbearer.assertion.private.key.pem": Text(None) => IfSet;
    "sasl.oauthbearer.assertion.file": Text(None) => IfSet;
    "sasl.oauthbearer.assertion.claim.aud": Text(None) => IfSet;
    "sasl.oauthbearer.assertion.claim.exp.seconds": Integer(1, MAX, 300) => IfSet;
    "sasl.oauthbearer.assertion.claim.iss": Text(None) => IfSet;
    "sasl.oauthbearer.assertion.claim.jti.include": Flag(false) => IfSet;
    "sasl.oauthbearer.assertion.claim.nbf.seconds": Integer(0, MAX, 60) => IfSet;
    "sasl.oauthbearer.assertion.claim.sub": Text(None) => IfSet;
    "sasl.oauthbearer.assertion.jwt.template.file": Text(None) => IfSet;
    "sasl.oauthbearer.metadata.authentication.type": Choice(&["none", "azure_imds", "aws_iam"])
        => IfSet;
    "https.ca.location": Text(None) => IfSet;
    "https.ca.pem": Text(None) => IfSet;
    // It is the broker that reads a token's subject.
    "sasl.oauthbearer.sub.claim.name": Text(Some("sub")) => Harmless;
};
