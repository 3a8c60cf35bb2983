//! `gracchus elect`

use crate::args::elect::ElectArgs;
use crate::cluster::Cluster;
use crate::failure::Failure;

pub async fn run(_: &ElectArgs, _: &Cluster, _json: bool) -> Result<(), Failure> {
    Err(Failure::new("not written yet"))
}
