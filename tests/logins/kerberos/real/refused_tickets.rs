//! What follows when the KDC gives no service ticket for a ticket-granting ticket.

use super::properties::{from_file, jaas};
use super::*;

#[tokio::test]
#[ignore = "needs a KDC: run tests/run"]
async fn a_ticket_from_before_the_realms_key_was_changed_is_replaced() {
    // The other tests in this realm have keytabs, and so get over one change of its key.
    let account = Account::named("billing", "FAR.TEST", "");
    let Account { name, keytab, cache } = &account;
    account.kinit("");
    let [by_keytab, by_cache] = [account.by_keytab(), account.by_cache()].map(Sasl::kerberos);
    for shared in [&by_keytab, &by_cache] {
        assert_refused(to_host("unknown", shared), &["does not know the service"]).await;
    }
    let name_only = |name: &str| Account { name: name.into(), keytab: "".into(), cache: "".into() };
    name_only("krbtgt/FAR.TEST@FAR.TEST").administer("change_password -randkey", &[]);

    assert_admitted(to_node(&by_keytab)).await;
    assert_admitted(from_file(&jaas(&format!(
        "useTicketCache=true ticketCache=\"{cache}\" \
         useKeyTab=true keyTab=\"{keytab}\" principal=\"{name}\""
    ))))
    .await;
    assert_refused(to_host("other", &by_cache), &["the realm's key", "kinit"]).await;
    account.kinit("");
    assert_admitted(to_node(&by_cache)).await;
}

#[tokio::test]
#[ignore = "needs a KDC: run tests/run"]
async fn refusals_that_go_on_cost_one_new_ticket() {
    let account = Account::new("-requires_preauth");
    let shared = Sasl::kerberos(account.by_keytab());
    for (flag, phrase) in [("+requires_preauth", "error 60"), ("-allow_tgs_req", "policy")] {
        let service = Account::named("kafka", HOME, flag);
        assert_refused(to_host(service.host(), &shared), &[phrase]).await;
        assert_eq!(account.tickets("AS_REQ", "krbtgt").len(), 2);
    }
}

#[tokio::test]
#[ignore = "needs a KDC: run tests/run"]
async fn a_service_without_aes_is_blamed() {
    let service = Account::named("kafka", HOME, "");
    service.administer("set_string", &["session_enctypes", "arcfour-hmac"]);
    let login = Account::new("").by_keytab().service_host(service.host());
    let blame = format!("for the service {}", service.name);
    assert_refused(builder(login), &[&blame, "msDS-SupportedEncryptionTypes"]).await;
}
