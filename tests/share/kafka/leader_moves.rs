//! A partition's locks stay behind when its leader changes.

use std::collections::BTreeSet;

use futures_util::future::join_all;
use gracchus::ErrorKind;
use gracchus::share::Verdict;
use test_support::kafka::*;
use test_support::share::*;

use super::{accept_next, assert_lock_lost, finish, placed, settle};

scenarios!(
    held_records_come_again_from_the_new_leader,
    nothing_is_lost_or_comes_after_its_confirmation_while_leaders_move,
);

async fn held_records_come_again_from_the_new_leader(kafka: Backend) {
    let (topic, group) = tokio::join!(kafka.jobs(2, 3), kafka.share_group(&[]));
    let mut member = group.member(&topic);
    let (mut moving, staying): (Vec<_>, Vec<_>) =
        next_jobs(&mut member, 6).await.into_iter().partition(|job| job.partition() == 0);
    settle(moving.remove(1), Verdict::Accept).await.unwrap();

    kafka.move_to_next_broker(&topic.partition(0)).await;
    for job in moving {
        assert_eq!(settle(job, Verdict::Accept).await.unwrap_err().kind(), ErrorKind::LockLost);
    }
    for job in staying {
        settle(job, Verdict::Accept).await.unwrap();
    }
    assert_eq!(member.flush().await.unwrap_err().kind(), ErrorKind::LockLost);
    // Kafka stores an acquisition only along with an acknowledgement, so a count may repeat.
    let again = accept_next(&mut member, 2).await;
    assert!(matches!(again[..], [(0, 0, 1 | 2), (0, 2, 1 | 2)]), "{again:?}");
    finish(&kafka, &topic, member).await;
}

async fn nothing_is_lost_or_comes_after_its_confirmation_while_leaders_move(kafka: Backend) {
    const DEPTH: i64 = 40;
    let (topic, group) = tokio::join!(kafka.jobs(3, DEPTH), kafka.share_group(&[]));
    let mut member = group.builder().max_records(3).subscribe([&topic.name]).unwrap();
    let (mut confirmed, mut in_doubt) = (BTreeSet::new(), BTreeSet::new());
    let mut work_until = async |count: usize| {
        while confirmed.len() + in_doubt.len() < count {
            let job = next_job(&mut member).await;
            let (partition, offset, _) = placed(&job);
            assert!(!confirmed.contains(&(partition, offset)), "{job:?} came again");
            in_doubt.remove(&(partition, offset));
            match settle(job, Verdict::Accept).await {
                Ok(()) => drop(confirmed.insert((partition, offset))),
                Err(error) if error.may_be_written() => drop(in_doubt.insert((partition, offset))),
                Err(error) => assert_lock_lost(&error),
            }
        }
    };
    work_until(10).await;
    let partitions = topic.partitions();
    let moves = partitions.iter().map(|partition| kafka.move_to_next_broker(partition));
    tokio::join!(join_all(moves), work_until(100));
    work_until(3 * DEPTH as usize).await;

    let rest = async {
        loop {
            let job = member.recv().await.unwrap().unwrap();
            assert!(in_doubt.contains(&(job.partition(), job.offset())), "{job:?} came again");
            job.accept();
        }
    };
    tokio::select! {
        () = rest => {}
        () = kafka.wait_for_no_share_lag(&group.name, &topic) => {}
    }
}
