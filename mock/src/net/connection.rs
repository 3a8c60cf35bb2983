//! Serves one connection, one request at a time, and plays out the faults that hit it.

use std::sync::Arc;
use std::time::Duration;
use std::{fmt, future};

use bytes::{Buf, Bytes, BytesMut};
use kafka_protocol::messages::RequestHeader;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::{Instant, sleep};

use super::{NewerFields, Stream, topic_ids, wire};
use crate::fault::{Outcome, Reaction};
use crate::handlers::{self, Call, api_versions};
use crate::shared::Shared;
use crate::{Api, Request};

/// Below what the first bytes of an HTTP request or a TLS hello come to as a size.
const MAX_FRAME: usize = 32 << 20;
/// The API key, the version and the correlation id.
const MIN_FRAME: usize = 8;
const READ_CHUNK: usize = 8 << 10;

/// Why a connection ends.
#[derive(Debug)]
pub(crate) enum Closed {
    ByClient,
    ByFault,
    Refused(String),
}

impl fmt::Display for Closed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::ByClient => "the client hung up",
            Self::ByFault => "a fault rule said so",
            Self::Refused(reason) => reason,
        })
    }
}

pub(super) struct Connection {
    shared: Arc<Shared>,
    broker: i32,
    id: u64,
    stream: Stream,
    unread: BytesMut,
    last_read: Instant,
    /// Since when the connection is throttled, and for how long.
    muted: (Instant, Duration),
    loses_replies: bool,
}

impl Connection {
    pub(super) fn new(shared: Arc<Shared>, broker: i32, id: u64, stream: Stream) -> Self {
        let muted = (Instant::now(), Duration::ZERO);
        Self {
            shared,
            broker,
            id,
            stream,
            unread: BytesMut::new(),
            last_read: muted.0,
            muted,
            loses_replies: false,
        }
    }

    pub(super) async fn run(mut self) {
        let reason = loop {
            if let Err(reason) = self.serve_next().await {
                break reason;
            }
        };
        tracing::debug!(broker = self.broker, connection = self.id, %reason, "connection closed");
    }

    async fn serve_next(&mut self) -> Result<(), Closed> {
        let frame = self.read_frame().await?;
        let mut start = &frame[..];
        let (key, version, correlation_id) = (start.get_i16(), start.get_i16(), start.get_i32());
        match self.shared.served().find(|(api, _)| *api as i16 == key) {
            Some((api, versions)) if versions.contains(&version) => {
                self.serve(api, version, frame).await
            }
            Some((Api::ApiVersions, _)) => {
                let (refusal, none) = (api_versions::refusal(&self.shared), NewerFields::default());
                let frame =
                    wire::encode(&refusal, &none, Api::ApiVersions, 0, correlation_id, None)?;
                self.write(&frame).await
            }
            _ => Err(Closed::Refused(format!("API {key} is not served at version {version}"))),
        }
    }

    async fn serve(&mut self, api: Api, version: i16, mut frame: Bytes) -> Result<(), Closed> {
        let queued_for = self.last_read.elapsed();
        let decoder = handlers::decoder(api);
        let header: RequestHeader = wire::decode(&mut frame, (decoder.header_version)(version))?;
        let (mut frame, mut decoded_as) = topic_ids::spell_out(api, version, frame)?;
        let mut newer_fields = NewerFields::default();
        if NewerFields::are_in(api, version) {
            (newer_fields, decoded_as) = (NewerFields::cut_out(api, &mut frame)?, version - 1);
        }
        let body = (decoder.body)(&mut frame, decoded_as)?;
        let shared = self.shared.clone();
        let client_id = header.client_id.as_deref().unwrap_or_default();
        let mut call = Call {
            shared: &shared,
            broker: self.broker,
            connection: self.id,
            version,
            client_id,
            newer_fields,
            fault: Reaction::default(),
        };
        let subject = body.subject(&call);
        call.fault = shared.admit(Request {
            api,
            version,
            broker: self.broker,
            connection: self.id,
            client_id: client_id.to_owned(),
            received_at: Instant::now(),
            subject,
        });

        // The request is logged first, so that a test can tell who waited: the client or we.
        self.wait(self.muted.1.saturating_sub(self.muted.0.elapsed())).await?;
        self.wait(call.fault.delay).await?;
        if !call.fault.stall.is_zero() {
            sleep(call.fault.stall).await;
        }
        let corruption = match call.fault.outcome {
            Outcome::Disconnect => return Err(Closed::ByFault),
            Outcome::Hang => return Err(self.hang_up().await),
            Outcome::Corrupt(corruption) => Some(corruption),
            Outcome::Reply | Outcome::LoseReply | Outcome::LoseAllReplies => None,
        };
        self.loses_replies |= call.fault.outcome == Outcome::LoseAllReplies;
        let wants_response = body.wants_response();
        let response = tokio::select! {
            biased;
            response = body.handle(&call) => response,
            closed = self.hang_up() => return Err(closed),
        };
        self.wait(call.fault.reply_delay).await?;
        if call.fault.outcome == Outcome::LoseReply {
            return Err(Closed::ByFault);
        }
        self.muted = (Instant::now(), call.fault.throttle);
        if wants_response {
            self.travel(queued_for).await?;
            let (fields, id) = (&call.newer_fields, header.correlation_id);
            let frame = wire::encode(&*response, fields, api, version, id, corruption)?;
            self.write(&frame).await
        } else if response.has_failed() {
            Err(Closed::Refused("a request that takes no response failed".to_owned()))
        } else {
            Ok(())
        }
    }

    /// Holds an answer for the broker's round trip time, which may change meanwhile. The time that
    /// its request spent behind others counts, so that requests in flight together travel together.
    async fn travel(&mut self, queued_for: Duration) -> Result<(), Closed> {
        let (shared, began) = (self.shared.clone(), Instant::now());
        loop {
            let changed = shared.next_change();
            let left = shared.round_trip_time(self.broker);
            let left = left.saturating_sub(queued_for + began.elapsed());
            tokio::select! {
                biased;
                arrived = self.wait(left) => return arrived,
                () = changed => {}
            }
        }
    }

    async fn wait(&mut self, time: Duration) -> Result<(), Closed> {
        if time.is_zero() {
            return Ok(());
        }
        tokio::select! {
            biased;
            closed = self.hang_up() => Err(closed),
            () = sleep(time) => Ok(()),
        }
    }

    /// Completes when the client hangs up, which shows only by reading ahead.
    async fn hang_up(&mut self) -> Closed {
        while self.unread.len() < MAX_FRAME {
            if let Err(closed) = self.read_more().await {
                return closed;
            }
        }
        future::pending().await
    }

    async fn read_frame(&mut self) -> Result<Bytes, Closed> {
        while self.unread.len() < size_of::<u32>() {
            self.read_more().await?;
        }
        let size = self.unread.get_u32() as usize;
        if !(MIN_FRAME..=MAX_FRAME).contains(&size) {
            return Err(Closed::Refused(format!("a frame of {size} bytes is not a request")));
        }
        while self.unread.len() < size {
            self.read_more().await?;
        }
        Ok(self.unread.split_to(size).freeze())
    }

    async fn read_more(&mut self) -> Result<(), Closed> {
        self.unread.reserve(READ_CHUNK);
        match self.stream.read_buf(&mut self.unread).await {
            Ok(1..) => {
                self.last_read = Instant::now();
                Ok(())
            }
            _ => Err(Closed::ByClient),
        }
    }

    async fn write(&mut self, frame: &[u8]) -> Result<(), Closed> {
        if self.loses_replies {
            return Ok(());
        }
        self.stream.write_all(frame).await.map_err(|_| Closed::ByClient)
    }
}

/// This also runs when the connection's task is aborted.
impl Drop for Connection {
    fn drop(&mut self) {
        let member = self.shared.state().shares.sessions.tied_to(self.id);
        if let Some(member) = member {
            self.shared.change(|state| state.close_share_session(&member));
        }
    }
}
