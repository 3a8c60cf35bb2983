//! The search for credentials. The first source that is set up decides, even if it fails.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::SystemTime;

use bytes::Bytes;
use http::Request;

use super::account::{self, Grant, SCOPE};
use super::{Google, Source};
use crate::security::Secret;
use crate::security::sasl::cloud::{self, Cloud, of, refused, system, usable_for};
use crate::security::sasl::renewing::Lease;
use crate::{Error, Result};

const FILE: &str = "GOOGLE_APPLICATION_CREDENTIALS";
const PRINCIPAL: &str = "GOOGLE_MANAGED_KAFKA_AUTH_PRINCIPAL";
const GCLOUD_FILE: &str = "application_default_credentials.json";
const METADATA_SERVER: &str = "Google's metadata server";

pub(super) struct Identity {
    pub access_token: Secret,
    pub expiry: SystemTime,
    pub principal: String,
    /// The setting that the credentials came from, for messages.
    pub source: &'static str,
}

pub(super) struct Search {
    google: Google,
    /// Once it has, a file that goes missing must not lead on to the machine's account.
    has_chosen_gcloud: AtomicBool,
}

impl Search {
    pub(super) fn new(google: Google) -> Self {
        Self { google, has_chosen_gcloud: AtomicBool::new(false) }
    }

    pub(super) async fn run(self: Arc<Self>, cloud: Cloud) -> Result<Lease<Identity>> {
        let (source, grant) = match self.credentials_file(&cloud).await {
            Some((source, text)) => {
                let granting =
                    async { account::grant(&cloud::json(text?.as_bytes())?, &cloud).await };
                (source, granting.await.map_err(of(source))?)
            }
            None => (METADATA_SERVER, ask_metadata_server(&cloud).await.map_err(none_found)?),
        };
        let Grant { access_token, expiry, email } = grant;
        let given = self.google.principal.as_deref().or(cloud.variable(PRINCIPAL));
        let principal = given.map(str::to_owned).or(email).ok_or_else(|| {
            refused(format!("the credentials of {source} do not tell whose they are"))
                .with_advice(format!("set {PRINCIPAL}, or in code call Google::principal"))
        })?;
        let lifetime = usable_for(expiry).map_err(of(format!("the credentials of {source}")))?;
        Ok(Lease { value: Identity { access_token, expiry, principal, source }, lifetime })
    }

    /// The name and the text of the file, if there is to be one.
    async fn credentials_file(&self, cloud: &Cloud) -> Option<(&'static str, Result<String>)> {
        Some(match (&self.google.source, cloud.variable(FILE)) {
            (Source::Json(text), _) => ("Google::from_json", Ok(text.expose().to_owned())),
            (Source::File(path), _) => ("Google::from_file", system::read(path).await),
            (Source::ApplicationDefault, Some(path)) => (FILE, system::read(path).await),
            (Source::ApplicationDefault, None) => {
                let path = gcloud_directory(cloud)?.join(GCLOUD_FILE);
                let text = match self.has_chosen_gcloud.load(Relaxed) {
                    true => system::read(path).await,
                    false => system::read_if_present(path).await.transpose()?,
                };
                self.has_chosen_gcloud.store(true, Relaxed);
                ("gcloud's application_default_credentials.json", text)
            }
        })
    }
}

fn gcloud_directory(cloud: &Cloud) -> Option<PathBuf> {
    match cloud.variable("CLOUDSDK_CONFIG") {
        Some(directory) => Some(directory.into()),
        None if cfg!(windows) => Some(Path::new(cloud.variable("APPDATA")?).join("gcloud")),
        None => cloud::in_home(".config/gcloud"),
    }
}

async fn ask_metadata_server(cloud: &Cloud) -> Result<Grant> {
    if cloud.is_on("NO_GCE_CHECK") {
        return Err(refused("NO_GCE_CHECK rules out the metadata server"));
    }
    let cloud = cloud.for_metadata_server();
    let host = cloud.variable("GCE_METADATA_HOST").unwrap_or("metadata.google.internal");
    let account = format!("http://{host}/computeMetadata/v1/instance/service-accounts/default");
    let get = |item: &str| {
        let request = Request::get(format!("{account}/{item}")).header("Metadata-Flavor", "Google");
        cloud.call(request.body(Bytes::new()))
    };
    let answer = get(&format!("token?scopes={SCOPE}")).await.map_err(of(METADATA_SERVER))?;
    let grant = Grant::from_oauth(&answer).map_err(of(METADATA_SERVER))?;
    let email = get("email").await.map_err(of(METADATA_SERVER))?;
    let email = String::from_utf8_lossy(&email).trim().to_owned();
    Ok(Grant { email: Some(email).filter(|email| !email.is_empty()), ..grant })
}

fn none_found(error: Error) -> Error {
    of("no Google credentials were found")(error).with_advice(format!(
        "set {FILE}, run gcloud auth application-default login, or give this machine a service \
         account"
    ))
}
