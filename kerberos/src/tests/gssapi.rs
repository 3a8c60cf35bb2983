use super::*;
use crate::asn1::{self, Fields, application, fields, integer};
use crate::gssapi::{ACCEPTOR_SUBKEY, KERBEROS, REPLY_TOKEN, SENT_BY_ACCEPTOR, wrap};
use crate::messages::{AP_REP, AP_REQ, AUTHENTICATOR, ENC_AP_REP_PART, encrypted, typed};
use crate::{Established, Initiator};

const NUMBER: u32 = 77;
const FLAGS: u8 = SENT_BY_ACCEPTOR | ACCEPTOR_SUBKEY;

/// A login, and the proof that a service would seal, with a subkey of this cipher.
pub(super) fn start(cipher_number: i64) -> (Initiator, Vec<u8>) {
    let (initiator, token) = Initiator::start(&ticket("kafka/b@A")).unwrap();
    let request = &asn1::read_application(&token).unwrap().1[KERBEROS.len() + 2..];
    let sealed: Fields<'_> = asn1::read_message(request, &[AP_REQ]).unwrap().get(4).unwrap();
    let opened = key(1).decrypt(Usage::ServiceAuthenticator, sealed.get(2).unwrap()).unwrap();
    let authenticator = asn1::read_message(&opened, &[AUTHENTICATOR]).unwrap();
    let proof = fields([
        (0, authenticator.encoded(5).unwrap().to_vec()),
        (1, authenticator.encoded(4).unwrap().to_vec()),
        (2, typed(cipher_number, key(2).expose())),
        (3, integer(NUMBER)),
    ]);
    (initiator, application(ENC_AP_REP_PART, &proof))
}

pub(super) fn reply(key: &Key, proof: &[u8]) -> Vec<u8> {
    let reply = fields([(2, encrypted(key, Usage::ServiceReply, proof).unwrap())]);
    application(0, &[&KERBEROS[..], &REPLY_TOKEN, &application(AP_REP, &reply)].concat())
}

pub(super) fn established() -> Established {
    let (initiator, proof) = start(18);
    initiator.verify(&reply(&key(1), &proof)).unwrap()
}

pub(super) fn offer(layers: u8) -> Vec<u8> {
    wrap(&key(2), Usage::AcceptorWrap, FLAGS, NUMBER, &[layers, 1, 0, 0])
}

#[test]
fn a_service_must_answer_this_very_login_with_the_session_key() {
    let (initiator, proof) = start(18);
    assert_fails(initiator.verify(&reply(&key(9), &proof)), "not authentic");
    assert_fails(start(18).0.verify(&reply(&key(1), &proof)), "to another login");
    assert_fails(start(18).0.verify(b""), "malformed");
    let (initiator, proof) = start(23);
    assert_fails(initiator.verify(&reply(&key(1), &proof)), "arcfour-hmac");
}

#[test]
fn the_choice_is_signed_with_the_subkey_of_a_service_that_has_one() {
    let mut rotated = offer(7);
    rotated[7] = 12;
    rotated[16..].rotate_right(12);
    for offer in [offer(1), rotated] {
        let choice = established().choose_no_layer(&offer).unwrap();
        let number = u32::from_be_bytes(choice[12..16].try_into().unwrap());
        assert_eq!(
            choice,
            wrap(&key(2), Usage::InitiatorWrap, ACCEPTOR_SUBKEY, number, &[1, 0, 0, 0])
        );
    }
}

#[test]
fn an_offer_must_be_the_services_next_message() {
    let mut unsigned = offer(1)[..20].to_vec();
    unsigned[5] = 0;
    for forged in [
        unsigned,
        wrap(&key(1), Usage::AcceptorWrap, FLAGS, NUMBER, &[1; 4]),
        wrap(&key(2), Usage::InitiatorWrap, FLAGS, NUMBER, &[1; 4]),
        wrap(&key(2), Usage::AcceptorWrap, ACCEPTOR_SUBKEY, NUMBER, &[1; 4]),
        wrap(&key(2), Usage::AcceptorWrap, FLAGS, NUMBER + 1, &[1; 4]),
    ] {
        assert_fails(established().choose_no_layer(&forged), "not authentic");
    }
    assert_fails(established().choose_no_layer(&offer(4)), "demands a security layer");
}
