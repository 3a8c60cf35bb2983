use kafka_protocol::messages::delete_topics_response::DeletableTopicResult;
use kafka_protocol::messages::{DeleteTopicsRequest, DeleteTopicsResponse};

use crate::handlers::{Call, Handler, topic_name};
use crate::request::Subject;
use crate::state::State;
use crate::state::topics::TopicKey;

impl Handler for DeleteTopicsRequest {
    fn subject(&self, call: &Call<'_>) -> Subject {
        let state = call.shared.state();
        let topics = keys(self).map(|key| state.topics.label(&key)).collect();
        Subject { topics, ..Subject::default() }
    }

    async fn handle(self, call: &Call<'_>) -> DeleteTopicsResponse {
        let results = keys(&self).map(|key| {
            call.shared.change(|state| delete(state, call, &key)).unwrap_or_else(|code| {
                let result = DeletableTopicResult::default().with_error_code(code);
                match key {
                    TopicKey::Name(name) => result.with_name(Some(topic_name(&name))),
                    TopicKey::Id(id) => result.with_name(None).with_topic_id(id),
                }
            })
        });
        DeleteTopicsResponse::default()
            .with_throttle_time_ms(call.throttle_ms())
            .with_responses(results.collect())
    }
}

fn keys(request: &DeleteTopicsRequest) -> impl Iterator<Item = TopicKey> {
    let by_name = request.topic_names.iter().map(|name| TopicKey::Name(name.to_string()));
    by_name.chain(request.topics.iter().map(|topic| {
        TopicKey::new(topic.name.as_ref().map_or("", |name| name.as_str()), topic.topic_id)
    }))
}

fn delete(state: &mut State, call: &Call<'_>, key: &TopicKey) -> Result<DeletableTopicResult, i16> {
    let name = topic_name(state.topics.name(key)?);
    call.check_topic(&name)?;
    let id = state.topics.get(&name)?.id;
    state.delete_topic(&name);
    Ok(DeletableTopicResult::default().with_name(Some(name)).with_topic_id(id))
}
