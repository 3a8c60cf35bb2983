//! What the client itself may do.

use std::collections::{BTreeMap, BTreeSet};

use gracchus_protocol::messages::admin::DescribeGroupsRequest;
use gracchus_protocol::messages::metadata::MetadataRequest;
use gracchus_protocol::{ApiKey, ErrorCode, Qualified};

use super::{AclOperation, AclPatternType, AclResource, AclResourceType};
use crate::admin::{Admin, Results};
use crate::cluster::{Answers, CoordinatorKey, Destination, Target};
use crate::types::check_topic_name;
use crate::{Error, ErrorKind, Result};

/// What a broker gives in place of the operations if it has not worked them out.
const NOT_TOLD: i32 = i32::MIN;

type Operations = BTreeSet<AclOperation>;

impl Admin {
    /// What this client may do to the cluster, to topics and to groups, which need not exist. It
    /// takes Kafka 2.3. Cancelling it changes nothing.
    ///
    /// Kafka tells that only to a client that may describe the resource. For any other, a topic or
    /// a group fails with [`ErrorKind::Authorization`], and the cluster has no operations.
    pub async fn authorized_operations(
        &self,
        resources: impl IntoIterator<Item = AclResource>,
    ) -> Results<AclResource, BTreeSet<AclOperation>> {
        let resources = Vec::from_iter(resources.into_iter().map(|it| (it.clone(), target(&it))));
        Results(self.call("asking for authorized operations").each(resources, ask).await)
    }
}

fn target(resource: &AclResource) -> Result<Target> {
    resource.check()?;
    match (resource.pattern_type, resource.resource_type) {
        (AclPatternType::Literal, AclResourceType::Cluster) => Ok(Target::AnyBroker),
        (AclPatternType::Literal, AclResourceType::Topic) => {
            check_topic_name(&resource.name).map(|()| Target::AnyBroker)
        }
        (AclPatternType::Literal, AclResourceType::Group) => {
            Ok(Target::Coordinator(CoordinatorKey::group(resource.name.as_str())))
        }
        _ => Err(Error::usage(
            "Kafka tells the authorized operations only of the cluster, a topic or a group",
        )),
    }
}

/// Groups have a broker of their own, so they never come together with other resources.
async fn ask(to: Destination<'_>, resources: Vec<AclResource>) -> Answers<AclResource, Operations> {
    match resources.iter().any(|it| it.resource_type == AclResourceType::Group) {
        true => of_groups(to, resources).await,
        false => of_cluster_and_topics(to, resources).await,
    }
}

async fn of_cluster_and_topics(
    to: Destination<'_>,
    resources: Vec<AclResource>,
) -> Answers<AclResource, Operations> {
    let topics = resources.iter().filter(|it| it.resource_type == AclResourceType::Topic);
    let request = MetadataRequest {
        include_cluster_authorized_operations: resources.contains(&AclResource::cluster()),
        include_topic_authorized_operations: true,
        ..MetadataRequest::of(topics.map(|topic| topic.name.as_str().into()))
    };
    // Later versions lack the operations of the cluster.
    let response = to.send(&Qualified::within(request, 8..=10)).await?;
    let of_cluster = operations(response.cluster_authorized_operations);
    let mut answers = BTreeMap::from([(AclResource::cluster(), of_cluster)]);
    for topic in response.topics {
        let error = topic.error.filter(|code| *code != ErrorCode::UnknownTopicOrPartition);
        let outcome = to.outcome(ApiKey::Metadata, error, None);
        let outcome = outcome.and_then(|()| operations(topic.authorized_operations));
        answers.insert(AclResource::topic(&*topic.name), outcome);
    }
    Ok(answers)
}

async fn of_groups(
    to: Destination<'_>,
    groups: Vec<AclResource>,
) -> Answers<AclResource, Operations> {
    let groups = groups.into_iter().map(|group| group.name).collect();
    let request = DescribeGroupsRequest { groups, include_authorized_operations: true };
    // Later versions give only an error for a group that is not a classic one.
    let request = Qualified::within(request, 3..=5);
    let answers = to.send(&request).await?.groups.into_iter().map(|group| {
        let outcome = to.outcome(ApiKey::DescribeGroups, group.error, group.message);
        let outcome = outcome.and_then(|()| operations(group.authorized_operations));
        (AclResource::group(group.group_id), outcome)
    });
    Ok(answers.collect())
}

/// Each operation has the bit of its number.
fn operations(bits: i32) -> Result<Operations> {
    if bits == NOT_TOLD {
        let message = "the broker does not tell the authorized operations";
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    Ok((0..32).filter(|code| bits >> code & 1 == 1).map(AclOperation::from_code).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_operation_of_a_later_kafka_is_kept() {
        let expected = [AclOperation::Read, AclOperation::Unknown { code: 20 }];
        assert_eq!(operations(1 << 3 | 1 << 20).unwrap(), expected.into());
        assert_eq!(operations(NOT_TOLD).unwrap_err().kind(), ErrorKind::Unsupported);
    }
}
