//! What hooks may do, and how seldom they are called.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{OnceLock, Weak};

use gracchus_mock::Api;
use test_support::embedded::*;

use super::*;

/// Runs one function for every event.
struct Always<F>(F);

macro_rules! always {
    ($($method:ident: $event:ty,)*) => {
        impl<F: Fn() + Send + Sync + 'static> Hooks for Always<F> {
            $(fn $method(&self, _: &$event) {
                self.0();
            })*
        }
    };
}

always! {
    on_connection_opened: ConnectionOpened,
    on_connection_failed: ConnectionFailed,
    on_connection_closed: ConnectionClosed,
    on_request_ended: RequestEnded,
    on_throttled: Throttled,
    on_batch_ended: BatchEnded,
    on_batch_fetched: BatchFetched,
    on_commit_ended: CommitEnded,
    on_rebalance: Rebalance,
}

type Snapshots = Box<dyn Fn() + Send + Sync>;

/// Brings about every kind of event, and checks that no record is lost meanwhile. `share` is given a
/// function that takes every snapshot. This gives the count of events and that of panics.
async fn do_everything(hooks: impl Hooks, share: impl FnOnce(Weak<Snapshots>)) -> (u64, u64) {
    let world = World::new(1, 2, 0);
    let (client, recorder) = watched(world.client().hooks(hooks)).await;
    let producer = client.producer().build().unwrap();
    let consumer = client.consumer().group(GROUP).reset(OffsetResetStrategy::Earliest);
    let consumer = Arc::new(Mutex::new(consumer.subscribe([TOPIC]).unwrap()));
    let (of_client, of_producer, of_consumer) =
        (client.clone(), producer.clone(), consumer.clone());
    let snapshots: Arc<Snapshots> = Arc::new(Box::new(move || {
        drop((of_client.metrics(), of_producer.metrics()));
        drop(of_consumer.try_lock().map(|consumer| consumer.metrics()));
    }));
    share(Arc::downgrade(&snapshots));

    world.inject(Fault::on(Api::Produce).times(1).throttle(millis(100)));
    write(&producer, TOPIC, 0..2, 50).await;
    world.stop_broker(1);
    sleep(seconds(1)).await;
    world.start_broker(1);
    write(&producer, TOPIC, 0..2, 50).await;
    sleep(seconds(20)).await;
    let mut offsets = Vec::new();
    while offsets.len() < 200 {
        let next = futures_util::FutureExt::now_or_never(consumer.lock().unwrap().recv());
        offsets.extend(next.map(|record| record.unwrap().unwrap().offset()));
        sleep(millis(1)).await;
    }
    let commit = consumer.lock().unwrap().commit();
    commit.await.unwrap();
    offsets.sort_unstable();
    assert_eq!(offsets, Vec::from_iter((0..100).flat_map(|offset| [offset; 2])));
    assert_eq!([0, 1].map(|partition| world.committed(GROUP, TOPIC, partition)), [Some(100); 2]);

    let heard = recorder.heard();
    let counts = [
        heard.opened.len(),
        heard.failed.len(),
        heard.closed.len(),
        heard.requests.len(),
        heard.throttled.len(),
        heard.batches.len(),
        heard.fetched.len(),
        heard.commits.len(),
        heard.rebalances.len(),
    ];
    assert!(!counts.contains(&0), "{counts:?}");
    (counts.iter().sum::<usize>() as u64, client.metrics().hook_panics())
}

#[test]
fn a_hook_that_always_panics_harms_neither_the_work_nor_the_next_hook() {
    simulate(async || {
        let panics = Always(|| std::panic::resume_unwind(Box::new("a broken hook")));
        let (events, panics) = do_everything(panics, drop).await;
        assert_eq!(panics, events);
    });
}

#[test]
fn every_hook_may_take_every_snapshot() {
    simulate(async || {
        let shared = Arc::new((OnceLock::<Weak<Snapshots>>::new(), AtomicU64::new(0)));
        let seen = shared.clone();
        let hooks = Always(move || {
            if let Some(take_snapshots) = seen.0.get().and_then(Weak::upgrade) {
                take_snapshots();
                seen.1.fetch_add(1, Ordering::Relaxed);
            }
        });
        let (events, panics) = do_everything(hooks, |it| shared.0.set(it).unwrap()).await;
        // The first connection and its request come before there is a client.
        assert_eq!((shared.1.load(Ordering::Relaxed), panics), (events - 2, 0));
    });
}

#[test]
fn a_backlog_of_one_record_batches_calls_no_hook_for_each() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        (0..5000).for_each(|offset| _ = world.append(TOPIC, 0, [value(0, offset)]));
        let calls = Arc::new(AtomicU64::new(0));
        let counted = calls.clone();
        let hooks = Always(move || _ = counted.fetch_add(1, Ordering::Relaxed));
        let client = world.client().hooks(hooks);
        world.reader_of(client, |consumer| consumer).await.take(5000).await;
        assert!((1..50).contains(&calls.load(Ordering::Relaxed)), "{calls:?}");
    });
}

#[test]
fn hooks_are_dropped_with_the_client() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let (client, recorder) = watched(world.client().export_metrics(seconds(1))).await;
        write(&client.producer().build().unwrap(), TOPIC, 0..1, 1).await;
        let consumer = client.consumer().group(GROUP).subscribe([TOPIC]).unwrap();
        sleep(seconds(10)).await;
        drop((client, consumer));
        sleep(millis(1)).await;
        assert_eq!((Arc::strong_count(&recorder), world.open_connections()), (1, 0));
        let heard = recorder.heard();
        assert_eq!(heard.closed.len(), heard.opened.len());
    });
}
