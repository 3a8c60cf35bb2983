//! Issuing, renewing, expiring and listing delegation tokens.

use kafka_protocol::messages::describe_delegation_token_response::{
    DescribedDelegationToken, DescribedDelegationTokenRenewer,
};
use kafka_protocol::messages::*;
use tokio::time::Instant;

use crate::handlers::{Call, Handler, code_of, text};
use crate::state::tokens::{Principal, Token, Tokens};

const REQUESTER_SINCE: i16 = 3;

/// Gives `change` the tokens and the time.
fn apply<T>(
    call: &Call<'_>,
    change: impl FnOnce(&mut Tokens, i64) -> Result<T, i16>,
) -> Result<T, i16> {
    call.check()?;
    change(&mut call.shared.state().tokens, call.shared.timestamp(Instant::now()))
}

fn requester(call: &Call<'_>) -> Principal {
    if call.version >= REQUESTER_SINCE { Principal::anonymous() } else { Principal::new("", "") }
}

impl Handler for CreateDelegationTokenRequest {
    async fn handle(self, call: &Call<'_>) -> CreateDelegationTokenResponse {
        let owner = match self.owner_principal_name.as_deref() {
            None | Some("") => Principal::anonymous(),
            Some(name) => Principal::new(self.owner_principal_type.as_deref().unwrap_or(""), name),
        };
        let renewers = self.renewers.iter();
        let renewers = renewers.map(|it| Principal::new(&it.principal_type, &it.principal_name));
        let requester = requester(call);
        let response = CreateDelegationTokenResponse::default()
            .with_throttle_time_ms(call.throttle_ms())
            .with_principal_type(text(&owner.kind))
            .with_principal_name(text(&owner.name))
            .with_token_requester_principal_type(text(&requester.kind))
            .with_token_requester_principal_name(text(&requester.name));
        let lifetime = self.max_lifetime_ms;
        match apply(call, |tokens, now| tokens.create(owner, renewers.collect(), lifetime, now)) {
            Ok(token) => response
                .with_issue_timestamp_ms(token.issued)
                .with_expiry_timestamp_ms(token.expiry)
                .with_max_timestamp_ms(token.latest_expiry)
                .with_token_id(text(&token.id))
                .with_hmac(token.hmac.into()),
            Err(code) => response.with_error_code(code),
        }
    }
}

impl Handler for RenewDelegationTokenRequest {
    async fn handle(self, call: &Call<'_>) -> RenewDelegationTokenResponse {
        let expiry = apply(call, |tokens, now| tokens.renew(&self.hmac, self.renew_period_ms, now));
        RenewDelegationTokenResponse::default()
            .with_throttle_time_ms(call.throttle_ms())
            .with_error_code(code_of(&expiry))
            .with_expiry_timestamp_ms(expiry.unwrap_or(0))
    }
}

impl Handler for ExpireDelegationTokenRequest {
    async fn handle(self, call: &Call<'_>) -> ExpireDelegationTokenResponse {
        let period = self.expiry_time_period_ms;
        let expiry = apply(call, |tokens, now| tokens.expire(&self.hmac, period, now));
        ExpireDelegationTokenResponse::default()
            .with_throttle_time_ms(call.throttle_ms())
            .with_error_code(code_of(&expiry))
            .with_expiry_timestamp_ms(expiry.unwrap_or(0))
    }
}

impl Handler for DescribeDelegationTokenRequest {
    async fn handle(self, call: &Call<'_>) -> DescribeDelegationTokenResponse {
        let owners: Option<Vec<_>> = self.owners.map(|owners| {
            owners.iter().map(|it| Principal::new(&it.principal_type, &it.principal_name)).collect()
        });
        let is_wanted = |token: &&Token| {
            owners.as_ref().is_none_or(|owners| owners.iter().any(|it| token.concerns(it)))
        };
        let tokens = apply(call, |tokens, _| {
            Ok(tokens.iter().filter(is_wanted).map(|token| describe(token, call)).collect())
        });
        DescribeDelegationTokenResponse::default()
            .with_throttle_time_ms(call.throttle_ms())
            .with_error_code(code_of(&tokens))
            .with_tokens(tokens.unwrap_or_default())
    }
}

fn describe(token: &Token, call: &Call<'_>) -> DescribedDelegationToken {
    let renewers = token.renewers.iter().map(|renewer| {
        DescribedDelegationTokenRenewer::default()
            .with_principal_type(text(&renewer.kind))
            .with_principal_name(text(&renewer.name))
    });
    let requester = requester(call);
    DescribedDelegationToken::default()
        .with_principal_type(text(&token.owner.kind))
        .with_principal_name(text(&token.owner.name))
        .with_token_requester_principal_type(text(&requester.kind))
        .with_token_requester_principal_name(text(&requester.name))
        .with_issue_timestamp(token.issued)
        .with_expiry_timestamp(token.expiry)
        .with_max_timestamp(token.latest_expiry)
        .with_token_id(text(&token.id))
        .with_hmac(token.hmac.clone().into())
        .with_renewers(renewers.collect())
}
