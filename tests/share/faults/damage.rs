//! Batches that cannot be read.

use gracchus_mock::Corruption;

use super::*;

#[test]
fn a_damaged_batch_is_reported_and_its_neighbours_are_delivered() {
    simulate(async || {
        let queue = Queue::new(1, 1, 150);
        queue.corrupt_batch(TOPIC, 0, 60);
        let mut jobs = queue.member().await;
        jobs.next_batch().await.unwrap().unwrap().accept();
        let error = jobs.next_batch().await.unwrap_err();
        assert_eq!((error.kind(), error.offset()), (ErrorKind::CorruptBatch, Some(50)));
        assert_eq!(problems(&jobs), [ProblemKind::Fault]);
        assert!(jobs.reject_unreadable(&error) && !jobs.reject_unreadable(&error));
        assert_eq!(problems(&jobs), []);
        jobs.next_batch().await.unwrap().unwrap().accept();
        jobs.close().await.unwrap();
        let fates = [(Accepted, 1), (Rejected, 1), (Accepted, 1)].map(|fate| [fate; 50]);
        assert_eq!(queue.fates(), fates.concat());
    });
}

#[test]
fn a_batch_that_was_damaged_on_the_way_comes_again_after_a_pause() {
    simulate(async || {
        let queue = Queue::new(1, 1, 50);
        let fault = queue.inject(Fault::on(Api::ShareFetch).corrupt(Corruption::RecordByte));
        let mut jobs = queue.member().await;
        let error = jobs.next_batch().await.unwrap_err();
        sleep(seconds(2)).await;
        let began = Instant::now();
        fault.remove();
        let batch = jobs.next_batch().await.unwrap().unwrap();
        assert_eq!((batch.len(), batch.delivery_count()), (50, 2));
        assert!(began.elapsed() >= seconds(1) && !jobs.reject_unreadable(&error));
        assert_eq!(problems(&jobs), []);
    });
}

#[test]
fn giving_up_at_a_damaged_batch_releases_it() {
    simulate(async || {
        let queue = Queue::new(1, 1, 100);
        queue.corrupt_batch(TOPIC, 0, 0);
        let mut jobs = queue.member().await;
        jobs.next_batch().await.unwrap_err();
        jobs.close().await.unwrap();
        assert_eq!(queue.fates(), [(Available, 1); 100]);
    });
}
