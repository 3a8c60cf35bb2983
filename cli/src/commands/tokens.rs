//! `gracchus tokens`

use crate::args::tokens::TokensArgs;
use crate::cluster::Cluster;
use crate::failure::Failure;

pub async fn run(_: &TokensArgs, _: &Cluster, _json: bool) -> Result<(), Failure> {
    Err(Failure::new("not written yet"))
}
