//! Members as a test sees them.

/// A member of a group, as its coordinator knew it when [`Cluster::members`](crate::Cluster::members)
/// was called.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct GroupMember {
    pub(super) id: String,
    pub(super) instance_id: Option<String>,
    pub(super) client_id: String,
    pub(super) generation: i32,
    pub(super) is_leader: bool,
    pub(super) assignment: Vec<(String, i32)>,
}

impl GroupMember {
    /// Its member id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Its instance id, if it is a static member.
    pub fn instance_id(&self) -> Option<&str> {
        self.instance_id.as_deref()
    }

    /// The client id with which it joined.
    pub fn client_id(&self) -> &str {
        &self.client_id
    }

    /// The generation of a classic group. Under KIP-848 and in a share group it is the member's
    /// own epoch, which is -2 while a static member is away.
    pub fn generation(&self) -> i32 {
        self.generation
    }

    /// Whether it leads a classic group. KIP-848 has no leaders.
    pub fn is_leader(&self) -> bool {
        self.is_leader
    }

    /// Its topics and partitions, sorted.
    ///
    /// In a classic group these are what the leader gave it in this generation: none until the
    /// leader has synced, or if the bytes are not a consumer's assignment. Under KIP-848 they
    /// include those that it has been told to give up and has not yet.
    pub fn assignment(&self) -> &[(String, i32)] {
        &self.assignment
    }
}
