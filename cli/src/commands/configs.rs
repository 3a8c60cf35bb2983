//! `gracchus configs`

use crate::args::configs::ConfigsArgs;
use crate::cluster::Cluster;
use crate::failure::Failure;

pub async fn run(_: &ConfigsArgs, _: &Cluster, _json: bool) -> Result<(), Failure> {
    Err(Failure::new("not written yet"))
}
