//! Transactions, on the embedded broker.

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaResult;
use rdkafka::producer::PurgeConfig;
use rdkafka::{Offset, TopicPartitionList};

use super::*;

#[derive(Debug, PartialEq)]
pub enum Next {
    Nothing,
    Retry,
    Abort,
    GiveUp,
}

#[track_caller]
pub fn failure(outcome: KafkaResult<()>) -> (Code, Next) {
    let Err(KafkaError::Transaction(error)) = outcome else { panic!("{outcome:?}") };
    let next = match (error.is_retriable(), error.txn_requires_abort(), error.is_fatal()) {
        (false, false, false) => Next::Nothing,
        (true, false, false) => Next::Retry,
        (false, true, false) => Next::Abort,
        (false, false, true) => Next::GiveUp,
        _ => panic!("{error:?} has several flags"),
    };
    (error.code(), next)
}

const BRIEFLY: Duration = Duration::from_millis(50);
const MISUSE: (Code, Next) = (Code::State, Next::Nothing);
const TIMED_OUT: (Code, Next) = (Code::OperationTimedOut, Next::Retry);

fn transactional(cluster: &Embedded) -> Noting {
    producer(
        cluster.config(),
        &[("transactional.id", "job"), ("allow.auto.create.topics", "false")],
    )
}

fn begun(cluster: &Embedded) -> Noting {
    let producer = transactional(cluster);
    producer.init_transactions(PATIENCE).unwrap();
    producer.begin_transaction().unwrap();
    producer
}

fn committed(cluster: &Cluster) -> usize {
    cluster.records(TOPIC, 0).iter().filter(|record| !record.aborted).count()
}

/// Aborts, and shows that the next transaction works.
fn recover(cluster: &Embedded, producer: &Noting) {
    cluster.clear_faults();
    producer.abort_transaction(PATIENCE).unwrap();
    producer.begin_transaction().unwrap();
    warm_up(producer);
    producer.commit_transaction(PATIENCE).unwrap();
    assert_eq!(committed(cluster), 1);
}

#[test]
fn calls_out_of_turn_are_refused_and_change_nothing() {
    assert_eq!(failure(stranded(&[]).begin_transaction()), (Code::NotConfigured, Next::Nothing));
    let cluster = cluster(1);
    let producer = transactional(&cluster);
    assert_eq!(failure(producer.begin_transaction()), MISUSE);
    assert_eq!(send(&producer, record(0)), Err(Code::State));
    producer.init_transactions(PATIENCE).unwrap();
    assert_eq!(failure(producer.init_transactions(PATIENCE)), MISUSE);
    assert_eq!(failure(producer.commit_transaction(PATIENCE)), MISUSE);
    assert_eq!(failure(producer.abort_transaction(PATIENCE)), MISUSE);
    assert_eq!(send(&producer, record(0)), Err(Code::State));

    producer.begin_transaction().unwrap();
    assert_eq!(failure(producer.begin_transaction()), MISUSE);
    producer.commit_transaction(PATIENCE).unwrap();
    producer.begin_transaction().unwrap();
    send(&producer, record(1)).unwrap();
    producer.commit_transaction(PATIENCE).unwrap();
    assert_eq!((producer.context().take_outcomes(), committed(&cluster)), (vec![(1, None)], 1));
}

#[test]
fn a_call_that_has_timed_out_is_resumed_and_keeps_others_out() {
    let cluster = cluster(1);
    let busy = |api| cluster.inject(Fault::on(api).error(codes::COORDINATOR_LOAD_IN_PROGRESS));
    let (producer, conflict) = (transactional(&cluster), (Code::Conflict, Next::Retry));
    let fault = busy(Api::InitProducerId);
    assert_eq!(failure(producer.init_transactions(BRIEFLY)).1, Next::Retry);
    assert_eq!(failure(producer.begin_transaction()), conflict);
    fault.remove();
    producer.init_transactions(PATIENCE).unwrap();

    producer.begin_transaction().unwrap();
    warm_up(&producer);
    let fault = busy(Api::EndTxn);
    assert_eq!(failure(producer.commit_transaction(Duration::from_millis(300))), TIMED_OUT);
    assert_eq!(failure(producer.abort_transaction(BRIEFLY)), conflict);
    assert_eq!(send(&producer, record(1)), Err(Code::State));
    fault.remove();
    producer.commit_transaction(PATIENCE).unwrap();
    assert_eq!(committed(&cluster), 1);
}

#[test]
fn an_abort_purges_the_queue_and_waits_for_its_reports_to_be_served() {
    let cluster = cluster(1);
    let producer = begun(&cluster);
    warm_up(&producer);
    send(&producer, record(1).topic("absent")).unwrap();
    let unflushed = Err(KafkaError::Flush(Code::OperationTimedOut));
    assert_eq!(producer.commit_transaction(BRIEFLY), unflushed);
    assert_eq!(failure(producer.abort_transaction(Duration::from_millis(300))), TIMED_OUT);
    assert_eq!(flush(&producer), [(1, Some(Code::PurgeQueue))]);
    recover(&cluster, &producer);
}

#[test]
fn a_refused_message_purges_the_others_and_requires_an_abort() {
    let cluster = cluster(2);
    cluster.remove_leader(TOPIC, 1);
    let producer = begun(&cluster);
    warm_up(&producer);
    cluster.inject(Fault::on(Api::Produce).error(codes::INVALID_TIMESTAMP));
    send(&producer, record(2).partition(1)).unwrap();
    send(&producer, record(1).partition(0)).unwrap();
    let mut outcomes = flush(&producer);
    outcomes.sort_by_key(|(id, _)| *id);
    assert_eq!(outcomes, [(1, Some(Code::InvalidTimestamp)), (2, Some(Code::PurgeQueue))]);
    assert_eq!(send(&producer, record(2)), Err(Code::State));
    assert_eq!(
        failure(producer.commit_transaction(PATIENCE)),
        (Code::InvalidTimestamp, Next::Abort)
    );
    assert_eq!(failure(producer.begin_transaction()), (Code::InvalidTimestamp, Next::Abort));
    producer.abort_transaction(PATIENCE).unwrap();
    assert_eq!(committed(&cluster), 0);
}

#[test]
fn a_transaction_that_has_lost_a_message_cannot_commit() {
    let cluster = cluster(1);
    let producer = begun(&cluster);
    warm_up(&producer);
    send(&producer, record(1).topic("absent")).unwrap();
    producer.purge(PurgeConfig::default().queue());
    assert_eq!(failure(producer.commit_transaction(PATIENCE)), (Code::Inconsistent, Next::Abort));
    assert_eq!(producer.context().take_outcomes(), [(1, Some(Code::PurgeQueue))]);
    recover(&cluster, &producer);
}

#[test]
fn a_fenced_producer_fails_for_good_and_says_so_once() {
    let cluster = cluster(1);
    let producer = begun(&cluster);
    warm_up(&producer);
    let _successor = begun(&cluster);
    let fenced = (Code::Fenced, Next::GiveUp);
    assert_eq!(failure(producer.commit_transaction(PATIENCE)), fenced);
    assert_eq!(failure(producer.abort_transaction(PATIENCE)), fenced);
    assert_eq!(send(&producer, record(1)), Err(Code::Fatal));
    assert_eq!(producer.client().fatal_error().unwrap().0, Code::Fenced);
    poll_until(&producer, || producer.in_flight_count() == 0);
    assert_eq!(*producer.context().errors.lock().unwrap(), [KafkaError::Global(Code::Fenced)]);
    assert_eq!(committed(&cluster), 0);
}

#[test]
fn a_fenced_write_is_fatal_before_any_commit() {
    let cluster = cluster(1);
    let producer = begun(&cluster);
    warm_up(&producer);
    cluster.inject(Fault::on(Api::Produce).error(codes::INVALID_PRODUCER_EPOCH));
    send(&producer, record(1)).unwrap();
    assert_eq!(flush(&producer), [(1, Some(Code::InvalidProducerEpoch))]);
    assert_eq!(producer.client().fatal_error().unwrap().0, Code::Fenced);
}

#[test]
fn a_refused_transactional_id_is_fatal() {
    let cluster = cluster(1);
    cluster
        .inject(Fault::on(Api::InitProducerId).error(codes::TRANSACTIONAL_ID_AUTHORIZATION_FAILED));
    let outcome = transactional(&cluster).init_transactions(PATIENCE);
    assert_eq!(failure(outcome), (Code::TransactionalIdAuthorizationFailed, Next::GiveUp));
}

#[test]
fn offsets_commit_with_the_transaction_unless_the_group_refuses_them() {
    let cluster = cluster(2);
    let consumer: BaseConsumer = with(cluster.config(), &[("group.id", "g")]).create().unwrap();
    let (reader, producer) = (consumer.group_metadata().unwrap(), transactional(&cluster));
    let mut offsets = TopicPartitionList::new();
    offsets.add_partition(TOPIC, 1);
    producer.send_offsets_to_transaction(&offsets, &reader, PATIENCE).unwrap();
    offsets.add_partition_offset(TOPIC, 0, Offset::Offset(4)).unwrap();
    let send_offsets = || producer.send_offsets_to_transaction(&offsets, &reader, PATIENCE);
    assert_eq!(failure(send_offsets()), MISUSE);

    producer.init_transactions(PATIENCE).unwrap();
    producer.begin_transaction().unwrap();
    cluster.inject(Fault::on(Api::TxnOffsetCommit).error(codes::ILLEGAL_GENERATION));
    assert_eq!(failure(send_offsets()), (Code::IllegalGeneration, Next::Abort));
    recover(&cluster, &producer);

    producer.begin_transaction().unwrap();
    send_offsets().unwrap();
    assert_eq!(cluster.committed("g", TOPIC, 0), None);
    producer.commit_transaction(PATIENCE).unwrap();
    assert_eq!([0, 1].map(|partition| cluster.committed("g", TOPIC, partition)), [Some(4), None]);
}
