//! `gracchus quotas`

use crate::args::quotas::QuotasArgs;
use crate::cluster::Cluster;
use crate::failure::Failure;

pub async fn run(_: &QuotasArgs, _: &Cluster, _json: bool) -> Result<(), Failure> {
    Err(Failure::new("not written yet"))
}
