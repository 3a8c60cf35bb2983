//! Calls from where a blocking call does not belong.

use std::cell::Cell;
use std::future::poll_fn;
use std::task::Poll;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use gracchus::TopicPartition;
use gracchus::blocking::{Producer, on_another_thread};
use tokio::runtime::Builder;
use tokio::task::coop;

use super::*;

const BACKLOG: i64 = 20_000;

/// Makes each kind of call, and drops all that it has made.
fn use_everything() {
    let broker = Broker::with_backlog(BACKLOG);
    let client = broker.client();
    let mut consumer = client.consumer(|it| from_the_start(it).subscribe([TOPIC])).unwrap();
    let switches_before = thread_switches();
    assert!((0..BACKLOG).all(|offset| next_offset(&mut consumer) == offset));
    let switches = thread_switches() - switches_before;
    assert!(switches < BACKLOG / 10, "reading took {switches} thread switches");
    assert!(consumer.health().is_ready(), "{}", consumer.health());
    assert!(matches!(consumer.recv_timeout(millis(20)), Ok(Next::TimedOut)));

    // The retry needs a timer.
    let refusal = Fault::on(Api::OffsetCommit).times(1).error(codes::COORDINATOR_LOAD_IN_PROGRESS);
    broker.cluster.inject(refusal);
    consumer.commit().unwrap();
    assert_eq!(broker.committed(), Some(BACKLOG));

    let producer = client.producer(|it| it.build()).unwrap();
    let written = producer.send_and_wait(ProducerRecord::to(TOPIC).value("last")).unwrap();
    assert_eq!(written.offset(), Some(BACKLOG));
    assert_eq!(client.block_on(client.admin().list_groups()).unwrap().unwrap(), [GROUP]);
    let yielding = FuturesUnordered::from_iter([(); 3].map(|()| tokio::task::yield_now()));
    assert_eq!(client.block_on(yielding.count()).unwrap(), 3);
    consumer.close().unwrap();

    let processor = broker.consumer(|it| it.stop(Stop::Latest)).process(|_| Ok::<_, String>(()));
    processor.timeout(PATIENCE).run().unwrap();
    assert_eq!(broker.committed(), Some(BACKLOG + 1));
}

/// How often this thread has gone to sleep. Only Linux tells.
fn thread_switches() -> i64 {
    if !cfg!(target_os = "linux") {
        return 0;
    }
    let status = std::fs::read_to_string("/proc/thread-self/status").unwrap();
    let count = status.lines().find_map(|line| line.strip_prefix("voluntary_ctxt_switches:"));
    count.unwrap().trim().parse().unwrap()
}

/// Runs `test` as a runtime's main future, and then as a task.
fn inside<F>(mut builder: Builder, test: fn() -> F)
where
    F: Future<Output = ()> + Send + 'static,
{
    let runtime = builder.build().unwrap();
    on_a_plain_thread(move || {
        runtime.block_on(test());
        runtime.block_on(runtime.spawn(test())).unwrap();
    });
}

#[test]
fn on_a_thread_without_tokio() {
    on_a_plain_thread(use_everything);
}

#[test]
fn inside_a_runtime_of_one_thread_without_timers_or_sockets() {
    inside(Builder::new_current_thread(), || async { use_everything() });
}

#[test]
fn inside_a_runtime_of_many_threads_without_timers_or_sockets() {
    let mut builder = Builder::new_multi_thread();
    builder.worker_threads(1);
    inside(builder, || async { use_everything() });
}

#[test]
fn inside_a_runtime_whose_clock_is_paused_a_day_ahead() {
    let mut builder = Builder::new_current_thread();
    builder.enable_time().start_paused(true);
    inside(builder, || async {
        let broker = Broker::with_backlog(2);
        let mut consumer = broker.consumer(|it| it);
        assert_eq!(next_offset(&mut consumer), 0);
        assert!(consumer.health().is_alive());
        tokio::time::advance(seconds(24 * 60 * 60)).await;
        assert!(consumer.health().is_alive(), "{}", consumer.health());
        use_everything();
    });
}

#[test]
fn inside_a_task_whose_budget_is_used_up() {
    let mut builder = Builder::new_multi_thread();
    builder.worker_threads(1);
    inside(builder, || {
        poll_fn(|cx| {
            while let Poll::Ready(unit) = coop::poll_proceed(cx) {
                unit.made_progress();
            }
            assert!(!coop::has_budget_remaining());
            use_everything();
            Poll::Ready(())
        })
    });
}

#[test]
fn a_panic_of_the_future_is_the_callers_and_leaves_the_client_working() {
    inside(Builder::new_current_thread(), || async {
        let broker = Broker::with_backlog(0);
        let client = broker.client();
        let call = panic::AssertUnwindSafe(|| client.block_on(async { panic!("on purpose") }));
        let cause = panic::catch_unwind::<_, gracchus::Result<()>>(call).unwrap_err();
        assert_eq!(cause.downcast_ref(), Some(&"on purpose"));
        assert_eq!(client.partitions_for(TOPIC).unwrap().len(), 1);
    });
}

#[test]
fn in_the_destructor_of_a_thread_local() {
    struct SaysGoodbye(Producer);
    impl Drop for SaysGoodbye {
        fn drop(&mut self) {
            self.0.send_and_wait(ProducerRecord::to(TOPIC).value("goodbye")).unwrap();
        }
    }
    thread_local!(static KEPT: Cell<Option<SaysGoodbye>> = const { Cell::new(None) });

    on_a_plain_thread(|| {
        let broker = Broker::with_backlog(0);
        let client = broker.client();
        let exiting = thread::spawn(move || {
            // Used before tokio's own, so that it is destroyed after them.
            KEPT.set(None);
            KEPT.set(Some(SaysGoodbye(client.producer(|it| it.build()).unwrap())));
        });
        exiting.join().unwrap();
        assert_eq!(broker.cluster.end_offset(TOPIC, 0), 1);
    });
}

fn load_from(client: &Client) -> gracchus::Result<[(TopicPartition, i64); 1]> {
    let last = client.partitions_for(TOPIC)?.len() as i32 - 1;
    Ok([(TopicPartition::new(TOPIC, last), 7)])
}

#[test]
fn a_call_on_the_clients_own_thread_is_an_error() {
    on_a_plain_thread(|| {
        let broker = Broker::with_backlog(10);
        let client = broker.client();
        let own = client.clone();
        let load = move |_| std::future::ready(load_from(&own));
        let mut consumer =
            client.consumer(|it| it.offset_loader(load).assign([(TOPIC, 0)])).unwrap();
        let error = consumer.recv().unwrap_err();
        assert!(error.to_string().contains("on the client's own thread"), "{error}");

        let producer = client.producer(|it| it.build()).unwrap();
        let send = async move { producer.send(ProducerRecord::to(TOPIC)).unwrap_err().kind() };
        let refused = client.block_on(async { tokio::spawn(send).await.unwrap() });
        assert_eq!(refused.unwrap(), ErrorKind::Usage);
    });
}

#[test]
fn a_loader_may_block_on_another_thread() {
    on_a_plain_thread(|| {
        let broker = Broker::with_backlog(10);
        let client = broker.client();
        let own = client.clone();
        let load = move |_| {
            let own = own.clone();
            on_another_thread(move || load_from(&own))
        };
        let mut consumer =
            client.consumer(|it| it.offset_loader(load).assign([(TOPIC, 0)])).unwrap();
        assert_eq!(next_offset(&mut consumer), 7);
    });
}
