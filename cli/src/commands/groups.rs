//! `gracchus groups`

use crate::args::groups::GroupsArgs;
use crate::cluster::Cluster;
use crate::failure::Failure;

pub async fn run(_: &GroupsArgs, _: &Cluster, _json: bool) -> Result<(), Failure> {
    Err(Failure::new("not written yet"))
}
