use std::collections::BTreeMap;

use gracchus::admin::ScramMechanism::{Sha256, Sha512};
use gracchus::admin::{Admin, QuotaChanges, QuotaEntity, QuotaFilter, ScramChange, ScramMechanism};
use gracchus::{ErrorKind, Sasl};
use serde_json::json;
use test_support::kafka::oracle::{ask, unique_name};
use test_support::kafka::*;

use super::{OPEN, java_can_log_in, java_scram, log_in, superuser, unsigned};

const RESOURCE_NOT_FOUND: i16 = 91;

mod everywhere {
    use super::a_scram_user_gets_two_changes_in_one_call;

    scenarios!(a_scram_user_gets_two_changes_in_one_call);
}

real_only!(
    a_scram_user_that_one_client_wrote_logs_in_with_the_other,
    a_scram_user_or_a_quota_is_refused_to_a_client_without_rights,
);

/// No mechanisms stand for a user who does not exist.
async fn await_user(admin: &Admin, name: &str, expected: &[(ScramMechanism, u32)]) {
    let expected = match expected {
        [] => Err(Some(RESOURCE_NOT_FOUND)),
        _ => Ok(BTreeMap::from_iter(expected.iter().copied())),
    };
    eventually(&format!("{expected:?}"), async || {
        admin.describe_scram_users([name]).await[name].clone().map_err(|it| it.code()) == expected
    })
    .await;
}

async fn a_scram_user_gets_two_changes_in_one_call(kafka: Backend) {
    let (admin, name) = (kafka.client().await.admin(), unique_name("user"));
    let set = |mechanism| ScramChange::set(&name, mechanism, "pencil");
    let delete = |mechanism| ScramChange::delete(&name, mechanism);
    let created = admin.alter_scram_users([set(Sha256), set(Sha512).iterations(5000)]).await;
    assert_eq!(created.all().unwrap().len(), 2);
    await_user(&admin, &name, &[(Sha256, 4096), (Sha512, 5000)]).await;
    eventually("the list", async || admin.list_scram_users().await.unwrap().contains_key(&name))
        .await;

    admin.alter_scram_users([delete(Sha256), set(Sha512)]).await.all().unwrap();
    await_user(&admin, &name, &[(Sha512, 4096)]).await;

    // Whoever cannot get a new password keeps the old one.
    let switch = admin.alter_scram_users([delete(Sha512), set(Sha256).iterations(1)]).await;
    let error = |mechanism| switch[&(name.clone(), mechanism)].as_ref().unwrap_err();
    assert_mentions(error(Sha256), "4096 to 16384");
    assert_mentions(error(Sha512), "is kept");

    let deleted = admin.alter_scram_users([delete(Sha256), delete(Sha512)]).await;
    let codes = Vec::from_iter(deleted.into_iter().map(|(_, it)| it.map_err(|error| error.code())));
    assert_eq!(codes, [Err(Some(RESOURCE_NOT_FOUND)), Ok(())]);
    await_user(&admin, &name, &[]).await;
}

async fn a_scram_user_that_one_client_wrote_logs_in_with_the_other(_: RealKafka) {
    let (admin, name) = (superuser().await, unique_name("user"));
    // SASLprep would change these, and Kafka does not apply it.
    let (ours, theirs) = (unique_name("pässwörd ª"), unique_name("密码 ª"));
    let we_log_in = async |mechanism, password: &str| {
        let sasl = match mechanism {
            Sha256 => Sasl::scram_sha_256(&name, password),
            _ => Sasl::scram_sha_512(&name, password),
        };
        log_in(sasl).await.map(drop).map_err(|error| error.kind())
    };
    for mechanism in [Sha256, Sha512] {
        let change = ScramChange::set(&name, mechanism, &ours).iterations(4500);
        assert!(!format!("{change:?}").contains(&ours));
        admin.alter_scram_users([change]).await.all().unwrap();
        let login = java_scram(mechanism, &name, &ours, "");
        eventually("Java's login", async || java_can_log_in(login.clone()).await).await;
        await_user(&admin, &name, &[(mechanism, 4500)]).await;
        let word = mechanism.to_string();
        let described = ask(&OPEN, "describe_scram_user", json!({"user": name})).await;
        assert_eq!(described, json!({&word: 4500}));

        let fields =
            json!({"user": name, "mechanism": word, "password": theirs, "iterations": 4200});
        ask(&OPEN, "set_scram_password", fields).await;
        await_user(&admin, &name, &[(mechanism, 4200)]).await;
        eventually("our login", async || we_log_in(mechanism, &theirs).await.is_ok()).await;
        assert_eq!(we_log_in(mechanism, &ours).await, Err(ErrorKind::Authentication));

        admin.alter_scram_users([ScramChange::delete(&name, mechanism)]).await.all().unwrap();
        let login = java_scram(mechanism, &name, &theirs, "");
        eventually("Java's refusal", async || !java_can_log_in(login.clone()).await).await;
    }
    assert_eq!([logged_lines_with(&ours), logged_lines_with(&theirs)].concat(), [""; 0]);
}

async fn a_scram_user_or_a_quota_is_refused_to_a_client_without_rights(_: RealKafka) {
    let name = unique_name("user");
    let admin = log_in(unsigned(&name).0).await.unwrap();
    let limit = (QuotaEntity::user(&name), QuotaChanges::new().set("producer_byte_rate", 1));
    let password = ScramChange::set(&name, Sha256, "pencil");
    for error in [
        admin.list_scram_users().await.unwrap_err(),
        admin.describe_scram_users([&name]).await.all().unwrap_err(),
        admin.alter_scram_users([password]).await.all().unwrap_err(),
        admin.describe_client_quotas(QuotaFilter::any()).await.unwrap_err(),
        admin.alter_client_quotas([limit]).await.all().unwrap_err(),
    ] {
        let refusal = (error.kind(), error.may_be_written());
        assert_eq!(refusal, (ErrorKind::Authorization, false), "{error}");
    }
}
