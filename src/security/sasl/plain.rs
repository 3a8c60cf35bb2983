//! PLAIN (RFC 4616).

use super::{BoxError, Exchange, Login, Mechanism};

pub(super) struct Plain(pub Login);

impl Mechanism for Plain {
    fn name(&self) -> &str {
        "PLAIN"
    }

    async fn authenticate(&self, broker: &mut Exchange<'_>) -> Result<(), BoxError> {
        let Login { username, password } = &self.0;
        broker.send(format!("\0{username}\0{}", password.expose()).as_bytes()).await?;
        Ok(())
    }
}
