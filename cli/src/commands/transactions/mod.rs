//! `gracchus transactions`

mod hanging;
mod producers;

use gracchus::admin::{Admin, TransactionFilter, TransactionInfo};
use jiff::Timestamp;
use serde_json::Value;

use crate::args::transactions::{Action, Filter, TransactionsArgs};
use crate::cluster::Cluster;
use crate::failure::{Failure, ItemFailures};
use crate::output::note_not_executed;
use crate::output::table::Table;

const OPEN_STATES: [&str; 4] = ["Ongoing", "PrepareCommit", "PrepareAbort", "PrepareEpochFence"];
const TRANSACTIONAL_ID_NOT_FOUND: i16 = 105;

type Described = Vec<(String, TransactionInfo)>;

pub async fn run(args: &TransactionsArgs, cluster: &Cluster, json: bool) -> Result<(), Failure> {
    if args.action.is_some() && args.filter != Filter::default() {
        return Err(Failure::usage(
            "--state, --producer-id, --open-for and --matching are only for listing transactions",
        ));
    }
    let client = cluster.connect().await?;
    let (admin, mut failures) = (client.admin(), ItemFailures::default());
    match &args.action {
        None => list(&admin, &args.filter).await?.print(json).await?,
        Some(Action::Describe { ids }) => {
            table(&describe(&admin, ids, &mut failures).await).print(json).await?;
        }
        Some(Action::Producers(place)) => {
            let producers = producers::find(&client, place, &mut failures).await?;
            producers::table(&producers).print(json).await?;
        }
        Some(Action::Hanging { place, idle_for }) => {
            let hanging = hanging::find(&client, place, *idle_for, &mut failures).await?;
            producers::table(&hanging).print(json).await?;
        }
        Some(Action::Abort(args)) => hanging::abort(&admin, args, json).await?,
        Some(Action::Terminate { ids, execute }) => {
            let mut plan = describe(&admin, ids, &mut failures).await;
            if *execute {
                plan = terminate(&admin, &plan, &mut failures).await;
            }
            table(&plan).print(json).await?;
            if !execute && !plan.is_empty() {
                note_not_executed();
            }
        }
    }
    failures.finish()
}

async fn list(admin: &Admin, wanted: &Filter) -> Result<Table<4>, Failure> {
    let mut filter = TransactionFilter::new();
    if !wanted.states.is_empty() {
        filter = filter.states(&wanted.states);
    }
    if !wanted.producer_ids.is_empty() {
        filter = filter.producer_ids(wanted.producer_ids.iter().copied());
    }
    if let Some(age) = wanted.open_for {
        filter = filter.older_than(age).states(OPEN_STATES);
    }
    if let Some(pattern) = &wanted.matching {
        filter = filter.id_pattern(pattern);
    }
    let listed = admin.list_transactions(filter).await?;
    let rows = listed.iter().map(|it| {
        let (id, state) = (it.transactional_id().into(), it.state().into());
        [id, state, it.producer_id().into(), it.coordinator().into()]
    });
    Ok(Table { columns: ["id", "state", "producer", "coordinator"], rows: rows.collect() })
}

async fn describe(admin: &Admin, ids: &[String], failures: &mut ItemFailures) -> Described {
    let mut described = Vec::new();
    for (id, result) in admin.describe_transactions(ids).await {
        if result.as_ref().is_err_and(is_unknown_id) {
            failures.add(Failure::new(format!("there is no transactional id {id:?}")));
        } else if let Some(info) = failures.check(format!("describe {id:?}"), result) {
            described.push((id, info));
        }
    }
    described
}

/// Gives the ids that have been terminated, as they are now.
async fn terminate(admin: &Admin, plan: &Described, failures: &mut ItemFailures) -> Described {
    let mut terminated = Vec::new();
    for (id, result) in admin.terminate_transactions(plan.iter().map(|(id, _)| id)).await {
        terminated.extend(failures.check(format!("terminate {id:?}"), result).map(|()| id));
    }
    describe(admin, &terminated, failures).await
}

fn table(described: &Described) -> Table<7> {
    let row = |(id, info): &(String, TransactionInfo)| {
        let partitions = info.partitions().iter();
        let is_open = OPEN_STATES.contains(&info.state());
        [
            id.as_str().into(),
            info.state().into(),
            info.producer_id().into(),
            info.producer_epoch().into(),
            info.start_time().filter(|_| is_open).map(age_in_millis).into(),
            Value::from(info.timeout().as_millis() as u64),
            partitions.map(|at| format!("{}:{}", at.topic(), at.partition())).collect(),
        ]
    };
    Table {
        columns: ["id", "state", "producer", "epoch", "open_ms", "timeout_ms", "partitions"],
        rows: described.iter().map(row).collect(),
    }
}

fn is_unknown_id(error: &gracchus::Error) -> bool {
    error.code() == Some(TRANSACTIONAL_ID_NOT_FOUND)
}

/// It is zero for a time that another clock has put in the future.
fn age_in_millis(timestamp: i64) -> u64 {
    Timestamp::now().as_millisecond().saturating_sub(timestamp).try_into().unwrap_or(0)
}
