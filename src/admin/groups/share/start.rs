//! Where a share group starts in a partition that it has not read yet.

use std::time::Duration;

use futures_util::future::try_join_all;

use crate::admin::groups::find::{Family, Found};
use crate::admin::{Admin, ConfigChanges, ConfigEntry, ConfigResource};
use crate::cluster::Topics;
use crate::{Error, ErrorKind, OffsetResetStrategy, Result};

const START: &str = "share.auto.offset.reset";
/// A broker subtracts the age from the time, and a negative timestamp has other meanings.
const GREATEST_AGE: Duration = Duration::from_secs(50 * 365 * 24 * 60 * 60);

impl Admin {
    /// Sets where a share group starts in each partition that it has not read yet. Kafka's default
    /// is the latest record, so a new group skips all that was written before its first fetch. The
    /// group need not exist, and it stays where it is in the partitions that it has read.
    ///
    /// This is the group's config `share.auto.offset.reset`. The call returns once every running
    /// broker shows the new value, so a member that starts afterwards follows it.
    /// [`OffsetResetStrategy::None`] is an error, since share groups have no such choice. An age
    /// counts in milliseconds, up to 50 years.
    ///
    /// If it is cancelled, the config may have been set. It is the same if set twice, so it is
    /// repeated after a lost answer.
    ///
    /// ```no_run
    /// use gracchus::OffsetResetStrategy;
    ///
    /// # async fn example(client: gracchus::Client) -> gracchus::Result<()> {
    /// client.admin().set_share_group_start("renderers", OffsetResetStrategy::Earliest).await?;
    /// # Ok(()) }
    /// ```
    pub async fn set_share_group_start(
        &self,
        group: impl AsRef<str>,
        start: OffsetResetStrategy,
    ) -> Result<()> {
        let (group, value) = (group.as_ref(), config_value(start)?);
        match self.find_group(group, Family::Share).await {
            Ok(Found::Nothing) => {}
            Ok(found) => drop(found.share_group(group, "give its consumers a reset strategy")?),
            // The right to alter a group's configs does not include that to describe it.
            Err(error) if error.kind() == ErrorKind::Authorization => {}
            Err(error) => return Err(error),
        }
        let resource = ConfigResource::Group(group.to_owned());
        let change = (resource.clone(), ConfigChanges::new().set(START, &value));
        self.alter_configs([change]).await.all()?;
        if self.options.validates_only {
            return Ok(());
        }
        let shown = || self.require_shown_by_every_broker(&resource, &value);
        let waited = self.persisting("waiting for the brokers to learn of the start", shown).await;
        waited.map_err(|error| error.in_doubt(true))
    }

    async fn require_shown_by_every_broker(
        &self,
        resource: &ConfigResource,
        value: &str,
    ) -> Result<()> {
        let require_shown_by = |id| async move {
            let broker = self.through_broker(id).without_retries();
            let configs = broker.describe_configs([resource.clone()]).await.all()?;
            if configs[resource].get(START).and_then(ConfigEntry::value) == Some(value) {
                return Ok(());
            }
            let message = format!("broker {id} does not show {START}={value}");
            Err(Error::new(ErrorKind::Broker, message).retriable(true))
        };
        let metadata = self.router().describe(Some(Topics::new())).await?;
        let checks = Vec::from_iter(metadata.brokers().map(|(id, _)| require_shown_by(id)));
        try_join_all(checks).await.map(drop)
    }
}

fn config_value(start: OffsetResetStrategy) -> Result<String> {
    match start {
        OffsetResetStrategy::Earliest => Ok("earliest".into()),
        OffsetResetStrategy::Latest => Ok("latest".into()),
        OffsetResetStrategy::ByDuration(age) => {
            let millis = age.min(GREATEST_AGE).as_millis();
            Ok(format!("by_duration:PT{}S", millis as f64 / 1000.0))
        }
        OffsetResetStrategy::None => Err(Error::usage("a share group must start somewhere")
            .with_advice("choose Earliest, Latest or ByDuration")),
    }
}
