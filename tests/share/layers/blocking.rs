//! The share consumer whose calls block.

use std::thread;

use gracchus::blocking::{self, Next, Runtime};
use gracchus::share::Verdict;
use test_support::kafka::Topic;
use test_support::share::LOCKS_OF_A_SECOND;
use tokio::task::spawn_blocking;

use super::*;

scenarios!(records_are_received_and_settled_and_their_locks_renewed, handlers_run_on_threads);

/// Runs `test` on a thread of its own, with a member of a new group.
async fn with_member(
    kafka: &Backend,
    topic: &Topic,
    configs: &[(&str, &str)],
    test: impl FnOnce(blocking::ShareConsumer) + Send + 'static,
) {
    let (client, topic) = (kafka.client_builder(), topic.name.clone());
    let group = kafka.share_group(configs).await.name;
    let connect_and_test = move || {
        let client = blocking::Client::connect_with(client).unwrap();
        test(client.share_consumer(group, |it| it.subscribe([topic])).unwrap());
    };
    spawn_blocking(connect_and_test).await.unwrap();
}

async fn records_are_received_and_settled_and_their_locks_renewed(kafka: Backend) {
    let configs = [(LOCKS_OF_A_SECOND.0, "3000")];
    with_member(&kafka, &kafka.jobs(1, 6).await, &configs, |mut jobs| {
        let slow = jobs.recv().unwrap().unwrap();
        thread::sleep(millis(3200));
        jobs.wait_for(slow.settle(Verdict::Accept)).unwrap();
        assert!(jobs.metrics().renewals() > 0 && jobs.health().is_alive());

        jobs.recv_timeout(seconds(40)).unwrap().ready().unwrap().reject();
        jobs.iter().next().unwrap().unwrap().accept();
        let batch = jobs.next_batch_of(2).unwrap().unwrap();
        assert_eq!(Vec::from_iter(batch.iter().map(|job| job.offset())), [3, 4]);
        thread::spawn(|| batch.accept()).join().unwrap();
        jobs.next_batch_timeout(seconds(40)).unwrap().ready().unwrap().accept();
        jobs.flush().unwrap();
        assert_eq!((jobs.metrics().accepted(), jobs.metrics().rejected()), (5, 1));
        assert!(matches!(jobs.recv_timeout(millis(20)).unwrap(), Next::TimedOut));

        let handle = jobs.handle();
        let interrupter = thread::spawn(move || handle.interrupt());
        assert_eq!(jobs.recv().unwrap_err().kind(), ErrorKind::Interrupted);
        interrupter.join().unwrap();
        jobs.handle().stop_acquiring();
        assert!(matches!(jobs.recv_timeout(seconds(40)).unwrap(), Next::End));
        jobs.close().unwrap();
    })
    .await;
}

async fn handlers_run_on_threads(kafka: Backend) {
    with_member(&kafka, &kafka.jobs(1, 20).await, &[], |jobs| {
        let (handle, tries) = (jobs.handle(), Tries::default());
        let fail_one = |job: Attempt| if job.offset() == 1 { Err("out of ink") } else { Ok(()) };
        let run = jobs.process(tries.of(fail_one)).concurrency(4).retry(Retry::exponential(1));
        let run = run.on_final_failure(FinalFailure::Reject);
        let metrics = run.metrics();
        let running = thread::spawn(|| run.run());
        while metrics.handled() + metrics.rejected() < 20 && !running.is_finished() {
            thread::sleep(millis(10));
        }
        handle.interrupt();
        running.join().unwrap().unwrap();
        assert_eq!((handle.metrics().accepted(), handle.metrics().rejected()), (19, 1));
        assert_eq!(tries.sorted()[..4], [(0, 1, 1), (1, 1, 1), (1, 1, 2), (2, 1, 1)]);
    })
    .await;
}

fn embedded_queue(runtime: &Runtime) -> (World, blocking::Client) {
    let world = runtime.block_on(async { World::on(Cluster::start(1).await.unwrap(), 1, 2) });
    let world = world.unwrap();
    world.set_group_config(GROUP, "share.auto.offset.reset", "earliest");
    let client = blocking::Client::connect(world.bootstrap()).unwrap();
    (world, client)
}

#[test]
fn a_drop_returns_once_what_was_settled_has_been_sent() {
    let runtime = Runtime::start().unwrap();
    let (world, client) = embedded_queue(&runtime);
    world.inject(Fault::on(Api::ShareAcknowledge).stall(millis(100)));
    let mut jobs = client.share_consumer(GROUP, |it| it.subscribe([TOPIC])).unwrap();
    let [done, held] = [(); 2].map(|()| jobs.recv().unwrap().unwrap());
    done.accept();
    drop((client, jobs));
    assert_eq!(states(&world), [(Accepted, 1), (Available, 1)]);
    assert!(held.lock().is_lost());
}

#[test]
fn a_drop_gives_up_at_the_close_timeout() {
    let runtime = Runtime::start().unwrap();
    let (world, client) = embedded_queue(&runtime);
    world.inject(Fault::on(Api::ShareAcknowledge).hang());
    let jobs = client.share_consumer(GROUP, |it| it.close_timeout(millis(100)).subscribe([TOPIC]));
    let mut jobs = jobs.unwrap();
    let (handle, answer) = (jobs.handle(), jobs.recv().unwrap().unwrap().settle(Verdict::Accept));
    drop(jobs);
    assert_mentions(&handle.wait_for(answer).unwrap_err(), "closed after 100ms");
}

#[test]
fn an_order_fails_the_run() {
    let runtime = Runtime::start().unwrap();
    let (_world, client) = embedded_queue(&runtime);
    let jobs = client.share_consumer(GROUP, |it| it.subscribe([TOPIC])).unwrap();
    let run = jobs.process(|_| Handled::Ok(())).order(Order::ByKey);
    assert_mentions(&run.run().unwrap_err(), "a share group has no order");
}
