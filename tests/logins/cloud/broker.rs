//! A broker in memory, under any host name, that notes each login.

use std::collections::VecDeque;
use std::io;
use std::sync::{Arc, Mutex};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use bytes::{BufMut, Bytes, BytesMut};
use gracchus::{Client, ClientBuilder, Sasl};
use kafka_protocol::messages::api_versions_response::ApiVersion;
use kafka_protocol::messages::metadata_response::MetadataResponseBroker;
use kafka_protocol::messages::*;
use kafka_protocol::protocol::{Decodable, Encodable, StrBytes};
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream};

const SASL_AUTHENTICATION_FAILED: i16 = 58;
const APIS: [(ApiKey, i16); 4] = [
    (ApiKey::ApiVersions, 3),
    (ApiKey::SaslHandshake, 1),
    (ApiKey::SaslAuthenticate, 1),
    (ApiKey::Metadata, 8),
];

#[derive(Clone, Default)]
pub struct Broker {
    messages: Arc<Mutex<Vec<String>>>,
    refusals: Arc<Mutex<VecDeque<&'static str>>>,
}

impl Broker {
    pub fn refuse_next(&self, reason: &'static str) {
        self.refusals.lock().unwrap().push_back(reason);
    }

    /// Connects a new client, and gives its login's message.
    pub async fn log_in(&self, host: &str, sasl: &Sasl) -> gracchus::Result<String> {
        self.admit(Client::builder(format!("{host}:9098")).sasl(sasl.clone())).await
    }

    pub async fn admit(&self, builder: ClientBuilder) -> gracchus::Result<String> {
        let broker = self.clone();
        let connector = move |host, _| {
            let (near, far) = tokio::io::duplex(1 << 16);
            tokio::spawn(broker.clone().serve(host, far));
            async { Ok(near) }
        };
        builder.connector(connector).connect().await?;
        Ok(self.messages.lock().unwrap().pop().unwrap())
    }

    async fn serve(self, host: String, mut stream: DuplexStream) -> io::Result<()> {
        loop {
            let mut frame = vec![0; stream.read_u32().await? as usize];
            stream.read_exact(&mut frame).await?;
            let answer = self.answer(&host, frame.into());
            stream.write_u32(answer.len() as u32).await?;
            stream.write_all(&answer).await?;
        }
    }

    fn answer(&self, host: &str, mut frame: Bytes) -> BytesMut {
        let header = RequestHeader::decode(&mut frame, 1).unwrap();
        let (version, mut out) = (header.request_api_version, BytesMut::new());
        out.put_i32(header.correlation_id);
        match ApiKey::try_from(header.request_api_key).unwrap() {
            ApiKey::ApiVersions => {
                let apis = APIS.map(|(key, max)| {
                    ApiVersion::default().with_api_key(key as i16).with_max_version(max)
                });
                ApiVersionsResponse::default().with_api_keys(apis.into()).encode(&mut out, version)
            }
            ApiKey::SaslHandshake => SaslHandshakeResponse::default().encode(&mut out, version),
            ApiKey::SaslAuthenticate => {
                let request = SaslAuthenticateRequest::decode(&mut frame, version).unwrap();
                self.judge(str::from_utf8(&request.auth_bytes).unwrap()).encode(&mut out, version)
            }
            _ => {
                let host = StrBytes::from(host.to_owned());
                let broker = MetadataResponseBroker::default().with_host(host).with_port(9098);
                MetadataResponse::default().with_brokers(vec![broker]).encode(&mut out, version)
            }
        }
        .unwrap();
        out
    }

    fn judge(&self, message: &str) -> SaslAuthenticateResponse {
        self.messages.lock().unwrap().push(message.to_owned());
        let answer = SaslAuthenticateResponse::default();
        match self.refusals.lock().unwrap().pop_front() {
            Some(reason) => answer
                .with_error_code(SASL_AUTHENTICATION_FAILED)
                .with_error_message(Some(reason.into())),
            None if message.starts_with('{') => {
                answer.with_auth_bytes(r#"{"version":"2020_10_22","request-id":"1"}"#.into())
            }
            None => answer,
        }
    }
}

/// The token in OAUTHBEARER's first message.
pub fn bearer_token(message: &str) -> &str {
    message.strip_prefix("n,,\x01auth=Bearer ").unwrap().strip_suffix("\x01\x01").unwrap()
}

pub fn decoded(base64: &str) -> String {
    String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(base64).unwrap()).unwrap()
}
