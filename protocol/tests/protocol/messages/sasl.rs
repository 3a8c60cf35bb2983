//! SaslHandshake and SaslAuthenticate.

use gracchus_protocol::messages::sasl::*;
use kafka_protocol::messages as kafka;

use super::*;

#[test]
fn a_handshake_names_one_mechanism_and_learns_all() {
    let strategy = |_| (any_text(), any_error(true), vec(any_text(), 0..3));
    at_every_version(1..=1, strategy, |version, (mechanism, error, mechanisms)| {
        let expected = kafka::SaslHandshakeRequest::default().with_mechanism(text(&mechanism));
        assert_broker_reads(&SaslHandshakeRequest { mechanism: &mechanism }, version, expected);

        let response = kafka::SaslHandshakeResponse::default()
            .with_error_code(code(error))
            .with_mechanisms(each(&mechanisms, |name| text(name)));
        let frame = response_frame(&response, version, &Tags::new());
        let expected = SaslHandshakeResponse { error, mechanisms };
        assert_we_read::<SaslHandshakeRequest>(frame, version, expected, false);
    });
}

#[test]
fn a_mechanisms_messages_pass_unchanged() {
    let strategy = |version| {
        let lifetime = maybe(version >= 1, 1..=i64::MAX);
        (any_bytes(), any_error(true), maybe(true, any_text()), lifetime, any_tags())
    };
    at_every_version(0..=2, strategy, |version, (message, error, error_message, millis, tags)| {
        let expected = kafka::SaslAuthenticateRequest::default().with_auth_bytes(message.clone());
        assert_broker_reads(&SaslAuthenticateRequest { message: &message }, version, expected);

        let response = kafka::SaslAuthenticateResponse::default()
            .with_error_code(code(error))
            .with_error_message(error_message.as_deref().map(text))
            .with_auth_bytes(message.clone())
            .with_session_lifetime_ms(millis.unwrap_or(0))
            .with_unknown_tagged_fields(tags.clone());
        let session_lifetime = millis.map(|millis| Duration::from_millis(millis as u64));
        let expected = SaslAuthenticateResponse { error, error_message, message, session_lifetime };
        let frame = response_frame(&response, version, &tags);
        assert_we_read::<SaslAuthenticateRequest>(frame, version, expected, false);
    });
}

#[test]
fn a_session_that_has_run_out_already_is_not_an_endless_one() {
    let response = kafka::SaslAuthenticateResponse::default().with_session_lifetime_ms(-3);
    let frame = response_frame(&response, 2, &Tags::new());
    let reply = decode_response::<SaslAuthenticateRequest>(&frame, 2).unwrap();
    assert_eq!(reply.response.session_lifetime, Some(Duration::ZERO));
}
