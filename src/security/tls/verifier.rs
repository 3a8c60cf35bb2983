//! Judging a broker's certificate. Every check is rustls's own.
//!
//! Java accepts two things that rustls does not: version 1, and a host that is named only in the
//! common name. Such a certificate is rewritten into the modern form that says the same, and rustls
//! judges that: its dates, its purpose, its chain, and its names against the chain's constraints.
//! Only the issuer's signature is checked over the original, from which the rewritten one follows.

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{
    AlgorithmIdentifier, CertificateDer, InvalidSignature, ServerName,
    SignatureVerificationAlgorithm, UnixTime,
};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

use super::certificate::{Certificate, readable};

#[derive(Debug)]
pub(super) struct Verifier {
    pub roots: RootCertStore,
    /// The certificates that the user named. A broker may present one of these itself.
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
        let is_pinned = self.given.contains(certificate);
        let modern = self.modern_form(certificate, name, is_pinned);
        let modern = modern.map_or_else(|| certificate.clone(), CertificateDer::from);
        let parsed = ParsedCertificate::try_from(&modern)?;
        if is_pinned {
            verify_all_but_the_issuer(&parsed, now)?;
        } else {
            let signed = |certificate| Certificate::parse(certificate).map(|it| it.signed);
            let rewritten = signed(&modern).zip(signed(certificate));
            let algorithms = self.algorithms.all.iter();
            let algorithms = Vec::from_iter(algorithms.map(|it| OverOriginal(*it, rewritten)));
            let algorithms = Vec::from_iter(algorithms.iter().map(|it| it as _));
            let roots = &self.roots;
            verify_server_cert_signed_by_trust_anchor(
                &parsed,
                roots,
                intermediates,
                now,
                &algorithms,
            )?;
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
        verify_tls12_signature(message, &readable(certificate).into(), signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, &readable(certificate).into(), signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

impl Verifier {
    /// `None` if the certificate is to be judged as it is.
    fn modern_form(
        &self,
        certificate: &[u8],
        name: &ServerName<'_>,
        is_pinned: bool,
    ) -> Option<Vec<u8>> {
        let certificate = Certificate::parse(certificate)?;
        // As in Java, an address is never looked for in the common name.
        let needs_host = !self.any_host_name && matches!(name, ServerName::DnsName(_));
        // A client's certificate has a common name too, so its purpose counts all the more.
        let is_of_server = is_pinned || certificate.may_serve();
        let host = certificate.host_in_common_name().filter(|_| needs_host && is_of_server);
        (certificate.is_version_1 || host.is_some()).then(|| certificate.rewritten(host))?
    }
}

/// rustls checks a certificate's dates, then its mark of an authority, then its purpose, and only
/// then looks for its issuer.
fn verify_all_but_the_issuer(
    certificate: &ParsedCertificate<'_>,
    now: UnixTime,
) -> Result<(), Error> {
    let no_roots = RootCertStore::empty();
    match verify_server_cert_signed_by_trust_anchor(certificate, &no_roots, &[], now, &[]) {
        Err(Error::InvalidCertificate(CertificateError::UnknownIssuer)) => Ok(()),
        // `openssl req -x509` marks a broker's self-signed certificate as an authority.
        Err(Error::InvalidCertificate(fault)) if is_authority(&fault) => Ok(()),
        outcome => outcome,
    }
}

/// An algorithm that, given the signed part of a rewritten certificate, checks the original's.
#[derive(Debug)]
struct OverOriginal<'a>(&'a dyn SignatureVerificationAlgorithm, Option<(&'a [u8], &'a [u8])>);

impl SignatureVerificationAlgorithm for OverOriginal<'_> {
    fn verify_signature(
        &self,
        public_key: &[u8],
        message: &[u8],
        signature: &[u8],
    ) -> Result<(), InvalidSignature> {
        let signed = match self.1 {
            Some((rewritten, original)) if message == rewritten => original,
            _ => message,
        };
        self.0.verify_signature(public_key, signed, signature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        self.0.public_key_alg_id()
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        self.0.signature_alg_id()
    }
}

/// rustls passes this fault on under the name of a crate that it does not export.
pub(super) fn is_authority(fault: &CertificateError) -> bool {
    matches!(fault, CertificateError::Other(other) if format!("{:?}", other.0) == "CaUsedAsEndEntity")
}
