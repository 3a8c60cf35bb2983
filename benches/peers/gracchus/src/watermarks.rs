//! Reading with watermarks from Kafka's timestamps.

use std::time::Duration;

use anyhow::{Result, ensure};
use gracchus::event_time::Watermarks;
use gracchus::{Consumer, Event};
use peer::{Job, Sink};

pub fn of(job: &Job) -> Result<Watermarks> {
    let watermarks = Watermarks::bounded_out_of_orderness(Duration::from_secs(5))
        .idle_after(Duration::from_secs(60));
    Ok(match job.setting("drift.ms") {
        Some(millis) => watermarks.aligned(Duration::from_millis(millis.parse()?)),
        None => watermarks,
    })
}

pub async fn read(mut consumer: Consumer, mut sink: Sink) -> Result<()> {
    let mut watermarks = 0;
    while sink.wants_more() {
        match consumer.poll().await? {
            Event::Records(batch) => batch.iter().for_each(|it| sink.add(it.key(), it.value())),
            Event::Watermark(_) => watermarks += 1,
            _ => {}
        }
    }
    ensure!(watermarks > 0, "no watermark has come");
    sink.finish()
}
