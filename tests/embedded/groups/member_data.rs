//! Groups with a member of another make, whose bytes make no sense.

use bytes::{BufMut, Bytes};
use kafka_protocol::messages::join_group_request::JoinGroupRequestProtocol;
use kafka_protocol::messages::sync_group_request::SyncGroupRequestAssignment;
use kafka_protocol::messages::{
    GroupId, JoinGroupRequest, JoinGroupResponse, RequestHeader, ResponseHeader, SyncGroupRequest,
};
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, Request};
use test_support::embedded::*;
use test_support::team::on_world::*;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

/// The last at which a join needs no member id first.
const VERSION: i16 = 3;
const NO_TOPICS: &[u8] = &[0, 0, 0, 0, 0, 0, 0xff, 0xff, 0xff, 0xff];
const MALFORMED: [&[u8]; 4] = [
    &[0],
    &[0, 0, 0x7f, 0xff, 0xff, 0xff],
    &[0, 0, 0, 0, 0, 1, 0x7f, 0xff, b'a'],
    &[0, 0, 0, 0, 0, 1, 0, 2, 0xc3, 0x28, 0, 0, 0, 0, 0, 0, 0, 0],
];

async fn ask_coordinator<R: Request>(team: &Team<World>, request: R) -> R::Response {
    let bootstrap = team.bootstrap();
    let address = bootstrap.split(',').nth(team.coordinator(GROUP) as usize - 1).unwrap();
    let (host, port) = address.rsplit_once(':').unwrap();
    let mut stream = team.connector()(host.into(), port.parse().unwrap()).await.unwrap();

    let mut frame = Vec::new();
    let header = RequestHeader::default().with_request_api_key(R::KEY);
    let header = header.with_request_api_version(VERSION);
    header.encode(&mut frame, R::header_version(VERSION)).unwrap();
    request.encode(&mut frame, VERSION).unwrap();
    stream.write_u32(frame.len() as u32).await.unwrap();
    stream.write_all(&frame).await.unwrap();

    let mut frame = vec![0; stream.read_u32().await.unwrap() as usize];
    stream.read_exact(&mut frame).await.unwrap();
    let mut frame = Bytes::from(frame);
    ResponseHeader::decode(&mut frame, R::Response::header_version(VERSION)).unwrap();
    R::Response::decode(&mut frame, VERSION).unwrap()
}

async fn join(
    team: &Team<World>,
    member_id: &str,
    subscription: &'static [u8],
) -> JoinGroupResponse {
    let name = if team.protocol == Protocol::Eager { "range" } else { "cooperative-sticky" };
    let offer = JoinGroupRequestProtocol::default().with_name(name.into());
    let request = JoinGroupRequest::default()
        .with_group_id(GroupId(GROUP.into()))
        .with_member_id(member_id.to_owned().into())
        .with_session_timeout_ms(SESSION.as_millis() as i32)
        .with_rebalance_timeout_ms(POLL_INTERVAL.as_millis() as i32)
        .with_protocol_type("consumer".into())
        .with_protocols(vec![offer.with_metadata(subscription.into())]);
    let joined = ask_coordinator(team, request).await;
    assert_eq!(joined.error_code, codes::NONE);
    joined
}

/// Leads a group of two, and gives the other member `assignment`. Then it falls silent.
async fn member_given(team: &Team<World>, assignment: Bytes) -> Member {
    let leader_id = join(team, "", NO_TOPICS).await.member_id;
    let member = team.join("a").await;
    sleep(seconds(1)).await;
    let joined = join(team, &leader_id, NO_TOPICS).await;
    let assignments = joined.members.into_iter().map(|member| {
        let share = SyncGroupRequestAssignment::default().with_member_id(member.member_id);
        share.with_assignment(assignment.clone())
    });
    let request = SyncGroupRequest::default()
        .with_group_id(GroupId(GROUP.into()))
        .with_member_id(leader_id)
        .with_generation_id(joined.generation_id)
        .with_assignments(assignments.collect());
    assert_eq!(ask_coordinator(team, request).await.error_code, codes::NONE);
    member
}

fn assignment_of(topic: &str, partition: i32) -> Bytes {
    let mut bytes = vec![0, 0, 0, 0, 0, 1];
    bytes.put_i16(topic.len() as i16);
    bytes.put_slice(topic.as_bytes());
    [1, partition, -1].into_iter().for_each(|number| bytes.put_i32(number));
    bytes.into()
}

#[test]
fn a_malformed_subscription_is_reported_and_the_group_reads_on() {
    simulate(async || {
        for (protocol, bytes) in
            Protocol::CLASSIC.into_iter().flat_map(|p| MALFORMED.map(|b| (p, b)))
        {
            let team = Team::new(protocol);
            let mut leader = team.reading_member("a").await;
            let (stranger, error) = tokio::join!(join(&team, "", bytes), leader.next_error());
            assert_eq!(error.kind(), ErrorKind::Protocol);
            assert!(error.to_string().contains(&*stranger.member_id), "{error}");

            team.assert_reading([&mut leader]).await;
            assert_eq!(team.repeats(), 0);
        }
    });
}

#[test]
fn a_malformed_assignment_is_reported_until_its_sender_is_gone() {
    simulate(async || {
        let impossible = [assignment_of(TOPIC, -1), assignment_of("no such name", 0)];
        for bytes in MALFORMED.map(Bytes::from).into_iter().chain(impossible) {
            let team = Team::new(Protocol::Eager);
            let mut member = member_given(&team, bytes).await;
            member.run_for(seconds(10)).await;
            assert!((8..=12).contains(&member.errors.len()), "{:?}", member.errors);
            assert!(member.errors.iter().all(|e| e.to_string().contains("malformed assignment")));

            settle([&mut member], [2]).await;
        }
    });
}

#[test]
fn partitions_of_a_topic_that_was_not_asked_for_are_not_read() {
    simulate(async || {
        for protocol in Protocol::CLASSIC {
            let team = Team::new(protocol);
            team.create_topic("payroll", 1);
            let mut member = member_given(&team, assignment_of("payroll", 0)).await;
            member.run_for(seconds(10)).await;
            assert_eq!(member.assignment(), []);
            assert!(team.sent(Api::JoinGroup).len() < 10);
            team.assert_reading([&mut member]).await;
        }
    });
}
