//! TLS servers with any certificate, in front of the node's plain listener.

use std::sync::Arc;

use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;

use super::cluster::Secure;

/// Gives the server's address. The key need not be the certificate's.
pub async fn terminator(kafka: &Secure, certificate: &str, key: &str) -> String {
    let provider = Arc::new(rustls_graviola::default_provider());
    let key = provider.key_provider.load_private_key(chain_and_key(kafka, key).1).unwrap();
    let identity = CertifiedKey::new(chain_and_key(kafka, certificate).0, key);
    let config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_cert_resolver(Arc::new(SingleCertAndKey::from(identity)));
    let acceptor = TlsAcceptor::from(Arc::new(config));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (address, broker) = (listener.local_addr().unwrap().to_string(), kafka.plain_address());
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let (accepting, broker) = (acceptor.accept(stream), broker.clone());
            tokio::spawn(async move {
                let mut client = accepting.await?;
                tokio::io::copy_bidirectional(&mut client, &mut TcpStream::connect(broker).await?)
                    .await
            });
        }
    });
    address
}

pub fn chain_and_key(
    kafka: &Secure,
    name: &str,
) -> (Vec<CertificateDer<'static>>, PrivateKeyDer<'static>) {
    let chain = CertificateDer::pem_file_iter(kafka.file(&format!("{name}.pem"))).unwrap();
    let key = PrivateKeyDer::from_pem_file(kafka.file(&format!("{name}.key"))).unwrap();
    (chain.map(Result::unwrap).collect(), key)
}
