//! A member that runs handlers, which take their time, fail and are tried again.

use std::sync::Mutex;
use std::time::Duration;

use fastrand::Rng;
use gracchus::process::{Attempt, Failure, FinalFailure, Retry};
use gracchus::share::{ShareConsumer, Verdict};
use test_support::missing::Schemas;
use tokio::sync::oneshot;
use tokio::time::sleep;

use super::member::Ending;
use super::work::{Report, Seen, Worker};
use crate::world::millis;

/// Without faults, it must be long enough to begin all that has been acquired.
const LONG_DRAIN: Duration = Duration::from_secs(200);
const SHORT_DRAIN: Duration = Duration::from_secs(2);

pub async fn run(
    worker: Worker,
    mut rng: Rng,
    consumer: ShareConsumer,
    told: oneshot::Receiver<Ending>,
) {
    let (handle, rejects, rngs) = (consumer.handle(), rng.bool(), Mutex::new(rng.fork()));
    let (handler, decider, steering) = (worker.clone(), worker.clone(), handle.clone());
    // A member that stops during a wait spends a delivery, which a clean run must not.
    let schemas = (!worker.plan.clean).then(|| Schemas::new(rng.fork(), 20, 40_000));
    let processor = consumer
        .process(move |it| {
            try_once(handler.clone(), rngs.lock().unwrap().fork(), schemas.clone(), it, rejects)
        })
        .concurrency(rng.choice([1, 8, 64]).unwrap())
        .retry(Retry::exponential(rng.u32(..3)).backoff(millis(50), millis(400)))
        .on_final_failure(if rejects { FinalFailure::Reject } else { FinalFailure::Release })
        .drain_timeout(if worker.plan.clean { LONG_DRAIN } else { SHORT_DRAIN })
        .on_error(move |error| {
            decider.decide_on(error, &steering, &mut rng);
            Ok(())
        });
    let (signal, shutdown) = oneshot::channel::<()>();
    let dropping = async {
        let is_dropped = told.await == Ok(Ending::Drop);
        drop(signal);
        is_dropped
    };
    let outcome = tokio::select! {
        biased;
        true = dropping => return,
        outcome = processor.run_until(shutdown) => outcome,
    };
    // Under faults, a run that ends well says nothing of acknowledgements before its stop.
    if !worker.plan.clean {
        worker.report(Report::Called(None));
    }
    worker.report(Report::Closing);
    worker.report(Report::Closed { member_id: handle.member_id().into(), outcome });
}

async fn try_once(
    worker: Worker,
    mut rng: Rng,
    schemas: Option<Schemas>,
    attempt: Attempt,
    rejects: bool,
) -> Result<(), Failure> {
    // Neither result may settle the record.
    if schemas.filter(|_| !worker.is_calm()).is_some_and(|it| attempt.parse(it).is_err()) {
        return if rng.bool() { Ok(()) } else { Err(Failure::permanent("no schema")) };
    }
    let (seen, (duration, verdict)) = (Seen::of(attempt.as_record()), worker.decide(&mut rng));
    if attempt.number() == 1 {
        let delivery_count = attempt.delivery_count().unwrap();
        worker.report(Report::HandedOut { records: vec![seen.clone()], delivery_count });
    }
    sleep(duration).await;
    if verdict == Verdict::Accept {
        worker.report(Report::Settling(vec![seen], verdict));
        return Ok(());
    }
    if rejects {
        worker.report(Report::MayReject(seen.partition, seen.offset..seen.offset + 1));
    }
    Err("on purpose".into())
}
