//! `gracchus reassign`

use crate::args::reassign::ReassignArgs;
use crate::cluster::Cluster;
use crate::failure::Failure;

pub async fn run(_: &ReassignArgs, _: &Cluster, _json: bool) -> Result<(), Failure> {
    Err(Failure::new("not written yet"))
}
