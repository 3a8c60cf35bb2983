//! `gracchus brokers`

use crate::args::brokers::BrokersArgs;
use crate::cluster::Cluster;
use crate::failure::Failure;

pub async fn run(_: &BrokersArgs, _: &Cluster, _json: bool) -> Result<(), Failure> {
    Err(Failure::new("not written yet"))
}
