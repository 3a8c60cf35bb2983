//! A file that needs a Cargo feature which is left out gets an error that names the feature.
//!
//! A build of the whole workspace has every feature, so these run in a plain `cargo test` alone.

use super::assert_mentions;

#[tokio::test]
async fn the_error_names_the_feature() {
    let store = format!("{}/{}.jks", env!("CARGO_TARGET_TMPDIR"), std::process::id());
    std::fs::write(&store, b"\xfe\xed\xfe\xed\0\0\0\x02").unwrap();
    let sasl = |mechanism| format!("security.protocol=SASL_PLAINTEXT\nsasl.mechanism={mechanism}");
    for (text, feature) in [
        (format!("security.protocol=SSL\nssl.truststore.location={store}"), "key-stores"),
        (sasl("OAUTHBEARER\nsasl.oauthbearer.token.endpoint.url=http://127.0.0.1:1"), "oidc"),
        (sasl("AWS_MSK_IAM"), "aws-msk"),
        (
            sasl(
                "OAUTHBEARER\nsasl.login.callback.handler.class=IAMOAuthBearerLoginCallbackHandler",
            ),
            "aws-msk",
        ),
        (sasl("OAUTHBEARER\nsasl.login.callback.handler.class=GcpLoginCallbackHandler"), "gcp"),
        (sasl("GSSAPI"), "kerberos"),
        ("proxy.url=socks5://127.0.0.1:1".into(), "proxy"),
    ] {
        let error = super::refusal(&text).await;
        assert_mentions(error, &[&format!("enable the feature \"{feature}\"")]);
    }
    std::fs::remove_file(store).unwrap();
}
