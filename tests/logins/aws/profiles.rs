//! The ways in which a profile gives credentials.

use super::*;

#[test]
fn a_key_is_found_in_either_file_however_it_was_saved() {
    let machine = Machine::new();
    machine.write(".aws/config", format!("[profile work]\n{}", key_lines("CONFIG")));
    assert_eq!(machine.key_id("awsProfileName=work"), "CONFIG");

    let text =
        format!("\u{feff}[work] \r\n AWS_ACCESS_KEY_ID=SAVED \r\n AWS_Secret_Access_Key={SECRET}");
    machine.write("keys", text);
    let machine = machine.with("AWS_SHARED_CREDENTIALS_FILE", "~/keys").with("AWS_PROFILE", "work");
    assert_eq!(machine.key_id(""), "SAVED");
}

#[test]
fn a_process_gives_credentials_and_nothing_of_it_is_shown() {
    let machine = Machine::new();
    let running = |command: &str| {
        machine.write(".aws/config", format!("[default]\ncredential_process = {command}"));
        machine.aws("")
    };
    let answer = machine.write("the answer", key_json("PROCESS"));
    let message = running(&format!("PASSWORD={SECRET} cat \"{answer}\"")).result.unwrap();
    assert_eq!(scope(&message)[0], "PROCESS");

    running("echo hunter2 >&2 && exit 3").assert_outage(&["credential_process", "status: 3"]);
    running("echo hunter2").assert_refused(&["credential_process", "not JSON"]);
    running("echo {}").assert_refused(&["credential_process", "Version"]);
    running("yes hunter2").assert_refused(&["credential_process", "4 MiB"]);
}

#[test]
fn roles_are_assumed_in_turn_from_any_source() {
    let machine = Machine::new();
    let (sts, instance) = (sts(), instance());
    let machine = machine.with("AWS_ENDPOINT_URL", &sts.url).with_instance(&instance);
    let (answer, token) =
        (machine.write("key", key_json("PROCESS")), machine.write("token", SECRET));
    let config = format!(
        "[profile outer]\nrole_arn = {ROLE}/outer\nsource_profile = inner\nexternal_id = hunter2-id
         role_session_name = nightly\nduration_seconds = 900
         [profile inner]\nrole_arn = {ROLE}/inner\nsource_profile = process
         [profile process]\ncredential_process = cat '{answer}'
         [profile own]\nrole_arn = {ROLE}/own\nsource_profile = own\n{}
         [profile hosted]\nrole_arn = {ROLE}/hosted\ncredential_source = Ec2InstanceMetadata
         [profile web]\nrole_arn = {ROLE}/web\nweb_identity_token_file = {token}",
        key_lines("OWN")
    );
    machine.write(".aws/config", config);
    let requests_of = |profile: &str| {
        assert_eq!(machine.key_id(&format!("awsProfileName={profile}")), key_of_role(profile));
        sts.take_requests()
    };

    let [inner, outer] = &requests_of("outer")[..] else { panic!("two roles are assumed") };
    assert_eq!((signer(inner).0, signer(outer).0), ("PROCESS", key_of_role("inner").as_str()));
    assert_eq!(outer.headers["x-amz-security-token"], "hunter2-token");
    let sent = ["ExternalId", "RoleSessionName", "DurationSeconds"].map(|it| &outer.parameters[it]);
    assert_eq!(sent, ["hunter2-id", "nightly", "900"]);
    assert_eq!(signer(&requests_of("own")[0]).0, "OWN");
    assert_eq!(signer(&requests_of("hosted")[0]).0, "INSTANCE");
    assert_eq!(requests_of("web")[0].parameters["WebIdentityToken"], SECRET);
}

#[test]
fn a_profile_that_cannot_work_says_why() {
    let machine = Machine::new().with_key("UNWANTED");
    for (lines, reason) in [
        ("source_profile = work", "circle"),
        ("source_profile = gone", "profile gone"),
        ("", "needs source_profile"),
        (
            "source_profile = a\ncredential_source = Environment",
            "source_profile and credential_source",
        ),
        ("credential_source = EcsContainer", "EcsContainer, is not set up"),
        ("credential_source = Environment\nmfa_serial = 1", "mfa_serial"),
        ("credential_source = Environment\nduration_seconds = 1h", "duration_seconds"),
    ] {
        machine.write(".aws/config", format!("[profile work]\nrole_arn = {ROLE}/a\n{lines}"));
        machine.aws("awsProfileName=work").assert_refused(&["the AWS profile", reason]);
    }
}

#[test]
fn a_single_sign_on_is_taken_from_the_cache_of_awss_command_line() {
    /// It is named by the SHA-1 hash of the session's name.
    const CACHE: &str = ".aws/sso/cache/e274eeff768c6396088ec6eb091f4bf4d47ab1e0.json";
    let machine = Machine::new();
    let portal =
        Server::start(|request| match request.headers["x-amz-sso_bearer_token"].as_str() {
            SECRET => {
                let key = json!({"accessKeyId": "SSO", "secretAccessKey": SECRET,
                             "sessionToken": SECRET, "expiration": 4_000_000_000_000_u64});
                (200, json!({"roleCredentials": key}).to_string())
            }
            _ => (401, json!({"message": "Session token not found"}).to_string()),
        });
    let machine = machine.with("AWS_ENDPOINT_URL_SSO", &portal.url);
    machine.write(
        ".aws/config",
        "[default]\nsso_session = work\nsso_account_id = 123456789012\nsso_role_name = Reader\n\
         [sso-session work]\nsso_region = eu-west-1\nsso_start_url = https://start.test\n",
    );
    machine.aws("").assert_refused(&["profile default", "aws sso login"]);
    machine.write(CACHE, json!({"accessToken": SECRET, "expiresAt": "2020-01-01T00:00:00Z"}));
    machine.aws("").assert_refused(&["aws sso login"]);
    machine.write(CACHE, json!({"accessToken": "revoked", "expiresAt": FAR_FUTURE}));
    machine.aws("").assert_refused(&["Session token not found", "aws sso login"]);

    machine.write(CACHE, json!({"accessToken": SECRET, "expiresAt": FAR_FUTURE}));
    assert_eq!(machine.key_id(""), "SSO");
    let request = portal.take_requests().pop().unwrap();
    assert_eq!(
        (&*request.path, &*request.parameters["role_name"]),
        ("/federation/credentials", "Reader")
    );
}
