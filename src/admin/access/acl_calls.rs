//! Creating, describing and deleting ACLs.

use std::collections::{BTreeMap, BTreeSet};

use gracchus_protocol::messages::admin::{
    AclCreation, CreateAclsRequest, DeleteAclsRequest, DescribedAcl, FilterResult,
    ListTransactionsRequest, acl_needs_version_3,
};
use gracchus_protocol::{ApiKey, Qualified};

use super::{Acl, AclFilter, AclOperation, AclPermission, AclResource, outcome};
use crate::admin::{Admin, Results};
use crate::cluster::{Answers, Destination, Target};
use crate::{Error, ErrorKind, Result};

impl Admin {
    /// Creates ACLs. Brokers learn of them a moment later.
    ///
    /// An ACL that exists already is no error, so an attempt whose answer was lost is repeated. If
    /// it is cancelled, any of them may have been created.
    pub async fn create_acls(&self, acls: impl IntoIterator<Item = Acl>) -> Results<Acl> {
        let is_recent = |acl: &Acl| {
            acl_needs_version_3(acl.resource.resource_type.code(), acl.operation.code())
        };
        let (acls, mut results) = (Vec::from_iter(acls), BTreeMap::new());
        let is_two_phase = |acl: &Acl| acl.operation == AclOperation::TwoPhaseCommit;
        let has_two_phase = match acls.iter().any(is_two_phase) {
            true => self.require_two_phase_commit().await,
            false => Ok(()),
        };
        for acls in apart(acls, is_recent) {
            let acls = Vec::from_iter(acls.into_iter().map(|acl| {
                let is_known = if is_two_phase(&acl) { has_two_phase.clone() } else { Ok(()) };
                let target = acl.check().and(is_known).map(|()| Target::Controller);
                (acl, target)
            }));
            results.extend(self.change("creating ACLs").each(acls, create).await);
        }
        Results(results)
    }

    /// A broker hangs up on an operation that it does not know, and this one came without a new
    /// version of CreateAcls. So a request that came with the same release is tried first.
    async fn require_two_phase_commit(&self) -> Result<()> {
        let nothing =
            ListTransactionsRequest { producer_id_filters: vec![-1], ..Default::default() };
        let request = &Qualified::within(nothing, 2..=i16::MAX);
        let ask = |to| async move { Destination::send(&to, request).await };
        match self.call("creating ACLs").one(Target::AnyBroker, ask).await {
            Err(error) if error.kind() == ErrorKind::Unsupported => {
                Err(Error::new(ErrorKind::Unsupported, "the broker does not know TwoPhaseCommit")
                    .with_advice("it needs at least Kafka 4.1"))
            }
            answer => answer.map(drop),
        }
    }

    /// The ACLs that a filter selects, in order. Cancelling it changes nothing.
    pub async fn describe_acls(&self, filter: AclFilter) -> Result<Vec<Acl>> {
        self.call("describing ACLs").one(Target::AnyBroker, |to| describe(to, &filter)).await
    }

    /// Deletes ACLs, each given by itself or by a filter, and tells what each filter deleted. A
    /// filter that selects nothing is no error. Kafka may list an ACL under each filter that
    /// selects it.
    ///
    /// A repeat could not tell what the first attempt deleted. So if an answer is lost, its filters
    /// fail with [`may_be_written`](Error::may_be_written). If it is cancelled, any of the ACLs may
    /// have been deleted.
    pub async fn delete_acls(
        &self,
        filters: impl IntoIterator<Item = impl Into<AclFilter>>,
    ) -> Results<AclFilter, Vec<Acl>> {
        let is_recent = |filter: &AclFilter| {
            let filter = filter.on_wire();
            acl_needs_version_3(filter.resource_type, filter.operation)
        };
        let (batches, mut results) =
            (apart(filters.into_iter().map(Into::into), is_recent), BTreeMap::new());
        for filters in batches {
            let filters =
                Vec::from_iter(filters.into_iter().map(|it| (it, Ok(Target::Controller))));
            let deletion = self.change("deleting ACLs").never_repeated();
            results.extend(deletion.each(filters, delete).await);
        }
        Results(results)
    }
}

/// What an old broker cannot take goes by itself, so that the rest does not fail with it.
fn apart<T>(items: impl IntoIterator<Item = T>, is_recent: impl Fn(&T) -> bool) -> [Vec<T>; 2] {
    let (recent, others) = items.into_iter().partition(is_recent);
    [others, recent]
}

async fn create(to: Destination<'_>, acls: Vec<Acl>) -> Answers<Acl, ()> {
    let creations = acls.iter().map(|acl| AclCreation {
        resource_type: acl.resource.resource_type.code(),
        resource_name: acl.resource.name.clone(),
        pattern_type: acl.resource.pattern_type.code(),
        principal: acl.principal.clone(),
        host: acl.host.clone(),
        operation: acl.operation.code(),
        permission_type: acl.permission.code(),
    });
    let answers = to.send(&CreateAclsRequest { creations: creations.collect() }).await?.results;
    in_order(acls, answers, |it| outcome(&to, ApiKey::CreateAcls, it.error, it.message))
}

async fn describe(to: Destination<'_>, filter: &AclFilter) -> Result<Vec<Acl>> {
    let response = to.send(&filter.on_wire()).await?;
    outcome(&to, ApiKey::DescribeAcls, response.error, response.message)?;
    let mut acls = BTreeSet::new();
    for it in response.resources {
        let resource = AclResource::from_wire(it.resource_type, it.resource_name, it.pattern_type);
        acls.extend(it.acls.into_iter().map(|acl| from_wire(resource.clone(), acl)));
    }
    Ok(acls.into_iter().collect())
}

async fn delete(to: Destination<'_>, filters: Vec<AclFilter>) -> Answers<AclFilter, Vec<Acl>> {
    let request = DeleteAclsRequest { filters: filters.iter().map(AclFilter::on_wire).collect() };
    in_order(filters, to.send(&request).await?.filter_results, |answer| deleted(&to, answer))
}

fn deleted(from: &Destination<'_>, answer: FilterResult) -> Result<Vec<Acl>> {
    outcome(from, ApiKey::DeleteAcls, answer.error, answer.message)?;
    let (mut deleted, mut failure) = (BTreeSet::new(), None);
    for it in answer.matching_acls {
        let resource = AclResource::from_wire(it.resource_type, it.resource_name, it.pattern_type);
        let (operation, permission_type) = (it.operation, it.permission_type);
        let acl =
            DescribedAcl { principal: it.principal, host: it.host, operation, permission_type };
        let acl = from_wire(resource, acl);
        match outcome(from, ApiKey::DeleteAcls, it.error, it.message) {
            Ok(()) => drop(deleted.insert(acl)),
            Err(error) => failure = failure.or(Some((acl, error))),
        }
    }
    let Some((kept, error)) = failure else { return Ok(deleted.into_iter().collect()) };
    let summary = format!("{} ACLs were deleted, but not {kept}", deleted.len());
    let (kind, is_retriable) = (error.kind(), error.is_retriable() && deleted.is_empty());
    Err(error.escalate(kind, summary).retriable(is_retriable).in_doubt(!deleted.is_empty()))
}

fn from_wire(resource: AclResource, acl: DescribedAcl) -> Acl {
    Acl {
        resource,
        principal: acl.principal,
        permission: AclPermission::from_code(acl.permission_type),
        operation: AclOperation::from_code(acl.operation),
        host: acl.host,
    }
}

/// These answers do not name their items, so they are of no use unless there is one for each.
fn in_order<K: Ord, A, T>(
    items: Vec<K>,
    answers: Vec<A>,
    outcome: impl Fn(A) -> Result<T>,
) -> Answers<K, T> {
    if items.len() != answers.len() {
        let message =
            format!("the broker gave {} results for {} items", answers.len(), items.len());
        return Err(Error::new(ErrorKind::Protocol, message));
    }
    Ok(items.into_iter().zip(answers.into_iter().map(outcome)).collect())
}
