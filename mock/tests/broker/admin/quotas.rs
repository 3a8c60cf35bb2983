use gracchus_mock::codes::*;
use kafka_protocol::messages::alter_client_quotas_request::{EntityData, EntryData, OpData};
use kafka_protocol::messages::describe_client_quotas_request::ComponentData;
use kafka_protocol::messages::{AlterClientQuotasRequest, DescribeClientQuotasRequest};

use super::site::{Site, text};

const RATE: &str = "producer_byte_rate";

as_in_kafka!(quotas_are_stored_and_filtered, flawed_quotas_are_refused, flawed_filters_are_refused);

pub fn entry(entity: &[(&str, Option<&str>)], changes: &[(&str, Option<f64>)]) -> EntryData {
    let entity = entity.iter().map(|(kind, name)| {
        EntityData::default().with_entity_type(text(kind)).with_entity_name(name.map(text))
    });
    let changes = changes.iter().map(|(key, value)| {
        let change = OpData::default().with_key(text(key));
        change.with_value(value.unwrap_or(0.0)).with_remove(value.is_none())
    });
    EntryData::default().with_entity(entity.collect()).with_ops(changes.collect())
}

fn filter(components: &[(&str, i8, Option<&str>)]) -> DescribeClientQuotasRequest {
    let components = components.iter().map(|(kind, match_type, name)| {
        let component = ComponentData::default().with_entity_type(text(kind));
        component.with_match_type(*match_type).with_match(name.map(text))
    });
    DescribeClientQuotasRequest::default().with_components(components.collect())
}

async fn alter(site: &Site, entries: Vec<EntryData>, validate_only: bool) -> Vec<i16> {
    let request = AlterClientQuotasRequest::default().with_entries(entries);
    let response = site.call(&request.with_validate_only(validate_only)).await;
    response.entries.iter().map(|it| it.error_code).collect()
}

async fn rates(site: &Site, filter: &DescribeClientQuotasRequest) -> Vec<i64> {
    let entries = site.call(filter).await.entries.unwrap();
    let mut rates =
        Vec::from_iter(entries.iter().flat_map(|it| &it.values).map(|it| it.value as i64));
    rates.sort();
    rates
}

async fn quotas_are_stored_and_filtered(site: &Site) {
    let name = site.name("user");
    let (user, of_user) = (("user", Some(&*name)), ("user", 0, Some(&*name)));
    let entities = [&[user][..], &[user, ("client-id", Some("c"))], &[("client-id", None), user]];
    let entries = |rates: [Option<f64>; 3]| {
        Vec::from_iter(entities.iter().zip(rates).map(|(it, rate)| entry(it, &[(RATE, rate)])))
    };
    assert_eq!(alter(site, entries([1.0, 2.0, 3.0].map(Some)), false).await, [NONE; 3]);
    assert_eq!(alter(site, entries([Some(9.0); 3]), true).await, [NONE; 3]);
    let half_valid = entry(&[user], &[("consumer_byte_rate", Some(7.0)), (RATE, Some(-1.0))]);
    assert_eq!(alter(site, vec![half_valid], false).await, [INVALID_REQUEST]);
    site.eventually(async || rates(site, &filter(&[of_user])).await, vec![1, 2, 3]).await;
    for (filter, expected) in [
        (filter(&[of_user]).with_strict(true), vec![1]),
        (filter(&[of_user, ("client-id", 0, Some("c"))]), vec![2]),
        (filter(&[of_user, ("client-id", 1, None)]), vec![3]),
        (filter(&[of_user, ("client-id", 2, None)]), vec![2, 3]),
        (filter(&[]).with_strict(true), vec![]),
    ] {
        site.check(&filter, rates(site, &filter).await, expected);
    }
    assert_eq!(alter(site, entries([None; 3]), false).await, [NONE; 3]);
    let left = async || site.call(&filter(&[of_user])).await.entries.unwrap().len();
    site.eventually(left, 0).await;
}

async fn flawed_quotas_are_refused(site: &Site) {
    let name = site.name("user");
    let (user, ip, rate) = (("user", Some(&*name)), ("ip", Some("127.0.0.1")), (RATE, Some(1.0)));
    let connections = |rate| ("connection_creation_rate", Some(rate));
    for (entity, changes, expected) in [
        (&[][..], &[rate][..], INVALID_REQUEST),
        (&[("team", Some("a"))], &[rate], INVALID_REQUEST),
        (&[("user", Some(""))], &[rate], INVALID_REQUEST),
        (&[user, ip], &[rate], INVALID_REQUEST),
        (&[user], &[("speed", Some(1.0))], INVALID_REQUEST),
        (&[user], &[("speed", None)], NONE),
        (&[user], &[], NONE),
        (&[user], &[rate, rate], INVALID_REQUEST),
        (&[user], &[(RATE, Some(0.0))], INVALID_REQUEST),
        (&[user], &[(RATE, Some(1.5))], INVALID_REQUEST),
        (&[user], &[(RATE, Some(1e30))], INVALID_REQUEST),
        (&[user], &[("request_percentage", Some(1.5))], NONE),
        (&[user], &[("controller_mutation_rate", Some(0.5))], NONE),
        (&[user], &[connections(1.0)], INVALID_REQUEST),
        (&[ip], &[rate], INVALID_REQUEST),
        (&[ip], &[connections(1e9)], NONE),
        (&[ip], &[connections(3e9)], INVALID_REQUEST),
    ] {
        let codes = alter(site, vec![entry(entity, changes)], true).await;
        site.check((entity, changes), codes, vec![expected]);
    }
    let twice = alter(site, vec![entry(&[user], &[rate]); 2], true).await;
    site.check("an entity twice", twice, vec![INVALID_REQUEST]);
}

async fn flawed_filters_are_refused(site: &Site) {
    for (components, expected) in [
        (&[("team", 2, None)][..], UNSUPPORTED_VERSION),
        (&[("", 2, None)], INVALID_REQUEST),
        (&[("user", 2, None), ("user", 1, None)], INVALID_REQUEST),
        (&[("user", 2, None), ("ip", 2, None)], INVALID_REQUEST),
        (&[("user", 0, None)], INVALID_REQUEST),
        (&[("user", 1, Some("a"))], INVALID_REQUEST),
        (&[("user", 2, Some("a"))], INVALID_REQUEST),
        (&[("user", 3, None)], INVALID_REQUEST),
    ] {
        site.check(components, site.call(&filter(components)).await.error_code, expected);
    }
}
