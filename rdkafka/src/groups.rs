//! Groups and their members, as [`Client::fetch_group_list`] gives them.

use std::fmt;

use gracchus::admin::{self as native, Admin, MemberInfo};
use gracchus::{ErrorKind, GroupProtocol};

use crate::admin::attempts::{Attempts, coded};
use crate::admin::without_nul;
use crate::client::{Client, ClientContext};
use crate::error::{KafkaError, KafkaResult, RDKafkaErrorCode};
use crate::metadata::is_connected;
use crate::runtime;
use crate::util::Timeout;

/// Some groups of a cluster.
///
/// ```no_run
/// # use gracchus_rdkafka as rdkafka;
/// # fn example(client: &rdkafka::client::Client) -> rdkafka::error::KafkaResult<()> {
/// for group in client.fetch_group_list(None, std::time::Duration::from_secs(5))?.groups() {
///     println!("{} is {} with {} members", group.name(), group.state(), group.members().len());
/// }
/// # Ok(()) }
/// ```
#[derive(Debug)]
pub struct GroupList(Vec<GroupInfo>);

impl GroupList {
    /// The groups, sorted by name.
    pub fn groups(&self) -> &[GroupInfo] {
        &self.0
    }
}

/// A group. One that does not use the classic protocol is `Dead` here, and has no members.
#[derive(Default)]
pub struct GroupInfo {
    name: String,
    state: String,
    protocol: String,
    protocol_type: String,
    members: Vec<GroupMemberInfo>,
}

impl GroupInfo {
    fn classic(name: String, group: &native::GroupInfo) -> Self {
        Self {
            name,
            state: group.state().to_owned(),
            protocol: group.assignor().unwrap_or_default().to_owned(),
            protocol_type: group.protocol_type().to_owned(),
            members: group.members().iter().cloned().map(GroupMemberInfo).collect(),
        }
    }

    /// Its id.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its members.
    pub fn members(&self) -> &[GroupMemberInfo] {
        &self.members
    }

    /// Its state in Kafka's words, such as `Stable` or `Empty`.
    pub fn state(&self) -> &str {
        &self.state
    }

    /// The name of its assignor, which is empty until one is chosen.
    pub fn protocol(&self) -> &str {
        &self.protocol
    }

    /// What kind of members it has, such as `consumer`.
    pub fn protocol_type(&self) -> &str {
        &self.protocol_type
    }
}

/// It shows only the name.
impl fmt::Debug for GroupInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

/// A member of a group.
#[derive(Debug)]
pub struct GroupMemberInfo(MemberInfo);

impl GroupMemberInfo {
    /// Its member id.
    pub fn id(&self) -> &str {
        self.0.id()
    }

    /// The client id with which it joined.
    pub fn client_id(&self) -> &str {
        self.0.client_id()
    }

    /// Where the coordinator saw it connect from.
    pub fn client_host(&self) -> &str {
        self.0.host()
    }

    /// The bytes with which it joined, which for a consumer are its subscription.
    pub fn metadata(&self) -> Option<&[u8]> {
        Some(self.0.raw_metadata()).filter(|bytes| !bytes.is_empty())
    }

    /// The bytes that the group's leader gave it, which for a consumer are its partitions.
    pub fn assignment(&self) -> Option<&[u8]> {
        Some(self.0.raw_assignment()).filter(|bytes| !bytes.is_empty())
    }
}

impl<C: ClientContext> Client<C> {
    /// Describes one group, or all. A group that does not exist is not listed.
    pub fn fetch_group_list<T: Into<Timeout>>(
        &self,
        group: Option<&str>,
        timeout: T,
    ) -> KafkaResult<GroupList> {
        let only = group.map(without_nul).transpose()?;
        let attempts = Attempts::new(self.core(), runtime::deadline(timeout.into()));
        let was_reached = attempts.admin.last_known_cluster().is_some();
        match runtime::block_on(list(attempts, only)) {
            Err(RDKafkaErrorCode::OperationTimedOut)
                if was_reached && !is_connected(self.core()) =>
            {
                Err(RDKafkaErrorCode::BrokerTransportFailure)
            }
            listed => listed.map(GroupList),
        }
        .map_err(KafkaError::GroupListFetch)
    }
}

async fn list(
    attempts: Attempts,
    only: Option<String>,
) -> Result<Vec<GroupInfo>, RDKafkaErrorCode> {
    let mut names = coded(attempts.one(|admin| async move { admin.list_groups().await }).await)?;
    names.retain(|name| only.as_ref().is_none_or(|only| only == name));
    let describe =
        |admin: Admin, names: Vec<String>| async move { admin.describe_groups(names).await };
    let mut described = attempts.each(names.clone(), describe).await;
    let dead = |name| GroupInfo { name, state: "Dead".to_owned(), ..GroupInfo::default() };
    let group = |name: String| match described.remove(&name) {
        Some(Ok(it)) if it.protocol() == GroupProtocol::Classic => {
            Ok(GroupInfo::classic(name, &it))
        }
        Some(Ok(_)) => Ok(dead(name)),
        Some(Err(error)) if error.kind() == ErrorKind::UnknownGroup => Ok(dead(name)),
        // One group that may not be described does not hide the others.
        Some(Err(error)) if error.code().is_some() || error.kind() == ErrorKind::Usage => {
            Ok(GroupInfo { name, ..GroupInfo::default() })
        }
        Some(Err(error)) => Err(RDKafkaErrorCode::of(&error)),
        None => Err(RDKafkaErrorCode::OperationTimedOut),
    };
    names.into_iter().map(group).collect()
}
