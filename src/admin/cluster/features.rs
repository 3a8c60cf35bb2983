//! The levels of a cluster's features, such as `metadata.version`.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use gracchus_protocol::ApiKey;
use gracchus_protocol::messages::admin::{self as wire, UpdateFeaturesRequest};
use gracchus_protocol::messages::api_versions::{ApiVersionsRequest, ApiVersionsResponse};

use crate::admin::{Admin, Results, targets};
use crate::cluster::{Answers, Destination, Target};
use crate::{Error, ErrorKind, Result};

const UPGRADE: i8 = 1;
const SAFE_DOWNGRADE: i8 = 2;
const UNSAFE_DOWNGRADE: i8 = 3;

/// The features of a cluster, as one of its brokers knows them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Features {
    supported: BTreeMap<String, RangeInclusive<i16>>,
    finalized: BTreeMap<String, i16>,
    epoch: Option<i64>,
}

impl Features {
    fn new(answer: ApiVersionsResponse) -> Self {
        let supported = answer.supported_features.into_iter();
        let finalized = answer.finalized_features.into_iter();
        Self {
            supported: supported.map(|it| (it.name, it.min_version..=it.max_version)).collect(),
            finalized: finalized.map(|it| (it.name, it.max_version_level)).collect(),
            epoch: answer.finalized_features_epoch,
        }
    }

    /// The levels of each feature that this broker could work at.
    pub fn supported(&self) -> &BTreeMap<String, RangeInclusive<i16>> {
        &self.supported
    }

    /// The level of each feature that is in force. One that is left out is at level 0, which is off.
    pub fn finalized(&self) -> &BTreeMap<String, i16> {
        &self.finalized
    }

    /// A number that is higher in a later view of the levels, if the broker has one.
    pub fn epoch(&self) -> Option<i64> {
        self.epoch
    }
}

/// A new level for a feature.
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub struct FeatureUpdate(wire::FeatureUpdate);

impl FeatureUpdate {
    /// Raises the level. Kafka cannot undo every upgrade.
    pub fn upgrade(feature: impl Into<String>, level: i16) -> Self {
        Self::new(feature.into(), level, UPGRADE)
    }

    /// Lowers the level, unless that would lose metadata. Level 0 turns the feature off.
    pub fn safe_downgrade(feature: impl Into<String>, level: i16) -> Self {
        Self::new(feature.into(), level, SAFE_DOWNGRADE)
    }

    /// Lowers the level even if that loses metadata, where the controller is able to. It needs
    /// Kafka 3.3.
    pub fn unsafe_downgrade(feature: impl Into<String>, level: i16) -> Self {
        Self::new(feature.into(), level, UNSAFE_DOWNGRADE)
    }

    fn new(feature: String, max_version_level: i16, upgrade_type: i8) -> Self {
        let allow_downgrade = upgrade_type != UPGRADE;
        Self(wire::FeatureUpdate { feature, max_version_level, allow_downgrade, upgrade_type })
    }

    fn target(&self) -> Result<Target> {
        match self.0.max_version_level {
            _ if self.0.feature.is_empty() => Err(Error::usage("a feature's name is empty")),
            ..0 => Err(Error::usage("a feature's level cannot be negative")),
            0 if !self.0.allow_downgrade => Err(Error::usage("only a downgrade leads to level 0")),
            _ => Ok(Target::Controller),
        }
    }
}

/// These need Kafka 2.7.
impl Admin {
    /// Asks one broker for the features, which [`through_broker`](Self::through_broker) can choose.
    /// Cancelling it changes nothing.
    pub async fn describe_features(&self) -> Result<Features> {
        self.call("describing features").one(Target::Controller, features_of).await
    }

    /// Changes the levels of features. From Kafka 4.0 on, the controller makes all of the changes or
    /// none. Brokers learn of them a moment later. If it is cancelled, they may have been made.
    ///
    /// A request whose answer was lost is repeated, since it names the same levels.
    pub async fn update_features(
        &self,
        updates: impl IntoIterator<Item = FeatureUpdate>,
    ) -> Results<String> {
        let updates =
            &BTreeMap::from_iter(updates.into_iter().map(|it| (it.0.feature.clone(), it)));
        // An upgrade cannot always be undone, so one mistake stops them all.
        let mistake = updates.values().find_map(|update| update.target().err());
        let target = |name: &str| match (updates[name].target(), &mistake) {
            (Ok(_), Some(other)) => Err(Error::usage(format!("another change is wrong: {other}"))),
            (own, _) => own,
        };
        let features = targets(updates.keys(), target);
        let update = |to, names| self.update_levels(to, names, updates);
        Results(
            self.checkable_change("updating features").never_split().each(features, update).await,
        )
    }

    async fn update_levels(
        &self,
        to: Destination<'_>,
        names: Vec<String>,
        updates: &BTreeMap<String, FeatureUpdate>,
    ) -> Answers<String, ()> {
        let request = UpdateFeaturesRequest {
            timeout: self.options.operation_timeout,
            feature_updates: names.iter().map(|name| updates[name].0.clone()).collect(),
            validate_only: self.options.validates_only,
        };
        let response = to.send(&request).await?;
        to.outcome(ApiKey::UpdateFeatures, response.error, response.message)?;
        // Version 2 has no result for each feature.
        if response.results.is_empty() {
            return Ok(names.into_iter().map(|name| (name, Ok(()))).collect());
        }
        let answers = response.results.into_iter();
        Ok(answers
            .map(|it| (it.feature, to.outcome(ApiKey::UpdateFeatures, it.error, it.message)))
            .collect())
    }
}

async fn features_of(broker: Destination<'_>) -> Result<Features> {
    let answer = broker.send(&ApiVersionsRequest::of_gracchus()).await?;
    broker.outcome(ApiKey::ApiVersions, answer.error, None)?;
    // No version of this request says that a broker knows of features, so an old one lists none.
    let can_update = answer.api_keys.iter().any(|api| api.key == ApiKey::UpdateFeatures as i16);
    let features = Features::new(answer);
    if can_update || !features.supported.is_empty() || !features.finalized.is_empty() {
        return Ok(features);
    }
    let error = Error::new(ErrorKind::Unsupported, "the broker does not know of features");
    Err(broker.name_in(error.with_advice("it needs at least Kafka 2.7")))
}
