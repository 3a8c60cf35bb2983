//! Finding and aborting the transactions that a partition holds open and no coordinator knows of.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use gracchus::admin::{ActiveProducer, Admin, TransactionFilter, TransactionToAbort};
use gracchus::{Client, TopicPartition};

use super::producers::{self, Producers};
use super::{age_in_millis, is_unknown_id};
use crate::args::transactions::{AbortArgs, Place};
use crate::failure::{Failure, ItemFailures};
use crate::output::note_not_executed;

const TRANSACTION_LOG: &str = "__transaction_state";

pub async fn find(
    client: &Client,
    place: &Place,
    idle_for: Duration,
    failures: &mut ItemFailures,
) -> Result<Producers, Failure> {
    let is_idle = |time| Duration::from_millis(age_in_millis(time)) >= idle_for;
    let mut suspects = producers::find(client, place, failures).await?;
    suspects.retain(|(_, it)| {
        it.transaction_start_offset().is_some() && it.last_timestamp().is_none_or(is_idle)
    });
    let coordinated = coordinated(&client.admin(), &suspects).await?;
    suspects.retain(|(at, it)| !coordinated.contains_key(&(at.clone(), it.producer_id())));

    // A transaction that ended between the two questions is unknown to its coordinator too.
    let start = |(at, producer): &(TopicPartition, ActiveProducer)| {
        (at.clone(), producer.transaction_start_offset())
    };
    let starts = BTreeSet::from_iter(suspects.iter().map(start));
    let partitions = suspects.into_iter().map(|(at, _)| at).collect();
    let admin = producers::admin_for(client, place);
    let mut hanging = producers::describe(&admin, partitions, failures).await;
    hanging.retain(|it| starts.contains(&start(it)));
    Ok(hanging)
}

/// The transactional id for each partition and producer id to which a coordinator owes a marker.
async fn coordinated(
    admin: &Admin,
    producers: &[(TopicPartition, ActiveProducer)],
) -> Result<BTreeMap<(TopicPartition, i64), String>, Failure> {
    let cannot_tell = |error| Failure::from(error).about("cannot tell which transactions hang");
    let producer_ids = BTreeSet::from_iter(producers.iter().map(|(_, it)| it.producer_id()));
    // A listing leaves out the ids that have no coordinator just now.
    let logs = admin.without_retries().describe_topics([TRANSACTION_LOG]).await;
    let mut partitions = logs.values().flatten().flat_map(|topic| topic.partitions());
    if let Some(partition) = partitions.find(|it| it.leader().is_none()) {
        let at = partition.topic_partition();
        return Err(Failure::new(format!(
            "cannot tell which transactions hang: {at} has no leader"
        )));
    }
    let filter = TransactionFilter::new().producer_ids(producer_ids);
    let listed = admin.list_transactions(filter).await.map_err(cannot_tell)?;
    let mut owed = BTreeMap::new();
    for (id, result) in
        admin.describe_transactions(listed.iter().map(|it| it.transactional_id())).await
    {
        match result {
            Ok(info) => owed.extend(
                info.partitions().iter().map(|at| ((at.clone(), info.producer_id()), id.clone())),
            ),
            Err(error) if is_unknown_id(&error) => {}
            Err(error) => return Err(cannot_tell(error)),
        }
    }
    Ok(owed)
}

pub async fn abort(admin: &Admin, args: &AbortArgs, json: bool) -> Result<(), Failure> {
    let (at, offset) =
        (TopicPartition::new(args.topic.as_str(), args.partition), args.start_offset);
    let described = admin.describe_producers([&at]).await.all()?.into_values().flatten();
    let open = described.filter(|it| it.transaction_start_offset() == Some(offset));
    let plan = Vec::from_iter(open.map(|producer| (at.clone(), producer)));
    let Some((_, producer)) = plan.first() else {
        return Err(Failure::new(format!(
            "no open transaction starts at offset {offset} of {at}; `transactions producers` shows \
             those that are open"
        )));
    };
    if !args.force
        && let Some(id) =
            coordinated(admin, &plan).await?.get(&(at.clone(), producer.producer_id()))
    {
        return Err(Failure::new(format!(
            "the transaction does not hang, as the coordinator of {id:?} will end it; to end it \
             now, use `transactions terminate`"
        )));
    }
    if !args.execute {
        producers::table(&plan).print(json).await?;
        note_not_executed();
        return Ok(());
    }
    let results = admin.abort_transactions([TransactionToAbort::starting_at(at, offset)]).await;
    let mut failures = ItemFailures::default();
    if failures.check("abort the transaction", results.all()).is_some() {
        producers::table(&plan).print(json).await?;
    }
    failures.finish()
}
