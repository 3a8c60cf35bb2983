//! `gracchus users`

use crate::args::users::UsersArgs;
use crate::cluster::Cluster;
use crate::failure::Failure;

pub async fn run(_: &UsersArgs, _: &Cluster, _json: bool) -> Result<(), Failure> {
    Err(Failure::new("not written yet"))
}
