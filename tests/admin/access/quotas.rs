use std::collections::BTreeMap;

use gracchus::ErrorKind;
use gracchus::admin::{Admin, QuotaChanges, QuotaEntity, QuotaFilter};
use serde_json::{Value, json};
use test_support::kafka::oracle::unique_name;
use test_support::kafka::*;

const RATE: &str = "producer_byte_rate";
const SHARE: &str = "request_percentage";

mod everywhere {
    use super::client_quotas_are_set_filtered_validated_and_removed;

    scenarios!(client_quotas_are_set_filtered_validated_and_removed);
}

real_only!(java_reads_our_client_quotas_and_we_read_its);

fn of(entity: &QuotaEntity) -> QuotaFilter {
    QuotaFilter::any().containing(entity.clone())
}

/// Waits, since the broker that answers may not have learnt of the last change.
async fn await_quotas(admin: &Admin, filter: QuotaFilter, expected: &[(&QuotaEntity, &str, f64)]) {
    let mut wanted = BTreeMap::<_, BTreeMap<_, _>>::new();
    for (entity, key, value) in expected {
        wanted.entry((*entity).clone()).or_default().insert(key.to_string(), *value);
    }
    eventually(&format!("{wanted:?}"), async || {
        admin.describe_client_quotas(filter.clone()).await.unwrap() == wanted
    })
    .await;
}

async fn client_quotas_are_set_filtered_validated_and_removed(kafka: Backend) {
    let (admin, name) = (kafka.client().await.admin(), unique_name("user"));
    let (user, client) = (QuotaEntity::user(&name), QuotaEntity::client_id(&name));
    let (both, each) =
        (user.clone().and(client.clone()), user.clone().and(QuotaEntity::default_client_id()));
    let rate = |value: f64| QuotaChanges::new().set(RATE, value);
    let changes = [(&user, 1.0), (&client, 2.0), (&both, 3.0), (&each, 4.0)];
    let more = (user.clone(), QuotaChanges::new().set(SHARE, 12.5));
    let changes = changes.map(|(entity, value)| (entity.clone(), rate(value)));
    assert_eq!(
        admin.alter_client_quotas(changes.into_iter().chain([more])).await.all().unwrap().len(),
        4
    );

    let alone = [(&user, RATE, 1.0), (&user, SHARE, 12.5)];
    let paired = [(&both, RATE, 3.0), (&each, RATE, 4.0)];
    await_quotas(&admin, of(&user), &[alone, paired].concat()).await;
    await_quotas(&admin, of(&user).strict(), &alone).await;
    await_quotas(&admin, of(&user).any_client_id(), &paired).await;
    await_quotas(&admin, of(&each), &paired[1..]).await;
    await_quotas(&admin, of(&client).any_user(), &paired[..1]).await;
    await_quotas(&admin, of(&client).strict(), &[(&client, RATE, 2.0)]).await;

    let misspelt = QuotaChanges::new().set("producer_rate", 5);
    let trials = [(user.clone(), rate(9.0)), (client.clone(), misspelt)];
    let checked = admin.validate_only().alter_client_quotas(trials).await;
    assert!(checked[&user].is_ok(), "{checked:?}");
    assert_mentions(checked[&client].as_ref().unwrap_err(), "producer_rate");
    for value in [f64::NAN, f64::INFINITY, 0.0, -1.0] {
        let error =
            admin.alter_client_quotas([(user.clone(), rate(value))]).await.all().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Usage, "{error}");
    }

    let unset = |key| QuotaChanges::new().unset(key);
    let removals = [(&user, SHARE), (&client, RATE), (&both, RATE), (&each, RATE)];
    admin
        .alter_client_quotas(removals.map(|(of, key)| (of.clone(), unset(key))))
        .await
        .all()
        .unwrap();
    await_quotas(&admin, of(&user), &alone[..1]).await;
    admin.alter_client_quotas([(user, unset(RATE))]).await.all().unwrap();
}

async fn java_reads_our_client_quotas_and_we_read_its(kafka: RealKafka) {
    let (admin, name) = (kafka.client().await.admin(), unique_name("ü ser/=,"));
    let (user, client) = (QuotaEntity::user(&name), QuotaEntity::client_id(&name));
    let mut cases = vec![
        (user.clone(), json!({"user": name}), SHARE, 0.25),
        (
            user.and(QuotaEntity::default_client_id()),
            json!({"user": name, "client-id": null}),
            RATE,
            5e9,
        ),
        (
            QuotaEntity::default_user().and(client),
            json!({"user": null, "client-id": name}),
            RATE,
            7.0,
        ),
    ];
    // These apply to the other tests too, so they are far beyond what any of them reaches.
    if kafka.is_at_least(2, 8) {
        let key = "connection_creation_rate";
        cases.push((QuotaEntity::ip("127.0.0.1"), json!({"ip": "127.0.0.1"}), key, 1e9));
        cases.push((QuotaEntity::default_ip(), json!({"ip": null}), key, 1e9));
    }
    for (entity, in_java, key, value) in cases {
        let java_sees = async |quotas: Value| {
            let read = || kafka.ask_java("describe_client_quotas", json!({"entity": in_java}));
            eventually(&format!("{quotas} in Java"), async || read().await == quotas).await;
        };
        let alter = async |changes| {
            admin.alter_client_quotas([(entity.clone(), changes)]).await.all().unwrap();
        };
        alter(QuotaChanges::new().set(key, value)).await;
        java_sees(json!({key: value})).await;
        let doubled = json!({"entity": in_java, "quotas": {key: 2.0 * value}});
        kafka.ask_java("set_client_quotas", doubled).await;
        await_quotas(&admin, of(&entity).strict(), &[(&entity, key, 2.0 * value)]).await;
        alter(QuotaChanges::new().unset(key)).await;
        java_sees(json!({})).await;
    }
}
