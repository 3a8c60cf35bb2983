//! DescribeProducers, ListTransactions, DescribeTransactions and WriteTxnMarkers.

use std::sync::Arc;

use super::NumberedPartitions;
use crate::messages::TopicOutcomes;
use crate::{ErrorCode, Throttle};

structures! {
    pub struct DescribeProducersRequest { topics: Vec<NumberedPartitions> }

    pub struct DescribeProducersResponse { throttle: Throttle<0>, topics: Vec<TopicProducers> }
    pub struct TopicProducers { name: Arc<str>, partitions: Vec<PartitionProducers> }
    pub struct PartitionProducers {
        partition: i32,
        error: Option<ErrorCode>,
        message: Option<String>,
        active_producers: Vec<ActiveProducer>,
    }
    pub struct ActiveProducer {
        producer_id: i64,
        producer_epoch: i32,
        last_sequence: Option<i32>,
        last_timestamp: Option<i64>,
        coordinator_epoch: Option<i32>,
        current_txn_start_offset: Option<i64>,
    }
}
request!(DescribeProducers: DescribeProducersRequest => DescribeProducersResponse, 0..=0);

structures! {
    pub struct ListTransactionsRequest {
        state_filters: Vec<String>,
        producer_id_filters: Vec<i64>,
        duration_filter: Option<i64> [1..],
        transactional_id_pattern: Option<String> [2..],
    }

    pub struct ListTransactionsResponse {
        throttle: Throttle<0>,
        error: Option<ErrorCode>,
        unknown_state_filters: Vec<String>,
        transaction_states: Vec<ListedTransaction>,
    }
    pub struct ListedTransaction { transactional_id: String, producer_id: i64, state: String }
}
request!(ListTransactions: ListTransactionsRequest => ListTransactionsResponse, 0..=2,
    needs version 2 if |request| request.transactional_id_pattern.is_some(),
    needs version 1 if |request| request.duration_filter.is_some());

structures! {
    pub struct DescribeTransactionsRequest { transactional_ids: Vec<String> }

    pub struct DescribeTransactionsResponse {
        throttle: Throttle<0>,
        transaction_states: Vec<DescribedTransaction>,
    }
    pub struct DescribedTransaction {
        error: Option<ErrorCode>,
        transactional_id: String,
        state: String,
        timeout_ms: i32,
        start_time_ms: Option<i64>,
        producer_id: i64,
        producer_epoch: i16,
        topics: Vec<TransactionTopic>,
    }
    pub struct TransactionTopic { topic: Arc<str>, partitions: Vec<i32> }
}
request!(DescribeTransactions: DescribeTransactionsRequest => DescribeTransactionsResponse, 0..=0);

structures! {
    pub struct WriteTxnMarkersRequest { markers: Vec<WritableMarker> }
    pub struct WritableMarker {
        producer_id: i64,
        producer_epoch: i16,
        /// True commits, and false aborts.
        transaction_result: bool,
        topics: Vec<NumberedPartitions>,
        coordinator_epoch: i32,
    }

    pub struct WriteTxnMarkersResponse { markers: Vec<WrittenMarker> }
    pub struct WrittenMarker { producer_id: i64, topics: Vec<TopicOutcomes> }
}
// Version 2 adds a field that only a coordinator fills in.
request!(WriteTxnMarkers: WriteTxnMarkersRequest => WriteTxnMarkersResponse, 0..=1);
