//! Runs one of reqsign's providers. Its chains are not used, since they go on to another identity
//! when a source fails.

use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use bytes::Bytes;
use http::{Request, Response};
use reqsign_core::time::Timestamp;
use reqsign_core::{
    CommandExecute, CommandOutput, Context, FileRead, HttpSend, ProvideCredential, StaticEnv,
};
use tokio::process::Command;

use super::crypto::Crypto;
use super::{Cloud, first_line, json, refused, system};
use crate::runtime::lock;
use crate::{Error, Result};

impl Cloud {
    /// The credentials of the provider that `make` gives.
    pub(crate) async fn ask<P: ProvideCredential>(
        &self,
        make: impl FnOnce(&Context) -> reqsign_core::Result<P>,
    ) -> Result<P::Credential> {
        let host = Host { cloud: self.clone(), failure: Arc::default() };
        let context = Context::new()
            .with_env(StaticEnv { home_dir: std::env::home_dir(), envs: self.variables.clone() })
            .with_file_read(host.clone())
            .with_http_send(host.clone())
            .with_command_execute(host.clone())
            .with_crypto(Crypto);
        let explain = |cause: reqsign_core::Error| {
            // Only its message is shown. Its context and its source may quote secrets.
            let error = refused(first_line(&cause.to_string())).retriable(cause.is_retryable());
            lock(&host.failure).take().unwrap_or(error)
        };
        let provider = make(&context).map_err(explain)?;
        let found = provider.provide_credential(&context).await.map_err(explain)?;
        found.ok_or_else(|| refused("it gives no credentials"))
    }
}

/// A time before 1970 counts as 1970.
pub(crate) fn system_time(time: Timestamp) -> SystemTime {
    UNIX_EPOCH + Duration::from_secs(time.as_second().try_into().unwrap_or(0))
}

#[derive(Clone)]
struct Host {
    cloud: Cloud,
    /// Why a request failed. reqsign often drops the reason, and whether it was an outage.
    failure: Arc<Mutex<Option<Error>>>,
}

impl Host {
    fn fail(&self, error: Error) -> reqsign_core::Error {
        reqsign_error(lock(&self.failure).insert(error))
    }
}

impl HttpSend for Host {
    async fn http_send(&self, request: Request<Bytes>) -> reqsign_core::Result<Response<Bytes>> {
        let response = self.cloud.send(request).await.map_err(|error| self.fail(error))?;
        // reqsign panics if this overflows its clock.
        if json(response.body()).is_ok_and(|it| it["expires_in"].as_u64() > Some(u32::MAX.into())) {
            return Err(self.fail(refused("the answer has an impossible expires_in")));
        }
        Ok(response)
    }
}

impl FileRead for Host {
    async fn file_read(&self, path: &str) -> reqsign_core::Result<Vec<u8>> {
        let text = system::read(path).await.map_err(super::of("a file that it names"));
        text.map(String::into_bytes).map_err(|error| reqsign_error(&error))
    }
}

impl CommandExecute for Host {
    async fn command_execute(
        &self,
        program: &str,
        arguments: &[&str],
    ) -> reqsign_core::Result<CommandOutput> {
        let outcome = system::run(Command::new(program).args(arguments)).await;
        let (status, text) = outcome.map_err(|error| self.fail(error))?;
        Ok(CommandOutput {
            status: status.code().unwrap_or(-1),
            stdout: text.into(),
            stderr: vec![],
        })
    }
}

impl fmt::Debug for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Host").finish_non_exhaustive()
    }
}

fn reqsign_error(error: &Error) -> reqsign_core::Error {
    reqsign_core::Error::unexpected(error.to_string())
}
