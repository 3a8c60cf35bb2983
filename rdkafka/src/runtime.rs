//! The threads on which every client does its work, and how other threads wait for them.
//!
//! The API blocks, and is called both inside and outside tokio, so it cannot count on the caller's
//! runtime. One runtime serves the whole process. A native client that a program has taken from
//! here therefore outlives the client that it came from.

use std::panic::resume_unwind;
use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::Instant;

use futures_util::FutureExt;
use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinHandle;
use tokio::task::coop::unconstrained;

use crate::error::{KafkaError, KafkaResult};
use crate::util::Timeout;

/// Enough to fill a fast network, and few enough for a large machine that runs many processes.
const MOST_THREADS: usize = 8;

static RUNTIME: OnceLock<Runtime> = OnceLock::new();

/// Whatever creates a client calls this first, so that the functions below cannot fail.
pub(crate) fn start() -> KafkaResult<()> {
    static STARTING: Mutex<()> = Mutex::new(());
    let _alone = lock(&STARTING);
    if RUNTIME.get().is_none() {
        let threads = thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
        let mut builder = Builder::new_multi_thread();
        let built = builder.worker_threads(threads).thread_name("gracchus").enable_all().build();
        let runtime = built.map_err(|error| {
            KafkaError::ClientCreation(format!("cannot start the client's threads: {error}"))
        })?;
        RUNTIME.get_or_init(|| runtime);
    }
    Ok(())
}

/// Runs `work` in the background, until it ends or is aborted.
pub(crate) fn spawn<T: Send + 'static>(
    work: impl Future<Output = T> + Send + 'static,
) -> JoinHandle<T> {
    RUNTIME.get().expect("a client has been created").spawn(work)
}

/// Starts `work` at once. Its result can be awaited under any executor.
pub(crate) fn run<T: Send + 'static, Work: Future<Output = T> + Send + 'static>(
    work: Work,
) -> impl Future<Output = T> + Send + Unpin + use<T, Work> {
    spawn(work).map(|ended| ended.unwrap_or_else(|failure| resume_unwind(failure.into_panic())))
}

/// Blocks the calling thread until `work` has ended.
pub(crate) fn block_on<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> T {
    park_on(run(work), None).expect("there is no deadline")
}

/// Like [`block_on`], but cancels `work` and gives `None` once `timeout` has passed.
pub(crate) fn block_on_for<T: Send + 'static>(
    timeout: Timeout,
    work: impl Future<Output = T> + Send + 'static,
) -> Option<T> {
    match deadline(timeout) {
        Some(at) => block_on(async move { tokio::time::timeout_at(at.into(), work).await.ok() }),
        None => Some(block_on(work)),
    }
}

/// When `timeout` will have passed, if ever.
pub(crate) fn deadline(timeout: Timeout) -> Option<Instant> {
    match timeout {
        Timeout::After(duration) => Instant::now().checked_add(duration),
        Timeout::Never => None,
    }
}

/// Polls `future` on the calling thread, which sleeps in between. The future must need no runtime,
/// which rules out timers, sockets and yielding.
pub(crate) fn park_on<F: Future>(future: F, deadline: Option<Instant>) -> Option<F::Output> {
    // A task that has spent its budget is woken only by its scheduler, which this call is blocking.
    let mut future = pin!(unconstrained(future));
    let waker = Waker::from(Arc::new(Unparker(thread::current())));
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return Some(output);
        }
        match deadline.map(|deadline| deadline.saturating_duration_since(Instant::now())) {
            Some(left) if left.is_zero() => return None,
            Some(left) => thread::park_timeout(left),
            None => thread::park(),
        }
    }
}

struct Unparker(Thread);

impl Wake for Unparker {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// A background task that ends when its handle is dropped.
#[derive(Debug)]
pub(crate) struct Task(JoinHandle<()>);

impl Task {
    pub(crate) fn spawn(work: impl Future<Output = ()> + Send + 'static) -> Self {
        Self(spawn(work))
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// Lets these types cross `catch_unwind`, as rdkafka's do. Their state is behind [`lock`], under
/// which none of the application's code runs.
macro_rules! unwind_safe {
    ($($type:ty),+) => {$(
        impl std::panic::UnwindSafe for $type {}
        impl std::panic::RefUnwindSafe for $type {}
    )+};
}
pub(crate) use unwind_safe;

unwind_safe!(Task);

/// Goes on after a panic elsewhere, since a client must still be able to close.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
