//! A token endpoint on loopback, which answers as a test tells it and keeps the requests.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, Mutex};

use gracchus::sasl::Oidc;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;

use super::jwt::good_token;

/// The status with any further header lines, and the body.
pub type Reply = (&'static str, String);

#[derive(Debug, Clone, PartialEq)]
pub struct Request {
    /// The method and the target.
    pub line: String,
    pub headers: BTreeMap<String, String>,
    pub form: BTreeMap<String, String>,
}

#[derive(Clone)]
pub struct Endpoint {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
    answer: Arc<dyn Fn(usize) -> Reply + Send + Sync>,
}

pub fn issue(token: String) -> Reply {
    ("200 OK", json!({"access_token": token, "expires_in": 3600}).to_string())
}

impl Endpoint {
    pub async fn issuing() -> Self {
        Self::answering(|_| issue(good_token())).await
    }

    /// `answer` is told how many requests came before.
    pub async fn answering(answer: impl Fn(usize) -> Reply + Send + Sync + 'static) -> Self {
        Self::start(Arc::new(answer), None).await
    }

    /// `identity` is the path of its certificate and key, without `.pem` and `.key`.
    pub async fn with_tls(identity: &str) -> Self {
        let chain = vec![CertificateDer::from_pem_file(format!("{identity}.pem")).unwrap()];
        let key = PrivateKeyDer::from_pem_file(format!("{identity}.key")).unwrap();
        let provider = rustls_graviola::default_provider().into();
        let config = rustls::ServerConfig::builder_with_provider(provider);
        let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let acceptor = Arc::new(config.with_single_cert(chain, key).unwrap()).into();
        Self::start(Arc::new(|_| issue(good_token())), Some(acceptor)).await
    }

    pub fn login(&self) -> Oidc {
        Oidc::new(&self.url).client_id("billing").client_secret("billing-secret")
    }

    /// The same as `login`, in librdkafka's keys.
    pub fn keys(&self) -> String {
        format!(
            "sasl.oauthbearer.method=oidc\nsasl.oauthbearer.token.endpoint.url={}\n\
             sasl.oauthbearer.client.id=billing\nsasl.oauthbearer.client.secret=billing-secret\n",
            self.url
        )
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    pub fn last_request(&self) -> Request {
        self.requests().pop().unwrap()
    }

    async fn start(
        answer: Arc<dyn Fn(usize) -> Reply + Send + Sync>,
        tls: Option<TlsAcceptor>,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let scheme = if tls.is_some() { "https" } else { "http" };
        let url = format!("{scheme}://{}/token", listener.local_addr().unwrap());
        let endpoint = Self { url, requests: Arc::default(), answer };
        let server = endpoint.clone();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let (server, tls) = (server.clone(), tls.clone());
                tokio::spawn(async move {
                    match tls {
                        Some(tls) => server.serve(tls.accept(stream).await?).await,
                        None => server.serve(stream).await,
                    }
                });
            }
        });
        endpoint
    }

    async fn serve(&self, stream: impl AsyncRead + AsyncWrite + Unpin) -> io::Result<()> {
        let mut stream = BufReader::new(stream);
        let mut head = String::new();
        while stream.read_line(&mut head).await? > 2 {}
        let line = head.split(" HTTP/").next().unwrap().to_owned();
        let headers = head.lines().filter_map(|line| line.split_once(": "));
        let headers = BTreeMap::from_iter(headers.map(|(k, v)| (k.to_lowercase(), v.to_owned())));
        let mut body = vec![0; headers.get("content-length").map_or(0, |it| it.parse().unwrap())];
        stream.read_exact(&mut body).await?;
        let form = form_urlencoded::parse(&body).into_owned().collect();
        let (status, body) = (self.answer)(self.requests().len());
        self.requests.lock().unwrap().push(Request { line, headers, form });
        let headers = format!("content-type: application/json\r\ncontent-length: {}", body.len());
        let reply = format!("HTTP/1.1 {status}\r\nconnection: close\r\n{headers}\r\n\r\n{body}");
        stream.write_all(reply.as_bytes()).await?;
        stream.shutdown().await
    }
}
