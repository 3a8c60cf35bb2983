//! How many records are acquired, from whom, and at what cost.

use futures_util::StreamExt;
use gracchus::share::AcquireMode;

use super::*;

#[test]
fn nothing_is_acquired_until_it_is_asked_for_and_then_no_more() {
    simulate(async || {
        let queue = Queue::new(3, 6, 100);
        let mut jobs = queue.member().await;
        sleep(seconds(10)).await;
        assert_eq!((queue.count(Acquired), problems(&jobs)), (0, vec![]));
        let mut held = Vec::new();
        for _ in 0..60 {
            held.push(next(&mut jobs).await);
            sleep(millis(100)).await;
            assert_eq!(queue.count(Acquired), held.len());
        }
        let of_each = |number| held.iter().filter(|job| job.partition() % 3 == number).count();
        assert_eq!([0, 1, 2].map(of_each), [20; 3], "the brokers take turns");

        let batch = jobs.next_batch_of(7).await.unwrap().unwrap();
        sleep(seconds(1)).await;
        let rest = Vec::from_iter(std::iter::from_fn(|| jobs.try_next_batch().unwrap()));
        sleep(seconds(1)).await;
        assert_eq!(batch.len() + rest.iter().map(|batch| batch.len()).sum::<usize>(), 7);
        assert_eq!((rest.len(), queue.count(Acquired)), (2, 67));
    });
}

#[test]
fn a_quick_loop_earns_larger_fetches() {
    simulate(async || {
        let queue = Queue::new(1, 1, 20_000);
        let mut jobs = queue.member().await;
        for offset in 0..20_000 {
            let job = next(&mut jobs).await;
            assert_eq!(job.value().unwrap(), value(0, offset));
            job.accept();
        }
        assert!(jobs.metrics().fetches() < 200, "{}", jobs.metrics().fetches());
        jobs.close().await.unwrap();
        assert_eq!(queue.count(Accepted), 20_000);
    });
}

#[test]
fn a_burst_after_a_lull_is_not_acquired_at_the_old_pace() {
    simulate(async || {
        let queue = Queue::new(1, 1, 3000);
        let mut jobs = queue.member().await;
        for _ in 0..3000 {
            next(&mut jobs).await.accept();
        }
        let fill = async {
            sleep(seconds(60)).await;
            queue.fill(0, 100);
        };
        let (_slow, ()) = tokio::join!(next(&mut jobs), fill);
        sleep(seconds(1)).await;
        assert_eq!(queue.count(Acquired), 1);
    });
}

#[test]
fn whole_batches_are_acquired_only_on_request() {
    simulate(async || {
        let queue = Queue::new(1, 1, 200);
        let mode = AcquireMode::BatchOptimized;
        let mut jobs = queue.member_with(|it| it.acquire_mode(mode).max_records(60)).await;
        assert_eq!(jobs.next_batch().await.unwrap().unwrap().len(), 60);
        assert_eq!(jobs.metrics().locked(), 40);
    });
}

#[test]
fn a_record_for_an_idle_member_comes_soon_and_idling_is_cheap() {
    for (brokers, latency, fetches_a_second) in [(1, millis(2), 2), (3, millis(102), 30)] {
        simulate(async move || {
            let queue = Queue::new(brokers, 3, 0);
            let mut jobs = queue.member().await;
            let fill = async {
                sleep(seconds(10)).await;
                queue.clear_requests();
                sleep(millis(10_033)).await;
                assert!(queue.sent(Api::ShareFetch).len() <= 11 * fetches_a_second);
                queue.fill(2, 1);
                Instant::now()
            };
            let (_job, written) = tokio::join!(next(&mut jobs), fill);
            assert!(written.elapsed() <= latency, "{:?}", written.elapsed());
        });
    }
}

#[test]
fn a_silent_broker_does_not_hold_up_the_others() {
    simulate(async || {
        let queue = Queue::new(2, 2, 10);
        queue.inject(Fault::on(Api::ShareFetch).broker(1).hang());
        let (mut jobs, began) = (queue.member().await, Instant::now());
        for _ in 0..10 {
            next(&mut jobs).await.accept();
        }
        assert!(began.elapsed() < seconds(5), "{:?}", began.elapsed());
    });
}

#[test]
fn a_call_that_is_cancelled_at_once_still_leads_to_records_but_not_for_ever() {
    simulate(async || {
        let queue = Queue::new(1, 1, 0);
        let mut jobs = queue.member().await;
        sleep(seconds(5)).await;
        assert!(timeout(millis(0), jobs.recv()).await.is_err());
        sleep(seconds(1)).await;
        queue.fill(0, 5);
        sleep(seconds(5)).await;
        assert_eq!(queue.count(Acquired), 0);
        assert!(timeout(millis(0), jobs.recv()).await.is_err());
        sleep(seconds(1)).await;
        assert_eq!(queue.count(Acquired), 1);
    });
}

#[test]
fn held_records_stop_fetching_at_the_memory_budget() {
    simulate(async || {
        let queue = Queue::new(1, 1, 0);
        for _ in 0..100 {
            queue.append(TOPIC, 0, [vec![7; 100_000]]);
        }
        let mut jobs = queue.member_with(|it| it.memory_budget(1 << 20)).await;
        let mut held = Vec::new();
        while let Ok(batch) = timeout(seconds(5), jobs.next_batch()).await {
            held.extend(batch.unwrap().unwrap());
        }
        assert!((6..=11).contains(&held.len()), "{}", held.len());
        let free = async {
            sleep(seconds(1)).await;
            held.into_iter().for_each(ShareRecord::accept);
        };
        timeout(seconds(2), async { tokio::join!(next(&mut jobs), free) })
            .await
            .unwrap()
            .0
            .accept();
        assert_eq!(jobs.metrics().buffered_bytes(), 0);
    });
}

#[test]
fn a_record_does_not_keep_its_whole_batch_in_memory() {
    simulate(async || {
        let queue = Queue::new(1, 1, 0);
        queue.append(TOPIC, 0, (0..500).map(|_| vec![7; 1000]));
        let mut jobs = queue.member().await;
        let job = next(&mut jobs).await;
        assert_eq!(job.value().unwrap(), [7; 1000]);
        assert!(jobs.metrics().buffered_bytes() < 2000);
    });
}

#[test]
fn large_fetches_stay_below_the_brokers_limit_of_locks() {
    simulate(async || {
        let queue = Queue::new(1, 1, 10_000);
        let mut jobs = queue.member_with(|it| it.max_records(5000)).await;
        let mut sizes = Vec::new();
        while jobs.metrics().records() < 6000 {
            let needs_a_fetch = jobs.metrics().locked() == 0;
            let batch = jobs.next_batch().await.unwrap().unwrap();
            sizes.extend(needs_a_fetch.then(|| jobs.metrics().locked()));
            batch.settle(Verdict::Accept).await.unwrap();
        }
        assert_eq!(sizes, [2000, 1500, 1500, 1500]);
    });
}

#[test]
fn no_fetch_asks_for_more_than_a_response_may_hold() {
    simulate(async || {
        let queue = Queue::new(1, 1, 0);
        for _ in 0..30 {
            queue.append(TOPIC, 0, [vec![7; 100_000]]);
        }
        let client = queue.client().max_response_bytes(1 << 20).connect().await.unwrap();
        let mut jobs = client.share_consumer(GROUP).subscribe([TOPIC]).unwrap();
        while jobs.metrics().records() < 30 {
            jobs.next_batch().await.unwrap().unwrap().accept();
        }
        assert_eq!(jobs.metrics().redelivered(), 0);
    });
}

#[test]
fn a_stream_acquires_for_as_long_as_somebody_waits_on_it() {
    simulate(async || {
        let queue = Queue::new(1, 1, 0);
        let mut jobs = queue.member().await;
        let fill_later = async || {
            sleep(seconds(10)).await;
            queue.fill(0, 1);
        };
        tokio::join!(jobs.next(), fill_later()).0.unwrap().unwrap().accept();
        assert!(timeout(seconds(5), jobs.next()).await.is_err());
        fill_later().await;
        sleep(seconds(10)).await;
        assert_eq!(queue.fates(), [(Accepted, 1), (Available, 0)]);
    });
}

#[test]
fn only_a_quick_reader_of_batches_gets_any_ahead() {
    for (each_takes, limit, gets_ahead) in
        [(0, None, true), (60, None, false), (0, Some(500), false)]
    {
        simulate(async move || {
            let queue = Queue::new(1, 1, 15_000);
            let settings =
                |it: ShareConsumerBuilder| limit.into_iter().fold(it, |it, n| it.max_records(n));
            let (mut jobs, mut most) = (queue.member_with(settings).await, 0);
            while jobs.metrics().records() < 15_000 {
                let batch = jobs.next_batch().await.unwrap().unwrap();
                most = most.max(jobs.metrics().locked());
                assert!(batch.len() <= 500);
                tokio::time::advance(millis(each_takes)).await;
                batch.accept();
            }
            assert_eq!(most > 500, gets_ahead, "{most}");
        });
    }
}
