//! Clients that outlive their tickets. The node has each connection log in again every 1.5 s.

use std::time::Instant;

use tokio::time::sleep;

use super::*;

const LIFE: Duration = Duration::from_secs(6);

/// These mostly wait, so they do it together.
#[tokio::test]
#[ignore = "needs a KDC: run tests/run"]
async fn clients_outlive_their_tickets_where_they_can() {
    tokio::join!(
        a_keytab_gives_new_tickets_and_is_read_again_for_them(),
        a_cache_is_read_again_after_kinit(),
        a_renewable_ticket_is_renewed_while_the_client_idles(),
        a_running_client_reports_a_ticket_that_has_run_out(),
        a_renewed_ticket_outlasts_a_refusal_and_yields_to_kinit(),
        a_later_renewable_ticket_is_renewed_too(),
    );
}

/// Every request must succeed, up to half a life after the first ticket's end.
async fn work_past_the_first_ticket(login: Kerberos, meanwhile: impl FnOnce()) {
    let end = Instant::now() + LIFE * 3 / 2;
    let shared = builder(login);
    let client = shared.clone().connect().await.unwrap();
    meanwhile();
    while Instant::now() < end {
        create_topic(&client).await.unwrap();
        sleep(Duration::from_millis(500)).await;
    }
    assert_admitted(shared).await;
}

async fn a_keytab_gives_new_tickets_and_is_read_again_for_them() {
    let account = Account::new("+requires_preauth -maxlife 6s");
    work_past_the_first_ticket(account.by_keytab(), || account.add_keys("")).await;
    for (request, server) in [("AS_REQ", "krbtgt"), ("TGS_REQ", SERVICE)] {
        let count = account.tickets(request, server).len();
        assert!((2..=5).contains(&count), "{count} of {request}");
    }
}

async fn a_cache_is_read_again_after_kinit() {
    let account = Account::new("-allow_renewable");
    account.kinit("-l 6s");
    work_past_the_first_ticket(account.by_cache(), || account.kinit("")).await;
    assert_eq!(account.tickets("TGS_REQ", SERVICE).len(), 2);
}

async fn a_renewable_ticket_is_renewed_while_the_client_idles() {
    let account = Account::new("");
    account.kinit("-l 6s -r 1h");
    let shared = builder(account.by_cache());
    drop(shared.clone().connect().await.unwrap());
    sleep(LIFE * 3 / 2).await;
    assert!(!account.tickets("TGS_REQ", "krbtgt/KAFKA.TEST").is_empty());
    assert_admitted(shared).await;
    assert_refused(builder(account.by_cache()), &["expired"]).await;
}

async fn a_running_client_reports_a_ticket_that_has_run_out() {
    let account = Account::new("-allow_renewable");
    account.kinit("-l 6s");
    let client = builder(account.by_cache()).connect().await.unwrap();
    sleep(LIFE + Duration::from_secs(1)).await;
    let error = create_topic(&client).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Authentication, "{error}");
    assert_says(&error, &["expired", "kinit"]);
}

async fn a_renewed_ticket_outlasts_a_refusal_and_yields_to_kinit() {
    let account = Account::new("");
    let barred = [(); 2].map(|()| Account::named("kafka", HOME, "-allow_tgs_req"));
    account.kinit("-l 6s -r 1h");
    let shared = Sasl::kerberos(account.by_cache());
    drop(to_node(&shared).connect().await.unwrap());
    sleep(LIFE).await;
    assert_refused(to_host(barred[0].host(), &shared), &["policy"]).await;
    assert_admitted(to_node(&shared)).await;

    // This ticket is tried next, though it ends before the renewed one.
    account.kinit("-l 3s");
    assert_refused(to_host(barred[1].host(), &shared), &["policy"]).await;
    assert_eq!(barred.map(|service| account.logged(&[&service.name]).len()), [1, 2]);
}

async fn a_later_renewable_ticket_is_renewed_too() {
    let account = Account::new("");
    account.kinit("-l 4s");
    let shared = builder(account.by_cache());
    drop(shared.clone().connect().await.unwrap());
    sleep(Duration::from_secs(4)).await;
    account.kinit("-l 6s -r 1h");
    sleep(LIFE).await;
    assert_admitted(shared).await;
}
