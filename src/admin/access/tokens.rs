//! Delegation tokens (KIP-48): passwords of limited life, with which a job acts as their owner.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;
use bytes::Bytes;
use gracchus_protocol::messages::admin::{
    CreateDelegationTokenRequest, DescribeDelegationTokenRequest, DescribedToken,
    ExpireDelegationTokenRequest, Principal, RenewDelegationTokenRequest,
};
use gracchus_protocol::{ApiKey, ErrorCode, Secret};

use super::{ScramMechanism, outcome, split_principal};
use crate::admin::Admin;
use crate::cluster::{Destination, Target};
use crate::runtime::wall_clock;
use crate::{Error, Result, Sasl};

/// Brokers add a period to the present time, and some do not check for an overflow.
const LONGEST_PERIOD_MS: i64 = i64::MAX / 2;

/// A delegation token to create. Principals have the form `User:alice`.
///
/// ```no_run
/// use gracchus::Client;
/// use gracchus::admin::{NewDelegationToken, ScramMechanism};
///
/// # async fn example(admin: gracchus::admin::Admin) -> gracchus::Result<()> {
/// let token = admin.create_delegation_token(NewDelegationToken::new().renewer("User:cron")).await?;
/// let job = Client::builder("localhost:9092").sasl(token.sasl(ScramMechanism::Sha256));
/// # Ok(()) }
/// ```
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct NewDelegationToken {
    owner: Option<String>,
    renewers: Vec<String>,
    max_lifetime: Option<Duration>,
}

impl NewDelegationToken {
    /// A token of the client's own user, which may live as long as the brokers allow.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes it another user's token. That takes Kafka 3.3, and the right to
    /// [`CreateTokens`](super::AclOperation::CreateTokens) for that user.
    pub fn owner(self, principal: impl Into<String>) -> Self {
        Self { owner: Some(principal.into()), ..self }
    }

    /// Adds someone who may renew and expire it, as its owner may.
    pub fn renewer(mut self, principal: impl Into<String>) -> Self {
        self.renewers.push(principal.into());
        self
    }

    /// How long it can be kept alive by renewing. Brokers cut this to their
    /// `delegation.token.max.lifetime.ms`.
    pub fn max_lifetime(self, lifetime: Duration) -> Self {
        Self { max_lifetime: Some(lifetime), ..self }
    }

    fn on_wire(&self) -> Result<CreateDelegationTokenRequest> {
        let owner = self.owner.as_deref().map(principal).transpose()?;
        let (owner_principal_type, owner_principal_name) =
            owner.map(|it| (it.principal_type, it.principal_name)).unzip();
        Ok(CreateDelegationTokenRequest {
            owner_principal_type,
            owner_principal_name,
            renewers: self.renewers.iter().map(|it| principal(it)).collect::<Result<_>>()?,
            max_lifetime_ms: self.max_lifetime.map(positive_millis).transpose()?,
        })
    }
}

/// A delegation token. `Debug` does not show its HMAC. Its times are milliseconds since the epoch.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DelegationToken {
    id: String,
    hmac: Secret<String>,
    owner: String,
    requester: String,
    renewers: Vec<String>,
    issue_timestamp: i64,
    expiry_timestamp: i64,
    max_timestamp: i64,
}

impl DelegationToken {
    fn from_wire(token: DescribedToken) -> Self {
        let owner = format!("{}:{}", token.principal_type, token.principal_name);
        // Before Kafka 3.3, only its owner could ask for a token.
        let requester = match token.requester_principal_name.as_str() {
            "" => owner.clone(),
            name => format!("{}:{name}", token.requester_principal_type),
        };
        let text = |it: Principal| format!("{}:{}", it.principal_type, it.principal_name);
        Self {
            id: token.token_id,
            hmac: Secret(BASE64.encode(token.hmac.0)),
            owner,
            requester,
            renewers: token.renewers.into_iter().map(text).collect(),
            issue_timestamp: token.issue_timestamp,
            expiry_timestamp: token.expiry_timestamp,
            max_timestamp: token.max_timestamp,
        }
    }

    /// The login of a client that acts as the token's owner. Either mechanism will do, if the
    /// brokers offer it.
    pub fn sasl(&self, mechanism: ScramMechanism) -> Sasl {
        match mechanism {
            ScramMechanism::Sha256 => Sasl::delegation_token_sha_256(&self.id, self.hmac()),
            ScramMechanism::Sha512 => Sasl::delegation_token_sha_512(&self.id, self.hmac()),
            unknown => Sasl::invalid(Error::config(format!("cannot log in with {unknown}"))),
        }
    }

    /// Its id, which serves as a user name.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Its password, in base64 as Kafka's tools print it. **Whoever has it can act as the owner.**
    pub fn hmac(&self) -> &str {
        &self.hmac.0
    }

    /// The principal whose rights it gives.
    pub fn owner(&self) -> &str {
        &self.owner
    }

    /// The principal who created it.
    pub fn requester(&self) -> &str {
        &self.requester
    }

    /// The principals who may renew and expire it, besides its owner.
    pub fn renewers(&self) -> &[String] {
        &self.renewers
    }

    /// When it was created.
    pub fn issue_timestamp(&self) -> i64 {
        self.issue_timestamp
    }

    /// When it expires, unless it is renewed.
    pub fn expiry_timestamp(&self) -> i64 {
        self.expiry_timestamp
    }

    /// When it expires, however often it is renewed.
    pub fn max_timestamp(&self) -> i64 {
        self.max_timestamp
    }
}

/// These calls take a client that has logged in with SASL or a certificate, and not with a token.
/// In KRaft mode they take Kafka 3.6. Kafka changes one token in a request.
impl Admin {
    /// Creates a delegation token. Brokers learn of it a moment later.
    ///
    /// A repeat would create a second one. So if the answer is lost, the call fails with
    /// [`may_be_written`](Error::may_be_written), and the list of tokens shows whether there is a
    /// new one. If it is cancelled, the token may have been created.
    pub async fn create_delegation_token(
        &self,
        token: NewDelegationToken,
    ) -> Result<DelegationToken> {
        let request = token.on_wire()?;
        let creation = self.change("creating a delegation token").never_repeated();
        creation.one(Target::Controller, |to| create(to, &request)).await
    }

    /// Every token that this client may see, oldest first. Cancelling it changes nothing.
    pub async fn list_delegation_tokens(&self) -> Result<Vec<DelegationToken>> {
        self.delegation_tokens(None).await
    }

    /// Like [`list_delegation_tokens`](Self::list_delegation_tokens), for the tokens that one of
    /// these principals owns, has created or may renew.
    pub async fn describe_delegation_tokens(
        &self,
        principals: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Vec<DelegationToken>> {
        let owners = Result::from_iter(principals.into_iter().map(|it| principal(it.as_ref())))?;
        self.delegation_tokens(Some(owners)).await
    }

    async fn delegation_tokens(
        &self,
        owners: Option<Vec<Principal>>,
    ) -> Result<Vec<DelegationToken>> {
        let request = DescribeDelegationTokenRequest { owners };
        let describe = |to| describe(to, &request);
        self.call("describing delegation tokens").one(Target::AnyBroker, describe).await
    }

    /// Lets the token with this [HMAC](DelegationToken::hmac) live for `period` from now, and gives
    /// its new expiry. The default and the limit are the brokers' `delegation.token.expiry.time.ms`.
    ///
    /// An attempt whose answer was lost is repeated. If it is cancelled, the token may have been
    /// renewed.
    pub async fn renew_delegation_token(
        &self,
        hmac: &str,
        period: Option<Duration>,
    ) -> Result<i64> {
        let renew_period_ms = period.map(positive_millis).transpose()?;
        let request = RenewDelegationTokenRequest { hmac: decode(hmac)?, renew_period_ms };
        let renew = |to| renew(to, &request);
        self.change("renewing a delegation token").one(Target::Controller, renew).await
    }

    /// Ends the token with this [HMAC](DelegationToken::hmac) `after` a time from now, and gives
    /// its new expiry. With no time left, the token is deleted at once.
    ///
    /// An attempt whose answer was lost is repeated. If the token is gone by then, the call has
    /// succeeded, and gives the present time. If it is cancelled, the token may have been expired.
    pub async fn expire_delegation_token(&self, hmac: &str, after: Duration) -> Result<i64> {
        let period_ms = positive_millis(after).ok();
        let request = ExpireDelegationTokenRequest { hmac: decode(hmac)?, period_ms };
        let expire = |to| expire(to, &request);
        self.change("expiring a delegation token").one(Target::Controller, expire).await
    }
}

async fn create(
    to: Destination<'_>,
    request: &CreateDelegationTokenRequest,
) -> Result<DelegationToken> {
    let it = to.send(request).await?;
    outcome(&to, ApiKey::CreateDelegationToken, it.error, None)?;
    Ok(DelegationToken::from_wire(DescribedToken {
        principal_type: it.principal_type,
        principal_name: it.principal_name,
        requester_principal_type: it.requester_principal_type,
        requester_principal_name: it.requester_principal_name,
        issue_timestamp: it.issue_timestamp,
        expiry_timestamp: it.expiry_timestamp,
        max_timestamp: it.max_timestamp,
        token_id: it.token_id,
        hmac: it.hmac,
        renewers: request.renewers.clone(),
    }))
}

async fn describe(
    to: Destination<'_>,
    request: &DescribeDelegationTokenRequest,
) -> Result<Vec<DelegationToken>> {
    let response = to.send(request).await?;
    outcome(&to, ApiKey::DescribeDelegationToken, response.error, None)?;
    let mut tokens = Vec::from_iter(response.tokens.into_iter().map(DelegationToken::from_wire));
    tokens.sort_by(|a, b| (a.issue_timestamp, &a.id).cmp(&(b.issue_timestamp, &b.id)));
    Ok(tokens)
}

async fn renew(to: Destination<'_>, request: &RenewDelegationTokenRequest) -> Result<i64> {
    let response = to.send(request).await?;
    outcome(&to, ApiKey::RenewDelegationToken, response.error, None)?;
    Ok(response.expiry_timestamp)
}

async fn expire(to: Destination<'_>, request: &ExpireDelegationTokenRequest) -> Result<i64> {
    use ErrorCode::{DelegationTokenExpired, DelegationTokenNotFound};
    let response = to.send(request).await?;
    match response.error {
        Some(DelegationTokenNotFound | DelegationTokenExpired) if to.is_repeat() => {
            Ok(wall_clock())
        }
        error => outcome(&to, ApiKey::ExpireDelegationToken, error, None)
            .map(|()| response.expiry_timestamp),
    }
}

fn principal(text: &str) -> Result<Principal> {
    let (of, name) = split_principal(text)?;
    Ok(Principal { principal_type: of.to_owned(), principal_name: name.to_owned() })
}

/// Kafka would take zero for its default, which is days.
fn positive_millis(period: Duration) -> Result<i64> {
    match period.as_millis().min(LONGEST_PERIOD_MS as u128) as i64 {
        0 => Err(Error::usage("a token must live for a millisecond at least")),
        millis => Ok(millis),
    }
}

/// The decoder's own error would quote a part of the secret.
fn decode(hmac: &str) -> Result<Secret<Bytes>> {
    let bytes = BASE64.decode(hmac.trim()).ok().filter(|bytes| !bytes.is_empty());
    let bytes = bytes.ok_or_else(|| Error::usage("the token's HMAC is empty, or not in base64"))?;
    Ok(Secret(bytes.into()))
}
