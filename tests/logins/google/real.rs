//! Against Google's jar, which gets the same files and asks the same server.

use super::*;

#[test]
#[ignore = "needs Google's jar: run tests/run"]
fn tokens_and_requests_equal_those_of_googles_jar() {
    let (machine, server) = (Machine::new(), google());
    let mut judge = machine.judge("GoogleTokens");
    let external = external_account(&machine, &server);
    for file in [
        service_account(&server),
        user(&server),
        impersonation(&server, user(&server)),
        impersonation(&server, service_account(&server)),
        with(external, "service_account_impersonation_url", impersonation_url(&server)),
        Value::Null,
    ] {
        let machine = match file {
            Value::Null => machine.with_metadata_server(&server),
            _ => machine.with_file(&file),
        };
        let theirs = parts(&judge.ask(&json!({"server": server.address, "file": file})));
        let their_requests = server.take_requests();
        let ours = parts(bearer_token(&machine.google().result.unwrap()));

        assert_eq!((&ours.0, &ours.2), (&theirs.0, &theirs.2));
        assert_eq!(without_times(&ours.1, &theirs.1), without_times(&theirs.1, &ours.1));
        for request in server.take_requests().iter().filter(|it| it.method == "POST") {
            let twin = their_requests.iter().find(|it| it.path == request.path).unwrap();
            let mut expected = essence(twin);
            if request.parameters.contains_key("subject_token") {
                // This token only serves to impersonate, so ours asks for the scope of that alone.
                expected[1]["scope"] = "https://www.googleapis.com/auth/iam".into();
            }
            assert_eq!(essence(request), expected, "{}", file["type"]);
            if let Some(assertion) = request.parameters.get("assertion") {
                let key = &service_account(&server)["private_key"];
                assert_eq!(judge.ask(&json!({"key": key, "assertion": assertion})), "true");
                let claims = |jwt: &str| decoded(jwt.split('.').nth(1).unwrap()).parse().unwrap();
                let [ours, theirs] =
                    [assertion, &twin.parameters["assertion"]].map(|it| claims(it));
                // The jar names Google's own endpoint as the audience, wherever it asks.
                let theirs = with(theirs, "aud", format!("{}/token", server.url));
                assert_eq!(without_times(&ours, &theirs), without_times(&theirs, &ours));
            }
        }
    }
}

/// The two were made moments apart, so their times need only be near.
fn without_times(claims: &Value, others: &Value) -> Value {
    ["exp", "iat"].into_iter().fold(claims.clone(), |rest, name| {
        assert!(claims[name].as_u64().unwrap().abs_diff(others[name].as_u64().unwrap()) < 60);
        with(rest, name, 0)
    })
}

fn essence(request: &Request) -> Value {
    let mut parameters = request.parameters.clone();
    parameters.remove("assertion");
    let mut body = request.body.parse::<Value>().unwrap_or_default();
    // To Google's services, an empty list is the same as none.
    body.as_object_mut().into_iter().for_each(|it| it.retain(|_, value| *value != json!([])));
    json!([request.headers.get("authorization"), parameters, body])
}
