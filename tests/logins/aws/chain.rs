//! Which source a login takes, and that it never takes another when that one fails.

use super::*;

const FULL_URI: &str = "AWS_CONTAINER_CREDENTIALS_FULL_URI";

#[test]
fn each_source_comes_before_the_next() {
    let machine = Machine::new();
    let (instance, container, sts) = (instance(), Server::always(200, key_json("POD")), sts());
    let machine = machine.with_instance(&instance).with("AWS_ENDPOINT_URL_STS", &sts.url);
    machine.write(".aws/config", "[default]\nregion = us-east-2");
    assert_eq!(machine.with("AWS_ACCESS_KEY_ID", " ").key_id(""), "INSTANCE");

    let machine = machine.with(FULL_URI, &container.url);
    assert_eq!(machine.key_id(""), "POD");

    machine.write(".aws/credentials", format!("[default]\n{}", key_lines("PROFILE")));
    assert_eq!(machine.key_id(""), "PROFILE");

    let machine = machine
        .with("AWS_WEB_IDENTITY_TOKEN_FILE", machine.write("token", SECRET))
        .with("AWS_ROLE_ARN", format!("{ROLE}/web"));
    assert_eq!(machine.key_id(""), key_of_role("web"));

    let machine = machine.with_key("VARIABLE").with("AWS_SESSION_TOKEN", "hunter2+/=\r\n");
    let message = machine.aws("").result.unwrap();
    assert_eq!(scope(&message)[0], "VARIABLE");
    assert_eq!(fields(&message)["x-amz-security-token"], "hunter2+/=");

    assert_eq!(machine.key_id("awsProfileName=default"), "PROFILE");
}

#[test]
fn a_source_that_fails_does_not_give_way_to_the_next() {
    let machine = Machine::new();
    let instance = instance();
    let machine = machine.with_instance(&instance);
    let web = machine.with("AWS_WEB_IDENTITY_TOKEN_FILE", SECRET);

    (machine.with("AWS_ACCESS_KEY_ID", "A").aws("")).assert_refused(&["not AWS_SECRET_ACCESS_KEY"]);
    web.aws("").assert_refused(&["AWS_WEB_IDENTITY_TOKEN_FILE", "needs AWS_ROLE_ARN"]);
    (web.with("AWS_ROLE_ARN", format!("{ROLE}/web")).aws("")).assert_refused(&["no such file"]);
    (machine.with("AWS_PROFILE", "typo").aws("")).assert_refused(&["profile typo", "AWS_PROFILE"]);
    machine.aws("awsProfileName=typo").assert_refused(&["profile typo", "awsProfileName"]);
    (machine.with("AWS_CONFIG_FILE", "/").aws("")).assert_refused(&["AWS_CONFIG_FILE", "be read"]);
    (machine.with(FULL_URI, Server::always(403, SECRET).url).aws(""))
        .assert_refused(&[FULL_URI, "403"]);
    (machine.with(FULL_URI, Server::always(503, "").url).aws("")).assert_outage(&[FULL_URI, "503"]);
    machine.write(".aws/credentials", format!("[default]\naws_secret_access_key {SECRET}"));
    machine.aws("").assert_refused(&["~/.aws/credentials: line 2"]);

    assert!(instance.take_requests().is_empty());
}

#[test]
fn a_profile_that_goes_missing_does_not_give_way_to_the_instance() {
    let machine = Machine::new().with_instance(&instance());
    machine.write(".aws/config", "[default]\ncredential_process = rm ~/.aws/config && false");
    machine.waiting().aws("").assert_refused(&["profile default", "in neither"]);
}

#[test]
fn missing_credentials_name_the_ways_to_give_some() {
    let machine = Machine::new();
    let instance = instance();
    let disabled = machine.with_instance(&instance).with("AWS_EC2_METADATA_DISABLED", "True");
    disabled.aws("").assert_refused(&["no AWS credentials", "AWS_PROFILE", "AWS_ACCESS_KEY_ID"]);
    assert!(instance.take_requests().is_empty());

    let silent = machine.with_instance(&Server::always(0, ""));
    silent.aws("").assert_outage(&["no AWS credentials", "metadata server", "AWS_PROFILE"]);
}

#[test]
fn a_container_shows_its_token_and_keeps_its_url_out_of_the_log() {
    let machine = Machine::new();
    let agent = Server::always(200, key_json("POD"));
    let machine = machine
        .with(FULL_URI, format!("{}/v2/{SECRET}", agent.url))
        .with("AWS_CONTAINER_AUTHORIZATION_TOKEN", "hunter2-fixed");
    let file = machine.write("token", "hunter2-rotated\n");
    machine.key_id("");
    let message = machine.with("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", file).aws("").result;

    assert_eq!(fields(&message.unwrap())["x-amz-security-token"], "hunter2-token");
    let tokens = agent.take_requests().into_iter().map(|it| it.headers["authorization"].clone());
    assert_eq!(Vec::from_iter(tokens), ["hunter2-fixed", "hunter2-rotated"]);
}

#[test]
fn an_answer_that_cannot_be_used_says_why() {
    let machine = Machine::new();
    let answering = |name: &str, value: Value| {
        let mut answer = key_json("POD");
        answer[name] = value;
        machine.with(FULL_URI, Server::always(200, answer).url).aws("")
    };
    answering("Expiration", "2020-01-01T00:00:00Z".into()).assert_outage(&["expired", "clock"]);
    answering("Expiration", "-009999-01-30T00:00:00Z".into()).assert_outage(&["expired"]);
    answering("Expiration", SECRET.into()).assert_refused(&[FULL_URI, "Expiration is not a time"]);
    answering("AccessKeyId", 7.into()).assert_refused(&[FULL_URI, "no AccessKeyId"]);
}

#[test]
fn the_region_is_the_hosts_or_else_the_environments_or_the_profiles() {
    let machine = Machine::new().with_key("A");
    let elsewhere = properties("").replace(HOST, "kafka.test");
    let region =
        |machine: &Machine, text: &str| scope(&machine.log_in(text).result.unwrap()).remove(2);
    machine.log_in(&elsewhere).assert_refused(&["kafka.test", "AWS_REGION"]);

    machine.write(".aws/config", "[default]\nregion = us-east-2");
    assert_eq!(region(&machine, &elsewhere), "us-east-2");
    let machine = machine.with("AWS_DEFAULT_REGION", "us-west-1");
    assert_eq!(region(&machine, &elsewhere), "us-west-1");
    let machine = machine.with("AWS_REGION", "us-west-2");
    assert_eq!(region(&machine, &elsewhere), "us-west-2");
    assert_eq!(region(&machine, &properties("")), "eu-west-1");

    let mistyped = machine.with("AWS_REGION", "us-west2");
    mistyped.log_in(&elsewhere).assert_refused(&["AWS_REGION is not a region"]);
}
