//! Saying why TLS failed, and what to change.

use std::io;

use rustls::{AlertDescription, CertificateError};

use super::provider::WIDER_PROVIDER;
use super::verifier::is_authority;
use crate::{Error, ErrorKind};

const TRUSTED_IDENTITY: &str =
    "give a valid one from an authority that the broker trusts, with its intermediates";
const CHECK_LISTENER: &str = "check that this port's listener uses SSL or SASL_SSL";
const TRUST: &str =
    "give its authority's certificate, or its own, as the ca_file (ssl.truststore.location)";

pub(super) fn handshake_failure(cause: io::Error) -> Error {
    // A plain listener takes our greeting for an oversized request. But a broker that is
    // restarting hangs up too, so this may pass.
    tls_failure(&cause).unwrap_or_else(|| {
        let message = format!("the broker hung up in the TLS handshake ({cause})");
        Error::new(ErrorKind::Tls, message)
            .retriable(true)
            .with_advice(CHECK_LISTENER)
            .with_source(cause)
    })
}

/// It has no advice, since the caller knows which settings apply.
#[cfg(feature = "__http")]
pub(super) fn web_server_failure(cause: io::Error, host: &str) -> Error {
    let error = match of_tls_itself(&cause) {
        Some(rustls::Error::InvalidCertificate(fault)) => {
            let (reason, _) = certificate_fault(fault);
            Error::new(ErrorKind::Tls, format!("TLS failed: the certificate of {host} {reason}"))
        }
        _ => Error::new(ErrorKind::Tls, format!("TLS to {host} failed: {cause}")).retriable(true),
    };
    match cause.downcast::<rustls::Error>() {
        Ok(cause) => error.with_source(cause),
        Err(cause) => error.with_source(cause),
    }
}

/// The error, if TLS itself is the cause. Under TLS 1.3 a broker refuses a client's certificate
/// only after the handshake.
pub(crate) fn tls_failure(cause: &io::Error) -> Option<Error> {
    of_tls_itself(cause).map(|cause| explain(cause).with_source(cause.clone()))
}

fn of_tls_itself(cause: &io::Error) -> Option<&rustls::Error> {
    cause.get_ref()?.downcast_ref()
}

fn explain(cause: &rustls::Error) -> Error {
    use AlertDescription::*;
    let (message, advice) = match cause {
        rustls::Error::InvalidCertificate(fault) => {
            let (reason, advice) = certificate_fault(fault);
            (format!("the broker's certificate {reason}"), advice.to_owned())
        }
        rustls::Error::AlertReceived(
            alert @ (BadCertificate
            | CertificateRequired
            | CertificateUnknown
            | UnknownCA
            | CertificateExpired
            | CertificateRevoked
            | UnsupportedCertificate),
        ) => (
            format!(
                "the broker wants a client certificate, and got none or refused it ({alert:?})"
            ),
            TRUSTED_IDENTITY.to_owned(),
        ),
        rustls::Error::AlertReceived(ProtocolVersion) => (
            "the broker speaks none of the TLS versions offered".to_owned(),
            "gracchus speaks 1.2 and 1.3".to_owned(),
        ),
        rustls::Error::AlertReceived(HandshakeFailure | InsufficientSecurity)
        | rustls::Error::PeerIncompatible(_) => (
            format!("the broker wants a client certificate, or other keys or ciphers ({cause})"),
            WIDER_PROVIDER.to_owned(),
        ),
        // Older brokers send their last message again in place of an alert.
        rustls::Error::InappropriateHandshakeMessage {
            got_type: rustls::HandshakeType::ServerHello,
            ..
        } => (
            "the broker began its handshake again, as an old one does to refuse a client certificate"
                .to_owned(),
            TRUSTED_IDENTITY.to_owned(),
        ),
        rustls::Error::InvalidMessage(_) => {
            ("the broker's answer is not TLS".to_owned(), CHECK_LISTENER.to_owned())
        }
        rustls::Error::DecryptError => {
            let error = Error::new(ErrorKind::Tls, format!("TLS failed: {cause}")).retriable(true);
            return error.with_advice("an old broker may be refusing the client certificate");
        }
        // Damage on the way, or a broker that is closing.
        _ => return Error::new(ErrorKind::Tls, format!("TLS failed: {cause}")).retriable(true),
    };
    Error::new(ErrorKind::Tls, format!("TLS failed: {message}")).with_advice(advice)
}

fn certificate_fault(fault: &CertificateError) -> (String, &'static str) {
    use CertificateError::*;
    let (reason, advice) = match fault {
        UnknownIssuer | BadSignature => ("is not from a trusted authority", TRUST),
        _ if is_authority(fault) => ("is self-signed, and not trusted", TRUST),
        Expired | ExpiredContext { .. } => ("has expired", "renew it, or check this clock"),
        NotValidYet | NotValidYetContext { .. } => ("is not valid yet", "check this clock"),
        NotValidForNameContext { presented, .. } if presented.is_empty() => (
            "has no subjectAltName, which an address must be in, or is not meant for a server",
            "set server_name to the host in its common name, or issue it again",
        ),
        NotValidForNameContext { .. } | NotValidForName => {
            let advice = "connect by a name that it holds, or set server_name";
            return (format!("is for another host name ({fault})"), advice);
        }
        UnsupportedSignatureAlgorithmContext { .. }
        | UnsupportedSignatureAlgorithmForPublicKeyContext { .. } => {
            ("has a key or a signature of an unsupported type", WIDER_PROVIDER)
        }
        _ => return (format!("is invalid ({fault})"), "issue it again"),
    };
    (reason.to_owned(), advice)
}
