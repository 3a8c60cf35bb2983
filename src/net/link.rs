//! A connection that is opened when it is needed, and again when it has failed.

use std::sync::{Arc, Mutex, Weak};

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, WeakShared};
use gracchus_protocol::Request;

use super::connection::Connection;
use super::idle::InUse;
use super::{Address, Answer, Dialer, Failure, Unanswered};
use crate::Result;
use crate::observe::Purpose;
use crate::runtime::{lock, now};

/// A broker answers one request at a time on a connection, so each kind of slow request has a
/// link of its own. A link never retries: that, and backing off, is for its caller.
pub(crate) struct Link {
    dialer: Arc<Dialer>,
    purpose: Purpose,
    state: Mutex<LinkState>,
}

/// No caller holds a lock while it waits, so one that is not being polled holds up no other.
enum LinkState {
    Closed,
    /// Callers share the attempt, which ends when the last of them gives up.
    Opening(Address, WeakShared<BoxFuture<'static, Result<Arc<Connection>>>>),
    Open(Arc<Connection>),
}

impl Link {
    pub(crate) fn new(dialer: Arc<Dialer>, purpose: Purpose) -> Self {
        Self { dialer, purpose, state: Mutex::new(LinkState::Closed) }
    }

    pub(crate) async fn call<R: Request>(&self, to: &Address, request: &R) -> Result<R::Response> {
        Ok(self.exchange(to, request).await.map_err(|failure| failure.error)?.response)
    }

    pub(crate) async fn exchange<R: Request>(
        &self,
        to: &Address,
        request: &R,
    ) -> Result<Answer<R::Response>, Failure> {
        let began = now();
        let answer = async { self.connect(to).await?.call(&self.dialer, request).await };
        answer.await.map_err(|Failure { error, head }| {
            // The broker was within its rights for as long as the request let it wait.
            let due = began + request.hold_time();
            Failure { error: error.with_broker(to).after_waiting_since(due.min(now())), head }
        })
    }

    /// The connection itself, for a caller who must know that it is open before choosing what to send.
    pub(crate) async fn open(&self, to: &Address) -> Result<Pipe> {
        let connection = self.connect(to).await.map_err(|error| error.with_broker(to))?;
        Ok(Pipe { dialer: self.dialer.clone(), _in_use: connection.activity.begin(), connection })
    }

    pub(crate) fn is_broken(&self) -> bool {
        matches!(&*lock(&self.state), LinkState::Open(open) if !open.is_usable())
    }

    /// For when a request that was given up on would hold up the next.
    pub(crate) fn disconnect(&self) {
        *lock(&self.state) = LinkState::Closed;
    }

    async fn connect(&self, to: &Address) -> Result<Arc<Connection>> {
        let attempt = {
            let mut state = lock(&self.state);
            let under_way = match &*state {
                LinkState::Open(open) if open.is_usable() && open.address == *to => {
                    return Ok(open.clone());
                }
                LinkState::Opening(address, attempt) if address == to => attempt.upgrade(),
                _ => None,
            };
            under_way.unwrap_or_else(|| {
                let opening = Connection::open(self.dialer.clone(), to.clone(), self.purpose);
                let attempt = opening.map(|opened| opened.map(Arc::new)).boxed().shared();
                let weak = attempt.downgrade();
                *state =
                    weak.map_or(LinkState::Closed, |weak| LinkState::Opening(to.clone(), weak));
                attempt
            })
        };
        let opened = attempt.clone().await;
        let mut state = lock(&self.state);
        if let LinkState::Opening(_, latest) = &*state
            && latest.upgrade().is_some_and(|latest| latest.ptr_eq(&attempt))
        {
            *state = opened.clone().map_or(LinkState::Closed, LinkState::Open);
        }
        opened
    }
}

pub(crate) struct Pipe {
    dialer: Arc<Dialer>,
    connection: Arc<Connection>,
    _in_use: InUse,
}

/// Tells connections apart, and keeps none of them open.
#[derive(Default)]
pub(crate) struct PipeId(Weak<Connection>);

impl PartialEq for PipeId {
    fn eq(&self, other: &Self) -> bool {
        self.0.ptr_eq(&other.0)
    }
}

impl Pipe {
    pub(crate) fn id(&self) -> PipeId {
        PipeId(Arc::downgrade(&self.connection))
    }

    pub(crate) fn address(&self) -> &Address {
        &self.connection.address
    }

    pub(crate) fn version_for<R: Request>(&self, request: &R) -> Option<i16> {
        self.connection.versions.highest_for(request).ok()
    }

    /// One request on this very connection, which is not opened again if it has failed.
    pub(crate) async fn call<R: Request>(
        &self,
        request: &R,
    ) -> Result<Answer<R::Response>, Unanswered> {
        let (dialer, connection) = (self.dialer.clone(), self.connection.clone());
        let pipe = Self { dialer, _in_use: connection.activity.begin(), connection };
        let queued = pipe.queue(request, true);
        let answer = queued.map_err(|cause| Unanswered { cause, may_have_arrived: false })?.await?;
        Ok(answer.expect("a request that is answered has an answer"))
    }

    /// Queues a request at once, and gives its answer to wait for. One that is not `answered` ends
    /// with `None` when it has been written.
    pub(crate) fn queue<R: Request>(
        self,
        request: &R,
        answered: bool,
    ) -> Result<impl Future<Output = Result<Option<Answer<R::Response>>, Unanswered>> + use<R>>
    {
        let Self { dialer, connection, _in_use } = self;
        let queued = connection.queue(&dialer, request, answered);
        let queued = queued.map_err(|error| error.with_broker(&connection.address))?;
        Ok(async move {
            let answer = async {
                let frame = connection.wait(queued.answer).await?;
                let decoded = answered.then(|| connection.decode::<R>(frame, queued.version));
                decoded.transpose().map_err(|cause| Unanswered { cause, may_have_arrived: true })
            };
            answer.await.map_err(|failure| Unanswered {
                cause: failure.cause.with_broker(&connection.address),
                ..failure
            })
        })
    }
}
