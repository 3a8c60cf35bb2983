//! `gracchus transactions`

use crate::args::transactions::TransactionsArgs;
use crate::cluster::Cluster;
use crate::failure::Failure;

pub async fn run(_: &TransactionsArgs, _: &Cluster, _json: bool) -> Result<(), Failure> {
    Err(Failure::new("not written yet"))
}
