//! Deleting groups.

use gracchus::admin::Admin;

use super::attempts::coded;
use super::options::Call;
use super::{AdminClient, AdminOptions, distinct, without_nul};
use crate::client::ClientContext;
use crate::error::{KafkaError, KafkaResult, RDKafkaErrorCode};

/// The id of a group for which a call succeeded, or the id and the reason why it did not.
pub type GroupResult = Result<String, (String, RDKafkaErrorCode)>;

impl<C: ClientContext> AdminClient<C> {
    /// Deletes groups that have no members, with their offsets. Each has its own outcome, even
    /// after a timeout, in the order of the request.
    pub fn delete_groups(
        &self,
        group_names: &[&str],
        opts: &AdminOptions,
    ) -> impl Future<Output = KafkaResult<Vec<GroupResult>>> + use<C> {
        self.start(group_names.iter().copied().map(without_nul).collect(), opts, delete)
    }
}

async fn delete(call: Call, groups: Vec<String>) -> KafkaResult<Vec<GroupResult>> {
    if groups.is_empty() || distinct(&groups).len() < groups.len() {
        return Err(KafkaError::AdminOp(RDKafkaErrorCode::InvalidArgument));
    }
    let attempt =
        |admin: Admin, groups: Vec<String>| async move { admin.delete_groups(groups).await };
    let mut answers = call.attempts.each(groups.clone(), attempt).await;
    let outcome = |group: String| match coded(answers.remove(&group)) {
        Ok(()) => Ok(group),
        Err(_) if group.is_empty() => Err((group, RDKafkaErrorCode::GroupIdNotFound)),
        Err(code) => Err((group, code)),
    };
    Ok(groups.into_iter().map(outcome).collect())
}
