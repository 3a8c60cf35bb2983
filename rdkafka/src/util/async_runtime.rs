//! The application's async runtime, which is not the one that the client works on.

use std::time::Duration;

/// What the async clients may ask of the application's executor.
pub trait AsyncRuntime: Send + Sync + 'static {
    /// A timer.
    type Delay: Future<Output = ()> + Send;

    /// Runs `task` to its end in the background.
    fn spawn<T>(task: T)
    where
        T: Future<Output = ()> + Send + 'static;

    /// A timer that is ready once `duration` has passed.
    fn delay_for(duration: Duration) -> Self::Delay;
}

/// The runtime of a client whose type names none: tokio with the feature `tokio`, and otherwise
/// `NaiveRuntime` with the feature `naive-runtime`.
#[cfg(feature = "tokio")]
pub type DefaultRuntime = TokioRuntime;

/// The runtime of a client whose type names none.
#[cfg(all(feature = "naive-runtime", not(feature = "tokio")))]
pub type DefaultRuntime = NaiveRuntime;

/// No feature has chosen a runtime, so the type of each async client must name one.
#[cfg(not(any(feature = "naive-runtime", feature = "tokio")))]
pub type DefaultRuntime = ();

/// The tokio runtime that the caller is in.
#[cfg(feature = "tokio")]
#[derive(Debug)]
pub struct TokioRuntime;

#[cfg(feature = "tokio")]
impl AsyncRuntime for TokioRuntime {
    type Delay = tokio::time::Sleep;

    fn spawn<T: Future<Output = ()> + Send + 'static>(task: T) {
        drop(tokio::spawn(task));
    }

    fn delay_for(duration: Duration) -> Self::Delay {
        tokio::time::sleep(duration)
    }
}

/// A runtime that needs no executor, because it starts a thread for each task and each timer.
#[cfg(feature = "naive-runtime")]
#[derive(Debug)]
pub struct NaiveRuntime;

#[cfg(feature = "naive-runtime")]
mod naive {
    use std::thread;

    use futures_channel::oneshot::{Canceled, Receiver, channel};
    use futures_util::future::{FutureExt, Map};

    use super::{AsyncRuntime, Duration, NaiveRuntime};

    impl AsyncRuntime for NaiveRuntime {
        type Delay = Map<Receiver<()>, fn(Result<(), Canceled>)>;

        fn spawn<T: Future<Output = ()> + Send + 'static>(task: T) {
            thread::spawn(move || futures_executor::block_on(task));
        }

        fn delay_for(duration: Duration) -> Self::Delay {
            let (running, ended) = channel();
            thread::spawn(move || {
                thread::sleep(duration);
                drop(running);
            });
            ended.map(drop)
        }
    }
}
