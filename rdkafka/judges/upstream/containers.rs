//! Takes the place of the file with which upstream's tests start Kafka in Docker.

use std::env;
use std::sync::Arc;

#[derive(Debug)]
pub struct KafkaContext {
    pub bootstrap_servers: String,
    pub version: String,
}

impl KafkaContext {
    pub async fn shared() -> Result<Arc<Self>, env::VarError> {
        let bootstrap_servers = env::var("KAFKA_BOOTSTRAP_SERVERS")?;
        Ok(Arc::new(Self { bootstrap_servers, version: env::var("KAFKA_VERSION")? }))
    }
}
