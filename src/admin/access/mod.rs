//! Who may do what, and how much: ACLs, quotas, SCRAM users and delegation tokens.

mod acl;
mod acl_calls;
mod acl_filter;
mod authorized;
mod quotas;
mod tokens;
mod users;
mod words;

pub use acl::{Acl, AclResource};
pub use acl_filter::AclFilter;
use gracchus_protocol::{ApiKey, ErrorCode};
pub use quotas::{QuotaChanges, QuotaEntity, QuotaFilter};
pub use tokens::{DelegationToken, NewDelegationToken};
pub use users::ScramChange;
pub use words::{AclOperation, AclPatternType, AclPermission, AclResourceType, ScramMechanism};

use crate::cluster::Destination;
use crate::{Error, ErrorKind, Result};

/// Splits a principal such as `User:alice` into its type and its name.
fn split_principal(principal: &str) -> Result<(&str, &str)> {
    let parts = principal.split_once(':').filter(|(of, name)| !of.is_empty() && !name.is_empty());
    parts.ok_or_else(|| {
        Error::usage(format!("the principal {principal:?} is not of the form User:NAME"))
    })
}

/// Like [`Destination::outcome`], and explains the refusals that only these requests get.
fn outcome(
    from: &Destination<'_>,
    api: ApiKey,
    code: Option<ErrorCode>,
    message: Option<String>,
) -> Result<()> {
    from.outcome(api, code, message).map_err(|error| match code {
        Some(ErrorCode::SecurityDisabled) => {
            error.with_advice("ACLs take an authorizer.class.name in the brokers' settings")
        }
        Some(ErrorCode::DelegationTokenAuthDisabled) => {
            error.with_advice("tokens take a delegation.token.secret.key in the brokers' settings")
        }
        Some(ErrorCode::DelegationTokenRequestNotAllowed) => error
            .escalate(ErrorKind::Authorization, "this connection may not manage tokens")
            .with_advice("log in with SASL or a client certificate, and not with a token"),
        Some(ErrorCode::DelegationTokenAuthorizationFailed) => error
            .escalate(ErrorKind::Authorization, "this user may not make tokens for that owner")
            .with_advice("check the cluster's ACLs"),
        Some(ErrorCode::DelegationTokenOwnerMismatch) => {
            error.escalate(ErrorKind::Authorization, "this user neither owns nor renews the token")
        }
        _ => error,
    })
}
