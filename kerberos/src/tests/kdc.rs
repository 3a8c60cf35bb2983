use futures_util::FutureExt;

use super::*;
use crate::asn1::{self, Fields, application, fields, integer, octets, sequence, string};
use crate::messages::{self, AS_REQ, ENC_TGS_REP_PART, KRB_ERROR, TGS_REP, TGS_REQ};
use crate::{Address, Client, Config, Keys, Network, check_answer};

const CONFIG: &str = "[libdefaults]\npermitted_enctypes = aes-sha1\n\
                      [realms]\nA = {\nkdc = a\n}\nB = {\nkdc = b\n}";

/// What the KDC is about to answer, which a test may change.
pub(super) struct Draft {
    client: Principal,
    server: Principal,
    nonce: i64,
    cipher_number: i64,
    sealing_key: Key,
    ticket: Vec<u8>,
    may_rename: bool,
}

impl Draft {
    pub fn new(server: Principal, nonce: i64) -> Self {
        let (client, ticket) = (name("alice@A"), application(1, b""));
        Self {
            client,
            server,
            nonce,
            cipher_number: 18,
            sealing_key: key(1),
            ticket,
            may_rename: false,
        }
    }

    pub fn grant(&self) -> Vec<u8> {
        let grant = fields([
            (0, messages::typed(self.cipher_number, key(1).expose())),
            (2, integer(self.nonce)),
            (5, asn1::time(in_seconds(0))),
            (7, asn1::time(in_seconds(60))),
            (9, string(&self.server.realm)),
            (10, messages::name(1, &self.server)),
        ]);
        application(ENC_TGS_REP_PART, &grant)
    }

    pub fn reply(&self, usage: Usage) -> Vec<u8> {
        let reply = fields([
            (3, string(&self.client.realm)),
            (4, messages::name(1, &self.client)),
            (5, self.ticket.clone()),
            (6, messages::encrypted(&self.sealing_key, usage, &self.grant()).unwrap()),
        ]);
        application(TGS_REP, &reply)
    }
}

struct Kdc(fn(&mut Draft));

impl Network for Kdc {
    async fn ask(&self, _: &[Address], request: &[u8]) -> Result<Vec<u8>> {
        let is_initial = asn1::read_application(request).unwrap().0 == AS_REQ;
        let body: Fields<'_> =
            asn1::read_message(request, &[AS_REQ, TGS_REQ]).unwrap().get(4).unwrap();
        let mut draft = Draft::new(messages::principal(&body, 2, 3).unwrap(), body.get(7).unwrap());
        let canonicalize = asn1::flags(1 << 16);
        draft.may_rename = request.windows(canonicalize.len()).any(|it| it == canonicalize);
        self.0(&mut draft);
        Ok(draft.reply(if is_initial { Usage::InitialReply } else { Usage::TicketReply }))
    }
}

/// Gives the same answer to every request.
pub(super) struct Parrot(pub Vec<u8>);

impl Network for Parrot {
    async fn ask(&self, _: &[Address], _: &[u8]) -> Result<Vec<u8>> {
        Ok(self.0.clone())
    }
}

pub(super) fn hints(methods: &[(i64, Vec<u8>)]) -> Vec<u8> {
    sequence(methods.iter().map(|(kind, it)| fields([(1, integer(*kind)), (2, octets(it))])))
}

pub(super) fn refusal(code: i64, text: &str, data: &[u8]) -> Vec<u8> {
    let time = asn1::time(in_seconds(0));
    application(
        KRB_ERROR,
        &fields([(4, time), (6, integer(code)), (11, string(text)), (12, octets(data))]),
    )
}

/// The outcomes of asking with a key, and with a ticket.
pub(super) fn ask(kdc: &impl Network) -> [Result<Ticket>; 2] {
    let (config, granting) = (Config::parse(CONFIG).unwrap(), ticket("krbtgt/A@A"));
    let keys = Keys { principal: name("alice@A"), version: 1, keys: vec![key(1)] };
    let client = Client::new(&config, kdc);
    [client.log_in(&keys).now_or_never(), client.ticket_to("kafka", "b", &granting).now_or_never()]
        .map(Option::unwrap)
}

#[test]
fn a_reply_must_be_to_the_request() {
    for (kdc, phrases) in [
        (Kdc(|it| it.nonce += 1), ["another request"; 2]),
        (Kdc(|it| it.server = name("other/b@A")), ["gave one of alice@A to other/b@A"; 2]),
        (Kdc(|it| it.client = name("bob@A")), ["gave one of bob@A"; 2]),
        (Kdc(|it| it.cipher_number = 23), ["arcfour-hmac"; 2]),
        (Kdc(|it| it.cipher_number = 20), ["unasked"; 2]),
        (Kdc(|it| it.sealing_key = key(2)), ["not the one that the KDC has", "not authentic"]),
    ] {
        ask(&kdc).into_iter().zip(phrases).for_each(|(outcome, it)| assert_fails(outcome, it));
    }
}

#[test]
fn large_tickets_and_names_in_another_case_pass_as_active_directory_gives_them() {
    let kdc = Kdc(|it| (it.client, it.ticket) = (name("Alice@A"), application(1, &[0; 65_000])));
    for ticket in ask(&kdc).map(Result::unwrap) {
        assert_eq!(ticket.client, name("Alice@A"));
        assert!(crate::Initiator::start(&ticket).unwrap().1.len() > 65_000);
    }
}

#[test]
fn a_kdc_that_renames_the_service_is_asked_again_without_leave_to() {
    fn rename(draft: &mut Draft, server: &str) {
        if draft.may_rename {
            draft.server = name(server);
        }
    }
    for kdc in [Kdc(|it| rename(it, "B$@A")), Kdc(|it| rename(it, "krbtgt/A@A"))] {
        let [_, outcome] = ask(&kdc);
        assert_eq!(outcome.unwrap().server, name("kafka/b@A"));
    }
}

#[test]
fn referrals_in_a_circle_end() {
    let kdc = Kdc(|it| {
        it.server = name(if it.server.realm == "A" { "krbtgt/B@A" } else { "krbtgt/A@B" })
    });
    let [_, outcome] = ask(&kdc);
    assert_fails(outcome, "more than 10 realms");
}

#[test]
fn a_demand_for_preauthentication_cannot_weaken_the_cipher_or_go_on_for_ever() {
    let wanting = |cipher: i64| [(2, vec![]), (19, sequence([fields([(0, integer(cipher))])]))];
    for (methods, phrase) in [
        (&wanting(23)[..], "wants a key of arcfour-hmac"),
        (&wanting(18), "Kerberos error 25"),
        (&[(16, vec![])], "smart card"),
    ] {
        let [outcome, _] = ask(&Parrot(refusal(25, "", &hints(methods))));
        assert_fails(outcome, phrase);
    }
}

#[test]
fn a_refusals_text_is_cut_to_one_short_line() {
    let [outcome, _] = ask(&Parrot(refusal(60, &"a\nb".repeat(9000), b"")));
    let message = outcome.unwrap_err().to_string();
    assert!(message.contains("error 60: abab") && message.len() < 500, "{message}");
}

#[test]
fn only_an_unavailable_kdc_is_passed_over() {
    assert_fails(check_answer(&refusal(29, "", b"")), "unavailable");
    check_answer(&refusal(6, "", b"")).unwrap();
}
