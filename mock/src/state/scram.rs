//! The users that have SCRAM credentials. Nobody logs in, so no secret is kept.

use std::collections::BTreeMap;

use super::{Refusal, refuse};
use crate::codes;

const SHA_256: i8 = 1;
const SHA_512: i8 = 2;

/// The iterations, by mechanism.
pub(crate) type Credentials = BTreeMap<i8, i32>;

#[derive(Debug, Default)]
pub(crate) struct ScramUsers(BTreeMap<String, Credentials>);

impl ScramUsers {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn get(&self, user: &str) -> Result<&Credentials, Refusal> {
        self.0.get(user).map_or_else(not_found, Ok)
    }

    /// Sets a credential, or without `iterations` deletes it.
    pub fn alter(
        &mut self,
        user: &str,
        mechanism: i8,
        iterations: Option<i32>,
    ) -> Result<(), Refusal> {
        if user.is_empty() {
            return refuse(codes::UNACCEPTABLE_CREDENTIAL, "the user's name is empty");
        }
        if !matches!(mechanism, SHA_256 | SHA_512) {
            return refuse(codes::UNSUPPORTED_SASL_MECHANISM, "there is no such SCRAM mechanism");
        }
        match iterations {
            Some(iterations @ 4096..=16384) => {
                self.0.entry(user.to_owned()).or_default().insert(mechanism, iterations);
                Ok(())
            }
            Some(_) => {
                refuse(codes::UNACCEPTABLE_CREDENTIAL, "a credential has 4096 to 16384 iterations")
            }
            None => self.delete(user, mechanism),
        }
    }

    fn delete(&mut self, user: &str, mechanism: i8) -> Result<(), Refusal> {
        let Some(credentials) = self.0.get_mut(user) else { return not_found() };
        let deleted = credentials.remove(&mechanism);
        if credentials.is_empty() {
            self.0.remove(user);
        }
        deleted.map_or_else(not_found, |_| Ok(()))
    }
}

fn not_found<T>() -> Result<T, Refusal> {
    refuse(codes::RESOURCE_NOT_FOUND, "the user has no such credential")
}
