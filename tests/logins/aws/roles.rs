//! The role of `awsRoleArn`.

use super::*;

fn assuming(machine: &Machine, sts: &Server, options: &str) -> Outcome {
    let machine = machine.with_key("CALLER").with("AWS_ENDPOINT_URL_STS", &sts.url);
    machine.aws(&format!("awsRoleArn=\"{ROLE}/billing\" {options}"))
}

#[test]
fn every_option_reaches_sts() {
    let (machine, sts) = (Machine::new(), sts());
    let options = "awsRoleSessionName=nightly awsRoleExternalId=hunter2-id awsStsRegion=us-west-2 \
        awsRoleAccessKeyId=GIVEN awsRoleSecretAccessKey=hunter2 awsRoleSessionToken=hunter2-given";
    let message = assuming(&machine, &sts, options).result.unwrap();

    assert_eq!([&scope(&message)[0], &scope(&message)[2]], [&key_of_role("billing"), "eu-west-1"]);
    let request = sts.take_requests().remove(0);
    assert_eq!(signer(&request), ("GIVEN", "us-west-2"));
    assert_eq!(request.headers["x-amz-security-token"], "hunter2-given");
    let sent = ["RoleSessionName", "ExternalId"].map(|name| &request.parameters[name]);
    assert_eq!(sent, ["nightly", "hunter2-id"]);
}

#[test]
fn by_default_the_session_has_one_name_and_the_nearest_sts_is_asked() {
    let (machine, sts) = (Machine::new(), sts());
    for (machine, options, region) in [
        (machine.clone(), "", "eu-west-1"),
        (machine.with("AWS_REGION", "us-west-2"), "", "us-west-2"),
        (machine.clone(), "awsStsRegion=aws-global", "us-east-1"),
    ] {
        assuming(&machine, &sts, options).result.unwrap();
        let request = sts.take_requests().remove(0);
        assert_eq!(signer(&request), ("CALLER", region));
        assert_eq!(request.parameters["RoleSessionName"], "aws-msk-iam-auth");
    }
}

#[test]
fn a_refused_role_names_the_cause_and_is_not_passed_over() {
    let machine = Machine::new();
    let answering = |status, code: &str, message: &str| {
        let error = format!("<Error><Code>{code}</Code><Message>{message}</Message></Error>");
        let sts = Server::always(status, format!("<ErrorResponse>{error}</ErrorResponse>"));
        assuming(&machine, &sts, "")
    };
    answering(403, "AccessDenied", "not authorized").assert_refused(&[
        "awsRoleArn",
        "AWS_ACCESS_KEY_ID",
        "not authorized",
        "trust policy",
    ]);
    answering(403, "ExpiredToken", "it is expired").assert_refused(&["renew the token"]);
    answering(403, "SignatureDoesNotMatch", "Signature expired: 1 is now earlier than 2")
        .assert_refused(&["Signature expired", "clock"]);
    answering(403, "SignatureDoesNotMatch", "It differs.\n\nx-amz-security-token:hunter2")
        .assert_refused(&["It differs.", "check the access key"]);
    answering(400, "Throttling", "Rate exceeded").assert_outage(&["Rate exceeded"]);
    answering(503, "ServiceUnavailable", "").assert_outage(&["503"]);
    assuming(&machine, &Server::always(0, ""), "").assert_outage(&["awsRoleArn", "127.0.0.1"]);
    assuming(&machine, &Server::always(403, SECRET), "").assert_refused(&["403"]);
    assuming(&machine, &sts(), "awsRoleSessionName=\"a b\"").assert_refused(&["session name"]);
}
