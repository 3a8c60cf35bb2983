//! What `groups`, `lag`, `reset` and `configs` need to know of share groups.

use std::collections::BTreeMap;

use gracchus::admin::{Admin, ConfigResource, ShareGroupInfo};
use gracchus::{ErrorKind, TopicPartition};

use super::shell_word;

pub const START_CONFIG: &str = "share.auto.offset.reset";

/// Describes those of the names that are, or may be, share groups.
pub async fn share_groups_among(
    admin: &Admin,
    names: impl IntoIterator<Item = impl AsRef<str>>,
) -> BTreeMap<String, gracchus::Result<ShareGroupInfo>> {
    let mut groups = admin.describe_share_groups(names).await.into_map();
    groups.retain(|_, group| {
        let kind = group.as_ref().err().map(gracchus::Error::kind);
        !matches!(kind, Some(ErrorKind::UnknownGroup | ErrorKind::Unsupported))
    });
    groups
}

pub async fn is_share_group(admin: &Admin, name: &str) -> gracchus::Result<bool> {
    Ok(share_groups_among(admin, [name]).await.remove(name).transpose()?.is_some())
}

/// Each of the group's partitions, with its start offset if it has one.
pub async fn start_offsets(
    admin: &Admin,
    group: &str,
) -> gracchus::Result<BTreeMap<TopicPartition, Option<i64>>> {
    let offsets = admin.share_group_offsets(group).await?.all()?;
    Ok(offsets.into_iter().map(|(at, offset)| (at, offset.start_offset())).collect())
}

/// Says where a group starts in partitions in which it has no start offset. `reset` has the
/// arguments after the group's name that would have it read their older records.
pub async fn explain_start(admin: &Admin, group: &str, reset: &str) -> String {
    let resource = ConfigResource::Group(group.to_owned());
    let configs = admin.without_retries().describe_configs([resource]).await.all();
    let configs = configs.ok().and_then(|mut it| it.pop_first()).unzip().1.unwrap_or_default();
    let skips = match configs.get(START_CONFIG).and_then(|entry| entry.value()) {
        Some(start) if start.eq_ignore_ascii_case("latest") => "It starts",
        Some(start) => return format!("It starts by {START_CONFIG}={start}"),
        None => "By default it starts",
    };
    format!(
        "{skips} at the latest record; to read older ones, stop its members and run \
        `gracchus reset {} {reset}`",
        shell_word(group),
    )
}
