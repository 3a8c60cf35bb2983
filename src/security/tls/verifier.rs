//! Judging a broker's certificate. The checks are rustls's own; only their choice is ours.

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

#[derive(Debug)]
pub(super) struct Verifier {
    pub roots: RootCertStore,
    /// The roots that the user named.
    pub given: Vec<CertificateDer<'static>>,
    pub algorithms: WebPkiSupportedAlgorithms,
    pub any_host_name: bool,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let parsed = ParsedCertificate::try_from(certificate)?;
        let (roots, algorithms) = (&self.roots, self.algorithms.all);
        match verify_server_cert_signed_by_trust_anchor(
            &parsed,
            roots,
            intermediates,
            now,
            algorithms,
        ) {
            // `openssl req -x509` marks a broker's self-signed certificate as an authority. Java and
            // OpenSSL accept one that is trusted itself. Its dates are checked before that mark.
            Err(Error::InvalidCertificate(fault))
                if is_authority(&fault) && self.given.contains(certificate) => {}
            outcome => outcome?,
        }
        if !self.any_host_name {
            verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

pub(super) fn is_authority(fault: &CertificateError) -> bool {
    is_named(fault, "CaUsedAsEndEntity")
}

pub(super) fn is_version_1(fault: &CertificateError) -> bool {
    is_named(fault, "UnsupportedCertVersion")
}

/// rustls passes these on under the names of a crate that it does not export.
fn is_named(fault: &CertificateError, name: &str) -> bool {
    matches!(fault, CertificateError::Other(other) if format!("{:?}", other.0) == name)
}
