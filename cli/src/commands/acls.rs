//! `gracchus acls`

use crate::args::acls::AclsArgs;
use crate::cluster::Cluster;
use crate::failure::Failure;

pub async fn run(_: &AclsArgs, _: &Cluster, _json: bool) -> Result<(), Failure> {
    Err(Failure::new("not written yet"))
}
