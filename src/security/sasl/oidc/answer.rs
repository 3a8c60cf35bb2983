//! What a token endpoint answers.

use std::time::Duration;

use bytes::Bytes;
use http::header::RETRY_AFTER;
use http::{Response, StatusCode};
use serde_json::Value;

use super::claims::{seconds, shown};
use super::input::is_token;
use crate::security::Secret;

/// Entra's descriptions, which are the longest in use, have about 500.
const MAX_COMPLAINT_CHARS: usize = 700;

pub(super) struct Answer {
    pub status: StatusCode,
    pub retry_after: Option<Duration>,
    /// It is `null` if the body is not JSON.
    body: Value,
}

impl Answer {
    pub(super) fn of(response: &Response<Bytes>) -> Self {
        let body = response.body();
        let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
        let retry_after = response.headers().get(RETRY_AFTER);
        let retry_after = retry_after.and_then(|it| it.to_str().ok()?.parse::<u32>().ok());
        Self {
            status: response.status(),
            retry_after: retry_after.map(|seconds| Duration::from_secs(seconds.into())),
            body: serde_json::from_slice(body).unwrap_or_default(),
        }
    }

    pub(super) fn token(&self) -> Option<Secret> {
        let token = self.first_text(["access_token", "id_token"])?;
        (self.status.is_success() && is_token(token)).then(|| token.into())
    }

    pub(super) fn expires_in(&self) -> Option<f64> {
        seconds(&self.body["expires_in"])
    }

    /// The second name, here and for the description, is Okta's.
    pub(super) fn error(&self) -> Option<&str> {
        self.first_text(["error", "errorCode"])
    }

    /// The endpoint's own words. No other part of a body is shown, since it may hold a token.
    pub(super) fn complaint(&self, secrets: &[Secret]) -> String {
        let words = [self.error(), self.first_text(["error_description", "errorSummary"])];
        let words = Vec::from_iter(words.into_iter().flatten()).join(": ");
        let words = secrets.iter().fold(words, |words, it| words.replace(it.expose(), "<hidden>"));
        match (self.status.is_success(), words.is_empty()) {
            (_, false) => format!("{}, {}", self.status, shown(&words, MAX_COMPLAINT_CHARS)),
            (false, true) => self.status.to_string(),
            (true, true) if self.body.is_null() => format!("{}, but not in JSON", self.status),
            (true, true) => format!("{}, but with no usable access_token", self.status),
        }
    }

    fn first_text(&self, names: [&str; 2]) -> Option<&str> {
        let texts = names.into_iter().filter_map(|name| self.body[name].as_str());
        texts.map(str::trim).find(|text| !text.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::super::claims::Claims;
    use super::*;

    fn answer(status: u16, body: impl Into<Bytes>) -> Answer {
        Answer::of(&Response::builder().status(status).body(body.into()).unwrap())
    }

    #[test]
    fn the_access_token_comes_before_the_id_token() {
        let token = |status, body: &'static str| answer(status, body).token();
        assert_eq!(token(200, r#"{"id_token":"b","access_token":"a"}"#), Some("a".into()));
        assert_eq!(
            token(201, "\u{feff}{\"id_token\":\"b\",\"access_token\":\"\"}"),
            Some("b".into())
        );
        assert_eq!(token(200, r#"{"access_token":"a\u0001b=c"}"#), None);
        assert_eq!(token(400, r#"{"access_token":"a"}"#), None);
    }

    #[test]
    fn a_complaint_is_one_short_line_without_secrets() {
        let body = format!(r#"{{"error":"no","error_description":"hunter2\r\n{:x<9999}"}}"#, "");
        let complaint = answer(401, body).complaint(&["hunter2".into()]);
        assert!(complaint.starts_with("401 Unauthorized, no: <hidden>  xxx"), "{complaint}");
        assert!(complaint.len() < 800);
        assert_eq!(answer(200, "token=hunter2").complaint(&[]), "200 OK, but not in JSON");
    }

    #[test]
    fn no_damage_to_an_answer_gives_a_token_that_is_unfit_to_send() {
        let whole = r#"{"access_token":"e30.eyJleHAiOjFlOSwiaWF0Ijo5LCJhdWQiOlsiYSJdfQ.c",
            "expires_in":"1e30","error":"é","error_description":[{}]}"#;
        let (mut random, mut tokens) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..5000 {
            let mut body = Vec::from(whole);
            for _ in 0..random.usize(1..4) {
                body[random.usize(..whole.len())] = random.u8(..130);
            }
            let answer = answer(200, body);
            assert!(!answer.complaint(&[]).contains(char::is_control));
            let Some(token) = answer.token() else { continue };
            crate::sasl::Token::new(token.expose()).first_message().unwrap();
            let claims = Claims::of(token.expose(), 0.0);
            claims.lifetime_when_issued(answer.expires_in());
            assert!(!claims.explain_refusal("it").contains(char::is_control));
            tokens += 1;
        }
        assert!(tokens > 500, "{tokens}");
    }
}
