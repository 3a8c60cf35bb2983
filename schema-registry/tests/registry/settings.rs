//! URLs and settings, good and bad.

use gracchus::Settings;

use crate::support::ErrorKind::*;
use crate::support::*;

#[tokio::test]
async fn a_file_gives_the_same_however_it_was_saved() {
    let mock = Mock::start().await;
    mock.add("AVRO", ORDER);
    mock.require_header("Authorization", "Basic YTpiOmM=");
    let url = mock.url().replace("http", "HTTP");
    let text = format!(
        "\u{feff}bootstrap.servers=b:1\r\n schema.registry.url = {url}/ \r\n\
         basic.auth.credentials.source : user_info \r\nbasic.auth.user.info=a:b:c \r\n\
         auto.register.schemas=False\r\nuse.schema.id=-1\r\nlatest.cache.ttl.sec=-1\r\n\
         normalize.schemas=\r\nschema.registry.ssl.truststore.location=\r\nhttp.read.timeout.ms=0\r\n"
    );
    let settings = Settings::from_properties(text).unwrap();
    assert!(settings.warnings().is_empty(), "{:?}", settings.warnings());
    assert_eq!(
        Registry::from_settings(&settings).unwrap().latest("t-value").await.unwrap().id(),
        1
    );
}

#[test]
fn each_mistake_is_named_and_no_secret_is() {
    for (lines, phrase) in [
        ("schema.registry.url=", "schema.registry.url is not set"),
        ("schema.registry.url=me:hunter2@registry:8081", "neither https:// nor http://"),
        ("schema.registry.url=http://me:hunter2@registry:x", "port"),
        ("schema.registry.url=http://registry?key=hunter2", "query"),
        ("basic.auth.user.info=hunter2", "expected USER:PASSWORD"),
        (
            "basic.auth.credentials.source=hunter2",
            "basic.auth.credentials.source (line 2): expected one of URL",
        ),
        ("basic.auth.credentials.source=SASL_INHERIT", "SASL user and password"),
        ("basic.auth.user.info=a:hunter2\nbearer.auth.token=hunter2", "both"),
        ("bearer.auth.token=hunter2\\nx", "control character"),
        (
            "bearer.auth.credentials.source=OAUTHBEARER",
            "bearer.auth.issuer.endpoint.url is not set",
        ),
        ("basic.auth.user.info=${file:/absent:hunter2}", "cannot be resolved"),
        (
            "schema.registry.ssl.truststore.locatoin=hunter2",
            "nearest known one is ssl.truststore.location",
        ),
        ("proxy.url=ftp://me:hunter2@proxy", "the proxy's URL"),
        ("cache.capacity=0", "at least"),
    ] {
        let settings =
            Settings::from_properties(format!("schema.registry.url=http://registry\n{lines}"));
        let outcome = Registry::from_settings(&settings.unwrap());
        assert!(!format!("{outcome:?}").contains("hunter2"), "{outcome:?}");
        assert_fails(outcome, Config, phrase);
    }
}
