//! One process of a job that keeps each input until the watermark has passed it, and then writes it
//! through a sink.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use fastrand::Rng;
use gracchus::event_time::Watermarks;
use gracchus::sink::{Prepared, Sink};
use gracchus::{
    Checkpoint, ClientBuilder, Consumer, Event, Isolation, ProducerRecord, Record, Recovery,
    Result, Start, Stop,
};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use crate::history::{Id, id_in, value_of};
use crate::outputs::OUTPUT;
use crate::world::{GROUP, Story, TOPICS, millis};

/// How much older than its timestamp a record's event time may be.
pub const JITTER: i64 = 500;
/// The manual asks for two seconds beyond the real disorder, to notice a silent broker.
pub const DISORDER: i64 = JITTER + 2000;

/// What outlasts a crash.
#[derive(Clone, Default)]
pub struct Saved {
    pub waiting: BTreeSet<(i64, Id)>,
    pub watermark: Option<i64>,
    pub checkpoint: Option<Vec<u8>>,
    pub prepared: Option<Vec<u8>>,
    /// The inputs whose output is in `prepared`.
    pub sent: Vec<Id>,
}

pub struct Process {
    pub store: Arc<Mutex<Saved>>,
    pub client: ClientBuilder,
    pub has_idleness: bool,
    pub may_be_late: bool,
    pub is_bounded: bool,
    pub rng: Rng,
    pub story: Story,
}

fn event_time(timestamp: i64, id: Id) -> i64 {
    timestamp - id as i64 * 37 % JITTER
}

impl Process {
    pub async fn run(mut self) -> Result<()> {
        let mut state = self.store.lock().unwrap().clone();
        let (mut consumer, mut sink) = self.recover(&state).await?;
        assert_eq!(consumer.watermark(), state.watermark, "the watermark was not restored");
        state.sent.clear();
        let mut has_ended = false;
        while !has_ended {
            let due = Instant::now() + millis(self.pick(&[0, 30, 400, 2000]));
            while !has_ended && let Ok(event) = timeout_at(due, consumer.poll()).await {
                match event {
                    Ok(Event::End) => has_ended = true,
                    Ok(event) => self.handle(event, &consumer, &mut state, &mut sink).await?,
                    Err(error) => assert!(!error.is_fatal(), "{error}"),
                }
                sleep(millis(self.pick(&[1, 1, 1, 20, 20, 700]))).await;
            }
            self.checkpoint(&consumer, &mut state, &mut sink).await?;
            sleep(millis(50)).await;
        }
        sink.close().await
    }

    async fn recover(&mut self, state: &Saved) -> Result<(Consumer, Sink)> {
        let client = self.client.clone().connect().await?;
        let producer = (client.producer().auto_create_topics(false))
            .batch_bytes(self.pick(&[1, 400, 1 << 20]))
            .delivery_timeout(millis(self.pick(&[1500, 30_000])))
            .close_timeout(millis(5000));
        let prepared = state.prepared.as_deref().map(Prepared::from_bytes).transpose()?;
        let sink = producer.build_sink(GROUP, prepared).await?;

        let time_of = |it: Record<'_>| Some(event_time(it.timestamp()?, id_in(it.value())));
        let mut watermarks =
            Watermarks::bounded_out_of_orderness(millis(DISORDER as u64)).event_time(time_of);
        if self.has_idleness {
            watermarks = watermarks.idle_after(millis(self.pick(&[1, 1000])));
        }
        if let Some(drift) = self.pick(&[None, Some(0), Some(3000)]) {
            watermarks = watermarks.aligned(millis(drift));
        }
        let checkpoint = state.checkpoint.as_deref().map(Checkpoint::from_bytes).transpose()?;
        let builder = (client.consumer().start(Start::Earliest).restore(checkpoint))
            .isolation(Isolation::ReadCommitted)
            .memory_budget(self.pick(&[1, 8000, 1 << 20]))
            .max_poll_records(self.pick(&[5, 500]))
            .watermarks(watermarks);
        let builder = if self.is_bounded { builder.stop(Stop::Latest) } else { builder };
        Ok((builder.assign_topics(TOPICS.map(|(topic, _)| topic))?, sink))
    }

    async fn handle(
        &self,
        event: Event,
        consumer: &Consumer,
        state: &mut Saved,
        sink: &mut Sink,
    ) -> Result<()> {
        match event {
            Event::Records(batch) => {
                self.story.tell(format_args!("the job has {batch:?}"));
                for record in &batch {
                    assert!(self.may_be_late || !consumer.is_late(record), "{record:?} is late");
                    state.waiting.insert((record.event_time().unwrap(), id_in(record.value())));
                }
            }
            Event::Watermark(time) => {
                self.story.tell(format_args!("the watermark is {time}"));
                assert!(Some(time) >= state.watermark, "the watermark has fallen");
                state.watermark = Some(time).filter(|time| *time < i64::MAX).or(state.watermark);
                while let Some(&(_, id)) = state.waiting.first().filter(|(at, _)| *at <= time) {
                    state.waiting.pop_first();
                    state.sent.push(id);
                    // The real clock would vary the size of a batch, and so the replay.
                    sink.send(ProducerRecord::to(OUTPUT).value(&value_of(id)).timestamp(1)).await?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Both of the sink's calls are cancelled and repeated now and then.
    async fn checkpoint(
        &mut self,
        consumer: &Consumer,
        state: &mut Saved,
        sink: &mut Sink,
    ) -> Result<()> {
        let prepared = loop {
            if let Ok(prepared) = timeout(millis(self.pick(&[1, 9000])), sink.prepare()).await {
                break prepared?;
            }
        };
        state.checkpoint = Some(consumer.checkpoint().to_bytes());
        state.prepared = Some(prepared.to_bytes());
        let saved = Saved { sent: std::mem::take(&mut state.sent), ..state.clone() };
        // Output goes on while the checkpoint is stored.
        if let Some((_, id)) = self.rng.bool().then(|| state.waiting.pop_first()).flatten() {
            state.sent.push(id);
            sink.send(ProducerRecord::to(OUTPUT).value(&value_of(id)).timestamp(1)).await?;
        }
        sleep(millis(self.pick(&[0, 200]))).await;
        self.story.tell(format_args!("the job stores {:?}", saved.sent));
        *self.store.lock().unwrap() = saved;
        sleep(millis(self.pick(&[0, 400]))).await;
        loop {
            match timeout(millis(self.pick(&[1, 9000])), sink.commit(&prepared)).await {
                Ok(Err(error)) if error.recovery() == Some(Recovery::Retry) => {
                    sleep(millis(50)).await
                }
                Ok(outcome) => return outcome,
                Err(_) => {}
            }
        }
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }
}
