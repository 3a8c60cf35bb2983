//! Reading through handlers, in key order.

use std::convert::Infallible;
use std::sync::{Mutex, mpsc};
use std::time::{Duration, Instant};

use anyhow::Result;
use gracchus::Consumer;
use gracchus::process::Attempt;
use peer::Sink;
use tokio::sync::oneshot;

const WORK: Duration = Duration::from_millis(5);

pub async fn doing_nothing(consumer: Consumer, sink: Sink) -> Result<()> {
    let sink = SharedSink::new(sink);
    let handler = move |record: Attempt| async move {
        sink.add(&record);
        Ok::<_, Infallible>(())
    };
    Ok(consumer.process(handler).run().await?)
}

/// A thread stands in for a service that answers after 5 ms. tokio's own timer rounds a sleep up to
/// its next millisecond, which would make that 6.
pub async fn taking_5_ms(consumer: Consumer, sink: Sink) -> Result<()> {
    let (sink, (service, calls)) = (SharedSink::new(sink), mpsc::channel());
    std::thread::spawn(move || answer_when_due(calls));
    let handler = move |record: Attempt| {
        let (answer, answered) = oneshot::channel();
        let _ = service.send((Instant::now() + WORK, answer));
        async move { answered.await.map(|()| sink.add(&record)) }
    };
    Ok(consumer.process(handler).concurrency(256).run().await?)
}

fn answer_when_due(calls: mpsc::Receiver<(Instant, oneshot::Sender<()>)>) {
    for (due, answer) in calls {
        std::thread::sleep(due.saturating_duration_since(Instant::now()));
        let _ = answer.send(());
    }
}

#[derive(Clone, Copy)]
struct SharedSink(&'static Mutex<Option<Sink>>);

impl SharedSink {
    fn new(sink: Sink) -> Self {
        Self(Box::leak(Box::new(Mutex::new(Some(sink)))))
    }

    /// The handler of the last record prints the result, and never returns.
    fn add(self, record: &Attempt) {
        let mut shared = self.0.lock().expect("no handler panics");
        shared.iter_mut().for_each(|sink| sink.add(record.key(), record.value()));
        if let Some(sink) = shared.take_if(|sink| !sink.wants_more()) {
            sink.finish();
        }
    }
}
