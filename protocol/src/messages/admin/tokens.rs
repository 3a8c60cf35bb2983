//! The four requests about delegation tokens.

use bytes::Bytes;

use crate::{ErrorCode, Secret, Throttle};

structures! {
    pub struct Principal { principal_type: String, principal_name: String }

    pub struct CreateDelegationTokenRequest {
        owner_principal_type: Option<String> [3..],
        owner_principal_name: Option<String> [3..],
        renewers: Vec<Principal>,
        max_lifetime_ms: Option<i64>,
    }

    pub struct CreateDelegationTokenResponse {
        error: Option<ErrorCode>,
        principal_type: String,
        principal_name: String,
        requester_principal_type: String [3..],
        requester_principal_name: String [3..],
        issue_timestamp: i64,
        expiry_timestamp: i64,
        max_timestamp: i64,
        token_id: String,
        hmac: Secret<Bytes>,
        throttle: Throttle<1>,
    }
}
request!(CreateDelegationToken:
    CreateDelegationTokenRequest => CreateDelegationTokenResponse, 1..=3,
    needs version 3 if |request| request.owner_principal_name.is_some());

structures! {
    pub struct RenewDelegationTokenRequest { hmac: Secret<Bytes>, renew_period_ms: Option<i64> }
    /// Without a period, the token expires at once.
    pub struct ExpireDelegationTokenRequest { hmac: Secret<Bytes>, period_ms: Option<i64> }

    pub struct TokenExpiry { error: Option<ErrorCode>, expiry_timestamp: i64, throttle: Throttle<1> }
}
request!(RenewDelegationToken: RenewDelegationTokenRequest => TokenExpiry, 1..=2);
request!(ExpireDelegationToken: ExpireDelegationTokenRequest => TokenExpiry, 1..=2);

structures! {
    /// `None` asks for every token that the caller may see.
    pub struct DescribeDelegationTokenRequest { owners: Option<Vec<Principal>> }

    pub struct DescribeDelegationTokenResponse {
        error: Option<ErrorCode>,
        tokens: Vec<DescribedToken>,
        throttle: Throttle<1>,
    }
    pub struct DescribedToken {
        principal_type: String,
        principal_name: String,
        requester_principal_type: String [3..],
        requester_principal_name: String [3..],
        issue_timestamp: i64,
        expiry_timestamp: i64,
        max_timestamp: i64,
        token_id: String,
        hmac: Secret<Bytes>,
        renewers: Vec<Principal>,
    }
}
request!(DescribeDelegationToken:
    DescribeDelegationTokenRequest => DescribeDelegationTokenResponse, 1..=3);
