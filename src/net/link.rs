//! A connection that is opened when it is needed, and again when it has failed.

use std::sync::Arc;

use gracchus_protocol::Request;
use tokio::sync::Mutex;

use super::connection::Connection;
use super::{Address, Answer, Dialer, Unanswered};
use crate::Result;
use crate::runtime::now;

/// A broker answers one request at a time on a connection, so each kind of slow request has a
/// link of its own. A link never retries: that, and backing off, is for its caller.
pub(crate) struct Link {
    dialer: Arc<Dialer>,
    connection: Mutex<Option<Arc<Connection>>>,
}

impl Link {
    pub(crate) fn new(dialer: Arc<Dialer>) -> Self {
        Self { dialer, connection: Mutex::new(None) }
    }

    pub(crate) async fn call<R: Request>(&self, to: &Address, request: &R) -> Result<R::Response> {
        Ok(self.exchange(to, request).await?.response)
    }

    pub(crate) async fn exchange<R: Request>(
        &self,
        to: &Address,
        request: &R,
    ) -> Result<Answer<R::Response>> {
        let began = now();
        let answer = async { self.connect(to).await?.call(&self.dialer, request).await };
        answer.await.map_err(|error| {
            // The broker was within its rights for as long as the request let it wait.
            let due = began + request.hold_time();
            error.with_broker(to).after_waiting_since(due.min(now()))
        })
    }

    /// The connection itself, for a caller who must know that it is open before choosing what to send.
    pub(crate) async fn open(&self, to: &Address) -> Result<Pipe> {
        let connection = self.connect(to).await.map_err(|error| error.with_broker(to))?;
        Ok(Pipe { dialer: self.dialer.clone(), connection })
    }

    pub(crate) async fn is_broken(&self) -> bool {
        self.connection.lock().await.as_ref().is_some_and(|open| !open.is_usable())
    }

    /// For when a request that was given up on would hold up the next.
    pub(crate) async fn disconnect(&self) {
        *self.connection.lock().await = None;
    }

    async fn connect(&self, to: &Address) -> Result<Arc<Connection>> {
        let mut slot = self.connection.lock().await;
        let connection = match slot.take() {
            Some(open) if open.is_usable() && open.address == *to => open,
            _ => Arc::new(Box::pin(Connection::open(&self.dialer, to)).await?),
        };
        Ok(slot.insert(connection).clone())
    }
}

pub(crate) struct Pipe {
    dialer: Arc<Dialer>,
    connection: Arc<Connection>,
}

impl Pipe {
    pub(crate) fn version_for<R: Request>(&self, request: &R) -> Option<i16> {
        self.connection.versions.highest_for(request).ok()
    }

    /// Queues a request at once, and gives its answer to wait for. One that is not `answered` ends
    /// with `None` when it has been written.
    pub(crate) fn queue<R: Request>(
        self,
        request: &R,
        answered: bool,
    ) -> Result<impl Future<Output = Result<Option<R::Response>, Unanswered>> + use<R>> {
        let Self { dialer, connection } = self;
        let queued = connection.queue(&dialer, request, answered);
        let queued = queued.map_err(|error| error.with_broker(&connection.address))?;
        Ok(async move {
            let answer = async {
                let frame = connection.wait(queued.answer).await?;
                let decoded = answered.then(|| connection.decode::<R>(&frame, queued.version));
                match decoded.transpose() {
                    Ok(answer) => Ok(answer.map(|answer| answer.response)),
                    Err(cause) => Err(Unanswered { cause, may_have_arrived: true }),
                }
            };
            answer.await.map_err(|failure| Unanswered {
                cause: failure.cause.with_broker(&connection.address),
                ..failure
            })
        })
    }
}
