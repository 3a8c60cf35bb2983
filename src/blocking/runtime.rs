//! The thread that runs a client's tasks, and how other threads wait for them.
//!
//! A call's future is polled by its caller, with this runtime's clock, timers and sockets. So a call
//! that need not wait involves no other thread.

use std::cell::Cell;
use std::future::pending;
use std::panic::resume_unwind;
use std::pin::{Pin, pin};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, mpsc};
use std::task::Poll;
use std::time::{Duration, Instant};
use std::{fmt, io, thread};

use tokio::runtime::{Builder, EnterGuard, Handle};
use tokio::sync::Notify;
use tokio::task::coop::unconstrained;
use tokio::task::spawn_blocking;
use tracing::Span;

use super::parking::{are_yields_held_back, poll_now, poll_until};
use crate::runtime::Task;
use crate::{Error, ErrorKind, Result};

/// Handlers have their own limit, and must never leave decoding or a DNS lookup without a thread.
const MAX_POOL_THREADS: usize = 1 << 20;

thread_local! {
    /// The id of the runtime whose thread this is, or zero.
    static RUNS_HERE: Cell<u64> = const { Cell::new(0) };
}

/// A thread that runs background tasks. Each [`Client`](super::Client) starts its own, so a program
/// needs this type only for what comes before a client, such as an embedded broker in a test.
///
/// Clones share the thread. It ends once they have all been dropped and no task is left on it.
///
/// ```
/// use gracchus::blocking::{Client, Runtime};
/// use gracchus_mock::Cluster;
///
/// let brokers = Runtime::start()?;
/// let cluster = brokers.block_on(Cluster::start(1))??;
/// let client = Client::connect(cluster.bootstrap())?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Runtime(Arc<Running>);

struct Running {
    id: u64,
    handle: Handle,
    /// The thread ends with its last task. This one stands for the clones.
    _keeps_thread: Task,
}

impl Runtime {
    /// Starts the thread.
    pub fn start() -> Result<Self> {
        let (report, started) = mpsc::channel();
        let thread = thread::Builder::new().name("gracchus".into());
        thread.spawn(move || serve(&report)).map_err(no_thread)?;
        let running = started.recv().map_err(|_| Error::task_ended("runtime"))?;
        Ok(Self(Arc::new(running.map_err(no_thread)?)))
    }

    /// Waits for a future. See [`Client::block_on`](super::Client::block_on).
    pub fn block_on<F: Future<Output: Send> + Send>(&self, future: F) -> Result<F::Output> {
        self.wait(future, None).map(without_timeout)
    }

    /// See [`Client::block_on_timeout`](super::Client::block_on_timeout).
    pub fn block_on_timeout<F: Future<Output: Send> + Send>(
        &self,
        future: F,
        timeout: Duration,
    ) -> Result<Option<F::Output>> {
        self.wait(future, Some(timeout))
    }

    /// Waits for a future that has an error of its own.
    pub(super) fn call<T: Send>(&self, call: impl Future<Output = Result<T>> + Send) -> Result<T> {
        self.block_on(call)?
    }

    /// Like `call`, for one that is made for each record and seldom waits. Its first polls are on
    /// this thread even inside another runtime, so it must go on whenever it is polled again. A set
    /// of futures does not: it polls only those that were woken.
    #[inline]
    pub(super) fn call_eagerly<T: Send>(
        &self,
        call: impl Future<Output = Result<T>> + Send,
        timeout: Option<Duration>,
    ) -> Result<Option<T>> {
        self.refuse_own_thread()?;
        let entered = self.enter();
        let mut call = pin!(unconstrained(call));
        if entered.is_some() {
            // Twice, since a reader yields once for each batch.
            for _ in 0..2 {
                if let Poll::Ready(output) = poll_now(call.as_mut()) {
                    return output.map(Some);
                }
            }
        }
        self.park(call, timeout, entered.is_some())?.transpose()
    }

    /// Makes this runtime the current one, so that its clock is read and not the caller's. That
    /// cannot be done late in a thread's exit, when tokio's thread-local data is gone.
    #[inline]
    pub(super) fn enter(&self) -> Option<EnterGuard<'_>> {
        let is_exiting = Handle::try_current().is_err_and(|it| it.is_thread_local_destroyed());
        (!is_exiting).then(|| self.0.handle.enter())
    }

    fn wait<F: Future<Output: Send> + Send>(
        &self,
        future: F,
        timeout: Option<Duration>,
    ) -> Result<Option<F::Output>> {
        self.refuse_own_thread()?;
        let entered = self.enter();
        // The caller may be a task that has used up its cooperative budget.
        let future = pin!(unconstrained(future));
        self.park(future, timeout, entered.is_some())
    }

    /// Where this thread cannot drive the future, it waits for a new one that does.
    fn park<F: Future<Output: Send> + Send>(
        &self,
        future: Pin<&mut F>,
        timeout: Option<Duration>,
        is_entered: bool,
    ) -> Result<Option<F::Output>> {
        let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        if is_entered && !are_yields_held_back() {
            return Ok(poll_until(future, deadline));
        }
        let span = if is_entered { Span::current() } else { Span::none() };
        #[cfg(feature = "opentelemetry")]
        let trace = if is_entered { opentelemetry::Context::current() } else { Default::default() };
        thread::scope(|scope| {
            let wait = move || {
                let _entered = (self.enter(), span.enter());
                #[cfg(feature = "opentelemetry")]
                let _attached = trace.attach();
                poll_until(future, deadline)
            };
            let thread = thread::Builder::new().name("gracchus-call".into());
            let outcome = thread.spawn_scoped(scope, wait).map_err(no_thread)?.join();
            Ok(outcome.unwrap_or_else(|panic| resume_unwind(panic)))
        })
    }

    #[inline]
    fn refuse_own_thread(&self) -> Result<()> {
        if RUNS_HERE.get() != self.0.id {
            return Ok(());
        }
        let message = "a blocking call was made on the client's own thread, as from a hook or an \
                       offset loader, where it would wait for itself";
        Err(Error::usage(message).with_advice("make it in blocking::on_another_thread"))
    }
}

/// Runs tasks until none is left. A client, a consumer, a producer and a table each have tasks for
/// as long as they live, so the async types keep the thread too.
///
/// The tokio runtime never leaves this thread, since dropping it inside another would panic.
fn serve(report: &mpsc::Sender<io::Result<Running>>) {
    static NEXT_ID: AtomicU64 = AtomicU64::new(1);
    let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
    RUNS_HERE.set(id);
    let no_tasks = Arc::new(Notify::new());
    let ended = no_tasks.notified();
    let no_tasks = no_tasks.clone();
    let built = Builder::new_current_thread()
        .enable_all()
        .thread_name("gracchus-pool")
        .max_blocking_threads(MAX_POOL_THREADS)
        .on_thread_park(move || {
            if Handle::current().metrics().num_alive_tasks() == 0 {
                no_tasks.notify_one();
            }
        })
        .build();
    let runtime = match built {
        Ok(runtime) => runtime,
        Err(error) => return drop(report.send(Err(error))),
    };
    let handle = runtime.handle().clone();
    let _ = report.send(Ok(Running { id, _keeps_thread: Task::spawn(&handle, pending()), handle }));
    runtime.block_on(ended);
}

pub(super) fn without_timeout<T>(output: Option<T>) -> T {
    output.expect("a wait without a timeout does not time out")
}

fn no_thread(cause: io::Error) -> Error {
    Error::new(ErrorKind::Io, format!("cannot start a thread for the client: {cause}"))
        .with_source(cause)
}

impl fmt::Debug for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Runtime").finish_non_exhaustive()
    }
}

/// Turns blocking work into a future, for a setting that takes an async function, such as an offset
/// loader or a token provider. Done in place, the work would hold up the client's heartbeats.
///
/// The work may make blocking calls on the client. Once it has begun, it runs to its end even if
/// the future is dropped. Its panic becomes the future's. The future must be run by a client.
///
/// ```no_run
/// use gracchus::TopicPartition;
/// use gracchus::blocking::on_another_thread;
///
/// # fn query(_: Vec<TopicPartition>) -> std::io::Result<Vec<(TopicPartition, i64)>> { Ok(vec![]) }
/// # fn example(client: gracchus::blocking::Client) -> gracchus::Result<()> {
/// let consumer = client.consumer(|consumer| {
///     let load = |partitions| on_another_thread(move || query(partitions));
///     consumer.offset_loader(load).assign_topics(["orders"])
/// })?;
/// # Ok(()) }
/// ```
pub async fn on_another_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let span = Span::current();
    #[cfg(feature = "opentelemetry")]
    let work = {
        let trace = opentelemetry::Context::current();
        move || {
            let _attached = trace.attach();
            work()
        }
    };
    match spawn_blocking(move || span.in_scope(work)).await.map_err(|it| it.try_into_panic()) {
        Ok(output) => output,
        Err(Ok(panic)) => resume_unwind(panic),
        // The runtime is shutting down, and is about to drop this future too.
        Err(Err(_)) => pending().await,
    }
}
