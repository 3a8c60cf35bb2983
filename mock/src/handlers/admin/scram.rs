//! Listing and changing SCRAM credentials.

use std::collections::{BTreeMap, BTreeSet};

use kafka_protocol::messages::alter_user_scram_credentials_response::AlterUserScramCredentialsResult;
use kafka_protocol::messages::describe_user_scram_credentials_response::{
    CredentialInfo, DescribeUserScramCredentialsResult,
};
use kafka_protocol::messages::*;

use super::repeated;
use crate::codes;
use crate::handlers::{Call, Handler, outcome, text};
use crate::state::{Refusal, refuse};

fn named_twice<T>() -> Result<T, Refusal> {
    refuse(codes::DUPLICATE_RESOURCE, "the request names the user twice")
}

impl Handler for DescribeUserScramCredentialsRequest {
    async fn handle(self, call: &Call<'_>) -> DescribeUserScramCredentialsResponse {
        let response = DescribeUserScramCredentialsResponse::default()
            .with_throttle_time_ms(call.throttle_ms())
            .with_error_message(None);
        if let Err(code) = call.check() {
            return response.with_error_code(code);
        }
        let users = &call.shared.state().scram_users;
        let named = || self.users.iter().flatten().map(|user| user.name.as_str());
        let repeated = repeated(named());
        let names: BTreeSet<_> =
            if named().next().is_some() { named().collect() } else { users.names().collect() };
        let results = names.into_iter().map(|name| {
            let found = if repeated.contains(name) { named_twice() } else { users.get(name) };
            let (code, message) = outcome(&found);
            let credentials = found.into_iter().flatten().map(|(mechanism, iterations)| {
                CredentialInfo::default().with_mechanism(*mechanism).with_iterations(*iterations)
            });
            DescribeUserScramCredentialsResult::default()
                .with_user(text(name))
                .with_error_code(code)
                .with_error_message(message)
                .with_credential_infos(credentials.collect())
        });
        response.with_results(results.collect())
    }
}

impl Handler for AlterUserScramCredentialsRequest {
    async fn handle(self, call: &Call<'_>) -> AlterUserScramCredentialsResponse {
        let users = &mut call.shared.state().scram_users;
        let deletions = self.deletions.iter().map(|it| (&*it.name, it.mechanism, None));
        let upsertions =
            self.upsertions.iter().map(|it| (&*it.name, it.mechanism, Some(it.iterations)));
        let mut by_user = BTreeMap::<_, Vec<_>>::new();
        for (name, mechanism, iterations) in deletions.chain(upsertions) {
            by_user.entry(name).or_default().push((mechanism, iterations));
        }
        let results = by_user.into_iter().map(|(name, changes)| {
            let (code, message) = outcome(&match (call.check(), &changes[..]) {
                (Err(code), _) => Err(code.into()),
                (_, &[(mechanism, iterations)]) => users.alter(name, mechanism, iterations),
                // Under KRaft that is so even for two different mechanisms.
                _ => named_twice(),
            });
            AlterUserScramCredentialsResult::default()
                .with_user(text(name))
                .with_error_code(code)
                .with_error_message(message)
        });
        AlterUserScramCredentialsResponse::default()
            .with_throttle_time_ms(call.throttle_ms())
            .with_results(results.collect())
    }
}
