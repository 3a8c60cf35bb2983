//! Typed requests over one open connection.

use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};
use std::time::Duration;

use gracchus_protocol::{Request, decode_response, encode_request};
use tokio::runtime::Handle;
use tokio::sync::{mpsc, oneshot};
use tracing::Instrument;

use super::handshake::{self, Versions};
use super::pipeline::{Outgoing, Pipeline, Status, Waiter};
use super::{Address, Dialer};
use crate::runtime::{Task, lock, now};
use crate::{Error, ErrorKind, Result};

/// The longest that we stay silent on a broker's word. It enforces the rest of a longer wait.
const MAX_THROTTLE: Duration = Duration::from_secs(60);

/// A response, and the memory that slices of it keep alive.
pub(crate) struct Answer<T> {
    pub response: T,
    pub frame_bytes: usize,
}

/// Any number of callers may have requests in flight. Dropping it closes the stream.
pub(super) struct Connection {
    pub address: Address,
    versions: Versions,
    next_correlation_id: AtomicI32,
    requests: mpsc::UnboundedSender<Outgoing>,
    status: Arc<Status>,
    _task: Task,
}

impl Connection {
    pub(super) async fn open(dialer: &Dialer, address: &Address) -> Result<Self> {
        let (stream, versions) = handshake::open(dialer, address).await?;
        let span = tracing::debug_span!("connection", %address);
        tracing::debug!(parent: &span, "connected");
        let status = Arc::new(Status::default());
        let (requests, queued) = mpsc::unbounded_channel();
        let pipeline = Pipeline {
            status: status.clone(),
            pool: dialer.pool.clone(),
            max_response_bytes: dialer.max_response_bytes,
        };
        Ok(Self {
            address: address.clone(),
            versions,
            next_correlation_id: AtomicI32::new(1),
            requests,
            status,
            _task: Task::spawn(&Handle::current(), pipeline.run(stream, queued).instrument(span)),
        })
    }

    pub(super) fn is_usable(&self) -> bool {
        self.status.failure.get().is_none() && !self.requests.is_closed()
    }

    /// A caller who cancels this loses only the answer.
    pub(super) async fn call<R: Request>(
        &self,
        dialer: &Dialer,
        request: &R,
    ) -> Result<Answer<R::Response>> {
        let (api, version) = (R::KEY, self.versions.highest_for(request)?);
        let correlation_id = self.next_correlation_id.fetch_add(1, Ordering::Relaxed);
        let frame = encode_request(request, version, correlation_id, &dialer.client_id)
            .map_err(|cause| Error::usage(format!("cannot send {api:?}: {cause}")))?;
        tracing::trace!(?api, version, correlation_id, address = %self.address, "request");

        let (reply, answer) = oneshot::channel();
        let timeout = dialer.request_timeout + request.hold_time();
        let waiter = Waiter { correlation_id, timeout, reply };
        // If the task has ended, this drops the waiter, which the next line reports.
        drop(self.requests.send(Outgoing { frame, waiter }));
        let frame = answer.await.map_err(|_| {
            let stopped = || Error::new(ErrorKind::Unreachable, "the connection's task has ended");
            self.status.failure.get().cloned().unwrap_or_else(stopped)
        })?;

        let reply = decode_response::<R>(&frame.bytes, version).map_err(|cause| {
            let message = format!("the answer to {api:?} v{version} is malformed: {cause}");
            let error = Error::new(ErrorKind::Protocol, message);
            // Its size may have been wrong too, and then every later frame would be.
            let _ = self.status.failure.set(error.clone());
            error
        })?;
        if !reply.throttle.is_zero() {
            tracing::debug!(?api, throttle = ?reply.throttle, address = %self.address, "throttled");
            *lock(&self.status.throttled_until) = Some(now() + reply.throttle.min(MAX_THROTTLE));
        }
        Ok(Answer { response: reply.response, frame_bytes: frame.allocated })
    }
}
