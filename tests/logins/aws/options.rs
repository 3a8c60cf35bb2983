//! The JAAS line.

use super::*;
use crate::cloud::assert_says;

#[test]
fn options_that_leave_the_identity_in_doubt_are_refused() {
    let machine = Machine::new().with_key("UNWANTED");
    for (options, reason) in [
        ("awsProfileName=a awsRoleArn=hunter2", "two identities"),
        ("awsRoleARN=hunter2", "awsRoleARN is no option"),
        ("awsRoleAccessKeyId=a awsRoleSecretAccessKey=hunter2", "needs all of"),
        ("awsRoleArn=a awsRoleSecretAccessKey=hunter2", "needs all of"),
        ("awsAddDefaultProviders=false", "needs awsProfileName or awsRoleArn"),
        ("awsAddDefaultProviders=hunter2", "expected one of true"),
        ("awsMskRegionProvider=hunter2", "set AWS_REGION"),
    ] {
        machine.aws(options).assert_refused(&["sasl.jaas.config", reason]);
    }
    machine.aws("awsStsRegion=hunter2").assert_refused(&["awsStsRegion", "not a region"]);
}

#[test]
fn harmless_options_pass_and_foreign_ones_are_warned_of() {
    let machine = Machine::new().with_key("A");
    let quiet = machine.aws("awsDebugCreds=true awsMaxRetries=7 awsProfileName=\"\"");
    assert!(quiet.result.is_ok() && !quiet.log.contains("WARN"), "{quiet:?}");

    let options = "password=hunter2 awsRoleExternalId=hunter2";
    let loud = machine.log_in(&(properties(options) + "\nhttps.ca.location=ca.pem"));
    assert!(loud.result.is_ok());
    assert_says(loud.log, &["options without effect", "https.ca.location", "without awsRoleArn"]);
}

#[test]
fn the_oauthbearer_form_is_chosen_by_its_handler() {
    let machine = Machine::new();
    machine.write(".aws/credentials", format!("[work]\n{}", key_lines("WORK")));
    let text = properties("awsProfileName=work")
        .replace("=AWS_MSK_IAM", "=OAUTHBEARER")
        .replace("IAMLoginModule", "OAuthBearerLoginModule")
        .replace("IAMClientCallbackHandler", "IAMOAuthBearerLoginCallbackHandler");
    let message = machine.log_in(&text).result.unwrap();

    assert!(decoded(bearer_token(&message)).starts_with("https://kafka.eu-west-1.amazonaws.com/?"));
    assert_eq!(scope(&message)[0], "WORK");
}
