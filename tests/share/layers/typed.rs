//! Records that go through a deserializer.

use futures_util::StreamExt;
use gracchus::OwnedRecord;
use gracchus::share::Verdict;
use test_support::kafka::NewRecord;

use super::*;

scenarios!(a_record_that_does_not_parse_is_the_applications_to_settle);

async fn a_record_that_does_not_parse_is_the_applications_to_settle(kafka: Backend) {
    let (topic, group) = (kafka.empty_topic(1).await, kafka.share_group(&[]).await);
    kafka.produce(&topic.partition(0), &["7", "secret"].map(NewRecord::of)).await;
    let number = |job: &OwnedRecord| String::from_utf8_lossy(job.value().unwrap()).parse::<u8>();
    let mut jobs = group.member(&topic).deserialize(number);
    let handle = jobs.get_ref().handle();

    let sound = jobs.recv().await.unwrap().unwrap();
    assert_eq!(sound.parsed(), Ok(&7));
    sound.settle(Verdict::Accept).await.unwrap();
    for count in 1..=3 {
        let bad = jobs.next().await.unwrap().unwrap();
        assert!(bad.parsed().is_err() && !format!("{bad:?}").contains("secret"));
        assert_eq!((bad.record().offset(), bad.record().delivery_count()), (1, count));
        match count {
            1 => drop(bad),
            2 => bad.release(),
            _ => bad.reject(),
        }
    }
    jobs.close().await.unwrap();
    let metrics = handle.metrics();
    assert_eq!([metrics.accepted(), metrics.released(), metrics.rejected()], [1, 2, 1]);
}
