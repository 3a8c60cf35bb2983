//! Listing groups of every type.

use std::collections::BTreeMap;
use std::fmt;

use gracchus_protocol::messages::admin::{ListGroupsRequest, ListedGroup};
use gracchus_protocol::messages::classic_group::CONSUMER_PROTOCOL;

use crate::Result;
use crate::admin::Admin;

/// Before Kafka 3.8, a broker knows its states only in this letter case.
const CLASSIC_STATES: [&str; 5] =
    ["PreparingRebalance", "CompletingRebalance", "Stable", "Dead", "Empty"];

/// How a group's coordinator manages it. It is displayed as Kafka's word, such as `classic`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum GroupType {
    /// One of the members assigns. Before Kafka 3.8, every group is listed so.
    Classic,
    /// The broker assigns partitions to consumers (KIP-848).
    Consumer,
    /// Its members share the records of each partition (KIP-932).
    Share,
    /// The broker assigns the tasks of Kafka Streams (KIP-1071).
    Streams,
    /// A type that is newer than this library, in lower case.
    Other(String),
}

/// Takes Kafka's word in any letter case.
impl From<&str> for GroupType {
    fn from(name: &str) -> Self {
        match name.to_ascii_lowercase().as_str() {
            "classic" => Self::Classic,
            "consumer" => Self::Consumer,
            "share" => Self::Share,
            "streams" => Self::Streams,
            other => Self::Other(other.to_owned()),
        }
    }
}

impl fmt::Display for GroupType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Classic => "classic",
            Self::Consumer => "consumer",
            Self::Share => "share",
            Self::Streams => "streams",
            Self::Other(name) => name,
        })
    }
}

/// A group in a listing.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct GroupListing {
    id: String,
    group_type: GroupType,
    protocol_type: String,
    state: String,
}

impl GroupListing {
    fn new(listed: ListedGroup) -> Self {
        let ListedGroup { group_id: id, protocol_type, state, group_type } = listed;
        let group_type = match group_type.as_str() {
            "" => GroupType::Classic,
            name => name.into(),
        };
        Self { id, group_type, protocol_type, state }
    }

    /// The group's id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// How its coordinator manages it.
    pub fn group_type(&self) -> &GroupType {
        &self.group_type
    }

    /// What kind of members it has, such as `consumer` or `connect`. It is empty for a group that
    /// has only ever stored offsets.
    pub fn protocol_type(&self) -> &str {
        &self.protocol_type
    }

    /// Its state in Kafka's words, such as `Stable` or `Empty`. Before Kafka 2.6, only
    /// [`Admin::describe_groups`] tells.
    pub fn state(&self) -> Option<&str> {
        Some(&*self.state).filter(|state| !state.is_empty())
    }
}

/// Which groups to list. A group must pass each condition, so an empty list lets none pass.
///
/// ```no_run
/// use gracchus::admin::GroupFilter;
///
/// # async fn example(admin: gracchus::admin::Admin) -> gracchus::Result<()> {
/// for group in admin.list_groups_matching(&GroupFilter::consumers().states(["Empty"])).await? {
///     println!("nobody reads for {}", group.id());
/// }
/// # Ok(()) }
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[must_use]
pub struct GroupFilter {
    types: Option<Vec<GroupType>>,
    protocol_types: Option<Vec<String>>,
    states: Option<Vec<String>>,
}

impl GroupFilter {
    /// Groups of every type.
    pub fn all() -> Self {
        Self::default()
    }

    /// Groups of consumers under either protocol, and groups that only store offsets.
    pub fn consumers() -> Self {
        let types = [GroupType::Classic, GroupType::Consumer];
        Self::all().types(types).protocol_types([CONSUMER_PROTOCOL, ""])
    }

    /// Only groups of one of these types.
    pub fn types(self, types: impl IntoIterator<Item = GroupType>) -> Self {
        Self { types: Some(types.into_iter().collect()), ..self }
    }

    /// Only groups with one of these [protocol types](GroupListing::protocol_type).
    pub fn protocol_types(self, types: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { protocol_types: Some(types.into_iter().map(Into::into).collect()), ..self }
    }

    /// Only groups in one of these states, in any letter case. It takes Kafka 2.6.
    pub fn states(self, states: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let spelled = |state: &str| {
            let known = CLASSIC_STATES.into_iter().find(|known| known.eq_ignore_ascii_case(state));
            known.unwrap_or(state).to_owned()
        };
        Self {
            states: Some(states.into_iter().map(|state| spelled(state.as_ref())).collect()),
            ..self
        }
    }

    fn admits(&self, group: &GroupListing) -> bool {
        let has_state = |state: &String| state.eq_ignore_ascii_case(&group.state);
        self.types.as_ref().is_none_or(|types| types.contains(&group.group_type))
            && self.states.as_ref().is_none_or(|states| states.iter().any(has_state))
            && self.protocol_types.as_ref().is_none_or(|types| types.contains(&group.protocol_type))
    }
}

impl Admin {
    /// The ids of all groups, in order. It fails, rather than leave some out, if a running broker
    /// does not answer. Cancelling it changes nothing.
    pub async fn list_groups(&self) -> Result<Vec<String>> {
        let groups = self.list_groups_matching(&GroupFilter::all()).await?;
        Ok(groups.into_iter().map(|group| group.id).collect())
    }

    /// Like [`list_groups`](Self::list_groups), with a filter, and with each group's type and state.
    pub async fn list_groups_matching(&self, filter: &GroupFilter) -> Result<Vec<GroupListing>> {
        // Types are filtered here, which also works with brokers that have only classic groups.
        let request = ListGroupsRequest {
            states_filter: filter.states.clone().unwrap_or_default(),
            ..Default::default()
        };
        let answers = self.ask_every_broker("listing groups", &request, |it| it.error).await?;
        let groups =
            answers.into_iter().flat_map(|(_, answer)| answer.groups).map(GroupListing::new);
        // Two brokers may list a group that is moving between them.
        let by_id = groups.filter(|group| filter.admits(group)).map(|it| (it.id.clone(), it));
        Ok(BTreeMap::from_iter(by_id).into_values().collect())
    }
}
