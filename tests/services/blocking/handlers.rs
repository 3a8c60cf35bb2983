use std::sync::{Arc, Barrier, Mutex};

use gracchus::process::{Attempt, Failure, Order, Retry};

use super::*;

type Handled = Result<(), Failure>;

/// What handlers have done, in order.
#[derive(Clone, Default)]
struct Journal(Arc<Mutex<Vec<String>>>);

impl Journal {
    fn note(&self, what: &str, record: &Attempt) {
        self.0.lock().unwrap().push(format!("{what} {}", record.offset()));
    }

    fn entries(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }

    fn has(&self, entry: &str) -> bool {
        self.entries().iter().any(|it| it == entry)
    }

    /// The entries of offsets 0 and 4, which have the same key.
    fn of_first_key(&self) -> Vec<String> {
        self.entries().into_iter().filter(|entry| entry.ends_with(['0', '4'])).collect()
    }

    /// A handler whose first try at offset 0 lasts until the sender is dropped.
    fn holding_the_first(&self) -> (impl Fn(Attempt) -> Handled + use<>, mpsc::Sender<()>) {
        let (hold, held) = mpsc::channel();
        let (journal, held) = (self.clone(), Mutex::new(Some(held)));
        let handler = move |record: Attempt| {
            journal.note("begin", &record);
            let held = held.lock().unwrap().take_if(|_| record.offset() == 0);
            held.into_iter().flatten().for_each(drop);
            journal.note("end", &record);
            Ok(())
        };
        (handler, hold)
    }
}

const FIRST_TWICE_IN_ORDER: [&str; 6] =
    ["begin 0", "end 0", "begin 0", "end 0", "begin 4", "end 4"];

#[test]
fn a_try_that_has_timed_out_is_retried_only_after_its_thread_has_returned() {
    on_a_plain_thread(|| {
        let (broker, journal) = (Broker::with_backlog(8), Journal::default());
        let (handler, hold) = journal.holding_the_first();
        let processor = broker.consumer(|it| it.stop(Stop::Latest)).process(handler);
        let processor = processor.timeout(seconds(1)).retry(Retry::exponential(3));
        let metrics = processor.metrics();
        let run = thread::spawn(|| processor.run());

        eventually("the other keys are done", || journal.has("begin 0") && metrics.handled() == 6);
        thread::sleep(millis(1300));
        assert_eq!((journal.of_first_key(), metrics.retries()), (vec!["begin 0".into()], 0));
        drop(hold);
        run.join().unwrap().unwrap();
        assert_eq!(journal.of_first_key(), FIRST_TWICE_IN_ORDER);
        assert_eq!((metrics.retries(), broker.committed()), (1, Some(8)));
    });
}

#[test]
fn a_partition_that_comes_back_waits_for_the_thread_that_was_left_running() {
    for (order, concurrency) in [(Order::ByKey, 8), (Order::ByPartition, 8), (Order::Any, 1)] {
        on_a_plain_thread(move || {
            let (broker, journal) = (Broker::with_backlog(8), Journal::default());
            let (handler, hold) = journal.holding_the_first();
            let join = |it| from_the_start(it).heartbeat_interval(millis(50)).subscribe([TOPIC]);
            let consumer = broker.client().consumer(join).unwrap();
            let handle = consumer.handle();
            let processor = consumer.process(handler).order(order).concurrency(concurrency);
            let metrics = processor.metrics();
            let run = thread::spawn(|| processor.run());

            eventually("the first has begun", || journal.has("begin 0"));
            broker.cluster.expel_member(GROUP, broker.cluster.members(GROUP)[0].id());
            eventually("it is back", || metrics.cancelled() > 0 && metrics.running() > 0);
            thread::sleep(millis(200));
            assert_eq!(journal.of_first_key(), ["begin 0"]);
            drop(hold);
            eventually("the key is done", || journal.has("end 4"));
            handle.interrupt();
            run.join().unwrap().unwrap();
            assert_eq!(journal.of_first_key(), FIRST_TWICE_IN_ORDER);
        });
    }
}

#[test]
fn records_without_a_key_run_side_by_side() {
    on_a_plain_thread(|| {
        let broker = Broker::with_backlog(0);
        broker.cluster.append(TOPIC, 0, (0..20).map(|_| Record::new("a")));
        let all_at_once = Barrier::new(20);
        let processor = broker.consumer(|it| it.stop(Stop::Latest)).process(move |_| -> Handled {
            all_at_once.wait();
            Ok(())
        });
        processor.run().unwrap();
        assert_eq!(broker.committed(), Some(20));
    });
}

#[test]
fn an_interrupt_tells_the_running_handlers_and_commits_what_they_finish() {
    on_a_plain_thread(|| {
        let broker = Broker::with_backlog(8);
        let consumer = broker.consumer(|it| it);
        let handle = consumer.handle();
        let processor = consumer.process(move |record| -> Handled {
            if record.offset() == 2 {
                handle.interrupt();
                eventually("the record is revoked", || record.is_revoked());
            }
            Ok(())
        });
        processor.order(Order::ByPartition).run().unwrap();
        assert_eq!(broker.committed(), Some(3));
    });
}

#[test]
fn a_handler_that_never_returns_does_not_keep_the_run_from_ending() {
    on_a_plain_thread(|| {
        let (broker, journal) = (Broker::with_backlog(1), Journal::default());
        let (handler, _hold) = journal.holding_the_first();
        let consumer = broker.consumer(|it| it.drain_timeout(millis(50)));
        let handle = consumer.handle();
        let run = thread::spawn(|| consumer.process(handler).run());
        eventually("it has begun", || journal.has("begin 0"));
        handle.interrupt();
        assert_eq!(run.join().unwrap().unwrap_err().kind(), ErrorKind::Timeout);
        assert_eq!(broker.committed().unwrap_or(0), 0);
    });
}

#[test]
fn a_panic_without_dead_letters_stops_the_run_and_bad_limits_are_refused() {
    on_a_plain_thread(|| {
        let broker = Broker::with_backlog(1);
        let processor =
            || broker.consumer(|it| it).process(|_| -> Handled { panic!("on purpose") });
        let error = processor().run().unwrap_err();
        assert_eq!((error.kind(), error.offset()), (ErrorKind::Handler, Some(0)));
        assert!(error.to_string().contains("panicked: on purpose"), "{error}");
        for refused in [processor().concurrency(0), processor().timeout(Duration::ZERO)] {
            assert_eq!(refused.run().unwrap_err().kind(), ErrorKind::Config);
        }
    });
}
