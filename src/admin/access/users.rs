//! The users who log in with SCRAM, and their passwords.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use bytes::Bytes;
use gracchus_protocol::messages::admin::{
    AlterUserScramCredentialsRequest, CredentialDeletion, CredentialUpsertion,
    DescribeUserScramCredentialsRequest, UserName,
};
use gracchus_protocol::{ApiKey, ErrorCode};

use super::ScramMechanism;
use crate::admin::{Admin, Results, targets};
use crate::cluster::{Answers, Destination, Target};
use crate::sasl::Hash;
use crate::security::Secret;
use crate::{Error, ErrorKind, Result};

/// What Kafka accepts.
const ITERATIONS: RangeInclusive<u32> = 4096..=16_384;
const SALT_BYTES: usize = 32;

/// A user has one credential for each mechanism.
type Credential = (String, ScramMechanism);
/// The number of iterations for each mechanism that a user has.
type Mechanisms = BTreeMap<ScramMechanism, u32>;

/// Sets or deletes a user's password for one mechanism. `Debug` does not show the password.
///
/// ```no_run
/// use gracchus::admin::{ScramChange, ScramMechanism};
///
/// # async fn example(admin: gracchus::admin::Admin, password: String) -> gracchus::Result<()> {
/// let alice = ScramChange::set("alice", ScramMechanism::Sha512, password).iterations(8192);
/// admin.alter_scram_users([alice]).await.all()?;
/// # Ok(()) }
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct ScramChange {
    user: String,
    mechanism: ScramMechanism,
    /// A deletion has none.
    password: Option<Secret>,
    iterations: u32,
}

impl ScramChange {
    /// Creates the user or replaces the password. That of the other mechanism stays valid.
    pub fn set(
        user: impl Into<String>,
        mechanism: ScramMechanism,
        password: impl Into<String>,
    ) -> Self {
        Self { password: Some(Secret::from(password)), ..Self::delete(user, mechanism) }
    }

    /// Deletes the password. A user who has no other is gone.
    pub fn delete(user: impl Into<String>, mechanism: ScramMechanism) -> Self {
        Self { user: user.into(), mechanism, password: None, iterations: *ITERATIONS.start() }
    }

    /// How often a new password is hashed: from 4,096, which is the default, to 16,384. More make
    /// guessing slower, and logging in too.
    pub fn iterations(self, count: u32) -> Self {
        Self { iterations: count, ..self }
    }

    async fn prepare(self) -> Result<Prepared> {
        check_user(&self.user)?;
        let Self { user: name, mechanism, password, iterations } = self;
        let Some(password) = password else {
            return Ok(Prepared::Delete(CredentialDeletion { name, mechanism: mechanism.code() }));
        };
        let (salt, salted_password) = salted(password, mechanism, iterations).await?;
        Ok(Prepared::Set(CredentialUpsertion {
            name,
            mechanism: mechanism.code(),
            iterations: iterations.cast_signed(),
            salt: gracchus_protocol::Secret(salt),
            salted_password: gracchus_protocol::Secret(salted_password),
        }))
    }
}

enum Prepared {
    Set(CredentialUpsertion),
    Delete(CredentialDeletion),
}

/// Gives a new salt, and the password under it.
async fn salted(
    password: Secret,
    mechanism: ScramMechanism,
    iterations: u32,
) -> Result<(Bytes, Bytes)> {
    let hash = match mechanism {
        ScramMechanism::Sha256 => Hash::Sha256,
        ScramMechanism::Sha512 => Hash::Sha512,
        unknown => return Err(Error::usage(format!("cannot hash a password for {unknown}"))),
    };
    if password.expose().is_empty() || password.expose().contains('\0') {
        return Err(Error::usage("the password is empty, or holds a zero byte"));
    }
    if !ITERATIONS.contains(&iterations) {
        let (least, most) = ITERATIONS.into_inner();
        let message = format!("Kafka takes {least} to {most} iterations, not {iterations}");
        return Err(Error::usage(message));
    }
    let mut salt = [0; SALT_BYTES];
    getrandom::fill(&mut salt)
        .map_err(|cause| Error::new(ErrorKind::Io, format!("no random numbers: {cause}")))?;
    // Hashing is slow on purpose, so it must not hold up the runtime's other tasks.
    let stretch = move || hash.stretch(password.expose().as_bytes(), &salt, iterations);
    let salted = tokio::task::spawn_blocking(stretch).await;
    Ok((salt.to_vec().into(), salted.map_err(|_| Error::task_ended("hashing"))?.into()))
}

fn check_user(name: &str) -> Result<()> {
    if name.is_empty() || name.contains('\0') {
        return Err(Error::usage("the user's name is empty, or holds a zero byte"));
    }
    Ok(())
}

impl Admin {
    /// Every SCRAM user, with the number of iterations for each of the user's mechanisms. It takes
    /// Kafka 2.7. Cancelling it changes nothing.
    pub async fn list_scram_users(
        &self,
    ) -> Result<BTreeMap<String, BTreeMap<ScramMechanism, u32>>> {
        let list = |to| async { Results(describe(to, Vec::new()).await?).all() };
        self.call("listing SCRAM users").one(Target::AnyBroker, list).await
    }

    /// Like [`list_scram_users`](Self::list_scram_users), for these users. One who does not exist
    /// fails with Kafka's `RESOURCE_NOT_FOUND`.
    pub async fn describe_scram_users(
        &self,
        users: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Results<String, BTreeMap<ScramMechanism, u32>> {
        let users = targets(users, |name| check_user(name).map(|()| Target::AnyBroker));
        Results(self.call("describing SCRAM users").each(users, describe).await)
    }

    /// Sets and deletes passwords, and gives a result for each user and mechanism. It takes Kafka
    /// 2.7, or 3.5 in KRaft mode. Brokers learn of a change a moment later.
    ///
    /// A password is salted and hashed here, and is never sent. What is sent is enough to log in
    /// with, so use TLS.
    ///
    /// Kafka takes one change to a user in a request, so a user's two changes are not atomic. The
    /// new password goes first, and if it cannot be set, the user's other one is not deleted. Two
    /// changes to the same user and mechanism are refused.
    ///
    /// An attempt whose answer was lost is repeated, and a deletion that then finds nothing has
    /// succeeded. If it is cancelled, any of the changes may have been made.
    pub async fn alter_scram_users(
        &self,
        changes: impl IntoIterator<Item = ScramChange>,
    ) -> Results<(String, ScramMechanism)> {
        let (mut waiting, mut results) = (Vec::from_iter(changes), BTreeMap::new());
        waiting.sort_by_key(|change| change.password.is_none());
        let (mut seen, mut without_new_password) = (BTreeSet::new(), BTreeSet::new());
        for change in waiting.iter().filter(|it| !seen.insert((&it.user, it.mechanism))) {
            let twice = Error::usage("there are two changes to this user and mechanism");
            results.insert((change.user.clone(), change.mechanism), Err(twice));
            without_new_password.insert(change.user.clone());
        }
        waiting.retain(|change| !results.contains_key(&(change.user.clone(), change.mechanism)));

        while !waiting.is_empty() {
            let (mut users, mut round) = (BTreeSet::new(), BTreeMap::new());
            let mut setting = BTreeSet::new();
            for change in std::mem::take(&mut waiting) {
                let credential = (change.user.clone(), change.mechanism);
                if !users.insert(change.user.clone()) {
                    waiting.push(change);
                } else if change.password.is_none() && without_new_password.contains(&change.user) {
                    let kept = "this password is kept, since the user's other change has failed";
                    round.insert(credential, Err(Error::usage(kept)));
                } else {
                    setting.extend(change.password.as_ref().map(|_| change.user.clone()));
                    round.insert(credential, change.prepare().await);
                }
            }
            let outcomes = self.alter_once_each(&round).await;
            let failed = outcomes.iter().filter(|(_, it)| it.is_err()).map(|((user, _), _)| user);
            without_new_password.extend(failed.filter(|user| setting.contains(*user)).cloned());
            results.extend(outcomes);
        }
        Results(results)
    }

    /// No user has more than one of these changes.
    async fn alter_once_each(
        &self,
        changes: &BTreeMap<Credential, Result<Prepared>>,
    ) -> BTreeMap<Credential, Result<()>> {
        let credentials = Vec::from_iter(changes.iter().map(|(credential, change)| {
            (credential.clone(), change.as_ref().map(|_| Target::Controller).map_err(Clone::clone))
        }));
        let alter = |to, credentials| alter(to, credentials, changes);
        self.change("altering SCRAM users").each(credentials, alter).await
    }
}

/// An empty list asks for all. So does a null, but a broker that refuses that never answers.
async fn describe(to: Destination<'_>, users: Vec<String>) -> Answers<String, Mechanisms> {
    const API: ApiKey = ApiKey::DescribeUserScramCredentials;
    let users = Some(users.into_iter().map(|name| UserName { name }).collect());
    let response = to.send(&DescribeUserScramCredentialsRequest { users }).await?;
    to.outcome(API, response.error, response.message)?;
    let answers = response.results.into_iter().map(|answer| {
        let mechanisms = (answer.credential_infos.iter())
            .map(|it| (ScramMechanism::from_code(it.mechanism), it.iterations.max(0) as u32));
        (answer.user, to.outcome(API, answer.error, answer.message).map(|()| mechanisms.collect()))
    });
    Ok(answers.collect())
}

async fn alter(
    to: Destination<'_>,
    credentials: Vec<Credential>,
    changes: &BTreeMap<Credential, Result<Prepared>>,
) -> Answers<Credential, ()> {
    let mut request = AlterUserScramCredentialsRequest::default();
    for change in credentials.iter().flat_map(|credential| &changes[credential]) {
        match change {
            Prepared::Set(upsertion) => request.upsertions.push(upsertion.clone()),
            Prepared::Delete(deletion) => request.deletions.push(deletion.clone()),
        }
    }
    let mechanisms = BTreeMap::from_iter(credentials);
    let answers = to.send(&request).await?.results.into_iter().filter_map(|it| {
        let mechanism = *mechanisms.get(&it.user)?;
        let error = it.error.filter(|code| !to.is_repeat() || *code != ErrorCode::ResourceNotFound);
        let outcome = to.outcome(ApiKey::AlterUserScramCredentials, error, it.message);
        Some(((it.user, mechanism), outcome))
    });
    Ok(answers.collect())
}
