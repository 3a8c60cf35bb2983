use std::time::Duration;

use gracchus::ErrorKind;
use gracchus::admin::{OffsetSpec, TransactionFilter, TransactionToAbort};
use test_support::kafka::*;

use super::*;

scenarios!(
    each_filter_narrows_the_list,
    only_the_transaction_that_starts_at_the_offset_is_aborted,
    fencing_and_terminating_abort_and_shut_the_producer_out,
);

async fn each_filter_narrows_the_list(kafka: Backend) {
    let (client, topic, prefix) =
        (kafka.client().await, kafka.empty_topic(1).await, kafka.unique_group());
    let (admin, ids) = (client.admin(), ["idle", "open"].map(|name| format!("{prefix}-{name}")));
    let _idle = client.producer().build_transactional(&*ids[0]).await.unwrap();
    let _open = with_open_transaction(&client, &ids[1], &topic.partition(0)).await;
    let listed = async |filter| {
        let listed = admin.list_transactions(filter).await.unwrap();
        let own = listed.iter().filter_map(|it| it.transactional_id().strip_prefix(&*prefix));
        String::from_iter(own)
    };
    let any = TransactionFilter::new;
    let open = || any().states(["Ongoing"]);

    assert_eq!(listed(any()).await, "-idle-open");
    assert_eq!(listed(open()).await, "-open");
    let idle = described(&admin, &ids[0]).await;
    assert_eq!((idle.state(), idle.start_time(), idle.partitions()), ("Empty", None, &[][..]));
    assert_eq!(listed(any().producer_ids([idle.producer_id()])).await, "-idle");
    assert_eq!(listed(any().producer_ids([])).await, "");
    assert_eq!(listed(any().id_pattern(".*-open")).await, "-open");
    assert_eq!(listed(any().id_pattern("open")).await, "");
    assert_eq!(listed(open().older_than(Duration::MAX)).await, "");
    let is_listed = async || listed(open().older_than(Duration::from_millis(1))).await == "-open";
    eventually("the transaction to age", is_listed).await;

    let error = admin.list_transactions(any().states(["Ongoing", "open"])).await.unwrap_err();
    assert_mentions(&error, "no transaction state \"open\"");
    let error = admin.list_transactions(any().id_pattern("(")).await.unwrap_err();
    assert_eq!(error.code(), Some(128), "{error}");
}

async fn only_the_transaction_that_starts_at_the_offset_is_aborted(kafka: Backend) {
    let (client, topic) = (kafka.client().await, kafka.empty_topic(2).await);
    let (admin, [first, second]) = (client.admin(), [0, 1].map(|it| topic.partition(it)));
    let doomed = with_open_transaction(&client, &kafka.unique_group(), &first).await;
    write(&doomed, &second, "open").await.unwrap();
    let _spared = with_open_transaction(&client, &kafka.unique_group(), &first).await;
    let at =
        |partition: &TopicPartition, offset| TransactionToAbort::starting_at(partition, offset);

    let refused = only(admin.validate_only().abort_transactions([at(&first, 0)]).await);
    assert_eq!(refused.unwrap_err().kind(), ErrorKind::Usage);
    assert_eq!(open_offsets(&admin, &first).await.len(), 2);

    let wrong = [at(&first, 7), at(&first, -1), at(&topic.partition(2), 0)];
    let right = [at(&first, 0), at(&second, 0)];
    let results = admin.abort_transactions(wrong.iter().chain(&right).cloned()).await;
    assert!(right.iter().all(|it| results[it].is_ok()), "{results:?}");
    for (it, cause) in wrong.iter().zip(["no open transaction", "negative", "partition"]) {
        let error = results[it].as_ref().unwrap_err();
        assert!(error.to_string().contains(cause) && !error.may_be_written(), "{error}");
    }
    assert_eq!(open_offsets(&admin, &first).await, [1]);
    assert_eq!(only(admin.list_offsets([(&second, OffsetSpec::LastStable)]).await).unwrap(), 2);
}

async fn fencing_and_terminating_abort_and_shut_the_producer_out(kafka: Backend) {
    let (client, topic) = (kafka.client().await, kafka.empty_topic(1).await);
    let (admin, partition) = (client.admin(), topic.partition(0));
    let [fenced, terminated, unknown] = [(); 3].map(|()| kafka.unique_group());
    let producers = [
        with_open_transaction(&client, &fenced, &partition).await,
        with_open_transaction(&client, &terminated, &partition).await,
    ];
    let refused = only(admin.validate_only().fence_producers([&fenced]).await);
    assert_eq!(refused.unwrap_err().kind(), ErrorKind::Usage);

    let results = admin.terminate_transactions([&*terminated, &*unknown, ""]).await;
    assert!(results[&terminated].is_ok(), "{results:?}");
    assert_eq!(results[&unknown].as_ref().unwrap_err().code(), Some(105));
    assert_eq!(results[""].as_ref().unwrap_err().kind(), ErrorKind::Usage);
    assert_eq!(open_offsets(&admin, &partition).await, [0]);

    for (id, new) in admin.fence_producers([&fenced, &unknown]).await.all().unwrap() {
        let now = described(&admin, &id).await;
        assert_eq!(
            (now.producer_id(), now.producer_epoch()),
            (new.producer_id(), new.producer_epoch())
        );
    }
    assert_eq!(open_offsets(&admin, &partition).await, [0; 0]);
    for producer in producers {
        assert_eq!(producer.commit_transaction().await.unwrap_err().kind(), ErrorKind::Fenced);
    }
}
