//! Against AWS's jar, moto's STS, and a Kafka that checks signatures with AWS's signer.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant, SystemTime};

use gracchus::admin::NewTopic;
use gracchus::sasl::{Aws, AwsCredentials};
use gracchus::{Client, ProducerRecord, Sasl};
use test_support::programs::{from_tests_run, kafka_script, output_of};
use test_support::trace::Trace;

use super::*;
use crate::cloud::{Broker, assert_says};

type Form = fn(Aws) -> Sasl;

/// As `tests/counterparts/msk-stand-in.sh` sets it.
const SESSION: Duration = Duration::from_millis(1500);
const FORMS: [(&str, Form); 2] =
    [("AWS_MSK_IAM", Sasl::aws_msk_iam), ("OAUTHBEARER", Sasl::aws_msk_oauth_bearer)];

#[tokio::test]
#[ignore = "needs AWS's jar: run tests/run"]
async fn messages_equal_those_of_awss_jar() {
    let mut judge = Machine::new().judge("AwsMessages");
    let hosts = [
        (HOST, "eu-west-1"),
        ("boot-Abc1.c2.kafka-serverless.us-gov-west-1.amazonaws.com", "us-gov-west-1"),
        ("b-2.orders.abc.c3.kafka.cn-north-1.amazonaws.com.cn", "cn-north-1"),
    ];
    let long = "Fw+/".repeat(1000);
    let keys = [
        ("AKIAEXAMPLE", "hunter2", ""),
        ("ASIAEXAMPLE", "hunter2/+=", long.as_str()),
        ("A B+é", "hunter2 密码\"\\", "a b+c/d=e&f=?g%20h~i*j'k\"l\\m,n:o#é密😀"),
    ];
    for (mechanism, form) in FORMS {
        for ((host, region), (id, secret, token)) in
            hosts.iter().flat_map(|it| keys.map(|key| (it, key)))
        {
            let key = AwsCredentials::new(id, secret).session_token(token);
            let sasl = form(Aws::from_credentials(key));
            let question = json!({"mechanism": mechanism, "host": host, "region": region,
                                  "id": id, "secret": secret, "token": token});
            // Neither side's clock can be set, so both sign until they do so in the same second.
            for attempt in 0.. {
                let [ours, theirs] =
                    [Broker::default().log_in(host, &sasl).await.unwrap(), judge.ask(&question)];
                let times =
                    |it| ["x-amz-date", "x-amz-expires"].map(|name| fields(it)[name].clone());
                if times(&ours) == times(&theirs) || attempt == 20 {
                    assert_eq!(without_agent(&ours), without_agent(&theirs));
                    break;
                }
            }
        }
    }
}

/// A URL is compared as it is spelt, but for the order of its parameters.
fn without_agent(message: &str) -> Vec<String> {
    let mut parts = match message.starts_with('{') {
        true => Vec::from_iter(fields(message).iter().map(|(name, it)| format!("{name}={it}"))),
        false => {
            let url = decoded(bearer_token(message)).replace("/?", "?");
            url.split(['?', '&']).map(str::to_owned).collect()
        }
    };
    parts.sort();
    let agent = parts.iter().position(|part| part.to_lowercase().starts_with("user-agent="));
    parts.remove(agent.unwrap());
    parts
}

fn at_moto(machine: &Machine) -> Machine {
    let key = from_tests_run("GRACCHUS_MOTO_KEY");
    let (id, secret) = key.split_once(':').unwrap();
    machine
        .with("AWS_ENDPOINT_URL_STS", from_tests_run("GRACCHUS_MOTO"))
        .with("AWS_ACCESS_KEY_ID", id)
        .with("AWS_SECRET_ACCESS_KEY", secret)
}

#[test]
#[ignore = "needs moto: run tests/run"]
fn motos_sts_gives_roles_only_for_the_right_key_and_external_id() {
    let machine = at_moto(&Machine::new());
    let guarded = format!("awsRoleArn=\"{ROLE}/guarded\"");
    let with_id = format!("{guarded} awsRoleExternalId=\"hunter2:/+=\"");
    let message = machine.aws(&with_id).result.unwrap();
    assert!(scope(&message)[0].starts_with("ASIA"));
    assert!(fields(&message).contains_key("x-amz-security-token"));

    let with_other_id = format!("{guarded} awsRoleExternalId=other");
    machine.aws(&with_other_id).assert_refused(&["awsRoleArn", "AccessDenied", "external id"]);
    let wrong = machine.with("AWS_SECRET_ACCESS_KEY", SECRET);
    wrong.aws(&with_id).assert_refused(&["SignatureDoesNotMatch", "AWS_ACCESS_KEY_ID"]);
}

/// moto checks the second request's signature, which the first role's credentials made.
#[test]
#[ignore = "needs moto: run tests/run"]
fn motos_sts_accepts_the_credentials_that_it_gave() {
    let machine = at_moto(&Machine::new());
    let config = format!(
        "[profile first]\nrole_arn = {ROLE}/open\ncredential_source = Environment
         [profile second]\nrole_arn = {ROLE}/open\nsource_profile = first
         [profile web]\nrole_arn = {ROLE}/open\nweb_identity_token_file = {}
         [profile after-web]\nrole_arn = {ROLE}/open\nsource_profile = web",
        machine.write("token", SECRET)
    );
    machine.write(".aws/config", config);
    for profile in ["second", "after-web"] {
        assert!(machine.key_id(&format!("awsProfileName={profile}")).starts_with("ASIA"));
    }
}

/// The broker takes a key's id for the principal, and knows its secret from it.
fn key_of(principal: &str) -> AwsCredentials {
    AwsCredentials::new(principal, format!("{SECRET}/{principal}")).session_token("hunter2+/= é")
}

fn ask_cluster(question: [&str; 2]) -> String {
    let cluster = from_tests_run("GRACCHUS_MSK_CLUSTER");
    output_of(kafka_script().args(question).env("GRACCHUS_CLUSTER", cluster))
}

async fn connect(form: Form, aws: Aws) -> gracchus::Result<Client> {
    let builder = Client::builder(ask_cluster(["address", "sasl_plaintext"]));
    builder.sasl(form(aws.region("eu-west-1"))).connect().await
}

#[tokio::test]
#[ignore = "needs a Kafka with AWS's signer: run tests/run"]
async fn kafka_refuses_a_wrong_secret() {
    for (_, form) in FORMS {
        let aws = Aws::from_credentials(AwsCredentials::new("alice", SECRET));
        let error = connect(form, aws).await.unwrap_err();
        assert!(!error.is_retriable());
        assert_says(error, &["Access denied", "kafka-cluster:Connect"]);
    }
}

/// Writes for three of the broker's sessions, and gives the log. No record may fail or repeat.
#[tokio::main(flavor = "current_thread")]
async fn write_across_sessions(form: Form, aws: Aws) -> String {
    let trace = Trace::default();
    let _tracing = tracing::dispatcher::set_default(&trace.dispatch());
    let (client, topic) = (connect(form, aws).await.unwrap(), format!("t{}", fastrand::u64(..)));
    client.admin().create_topics([NewTopic::new(&topic)]).await.all().unwrap();
    let (producer, mut first_written) = (client.producer().build().unwrap(), None);
    for offset in 0.. {
        let record = ProducerRecord::to(&topic).value("v");
        assert_eq!(producer.send(record).await.unwrap().await.unwrap().offset(), Some(offset));
        if first_written.get_or_insert_with(Instant::now).elapsed() > 3 * SESSION {
            break;
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    trace.text()
}

/// The forms run side by side, since they mostly wait.
fn in_both_forms(test: fn(Form)) {
    std::thread::scope(|scope| {
        for (_, form) in FORMS {
            scope.spawn(move || test(form));
        }
    });
}

#[test]
#[ignore = "needs a Kafka with AWS's signer: run tests/run"]
fn sessions_are_renewed() {
    in_both_forms(|form| {
        let log = write_across_sessions(form, Aws::from_credentials(key_of("alice")));
        assert!(!log.contains("cannot renew"));
        assert_says(log, &["renewal=true"]);
    });
}

/// EKS Pod Identity gives each set of credentials another session name, and so another principal.
#[test]
#[ignore = "needs a Kafka with AWS's signer: run tests/run"]
fn a_change_of_principal_costs_a_connection_and_no_record() {
    in_both_forms(|form| {
        let (pod, calls) = (fastrand::u64(..), AtomicUsize::new(0));
        let aws = Aws::from_provider(move || {
            let key = key_of(&format!("{pod}-{}", calls.fetch_add(1, Relaxed)));
            async { Ok::<_, String>(key.expires_at(SystemTime::now() + SESSION)) }
        });
        assert!(!write_across_sessions(form, aws).contains(SECRET));

        // Kafka does not always tell the client why it hangs up.
        let refusal = format!("Cannot change principals during re-authentication from User.{pod}-");
        assert!(ask_cluster(["log", "1"]).contains(&refusal));
    });
}
