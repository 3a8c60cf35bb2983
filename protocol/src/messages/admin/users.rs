//! DescribeUserScramCredentials and AlterUserScramCredentials.

use bytes::Bytes;

use crate::{ErrorCode, Secret, Throttle};

structures! {
    /// `None` and an empty list both ask for every user.
    pub struct DescribeUserScramCredentialsRequest { users: Option<Vec<UserName>> }
    pub struct UserName { name: String }

    pub struct DescribeUserScramCredentialsResponse {
        throttle: Throttle<0>,
        error: Option<ErrorCode>,
        message: Option<String>,
        results: Vec<DescribedUser>,
    }
    pub struct DescribedUser {
        user: String,
        error: Option<ErrorCode>,
        message: Option<String>,
        credential_infos: Vec<CredentialInfo>,
    }
    pub struct CredentialInfo { mechanism: i8, iterations: i32 }
}
request!(DescribeUserScramCredentials:
    DescribeUserScramCredentialsRequest => DescribeUserScramCredentialsResponse, 0..=0);

structures! {
    pub struct AlterUserScramCredentialsRequest {
        deletions: Vec<CredentialDeletion>,
        upsertions: Vec<CredentialUpsertion>,
    }
    pub struct CredentialDeletion { name: String, mechanism: i8 }
    pub struct CredentialUpsertion {
        name: String,
        mechanism: i8,
        iterations: i32,
        salt: Secret<Bytes>,
        salted_password: Secret<Bytes>,
    }

    pub struct AlterUserScramCredentialsResponse {
        throttle: Throttle<0>,
        results: Vec<AlteredUser>,
    }
    pub struct AlteredUser { user: String, error: Option<ErrorCode>, message: Option<String> }
}
request!(AlterUserScramCredentials:
    AlterUserScramCredentialsRequest => AlterUserScramCredentialsResponse, 0..=0);
