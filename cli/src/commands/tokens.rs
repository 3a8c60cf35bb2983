//! `gracchus tokens`

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use gracchus::admin::{Admin, DelegationToken, NewDelegationToken};
use serde_json::Value;

use crate::args::tokens::{TokenAction, TokensArgs};
use crate::cluster::Cluster;
use crate::failure::{Failure, ItemFailures};
use crate::output::table::Table;

/// A script may name a token that it has just created, and of which a broker has yet to learn.
const LOOKS: u32 = 5;
const BETWEEN_LOOKS: Duration = Duration::from_millis(250);

pub async fn run(args: &TokensArgs, cluster: &Cluster, json: bool) -> Result<(), Failure> {
    let admin = cluster.connect().await?.admin();
    match &args.action {
        None => list(&admin, &[], false, json).await,
        Some(TokenAction::List { principal, show_hmac }) => {
            list(&admin, principal, *show_hmac, json).await
        }
        Some(TokenAction::Create { owner, renewer, max_lifetime }) => {
            let token = renewer.iter().fold(NewDelegationToken::new(), NewDelegationToken::renewer);
            let token = owner.iter().fold(token, NewDelegationToken::owner);
            let token = max_lifetime.iter().copied().fold(token, NewDelegationToken::max_lifetime);
            let mut failures = ItemFailures::default();
            let created = admin.create_delegation_token(token).await;
            if let Some(token) = failures.check("create a token", created) {
                let rows = vec![[token.id().into(), token.hmac().into()]];
                Table { columns: ["id", "hmac"], rows }.print(json).await?;
            }
            failures.finish()
        }
        Some(TokenAction::Renew { ids, period }) => {
            let renew = async |hmac: &str| admin.renew_delegation_token(hmac, *period).await;
            change_each(&admin, ids, "renew", renew, json).await
        }
        Some(TokenAction::Expire { ids, after }) => {
            let after = after.unwrap_or_default();
            let expire = async |hmac: &str| admin.expire_delegation_token(hmac, after).await;
            change_each(&admin, ids, "expire", expire, json).await
        }
    }
}

async fn list(admin: &Admin, of: &[String], show_hmac: bool, json: bool) -> Result<(), Failure> {
    let tokens = match of {
        [] => admin.list_delegation_tokens().await?,
        _ => admin.describe_delegation_tokens(of).await?,
    };
    let brief = ["id", "owner", "renewers", "expires"];
    let full = ["id", "owner", "renewers", "expires", "requester", "issued", "max_expiry"];
    // A terminal has no room for more.
    match (json, show_hmac) {
        (false, false) => table(&tokens, brief).print(json).await,
        (false, true) => table::<5>(&tokens, with_hmac(&brief)).print(json).await,
        (true, false) => table(&tokens, full).print(json).await,
        (true, true) => table::<8>(&tokens, with_hmac(&full)).print(json).await,
    }
}

fn with_hmac<const N: usize>(columns: &[&'static str]) -> [&'static str; N] {
    std::array::from_fn(|at| columns.get(at).copied().unwrap_or("hmac"))
}

fn table<const N: usize>(tokens: &[DelegationToken], columns: [&'static str; N]) -> Table<N> {
    let cell = |token: &DelegationToken, column| match column {
        "id" => token.id().into(),
        "owner" => token.owner().into(),
        "renewers" => token.renewers().into(),
        "expires" => time(token.expiry_timestamp()),
        "requester" => token.requester().into(),
        "issued" => time(token.issue_timestamp()),
        "max_expiry" => time(token.max_timestamp()),
        "hmac" => token.hmac().into(),
        _ => Value::Null,
    };
    let rows = tokens.iter().map(|token| columns.map(|column| cell(token, column))).collect();
    Table { columns, rows }
}

/// Kafka knows a token by its HMAC. Whoever may change a token may also see it, so that secret is
/// looked up, and never has to be typed.
async fn change_each(
    admin: &Admin,
    ids: &[String],
    verb: &str,
    change: impl AsyncFn(&str) -> gracchus::Result<i64>,
    json: bool,
) -> Result<(), Failure> {
    let tokens = look_up(admin, ids).await?;
    let (mut rows, mut failures) = (Vec::new(), ItemFailures::default());
    for id in BTreeSet::from_iter(ids) {
        let Some(token) = tokens.get(id) else {
            failures.add(unknown(id));
            continue;
        };
        let expiry = failures.check(format!("{verb} {id:?}"), change(token.hmac()).await);
        rows.extend(expiry.map(|expiry| [id.as_str().into(), time(expiry)]));
    }
    if !rows.is_empty() {
        Table { columns: ["id", "expires"], rows }.print(json).await?;
    }
    failures.finish()
}

async fn look_up(
    admin: &Admin,
    ids: &[String],
) -> Result<BTreeMap<String, DelegationToken>, Failure> {
    let mut tokens = BTreeMap::new();
    for look in 1..=LOOKS {
        let seen = admin.list_delegation_tokens().await?;
        tokens.extend(seen.into_iter().map(|token| (token.id().to_owned(), token)));
        if look == LOOKS || ids.iter().all(|id| tokens.contains_key(id)) {
            break;
        }
        tokio::time::sleep(BETWEEN_LOOKS).await;
    }
    Ok(tokens)
}

fn unknown(id: &str) -> Failure {
    /// An id is a UUID in one form or another, and an HMAC has 88 characters.
    const LONGEST_ID: usize = 36;
    match id.len() > LONGEST_ID {
        true => Failure::usage("give a token's id, and not its HMAC"),
        false => Failure::new(format!("there is no token {id:?} that you may see")),
    }
}

/// In UTC, to the second.
fn time(millis: i64) -> Value {
    let time = jiff::Timestamp::from_second(millis.div_euclid(1000));
    time.map_or(millis.into(), |time| time.to_string().into())
}
