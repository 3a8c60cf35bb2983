//! The exchange with a broker, and what its refusals mean.

use std::sync::Arc;

use super::chain::{Identity, Memory, Search};
use super::{Aws, region, signature};
use crate::security::sasl::cloud::{self, Cloud};
use crate::security::sasl::renewing::{Held, Renewing};
use crate::security::sasl::{BoxError, Exchange, Mechanism, Token, oauth};
use crate::{Error, ErrorKind};

#[derive(Clone, Copy)]
pub(super) enum Form {
    Iam,
    OAuthBearer,
}

pub(super) struct Msk {
    aws: Arc<Aws>,
    form: Form,
    identity: Renewing<Identity>,
    memory: Arc<Memory>,
}

impl Msk {
    pub(super) fn new(aws: Aws, form: Form) -> Self {
        Self { aws: Arc::new(aws), form, identity: Renewing::default(), memory: Arc::default() }
    }

    /// MSK has one error code for all its refusals, so they are told apart by their words.
    fn explain(&self, refusal: Error, held: &Held<Identity>, region: &str) -> Error {
        let text = refusal.to_string();
        let says = |words: &[&str]| words.iter().any(|word| text.contains(word));
        if says(&["Too many connects", "Internal error", "Cannot change principals"]) {
            // As an outage, it is tried again after a pause and not at once.
            return refusal.escalate(ErrorKind::Unreachable, "no login for now").retriable(true);
        }
        self.identity.discard(held);
        let source = &held.value.source;
        if says(&["Session too short"]) {
            let advice = format!("the credentials of {source} are about to expire");
            return refusal.with_advice(advice).retriable(true);
        }
        let advice = if says(&["Signature expired", "not yet current"]) {
            "check this machine's clock".to_owned()
        } else if says(&["Hostname verification failed"]) {
            format!(
                "the login was signed for {region}; dial the broker by the name that MSK gives \
                 it, or set its region with AWS_REGION or Aws::region"
            )
        } else {
            format!(
                "they came from {source} and were signed for {region}; check that they have not \
                 expired, that their policy allows kafka-cluster:Connect on this cluster, and \
                 this machine's clock"
            )
        };
        // New credentials may pass where those that were kept fail.
        refusal.with_advice(advice).retriable(held.is_reused)
    }
}

impl Mechanism for Msk {
    fn name(&self) -> &str {
        match self.form {
            Form::Iam => "AWS_MSK_IAM",
            Form::OAuthBearer => "OAUTHBEARER",
        }
    }

    async fn authenticate(&self, broker: &mut Exchange<'_>) -> Result<(), BoxError> {
        let cloud = Cloud::new(broker.route);
        let region = region::of_broker(&self.aws, broker.host(), &cloud).await?;
        let (aws, memory) = (self.aws.clone(), self.memory.clone());
        let search = Search { aws, cloud, region: region.clone(), memory };
        let held = self.identity.get(|| search.run()).await?;
        let credentials = &held.value.credentials;
        let outcome = match self.form {
            Form::Iam => {
                send(&signature::iam_message(credentials, &region, broker.host()), broker).await
            }
            Form::OAuthBearer => {
                let token = Token::new(signature::bearer_token(credentials, &region));
                oauth::present(&token, broker).await
            }
        };
        broker.amend_refusal(|refusal| self.explain(refusal, &held, &region));
        outcome
    }
}

async fn send(message: &str, broker: &mut Exchange<'_>) -> Result<(), BoxError> {
    let answer = broker.send(message.as_bytes()).await?;
    match cloud::json(&answer).is_ok_and(|answer| answer["version"] == signature::VERSION) {
        true => Ok(()),
        false => {
            Err(format!("the broker's answer is not of version {}", signature::VERSION).into())
        }
    }
}
