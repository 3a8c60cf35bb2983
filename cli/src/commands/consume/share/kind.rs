//! Pointing to the right flag when a group is of the other kind.

use gracchus::admin::Admin;
use tokio::time::timeout;

use super::LOOKUP_PATIENCE;
use crate::cluster::Cluster;
use crate::commands::groups::share::is_share_group;
use crate::failure::Failure;

const INCONSISTENT_GROUP_PROTOCOL: i16 = 23;
const GROUP_ID_NOT_FOUND: i16 = 69;

/// Gives a better failure for a read without `--share`, if a share group is why it was refused.
pub async fn explain_refusal(
    failure: &Failure,
    group: Option<&str>,
    cluster: &Cluster,
) -> Option<Failure> {
    let may_be_so = matches!(failure.code, Some(INCONSISTENT_GROUP_PROTOCOL | GROUP_ID_NOT_FOUND));
    let group = group.filter(|_| may_be_so)?;
    let asking = async { is_share_group(&cluster.connect().await.ok()?.admin(), group).await.ok() };
    timeout(LOOKUP_PATIENCE, asking).await.ok()??.then(|| {
        Failure::new(format!(
            "{group:?} is a share group; add --share, or give --group another name"
        ))
    })
}

/// A group that cannot be described passes, and is found out when the member joins.
pub async fn refuse_consumer_group(admin: &Admin, group: &str) -> Result<(), Failure> {
    match admin.describe_groups([group]).await.all() {
        Ok(_) => Err(Failure::new(format!(
            "{group:?} is not a share group; drop --share, or give --group another name"
        ))),
        Err(_) => Ok(()),
    }
}
