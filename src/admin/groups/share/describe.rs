//! Describing share groups.

use gracchus_protocol::messages::admin::ShareGroupDescribeRequest;
use gracchus_protocol::{ApiKey, ErrorCode};

use super::ShareGroupInfo;
use crate::Result;
use crate::admin::groups::find::{Family, Found, has_members};
use crate::admin::{Admin, Results};
use crate::cluster::{Answers, Destination};

impl Admin {
    /// Describes share groups. A group of another type counts as unknown. Cancelling it changes
    /// nothing.
    pub async fn describe_share_groups(
        &self,
        groups: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Results<String, ShareGroupInfo> {
        let found = self.find_groups(groups, Family::Share).await.into_iter();
        let results = found.map(|(id, found)| {
            let group = found.and_then(|found| found.share_group(&id, "use describe_groups"));
            (id, group)
        });
        Results(results.collect())
    }

    /// A group that does not exist passes. `advice` is for a consumer group.
    pub(in crate::admin::groups) async fn require_no_share_members(
        &self,
        group: &str,
        advice: &str,
    ) -> Result<()> {
        let described = match self.find_group(group, Family::Share).await? {
            Found::Nothing => return Ok(()),
            found => found.share_group(group, advice)?,
        };
        described.members().first().map_or(Ok(()), |member| Err(has_members(group, member.id())))
    }
}

pub(in crate::admin::groups) async fn describe_share(
    to: &Destination<'_>,
    group_ids: Vec<String>,
) -> Answers<String, Found> {
    let request = ShareGroupDescribeRequest { group_ids, ..Default::default() };
    let answers = to.send(&request).await?.groups.into_iter().map(|group| {
        let id = group.group_id.clone();
        let outcome = match group.error {
            Some(ErrorCode::GroupIdNotFound) => Ok(Found::Nothing),
            code => (to.outcome(ApiKey::ShareGroupDescribe, code, group.message.clone()))
                .map(|()| Found::Share(ShareGroupInfo::new(group))),
        };
        (id, outcome)
    });
    Ok(answers.collect())
}
