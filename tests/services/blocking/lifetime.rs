//! When the client's thread ends.

use std::cell::Cell;

use super::*;

/// Disconnects when the thread of the runtime that is current ends.
async fn watch_thread() -> mpsc::Receiver<()> {
    thread_local!(static ALIVE: Cell<Option<mpsc::Sender<()>>> = const { Cell::new(None) });
    let (alive, ended) = mpsc::channel();
    tokio::spawn(async move { ALIVE.set(Some(alive)) }).await.unwrap();
    ended
}

fn assert_ends(thread: &mpsc::Receiver<()>) {
    assert_eq!(thread.recv_timeout(PATIENCE), Err(RecvTimeoutError::Disconnected));
}

#[test]
fn the_thread_outlives_the_client_and_ends_with_the_last_thing_made_from_it() {
    on_a_plain_thread(|| {
        let broker = Broker::with_backlog(1);
        let client = broker.client();
        let thread = client.block_on(watch_thread()).unwrap();
        let mut consumer = client.consumer(|it| from_the_start(it).subscribe([TOPIC])).unwrap();
        let producer = client.producer(|it| it.build()).unwrap();
        drop(client);
        assert_eq!(next_offset(&mut consumer), 0);
        drop(consumer);
        producer.send_and_wait(ProducerRecord::to(TOPIC).value("a")).unwrap();
        drop(producer);
        assert_ends(&thread);
        eventually("no connection is open", || broker.cluster.open_connections() == 0);
    });
}

#[test]
fn an_async_value_keeps_the_thread_too() {
    on_a_plain_thread(|| {
        let broker = Broker::with_backlog(0);
        let client = broker.client();
        let thread = client.block_on(watch_thread()).unwrap();
        let admin = client.admin();
        drop(client);
        assert_eq!(thread.recv_timeout(millis(100)), Err(RecvTimeoutError::Timeout));
        let described = Runtime::start().unwrap().block_on(admin.describe_cluster()).unwrap();
        assert_eq!(described.unwrap().brokers().len(), 1);
        drop(admin);
        assert_ends(&thread);
    });
}

#[test]
fn a_failure_to_connect_leaves_no_thread() {
    on_a_plain_thread(|| {
        let (report, watched) = mpsc::channel();
        let refuse = move |_, _| {
            let report = report.clone();
            async move {
                report.send(watch_thread().await).unwrap();
                Err::<tokio::io::DuplexStream, _>(std::io::ErrorKind::ConnectionRefused.into())
            }
        };
        let builder = gracchus::Client::builder("broker.invalid:9092").connector(refuse);
        assert_eq!(Client::connect_with(builder).unwrap_err().kind(), ErrorKind::Unreachable);
        assert_ends(&watched.recv().unwrap());
    });
}

#[test]
fn the_last_drop_may_be_on_the_clients_own_thread() {
    on_a_plain_thread(|| {
        let broker = Broker::with_backlog(0);
        let client = broker.client();
        let thread = client.block_on(watch_thread()).unwrap();
        let (give, taken) = tokio::sync::oneshot::channel::<Client>();
        client.block_on(async { drop(tokio::spawn(taken)) }).unwrap();
        give.send(client).unwrap();
        assert_ends(&thread);
    });
}
